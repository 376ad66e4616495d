"""Backtests: learners played over past rounds, and the baselines that they are held against."""
