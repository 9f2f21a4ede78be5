"""Counts the time spent inside the benchmarks' models, in the process that imports it.

The class is timed rather than the model wrapped, since dqtest treats a user's wrapper with more care.
"""

import atexit
import functools
import os
import time
from pathlib import Path

from sklearn.pipeline import Pipeline

LAST_STEP = "timed"
seconds = 0.0


def _timed(name):
    inner = vars(Pipeline)[name]

    @functools.wraps(getattr(inner, "fn", inner))
    def method(pipeline, *arguments, **settings):
        global seconds
        started = time.perf_counter()
        try:
            return inner.__get__(pipeline, Pipeline)(*arguments, **settings)
        finally:
            seconds += (time.perf_counter() - started) * (pipeline.steps[-1][0] == LAST_STEP)

    return method


for each in ("fit", "predict"):
    setattr(Pipeline, each, _timed(each))
if path := os.environ.get("MODEL_CLOCK"):
    atexit.register(lambda: Path(path).write_text(str(seconds)))
