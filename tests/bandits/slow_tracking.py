"""`tracking`, written slowly from the definitions in its module and in `reward_scale.py`."""

import math
from statistics import fmean, pvariance

import numpy as np
from scipy import integrate, optimize, special


def by_quadrature(mixtures):
    """Each is a list of weights, means and deviations."""
    points = np.unique([m + d * k for each in mixtures for _, m, d in each for k in (-9, -3, 0, 3, 9)])

    def integrand(x):
        cdfs = np.array([sum(w * special.ndtr((x - m) / d) for w, m, d in each) for each in mixtures])
        densities = [sum(w * math.exp(-(((x - m) / d) ** 2) / 2) / d for w, m, d in each) for each in mixtures]
        return np.array([f * np.delete(cdfs, i).prod() for i, f in enumerate(densities)]) / math.sqrt(2 * math.pi)

    return integrate.quad_vec(integrand, points[0], points[-1], points=points[1:-1], epsabs=1e-9)[0]


def estimate_of(mixture):
    def quantile(level):
        return optimize.brentq(lambda x: sum(w * special.ndtr((x - m) / d) for w, m, d in mixture) - level, -99, 99)

    return [sum(w * m for w, m, _ in mixture), quantile(0.05), quantile(0.95)]


def merged(parts):
    weight = sum(w for w, _, _ in parts)
    mean = sum(w * m for w, m, _ in parts) / weight
    return weight, mean, sum(w * (v + (m - mean) ** 2) for w, m, v in parts) / weight


def a_period_later(parts, age, periods, centre, spread):
    hazard = 0.25 / (periods + 10)
    parts = {key: (w * (1 - hazard), m, v + 0.1 * spread / (periods + 10)) for key, (w, m, v) in parts.items()}
    return parts | {age: merged([parts.get(age, (0, 0, 0)), (hazard, centre, 4 * spread)])}


def having_seen(parts, seen, error):
    logs = {
        key: math.log(w + 1e-300) - (seen - m) ** 2 / (v + error) / 2 - math.log(v + error) / 2
        for key, (w, m, v) in parts.items()
    }
    total = special.logsumexp(list(logs.values()))
    return {
        key: (math.exp(logs[key] - total), (m * error + seen * v) / (v + error), v * error / (v + error))
        for key, (_, m, v) in parts.items()
    }


def shared_factor(begun, before, may_ignore):
    """`begun` has each arm's pulls, reward, noise, and its belief's mean and variance."""
    rows = [(r, n * m, n * (noise + n * v)) for n, r, noise, m, v in sorted(begun, key=lambda each: -each[0])]
    (own, due, variance), (earned, expected, spread) = (
        np.array([*rows, (0, 0, 0)])[0],
        np.sum([*rows[1:], (0, 0, 0)], axis=0),
    )
    if not (due > 0 and abs(own - due) > 4 * math.sqrt(variance)):
        return 1
    odds = spread and ((earned - expected) ** 2 - (earned - expected * own / due) ** 2) / (2 * spread)
    if own == earned == 0:
        is_large = sum(row[0] for row in begun) >= 10
        return 0 if may_ignore and is_large and (odds > 0 or before == 1) else 1
    return (own + earned) / (due + expected) if (odds > 3 if before == 1 else odds >= 0) else 1


def followed(arms, noises, centre, spread, may_ignore):
    factors = []
    beliefs, begun, periods, factor = [{None: (1.0, centre, spread)} for _ in arms], [], len(arms[0]["pulls"]), 1
    for t in range(periods):
        for i in begun:
            age = next(4**k for k in range(9) if periods - t <= 4**k)
            beliefs[i] = a_period_later(beliefs[i], age, periods, centre, spread)
        known = [
            (arms[i]["pulls"][t], arms[i]["reward"][t], noises[i], *merged(beliefs[i].values())[1:]) for i in begun
        ]
        earned_nothing = not any(arm["reward"][t] for arm in arms)
        factor = shared_factor(known, factor, may_ignore and earned_nothing)
        factors.append(factor)
        for i, arm in enumerate(arms):
            if pulls := arm["pulls"][t] * factor:
                beliefs[i], begun = (
                    having_seen(beliefs[i], arm["reward"][t] / pulls, noises[i] / pulls),
                    sorted({*begun, i}),
                )
    return [[(w, m, math.sqrt(v)) for w, m, v in each.values()] for each in beliefs], factors


def seasonality(arms, length):
    """Each period's factor."""
    periods = len(arms[0]["pulls"])
    used = range(periods % length, periods)
    phases = [[t for t in used if t % length == phase] for phase in range(length)]
    earned, factors = {t: sum(arm["reward"][t] for arm in arms) for t in used}, [1] * length
    for _ in range(3):
        counted = [sum(arm["pulls"][t] * factors[t % length] for t in used) for arm in arms]
        means = [sum(arm["reward"][t] for t in used) / (n or 1) for arm, n in zip(arms, counted, strict=True)]
        expected = {t: sum(m * arm["pulls"][t] for m, arm in zip(means, arms, strict=True)) for t in used}
        factors = [sum(earned[t] for t in phase) / sum(expected[t] for t in phase) for phase in phases]
    level = sum(earned.values()) / sum(expected.values())
    between = sum(expected[t] * (factors[t % length] - level) ** 2 for t in used) / (length - 1)
    within = sum(expected[t] * (earned[t] / expected[t] - factors[t % length]) ** 2 for t in used) / (
        len(used) - length
    )
    belief = max(1 - 3 * within / between, 0)
    return [1 + belief * (factors[t % length] / level - 1) for t in range(periods)]


def origin_and_unit(arms):
    """For rewards whose periods have more than one mean."""
    rows = [row for arm in arms for row in zip(arm["pulls"], arm["reward"], arm["squares"], strict=True) if row[0]]
    pulls, rewards, squares = np.array(rows, dtype=float).T
    means = rewards / pulls
    # Rewards of two values a and b have squares = (a + b) · reward − a b · pulls.
    slope, intercept = np.polyfit(means, squares / pulls, 1, w=np.sqrt(pulls))
    mean = rewards.sum() / pulls.sum()
    variance = slope * mean + intercept - mean**2
    steepest = math.sqrt(pulls.sum() * variance)
    lower, upper = mean + np.sort(np.roots([1, -np.clip(slope - 2 * mean, -steepest, steepest), -variance]))
    lowest = means.min()
    was_paid = any(m == lowest and math.isclose(q, n * m * m) for n, m, q in zip(pulls, means, squares, strict=True))
    origin = lowest if was_paid and lowest - lower < mean - lowest else min(lower, lowest)
    return origin, upper - lower


def as_gains(arm, origin, unit):
    pulls, reward, squares = (np.array(arm[name], dtype=float) for name in ("pulls", "reward", "squares"))
    gains = np.where(np.isclose(reward, origin * pulls, rtol=1e-12, atol=0), 0, reward - origin * pulls)
    around = squares - 2 * origin * reward + origin**2 * pulls
    return {"pulls": pulls, "reward": gains / unit, "squares": around / unit**2}


def slow_tracking(arms, may_ignore=True):
    """The probabilities and the estimates."""
    sent = arms
    origin, unit = origin_and_unit(arms)
    arms = [as_gains(arm, origin, unit) for arm in arms]
    totals = [[sum(arm[name]) for name in ("pulls", "reward", "squares")] for arm in arms]
    (pulls, reward, squares), periods = np.sum(totals, axis=0), len(arms[0]["pulls"])
    surprise, usual = min(squares / reward, math.sqrt(squares), 1) / 2, fmean(r / n for n, r, _ in totals if n)
    noise = (sum(q - r * r / n for n, r, q in totals if n) + surprise**2) / (pulls + 1)
    noises = [n and max(noise, (q - r * r / n + (r / n - usual) ** 2) / n) for n, r, q in totals]
    for length in (each for each in (24, 7, 168) if periods >= 2 * each):
        factors = seasonality(arms, length)
        arms = [arm | {"pulls": np.multiply(arm["pulls"], factors)} for arm in arms]
    means = [sum(arm["reward"]) / sum(arm["pulls"]) for arm in arms if any(arm["pulls"])]
    spread = pvariance(means) + noise * (0.001 + 1 / max(sum(arm["pulls"]) for arm in arms)) / len(means)
    beliefs, factors = followed(arms, noises, fmean(means), spread, may_ignore)
    if 0 in factors:
        recorded = [{name: np.where(factors, sums, 0) for name, sums in arm.items()} for arm in sent]
        return slow_tracking(recorded, may_ignore=False)
    now = fmean(sum(w * m for w, m, _ in each) for each, (n, _, _) in zip(beliefs, totals, strict=True) if n)
    beliefs = [each if n else [(1, now, each[0][2])] for each, (n, _, _) in zip(beliefs, totals, strict=True)]
    chances = by_quadrature([[(w, m, d * math.sqrt((1 + 1 / periods) / 2)) for w, m, d in each] for each in beliefs])
    for place, (n, r, q) in enumerate(totals):
        if chances[place] > (most := 1 - 2 ** -(1 + (r * r / q if r else math.inf) / 2) if n else 0.5):
            chances = np.maximum(chances, 1e-250)
            chances[place] = 0
            chances *= (1 - most) / chances.sum()
            chances[place] = most
    return chances, np.clip(origin + unit * factors[-1] * np.array(list(map(estimate_of, beliefs))), 0, 1)
