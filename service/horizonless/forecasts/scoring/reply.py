"""The `scores` of a combined table."""

from functools import partial
from typing import Literal, NotRequired, cast

from horizonless.common.arrays import Floats
from horizonless.common.operation import Reply
from horizonless.common.threads import run_concurrently
from horizonless.forecasts.combining.combined import Combined
from horizonless.forecasts.scoring.champion import compare, wins
from horizonless.forecasts.scoring.scorer import Scorer
from horizonless.learners.kernels.shared import ABSOLUTE, PINBALL, SQUARE

_LossName = Literal["square", "absolute", "pinball"]
_LOSS_NAMES: dict[int, _LossName] = {SQUARE: "square", ABSOLUTE: "absolute", PINBALL: "pinball"}


class Score(Reply):
    rows: int
    series: int
    """Those that count in `ratio`. One in which this and the plain average are both exactly right does not."""
    mean_loss: float | None
    wape: float | None
    """The sum of the errors' sizes, over that of the outcomes'. Null if that is 0, and with `levels`."""
    bias: float | None
    """The same for the errors with their signs: above 0, the forecasts are too high."""
    ratio: float | None
    """Each series' RMSE or mean loss over the plain average's, and then their mean by rows.

    A series' ratio counts as at most 10. Among ten series or more, the highest counts as no further from the next than
    all the rest span, and so does the lowest. Among five to nine, the highest is no further from twice the next.
    """


class LeadScore(Reply):
    lead: int
    """How many of the table's steps the time is past the cutoff."""
    rows: int
    ratio: float | None


class BestBlend(Reply):
    weights: dict[str, float]
    ratio: float | None


class Champion(Reply):
    name: str
    series: int
    """Those that count in `ratio`."""
    series_better: int
    """Those of them in which the combination had the lower loss."""
    cutoffs: int
    """Those at which both were scored, and either had any loss."""
    cutoffs_better: int
    """Those of them at which the combination had the lower loss, summed over the series."""
    loss: _LossName
    """What the two are judged by."""
    ratio: float | None
    """Of the combination over the champion. Where all outcomes are 0, both have the median series' loss added."""
    low: float | None
    high: float | None
    """With `low`, a 95% interval for `ratio`. Null with too few cutoffs."""
    verdict: Literal["better", "worse", "unclear"]


class Coverage(Reply):
    level: float
    share: float | None
    """Of the outcomes, those at or below that quantile."""


class Scores(Reply):
    combined: Score
    average: Score
    median: Score
    experts: dict[str, Score]
    by_lead: list[LeadScore]
    best_blend: BestBlend | None
    """The best fixed weights in hindsight, scaled in each row to the experts present. Square loss only.

    Where some are absent it is a local optimum. Where over 100 experts outnumber a series' rows, it may stop short.
    """
    champion: NotRequired[Champion]
    coverage: NotRequired[list[Coverage]]
    """With `quantiles` or `levels`."""


class BaselineScores(Reply):
    average: Score
    median: Score
    experts: dict[str, Score]
    best_blend: BestBlend | None


def baseline_scores(scorer: Scorer) -> BaselineScores:
    """The scores that do not need the combination, and so can be worked out on another thread while it runs."""
    from horizonless.forecasts.scoring.best_blend import best_blend

    panel = scorer.panel
    blend = best_blend(scorer) if panel.loss.kind == SQUARE and panel.scored.any() else None
    return {
        "average": cast(Score, scorer.average_score._asdict()),
        "median": _score(scorer, panel.medians),
        "experts": {name: _score(scorer, panel.expert(name)) for name in panel.table.experts},
        "best_blend": None if blend is None else {"weights": blend[0], "ratio": blend[1]},
    }


def _score(scorer: Scorer, forecasts: Floats) -> Score:
    return cast(Score, scorer.score(forecasts)._asdict())


def _champion(scorer: Scorer, combined: Floats, name: str) -> Champion:
    """The reply's comparison of the `combined` forecasts with the expert of that name."""
    panel = scorer.panel
    theirs = scorer.panel.expert(name)
    result = compare(scorer, combined, theirs)
    counts = partial(wins, scorer, combined, theirs)
    cutoffs_better, cutoffs = counts(panel.timeline.cutoff)
    return {
        "name": name,
        "series": result.series,
        "series_better": counts(panel.timeline.series)[0],
        "cutoffs": cutoffs,
        "cutoffs_better": cutoffs_better,
        "loss": _LOSS_NAMES[panel.loss.kind],
        "ratio": result.ratio,
        "low": result.low,
        "high": result.high,
        "verdict": result.verdict,
    }


def scores(scorer: Scorer, combined: Combined, baselines: BaselineScores) -> Scores:
    """The reply's `scores`: those of the combination, beside the `baselines`."""
    panel = scorer.panel
    forecast = combined.forecast
    options = scorer.panel.options
    ours, leads = run_concurrently(lambda: _score(scorer, forecast), lambda: scorer.by_lead(forecast), len(forecast))
    found: Scores = {
        "combined": ours,
        "average": baselines["average"],
        "median": baselines["median"],
        "experts": baselines["experts"],
        "by_lead": [{"lead": lead, "rows": size, "ratio": ratio} for lead, size, ratio in leads],
        "best_blend": baselines["best_blend"],
    }
    if options.champion is not None:
        found["champion"] = _champion(scorer, forecast, options.champion)
    if options.quantiles:
        shares = zip(options.quantiles, map(scorer.share_at_or_below, combined.quantiles), strict=True)
        found["coverage"] = [{"level": level, "share": share} for level, share in shares]
    elif panel.table.levels is not None:
        found["coverage"] = [{"level": level, "share": share} for level, share in scorer.coverage_by_level(forecast)]
    return found
