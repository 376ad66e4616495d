"""An operation turns a request into a job with an estimated cost, and the job gives the reply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import ConfigDict, TypeAdapter, with_config
from typing_extensions import TypedDict

from horizonless.common.costs import BYTES_A_SECOND
from horizonless.common.errors import Refusal
from horizonless.common.models import Model
from horizonless.common.validation import validated


# The base of every reply. None may hold a NaN or an infinity.
@with_config(ConfigDict(allow_inf_nan=False, strict=True, use_attribute_docstrings=True))
class Reply(TypedDict):
    pass


RequestT = TypeVar("RequestT", bound=Model)
ReplyT = TypeVar("ReplyT")


class Job(NamedTuple, Generic[ReplyT]):
    """A request that has passed its checks, with its estimated cost. No work is done until `run`."""

    seconds: float
    # What a refusal advises, if the job is too large.
    remedy: str
    run: Callable[[], ReplyT]
    # In bytes, if it is not in the estimated cost.
    memory: float = 0.0

    @property
    def load(self) -> float:
        """Its estimated cost, or what its memory is worth if that is more."""
        return max(self.seconds, self.memory / BYTES_A_SECOND)

    def check_cost(self, limit: float, most_memory: float | None = None) -> None:
        """Refuses a job past `limit` seconds, or past `most_memory` bytes, which by default is in proportion to it."""
        if not self.seconds <= limit:
            duration = f"about {self.seconds:.3g} s" if self.seconds < 1e6 else "far too long"
            raise Refusal(
                "too_much_work",
                f"This request would take {duration}, and the limit is {limit:g} s. {self.remedy}",
            )
        if self.memory > (most := limit * BYTES_A_SECOND if most_memory is None else most_memory):
            sizes = f"about {self.memory / 1e6:,.0f} MB of memory, and the limit is {most / 1e6:,.0f} MB"
            raise Refusal("too_much_work", f"This request would take {sizes}. {self.remedy}")


@dataclass(frozen=True, kw_only=True)
class Operation(Generic[RequestT, ReplyT]):
    """One route. The app, the spec, /v1/algorithms and the library are all built from these."""

    path: str
    name: str
    summary: str
    request: type[RequestT]
    reply: type[ReplyT]
    plan: Callable[[RequestT], Job[ReplyT]]
    # Whether it has the higher limit on work.
    is_long: bool = False
    # The spec shows the first. A server answers them all as it starts, so together they must reach every kernel.
    example: dict[str, Any]
    more_examples: Sequence[dict[str, Any]] = ()

    @cached_property
    def _reply_adapter(self) -> TypeAdapter[ReplyT]:
        return TypeAdapter(self.reply)

    def finish(self, job: Job[ReplyT]) -> ReplyT:
        """Run the job. A NaN in the reply, or any other break of its schema, raises instead of going out."""
        reply = job.run()
        self._reply_adapter.validator.validate_python(reply)
        return reply

    def answer(self, body: Any, max_seconds: float, checked: dict[str, Any] | None = None) -> ReplyT:
        """Validates a request, plans it, and runs it if it is within `max_seconds`.

        `checked` holds more fields, such as large arrays, which are known to be valid and so skip validation.
        """
        request = validated(self.request, body)
        job = self.plan(request.model_copy(update=checked) if checked else request)
        job.check_cost(max_seconds)
        return self.finish(job)
