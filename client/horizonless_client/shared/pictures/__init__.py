"""Figures drawn with matplotlib. That is an optional dependency, so these modules are imported only on demand."""
