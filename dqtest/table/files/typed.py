"""Sources whose cells have types already: frames, Parquet and JSON Lines."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Array
from dqtest.errors import DqtestError
from dqtest.options import Options
from dqtest.table.files.source import Keys, Source, at_random, chunk_rows, lowest_rows, reading
from dqtest.table.names import name_key, require_distinct, require_few_columns

_JSON_ROWS = 20_000


class _Counted(Source):
    """Its rows can be counted and picked, so that only the sample is ever converted."""

    def __init__(self, rows: int, names: Any) -> None:
        super().__init__()
        require_few_columns(len(names))
        require_distinct(names)
        self._rows, self._step = rows, chunk_rows(len(names))

    @abstractmethod
    def _take(self, positions: Array) -> pd.DataFrame: ...

    def chunks(self) -> Iterator[pd.DataFrame]:
        return map(self._take, self._spans())

    def sample(self, most: int, seed: int) -> tuple[pd.DataFrame, int]:
        if self._rows <= most:
            return self._take(np.arange(self._rows)), self._rows
        chosen, _ = lowest_rows((pd.DataFrame(index=each) for each in self._spans()), most, at_random(seed))
        return self._take(chosen.index.to_numpy()), self._rows

    def _spans(self) -> Iterator[Array]:
        return (np.arange(at, min(at + self._step, self._rows)) for at in range(0, self._rows, self._step))


class PandasRows(_Counted):
    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__(len(frame), frame.columns)
        self._frame = frame

    def _take(self, positions: Array) -> pd.DataFrame:
        return self._frame if len(positions) == self._rows else self._frame.take(positions)


class PolarsRows(_Counted):
    def __init__(self, query: Any) -> None:
        self._frame = query.collect()
        super().__init__(self._frame.height, self._frame.columns)

    def _take(self, positions: Array) -> pd.DataFrame:
        return _with_nan_for_null(self._frame[positions].to_pandas())


class ArrowRows(_Counted):
    written_columns: Sequence[str] = ()  # a partition key is part of a folder's name, and has no type

    def __init__(self, rows: Any, guard: Any = nullcontext) -> None:
        """`rows` is an Arrow dataset."""
        self._dataset = rows
        self._guard: type[AbstractContextManager[None]] = guard
        super().__init__(rows.count_rows(), rows.schema.names)

    @classmethod
    def in_memory(cls, table: Any) -> ArrowRows:
        from pyarrow import dataset

        return cls(dataset.dataset(table))

    @classmethod
    def in_files(cls, form: str, path: Path, _: object, options: Options) -> ArrowRows:
        from dqtest.table.files.folders import open_dataset

        rows, keys, inferences = open_dataset(path, form)
        source = cls(rows, partial(reading, path, options))
        source.written_columns = keys
        source.inferences += inferences
        return source

    def chunks(self) -> Iterator[pd.DataFrame]:
        with self._guard():
            for batch in self._dataset.to_batches(batch_size=self._step, batch_readahead=1):
                yield _with_nan_for_null(batch.to_pandas())

    def _take(self, positions: Array) -> pd.DataFrame:
        with self._guard():
            whole = len(positions) == self._rows
            table = self._dataset.to_table() if whole else self._dataset.take(positions, batch_readahead=1)
            return _with_nan_for_null(table.to_pandas())


class JsonLines(Source):
    def __init__(self, path: Path, known: Sequence[Hashable], options: Options) -> None:
        super().__init__()
        self._path, self._options = path, options
        self._wanted = set(map(name_key, [*known, *options.context]))

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Writers leave out a key whose value is missing, so a column may be absent from a whole chunk."""
        names: dict[Hashable, None] = {}
        for number, chunk in enumerate(self._parsed()):
            names |= dict.fromkeys(chunk.columns)
            if number == 0 and len(chunk) == 1 and chunk.map(_is_nested).any(axis=None):
                raise DqtestError(
                    f"{self._path} is one JSON document, not JSON Lines.", "Write one object on each line."
                )
            if number == 0 and not self._wanted <= set(map(name_key, names)):
                names = dict.fromkeys(name for later in self._parsed() for name in later.columns)
            require_few_columns(len(names))
            rows = _with_nan_for_null(chunk.dropna(how="all").reindex(columns=list(names)))
            # As floats, an empty column would turn the other chunks' booleans into numbers.
            yield rows.astype(dict.fromkeys(rows.columns[rows.isna().all()], object))

    def _parsed(self) -> Iterator[pd.DataFrame]:
        exactly: dict[str, Any] = {"dtype": False, "convert_dates": False, "convert_axes": False}
        with (
            reading(self._path, self._options, "JSON Lines has one object on each line, and nothing else."),
            pd.read_json(
                self._path,
                lines=True,
                chunksize=_JSON_ROWS,
                precise_float=True,
                encoding=self._options.codec,
                **exactly,
            ) as reader,
        ):
            # Joined to the others, a chunk of blank lines would turn integers into floats.
            yield from (chunk for chunk in reader if chunk.size)

    def lowest(self, most: int, keys: Keys) -> tuple[pd.DataFrame, int]:
        frame, total = super().lowest(most, keys)
        return _with_nan_for_null(frame).infer_objects(), total


def _is_nested(cell: object) -> bool:
    return isinstance(cell, dict | list)


def _with_nan_for_null(frame: pd.DataFrame) -> pd.DataFrame:
    """A stored null is a gap, and an imputer knows a gap as NaN, not as None."""
    for name in frame.columns[frame.dtypes == "object"]:
        frame[name] = frame[name].where(frame[name].notna(), np.nan)
    return frame
