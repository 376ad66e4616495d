"""Retries and time-outs, against a server that misbehaves on cue."""

import json
import pickle
import shutil
import ssl
import subprocess
import threading
import time
import traceback
from email.utils import formatdate
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

import horizonless
from horizonless_client import ApiError, Client, TransportError, http_transport
from tests.servers import free_port


def failure(status, body=b"<html>", header=b""):
    return b"HTTP/1.1 %d Failed\r\n%bContent-Length: %d\r\n\r\n%b" % (status, header, len(body), body)


OK = failure(200, b'{"strategy": {}, "round": 1, "probabilities": [1.0], "newer": 12}')
DROPPED, CUT_SHORT, HANG, STALLED = b"", OK[:-5], None, OK[:-6]
NOW = 1_800_000_000
BUSY = failure(503, b'{"code": "busy", "detail": "Later."}', b"Retry-After: 7\r\n")


@pytest.fixture
def mock(monkeypatch):
    """Plays `replies` in order, and records each caller's port and each wait."""
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            server.ports.append(self.client_address[1])
            reply = server.replies.pop(0)
            self.wfile.write(reply or b"")
            if reply in (HANG, STALLED):
                released.wait(60)
            self.close_connection = reply in (DROPPED, CUT_SHORT, HANG, STALLED)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.ports, server.waits, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(http_transport.time, "sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        released.set()
        server.shutdown()


def call(mock, *replies, **options):
    mock.replies = list(replies)
    with Client(mock.url, **options) as client:
        return client.weights([0], 1).probabilities


def test_passing_faults_are_retried_with_growing_waits(mock):
    assert call(mock, DROPPED, CUT_SHORT, failure(502), failure(504), OK, backoff=1) == [1]
    assert [2**n / 2 <= wait <= 2**n for n, wait in enumerate(mock.waits)] == [True] * 4


def test_retry_after_is_honoured_until_the_retries_run_out(mock):
    with pytest.raises(ApiError) as caught:
        call(mock, BUSY, BUSY, BUSY, retries=2)
    assert (caught.value.status, caught.value.code, caught.value.detail) == (503, "busy", "Later.")
    assert [wait >= 7 for wait in mock.waits] == [True, True]
    assert len(set(mock.ports)) == 3


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("5.5", 5.5),
        (formatdate(NOW + 20, usegmt=True), 20),
        (time.asctime(time.gmtime(NOW + 20)), 20),
        (formatdate(NOW - 20, usegmt=True), 0),
        ("9" * 5000, 60),
        ("-3", 0),
        ("nan", 0),
    ],
    ids=["a fraction", "a date", "a date with no zone", "a past date", "past the limit", "negative", "no number"],
)
def test_every_form_of_retry_after_is_honoured_up_to_a_minute(mock, monkeypatch, header, seconds):
    monkeypatch.setattr(http_transport.time, "time", lambda: NOW)
    assert call(mock, failure(503, header=f"Retry-After: {header}\r\n".encode()), OK, backoff=0) == [1]
    assert mock.waits == [seconds]


@pytest.mark.parametrize("credentials", ["user:hush@", "hush@"])
def test_a_key_beside_credentials_in_the_url_is_refused(credentials):
    with pytest.raises(ValueError, match="only one") as caught:
        Client(f"http://{credentials}127.0.0.1:1", api_key="hush")
    assert "hush" not in str(caught.value)


def test_an_unreadable_table_keeps_its_cause(mock):
    mock.replies = [failure(200, b"<html>")]
    with Client(mock.url) as client, pytest.raises(TransportError, match=r"pyarrow .* Parquet") as caught:
        client.combine({"y": [1], "a": [2]})
    assert caught.value.__cause__ is not None


def test_a_pyarrow_that_cannot_read_the_reply_is_not_used(mock, monkeypatch):
    monkeypatch.setattr("pyarrow.__version__", "19.0.0")
    mock.replies = [failure(200, b"<html>")]
    with Client(mock.url) as client, pytest.raises(TransportError, match="JSON"):
        client.combine({"y": [1], "a": [2]})


@pytest.mark.parametrize("status", [301, 404, 500])
def test_other_failures_are_not_retried(mock, status):
    with pytest.raises(ApiError) as caught:
        call(mock, failure(status), OK)
    assert (caught.value.status, caught.value.code) == (status, "http_error")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (HANG, "timed out"),
        (STALLED, "timed out"),
        (failure(200), "JSON"),
        (failure(200, b"[]"), "JSON object"),
        (failure(200, b'{"strategy": {}, "round": 1}'), "no field 'probabilities'"),
    ],
)
def test_no_usable_reply_is_not_retried_and_names_its_cause(mock, reply, cause):
    with pytest.raises(TransportError, match=cause):
        call(mock, reply, OK, timeout=0.2)


def test_a_reply_may_lack_what_older_servers_do_not_send(mock):
    reply = horizonless.step(strategy={"algorithm": "auto"}, experts=2)
    del reply["warnings"]
    mock.replies = [failure(200, json.dumps(reply).encode())]
    with Client(mock.url) as client:
        step = client.step(algorithm="auto")
    assert (step.warnings, step.ticket, step.action, step.round) == ([], None, None, 1)


@pytest.mark.skipif(shutil.which("openssl") is None, reason="openssl is not installed")
def test_a_bad_certificate_is_not_retried(mock, tmp_path):
    pem, context = tmp_path / "self-signed.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
    subprocess.run([*command, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context.load_cert_chain(pem)
    accept = mock.get_request
    mock.get_request = lambda: (context.wrap_socket((pair := accept())[0], server_side=True), pair[1])
    with pytest.raises(TransportError, match="certificate"):
        Client(mock.url.replace("http", "https")).health()
    assert mock.waits == []


def test_one_connection_serves_many_calls(mock):
    mock.replies = [OK] * 3
    with Client(mock.url) as client:
        for _ in range(3):
            client.weights([0], 1)
    assert len(set(mock.ports)) == 1


@pytest.mark.parametrize("key", ["hush-hush", "hush-hush\n"])
def test_the_key_is_never_printed(key):
    shown = []

    def fail():
        client = Client(f"http://127.0.0.1:{free_port()}", api_key=key, retries=0)
        shown.append(repr(client))
        client.health()

    with pytest.raises((TransportError, ValueError)) as caught:
        fail()
    assert "hush" not in "".join(shown + traceback.format_exception(caught.value))


def test_a_table_has_longer_to_be_answered_unless_a_timeout_is_given(monkeypatch):
    def refuse(session, method, url, timeout, **more):
        given.append(timeout)
        raise requests.ConnectionError

    given = []
    monkeypatch.setattr(requests.Session, "request", refuse)
    for client in (Client(retries=0), Client(retries=0, timeout=7), pickle.loads(pickle.dumps(Client(retries=0)))):
        for call in (partial(client.weights, [0], 1), partial(client.combine, {"y": [1], "a": [2]})):
            with pytest.raises(TransportError):
                call()
    assert given == [(3, 90), (3, 300), 7, 7, (3, 90), (3, 300)]


def test_a_large_body_may_take_longer_to_send_than_connecting_may():
    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            for _ in range(40):
                self.rfile.read(10**6)
                time.sleep(0.05)
            self.wfile.write(OK)

    with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.handle_request).start()
        sender = http_transport.HttpTransport(f"http://127.0.0.1:{server.server_port}", None, (1, 60), 0, 0)
        assert json.loads(sender.send("/", bytes(40 * 10**6)))["round"] == 1
