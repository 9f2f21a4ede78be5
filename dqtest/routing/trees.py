"""Each library's trees, in one small form: for every split, whether it shows a learned direction for gaps."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from dqtest.arrays import Array, Mask
from dqtest.results.routes import Missing
from dqtest.system.families import adapt
from dqtest.system.stock import package_of

_MANY_SPLITS = 20


@dataclass(frozen=True)
class Trees:
    feature: Array  # by split
    learned: Mask
    on_levels: Mask
    otherwise: Missing  # what a split does with a gap if training had none
    on_levels_otherwise: Missing | None = None
    is_estimated: bool = False
    in_doubt: tuple[int, ...] = ()  # features for which only the training data can tell

    def splits_on(self, features: Array) -> int:
        return int(np.isin(self.feature, features).sum())

    def rule(self, features: Array) -> Missing:
        """Unknown for features that no split asks about."""
        at = np.isin(self.feature, features)
        if self.learned[at].any():
            return Missing.LEARNED
        return self.fallback(features) if at.any() else Missing.UNKNOWN

    def fallback(self, features: Array) -> Missing:
        return (self.splits_on_levels(features) and self.on_levels_otherwise) or self.otherwise

    def splits_on_levels(self, features: Array) -> bool:
        return bool(self.on_levels[np.isin(self.feature, features)].any())


def library_class(estimator: Any) -> type | None:
    """The class that a tree model is, or that a user's class derives from."""
    kinds = type(estimator).__mro__
    if package_of(kinds[0]) == "xgboost" and "gblinear" in _booster(estimator).save_config():
        return None
    if any((package_of(each), each.__name__) in _READERS for each in kinds):
        return next(each for each in kinds if package_of(each) in {package for package, _ in _READERS})
    return None


def read_trees(estimator: Any) -> Trees:
    names = ((package_of(each), each.__name__) for each in type(estimator).__mro__)
    return next(_READERS[each] for each in names if each in _READERS)(estimator)


def to_the_smaller(goes_left: Array, left_rows: Array, right_rows: Array) -> Mask:
    """Without gaps in training, they would go to the larger child."""
    return np.where(goes_left, left_rows < right_rows, right_rows < left_rows)


def from_splits(
    splits: Sequence[tuple[Any, ...]], otherwise: Missing, on_levels: Missing | None = None
) -> Trees:
    """Each part has a feature, `learned` and `on_levels`, for one split or for many."""
    parts = [np.broadcast_arrays(*map(np.atleast_1d, each)) for each in [([], [], []), *splits]]
    feature, learned, levels = (np.concatenate(each) for each in zip(*parts, strict=True))
    return Trees(feature.astype(int), learned.astype(bool), levels.astype(bool), otherwise, on_levels)


def _scikit_learn(model: Any) -> Trees:
    splits = []
    for tree in (each.tree_ for each in np.ravel(getattr(model, "estimators_", [model]))):
        at, rows = tree.children_left >= 0, tree.n_node_samples
        smaller = to_the_smaller(
            tree.missing_go_to_left[at], rows[tree.children_left[at]], rows[tree.children_right[at]]
        )
        splits.append((tree.feature[at], smaller | np.isinf(tree.threshold[at]), False))
    return from_splits(splits, Missing.MAJORITY)


def _gradient_boosting(model: Any) -> Trees:
    return from_splits([(np.arange(model.n_features_in_), False, False)], Missing.ERROR)


def _histogram_boosting(model: Any) -> Trees:
    """scikit-learn shows these trees only through private names. Without them, every rule is unknown."""
    splits, order = [], np.arange(model.n_features_in_)
    try:
        if model._preprocessor is not None:  # it puts the categories first
            order = np.argsort(~model.is_categorical_, kind="stable")
        for nodes in (tree.nodes for trees in model._predictors for tree in trees):
            inner = nodes[nodes["is_leaf"] == 0]
            smaller = to_the_smaller(
                inner["missing_go_to_left"], *(nodes["count"][inner[it]] for it in ("left", "right"))
            )
            splits.append(
                (
                    order[inner["feature_idx"]],
                    smaller | np.isinf(inner["num_threshold"]),
                    inner["is_categorical"],
                )
            )
    except (AttributeError, ValueError):
        splits = []
    return from_splits(splits, Missing.MAJORITY)


def _booster(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def _xgboost(model: Any) -> Trees:
    booster = _booster(model)
    held = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    splits = []
    for tree in held.get("gbtree", held)["model"].get("trees", []):
        at = np.array(tree["left_children"]) >= 0
        splits.append(
            tuple(np.array(tree[name])[at] for name in ("split_indices", "default_left", "split_type"))
        )
    found = from_splits(splits, Missing.FIXED_SIDE)
    # Unless it learned otherwise, gaps go right; but left among levels, and with the exact method.
    left = found.learned[~found.on_levels]
    is_exact = "grow_colmaker" in booster.save_config() or (len(left) >= _MANY_SPLITS and left.all())
    return Trees(
        found.feature, found.learned ^ (found.on_levels | is_exact), found.on_levels, found.otherwise
    )


def _lightgbm(model: Any) -> Trees:
    booster = getattr(model, "booster_", model)
    dump = booster.dump_model()
    complete = _with_every_category_binned(booster, dump)
    splits = []
    nodes = [tree["tree_structure"] for tree in dump["tree_info"]]
    for node in nodes:
        if "split_feature" in node:
            nodes += node["left_child"], node["right_child"]
            feature, on_categories = node["split_feature"], node["decision_type"] == "=="
            # A category that is too rare for a bin of its own sets this type too.
            learned = node["missing_type"] == "NaN" and (feature in complete or not on_categories)
            splits.append((feature, learned, on_categories))
    found = from_splits([tuple(np.array(splits).T)] if splits else [], Missing.ZERO, Missing.FIXED_SIDE)
    return replace(found, in_doubt=tuple(set(found.feature[found.on_levels]) - complete))


def _with_every_category_binned(booster: Any, dump: dict[str, Any]) -> set[int]:
    """The features for which LightGBM is known to have left no category out."""
    columns = adapt(booster).columns
    complete = set()
    for place, name in enumerate(dump["feature_names"]):
        expected = columns.get(name) or columns.get(place)
        binned = [code for code in dump["feature_infos"].get(name, {}).get("values", []) if code >= 0]
        if expected is not None and 0 < len(expected.levels) <= len(binned):
            complete.add(place)
    return complete


def _catboost(model: Any) -> Trees:
    """It reads a gap as under or over every border, and learns no direction."""
    every = np.arange(len(model.feature_names_))
    if model.get_all_params().get("nan_mode") != "Max":
        return from_splits([(every, False, False)], Missing.MINIMUM)
    with TemporaryDirectory() as folder:
        model.save_model(str(Path(folder, "model.json")), format="json")
        numbers = json.loads(Path(folder, "model.json").read_text("utf-8"))["features_info"]["float_features"]
    # Only a column that had gaps in training goes to the high side.
    high = [each["flat_feature_index"] for each in numbers if each["nan_value_treatment"] == "AsTrue"]
    return from_splits([(every, False, np.isin(every, high))], Missing.MINIMUM, Missing.FIXED_SIDE)


_READERS: dict[tuple[str, str], Callable[[Any], Trees]] = {
    ("sklearn", "BaseDecisionTree"): _scikit_learn,
    ("sklearn", "BaseForest"): _scikit_learn,
    ("sklearn", "BaseGradientBoosting"): _gradient_boosting,
    ("sklearn", "BaseHistGradientBoosting"): _histogram_boosting,
    ("xgboost", "Booster"): _xgboost,
    ("xgboost", "XGBModel"): _xgboost,
    ("lightgbm", "Booster"): _lightgbm,
    ("lightgbm", "LGBMModel"): _lightgbm,
    ("catboost", "CatBoost"): _catboost,
}
