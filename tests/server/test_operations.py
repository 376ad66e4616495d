"""What an operator needs: the version, request ids, the access log, and metrics that cannot fail a call."""

import json
import shutil
import socket
import subprocess
import sys
import time
from datetime import datetime

import pytest
import requests

import horizonless
import horizonless_client
from horizonless.common.operation import Operation
from horizonless.server.monitoring import metrics
from tests import servers
from tests.support import ROOT

WEIGHTS = {"strategy": {"algorithm": "anytime"}, "cumulative_losses": [0, 1], "round": 2}


def test_there_is_one_version(http):
    version = horizonless_client.__version__
    assert http.get("/healthz").json == {"status": "ok", "version": horizonless.__version__}
    assert subprocess.check_output([servers.BIN / "horizonless", "--version"], text=True).split()[-1] == version
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
    for name in ("Dockerfile", "kubernetes.yaml"):
        assert f"horizonless:{version}" in (ROOT / "service" / "deploy" / name).read_text()


@pytest.mark.parametrize("path", ["/v1/weights", "/v1/combine/table", "/healthz", "/nowhere"])
def test_an_id_is_echoed_short_and_printable(http, path):
    for method in (http.get, http.post):
        assert method(path, headers={"X-Request-ID": "é\ta" + "b" * 200}).headers["X-Request-ID"] == "a" + "b" * 127
        assert "X-Request-ID" not in method(path).headers


def test_a_fault_is_logged_with_its_id(http, monkeypatch, caplog):
    monkeypatch.setattr(Operation, "finish", lambda *_: 1 / 0)
    assert http.post("/v1/weights", json=WEIGHTS, headers={"X-Request-ID": "abc"}).status_code == 500
    assert '/v1/weights failed, request_id "abc": ZeroDivisionError' in caplog.text


def logged(server, count):
    """A line is written after its reply."""
    for _ in range(200):
        if len(lines := [json.loads(x) for x in server.log.splitlines() if x.startswith("{")]) >= count:
            break
        time.sleep(0.01)
    return lines


def test_a_failed_call_is_found_in_the_access_log_by_its_id():
    with servers.horizonless("--workers", "1", "--parts", "core", "--access-log") as server:
        requests.post(f"{server.url}/v1/weights?secret", json=WEIGHTS, headers={"X-Request-ID": 'a"b %s'}, timeout=9)
        with horizonless_client.Client(server.url) as client, pytest.raises(horizonless_client.ApiError) as caught:
            client.weights([0, 9], round=2)
        too_long = requests.get(server.url, headers={"X": "x" * 9000}, timeout=9)
        by_id = {line.pop("request_id"): line for line in logged(server, 4)}
    good, bad = by_id['a"b %s'], by_id[caught.value.request_id]
    assert (good["method"], good["path"], good["status"], good["duration_ms"] > 0) == ("POST", "/v1/weights", 200, True)
    assert datetime.fromisoformat(good["time"]).utcoffset().total_seconds() == 0
    assert (bad["status"], bad["code"], by_id[too_long.headers["X-Request-ID"]]["status"]) == (
        422,
        "impossible_state",
        431,
    )


def test_the_log_has_the_path_as_sent_and_the_id_of_a_malformed_request():
    requests_and_paths = {
        "GET /caf%C3%A9%2F%41?secret HTTP/1.1": "/caf%C3%A9%2F%41",
        "GET http://user:secret@x/healthz HTTP/1.1": "/healthz",
        "POST /v1/weights HTTP/1.1\r\nContent-Length: x": None,
    }
    with servers.horizonless("--workers", "1", "--parts", "core", "--access-log") as server:
        for number, start in enumerate(requests_and_paths):
            with socket.create_connection(("127.0.0.1", server.port), timeout=9) as connection:
                connection.sendall(f"{start}\r\nHost: x\r\nX-Request-ID: {number}\r\n\r\n".encode())
                assert f"X-Request-ID: {number}\r\n".encode() in connection.recv(9999)
        paths = {line["request_id"]: line["path"] for line in logged(server, 4)}
    assert [paths[number] for number in "012"] == list(requests_and_paths.values())


@pytest.mark.parametrize("is_blocked", [False, True])
def test_calls_go_on_when_the_metrics_folder_is_lost(is_blocked):
    with servers.horizonless("--workers", "1", "--parts", "core") as server:
        (folder,) = server.log_path.parent.glob("horizonless-metrics-*")
        shutil.rmtree(folder)
        if is_blocked:
            folder.touch()
        assert [requests.post(f"{server.url}/v1/weights", json=WEIGHTS, timeout=9).status_code for _ in "ab"] == [
            200
        ] * 2
        assert servers.answered(server, "/v1/weights").total() == (0 if is_blocked else 2)
        assert server.log.count("Calls are not counted") == is_blocked


def test_counts_outlive_their_folder():
    with servers.horizonless("--workers", "1", "--parts", "core") as server:
        for _ in range(2):
            requests.post(f"{server.url}/v1/weights", json=WEIGHTS, timeout=9)
            for folder in server.log_path.parent.glob("horizonless-metrics-*"):
                shutil.rmtree(folder)
        assert (servers.answered(server, "/v1/weights").total(), "were deleted" in server.log) == (2, True)


def test_no_file_for_metrics_is_mapped_on_a_full_disk(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    monkeypatch.setattr(shutil, "disk_usage", lambda path, real=shutil.disk_usage: real(path)._replace(free=0))
    metrics.record("on a full disk", "none", 200, 0)
    assert "Calls are not counted" in caplog.text


@pytest.mark.parametrize("command", ["combine", "replay"])
def test_the_commands_limit_pyarrows_threads(tmp_path, command):
    (path := tmp_path / "t.csv").write_text("y,a,b\n1,2,3\n2,3,1\n3,2,4\n")
    run = f"main({[command, str(path), '--outcome', 'y']}, standalone_mode=False)"
    code = f"import pyarrow as pa; pa.set_cpu_count(64); from horizonless.cli import main; {run}; print(pa.cpu_count())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split()[-1] == "4"
