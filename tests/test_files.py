"""A file as people save it gives the clean frame's result, or a message that names the cause."""

import csv
import io
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import INPUTS, QUICK, as_csv, baseline_of, customers, inferred, numbers_of, refusal

import dqtest
from dqtest.options import Options
from dqtest.table.files import open_data


@pytest.fixture
def frame():
    return customers(300).round(6)  # a workbook keeps 15 digits


@pytest.fixture(scope="module")
def clean(model):
    return numbers_of(model, customers(300).round(6))


def between_rows(text, filler):
    lines = text.splitlines()
    return "\n".join([*lines[:50], filler, *lines[50:250], filler, *lines[250:]]) + "\n"


def plain(frame, **settings):
    return frame.to_csv(**{"index": False, "lineterminator": "\n"} | settings)


TEXTS = {
    "plain": plain,
    "semicolons": lambda frame: plain(frame, sep=";"),
    "decimal commas": lambda frame: plain(frame, sep=";", decimal=","),
    "quoted decimal commas": lambda frame: plain(frame, decimal=","),
    "tabs": lambda frame: plain(frame, sep="\t"),
    "bars": lambda frame: plain(frame, sep="|"),
    "spaces": lambda frame: plain(frame, sep=" ", na_rep="NA"),
    "all quoted": lambda frame: plain(frame, quoting=csv.QUOTE_ALL),
    "padded": lambda frame: plain(frame).replace(",", " , "),
    "byte-order mark": lambda frame: "\ufeff" + plain(frame),
    "crlf": lambda frame: plain(frame, lineterminator="\r\n"),
    "cr": lambda frame: plain(frame, lineterminator="\r"),
    "no last line end": lambda frame: plain(frame).rstrip(),
    "title": lambda frame: "Churn export, March\nBy: Sales\n\n" + plain(frame),
    "padded title": lambda frame: "Churn export;;;;\n;;;;\n" + plain(frame, sep=";"),
    "excel's hint": lambda frame: "sep=;\n" + plain(frame, sep=";"),
    "leading blank lines": lambda frame: "\n\n" + plain(frame),
    "blank rows": lambda frame: between_rows(plain(frame), "") + "\n\n",
    "rows of separators": lambda frame: between_rows(plain(frame), ", ,,,") + ",,,,\n",
    "comments": lambda frame: between_rows(plain(frame), "# checked"),
    "repeated header": lambda frame: between_rows(plain(frame), ",".join(frame.columns)),
    "footer": lambda frame: plain(frame) + "Total,900,,,\n\nExported from the CRM\n",
    "trailing separators": lambda frame: plain(frame, lineterminator=",\n"),
    "trailing separators on rows": lambda frame: plain(frame, lineterminator=",\n").replace(",\n", "\n", 1),
    "saved index": lambda frame: plain(frame, index=True),
    "index named index": lambda frame: plain(frame.reset_index()),
    "row names of R": lambda frame: plain(frame, index=True, index_label=False, na_rep="NA"),
    "empty column": lambda frame: plain(frame.assign(notes=None)),
    "other order": lambda frame: plain(frame.iloc[:, ::-1]),
    "header case": lambda frame: plain(frame.rename(columns=lambda name: f" {name.upper()} ")),
    "level case": lambda frame: plain(frame.assign(plan=frame["plan"].str.upper())),
    "label case": lambda frame: plain(frame.assign(churned=frame["churned"].str.title())),
    "gap words": lambda frame: plain(frame, na_rep="NULL"),
    "gap marks": lambda frame: plain(frame, na_rep="?"),
    "blank gaps": lambda frame: plain(frame, na_rep="  "),
    "wide digits": lambda frame: plain(frame).replace("7", "\uff17"),
    "code fence": lambda frame: f"```csv\n{plain(frame)}```\n",
    "currency": lambda frame: plain(frame.assign(income=frame["income"].map("${}".format))),
}


@pytest.mark.parametrize("form", TEXTS)
def test_delimited_text(model, frame, clean, form):
    Path("data.csv").write_bytes(TEXTS[form](frame).encode())
    assert numbers_of(model, "data.csv") == clean


@pytest.mark.parametrize("form", TEXTS)
def test_delimited_text_for_a_system_that_says_nothing_about_itself(frame, form):
    def system(rows):
        return rows["income"] / 8 + 0.6 * rows["visits"] + rows["age"].fillna(40) / 100 > 9.5

    Path("data.csv").write_bytes(TEXTS[form](frame).encode())
    assert baseline_of(system, "data.csv", target="churned") == baseline_of(system, frame, target="churned")


def with_a_sheet_of_notes(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Exported in March"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Rows", startrow=3, startcol=1)
        book.sheets["Rows"]["A1"] = "Churn export"


FILES = {
    **dict.fromkeys(["d.csv.gz", "d.csv.bz2", "d.csv.xz", "d.csv.zip", "d.txt", "D.CSV"], as_csv),
    "d.parquet": pd.DataFrame.to_parquet,
    "d.feather": pd.DataFrame.to_feather,
    "d.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "notes.xlsx": with_a_sheet_of_notes,
    "d.jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "d.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", FILES)
def test_formats_give_one_result_and_one_sample(model, frame, clean, name):
    FILES[name](frame, name)
    assert numbers_of(model, name) == clean
    assert numbers_of(model, name, max_rows=100) == numbers_of(model, frame, max_rows=100) != clean


@pytest.mark.parametrize("convert", [pl.from_pandas, lambda frame: pl.from_pandas(frame).lazy(), pa.table])
def test_other_frames(model, frame, clean, convert):
    assert numbers_of(model, convert(frame)) == clean
    assert numbers_of(model, convert(frame), max_rows=100) == numbers_of(model, frame, max_rows=100)


def test_a_function_of_polars_frames_is_given_those(frame):
    def system(rows):
        return rows.select(pl.col("income").fill_null(0) > 55).to_series()

    expected = baseline_of(lambda rows: rows["income"] > 55, frame, target="churned")
    assert baseline_of(system, pl.from_pandas(frame), target="churned") == expected


def test_a_stored_null_is_a_gap_to_the_imputer(model, frame):
    frame.loc[::4, "plan"] = np.nan
    frame.to_parquet("d.parquet")
    assert numbers_of(model, "d.parquet") == numbers_of(model, frame)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('ab ,;|"\n\té', min_size=1).filter(str.strip), min_size=12, max_size=20),
    st.sampled_from(",;\t|"),
)
def test_quoted_cells_come_back_whole(texts, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([["number", "words"], *enumerate(texts)])
    Path("data.csv").write_bytes(written.getvalue().encode())
    found, _ = open_data("data.csv", ["number", "words"], Options()).sample(100, seed=0)
    assert found["words"].tolist() == texts


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_is_utf8_unless_the_user_says_otherwise(model, frame, clean, encoding):
    as_csv(frame, encoding=encoding)
    message = refusal(model, "data.csv")
    assert "not UTF-8" in message and "--encoding" in message
    assert numbers_of(model, "data.csv", encoding=encoding) == clean


def test_a_file_with_no_header_gets_an_option_that_works(model, frame, clean):
    message = refusal(model, as_csv(frame, header=False))
    assert "has no header" in message
    assert numbers_of(model, "data.csv", names=re.search(r"--names (\S+)", message)[1]) == clean


def test_arff_declares_its_own_header(model, frame, clean):
    declared = "".join(f"@ATTRIBUTE '{name}' any\n" for name in frame.columns)
    rows = plain(frame, header=False, na_rep="?")
    Path("d.arff").write_text(f"% a, b, c, d, e\n@RELATION churn\n{declared}@DATA\n{rows}", "utf-8")
    assert numbers_of(model, "d.arff") == clean


def test_the_layout_can_be_stated(model, frame, clean):
    Path("data.csv").write_text("a:b:c:d:e\n" + plain(frame, sep=":") + "1:2:3:Plus:no\n\n", "utf-8")
    assert numbers_of(model, "data.csv", separator=":", header_row=2, footer_rows=1) == clean


def test_each_inference_has_its_line_and_its_override(model, frame):
    Path("data.csv").write_text("Export\n" + plain(frame, sep=";", decimal=",", index=True), "utf-8")
    said = inferred(model, "data.csv", max_rows=200)
    for part in [
        "separated by semicolons. (--separator)",
        "starts on row 2, under other text. (--header-row)",
        "200 of the 300 rows are taken at random. (--max-rows)",
        "saved index",
        "income and age are read with decimal commas. (--decimal)",
        "The labels are in churned",
    ]:
        assert part in said


def test_two_sheets_that_both_fit_need_a_name(model, frame, clean):
    with pd.ExcelWriter("d.xlsx") as book:
        customers(50, seed=3).to_excel(book, sheet_name="train", index=False)
        frame.to_excel(book, sheet_name="test", index=False)
    assert "train and test" in refusal(model, "d.xlsx")
    assert numbers_of(model, "d.xlsx", sheet="test") == clean


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("d.csv", lambda text: between_rows(text, "1,2,3,Plus, extra,no"), "Row 51"),
        ("d.csv", lambda text: between_rows(text, "1,two,3,Plus,no"), "Row 51 of visits holds 'two'"),
        ("d.csv", lambda text: between_rows(text, "1,2,3,Plus,maybe"), "such as 'maybe', in 2 rows"),
        ("d.csv", lambda text: text.replace(",yes", ",").replace(",no", ","), "0 rows with a label"),
        ("d.csv", lambda text: text.replace("age", "income", 1), "More than one column is named income"),
        ("d.csv", lambda _: "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("d.csv", lambda _: ",".join(f"c{each}" for each in range(5001)) + "\n", "the limit is 5,000"),
        ("d.csv.gz", lambda text: text, "Could not read"),
        ("d.parquet", lambda text: text, "Could not read"),
        ("d.xlsx", lambda text: text, "Could not read"),
        ("d.json", lambda _: '{"income": [1, 2]}', "not JSON Lines"),
    ],
)
def test_broken_files(model, frame, name, spoil, message):
    Path(name).write_text(spoil(plain(frame)), "utf-8")
    assert message in refusal(model, name)


def test_a_large_file_is_sampled_evenly_and_never_held_whole():
    peaks = []
    for rows in (250_000, 750_000):
        as_csv(pd.DataFrame({"row": np.arange(rows), "other": 1}))
        tracemalloc.start()
        sample, total = open_data("data.csv", [], Options()).sample(2000, seed=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        taken = sample["row"].astype(int)
        assert (total, len(taken)) == (rows, 2000) and taken.is_monotonic_increasing
        assert np.histogram(taken, bins=4, range=(0, rows))[0].min() > 420
    assert peaks[1] < 1.5 * peaks[0]


def test_grids_past_the_limits_are_refused(model, frame):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 200))).add_prefix("x")
    options = {"corruptions": None, "mechanisms": None, "rates": np.linspace(0.01, 1, 99), "labels": False}
    assert "the limit is 2,000,000" in refusal(lambda rows: rows["x0"], wide, **options)
    assert "limit of 100,000,000" in refusal(model, customers(100_001), repeats=1000)


def test_ids_and_free_text_stay_out_of_the_report(model, frame):
    frame["id"] = [f"customer-{each:x}q" for each in range(300)]
    frame["comment"] = [f"wrote remark{each}z today" for each in range(300)]

    def system(rows):
        if rows["id"].isna().any():
            raise KeyError(rows["id"].dropna().tolist() + rows["comment"].tolist())
        return model.predict(rows[INPUTS])

    options = QUICK | {"corruptions": None, "columns": "id,comment", "target": "churned"}
    report = dqtest.audit(system, as_csv(frame), **options)
    text = report.save("out").read_text("utf-8") + str(report)
    assert "KeyError" in text and "customer-" not in text and "remark" not in text
