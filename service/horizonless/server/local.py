"""`local_client`: a `Client` whose requests are answered in the same process, with no server."""

import math
from collections.abc import Mapping

from pydantic_core import from_json, to_json

from horizonless.common.errors import Refusal
from horizonless.common.installation import INSTALLED_PARTS, Part
from horizonless.common.library import MAX_SECONDS
from horizonless.server.catalogue import ALGORITHMS_PATH, HEALTH, catalogue
from horizonless.server.http.problems import problem_document
from horizonless.server.parts import not_found, operations, part_of
from horizonless_client import ApiError, Client
from horizonless_client.shared.transport import TABLE_PATH, Transport


def local_client(max_seconds: float = MAX_SECONDS) -> Client:
    """A `Client` that needs no server. Every method works, including learners, except `metrics`.

    Args:
        max_seconds: Refuse work that is estimated to take longer. Combining a table has no limit.

    >>> local_client().learner(["a", "b"], algorithm="ml_poly").update({"a": 0.2, "b": 0.9})
    {'a': 1.0, 'b': 0.0}
    """
    return Client(transport=_LocalTransport(max_seconds))


class _LocalTransport(Transport):
    """Calls the operations directly. It still goes through JSON both ways, so that it gives what a server would."""

    host = "this process"

    def __init__(self, max_seconds: float) -> None:
        self._max_seconds = max_seconds

    def close(self) -> None:
        pass

    def send(self, path: str, data: bytes | None = None, headers: Mapping[str, str] | None = None) -> bytes:
        """Answer the request here, and raise a refusal as the `ApiError` that a server's response would have caused."""
        try:
            if data is None:
                return self._get(path)
            part = part_of(path)
            if part is None or part not in INSTALLED_PARTS:
                raise not_found(path)
            if path == TABLE_PATH:
                return _post_table(data, headers or {})
            return self._post_json(part, path, data)
        except Refusal as refusal:
            document = problem_document(refusal)
            raise ApiError(document["status"], document) from None

    def _post_json(self, part: Part, path: str, data: bytes) -> bytes:
        by_path = {operation.path: operation for operation in operations([part])}
        return to_json(by_path[path].answer(from_json(data), self._max_seconds))

    def _get(self, path: str) -> bytes:
        """The body of a GET route. /metrics is refused, since there is no server to measure."""
        if path == "/openapi.yaml":
            from horizonless.server.openapi import as_yaml

            return as_yaml().encode()
        if path not in ("/healthz", ALGORITHMS_PATH):
            raise Refusal("not_found", f"Only a server has {path}.")
        return to_json(catalogue() if path == ALGORITHMS_PATH else HEALTH)


def _post_table(data: bytes, headers: Mapping[str, str]) -> bytes:
    """Answer /v1/combine/table with no limits, as `horizonless.combine` has none. Only this route imports pyarrow."""
    from horizonless.server.endpoints.table_route import TableRequest, answer_table
    from horizonless.tables.files.limits import Limits

    request = TableRequest(lambda: data, headers["Content-Type"], headers["Accept"])
    return answer_table(request, Limits(), max_seconds=math.inf, max_memory=math.inf).body
