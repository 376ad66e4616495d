"""The estimated cost of reading a table, in seconds."""

_SECONDS_PER_TABLE = 5e-3
_SECONDS_PER_CELL = 2e-7
_SECONDS_PER_COLUMN = 1e-3


def reading_cost(cells: int, columns: int) -> float:
    """The seconds that it takes to find the roles and the experts of a table, and to read its numbers."""
    return _SECONDS_PER_TABLE + cells * _SECONDS_PER_CELL + columns * _SECONDS_PER_COLUMN
