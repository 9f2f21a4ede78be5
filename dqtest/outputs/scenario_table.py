"""Every scenario or cell as one row: for a data frame, and as CSV that a spreadsheet takes as text."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

from dqtest.results.matrix_records import Cell
from dqtest.results.records import Scenario
from dqtest.results.study_records import StudyCell

_WORDS = {"outcome", "gate", "verdict", "would_be"}
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@](?![\d.]+$)")


def as_columns(records: Sequence[Scenario | Cell | StudyCell]) -> dict[str, list[Any]]:
    """With a column for each metric and for each group's loss."""
    if not records:
        return {}
    columns = {
        name: list(map(attrgetter(name), records)) for name in vars(records[0]) if name != "uncertainty"
    }
    for name in columns.keys() & _WORDS:
        columns[name] = [each and str(each) for each in columns[name]]
    columns["loss_low"], columns["loss_high"] = _ends(columns.pop("interval"))
    columns |= {name: it for name, it in _spread(columns.pop("metrics")).items() if name not in columns}
    columns |= {f"loss[{name}]": it for name, it in _spread(columns.pop("groups", [])).items()}
    for part, (low, high) in [("intervals", ("low", "high")), ("percentiles", ("p5", "p95"))]:
        for name, pairs in _spread(columns.pop(part, [])).items():
            columns[f"{name}_{low}"], columns[f"{name}_{high}"] = _ends(pairs)
    return columns


def as_csv(records: Sequence[Scenario | Cell | StudyCell]) -> str:
    import pyarrow.csv

    columns, file = as_columns(records), io.BytesIO()
    if isinstance(columns.get("columns", [None])[0], list):
        columns["columns"] = list(map(", ".join, columns["columns"]))
    for name, cells in columns.items():
        if isinstance(next((each for each in cells if each is not None), None), str):
            safe = {each: _as_text(each) for each in set(cells) - {None}}
            columns[name] = list(map(safe.get, cells))
    pyarrow.csv.write_csv(pyarrow.table(list(columns.values()), names=list(map(_as_text, columns))), file)
    return file.getvalue().decode()


def _as_text(text: str) -> str:
    return ("'" * bool(_FORMULA.match(text)) + text).encode(errors="replace").decode()


def _spread(mappings: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    return {name: [each.get(name) for each in mappings] for name in dict.fromkeys(chain(*mappings))}


def _ends(pairs: Sequence[Sequence[float] | None]) -> list[list[float | None]]:
    return [[each[end] if each else None for each in pairs] for end in (0, 1)]
