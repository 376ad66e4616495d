"""Single columns: their cells as numbers, codes or labels, and what their names and values suggest."""
