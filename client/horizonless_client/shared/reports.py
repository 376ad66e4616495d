"""The result of `combine` as text: how the table was read, and the scores. `print` and the command both show this."""

from collections.abc import Mapping
from typing import Any

from horizonless_client.shared import text
from horizonless_client.shared.scores import Champion, Score, Scores, columns_of_role

_MOST_EXPERTS = 10


def describe_reading(report: Mapping[str, Any]) -> str:
    """What each column was taken for."""
    # The outcome and the series come first, and the series has a line even if no column names it.
    roles = {"outcome": None, "series": ["no column"]} | report["roles"]
    lines = []
    for role, columns in roles.items():
        line = f"{role.title()}: {', '.join(columns_of_role(columns))}"
        if role in report["guessed"]:
            line += " (guessed)"
        if role == "series" and report["series_count"]:
            line += f", {report['series_count']:,} series"
        lines.append(line)
    experts, left_out = describe_experts(report["experts"], report["left_out"])
    lines.append(experts)
    if quantiles := report["quantile_columns"]:
        lines.append(f"Own quantiles ({len(quantiles)}): {', '.join(quantiles)}")
    lines += [left_out, *report["notes"]]
    return "\n".join(text.wrapped(text.plain(line)) for line in lines)


def describe_experts(experts: list[str], left_out: Mapping[str, str]) -> list[str]:
    """Two lines: the experts, and the columns that were left out."""
    reasons = ", ".join(f"{name} ({why})" for name, why in left_out.items())
    return [f"Experts ({len(experts)}): {', '.join(experts)}", f"Left out: {reasons or 'nothing'}"]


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


def _ratio(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if value < 1000 else f"{value:.3g}"
