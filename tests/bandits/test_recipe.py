"""The guide's recipe, on SQLite and on the PostgreSQL that TEST_POSTGRES_URL names."""

import ctypes
import json
import math
import os
import re
import shutil
import signal
import subprocess
import threading
import traceback
import uuid
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from unittest.mock import Mock

import numpy as np
import psycopg
import pytest

import horizonless
from horizonless.bandits.routes.segments import SEGMENTS
from horizonless_client import ApiError, HorizonlessWarning
from tests.benchmarks.largest import estimate
from tests.contract.checked_client import CHECKED_PYTHON
from tests.drills import traffic
from tests.drills.traffic import EXAMPLES, HOUR
from tests.support import ROOT


@pytest.fixture
def recipe():
    return traffic.recipe()


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def place(request, tmp_path):
    if request.param == "SQLite":
        yield str(tmp_path / "traffic.db")
        return
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("There is no PostgreSQL: TEST_POSTGRES_URL is not set. .ci/run starts one.")
    with traffic.new_schema(url) as in_schema:
        yield in_schema


@pytest.fixture
def db(recipe, place):
    with closing(recipe.Database(place)) as opened:
        opened.create()
        yield opened


def check_the_story(shares, intervals):
    first, second, third = shares
    assert max(first, key=first.get) == "medium"
    assert (max(second, key=second.get), 0.05 < second["canary"] < 0.115, second["medium"] < 0.3) == (
        "large",
        True,
        True,
    )
    assert ("small" not in third, third["canary"] > 0.85) == (True, True)
    for model, truth in {"medium": 0.4, "large": 0.62, "canary": 0.8}.items():
        assert intervals[model][0] < truth < intervals[model][1]


def test_processes_share_one_game_and_lose_no_reward(server, place, db):
    command = [*CHECKED_PYTHON, EXAMPLES / "live_traffic.py", place, "--url", server.url, "--requests", "100"]
    command += ["--processes", "2"]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    served, accepted = map(int, re.search(r"Served (\d+) .* to (\d+)", printed).groups())
    assert db.run("SELECT sum(pulls), sum(reward), sum(squares) FROM sums") == [(served, accepted, accepted)]
    days = re.findall(r"Day \d:(.*)", printed)
    shares = [{arm: int(share) / 100 for arm, share in re.findall(r"(\w+) (\d+)%", day)} for day in days]
    intervals = {
        arm: (float(low), float(high)) for arm, low, high in re.findall(r"(\w+) +(\S+) to (\S+)\n", printed)[-3:]
    }
    check_the_story(shares, intervals)


def test_rewards_that_come_twice_late_never_or_broken(recipe, db, client):
    now = 1_800_000_000.0
    router = recipe.Router(db, client, seed=1, wait=600, clock=lambda: now, always_rewarded=False)
    router.refresh(["a"], {}, 0)
    assert [router.route(request) for request in ("twice", "late", "never", "broken")] == ["a"] * 4
    router.refresh(["b"], {}, 0)
    assert (router.route("twice"), db.run("SELECT * FROM sums")) == ("a", [])
    for reward in (0.25, Decimal("0.5"), np.float32(0.5)):
        assert router.reward("twice", reward)
    for broken in (math.nan, math.inf, -1, 2):
        with pytest.raises(ValueError, match="must be from 0 to 1"):
            router.reward("broken", broken)
    now += 601
    assert (router.reward("late", 1), router.reward("unknown", 1)) == (False, False)
    for _ in range(2):
        router.refresh(["a", "b"], {}, 0)
        assert db.run("SELECT arm, pulls, reward, squares FROM sums") == [("a", 4, 0.5, 0.25)]


def test_lost_costs_are_left_out_and_move_no_traffic(recipe, db, client):
    now = 0.0
    router = recipe.Router(db, client, seed=1, wait=1, clock=lambda: now, always_rewarded=True)
    costs = {"a": 0.0002, "b": 0.0003}
    noise = np.random.default_rng(0)
    for hour in range(6):
        now = hour * HOUR
        router.refresh(["a", "b"], segments="xy")
        for count in range(40):
            model = router.route((hour, count), segment="xy"[count % 2])
            is_lost = hour == 4 and count % 2 == 0
            if not is_lost:
                router.reward((hour, count), 1 - costs[model] * noise.uniform(0.5, 1.5))
    now += HOUR
    router.refresh(["a", "b"], segments="xy")
    assert db.run("SELECT sum(pulls) FROM sums") == [(220,)]
    assert router.chances["x"]["a"] > 0.95
    with warnings.catch_warnings(action="ignore"):
        assert router.evaluate(["a"], since=0, floor=0).rows == 220


def test_a_model_that_gets_no_rewards_is_reported_once(recipe, db, client):
    now = 0.0
    router = recipe.Router(db, client, seed=1, wait=1, clock=lambda: now, always_rewarded=True)
    router.refresh(["a"])
    for request in range(10):
        router.route(request)
    now += HOUR
    with pytest.warns(HorizonlessWarning, match="1970-01-01 00:00 UTC, most requests to 'a' got no reward") as caught:
        [router.refresh(["a"]) for _ in range(2)]
    assert len(caught) == 1


def test_a_score_asks_what_a_missing_reward_means(recipe, db):
    with pytest.warns(HorizonlessWarning, match="always_rewarded"):
        recipe.Router(db, None, seed=1, wait=1).reward("request", 0.9998)


def test_an_hour_of_lost_clicks_is_ignored_beside_shadow_scores_and_named_once(recipe, db, client):
    now = 0.0
    add = "INSERT INTO sums VALUES ('', :arm, :hour, :pulls, :clicks, :clicks)"
    with warnings.catch_warnings(record=True, action="always") as caught:
        router = recipe.Router(db, client, seed=1, wait=0, clock=lambda: now)
        for hour in range(9):
            now = hour * HOUR
            db.run(add, arm="a", hour=hour, pulls=100, clicks=0 if hour == 5 else 80)
            db.run(add, arm="b", hour=hour, pulls=4, clicks=0 if hour == 5 else 1)
            router.shadow("b", 1)
            router.refresh(["a", "b"])
            assert router.chances[""]["a"] > 0.9
    (warning,) = caught
    assert "In the hour from 1970-01-01 05:00 UTC" in str(warning.message)


def test_a_loser_is_remembered_after_its_pulls_leave_the_window(recipe, db, client):
    add = "INSERT INTO sums VALUES ('', :arm, :hour, 100, :clicks, :clicks)"
    db.run(add, arm="loser", hour=0, clicks=10)
    for hour in range(recipe.MOST_HOURS + 50):
        db.run(add, arm="best", hour=hour, clicks=80)
    spy = Mock(wraps=client)
    router = recipe.Router(db, spy, seed=1, wait=0, clock=lambda: hour * HOUR)
    # The window moves past the loser's hour, moves on, and goes back.
    for hours_later in (-1, 0, 40, 10):
        hour = recipe.MOST_HOURS + hours_later
        router.refresh(["best", "loser"])
        sent = spy.bandit_segments.call_args.args[0][""]
        assert sent["best"]["pulls"] == [100] * recipe.MOST_HOURS
        assert sent["loser"]["pulls"][0] == 100
        assert router.chances[""]["best"] > 0.9


def test_shadow_sums_add_at_once_in_double_precision_and_refuse_a_nan(recipe, db, place):
    def add(reward):
        with closing(recipe.Database(place)) as own:
            for _ in range(50):
                recipe.Router(own, None, 1, 0, lambda: 5 * HOUR).shadow("a", reward)

    db.run("INSERT INTO shadow_sums VALUES ('', 'a', 5, 16777216, 0, 0)")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, [0.5] * 4 + [math.exp(-400)]))
    for broken in (math.nan, 1.5, -0.5):
        with pytest.raises(ValueError, match="must be from 0 to 1"):
            add(broken)
    assert db.run("SELECT pulls, reward, squares FROM shadow_sums") == [(16777216 + 250, 100, 50)]


def test_shadow_traffic_follows_a_change_of_the_best(recipe, db, client):
    router = recipe.Router(db, client, seed=1, wait=0, clock=lambda: 100 * HOUR)
    add = "INSERT INTO shadow_sums VALUES ('', :arm, :hour, 200, :sum, :sum)"
    for hour in range(100):
        for arm, mean in {"a": 0.7 if hour < 95 else 0.5, "b": 0.6}.items():
            db.run(add, arm=arm, hour=hour, sum=200 * mean)
    router.refresh(["a", "b"], {}, 0)
    assert router.chances[""]["b"] > 0.95


def test_segments_are_routed_apart_and_any_other_has_the_chances_of_a_new_one(recipe, db, client):
    now = 0.0
    router = recipe.Router(db, client, seed=1, wait=1, clock=lambda: now)
    for hour in range(4):
        now = hour * HOUR
        router.refresh(["a", "b"], segments=["dé", 7])
        for count in range(60):
            segment, best = [("dé", "a"), (7, "b")][count % 2]
            router.reward(100 * hour + count, router.route(100 * hour + count, segment=segment) == best)
    assert (router.chances["dé"]["a"] > 0.99, router.estimates["7"]["b"].low > 0.8) == (True, True)
    router.route("new", segment="pl")
    assert db.run("SELECT segment FROM log WHERE request = 'new'") == [("",)]


def test_a_user_keeps_a_model_until_it_is_retired_and_is_one_row_of_an_experiment(recipe, db, client):
    now = 0.0
    router = recipe.Router(db, client, seed=1, wait=100, clock=lambda: now)
    router.refresh(["a", "b"], floor=0.5)
    for visit in range(3):
        now += 1
        served = [router.route(f"{user}-{visit}", user) for user in range(80)]
        assert all(router.reward(f"{user}-{visit}", (x == "b") or math.exp(-400)) for user, x in enumerate(served))
    assert db.run("SELECT count(*) FROM (SELECT DISTINCT user_id, arm FROM log) AS pairs") == [(80,)]
    now += 100
    found = router.evaluate(["a", "b"], since=0, floor=0.5, baseline="a")
    assert (found.rows, found.policies["b"].lift.verdict) == (80, "better")
    router.refresh(["a"])
    assert db.run("SELECT sum(reward) FROM sums") == [(3 * served.count("b"),)]
    assert {router.route(f"{user}-later", user) for user in range(9)} == {"a"}


def test_postgres_may_restart_hold_bytes_and_go_by_its_short_name(recipe, client):
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("There is no PostgreSQL: TEST_POSTGRES_URL is not set. .ci/run starts one.")
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')} ENCODING SQL_ASCII TEMPLATE template0")
        place = f"{url.replace('postgresql:', 'postgres:')}{'&' if '?' in url else '?'}dbname={name}"
        with closing(recipe.Database(place)) as db:
            db.create()
            router = recipe.Router(db, client, seed=1, wait=0)
            for _ in range(20):
                router.shadow("é", 1)
                router.shadow("b", 0)
            admin.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name])
            router.refresh(["é", "b"])
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    assert router.chances[""]["é"] > 0.99


def start_child(work, fork=os.fork):
    """A real fork, whose exit status says whether `work` raised. A child that hangs is ended by its alarm."""
    if child := fork():
        return child
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        work()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def statuses(children):
    return [os.waitpid(child, 0)[1] for child in children]


def serve_one_model(router, model, requests=60):
    router.chances = {"": {model: 1}}
    for count in range(requests):
        assert router.route(f"{model}-{count}") == model
        assert router.reward(f"{model}-{count}", 1)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning", "ignore::ResourceWarning")
@pytest.mark.parametrize("fork", [os.fork, ctypes.PyDLL(None).fork], ids=["from Python", "from C"])
def test_forked_processes_each_get_their_own_answers(recipe, db, fork):
    router = recipe.Router(db, None, seed=1, wait=600)
    serve_one_model(router, "before")
    children = [start_child(lambda model=model: serve_one_model(router, model), fork) for model in "abc"]
    serve_one_model(router, "parent")
    assert statuses(children) == [0, 0, 0]
    served = dict(db.run("SELECT arm, sum(reward) FROM log WHERE substr(request, 1, length(arm)) = arm GROUP BY arm"))
    assert served == dict.fromkeys(["before", "parent", *"abc"], 60)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_fork_beside_a_thread_that_is_using_the_database(recipe, db):
    done = threading.Event()

    def keep_reading():
        while not done.wait(1e-4):
            db.run("WITH RECURSIVE n(x) AS (SELECT 1 UNION SELECT x + 1 FROM n WHERE x < 5000) SELECT max(x) FROM n")

    router = recipe.Router(db, None, seed=1, wait=600)
    with ThreadPoolExecutor(1) as pool:
        reading = pool.submit(keep_reading)
        children = [start_child(lambda model=model: serve_one_model(router, model, 3)) for model in "abcd"]
        done.set()
        reading.result()
    assert statuses(children) == [0] * 4


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_loses_no_write_when_its_parent_closes_the_database(recipe, db):
    router = recipe.Router(db, None, seed=1, wait=600)
    serve_one_model(router, "parent", 5)
    has_begun, has_closed = os.pipe(), os.pipe()

    def serve_on_both_sides():
        serve_one_model(router, "early", 5)
        os.write(has_begun[1], b".")
        os.read(has_closed[0], 1)
        serve_one_model(router, "late", 5)

    child = start_child(serve_on_both_sides)
    os.close(has_begun[1])
    os.read(has_begun[0], 1)
    db.close()
    os.write(has_closed[1], b".")
    assert statuses([child]) == [0]
    for end in (has_begun[0], *has_closed):
        os.close(end)
    assert db.run("SELECT count(*) FROM log") == [(15,)]


def test_a_preloaded_app_credits_every_reward_to_the_model_that_was_served(server, place):
    report = traffic.run_under_gunicorn(server.url, place, hours=6, requests_an_hour=48)
    assert (report.served, report.miscredited, report.wrong_sums) == (288, 0, 0)


def test_a_thousand_segments_of_ten_models_go_on_learning(recipe, server, tmp_path):
    with closing(recipe.Database(str(tmp_path / "traffic.db"))) as db:
        assert traffic.share_of_the_best(server.url, db, segments=1000, models=10, refreshes=1) > 0.9


@pytest.mark.parametrize(("are_capped", "name_length"), [(False, 2), (True, 2), (False, 300)])
@pytest.mark.parametrize(("segments", "models"), traffic.CORNERS)
def test_each_request_fits_the_default_limits(recipe, segments, models, are_capped, name_length):
    """With the longest numbers that a sum can have, and with as many periods as a long wait gives."""
    periods = 2 * recipe.window_hours(segments + 1, models) - 1
    longest = {"pulls": 12345678.0, "reward": 1.2345678901234567e-05, "squares": 1.2345678901234567e-15}
    arm = {field: [value] * periods for field, value in longest.items()}
    by_model = {f"{model:é>{name_length}}": arm for model in range(models)}
    caps = dict.fromkeys(list(by_model)[1:], 0.5 / models) if are_capped else {}
    sums = {f"{segment:é>{name_length}}": by_model for segment in range(segments + 1)}
    batches = recipe.batches(sums, models, len(caps))
    assert sorted(name for batch in batches for name in batch) == sorted(sums)
    for batch in (batches[0], batches[-1]):
        assert estimate(SEGMENTS, {"segments": batch, "caps": caps}) is not None


def test_a_refusal_is_not_raised_as_an_outage_is(recipe, db, client):
    router = recipe.Router(db, client, seed=1, wait=600)
    router.refresh(["a", "b"])
    with pytest.raises(ValueError, match=r"cannot learn.*'retired'"):
        router.refresh(["a"], caps={"retired": 0.1})
    assert router.chances == {"": {"a": 0.5, "b": 0.5}}
    for status in (429, 503):
        busy = Mock(**{"bandit_segments.side_effect": ApiError(status, {"code": "http_error", "detail": "Busy"})})
        with pytest.raises(ApiError):
            recipe.Router(db, busy, seed=1, wait=600).refresh(["a"])


@pytest.mark.parametrize("wait", [0, 6 * HOUR, 2000 * HOUR])
def test_shadow_scores_and_routed_requests_both_count(recipe, db, client, wait):
    now = 0.0
    spy = Mock(wraps=client)
    router = recipe.Router(db, spy, seed=1, wait=wait, clock=lambda: now)
    for hour in range(8):
        now = hour * HOUR
        router.refresh(["a"])
        for count in range(5):
            router.route(f"{hour}-{count}")
            router.shadow("a", 1, segment="not named")
    now += wait
    router.shadow("a", 1)
    router.refresh(["a"])
    sent = spy.bandit_segments.call_args.args[0][""]["a"]
    assert (sum(sent["pulls"]), sum(sent["reward"])) == (81, 41)
    assert len(sent["pulls"]) < 2 * recipe.MOST_HOURS


def test_a_process_whose_clock_runs_ahead_hides_no_request(recipe, db, client):
    for hour in (900, 5):
        router = recipe.Router(db, client, seed=1, wait=0, clock=lambda hour=hour: hour * HOUR)
        router.refresh(["a"])
        router.route(hour)
        router.refresh(["a"])
    assert db.run("SELECT hour, pulls FROM sums ORDER BY hour") == [(5, 1), (900, 1)]


def test_a_new_log_gets_its_index_after_the_old_one_is_renamed(db, place):
    db.run("ALTER TABLE log RENAME TO old_log")
    for _ in range(2):
        db.create()
    indexed = "SELECT tbl_name FROM sqlite_master WHERE sql LIKE '%(hour)'"
    if "://" in place:
        indexed = "SELECT tablename FROM pg_indexes WHERE schemaname = current_schema() AND indexdef ~ '[(]hour[)]'"
    assert db.run(indexed) == [("log",)]


def test_drawing_locally_gives_what_the_service_does(recipe):
    keys, arms = list(map(str, range(300))), {"z": {"pulls": 4, "reward": 3}, "é": {}, "B": {"pulls": 1e6}, "a": {}}
    reply = horizonless.bandit(strategy={"algorithm": "thompson"}, arms=arms, seed=7, keys=keys, sticky=True)
    assert [recipe.draw(reply["probabilities"], 7, key) for key in keys] == [x["action_name"] for x in reply["choices"]]


@pytest.mark.skipif(shutil.which("node") is None, reason="node is not installed")
def test_the_javascript_loop(server):
    printed = subprocess.check_output(["node", EXAMPLES / "live_traffic.mjs", server.url], text=True)
    *days, policies = map(json.loads, printed.splitlines())
    shares = [{arm: count / sum(day.values()) for arm, count in day.items()} for day in days]
    check_the_story(shares, {model: (each["low"], each["high"]) for model, each in policies.items()})
