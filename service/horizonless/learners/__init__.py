"""Learners: algorithms with a state that the caller carries from round to round."""

from horizonless.learners.adaptive import AdaHedge, Auto, MlPoly
from horizonless.strategies import AnyStrategy

# The routes, the spec, /v1/algorithms and the command line all read these unions.
AnyAdaptive = Auto | MlPoly | AdaHedge
AnyAlgorithm = AnyAdaptive | AnyStrategy

__all__ = ["AdaHedge", "AnyAdaptive", "AnyAlgorithm", "Auto", "MlPoly"]
