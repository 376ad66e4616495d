"""Refusals with stable codes. Nothing here knows of HTTP."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from horizonless.common.messages import Text, as_message, spelled

Code = Literal[
    "invalid_json",
    "invalid_table",
    "unauthorized",
    "not_found",
    "method_not_allowed",
    "invalid_http",
    "request_timeout",
    "too_large",
    "unsupported_media_type",
    "invalid_request",
    "inconsistent_request",
    "impossible_state",
    "unsupported",
    "invalid_state",
    "round_mismatch",
    "horizon_passed",
    "too_much_work",
    "internal_error",
    "busy",
]

CHECK_THE_ROUND = "check round: it is the round about to be played, counted from 1 and not from 0."
COMPUTING_OWN_LOSS = (
    "own_loss is the sum, over the rounds played, of each probability that you played times its loss (or of each "
    "point times its gradient), even if you drew one action. It is 0 at the start."
)

_LONGEST_QUOTE = 40
MOST_NAMED = 5


class Refusal(ValueError):
    """A request that gets no answer. `detail` gives the cause and the remedy.

    `message` is the same text, with the options that it names as data.

    `field` is a JSON Pointer to the field at fault. Code that works on a stack of games or rounds
    sets `row`, and its caller, who knows where that row came from, completes the pointer.
    """

    def __init__(
        self,
        code: Code,
        detail: Text,
        field: str | None = None,
        *,
        row: int | None = None,
        errors: list[tuple[str, str]] | None = None,
        expected_round: int | None = None,
    ) -> None:
        self.code = code
        self.message = as_message(detail)
        self.detail = spelled(detail)
        super().__init__(self.detail)
        self.field = field
        self.row = row
        self.expected_round = expected_round
        self._errors = errors

    def __reduce__(self) -> tuple[object, ...]:
        """So that it comes back whole from another process."""
        return type(self), (self.code, self.detail), vars(self)

    def under(self, parent: str) -> "Refusal":
        """The same refusal, with its pointers starting at `parent`."""
        errors = self._errors and [(parent + field, message) for field, message in self._errors]
        detail = parent + self.message if errors else self.message
        return Refusal(self.code, detail, parent + (self.field or ""), row=self.row, errors=errors)

    @property
    def errors(self) -> list[tuple[str, str]]:
        """Each field at fault, with its message."""
        return self._errors or ([] if self.field is None else [(self.field, self.detail)])


@contextmanager
def pointing_at(field: str | None) -> Iterator[None]:
    """Point any refusal from inside at `field`."""
    try:
        yield
    except Refusal as refusal:
        refusal.field = field
        raise


def quote(text: str, longest: int = _LONGEST_QUOTE) -> str:
    """A user's text, short and with no control characters, to put in a message."""
    return repr(text if len(text) <= longest else text[:longest] + "…")


def first_few(items: Sequence[object], count: int | None = None) -> str:
    """A few of the items, as in "a, b and 3 more". `count` is how many there are, if `items` holds only some."""
    shown = items[:MOST_NAMED]
    more = (count or len(items)) - len(shown)
    return ", ".join(map(str, shown)) + (f" and {more} more" if more else "")


def quote_few(names: Sequence[str]) -> str:
    return first_few([quote(name) for name in names[:MOST_NAMED]], len(names))
