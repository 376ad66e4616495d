"""Compiled loops over plain arrays, with experts on the last axis. Only `shared` and `verdicts` load no numba."""
