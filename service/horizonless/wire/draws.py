"""The seeded draw of an action."""

import hashlib
from bisect import bisect_left, bisect_right
from itertools import accumulate
from typing import NotRequired

from horizonless.names import Shaped, in_order, ordered
from horizonless.wire.operation import Reply


class Drawn(Reply):
    action_index: NotRequired[int]
    """With `seed` and a list: the position of the action drawn."""
    action_name: NotRequired[str]
    """With `seed` and an object: the name of the action drawn."""


def draw(probabilities: Shaped, seed: int, round: int) -> Drawn:
    """The first action whose running sum of probabilities exceeds u, a hash of the seed and the round."""
    digest = hashlib.sha256(f"{seed}:{round}".encode()).digest()
    u = (int.from_bytes(digest[:8]) >> 11) / 2**53
    running = list(accumulate(in_order(probabilities)))
    # Rounding can leave the last sum under u. The draw is then the last action that has a chance.
    index = min(bisect_right(running, u), bisect_left(running, running[-1]))
    if isinstance(probabilities, list):
        return {"action_index": index}
    return {"action_name": ordered(probabilities)[index]}
