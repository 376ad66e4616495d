"""The warnings of a combined table."""

import numpy as np

from horizonless.arrays import Ints
from horizonless.combining.arranged import Arranged
from horizonless.combining.combined import Combined
from horizonless.errors import quote
from horizonless.wire.cautions import MOST_NAMED, Caution, first_few

# With less than this to learn from, weights and intervals are still mostly what they started as.
_ENOUGH = 5


def cautions(rows: Arranged, combined: Combined) -> list[Caution]:
    found: list[Caution] = []
    if findings := _wild_values(rows, combined):
        detail = f"{' '.join(findings)} Look there for a mistyped value: the scores still count it in full."
        found.append({"code": "wild_value", "detail": detail})
    if findings := _short_histories(rows, combined):
        found.append({"code": "short_history", "detail": f"{' '.join(findings)} Send a longer history."})
    return found


def _wild_values(rows: Arranged, combined: Combined) -> list[str]:
    source, place, findings = rows.timeline.source, rows.table.place, []
    aside, experts = np.nonzero(combined.set_aside)
    if len(aside):
        first = np.argsort(source[aside], kind="stable")[:MOST_NAMED]
        named = [f"{quote(rows.blended[experts[each]])} in {place(source[aside[each]])}" for each in first]
        findings.append(f"Set aside, as far from the other forecasts: {first_few(named, len(aside))}.")
    if len(damped := np.sort(source[combined.damped])):
        named = [place(row) for row in damped[:MOST_NAMED]]
        findings.append(f"Damped, as far out of scale with the errors before: {first_few(named, len(damped))}.")
    return findings


def _short_histories(rows: Arranged, combined: Combined) -> list[str]:
    timeline, findings = rows.timeline, []
    if short := _short(timeline.group, combined.lessons_known, "groups"):
        findings.append(f"No row{short} could use the outcomes of {_ENOUGH} times, so its weights are barely learned.")
    known = combined.errors_known
    if known is not None and (short := _short(timeline.cell, known.astype(np.int64), "pairs of series and lead")):
        findings.append(f"No row{short} knew {_ENOUGH} errors of its own lead, so its quantiles are a guess.")
    return findings


def _short(scope: Ints, known: Ints, plural: str) -> str:
    most = np.zeros(scope.max() + 1, dtype=np.int64)
    np.maximum.at(most, scope, known)
    short = np.count_nonzero(most < _ENOUGH)
    return "" if not short else " of the table" if short == len(most) else f" in {short} of {len(most)} {plural}"
