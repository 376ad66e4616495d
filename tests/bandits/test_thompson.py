"""Each arm's chance of having the largest mean, against its integral in mpmath and in scipy."""

from collections import Counter
from functools import cache
from itertools import accumulate

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import horizonless
from tests.support import assert_close


def served(shapes, least=1e-3):
    arms = [{"pulls": (a - least) + (b - least), "reward": a - least} for a, b in shapes]
    strategy = {"algorithm": "thompson", "alpha": least, "beta": least}
    return horizonless.bandit(strategy=strategy, arms=arms)["probabilities"]


@cache
def log_beta(a, b, digits):
    return mp.log(mp.beta(a, b))


def density(t, a, b):
    """Of the logit, which keeps both ends of (0, 1) apart."""
    return mp.exp(a * t - (a + b) * mp.log1p(mp.exp(t)) - log_beta(a, b, mp.mp.dps))


def by_quadrature(shapes):
    def cdf(t, a, b):
        return 1 - cdf(-t, b, a) if t > 0 else mp.betainc(a, b, 0, 1 / (1 + mp.exp(-t)), regularized=True)

    def chance(own):
        others = Counter(shapes) - Counter([own])
        cuts = [-mp.inf, -3000, -300, -30, -8, -3, -1, 0, 1, 2, 3, 5, 8, 30, 300, 3000, mp.inf]
        return mp.quad(lambda t: density(t, *own) * mp.fprod(cdf(t, *x) ** n for x, n in others.items()), cuts)

    chances = {own: float(chance(own)) for own in set(shapes)}
    return [chances[own] for own in shapes]


def by_simpson(shapes, steps=2000):
    """For narrow beliefs, on which mpmath's incomplete beta function does not converge."""
    with mp.workdps(30):
        shapes = [tuple(map(mp.mpf, each)) for each in shapes]
        ends = [mp.log(a / b) + side * 9 * mp.sqrt(1 / a + 1 / b) for a, b in shapes for side in (-1, 1)]
        grid, step = mp.linspace(min(ends), max(ends), 2 * steps + 1), (max(ends) - min(ends)) / steps
        values = [[density(t, a, b) for t in grid] for a, b in shapes]
        pieces = [[step / 6 * (f[k] + 4 * f[k + 1] + f[k + 2]) for k in range(0, 2 * steps, 2)] for f in values]
        cdfs = [list(accumulate(each, initial=0)) for each in pieces]
        return [
            float(step * mp.fsum(f[2 * k] * mp.fprod(F[k] for F in cdfs if F is not own) for k in range(steps + 1)))
            for f, own in zip(values, cdfs, strict=True)
        ]


@pytest.mark.parametrize(
    "shapes",
    [
        [(32, 90), (34, 63), (1, 1)],
        [(0.5, 0.5), (0.1, 3), (2, 0.3)],
        [(0.01, 0.01), (0.01, 20), (0.003, 0.02)],
        [(3, 5)] * 150 + [(1, 1)] * 49 + [(30, 2)],
    ],
    ids=["usual", "under 1", "far under 1", "200 arms"],
)
def test_against_mpmath(shapes):
    assert_close(served(shapes), by_quadrature(shapes))


@pytest.mark.parametrize(
    "shapes",
    [
        [(3e8, 7e8), (3e8 + 1e4, 7e8), (3e8 - 3e4, 7e8 + 2e4)],
        [(5e11, 5e11), (5e9 + 2e4, 5e9)],
        [(1e9, 900), (1e9, 950)],
    ],
)
def test_near_ties_after_a_billion_pulls(shapes):
    assert_close(served(shapes, least=1), by_simpson(shapes))


@pytest.mark.parametrize("shapes", [(3e8, 7e8), (1, 1e9), (1e9, 1), (0.25, 1e9)])
def test_a_billion_pulls_beside_none(shapes):
    """A variable passes a uniform one with a chance equal to its mean."""
    assert served([shapes, (1, 1)], least=0.25)[0] == pytest.approx(shapes[0] / sum(shapes), abs=1e-9)


SHAPES = st.floats(-1, 9).map(lambda power: 10**power)


@given(shapes=st.lists(st.tuples(SHAPES, SHAPES), min_size=2, max_size=3))
def test_any_shapes_against_scipy(shapes):
    """Over the first arm's own quantiles, measured from the nearer end of (0, 1)."""

    def others_below(u):
        (a, b), *others = shapes
        if (x := stats.beta.ppf(u, a, b)) < 0.5:
            return np.prod([special.betainc(*each, x) for each in others])
        return np.prod([special.betaincc(d, c, stats.beta.isf(u, b, a)) for c, d in others])

    cuts = special.expit(np.linspace(-20, 20, 21))
    chance = integrate.quad(others_below, 0, 1, points=cuts, epsabs=1e-8, epsrel=0, limit=300)[0]
    assert served(shapes, least=0.0625)[0] == pytest.approx(chance, abs=1e-7)


@pytest.mark.parametrize("prior", [1e-6, 1, 1e12])
def test_a_thousand_arms_at_every_scale_fit_the_default_limit(http, prior):
    random = np.random.default_rng(0)
    pulls = 10 ** random.uniform(-2, 12, 1000)
    rewards = pulls * np.clip(0.3 + random.normal(size=1000) / np.sqrt(pulls), 0, 1)
    arms = [{"pulls": count, "reward": reward} for count, reward in zip(pulls, rewards, strict=True)]
    reply = http.post(
        "/v1/bandit", json={"strategy": {"algorithm": "thompson", "alpha": prior, "beta": prior}, "arms": arms}
    )
    assert sum(reply.json["probabilities"]) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("pulls", [10**7, 10**9, 10**11])
@pytest.mark.parametrize("rare", [0, 998, 999, 1000, 9999])
def test_the_interval_of_rare_successes_or_failures_is_that_of_its_gamma_limit(rare, pulls):
    arms = [{"pulls": pulls, "reward": rare}, {"pulls": pulls, "reward": pulls - rare}]
    seldom, often = horizonless.bandit(strategy={"algorithm": "thompson"}, arms=arms)["estimates"]
    expected = pytest.approx(special.gammaincinv(rare + 1, [0.05, 0.95]), rel=2e-5, abs=2e-5)
    assert [pulls * seldom["low"], pulls * seldom["high"]] == expected
    assert [pulls * (1 - often["high"]), pulls * (1 - often["low"])] == expected
