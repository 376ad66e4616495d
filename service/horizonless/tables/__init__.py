"""What a table means. Files or frames go in with the caller's options, and arrays come out with a report.

Learners and forecasts both use it, and hold no rule about tables themselves.

`forecasts.py` reads a table for `combine`, and `rounds.py` for `replay`. Both start from a raw table of `files/`, find
the `roles/` and the `experts/`, and then order and check the `rows/`. `columns/` and `times/` serve all those steps.
"""
