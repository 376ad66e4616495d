"""Turns bytes or typed columns into a raw table of cells, and a table back into bytes. It knows nothing of forecasts.

- `raw_table.py` defines the result, and `limits.py` bounds its size.
- `read.py` tells the formats apart. `sniff.py` and `delimited.py` read text files, and `workbook.py`, `parquet.py`,
  `json_columns.py` and `typed.py` read the other sources.
- `numbers.py` and `dates.py` parse cells of text, and `clock_spans.py` finds spans of the day such as 07:00-08:00.
  `pandas_periods.py` converts pandas' period type.
- `concat.py` joins a table and its future for the result, and `writing.py` writes it.
"""
