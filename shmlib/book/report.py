"""The chapter "Your own structure" as a report: one page, with no code and no links out."""

import json
from collections.abc import Sequence
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

from markdown_it import MarkdownIt

from shmlib.book import chapters
from shmlib.bundled import ROOT
from shmlib.files import atomic

BOOK_ONLY = "book-only"  # tags the cells that teach, which a report leaves out
_COLOURS = {"alarm": "#b34700", "ended": "#946600", "quiet": "#007a59"}

_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Monitoring report</title>
<style>
:root {{ --pst-color-text-muted: #555; --pst-color-border: #ccc; --pst-color-surface: #f4f5f6; }}
body {{ max-width: 50rem; margin: auto; padding: 0 1rem 2rem; color: #222; background: white;
  font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: break-word; }}
h2 {{ margin-top: 2em; break-after: avoid; }}
figure {{ break-inside: avoid; }}
{style}
</style>
</head>
<body>
<main>
<h1>Monitoring report</h1>
{body}
</main>
</body>
</html>
"""


def write_report(model_file: str | Path, out: str | Path) -> None:
    """Run the chapter on a model file, and write its results and their explanations as HTML."""
    with TemporaryDirectory(prefix="shmlib-report-") as scratch:
        executed = Path(scratch) / "report.ipynb"
        chapters.execute("own_structure", executed, {"model_file": Path(model_file).resolve()})
        cells = json.loads(executed.read_text(encoding="utf-8"))["cells"]
    parts = []
    for cell in cells:
        if BOOK_ONLY in cell["metadata"].get("tags", []):
            continue
        if cell["cell_type"] == "markdown":
            parts.append(MarkdownIt().render("".join(cell["source"])))
        for output in cell.get("outputs", []):
            parts.append("".join(output.get("data", {}).get("text/html", "")))
    style = (ROOT / "book" / "_static" / "book.css").read_text(encoding="utf-8")
    with atomic(out) as temporary:
        temporary.write_text(_PAGE.format(style=style, body="\n".join(parts)), encoding="utf-8")


def say(headline: str, details: Sequence[str] = (), *, state: str = "") -> None:
    """Show sentences that were worked out by the run. A verdict's ``state`` puts them in a card."""
    from IPython.display import HTML, display

    lead, card = escape(headline), ""
    if state:
        lead, card = f"<strong>{lead}</strong>", "finding"
    items = "".join(f"<li>{escape(line)}</li>" for line in details)
    display(
        HTML(
            f'<div class="tex2jax_ignore mathjax_ignore {card}" '
            f'style="--verdict: {_COLOURS.get(state, "#666")}; overflow-wrap: anywhere">'
            f"<p>{lead}</p>{f'<ul>{items}</ul>' if items else ''}</div>"
        )
    )
