"""The layers of `combine`, which method.py lists. Importing one imports numba.

Each layer is a small online learner, and all follow the same steps. In a step some rows are *predicted*, and then one
*update* is learned: the outcomes of one time in one group. A later layer is judged on what the one before it predicted
at the time, and never on what that would say now.

Arrays have the rows on their first axis, in the order of prediction. A *scope* is an array that numbers each row's
group, series, or pair of series and lead. A layer keeps one set of sums for each number in its scope.
"""
