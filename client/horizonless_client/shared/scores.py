"""The scores of a combined table, typed, and as a short table of text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from horizonless_client.results import Reply, required

SCORE_COLUMNS = ("model", "rows", "mean_loss", "wape", "bias")


@dataclass(frozen=True)
class Score(Reply):
    rows: int
    series: int
    mean_loss: float | None
    wape: float | None
    bias: float | None
    ratio: float | None


@dataclass(frozen=True)
class LeadScore(Reply):
    lead: int
    rows: int
    ratio: float | None


@dataclass(frozen=True)
class BestBlend(Reply):
    weights: dict[str, float]
    ratio: float | None


@dataclass(frozen=True)
class Champion(Reply):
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
    level: float
    share: float | None


@dataclass(frozen=True)
class Scores:
    combined: Score
    average: Score
    median: Score
    experts: dict[str, Score]
    by_lead: list[LeadScore]
    best_blend: BestBlend | None
    champion: Champion | None
    coverage: list[Coverage] | None


def scores_from_json(scores: Mapping[str, Any] | None) -> Scores | None:
    if scores is None:
        return None
    return Scores(
        combined=Score.from_json(required(scores, "combined")),
        average=Score.from_json(required(scores, "average")),
        median=Score.from_json(required(scores, "median")),
        experts={name: Score.from_json(score) for name, score in required(scores, "experts").items()},
        by_lead=list(map(LeadScore.from_json, required(scores, "by_lead"))),
        best_blend=required(scores, "best_blend") and BestBlend.from_json(required(scores, "best_blend")),
        champion=Champion.from_json(required(scores, "champion")) if "champion" in scores else None,
        coverage=list(map(Coverage.from_json, required(scores, "coverage"))) if "coverage" in scores else None,
    )


def score_keys(by: Iterable[str], roles: Mapping[str, Any]) -> dict[str, str | None]:
    """For each key of a table of scores: its title, and its column in the caller's table.

    The column is None for `lead` and `row`, which the service works out. With no cutoffs, the forecasts that were made
    together go by their first time, or else by their first row.
    """
    stand_ins = {"series": "group", "cutoff": "time"}
    keys: dict[str, str | None] = {}
    for role in by:
        columns = roles.get(role) or roles.get(stand_ins.get(role, role))
        if columns is None:
            if role != "series":
                keys["lead" if role == "lead" else "row"] = None
            continue
        for name in [columns] if isinstance(columns, str) else columns:
            title = role if name.startswith("__index_level_") else name
            if title in SCORE_COLUMNS:
                title += "_"
            keys[title] = name
    return keys


def columns_of_role(role: Any) -> list[str]:
    return role if isinstance(role, list) else [role]
