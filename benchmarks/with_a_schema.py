"""Times the default audit of the census forest with no schema, and with 30 checks in each library.

    python benchmarks/with_a_schema.py DATA_DIR/mismatch/uscensus_raw.csv.gz

It takes about five minutes. Each time includes the library's import. Ratios come from one run on one machine.
"""

import pandas as pd
from against_loop import ESTIMATORS, fitted, timed
from quick import ARGUMENTS, GRID
from sklearn.model_selection import train_test_split

import dqtest


def checks(train):
    """6 ranges, 8 lists of levels, 11 columns without gaps, and 5 means, which look across rows."""
    inputs = train.drop(columns="Income")
    numbers = inputs.select_dtypes("number")
    ranges = {name: (0, 2 * int(values.max())) for name, values in numbers.items()}
    levels = {
        name: [*inputs[name].dropna().unique(), " holand-netherlands"]
        for name in inputs.drop(columns=list(numbers))
    }
    means = {name: (0.8 * values.mean(), 1.2 * values.mean()) for name, values in numbers.iloc[:, :5].items()}
    return ranges, levels, [name for name, values in inputs.items() if values.notna().all()], means


def in_pandera(ranges, levels, filled, means):
    import pandera.pandas as pa

    found = {name: [pa.Check.in_range(*ends)] for name, ends in ranges.items()}
    found |= {name: [pa.Check.isin(known)] for name, known in levels.items()}
    for name, (low, high) in means.items():
        found[name].append(pa.Check(lambda values, low=low, high=high: low <= values.mean() <= high))
    return pa.DataFrameSchema(
        {name: pa.Column(checks=it, nullable=name not in filled) for name, it in found.items()}
    )


def in_expectations(ranges, levels, filled, means):
    found = [
        *(
            ("values_to_be_between", name, {"min_value": a, "max_value": b})
            for name, (a, b) in ranges.items()
        ),
        *(("values_to_be_in_set", name, {"value_set": known}) for name, known in levels.items()),
        *(("values_to_not_be_null", name, {}) for name in filled),
        *(("mean_to_be_between", name, {"min_value": a, "max_value": b}) for name, (a, b) in means.items()),
    ]
    return {
        "expectations": [
            {"type": f"expect_column_{it}", "kwargs": {"column": on} | kw} for it, on, kw in found
        ]
    }


def main(path):
    train, test = train_test_split(pd.read_csv(path), test_size=0.3, random_state=0)
    model = fitted(ESTIMATORS["forest"], train)
    bare, _ = timed(lambda: dqtest.audit(model, test, cache=False, held_out=True, **GRID))
    print(f"no schema: {bare:.1f} s", flush=True)
    for build in (in_pandera, in_expectations):
        seconds, report = timed(
            lambda it=build: dqtest.audit(
                model, test, cache=False, held_out=True, schema=it(*checks(train)), **GRID
            )
        )
        grade = report.result.schema
        print(
            f"{grade.library}, {grade.checks} checks: {seconds / bare:.2f}x; caught {grade.caught:,}",
            flush=True,
        )


if __name__ == "__main__":
    main(*ARGUMENTS)
