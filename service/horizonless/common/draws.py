"""The seeded draw of an action."""

import hashlib
import math
from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import NotRequired

from horizonless.common.errors import Refusal
from horizonless.common.names import Shaped, in_order, ordered
from horizonless.common.operation import Reply


class Drawn(Reply):
    action_index: NotRequired[int]
    """With `seed` and a list: the position of the action drawn."""
    action_name: NotRequired[str]
    """With `seed` and an object: the name of the action drawn."""


class Sampler:
    """Draws the first action whose running sum of probabilities exceeds u, which is a hash of some text in [0, 1)."""

    def __init__(self, probabilities: Shaped) -> None:
        self._names = None if isinstance(probabilities, list) else ordered(probabilities)
        self._running = list(accumulate(in_order(probabilities)))
        # Rounding can leave the last sum under u. The draw is then the last action that has a chance.
        self._last = bisect_left(self._running, self._running[-1])

    def place(self, text: str) -> int:
        """The position of the action that this text draws."""
        u = _first_bits(hashlib.sha256(text.encode()).digest()) / 2**53
        return min(bisect_right(self._running, u), self._last)

    def action(self, place: int) -> Drawn:
        """That position as a reply gives it: by name if the actions have names."""
        return {"action_index": place} if self._names is None else {"action_name": self._names[place]}


class StickySampler(Sampler):
    """A draw that seldom changes when the probabilities do. It is an exponential race between the named actions.

    Each action finishes at −ln(u) / probability, where u is a hash of the text and the action's name, and the first
    wins. So a text changes its action only for one whose probability has grown by a larger factor.
    """

    def __init__(self, probabilities: Shaped) -> None:
        super().__init__(probabilities)
        pairs = enumerate(zip(self._names or (), in_order(probabilities), strict=True))
        self._contenders = [(place, name.encode(), chance) for place, (name, chance) in pairs if chance]

    def place(self, text: str) -> int:
        text_hash = hashlib.sha256(f"{text}:".encode())

        def finishing_time(contender: tuple[int, bytes, float]) -> float:
            _, name, probability = contender
            name_hash = text_hash.copy()
            name_hash.update(name)
            uniform = (1 + _first_bits(name_hash.digest())) / 2**53
            return -math.log(uniform) / probability

        winner, _, _ = min(self._contenders, key=finishing_time)
        return winner


def _first_bits(digest: bytes) -> int:
    """The first 53 bits of a digest, which is as many as a float holds."""
    return int.from_bytes(digest[:8]) >> 11


def draw(probabilities: Shaped, seed: int, round: int, key: str | None = None) -> Drawn:
    """The action for that seed, round and key. The same inputs always draw the same action."""
    sampler = Sampler(probabilities)
    return sampler.action(sampler.place(f"{seed}:{round}" if key is None else f"{seed}:{round}:{key}"))


def sticky_draw(probabilities: Shaped, seed: int, key: str | None = None) -> Drawn:
    """The action for that seed and key. It stays the same in every round, as far as the probabilities allow."""
    sampler = StickySampler(probabilities)
    return sampler.action(sampler.place(f"{seed}:{key or ''}"))


def check_sticky(has_names: bool, field: str, row: int | None = None) -> None:
    if not has_names:
        detail = f"sticky keeps a draw with its action's name. Send {field} as an object keyed by name."
        raise Refusal("inconsistent_request", detail, "/sticky", row=row)


def check_key(seed: int | None, key: str | None, row: int | None = None) -> None:
    if key is not None and seed is None:
        raise Refusal("inconsistent_request", "key picks a draw, which needs a seed. Send one too.", "/key", row=row)
