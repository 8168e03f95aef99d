"""Error rates with their intervals, and the trade between the two kinds of error."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv

RESAMPLES = 2000
TAIL = 0.025


class Rate(NamedTuple):
    """A share between 0 and 1, and its 95% interval. It prints as ``1.2% (0.4–2.7)``."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} ({100 * self.low:.1f}–{100 * self.high:.1f})"


def rate(flags: ArrayLike, *, block: int = 24, seed: int = 0) -> Rate:
    """The share of true ``flags``, with a 95% interval from a circular block bootstrap.

    Errors come in runs, so whole runs of readings are resampled. A bootstrap cannot draw an error
    that never happened, so the interval is never narrower than the exact binomial one.

    Args:
        flags: One truth value for each reading, in time order.
        block: Readings in a block; at most a quarter of them all are used. It should outlast a
            run of errors.
        seed: Seeds the resampling.
    """
    values = _flags(flags)
    if block < 1:
        raise ValueError(f"block is {block}; it must be at least 1 reading")
    rows, count = len(values), int(values.sum())
    block = min(block, max(rows // 4, 1))
    running = np.cumsum(np.concatenate([[0], values, values[: block - 1]]))
    # A block's total takes few values, so count how often each is drawn: the cost is then
    # independent of the record's length.
    totals, starts = np.unique(running[block:] - running[:-block], return_counts=True)
    blocks = round(rows / block)
    drawn = np.random.default_rng(seed).multinomial(blocks, starts / rows, size=RESAMPLES)
    low, high = np.quantile(drawn @ totals / (blocks * block), [TAIL, 1 - TAIL])
    exact_low = betaincinv(count, rows - count + 1, TAIL) if count else 0.0
    exact_high = betaincinv(count + 1, rows - count, 1 - TAIL) if count < rows else 1.0
    return Rate(count / rows, float(min(low, exact_low)), float(max(high, exact_high)))


def accuracy(healthy_flags: ArrayLike, damaged_flags: ArrayLike) -> float:
    """The share of all readings judged rightly, given which of each kind were flagged."""
    return float(np.concatenate([~_flags(healthy_flags), _flags(damaged_flags)]).mean())


def roc(healthy_index: ArrayLike, damaged_index: ArrayLike) -> pd.DataFrame:
    """The receiver operating characteristic: both rates at every possible threshold.

    Returns:
        A frame indexed by falling ``threshold``, with the shares of healthy readings
        (``false_alarms``) and damaged readings (``detected``) whose index is at least that.
        Readings without an index are left out.
    """
    from sklearn.metrics import roc_curve

    healthy, damaged = (pd.Series(index).dropna() for index in (healthy_index, damaged_index))
    if healthy.empty or damaged.empty:
        raise ValueError("a ROC curve needs both healthy and damaged readings with an index")
    truth = np.repeat([False, True], [len(healthy), len(damaged)])
    false_alarms, detected, thresholds = roc_curve(truth, np.concatenate([healthy, damaged]))
    return pd.DataFrame(
        {"false_alarms": false_alarms, "detected": detected},
        index=pd.Index(thresholds, name="threshold"),
    )


def auc(healthy_index: ArrayLike, damaged_index: ArrayLike) -> float:
    """The area under the ROC curve: the chance that a damaged reading outscores a healthy one."""
    curve = roc(healthy_index, damaged_index)
    return float(np.trapezoid(curve["detected"], curve["false_alarms"]))


def _flags(flags: ArrayLike) -> np.ndarray:
    values = np.asarray(flags)
    if values.ndim != 1 or not len(values) or not np.isin(values, (0, 1)).all():
        raise ValueError("a rate needs at least one reading, and True or False for each")
    return values.astype(bool)
