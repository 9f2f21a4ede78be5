"""Frames to and from the cluster, as CSV that Arrow writes and reads."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from dqtest.system.h2o.cluster import call, finish, new_key, remove

NUMBER, LEVEL = "Numeric", "Enum"
# A row of gaps alone would be an empty line, which H2O skips.
FILLER = "dqtest_filler"


@contextmanager
def uploaded(frame: pd.DataFrame, types: Mapping[str, str], levels: Mapping[str, Any]) -> Iterator[str]:
    """Its key. `types` and `levels` are the model's; a column that does not fit goes as levels."""
    typed = {
        str(name): _typed(values, types.get(str(name)), levels.get(str(name)) or [])
        for name, values in frame.items()
    }
    typed[FILLER] = pa.array(np.zeros(len(frame), dtype=np.int8)), NUMBER
    key = new_key()
    try:
        with TemporaryDirectory() as folder:
            path = Path(folder, "rows.csv")
            table = pa.table({name: cells for name, (cells, _) in typed.items()})
            csv.write_csv(table, path, csv.WriteOptions(include_header=False))
            call(f"POST /3/PostFile?destination_frame={key}_raw", filename=str(path))
        settings = {
            "source_frames": [f"{key}_raw"],
            "destination_frame": key,
            "parse_type": "CSV",
            "separator": ord(","),
            "check_header": -1,
            "number_columns": len(typed),
            "column_names": [json.dumps(name, ensure_ascii=False) for name in typed],
            "column_types": [kind for _, kind in typed.values()],
            "chunk_size": 1 << 20,
            "delete_on_done": True,
            "blocking": True,
        }
        finish(call("POST /3/Parse", data=settings)["job"])
        yield key
    finally:
        remove(key)


def downloaded(key: str, as_text: list[str]) -> pd.DataFrame:
    text = call("GET /3/DownloadDataset", data={"frame_id": key, "hex_string": False})
    types = csv.ConvertOptions(column_types=dict.fromkeys(as_text, pa.string()))
    frame: pd.DataFrame = csv.read_csv(io.BytesIO(text.encode()), convert_options=types).to_pandas()
    return frame


def _typed(values: pd.Series[Any], wanted: str | None, levels: list[str]) -> tuple[Any, str]:
    if values.dtype.kind == "M":
        moments = pd.to_datetime(values, utc=True) - pd.Timestamp(0, tz="UTC")
        return pa.array(moments.dt.total_seconds() * 1000, from_pandas=True), NUMBER
    if values.dtype.kind in "iuf" and wanted != LEVEL:
        return pa.array(values.to_numpy(dtype=float, na_value=np.nan), from_pandas=True), NUMBER
    codes, distinct = pd.factorize(values)
    spelled = {}
    if any(isinstance(each, int | float) for each in distinct.tolist()[:1]):  # 3, 3.0 and "3.0" are one level
        spelled = dict(zip(pd.to_numeric(pd.Series(levels), errors="coerce"), levels, strict=True))
    texts = pd.Series([spelled.get(each) or _as_text(each) for each in distinct.tolist()], dtype=object)
    places = pa.array(codes, mask=codes < 0)
    if wanted not in (LEVEL, None):
        numbers = pd.to_numeric(texts, errors="coerce")
        if (numbers.notna() | (texts == "")).all():
            return pa.array(numbers, pa.float64(), from_pandas=True).take(places), NUMBER
    return pa.array(texts, pa.string()).take(places), LEVEL


def _as_text(level: Any) -> str:
    """H2O's parser ends a row at a line break, even in quotes."""
    is_whole = isinstance(level, float) and level.is_integer()
    return str(int(level) if is_whole else level).replace("\r", " ").replace("\n", " ")
