"""From a timed table to a column for each mode, checked to be tracked frequencies in Hz."""

import re

import numpy as np
import pandas as pd

from shmlib.records import columns
from shmlib.records.options import Options
from shmlib.records.record import modes
from shmlib.records.timed import MOST_SET_ASIDE, TimedTable, several_structures
from shmlib.records.values import are_whole, read_numbers, without
from shmlib.records.wording import counted, first_cell, listed

_HIGHEST_HZ = 1e6
_FEWEST_TO_JUDGE = 20  # values, before a column's habits say anything
_OTHER_UNIT = re.compile(r"[(\[_ ](m?s|(?i:sec(onds)?|rad[/_ ]?s|[rc]pm|[mk]hz))[)\]]?$")
_NO_MODE = ("", "nan", "-1")  # clustering labels its noise -1
_SAMPLE = 2000  # rows

# A value has changed columns if it leaps from its own column's last value to another's.
_LEAP, _MATCH = 0.05, 0.02  # relative differences
_FEWEST_LEAPS = 6
_MOST_LEAPS_IN_ORDER, _MOST_LEAPS = 0.03, 0.2  # shares of the values; a tracker slips far less
_NEARLY_ALL = 0.98

_STEEPEST_FALL = 0.8  # the last mode over the first; a close pair may come in either order
_LEVELS_APART = 6  # in units of the scatter within each level


def read_frequencies(timed: TimedTable, options: Options) -> pd.DataFrame:
    """The columns ``f1``, ``f2``, ..., with one row for each distinct time."""
    found = frequency_headings(timed, options)
    columns.check_mode_count(len(found))
    values = {
        mode: read_hertz(timed, heading, mode, named=bool(options.modes))
        for mode, heading in found.items()
    }
    _check_one_level(timed, values)
    record = _without_repeats(timed, values)
    _check_tracked(record[modes(record)])
    order = list(found) if options.modes else modes(record)
    _check_not_periods(record[order], [found[mode] for mode in order])
    return record[modes(record)]


def frequency_headings(timed: TimedTable, options: Options) -> dict[str, str]:
    """Map ``f1``, ``f2``, ... to headings, after giving each label of a long table a column."""
    chosen = options.modes
    if not timed.label:
        if options.mode_column and not options.missing_ok:
            columns.find(options.mode_column, timed.cells)
        return columns.frequency_columns(timed.unused(), [timed.find(name) for name in chosen])

    labels = timed.take(timed.label, "each row's label")
    labels = labels.map({name: str(name).removesuffix(".0") for name in labels.unique()})
    named = [name for name in chosen if columns.matching(name, timed.unused())]
    chosen = [name for name in chosen if name not in named]
    headings = [timed.find(name) for name in named] or (
        list(filter(columns.is_frequency, timed.unused()))
        or list(filter(columns.is_value, timed.unused()))
    )
    if len(named) > 1:  # a wide table after all
        timed.label = ""
        return columns.frequency_columns([], headings)
    if len(headings) != 1:
        raise ValueError(
            f"no single column of frequencies among {listed(timed.cells)}: name it with --modes"
        )
    _check_unit(headings[0])
    labels = _without_blanks(timed, labels, timed.cells[headings[0]])
    if columns.is_value(headings[0]) and any(map(columns.is_frequency, labels.unique()[:_SAMPLE])):
        timed.split(headings[0], labels)
        return columns.frequency_columns(timed.unused(), [timed.find(name) for name in chosen])
    return _labelled_modes(timed, options, headings[0], labels, chosen)


def read_hertz(timed: TimedTable, heading: str, use: str, *, named: bool) -> pd.Series:
    """One column of frequencies. Unless it was ``named``, it must also look like one."""
    _check_unit(heading)
    cells = timed.take(heading, use)
    values = read_numbers(cells, timed.notes)
    wrong = (values <= 0) | (values > _HIGHEST_HZ)
    values = without(values, wrong, cells, "zero, negative or beyond any frequency", timed.notes)
    if not named and values.count() > _FEWEST_TO_JUDGE and are_whole(values) and values.std() > 0:
        raise ValueError(
            f"column {heading!r} holds only whole numbers, like a counter or a label: "
            "name the frequency columns with --modes"
        )
    return values


def _check_unit(heading: str) -> None:
    if _OTHER_UNIT.search(heading) or "period" in columns.words(heading):
        raise ValueError(f"column {heading!r} is not in Hz: convert it to frequencies in Hz")


def _without_blanks(timed: TimedTable, labels: pd.Series, cells: pd.Series) -> pd.Series:
    blank = labels.isin(_NO_MODE)
    lost = labels[blank & cells.notna() & (cells != "")]
    if blank.all() and len(lost):
        raise ValueError(
            f"column {timed.label!r} is empty: fill in each row's mode, or add --track"
        )
    if len(lost):
        timed.notes.append(
            f"Set aside {counted(len(lost), 'row')} with no mode ({first_cell(lost)})."
        )
    return labels.mask(blank, "1") if blank.all() else labels[~blank]


def _labelled_modes(
    timed: TimedTable, options: Options, value: str, labels: pd.Series, chosen: list[str]
) -> dict[str, str]:
    """Number the modes of a long table: as its labels do, as chosen, or by rising frequency."""
    written = labels.unique()
    if not chosen:
        columns.check_mode_count(len(written))
    numbers = [columns.mode_number("mode " + name) for name in written]
    # "Vertical 1" and "Torsion 1" are two modes, whereas "1" and "Mode 1" would be the same.
    distinct = len(set(numbers)) == len(numbers) or not re.search("(?i)[a-z]{5}", " ".join(written))
    says_mode = columns.is_mode_label(timed.label) or all(map(columns.is_frequency, written))
    if not chosen and None not in numbers and distinct and says_mode:
        names = {name: f"{value} {n}" for name, n in zip(written, numbers, strict=True)}
        known = set(timed.cells)
        timed.split(value, labels.map(names))
        headings = [heading for heading in timed.cells if heading not in known]
        return {
            f"f{n}": heading for n, heading in zip(dict.fromkeys(numbers), headings, strict=True)
        }

    if not chosen:
        typical = read_numbers(timed.cells[value], []).groupby(labels).median()
        chosen = list(typical.sort_values().index)
        # The next file may lack one of them, and the others must keep their numbers.
        options.modes = [*options.modes, *chosen]
        timed.notes.append(f"Numbered the modes by rising frequency: {listed(chosen)}.")
    timed.split(value, labels)
    return {f"f{number}": timed.find(name) for number, name in enumerate(chosen, start=1)}


def _without_repeats(timed: TimedTable, values: dict[str, pd.Series]) -> pd.DataFrame:
    """Merge rows that share a time. Where they disagree, nothing says which is right."""
    lowest, highest = timed.by_time(values)
    if len(lowest) == len(timed.time):
        return lowest
    differs = highest > lowest
    disputed = differs.any(axis=1)
    share = differs.mean(axis=None) if timed.label else disputed.mean()
    if disputed.sum() > 1 and share > MOST_SET_ASIDE:
        remedy = "keep one structure per file, and give the time of day (--time DATE,HOUR)"
        if timed.label or len(values) == 1:
            remedy = (
                "for untracked poles, add --track; if a column names the mode, give --mode-column; "
                f"otherwise {remedy}"
            )
        raise ValueError(f"{timed.clash(disputed)}: {remedy}")
    if disputed.any():
        hint = "" if timed.in_utc else " If the clocks went back then, give --timezone."
        timed.notes.append(f"Set aside {timed.clash(disputed)}.{hint}")
    agreed = timed.time[~timed.time.isin(disputed.index[disputed])]
    series = list(values.values())[: None if timed.label else 1]
    if merged := sum(agreed.reindex(rows.index).dropna().duplicated().sum() for rows in series):
        timed.notes.append(f"Merged {counted(merged, 'repeated row')}.")
    return lowest.mask(differs) if timed.label else lowest.mask(disputed, axis=0)


def _check_tracked(record: pd.DataFrame) -> None:
    """Refuse poles that are numbered by rank: where one is absent, the others move up."""
    values = np.log(record.dropna(how="all").to_numpy())
    pairs = np.arange(1, len(values))[:: max(1, len(values) // _SAMPLE)]
    before, after = values[pairs - 1], values[pairs]
    packed = (np.diff(np.isnan(after).astype(int)) >= 0).all(axis=1)
    if not len(pairs) or packed.mean() < _NEARLY_ALL:
        return
    matches = (np.abs(after[:, :, None] - before[:, None, :]) < _MATCH).any(axis=2)
    leaps = ((np.abs(after - before) > _LEAP) & matches).sum(axis=1)
    in_order = ~(np.diff(before) < 0).any(axis=1) & ~(np.diff(after) < 0).any(axis=1)
    count = np.isfinite(after).sum()
    if leaps.sum() >= _FEWEST_LEAPS and (
        leaps[in_order].sum() > _MOST_LEAPS_IN_ORDER * count or leaps.sum() > _MOST_LEAPS * count
    ):
        when = record.dropna(how="all").index[pairs[(leaps > 0).argmax()]]
        raise ValueError(
            f"{leaps.sum() / count:.0%} of the frequencies move to another mode's number (as at "
            f"{when}), like untracked poles that are numbered by rank: add --track"
        )


def _check_not_periods(record: pd.DataFrame, headings: list[str]) -> None:
    typical = record.tail(_SAMPLE).median().dropna()
    fewest = 3 if any(map(columns.says_frequency, headings)) else 2
    falling = len(typical) >= fewest and (typical.diff().dropna() < 0).all()
    if falling and typical.iloc[-1] < _STEEPEST_FALL * typical.iloc[0]:
        raise ValueError(
            f"{listed(headings)} fall from {typical.iloc[0]:.3g} to {typical.iloc[-1]:.3g}, like "
            "periods in seconds: convert them to Hz or, if they are in Hz, list them from the "
            "lowest up with --modes"
        )


def _check_one_level(timed: TimedTable, values: dict[str, pd.Series]) -> None:
    """Refuse a column of names that take turns in time, each with frequencies of its own."""
    frequency = next(iter(values.values())).dropna()
    rows = timed.time[frequency.index].sort_values().index[:_SAMPLE]
    if len(rows) < _FEWEST_TO_JUDGE or timed.time[rows].duplicated().mean() > MOST_SET_ASIDE:
        return
    for heading in timed.unused():
        names = timed.cells[heading].reindex(rows)
        sizes = names.value_counts()
        common = sizes.index[sizes > max(_FEWEST_TO_JUDGE / 4, len(rows) / _FEWEST_TO_JUDGE)]
        if names.dtype.kind != "O" or len(common) < 2 or sizes[common].sum() < len(rows) * 0.9:
            continue
        groups = frequency[rows].groupby(names[names.isin(common)])
        scatter = (frequency[rows] - groups.transform("median")).abs().groupby(names).median()
        apart = np.ptp(groups.median()) > _LEVELS_APART * scatter[common].max() > 0
        if apart and (names != names.shift()).mean() > MOST_SET_ASIDE:
            raise ValueError(
                several_structures(heading, list(common)) + " (if it names modes: --mode-column)"
            )
