"""`tracking`, the bandit for mean rewards that change. Start at algorithm.py.

It scales the rewards by reward_scale.py, removes shared cycles by seasonality.py, and runs the filters of kalman.py.
segments.py extends it to many segments at once, which it pools by the model in hierarchy.py.
"""
