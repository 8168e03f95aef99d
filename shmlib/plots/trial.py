"""Detectors side by side: their error rates with intervals, and their ROC curves."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

ERRORS = {"false_alarms": "False alarms (%)", "missed": "Misses (%)"}
TICKS = [0, 1, 3, 10, 30, 100]


def error_intervals(results: pd.DataFrame) -> Figure:
    """Both error rates of every detector, as dots with their intervals.

    Args:
        results: Rows of :func:`shmlib.evaluation.evaluate`, indexed by (split, detector).
    """
    splits, names = results.index.unique(0), results.index.unique(1)
    figure, axes = plt.subplots(1, 2, sharey=True, figsize=(8, 1.2 + 0.42 * len(names)))
    for ax, (column, label) in zip(axes, ERRORS.items(), strict=True):
        for number, (split, marker) in enumerate(zip(splits, "osD^", strict=False)):
            value, low, high = 100 * np.array(results.loc[split, column][names].tolist()).T
            rows = np.arange(len(names)) + 0.28 * (number - (len(splits) - 1) / 2)
            spread = [value - low, high - value]
            ax.errorbar(value, rows, xerr=spread, fmt=marker, ms=4, label=split)
        ax.set_xscale("symlog", linthresh=1, linscale=0.5)
        ax.set_xticks(TICKS, [str(tick) for tick in TICKS])
        ax.set(xlabel=label, xlim=(-0.15, 110))
    axes[0].set_yticks(range(len(names)), names)
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def roc_curves(curves: Mapping[str, pd.DataFrame]) -> Figure:
    """Misses against false alarms, from a :func:`shmlib.evaluation.roc` for each name."""
    figure, ax = plt.subplots(figsize=(8, 4.2))
    for name, curve in curves.items():
        ax.plot(100 * curve["false_alarms"], 100 * (1 - curve["detected"]), label=name)
    ax.set_xscale("symlog", linthresh=1, linscale=0.5)
    ax.set_yscale("symlog", linthresh=1, linscale=0.5)
    ax.set_xticks(TICKS, [str(tick) for tick in TICKS])
    ax.set_yticks(TICKS, [str(tick) for tick in TICKS])
    ax.set(
        xlabel=ERRORS["false_alarms"], ylabel=ERRORS["missed"], xlim=(-0.1, 110), ylim=(-0.1, 110)
    )
    figure.legend(loc="outside right center")
    return figure
