"""The sentences of a combined table's warnings. combining/alerts.py decides what calls for one."""

from collections.abc import Iterator

import numpy as np

from horizonless.common.arrays import Flags, Ints, factorize, first_rows
from horizonless.common.errors import MOST_NAMED, first_few, quote, quote_few
from horizonless.common.warnings import ApiWarning, WarningCode
from horizonless.forecasts.combining.alerts import ABSENT, OUTLYING, Change
from horizonless.forecasts.combining.combined import Combined
from horizonless.forecasts.combining.panel import SortedPanel
from horizonless.learners.kernels.verdicts import FAULTS, REPEATED, ZEROS

# With less than this to learn from, weights and intervals are still mostly what they started as.
_ENOUGH_UPDATES = 5


def table_warnings(panel: SortedPanel, combined: Combined) -> list[ApiWarning]:
    """At most one warning of each code. It has a sentence for each finding, and then the remedy."""
    found: list[tuple[WarningCode, Iterator[str], str]] = [
        (
            "changed_input",
            _describe_changes(panel, combined),
            "Check where those forecasts come from.",
        ),
        (
            "wild_value",
            _describe_outliers(panel, combined),
            "If such a value was mistyped, correct it: scores count it in full.",
        ),
        ("short_history", _describe_short_histories(panel, combined), "Send more outcomes, if there are any."),
    ]
    warnings: list[ApiWarning] = []
    for code, sentences, remedy in found:
        if text := " ".join(sentences):
            warnings.append({"code": code, "detail": f"{text} {remedy}"})
    return warnings


def _describe_changes(panel: SortedPanel, combined: Combined) -> Iterator[str]:
    """Sentences on the experts that are now absent, outlying or broken, and on rows that have no forecast at all."""
    for change in combined.changes[:MOST_NAMED]:
        changed = change.rows
        # A series stands in many rows, and is named by its first.
        firsts = changed[np.argsort(panel.timeline.source[changed])]
        firsts = firsts[first_rows(factorize(panel.timeline.series[firsts]))]
        named = first_few([_row_name(panel, row) for row in firsts[_places_to_name(panel, firsts)]], len(firsts))
        weight = "" if change.weighed is None else "carried weight, and "
        pending = " with no outcome" if len(panel.upcoming) else ""
        yield (
            f"{quote(panel.blended[change.expert])} {weight}is now {_describe_state(panel, combined, change)} in "
            f"{_row_count_text(changed)}{pending}, such as {named}."
        )
        if change.kind not in (ABSENT, OUTLYING):
            yield "It is still used there." if change.is_used else "It is set aside there until outcomes bear it out."
    described = {change.expert for change in combined.changes[:MOST_NAMED]}
    if more := sorted({change.expert for change in combined.changes} - described):
        yield f"So it is with {quote_few([panel.blended[expert] for expert in more])}."
    if panel.scored.any() and len(empty := panel.upcoming[np.isnan(combined.forecast[panel.upcoming])]):
        example = _example(panel, empty)
        yield f"No model has a forecast for {_row_count_text(empty)}, such as {example}, so the result has none."


def _describe_state(panel: SortedPanel, combined: Combined, change: Change) -> str:
    """What has become of the expert, as the words that follow "is now"."""
    if change.kind == ABSENT:
        return "absent"
    if change.kind == OUTLYING:
        return "far from the other models, and set aside,"
    if change.kind == ZEROS:
        return FAULTS[ZEROS]
    # A forecast that was used is a part of the result, which is then no yardstick for it.
    combined_forecasts = combined.forecast[change.rows]
    if change.kind == REPEATED or change.is_used or not combined_forecasts.any():
        return f"{FAULTS[change.kind]},"
    own = panel.forecasts[change.rows, change.expert]
    with np.errstate(over="ignore"):
        factor = np.median(own[combined_forecasts != 0] / combined_forecasts[combined_forecasts != 0])
    return f"about {float(f'{factor:.2g}'):,g} times the other models, as if in other units,"


def _describe_outliers(panel: SortedPanel, combined: Combined) -> Iterator[str]:
    """Sentences on single forecasts that were set aside, and on errors that were damped."""
    aside, experts = combined.set_aside
    if len(aside):
        named = [
            f"{quote(panel.blended[experts[place]])} in {_row_name(panel, aside[place])}"
            for place in _places_to_name(panel, aside)
        ]
        pending = np.count_nonzero(np.isnan(panel.outcomes[aside]))
        yield (
            f"Set aside, as far from the other forecasts: {first_few(named, len(aside))}. "
            f"{'Each of those has its outcome.' if not pending else f'Of those, {pending:,} had no outcome yet.'}"
        )
    if len(damped := combined.damped):
        # One outcome stands in a row for each lead.
        damped = damped[first_rows(factorize(panel.timeline.series[damped], panel.timeline.update[damped]))]
        named = [_row_name(panel, row) for row in damped[_places_to_name(panel, damped)]]
        yield f"Damped, as far out of scale with the series' other errors: {first_few(named, len(damped))}."


def _describe_short_histories(panel: SortedPanel, combined: Combined) -> Iterator[str]:
    """Sentences on weights or intervals that rest on too few outcomes, or on old ones."""
    timeline = panel.timeline
    known = combined.errors_known
    if short := _describe_short_scopes(panel, timeline.group, panel.updates_known() >= _ENOUGH_UPDATES, "groups"):
        yield f"No row{short} could use the outcomes of {_ENOUGH_UPDATES} times, so its weights are barely learned."
    if known is not None and (
        short := _describe_short_scopes(
            panel, timeline.series_lead, known >= _ENOUGH_UPDATES, "pairs of series and lead"
        )
    ):
        yield f"No row{short} knew {_ENOUGH_UPDATES} errors of its own lead, so its quantiles rest on other rows'."
    if len(stale := panel.stale(_ENOUGH_UPDATES)) > len(panel.upcoming) / 2:
        yield (
            f"The last {_ENOUGH_UPDATES} times or more before their cutoff have no outcome for "
            f"{_row_count_text(stale)}, such as {_example(panel, stale)}, so their weights are old."
        )
    if combined.widened is not None and len(far := panel.upcoming[combined.widened[panel.upcoming]]):
        blocks = (
            " If the history was forecast in blocks, say so with update_every." if panel.table.cutoffs is None else ""
        )
        yield (
            f"The intervals of {_row_count_text(far)}, such as {_example(panel, far)}, reach further ahead than any "
            f"known error, and are widened by the root of the steps.{blocks}"
        )


def _describe_short_scopes(panel: SortedPanel, scope: Ints, has_enough: Flags, plural: str) -> str:
    """Where no row `has_enough`, as the words that follow "No row". Empty if every scope has such a row.

    `plural` is what the scopes are called, as in " in 2 of 5 groups, such as …,".
    """
    is_short = np.bincount(scope, has_enough) == 0
    if is_short.all() or not is_short.any():
        return " of the table" if is_short.all() else ""
    return (
        f" in {is_short.sum()} of {len(is_short)} {plural}, such as {_example(panel, np.flatnonzero(is_short[scope]))},"
    )


def _places_to_name(panel: SortedPanel, rows: Ints) -> Ints:
    """Which few of the rows to name, as indices into `rows`. Those with no outcome come first, in the order sent."""
    return np.lexsort((panel.timeline.source[rows], ~np.isnan(panel.outcomes[rows])))[:MOST_NAMED]


def _example(panel: SortedPanel, rows: Ints) -> str:
    return _row_name(panel, rows[_places_to_name(panel, rows)[0]])


def _row_name(panel: SortedPanel, row: int) -> str:
    return panel.table.name(int(panel.timeline.source[row]))


def _row_count_text(rows: Ints) -> str:
    return f"{len(rows):,} row{'s' if len(rows) > 1 else ''}"
