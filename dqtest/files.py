"""Reads small text files within a limit, and writes files whole or not at all."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dqtest.errors import DqtestError
from dqtest.scope import Resumable


def read_text(path: Path, what: str, limit: int) -> str:
    try:
        if not path.is_file():
            raise DqtestError(f"There is no {what} at {path}.", "Check the path.")
        if path.stat().st_size > limit:
            raise DqtestError(
                f"{path} has {path.stat().st_size:,} bytes, and the limit for a {what} is {limit:,}.",
                f"Check that it is a {what}, or split the work into smaller ones.",
            )
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise DqtestError(f"Could not read {path}: {error.strerror}.", "Check its permissions.") from error
    except UnicodeDecodeError as error:
        raise DqtestError(f"The {what} {path} is not UTF-8 text.", "Save it as UTF-8.") from error


def require_writable(folder: Path, option: str) -> None:
    """Finds out before the work, not after it, that the result has nowhere to go."""
    nearest = next(each for each in [folder.absolute(), *folder.absolute().parents] if os.path.lexists(each))
    if not nearest.is_dir():
        raise _unwritable(folder, f"{nearest} is not a folder", option)
    if not os.access(nearest, os.W_OK):
        raise _unwritable(folder, f"no permission to write in {nearest}", option)


def write_whole(path: Path, text: str, option: str) -> Path:
    """`option` is the flag that chose the path."""
    target = path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with _unnamed_until_whole(draft) as file:
                file.write(text.encode(errors="replace"))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror or str(error), option) from error
    return path


@contextmanager
def _unnamed_until_whole(path: Path) -> Iterator[BinaryIO]:
    """Even a kill then leaves no part of it. Only Linux has such files, and not on every file system."""
    folder = unnamed = None
    with ExitStack() as stack:
        with suppress(OSError, AttributeError):
            stack.callback(os.close, folder := os.open("/proc/self/fd", os.O_RDONLY))
            unnamed = os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666)
        yield stack.enter_context(path.open("xb") if unnamed is None else os.fdopen(unnamed, "wb"))
        if unnamed is not None:
            os.link(str(unnamed), path, src_dir_fd=folder, follow_symlinks=True)


def _unwritable(path: Path, why: str, option: str) -> DqtestError:
    return Resumable(f"{path} cannot be written: {why}.", f"Choose another place with {option}.")
