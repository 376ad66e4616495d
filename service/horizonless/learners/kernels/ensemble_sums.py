"""All that an ensemble has learned. ensemble.py plays it, and outliers.py repairs it after an outlier."""

from typing import NamedTuple

from horizonless.common.arrays import Floats
from horizonless.learners.kernels.adahedge import HedgeSums
from horizonless.learners.kernels.ml_poly import PolySums


class EnsembleSums(NamedTuple):
    ml_poly: PolySums
    adahedge: HedgeSums
    # The ml_poly that mixes the members. It has no copy if there is only one member.
    top: PolySums
    # 1 − forget, for each copy of ml_poly and then each of adahedge.
    decays: Floats
