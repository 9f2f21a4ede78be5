"""An H2O model as a function of pandas frames, and as something to train afresh."""

from __future__ import annotations

import weakref
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from dqtest.errors import DqtestError
from dqtest.scope import current_scope
from dqtest.system.families.model import Model
from dqtest.system.h2o.cluster import call, connect, finish, library, new_key, remove
from dqtest.system.h2o.frames import FILLER, LEVEL, downloaded, uploaded
from dqtest.table.cells.expected import Expected

_TASKS = {"Binomial": "classification", "Multinomial": "classification", "Ordinal": "classification"}
_NOT_INPUTS = ("response_column", "weights_column", "fold_column")
_OF_ONE_RUN = (*_NOT_INPUTS, "model_id", "training_frame", "validation_frame", "ignored_columns", "nfolds")


def adapt(model: Any) -> Model:
    found = model if isinstance(model, Remote) else remote(model)
    return Model(predict=_not_trained) if found is None else found.as_model()


def _not_trained(_: Any) -> Any:
    raise NotFittedError


def read_saved(path: Path, url: str | None) -> Any:
    connect(url)
    try:
        return library().upload_model(str(path))
    except library().exceptions.H2OError as error:
        saved_by = path.read_bytes()[3:40].partition(b"\x01")[0].decode(errors="replace")
        raise DqtestError(
            f"H2O could not load {path}, which H2O {saved_by} saved.",
            f"A saved model opens only in its own release: run pip install h2o=={saved_by}.",
        ) from error


class Remote:
    """A model in the cluster."""

    def __init__(self, key: str) -> None:
        self.key, self._path = key, quote(key, safe="")
        try:
            about = call(f"GET /3/Models/{self._path}")["models"][0]
        except ValueError as error:
            raise DqtestError(
                f"The H2O cluster has no model {key}.", "Train or load it there first."
            ) from error
        output, self.algorithm = about["output"], about["algo"]
        if (category := output["model_category"]) not in (*_TASKS, "Regression"):
            raise DqtestError(f"This H2O model is for {category}.", "Give a classifier or a regressor.")
        self.task = _TASKS.get(category, "regression")
        stated = {each["name"]: each for each in about["parameters"] or ()}
        self.roles = {
            name: it["actual_value"]["column_name"]
            for name, it in stated.items()
            if name in _NOT_INPUTS and it["actual_value"]
        }
        self.settings = {
            name: it["input_value"] for name, it in stated.items() if it["input_value"] != it["default_value"]
        }
        crossed = product(self.settings.get("interactions") or (), repeat=2)
        pairs = [(each["a"], each["b"]) for each in self.settings.get("interaction_pairs") or ()]
        others = {*self.roles.values(), *map("_".join, [*crossed, *pairs])}
        self.inputs = [it for it in (output["original_names"] or output["names"])[:-1] if it not in others]
        # With an encoding, H2O gives the types and levels only as they are after it.
        encodes = self.settings.get("categorical_encoding", "Enum") not in ("Enum", "OneHotInternal")
        self.types = {} if encodes else dict(zip(output["names"], output["column_types"], strict=True))
        self.levels = {} if encodes else dict(zip(output["names"], output["domains"], strict=True))
        self.classes = output["domains"][-1]

    def predict(self, frame: pd.DataFrame) -> pd.Series[Any]:
        return self._answers(frame)["predict"]

    def predict_proba(self, frame: pd.DataFrame) -> Any:
        return self._answers(frame).to_numpy()[:, 1 : 1 + len(self.classes)].astype(float)

    def as_model(self) -> Model:
        columns = {
            name: Expected(levels=self.levels[name], levels_are_certain=True)
            if self.types[name] == LEVEL
            else Expected("date" if self.types[name] == "Time" else "number")
            for name in self.inputs
            if name in self.types
        }
        return Model(
            predict=self.predict,
            probabilities=self.predict_proba if self.classes else None,
            stock=True,
            task=self.task,
            classes=np.array(self.classes, dtype=object) if self.classes else None,
            names=list(self.inputs),
            width=len(self.inputs),
            columns=dict(columns),
        )

    def _answers(self, frame: pd.DataFrame) -> pd.DataFrame:
        with uploaded(frame, self.types, self.levels) as key:
            try:
                call(
                    f"POST /3/Predictions/models/{self._path}/frames/{key}",
                    data={"predictions_frame": f"{key}_out"},
                )
                return downloaded(f"{key}_out", ["predict"] * bool(self.classes)).set_axis(frame.index)
            finally:
                remove(f"{key}_out")


def remote(model: Any) -> Remote | None:
    """None for an estimator that has not been trained."""
    model = getattr(model, "leader", model)  # of an AutoML run
    is_trained = model.model_id is not None and bool(model.parms)
    if is_trained and not (library().connection() and library().connection().connected):
        raise DqtestError(
            "The H2O model's cluster is gone.", "Connect to it, or give a file from h2o.save_model."
        )
    return Remote(model.model_id) if is_trained else None


class Trainable:
    """The settings of an H2O estimator, trained or not."""

    def __init__(self, model: Any, url: str | None) -> None:
        connect(url)
        self._trained, self._made = remote(model), weakref.WeakSet[Remote]()
        self._algorithm = model.algo
        if self._trained is not None:
            settings = self._trained.settings
        else:
            usual = type(model)().get_params()
            settings = {name.rstrip("_"): it for name, it in model.get_params().items() if it != usual[name]}
        if needs := [name for name in ("weights_column", "offset_column") if settings.get(name)]:
            raise DqtestError(
                f"The H2O model has a {needs[0]}.", "Train it in a function, and name that with --fit."
            )
        self._settings = {
            name: it for name, it in settings.items() if name not in _OF_ONE_RUN and it is not None
        }
        self.is_seeded = "seed" in self._settings
        current_scope().callback(self._remove_all)

    def _remove_all(self) -> None:
        for each in list(self._made):
            remove(each.key)

    def fit(self, frame: pd.DataFrame, labels: pd.Series[Any], task: str, seed: int) -> Remote:
        key, target = new_key(), "dqtest_target"
        types = {
            **(self._trained.types if self._trained else {}),
            **({target: LEVEL} if task == "classification" else {}),
        }
        with uploaded(frame.assign(**{target: labels}), types, {}) as rows:
            run = {
                "training_frame": rows,
                "response_column": target,
                "ignored_columns": [FILLER],
                "model_id": key,
            }
            started = call(
                f"POST /3/ModelBuilders/{self._algorithm}", data={"seed": seed % 2**31} | self._settings | run
            )
            finish(started["job"])
        self._made.add(made := Remote(key))
        weakref.finalize(made, remove, key)
        return made
