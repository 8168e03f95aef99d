"""A chapter's prose as plain Markdown, for Jupyter, which does not know the book's markup."""

import re
from collections.abc import Mapping
from typing import Any

_QUOTE = re.compile(r"\{glue:text\}`(\w+):?([^`]*)`")
_BOX = re.compile(r"^(`{3,})\{(\w+)\} *([^\n]*)\n((?::\w+:[^\n]*\n)*)(.*?)^\1$", re.M | re.S)
_CODE = r"(?P<code>^```.*?^```$|`[^`]+`|\$\$.*?\$\$|\$[^$\n]+\$)"
_ROLE = r"\{(?P<role>[a-z:]+)\}`(?P<target>[^`]+)`"
_BOOK_LINK = r"\[(?P<words>[^\[\]]+)\]\((?![a-z]+:)[^)\s]+\)"
_LABEL = r"^\([\w-]+\)=\n"
_REFERENCE = re.compile("|".join([_CODE, _ROLE, _BOOK_LINK, _LABEL]), re.M | re.S)
_PROSE_ROLES = ("term", "doc", "ref")


def plain(markdown: str, quoted: Mapping[str, Any]) -> str:
    """Fill in the ``quoted`` values, fold the boxes, and name the pages that links led to."""

    def value(match: re.Match[str]) -> str:
        text = format(quoted[match[1]], match[2]) if match[1] in quoted else match[0]
        # A value may be a user's text, which must not become markup.
        return re.sub(r"[^\w .,%+–-]|_", lambda mark: f"&#{ord(mark[0])};", text)

    return _QUOTE.sub(value, _REFERENCE.sub(_unlinked, _BOX.sub(_folded, markdown)))


def solutions(markdown: str) -> list[str]:
    """The Python code in each box that is titled "Solution"."""
    boxes = (body for _, _, title, _, body in _BOX.findall(markdown) if title == "Solution")
    return [
        code for body in boxes for code in re.findall(r"^```python\n(.*?)^```$", body, re.M | re.S)
    ]


def _folded(box: re.Match[str]) -> str:
    _, kind, title, options, body = box.groups()
    summary = f"<summary><b>{title or kind.capitalize()}</b></summary>"
    return f"<details{'' if 'dropdown' in options else ' open'}>{summary}\n\n{body}\n</details>"


def _unlinked(match: re.Match[str]) -> str:
    # A notebook travels alone, so a link to another page of the book would be dead.
    if match["code"] or match["role"] == "glue:text":
        return match[0]
    if match["words"]:
        return f"*{match['words']}*"
    if not match["role"]:
        return ""
    shown = match["target"].partition("<")[0].strip()
    if shown.startswith("~"):
        shown = shown.rpartition(".")[2]
    return shown if match["role"] in _PROSE_ROLES else f"`{shown}`"
