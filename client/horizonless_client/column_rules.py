"""Which columns of numbers are experts. Files and frames go by the same rules, and naming the experts overrides all.

A name alone is seldom enough, since a model may be called error_correction or upper_air. So most rules also look at a
sample of the rows.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from statistics import median

from horizonless_client.errors import InputError

Sample = Sequence[float | None]

# Names for when a forecast was made.
CUTOFF = re.compile(
    r"(cut[ _]?off|(forecast[ _]?)?origin|issued?|as[ _]?of|vintage|made|reference|init|run)([ _]?(date|time|at|on))?"
    r"|forecast[ _]?date",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"unnamed: [\d.]+|level_\d+|\.\.\.\d+|__index_level_\d+__|#|t|date|time|datetime|timestamp|index|id"
    r"|year|quarter|month|week|weekday|day|hour|minute|period|round|step|row|idx|ds|datum|fecha",
    re.IGNORECASE,
)
# A name like one of these may be an expert's too, as price_index is. It marks a label if its numbers only rise.
_LABEL_IF_RISING = re.compile(r"date|time|yyyy|epoch|index|(^|[ _.])id$|^x(\.\d+)?$", re.IGNORECASE)
# Nixtla's, R's and our own. No model is named so.
_SURE_BOUND = re.compile(r".+-((lo|hi|q)-|ql-?)[\d.]+|(lo|hi)[ ._][5-9]\d(\.\d+)?", re.IGNORECASE)


def _any_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ID = _any_of(
    "id uid key code sku no nr number store shop item product customer series location station site zip fips filiale"
)
_CODE = _ID | _any_of(
    "season holiday holidays promo promotion flag dummy is weekend workday dow dayofweek doy woy weekday day week "
    "month quarter year hour event category region group fold window split lead horizon h cutoff origin vintage "
    "version saison feiertag ferien férié festivo"
)
_ERROR = _any_of(
    "err error errors resid residual residuals ae se ape pe mae mse mape smape diff delta bias dev deviation loss "
    "fehler abweichung erreur ecart erro"
)
_DOUBT = _any_of("sd std stdev stddev stderr sigma var variance width spread")
_LOW = _any_of("lo low lower lowerbound lwr lb lcl lci l min untere unten untergrenze inf inferior")
_HIGH = _any_of("hi high upper upperbound upr ub ucl uci u max obere oben obergrenze sup superior")
# With a width, as in upper_95, these need no other half.
_WIDTHS = _any_of("50 68 80 90 95 99")
# Alone, these may as well name two experts.
_SCENARIO = _any_of("low high min max l u")

# Prophet writes the parts of its forecast beside it.
_PROPHET = re.compile(
    r"(trend|cap|floor|daily|weekly|monthly|yearly|holidays|(additive|multiplicative)_terms|extra_regressors_[a-z]+)"
    r"(_lower|_upper)?"
)

# Columns that are no forecasts miss the outcome by more than this many times what the others do.
_UNLIKE = 3
# Two columns agree on fewer rows than this by chance.
_FEWEST_ROWS = 5
# These many, and this share of them, do not.
_MANY_ROWS, _NEARLY_ALL = 20, 0.95
# Months are the longest common code.
_MOST_CODES = 12
# An error column was rounded, and so were the two that it came from.
_ROUNDING = 0.05
_ERROR_FORMULAS: list[Callable[[float, float], float]] = [
    lambda forecast, outcome: abs(forecast - outcome),
    lambda forecast, outcome: (forecast - outcome) * (forecast - outcome),
    lambda forecast, outcome: abs((forecast - outcome) / outcome) if outcome else math.nan,
    lambda forecast, outcome: abs((forecast - outcome) / outcome) * 100 if outcome else math.nan,
]
# These keep the work linear in a very wide table.
_SAMPLE_CELLS, _MOST_COMPARED = 5_000, 50


def sample_rows(rows: int, columns: int) -> list[int]:
    """Spread over the table, at uneven steps so as not to fall in with a season."""
    count = max(_SAMPLE_CELLS // max(columns, 10), 30)
    return list(range(rows)) if rows <= count else [(k * rows + k * k * k % rows) // count for k in range(count)]


def non_experts(columns: Mapping[str, Sample], outcome: Sample | None) -> dict[str, str]:
    """Each column that is no expert, with the reason. Without an outcome, the columns hold losses."""
    survey = _Survey(columns, outcome)
    reasons = {name: reason for name in columns if (reason := survey.why_not(name))}
    for name in columns:
        if name not in reasons and survey.is_the_outcome(name):
            raise InputError(
                f"The column {name[:40]!r} equals the outcome, so it is no forecast. Drop it, or name the experts."
            )
    return reasons


def far_off(columns: Mapping[str, Sample], outcome: Sample) -> list[str]:
    """The columns that do not look like forecasts of the outcome."""
    survey = _Survey(columns, outcome)
    return [name for name in columns if survey.is_far_off(name)]


def doubtful(names: Sequence[str]) -> list[str]:
    """The names that only the rows could decide."""
    survey = _Survey(dict.fromkeys(names, ()), None)
    return [name for name in names if survey.is_doubtful(name)]


def rises(sample: Sample) -> bool:
    """Whether they are whole numbers that never fall, and do not all agree."""
    values = _known(sample)
    return _are_whole(values) and values == sorted(values) and 0 <= values[0] < values[-1]


def words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+(?:\.\d+)?|[^\W\d_]+", name)]


class _Survey:
    def __init__(self, columns: Mapping[str, Sample], outcome: Sample | None) -> None:
        self._columns, self._outcome = columns, outcome or ()
        self._words = {name: words(name) for name in columns}
        self._by_words = {tuple(each): name for name, each in self._words.items()}
        self._misses = {name: _distance(column, self._outcome) for name, column in columns.items()}
        plain = [name for name, each in self._words.items() if not (_CODE | _ERROR | _DOUBT).intersection(each)]
        usual = median([self._misses[name] for name in plain if self._misses[name]] or [0.0])
        self._outcomes = _known(self._outcome)
        centre = _mean(self._outcomes)
        self._far = max(_UNLIKE * usual, _mean([abs(outcome - centre) for outcome in self._outcomes]))

    def why_not(self, name: str) -> str | None:
        if not name.strip():
            return "no name, like a row index"
        if _LABEL.fullmatch(name) or (_LABEL_IF_RISING.search(name) and rises(self._columns[name])):
            return "named like a date or an index"
        if self._is_a_date(name):
            return "numbers like a date or a counter"
        if "additive_terms" in self._columns and _PROPHET.fullmatch(name):
            return "a part of Prophet's forecast"
        if self._is_code(name):
            return "an id, a code or a flag"
        if _SURE_BOUND.fullmatch(name) or (self._outcomes and self._is_bound(name)):
            return "a bound of an interval"
        return "a forecast's error" if self._outcomes and self._is_error(name) else None

    def is_doubtful(self, name: str) -> bool:
        named = self._words[name]
        has_counterpart = any(self._counterparts(named)) and _is_plainly_a_bound(named)
        return (
            has_counterpart
            or bool((_ERROR | _DOUBT).intersection(named))
            or (len(name) > 1 and _CODE.issuperset(named))
        )

    def is_far_off(self, name: str) -> bool:
        return self._misses[name] > self._far

    def is_the_outcome(self, name: str) -> bool:
        """A copy may have been rounded, stored in single precision, or revised here and there."""
        pairs = _pairs(self._columns[name], self._outcome)
        # A forecast of rare events can be right for a long time by saying 0.
        usual = median([x for x, _ in pairs] or [0])
        if not self._misses[name]:
            return sum(x != usual for x, _ in pairs) >= _FEWEST_ROWS
        # Each pair counts once, since yesterday's value is mostly right about one that seldom changes.
        distinct = list(dict.fromkeys(pairs))[:_MOST_COMPARED]
        return len(distinct) >= _MANY_ROWS and any(
            sum(math.isclose(x, round(y, digits), rel_tol=1e-7) for x, y in distinct) >= _NEARLY_ALL * len(distinct)
            for digits in (1, 2, 3, 4, 300)
            if self._misses[name] < 10.0**-digits or digits == 300
        )

    def _is_a_date(self, name: str) -> bool:
        """Far from the outcomes, and either like 20241231 or always stepping one way."""
        values = _known(self._columns[name])
        if len(values) < _MANY_ROWS or not (self._outcomes and self.is_far_off(name) and _are_whole(values)):
            return False
        is_spelt = all(1900_00_00 < x < 2100_00_00 and 100 < x % 10_000 < 1232 and x % 100 < 32 for x in values)
        # A forecast of a running total steps one way too.
        ways = [step for step in (1, -1) if self._outcomes[::step] != sorted(self._outcomes)]
        return is_spelt or (2 * len(set(values)) > len(values) and any(rises(values[::step]) for step in ways))

    def _is_code(self, name: str) -> bool:
        values, named = _known(self._columns[name]), self._words[name]
        distinct = set(values)
        if (named[-1:] == ["id"] or (named and _ID.issuperset(named))) and len(distinct) <= 1:
            return _are_whole(values) or not self._columns[name]
        if not (_are_whole(values) and self._outcomes):
            return False
        if _CODE.intersection(named):
            # Among small counts, a flag is as near the outcome as a forecast is.
            return self.is_far_off(name) or (distinct <= {0, 1} and (named[0] == "is" or _CODE.issuperset(named)))
        is_outside = max(distinct) < min(self._outcomes) or min(distinct) > max(self._outcomes)
        if len(distinct) == 1 < len(values):
            # A forecast that never changes is 0, or of the outcomes' size.
            sizes = [abs(outcome) for outcome in self._outcomes]
            is_unlike = not min(sizes) / _UNLIKE <= abs(values[0]) <= _UNLIKE * max(sizes)
            return is_unlike and values[0] > 0 < max(sizes) and len(values) >= _MANY_ROWS and self.is_far_off(name)
        is_few = 1 < len(distinct) <= min(_MOST_CODES, len(values) // 3)
        return (
            is_few and self.is_far_off(name) and (is_outside or (distinct == {0, 1} and not _are_whole(self._outcomes)))
        )

    def _is_bound(self, name: str) -> bool:
        """Named as one, and always on its side of its other half, or of the forecast that it is named after."""
        named = self._words[name]
        if len(named) == 2 and _WIDTHS.intersection(named) and (_LOW | _HIGH).difference(_SCENARIO).intersection(named):
            return True
        for other, side in self._counterparts(named):
            gaps = [side * (x - y) for x, y in _pairs(self._columns[name], self._columns[other])]
            if other != name and len(gaps) >= _FEWEST_ROWS and min(gaps) >= 0 < max(gaps):
                return "%" in name or _is_plainly_a_bound(named) or self._surround_a_forecast(name, other)
        return False

    def _surround_a_forecast(self, name: str, other: str) -> bool:
        """Whether their middle is nearer to some other column than to the outcome."""
        ends = zip(self._columns[name], self._columns[other], strict=True)
        middle = [None if x is None or y is None else (x + y) / 2 for x, y in ends]
        forecasts = islice(
            (column for each, column in self._columns.items() if each not in (name, other)), _MOST_COMPARED
        )
        return any(2 * _distance(middle, forecast) < _distance(middle, self._outcome) for forecast in forecasts)

    def _counterparts(self, named: list[str]) -> Iterator[tuple[str, int]]:
        """Columns that would go with a bound of this name, and 1 if the bound would lie above them, or else −1."""
        for place, word in enumerate(named):
            before, after = named[:place], named[place + 1 :]
            if word in _LOW | _HIGH:
                side = 1 if word in _HIGH else -1
                names = [[*before, opposite, *after] for opposite in (_LOW if side > 0 else _HIGH)]
                names += [before] * bool(before) + [after] * bool(after)
            elif re.fullmatch(r"[0-9.]+", word) and not after:
                whole = 1 if float(word) < 1 else 100
                side, rest = 1 if float(word) > whole / 2 else -1, f"{whole - float(word):g}"
                names = [[*before, number, *after] for number in (rest, f"0{rest}", f"{rest}.0")]
            else:
                continue
            yield from ((self._by_words[tuple(each)], side) for each in names if tuple(each) in self._by_words)

    def _is_error(self, name: str) -> bool:
        column, is_named = self._columns[name], bool((_ERROR | _DOUBT).intersection(self._words[name]))
        size = _mean([abs(value) for value in _known(column)])
        if is_named and self.is_far_off(name) and size < self._misses[name]:
            return True
        forecasts = (other for other in self._columns if other != name and not self.is_far_off(other))
        return (is_named or self.is_far_off(name)) and any(
            self._follows(column, self._columns[other], formula, _ROUNDING * size)
            for other in islice(forecasts, _MOST_COMPARED)
            for formula in _ERROR_FORMULAS
        )

    def _follows(
        self, column: Sample, forecast: Sample, formula: Callable[[float, float], float], slack: float
    ) -> bool:
        agreed = 0
        for value, x, y in zip(column, forecast, self._outcome, strict=True):
            if value is not None and x is not None and y is not None:
                if abs(abs(value) - formula(x, y)) > slack:
                    return False
                agreed += bool(y and value)
        return agreed >= _FEWEST_ROWS


def _is_plainly_a_bound(named: list[str]) -> bool:
    """Unlike low and high, or ma_10 and ma_90."""
    is_sided = not (_LOW | _HIGH).isdisjoint(named) and not _SCENARIO.issuperset(named)
    return is_sided or named[-2:-1] in (["q"], ["p"], ["quantile"])


def _known(sample: Sample) -> list[float]:
    return [value for value in sample if value is not None]


def _pairs(first: Sample, second: Sample) -> list[tuple[float, float]]:
    return [(x, y) for x, y in zip(first, second, strict=False) if x is not None and y is not None]


def _distance(first: Sample, second: Sample) -> float:
    return _mean([abs(x - y) for x, y in _pairs(first, second)])


def _mean(values: list[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def _are_whole(values: list[float]) -> bool:
    return bool(values) and all(value % 1 == 0 for value in values)
