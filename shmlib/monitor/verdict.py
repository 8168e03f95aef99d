"""What a logbook's scores mean, in plain words."""

from dataclasses import dataclass

import pandas as pd

from shmlib.detectors.alarms import alarm_episodes
from shmlib.monitor.logbook import Logbook
from shmlib.records.wording import counted

_SMALL_DROP = 2.0  # percent: about what a mode of the healthy Z24 bridge lost in its last summer
_WINDOWS_AVERAGED = 5  # a shift is measured over at most this many of the alarm's windows


@dataclass(frozen=True)
class Verdict:
    """The state of the structure at the end of the latest file.

    Attributes:
        state: ``"alarm"``, ``"ended"`` (there was one in this file), ``"quiet"`` or ``"untested"``.
        headline: One sentence.
        details: Sentences on which modes moved, and on what weakens the verdict.
        shifts: For each mode, in percent, its median residual (``shift``) in the latest alarm,
            or else the latest readings, and the size that 99% of healthy spells keep within
            (``usual``).
    """

    state: str
    headline: str
    details: list[str]
    shifts: pd.DataFrame


def verdict(logbook: Logbook) -> Verdict:
    """Judge the latest file's readings, in the light of all that came before them."""
    first, last = logbook.latest[[0, -1]]
    scores = logbook.scores.loc[:last]
    judged = scores[scores["scored"] & ~scores["training"]]
    recent = judged.loc[first:]
    every_spell = alarm_spells(logbook)
    spells = every_spell[every_spell["end"] >= first]
    zone = " UTC" if logbook.record.attrs.get("clock") == "UTC" else ""

    def when(time: pd.Timestamp) -> str:
        return f"{time:%Y-%m-%d %H:%M}{zone}"

    focus = judged.tail(logbook.monitor.window_)
    if recent.empty:
        state = "untested"
        headline = "No verdict yet: the file has no frequencies after the healthy period."
    elif spells.empty:
        state = "quiet"
        headline = (
            f"No alarm in {counted(len(recent), 'reading')} "
            f"from {when(recent.index[0])} to {when(recent.index[-1])}."
        )
    else:
        start, end = spells.iloc[-1][["start", "end"]]
        focus = judged.loc[start:end].tail(_WINDOWS_AVERAGED * logbook.monitor.window_)
        if recent["alarm"].iloc[-1]:
            state = "alarm"
            headline = f"ALARM since {when(start)}, still on at the last reading, {when(end)}."
        else:
            state = "ended"
            headline = f"ALARM from {when(start)} to {when(end)}, off at the last reading."

    shifts = _shifts(logbook, focus)
    details = []
    doubtful_end = (
        state in ("ended", "quiet")
        and len(every_spell) > 0
        and _ended_blind(logbook, judged, *every_spell.iloc[-1])
    )
    if doubtful_end:
        details.append(
            f"The alarm ended on {when(every_spell['end'].iloc[-1])}, as the weather readings "
            "failed or left the range seen before. Do not take that for a recovery."
        )
    if state in ("alarm", "ended"):
        details.append(_moved(shifts, _has_temperature(logbook, focus.index)))
        if (share := (focus["fault"] != "").mean()) > 0.2:
            details.append(
                f"This may be a tracking fault and not damage: {share:.0%} of the alarm's latest "
                "readings have a stuck or swapped value. Check the measurements first."
            )
        if not doubtful_end and (state == "ended" or shifts["shift"].min() > -_SMALL_DROP):
            details.append(
                "Healthy structures also drift, so a small or passing drop may not be damage. "
                "Watch whether it lasts or grows."
            )
        if len(spells) > 1:
            earlier = counted(len(spells) - 1, "earlier alarm")
            details.append(f"The file has {earlier}, the first on {when(spells['start'].iloc[0])}.")
        details.append("An alarm calls for an inspection. It is not a safety assessment.")
    elif state == "quiet":
        details.append("This is not a safety assessment: some damage barely changes a frequency.")
    return Verdict(state, headline, details + _cautions(logbook, recent), shifts)


def alarm_spells(logbook: Logbook) -> pd.DataFrame:
    """The ``start`` and ``end`` of each alarm from the healthy period to the latest file.

    An alarm that comes back within one window of readings counts as the same alarm.
    """
    scores = logbook.scores.loc[: logbook.latest[-1]]
    alarm = scores.loc[scores["scored"] & ~scores["training"], "alarm"]
    episodes = alarm_episodes(alarm)
    starts, ends = (alarm.index.get_indexer(episodes[edge]) for edge in ("start", "end"))
    fresh = starts - pd.Series(ends).shift() > logbook.monitor.window_
    return episodes.groupby(fresh.cumsum()).agg({"start": "first", "end": "last"})


def fault_summary(scores: pd.DataFrame) -> pd.DataFrame:
    """Each kind of suspected fault, with its number of readings and the first and last of them."""
    faults = scores.loc[scores["fault"] != "", "fault"].rename_axis("time").reset_index()
    times = faults.groupby("fault", sort=False)["time"]
    return times.agg(readings="size", first="min", last="max")


def _shifts(logbook: Logbook, focus: pd.DataFrame) -> pd.DataFrame:
    columns = [f"residual_{mode}" for mode in logbook.monitor.modes_]
    healthy = logbook.scores.loc[logbook.scores["training"], columns]
    span = min(max(len(focus), 1), len(healthy) // 4)
    usual = healthy.rolling(span, min_periods=(span + 1) // 2).median().abs().quantile(0.99)
    shifts = pd.DataFrame({"shift": focus[columns].median(), "usual": usual})
    return shifts.set_axis(pd.Index(logbook.monitor.modes_, name="mode"))


def _has_temperature(logbook: Logbook, times: pd.Index) -> bool:
    used = "temperature" in logbook.monitor.covariates_
    return used and logbook.trusted.loc[times, "temperature"].notna().mean() > 0.5


def _ended_blind(
    logbook: Logbook, judged: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp
) -> bool:
    """Whether the weather has been lost or unfamiliar since an alarm ended, and not before."""
    weather = logbook.trusted.loc[judged.index, logbook.monitor.covariates_]
    blind = weather.isna().any(axis=1) | judged["unseen"]
    return bool(blind.loc[end:].mean() - blind.loc[start:end].mean() > 0.5)


def _moved(shifts: pd.DataFrame, has_temperature: bool) -> str:
    shift = shifts["shift"].dropna().sort_values()
    # With no thermometer a shared drop is put down to weather, and the least affected mode "rises".
    moved = shift[(shift.abs() if has_temperature else -shift) > shifts["usual"][shift.index]]
    changes = [
        f"{mode} is {abs(percent):.1f}% {'lower' if percent < 0 else 'higher'}"
        for mode, percent in (moved if len(moved) else shift.head(1)).items()
    ]
    if has_temperature:
        return f"Compared with the healthy structure in the same weather, {', '.join(changes)}."
    return f"Judged without temperature, {', '.join(changes)}. The true drops may be larger."


def _cautions(logbook: Logbook, recent: pd.DataFrame) -> list[str]:
    monitor, scores = logbook.monitor, logbook.scores.loc[logbook.latest]
    readings = logbook.trusted.loc[recent.index if len(recent) else logbook.latest]
    cautions = [
        f"Possible tracking fault: {fault} in {counted(count, 'reading')}, "
        + (
            f"on {start.date()}."
            if start.date() == end.date()
            else f"{start.date()} to {end.date()}."
        )
        for fault, count, start, end in fault_summary(scores).head(5).itertuples()
    ]
    for name, values in readings[monitor.modes_ + monitor.covariates_].items():
        cost = "Damage that affects only this mode would be missed"
        if name not in monitor.modes_:
            cost = "The monitor is less sensitive without it; --weather can supply it"
        if (share := values.isna().mean()) > 0.5:
            cautions.append(f"{name} is missing from {share:.0%} of the readings. {cost}.")
        elif values.tail(monitor.window_).isna().all():  # a long file would dilute a recent loss
            cautions.append(f"{name} has been missing since {values.last_valid_index()}. {cost}.")
    if "temperature" not in monitor.covariates_:
        cautions.append(
            "The model has no temperature, so a drop shared by all modes can pass for warm weather."
        )
    if (share := recent["unseen"].mean()) > 0.05:
        cautions.append(
            f"{share:.0%} of the readings were taken in conditions that the healthy period did "
            "not cover, where the monitor is less certain."
        )
    if len(recent) and recent["stiffening"].iloc[-1]:
        cautions.append(
            "The frequencies are now higher than expected: frost, a stuck bearing, or a "
            "thermometer that reads high?"
        )
    if (share := scores.loc[scores["training"], "alarm"].mean()) > 0.02:
        cautions.append(
            f"The alarm is on for {share:.0%} of the healthy period itself: check --healthy-until."
        )
    if unscored := int((~scores["scored"]).sum()):
        cautions.append(f"{counted(unscored, 'reading')} had no frequency and could not be scored.")
    if len(recent) and len(scores.loc[recent.index[-1] :]) > monitor.window_:
        cautions.insert(0, f"There is no frequency after {recent.index[-1]}: check the sensors.")
    if logbook.latest[-1] < (end := logbook.record.index[-1]):
        cautions.append(f"This is not the newest file: the model has readings up to {end}.")
    return cautions
