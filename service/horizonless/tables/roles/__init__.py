"""Which column is the outcome, the series, the time, the cutoff and so on."""
