"""What a file may leave open, and the user has settled."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from shmlib.records import times, zones

# Each unit's (scale, zero): °C = scale * (value - zero).
TEMPERATURE_UNITS = {"C": (1, 0), "F": (1 / 1.8, 32), "K": (1, 273.15), "0.1C": (0.1, 0)}
_UNIT_NAMES = {"CELSIUS": "C", "FAHRENHEIT": "F", "KELVIN": "K", "TENTHS": "0.1C"}


@dataclass
class Options:
    """The options of :func:`read_record`, checked. Reading fills in what a file settles."""

    sheet: str = ""
    time: str = ""
    modes: Sequence[str] = ()
    covariates: Sequence[str] = ()
    temperature: str = ""
    temperature_unit: str = ""
    humidity: str = ""
    mode_column: str = ""
    date_order: str = ""
    earlier_order: str = ""
    timezone: str = ""
    weather_timezone: str = ""
    missing_ok: bool = False

    def __post_init__(self) -> None:
        self.modes, self.covariates = _names(self.modes), _names(self.covariates)
        for order in {self.date_order, self.earlier_order} - {"", *times.DATE_ORDERS}:
            raise ValueError(f"--date-order is dmy, mdy or ymd, not {order!r}")
        for name in filter(None, (self.timezone, self.weather_timezone)):
            zones.zone(name)
        unit = re.sub(r"[°º\s]|DEG", "", self.temperature_unit.upper())
        self.temperature_unit = unit = _UNIT_NAMES.get(unit, unit)
        if unit not in ("", *TEMPERATURE_UNITS):
            raise ValueError(f"--temperature-unit is C, F, K or 0.1C (tenths), not {unit!r}")
        for name in self.covariates:
            if re.fullmatch(r"f\d+|time|frequency|damping|shape_.*|", name):
                raise ValueError(f"a covariate cannot be called {name!r}: rename its column")

    def measured(self) -> list[str]:
        """The columns of numbers that are named."""
        return [*self.modes, *self.covariates, self.temperature, self.humidity]

    def to_remember(self) -> dict[str, Any]:
        """The options with which to read the next file from the same source."""
        return {name: v for name, v in asdict(self).items() if v and name != "missing_ok"}


def _names(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(str.strip, [names] if isinstance(names, str) else names)))
