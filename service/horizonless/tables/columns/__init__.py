"""Single columns: their cells as numbers, codes or labels, and what their names and values suggest.

The rules in `roles/`, `times/` and `experts/` ask their questions about a column through these modules.
"""
