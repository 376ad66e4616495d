"""Finds the columns that describe a forecast's spread: its bounds, quantiles, samples and parameters.

These *parts of a distribution* follow the outcome as a forecast does, but are no experts. A part's *owner* is the point
forecast of the same model, as `gam` is for `gam-lo-80`. Some names are enough to show a part. Others, such as `gam_10`,
could be a model's too, and the values must then stay on one side of an owner.

Throughout, `header` maps the index of each candidate column to its name.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import pairwise

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.common.errors import Refusal
from horizonless.common.messages import advice
from horizonless.tables.columns import names
from horizonless.tables.columns.keys import FEWEST_ROWS
from horizonless.tables.experts.forecast_detection import ColumnSample
from horizonless.tables.experts.quantile_names import (
    MEDIAN,
    NamedQuantile,
    owners_by_name,
    parse_explicit_quantile,
    parse_quantile,
    side_of,
    stem_of,
    with_level_last,
)
from horizonless.tables.forecast_table import ForecastTable

BOUND = "a bound or a quantile"

# Nixtla's and R's names for bounds and samples. No model is named so, so the values need not confirm it.
_SURELY_A_BOUND = re.compile(
    r".+-(lo|hi|sample)-[\d.]+|(.+[ ._])?(lo|hi|lower|upper)[ ._]?(50|68|80|9[059])(\.\d+)?", re.IGNORECASE
)
# As in arima_p95.
_PERCENTILE = re.compile(r"(?P<model>.+)[-_ .]p(?P<number>\d\d?(\.\d+)?)", re.IGNORECASE)
# A sample or a parameter, as darts and neuralforecast name them after an outcome or a model: y_s3, NHITS-scale.
_PARAMETER = re.compile(
    r"(?P<model>.+?)[-_](s\d+|(sample|draw|path)[-_]?\d+|(df|nu|loc|scale|mu|log_mu|sigma|std|lambda|weight|rho|"
    r"total_count|probs|logits|quantile_knots|quantile_deltas)(-\d+)?)",
    re.IGNORECASE,
)
# The parameters that are a distribution's mean.
_MEAN = re.compile(r".+[-_](loc|mu|lambda)", re.IGNORECASE)
# The components that Prophet writes beside its forecast.
_OF_PROPHET = re.compile(
    r"(trend|cap|floor|daily|weekly|monthly|yearly|holidays|(additive|multiplicative)_terms|extra_regressors_[a-z]+)"
    r"(_lower|_upper)?"
)
# A median belongs to a point forecast if their mean distance is under this share of the median's mean absolute error.
_OWN_MEDIAN_DISTANCE = 0.3
# A bound is compared only with forecasts within this many columns, which keeps a wide table quick.
_NEARBY = 25
# A bound keeps to its side in this share of the rows, since quantiles cross now and then.
_NEARLY_ALWAYS = 0.98
# A smaller share is enough for a column that is already known to be a part. Where most outcomes are 0, a quantile
# crosses the mean more often.
_MOSTLY = 0.9
# The errors of a bound and its owner change in the same direction in over this share of the rows. Those of independent
# models do so in half.
_TOGETHER = 0.7
# Forecasts of a quantile are often overconfident. Outcomes may pass them up to this many times as often as their level
# says.
_MORE_MISSES = 1.5


def parts_of_distributions(
    sample: ColumnSample, header: Mapping[int, str], outcome: str, level: float | None
) -> dict[int, str]:
    """Map each column that is a part of a distribution to the reason for leaving it out.

    `outcome` is the outcome's name. `level` is the quantile that the experts are meant to forecast, if any. If some
    columns are named with that level, they are the experts, and all others are left out. For the median, only the point
    forecasts of their own models are left out in their favour.
    """
    at_level = {column for column, name in header.items() if level is not None and parse_quantile(name).level == level}
    if at_level and level != MEDIAN:
        return dict.fromkeys(header.keys() - at_level, f"not a forecast of the quantile {level:g}")
    owners = {model: header[column] for model, column in owners_of_bare_levels(sample, header).items()}
    owners |= owners_by_name(header.values(), outcome)
    reasons = _reasons_for_parts(sample, header, outcome, level, owners)
    # Where medians are wanted, a model's median replaces its point forecast. A model with no median keeps that.
    replaced = {owners.get(parse_quantile(header[column]).model or "") for column in at_level}
    reasons |= {column: "its median is the expert" for column, name in header.items() if name in replaced}
    return {column: reason for column, reason in reasons.items() if column not in at_level}


def _reasons_for_parts(
    sample: ColumnSample,
    header: Mapping[int, str],
    outcome: str,
    level: float | None,
    with_point_forecast: Collection[str],
) -> dict[int, str]:
    """Judge each column in turn, and return the reason for each one that is a part of a distribution.

    `with_point_forecast` are the models that have one beside their quantiles. Columns whose names only suggest a side
    are judged last, against the columns that are left as models.
    """
    header = {column: with_level_last(name) for column, name in header.items()}
    titles = {*header.values(), outcome}
    columns_by_name = {name: column for column, name in header.items()}
    quantiles = {column: parse_explicit_quantile(name) for column, name in header.items()}
    in_ordered_family = {column for family in _ordered_families(sample, quantiles) for column in family}
    wanted = level or _only_level(quantiles) or MEDIAN
    reasons = {}
    suggested_sides = {}
    for column, whole_name in header.items():
        name = whole_name[: names.LONGEST]
        model, own_level = quantiles[column]
        # The wanted quantile is an expert. A median is one only if its model has no point forecast.
        if own_level == wanted and (own_level != MEDIAN or model not in with_point_forecast):
            continue
        is_bound = column in in_ordered_family or _is_surely_a_bound(name, quantiles[column], with_point_forecast)
        parameter = _PARAMETER.fullmatch(name)
        if is_bound or _is_a_percentile(sample, column, name, columns_by_name):
            reasons[column] = BOUND
        elif parameter and parameter["model"] == outcome and _MEAN.fullmatch(name) and sample.passes(column):
            # darts names its parameters after the outcome, as in y_mu, and the mean is its only point forecast.
            continue
        elif parameter and not titles.isdisjoint((parameter["model"], f"{parameter['model']}-median")):
            reasons[column] = "a sample or a parameter of a distribution"
        elif "additive_terms" in titles and _OF_PROPHET.fullmatch(name):
            reasons[column] = "a part of Prophet's forecast"
        else:
            side = np.sign(own_level - wanted) if own_level else side_of(name)
            if side:
                suggested_sides[column] = side
    models = set(header).difference(reasons, suggested_sides)
    return reasons | dict.fromkeys(_confirmed_bounds(sample, header, suggested_sides, models), BOUND)


def _is_surely_a_bound(name: str, explicit: NamedQuantile, with_point_forecast: Collection[str]) -> bool:
    """Whether the name alone shows a bound or a quantile. `explicit` is what `parse_explicit_quantile` found in it.

    That is so for gbm_q90 and gbm-lo-80, and for gbm-median if gbm is among the `with_point_forecast` models.
    """
    names_model_and_level = bool(explicit.level and explicit.model) and not name[0].isdigit()
    quantile = parse_quantile(name)
    is_spare_median = quantile.level == MEDIAN and quantile.model in with_point_forecast
    return names_model_and_level or is_spare_median or bool(_SURELY_A_BOUND.fullmatch(name))


def _only_level(quantiles: Mapping[int, NamedQuantile]) -> float | None:
    """The level that every column is named with, if they all have the same. Those columns are then the experts."""
    levels = {quantile.level for quantile in quantiles.values()}
    return levels.pop() if len(levels) == 1 else None


def _confirmed_bounds(
    sample: ColumnSample, header: Mapping[int, str], sides: Mapping[int, float], models: set[int]
) -> list[int]:
    """Among the columns whose names only suggest a side, find those whose values confirm that they are bounds.

    `sides` has each such column's side, and `models` are the columns that could own a bound. A bound must keep to its
    side of a nearby owner. The name decides who may own it, and what else is needed:

    - `gam_lower`: the model `gam`, and nothing else is needed.
    - `gam_10` beside `gam_90`: the model `gam`, whose errors must also move with the column's.
    - A quantile such as `0.9`, or `lwr` beside `upr`: any model, whose errors must also move with the column's.
    - A lone numbered name, such as `ma_10`: nobody. It is taken for a model.
    """
    named_sides = {(stem_of(header[column]), side) for column, side in sides.items()}
    confirmed = []
    for column, side in sides.items():
        name = header[column]
        stem = stem_of(name)
        # A number alone is weak evidence: ma_10 may be a model of that order.
        is_numbered = names.words(name)[-1][0].isdigit()
        has_opposite = (stem, -side) in named_sides
        # A quantile such as 0.9, or one of a pair such as lwr and upr, may belong to a model of any name.
        may_be_anyones = bool(parse_explicit_quantile(name).level) or (has_opposite and not (is_numbered and stem))
        nearby = models.intersection(_neighbours(column))
        if may_be_anyones:
            owners = list(nearby)
        elif has_opposite or not is_numbered:
            owners = [model for model in nearby if stem_of(header[model]) == stem]
        else:
            continue
        name_is_enough = bool(stem) and not may_be_anyones and not is_numbered
        for owner in owners:
            keeps_to_side = _keeps_to_side(side, sample.columns[column], sample.columns[owner], _NEARLY_ALWAYS)
            if keeps_to_side and (name_is_enough or _err_together(sample, column, owner)):
                confirmed.append(column)
                break
    return confirmed


def _neighbours(column: int) -> range:
    """The indexes of the columns near enough to this one to be compared with it. Some may not exist."""
    return range(column - _NEARBY, column + _NEARBY)


def _is_a_percentile(sample: ColumnSample, column: int, name: str, columns_by_name: Mapping[str, int]) -> bool:
    """Whether a column such as arima_p95 is a percentile: its values keep to that side of the column arima.

    Otherwise it may be a model of its own, with the parameter p = 95.
    """
    match = _PERCENTILE.fullmatch(name)
    if match is None or match["model"] not in columns_by_name:
        return False
    side = np.sign(float(match["number"]) / 100 - MEDIAN)
    return _keeps_to_side(side, sample.columns[column], sample.columns[columns_by_name[match["model"]]], _NEARLY_ALWAYS)


def _ordered_families(sample: ColumnSample, quantiles: Mapping[int, NamedQuantile]) -> list[list[int]]:
    """Group the quantile columns by model, and return the groups whose values rise with their levels.

    Real quantiles, such as 0.1, 0.5 and 0.9, are in that order in nearly every row. The forecasts of one model under
    several values of a parameter are not. Each group is sorted by level.
    """
    families = defaultdict(list)
    by_level = sorted((level, column, model) for column, (model, level) in quantiles.items() if level)
    for _, column, model in by_level:
        families[model].append(column)
    ordered = []
    for family in families.values():
        if len(family) > 1:
            # (levels − 1, rows): the rise from each quantile to the next.
            steps = np.array([sample.columns[high] - sample.columns[low] for low, high in pairwise(family)])
            if (steps > 0).any() and np.sum(steps >= 0) >= _NEARLY_ALWAYS * np.sum(~np.isnan(steps)):
                ordered.append(family)
    return ordered


def owners_of_bare_levels(sample: ColumnSample, header: Mapping[int, str]) -> dict[str, int]:
    """Find the point forecast that owns columns named only by their levels, such as 0.1 and 0.9.

    The owner is the column that lies at the middle of those quantiles, or else one with a name that Chronos writes. The
    result maps the quantiles' model, which is "" or a merge's suffix such as "_x", to the owner's column.
    """
    points = []
    # For each family of bare levels, how far each column's level is from the median.
    families: dict[str, dict[int, float]] = defaultdict(dict)
    for column, name in header.items():
        quantile = parse_quantile(name)
        if quantile.level is None:
            points.append(column)
        elif quantile.is_bare:
            families[quantile.model or ""][column] = round(abs(quantile.level - MEDIAN), 6)
    if not points:
        return {}
    named = [column for column in points if names.goes_with_bare_levels(header[column])]
    owners = {}
    for model, offsets in families.items():
        least = min(offsets.values())
        middle = np.mean([sample.columns[column] for column, offset in offsets.items() if offset == least], axis=0)
        distances = {column: _distance(sample.columns[column], middle) for column in points}
        nearest = min(distances, key=distances.__getitem__)
        if _is_median_of(sample, middle, nearest):
            owners[model] = nearest
        elif named and not model:
            owners[model] = named[0]
    return owners


def _distance(one: Floats, other: Floats) -> float:
    """The mean absolute difference of two (rows,) arrays. It is infinite if no row has both."""
    gaps = abs(one - other)[~np.isnan(one - other)]
    return float(gaps.mean()) if len(gaps) else np.inf


def _is_median_of(sample: ColumnSample, middle: Floats, model: int) -> bool:
    """Whether the values `middle`, (rows,), are so near to the column `model` that they are the same model's median."""
    error = _distance(sample.outcomes, middle)
    tolerance = _OWN_MEDIAN_DISTANCE * error if np.isfinite(error) else 0
    return _distance(sample.columns[model], middle) <= tolerance


def unattached_parts(
    sample: ColumnSample, header: Mapping[int, str], parts: Collection[int], experts: Collection[int]
) -> set[int]:
    """Find the `parts` whose values do not show that they belong to any of the `experts`.

    Such a column may be a model of its own, or the only trace of one, so the user is warned that it was left out.
    """
    if not parts:
        return set()
    quantiles = {column: parse_quantile(name) for column, name in header.items()}
    stems = {column: stem_of(quantiles[column].model or name) for column, name in header.items()}

    def has_an_owner(column: int) -> bool:
        """Whether the column keeps to one side of a nearby expert, or is that expert's median."""
        nearby = [expert for expert in _neighbours(column) if expert in experts]
        namesakes = [expert for expert in nearby if stems[column] and stems[expert] == stems[column]]
        # Any point forecast lies below another model's high quantile. So an expert of another name owns the column only
        # if the column is named as a bound, and their errors move together.
        is_a_bound = quantiles[column].level or side_of(header[column])
        values = sample.columns[column]
        for expert in namesakes or nearby:
            is_beside = any(_keeps_to_side(side, values, sample.columns[expert], _MOSTLY) for side in (-1, 1))
            if is_beside and (namesakes or (is_a_bound and _err_together(sample, column, expert))):
                return True
            if _is_median_of(sample, values, expert):
                return True
        return False

    unattached = {column for column in parts if not _OF_PROPHET.fullmatch(header[column]) and not has_an_owner(column)}
    # A point forecast that was left out in favour of its own median is no lost model.
    expert_models = {quantiles[expert].model for expert in experts}
    unattached -= {column for model, column in owners_of_bare_levels(sample, header).items() if model in expert_models}
    # If one quantile of an ordered family is an expert or belongs to one, the whole family is attached.
    for family in _ordered_families(sample, quantiles):
        if any(column in experts or (column in parts and column not in unattached) for column in family):
            unattached.difference_update(family)
    return unattached


def _keeps_to_side(side: float, values: Floats, forecasts: Floats, share: float) -> bool:
    """Whether that share of the values lie on one side of the forecasts: −1 is below, and 1 above. Both are (rows,)."""
    gaps = side * (values - forecasts)
    return bool(np.sum(gaps > 0) >= FEWEST_ROWS and np.sum(gaps >= 0) >= share * np.sum(~np.isnan(values)))


def _err_together(sample: ColumnSample, column: int, model: int) -> bool:
    """Whether the two columns' errors mostly change in the same direction from one row to the next."""
    products = np.diff(sample.columns[column] - sample.outcomes) * np.diff(sample.columns[model] - sample.outcomes)
    return bool(np.sum(products > 0) > _TOGETHER * np.sum(abs(products) > 0))


def check_quantiles(table: ForecastTable, level: float) -> None:
    """Refuse the option `quantile` if the experts do not forecast that quantile.

    A weighted mean of point forecasts stays near the middle of the outcomes, whatever loss it is trained on.
    """
    if not _are_quantiles(table, level):
        raise Refusal(
            "inconsistent_request",
            advice("{quantile} blends models that each forecast that quantile, and ")
            + f"neither the names nor the values of these show that they forecast {level:g}. "
            + advice(
                "To get a quantile from point forecasts, ask for it with {quantiles}. If they do forecast it, add "
                "{loss:pinball}."
            ),
        )


def _are_quantiles(table: ForecastTable, level: float) -> bool:
    """Whether the experts forecast the quantile `level`: a name shows that level, or few enough outcomes pass them.

    For the level 0.9, under 15% of the outcomes may lie above the forecasts. Any point forecast can stand for the
    median.
    """
    if level == MEDIAN or any(parse_quantile(name).level == level for name in table.experts):
        return True
    side = np.sign(level - MEDIAN)
    missed = 0
    known = 0
    for name in table.experts:
        excess = side * (table.outcomes - table.forecasts(name))
        missed += int(np.count_nonzero(excess > 0))
        known += int(np.count_nonzero(~np.isnan(excess)))
    tail = min(level, 1 - level)
    # Near the median, the limit is halfway between the right share and the half that point forecasts would miss.
    return missed < known * min(_MORE_MISSES * tail, (tail + MEDIAN) / 2)
