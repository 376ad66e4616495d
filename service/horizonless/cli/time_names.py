"""What the name of a column says about time."""

import re

from horizonless_client.column_rules import CUTOFF, words

WITHIN_A_DAY = re.compile(r"hour.*|time|period|slot|interval|he|hh|uhrzeit|stunde", re.IGNORECASE)

# From the coarsest to the finest.
_CALENDAR = [
    re.compile(each, re.IGNORECASE)
    for each in (
        r"(fiscal[ _]?)?year|yr|fy|jahr|année|annee|año|ano|anno",
        r"half|quarter|qtr|quartal|trimestre",
        r"month|mon|monat|mois|mes",
        r"week|wk|kw|woche|semaine|semana",
        r"day|tag|jour|día|dia",
        r"hour|stunde|heure|hora",
        r"minute",
    )
]
_DATES = {"date", "datetime", "datum", "fecha", "timestamp", "epoch", "yyyymmdd", "yyyymm", "yearmonth"}
_COUNTERS = {"t", "ds", "dt", "ts", "time", "period", "round", "step"}
# These count within a day, a year or a forecast as often as they count through the file.
_RESTARTING = {"time", "period", "step"}
_BOOKKEEPING = {"update", "updated", "modified", "created", "export", "exported", "loaded", "published", "retrieved"}


def calendar_part(name: str) -> int | None:
    """0 for a year, and more for finer parts."""
    return next((place for place, pattern in enumerate(_CALENDAR) if pattern.fullmatch(name)), None)


def counts_time(name: str) -> bool:
    return name.lower() in _COUNTERS or name.lower() in _DATES or not _DATES.isdisjoint(words(name))


def may_restart(name: str) -> bool:
    return name.lower() in _RESTARTING


def is_about_time(name: str) -> bool:
    return counts_time(name) or calendar_part(name) is not None


def is_of_another_event(name: str) -> bool:
    """When the forecast was made or the row was saved, and not when the outcome came."""
    return bool(CUTOFF.fullmatch(name)) or not _BOOKKEEPING.isdisjoint(words(name))
