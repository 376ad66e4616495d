"""The fixed weights with the least ratio in hindsight, under square loss. Importing this imports numba."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import Bounds, minimize, nnls

from horizonless.common.arrays import Flags, Floats, Ints, chunks, factorize, first_rows, normalised, row_sums, rowwise
from horizonless.common.compiled import kernel
from horizonless.forecasts.combining.options import MANY_EXPERTS
from horizonless.forecasts.scoring.scorer import Scorer

# Fitting stops when the ratio gains less than this, or after so many fits. Real tables settle in under twenty.
_GAIN = 1e-10
_MOST_FITS = 50
# A series that a blend fits exactly would otherwise get an infinite say in the next fit.
_LEAST_RATIO = 1e-6
# With gaps: no weight is 0, so each row has a blend. This many steps of descent cost less than one fit.
_LOG_RANGE = 100.0
_STEPS_A_FIT = 2
# The steps of each descent. Between two, the experts that would get no weight drop out, and any that would come back.
_DESCENTS = (15, 15, 30, 100, 100, 100)


def best_blend(scorer: Scorer) -> tuple[dict[str, float], float | None]:
    """The weights and their ratio. In each row they are scaled to the experts present. There must be a scored row."""
    panel = scorer.panel
    series = scorer.panel.timeline.series
    divisors = np.sqrt(scorer.sums(series, scorer.average_losses, panel.scored))
    counted = np.flatnonzero(panel.scored & (divisors > 0)[series])
    present = ~np.isnan(panel.forecasts)
    ever = np.flatnonzero(panel.scored @ present)
    weights = np.full(len(ever), 1 / len(ever))

    def errors_in(some: slice) -> Floats:
        places = counted[some]
        errors: Floats = panel.forecasts.take(places, axis=0).take(ever, axis=1) - panel.outcomes[places, None]
        # The average can cancel errors of any size, and their squares must stay finite.
        with np.errstate(over="ignore"):
            errors /= divisors[series[places], None]
        np.copyto(errors, 0.0, where=np.isnan(errors))
        return np.clip(errors, -1e100, 1e100, out=errors)

    if len(counted):
        owners = series[counted]
        has = present.take(counted, axis=0).take(ever, axis=1)
        says = np.bincount(owners) / len(owners)
        if not has.all():
            weights = _fitted_with_gaps(errors_in, has, owners, says)
        elif len(ever) > MANY_EXPERTS:
            weights = _descended(errors_in(slice(None)), owners, says)
        else:
            weights = _fitted(*_condensed(errors_in, owners, len(ever)), says)
        del owners, has
    everyone = np.zeros(len(panel.blended))
    everyone[ever] = weights
    blend = rowwise(partial(_scaled, everyone), panel.forecasts, present)
    blend[~panel.scored] = np.nan
    del present
    return dict(zip([panel.blended[each] for each in ever], weights.tolist(), strict=True)), scorer.score(blend).ratio


def _dot(matrix: Floats, vector: Floats) -> Floats:
    """Not by BLAS, whose threads would fight ours, and those of scipy's own copy."""
    return np.einsum("ij,j->i", matrix, vector)


def _scaled(weights: Floats, forecasts: Floats, present: Flags) -> Floats:
    if present.all():
        return _dot(forecasts, weights)
    blends = _dot(np.where(present, forecasts, 0.0), weights)
    return np.divide(blends, totals := _dot(present.astype(float), weights), out=blends, where=totals > 0)


def _fitted(errors: Floats, series: Ints, says: Floats) -> Floats:
    """The ratio is a mean of roots, so least squares is repeated with each series weighted by 1 / its last ratio.

    Each fit lowers the ratio, which is convex in the weights.
    """
    ratios = np.ones(len(says))
    last = np.inf
    for _ in range(_MOST_FITS if series.min() < series.max() else 1):
        weights = _least_squares(_triangle(errors, np.sqrt(says / np.maximum(ratios, _LEAST_RATIO))[series]))
        ratios = np.sqrt(np.bincount(series, _dot(errors, weights) ** 2))
        if says @ ratios > last - _GAIN:
            break
        last = float(says @ ratios)
    return weights


def _descended(errors: Floats, series: Ints, says: Floats) -> Floats:
    """The ratio is convex and homogeneous, so half its square less the weights' sum is least in the best direction."""
    lengths = np.sqrt(np.einsum("ij,ij->j", errors, errors))
    if not lengths.all():
        return normalised((lengths == 0).astype(float))
    # Columns of like length let a descent find its way beside an expert in the wrong units.
    errors = np.divide(errors, lengths * np.sqrt(says.max()), out=errors)
    shrink = lengths.min() / lengths

    def value_and_slopes(weights: Floats, errors: Floats, shrink: Floats) -> tuple[float, Floats]:
        blends = _dot(errors, weights)
        ratios = np.sqrt(np.bincount(series, blends**2))
        ratio = float(says @ ratios)
        pulls = (says / np.maximum(ratios, _LEAST_RATIO**2))[series] * blends
        return ratio**2 / 2 - float(shrink @ weights), ratio * _dot(errors.T, pulls) - shrink

    weights = shrink / len(shrink)
    kept = np.ones(len(shrink), dtype=bool)
    for steps in _DESCENTS:
        found = minimize(
            value_and_slopes,
            weights[kept],
            (errors if kept.all() else errors.compress(kept, axis=1), shrink[kept]),
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(0, np.inf),
            options={"maxfun": steps, "ftol": _GAIN / 100, "gtol": 0},
        )
        weights[kept] = found.x
        wanted = (weights > 0) | (value_and_slopes(weights, errors, shrink)[1] < 0)
        if found.success and not (wanted & ~kept).any():
            break
        kept = wanted
    return normalised(shrink * weights)


def _fitted_with_gaps(errors_in: Callable[[slice], Floats], present: Flags, series: Ints, says: Floats) -> Floats:
    """The ratio is then not convex. This descends from weights by each expert's own loss, in their logarithms."""
    # Rows of one series that have the same experts can be condensed.
    block = factorize(series, *np.packbits(present, axis=1).T.astype(np.int64))
    errors, of_row = _condensed(errors_in, block, present.shape[1])
    own_losses = np.einsum("ij,ij->j", errors, errors) / np.maximum(present.sum(axis=0), 1)
    rows = first_rows(block)[of_row]
    has = present[rows].astype(float)
    series = series[rows]

    def ratio_and_slopes(logs: Floats) -> tuple[float, Floats]:
        weights = np.exp(logs)
        blends = _dot(errors, weights) / (totals := _dot(has, weights))
        ratios = np.sqrt(np.bincount(series, blends**2))
        pulls = (says / np.maximum(ratios, _LEAST_RATIO))[series] * blends / totals
        return float(says @ ratios), weights * (_dot(errors.T, pulls) - _dot(has.T, pulls * blends))

    start = -np.log(np.maximum(own_losses, _LEAST_RATIO**2))
    found = minimize(
        ratio_and_slopes,
        np.maximum(start - start.max(), -_LOG_RANGE),
        method="L-BFGS-B",
        jac=True,
        bounds=[(-_LOG_RANGE, _LOG_RANGE)] * len(start),
        options={"maxfun": _STEPS_A_FIT * _MOST_FITS, "ftol": _GAIN, "gtol": _GAIN},
    )
    return normalised(np.exp(found.x))


def _triangle(errors: Floats, factors: Floats) -> Floats:
    """R of the scaled rows' QR. By blocks, since one long factoring would hold the interpreter."""
    square = errors[:0]
    for some in chunks(len(errors), errors.shape[1]):
        square = np.asarray(np.linalg.qr(np.vstack([square, errors[some] * factors[some, None]]), mode="r"))
    return square


def _least_squares(square: Floats) -> Floats:
    """On the simplex. The objective is homogeneous, so a soft sum of 1 finds the direction exactly."""
    # Columns of like length keep the solver exact beside an expert in the wrong units.
    lengths = np.sqrt(row_sums((square * square).T))
    if not lengths.all():
        return (lengths == 0) / np.count_nonzero(lengths == 0)
    shrink = lengths.min() / lengths
    weights: Floats = shrink * nnls(np.vstack([square / lengths, shrink]), np.append(np.zeros(len(square)), 1))[0]
    return normalised(weights)


def _condensed(errors_in: Callable[[slice], Floats], series: Ints, experts: int) -> tuple[Floats, Ints]:
    """As many rows a series as there are experts, with the same sum of squares under any weights, if that is fewer."""
    count = series.max() + 1
    if count == 1 or count * experts >= len(series) or experts > MANY_EXPERTS:
        return errors_in(slice(None)), series
    products = np.zeros((count, experts, experts))
    for some in chunks(len(series), experts):
        _add_products(errors_in(some), series[some], products)
    lengths = np.sqrt(np.einsum("sii->si", products))[:, None, :]
    safe = np.where(lengths > 0, lengths, 1.0)
    values, vectors = np.linalg.eigh(products / safe / safe.transpose(0, 2, 1))
    roots = np.sqrt(np.maximum(values, 0))[:, :, None] * vectors.transpose(0, 2, 1) * lengths
    return roots.reshape(-1, experts), np.repeat(np.arange(count), experts)


@kernel
def _add_products(errors: Floats, series: Ints, products: Floats) -> None:
    """The lower triangles, which are all that `eigh` reads."""
    for row in range(len(errors)):
        for i in range(errors.shape[1]):
            for j in range(i + 1):
                products[series[row], i, j] += errors[row, i] * errors[row, j]
