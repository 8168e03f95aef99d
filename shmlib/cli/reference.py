"""Sphinx directives that write the reference's lists from the code, so they cannot go stale."""

import argparse
import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from shmlib import cli
from shmlib.book import chapters


class ChapterParameters(SphinxDirective):
    """A section for each chapter, with its parameters."""

    def run(self) -> list[nodes.Node]:
        lines = []
        for name in chapters.names():
            lines += ["", f"## {name}", "", f"{{doc}}`/notebooks/{name}`", ""]
            lines += ["| Parameter | Default | Meaning |", "|---|---|---|"]
            for parameter in chapters.parameters(chapters.find(name)).values():
                meaning = parameter.help.replace("|", r"\|")
                lines.append(f"| `{parameter.name}` | `{parameter.default!r}` | {meaning} |")
        return self.parse_text_to_nodes("\n".join(lines), allow_section_headings=True)


class Commands(SphinxDirective):
    """A section for each command, with its ``--help``."""

    def run(self) -> list[nodes.Node]:
        lines = []
        for name, parser in cli.parsers().items():
            parser.formatter_class = lambda prog: argparse.HelpFormatter(prog, width=76)
            text = parser.format_help()
            lines += ["", f"## shmlib {name}", ""]
            # The search puts a main entry of the index first.
            for option in re.findall(r"^  (--[\w-]+)", text, re.M):
                lines += [f"```{{index}} ! {option}", "```"]
            lines += ["```text", text, "```"]
        return self.parse_text_to_nodes("\n".join(lines), allow_section_headings=True)


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_directive("chapter-parameters", ChapterParameters)
    app.add_directive("commands", Commands)
    return {"parallel_read_safe": True}
