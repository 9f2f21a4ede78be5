"""JUnit, Markdown and CSV, each read back by a real parser."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from samples import QUICK

import dqtest
from dqtest.outputs import junit, markdown
from dqtest.outputs.parts import Entry, Section, Story
from dqtest.outputs.summary import Checked, Summary

NAMES = ["=cmd()", "a|b", "<b>", "@team", "-2+3", "[x](y) *z* `w` _v_ &amp;", "a\x00\nb ]]>"]


def inline_tokens(text):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    assert not [each for each in blocks if each.type == "html_block"]
    return [token for block in blocks for token in block.children or ()]


def shown(text):
    tokens = inline_tokens(text)
    assert {each.type for each in tokens} <= {"text", "strong_open", "strong_close"}
    return "\n".join(each.content for each in tokens).replace("\u200b", "")


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(name):
    frame = pd.DataFrame({name: range(200), "part": [name, "other"] * 100})
    report = dqtest.audit(lambda rows: rows[name] > 90, frame, labels=False, group="part", **QUICK)
    report.save("out")
    wanted = "Gaps in " + name.replace("\x00\n", "  ")
    assert wanted in shown(Path("out/report.md").read_text("utf-8"))
    assert wanted in ElementTree.parse("out/junit.xml").find(".//failure").text
    with Path("out/scenarios.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["columns"].removeprefix("'") == name and f"loss[{name}]" in rows[0]
    assert not [cell for row in rows for cell in row.values() if cell.startswith(("=", "@", "-2+"))]


@given(
    st.text(st.sampled_from([*"\\`*_[]()<>|&~#!$@:=-+ \n\x1b\ud800aé1", "\uffff"]), min_size=1, max_size=12)
)
def test_any_text_keeps_the_page_s_and_the_xml_s_shape(text):
    def pages(text):
        story = Story(
            "fail", text, [("Note", text)], [Section("T", "r", ["A", "B"], [Entry([text, text], text)])]
        )
        summary = Summary(text, [Checked(name=text, story=story, command=f"dqtest {text}")])
        page, xml = markdown.of_summary(summary), junit.as_junit(summary).encode()
        blocks = [each.type for each in MarkdownIt("commonmark").enable("table").parse(page)]
        return shown(page) and blocks, [each.tag for each in ElementTree.fromstring(xml).iter()]

    assert pages(text) == pages("plain")


def test_a_page_fits_a_comment_and_mentions_nobody():
    story = Story("fail", "@team #12 :smile: https://example.invalid " * 9, [("Note", "x")])
    page = markdown.of_summary(Summary("s", [Checked(name=str(each), story=story) for each in range(500)]))
    assert len(page) < 65_536 and not any(live in page for live in ("@team", "#12", ":smile:", "://"))


def test_the_csv_holds_every_scenario_s_numbers(model, frame):
    report = dqtest.audit(model, frame, **QUICK | {"corruptions": ["missing", "sentinel=-999"]}, out="out")
    table, expected = pd.read_csv("out/scenarios.csv"), report.to_frame()
    assert list(table.columns) == list(expected.columns) and set(table["severity"].dropna()) == {-999}
    pd.testing.assert_frame_equal(
        *(each[["id", "outcome", "loss", "loss_low", "nr"]] for each in (table, expected))
    )


def test_junit_counts_inconclusive_as_a_failure_and_no_audit_as_an_error():
    checks = [
        Checked(name=each, story=Story(each, "why")) for each in ("pass", "fail", "inconclusive", "error")
    ]
    suite = ElementTree.fromstring(junit.as_junit(Summary("s", checks))).find("testsuite")
    assert [suite.get(each) for each in ("tests", "failures", "errors", "skipped")] == ["4", "2", "1", "0"]
    assert [[each.tag for each in case][1:] for case in suite] == [[], ["failure"], ["failure"], ["error"]]


@pytest.mark.parametrize("name", ["report.json", "report.md", "junit.xml", "scenarios.csv"])
def test_a_file_that_dqtest_did_not_write_is_not_replaced(model, frame, name):
    Path(name).write_text("mine")
    with pytest.raises(dqtest.DqtestError, match="did not write it"):
        dqtest.audit(model, frame, **QUICK, out=".")
    assert [each.read_text() for each in Path().iterdir()] == ["mine"]
