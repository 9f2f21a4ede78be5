"""Makes --cleaner a part of the system, and finds rows to fit it on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from dqtest.arrays import Mask, generator
from dqtest.cleaning.own import Own
from dqtest.inference import Inference
from dqtest.options import Options
from dqtest.preflight.dataset import Dataset
from dqtest.preflight.feeding import Feed
from dqtest.preflight.rows import require_rows
from dqtest.system.cleaners import Front, Recipe, as_in_production, load_recipe
from dqtest.system.failures import FailureReader
from dqtest.system.families.model import Model, coded_columns
from dqtest.system.families.tracing import names_of
from dqtest.table.entities import Entities
from dqtest.table.table import Table

SET_ASIDE = 0.3


@dataclass(frozen=True)
class _OnTrial(Front):
    """While the columns are still in doubt, the cleaner is fitted on whatever it is given."""

    recipe: Recipe | None = None
    coded: Sequence[Hashable] = ()

    def clean(self, frame: pd.DataFrame) -> pd.DataFrame:
        assert self.recipe is not None
        chain = as_in_production(self.recipe.chain(frame.columns, self.coded), frame)
        return Front(chain, refits=True, takes=self.takes).clean(frame)


class InFront:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._takes: list[Hashable] | None = None
        self.recipe = None if options.cleaner is None else load_recipe(options.cleaner, options)

    def seen_through(self, model: Model) -> Model:
        """What can still be said of the system's inputs. A user's code may take others than the model."""
        if self.recipe is None:
            return model
        chain = self.recipe.sketch
        model = replace(model, stock=model.stock and chain.row_wise and self._options.statistics == "train")
        own = [step.cleaner for step in chain.steps if isinstance(step, Own)]
        if not own:
            return model
        self._takes, names = model.names, names_of(own[0])
        only_fills = all(type(it).__module__.startswith(("sklearn.impute", "dqtest.")) for it in own)
        if only_fills and model.names:
            return replace(model, names=names or model.names)
        columns = {
            name: replace(each, kind=None, dtype=None, categorical=False, levels_are_certain=False)
            for name, each in model.columns.items()
        }
        inner = model.names or model.inner_names
        return replace(model, names=names, width=None, ignored=[], inner_names=inner, columns=columns)

    def on_trial(self, model: Model) -> Front:
        if self.recipe is None:
            return Front()
        return _OnTrial(
            self.recipe.sketch, True, self._takes, None, self.recipe, coded_columns(model.columns)
        )

    def fitted(
        self,
        feed: Feed,
        labels: pd.Series[Any] | None,
        kept: Mask,
        entities: Entities | None,
        training: Callable[[], Dataset | None],
        inferences: list[Inference],
    ) -> tuple[Front, Mask]:
        """The cleaner as the audit runs it, and the rows that are left to audit."""
        assert self.recipe is not None
        frame, options = feed.frame, self._options
        chain = self.recipe.chain(frame.columns, coded_columns(feed.candidates.expected))
        chain = as_in_production(chain, frame)
        if any(isinstance(step, Own) and step.as_it_is for step in chain.steps):
            inferences.append(Inference("The cleaner is fitted already, and is used as it is.", "--cleaner"))
        if options.statistics == "own":
            return Front(chain, refits=True, takes=self._takes), kept
        rows, says = kept, "the data's clean rows"
        if options.train is None and chain.remembers:
            # Among its own training rows, a row's nearest neighbour is itself before the fault.
            draws = generator(options.seed, "set aside").random(len(kept))
            rows = kept & ((draws if entities is None else draws[entities.codes]) < SET_ASIDE)
            kept, says = kept & ~rows, f"{rows.sum():,} rows, which are left out of the audit"
            require_rows(int(min(kept.sum(), rows.sum())), "rows to fit the cleaner on, or to audit")
        learns = any(not isinstance(step, Own) or step.remembers for step in chain.steps)
        given = training() if learns else None
        try:
            if given is not None:
                chain.fit(given.frame, given.labels)
            else:
                chain.fit(frame[rows], None if labels is None else np.asarray(labels)[rows])
        except Exception as error:
            table = Table(frame, frame[[]], Options())
            raise self.recipe.failed(error, FailureReader(table, ())) from error
        if learns and given is None:
            inferences.append(Inference(f"The cleaner is fitted on {says}.", "--train"))
        return Front(chain, takes=self._takes), kept
