"""Turns counts of work into seconds. These are the rates that the parts share, and each has its own in its costs.py.

All the rates were fitted on a slow virtual machine, and `make costs` holds them against the clock.
They do not depend on the machine that runs them, so every replica refuses the same requests.
"""

# Five seconds buy 200 MB.
BYTES_A_SECOND = 4e7


def memory_cost(size: float) -> float:
    """The seconds that holding `size` bytes at once counts as, so that one limit bounds both time and memory."""
    return size / BYTES_A_SECOND


def numbers_cost(count: float, named: bool = False) -> float:
    """Reading this many numbers and writing as many."""
    return count * (2.5e-6 if named else 6e-7)


def parsing_cost(size: int) -> float:
    """Reading and checking a body of `size` bytes."""
    return size * 2.5e-7


def hashes_cost(count: int, size: int = 0) -> float:
    """Computing so many hashes for sticky draws. `size` is the bytes of the names that are hashed more than once."""
    return count * 1.5e-6 + size * 3e-9


def names_cost(size: float) -> float:
    """Writing `size` bytes of names. A reply is copied as it grows and as it is sent."""
    return memory_cost(4 * size)
