"""The scores of a combined table, typed, and as a short table of text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from horizonless_client import text
from horizonless_client.results import Reply, required

SCORE_COLUMNS = ("model", "rows", "mean_loss", "wape", "bias")
_MOST_EXPERTS = 10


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


def describe(scores: Scores | None) -> str:
    """The scores as a table of text, with the best experts first, and a few lines on how to read it."""
    if scores is None:
        return "No scores: no row has an outcome, or the result is lazy and has scores_by_group."
    named = [("combined", scores.combined), ("plain average", scores.average), ("median", scores.median)]
    experts = [(f"{name} (expert)" if name in dict(named) else name, score) for name, score in scores.experts.items()]
    ranked = sorted(experts, key=lambda pair: (pair[1].ratio is None, pair[1].ratio))
    rows = [_row(name, score) for name, score in named + ranked[:_MOST_EXPERTS]]
    if scores.best_blend is not None:
        rows.insert(len(named), ["best blend in hindsight", "", "", "", "", _ratio(scores.best_blend.ratio)])
    lines = [text.table(["", "rows", "mean loss", "WAPE", "bias", "ratio"], rows)]
    if len(ranked) > _MOST_EXPERTS:
        lines.append(f"… and {len(ranked) - _MOST_EXPERTS} more experts.")
    lines.append("Mean loss, WAPE and bias pool all rows, so the largest series count most. Lower is better.")
    lines.append(
        f"A ratio is the error over the plain average's in each of {scores.combined.series:,} series, averaged by rows."
    )
    if scores.best_blend is not None:
        lines.append("The best blend has fixed weights, over the rows that it could score. A median can do better.")
    if scores.coverage:
        by_level = sorted(scores.coverage, key=lambda coverage: coverage.level)
        shares = [f"{coverage.level:g}: {_ratio(coverage.share)}" for coverage in by_level]
        lines.append(text.wrapped(f"Share of outcomes at or below each quantile: {', '.join(shares)}."))
    if scores.champion is not None:
        lines += [_verdict(scores.champion), *_disagreement(scores, scores.champion)]
    return "\n".join(lines)


def _row(name: str, score: Score) -> list[str]:
    wape = "-" if score.wape is None else f"{score.wape:.1%}"
    bias = "-" if score.bias is None else f"{score.bias:+z.1%}"
    return [text.short(name), str(score.rows), text.number(score.mean_loss), wape, bias, _ratio(score.ratio)]


def _verdict(champion: Champion) -> str:
    if champion.ratio is None:
        return f"Against {text.short(champion.name)}: unclear. No row has an outcome, a forecast of both, and an error."
    interval = f"95% interval {_ratio(champion.low)} to {_ratio(champion.high)}"
    doubt = "too few cutoffs for an interval" if champion.low is None else interval
    return text.wrapped(
        f"Against {text.short(champion.name)}: {champion.verdict}, by {champion.loss} loss. The ratio is "
        f"{_ratio(champion.ratio)} ({doubt}). That is the error over the champion's own, not the average's. The "
        f"combination had the lower loss in {champion.series_better:,} of {champion.series:,} series, and at "
        f"{champion.cutoffs_better:,} of {champion.cutoffs:,} cutoffs."
    )


def _disagreement(scores: Scores, champion: Champion) -> list[str]:
    """A line, if WAPE and the verdict against the champion point opposite ways.

    Square loss rewards the mean, and WAPE the median. Where most outcomes are 0, those are far apart.
    """
    ours = scores.combined
    theirs = scores.experts[champion.name]
    ratio = champion.ratio
    if ours.wape is None or theirs.wape is None or ratio is None or champion.loss == "pinball":
        return []
    if (ours.wape - theirs.wape) * (ratio - 1) >= 0:
        return []
    is_by_loss = champion.loss == "square" and ((ours.mean_loss or 0) - (theirs.mean_loss or 0)) * (ratio - 1) > 0
    remedy = 'To aim at it, say --loss absolute, or loss="absolute".' if is_by_loss else "It counts large series most."
    return [f"WAPE disagrees: {ours.wape:.1%} against {theirs.wape:.1%}. {remedy}"]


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


def _ratio(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if value < 1000 else f"{value:.3g}"
