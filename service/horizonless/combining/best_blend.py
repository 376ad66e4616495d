"""The fixed weights with the least ratio in hindsight, under square loss. Importing this imports numba."""

import numpy as np
from scipy.optimize import nnls

from horizonless.arrays import Floats, Ints, normalised, row_sums
from horizonless.combining.options import MOST_BLEND_FITS
from horizonless.combining.scores import Scorer
from horizonless.compiled import kernel

# Fitting stops when the ratio gains less than this.
_GAIN = 1e-10
# A series that a blend fits exactly would otherwise get an infinite say in the next fit.
_LEAST_RATIO = 1e-6


def best_blend(scorer: Scorer) -> tuple[dict[str, float], float | None] | None:
    """The weights and their ratio, or None if no expert is present in every scored row.

    The ratio is a mean of roots, so least squares is repeated with each series weighted by 1 / its last ratio. Each
    fit lowers the ratio, which is convex in the weights.
    """
    rows, series = scorer.rows, scorer.rows.timeline.series
    divisors = np.sqrt(scorer.sums(series, scorer.average_losses, rows.scored))
    always = np.flatnonzero(~np.isnan(rows.forecasts).any(axis=0, where=rows.scored[:, None]))
    if not len(always):
        return None
    forecasts = rows.forecasts if len(always) == len(rows.blended) else rows.forecasts.take(always, axis=1)
    counted = rows.scored & (divisors[series] > 0)
    weights = np.full(len(always), 1 / len(always))
    if counted.any():
        errors = forecasts[counted]
        errors -= rows.outcomes[counted, None]
        # The average can cancel errors of any size, and their squares must stay finite.
        with np.errstate(over="ignore"):
            errors /= divisors[series[counted], None]
        np.clip(errors, -1e100, 1e100, out=errors)
        weights = _fitted(*_condensed(errors, series[counted]))
    blend = np.where(rows.scored, forecasts @ weights, np.nan)
    names = [rows.blended[column] for column in always]
    return dict(zip(names, weights.tolist(), strict=True)), scorer.score(blend).ratio


def _fitted(errors: Floats, series: Ints) -> Floats:
    says, last = np.ones(series.max() + 1), np.inf
    for _ in range(MOST_BLEND_FITS if series.min() < series.max() else 1):
        weights = _least_squares(errors * np.sqrt(says)[series, None])
        ratios = np.sqrt(np.bincount(series, (errors @ weights) ** 2))
        if ratios.mean() > last - _GAIN:
            break
        says, last = 1 / np.maximum(ratios, _LEAST_RATIO), ratios.mean()
    return weights


def _least_squares(errors: Floats) -> Floats:
    """On the simplex. The objective is homogeneous, so a soft sum of 1 finds the direction exactly."""
    square = np.asarray(np.linalg.qr(errors, mode="r")) if len(errors) > errors.shape[1] else errors
    # Columns of like length keep the solver exact beside an expert in the wrong units.
    lengths = np.sqrt(row_sums((square * square).T))
    if not lengths.all():
        exact: Floats = (lengths == 0) / np.count_nonzero(lengths == 0)
        return exact
    shrink = lengths.min() / lengths
    weights: Floats = shrink * nnls(np.vstack([square / lengths, shrink]), np.append(np.zeros(len(square)), 1))[0]
    return normalised(weights)


def _condensed(errors: Floats, series: Ints) -> tuple[Floats, Ints]:
    """As many rows a series as there are experts, with the same sum of squares under any weights, if that is fewer."""
    count, experts = series.max() + 1, errors.shape[1]
    if count == 1 or count * experts >= len(errors):
        return errors, series
    products = np.zeros((count, experts, experts))
    _add_products(errors, series, products)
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
