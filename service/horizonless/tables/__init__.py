"""Decides what a table means. A file or a frame goes in with the caller's options, and arrays come out with a report.

The packages `learners` and `forecasts` both use this one, and hold no rule about tables themselves.

Start with `forecasts.py`, which reads a table for `combine`, or with `rounds.py`, which reads one for `replay`. Both
take the same steps:

1. `files/` has turned the bytes or the frame into a `RawTable` of cells.
2. `rows/` drops the rows that are no data.
3. `roles/` finds the outcome, the series, the time and the other roles.
4. `experts/` picks the forecasts among the remaining columns.
5. `times/` works out when each row was forecast, and when its outcome became known.
6. `rows/` checks for duplicates, and orders or pivots the rows.

`columns/` reads single columns for all those steps.
"""
