"""Turns a suite's file into checks, each with all of its options."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from dqtest.errors import DqtestError, listing, unknown
from dqtest.option_readers import EXCLUSION, TEXT, flag
from dqtest.options import DECLARED, OF_THE_RUN, VERBS, Options, options_of
from dqtest.suite.document import Node, read_document
from dqtest.system.places import Places
from dqtest.words import folder_name

MAX_CHECKS = 1000
SECTIONS = ("presets", "defaults", "quick", "checks")
INPUTS = ("model", "data")


@dataclass(frozen=True)
class Check:
    name: str
    verb: str
    model: Any
    data: Any
    options: Options
    folder: Path  # the suite's, from which the user's modules are imported
    where: str
    places: Mapping[str, str]  # the file and line of each name that its options hold

    def locate(self, error: DqtestError) -> DqtestError:
        return error.at(self.places.get(error.unknown_name, self.where))


@dataclass
class _Layer:
    """Options that were read, and that later layers are laid over."""

    values: dict[str, Any] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)

    def __or__(self, later: _Layer) -> _Layer:
        values = self.values | later.values
        for name in self.values.keys() & later.values.keys() - set(INPUTS):
            reader, parts = DECLARED[name].reader, (self.values[name], later.values[name])
            # Replacing these would drop a shared limit in silence.
            if None not in parts and (reader.keyed or reader is EXCLUSION):
                both = [*parts[0], *parts[1]]
                values[name] = tuple(dict(both).items() if reader.keyed else dict.fromkeys(both))
        return _Layer(values, self.places | later.places)


@dataclass
class _Written:
    where: str
    full: _Layer = field(default_factory=_Layer)
    quick: _Layer = field(default_factory=_Layer)
    verb: str = ""


class Suite:
    """Reading it checks every key and value, and opens no model and no data."""

    def __init__(self, given: str | os.PathLike[str], data_dir: Path | None = None, name: str = "") -> None:
        self.name = name or str(given)
        path = _located(given)
        self._folder, self._places = path.parent, Places(path.parent, data_dir, expands_home=True)
        root = read_document(path, self.name)
        sections = root.mapping("section", SECTIONS)
        self._shared = _Written(
            root.where, self._layer(sections.get("defaults")), self._layer(sections.get("quick"))
        )
        self._written: dict[str, _Written] = {}
        if "presets" in sections:
            for preset, where in sections["presets"].words():
                if preset not in presets():
                    raise unknown("preset", preset, presets()).at(where)
                self._add_checks(read_document(presets()[preset], preset).mapping("section")["checks"], where)
        if "checks" in sections:
            self._add_checks(sections["checks"])
        if not 1 <= len(self._written) <= MAX_CHECKS:
            raise DqtestError(
                f"The suite has {len(self._written):,} checks, and takes 1 to {MAX_CHECKS:,}.",
                "Name each under `checks:`, with `audit:` and its options inside.",
            ).at(root.where)

    @property
    def has_quick_profile(self) -> bool:
        return any(each.quick.values for each in [self._shared, *self._written.values()])

    def checks(self, quick: bool, overrides: Mapping[str, Any], only: Sequence[str] = ()) -> list[Check]:
        """`overrides` are options, or the model or the data, that win over the file's."""
        for name in only:
            if name not in self._written:
                raise unknown("check", name, self._written)
        last = _Layer({name: overrides[name] for name in INPUTS if overrides.get(name) is not None})
        last.values |= Options.read_values({k: v for k, v in overrides.items() if k not in INPUTS})
        checks = [self._check(name, quick, last) for name in self._written if name in only or not only]
        _require_distinct(((each.name.casefold(), each) for each in checks), "name", "Rename one.")
        _require_distinct(
            ((each.options.snapshot.resolve(), each) for each in checks if each.options.snapshot),
            "snapshot",
            "Put {check} in its path, as in snapshots/{check}.json.",
        )
        return checks

    def _add_checks(self, checks: Node, where: str = "") -> None:
        for name, check in checks.mapping("check").items():
            for key, node in check.mapping("verb").items():
                if key in keys_of(None):
                    raise DqtestError(f"{key} is not under a verb.", "Indent it under `audit:`.").at(
                        node.where
                    )
            parts = check.mapping("verb", [*VERBS, "quick"])
            if len(verbs := [each for each in parts if each in VERBS]) != 1:
                raise DqtestError(
                    f"The check {name} has {'two verbs' if verbs else 'no verb'}.",
                    "Give it `audit:`, `guard:`, `mismatch:` or `study:`.",
                ).at(check.where)
            earlier = self._written.get(name, _Written(check.where))
            full, quick = (self._layer(parts.get(each), verbs[0]) for each in (verbs[0], "quick"))
            self._written[name] = _Written(
                where or check.where, earlier.full | full, earlier.quick | quick, verbs[0]
            )

    def _layer(self, options: Node | None, verb: str | None = None) -> _Layer:
        layer = _Layer()
        if options is None:
            return layer
        for name, node in options.mapping("option").items():
            if name in OF_THE_RUN or name == "no_mlflow":
                raise DqtestError(
                    f"{name} belongs to a run, and not to a suite.", "Give it on the command line."
                ).at(node.where)
        for name, node in options.mapping("option", keys_of(verb)).items():
            layer.places |= dict(node.words())
            try:
                layer.values[name] = None if node.is_null else self._value(name, node.plain())
            except RuntimeError as error:  # from ~ with a user who does not exist
                raise DqtestError(f"{name}: {error}", "Write the path out.").at(node.where) from None
            except DqtestError as error:
                where = dict(node.words()).get(error.unknown_name, node.where)
                raise DqtestError(error.cause.replace(flag(name), name), error.fix).at(where) from None
        return layer

    def _value(self, name: str, given: Any) -> Any:
        value = (
            TEXT.read(name, given)
            if name in (*INPUTS, "schema")
            else getattr(Options.read({name: given}), name)
        )
        return self._places.of(name, value)

    def _check(self, name: str, quick: bool, last: _Layer) -> Check:
        written = self._written[name]
        layer = self._shared.full | written.full
        layer = (layer | self._shared.quick | written.quick if quick else layer) | last
        values = {key: value for key, value in layer.values.items() if value is not None}
        # What is shared applies where the verb has it.
        values = {key: value for key, value in values.items() if key in (*INPUTS, *options_of(written.verb))}
        if absent := [key for key in INPUTS if key not in values]:
            raise DqtestError(
                f"The check {name} has no {' and no '.join(absent)}.",
                f"Name {listing(absent)} in the suite, or pass {listing(map(flag, absent))} to dqtest run.",
            ).at(written.where)
        shortened = self._shared.quick | written.quick if quick else _Layer()
        shares_its_snapshot = "snapshot" in values and "snapshot" not in (shortened | last).values
        if shortened.values and shares_its_snapshot and values.get("update_snapshot"):
            raise DqtestError(
                f"A quick run of {name} would record a snapshot that its full runs are held to.",
                "Update it in a full run, or give the quick profile a `snapshot` of its own.",
            ).at(written.where)
        if "snapshot" in values:
            values["snapshot"] = Path(str(values["snapshot"]).replace("{check}", folder_name(name)))
        else:
            values.pop("update_snapshot", None)
        model, data = values.pop("model"), values.pop("data")
        return Check(
            name, written.verb, model, data, Options.of(values), self._folder, written.where, layer.places
        )


def keys_of(verb: str | None) -> list[str]:
    return [*INPUTS, *(name for name in options_of(verb) if name not in OF_THE_RUN)]


def presets() -> dict[str, Path]:
    found = (Path(str(each)) for each in files("dqtest.presets").iterdir())
    return {each.stem: each for each in sorted(found) if each.suffix == ".yaml"}


def _located(given: str | os.PathLike[str]) -> Path:
    path = Path(given)
    if path.is_file() or not re.fullmatch(r"[\w-]+", str(given)):
        return path
    if str(given) not in presets():
        raise unknown("suite file or preset", str(given), presets())
    return presets()[str(given)]


def _require_distinct(keyed: Iterable[tuple[object, Check]], what: str, fix: str) -> None:
    first: dict[object, Check] = {}
    for key, check in keyed:
        if first.setdefault(key, check) is not check:
            raise DqtestError(f"{first[key].name} and {check.name} have the same {what}.", fix).at(
                check.where
            )
