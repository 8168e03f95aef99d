"""The interface of a domain adaptation, and the linear ones that JDA has to beat."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import fractional_matrix_power
from scipy.spatial import KDTree
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from shmlib.detectors.base import Rows, as_fitted, as_matrix, mode_labels
from shmlib.records import modes

DOMAINS = ("source", "target")
MATCHED_ROWS = 25


class Adaptation(BaseEstimator, ABC):
    """Maps the readings of two structures into one space, where one detector serves both."""

    def fit(self, source: Rows, target: Rows) -> Self:
        """Learn the map from healthy rows of both structures.

        Args:
            source: Shape (rows, modes). Of a record, only ``f1``, ``f2``, ... are mapped.
            target: Shape (rows, modes), with the same modes. Columns are paired by name, or in
                their order if the two have no name in common.
        """
        matrices = paired(source, target)
        self.modes_ = dict(zip(DOMAINS, paired_labels(source, target), strict=True))
        self.n_features_in_ = matrices[0].shape[1]
        self.maps_ = dict(zip(DOMAINS, map(self._affine_map, matrices), strict=True))
        return self

    def transform(self, rows: Rows, domain: str = "target") -> np.ndarray:
        """Map rows of shape (rows, modes) or (modes,) from the "source" or "target" domain."""
        check_is_fitted(self, msg="%(name)s is not fitted; call fit(source, target) first")
        if domain not in DOMAINS:
            raise ValueError(f"domain must be 'source' or 'target', not {domain!r}")
        centre, stretch = self.maps_[domain]
        return (as_fitted(rows, self.modes_[domain], self.n_features_in_) - centre) @ stretch

    @abstractmethod
    def _affine_map(self, healthy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What to subtract from one domain's rows, and the matrix to multiply them by."""


class NoAdaptation(Adaptation):
    """Leaves the frequencies in Hz: the transfer paper's "original feature space"."""

    def _affine_map(self, healthy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros(healthy.shape[1]), np.eye(healthy.shape[1])


class Standardisation(Adaptation):
    """Subtracts each mode's healthy mean, and divides by its standard deviation.

    The transfer paper does so "based on the source and target data", which has two readings.

    Args:
        pooled: Take one mean and deviation from both structures' rows together, which leaves the
            gap between them. By default each structure has its own, which closes that gap.
    """

    def __init__(self, *, pooled: bool = False) -> None:
        self.pooled = pooled

    def fit(self, source: Rows, target: Rows) -> Self:
        """Learn the means and deviations from healthy rows, each of shape (rows, modes)."""
        super().fit(source, target)
        if self.pooled:
            self.maps_ = dict.fromkeys(DOMAINS, self._affine_map(np.vstack(paired(source, target))))
        return self

    def _affine_map(self, healthy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return healthy.mean(axis=0), np.diag(1 / healthy.std(axis=0))


class CovarianceAlignment(Adaptation):
    """Standardises each structure and then whitens it, so that the correlations agree too."""

    def _affine_map(self, healthy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        correlation = np.atleast_2d(np.corrcoef(healthy, rowvar=False))
        if np.linalg.matrix_rank(correlation, tol=1e-10) < len(correlation):
            raise ValueError(
                "covariance alignment needs more rows than modes, and no mode that copies "
                "others; give more readings or use Standardisation"
            )
        whiten = fractional_matrix_power(correlation, -0.5).real
        return healthy.mean(axis=0), whiten / healthy.std(axis=0)[:, None]


class RatioAlignment(Adaptation):
    """Expresses each structure's frequencies as percentages away from its own mean.

    Only the means are learnt from the target, so a few readings suffice. The scatter and the
    seasons are borrowed. If both records have a ``temperature``, the source's mean is taken
    at the target's temperatures, so that a winter is not mistaken for a whole year. Failing that,
    it is taken in the target's calendar months.
    """

    def fit(self, source: Rows, target: Rows) -> Self:
        """Learn each structure's mean from its healthy rows, of shape (rows, modes)."""
        super().fit(source, target)
        healthy = as_matrix(source, self.modes_["source"])
        theirs, ours = temperatures(source), temperatures(target)
        known = np.isfinite(theirs)
        if known.any() and np.isfinite(ours).any():
            count = int(np.clip(known.sum() // 10, 1, MATCHED_ROWS))
            _, nearest = KDTree(theirs[known, None]).query(ours[np.isfinite(ours), None], count)
            self.maps_["source"] = self._affine_map(healthy[known][nearest.ravel()])
        elif (in_season := shared_months(source, target)).any():
            self.maps_["source"] = self._affine_map(healthy[in_season])
        return self

    def _affine_map(self, healthy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = healthy.mean(axis=0)
        if (mean <= 0).any():
            raise ValueError("ratios need positive frequencies; give them in Hz, not centred")
        return mean, np.diag(100 / mean)


def shared_modes(source: pd.DataFrame, target: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two records, cut to the modes that both have and to the readings that have them all.

    Modes are paired by name, so ``f2`` must be the same kind of mode on both structures.
    """
    first, second = (record.dropna(subset=modes(record)) for record in common_modes(source, target))
    return first, second


def common_modes(source: pd.DataFrame, target: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two records without the modes that only one of them has."""
    shared = {*modes(source)} & {*modes(target)}
    if not shared:
        raise ValueError("the two records have no mode in common; number their modes alike")
    first, second = (
        record.drop(columns=[*{*modes(record)} - shared]) for record in (source, target)
    )
    return first, second


def temperatures(rows: Rows) -> np.ndarray:
    """A record's temperatures, which may have gaps; empty if it has none."""
    if isinstance(rows, pd.DataFrame) and "temperature" in rows:
        return rows["temperature"].to_numpy(dtype=float)
    return np.empty(0)


def shared_months(record: Rows, other: Rows) -> np.ndarray:
    """True for each row in a calendar month that the other has met; empty without dates."""
    times, met = (getattr(rows, "index", None) for rows in (record, other))
    if isinstance(times, pd.DatetimeIndex) and isinstance(met, pd.DatetimeIndex):
        return times.month.isin(met.month)
    return np.empty(0, bool)


def paired_labels(source: Rows, target: Rows) -> tuple[list[Any] | None, list[Any] | None]:
    """Each structure's columns of frequencies, in one order if they have the same names."""
    theirs, ours = mode_labels(source), mode_labels(target)
    return theirs, theirs if {*(theirs or [])} == {*(ours or [])} else ours


def paired(source: Rows, target: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies of two structures, once they are known to be comparable."""
    theirs, ours = paired_labels(source, target)
    first, second = as_matrix(source, theirs), as_matrix(target, ours)
    misnamed = (
        theirs and ours and theirs != ours and ({*theirs} & {*ours} or _numbered(source, target))
    )
    if first.shape[1] != second.shape[1] or misnamed:
        raise ValueError(
            f"the source's {first.shape[1]} modes are not the target's {second.shape[1]}; "
            "keep only the modes that they share, under the same names"
        )
    for domain, matrix in zip(DOMAINS, (first, second), strict=True):
        if len(matrix) < 2 or not np.ptp(matrix, axis=0).all():
            raise ValueError(
                f"a mode never changes in the {domain}'s {len(matrix)} healthy rows; "
                "give more readings, or leave that mode out"
            )
    return first, second


def _numbered(*records: Rows) -> bool:
    return all(isinstance(rows, pd.DataFrame) and modes(rows) for rows in records)
