"""The routes, the spec, /v1/algorithms and the command line all read these unions."""

from horizonless.learners.adaptive import AdaHedge, Auto, MlPoly
from horizonless.learners.fixed_share import FixedShare
from horizonless.strategies import AnyStrategy

AnyAdaptive = Auto | MlPoly | AdaHedge
AnyAlgorithm = AnyAdaptive | FixedShare | AnyStrategy
