"""Routes requests among models, and learns from their rewards. Any number of processes share it through a database.

The SQL runs as it stands on SQLite and on PostgreSQL.
"""

import hashlib
import json
import math
import os
import re
import sqlite3
import threading
import time
import warnings
import weakref
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple, SupportsFloat

from horizonless_client import ApiError, Client, Evaluation, HorizonlessWarning

HOUR = 3600
# How much a refresh reads.
MOST_HOURS = 24 * 28
FEWEST_HOURS = 8
MOST_SUMS = 80_000
# A model that is seldom chosen is remembered by this many of its latest hours with pulls, however old they are.
REMEMBERED_HOURS = 24
# What one request may hold, with room to spare under the service's default limits. `batches` counts the work.
MOST_BYTES = 4_000_000
MOST_WORK = 60_000

# One segment's sums: by model, then by the sum's name, with an entry for each period.
SegmentSums = dict[str, dict[str, list[float]]]
SUM_NAMES = ("pulls", "reward", "squares")
# How the service's warning names the periods whose rewards seem lost. The latest comes first.
IGNORED_PERIODS = r"In period (\d+)[^(]*\(of \d+, counted from 0\)"

LOG = """CREATE TABLE IF NOT EXISTS log (
    request TEXT PRIMARY KEY, user_id TEXT NOT NULL, served DOUBLE PRECISION NOT NULL, hour BIGINT NOT NULL,
    segment TEXT NOT NULL, arm TEXT NOT NULL, probability DOUBLE PRECISION NOT NULL,
    reward DOUBLE PRECISION CHECK (reward BETWEEN 0 AND 1))"""
INDEX = "CREATE INDEX IF NOT EXISTS log_by_hour ON log (hour)"
# A table that is renamed keeps its index, and with it the index's name.
STRAY_INDEX = {
    "sqlite": "SELECT 1 FROM sqlite_master WHERE name = 'log_by_hour' AND tbl_name <> 'log'",
    "postgres": """SELECT 1 FROM pg_indexes
        WHERE schemaname = current_schema() AND indexname = 'log_by_hour' AND tablename <> 'log'""",
}
SUMS = """CREATE TABLE IF NOT EXISTS {table} (
    segment TEXT, arm TEXT, hour BIGINT, pulls DOUBLE PRECISION NOT NULL,
    reward DOUBLE PRECISION NOT NULL CHECK (reward BETWEEN 0 AND pulls),
    squares DOUBLE PRECISION NOT NULL, PRIMARY KEY (hour, segment, arm))"""

SERVE = """INSERT INTO log (request, user_id, served, hour, segment, arm, probability, reward)
    VALUES (:request, :user, :now, :hour, :segment, :arm, :probability, :reward)
    ON CONFLICT (request) DO UPDATE SET arm = log.arm RETURNING arm"""
REWARD = "UPDATE log SET reward = :reward WHERE request = :request AND served > :settled RETURNING arm"
# It goes on from the latest hour that was summed. One that a faster clock summed must not hide those before it.
SETTLE = """INSERT INTO sums
    SELECT segment, arm, hour, count(*), sum(reward), sum(reward * reward) FROM log
    WHERE served <= :settled AND reward IS NOT NULL
    AND hour >= (SELECT coalesce(max(hour), 0) - 1 FROM sums WHERE hour <= :hour)
    GROUP BY hour, segment, arm ORDER BY hour, segment, arm
    ON CONFLICT (hour, segment, arm) DO UPDATE
    SET pulls = excluded.pulls, reward = excluded.reward, squares = excluded.squares
    WHERE excluded.pulls >= sums.pulls"""
READ = "SELECT hour, segment, arm, pulls, reward, squares FROM {table} WHERE hour > :oldest AND hour <= :newest"
# In a span of hours, the latest few in which each model had pulls in each segment.
READ_LATEST = """SELECT hour, segment, arm, sum(pulls), sum(reward), sum(squares) FROM (
        SELECT *, dense_rank() OVER (PARTITION BY segment, arm ORDER BY hour DESC) AS recency
        FROM (SELECT * FROM sums UNION ALL SELECT * FROM shadow_sums) AS all_sums
        WHERE hour > :oldest AND hour <= :newest) AS ranked
    WHERE recency <= :hours GROUP BY hour, segment, arm ORDER BY hour"""
# The models that got no reward for ten or more requests of an hour, and for most of them.
UNREWARDED = """SELECT arm FROM log WHERE hour = :hour AND served <= :settled GROUP BY arm
    HAVING count(*) - count(reward) >= 10 AND 2 * count(reward) < count(*)"""
# A user is drawn once, so only one request of each is evidence.
LOGGED = """SELECT arm, probability, reward, count(*) FROM (
        SELECT *, row_number() OVER (PARTITION BY user_id ORDER BY served, request) AS visit FROM log
        WHERE served >= :since AND served <= :settled) AS visits
    WHERE visit = 1 AND reward IS NOT NULL GROUP BY arm, probability, reward"""
# Shadow scores are in no log, so they have a table of their own, which SETTLE does not overwrite.
ADD = """INSERT INTO shadow_sums AS kept VALUES (:segment, :arm, :hour, 1, :reward, :reward * :reward)
    ON CONFLICT (hour, segment, arm) DO UPDATE SET
    pulls = kept.pulls + 1, reward = kept.reward + excluded.reward, squares = kept.squares + excluded.squares"""


class Database:
    """A file for SQLite, or a PostgreSQL URL, which needs psycopg. Each statement is its own transaction.

    Threads may share one, and after a fork each process makes its own connection.
    """

    _instances: ClassVar["weakref.WeakSet[Database]"] = weakref.WeakSet()
    _instances_lock = threading.Lock()
    _held_for_fork = ExitStack()

    def __init__(self, place: str) -> None:
        self._place = place
        self._dialect = "postgres" if "://" in place else "sqlite"
        self._lock = threading.Lock()
        self._connection: Any = None
        self._process = os.getpid()
        with self._instances_lock:
            self._instances.add(self)

    def run(self, statement: str, **values: Any) -> list[Any]:
        if self._dialect == "postgres":
            statement = re.sub(r":(\w+)", r"%(\1)s", statement)
        with self._lock:
            if not self._is_connected():
                self._connect()
            cursor = self._connection.execute(statement, values)
            return list(cursor.fetchall()) if cursor.description else []

    def create(self) -> None:
        """Make whichever tables and index are missing."""
        if self._dialect == "sqlite":
            self.run("PRAGMA journal_mode = WAL")
        if self.run(STRAY_INDEX[self._dialect]):
            self.run("DROP INDEX IF EXISTS log_by_hour")
        for statement in (LOG, INDEX, SUMS.format(table="sums"), SUMS.format(table="shadow_sums")):
            self.run(statement)

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def _connect(self) -> None:
        if self._dialect == "sqlite":
            self._connection = sqlite3.connect(self._place, timeout=60, isolation_level=None, check_same_thread=False)
        else:
            import psycopg

            self._connection = psycopg.connect(self._place, autocommit=True, client_encoding="utf8")
        self._process = os.getpid()

    def _has_own_connection(self) -> bool:
        """A server that forks from C runs none of Python's hooks, and so leaves the parent's connection here."""
        return self._connection is not None and self._process == os.getpid()

    def _is_connected(self) -> bool:
        if not self._has_own_connection():
            return False
        if self._dialect == "postgres":
            try:
                self._connection.execute("")
            except self._connection.OperationalError:  # The server has restarted.
                return False
        return True

    def _disconnect(self) -> None:
        if self._has_own_connection():
            self._connection.close()
        self._connection = None

    @classmethod
    def _before_fork(cls) -> None:
        """Wait for running statements, and close every connection.

        A child would otherwise inherit locks that no thread releases, and SQLite would count on file locks that only
        the parent holds, which loses writes even on a new connection.
        """
        cls._held_for_fork.enter_context(cls._instances_lock)
        for db in cls._instances:
            cls._held_for_fork.enter_context(db._lock)
            db._disconnect()

    @classmethod
    def _after_fork(cls) -> None:
        cls._held_for_fork.pop_all().close()


if hasattr(os, "register_at_fork"):  # Windows does not fork.
    os.register_at_fork(
        before=Database._before_fork, after_in_parent=Database._after_fork, after_in_child=Database._after_fork
    )


def draw(chances: Mapping[str, float], seed: int, key: str) -> str:
    """The service's own rule for `sticky` keys, so a key keeps its arm as far as the chances allow."""

    def time_of(arm: str) -> float:
        bits = int.from_bytes(hashlib.sha256(f"{seed}:{key}:{arm}".encode()).digest()[:8]) >> 11
        return -math.log((1 + bits) / 2**53) / chances[arm]

    return min((arm for arm in chances if chances[arm]), key=time_of)


def stored(reward: SupportsFloat) -> float:
    if not 0 <= float(reward) <= 1:
        raise ValueError(f"A reward must be from 0 to 1, and this one is {reward}. Move and scale it into that range.")
    # PostgreSQL fails on a square that is too small for a float.
    return round(float(reward), 100)


def window_hours(segments: int, models: int) -> int:
    """Four weeks, or fewer hours where segments × models × hours would pass MOST_SUMS."""
    return min(MOST_HOURS, max(FEWEST_HOURS, MOST_SUMS // (segments * models or 1)))


def batches(sums: Mapping[str, SegmentSums], models: int, caps: int) -> list[dict[str, SegmentSums]]:
    """Deal the segments into as few requests as fit the service's default limits on a body and on work."""
    # A segment's probabilities compare each model with every other, and may be worked out again for each cap.
    work = (models * (models + 2) + 30) * (1 + caps / 8) + 20 * caps
    size = max(len(json.dumps({name: by_model})) for name, by_model in sums.items())
    most_segments = max(int(min(MOST_WORK / work, MOST_BYTES / size)), 1)
    count = math.ceil(len(sums) / most_segments)
    names = sorted(sums)
    return [{name: sums[name] for name in names[first::count]} for first in range(count)]


class HourSums(NamedTuple):
    """A row of `sums` or of `shadow_sums`."""

    hour: int
    segment: str
    model: str
    pulls: float
    reward: float
    squares: float


def out_of_silent_hours(shadow: list[HourSums], routed: list[HourSums]) -> list[HourSums]:
    """Move shadow scores on from any hour in which routed requests earned nothing at all.

    The service ignores such an hour if its rewards seem lost. One shadow score in it would hide that.
    """
    silent = {row.hour for row in routed} - {row.hour for row in routed if row.reward > 0}
    moved_to: dict[int, int] = {}
    for hour in sorted(silent, reverse=True):
        moved_to[hour] = moved_to.get(hour + 1, hour + 1)
    return [row._replace(hour=moved_to.get(row.hour, row.hour)) for row in shadow]


def in_utc(hour: int) -> str:
    return f"{datetime.fromtimestamp(hour * HOUR, UTC):%Y-%m-%d %H:%M} UTC"


class Router:
    """A reward counts if it comes within `wait` seconds. Call `refresh` before `route`.

    With `always_rewarded`, every request should get a reward, so one that gets none is left out as lost. Without it,
    such a request counts as 0, which suits clicks and sales.
    """

    def __init__(
        self,
        db: Database,
        client: Client,
        seed: int,
        wait: float,
        clock: Callable[[], float] = time.time,
        always_rewarded: bool | None = None,
    ) -> None:
        self._db = db
        self._client = client
        self._seed = seed
        self._wait = wait
        self._clock = clock
        self._always_rewarded = always_rewarded
        self._warned: set[str] = set()
        # The last hour before the window, and by segment and model, the latest hours with pulls up to that one.
        self._history: tuple[int, dict[tuple[str, str], list[HourSums]]] = (-1, {})
        # The service counts periods, and repeats itself on each refresh. The router says it once, with the hour.
        warnings.filterwarnings("ignore", f".*{IGNORED_PERIODS}", HorizonlessWarning, module=__name__)
        # By segment and then by model. The segment "" holds every request that is in no other.
        self.chances: dict[str, dict[str, float]] = {}
        self.estimates: dict[str, dict[str, Any]] = {}

    def refresh(
        self,
        models: Sequence[str],
        caps: Mapping[str, float] | None = None,
        floor: float = 0,
        segments: Iterable[object] = (),
    ) -> None:
        """Learn from the rewards so far. After any error, the router keeps its last `chances`.

        A `HorizonlessError` means that the service is down or busy. A `ValueError` is a refusal, which would repeat.
        """
        now = self._clock()
        settled = now - self._wait
        self._db.run(SETTLE, settled=settled, hour=int(settled // HOUR))
        if self._always_rewarded:
            self._warn_of_unrewarded_models(settled)
        sums, first_hours = self._read_sums({"", *map(str, segments)}, list(map(str, models)), now)
        found = {}
        try:
            for batch in batches(sums, len(models), len(caps or ())):
                reply = self._client.bandit_segments(batch, caps=caps, floor=floor)
                found.update(reply.segments)
                for warning in reply.warnings:
                    self._warn_of_an_ignored_hour(warning.detail, first_hours)
        except ApiError as error:
            # A proxy says with 408 or 429 that it is busy.
            if error.status >= 500 or error.status in (408, 429):
                raise
            raise ValueError(f"The router cannot learn until this is put right: {error}") from error
        self.chances = {name: segment.probabilities for name, segment in found.items()}
        self.estimates = {name: segment.estimates for name, segment in found.items()}

    def _read_sums(self, segments: set[str], models: list[str], now: float) -> tuple[dict[str, SegmentSums], range]:
        """Each segment's sums by period, and the first hour of each period."""
        window = window_hours(len(segments), len(models))
        oldest = int((now - self._wait) // HOUR) - window
        # Shadow scores do not wait, so they reach up to the present hour.
        newest = int(now // HOUR)
        routed = self._read(READ.format(table="sums"), oldest=oldest, newest=newest)
        shadow = self._read(READ.format(table="shadow_sums"), oldest=oldest, newest=newest)
        rows = routed + out_of_silent_hours(shadow, routed)
        first = min((row.hour for row in rows), default=newest)
        # Or else the losers of all segments would leave the window together, and be tried again as new models.
        rows += [row._replace(hour=first) for row in self._remembered(rows, oldest, min(window, REMEMBERED_HOURS))]
        end = max((row.hour + 1 for row in rows), default=first)
        # Beside routed requests with a long wait, shadow scores span several windows. Longer periods keep it small.
        first_hours = range(first, end, max((end - first) // window, 1))
        periods = len(first_hours)
        sums = {name: {model: {x: [0.0] * periods for x in SUM_NAMES} for model in models} for name in segments}
        for row in rows:
            by_model = sums.get(row.segment, sums[""])
            if row.model in by_model:
                for name in SUM_NAMES:
                    by_model[row.model][name][(row.hour - first) // first_hours.step] += getattr(row, name)
        return sums, first_hours

    def _read(self, statement: str, **values: int) -> list[HourSums]:
        return [HourSums(*row) for row in self._db.run(statement, **values)]

    def _remembered(self, in_window: list[HourSums], oldest: int, hours: int) -> list[HourSums]:
        """The rows from up to the hour `oldest` that bring each model's count of hours with pulls up to `hours`."""
        read_until, history = self._history
        if oldest != read_until:
            # Only the first refresh reads the whole table, unless the window has since grown or the clock gone back.
            if oldest < read_until:
                read_until = -1
                history = {}
            # Another thread may be reading the old one.
            history = dict(history)
            for row in self._read(READ_LATEST, oldest=read_until, newest=oldest, hours=hours):
                key = (row.segment, row.model)
                history[key] = [*history.get(key, []), row][-hours:]
            self._history = (oldest, history)
        active = {(row.segment, row.model, row.hour) for row in in_window}
        active_hours = Counter((segment, model) for segment, model, _ in active)
        remembered = []
        for key, rows in history.items():
            if (missing := hours - active_hours[key]) > 0:
                remembered += rows[-missing:]
        return remembered

    def _warn_of_unrewarded_models(self, settled: float) -> None:
        """A model that fails before its reward is sent would otherwise keep its traffic unnoticed."""
        latest = int(settled // HOUR)
        for hour in (latest - 1, latest):
            for (model,) in self._db.run(UNREWARDED, hour=hour, settled=settled):
                self._warn_once(
                    f"In the hour from {in_utc(hour)}, most requests to {model!r} got no reward, and were left out. "
                    "Check that rewards arrive, and send one for a request that fails too."
                )

    def _warn_of_an_ignored_hour(self, detail: str, first_hours: range) -> None:
        if named := re.match(IGNORED_PERIODS, detail):
            self._warn_once(f"In the hour from {in_utc(first_hours[int(named[1])])}{detail[named.end() :]}")

    def _warn_once(self, detail: str) -> None:
        if detail not in self._warned:
            self._warned.add(detail)
            warnings.warn(HorizonlessWarning("missing_sum", detail), stacklevel=2)

    def route(self, request: object, user: object = None, segment: object = "") -> str:
        """The user's id picks the model, and the request's id keys the log, so a retry gets the model that it had."""
        now = self._clock()
        chances = self.chances
        user = str(request if user is None else user)
        if not chances:
            raise RuntimeError("There are no probabilities yet. Call refresh, until it succeeds.")
        segment = str(segment) if str(segment) in chances else ""
        arm = draw(chances[segment], self._seed, user)
        row = {
            "request": str(request),
            "user": user,
            "segment": segment,
            "arm": arm,
            "probability": chances[segment][arm],
            "reward": None if self._always_rewarded else 0.0,
        }
        return str(self._db.run(SERVE, now=now, hour=int(now // HOUR), **row)[0][0])

    def reward(self, request: object, reward: SupportsFloat) -> bool:
        """False if it does not count, because the request is unknown or its wait is over."""
        value = stored(reward)
        if self._always_rewarded is None and 0 < value < 1:
            self._warn_once(
                "A request with no reward counts as 0, so one lost cost or score can misroute traffic for days. Give "
                "the router always_rewarded=True if every request should get a reward, or False if silence means 0."
            )
        settled = self._clock() - self._wait
        return bool(self._db.run(REWARD, request=str(request), reward=value, settled=settled))

    def shadow(self, model: str, reward: SupportsFloat, segment: object = "") -> None:
        """Count a score that no routed request earned, as when every model is scored. A repeat counts twice."""
        hour = int(self._clock() // HOUR)
        self._db.run(ADD, segment=str(segment), arm=str(model), hour=hour, reward=stored(reward))

    def evaluate(self, models: Sequence[str], since: float, floor: float, baseline: str | None = None) -> Evaluation:
        """What each model alone would have earned. All must have been on offer, with that floor, since then."""
        rows = self._db.run(LOGGED, since=since, settled=self._clock() - self._wait)
        if not rows:
            raise ValueError("No request since then has finished its wait. Ask later, or from an earlier time.")
        arms, probabilities, rewards, counts = ([row[place] for row in rows] for place in range(4))
        policies = {model: {model: 1} for model in models}
        return self._client.evaluate(
            arms, probabilities, rewards, policies, baseline=baseline, counts=counts, floor=floor
        )
