"""Nested dataclasses of arrays as one flat mapping, which any array format can store."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_origin

import numpy as np


def flatten(value: Any, name: str) -> dict[str, np.ndarray]:
    """Copies of every array in ``value``, keyed by its path from ``name``."""
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, tuple):
        parts = {"count": len(value), **{str(number): part for number, part in enumerate(value)}}
    else:
        return {name: np.array(value, dtype=float)}
    return {k: v for key, part in parts.items() for k, v in flatten(part, f"{name}_{key}").items()}


def rebuild(kind: Any, name: str, state: Mapping[str, np.ndarray]) -> Any:
    """The value of type ``kind`` that :func:`flatten` stored under ``name``."""
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{f.name: rebuild(f.type, f"{name}_{f.name}", state) for f in fields(kind)})
    if get_origin(kind) is tuple:
        count = int(state[f"{name}_count"])
        return tuple(rebuild(get_args(kind)[0], f"{name}_{n}", state) for n in range(count))
    array = np.array(state[name], dtype=float)
    return kind(array) if kind in (bool, int, float) else array
