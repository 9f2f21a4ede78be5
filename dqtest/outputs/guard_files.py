"""Seals a guard's files with a checksum, so that one which the user has edited is never replaced."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

from dqtest.errors import DqtestError
from dqtest.files import write_whole

FILES = ("schema.py", "expectations.json")

_SEAL = re.compile(r"(?<=dqtest-checksum:)[0-9a-f]{16}")
_UNSEALED = "0" * 16


def sealed(name: str, text: str) -> str:
    mark = f"dqtest-checksum:{_UNSEALED}"
    if name.endswith(".py"):
        text = f"# Written by dqtest guard, which leaves this file alone once you edit it. {mark}\n{text}"
    else:
        text = text.replace('"meta": {', f'"meta": {{\n    "seal": "{mark}",', 1)
    return _SEAL.sub(_checksum(text), text, count=1)


def require_unedited(folder: Path) -> None:
    for path in (folder / name for name in FILES if (folder / name).exists()):
        text = path.read_text("utf-8", errors="replace") if path.is_file() else ""
        seal = _SEAL.search(text)
        if not seal or seal[0] != _checksum(_SEAL.sub(_UNSEALED, text, count=1)):
            raise DqtestError(
                f"{path} has been edited, or dqtest did not write it, so it is left as it is.",
                "Move it, or write the new guard elsewhere with --out and merge the two.",
            )


def save_guard(files: Mapping[str, str], folder: Path) -> None:
    for name, text in files.items():
        write_whole(folder / name, sealed(name, text), "--out")


def _checksum(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()
