"""Turns the declared options into flags."""

from __future__ import annotations

import argparse
import difflib
import re
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import Any, TypeAlias

from dqtest.option_readers import EXCLUSION, SWITCH, flag
from dqtest.options import DECLARED

Commands: TypeAlias = "argparse._SubParsersAction[Parser]"

# The option that starts each section of the help.
_SECTIONS = {
    "code": "the model",
    "encoding": "the file",
    "target": "the data",
    "statistics": "the cleaning",
    "treatments": "the study",
    "columns": "the faults",
    "metric": "the verdict",
    "schema": "a schema and a snapshot",
    "batch_rows": "the guard",
    "engine": "the run",
}
_ON_BY_DEFAULT = ("labels", "mlflow")


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(**settings, allow_abbrev=False)

    def parse_known_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> Any:
        return super().parse_known_args(
            _with_values_attached(sys.argv[1:] if args is None else args), namespace
        )

    def parse_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> Any:
        arguments, unknown = self.parse_known_args(args, namespace)
        if unknown:
            flags = [*map(_flag_of, DECLARED), "--check", "--data-dir", "--quick"]
            nearest = difflib.get_close_matches(unknown[0].partition("=")[0], flags, n=1)
            fix = (
                f"Did you mean {nearest[0]}?"
                if nearest and nearest[0] not in unknown[0].split("=")
                else "Lists are comma-separated; see --help."
            )
            self.exit(2, f"dqtest: {unknown[0]} is not an option of this command.\n{fix}\n")
        return arguments


def _with_values_attached(words: Iterable[str]) -> list[str]:
    """argparse would take a value that starts with a hyphen for a flag.

    >>> _with_values_attached(["--label-map", "-1=no,1=yes", "--target", "--debug"])
    ['--label-map=-1=no,1=yes', '--target', '--debug']
    """
    with_values = {flag(name) for name, about in DECLARED.items() if about.reader is not SWITCH}
    attached: list[str] = []
    for word in words:
        is_value = word.startswith("-") and word != "-h" and not re.match(r"--([a-z]|$)", word)
        if is_value and attached and attached[-1] in with_values:
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a model's file, an MLflow folder or URI, module:object or file.py:object",
    )
    parser.add_argument(
        "data",
        metavar="DATA",
        help="a CSV, Parquet, xlsx or JSON Lines file of rows that it was not trained on",
    )


def add_training_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a model's file, module:object, or a name such as random_forest or xgboost",
    )
    parser.add_argument("data", metavar="DATA", help="a file of labelled rows, before any cleaning")


def add_options(
    parser: argparse.ArgumentParser, only: Collection[str], own: Mapping[str, Any] = {}, **defaults: Any
) -> None:
    """`own` has the defaults that the verb applies itself."""
    section: Any = parser
    for name, about in DECLARED.items():
        if name not in only:
            continue
        if name in _SECTIONS and len(only) > len(_SECTIONS):
            section = parser.add_argument_group(_SECTIONS[name])
        if about.reader is SWITCH:
            settings = {"action": "store_const", "const": name not in _ON_BY_DEFAULT}
            default = defaults.get(name)
            section.add_argument(_flag_of(name), dest=name, **settings, default=default, help=about.help)
            continue
        default = defaults.get(name, own.get(name, about.default))
        shown = ",".join(map(str, default)) if about.many and default else default
        help = (
            about.help
            if shown in (None, ())
            else f"{about.help.partition(' (default')[0]} (default: {shown})"
        )
        # A list flag that is given twice adds to the list.
        action = "append" if about.many else "store"
        section.add_argument(
            flag(name), metavar=about.shown_as, action=action, default=defaults.get(name), help=help
        )


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {name: value for name in DECLARED if (value := getattr(arguments, name, None)) is not None}
    return {
        name: ",".join(value) if isinstance(value, list) and DECLARED[name].reader is not EXCLUSION else value
        for name, value in given.items()
    }


def _flag_of(name: str) -> str:
    return flag(f"no_{name}" if name in _ON_BY_DEFAULT else name)
