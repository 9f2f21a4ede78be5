"""Rows that can be streamed or sampled without holding them all."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from dqtest.arrays import Array, generator
from dqtest.errors import DqtestError
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.privacy import error_text

Keys = Callable[[pd.DataFrame, int], Array]  # for a chunk, and the number of rows before it

_CHUNK_CELLS = 1_000_000
_LFS_POINTER = b"version https://git-lfs"


class Source(ABC):
    written = False  # whether cells come as text, with their types still to be decided
    separator: str | None = None

    def __init__(self) -> None:
        self.inferences: list[Inference] = []

    @abstractmethod
    def chunks(self) -> Iterator[pd.DataFrame]: ...

    def sample(self, most: int, seed: int) -> tuple[pd.DataFrame, int]:
        """At most `most` random rows in their own order, and how many there are in all."""
        return self.lowest(most, at_random(seed))

    def lowest(self, most: int, keys: Keys) -> tuple[pd.DataFrame, int]:
        """Likewise, but the rows with the lowest keys. Those with one key stay or go together."""
        return lowest_rows(self.chunks(), most, keys)


def at_random(seed: int) -> Keys:
    """Each row draws a key in turn, so the sample does not depend on the file's format."""
    rng = generator(seed, "sample")
    return lambda chunk, _: rng.random(len(chunk))


def lowest_rows(chunks: Iterable[pd.DataFrame], most: int, keys_of: Keys) -> tuple[pd.DataFrame, int]:
    total, cut = 0, np.inf
    frames: list[pd.DataFrame] = []
    keys = np.zeros(0)

    def trim() -> None:
        nonlocal frames, keys, cut
        frames = [pd.concat(frames)]
        if len(keys) > most:
            cut = np.partition(keys, most)[most]
            frames, keys = [frames[0][keys < cut]], keys[keys < cut]

    for chunk in chunks:
        drawn = keys_of(chunk, total)
        total += len(chunk)
        frames.append(chunk[drawn < cut])
        keys = np.append(keys, drawn[drawn < cut])
        if len(keys) > 1.5 * most:
            trim()
    if not frames:
        return pd.DataFrame(), 0
    trim()
    return frames[0], total


def chunk_rows(columns: int) -> int:
    return _CHUNK_CELLS // max(columns, 10)


@contextmanager
def reading(path: Path, options: Options, rule: str = "") -> Iterator[None]:
    """Turns whatever a library raises about a file into a cause and a fix."""
    try:
        require_fetched(path)
        yield
    except (DqtestError, MemoryError):
        raise
    except UnicodeError as error:
        raise DqtestError(
            f"{path} is not {options.encoding.upper()} text.",
            "Name its encoding, as in --encoding cp1252 or --encoding utf-16. "
            "A Parquet, xlsx or compressed file needs its usual suffix.",
        ) from error
    except Exception as error:
        raise DqtestError(
            f"Could not read {path} ({error_text(error)}).",
            f"Check that the file is whole, and that its suffix names its format. {rule}".strip(),
        ) from error


def require_fetched(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise DqtestError(f"{path} is a Git LFS pointer, not the file itself.", "Run git lfs pull.")
