"""The fixed weights with the least ratio in hindsight, under square loss. Importing this imports numba."""

import numpy as np
from scipy.optimize import minimize, nnls

from horizonless.arrays import Flags, Floats, Ints, first_rows, normalised, ranks, row_sums
from horizonless.combining.options import MOST_BLEND_FITS
from horizonless.combining.scores import Scorer
from horizonless.compiled import kernel

# Fitting stops when the ratio gains less than this.
_GAIN = 1e-10
# A series that a blend fits exactly would otherwise get an infinite say in the next fit.
_LEAST_RATIO = 1e-6
# With gaps: no weight is 0, so each row has a blend. This many steps of descent cost less than one fit.
_LOG_RANGE, _STEPS_A_FIT = 100.0, 2


def best_blend(scorer: Scorer) -> tuple[dict[str, float], float | None]:
    """The weights and their ratio. In each row they are scaled to the experts present. There must be a scored row."""
    rows, series = scorer.rows, scorer.rows.timeline.series
    divisors = np.sqrt(scorer.sums(series, scorer.average_losses, rows.scored))
    counted = rows.scored & (divisors[series] > 0)
    ever = np.flatnonzero(~np.isnan(rows.forecasts).all(axis=0, where=rows.scored[:, None]))
    forecasts = rows.forecasts if len(ever) == len(rows.blended) else rows.forecasts.take(ever, axis=1)
    absent, weights = np.isnan(forecasts), np.full(len(ever), 1 / len(ever))
    if counted.any():
        errors, series = forecasts[counted], series[counted]
        errors -= rows.outcomes[counted, None]
        # The average can cancel errors of any size, and their squares must stay finite.
        with np.errstate(over="ignore"):
            errors /= divisors[series, None]
        np.clip(errors, -1e100, 1e100, out=errors)
        says = np.bincount(series) / len(series)
        if absent.any() and (gaps := absent[counted]).any():
            weights = _fitted_with_gaps(np.nan_to_num(errors, copy=False), ~gaps, series, says)
        else:
            weights = _fitted(*_condensed(errors, series), says)
    blend = _scaled(np.nan_to_num(forecasts), ~absent, weights) if absent.any() else forecasts @ weights
    names = [rows.blended[column] for column in ever]
    return dict(zip(names, weights.tolist(), strict=True)), scorer.score(np.where(rows.scored, blend, np.nan)).ratio


def _scaled(forecasts: Floats, present: Flags, weights: Floats) -> Floats:
    blends: Floats = forecasts @ weights
    return np.divide(blends, totals := present @ weights, out=blends, where=totals > 0)


def _fitted(errors: Floats, series: Ints, says: Floats) -> Floats:
    """The ratio is a mean of roots, so least squares is repeated with each series weighted by 1 / its last ratio.

    Each fit lowers the ratio, which is convex in the weights.
    """
    ratios, last = np.ones(len(says)), np.inf
    for _ in range(MOST_BLEND_FITS if series.min() < series.max() else 1):
        weights = _least_squares(errors * np.sqrt(says / np.maximum(ratios, _LEAST_RATIO))[series, None])
        ratios = np.sqrt(np.bincount(series, (errors @ weights) ** 2))
        if says @ ratios > last - _GAIN:
            break
        last = float(says @ ratios)
    return weights


def _fitted_with_gaps(errors: Floats, present: Flags, series: Ints, says: Floats) -> Floats:
    """The ratio is then not convex. This descends from weights by each expert's own loss, in their logarithms."""
    own_losses = np.einsum("ij,ij->j", errors, errors) / np.maximum(present.sum(axis=0), 1)
    # Rows of one series that have the same experts can be condensed.
    block = ranks(series, *np.packbits(present, axis=1).T.astype(np.int64))
    errors, of_row = _condensed(errors, block)
    rows = first_rows(block)[of_row]
    has, series = present[rows].astype(float), series[rows]

    def ratio_and_slopes(logs: Floats) -> tuple[float, Floats]:
        weights = np.exp(logs)
        blends = errors @ weights / (totals := has @ weights)
        ratios = np.sqrt(np.bincount(series, blends**2))
        pulls = (says / np.maximum(ratios, _LEAST_RATIO))[series] * blends / totals
        return float(says @ ratios), weights * (pulls @ errors - (pulls * blends) @ has)

    start = -np.log(np.maximum(own_losses, _LEAST_RATIO**2))
    found = minimize(
        ratio_and_slopes,
        np.maximum(start - start.max(), -_LOG_RANGE),
        method="L-BFGS-B",
        jac=True,
        bounds=[(-_LOG_RANGE, _LOG_RANGE)] * len(start),
        options={"maxfun": _STEPS_A_FIT * MOST_BLEND_FITS, "ftol": _GAIN, "gtol": _GAIN},
    )
    return normalised(np.exp(found.x))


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
