"""One client or learner among threads and processes."""

import copy
import json
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from horizonless_client import ApiError, Client

BOTH_SIDES_OF_A_FORK = """
import os, sys
from horizonless_client import Client

client = Client(sys.argv[1], retries=0, timeout=10)
client.health()
child = os.fork()
rounds = range(1 + bool(child), 400, 2)
assert [client.weights([0], round).round for round in rounds] == list(rounds)
sys.exit(child and os.waitpid(child, 0)[1] and 1)
"""
FORKED_DURING_AN_UPDATE = """
import os, signal, sys, threading
from horizonless_client import Client, Learner

client, inside = Client(sys.argv[1]), threading.Event()

def step(**fields):
    if threading.current_thread() is not threading.main_thread():
        inside.set()
        threading.Event().wait()
    return client.step(**fields)

learner = Learner(step, client.step(algorithm="auto"))
threading.Thread(target=learner.update, args=([0, 1],), daemon=True).start()
inside.wait()
if os.fork():
    sys.exit(os.wait()[1] and 1)
signal.alarm(20)
learner.update([0, 1])
"""
KILLED_WHILE_SAVING = """
import os, signal, sys
from horizonless_client import Client

os.fsync = lambda descriptor: os.kill(os.getpid(), signal.SIGKILL)
Client(sys.argv[1]).learner(3).save(sys.argv[2])
"""


def test_each_side_of_a_fork_gets_its_own_replies(server):
    assert subprocess.run([sys.executable, "-c", BOTH_SIDES_OF_A_FORK, server.url]).returncode == 0


def test_a_learner_works_in_a_child_forked_during_an_update(server):
    subprocess.run([sys.executable, "-c", FORKED_DURING_AN_UPDATE, server.url], check=True)


def test_threads_lose_no_update(client, tmp_path):
    learner = client.learner(2, algorithm="exp_weights")

    def work(_):
        learner.update([0, 1])
        learner.save(tmp_path / "learner.json")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(80)))
    assert learner.round == client.load_learner(tmp_path / "learner.json").round == 81


def test_copies_of_a_learner_go_their_own_ways(client):
    learner = client.learner(["b", "a"])
    for other in (copy.copy(learner), copy.deepcopy(learner), pickle.loads(pickle.dumps(learner))):
        assert (list(other.update([0, 1])), other.round, learner.round) == (["b", "a"], 2, 1)


def test_an_error_survives_pickling(client):
    with pytest.raises(ApiError) as caught:
        client.step(algorithm="auto", round=5)
    other = pickle.loads(pickle.dumps(caught.value))
    assert (str(other), vars(other), other.expected_round) == (str(caught.value), vars(caught.value), 1)


def test_drafts_do_not_pile_up_when_saving_is_killed(server, tmp_path):
    learner, path = Client(server.url).learner(2), tmp_path / "learner.json"
    learner.save(path)
    for _ in range(3):
        killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, server.url, path])
        assert (killed.returncode, len(os.listdir(tmp_path))) == (-signal.SIGKILL, 2)
    assert json.loads(path.read_text()) == learner.state
    learner.save(path)
    assert os.listdir(tmp_path) == [path.name]


def test_learners_that_save_to_one_file_at_once_leave_it_whole(client, tmp_path):
    learners, path = [client.learner(count) for count in (2, 300)], tmp_path / "learner.json"

    def save(turn):
        learners[turn % 2].save(path)
        return json.loads(path.read_text())["experts"]

    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(save, range(60))) == {2, 300}
