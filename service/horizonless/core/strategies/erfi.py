"""The curve that `anytime` and `scale_free` share. docs/evidence/proofs.md derives both from it.

For N ≥ 2 actions, let ρ = √2 γ and λ = ρ / (N − 1). The curve rises from 0 at z = −λ to 1 at z = ρ:

    p(z) = (erfi z + erfi λ) / (erfi ρ + erfi λ).
"""

import math
from functools import lru_cache

import numpy as np
from scipy.special import erfi

from horizonless.common.arrays import Floats

# Newton's method finds γ to the last digit in under this many steps, for up to 10^12 actions.
_GAMMA_STEPS = 12

# asinh(erfi z) is nearly z² for a large z, and nearly straight for a small one. So a table of it gives a good first
# guess at the inverse, which two steps of Newton's method make exact. Just past the table's end, erfi overflows.
_TABLE_ARGUMENTS = np.linspace(0, 26.6, 2000)
_TABLE_VALUES = np.arcsinh(erfi(_TABLE_ARGUMENTS))
_INVERSE_STEPS = 2


@lru_cache(maxsize=1024)
def gamma(actions: int) -> float:
    """The positive root of F(√2 γ) + (N − 1) F(√2 γ / (N − 1)), where F(z) = exp(z²) − √π z erfi z.

    That sum is concave and falling, so Newton's method converges from any start above the root.
    """
    counts = np.array([1.0, actions - 1])
    right = 0.6 + math.sqrt(math.log(actions))
    for _ in range(_GAMMA_STEPS):
        ends = right / counts
        slopes = math.sqrt(math.pi) * erfi(ends)
        right += float(counts @ (np.exp(ends**2) - ends * slopes) / slopes.sum())
    return right / math.sqrt(2)


class ErfiCurve:
    """p(z) = (erfi z − `lowest`) / `span`. It is 0 at `left`, 1/N at `tie`, and 1 at `right`."""

    def __init__(self, actions: int) -> None:
        self.actions = actions
        self.right = math.sqrt(2) * gamma(actions)
        self.left = -self.right / (actions - 1)
        self.lowest = float(erfi(self.left))
        self.span = float(erfi(self.right)) - self.lowest
        self.tie = float(self.inverse(1 / actions))

    def inverse(self, heights: Floats | float) -> Floats:
        """z(p), for any p ≥ 0. The curve goes on above 1."""
        targets = np.arcsinh(heights * self.span + self.lowest)
        z: Floats = np.sign(targets) * np.interp(abs(targets), _TABLE_VALUES, _TABLE_ARGUMENTS)
        for _ in range(_INVERSE_STEPS):
            values = erfi(z)
            slopes = 2 / math.sqrt(math.pi) * np.exp(z * z) / np.hypot(1, values)
            z = z - (np.arcsinh(values) - targets) / slopes
        return z


erfi_curve = lru_cache(maxsize=1024)(ErfiCurve)
