"""The files that ship with the library: the book's sources and its small data tables."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_PACKAGE = Path(__file__).resolve().parent

# A wheel carries the sources inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "_source" if (_PACKAGE / "_source").is_dir() else _PACKAGE.parent
DATA = ROOT / "data"


def published(name: str) -> "pd.DataFrame":
    """A table of figures printed in one of the papers, from ``data/published``."""
    import pandas as pd

    return pd.read_csv(DATA / "published" / f"{name}.csv", comment="#")


def stand_in(name: str) -> dict[str, Any]:
    """The parameters of a simulated stand-in, from ``data/stand_ins``."""
    return tomllib.loads((DATA / "stand_ins" / f"{name}.toml").read_text(encoding="utf-8"))
