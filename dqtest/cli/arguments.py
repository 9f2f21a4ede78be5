"""Turns the declared options into flags."""

from __future__ import annotations

import argparse
import difflib
from collections.abc import Collection, Iterable
from dataclasses import fields
from typing import Any, TypeAlias

from dqtest.options import SWITCH, Options, flag

Commands: TypeAlias = "argparse._SubParsersAction[Parser]"

# The option that starts each section of the help.
_SECTIONS = {
    "code": "the model",
    "encoding": "the file",
    "target": "the data",
    "columns": "the faults",
    "metric": "the verdict",
    "engine": "the run",
}
_ON_BY_DEFAULT = ("labels", "mlflow")


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(**settings, allow_abbrev=False)

    def parse_args(self, args: Iterable[str] | None = None, namespace: Any = None) -> Any:
        arguments, unknown = self.parse_known_args(args, namespace)
        if unknown:
            flags = [_flag_of(each.name) for each in fields(Options)]
            nearest = difflib.get_close_matches(unknown[0].partition("=")[0], flags, n=1)
            fix = f"Did you mean {nearest[0]}?" if nearest else "Lists are comma-separated; see --help."
            self.exit(2, f"dqtest: {unknown[0]} is not an option of this command.\n{fix}\n")
        return arguments


def add_options(parser: argparse.ArgumentParser, only: Collection[str] = (), **defaults: Any) -> None:
    section: Any = parser
    for option in fields(Options):
        about, name = option.metadata, option.name
        if only and name not in only:
            continue
        if name in _SECTIONS and not only:
            section = parser.add_argument_group(_SECTIONS[name])
        if about["reader"] is SWITCH:
            action = "store_false" if name in _ON_BY_DEFAULT else "store_true"
            section.add_argument(_flag_of(name), dest=name, action=action, help=about["help"])
            continue
        default = defaults.get(name, option.default)
        shown = ",".join(f"{each:g}" for each in default) if about["many"] and default else default
        help = about["help"] if shown in (None, ()) else f"{about['help']} (default: {shown})"
        # A list flag that is given twice adds to the list.
        action = "append" if about["many"] else "store"
        section.add_argument(
            flag(name), metavar=about["shown_as"], action=action, default=defaults.get(name), help=help
        )


def given_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {each.name: getattr(arguments, each.name, None) for each in fields(Options)}
    return {name: ",".join(value) if isinstance(value, list) else value for name, value in given.items()}


def _flag_of(name: str) -> str:
    return flag(f"no_{name}" if name in _ON_BY_DEFAULT else name)
