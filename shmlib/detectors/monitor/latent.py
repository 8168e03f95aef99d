"""The state of the weather without a thermometer, read from the frequencies themselves."""

import numpy as np
import pandas as pd

from shmlib.detectors.monitor.curve import Array, Curve, fit_curve, row_slices


def latent_state(values: Array, *, days: int, without: str) -> Array:
    """A state for each healthy reading, rising with stiffness, to fit a curve against.

    It starts as the first principal component and is then bent to follow the readings, as a
    principal curve is. Weather lasts and noise does not, so a running median keeps both noise and
    wild values from steering it. The arguments are those of :func:`fit_curve`.
    """
    smooth = pd.DataFrame(values).rolling(3, center=True, min_periods=1).median()
    scaled = smooth / (smooth.quantile(0.9) - smooth.quantile(0.1)).clip(lower=1e-6)
    # Beside a gap the median lets a wild value through, and one far out would tilt the whole curve.
    scaled = scaled.clip(lower=scaled.quantile(0.05) - 0.25, axis=1)
    ranks = (scaled.rank(pct=True) - 0.5).fillna(0).to_numpy()
    loadings = np.linalg.eigh(ranks.T @ ranks)[1][:, -1]
    loadings *= np.copysign(1, loadings.sum())
    state = (
        scaled.fillna(0).to_numpy() @ loadings / (scaled.notna().to_numpy() @ loadings**2 + 1e-9)
    )
    for _ in range(2):
        curve = fit_curve(
            state, np.zeros_like(state), values, latent=True, days=days, without=without
        )
        parts = (smooth.iloc[chunk].to_numpy() for chunk in row_slices(*values.shape))
        state = np.concatenate([infer_state(curve, part, reach=1) for part in parts])
    return state


def infer_state(curve: Curve, values: Array, reach: float) -> Array:
    """The state that best explains each reading, at most ``reach`` spreads softer than any seen."""
    lowest, highest = curve.seen + curve.spread * np.array([-reach, 1])
    allowed = (curve.states >= lowest) & (curve.states <= highest)
    mean, variance = curve.mean[allowed], curve.variance[allowed]
    present, filled = ~np.isnan(values), np.nan_to_num(values)
    # Gaussian misfit to every node, expanded so that one product serves any missing modes.
    terms = np.hstack([1 / variance, -2 * mean / variance, mean**2 / variance + np.log(variance)])
    misfit = np.hstack([filled**2, filled, present]) @ terms.T
    state, slopes = curve.states[allowed][misfit.argmin(axis=1)], curve.slope
    # Refine between the nodes. A mode far off the curve loses its say, sooner below it than above,
    # or damage in one mode would be shared out as a rise in the others.
    for _ in range(4):
        node, residuals = curve.node(state), np.nan_to_num(values - curve.at(state))
        slope, variance = slopes[node], curve.variance[node]
        say = present / (1 + np.maximum(-residuals, residuals / 2) ** 2 / (6 * variance)) ** 2
        pull = say * slope / variance
        step = (pull * residuals).sum(axis=1) / ((pull * slope).sum(axis=1) + curve.spread**-2)
        state = np.clip(state + step, lowest, highest)
    return state
