"""Pictures of a latent variable model."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shmlib.detectors import Detector, DomainAdaptiveGPLVM
from shmlib.plots.style import COLOURS


def plane(rows: np.ndarray, ax: Axes | None = None) -> Axes:
    """Healthy ``rows`` (n, 2) of a structure with two modes, one against the other."""
    ax = ax or plt.subplots()[1]
    ax.plot(*rows.T, ".", ms=3, color=COLOURS["training"], label="healthy")
    ax.set(xlabel="f1 (Hz)", ylabel="f2 (Hz)")
    return ax


def accepted_region(ax: Axes, detector: Detector) -> None:
    """Shade the part of a :func:`plane` in which ``detector`` flags nothing."""
    across, up = np.meshgrid(np.linspace(*ax.get_xlim(), 150), np.linspace(*ax.get_ylim(), 150))
    index = detector.damage_index(np.column_stack([across.ravel(), up.ravel()]))
    ax.contourf(across, up, index.reshape(up.shape), [0, detector.threshold_], colors="0.85")


def convergence(history: pd.DataFrame) -> Figure:
    """The log-likelihood and the kernel's values after each round of a GP-LVM's ``history_``."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.2))
    left.plot(history["log_likelihood"], "o-", color=COLOURS["threshold"])
    left.set(xlabel="Round", ylabel="Log-likelihood of the active set", xticks=history.index)
    for name, values in history.drop(columns="log_likelihood").items():
        right.plot(values, "o-", label=name)
    right.set(xlabel="Round", ylabel="Kernel value", yscale="log", xticks=history.index)
    figure.legend(loc="outside right center")
    return figure


def latent_space(detector: DomainAdaptiveGPLVM, temperature: pd.Series) -> Figure:
    """The fitted rows' first two latents, by ``temperature`` and by membership of the active set.

    A single latent is drawn against the order of the rows.
    """
    points = np.column_stack([detector.latents_, np.arange(len(temperature))])[:, :2]
    figure, (left, right) = plt.subplots(1, 2, sharex=True, sharey=True)
    dots = left.scatter(*points.T, c=temperature, s=5)
    figure.colorbar(dots, ax=left, label="Temperature (°C)")
    right.plot(*points.T, ".", ms=2.5, color=COLOURS["training"])
    right.plot(*points[detector.active_].T, ".", ms=4, color=COLOURS["threshold"])
    second = "Second latent" if detector.latent_dim > 1 else "Row"
    left.set(title="Every fitted reading", xlabel="First latent", ylabel=second)
    right.set(title="The active set, in black", xlabel="First latent")
    return figure
