"""A file as people save it gives the clean frame's result, or a message that names the cause."""

import csv
import gzip
import io
import itertools
import json
import re
import tracemalloc
from pathlib import Path

import numpy as np
import openpyxl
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
    types = "plan=levels" if form in ("padded", "level case") else None
    assert numbers_of(model, "data.csv", types=types) == clean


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
        (
            "d.csv",
            lambda text: between_rows(text, "1,two,3,Plus,no"),
            "Row 51 of visits holds a value that only --debug shows",
        ),
        ("d.csv", lambda text: between_rows(text, "1,2,3,Plus,maybe"), "has others in 2 rows"),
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


def rows_of(path, known=(), **options):
    return open_data(path, list(known), Options(**options)).sample(10**6, seed=0)[0]


def test_merged_cells_hold_their_value_in_every_row(model, frame):
    frame = frame.sort_values(["churned", "plan"], ignore_index=True)
    with pd.ExcelWriter("d.xlsx") as book:
        frame.set_index(["churned", "plan", "income"]).to_excel(book, startrow=3, startcol=2)
        sheet = book.sheets["Sheet1"]
        sheet["C1"], sheet["C306"] = "Churn export", "Exported in March"
        sheet.merge_cells("C1:G2")
        sheet.merge_cells("C306:G307")
    assert numbers_of(model, "d.xlsx") == numbers_of(model, frame)


def test_merged_cells_in_a_header_of_two_rows_and_across_columns():
    book = openpyxl.Workbook()
    for row in [["id", "Sales", None, "city", None], [None, "may", "june"], [1, 5, None, "Lyon"], [2, 6, 7]]:
        book.active.append(row)
    book.active["F1"], book.active["F3"], book.active["F4"] = "y", 0, 1
    for cells in ["A1:A2", "B1:C1", "D1:E2", "F1:F2", "B3:C3", "D3:E4"]:
        book.active.merge_cells(cells)
    book.save("d.xlsx")
    assert rows_of("d.xlsx", ["may", "june", "city"]).to_dict("list") == {
        "id": ["1", "2"],
        "may": ["5", "6"],
        "june": ["5", "7"],
        "city": ["Lyon", "Lyon"],
        "Unnamed: 4": ["", ""],
        "y": ["0", "1"],
    }


def test_merged_cells_in_an_ods_file(model, frame):
    pytest.importorskip("odf")
    frame = frame.sort_values("plan", ignore_index=True)
    frame.set_index(["plan", "income"]).to_excel("d.ods", startrow=2, startcol=1)
    assert numbers_of(model, "d.ods") == numbers_of(model, frame)


ARFF = """% a comment, with 'a quote
@relation two words
\t@attribute\t'floor area' real [0.0, 9.5] % as KEEL writes it
@attribute kind{flat, 'town house', "farm, old", 'l\\'été', '?', '5%'}
@attribute rooms integer
@attribute sold date "yyyy-MM-dd"
@attribute note string
@inputs kind, rooms
@data
1.5,flat,2,2024-03-01,plain
% a comment, with, five, cells, too
?, 'town house', 2.5, ?, "it's" % checked

3,"farm, old",?,'2024-03-02','50% off'
4,'l\\'été',1,?,?
5,'?',1,?,'two\\nlines'
6,?,1,?,a
{0 7, 4 b}
"""


@pytest.mark.parametrize("name", ["d.arff", "d.dat", "d.arff.gz"])
def test_arff_quotes_missing_values_comments_and_sparse_rows(name):
    Path(name).write_bytes(gzip.compress(ARFF.encode()) if name.endswith("gz") else ARFF.encode())
    assert rows_of(name).to_dict("list") == {
        "floor area": ["1.5", "", "3", "4", "5", "6", "7"],
        "kind": ["flat", "town house", "farm, old", "l'été", "?", "", "flat"],
        "rooms": ["2", "2.5", "", "1", "1", "1", "0"],
        "sold": ["2024-03-01", "", "2024-03-02", "", "", "", "0"],
        "note": ["plain", "it's", "50% off", "", "two\nlines", "a", "b"],
    }


@pytest.mark.parametrize(
    ("row", "rule"),
    [("1,Smith,1,?,a", "declared"), ("1,flat,Smith", "one value for each"), ("1,flat,1,?,'Smith", "quotes")],
)
def test_a_bad_arff_row_is_named_by_its_line_and_not_shown(model, row, rule):
    Path("d.arff").write_text(ARFF + row, "utf-8")
    message = refusal(model, "d.arff")
    assert "Line 19 " in message and rule in message and "Smith" not in message


@pytest.mark.parametrize(
    "keys", [["01067", "10115"], ["+1", "1"], ["a/b c", "é=1"], [7, -3], [2**40, 1], ["007", np.nan]]
)
def test_partition_keys_keep_their_spelling(keys):
    pd.DataFrame({"row": [0, 1], "key": keys}).to_parquet("parts", partition_cols=["key"])
    pd.testing.assert_series_equal(
        rows_of("parts").sort_values("row")["key"], pd.Series(keys, name="key"), check_index=False
    )


def test_a_partition_key_that_the_files_hold_too_keeps_their_type():
    for key in ("1", "2"):
        Path(f"parts/key={key}").mkdir(parents=True)
        pd.DataFrame({"key": [key], "x": 0.5}).to_parquet(f"parts/key={key}/0.parquet")
    assert rows_of("parts")["key"].tolist() == ["1", "2"]


def as_folder(*parts):
    Path("parts").mkdir()
    for number, part in enumerate(parts):
        part.to_parquet(f"parts/{number}.parquet")
    return "parts"


@pytest.mark.parametrize(
    "change",
    [
        lambda part: part.drop(columns="age"),
        lambda part: part.assign(age=None),
        lambda part: part.assign(plan=np.nan),
        lambda part: part.assign(income=part["income"].astype(int)),
        lambda part: part.astype({"plan": "category"}),
        lambda part: part.iloc[:, ::-1],
    ],
)
def test_the_first_file_of_a_folder_does_not_decide_the_columns(model, frame, change):
    first, rest = change(frame[:100]), frame[100:].set_axis(np.arange(200) ** 2)
    records = [*first.to_dict("records"), *rest.to_dict("records")]
    frame = pd.DataFrame(records)[frame.columns]
    assert numbers_of(model, as_folder(first, rest)) == numbers_of(model, frame)
    assert numbers_of(model, "parts", max_rows=150) == numbers_of(model, frame, max_rows=150)


def test_files_that_disagree_on_a_type_are_named(model, frame):
    message = refusal(model, as_folder(frame[:100].assign(plan=1), frame[100:]))
    assert "plan different types: int64 in 0.parquet" in message


def with_quotes(frame, places, separator=","):
    """`places` has the line, the column and the form of each cell that gets a quote."""
    lines = [line.split(separator) for line in plain(frame, sep=separator).splitlines()]
    for line, column, form in places:
        lines[line][column] = form.format(lines[line][column])
    Path("data.csv").write_text("\n".join(map(separator.join, lines)), "utf-8")
    return "data.csv"


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "places",
    [
        [(50, 3, '"{}'), (250, 3, '"{}')],
        [(50, 3, '"{}'), (51, 3, '{}"')],
        [(50, 3, '"'), (51, 3, '"')],
        [(1, 4, '"{}'), (300, 4, '{}"')],
        [(220, 0, '"{}'), (230, 0, '"{}')],
        [(220, 1, '"{}'), (230, 3, '{}"')],
        [(220, 4, '"{}'), (230, 3, '{}"')],
        [(0, 4, '"{}'), (30, 4, '"{}')],
        [(250, 3, '"{}')],
    ],
)
def test_stray_quotes_are_refused_with_their_row(model, frame, places, separator):
    message = refusal(model, with_quotes(frame, places, separator))
    assert f"stray quote in row {places[0][0] + 1} " in message


@pytest.mark.parametrize("place", range(4))
def test_cells_of_several_lines_with_any_number_of_commas_are_kept(frame, place):
    notes = [
        "\n".join(", ".join(["12 Main St", "Lyon", "4", "b", "5"][:count]) for count in counts)
        for counts in itertools.product(range(1, 6), repeat=2)
    ] * 12
    frame = frame[["income", "plan", "churned"]].copy()
    frame.insert(place, "note", notes)
    assert rows_of(as_csv(frame))["note"].tolist() == notes


def firms():
    rows = 60
    rng = np.random.default_rng(0)
    names = [f"Firm {letter}{other}" for letter in "abcdefgh" for other in "abcdefgh"][:rows]
    sales, staff = rng.uniform(1, 90, rows).round(2), rng.integers(1, 50, rows)
    return pd.DataFrame(
        {"firm": names, "sales": sales, "staff": staff, "listed": ["yes", "no"] * (rows // 2)}
    )


@pytest.mark.parametrize(
    "last",
    [
        "Total Energies,40.5,12,yes",
        "Total,40.5,12,yes",
        "Sum Ltd,40.5,12,no\nTotal Wine,900.5,12,yes\nTotal Wine,2.5,12,yes",
    ],
)
def test_real_last_rows_may_begin_with_total(last):
    Path("data.csv").write_text(plain(firms()) + last, "utf-8")
    assert len(rows_of("data.csv")) == 60 + len(last.splitlines())


@pytest.mark.parametrize("label", ["Total", "Grand total:", "Total (all firms)", "SUM"])
@pytest.mark.parametrize("settings", [{}, {"sep": ";", "decimal": ","}])
def test_a_row_that_adds_up_the_others_is_a_total(label, settings, monkeypatch):
    monkeypatch.setattr("dqtest.table.files.source._CHUNK_CELLS", 1500)
    table = pd.concat([firms()] * 5, ignore_index=True)
    table.loc[300] = [label, table["sales"].sum().round(2), 25, ""]
    source = open_data(as_csv(table, **settings), [], Options())
    assert source.sample(20, seed=0)[1] == sum(map(len, source.chunks())) == 300
    assert sum("ends before row 302" in inference.says for inference in source.inferences) == 1


@pytest.mark.parametrize("last", ["Total,40.5,12,", "Total sales,99999,99999,all", "Average,45.1,25,"])
def test_a_row_that_could_be_a_total_or_data_is_asked_about(last):
    Path("data.csv").write_text(plain(firms()) + last, "utf-8")
    with pytest.raises(dqtest.DqtestError, match=r"(?s)Row 62 .*--footer-rows 1 .*--footer-rows 0"):
        rows_of("data.csv")
    assert [len(rows_of("data.csv", footer_rows=count)) for count in (1, 0)] == [60, 61]


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ([1, 2], []),
        ({"a": 1}, {"b": [2]}),
        (None, [1]),
        (None, "text"),
        ("text", None),
        (None, 1.5),
        (1, 1.5),
        (1, None),
        (True, None),
        (None, True),
        (7, "007"),
    ],
)
@pytest.mark.parametrize("writes_nulls", [True, False])
def test_json_lines_read_the_same_wherever_a_chunk_ends(monkeypatch, early, late, writes_nulls):
    records = [{"row": row, "x": value} for row, value in enumerate([early] * 20 + [late])]
    if not writes_nulls:
        records = [{key: value for key, value in record.items() if value is not None} for record in records]
    Path("d.jsonl").write_text("\n".join(map(json.dumps, records)) + "\n\n", "utf-8")
    whole = rows_of("d.jsonl")
    assert whole["x"].dropna().tolist() == [value for value in [early] * 20 + [late] if value is not None]
    for size in (20, 21):
        monkeypatch.setattr("dqtest.table.files.typed._JSON_ROWS", size)
        pd.testing.assert_frame_equal(rows_of("d.jsonl"), whole)
        assert all("x" in chunk for chunk in open_data("d.jsonl", ["x"], Options()).chunks())


def test_json_lines_whose_last_chunk_is_one_row_with_a_list(model):
    frame = customers(20_001).round(6)
    frame.assign(tags=[["a"]] * len(frame)).to_json("d.jsonl", orient="records", lines=True)
    assert baseline_of(model, "d.jsonl", target="churned") == baseline_of(model, frame)


@pytest.mark.parametrize("are_numbers", [True, False])
def test_a_partition_key_is_typed_as_the_model_takes_it(frame, are_numbers):
    def system(rows):
        return rows["month"] > 2 if are_numbers else rows["month"].str.startswith("1", na=False)

    frame["month"] = np.where(frame["income"] > 55, "11", "02")
    frame.to_parquet("parts", partition_cols=["month"])
    expected = baseline_of(lambda rows: rows["income"] > 55, frame, target="churned")
    assert baseline_of(system, "parts", target="churned") == pytest.approx(expected)


def amounts(rows=300):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sales": rng.lognormal(3, 1, rows).round(2), "staff": rng.integers(1, 50, rows)})
    return table.assign(name=[f"Firm {row}" for row in range(rows)])[["name", "sales", "staff"]]


@pytest.mark.parametrize("label", ["", "All", "Overall total", "Gesamt", None])
@pytest.mark.parametrize("settings", [{}, {"sep": ";", "decimal": ","}])
def test_a_row_of_sums_is_a_total_whatever_it_begins_with(label, settings, monkeypatch):
    monkeypatch.setattr("dqtest.table.files.source._CHUNK_CELLS", 1500)
    table = amounts()
    table.loc[300] = [label, table["sales"].sum().round(2), table["staff"].sum()]
    assert len(rows_of(as_csv(table.drop(columns="name") if label is None else table, **settings))) == 300


def test_a_huge_last_row_is_data_unless_it_holds_a_sum():
    table = amounts()
    table.loc[300] = ["Giant", 1e6, 10**5]
    assert len(rows_of(as_csv(table))) == 301
    table.loc[300, "staff"] = table["staff"][:300].sum()
    with pytest.raises(dqtest.DqtestError, match="--footer-rows 1"):
        rows_of(as_csv(table))


ARFF_HEAD = "@relation r\n@attribute kind {'a, b',c}\n@attribute x numeric\n@data\n"


@pytest.mark.parametrize("rows", ["'a, b'\t1\nc\t?", "'a, b'  1\nc ?", "'a, b',\t1, {1}\nc,?,{1.0}"])
def test_arff_rows_with_tabs_spaces_or_weights_of_one(rows):
    Path("data.arff").write_text(ARFF_HEAD + rows, "utf-8")
    assert rows_of("data.arff").to_numpy().tolist() == [["a, b", "1"], ["c", ""]]


@pytest.mark.parametrize("row", ["c,1, {2}", "c\t1\t{0.5}", "{0 c, 1 3}, {2}"])
def test_arff_instance_weights_are_named(row):
    Path("data.arff").write_text(ARFF_HEAD + row, "utf-8")
    with pytest.raises(dqtest.DqtestError, match=r"Line 5 .* instance weight"):
        rows_of("data.arff")


@pytest.mark.parametrize(
    "row",
    [
        "Zyx {name},{row}.5,1",
        "Zyx {name},Zyx Street {name},4{row}",
        "Zyx {name},zyx{name}@example.com",
        "Zyx {name},NA,2020-01-{row}",
        "Zyx {name},Leeds,yes",
        "Zyx {name},yes",
    ],
)
def test_a_first_row_with_a_name_is_not_shown_as_the_header(row):
    lines = [row.format(name=chr(87 + number), row=number) for number in range(10, 30)]
    Path("data.csv").write_text("\n".join(lines), "utf-8")
    message = refusal(lambda rows: rows.iloc[:, 1], "data.csv", target="y")
    assert "has no header" in message and "zyx" not in message.lower()


@pytest.mark.parametrize("header", ["name,2019,2020", "name,1,2", "name,sales,2020", "Firm,0.5,0.9"])
def test_numbers_may_be_names(header):
    Path("data.csv").write_text(header + "".join(f"\nFirm {row},{row},7" for row in range(20)), "utf-8")
    assert list(rows_of("data.csv")) == header.split(",")


@pytest.mark.parametrize("header", ["spam,text", "Kind,Full Name"])
def test_a_header_of_words_over_words(header):
    Path("data.csv").write_text(header + "\nspam,Ann Lee\nham,Bo Chan" * 10, "utf-8")
    assert list(rows_of("data.csv")) == header.split(",")
