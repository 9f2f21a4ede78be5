"""H2O's dump has no sizes. But a node's value is the mean of its children's, which gives their shares."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dqtest.results.routes import Missing
from dqtest.routing.trees import Trees, from_splits
from dqtest.system.h2o.cluster import call
from dqtest.system.h2o.models import Remote

ALGORITHMS = ("gbm", "drf")
MOST_TREES = 50  # each is a request
_MARGIN = 0.02  # the values have single precision
_STRAY = 0.08  # a few values are not quite the mean, and would pass for learned


def read_h2o_trees(model: Remote) -> Trees:
    places, splits = {name: place for place, name in enumerate(model.inputs)}, []
    for number in range(MOST_TREES):
        request = {"model": model.key, "tree_number": number, "plain_language_rules": "FALSE"}
        if len(model.classes or ()) > 2:
            request["tree_class"] = model.classes[number % len(model.classes)]
        try:
            tree = call("GET /3/Tree", data=request)
        except ValueError:  # it has no more
            break
        is_centred = model.algorithm == "gbm" and number == 0
        splits += [(places[name], it, False) for name, it in _splits(tree, is_centred) if name in places]
    told = Counter(place for place, *_ in splits)
    learned = Counter(place for place, is_learned, _ in splits if is_learned)
    sure = [it for it in splits if not it[1] or learned[it[0]] > _STRAY * told[it[0]]]
    return replace(from_splits(sure, Missing.MAJORITY), is_estimated=True)


def _splits(tree: Any, is_centred: bool) -> Iterator[tuple[str, bool]]:
    """Those that tell, each with whether its direction for gaps was learned. The nodes come breadth first.

    The root's value is not given, and leaves are on a scale of their own. So the root tells only in the
    first tree of a GBM, where its value is 0.
    """
    inner, values = [each >= 0 for each in tree["left_children"]], tree["predictions"]
    barred = [frozenset[str]()]  # by node, the columns whose gaps went elsewhere; there `nas` means nothing
    for order, node in enumerate(node for node, is_inner in enumerate(inner) if is_inner):
        name, left, right = tree["features"][node], 2 * order + 1, 2 * order + 2
        gaps_left = tree["nas"][node] == "LEFT"
        barred += [barred[node], barred[node] | {name}][:: 1 if gaps_left else -1]
        if name in barred[node]:
            continue
        if math.isnan(float(tree["thresholds"][node])) and not (
            tree["levels"][left] and tree["levels"][right]
        ):
            yield name, True  # it parts the gaps from everything else
        elif (inner[left] and inner[right] and node > 0) or (
            is_centred and node == 0 and inner[left] == inner[right]
        ):
            apart = values[left] - values[right]
            is_clear = abs(apart) > _MARGIN * abs(values[node])
            left_share = (values[node] - values[right]) / apart if is_clear else 0
            if 0 < left_share < 1 and abs(left_share - 0.5) > _MARGIN:
                yield name, (left_share < 0.5) == gaps_left
