"""Decides when each row was forecast, and when its outcome became known.

A row's *time* is the moment or period that its forecasts are about. Its *cutoff* is the last time whose outcome was
known when those forecasts were made. So a row may learn from the outcomes of all times up to its cutoff. The option
`delay` makes each outcome known later than its time, and `update_every` makes outcomes known only in blocks. A table
gives its cutoffs in one of four ways:

1. A column holds the cutoffs.
2. A column holds *leads*, the number of steps from the cutoff to the time.
3. A column labels the *windows* of a backtest, which are runs of consecutive times that were forecast together. The
   cutoff of a window is the last time before the window.
4. Nothing says so. Each row then counts as forecast one step ahead.

Start with `timing.py`, which turns these columns into a time and a cutoff for each row. The other modules are:

- Finding the columns, for `roles/inference.py`: `time_detection.py`, `cutoff_detection.py` and `window_detection.py`.
- Reading their cells: `parsing.py`, and `zones.py` for dates with a time zone.
- Deriving cutoffs: `leads.py` and `windows.py`, which also recognise such columns by name; and `inferred_cutoffs.py`,
  for rows whose cutoff cell is empty.
- Using the result: `updates.py` works out which outcomes each row may use, `look_ahead.py` refuses a table in which a
  row would use one too early, and `replay_schedule.py` turns cutoffs into the delay of a replay.
"""
