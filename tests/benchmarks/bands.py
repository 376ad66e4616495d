"""Judges intervals against the usual recipe: symmetric bands from the latest absolute errors."""

import numpy as np
import pandas as pd

WIDTHS = [80, 95]
LAST_ERRORS, FEWEST_ERRORS = 100, 5


def pinball(forecasts, outcomes, level):
    return (forecasts - outcomes) * ((forecasts > outcomes) - level)


def mean_ratios(losses, rival, series):
    """Each other column's loss over the rival's, as a mean over series."""
    sums = losses.groupby(series).sum()
    sums = sums[sums[rival] > 0]
    return sums.drop(columns=rival).div(sums[rival], axis=0).mean()


def half_widths(cell, width):
    """For the rows of one series and lead, in order of time, from the errors known at each cutoff."""
    scored = cell.dropna(subset=["y", "combined"])
    latest = abs(scored.y - scored.combined).rolling(LAST_ERRORS, FEWEST_ERRORS).quantile(width / 100)
    return pd.Series(np.append(np.nan, latest)[scored.ds.searchsorted(cell.cutoff, side="right")], cell.index)


def judged(frame):
    """Pinball loss over the bands', and then the share of outcomes inside each interval, where the bands exist."""
    frame = frame.sort_values("ds", kind="stable")
    lead = frame["lead"] if "lead" in frame else frame.groupby(["unique_id", "cutoff"]).cumcount()
    cells = [cell for _, cell in frame.groupby([frame.unique_id, lead])]
    losses, inside = pd.DataFrame(0.0, frame.index, ["ours", "bands"]), []
    for width in WIDTHS:
        half = pd.concat(half_widths(cell, width) for cell in cells)
        low, high = frame[f"combined-lo-{width}"], frame[f"combined-hi-{width}"]
        for side, ours in ((-1, low), (1, high)):
            level = 0.5 + side * width / 200
            losses["ours"] += pinball(ours, frame.y, level)
            losses["bands"] += pinball((frame.combined + side * half)[frame.index], frame.y, level)
        inside.append(frame.y.between(low, high))
    losses = losses.dropna()
    return mean_ratios(losses, "bands", frame.unique_id)["ours"], *(each[losses.index].mean() for each in inside)
