"""What a chapter puts on its page: figures, tables and findings, each with its data's origin.

Everything is shown as plain HTML with its text escaped, so a page looks the same in the book, in
Jupyter and in a report.
"""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shmlib.plots import use_style

ORIGINS = {
    "measured": "Measured data",
    "projected": "Projected data",
    "simulated": "Simulated data",
    "supplied": "Supplied data",
}
VERDICTS = ("reproduced", "partly reproduced", "not reproduced", "not testable")
PAPERS = ("climate", "transfer")
STAND_IN = "This run used a simulated stand-in, which cannot decide a claim about real data."
# The form in which MyST-NB's ``glue`` stores a value. Calling it costs each chapter a second.
_UNSHOWN = "application/papermill.record/"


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
        form = _format_of(column, formats)
        cells.isetitem(position, [_cell(value, form) for value in cells.iloc[:, position]])
    numbered = isinstance(frame.index, pd.RangeIndex) and frame.index.name is None
    if cells.index.nlevels == cells.columns.nlevels == 1 and cells.index.name:
        cells = cells.rename_axis(index=None, columns=cells.index.name)  # one row of headings
    with pd.option_context("display.max_colwidth", None):
        body = cells.to_html(index=not numbered, border=0)
    label = "" if origin is None else _label(origin)
    _show(
        f'<figure class="result"><div class="scrolls" style="overflow-x:auto">{body}</div>'
        f"{_caption(caption, label)}</figure>",
        name,
    )


def quote(**values: Any) -> None:
    """Store numbers or words for the prose to quote, and for a sweep to gather."""
    for name, value in values.items():
        plain = np.asarray(value).item() if hasattr(value, "dtype") else value
        display(
            {f"{_UNSHOWN}text/plain": repr(plain)},
            raw=True,
            metadata={"scrapbook": {"name": name, "mime_prefix": _UNSHOWN}},
        )


def finding(
    name: str,
    *,
    claim: str,
    published: str,
    ours: str,
    origin: Any,
    checks: Mapping[str, Any] | Sequence[Any] = (),
    rule: str = "",
    untestable: str | None = None,
    paper: str | None = None,
    figures: Mapping[str, Any] | pd.Series | None = None,
    formats: str | Mapping[Any, str] | None = None,
    verdict: str | None = None,
) -> None:
    """Show one claim of a paper beside this run's result, and derive the verdict.

    The claim is reproduced if all ``checks`` hold, partly if some do, and not if none does. It is
    not testable if ``untestable`` gives a reason, or if ``origin`` holds a simulated data set,
    which is taken to stand in for a real one. Where the claim is itself about a simulation, or is
    mathematical, give the word ``"simulated"`` in that data set's place.

    Args:
        name: The card's anchor, and the key by which another page of the book can repeat it.
        claim: What the paper says, in a sentence that can be read alone.
        published: The paper's evidence.
        ours: What this run found.
        origin: As for :func:`figure`.
        checks: Whether each condition holds, by its wording. A plain list needs a ``rule``.
        rule: How the verdict follows from the figures, where the checks do not say.
        untestable: Why these data cannot decide the claim, if they cannot.
        paper: ``"climate"`` or ``"transfer"``.
        figures: This run's numbers by label, to be listed under ``ours``.
        formats: A format for all ``figures``, or one per label, as for :func:`table`.
        verdict: One of ``VERDICTS``, to be shown as given, in place of ``checks``.
    """
    if paper not in (None, *PAPERS):
        raise ValueError(f"paper must be one of {', '.join(PAPERS)}, not {paper!r}")
    if verdict is None:
        if any(
            not isinstance(item, str) and _origin_of(item) == "simulated"
            for item in _listed(origin)
        ):
            untestable = untestable or STAND_IN
        verdict = "not testable" if untestable else _verdict(checks)
    elif verdict not in VERDICTS:
        raise ValueError(f"verdict must be one of {', '.join(VERDICTS)}, not {verdict!r}")
    elif len(checks) or untestable:
        raise ValueError("Give either a verdict, or the checks from which it follows.")

    numbers = [
        f"{label}: {_cell(value, _format_of(label, formats))}"
        for label, value in ({} if figures is None else figures).items()
    ]
    outcomes = [
        f"{condition.rstrip('.')}: {'yes' if holds else 'no'}"
        for condition, holds in (checks if isinstance(checks, Mapping) else {}).items()
    ]
    rows = {
        "Its evidence": escape(published),
        "We found": escape(ours) + _bullets(numbers),
        "Why no test" if untestable else "Our test": (
            escape(untestable) if untestable else escape(rule) + _bullets(outcomes)
        ),
        "Rests on": _label(origin),
    }
    details = "".join(f"<dt>{key}</dt><dd>{html}</dd>" for key, html in rows.items() if html)
    _show(
        f'<div class="finding {verdict.replace(" ", "-")}" id="finding-{escape(name)}">'
        f'<p><span class="claimant">The {f"{paper} " if paper else ""}paper claims:</span> '
        f'<span class="claim">{escape(claim)}</span></p>'
        f'<p><strong>Our verdict:</strong> <span class="verdict">{verdict.capitalize()}</span></p>'
        f"<dl>{details}</dl></div>",
        name,
        finding={"claim": claim, "paper": paper, "verdict": verdict, "data": _label(origin)},
    )


def _verdict(checks: Mapping[str, Any] | Sequence[Any]) -> str:
    held = [*checks.values()] if isinstance(checks, Mapping) else [*checks]
    # A number or a string would count as true, and pass a claim unseen.
    if not held or not all(isinstance(holds, bool | np.bool_) for holds in held):
        raise ValueError(f"A finding needs checks that are each True or False, not {held!r}")
    return "reproduced" if all(held) else "partly reproduced" if any(held) else "not reproduced"


def _bullets(lines: list[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in lines)}</ul>" if lines else ""


def _show(html: str, name: str | None, **metadata: Any) -> None:
    # The classes keep MathJax off text that may be a user's.
    data = {"text/html": f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'}
    if name:
        metadata["scrapbook"] = {"name": name, "mime_prefix": ""}
    display(data, raw=True, metadata=metadata)


def _listed(origin: Any) -> Sequence[Any]:
    return origin if isinstance(origin, list | tuple) else [origin]


def _format_of(key: Any, formats: str | Mapping[Any, str] | None) -> str | None:
    return formats.get(key) if isinstance(formats, Mapping) else formats


def _origin_of(item: Any) -> str:
    origin = item if isinstance(item, str) else item.attrs.get("origin")
    if origin not in ORIGINS:
        raise ValueError(f"The data's origin must be one of {', '.join(ORIGINS)}, not {origin!r}")
    return origin


def _label(origin: Any) -> str:
    found = {_origin_of(item) for item in _listed(origin)}
    words = " and ".join(word for word in ORIGINS if word in found)
    return f"{words.replace(' and ', ', ', max(len(found) - 2, 0))} data".capitalize()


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
