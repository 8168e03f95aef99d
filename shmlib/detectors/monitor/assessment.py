"""Judging a record: each reading by the best chart that it allows, in the light of the events."""

from itertools import pairwise

import numpy as np

from shmlib.detectors.monitor.chart import Chart, Judgement, Residuals, to_percent
from shmlib.detectors.monitor.events import Events
from shmlib.detectors.monitor.model import Model, Readings
from shmlib.detectors.monitor.settings import DAY, Settings
from shmlib.detectors.monitor.windows import Array, Integers, Mask, latest_row

Columns = dict[str, np.ndarray]
Compared = list[tuple[Chart, Integers, Residuals]]  # each chart, the rows it takes, and theirs
OF_ONE_READING = ("residual", "damage_index", "unseen")


def assess(
    model: Model, readings: Readings, events: Events, settings: Settings, *, cleared: list[float]
) -> Columns:
    """The columns of ``Monitor.assess``. No alarm is held past a time in ``cleared``."""
    time = readings.time
    values, covariates = model.prepared(readings, events)
    scored = ~np.isnan(values).all(axis=1)
    inspections = events.inspections(time) + np.searchsorted(sorted(cleared), time)
    compared = _compare(model, time, values, covariates, scored, inspections, settings)

    columns = _blank(*values.shape)
    periods, fitted_period = events.periods(time), events.periods(model.level_time.astype(int))
    for start, stop in pairwise([*np.flatnonzero(np.diff(periods, prepend=-1)), len(time)]):
        rows = slice(start, stop)
        settling = 0 if periods[start] == fitted_period else settings.settling
        _judge(compared, rows, inspections, settling, settings, columns)
        for moment in events.acknowledged[:, 0]:
            _acknowledge(compared, rows, time, inspections, moment, settings, columns)

    for chart, taken, residuals in compared:
        rows_on_duty = taken[residuals.on_duty]
        columns["damage_index"][rows_on_duty] = chart.damage_index(
            time[rows_on_duty],
            columns["residual"][rows_on_duty],
            residuals.error[residuals.on_duty],
            settings,
        )
        if not chart.regression.sources:
            unseen = chart.drift.season_is_unseen(time[rows_on_duty], settings)
            columns["unseen"][rows_on_duty] = unseen
    used = sorted({source for chart in model.charts for source in chart.regression.sources})
    given, (low, high) = readings.covariates[:, used], model.ranges[used].T
    columns["unseen"] |= ((given < low) | (given > high)).any(axis=1)
    columns["alarm"] = columns["alarm_index"] > 1
    columns["watch"] |= columns["alarm"] | columns["acknowledged"]
    columns["stiffening"] &= ~columns["alarm"]
    columns["smallest_drop"][~scored] = np.inf
    return columns | {"scored": scored, "residual": to_percent(columns["residual"])}


def usable(chart: Chart, covariates: Array) -> Mask:
    """The readings that have the chart's covariates."""
    return ~np.isnan(covariates[:, chart.regression.sources]).any(axis=1)


def _compare(
    model: Model,
    time: Integers,
    values: Array,
    covariates: Array,
    scored: Mask,
    inspections: Integers,
    settings: Settings,
) -> Compared:
    """Each chart that some reading needs gets all that it can use, for their history."""
    compared, waiting = [], scored.copy()
    for chart in model.charts:
        known = usable(chart, covariates)
        if (known & waiting).any():
            rows = np.flatnonzero(known & scored)
            expected, error = chart.regression.predict(time[known], covariates[known], settings)
            kept = slice(None) if scored[known].all() else scored[known]
            compared_rows = Residuals(
                time[rows],
                covariates[rows],
                values[rows] - expected[kept],
                error[kept],
                waiting[rows],
                inspections[rows],
            )
            compared.append((chart, rows, compared_rows))
            waiting &= ~known
    return compared


def _blank(rows: int, modes: int) -> Columns:
    flags = ("watch", "stiffening", "suspect_covariate", "settling", "acknowledged", "unseen")
    return {
        "damage_index": np.full(rows, np.nan),
        "alarm_index": np.zeros(rows),
        "smallest_drop": np.full(rows, np.inf),
        "shift": np.full((rows, modes), np.nan),
        "residual": np.full((rows, modes), np.nan),
        **{name: np.zeros(rows, dtype=bool) for name in flags},
    }


def _judge(
    compared: Compared,
    span: slice,
    inspections: Integers,
    settling: int,
    settings: Settings,
    columns: Columns,
) -> None:
    """Fill in the columns over a span of rows that share one level."""
    length = span.stop - span.start
    judged, standing = np.zeros(length, dtype=bool), np.zeros(length)
    for chart, taken, residuals in compared:
        part = slice(*np.searchsorted(taken, [span.start, span.stop]))
        readings, rows = Residuals(*(field[part] for field in residuals)), taken[part]
        if not readings.on_duty.any():
            continue
        judgement = chart.judge(readings, settings, settling=settling)
        on_duty = slice(None) if readings.on_duty.all() else readings.on_duty
        for name, values in judgement._asdict().items():
            columns[name][rows[on_duty]] = values[on_duty]
        judged[rows[on_duty] - span.start] = True
        # A chart's alarm stands while its covariates are missing: only it can see a recovery.
        last = latest_row(rows - span.start, length)
        stands = (judgement.alarm_index[last] > 1) & (inspections[rows[last]] == inspections[span])
        standing = np.maximum(
            standing, np.where(stands & (last >= 0), judgement.alarm_index[last], 0)
        )

    # A reading without frequencies changes nothing.
    rows = np.flatnonzero(judged)
    gaps = np.flatnonzero(~judged & (np.cumsum(judged) > 0))
    before = rows[latest_row(rows, length)[gaps]]
    for name in set(Judgement._fields) - set(OF_ONE_READING):
        columns[name][span.start + gaps] = columns[name][span.start + before]
    columns["alarm_index"][span] = np.maximum(columns["alarm_index"][span], standing)


def _acknowledge(
    compared: Compared,
    period: slice,
    time: Integers,
    inspections: Integers,
    moment: int,
    settings: Settings,
    columns: Columns,
) -> None:
    """While an acknowledged alarm stands, test for a further drop from the level that it had."""
    alarm = columns["alarm_index"][period] > 1
    # A date without an hour covers an alarm that begins later on that day, and one that a gap hides.
    first, after = np.searchsorted(time[period], [moment, moment + DAY])
    if not len(on := first + np.flatnonzero(alarm[first : max(after, first + 1)])):
        return
    known = on[0]
    began = known - int(np.argmin(np.append(alarm[known::-1], False))) + 1
    if time[period][began] >= moment + DAY:
        return
    standing = alarm | columns["acknowledged"][period]
    ends = known + int(np.argmin(np.append(standing[known:], False)))
    since = max(began, np.searchsorted(time[period], time[period][known] - settings.window))

    further = _blank(len(time), columns["shift"].shape[1])
    span = slice(period.start + since, period.start + ends)
    _judge(compared, span, inspections, settings.window, settings, further)
    rows = slice(period.start + known, span.stop)
    for name in ("alarm_index", "smallest_drop"):
        columns[name][rows] = further[name][rows]
    columns["acknowledged"][rows] = True
