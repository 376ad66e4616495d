"""The service's settings. Each has a HORIZONLESS_* variable, and all but `api_key` have a flag of `serve`."""

import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator

from horizonless.common.installation import INSTALLED_PARTS, Part, not_installed
from horizonless.common.threads import usable_cores

Seconds = Annotated[float, Field(gt=0, le=3600)]


class Settings(BaseModel):
    """A field's docstring is its flag's text in `horizonless serve --help`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    bind: str = "127.0.0.1:8000"
    """HOST:PORT or unix:PATH to listen on."""
    parts: tuple[Part, ...] = INSTALLED_PARTS
    """The parts to serve, with commas between them. `core` alone compiles nothing, and needs the least memory."""
    workers: Annotated[int, Field(ge=1, le=256)] = min(usable_cores(), 4)
    """Worker processes."""
    max_body_bytes: Annotated[int, Field(ge=1)] = 4 * 2**20
    """The largest request body, but for a table's."""
    max_table_bytes: Annotated[int, Field(ge=1)] = 128 * 2**20
    """The largest body of /v1/combine/table, compressed or not."""
    max_table_cells: Annotated[int, Field(ge=1)] = 15_000_000
    """The most cells in the table and the future of a request to /v1/combine/table, together."""
    max_seconds: Seconds = 1
    """The highest estimated cost of a request for weights, a point, a guarantee or a bandit."""
    max_long_seconds: Seconds = 5
    """The highest estimated cost of a request to solve, audit, step, replay, combine or evaluate."""
    max_table_seconds: Seconds = 30
    """The highest estimated cost of a request to /v1/combine/table."""
    max_table_memory: Annotated[int, Field(ge=1)] = 10**9
    """The most bytes of memory that a request to /v1/combine/table may be expected to take."""
    max_waiting: Annotated[int, Field(ge=0, le=1000)] = 8
    """How many long requests may wait in each worker before the rest get 503."""
    body_timeout: Seconds = 30
    """Seconds for which a body may stall."""
    reply_timeout: Seconds = 30
    """Seconds for which a reply may make no progress."""
    max_unsent_bytes: Annotated[int, Field(ge=1)] = 64 * 2**20
    """How much of large replies may wait to be read in each worker before more get 503."""
    keep_alive: Annotated[int, Field(ge=1, le=86_400)] = 5
    """Seconds for which an idle connection is kept. Set it above a load balancer's idle time-out."""
    access_log: bool = False
    """Write a line of JSON for each request to standard output."""
    api_key: SecretStr | None = None
    """The bearer token that every /v1 route then needs."""

    @field_validator("parts", mode="before")
    @classmethod
    def _split_names(cls, parts: object) -> object:
        """Split the text of a flag or a variable, such as "core,bandits", into the names of parts."""
        if not isinstance(parts, str):
            return parts
        # Text that names no part is passed on as it is, so that it is refused and not taken for an empty list.
        return parts.replace(",", " ").split() or [parts]

    @field_validator("parts")
    @classmethod
    def _are_installed(cls, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        for part in parts:
            if part not in INSTALLED_PARTS:
                raise ValueError(not_installed("what it asks for", part).removesuffix("."))
        return parts

    @field_validator("bind")
    @classmethod
    def _is_an_address(cls, bind: str) -> str:
        address = re.fullmatch(r"unix:.+|(?:\[[^\]]+\]|[^:\s]+):([0-9]{1,5})", bind)
        if address is None or int(address[1] or 0) > 65535:
            raise ValueError("it should be HOST:PORT, such as 127.0.0.1:8000, or unix:PATH")
        return bind

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        """Refuse a key that no caller could send as a bearer token, which would lock everyone out."""
        if key is not None and not re.fullmatch(r"[!-~]+", key.get_secret_value()):
            raise ValueError("it should be printable ASCII with no spaces; unset it to serve without a key")
        return key
