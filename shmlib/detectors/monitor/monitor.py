"""The recommended detector: fit it on a healthy record, then ask it about later readings."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Self

import numpy as np
import pandas as pd

from shmlib.detectors.monitor.curve import Array, Curve, row_slices
from shmlib.detectors.monitor.evidence import surprise
from shmlib.detectors.monitor.view import FEWEST_VALUES, THRESHOLD, View, fit_view
from shmlib.detectors.monitor.window import latest, pool, window_length
from shmlib.records.record import MOST_MODES, WEATHER, modes

FEWEST_READINGS = 30
INGREDIENTS = (
    "bends",
    "extrapolation",
    "local noise",
    "correlations",
    "robustness",
    "held-out blocks",
    "wander",
)


class Monitor:
    """Detect a lasting drop in natural frequencies that the weather does not explain.

    There is nothing to tune. Temperature and humidity are used in each reading that has them, and
    any mode may be missing from any reading.

    Args:
        without: For study only: one of ``INGREDIENTS`` to leave out, to see what it buys.

    Attributes:
        modes_: Names of the modes fitted on.
        covariates_: Those of temperature and humidity that had enough healthy readings to be used.
        ranges_: The lowest and highest healthy value of each of them.
        threshold_: Limit of the damage index, which 1% of healthy readings exceed.
        window_: Number of readings that the alarm pools.
        last_time_: Time of the last reading given to :meth:`advance`, or None.
    """

    def __init__(self, *, without: str = "") -> None:
        self.without = without

    def fit(self, healthy: pd.DataFrame, calibration: pd.DataFrame | None = None) -> Self:
        """Learn the healthy structure, and empty the alarm's window.

        Args:
            healthy: A record of at least 30 readings, ideally a year of them.
            calibration: Later readings known to be healthy, such as a first summer. They extend the
                conditions fitted on and take part in setting the limits.
        """
        if self.without and self.without not in INGREDIENTS:
            raise ValueError(f"without={self.without!r} is not one of {', '.join(INGREDIENTS)}")
        names = _checked_modes(healthy)
        if calibration is not None:
            _checked_modes(calibration, names)
            healthy = pd.concat([healthy, calibration])
        healthy = healthy.dropna(how="all", subset=names).sort_index(kind="stable")
        _require_enough(healthy[names])
        logs, weather = _arrays(healthy, names)
        self.modes_, self.threshold_ = names, float(THRESHOLD)
        self.window_ = window_length(healthy.index)

        # A faulty thermometer's -999 would otherwise steer the curve and widen the range seen.
        low, middle, high = pd.DataFrame(weather).quantile([0.05, 0.5, 0.95]).to_numpy()
        weather[~(np.abs(weather - middle) < 2 * (high - low))] = np.nan
        self._centre = np.r_[np.nanmedian(logs, axis=0), 0, np.nan_to_num(middle[1])]
        values, centred = logs - self._centre[:-2], weather - self._centre[-2:]
        self._views: list[View] = []
        for sensors in np.array([[True, True], [True, False], [False, True], [False, False]]):
            rows = np.isnan(weather[:, sensors]).sum(axis=1) == 0
            counts = (~np.isnan(values[rows])).sum(axis=0)
            if rows.sum() >= max(FEWEST_READINGS, len(rows) / 10) and counts.min() >= FEWEST_VALUES:
                data = healthy.index[rows], values[rows], centred[rows]
                view = fit_view(*data, sensors=sensors, window=self.window_, without=self.without)
                self._views.append(view)
        used = np.any([view.sensors for view in self._views], axis=0)
        extremes = np.column_stack([np.fmin.reduce(weather), np.fmax.reduce(weather)])
        self._ranges = np.where(used[:, None], extremes, np.nan)
        self._recent = np.full((2, self.window_, len(names) + 1), np.nan)
        self.last_time_: pd.Timestamp | None = None
        return self

    @property
    def ranges_(self) -> dict[str, tuple[float, float]]:
        pairs = zip(WEATHER, self._ranges.tolist(), strict=True)
        return {name: (low, high) for name, (low, high) in pairs if not np.isnan(low)}

    @property
    def covariates_(self) -> list[str]:
        return list(self.ranges_)

    def assess(self, record: pd.DataFrame) -> pd.DataFrame:
        """Judge each reading of a record in time order. The monitor is left unchanged.

        If the record starts after ``last_time_``, the alarm carries on from the readings given to
        :meth:`advance`. Otherwise it starts afresh.

        Returns:
            A frame with the record's index and these columns.

            - ``damage_index``: -log10 of the chance of so large a drop in a healthy reading.
            - ``threshold`` and ``exceeds``: its limit, and whether this reading is above it.
            - ``alarm_index`` and ``alarm``: the evidence of the latest readings as a multiple of
              its limit, and whether that is above 1.
            - ``stiffening``: a lasting rise, and no alarm.
            - ``scored``: False if every mode is missing. The alarm then stays as it was.
            - ``unseen``: the conditions lie outside those fitted on. It never silences an alarm.
            - ``residual_f1``, ...: how far each mode is above its expected value, in percent.
        """
        return self._run(record)[0]

    def advance(self, record: pd.DataFrame) -> pd.DataFrame:
        """Do as :meth:`assess`, and remember the latest readings for the next record."""
        assessment, recent = self._run(record)
        if len(record):
            self._recent, self.last_time_ = recent, record.index[-1]
        return assessment

    def _run(self, record: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        if not hasattr(self, "_views"):
            raise ValueError("the monitor is not fitted: call fit with a healthy record first")
        _checked_modes(record, self.modes_)
        if not record.index.is_monotonic_increasing:
            raise ValueError("the readings are not in time order: use record.sort_index()")
        last, recent = self.last_time_, self._recent
        if last is None or not len(record) or record.index[0].asm8 <= last.asm8:
            recent = np.full_like(recent, np.nan)
        parts = []
        for chunk in row_slices(len(record), len(self.modes_)):
            part, recent = self._run_chunk(record.iloc[chunk], recent)
            parts.append(part)
        assessment = pd.concat(parts)
        assessment.attrs = dict(record.attrs)
        return assessment, recent

    def _run_chunk(self, record: pd.DataFrame, recent: Array) -> tuple[pd.DataFrame, Array]:
        logs, weather = _arrays(record, self.modes_)
        values, centred = logs - self._centre[:-2], weather - self._centre[-2:]
        scored = ~np.isnan(values).all(axis=1)
        unseen = ((weather < self._ranges[:, 0]) | (weather > self._ranges[:, 1])).sum(axis=1) > 0
        index, residuals = np.full(len(values), np.nan), np.full_like(values, np.nan)
        fresh = np.full((2, len(values), len(self.modes_) + 1), np.nan)  # drops and their wander
        waiting = scored.copy()
        for view in self._views:  # each reading goes to the first view whose sensors it has
            rows = waiting & ~np.isnan(weather[:, view.sensors]).any(axis=1)
            if rows.any():
                evidence = view.weigh(values[rows], centred[rows])
                index[rows] = view.gain * surprise(evidence.drops)
                residuals[rows] = 100 * np.expm1(evidence.residuals / 100)
                fresh[0, rows], fresh[1, rows] = evidence.drops, view.wander
                unseen[rows] |= evidence.unseen
                waiting &= ~rows

        recent = np.concatenate([recent, fresh], axis=1)
        pooled = pool(recent[0], recent[1], self.window_, float(self._views[0].limit))
        pooled = pooled[self.window_ :]
        level = np.fmax.reduce(pooled, axis=1, initial=0)
        columns = {
            "damage_index": index,
            "threshold": self.threshold_,
            "exceeds": index > self.threshold_,
            "alarm_index": level,
            "alarm": level > 1,
            "stiffening": (pooled < -1).any(axis=1) & (level <= 1),
            "scored": scored,
            "unseen": unseen,
        }
        columns |= {f"residual_{name}": residuals[:, i] for i, name in enumerate(self.modes_)}
        return pd.DataFrame(columns, index=record.index), latest(recent, self.window_)

    def state(self) -> dict[str, np.ndarray]:
        """Everything learned and remembered, as plain arrays of numbers or text."""
        state = {
            "modes": np.array(self.modes_),
            "centre": self._centre,
            "ranges": self._ranges,
            "recent": self._recent,
            "last_time": np.array("" if self.last_time_ is None else self.last_time_.isoformat()),
            "views": np.array(len(self._views)),
        }
        for number, view in enumerate(self._views):
            arrays = vars(view.curve) | vars(view)
            del arrays["curve"]
            state |= {f"view{number}_{key}": np.asarray(a, float) for key, a in arrays.items()}
        return {key: array.copy() for key, array in state.items()}

    @classmethod
    def from_state(cls, state: Mapping[str, np.ndarray]) -> Self:
        """Rebuild a monitor from the arrays of :meth:`state`.

        Raises:
            ValueError: If an array is missing, or does not fit the others.
        """
        monitor = cls()
        try:
            monitor.modes_, monitor.threshold_ = [str(name) for name in state["modes"]], THRESHOLD
            monitor._centre, monitor._ranges, monitor._recent = (
                np.array(state[key], float) for key in ("centre", "ranges", "recent")
            )
            monitor.window_ = monitor._recent.shape[1]
            last = str(state["last_time"])
            monitor.last_time_ = pd.Timestamp(last) if last else None
            monitor._views = [_view(state, f"view{n}_") for n in range(int(state["views"]))]
            # One reading through each view meets every array.
            trial = pd.DataFrame(1.0, pd.date_range("2000", periods=4), monitor.modes_)
            trial[WEATHER] = [[0, 0], [0, np.nan], [np.nan, 0], [np.nan, np.nan]]
            if monitor.assess(trial)["damage_index"].isna().any():
                raise ValueError("it gives no index")
        except (KeyError, IndexError, TypeError, ValueError) as error:
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"the monitor's state is damaged ({cause}): fit it again") from error
        return monitor


def _view(state: Mapping[str, np.ndarray], prefix: str) -> View:
    def read(kind: type) -> dict[str, np.ndarray]:
        names = [field.name for field in fields(kind) if field.name != "curve"]
        return {name: np.asarray_chkfinite(state[prefix + name], float) for name in names}

    arrays = read(View)
    arrays["sensors"] = arrays["sensors"].astype(bool)
    return View(Curve(**read(Curve)), **arrays)


def _checked_modes(record: pd.DataFrame, expected: list[str] | None = None) -> list[str]:
    if not isinstance(getattr(record, "index", None), pd.DatetimeIndex) or record.index.hasnans:
        raise ValueError("a record is a frame with a time for each row: see shmlib.read_record")
    names = modes(record)
    if not 0 < len(names) <= MOST_MODES:
        raise ValueError(
            f"the record has {len(names)} modes: give 1 to {MOST_MODES}, as f1, f2, ..."
        )
    if expected is not None and set(names) != set(expected):
        raise ValueError(
            f"the record has the modes {', '.join(names)} but the healthy one had "
            f"{', '.join(expected)}: give the same columns, empty where a mode was not found"
        )
    return names


def _require_enough(frequencies: pd.DataFrame) -> None:
    readings, counts = frequencies.index.nunique(), frequencies.count()
    if readings < FEWEST_READINGS:
        raise ValueError(
            f"only {readings} healthy readings: give a longer period, of {FEWEST_READINGS} or more"
        )
    if counts.min() < FEWEST_VALUES:
        raise ValueError(
            f"{counts.idxmin()} has only {counts.min()} healthy values and needs {FEWEST_VALUES}: "
            "leave that mode out, or give a longer period"
        )


def _arrays(record: pd.DataFrame, names: list[str]) -> tuple[Array, Array]:
    """Log frequencies in percent, shape (rows, modes), and the covariates, shape (rows, 2)."""
    frequencies = record[names].to_numpy(dtype=float, na_value=np.nan)
    for row, column in np.argwhere((frequencies <= 0) | np.isinf(frequencies))[:1]:
        raise ValueError(
            f"{names[column]} is {frequencies[row, column]:g} at {record.index[row]}: "
            "a frequency must be positive and finite, or NaN where it is missing"
        )
    weather = record.reindex(columns=WEATHER).to_numpy(dtype=float, na_value=np.nan)
    return 100 * np.log(frequencies), np.where(np.isfinite(weather), weather, np.nan)
