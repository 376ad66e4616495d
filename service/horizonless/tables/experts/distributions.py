"""Columns that describe a forecast's spread: its bounds, quantiles, samples and parameters."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from itertools import pairwise

import numpy as np

from horizonless.common.arrays import Floats
from horizonless.common.errors import Refusal
from horizonless.common.messages import advice
from horizonless.tables.columns import names
from horizonless.tables.columns.keys import FEWEST_ROWS
from horizonless.tables.experts.forecast_detection import ColumnSample
from horizonless.tables.forecast_table import ForecastTable

_MEDIAN = 0.5
BOUND = "a bound or a quantile"
# No model is named as Nixtla's and R's bounds and samples are.
_SURE = re.compile(
    r".+-(lo|hi|sample)-[\d.]+|(.+[ ._])?(lo|hi|lower|upper)[ ._]?(50|68|80|9[059])(\.\d+)?", re.IGNORECASE
)
# ets-q4 is a quarter, so a percentage has two digits, or a mark before it.
_QUANTILE = re.compile(
    r"(?P<model>.*?)[-_ .]?(?P<word>(?<![a-z])(?:ql?|quantile)[-_ ]?|^)"
    r"(?P<level>\d{0,2}\.\d+|\d\d|(?<=[-_ ])\d|\d(?=%))%?",
    re.IGNORECASE,
)
# A merge adds to the names that both tables have.
_SUFFIXED = re.compile(r"(?P<name>.+)[_.](?P<suffix>x|y|left|right)")
_SUFFIXED_LEVEL = re.compile(r"(?P<name>.*0\.\d+)_(?P<suffix>\w+)")
# As in q10_GBM, p90 GBM or lo80_GBM.
_LEVEL_FIRST = re.compile(
    r"(?P<level>(ql?|quantile|p|lo|lower|hi|upper)[-_ ]?\d\d(\.\d+)?%?|\d\d?(\.\d+)?%)[-_ .](?P<model>[^\W\d_].*)",
    re.IGNORECASE,
)
# neuralforecast adds the parameter of its Huber loss to a quantile's name.
_HUBER = re.compile(r"(?<=\d)_d[\d.]+$")
_PERCENTILE = re.compile(r"(?P<model>.+)[-_ .]p(?P<number>\d\d?(\.\d+)?)", re.IGNORECASE)
_POINT_WORDS = {"mean", "point", "predictions"}
_END = re.compile(
    r"((?P<model>.+?)[-_ .])?((?P<side>lo|lower|hi|upper)[-_ .]?|p)(?P<number>\d\d(\.\d+)?)", re.IGNORECASE
)
# A model's point forecast is nearer its median than this share of the median's error.
_ITS_OWN = 0.3
# What darts and neuralforecast add to the name of an outcome or a model.
_PARAMETER = re.compile(
    r"(?P<model>.+?)[-_](s\d+|(sample|draw|path)[-_]?\d+|(df|nu|loc|scale|mu|log_mu|sigma|std|lambda|weight|rho|"
    r"total_count|probs|logits|quantile_knots|quantile_deltas)(-\d+)?)",
    re.IGNORECASE,
)
# Of those, the ones that are a distribution's mean.
_MEAN = re.compile(r".+[-_](loc|mu|lambda)", re.IGNORECASE)
# Prophet writes the parts of its forecast beside it.
_OF_PROPHET = re.compile(
    r"(trend|cap|floor|daily|weekly|monthly|yearly|holidays|(additive|multiplicative)_terms|extra_regressors_[a-z]+)"
    r"(_lower|_upper)?"
)
_SIDES = dict.fromkeys(("lo", "low", "lower", "lwr", "lb", "lcl", "min"), -1)
_SIDES |= dict.fromkeys(("hi", "high", "upper", "upr", "ub", "ucl", "max"), 1)
_USUAL_LEVEL = re.compile(r"0\.\d+|0?5|10|2[05]|50|75|80|9[05]")
# A bound stands within this many columns of its forecast, which keeps a wide table quick.
_NEARBY = 25
# Quantiles cross now and then. The errors of independent models step the same way half the time.
_NEARLY_ALWAYS = 0.98
_TOGETHER = 0.7
# A quantile that is known by its name crosses its model's mean more often, where most outcomes are 0.
_MOSTLY = 0.9
# Forecasts of a quantile are often too sure, and miss up to this many times as often as they should.
_MORE_MISSES = 1.5


def parts_of_distributions(
    sample: ColumnSample, header: Mapping[int, str], outcome: str, level: float | None
) -> dict[int, str]:
    """Why each such column is no expert. `level` is the quantile that the experts forecast, if the loss names one."""
    at_it = {column for column, name in header.items() if level is not None and level_of(name)[1] == level}
    if at_it and level != _MEDIAN:
        return dict.fromkeys(header.keys() - at_it, f"not a forecast of the quantile {level:g}")
    owners = {model: header[column] for model, column in owners_of_bare_levels(sample, header).items()}
    owners |= owners_by_name(header.values(), outcome)
    reasons = _parts(sample, header, outcome, level, owners)
    # A model's median takes the place of its point forecast. That of a model with no median stands in for one.
    replaced = {owners.get(level_of(header[column])[0] or "") for column in at_it}
    reasons |= {column: "its median is the expert" for column, name in header.items() if name in replaced}
    return {column: why for column, why in reasons.items() if column not in at_it}


def _parts(
    sample: ColumnSample, header: Mapping[int, str], outcome: str, level: float | None, owned: Collection[str]
) -> dict[int, str]:
    """`owned` are the models whose quantiles have a point forecast beside them."""
    header = {column: _with_level_last(name) for column, name in header.items()}
    titles = {*header.values(), outcome}
    quantiles = {column: _quantile(name) for column, name in header.items()}
    ordered = {column for family in _ordered(sample, quantiles) for column in family}
    places = {name: column for column, name in header.items()}
    levels = {each[1] for each in quantiles.values()}
    wanted = level or (len(levels) == 1 and levels.pop()) or _MEDIAN
    reasons = {}
    sides = {}
    for column, name in ((column, name[: names.LONGEST]) for column, name in header.items()):
        (model, own) = quantiles[column]
        parameter = _PARAMETER.fullmatch(name)
        # A model's own column is its forecast. Without one, its median is.
        if own == wanted and (own != _MEDIAN or model not in owned):
            continue
        is_a_second_forecast = (median := level_of(name))[1] == _MEDIAN and median[0] in owned
        if (
            (own and model and not name[0].isdigit())
            or column in ordered
            or _SURE.fullmatch(name)
            or is_a_second_forecast
        ) or _is_a_percentile(sample, column, name, places):
            reasons[column] = BOUND
        elif parameter and parameter["model"] == outcome and _MEAN.fullmatch(name) and sample.passes(column):
            # darts names parameters after the outcome, and gives no other point forecast.
            continue
        elif parameter and not titles.isdisjoint((parameter["model"], f"{parameter['model']}-median")):
            reasons[column] = "a sample or a parameter of a distribution"
        elif "additive_terms" in titles and _OF_PROPHET.fullmatch(name):
            reasons[column] = "a part of Prophet's forecast"
        elif side := np.sign(own - wanted) if own else _side(name):
            sides[column] = side
    # A name that only suggests a bound is confirmed against the forecast that it would belong to.
    models = set(header).difference(reasons, sides)
    halves = {(_stem(header[x]), side) for x, side in sides.items()}
    for column, side in sides.items():
        stem = _stem(header[column])
        is_numbered = names.words(header[column])[-1][0].isdigit()
        is_paired = (stem, -side) in halves
        nearby = models.intersection(range(column - _NEARBY, column + _NEARBY))
        owners = [each for each in nearby if _stem(header[each]) == stem and (is_paired or not is_numbered)]
        is_unowned = quantiles[column][1] or (is_paired and not (is_numbered and stem))
        for model_column in nearby if is_unowned else owners:
            if _keeps_to(side, sample.columns[column], sample.columns[model_column], _NEARLY_ALWAYS) and (
                (stem and not is_unowned and not is_numbered) or _err_together(sample, column, model_column)
            ):
                reasons[column] = BOUND
                break
    return reasons


def _is_a_percentile(sample: ColumnSample, column: int, name: str, places: Mapping[str, int]) -> bool:
    """arima_p95 is one if it keeps above arima. Otherwise it may be a model of the order 95."""
    if (match := _PERCENTILE.fullmatch(name)) is None or match["model"] not in places:
        return False
    side = np.sign(float(match["number"]) / 100 - _MEDIAN)
    return _keeps_to(side, sample.columns[column], sample.columns[places[match["model"]]], _NEARLY_ALWAYS)


def level_of(name: str) -> tuple[str | None, float | None]:
    """The model whose quantile it is named as, which is empty for a bare 0.9; and its level."""
    name = _with_level_last(name)
    if match := _END.fullmatch(name[: names.LONGEST]):
        number = float(match["number"])
        side = _SIDES.get((match["side"] or "").lower())
        return match["model"] or "", round((100 + side * number) / 200 if side else number / 100, 12)
    if name.lower().endswith(("-median", "_median")):
        return name[: -len("-median")], _MEDIAN
    model, level = _quantile(name)
    return model, level and round(level, 12)


def _with_level_last(name: str) -> str:
    """GBM_q10 for q10_GBM, so that one set of rules reads both. In q10_x, the x is a merge's suffix and no model."""
    match = _LEVEL_FIRST.fullmatch(name[: names.LONGEST])
    if match is None or _SUFFIXED.fullmatch(name):
        return name
    return f"{match['model']}_{match['level']}"


def owners_by_name(titles: Iterable[str], outcome: str) -> dict[str, str]:
    """For each model that has quantiles, its point forecast: `GBM` or `GBM_mean` for `GBM_p50` or `GBM_y_q0.5`."""
    levels = {name: level_of(name) for name in titles}

    def stem(name: str) -> tuple[str, ...]:
        words = tuple(word for word in names.words(name) if word not in _POINT_WORDS)
        # In predictions_y and 0.5_y, y is a merge's suffix and not the outcome.
        return tuple(word for word in words if word not in names.words(outcome)) or words

    points = {stem(name): name for name, (_, level) in levels.items() if level is None and stem(name)}
    owners = {model: model if model in levels else points.get(stem(model)) for model, _ in levels.values() if model}
    return {model: owner for model, owner in owners.items() if owner}


def _ordered(sample: ColumnSample, quantiles: Mapping[int, tuple[str | None, float | None]]) -> list[list[int]]:
    """The columns of each model whose values rise with their levels, as those of a tuned parameter do not."""
    families = defaultdict(list)
    found = []
    for _, column, model in sorted((level, column, model) for column, (model, level) in quantiles.items() if level):
        families[model].append(column)
    for family in (each for each in families.values() if len(each) > 1):
        steps = np.array([sample.columns[high] - sample.columns[low] for low, high in pairwise(family)])
        if (steps > 0).any() and np.sum(steps >= 0) >= _NEARLY_ALWAYS * np.sum(~np.isnan(steps)):
            found.append(family)
    return found


def owners_of_bare_levels(sample: ColumnSample, header: Mapping[int, str]) -> dict[str, int]:
    """The point forecast that goes with columns such as 0.1 and 0.9: the one at their middle, or else Chronos' own.

    The keys are their models as `level_of` gives them: empty, or the suffix that a merge added.
    """
    points: list[int] = []
    families: dict[str, dict[int, float]] = defaultdict(dict)
    for column, name in header.items():
        model, level = level_of(name)
        if level is None:
            points.append(column)
        elif not model or model.startswith("_"):
            families[model or ""][column] = round(abs(level - _MEDIAN), 6)
    owners = {}
    for model, offsets in families.items() if points else ():
        least = min(offsets.values())
        middle = np.mean([sample.columns[column] for column, offset in offsets.items() if offset == least], axis=0)
        distances = {column: _distance(sample.columns[column], middle) for column in points}
        nearest = min(distances, key=distances.__getitem__)
        named = [column for column in points if names.goes_with_bare_levels(header[column])]
        if _is_its_own(sample, middle, nearest):
            owners[model] = nearest
        elif named and not model:
            owners[model] = named[0]
    return owners


def _distance(one: Floats, other: Floats) -> float:
    gaps = abs(one - other)[~np.isnan(one - other)]
    return float(gaps.mean()) if len(gaps) else np.inf


def _is_its_own(sample: ColumnSample, middle: Floats, model: int) -> bool:
    """Whether that model's point forecast is so near to these values that they are its median, or its mean."""
    error = _distance(sample.outcomes, middle)
    return _distance(sample.columns[model], middle) <= _ITS_OWN * (error if np.isfinite(error) else 0)


def unattached_parts(
    sample: ColumnSample, header: Mapping[int, str], parts: Collection[int], experts: Collection[int]
) -> set[int]:
    """The parts whose values do not show that they belong to one of the experts. With them, a model may be lost."""
    if not parts:
        return set()
    stems = {column: _stem(level_of(name)[0] or name) for column, name in header.items()}

    def belongs(column: int) -> bool:
        nearby = [expert for expert in range(column - _NEARBY, column + _NEARBY) if expert in experts]
        named = [expert for expert in nearby if stems[column] and stems[expert] == stems[column]]
        # A point forecast lies below any model's high quantile, so only a bound can belong to a model of another name.
        is_a_bound = level_of(header[column])[1] or _side(header[column])
        values = sample.columns[column]
        for expert in named or nearby:
            is_beside = any(_keeps_to(side, values, sample.columns[expert], _MOSTLY) for side in (-1, 1))
            if is_beside and (named or (is_a_bound and _err_together(sample, column, expert))):
                return True
            if _is_its_own(sample, values, expert):
                return True
        return False

    found = {column for column in parts if not _OF_PROPHET.fullmatch(header[column]) and not belongs(column)}
    models = {level_of(header[expert])[0] for expert in experts}
    found -= {column for model, column in owners_of_bare_levels(sample, header).items() if model in models}
    # One quantile that belongs to an expert, or is one, speaks for all that stand in order with it.
    for family in _ordered(sample, {column: level_of(name) for column, name in header.items()}):
        if any(column in experts or (column in parts and column not in found) for column in family):
            found.difference_update(family)
    return found


def check_quantiles(table: ForecastTable, level: float) -> None:
    """A blend of point forecasts is no quantile, under any loss."""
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
    """By their names, or by the share of outcomes that they cover. A point forecast can stand for the median."""
    if level == _MEDIAN or any(level_of(name)[1] == level for name in table.experts):
        return True
    side = np.sign(level - _MEDIAN)
    missed = 0
    known = 0
    for name in table.experts:
        excess = side * (table.outcomes - table.forecasts(name))
        missed += int(np.count_nonzero(excess > 0))
        known += int(np.count_nonzero(~np.isnan(excess)))
    tail = min(level, 1 - level)
    return missed < known * min(_MORE_MISSES * tail, (tail + _MEDIAN) / 2)


def _quantile(name: str) -> tuple[str | None, float | None]:
    """Whose it is, and its level. A bare 24 is none, unlike q24, 24% and 0.24."""
    name = _HUBER.sub("", name[: names.LONGEST])
    merged = _SUFFIXED_LEVEL.fullmatch(name) or _SUFFIXED.fullmatch(name)
    if merged and (found := level_of(merged["name"]))[1]:
        return f"{found[0]}_{merged['suffix']}", found[1]
    match = _QUANTILE.fullmatch(name)
    if match is None or not (match["word"] or "%" in name or float(match["level"]) < 1):
        return None, None
    level = float(match["level"])
    return match["model"], level if level < 1 else level / 100


def _side(name: str) -> float:
    """−1 for gam_lower or gam_10, and 1 for gam_upper, gam_90 or p90."""
    words = names.words(name)
    is_numbered = re.search(r"([-_ ]|\b[pP]|_[pP])[\d.]+%?$", name) and _USUAL_LEVEL.fullmatch(
        words[-1] if words else ""
    )
    if is_numbered and _SIDES.keys().isdisjoint(words):
        return float(np.sign(float(words[-1]) - (_MEDIAN if "." in words[-1] else 50)))
    return sum(_SIDES.get(word, 0) for word in words)


def _stem(name: str) -> tuple[str, ...]:
    return tuple(
        x for x in names.words(name) if x not in _SIDES and x not in ("bound", "p") and not _USUAL_LEVEL.fullmatch(x)
    )


def _keeps_to(side: float, values: Floats, forecasts: Floats, share: float) -> bool:
    gaps = side * (values - forecasts)
    return bool(np.sum(gaps > 0) >= FEWEST_ROWS and np.sum(gaps >= 0) >= share * np.sum(~np.isnan(values)))


def _err_together(sample: ColumnSample, column: int, model: int) -> bool:
    steps = np.diff(sample.columns[column] - sample.outcomes) * np.diff(sample.columns[model] - sample.outcomes)
    return bool(np.sum(steps > 0) > _TOGETHER * np.sum(abs(steps) > 0))
