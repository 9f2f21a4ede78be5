"""Synthetic tables of any shape, each with a linear model behind the usual cleaning."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

_TRAINING_ROWS = 5000


def table(rows, numbers, texts=0, seed=0):
    """Each column matters less than the one before. The labels are in `y`."""
    rng, columns, signal = np.random.default_rng(seed), {}, np.zeros(rows)
    for place in range(numbers):
        values = rng.normal(size=rows)
        signal += 0.8**place * values
        columns[f"number_{place}"] = (50 + 10 * values).round(3)
    for place in range(texts):
        levels = 4 + 5 * place
        codes = rng.integers(levels, size=rows)
        signal += 0.8**place * np.cos(codes)
        words = pd.Series(np.array([f"Région {place} Level {each}" for each in range(levels)])[codes])
        columns[f"text_{place}"] = words.mask(rng.random(rows) < 0.02)
    return pd.DataFrame(columns | {"y": (signal + rng.normal(0, 0.6, rows) > 0).astype(int)})


def model(numbers, texts=0):
    prepare = make_pipeline(SimpleImputer(), StandardScaler())
    if texts:
        levels = make_pipeline(
            SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
        )
        prepare = make_column_transformer(
            (prepare, make_column_selector(dtype_include="number")), remainder=levels
        )
    train = table(_TRAINING_ROWS, numbers, texts, seed=1)
    pipeline = Pipeline([("prepare", prepare), ("timed", LogisticRegression(max_iter=500))])
    return pipeline.fit(train.drop(columns="y"), train["y"])
