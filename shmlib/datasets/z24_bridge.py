"""The Z24 bridge's record, its damage diary, and the splits on which detectors are judged."""

from pathlib import Path

import pandas as pd
from scipy.io import loadmat

from shmlib import bundled
from shmlib.datasets.dataset import Case, Dataset, Split, cases_of
from shmlib.datasets.stand_in import measured_or_simulated

FILES = ["z24/Z24.csv", "z24/Z24Full2.mat"]
CREDIT = "Z24 bridge (KU Leuven, SIMCES project)"
TERMS = "Reported to be for non-commercial research only, and not to be passed on."

Z24_HEALTHY_UNTIL = pd.Timestamp("1998-08-05")
Z24_DAMAGED_FROM = pd.Timestamp("1998-08-10")
Z24_SPLITS = {
    "seen summer": pd.Timestamp("1998-07-01"),
    "unseen summer": pd.Timestamp("1998-05-01"),
}
SOURCE_DAYS = 165


def load(data: str = "auto") -> Dataset:
    """Four modes, hourly, for ten months. In the last month the bridge was damaged in stages."""
    record = z24(data)
    dates = {f"Z24 {name.removesuffix(' summer')}": date for name, date in Z24_SPLITS.items()}
    damage = Z24_HEALTHY_UNTIL, Z24_DAMAGED_FROM
    cases = cases_of(record, ["temperature"], dates, *damage)
    variants = cases_of(
        record, [], {f"{name}, no temperature": date for name, date in dates.items()}, *damage
    )
    return Dataset(record, cases, z24_diary(), CREDIT, TERMS, variants)


def z24(data: str = "auto", *, file: str | Path = "", seed: int = 0) -> pd.DataFrame:
    """Z24's hourly record: ``f1`` to ``f4`` in Hz, ``temperature`` and ``air_temperature`` in °C.

    ``temperature`` is the structure's. ``attrs["origin"]`` says whether the rows are measured,
    simulated or supplied.

    Args:
        data: ``"measured"``, ``"simulated"``, or ``"auto"`` for measured if it is in the cache.
        file: Your own table of the Z24 record, to read instead. With one temperature column,
            that column serves as both.
        seed: Seeds the stand-in.
    """
    if file:
        return _supplied(file)
    return measured_or_simulated("z24", FILES, _read, CREDIT, data, seed)


def _read(readings: Path, temperatures: Path) -> pd.DataFrame:
    table = pd.read_csv(readings, index_col="datetime", parse_dates=True).rename_axis("time")
    record = table.drop(columns="label").rename(columns={"Temp": "temperature"})
    return record.assign(air_temperature=loadmat(temperatures)["Z24_Tair"].ravel())


def _supplied(file: str | Path) -> pd.DataFrame:
    from shmlib.records import read_record

    record = read_record(file)
    if "temperature" not in record:
        raise ValueError(f"{file} has no temperature column, which the Z24 chapters need.")
    first, last = record.index[0], record.index[-1]
    if first >= min(Z24_SPLITS.values()) or last < Z24_DAMAGED_FROM:
        raise ValueError(
            f"{file} runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}, but the Z24 chapters need "
            "readings from before May 1998 until after 10 August 1998. For another structure, "
            "use `shmlib monitor`."
        )
    if "air_temperature" not in record:
        record["air_temperature"] = record["temperature"]
    # The papers' detectors take complete rows only.
    return record.drop(columns="humidity", errors="ignore").dropna()


def z24_diary() -> pd.Series:
    """What was done to the bridge, by date (the climate paper's Table 4)."""
    diary = bundled.published("z24_diary")
    return pd.Series(diary["event"].to_numpy(), pd.DatetimeIndex(diary["date"]), name="event")


def z24_split(record: pd.DataFrame, name: str = "seen summer") -> Split:
    """Cut Z24's record for the ``"seen summer"`` or the ``"unseen summer"`` trial."""
    if name not in Z24_SPLITS:
        raise ValueError(f"The split must be {' or '.join(map(repr, Z24_SPLITS))}, not {name!r}.")
    return Case(name, record, Z24_SPLITS[name], Z24_HEALTHY_UNTIL, Z24_DAMAGED_FROM).split


def z24_domains(train: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The climate paper's source rows (the first 165 days) and calibration rows (the rest)."""
    in_source = train.index < train.index[0] + pd.Timedelta(days=SOURCE_DAYS)
    return train[in_source], train[~in_source]
