"""The scores of a combined table as typed values, and the columns of a table of scores. reports.py prints them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from horizonless_client.results import Reply, required
from horizonless_client.shared.frames import UNNAMED_INDEX_PREFIX

# The columns that follow the keys in a table of scores. Only the figures are floats.
SCORE_LABELS = ("model", "rows")
SCORE_FIGURES = ("mean_loss", "wape", "bias")


@dataclass(frozen=True)
class Score(Reply):
    """How good one forecast was, over the `rows` and `series` in which it could be scored.

    `wape` is Σ |error| / Σ |outcome|, and `bias` is the signed error on the same scale. `ratio` compares the error with
    the plain average's, series by series, so a ratio below 1 is better than the average.
    """

    rows: int
    series: int
    mean_loss: float | None
    wape: float | None
    bias: float | None
    ratio: float | None


@dataclass(frozen=True)
class LeadScore(Reply):
    """The combination's `ratio`, as in `Score`, over the rows that were forecast `lead` steps ahead."""

    lead: int
    rows: int
    ratio: float | None


@dataclass(frozen=True)
class BestBlend(Reply):
    """The fixed `weights` that would have been best in hindsight, and their `ratio`, as in `Score`."""

    weights: dict[str, float]
    ratio: float | None


@dataclass(frozen=True)
class Champion(Reply):
    """The combination compared with the champion, which is the model `name` that the caller chose.

    `ratio` is the combination's error over the champion's, with a 95% interval from `low` to `high`. The combination
    had the lower loss in `series_better` of the `series`, and at `cutoffs_better` of the `cutoffs`.
    """

    name: str
    series: int
    series_better: int
    cutoffs: int
    cutoffs_better: int
    loss: str
    ratio: float | None
    low: float | None
    high: float | None
    verdict: str


@dataclass(frozen=True)
class Coverage(Reply):
    """The `share` of outcomes at or below the combined quantile of this `level`. Ideally the two are equal."""

    level: float
    share: float | None


@dataclass(frozen=True)
class Scores:
    """The scores of the combination, of the plain average and the median of the experts, and of each expert."""

    combined: Score
    average: Score
    median: Score
    experts: dict[str, Score]
    by_lead: list[LeadScore]
    best_blend: BestBlend | None
    champion: Champion | None
    coverage: list[Coverage] | None


def scores_from_json(scores: Mapping[str, Any] | None) -> Scores | None:
    """Build `Scores` from the field `scores` of a reply, which is null if no row has an outcome."""
    if scores is None:
        return None
    return Scores(
        combined=Score.from_json(required(scores, "combined")),
        average=Score.from_json(required(scores, "average")),
        median=Score.from_json(required(scores, "median")),
        experts={name: Score.from_json(score) for name, score in required(scores, "experts").items()},
        by_lead=list(map(LeadScore.from_json, required(scores, "by_lead"))),
        best_blend=BestBlend.from_optional(required(scores, "best_blend")),
        champion=Champion.from_optional(scores.get("champion")),
        coverage=list(map(Coverage.from_json, required(scores, "coverage"))) if "coverage" in scores else None,
    )


def score_keys(by: Iterable[str], roles: Mapping[str, Any]) -> dict[str, str | None]:
    """The key columns of a table of scores that is split `by` some of "series", "lead" and "cutoff".

    The result maps each key's title to the column of the caller's table that holds it. For example, "series" may give
    {"store": "store", "item": "item"}. A key that the table has no column for maps to None, and the service supplies
    it.

    A table with no series is split by its groups, if it has any. A table with no cutoffs is split by the first time of
    the forecasts that were made together, or else by their first row.
    """
    stand_ins = {"series": "group", "cutoff": "time"}
    columns_by_role = {role: roles.get(role) or roles.get(stand_ins.get(role, role)) for role in by}
    supplied_titles = {"lead": "lead", "cutoff": "row"}
    supplied = {role: supplied_titles.get(role) for role, columns in columns_by_role.items() if columns is None}
    our_titles = {*SCORE_LABELS, *SCORE_FIGURES, *supplied.values()}
    keys: dict[str, str | None] = {}
    for role, columns in columns_by_role.items():
        if supplied_title := supplied.get(role):
            keys[supplied_title] = None
        for name in [] if columns is None else columns_of_role(columns):
            title = role if name.startswith(UNNAMED_INDEX_PREFIX) else name
            # The caller's column may have the name of one of ours, such as "model", or of another key.
            while title in our_titles or keys.get(title, name) != name:
                title += "_"
            keys[title] = name
    return keys


def columns_of_role(role: Any) -> list[str]:
    """An entry of a report's `roles` as a list. The series may have several columns, and each other role has one."""
    return role if isinstance(role, list) else [role]
