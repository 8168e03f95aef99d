"""The figures of a monitoring report."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from shmlib.monitor.logbook import Logbook
from shmlib.plots.charts import control_chart, dots, legend_above
from shmlib.plots.style import COLOURS

_FAULT = "possible fault"


def groups(logbook: Logbook) -> dict[str, pd.Index]:
    """The readings by what became of them, to colour every figure alike."""
    scores = logbook.scores
    sound = scores["fault"] == ""
    judged = sound & ~scores["training"]
    return {
        "training": scores.index[sound & scores["training"]],
        "no alarm": scores.index[judged & ~scores["alarm"]],
        "alarm": scores.index[judged & scores["alarm"]],
        _FAULT: scores.index[~sound],
    }


def without_spikes(logbook: Logbook) -> pd.DataFrame:
    """The record less its brief wild values, which would squeeze the rest of a panel flat."""
    frequencies = logbook.record[logbook.monitor.modes_]
    level = frequencies.rolling(9, center=True, min_periods=1).median()
    return logbook.record.assign(**frequencies.mask((frequencies / level - 1).abs() > 0.15))


def alarm_chart(logbook: Logbook) -> Figure:
    """The damage index of each reading, above the pooled evidence that raises the alarm."""
    scores, coloured = logbook.scores, groups(logbook)
    figure, (single, pooled) = plt.subplots(2, sharex=True, figsize=(8, 5))
    index, threshold = scores["damage_index"], logbook.monitor.threshold_
    control_chart(index, threshold, ax=single, groups=coloured, log=False)
    single.set_yscale("symlog", linthresh=threshold)
    single.set_yticks([0, 1, 2, 5, 10, 20, 50], ["0", "1", "2", "5", "10", "20", "50"])
    single.set(ylim=(0, 1.3 * max(index.max(), 5)), title="Each reading")
    dots(pooled, scores["alarm_index"], coloured)
    pooled.axhline(1, color=COLOURS["threshold"], ls="--", lw=1)
    pooled.set(
        ylabel="Alarm index", title=f"The latest {logbook.monitor.window_} readings together"
    )
    legend_above(figure)
    return figure


def residuals(logbook: Logbook) -> Figure:
    """How far each mode lies from its expected value."""
    names, coloured = logbook.monitor.modes_, groups(logbook)
    size = (8, 1 + 1.3 * len(names))
    figure, axes = plt.subplots(len(names), sharex=True, figsize=size, squeeze=False)
    for ax, mode in zip(axes.flat, names, strict=True):
        residual = logbook.scores[f"residual_{mode}"]
        sound = residual.drop(coloured[_FAULT]).dropna()
        level = sound.rolling(logbook.monitor.window_, center=True, min_periods=1).median()
        # One wild value would flatten the panel, so such values are drawn at its edge.
        reach = 4 * sound.diff().abs().median() + 0.1
        edges = np.nan_to_num([level.min() - reach, level.max() + reach])
        dots(ax, residual.clip(*edges), coloured)
        ax.axhline(0, color=COLOURS["threshold"], lw=0.7)
        ax.set_ylabel(f"{mode} (%)")
    figure.align_ylabels()
    legend_above(figure)
    return figure
