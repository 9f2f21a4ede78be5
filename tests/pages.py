"""The pages of the docs, and their fenced blocks."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("[a-z]*/*.md"), *ROOT.glob("examples/*/*.md")])


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks_of(page, *languages):
    found = re.findall(r"(?ms)^ *```(\w*)\n(.*?)^ *```", page.read_text("utf-8"))
    return [textwrap.dedent(block) for language, block in found if language in languages]
