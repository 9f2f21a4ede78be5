"""Weka's ARFF files, and KEEL's dialect of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from itertools import islice
from pathlib import Path

import pandas as pd

from dqtest.errors import DqtestError
from dqtest.options import Options
from dqtest.table.files.lines import read_lines
from dqtest.table.files.source import Source, chunk_rows, reading
from dqtest.table.names import require_distinct, require_few_columns

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_BEFORE_COMMENT = re.compile(rf"""((?:[^'"%]|{_QUOTED})*)%""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}})?", re.IGNORECASE)
_WEIGHTED = re.compile(r"([^@].*?)[\s,]+\{\s*(\d+\.?\d*(?:[eE][+-]?\d+)?|\.\d+)\s*\}")
_RULES = {
    "BadNominalValue": "Each category must be declared in its @attribute line.",
    "BadAttributeName": "Give each @attribute its own name.",
}
_GENERAL_RULE = (
    "After @data, a row has one value for each @attribute, separated by commas or tabs, "
    "with quotes around a value that holds a space, a comma or a quote."
)


def is_arff(lines: Iterable[str]) -> bool:
    """Whether the first line that is no comment is a declaration."""
    first = next((line for line in map(str.strip, lines) if line and not line.startswith("%")), "")
    return re.match(r"@(relation|attribute)\s", first, re.IGNORECASE) is not None


class Arff(Source):
    """Its frames hold text, as a CSV file's do, and are indexed by the rows' places after @data."""

    written = True
    separator = ","

    def __init__(self, path: Path, _: object, options: Options) -> None:
        super().__init__()
        self._path, self._options = path, options

    def chunks(self) -> Iterator[pd.DataFrame]:
        # liac-arff, as scikit-learn maintains it. SciPy's reader takes no strings, accents or mixed quotes.
        arff = import_module("sklearn.externals._arff")
        line_number = 0

        def lines() -> Iterator[str]:
            nonlocal line_number
            yield "@relation data"  # the file's own is optional in KEEL, and often badly quoted
            for line in read_lines(self._path, self._options):
                line_number += 1
                line = _for_the_reader(line)
                if line.endswith("}") and (weighted := _WEIGHTED.fullmatch(line)):
                    if float(weighted[2]) != 1:
                        raise DqtestError(
                            f"Line {line_number:,} of {self._path} has an instance weight, "
                            "and dqtest counts every row once.",
                            "Remove the weights in braces, and repeat a row if it should count more.",
                        )
                    line = weighted[1]
                yield _with_commas(line)

        with reading(self._path, self._options):
            try:
                found = arff.load(lines(), return_type=arff.DENSE_GEN)
                names = self._names([name for name, _ in found["attributes"]])
                start = 1
                while rows := list(islice(found["data"], chunk_rows(len(names)))):
                    index = pd.RangeIndex(start, start + len(rows))
                    yield pd.DataFrame(rows, index, names, dtype=str).fillna("")
                    start += len(rows)
            except arff.ArffException as error:
                if not line_number:
                    raise DqtestError(f"{self._path} is empty.", "Give a file with rows.") from error
                # The library's own message quotes the row.
                raise DqtestError(
                    f"Line {line_number:,} of {self._path} is not valid ARFF.",
                    _RULES.get(type(error).__name__, _GENERAL_RULE),
                ) from error

    def _names(self, declared: list[str]) -> list[str]:
        names = list(self._options.names or declared)
        if len(names) != len(declared):
            raise DqtestError(
                f"There are {len(names)} names for the {len(declared)} columns of {self._path}.",
                "Give --names one for each.",
            )
        require_few_columns(len(names))
        require_distinct(names)
        return names


def _for_the_reader(line: str) -> str:
    """The line, without what the reader lacks: a comment at its end, and types other than categories.

    As strings, dates and KEEL's ranges load too, and an `integer` that holds 1.5 is not cut to 1.

    >>> _for_the_reader("@ATTRIBUTE 'top 5%' real [0.0, 9.5] % by income")
    "@attribute 'top 5%' string"
    """
    if "%" in line and (code := _BEFORE_COMMENT.match(line)):
        line = code[1]
    line = line.strip()
    if attribute := _ATTRIBUTE.match(line):
        return f"@attribute {attribute[1]} {attribute[2] or 'string'}"
    return "" if line[:9].lower() == "@relation" else line


def _with_commas(line: str) -> str:
    """Weka also parts the values of a row by tabs or spaces.

    >>> _with_commas("'a, b'   2 ?")
    "'a, b',2,?"
    """
    if line.startswith(("@", "{")) or "," in re.sub(_QUOTED, "", line):
        return line
    return ",".join(re.findall(rf"{_QUOTED}|\S+", line))
