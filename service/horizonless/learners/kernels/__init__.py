"""Compiled loops over plain arrays, with experts on the last axis. Only `shared` can be imported without numba."""
