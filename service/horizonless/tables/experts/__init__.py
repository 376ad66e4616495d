"""Decides which of the columns with no role are forecasts, and which are the models' own quantiles.

Start with `selection.py`. It uses `forecast_detection.py` to compare a column with the outcome, and `distributions.py`
to recognise bounds and quantiles, whose names `quantile_names.py` parses. `own_quantiles.py` picks the quantiles that
an interval can use.
"""
