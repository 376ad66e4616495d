"""A learner's experts: their order, who joins and leaves, and how arrays follow such a change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from horizonless.common.arrays import Floats, Ints
from horizonless.common.errors import Refusal, quote
from horizonless.common.names import Shaped, ordered

Values = list[float | None] | dict[str, float | None]


@dataclass(frozen=True)
class ExpertIndex:
    """A learner's experts, by position or sorted by name. Every array of experts follows this order."""

    # Names in order, a count, or None before there are any.
    experts: list[str] | int | None = None

    def __len__(self) -> int:
        return len(self.experts) if isinstance(self.experts, list) else self.experts or 0

    @property
    def names(self) -> list[str]:
        return self.experts if isinstance(self.experts, list) else []

    def name(self, place: int) -> str:
        """The expert at that place, as a message names it."""
        return quote(self.names[place]) if self.names else f"expert {place}"

    def joined(self, experts: Iterable[str] | int) -> "ExpertIndex":
        """This index with those names added, and all the names then sorted.

        A count in place of names starts an index by position, or must match the one that there is.
        """
        if isinstance(experts, int):
            if self.experts not in (None, experts):
                raise self._mismatch(f"{experts} by position")
            return ExpertIndex(experts)
        if isinstance(self.experts, int):
            raise self._mismatch("names")
        new = set(experts).difference(self.names)
        # The known names are in order already, so they are compared once each, however long they are.
        return self if self.experts is not None and not new else ExpertIndex(ordered([*self.names, *new]))

    def without(self, names: Iterable[str]) -> "ExpertIndex":
        if isinstance(self.experts, int):
            raise self._mismatch("names to remove")
        leaving = set(names)
        return self if self.experts is None else ExpertIndex([name for name in self.experts if name not in leaving])

    def places_in(self, other: "ExpertIndex") -> Ints:
        """Where each of these experts stands in `other`, or −1.

        An index by position never changes its size. So either its places match those of `other`, or that is still
        empty.
        """
        if isinstance(other.experts, int):
            return np.arange(len(self))
        places = {name: place for place, name in enumerate(other.names)}
        if isinstance(self.experts, int):
            return np.full(len(self), -1)
        return np.array([places.get(name, -1) for name in self.names], dtype=np.int64)

    def matrix(self, rows: Sequence[Values]) -> Floats:
        """Rows of values as an array of shape (rows, experts), in the order of this index, with NaN for the absent."""
        lists = [row if isinstance(row, list) else list(map(row.get, self.names)) for row in rows]
        return np.array(lists, dtype=float).reshape(len(rows), len(self))

    def shaped(self, weights: Floats) -> Shaped:
        """The weights as a reply has them: a list by position, or an object by name."""
        values: list[float] = weights.tolist()
        return values if isinstance(self.experts, int) else dict(zip(self.names, values, strict=True))

    def _mismatch(self, sent: str) -> Refusal:
        if isinstance(self.experts, int):
            kind = f"has {self.experts} experts by position, but was sent {sent}. Send lists of that length"
        else:
            kind = f"knows its experts by name, but was sent {sent}. Send objects keyed by name"
        return Refusal("inconsistent_request", f"This learner {kind}, or start a new learner.")


def experts_of(values: Values) -> list[str] | int:
    """The names in a row of values, or their count if it goes by position."""
    return len(values) if isinstance(values, list) else list(values)


def rearranged(values: Floats, places: Ints, missing: float = 0.0) -> Floats:
    """Column i of the result is column `places[i]` of `values`, or is `missing` where that place is −1."""
    padded = np.concatenate([values, np.full((*values.shape[:-1], 1), missing)], axis=-1)
    return padded.take(places, axis=-1)
