"""The one order of named actions and experts: by code point, so the order of an object's keys cannot matter."""

from collections.abc import Iterable

Shaped = list[float] | dict[str, float]


def ordered(names: Iterable[str]) -> list[str]:
    """The names, sorted by code point."""
    return sorted(names)


def in_order(values: Shaped) -> list[float]:
    """The values of a list as they are, or those of an object sorted by name."""
    return values if isinstance(values, list) else [values[name] for name in ordered(values)]


def shaped_like(values: Shaped, in_that_order: list[float]) -> Shaped:
    """The inverse of `in_order`, with keys in the order of `values`."""
    if isinstance(values, list):
        return in_that_order
    return values | dict(zip(ordered(values), in_that_order, strict=True))
