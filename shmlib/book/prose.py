"""A chapter's prose as plain Markdown, for Jupyter, which does not know the book's markup."""

import re
from collections.abc import Mapping
from typing import Any

_QUOTE = re.compile(r"\{glue:text\}`(\w+):?([^`]*)`")
_BOX = re.compile(r"^(`{3,})\{(\w+)\} *([^\n]*)\n(:class: dropdown\n)?(.*?)^\1$", re.M | re.S)


def plain(markdown: str, quoted: Mapping[str, Any]) -> str:
    """Fill in the ``quoted`` values, and turn boxes into sections that fold."""

    def value(match: re.Match[str]) -> str:
        text = format(quoted[match[1]], match[2]) if match[1] in quoted else match[0]
        # A value may be a user's text, which must not become markup.
        return re.sub(r"[^\w .,%+–-]|_", lambda mark: f"&#{ord(mark[0])};", text)

    def box(match: re.Match[str]) -> str:
        _, kind, title, folded, body = match.groups()
        summary = f"<summary><b>{title or kind.capitalize()}</b></summary>"
        return f"<details{'' if folded else ' open'}>{summary}\n\n{body}\n</details>"

    return _QUOTE.sub(value, _BOX.sub(box, markdown))
