"""What a chapter puts on its page: figures, tables and findings, each with its data's origin.

Everything is shown as plain HTML with its text escaped, so a page looks the same in the book, in
Jupyter and in a report.
"""

import base64
import io
from collections.abc import Mapping
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import HTML, display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from myst_nb import glue

from shmlib.plots import use_style

ORIGINS = {
    "measured": "Measured data",
    "projected": "Projected data",
    "simulated": "Simulated data",
    "supplied": "Supplied data",
}
VERDICTS = ("reproduced", "partly reproduced", "not reproduced", "not testable")


def begin(*data: Any) -> None:
    """Apply the book's style, and say what the page was built on.

    Args:
        data: The chapter's data sets, each with ``attrs["origin"]``, or origin words.
    """
    use_style()
    sources: dict[str, dict[str, None]] = {}
    for item in data:
        source = "" if isinstance(item, str) else item.attrs.get("source", "")
        sources.setdefault(_origin_of(item), {})[source] = None
    lines = []
    for origin, names in sources.items():
        named = escape("; ".join(filter(None, names)))
        lines.append(f"<strong>{ORIGINS[origin]}</strong>{': ' if named else ''}{named}.")
    kind = "simulated" if "simulated" in sources else "real"
    _show(f'<p class="origin origin-{kind}">{"<br>".join(lines)}</p>', "origin")


def figure(
    figure: Figure | Axes, *, caption: str, alt: str, origin: Any, name: str | None = None
) -> None:
    """Show a figure with its origin stamped into the image, and close it.

    Args:
        figure: The figure, or one of its panels.
        caption: Plain text to stand below it.
        alt: What it shows, for a reader who cannot see it.
        origin: A data set, an origin word, or a list of those.
        name: A key by which another page of the book can repeat the figure.
    """
    whole = figure if isinstance(figure, Figure) else figure.get_figure(root=True)
    assert whole is not None
    label = _label(origin)
    colour = "#B34700" if "simulated" in label.lower() else "#666666"
    whole.text(1, 0, label, ha="right", va="top", size=9, style="italic", color=colour)
    drawn = io.BytesIO()
    whole.savefig(drawn, format="png", dpi=120, bbox_inches="tight")
    plt.close(whole)
    image = base64.b64encode(drawn.getvalue()).decode()
    _show(
        f'<figure class="result"><img alt="{escape(alt)}" style="max-width:100%" '
        f'src="data:image/png;base64,{image}">{_caption(caption, label)}</figure>',
        name,
    )


def table(
    frame: pd.DataFrame,
    *,
    caption: str,
    origin: Any = None,
    formats: str | Mapping[Any, str] | None = None,
    name: str | None = None,
) -> None:
    """Show a table with a caption.

    Args:
        frame: The table. An unnamed index of row numbers is left out.
        caption: Plain text to stand below it.
        origin: As for :func:`figure`; leave it out for a table of settings or published figures.
        formats: A format such as ``"{:.1%}"`` or ``".1%"`` for all numbers, or one per column.
        name: A key by which another page of the book can repeat the table.
    """
    cells = frame.astype(object)
    for position, column in enumerate(frame.columns):
        form = formats.get(column) if isinstance(formats, Mapping) else formats
        cells.isetitem(position, [_cell(value, form) for value in cells.iloc[:, position]])
    numbered = isinstance(frame.index, pd.RangeIndex) and frame.index.name is None
    if cells.index.nlevels == cells.columns.nlevels == 1 and cells.index.name:
        cells = cells.rename_axis(index=None, columns=cells.index.name)  # one row of headings
    with pd.option_context("display.max_colwidth", None):
        body = cells.to_html(index=not numbered, border=0)
    label = "" if origin is None else _label(origin)
    _show(
        f'<figure class="result"><div style="overflow-x:auto">{body}</div>'
        f"{_caption(caption, label)}</figure>",
        name,
    )


def quote(**values: Any) -> None:
    """Store numbers or words for the prose to quote, and for a sweep to gather."""
    for name, value in values.items():
        plain = np.asarray(value).item() if hasattr(value, "dtype") else value
        glue(name, plain, display=False)


def finding(
    name: str, *, claim: str, published: str, ours: str, rule: str, verdict: str, origin: Any
) -> None:
    """Show one claim of a paper beside this run's result.

    Args:
        name: The key by which the findings page repeats it.
        claim: What the paper says, in a sentence.
        published: The paper's evidence.
        ours: This run's figures.
        rule: How the verdict follows from them.
        verdict: One of ``VERDICTS``. A claim about a real structure is not testable on a stand-in.
        origin: As for :func:`figure`.
    """
    if verdict not in VERDICTS:
        raise ValueError(f"verdict must be one of {', '.join(VERDICTS)}, not {verdict!r}")
    rows = {"Published": published, "Ours": ours, "Rule": rule, "Rests on": _label(origin)}
    details = "".join(f"<dt>{key}</dt><dd>{escape(text)}</dd>" for key, text in rows.items())
    _show(
        f'<div class="finding {verdict.replace(" ", "-")}"><p><span class="verdict">'
        f"{verdict.capitalize()}</span> <strong>{escape(claim)}</strong></p>"
        f"<dl>{details}</dl></div>",
        name,
    )


def _show(html: str, name: str | None) -> None:
    # The classes keep MathJax off text that may be a user's.
    content = HTML(f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>')
    if name:
        glue(name, content)
    else:
        display(content)


def _origin_of(item: Any) -> str:
    origin = item if isinstance(item, str) else item.attrs.get("origin")
    if origin not in ORIGINS:
        raise ValueError(f"The data's origin must be one of {', '.join(ORIGINS)}, not {origin!r}")
    return origin


def _label(origin: Any) -> str:
    found = {
        _origin_of(item) for item in (origin if isinstance(origin, list | tuple) else [origin])
    }
    return f"{' and '.join(word for word in ORIGINS if word in found)} data".capitalize()


def _caption(caption: str, label: str) -> str:
    return f"<figcaption>{escape(caption)}{f' <em>{label}.</em>' if label else ''}</figcaption>"


def _cell(value: Any, form: str | None) -> str:
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, str):
        return value
    if form:
        return form.format(value) if "{" in form else format(value, form)
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)
