"""The exceptions and the warning that a call to the service can raise."""

from collections.abc import Mapping
from typing import Any


class HorizonlessError(Exception):
    """A call failed."""


class TransportError(HorizonlessError):
    """No usable reply came, even after the retries."""


class ApiError(HorizonlessError):
    """The service refused the request.

    Attributes:
        status: The HTTP status.
        code: A stable name for the cause. It is "http_error" if a proxy replied in place of the service.
        detail: What was wrong, and what to send instead.
        errors: For each wrong field, its JSON Pointer as `field`, and a `message`.
        expected_round: With the code "round_mismatch", the round that the state expects.
        request_id: Finds the call in the server's access log, if that log is on.
    """

    def __init__(self, status: int, problem: Mapping[str, Any], request_id: str | None = None) -> None:
        super().__init__(status, problem, request_id)
        self.status = status
        self.request_id = request_id
        self.code: str = problem["code"]
        self.detail: str = problem["detail"]
        self.errors: list[dict[str, str]] = problem.get("errors", [])
        self.expected_round: int | None = problem.get("expected_round")

    def __str__(self) -> str:
        request = f" (request {self.request_id})" if self.request_id else ""
        return f"{self.status} {self.code}: {self.detail}{request}"


class TableError(ApiError, ValueError):
    """The service refused a table. It is a ValueError, as the library's refusal of the same table is."""


class HorizonlessWarning(UserWarning):
    """An answer is valid, yet probably not what you meant. `code` is stable."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"
