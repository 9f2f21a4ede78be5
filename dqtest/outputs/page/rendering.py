"""Fills the templates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from dqtest.outputs import mismatch_story, story, study_story
from dqtest.outputs.page import chapters, fault_maps, ledgers, opening, training_maps
from dqtest.outputs.page.heat_map import SHADES, HeatMap
from dqtest.outputs.parts import Line, Section
from dqtest.results.records import Audit, Comparison
from dqtest.words import folder_name, one_line, sentence, shortened

if TYPE_CHECKING:
    from jinja2 import Environment

SIGNATURE = '<meta name="generator" content="dqtest'
_MOST_FIGURES = 12
_MOST_FIGURE_ROWS = 40


def as_html(audit: Audit, comparison: Comparison | None = None) -> str:
    """With a `comparison`, its verdict heads the page, and `audit` is the new one."""
    told, parts = story.of_audit(audit), list(chapters.of_audit(audit))
    top, figures = told, opening.of_audit(audit)
    if comparison:
        top, figures = story.of_comparison(comparison), opening.of_comparison(comparison)
        parts.insert(0, chapters.of_comparison(comparison, "What changed"))
        parts[0].lines = [*parts[0].lines, ("Below", f"The new audit, under its own gate: {audit.verdict}.")]
    elif audit.snapshot and not audit.snapshot.recorded:
        parts.append(chapters.of_comparison(audit.snapshot, "Against the snapshot"))
    places = {each.key: place for place, each in enumerate(audit.findings)}
    verb = "compare" if comparison else audit.verb
    return (
        _templates()
        .get_template("page.html")
        .render(
            audit=audit,
            top=top,
            verb=verb,
            loss_title=study_story.loss_title(audit),
            headline=opening.headline(verb, top.heading),
            figures=list(figures),
            setting=told.setting,
            findings=[] if comparison else [each for each in _findings_that_matter(audit) if each.entries],
            cause_of=ledgers.cause_of,
            chapters=parts,
            opens={each.id: places[each.key] for each in audit.scenarios},
            provenance=list(_provenance(audit)),
            ledgers=ledgers.packed(audit),
        )
    )


def in_a_frame(page: str) -> str:
    """For a notebook, whose styles and scripts stay apart from the page's."""
    style = "width: 100%; height: 720px; border: 0; resize: vertical"
    frame = f'<iframe title="dqtest report" sandbox="allow-scripts" style="{style}"'
    return f'{frame} srcdoc="{escape(page)}"></iframe>'


def as_figures(audit: Audit) -> dict[str, str]:
    """SVG, by the name of its file."""
    template = _templates().get_template("figure.svg")
    drawn = [(name, each) for name, each in _figures(audit) if each.rows][:_MOST_FIGURES]
    return {
        f"{name}.svg": template.render(
            map=each, rows=each.rows if each.is_dense else each.rows[:_MOST_FIGURE_ROWS]
        )
        for name, each in drawn
    }


def _findings_that_matter(audit: Audit) -> list[Section]:
    if audit.mismatch and audit.verb == "mismatch":
        return [mismatch_story.worst(audit, audit.mismatch, story.MOST_ENTRIES)]
    return story.findings_that_matter(audit) if audit.verb == "audit" else []


def _provenance(audit: Audit) -> Iterator[Line]:
    yield "Seed", str(audit.options["seed"])
    if audit.origin:
        yield (
            "MLflow",
            ", ".join(f"{name.replace('_', ' ')} {it}" for name, it in vars(audit.origin).items() if it),
        )
    yield "Versions", ", ".join(f"{name} {version}" for name, version in audit.versions.items())


def _figures(audit: Audit) -> Iterator[tuple[str, HeatMap]]:
    for each in fault_maps.breaking_rates(audit):
        kind = each.title.lower()
        remark = "the percentage of rows from which a fault silently costs more than the budget"
        alone = replace(each, title=f"Breaking rates: {kind}", key=fault_maps.rate_key(audit), remark=remark)
        yield f"breaking_rates_{kind.replace(' ', '_')}", alone
    yield "losses", fault_maps.losses(audit)
    if audit.mismatch:
        for place, standing in enumerate(audit.mismatch.standings):
            losses, scores = training_maps.matrices(audit, audit.mismatch, place)
            yield f"mismatch_loss_{folder_name(standing.model)}", losses
            yield f"mismatch_score_{folder_name(standing.model)}", scores
    if audit.study:
        for each in [*training_maps.sensitivities(audit, audit.study), *training_maps.winners(audit.study)]:
            yield folder_name(each.title.lower().replace(" ", "_")), each


@cache
def _templates() -> Environment:
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    loader = PackageLoader("dqtest.outputs.page")
    environment = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        optimized=False,  # each template is rendered once
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda it: one_line(it) if isinstance(it, str) and not isinstance(it, Markup) else it,
    )
    environment.globals |= {
        "shades": SHADES,
        "source": lambda name: Markup(loader.get_source(environment, name)[0]),
    }
    environment.filters |= {"sentence": sentence, "shortened": shortened}
    environment.tests |= {
        "section": lambda it: isinstance(it, Section),
        "curves": lambda it: isinstance(it, chapters.Curves),
    }
    return environment
