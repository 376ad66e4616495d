"""Decides which rows are kept, in what order, and in what shape.

`footers.py` and `hubs.py` drop rows before the roles are found. After that, `duplicates.py` refuses repeated rows,
`long_form.py` gives each model a column, and `replay_order.py` orders the rounds of a replay.
"""
