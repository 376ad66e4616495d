"""The bandit for means that change. Start at algorithm.py; segments.py extends it to many segments at once."""
