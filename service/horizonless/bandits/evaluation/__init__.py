"""Off-policy evaluation: confidence intervals from a log, and tests of whether that log can be trusted."""
