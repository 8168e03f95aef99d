"""Choosing among climate runs, with errors that list what is available."""

from collections.abc import Collection, Hashable, Iterable, Sequence

SCENARIOS = ("ssp126", "ssp245", "ssp370", "ssp585")

Names = str | Sequence[str] | None
Run = tuple[str, str]


def choose_runs(
    available: Iterable[Run], models: Names, scenarios: Names
) -> tuple[list[str], list[str]]:
    """Settle a request for models and scenarios, or raise an error that lists those available.

    Args:
        available: The ``(model, scenario)`` pairs that a source holds.
        models: Names; if empty, every model that has all the scenarios.
        scenarios: Names; if empty, every scenario that some chosen model has.
    """
    held: dict[str, list[str]] = {}
    for model, scenario in sorted(available):
        held.setdefault(model, []).append(scenario)
    models = _among(split_names(models), held, "There is no model")
    offered = sorted({scenario for model in held for scenario in held[model]})
    scenarios = _among([s.lower() for s in split_names(scenarios)], offered, "There is no scenario")
    scenarios = scenarios or sorted({s for model in models or held for s in held[model]})
    lacking = [model for model in models or held if not set(scenarios) <= set(held[model])]
    if lacking and (models or len(lacking) == len(held)):
        listing = "; ".join(f"{model} has {', '.join(held[model])}" for model in lacking)
        raise ValueError(f"Some of {', '.join(scenarios)} are absent; available: {listing}.")
    return [model for model in models or held if model not in lacking], scenarios


def choose_variables(variables: Names, available: Iterable[Hashable], source: str) -> list[str]:
    """Temperature and the variables asked for, provided that ``source`` has them."""
    needed = split_names(["temperature", *split_names(variables)])
    return _among(needed, list(map(str, available)), f"{source} has no")


def split_names(names: Names) -> list[str]:
    """The distinct names in a list, or in a string that separates them by commas."""
    parts = names.split(",") if isinstance(names, str) else names or []
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def _among(names: list[str], available: Collection[str], complaint: str) -> list[str]:
    for name in names:
        if name not in available:
            raise ValueError(f"{complaint} {name!r}; available: {', '.join(available)}.")
    return names
