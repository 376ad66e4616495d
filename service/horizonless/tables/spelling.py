"""Writes the options that a message names in the way of each entry point: as a flag, a URL parameter or a keyword."""

from collections.abc import Iterator
from contextlib import contextmanager

from horizonless.common.errors import Refusal, first_few
from horizonless.common.messages import Option, Spelling, advice, spelled
from horizonless.common.warnings import ApiWarning

# The options that take no value, each with its spelling in Python.
_SWITCHES = {"keep_order": "keep_order=True", "no_series": "series=None", "no_cutoff": "cutoff=None"}
# Messages name the second table as they name an option, but it is an argument or a part of a form.
_FUTURE = "future"
# A problem document holds its detail twice, and stays under 4 KB.
_LONGEST_DETAIL_BYTES = 900


def as_flag(option: Option) -> str:
    """As at the command line: `--update-every 4`."""
    return f"--{option.name.replace('_', '-')} {option.value}".rstrip()


def as_query(option: Option) -> str:
    """As in a URL: `?update_every=4`."""
    value = "true" if option.name in _SWITCHES else option.value or "…"
    return _FUTURE if option.name == _FUTURE else f"?{option.name}={value}"


def as_keyword(option: Option) -> str:
    """As in Python: `update_every=4`."""
    if option.name == _FUTURE:
        return _FUTURE
    if option.name in _SWITCHES:
        return _SWITCHES[option.name]
    # The flag and the query say `interval`, but Python's keyword is plural.
    name = "intervals" if option.name == "interval" else option.name
    if option.value.isdecimal():
        return f"{name}={option.value}"
    return f"{name}={option.value!r}" if option.value else f"{name}=…"


@contextmanager
def spelling_options(spelling: Spelling) -> Iterator[None]:
    """Rewrite any refusal that is raised inside, so that it spells its options as this entry point does.

    The refusal's field becomes the first option that it names, and a long message is shortened.
    """
    try:
        yield
    except Refusal as refusal:
        field = next((f"/{option.name}" for option in refusal.message.options), refusal.field)
        raise Refusal(refusal.code, _shortened(spelled(refusal.message, spelling)), field, row=refusal.row) from None


def left_out_warnings(doubts: list[str], spelling: Spelling) -> list[ApiWarning]:
    """The warning, if any, about columns that were left out though they behave like forecasts."""
    detail = f"Left out, though they may be forecasts: {first_few(doubts)}. " + advice(
        "Name the forecasts with {experts}, and include any of these that was known in advance."
    )
    return [{"code": "column_left_out", "detail": spelled(detail, spelling)}] if doubts else []


def _shortened(detail: str) -> str:
    """Cut the middle out of a long message. The cause comes first and the remedy last, so both are kept."""
    data = detail.encode(errors="backslashreplace")
    half = _LONGEST_DETAIL_BYTES // 2
    if len(data) > 2 * half:
        data = data[:half] + " … ".encode() + data[-half:]
    return data.decode(errors="ignore")
