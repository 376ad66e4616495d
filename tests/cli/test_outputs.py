"""--out and --plot never cost the user a file."""

import os
import resource
import shutil
import subprocess
import sys
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

from horizonless.cli import main
from tests.servers import BIN
from tests.support import ROOT

TABLE = ROOT / "tests" / "tables" / "files" / "clean.csv"
OUTPUTS = [
    ("combine", "--out", "old.csv"),
    ("combine", "--out", "old.csv.gz"),
    ("combine", "--out", "old.parquet"),
    ("combine", "--plot", "old.png"),
    ("replay", "--plot", "old.svg"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, *flags, table=TABLE):
    return CliRunner().invoke(main, [command, str(table), "--outcome", "y", *flags], catch_exceptions=False)


@pytest.mark.parametrize(("command", "flag", "name"), OUTPUTS)
def test_a_full_disk_leaves_the_old_file_whole(tmp_path, command, flag, name):
    assert run(command, flag, name).exit_code == 0
    before, limits = (tmp_path / name).read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        result = run(command, flag, name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result.exit_code, "could not be written" in result.stderr) == (1, True)
    assert (os.listdir(), (tmp_path / name).read_bytes()) == ([name], before)


def test_a_kill_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "old.csv").write_text("last week")
    code = "import os; from horizonless.cli import main; os.fsync = lambda file: os.kill(os.getpid(), 9); main()"
    killed = subprocess.run([sys.executable, "-c", code, "combine", TABLE, "--out", "old.csv"], capture_output=True)
    assert (killed.returncode, (tmp_path / "old.csv").read_text()) == (-9, "last week")


def test_standard_input_is_not_overwritten(tmp_path):
    with open(shutil.copy(TABLE, "in.csv")) as file:
        done = subprocess.run([BIN / "horizonless", "combine", "-", "--out", "in.csv"], stdin=file, capture_output=True)
    assert (b"overwrite" in done.stderr, (tmp_path / "in.csv").read_bytes()) == (True, TABLE.read_bytes())


@pytest.mark.parametrize(("command", "flag", "name"), OUTPUTS[::2])
def test_no_output_is_an_input_under_another_name(command, flag, name):
    os.link(shutil.copy(TABLE, "in.csv"), name)
    assert "overwrite" in run(command, flag, name, table="in.csv").stderr


def test_two_outputs_are_two_files():
    assert "one file" in run("combine", "--out", "a.csv", "--plot", "./a.csv").stderr
    three = run("combine", "--out", "a.csv", "--scores", "b.csv", "--plot", "./a.csv")
    assert "Error: --out and --plot name one file" in three.stderr


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(tmp_path):
    (tmp_path / "real.csv").touch(0o600)
    os.symlink("real.csv", "latest.csv")
    run("combine", "--out", "latest.csv")
    assert "combined" in (tmp_path / "real.csv").read_text()
    assert (os.path.islink("latest.csv"), os.stat("real.csv").st_mode & 0o777) == (True, 0o600)


@pytest.mark.parametrize("fault", [MemoryError(), RuntimeError("can't start new thread")])
@pytest.mark.parametrize("command", ["combine", "replay"])
def test_a_table_too_large_for_memory_gets_a_message(monkeypatch, command, fault):
    monkeypatch.setattr("horizonless.tables.files.read.read_text", Mock(side_effect=fault))
    assert "not enough memory" in CliRunner().invoke(main, [command, "-"], input="y,a\n1,2\n").stderr
