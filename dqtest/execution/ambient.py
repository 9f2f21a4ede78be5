"""The global settings of the libraries. They change what a model answers, and a new process lacks them."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sklearn

_OF_PANDAS = (
    *("future.infer_string", "future.no_silent_downcasting", "future.distinguish_nan_and_na"),
    *("mode.copy_on_write", "mode.chained_assignment", "mode.use_inf_as_na", "mode.string_storage"),
)


class Ambient(NamedTuple):
    of_sklearn: dict[str, Any]
    of_numpy: dict[str, Any]
    of_pandas: dict[str, Any]

    @classmethod
    def here(cls) -> Ambient:
        of_pandas = {}
        for name in _OF_PANDAS:
            with suppress(KeyError):  # each release has some of them
                of_pandas[name] = pd.get_option(name)
        return cls(sklearn.get_config(), dict(np.geterr()), of_pandas)

    def adopt_in_thread(self) -> None:
        sklearn.set_config(**self.of_sklearn)
        np.seterr(**self.of_numpy)

    def adopt_in_process(self) -> None:
        self.adopt_in_thread()
        for name, value in self.of_pandas.items():
            pd.set_option(name, value)
