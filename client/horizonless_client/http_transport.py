"""Reaches the service over HTTP, with time-outs and retries. The server keeps nothing, so any call may be repeated."""

import io
import os
import random
import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from urllib3.exceptions import ReadTimeoutError

from horizonless_client.errors import ApiError, TransportError
from horizonless_client.shared.transport import TABLE_PATH, Transport

_RETRIED_STATUSES = (502, 503, 504)
# ChunkedEncodingError comes when a worker dies in the middle of a reply, which urllib3's own retries do not cover.
_RETRIED_FAULTS = (requests.ConnectionError, requests.exceptions.ChunkedEncodingError)
_MAX_WAIT_SECONDS = 60.0
# The seconds allowed to connect and to read. A read can outlast a full queue on a server with default settings.
TIMEOUT = (3.0, 90.0)
_TABLE_TIMEOUT = (3.0, 300.0)
# urllib3 applies the short time-out for connecting to sending as well: to each block of a file, but to the whole of a
# body of bytes. So a body over this size is sent as a file, or a slow upload would time out.
_LARGE_BYTES = 64 * 1024


class HttpTransport(Transport):
    """A session with kept-alive connections to one service. `Client` describes the arguments."""

    def __init__(
        self, url: str, api_key: str | None, timeout: float | tuple[float, float], retries: int, backoff: float
    ) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("The URL must start with http:// or https://, as in http://127.0.0.1:8000.")
        # requests would refuse such a header itself, but its error would show the key.
        if api_key is not None and not re.fullmatch(r"[!-~]+", api_key):
            raise ValueError("The API key must be printable ASCII with no spaces. Strip any line ending from it.")
        # requests would overwrite the key's Authorization header with the URL's credentials.
        if api_key is not None and "@" in parts.netloc:
            raise ValueError("api_key and a user or password in the URL need the same header. Give only one of them.")
        if retries < 0 or backoff < 0:
            raise ValueError("retries and backoff must be 0 or more.")
        self.host = parts.netloc.rpartition("@")[2]
        self._url = url.rstrip("/")
        self._retries = retries
        self._backoff = backoff
        self._timeout = timeout
        # Tables get more time only if the caller gave no time-out. `is` tells the default from an equal value.
        self._table_timeout = _TABLE_TIMEOUT if timeout is TIMEOUT else timeout

        session = requests.Session()
        self._session = session
        self._process = os.getpid()
        # Read the proxy and CA settings once, and not on every call.
        environment = session.merge_environment_settings(url, {}, None, None, None)
        session.proxies = environment["proxies"]
        session.verify = environment["verify"]
        session.trust_env = False
        session.headers["Content-Type"] = "application/json"
        if api_key is not None:
            session.headers["Authorization"] = f"Bearer {api_key}"

    def close(self) -> None:
        self._session.close()

    def send(self, path: str, data: bytes | None = None, headers: Mapping[str, str] | None = None) -> bytes:
        """Send the request, and retry with exponential backoff after a lost connection or a busy server."""
        self._reconnect_after_fork()
        attempt = 0
        while True:
            may_retry = attempt < self._retries
            # The random factor keeps many callers from all retrying at the same moment.
            wait = self._backoff * 2**attempt * random.uniform(0.5, 1)
            try:
                response = self._request_once(path, data, headers)
            except requests.RequestException as fault:
                permanent_cause = _permanent_cause(fault)
                if permanent_cause or not (may_retry and isinstance(fault, _RETRIED_FAULTS)):
                    cause = permanent_cause or "Check that the service is running."
                    raise TransportError(f"No reply from {self.host} ({type(fault).__name__}). {cause}") from fault
            else:
                if response.status_code == 200:
                    return response.content
                if not (may_retry and response.status_code in _RETRIED_STATUSES):
                    raise _api_error(response)
                wait += _retry_after_seconds(response.headers.get("Retry-After", ""))
                # Reconnect, because the kept-alive connection would lead to the same busy worker.
                self._session.close()
            time.sleep(min(wait, _MAX_WAIT_SECONDS))
            attempt += 1

    def _reconnect_after_fork(self) -> None:
        """Give a forked process its own connections. On shared ones, each process could get the other's replies."""
        if self._process != os.getpid():
            for scheme in ("http://", "https://"):
                self._session.mount(scheme, HTTPAdapter())
            self._process = os.getpid()

    def _request_once(self, path: str, data: bytes | None, headers: Mapping[str, str] | None) -> requests.Response:
        """One attempt. Redirects are not followed, so a body is never sent to any other URL than the caller's."""
        return self._session.request(
            "GET" if data is None else "POST",
            self._url + path,
            data=io.BytesIO(data) if data and len(data) > _LARGE_BYTES else data,
            headers=headers,
            timeout=self._table_timeout if path == TABLE_PATH else self._timeout,
            allow_redirects=False,
        )


def _retry_after_seconds(retry_after: str) -> float:
    """The wait that a Retry-After header asks for, in seconds or as a date. It is 0 if the header is not valid."""
    if re.fullmatch(r"[0-9]+(\.[0-9]*)?", retry_after.strip()):
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0.0
    # HTTP's dates are in GMT, even those that do not say so.
    return max(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time(), 0.0)


def _permanent_cause(fault: requests.RequestException) -> str | None:
    """For a fault that a retry would not cure, a message with its cause and remedy. None for any other fault.

    requests reports some of these as a `ConnectionError`, which would otherwise be retried.
    """
    if isinstance(fault, requests.exceptions.SSLError) and "certificate" in str(fault).lower():
        return "Its TLS certificate was not accepted. Check the URL, or name your CA's file in REQUESTS_CA_BUNDLE."
    # A time-out in the midst of the reply's body comes as a ConnectionError, with urllib3's error inside.
    if isinstance(fault, requests.ReadTimeout) or any(isinstance(cause, ReadTimeoutError) for cause in fault.args):
        return "The read timed out, and the job may have run. Raise timeout, or ask for less."
    return None


def _api_error(response: requests.Response) -> ApiError:
    """The error for a failed response. A body that is not a problem document, as from a proxy, gives "http_error"."""
    request_id = response.headers.get("X-Request-ID")
    try:
        return ApiError(response.status_code, response.json(), request_id)
    except (ValueError, KeyError, TypeError):
        return ApiError(response.status_code, {"code": "http_error", "detail": response.reason}, request_id)
