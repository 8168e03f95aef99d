"""Which of a file's headings means what."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from shmlib.records.record import MOST_MODES
from shmlib.records.wording import MOST_LISTED, listed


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
_HOUR = _vocabulary("hour hr hh hhmm hhmmss stunde")
_MODE = _vocabulary("mode modo")
_CLUSTER = _vocabulary("modes label labels cluster track")
_STRUCTURE = _vocabulary(
    "structure bridge building tower turbine asset site station stn location "
    "bauwerk brucke ouvrage pont ponte puente"
)
_NUMBERING = _vocabulary("no nr num number id index order name st nd rd th")
# A heading with any word that is not listed (damping, std, sampling, %) is never taken for a mode.
_HARMLESS = _vocabulary(
    "in of nat natural modal eigen identified measured value avg mean smp column "
    "vertical lateral transverse longitudinal bending torsion torsional"
)
_TEMPERATURE = re.compile(r"(air)?(temp|t)[cf]?|.*temperatur[ae]?|tair|tas?|deg[cf]|celsius")
_AIR = _vocabulary("air airtc airtemp tair ta ambient amb outdoor outside lufttemperatur")
_HUMIDITY = _vocabulary(
    "humidity hum rh rhum relhum relativehumidity hurs feuchte luftfeuchte humidite humedad umidade"
)
_UNITS = _vocabulary("hz ts deg c degc")
_NOT_WEATHER = _vocabulary(
    "panel p ptemp logger battery batt cpu board internal dew std sd min max flag qc id s ms "
    "gradient diff difference delta dt change absolute specific stdev stddev dev error uncertainty "
    "wet dewpoint taupunkt taupunkttemperatur rosee orvalho rocio"
)


def words(heading: str) -> list[str]:
    """Split a heading into lower-case words and numbers: ``AirTC_1`` gives air, tc, 1."""
    unremarked = re.sub(r"\([^()]*:[^()]*\d\)$", "", heading[:200])  # as in "(S/N: 1111)"
    spelt = re.sub("[Δ∆]", " delta ", re.sub("[°º]", " deg ", unremarked))
    letters = unicodedata.normalize("NFKD", spelt)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain)
    return re.findall(r"[^\W\d_]+|\d+|%", spaced.lower())


def is_time(heading: str) -> bool:
    return not _TIME.isdisjoint(words(heading))


def is_clock(heading: str) -> bool:
    """Whether a heading says "time" and nothing more, as that of a duration would."""
    found = set(words(heading)) - {"utc", "local"}
    return bool(found) and found <= _TIME | _HOUR


def alike(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two rows of known headings could belong to the same kind of table."""
    both_have_modes = all(any(map(is_frequency, row)) for row in (first, second))
    return len(second) > 1 and (both_have_modes or set(first) == set(second))


def is_known(heading: str) -> bool:
    """Whether a cell reads like the heading of a time, a frequency or the weather."""
    tests = (is_time, is_frequency, is_mode_label, _is_temperature, _is_humidity)
    return not set(words(heading)) <= _UNITS and any(test(heading) for test in tests)


def mode_number(heading: str) -> int | None:
    """The number in ``f2`` or ``Mode 2 (Hz)``; None if the heading is anything else."""
    numbers = [word for word in words(heading.split(" (column ")[0]) if word.isdecimal()]
    return int(numbers[0]) if len(numbers) == 1 and is_frequency(heading) else None


def matching(name: str, headings: Iterable[str]) -> list[str]:
    """The headings that an option names, in any letter case, with or without their unit."""
    headings, wanted = list(headings), " ".join(name.split()).casefold()
    return [heading for heading in headings if heading.casefold() == wanted] or [
        heading for heading in headings if re.split(r" [(\[]|, ", heading)[0].casefold() == wanted
    ]


def find(name: str, headings: Iterable[str]) -> str:
    """The one heading that an option names."""
    headings = list(headings)
    if len(matches := matching(name, headings)) != 1:
        if headings[MOST_LISTED:]:
            headings.sort(key=lambda heading: -SequenceMatcher(a=name, b=heading[:60]).ratio())
        raise ValueError(f"no single column is called {name!r}: choose from {listed(headings)}")
    return matches[0]


def says_frequency(heading: str) -> bool:
    """Whether a heading says more than "mode", which could stand over anything."""
    return not _FREQUENCY.isdisjoint(words(heading))


def is_cluster_label(heading: str) -> bool:
    found = set(words(heading)) - _NUMBERING
    return bool(found & _CLUSTER) and found <= _CLUSTER | _MODE


def is_value(heading: str) -> bool:
    """Whether a heading is that of a long table's numbers, whatever their quantity."""
    return words(heading)[:1] in (["value"], ["wert"], ["valeur"], ["valor"], ["valore"])


def is_structure(heading: str) -> bool:
    found = set(words(heading)) - _NUMBERING - {"code"}
    return bool(found) and found <= _STRUCTURE


def is_measured(heading: str) -> bool:
    """Whether a heading stands over numbers that are read, as opposed to times or labels."""
    tests = (is_frequency, is_value, _is_temperature, _is_humidity)
    return any(test(heading) for test in tests) and not is_mode_label(heading)


def frequency_columns(headings: Sequence[str], chosen: Sequence[str]) -> dict[str, str]:
    """Map ``f1``, ``f2``, ... to headings, keeping the file's own mode numbers if it has them."""
    if not (found := list(dict.fromkeys(chosen))):
        found = [name for name in headings if is_frequency(name) and not is_mode_label(name)]
        found = [name for name in found if mode_number(name) is not None] or found
        # Beside "Frequency 1", a bare "Mode 1" is something else, such as an amplitude.
        found = [name for name in found if says_frequency(name)] or found
    if not found:
        raise ValueError(f"no frequency column among {listed(headings)}: name them with --modes")
    numbered = {mode_number(name): name for name in found}
    if None not in numbered and len(numbered) == len(found):
        return {f"f{number}": name for number, name in numbered.items()}
    if len(found) > 1 and not chosen:
        raise ValueError(f"{listed(found)} do not give one column per mode: choose with --modes")
    return {f"f{number}": name for number, name in enumerate(found, start=1)}


def check_mode_count(count: int) -> None:
    if count > MOST_MODES:
        raise ValueError(
            f"{count:,} modes are more than the limit of {MOST_MODES}: keep fewer or, if they are "
            "untracked poles, add --track"
        )


def weather_columns(
    headings: Sequence[str], temperature: str, humidity: str, covariates: Sequence[str]
) -> dict[str, str]:
    """Map ``temperature``, ``air_temperature`` and ``humidity`` to the headings that hold them.

    ``temperature`` and ``humidity`` are headings, or ``"none"``, or empty. ``covariates`` are
    headings that are read anyway, and so need not be chosen between.
    """
    thermometers = [name for name in headings if _is_temperature(name)]
    air = [name for name in thermometers if _AIR.intersection(words(name))]
    on_structure = [name for name in thermometers if name not in air]
    hygrometers = list(filter(_is_humidity, headings))
    found = {
        "temperature": temperature or _one_of(on_structure or air, covariates, "--temperature"),
        "humidity": humidity or _one_of(hygrometers, covariates, "--humidity"),
    }
    found = {name: heading for name, heading in found.items() if heading not in ("", "none")}
    if len(air) == 1 and found.get("temperature", air[0]) != air[0]:
        found["air_temperature"] = air[0]
    return found


def temperature_unit(heading: str) -> str:
    """The unit that a heading states: ``C``, ``F``, ``K``, ``0.1C``, or none."""
    found = set(words(heading))
    if found & {"c", "tc", "tempc", "degc", "celsius"}:
        return "0.1C" if re.search(r"\b0[.,]1(?!\d)|(?i:tenth)", heading) else "C"
    if found & {"f", "tf", "airtf", "tempf", "airtempf", "degf", "fahrenheit"}:
        return "F"
    return "K" if found & {"k", "kelvin"} else ""


def _one_of(candidates: list[str], covariates: Sequence[str], option: str) -> str:
    if len(candidates) > 1:
        candidates = [name for name in candidates if name not in covariates] or candidates[:1]
    if len(candidates) > 1:
        raise ValueError(
            f"{listed(candidates)} could all serve: choose one, or none, with {option}"
        )
    return candidates[0] if candidates else ""


def is_frequency(heading: str) -> bool:
    letters = {word for word in words(heading) if not word.isdecimal()}
    names = _FREQUENCY | _MODE
    return bool(letters & names) and letters <= names | _NUMBERING | _HARMLESS


def is_mode_label(heading: str) -> bool:
    return set(words(heading)) - _NUMBERING in ({"mode"}, {"modo"})


def _is_temperature(heading: str) -> bool:
    found = set(words(heading))
    named = any(map(_TEMPERATURE.fullmatch, found))
    return (named or {"deg", "c"} <= found) and not found & (_NOT_WEATHER | _TIME | {"hz"})


def _is_humidity(heading: str) -> bool:
    found = set(words(heading))
    return bool(found & _HUMIDITY) and not found & _NOT_WEATHER and not _is_temperature(heading)
