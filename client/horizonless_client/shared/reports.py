"""The result of `combine` as text: how the table was read, and the scores. `print` and the command both show this."""

from collections.abc import Mapping
from typing import Any

from horizonless_client.shared import text
from horizonless_client.shared.scores import Champion, Score, Scores, columns_of_role

_MAX_EXPERTS_SHOWN = 10


def describe_reading(report: Mapping[str, Any]) -> str:
    """How the table was read: each role's column, the experts, what was left out, and any notes."""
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
    return "\n".join(text.wrapped(text.printable(line)) for line in lines)


def describe_experts(experts: list[str], left_out: Mapping[str, str]) -> list[str]:
    """Two lines: the experts, and the columns that were left out."""
    reasons = ", ".join(f"{name} ({why})" for name, why in left_out.items())
    return [f"Experts ({len(experts)}): {', '.join(experts)}", f"Left out: {reasons or 'nothing'}"]


def describe_scores(scores: Scores | None) -> str:
    """The scores as a table of text, with the best experts first, and a few lines on how to read it."""
    if scores is None:
        return "No scores: no row has an outcome, or the result is lazy and has scores_by_group."
    lines = [_table_of_scores(scores)]
    if len(scores.experts) > _MAX_EXPERTS_SHOWN:
        lines.append(f"… and {len(scores.experts) - _MAX_EXPERTS_SHOWN} more experts.")
    lines.append("Mean loss, WAPE and bias pool all rows, so the largest series count most. Lower is better.")
    lines.append(
        f"A ratio is the error over the plain average's in each of {scores.combined.series:,} series, averaged by rows."
    )
    if scores.best_blend is not None:
        lines.append("The best blend has fixed weights, over the rows that it could score. A median can do better.")
    if scores.coverage:
        by_level = sorted(scores.coverage, key=lambda coverage: coverage.level)
        shares = [f"{coverage.level:g}: {_format_ratio(coverage.share)}" for coverage in by_level]
        lines.append(text.wrapped(f"Share of outcomes at or below each quantile: {', '.join(shares)}."))
    if scores.champion is not None:
        lines += [_describe_verdict(scores.champion), *_wape_disagreement(scores, scores.champion)]
    return "\n".join(lines)


def _table_of_scores(scores: Scores) -> str:
    """A row for the combination and for each baseline, and then for the experts with the lowest ratios."""
    blends = {"combined": scores.combined, "plain average": scores.average, "median": scores.median}
    rows = [_score_row(name, score) for name, score in blends.items()]
    if scores.best_blend is not None:
        rows.append(["best blend in hindsight", "", "", "", "", _format_ratio(scores.best_blend.ratio)])
    # An expert with no ratio comes last.
    ranked = sorted(scores.experts.items(), key=lambda expert: (expert[1].ratio is None, expert[1].ratio))
    for name, score in ranked[:_MAX_EXPERTS_SHOWN]:
        title = f"{name} (expert)" if name in blends else name
        rows.append(_score_row(title, score))
    return text.format_table(["", "rows", "mean loss", "WAPE", "bias", "ratio"], rows)


def _score_row(name: str, score: Score) -> list[str]:
    """One forecast's cells in the table of scores."""
    wape = "-" if score.wape is None else f"{score.wape:.1%}"
    bias = "-" if score.bias is None else f"{score.bias:+z.1%}"
    return [
        text.short_name(name),
        str(score.rows),
        text.format_number(score.mean_loss),
        wape,
        bias,
        _format_ratio(score.ratio),
    ]


def _describe_verdict(champion: Champion) -> str:
    """A paragraph on whether the combination beat the champion, and on the evidence for that."""
    name = text.short_name(champion.name)
    if champion.ratio is None:
        return f"Against {name}: unclear. No row has an outcome, a forecast of both, and an error."
    interval = f"95% interval {_format_ratio(champion.low)} to {_format_ratio(champion.high)}"
    doubt = "too few cutoffs for an interval" if champion.low is None else interval
    return text.wrapped(
        f"Against {name}: {champion.verdict}, by {champion.loss} loss. The ratio is "
        f"{_format_ratio(champion.ratio)} ({doubt}). That is the error over the champion's own, not the average's. The "
        f"combination had the lower loss in {champion.series_better:,} of {champion.series:,} series, and at "
        f"{champion.cutoffs_better:,} of {champion.cutoffs:,} cutoffs."
    )


def _wape_disagreement(scores: Scores, champion: Champion) -> list[str]:
    """A line that explains why WAPE contradicts the ratio against the champion, or no line if they agree.

    There are two causes. Square loss rewards forecasts of the mean and WAPE those of the median, which are far apart
    where most outcomes are 0. And WAPE pools all rows, so large series count most, whereas the ratio is found for each
    series.
    """
    ours = scores.combined
    theirs = scores.experts[champion.name]
    if ours.wape is None or theirs.wape is None or champion.ratio is None or champion.loss == "pinball":
        return []
    # Each of these is negative if the combination is better by that measure.
    ratio_gap = champion.ratio - 1
    wape_gap = ours.wape - theirs.wape
    loss_gap = (ours.mean_loss or 0) - (theirs.mean_loss or 0)
    if wape_gap * ratio_gap >= 0:
        return []
    # The mean loss pools the rows as WAPE does. If it still agrees with the ratio, pooling is not the cause.
    if champion.loss == "square" and loss_gap * ratio_gap > 0:
        remedy = 'To aim at it, say --loss absolute, or loss="absolute".'
    else:
        remedy = "It counts large series most."
    return [f"WAPE disagrees: {ours.wape:.1%} against {theirs.wape:.1%}. {remedy}"]


def _format_ratio(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if value < 1000 else f"{value:.3g}"
