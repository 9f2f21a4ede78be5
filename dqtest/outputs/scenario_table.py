"""Every scenario or cell as one row: for a data frame, and as CSV that a spreadsheet takes as text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from dqtest.results.matrix_records import Cell
from dqtest.results.records import Scenario
from dqtest.results.study_records import StudyCell

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@](?![\d.]+$)")


def as_rows(records: Sequence[Scenario | Cell | StudyCell]) -> list[dict[str, Any]]:
    """With a key for each metric and for each group's loss."""
    rows = []
    for scenario in records:
        row: dict[str, Any] = {
            key: str(each) if isinstance(each, str) else each for key, each in vars(scenario).items()
        }
        row.pop("uncertainty", None)
        row["loss_low"], row["loss_high"] = row.pop("interval") or (None, None)
        row |= {name: score for name, score in row.pop("metrics").items() if name not in row}
        row |= {f"loss[{name}]": loss for name, loss in row.pop("groups", {}).items()}
        for part, ends in [("intervals", ("low", "high")), ("percentiles", ("p5", "p95"))]:
            for name, bounds in row.pop(part, {}).items():
                row |= {f"{name}_{end}": bound for end, bound in zip(ends, bounds or (), strict=False)}
        rows.append(row)
    return rows


def as_csv(records: Sequence[Scenario | Cell | StudyCell]) -> str:
    rows, file = as_rows(records), io.StringIO()
    names = list(dict.fromkeys(name for row in rows for name in row))
    as_text = cache(lambda text: f"'{text}" if _FORMULA.match(text) else text)
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(names)
    for row in rows:
        if isinstance(row.get("columns"), list):
            row["columns"] = ", ".join(row["columns"])
        writer.writerow([as_text(each) if isinstance(each, str) else each for each in map(row.get, names)])
    return file.getvalue()
