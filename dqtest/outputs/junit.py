"""JUnit XML, with one test case for each check."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dqtest.outputs.story import ERROR
from dqtest.outputs.summary import Checked, Summary
from dqtest.outputs.terminal import as_text
from dqtest.words import one_line

SIGNATURE = "<!-- Written by dqtest -->"


def as_junit(summary: Summary) -> str:
    verdicts = Counter(each.story.verdict for each in summary.checks)
    totals = {
        "name": one_line(summary.name),
        "tests": str(len(summary.checks)),
        "failures": str(verdicts["fail"] + verdicts["inconclusive"]),
        "errors": str(verdicts[ERROR]),
        "time": f"{sum(each.seconds for each in summary.checks):.3f}",
    }
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, skipped="0")
    for check in summary.checks:
        name, story = one_line(check.name), check.story
        case = SubElement(suite, "testcase", classname=totals["name"], name=name, time=f"{check.seconds:.3f}")
        listed = SubElement(case, "properties")
        for key, value in properties(check):
            SubElement(listed, "property", name=key, value=value)
        if story.verdict != "pass":
            kind = "error" if story.verdict == ERROR else "failure"
            problem = SubElement(case, kind, type=story.verdict, message=one_line(story.reason))
            problem.text = explanation(check)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{SIGNATURE}\n{tostring(root, encoding="unicode")}\n'


def properties(check: Checked) -> list[tuple[str, str]]:
    numbers = [(f"dqtest.{name}", f"{value:.10g}") for name, value in check.numbers.items()]
    return [("dqtest.verdict", check.story.verdict), *numbers]


def explanation(check: Checked) -> str:
    """The screen of the command line, and the command that shows it again."""
    text = as_text(replace(check.story, rest=[line for line in check.story.rest if line[0] != "Not run"]))
    return f"{text}\n\nTo run it again:\n  {one_line(check.command)}" if check.command else text
