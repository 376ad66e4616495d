"""States that a release returned, with the answers that they must keep giving. Add samples; never edit one."""

import copy
import json
from pathlib import Path

import pytest

import horizonless
from horizonless.learners.kernels.verdicts import ASIDE
from tests.support import DEFAULT_STRATEGIES, EVERY_LEARNER, close_to, paths, refusal, stored

FILES = sorted(Path(__file__).parent.glob("stored-states-*.jsonl"), key=lambda file: file.stem)
SAMPLES = [json.loads(line) for file in FILES for line in file.read_text().splitlines()]
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["state"]["strategy"]["algorithm"])


def test_every_kind_of_memory_has_a_sample():
    """The strategies of the core all keep the same memory, so a new one needs no sample."""
    sampled = {sample["state"]["strategy"]["algorithm"] for sample in SAMPLES}
    memories = [sample["state"]["memory"].keys() for sample in SAMPLES]
    for strategy in EVERY_LEARNER:
        assert horizonless.step(strategy=strategy, experts=2)["state"]["memory"].keys() in memories
        assert strategy in DEFAULT_STRATEGIES or strategy["algorithm"] in sampled


@each_sample
@pytest.mark.parametrize("store", [copy.deepcopy, stored])
def test_a_stored_state_keeps_its_answer(sample, store):
    reply = horizonless.step(state=store(sample["state"]), **sample["request"])
    for field, expected in sample["reply"].items():
        assert reply[field] == close_to(expected), field


@each_sample
def test_a_state_opens_whole(sample):
    opened = horizonless.step(state=stored(sample["state"]), **sample["opening"])["state"]
    migrated = {"version": 4, "feeds": opened["feeds"]} if sample["state"]["version"] == 3 else {}
    assert opened == sample["state"] | migrated


@pytest.mark.parametrize("sample", [sample for sample in SAMPLES if sample["state"]["version"] == 3])
def test_the_feeds_of_version_3_keep_what_they_knew(sample):
    old = sample["state"]["feeds"]
    opened = horizonless.step(state=sample["state"])["state"]
    new = opened["feeds"]
    assert [new[name] for name in ("largest_distances", "error_scales", "latest", "last_forecasts")] == [
        old[name] for name in ("peaks", "errors", "outcomes", "last")
    ]
    assert [bool(int(verdict) & ASIDE) for verdict in new["verdicts"]] == [credit < 0 for credit in old["credits"]]
    assert horizonless.step(state=opened, **sample["request"]) == horizonless.step(
        state=sample["state"], **sample["request"]
    )


@each_sample
def test_a_damaged_state_is_invalid_state_or_still_works(sample):
    for *parents, key in paths(sample["state"]):
        for damage in ("delete", "text", float("nan"), -1, 1e308, [], {}, None):
            state = node = copy.deepcopy(sample["state"])
            for parent in parents:
                node = node[parent]
            if damage == "delete":
                del node[key]
            else:
                node[key] = damage
            try:
                horizonless.step(state=state, **sample["opening"])
            except horizonless.Refusal as refused:
                code = refused.code
            else:
                code = None
            assert code == "invalid_state" or (code is None and damage == damage), (parents, key, damage)


def test_a_strange_key_in_the_memory_is_invalid_state():
    assert (
        refusal(horizonless.step, state=SAMPLES[0]["state"] | {"memory": {"\0": {"a": ["x"]}}}).code == "invalid_state"
    )


def test_a_later_version_is_refused_by_name():
    refused = refusal(horizonless.step, state=SAMPLES[0]["state"] | {"version": 5})
    assert (refused.code, refused.errors[0][0]) == ("invalid_state", "/state/version")
