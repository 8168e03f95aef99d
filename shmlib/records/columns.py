"""Which of a file's headings means what."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher

from shmlib.records.wording import MOST_LISTED, listed


def words(heading: str) -> list[str]:
    """Split a heading into lower-case words and numbers: ``AirTC_1`` gives air, tc, 1."""
    unremarked = re.sub(r"\([^()]*:[^()]*\d\)$", "", heading[:200])  # as in "(S/N: 1111)"
    spelt = re.sub("[Δ∆]", " delta ", re.sub("[°º]", " deg ", unremarked))
    letters = unicodedata.normalize("NFKD", spelt).replace("°", " deg ")  # from ℃ and ℉
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain)
    return re.findall(r"[^\W\d_]+|\d+|%", spaced.lower())


def saying(any_of: str, *, beside: str | None = None) -> Callable[[str], bool]:
    """Test whether a heading has one of some words and, given ``beside``, no others but those.

    Words are separated by spaces, and ``#`` stands for any number.
    """
    needed, allowed = set(any_of.split()), set(f"{any_of} {beside}".split())

    def test(heading: str) -> bool:
        found = {"#" if word.isdecimal() else word for word in words(heading)}
        return bool(found & needed) and (beside is None or found <= allowed)

    return test


_TIME = (
    "time date datetime timestamp stamp ts epoch clock "
    "datum zeit uhrzeit zeitstempel fecha data hora ora heure tid tijd"
)
_FREQUENCY = (
    "f fn fr nf freq freqs frequency frequencies eigenfrequency frequenz eigenfrequenz "
    "frequence frequencia frecuencia frequenza hz"
)
_MODE = "mode modo"
_NUMBERING = "no nr num number id index order name st nd rd th"

is_time = saying(_TIME)
# A duration, such as "Time (s)", says more.
is_clock = saying(f"{_TIME} hour hr hh hhmm hhmmss stunde", beside="utc local")
# A heading with any other word (damping, std, sampling, %) is never taken for a mode.
is_frequency = saying(
    f"{_FREQUENCY} {_MODE} pole",
    beside=f"# {_NUMBERING} in of nat natural modal eigen identified measured value avg mean smp "
    "column vertical lateral transverse longitudinal bending torsion torsional",
)
says_frequency = saying(_FREQUENCY)  # "mode" alone could stand over anything
is_mode_label = saying(_MODE, beside=_NUMBERING)
is_cluster_label = saying("modes label labels cluster track", beside=f"{_MODE} {_NUMBERING}")
is_structure = saying(
    "structure bridge building tower turbine asset site station stn location "
    "bauwerk brucke ouvrage pont ponte puente",
    beside=f"{_NUMBERING} code",
)
_TEMPERATURE = re.compile(r"(air)?(te?mp|t)[cf]?|.*temperatur[ae]?|tair|tas?|deg[cf]|celsius")
_is_air = saying("air airtc airtemp tair ta ambient amb outdoor outside lufttemperatur")
_is_nearby = saying("soil ground grass water sea river indoor inside room")
_is_unit = saying("hz ts deg c degc", beside="")
_says_humidity = saying(
    "humidity hum rh rhum relh relhum relativehumidity hurs "
    "feuchte luftfeuchte humidite humedad umidade"
)
_is_not_weather = saying(
    "panel p ptemp logger battery batt cpu board internal dew std sd min max flag qc id s ms hz "
    "gradient diff difference delta dt change absolute specific stdev stddev dev error uncertainty "
    "wet dewpoint taupunkt taupunkttemperatur rosee orvalho rocio apparent feels chill"
)


def is_value(heading: str) -> bool:
    """Whether a heading is that of a long table's numbers, whatever their quantity."""
    return words(heading)[:1] in (["value"], ["wert"], ["valeur"], ["valor"], ["valore"])


def _is_temperature(heading: str) -> bool:
    found = set(words(heading))
    named = any(map(_TEMPERATURE.fullmatch, found)) or {"deg", "c"} <= found
    return named and not _is_not_weather(heading) and not is_time(heading)


def _is_humidity(heading: str) -> bool:
    return _says_humidity(heading) and not _is_not_weather(heading) and not _is_temperature(heading)


def is_measured(heading: str) -> bool:
    """Whether a heading stands over numbers that are read, as opposed to times or labels."""
    tests = (is_frequency, is_value, _is_temperature, _is_humidity)
    return any(test(heading) for test in tests) and not is_mode_label(heading)


def is_known(heading: str) -> bool:
    known = is_time(heading) or is_mode_label(heading) or is_measured(heading)
    return known and not _is_unit(heading) and words(heading) != ["value"]


def number(heading: str) -> int | None:
    """The one number in a heading such as ``damping 2``."""
    numbers = [word for word in words(heading.split(" (column ")[0]) if word.isdecimal()]
    return int(numbers[0]) if len(numbers) == 1 else None


def mode_number(heading: str) -> int | None:
    return number(heading) if is_frequency(heading) else None


def matching(name: str, headings: Iterable[str]) -> list[str]:
    """The headings that an option names, in any letter case, with or without their unit."""
    headings, wanted = list(headings), " ".join(name.split()).casefold()
    return [heading for heading in headings if heading.casefold() == wanted] or [
        heading for heading in headings if re.split(r" ?[(\[]|, ", heading)[0].casefold() == wanted
    ]


def find(name: str, headings: Iterable[str]) -> str:
    """The one heading that an option names."""
    headings = list(headings)
    if len(matches := matching(name, headings)) != 1:
        if headings[MOST_LISTED:]:
            headings.sort(key=lambda heading: -SequenceMatcher(a=name, b=heading[:60]).ratio())
        raise ValueError(f"no single column is called {name!r}: choose from {listed(headings)}")
    return matches[0]


def frequency_columns(headings: Sequence[str], chosen: Sequence[str]) -> dict[str, str]:
    """Map ``f1``, ``f2``, ... to headings, keeping the file's own mode numbers if it has them."""
    if not (found := list(dict.fromkeys(chosen))):
        found = [name for name in headings if is_frequency(name) and not is_mode_label(name)]
        found = [name for name in found if number(name) is not None] or found
        # Beside "Frequency 1", a bare "Mode 1" is something else, such as an amplitude.
        found = [name for name in found if says_frequency(name)] or found
    if not found:
        raise ValueError(f"no frequency column among {listed(headings)}: name them with --modes")
    numbered = {mode_number(name): name for name in found}
    if None not in numbered and len(numbered) == len(found):
        return {f"f{mode}": name for mode, name in numbered.items()}
    if len(found) > 1 and not chosen:
        raise ValueError(f"{listed(found)} do not give one column per mode: choose with --modes")
    return {f"f{mode}": name for mode, name in enumerate(found, start=1)}


def weather_columns(
    headings: Sequence[str], temperature: str, humidity: str, covariates: Sequence[str]
) -> dict[str, str]:
    """Map ``temperature``, ``air_temperature`` and ``humidity`` to the headings that hold them.

    ``temperature`` and ``humidity`` are headings, or ``"none"``, or empty. ``covariates`` are
    headings that are read anyway, and so need not be chosen between.
    """

    def one_of(found: list[str], option: str) -> str:
        found = [name for name in found if name not in covariates] or found[:1]
        if found[1:]:
            raise ValueError(f"{listed(found)} could all serve: choose one, or none, with {option}")
        return found[0] if found else ""

    thermometers = list(filter(_is_temperature, headings))
    air = list(filter(_is_air, thermometers))
    on_structure = [name for name in thermometers if name not in air and not _is_nearby(name)]
    found = {
        "temperature": temperature or one_of(on_structure or thermometers, "--temperature"),
        "humidity": humidity or one_of(list(filter(_is_humidity, headings)), "--humidity"),
    }
    found = {name: heading for name, heading in found.items() if heading not in ("", "none")}
    if len(air) == 1 and found.get("temperature", air[0]) != air[0]:
        found["air_temperature"] = air[0]
    return found


def temperature_unit(heading: str) -> str:
    """The unit that a heading states: ``C``, ``F``, ``K``, ``0.1C``, or none."""
    # In "Temp C (°F)", C is the sensor's name.
    found = set(re.findall(r"\bdeg ?([cfk])\b", " ".join(words(heading))) or words(heading))
    if found & {"c", "tc", "tempc", "tmpc", "celsius"}:
        return "0.1C" if re.search(r"\b0[.,]1(?!\d)|(?i:tenth)", heading) else "C"
    if found & {"f", "tf", "airtf", "tempf", "tmpf", "airtempf", "fahrenheit"}:
        return "F"
    return "K" if found & {"k", "kelvin"} else ""
