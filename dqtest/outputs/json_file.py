"""report.json: strict, whole or absent, with one finding or scenario to a line."""

from __future__ import annotations

import json
import os
import uuid
from pathlib import Path
from typing import Any

from dqtest.errors import DqtestError
from dqtest.results.records import Audit

FILE_NAME = "report.json"

_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, default=vars).encode


def as_json(audit: Audit) -> str:
    def entry(key: str, value: Any) -> str:
        if key in ("findings", "scenarios"):
            return f'  "{key}": [\n    ' + ",\n    ".join(map(_encode, value)) + "\n  ]"
        return f'  "{key}": {_encode(value)}'

    return "{\n" + ",\n".join(entry(key, value) for key, value in vars(audit).items()) + "\n}\n"


def require_writable(folder: Path) -> None:
    """Finds out before the work, not after it, that the report has nowhere to go."""
    nearest = next(each for each in [folder.absolute(), *folder.absolute().parents] if os.path.lexists(each))
    if not nearest.is_dir():
        raise _unwritable(folder, f"{nearest} is not a folder")
    if not os.access(nearest, os.W_OK):
        raise _unwritable(folder, f"no permission to write in {nearest}")


def save_json(audit: Audit, folder: Path) -> Path:
    path, draft = folder / FILE_NAME, folder / f".{FILE_NAME}.{uuid.uuid4().hex}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("x", encoding="utf-8") as file:
                file.write(as_json(audit))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(folder, error.strerror or str(error)) from error
    return path


def _unwritable(folder: Path, why: str) -> DqtestError:
    return DqtestError(
        f"The report cannot be written to {folder}: {why}.", "Choose another folder with --out."
    )
