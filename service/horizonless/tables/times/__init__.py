"""Times: reading them, and working out cutoffs from leads, from a backtest's windows or from the outcomes."""
