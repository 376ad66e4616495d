"""For `make accuracy`: feeds break. Errors are over those with the broken cells left empty."""

import numpy as np
import pandas as pd

import horizonless
from tests.benchmarks.events import rmse_ratios

# Each takes the right forecasts, and the last that came before the fault.
FAULTS = {
    "Zeros": lambda right, last: 0 * right,
    "12 times too large": lambda right, last: 12 * right,
    "12 times too small": lambda right, last: right / 12,
    "Stale": lambda right, last: last,
}
FACTORS = {"Zeros": 0, "A change of sign": -1, "12 times too large": 12, "12 times too small": 1 / 12}
AUTO = {"algorithm": "auto"}
CLEAN_WEEKS = 13
SERIES, CUTOFFS = 3, 3
BROKEN_ROUNDS, COUNTED_ROUNDS = 7, 14
# Each file is broken so many times, in other series or rounds, and the errors are summed.
TRIALS = 4


def in_a_table(table):
    """For each fault, in three series at the last three cutoffs."""
    random = np.random.default_rng(0)
    best = by_weight(table)[0]
    cutoffs = np.sort(table.cutoff.unique())
    lead = table.groupby(["unique_id", "cutoff"]).ds.rank()
    last = table[best].where(table.cutoff == cutoffs[-CUTOFFS - 1]).groupby([table.unique_id, lead]).transform("max")
    names, errors = table.unique_id[table.cutoff == cutoffs[-1]].unique(), np.zeros(len(FAULTS) + 1)
    for _ in range(TRIALS):
        rows = table.unique_id.isin(random.choice(names, SERIES, replace=False)) & (table.cutoff >= cutoffs[-CUTOFFS])
        for place, values in enumerate([np.nan, *(fault(table[best], last) for fault in FAULTS.values())]):
            combined = horizonless.combine(table.assign(**{best: table[best].mask(rows, values)})).frame.combined
            errors[place] += abs(combined - table.y)[rows].sum()
    return errors[1:] / errors[0]


def in_a_stream(forecasts, outcomes, **timing):
    """For each fault, in seven rounds of a live `auto`, over fourteen."""
    best = np.argmin(pd.DataFrame((forecasts - outcomes[:, None]) ** 2).fillna(np.inf).median())
    errors = np.zeros(len(FAULTS) + 1)
    for start in _starts(outcomes):
        rows = slice(start, start + BROKEN_ROUNDS)
        right, last = forecasts[rows, best], forecasts[start - 1, best]
        for place, values in enumerate([np.nan, *(fault(right, last) for fault in FAULTS.values())]):
            broken = forecasts.copy()
            broken[rows, best] = values
            errors[place] += _live_error(broken, outcomes, start, timing)
    return errors[1:] / errors[0]


def first_lead(table):
    return table[table.ds == table.groupby(["unique_id", "cutoff"]).ds.transform("min")]


def by_weight(table):
    """The models, from the one with the most weight."""
    result = horizonless.combine(table, weights=True)
    return list(result.weights_frame[result.experts].mean().sort_values(ascending=False).index)


def majority(ranked):
    return ranked[: len(ranked) // 2 + 1]


def scaled(table, models, rows, factor):
    return table.assign(**{name: table[name].mask(rows, table[name] * factor) for name in models})


def weekly_job(table, cutoff):
    """With what was known at that cutoff."""
    past = table[table.cutoff < cutoff]
    return horizonless.combine(
        past.assign(y=past.y.mask(past.ds > cutoff)), table[table.cutoff == cutoff].drop(columns="y")
    )


def named_in_changed_input(result):
    details = " ".join(warning.detail for warning in result.warnings if warning.code == "changed_input")
    return {name for name in result.experts if f"'{name}'" in details}


def in_every_series(table, models, factor):
    """At the last two cutoffs: the error ratio, and the models that the last week's job names."""
    cutoffs = np.sort(table.cutoff.unique())
    rows = table.cutoff >= cutoffs[-2]
    broken = scaled(table, models, rows, factor)
    emptied = scaled(table, models, rows, np.nan)
    errors = [abs(horizonless.combine(frame).frame.combined - table.y)[rows].sum() for frame in (broken, emptied)]
    return errors[0] / errors[1], named_in_changed_input(weekly_job(broken, cutoffs[-1]))


def most_at_zero(forecasts, outcomes, **timing):
    """Just over half of `auto`'s forecasters say 0 for seven rounds: the error ratio, and the trials that warn."""
    ranked = pd.DataFrame((forecasts - outcomes[:, None]) ** 2).fillna(np.inf).median().sort_values(kind="stable").index
    errors = np.zeros(2)
    warned = 0
    for start in _starts(outcomes):
        rows = slice(start, start + BROKEN_ROUNDS)
        experts = majority([expert for expert in ranked if not np.isnan(forecasts[rows, expert]).all()])
        for place, factor in enumerate([np.nan, 0]):
            broken = forecasts.copy()
            broken[rows, experts] *= factor
            errors[place] += _live_error(broken, outcomes, start, timing)
        state = horizonless.replay(strategies=[AUTO], forecasts=broken[:start], outcomes=outcomes[:start], **timing)
        reply = horizonless.step(state=state["results"][0]["state"], next_forecasts=broken[start])
        warned += any("says 0 " in warning["detail"] for warning in reply["warnings"])
    return errors[1] / errors[0], warned


def _starts(outcomes):
    return np.linspace(len(outcomes) / 2, len(outcomes) - COUNTED_ROUNDS, TRIALS).astype(int)


def _live_error(forecasts, outcomes, start, timing):
    end = start + COUNTED_ROUNDS
    reply = horizonless.replay(
        strategies=[AUTO], forecasts=forecasts[:end], outcomes=outcomes[:end], trace=True, **timing
    )
    issued = np.array(reply["results"][0]["trace"]["forecast"][start:], dtype=float)
    return np.nansum(abs(issued - outcomes[start:end]))


def clean_weeks(table):
    """Of the last weeks' jobs: how many have changed_input, and how many have that or wild_value."""
    jobs = [weekly_job(table, cutoff) for cutoff in np.sort(table.cutoff.unique())[-CLEAN_WEEKS:]]
    codes = [{warning.code for warning in job.warnings} for job in jobs]
    return sum("changed_input" in week for week in codes), sum(bool(week - {"short_history"}) for week in codes)


def twelve_weeks(table):
    """A job with another fault every other week. How far each week's order is from the one with those cells empty.

    That is the sum of the absolute differences, as a share of the whole order.
    """
    ranked = by_weight(table)
    cutoffs = np.sort(table.cutoff.unique())[-12:]
    last_week = table.groupby(["unique_id", table.groupby(["unique_id", "cutoff"]).ds.rank()])[ranked].shift()
    some_series = table.unique_id.isin(table.unique_id.unique()[::4])
    faults = [
        (ranked[:1], True, 0 * table[ranked]),
        (majority(ranked), True, 12 * table[ranked]),
        (ranked[:1], True, 2 * table[ranked]),
        (ranked[:1], True, last_week),
        (ranked[:2], some_series, table[ranked] / 12),
        (majority(ranked), True, -table[ranked]),
    ]
    broken = table.copy()
    emptied = table.copy()
    for cutoff, (models, where, values) in zip(cutoffs[::2], faults, strict=True):
        rows = (table.cutoff == cutoff) & where
        broken.loc[rows, models] = values.loc[rows, models]
        emptied.loc[rows, models] = np.nan
    orders = [[weekly_job(frame, cutoff).future.combined for frame in (broken, emptied)] for cutoff in cutoffs]
    return [abs(ours - right).sum() / right.sum() for ours, right in orders]


def clean_cost(table):
    """The RMSE on a clean table, over that with nothing set aside."""
    results = (horizonless.combine(table, set_aside=each) for each in (True, False))
    ours, theirs = (rmse_ratios(each.frame, ["combined"], each.experts).combined for each in results)
    return ours / theirs
