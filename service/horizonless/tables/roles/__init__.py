"""Decides which column is the outcome, the series, the time, the cutoff and so on.

`assignment.py` defines the roles, and `inference.py` finds them step by step, keeping its progress in a `RoleDraft`. It
uses `series.py` for series, and `times/` for the time, the cutoff, leads and windows.
"""
