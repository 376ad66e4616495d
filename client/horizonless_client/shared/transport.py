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

    # For messages.
    host: str

    @abstractmethod
    def send(self, path: str, data: bytes | None = None, headers: Mapping[str, str] | None = None) -> bytes:
        """POST, or GET if there is no data. A refusal raises ApiError."""

    @abstractmethod
    def close(self) -> None: ...

    def json(self, path: str, body: dict[str, Any] | None = None) -> Any:
        """POST the body, less its fields that are None, or GET if there is none."""
        return self.parsed(self.send(path, None if body is None else encoded(body)))

    def parsed(self, content: bytes) -> Any:
        try:
            reply = json.loads(content)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            raise TransportError(f"{self.host} did not reply with a JSON object. Check that the URL is the service's.")
        return reply


def encoded(body: dict[str, Any]) -> bytes:
    return json.dumps(as_json(without_none(body)), separators=(",", ":")).encode()
