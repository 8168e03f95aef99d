"""When a detector goes stale, as an interactive figure that needs no server and no network."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from bokeh.embed import file_html
from bokeh.layouts import column, row
from bokeh.models import BasicTicker, ColumnDataSource, CustomJS, NumeralTickFormatter, Range1d
from bokeh.models.widgets.inputs import Select
from bokeh.models.widgets.markups import Div
from bokeh.plotting import figure
from bokeh.resources import INLINE

from shmlib.evaluation.upkeep import verdicts
from shmlib.plots.climate import scenario_name
from shmlib.plots.futures import error_name
from shmlib.plots.style import BLACK, BLUE, RED

MENUS = {
    "structure": "Structure",
    "detector": "Detector",
    "model": "Climate model",
    "scenario": "Scenario",
}
SHOW_CHOICE = """
const chosen = views[menus.map((menu) => menu.value).join("|")]
verdict.text = chosen.verdict
source.data = {...source.data, ...chosen.lines}
"""
HEADROOM = 1.05


def explorer(stale: Mapping[str, xr.Dataset]) -> str:
    """HTML that shows one detector's errors, their limits and its verdict, chosen from menus.

    Args:
        stale: Each structure's result of :func:`~shmlib.evaluation.upkeep.staleness`.
    """
    labelled = {f"{name} ({part.attrs['origin']})": part for name, part in stale.items()}
    cube = xr.concat(labelled.values(), pd.Index(list(labelled), name="structure"), join="outer")
    cube["scenario"] = [scenario_name(name) for name in cube.indexes["scenario"]]
    views = _views(cube)
    # It opens on the worst case of the models' mean, where there is most to see.
    excess = (cube["rate"] - cube["limit"]).isel(model=[0], way=0, decade=-1).fillna(-1)
    first = excess.transpose(*MENUS).to_series().idxmax()
    menus = [
        Select(
            title=title,
            options=list(cube.indexes[name]),
            value=value,
            sizing_mode="stretch_width",
            min_width=120,
        )
        for (name, title), value in zip(MENUS.items(), first, strict=True)
    ]
    view = views["|".join(first)]
    verdict = Div(text=view["verdict"], disable_math=True, styles={"font-size": "18px"})
    source = ColumnDataSource({"decade": list(cube["decade"].values)} | view["lines"], name="rates")
    shown = {"views": views, "menus": menus, "source": source, "verdict": verdict}
    callback = CustomJS(args=shown, code=SHOW_CHOICE)
    for menu in menus:
        menu.js_on_change("value", callback)

    charts = [_chart(cube.sel(way=way), source) for way in cube.indexes["way"]]
    charts[-1].xaxis.axis_label = "Decade"
    rows = [row(part, sizing_mode="stretch_width") for part in (menus[:2], menus[2:3], menus[3:])]
    layout = column(*rows, verdict, *charts, sizing_mode="stretch_both")
    # A frame of its own keeps Bokeh's scripts and the page's apart.
    return (
        '<div><iframe title="When a detector goes stale" style="width:100%;height:700px;border:0;'
        f'background:white;color-scheme:light" srcdoc="{escape(file_html(layout, INLINE))}">'
        "</iframe></div>"
    )


def _views(cube: xr.Dataset) -> dict[str, dict]:
    """The verdict and the lines to draw for every choice of the menus."""
    lines = cube[["rate", "limit"]].assign(
        stale=cube["rate"].where(cube["decade"] >= cube["since"])
    )
    values = lines.to_dataarray().transpose(*MENUS, "way", "variable", "decade").round(4)
    names = [f"{way}_{line}" for way in cube.indexes["way"] for line in lines]
    words = verdicts(cube["since"].transpose(*MENUS, "way"))
    rows = values.to_numpy().reshape(len(words), len(names), -1).tolist()
    return {
        "|".join(choice): {
            "verdict": f"Verdict: <b>{text}</b>",
            "lines": dict(zip(names, each, strict=True)),
        }
        for choice, text, each in zip(words.index, words, rows, strict=True)
    }


def _chart(cube: xr.Dataset, source: ColumnDataSource) -> figure:
    """One way of going stale, on an axis that holds every choice."""
    way, errors = cube["way"].item(), error_name(cube["state"].item())
    top = HEADROOM * float(np.fmax(cube["rate"].max(), cube["limit"].max()))
    chart = figure(
        title=errors,
        y_range=Range1d(start=0, end=min(top, HEADROOM)),
        tools="",
        toolbar_location=None,
        tooltips=[("Decade", "@decade"), ("Rate", f"@{way}_rate{{0.0%}}")],
        sizing_mode="stretch_both",
        min_border_left=45,
    )
    common: dict[str, Any] = {"source": source, "line_width": 2}
    chart.line(
        "decade", f"{way}_limit", color=BLACK, line_dash="dashed", legend_label="limit", **common
    )
    chart.line("decade", f"{way}_rate", color=BLUE, **common)
    dots = chart.scatter("decade", f"{way}_rate", color=BLUE, size=6, **common)
    chart.scatter(
        "decade", f"{way}_stale", color=RED, marker="diamond", size=14, legend_label=way, **common
    )
    chart.hover.renderers = [dots]
    chart.add_layout(chart.legend[0], "above")
    chart.legend.update(orientation="horizontal", border_line_color=None, margin=0, padding=0)
    chart.yaxis.formatter = NumeralTickFormatter(format="0.[0]%")
    chart.yaxis.ticker = BasicTicker(desired_num_ticks=4, num_minor_ticks=0)
    chart.xaxis.minor_tick_line_color = None
    return chart
