"""The JSON that callers keep: states and tickets. Every version that was released must stay readable."""
