"""The fixed weights with the least ratio in hindsight, under square loss. Importing this imports numba.

The ratio is Σ_s share_s · ‖E_s w‖, over the series s. E_s holds the series' errors, with a column for each expert,
divided by the root of the plain average's sum of squares. share_s is the series' share of the rows. Below, `errors` has
the shape (rows, experts), `series` has an entry for each row, and `series_shares` one for each series.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import Bounds, minimize, nnls

from horizonless.common.arrays import Flags, Floats, Ints, chunks, factorize, first_rows, normalised, row_sums, rowwise
from horizonless.common.compiled import kernel
from horizonless.forecasts.combining.options import MANY_EXPERTS
from horizonless.forecasts.scoring.scorer import Scorer

# Fitting stops when the ratio gains less than this, or after so many fits. Real tables settle in under twenty.
_TOLERANCE = 1e-10
_MOST_FITS = 50
# A series that a blend fits exactly would otherwise get an infinite weight in the next fit.
_LEAST_RATIO = 1e-6
# Where experts are absent, the logarithms of the weights stay within this range. So no weight is 0, and each row has
# a blend.
_LOG_RANGE = 100.0
# This many steps of descent cost less than one fit.
_STEPS_A_FIT = 2
# The steps of each descent. After each, an expert with no weight is left out of the next, unless its gradient shows
# that some weight would help. By the same test, one that was left out can come back.
_DESCENTS = (15, 15, 30, 100, 100, 100)
# From 8,192 cells OpenBLAS uses its own threads. They then spin for a tenth of a second, on a core that ours need.
_QR_CELLS = 7000


def best_blend(scorer: Scorer) -> tuple[dict[str, float], float | None]:
    """The best weights by name, and their ratio. The panel must have a scored row.

    In each row the weights are scaled to the experts present. The method depends on the table: a local search if any
    expert is absent, a descent if there are many experts, and otherwise an exact fit.
    """
    panel = scorer.panel
    series = scorer.panel.timeline.series
    divisors = np.sqrt(scorer.sums(series, scorer.average_losses, panel.scored))
    counted = np.flatnonzero(panel.scored & (divisors > 0)[series])
    present = ~np.isnan(panel.forecasts)
    experts = np.flatnonzero(panel.scored @ present)
    weights = np.full(len(experts), 1 / len(experts))

    def scaled_errors_of(chunk: slice) -> Floats:
        """E for a chunk of the counted rows, with 0 for the absent."""
        places = counted[chunk]
        errors: Floats = panel.forecasts.take(places, axis=0).take(experts, axis=1) - panel.outcomes[places, None]
        # The average can cancel errors of any size, and their squares must stay finite.
        with np.errstate(over="ignore"):
            errors /= divisors[series[places], None]
        np.copyto(errors, 0.0, where=np.isnan(errors))
        return np.clip(errors, -1e100, 1e100, out=errors)

    if len(counted):
        series_of_counted = series[counted]
        is_present = present.take(counted, axis=0).take(experts, axis=1)
        series_shares = np.bincount(series_of_counted) / len(series_of_counted)
        if not is_present.all():
            weights = _fit_with_absences(scaled_errors_of, is_present, series_of_counted, series_shares)
        elif len(experts) > MANY_EXPERTS:
            weights = _fit_by_descent(scaled_errors_of(slice(None)), series_of_counted, series_shares)
        else:
            weights = _fit_by_reweighting(*_condensed(scaled_errors_of, series_of_counted, len(experts)), series_shares)
        del series_of_counted, is_present
    all_weights = np.zeros(len(panel.blended))
    all_weights[experts] = weights
    blend = rowwise(partial(_blend_of_those_present, all_weights), panel.forecasts, present)
    blend[~panel.scored] = np.nan
    del present
    names = [panel.blended[expert] for expert in experts]
    return dict(zip(names, weights.tolist(), strict=True)), scorer.score(blend).ratio


def _dot(matrix: Floats, vector: Floats) -> Floats:
    """matrix @ vector, but not by BLAS, whose threads would compete with ours and with those of scipy's own copy."""
    return np.einsum("ij,j->i", matrix, vector)


def _blend_of_those_present(weights: Floats, forecasts: Floats, present: Flags) -> Floats:
    """Each row's weighted mean, with the weights scaled to the experts present."""
    if present.all():
        return _dot(forecasts, weights)
    blends = _dot(np.where(present, forecasts, 0.0), weights)
    totals = _dot(present.astype(float), weights)
    return np.divide(blends, totals, out=blends, where=totals > 0)


def _fit_by_reweighting(errors: Floats, series: Ints, series_shares: Floats) -> Floats:
    """Iteratively reweighted least squares: each fit weighs a series by 1 / its ratio in the fit before.

    Each fit lowers the whole ratio, which is convex in the weights.
    """
    ratios = np.ones(len(series_shares))
    last_ratio = np.inf
    # With one series there is nothing to reweight.
    fits = _MOST_FITS if series.min() < series.max() else 1
    for _ in range(fits):
        series_factors = np.sqrt(series_shares / np.maximum(ratios, _LEAST_RATIO))
        weights = _least_squares(_qr_factor(errors, series_factors[series]))
        ratios = np.sqrt(np.bincount(series, _dot(errors, weights) ** 2))
        whole_ratio = float(series_shares @ ratios)
        if whole_ratio > last_ratio - _TOLERANCE:
            break
        last_ratio = whole_ratio
    return weights


def _fit_by_descent(errors: Floats, series: Ints, series_shares: Floats) -> Floats:
    """For many experts, by L-BFGS-B. It minimises ratio² / 2 − Σ w over all w ≥ 0, and then scales w to sum to 1.

    The ratio is convex and grows in line with w, so that minimum lies in the direction of the best weights.
    """
    lengths = np.sqrt(np.einsum("ij,ij->j", errors, errors))
    if not lengths.all():
        return _even_among_the_exact(lengths)
    # Columns of like length let a descent find its way beside an expert in the wrong units.
    errors = np.divide(errors, lengths * np.sqrt(series_shares.max()), out=errors)
    column_scales = lengths.min() / lengths

    def value_and_gradient(weights: Floats, errors: Floats, column_scales: Floats) -> tuple[float, Floats]:
        blends = _dot(errors, weights)
        ratios = np.sqrt(np.bincount(series, blends**2))
        ratio = float(series_shares @ ratios)
        row_gradients = (series_shares / np.maximum(ratios, _LEAST_RATIO**2))[series] * blends
        value = ratio**2 / 2 - float(column_scales @ weights)
        gradient = ratio * _dot(errors.T, row_gradients) - column_scales
        return value, gradient

    weights = column_scales / len(column_scales)
    kept = np.ones(len(column_scales), dtype=bool)
    for steps in _DESCENTS:
        found = minimize(
            value_and_gradient,
            weights[kept],
            (errors if kept.all() else errors.compress(kept, axis=1), column_scales[kept]),
            method="L-BFGS-B",
            jac=True,
            bounds=Bounds(0, np.inf),
            options={"maxfun": steps, "ftol": _TOLERANCE / 100, "gtol": 0},
        )
        weights[kept] = found.x
        _, gradient = value_and_gradient(weights, errors, column_scales)
        wanted = (weights > 0) | (gradient < 0)
        if found.success and not (wanted & ~kept).any():
            break
        kept = wanted
    return normalised(column_scales * weights)


def _even_among_the_exact(lengths: Floats) -> Floats:
    """Even weights for the experts whose errors have a length of 0. No blend can do better."""
    return normalised((lengths == 0).astype(float))


def _fit_with_absences(
    scaled_errors_of: Callable[[slice], Floats], present: Flags, series: Ints, series_shares: Floats
) -> Floats:
    """With absences the ratio is not convex. This finds a local minimum, by descent in the logarithms of the weights.

    It starts from weights that are inverse to each expert's own loss.
    """
    # Rows of one series that have the same experts can be condensed.
    block = factorize(series, *np.packbits(present, axis=1).T.astype(np.int64))
    errors, of_row = _condensed(scaled_errors_of, block, present.shape[1])
    own_losses = np.einsum("ij,ij->j", errors, errors) / np.maximum(present.sum(axis=0), 1)
    rows = first_rows(block)[of_row]
    is_present = present[rows].astype(float)
    series = series[rows]

    def ratio_and_gradient(logs: Floats) -> tuple[float, Floats]:
        weights = np.exp(logs)
        totals = _dot(is_present, weights)
        blends = _dot(errors, weights) / totals
        ratios = np.sqrt(np.bincount(series, blends**2))
        row_gradients = (series_shares / np.maximum(ratios, _LEAST_RATIO))[series] * blends / totals
        gradient = _dot(errors.T, row_gradients) - _dot(is_present.T, row_gradients * blends)
        # By the chain rule, since each weight is the exponential of its logarithm.
        return float(series_shares @ ratios), weights * gradient

    start = -np.log(np.maximum(own_losses, _LEAST_RATIO**2))
    found = minimize(
        ratio_and_gradient,
        np.maximum(start - start.max(), -_LOG_RANGE),
        method="L-BFGS-B",
        jac=True,
        bounds=[(-_LOG_RANGE, _LOG_RANGE)] * len(start),
        options={"maxfun": _STEPS_A_FIT * _MOST_FITS, "ftol": _TOLERANCE, "gtol": _TOLERANCE},
    )
    return normalised(np.exp(found.x))


def _qr_factor(errors: Floats, factors: Floats) -> Floats:
    """The R of the QR decomposition of A, whose rows are those of `errors`, each times its factor.

    R has at most a row for each expert, and ‖R w‖ = ‖A w‖ for any weights.

    It goes by blocks, since one long factoring would hold the interpreter, and would wake the threads of BLAS.
    """
    square = errors[:0]
    experts = errors.shape[1]
    # Each block is factored together with the square so far, so it must be a good deal longer than that.
    for chunk in chunks(len(errors), experts, max(_QR_CELLS, 16 * experts**2)):
        square = np.asarray(np.linalg.qr(np.vstack([square, errors[chunk] * factors[chunk, None]]), mode="r"))
    return square


def _least_squares(square: Floats) -> Floats:
    """The weights w ≥ 0 that sum to 1 and minimise ‖square · w‖.

    The sum is one more equation for non-negative least squares, and so is met only roughly. That changes the length of
    the solution and not its direction, so scaling it afterwards is exact.
    """
    # Columns of like length keep the solver exact beside an expert in the wrong units.
    lengths = np.sqrt(row_sums((square * square).T))
    if not lengths.all():
        return _even_among_the_exact(lengths)
    column_scales = lengths.min() / lengths
    equations = np.vstack([square / lengths, column_scales])
    targets = np.append(np.zeros(len(square)), 1)
    solution, _ = nnls(equations, targets)
    weights: Floats = column_scales * solution
    return normalised(weights)


def _condensed(scaled_errors_of: Callable[[slice], Floats], series: Ints, experts: int) -> tuple[Floats, Ints]:
    """Replaces each series' rows E by a square root of EᵀE. Returns the rows and their series.

    Under any weights the sum of squares stays the same, so a fit needs only `experts` rows for each series. The rows
    are returned as they are if that would not make them fewer in all, if there is only one series, or if there are
    many experts. `series` may also number parts of series, which are then condensed apart.
    """
    count = series.max() + 1
    if count == 1 or count * experts >= len(series) or experts > MANY_EXPERTS:
        return scaled_errors_of(slice(None)), series
    products = np.zeros((count, experts, experts))
    for chunk in chunks(len(series), experts):
        _add_products(scaled_errors_of(chunk), series[chunk], products)
    # Each EᵀE is scaled to a diagonal of 1 first, so that an expert in the wrong units costs the others no digits.
    lengths = np.sqrt(np.einsum("sii->si", products))[:, None, :]
    safe = np.where(lengths > 0, lengths, 1.0)
    values, vectors = np.linalg.eigh(products / safe / safe.transpose(0, 2, 1))
    roots = np.sqrt(np.maximum(values, 0))[:, :, None] * vectors.transpose(0, 2, 1) * lengths
    return roots.reshape(-1, experts), np.repeat(np.arange(count), experts)


@kernel
def _add_products(errors: Floats, series: Ints, products: Floats) -> None:
    """Adds to each series' EᵀE. Only the lower triangles are filled, since `eigh` reads no more."""
    for row in range(len(errors)):
        for i in range(errors.shape[1]):
            for j in range(i + 1):
                products[series[row], i, j] += errors[row, i] * errors[row, j]
