"""report.html, driven in Chromium."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from samples import HOSTILE, QUICK, customers, hostile_report, weakened

import dqtest
from dqtest.words import loss_words, percent

pytestmark = pytest.mark.browser


@pytest.fixture
def opened(chromium):
    """Opens a report's page. Any console message, error, alert or request fails the test."""
    trouble, context = [], chromium.new_context(reduced_motion="reduce")
    context.set_default_timeout(10_000)

    def open_page(report, width=1400):
        path = Path(report) if isinstance(report, str) else report.save("out").with_suffix(".html")
        page, address = context.new_page(), path.absolute().as_uri()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        page.on("request", lambda request: request.url == address or trouble.append(request.url))
        page.set_viewport_size({"width": width, "height": 900})
        page.goto(address)
        page.frames[-1].wait_for_selector("body.ready")
        return page

    yield open_page
    context.close()
    assert trouble == []


@pytest.fixture(scope="module")
def everything(model):
    """An audit with every section."""
    schema = pa.DataFrameSchema(
        {
            "income": pa.Column(
                float, pa.Check(lambda it: it.isna().mean() < 0.2, ignore_na=False), nullable=True
            )
        }
    )
    options = {"train": customers(800, seed=99), "retrain": True, "cleaners": "mean,median", "splits": 2}
    return dqtest.audit(model, customers(900), group="plan", schema=schema, repeats=3, **options)


def finding(report, column, corruption):
    return next(each for each in report.findings if each.key == (corruption, column))


def cell(page, column, corruption):
    table = page.locator("#rates table", has=page.locator(f'th[title="{column}"]'))
    place = table.locator("thead th").all_text_contents().index(corruption)
    return table.locator("tbody tr", has=page.locator(f'th[title="{column}"]')).locator("td").nth(place)


def listed(page, heading):
    place = page.locator(".ledger th").all_text_contents().index(heading)
    return page.locator(f".ledger td:nth-child({place + 1})").all_text_contents()


@pytest.mark.parametrize("width", [530, 1400])
def test_the_sections_come_in_order_and_fit(opened, everything, width):
    page = opened(everything, width)
    ids = page.locator("main > section").evaluate_all("all => all.map(it => it.id)")
    assert ids == [
        "findings",
        "rates",
        "schema",
        "groups",
        "repairs",
        "mismatch",
        "study",
        "everything",
        "run",
    ]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert (
        page.text_content(".verdict") == everything.verdict
        and page.text_content(".reason") == everything.result.reason
    )
    screen = " ".join(str(everything).split())
    assert (cards := page.locator(".cards .says").all_text_contents()) and all(it in screen for it in cards)
    assert Path("out/report.html").stat().st_size < 2_000_000


def test_a_cell_opens_its_finding_with_the_reports_own_numbers(opened, everything):
    page, found = opened(everything), finding(everything, "income", "missing")
    cell(page, "income", "missing").click()
    dialog = page.locator("dialog[open]")
    assert found.summary in dialog.inner_text() and percent(found.breaking_rate) in dialog.inner_text()
    own = [it for it in everything.scenarios if it.key == found.key]
    mechanisms = list(dict.fromkeys(it.mechanism for it in own))
    assert dialog.locator("figcaption b").all_text_contents() == mechanisms[:-1]
    for part in ("band", "curve", "budget", "worst"):
        assert dialog.locator(f".panels .{part}").count() == len(mechanisms) - 1
    assert f"schema from {percent(found.fires_at)}" in dialog.locator(".note").all_text_contents()
    shown = dialog.locator(".numbers td").evaluate_all("all => all.map(it => parseFloat(it.firstChild.data))")
    assert shown == pytest.approx([100 * it.loss for it in own], rel=0.05, abs=0.006)
    # A mark lies above the budget's line exactly where the loss is over the budget.
    panel = dialog.locator("figure").first
    budget = float(re.match(r"M\S+ ([\d.]+)", panel.locator(".budget").get_attribute("d"))[1])
    heights = panel.locator(".mark").evaluate_all("all => all.map(it => it.transform.baseVal[0].matrix.f)")
    assert [each < budget for each in heights] == [it.loss > 0.05 for it in own if it.mechanism == "mcar"]


def test_each_severity_has_its_own_curves(opened, everything):
    page = opened(everything)
    cell(page, "income", "unit_scale").click()
    tables = set()
    for tab in page.locator("dialog .tabs button").all():
        tab.click()
        tables.add(page.inner_text(".numbers"))
    assert (
        len(tables) == len({it.severity for it in everything.scenarios if it.corruption == "unit_scale"}) > 1
    )


def test_the_map_shows_breaking_rates_and_works_by_keyboard(opened, everything):
    page = opened(everything)
    assert cell(page, "income", "zero").inner_text() + "%" == percent(
        finding(everything, "income", "zero").breaking_rate
    )
    table = page.locator("#rates table").first
    assert table.locator("button[tabindex='0']").count() == 1
    table.locator("button").first.focus()
    for key in ("ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    column, corruption = (table.locator(f"{part} th").nth(1).inner_text() for part in ("tbody", "thead"))
    assert page.inner_text("dialog[open] h2") == f"{corruption} in {column}"
    page.keyboard.press("Escape")
    assert cell(page, column, corruption).locator("button:focus").count() == 1


def test_the_table_of_everything_filters_and_sorts(opened, everything):
    page = opened(everything)
    page.get_by_role("button", name="scenarios", exact=True).click()
    page.get_by_label("Filter").fill("VISITS sentinel")
    page.get_by_label("Outcome").select_option(label="silent")
    wanted = [
        it for it in everything.scenarios if it.key == ("sentinel", "visits") and it.outcome == "silent"
    ]
    assert f"of {len(wanted)} that match" in page.inner_text("[role=status]") and set(
        listed(page, "Column")
    ) == {"visits"}
    page.click(".more")
    for pick in (min, max):
        page.locator(".ledger th").get_by_text("Loss", exact=True).click()
        assert listed(page, "Loss")[0] == loss_words(pick(it.loss for it in wanted))
    fault = listed(page, "Corruption")[0]
    page.locator(".ledger td button").first.click()
    assert page.inner_text("dialog [aria-pressed=true]") == fault
    page.click(".close")
    page.get_by_label("Filter").fill("no such thing")
    assert page.inner_text("[role=status]") == "Nothing matches."


def test_names_stay_text(opened):
    page = opened(hostile_report())
    assert set(page.locator("#rates tbody th").all_text_contents()) == set(HOSTILE)
    for name in HOSTILE:
        page.get_by_label("Filter").fill(name)
        page.locator(".ledger td button").first.click()
        assert page.text_content("dialog h2") == f"missing in {name}"
        page.keyboard.press("Escape")
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2


def test_a_matrix_of_98_cleanings_names_each_cell(opened):
    report = dqtest.mismatch(
        "decision_tree(max_depth=3)", customers(300), target="churned", cleaners="0-97", splits=1
    )
    page = opened(report, 530)
    drawing = page.locator(".dense svg").last
    assert "median_dummy" in drawing.text_content() and drawing.bounding_box()["width"] > 480
    drawing.focus()
    for key in ("Shift+ArrowDown", "Shift+ArrowRight", "Shift+ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    wanted, said = report.mismatch.cells[10 * 98 + 21], page.locator(".readout").last.inner_text()
    assert re.match(rf"Trained under 10 \(.*served under 21 \(.*MCC {wanted.metrics['mcc']:.3f}", said)
    corner = drawing.locator("rect").bounding_box()
    page.mouse.move(corner["x"] + 2, corner["y"] + 2)
    assert "under 0 (delete), served under 0 (delete)" in page.locator(".readout").last.inner_text()


def test_a_study_draws_a_curve_for_each_treatment(opened, model):
    page = opened(
        dqtest.study(model, customers(400), treatments="naive,discard_rows,discard_columns", repeats=2)
    )
    assert (page.locator("#curves figure").count(), page.locator("#curves figure .curve").count()) == (4, 12)
    page.get_by_label("discard_columns").uncheck()
    assert page.locator("#curves figure .curve").count() == 8
    assert {"Winners under missing", "Sensitivity to missing"} <= set(page.locator("h3").all_text_contents())


def test_a_comparison_leads_with_what_changed(opened, model):
    frame = customers(2000)
    old, new = (
        dqtest.audit(it, frame, target="churned", **QUICK) for it in (model, weakened(model, "visits", 0.9))
    )
    dqtest.compare(old, new, out="compared")
    page = opened("compared/comparison.html")
    assert "Less robust than before" in page.inner_text("h1")
    page.locator("#comparison").get_by_role("button", name="missing in visits").click()
    assert finding(new, "visits", "missing").summary in page.inner_text("dialog")


def test_a_wide_model_folds_its_rows(opened):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 200))).add_prefix("x")
    page = opened(
        dqtest.audit(lambda rows: np.nansum(rows.to_numpy(), axis=1), frame, labels=False, **QUICK), 530
    )
    rows = page.locator("#rates tbody tr:visible")
    assert rows.count() == 15
    page.get_by_role("button", name="Show all 200").first.click()
    assert rows.count() == 200


def test_dark_and_print(opened, everything):
    page, paper = opened(everything), "getComputedStyle(document.documentElement).backgroundColor"
    light = page.evaluate(paper)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(paper) != light
    page.emulate_media(media="print")
    assert page.evaluate(paper) == light and not page.is_visible("nav")


def test_a_notebook_gets_the_working_page_in_a_frame(opened):
    Path("notebook.html").write_text(
        f"<!doctype html><meta charset=utf-8>{hostile_report()._repr_html_()}", "utf-8"
    )
    frame = opened("notebook.html").frames[-1]
    frame.click("nav >> text=Breaking rates")
    frame.locator("#rates button").first.click()
    assert frame.inner_text("dialog h2").removeprefix("missing in ") in HOSTILE
