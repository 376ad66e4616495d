"""Reads a file into columns, and writes one. Nothing here knows of forecasts. Importing a module imports pyarrow."""
