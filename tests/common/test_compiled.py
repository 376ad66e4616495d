"""What compiling must not break. Each case needs a process of its own."""

import os
import subprocess
import sys

import numpy as np
import pytest

from horizonless.learners.kernels.best_switching import one_more_run
from tests.support import ROOT

# Requests in other shapes than the examples that warm the server up.
UNLIKE_THE_EXAMPLES = """
import numpy as np, horizonless
from numba.core import event
from horizonless.server.parts import warm_up
from horizonless.learners.routes.replay import ReplayOptions

warm_up()
table = np.asfortranarray(np.arange(1, 13).reshape(4, 3) / 20, dtype=np.float32)
table.flags.writeable = False
with event.install_recorder("numba:compile") as compiled:
    for algorithm in ("auto", "ml_poly", "adahedge"):
        strategy = {"algorithm": algorithm}
        horizonless.replay(strategies=[strategy], losses=table, delay=1)
        ReplayOptions(strategies=[strategy]).backtest(np.eye(3), np.eye(3)[:, 0]).run()
        horizonless.replay(strategies=[strategy], losses=table[:, :1], update_every=3)
        for loss in ({"type": "log"}, {"type": "pinball", "quantile": 0.5}):
            horizonless.replay(strategies=[strategy], forecasts=table, outcomes=table[:, 0], loss=loss)
            issued = horizonless.step(strategy=strategy, loss=loss, next_forecasts={"a": 0.2, "b": 0.4}, ticket=True)
            late = [{"ticket": issued["ticket"], "outcome": 1}] * 2
            horizonless.step(state=horizonless.step(state=issued["state"], observations=late)["state"], remove=["a"])
    for losses in (table, table[:, :1], table[:1]):
        horizonless.replay(strategies=[{"algorithm": "fixed_share"}], losses=losses, switches=2, delay=1)
    columns = {"a": table[:, 0], "b": table[:, 1], "y": table[:, 2], "unique_id": [1, 1, 2, 2], "ds": [1, 2, 1, 2]}
    for options in ({"intervals": [80], "weights": True}, {"loss": "absolute", "prior": {"a": 2}}, {"experts": ["a"]}):
        horizonless.combine(columns, champion="a", **options)
        untimed = {name: [*x] * 9 for name, x in columns.items() if name != "ds"}
        horizonless.local_client().combine(untimed, time=None, **options)
    horizonless.combine(columns | {"level": [0.1, 0.1, 0.9, 0.9]}, level="level", group="unique_id")
assert not compiled.buffer, compiled.buffer[0][1].data
"""


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_no_request_compiles_once_the_kernels_are_loaded():
    python("-c", UNLIKE_THE_EXAMPLES)


def test_the_tests_would_see_a_kernel_leave_its_arrays():
    with pytest.raises(IndexError):
        one_more_run(np.zeros((3, 2)), np.zeros(4), np.zeros(4), np.zeros((2, 2), dtype=np.int64))


# The least that compiles: one small kernel.
COMMAND = """
import numpy as np
from horizonless.cli.waiting import compiling_announced
with compiling_announced():
    from horizonless.learners.replay.best_switching import best_sequence
    print(best_sequence(np.eye(2), 1))
"""


def test_with_nowhere_to_cache_the_command_compiles_and_names_the_setting(tmp_path):
    (file := tmp_path / "losses.csv").write_text("a,b\n0,1\n")
    done = python(
        *("-c", "from horizonless.cli import main; main()", "replay", file, "--algorithm", "fixed_share"),
        NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator",
        NUMBA_CACHE_DIR=str(file / "under-a-file"),
    )
    assert [done.stderr.count(each) for each in ("Compiling", "Later runs", "Set NUMBA_CACHE_DIR")] == [1, 0, 1]
    assert "Final weights" in done.stdout


def test_a_full_disk_or_a_damaged_cache_only_makes_it_compile_again(tmp_path):
    def run(code=COMMAND):
        # On a full disk, Python 3.11 leaves bytecode that is cut short, and fails on it ever after.
        done = python("-B", "-c", code, NUMBA_CACHE_DIR=str(tmp_path))
        assert done.stdout == "[1 0]\n"
        return done.stderr

    assert "not kept: File too large" in run(
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))" + COMMAND
    )
    assert "not kept" not in run()
    for ending in ("nbi", "nbc"):
        (damaged,) = tmp_path.rglob(f"*.{ending}")
        damaged.write_bytes(b"")
        assert "Compiling" in run()
    assert run() == ""
