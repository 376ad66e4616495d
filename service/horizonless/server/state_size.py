"""The warning that a state could not be sent back. It is the server's own, since it depends on a setting."""

from typing import Any

from pydantic_core import to_json

from horizonless.common.warnings import ApiWarning

# Many JSON writers escape all but ASCII, and put a space after each comma. That at most triples a reply's size.
_MOST_GROWTH = 3


def oversized_state(reply: dict[str, Any], reply_bytes: int, max_body_bytes: int) -> ApiWarning | None:
    if reply_bytes * _MOST_GROWTH < max_body_bytes:
        return None
    carriers = [each for each in (reply, *reply.get("results", ())) if "state" in each]
    size = max(map(_request_bytes, carriers), default=0)
    if size <= max_body_bytes:
        return None
    return {
        "code": "state_too_large",
        "detail": f"Sending this state back with a round takes about {size} bytes, and this server accepts "
        f"{max_body_bytes}. Use fewer experts or ml_poly, whose state is smaller, or raise --max-body-bytes.",
    }


def _request_bytes(carrier: dict[str, Any]) -> int:
    """Of the state, with the ticket or else with an observation, which is as large as a set of weights."""
    compact = to_json([carrier["state"], carrier.get("ticket", carrier["probabilities"])], ensure_ascii=True)
    return len(compact) + compact.count(b",")
