"""The routes as functions, for use in-process."""
