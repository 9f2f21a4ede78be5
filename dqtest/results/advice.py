"""A study's recommendation in words."""

from __future__ import annotations

from dqtest.errors import listing
from dqtest.results.records import Audit
from dqtest.results.study_records import Advice, Study
from dqtest.words import loss_words


def recommendation(found: Study, audit: Audit) -> str:
    advice = next((each for each in found.advice if each.best), None)
    return "No treatment could be scored." if advice is None else in_words(advice, found, audit)


def in_words(advice: Advice, found: Study, audit: Audit) -> str:
    several = len({each.corruption for each in found.advice}) > 1
    said = _in_words(advice, found, audit)
    return f"For {advice.corruption}, {said[0].lower()}{said[1:]}" if several else said


def _in_words(advice: Advice, found: Study, audit: Audit) -> str:
    best, *others = advice.treatments
    cost = f"the mean loss of {audit.skill_title} is {loss_words(best.loss, best.interval)}"
    if found.strike == "both" and best.name in ("discard_rows", "delete"):
        cost += ", where test rows keep their gaps or get the naive treatment"
    if not others:
        return f"With {best.name}, {cost}."
    said = f"Use {best.name}: with it, {cost}."
    if best.interval is None:
        return f"{said} One repeat cannot tell it from the others."
    rivals = [each for each in others if each.unscored == best.unscored]
    if advice.ties:
        said += f" It cannot be told apart from {listing(advice.ties)}."
    elif rivals:
        said += f" {'The others are' if len(rivals) > 1 else f'{rivals[0].name} is'} worse beyond chance."
    if ahead := [each.name for each in others if each.unscored > best.unscored and (each.behind or 0) < 0]:
        said += f" Where it can be used, {listing(ahead, 2).replace(' and ', ' or ')} scores higher."
    return said
