"""A client that answers in-process."""

import math
from typing import Any

from pydantic_core import from_json, to_json

from horizonless.api.catalogue import ALGORITHMS_PATH, catalogue
from horizonless.api.problems import problem_document
from horizonless.api.routes import ROUTES
from horizonless.errors import Refusal
from horizonless.library.inputs import MAX_SECONDS
from horizonless_client import ApiError, Client
from horizonless_client.transport import Transport, encoded


def local_client(max_seconds: float = MAX_SECONDS) -> Client:
    """A `Client` that needs no server, learners and all. `max_seconds` is its limit on work.

    >>> local_client().learner(["a", "b"], algorithm="ml_poly").update({"a": 0.2, "b": 0.9})
    {'a': 1.0, 'b': 0.0}
    """
    return _LocalClient(max_seconds)


class _LocalClient(Client):
    def __init__(self, max_seconds: float) -> None:
        self._transport = _LocalTransport(max_seconds)


class _LocalTransport(Transport):
    """Goes through JSON both ways, so that it gives what a server would."""

    def __init__(self, max_seconds: float) -> None:
        self.host, self._max_seconds = "this process", max_seconds

    def close(self) -> None:
        pass

    def send(self, path: str, body: dict[str, Any] | None = None) -> bytes:
        try:
            return self._page(path) if body is None else self._answer(path, body)
        except Refusal as refusal:
            document = problem_document(refusal)
            raise ApiError(document["status"], document) from None

    def _answer(self, path: str, body: dict[str, Any]) -> bytes:
        (operation,) = (route.operation for route in ROUTES if route.path == path)
        limit = math.inf if path == "/v1/combine" else self._max_seconds
        return to_json(operation.answer(from_json(encoded(body)), limit))

    def _page(self, path: str) -> bytes:
        if path == "/openapi.yaml":
            from horizonless.api.openapi import as_yaml

            return as_yaml().encode()
        if path not in ("/healthz", ALGORITHMS_PATH):
            raise Refusal("not_found", f"Only a server has {path}.")
        return to_json(catalogue() if path == ALGORITHMS_PATH else {"status": "ok"})
