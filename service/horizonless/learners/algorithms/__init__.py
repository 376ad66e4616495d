"""The routes, the spec, /v1/algorithms and the command line all read these unions."""

from horizonless.core.strategies import AnyStrategy
from horizonless.core.strategies.fixed_share import FixedShare
from horizonless.learners.algorithms.adaptive import AdaHedge, Auto, MlPoly
from horizonless.learners.algorithms.scale_free import ScaleFreeLearner

AnyAdaptive = Auto | MlPoly | AdaHedge
AnyAlgorithm = AnyAdaptive | ScaleFreeLearner | FixedShare | AnyStrategy
