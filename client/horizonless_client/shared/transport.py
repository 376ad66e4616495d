"""The interface through which a `Client` reaches the service: over HTTP, or in the same process."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from horizonless_client.errors import TransportError
from horizonless_client.shared.values import as_json, without_none

TABLE_PATH = "/v1/combine/table"


class Transport(ABC):
    """Takes a request's bytes to the service, and brings back those of its reply."""

    # How error messages name the service. It never holds a password.
    host: str

    @abstractmethod
    def send(self, path: str, data: bytes | None = None, headers: Mapping[str, str] | None = None) -> bytes:
        """POST `data` to the path, or GET it if there is no data, and return the body. A refusal raises `ApiError`."""

    @abstractmethod
    def close(self) -> None: ...

    def json(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """POST `body` as JSON, or GET the path if there is no body, and return the parsed reply."""
        return self.parse_reply(self.send(path, None if body is None else encode_json(body)))

    def parse_reply(self, content: bytes) -> Any:
        """Parse a reply as a JSON object. Anything else probably came from another server, and raises."""
        try:
            reply = json.loads(content)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise TransportError(f"{self.host} did not reply with a JSON object. Check that the URL is the service's.")
        return reply


def encode_json(body: dict[str, Any]) -> bytes:
    """A request's fields as compact JSON, without the fields that are None."""
    return json.dumps(as_json(without_none(body)), separators=(",", ":")).encode()
