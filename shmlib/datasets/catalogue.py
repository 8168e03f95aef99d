"""The study's structures. To add one, write a module like ``kw51.py`` and list it here."""

from shmlib.datasets import consoli, kw51, mast, tower, z24_bridge
from shmlib.datasets.dataset import Case, Dataset

STRUCTURES = {
    "Z24": z24_bridge,
    "Consoli": consoli,
    "tower": tower,
    "KW51": kw51,
    "mast": mast,
}
NAMES = tuple(STRUCTURES)

# By folder of the cache.
TERMS = {name.lower(): f"{part.CREDIT}. {part.TERMS}" for name, part in STRUCTURES.items()} | {
    "weather": "Station records of MeteoSwiss (Bern) and the Australian Bureau of Meteorology "
    "(Perth). Credit the publisher, and check its licence before any other use.",
    "downscaling": "A CanESM2 run and Canadian AHCCD observations, from Ouranos's xclim-testdata.",
    "cmip6": "Regional CMIP6 temperatures of the IPCC WGI Atlas. CC BY 4.0; "
    "doi 10.5194/essd-12-2959-2020.",
}


def load(name: str, data: str = "auto") -> Dataset:
    """One structure's data set.

    Args:
        name: ``"Z24"``, ``"Consoli"``, ``"tower"``, ``"KW51"`` or ``"mast"``.
        data: ``"measured"``, ``"simulated"``, or ``"auto"`` for measured if it is in the cache.
    """
    if name not in STRUCTURES:
        raise ValueError(f"There is no data set {name!r}; choose from {', '.join(STRUCTURES)}.")
    return STRUCTURES[name].load(data)


def cases(data: str = "auto", *, variants: bool = False) -> dict[str, Case]:
    """The study's cases on every structure, by name.

    Args:
        data: As for :func:`load`.
        variants: Add the same cases with other thermometers, or with none.
    """
    found: dict[str, Case] = {}
    for name in STRUCTURES:
        dataset = load(name, data)
        found |= dataset.cases | (dataset.variants if variants else {})
    return found
