"""The ensemble's error rates as an interactive figure that needs no server and no network."""

from collections.abc import Mapping
from html import escape

import pandas as pd
import xarray as xr
from bokeh.embed import file_html
from bokeh.layouts import column, row
from bokeh.models import BasicTicker, ColumnDataSource, CustomJS, DataRange1d, NumeralTickFormatter
from bokeh.models.widgets.inputs import Select
from bokeh.plotting import figure
from bokeh.resources import INLINE

from shmlib.plots.futures import error_name
from shmlib.plots.style import COLOURS, ORANGE

CHOICES = ["structure", "detector", "model", "scenario"]
MEAN = "Mean of all models"
SHOW_CHOICE = """
const chosen = rates[menus.map((menu) => menu.value).join("|")]
source.data = {...source.data, ...chosen}
"""


def explorer(errors: Mapping[str, xr.DataArray]) -> str:
    """HTML for a chart of rates by decade, with menus for structure, detector, model, scenario.

    Args:
        errors: Each structure's result of ``ensemble_errors``, with the same three states.
    """
    labelled = {f"{name} ({rates.attrs['origin']} data)": rates for name, rates in errors.items()}
    cube = xr.concat(
        list(labelled.values()), pd.Index(list(labelled), name="structure"), join="outer"
    )
    cube = xr.concat([cube.mean("model").expand_dims(model=[MEAN]), cube], "model")
    cube["scenario"] = [name.upper() for name in cube.indexes["scenario"]]
    states = list(cube.indexes["state"])
    table = cube.round(4).to_series().unstack("state")
    rates = {
        "|".join(choice): part.to_dict("list")
        for choice, part in table.groupby(CHOICES, sort=False)
    }
    # Of the scenarios the last is shown first, because the most happens there.
    first = [cube.indexes[name][-1 if name == "scenario" else 0] for name in CHOICES]
    menus = [
        Select(
            title=name.capitalize(),
            options=list(cube.indexes[name]),
            value=value,
            name=name,
            sizing_mode="stretch_width",
            min_width=120,
        )
        for name, value in zip(CHOICES, first, strict=True)
    ]
    source = ColumnDataSource(
        {"decade": list(cube.indexes["decade"]), **rates["|".join(first)]}, name="rates"
    )
    callback = CustomJS(args={"rates": rates, "menus": menus, "source": source}, code=SHOW_CHOICE)
    for menu in menus:
        menu.js_on_change("value", callback)

    charts = []
    for state, colour in zip(states, [COLOURS["healthy"], ORANGE, COLOURS["damaged"]], strict=True):
        tips = [("Decade", "@decade"), (error_name(state), f"@{{{state}}}{{0.0%}}")]
        chart = figure(
            title=error_name(state),
            height=170,
            tools="",
            toolbar_location=None,
            tooltips=tips,
            sizing_mode="stretch_width",
            min_border_left=55,
        )
        chart.line("decade", state, source=source, color=colour, line_width=2)
        chart.scatter("decade", state, source=source, color=colour, size=7)
        chart.y_range = DataRange1d(start=0, default_span=0.02)
        chart.yaxis.formatter = NumeralTickFormatter(format="0.[000]%")
        chart.yaxis.ticker = BasicTicker(desired_num_ticks=4, num_minor_ticks=0)
        chart.xaxis.minor_tick_line_color = None
        charts.append(chart)
    charts[-1].xaxis.axis_label = "Decade"
    rows = [row(pair, sizing_mode="stretch_width") for pair in (menus[:2], menus[2:])]
    document = file_html(column(*rows, *charts, sizing_mode="stretch_width"), INLINE, "Error rates")
    # A frame of its own keeps Bokeh's scripts and the page's apart.
    return (
        '<div><iframe title="False alarms and misses by decade" '
        f'style="width:100%;height:650px;border:0;background:white" srcdoc="{escape(document)}">'
        "</iframe></div>"
    )
