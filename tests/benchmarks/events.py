"""For `make accuracy`: promotions, a model that fails, new series, and the warnings of an ordinary week."""

import numpy as np
import pandas as pd

import horizonless
from tests.benchmarks import bands

LAST_CUTOFFS = 10
# The model that knows what is coming, and how far over the row's median it is on an event row.
SEER, EVENT = "LGBM", 1.5


def rmse_ratios(frame, columns, experts):
    """Each column's RMSE over the plain average's, as a plain mean over series."""
    errors = frame[columns].assign(average=frame[experts].mean(axis=1)).sub(frame.y, axis=0)
    sums = (errors**2).groupby(frame.unique_id).sum()
    sums = sums[sums.average > 0]
    return np.sqrt(sums[columns].div(sums.average, axis=0)).mean()


def on_events(table):
    """RMSE over the best model's, pinball loss over the bands', and the 97.5% quantile's coverage of event rows."""
    result = horizonless.combine(table, intervals=bands.WIDTHS)
    cutoffs, experts = sorted(table.cutoff.unique()), result.experts
    later = result.frame[table.cutoff >= cutoffs[len(cutoffs) // 4]]
    ratios = rmse_ratios(later, ["combined", *experts], experts)
    events = later[later[SEER] > EVENT * later[experts].median(axis=1)]
    covered = (events.y <= events["combined-hi-95"]).mean()
    return ratios.combined / ratios[experts].min(), bands.judged(result.frame)[0], covered


def week_by_week(table):
    """At each of the last cutoffs, with what was known then.

    The 90% interval's coverage as it is, without the best model and for new series; and the weeks with changed_input,
    as it is and without the best model.
    """
    scores, names = horizonless.combine(table).scores, sorted(table.unique_id.unique())
    best, inside, alarms = min(scores.experts, key=lambda name: scores.experts[name].ratio), [[], [], []], [0, 0, 0]
    for week, cutoff in enumerate(sorted(table.cutoff.unique())[-LAST_CUTOFFS:]):
        cv = table[table.cutoff < cutoff].assign(y=lambda each, cutoff=cutoff: each.y.mask(each.ds > cutoff))
        future, is_new = table[table.cutoff == cutoff], table.unique_id.isin(names[week::LAST_CUTOFFS])
        cases = (
            (cv, future),
            (cv, future.assign(**{best: np.nan})),
            (cv[~is_new[cv.index]], future[is_new[future.index]]),
        )
        for case, (history, coming) in enumerate(cases):
            result = horizonless.combine(history, coming.drop(columns="y"), intervals=[90])
            inside[case].append(coming.y.between(result.future["combined-lo-90"], result.future["combined-hi-90"]))
            alarms[case] += any(each.code == "changed_input" for each in result.warnings)
    return *(pd.concat(each).mean() for each in inside), *alarms[:2]
