"""Warning signs of negative transfer that healthy readings alone can show."""

import numpy as np
import pandas as pd

from shmlib.detectors.base import Rows
from shmlib.transfer.alignment import Standardisation, paired, shared_months, temperatures

ROWS_PER_MODE = 10
UNSEEN_SHARE = 0.2
SCATTER_RATIO = 2.0
CORRELATION_GAP = 0.3
SHAPE_GAP = 0.1


class NegativeTransferWarning(UserWarning):
    """Borrowing from this source may do the target more harm than good."""


def check_transfer(source: Rows, target: Rows) -> pd.DataFrame:
    """Look for reasons why aligning two healthy records could mislead.

    The limits are rules of thumb. Those for correlation and shape widen for short records, by
    what chance would give. Passing does not prove that damage will stay visible.

    Args:
        source: Healthy rows, of shape (rows, modes).
        target: Healthy rows of the same modes. Seasons are compared only for two records:
            by their ``temperature`` if both have one, and otherwise by calendar month.

    Returns:
        One row for each check, with its ``value``, its ``limit``, a ``warning`` that is True
        where the value is above the limit, and the ``meaning`` of such a warning.
    """
    from scipy.stats import ks_2samp

    first, second = paired(source, target)
    scaling = Standardisation().fit(first, second)
    theirs, ours = scaling.transform(first, "source"), scaling.transform(second, "target")
    chance = np.sqrt(1 / len(first) + 1 / len(second))
    checks = {
        "rows lacking": (
            max(ROWS_PER_MODE * first.shape[1] - min(len(first), len(second)), 0),
            0,
            "a record is too short to estimate its own scatter",
        ),
        "source's seasons that the target lacks": (
            _unseen_share(source, target),
            UNSEEN_SHARE,
            "the target covers only part of the source's seasons",
        ),
        "target's seasons that the source lacks": (
            _unseen_share(target, source),
            UNSEEN_SHARE,
            "the target has met conditions that the source has not",
        ),
        "ratio of relative scatter": (
            _scatter_ratio(first, second),
            SCATTER_RATIO,
            "one structure's frequencies vary far more than the other's",
        ),
        "gap in correlation": (
            np.abs(theirs.T @ theirs / len(theirs) - ours.T @ ours / len(ours)).max(),
            CORRELATION_GAP + 2 * chance,
            "the modes move together differently in the two structures",
        ),
        "gap in shape": (
            np.max(ks_2samp(theirs, ours, method="asymp").statistic),
            SHAPE_GAP + 1.36 * chance,
            "a mode's distribution differs even after standardising",
        ),
    }
    table = pd.DataFrame(checks.values(), list(checks), ["value", "limit", "meaning"]).dropna()
    table.insert(2, "warning", table["value"] > table["limit"])
    return table.rename_axis("check")


def _unseen_share(record: Rows, other: Rows) -> float:
    """The share of a record's readings taken in conditions that the other has not met."""
    own, met = (values[np.isfinite(values)] for values in map(temperatures, (record, other)))
    if len(own) and len(met):
        return float(np.mean((own < met.min()) | (own > met.max())))
    in_season = shared_months(record, other)
    return float(1 - in_season.mean()) if len(in_season) else np.nan


def _scatter_ratio(first: np.ndarray, second: np.ndarray) -> float:
    if min(first.min(), second.min()) <= 0:  # not frequencies, so a mean is no yardstick
        return np.nan
    ratio = first.std(axis=0) / first.mean(axis=0) / (second.std(axis=0) / second.mean(axis=0))
    return float(np.maximum(ratio, 1 / ratio).max())
