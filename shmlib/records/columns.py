"""Which of a file's headings means what."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from shmlib.records.record import MOST_MODES
from shmlib.records.wording import listed


def _vocabulary(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TIME = _vocabulary(
    "time date datetime timestamp stamp ts epoch clock "
    "datum zeit uhrzeit zeitstempel fecha data hora heure"
)
_FREQUENCY = _vocabulary(
    "f fn fr nf freq freqs frequency frequencies eigenfrequency frequenz eigenfrequenz "
    "frequence frequencia frecuencia frequenza hz"
)
_MODE = _vocabulary("mode modo")
_NUMBERING = _vocabulary("no nr num number id index order name st nd rd th")
# A heading with any word that is not listed (damping, std, sampling, %) is never taken for a mode.
_HARMLESS = _vocabulary(
    "in of nat natural modal eigen identified measured value avg mean smp column "
    "vertical lateral transverse longitudinal bending torsion torsional"
)
_TEMPERATURE = re.compile(r"(air)?(temp|t)[cf]?|.*temperatur[ae]?|tair|ta|deg[cf]|celsius")
_AIR = _vocabulary("air airtc airtemp tair ta ambient amb outdoor outside lufttemperatur")
_HUMIDITY = _vocabulary("humidity hum rh relhum hurs feuchte luftfeuchte humidite humedad umidade")
_UNITS = _vocabulary("hz ts deg c degc")
_NOT_WEATHER = _vocabulary(
    "panel p ptemp logger battery batt cpu board internal dew std sd min max flag qc id s ms "
    "gradient diff difference delta dt change absolute specific stdev stddev dev error uncertainty "
    "dewpoint taupunkt taupunkttemperatur rosee orvalho rocio"
)


def words(heading: str) -> list[str]:
    """Split a heading into lower-case words and numbers: ``AirTC_1`` gives air, tc, 1."""
    spelt = re.sub("[Δ∆]", " delta ", re.sub("[°º]", " deg ", heading[:200]))
    letters = unicodedata.normalize("NFKD", spelt)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain)
    return re.findall(r"[^\W\d_]+|\d+|%", spaced.lower())


def is_time(heading: str) -> bool:
    return not _TIME.isdisjoint(words(heading))


def is_clock(heading: str) -> bool:
    """Whether a heading says "time" and nothing more, as that of a duration would."""
    found = set(words(heading)) - {"utc", "local"}
    return bool(found) and found <= _TIME | {"hour", "stunde", "hhmm", "hhmmss"}


def alike(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two rows of known headings could belong to the same kind of table."""
    both_have_modes = all(any(map(_is_frequency, row)) for row in (first, second))
    return len(second) > 1 and (both_have_modes or set(first) == set(second))


def is_known(heading: str) -> bool:
    """Whether a cell reads like the heading of a time, a frequency or the weather."""
    tests = (is_time, _is_frequency, _is_mode_label, _is_temperature, _is_humidity)
    return not set(words(heading)) <= _UNITS and any(test(heading) for test in tests)


def mode_number(heading: str) -> int | None:
    """The number in ``f2`` or ``Mode 2 (Hz)``; None if the heading is anything else."""
    numbers = [word for word in words(heading.split(" (column ")[0]) if word.isdecimal()]
    return int(numbers[0]) if len(numbers) == 1 and _is_frequency(heading) else None


def find(name: str, headings: Iterable[str]) -> str:
    """The heading that an option names, in any letter case, with or without its unit."""
    headings, wanted = list(headings), name.strip().casefold()
    matches = [heading for heading in headings if heading.casefold() == wanted] or [
        heading for heading in headings if re.split(r" [(\[]", heading)[0].casefold() == wanted
    ]
    if len(matches) != 1:
        raise ValueError(f"no single column is called {name!r}: choose from {listed(headings)}")
    return matches[0]


def mode_label(headings: Iterable[str]) -> str | None:
    """The column that says which mode a row holds, in a file with one row per mode."""
    return next(filter(_is_mode_label, headings), None)


def frequency_columns(headings: Sequence[str], chosen: Sequence[str]) -> dict[str, str]:
    """Map ``f1``, ``f2``, ... to headings, keeping the file's own mode numbers if it has them."""
    if chosen:
        found = list(dict.fromkeys(find(name, headings) for name in chosen))
    else:
        found = [name for name in headings if _is_frequency(name) and not _is_mode_label(name)]
        found = [name for name in found if mode_number(name) is not None] or found
        # Beside "Frequency 1", a bare "Mode 1" is something else, such as an amplitude.
        found = [name for name in found if _FREQUENCY.intersection(words(name))] or found
    if not found:
        raise ValueError(f"no frequency column among {listed(headings)}: name them with --modes")
    check_mode_count(len(found))
    numbered = {mode_number(name): name for name in found}
    if None not in numbered and len(numbered) == len(found):
        return {f"f{number}": name for number, name in numbered.items()}
    if len(found) > 1 and not chosen:
        raise ValueError(f"{listed(found)} do not give one column per mode: choose with --modes")
    return {f"f{number}": name for number, name in enumerate(found, start=1)}


def check_mode_count(count: int) -> None:
    if count > MOST_MODES:
        raise ValueError(f"{count:,} modes are more than the limit of {MOST_MODES}: keep fewer")


def weather_columns(headings: Sequence[str], temperature: str, humidity: str) -> dict[str, str]:
    """Map ``temperature``, ``air_temperature`` and ``humidity`` to the headings that hold them."""
    thermometers = [name for name in headings if _is_temperature(name)]
    air = [name for name in thermometers if _AIR.intersection(words(name))]
    on_structure = [name for name in thermometers if name not in air]
    found = {
        "temperature": _one_of(on_structure or air, temperature, headings, "--temperature"),
        "humidity": _one_of(list(filter(_is_humidity, headings)), humidity, headings, "--humidity"),
    }
    if len(air) == 1 and found["temperature"] not in ("", air[0]):
        found["air_temperature"] = air[0]
    return {name: heading for name, heading in found.items() if heading}


def says_celsius(heading: str) -> bool:
    return bool(set(words(heading)) & {"c", "tc", "tempc", "degc", "celsius"})


def in_celsius(values: pd.Series, heading: str) -> pd.Series:
    """Convert temperatures whose heading gives them in Fahrenheit or kelvin."""
    units = set(words(heading))
    if says_celsius(heading):
        return values
    if units & {"f", "tf", "airtf", "tempf", "airtempf", "degf", "fahrenheit"}:
        return (values - 32) / 1.8
    return values - 273.15 if units & {"k", "kelvin"} and values.median() > 150 else values


def _one_of(candidates: list[str], chosen: str, headings: Sequence[str], option: str) -> str:
    if chosen:
        return "" if chosen.casefold() == "none" else find(chosen, headings)
    if len(candidates) > 1:
        raise ValueError(
            f"{listed(candidates)} could all serve: choose one, or none, with {option}"
        )
    return candidates[0] if candidates else ""


def _is_frequency(heading: str) -> bool:
    letters = {word for word in words(heading) if not word.isdecimal()}
    names = _FREQUENCY | _MODE
    return bool(letters & names) and letters <= names | _NUMBERING | _HARMLESS


def _is_mode_label(heading: str) -> bool:
    return set(words(heading)) - _NUMBERING in ({"mode"}, {"modo"})


def _is_temperature(heading: str) -> bool:
    found = set(words(heading))
    named = any(map(_TEMPERATURE.fullmatch, found))
    return (named or {"deg", "c"} <= found) and not found & (_NOT_WEATHER | _TIME | {"hz"})


def _is_humidity(heading: str) -> bool:
    found = set(words(heading))
    return bool(found & _HUMIDITY) and not found & _NOT_WEATHER and not _is_temperature(heading)
