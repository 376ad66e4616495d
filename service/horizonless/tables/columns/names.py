"""What the name of a column suggests about its role.

The names of quantiles, bounds and parameters are in `experts/`, and those of a hub's columns are in `rows/hubs.py`.

A name is only a hint, and the callers confirm it against the column's values. Names are compared as words, so case,
accents and separators do not matter: `Target date` is the same as `targetDate`. A test called `is_…` accepts names that
clearly have a meaning, and one called `may_be_…` also accepts names that often mean something else.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache, partial

from horizonless.tables.options import COMBINED

# The column names of Nixtla's forecasting libraries. They are accepted whatever their cells hold.
USUAL_OUTCOME = "y"
USUAL_SERIES = "unique_id"
USUAL_TIME = "ds"
USUAL_CUTOFF = "cutoff"

# An acronym, a word in lower case or with one capital, a number, or a word in another script.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+(?:\.\d+)?|[^\W\d_]+")
# Only this many characters of a name are read, which bounds the work on a very long one.
LONGEST = 200
# What `calendar_part` gives for a year.
YEAR = 0


def _word_set(listed: str) -> frozenset[str]:
    """The set of the words in a text, which is a compact way to write a vocabulary."""
    return frozenset(listed.split())


@lru_cache(maxsize=4096)
def _words(name: str) -> tuple[str, ...]:
    bare = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    return tuple(word.lower() for word in _WORD.findall(bare))


def words(name: str) -> tuple[str, ...]:
    """The name's words and numbers, in lower case and without accents."""
    return _words(name[:LONGEST])


def joined(name: str) -> str:
    """The name's words, with nothing between them."""
    return "".join(words(name))


def _has_word(name: str, vocabulary: frozenset[str]) -> bool:
    """Whether any word of the name is in the vocabulary."""
    return not vocabulary.isdisjoint(words(name))


def _is_one_of(name: str, vocabulary: frozenset[str], beside: frozenset[str]) -> bool:
    """Whether the name has a word of the vocabulary, and all its other words are in the vocabulary or in `beside`.

    For example, with the vocabulary {"fold"} and {"id"} beside it, `fold_id` matches, and `fold_error` does not.
    """
    return _has_word(name, vocabulary) and (vocabulary | beside).issuperset(words(name))


def _spelled(listed: str) -> Callable[[str], bool]:
    """Make a test of whether a whole name, with its words joined, is one of the listed spellings."""
    spellings = _word_set(listed)
    return lambda name: joined(name) in spellings


def _containing(listed: str) -> Callable[[str], bool]:
    """Make a test of whether a name has any of the listed words."""
    return partial(_has_word, vocabulary=_word_set(listed))


def is_usual(name: str, usual: str) -> bool:
    """Whether the name equals `usual`, which is one of Nixtla's names, apart from case and separators."""
    return words(name) == words(usual)


# Outcomes, and the long form.

is_outcome = _spelled(
    "y outcome actual actuals observed observation truth ytrue oraclevalue yactual yobs groundtruth actualvalue "
    "observedvalue truevalue"
)
# The long form's column of forecasts.
is_value = _spelled("value forecast prediction pred predicted yhat ypred fcst forecastvalue predictedvalue mean")
# The point forecast that Chronos writes beside quantile columns named only by their levels, such as 0.1 and 0.9.
goes_with_bare_levels = _containing("predictions chronos")
# The column that says which quantile a row holds.
is_level = _spelled("level quantile quantilelevel outputtypeid tau")
_MODELS = _word_set("model method forecaster expert team member algorithm provider modell modele modelo")


def is_model(name: str) -> bool:
    """Whether it names the long form's column of models, as `model`, `model_id` and `team_name` do."""
    return joined(name).removesuffix("id").removesuffix("name") in _MODELS


# Series.

_SERIES = _word_set("unique series item store product sku site station location region country zone")
# These words name a series as often as they only describe a row. So they count only where rows must be told apart.
_MAYBE_SERIES = _SERIES | _word_set(
    "id key name shop market customer account article brand category department channel segment group warehouse "
    "plant city county state district area hospital sensor meter ticker route target variable filiale"
)
# Words that may follow the name of a label, as in `store_id` or `item_no`.
_LABEL_SUFFIXES = _word_set("id name code nbr no nr num number key")
_WINDOWS = _word_set("fold kfold window split slice")
_RUNS = _WINDOWS | _word_set("run version cycle vintage backtest batch snapshot cv")


def is_series(name: str) -> bool:
    """Whether it clearly names a series, as `unique_id`, `store` and `item_name` do."""
    return re.sub("(id|name|code|nbr)$", "", joined(name)) in _SERIES and joined(name) != "unique"


def may_be_series(name: str) -> bool:
    """Whether it could name a series, as `city`, `customer_no` and most names that end in `id` could."""
    is_an_id = words(name)[-1:] == ("id",) and not is_backtest_run(name)
    return is_series(name) or _is_one_of(name, _MAYBE_SERIES, _LABEL_SUFFIXES) or is_an_id


def is_backtest_run(name: str) -> bool:
    """Whether it names the run of a backtest that a row is from, as `run`, `version` and `fold` do."""
    return _has_word(name, _RUNS)


def is_window(name: str) -> bool:
    """Whether it names the windows of a backtest, as `fold`, `cv_window` and `split_id` do."""
    return _is_one_of(name, _WINDOWS | {"cv", "backtest"}, _RUNS | _LABEL_SUFFIXES | {"idx", "index", "test"})


# Times.

# The spellings of each part of a calendar, from the coarsest part to the finest.
_CALENDAR = [
    _word_set(spellings)
    for spellings in (
        "year fiscalyear yr fy jahr annee ano anno",
        "half quarter qtr quartal trimestre",
        "month mon monat mois mes",
        "week wk kw woche semaine semana",
        "day tag jour dia",
        "hour stunde heure hora",
        "minute",
    )
]
_CALENDAR_PARTS = frozenset().union(*_CALENDAR)
# Positions in a cycle, which repeat and so do not order a table.
_CYCLES = _word_set("weekday wday dow dayofweek dayofmonth dayofyear weekofyear doy hr season shift slot q")
_DATES = _word_set("date dates datetime datum fecha timestamp epoch yyyymmdd yyyymm yearmonth yearweek")
# Counts that start again within each day, year or forecast as often as they run through the whole table.
_RESTARTING = _word_set("time period step zeit periode periodo")
_COUNTERS = _RESTARTING | _word_set("t ds round timestep timeidx timeindex")
# Names of times that are also names of models: a decision tree, a time series model and a stepwise regression.
_ALSO_MODELS = _word_set("dt ts step")
# The words that may stand in the name of a time, as in `time_of_day_utc`.
_BESIDE_A_TIME = (
    _DATES
    | _CALENDAR_PARTS
    | _COUNTERS
    | _ALSO_MODELS
    | _LABEL_SUFFIXES
    | _word_set("of the at on utc local idx index")
)
_CUTOFFS = _word_set(
    "cutoff cut origin issue issued asof as vintage made reference ref init run survey submitted submission snapshot "
    "generated train training base stichtag"
)
# Words that may stand in the name of a cutoff or a lead, as in `forecast_origin`, `cut_off` and `train_end`.
_OF_A_FORECAST = _word_set("forecast fcst prediction model off end")
_TARGETS = _word_set("target valid validity delivery for ziel")
# A date on which the row was saved or exported, which says nothing of the forecast.
is_bookkeeping = _containing("update updated modified created export exported loaded published retrieved")


def calendar_part(name: str) -> int | None:
    """Which part of a calendar it names: 0 for a year, and more for finer parts. None for any other name."""
    return next((part for part, spellings in enumerate(_CALENDAR) if joined(name) in spellings), None)


def counts_time(name: str) -> bool:
    """Whether it names a time on its own, as `day_index` does. `day` and `day_of_week` are only parts of a date."""
    is_a_part = (_CALENDAR_PARTS | _word_set("of the no nr num number")).issuperset(words(name))
    is_a_count = _is_one_of(name, _COUNTERS | _CALENDAR_PARTS, _BESIDE_A_TIME) and not is_a_part
    return is_a_count or is_time_or_model(name) or _has_word(name, _DATES) or is_target_time(name)


def is_surely_a_date(name: str) -> bool:
    """Whether it can only name a time, as `date`, `timestamp_utc` and `ds` do."""
    return _is_one_of(name, _DATES, _BESIDE_A_TIME | _TARGETS) or is_usual(name, USUAL_TIME)


def is_time_or_model(name: str) -> bool:
    """Whether it is a name that both times and models have, such as `dt`."""
    return joined(name) in _ALSO_MODELS


def may_restart(name: str) -> bool:
    """Whether it names a count that may start again in each day, year or forecast, as `period` and `step` may."""
    return joined(name) in _RESTARTING


def is_about_time(name: str) -> bool:
    """Whether the whole name is that of a time, or of a part of a calendar."""
    return counts_time(name) or calendar_part(name) is not None


def mentions_time(name: str) -> bool:
    """Whether any of its words is about time, as in `train_week`."""
    return is_about_time(name) or _has_word(name, _CALENDAR_PARTS | {"time", "period", "when"})


def divides_time(name: str) -> bool:
    """Whether it names parts of one series' history, as `month`, `weekday`, `fold` and `phase` do.

    The values of such a column form runs or cycles, but are neither series nor leads.
    """
    return mentions_time(name) or _has_word(name, _CYCLES | _WINDOWS | {"set", "phase", "sample"})


def is_within_a_day(name: str) -> bool:
    """Whether it could name a time of day or a slot of a day, as `hour_ending`, `time` and `period` could."""
    return re.fullmatch("hour.*|time|period|slot|interval|he|hh|uhrzeit|stunde|heure|hora", joined(name)) is not None


def is_target_time(name: str) -> bool:
    """Whether it names the time that a forecast is for, as `target_date` does, and `target` alone does not."""
    return _is_one_of(name, _TARGETS, _BESIDE_A_TIME | _OF_A_FORECAST) and _has_word(
        name, _BESIDE_A_TIME - _LABEL_SUFFIXES
    )


def is_cutoff(name: str) -> bool:
    """Whether it says when a forecast was made, as `origin` and `forecast_date` do."""
    is_run_together = re.fullmatch(
        "(cutoff|origin|issue|ref|reference|init|run|base)(date|time)|(forecast|fcst)date|dateofforecast", joined(name)
    )
    return bool(is_run_together) or _is_one_of(name, _CUTOFFS, _BESIDE_A_TIME | _OF_A_FORECAST)


# Leads.

_LEADS = _word_set("horizon horizons horizont horizonte leadtime vorlauf echeance")
_MAYBE_LEADS = _word_set("lead h fh step steps ahead lag out offset fhour")
_LEAD_UNITS = _CALENDAR_PARTS | _word_set(
    "days weeks months quarters years hours minutes periods h hr hrs d w m time in by n no num idx"
)


def is_lead(name: str) -> bool:
    """Whether it can only name a lead, as `horizon`, `lead_days` and `weeks_ahead` do."""
    named = set(words(name))
    beside = _MAYBE_LEADS | _LEAD_UNITS | _OF_A_FORECAST | _TARGETS
    is_spelled_out = ("lead" in named and len(named) > 1) or ("ahead" in named and joined(name).endswith("sahead"))
    return _is_one_of(name, _LEADS, beside) or (is_spelled_out and named <= beside)


def may_be_lead(name: str) -> bool:
    """Whether it could name a lead, as `h`, `step` and `forecast_month` could."""
    counts_ahead = len(words(name)) == 2 and words(name)[0] in ("forecast", "fcst") and words(name)[1] in _LEAD_UNITS
    return is_lead(name) or counts_ahead or _is_one_of(name, _MAYBE_LEADS, _LEAD_UNITS | _OF_A_FORECAST)


# Things that are no forecast.

# A name with one of these words is a model's, whatever else it holds. For example, `actual_lag` is a naive forecast.
_FORECAST = _word_set(
    "forecast fcst fc pred predicted prediction hat yhat model estimate expected plan budget prognose naive "
    "persistence lag lagged last previous yesterday ly rolling ma"
)
_OBSERVED = _word_set(
    "actual actuals observed observation obs measured measurement metered realized realised outturn truth outcome "
    "oracle recorded ist gemessen"
)
# Words for another version of the outcome, as in `y_clean`.
_REVISED = _word_set("true real clean cleaned adj adjusted raw capped clipped corrected revised imputed")
# Words for quantities that are usually known only afterwards.
_REALISED = _word_set(
    "sales sold sell shipments shipped deliveries delivered received orders ordered bookings booked invoiced billed "
    "demand revenue consumption consumed reported final history units qty quantity volume absatz umsatz menge"
)
_CODES = (
    _MAYBE_SERIES | _LABEL_SUFFIXES | _RUNS | _CALENDAR_PARTS | _CYCLES | _word_set("holiday promo weekend event flag")
)
# A forecast's error or its spread.
is_error = _containing("err error errors resid residual ae se ape mae mse mape diff bias loss sd std sigma var spread")
_FEATURES = _word_set(
    "price cost discount promo promotion feature exog regressor spend hand stock inventory capacity temperature temp "
    "humidity rain precipitation wind cpi gdp population sin cos preis lagerbestand temperatur"
)
_INDEX = re.compile(r"|unnamed: [\d.]+|level_\d+|\.\.\.\d+|__index_level_\d+__|#|index|idx|row|id", re.IGNORECASE)


def is_result(name: str) -> bool:
    """Whether it is a column that `combine` writes."""
    return re.fullmatch(rf"{COMBINED}(-(lo|hi|q|weight)-.+|-offset)?", name) is not None


def is_index(name: str) -> bool:
    """Whether it is what pandas, R or a spreadsheet calls a row index."""
    return _INDEX.fullmatch(name.strip()) is not None


def is_index_time_or_id(name: str) -> bool:
    """Whether it names a row index, a time or an id, whose numbers nobody would expect to be a forecast."""
    is_of_time = _is_one_of(name, _DATES | _CALENDAR_PARTS | _COUNTERS | {"weekday"}, _BESIDE_A_TIME)
    return is_index(name) or is_of_time or words(name)[-1:] == ("id",)


def is_category_or_flag(name: str) -> bool:
    """Whether it names a category or a flag, as `store_id` and `is_promo` do."""
    return _is_one_of(name, _CODES, frozenset({"of"})) or words(name)[:1] in (("is",), ("has",))


def is_forecast(name: str) -> bool:
    """Whether it names a forecast, as `naive` and `budget` do, and `forecast_id` and `model_run` do not."""
    return _has_word(name, _FORECAST) and not _has_word(name, _RUNS | _LABEL_SUFFIXES)


def is_feature(name: str) -> bool:
    """Whether it names a model's input, as `price` and `price_lag` do, and `price_forecast` does not."""
    return _has_word(name, _FEATURES) and not _has_word(
        name, _FORECAST - {"lag", "lagged", "last", "previous", "rolling"}
    )


def is_observation(name: str, outcome: str) -> bool:
    """Whether it names observed values, which would leak the outcome if they were taken for a forecast.

    Examples are `actual_cost`, `y_clean` beside the outcome `y`, and `true_load` beside `load`. A model called
    `TrueNorth` does not match. `outcome` is the name of the outcome's column.
    """
    outcome_words = frozenset(words(outcome))
    is_revised = _is_one_of(name, _REVISED, outcome_words | {"value"}) or _has_word(name, outcome_words & _REVISED)
    return (_has_word(name, _OBSERVED) or is_revised) and not _has_word(name, _FORECAST)


def may_be_realised(name: str) -> bool:
    """Whether it may name what happened. `sales` may be what was sold, or what the sales team expects."""
    return _is_one_of(name, _REALISED, _REVISED | _word_set("net gross total pos out amount"))
