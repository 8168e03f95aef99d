"""The one look of every figure. The colours are Okabe and Ito's colour-blind-safe set."""

import matplotlib as mpl
from cycler import cycler

BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#222222", "#999999"

COLOURS = {
    "training": SKY,
    "calibration": GREEN,
    "healthy": BLUE,
    "unscored": GREY,
    "damaged": RED,
    "threshold": BLACK,
    "no alarm": BLUE,
    "alarm": RED,
    "fault": BLACK,
}
SCENARIO_COLOURS = {"ssp126": BLUE, "ssp245": GREEN, "ssp370": ORANGE, "ssp585": RED}


def use_style() -> None:
    """Make Matplotlib draw in the book's style."""
    mpl.rcParams.update(
        {
            "figure.figsize": (8, 3.8),
            "figure.constrained_layout.use": True,
            "font.size": 11,
            "axes.titlesize": 11,
            "axes.titlelocation": "left",
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PINK, SKY, BLACK, GREY]),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": "#E8E8E8",
            "legend.frameon": False,
            "legend.fontsize": 10,
            "image.cmap": "viridis",
            "date.converter": "concise",
        }
    )
