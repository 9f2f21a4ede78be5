"""Corruption alone, against tab-err and pyampute.

    make peers
    PYTHONPATH=build/peers python benchmarks/corruption_alone.py [ROWS ...]

Each side gets the same clean frame and returns corrupted ones, with one column struck in each. No model is
called, and all of a side's set-up is timed. A "grid" is an audit's work on one column: 5 rates, 10 draws of
each. "One" is a single frame, as a study makes it.
"""

import logging
import time
import warnings
from collections import deque
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd
from pyampute.ampute import MultivariateAmputation
from quick import ARGUMENTS, sized
from tab_err import error_mechanism, error_type
from tab_err.api.low_level import create_errors
from threadpoolctl import threadpool_limits

from dqtest.arrays import generator, rows_at
from dqtest.corruptions.catalogue import choose_corruptions
from dqtest.corruptions.corruption import Fault
from dqtest.corruptions.mechanisms import Mechanisms, first_rows
from dqtest.engine.selections import ranks_of
from dqtest.options import Options
from dqtest.table.table import Table

ROWS = sized((1_000, 100_000), (1_000,))
WORK = {"grid": ((0.01, 0.05, 0.1, 0.25, 0.5), sized(10, 1)), "one": ((0.1,), 1)}
DRIVER = "x1"
TAB_ERR_MECHANISMS = {
    "mcar": error_mechanism.ECAR,
    "mar": partial(error_mechanism.EAR, DRIVER),
    "mnar": error_mechanism.ENAR,
}
# By dqtest's name: the column, and tab-err's nearest error. Its Permutate and Replace have no counterpart.
TAB_ERR_TYPES = {
    "missing": ("x0", error_type.MissingValue, {}),
    "unit_scale=100": ("x0", error_type.WrongUnit, {"wrong_unit_scaling": lambda value: value * 100}),
    "shift": ("x0", error_type.AddDelta, {"add_delta_value": 1.0}),
    "outliers": ("x0", error_type.Outlier, {}),
    "numbers_as_text": ("count", error_type.Mistype, {"mistype_dtype": "string"}),
    "stale": ("level", error_type.CategorySwap, {}),
    "typo": ("word", error_type.Typo, {}),
    "whitespace": ("city", error_type.Extraneous, {"extraneous_value_template": "{value} "}),
    "mojibake": ("city", error_type.Mojibake, {"encoding_sender": "utf_8", "encoding_receiver": "iso8859_2"}),
}


def numeric_table(rows):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 10))).add_prefix("x")


def mixed_table(rows):
    rng, names = np.random.default_rng(1), [f"Zürich {number}" for number in range(100)]
    others = {
        "count": rng.integers(0, 1000, rows),
        # tab-err leaves alone a character that its keyboard lacks.
        "word": rng.choice(["north", "south", "east", "west"], rows),
        "city": rng.choice(names, rows),
        "level": pd.Categorical(rng.choice(names, rows)),
    }
    return numeric_table(rows).iloc[:, :6].assign(**others)


def with_dqtest(frame, name, fault, mechanism, rates, repeats):
    """As an audit's direct path makes a grid's frames, and as a study makes one."""
    table = Table(frame, frame, Options(driver=DRIVER if mechanism == "mar" else None))
    column, (corruption,) = table.column(name), choose_corruptions([fault])
    edits = Fault(corruption, (column,), corruption.severities[0]).edits(0, repeats)
    keys = Mechanisms(table).prepare(mechanism, column).keys
    for repeat in range(repeats):
        drawn, (edit,) = keys(generator(0, "rows", name, mechanism, repeat)), edits[repeat % len(edits)]
        ranks = ranks_of(drawn) if len(rates) > 1 else None
        for rate in rates:
            count = rows_at(rate, len(frame))
            mask = first_rows(drawn, count) if ranks is None else ranks < count
            yield rate, table.with_values({name: edit.mixed(mask)})


def with_tab_err(frame, name, fault, mechanism, rates, repeats):
    _, kind, settings = TAB_ERR_TYPES[fault]
    rows, error = TAB_ERR_MECHANISMS[mechanism](seed=0), kind(settings, seed=0)
    for rate in rates * repeats:
        yield rate, create_errors(frame, name, rate, rows, error)[0]


def with_pyampute(frame, name, fault, mechanism, rates, repeats):
    pattern = {"incomplete_vars": [name], "mechanism": mechanism.upper()}
    pattern |= {"weights": {DRIVER: 1}} if mechanism == "mar" else {}
    for rate in rates:
        # Its default range of shifts cannot reach a rate of 1%.
        amputer = MultivariateAmputation(rate, [dict(pattern)], lower_range=-8, upper_range=8).fit(frame)
        for _ in range(repeats):
            yield rate, amputer.transform(frame)


def cases(rows):
    numeric, mixed = numeric_table(rows), mixed_table(rows)
    for mechanism in TAB_ERR_MECHANISMS:
        yield "pyampute", with_pyampute, numeric, "x0", "missing", mechanism  # it takes numbers only
    for mechanism in TAB_ERR_MECHANISMS:
        yield "tab-err", with_tab_err, mixed, "x0", "missing", mechanism
    for fault, (name, _, _) in list(TAB_ERR_TYPES.items())[1:]:
        yield "tab-err", with_tab_err, mixed, name, fault, "mcar"


def check(frames, clean, name):
    """Each rate was struck, within chance, and the other columns are as they were."""
    before, shares = clean[name].to_numpy(dtype=object), {}
    for rate, frame in frames:
        shares.setdefault(rate, []).append(np.mean(frame[name].to_numpy(dtype=object) != before))
    assert frame.drop(columns=name).equals(clean.drop(columns=name))
    for rate, seen in shares.items():
        # pyampute draws each row on its own, and a stale level is sometimes the right one.
        room = 4 * np.sqrt(rate / (len(clean) * len(seen))) + 0.02 * rate + 0.001
        assert abs(np.mean(seen) - rate) < room, f"{name}: asked for {rate}, and got {np.mean(seen):.4f}"


def best_times(sides):
    """The sides take turns, so that a busy machine slows both. The best of 50, or of 3 if they are slow."""
    times = []
    while len(times) < 3 or (len(times) < sized(50, 0) and np.sum(times) < 1):
        times.append([])
        for side in sides:
            started = time.process_time()
            deque(side(), maxlen=0)  # each side frees its own frames
            times[-1].append(time.process_time() - started)
    return np.min(times, axis=0)


def main(sizes):
    print(", ".join(f"{name} {version(name)}" for name in ("tab-err", "pyampute", "pandas", "numpy")))
    print("\n| Rows | Against | Fault | Grid: theirs, ours (ms) | Ratio | One: theirs, ours (ms) | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for rows in sizes:
        for peer, with_peer, frame, name, fault, mechanism in cases(rows):
            cells = [f"{rows:,}", peer, f"{fault}, {mechanism}"]
            for work in WORK.values():
                sides = [partial(f, frame, name, fault, mechanism, *work) for f in (with_peer, with_dqtest)]
                for side in sides:
                    check(side(), frame, name)
                theirs, ours = best_times(sides)
                cells += [f"{1000 * theirs:,.1f}, {1000 * ours:,.1f}", f"{theirs / ours:.2f}x"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main([int(each) for each in ARGUMENTS] or ROWS)
