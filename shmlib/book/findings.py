"""The ``findings`` directive: one table of the claims and verdicts on all the chapters' cards."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from typing import Any

from docutils import nodes
from myst_nb.ext.glue.crossref import read_glue_cache
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective


class PendingFindings(nodes.General, nodes.Element):
    """Holds the table's place until every chapter has been read."""


class Findings(SphinxDirective):
    """The table, in the order of the book, under a heading for each paper."""

    def run(self) -> list[nodes.Node]:
        return [PendingFindings()]


def glued(env: BuildEnvironment, docname: str) -> dict[str, Any]:
    """The outputs that an executed chapter has given a name, by that name."""
    return read_glue_cache(env.mystnb_config.output_folder, docname)  # type: ignore[attr-defined]


def fill_in(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    """Put the table in each directive's place."""
    for pending in list(doctree.findall(PendingFindings)):
        by_paper: dict[str | None, list[dict[str, str]]] = {}
        for card in _cards(app, docname):
            by_paper.setdefault(card["paper"], []).append(card)
        html = (
            '<table class="findings"><thead><tr><th>What the paper claims</th><th>Our verdict</th>'
            f"</tr></thead>{''.join(_group(*group) for group in by_paper.items())}</table>"
        )
        pending.replace_self(nodes.raw("", html, format="html"))


def _cards(app: Sphinx, page: str) -> Iterator[dict[str, str]]:
    for chapter in app.env.collect_relations():
        for name, output in glued(app.env, chapter).items():
            if card := output["metadata"].get("finding"):
                address = f"{app.builder.get_relative_uri(page, chapter)}#finding-{name}"
                yield card | {"address": address}


def _group(paper: str | None, cards: list[dict[str, str]]) -> str:
    counts = Counter(card["verdict"] for card in cards)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    heading = f"The {paper} paper" if paper else "Other claims"
    rows = "".join(
        f'<tr class="{card["verdict"].replace(" ", "-")}">'
        f'<td><a href="{escape(card["address"])}">{escape(card["claim"])}</a></td>'
        f'<td><span class="verdict">{card["verdict"].capitalize()}</span>'
        f"<small>{card['data']}</small></td></tr>"
        for card in cards
    )
    return (
        f'<tbody><tr><th colspan="2" scope="rowgroup">{heading}<small>{tally}</small></th></tr>'
        f"{rows}</tbody>"
    )
