"""What is timed, against what, and how the answers are checked."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from shmlib import Monitor, climate, datasets, records
from shmlib.benchmark import peers
from shmlib.benchmark.timing import peak_megabytes, timed
from shmlib.detectors import DomainAdaptiveGPLVM, GaussianMixture
from shmlib.evaluation import auc
from shmlib.structures.simulated import simulate_record
from shmlib.transfer import JointDistributionAdaptation, TransferDetector

# The objective of a latent counts as equal to brute force's within this many nats.
SAME_OBJECTIVE = 0.01


class Setting(NamedTuple):
    """The sizes of one run."""

    repeats: int
    rows: int
    active: int
    iterations: int
    jda_rows: int
    scored_rows: int
    widths: int


SETTINGS = {
    "quick": Setting(2, 600, 100, 50, jda_rows=1000, scored_rows=10_000, widths=5),
    "full": Setting(3, 3000, 400, 200, jda_rows=5000, scored_rows=100_000, widths=7),
}


class Result(NamedTuple):
    """One timing in seconds, and the one that it is compared with."""

    work: str
    rows: int
    seconds: float
    against: float = np.nan
    aim: float = np.nan
    check: str = ""
    as_good: bool = True


class Benchmark:
    """Each method is one part of the benchmark, and yields its results.

    Args:
        z24: The Z24 record, or its stand-in. Other inputs are simulated.
        setting: The sizes; see ``SETTINGS``.
    """

    def __init__(self, z24: pd.DataFrame, setting: Setting) -> None:
        self.split, self.setting = datasets.z24_split(z24, "seen summer"), setting
        self.timed = partial(timed, repeats=setting.repeats)
        spread = np.linspace(0, len(self.split.train) - 1, setting.rows)
        self.train = self.split.train.iloc[np.unique(spread.astype(int))]

    def run(self) -> pd.DataFrame:
        """A row for each :class:`Result`, with the name of its ``part``."""
        parts = [self.against_peers, self.tenfold, self.table_1, self.calls]
        return pd.DataFrame(
            [{"part": part.__name__, **result._asdict()} for part in parts for result in part()]
        )

    def against_peers(self) -> Iterator[Result]:
        """The library against its peers. ``aim`` is the least speed-up wanted."""
        size = self.setting
        train, held_out, later = map(_matrix, [self.train, self.split.healthy, self.split.later])
        ours, detector = self.timed(lambda: DomainAdaptiveGPLVM(active_size=size.active).fit(train))
        centre = detector.mean_
        theirs, model = self.timed(
            lambda: peers.gpy_sparse_fit(train - centre, size.active, size.iterations)
        )
        rebuilt = (
            detector.reconstruct(held_out).mean,
            centre + peers.gpy_reconstruct(model, held_out - centre),
        )
        errors = [1000 * np.sqrt(np.mean((mean - held_out) ** 2)) for mean in rebuilt]
        check = "held-out error {:.1f} mHz against {:.1f}".format(*errors)
        yield Result(
            "Fit the GP-LVM | GPy", len(train), ours, theirs, 20, check, errors[0] <= errors[1]
        )

        ours = self.timed(lambda: detector.damage_index(later))[0]
        model = peers.gpy_on_active_set(detector, train)
        theirs = self.timed(lambda: peers.gpy_reconstruct(model, later - centre))[0]
        rows = np.vstack([train, later])
        found = detector.manifold_.objective(detector.reconstruct(rows).latents, rows - centre)
        same = np.mean(found <= peers.brute_force(detector, rows) + SAME_OBJECTIVE)
        check = f"as good as brute force on {same:.2%} of {len(rows):,} rows"
        yield Result("Score new rows | GPy", len(later), ours, theirs, 100, check, same >= 0.999)

        source, target = (_matrix(_simulated(size.jda_rows // 2, seed=seed)) for seed in (1, 2))
        jda = JointDistributionAdaptation()
        ours, mapped = self.timed(
            lambda: [jda.fit(source, target).transform(source, "source"), jda.transform(target)]
        )
        theirs, dense = self.timed(lambda: np.split(peers.dense_jda(jda, source, target), 2))
        flags = [
            GaussianMixture(components=1, alpha=0.05).fit(a).predict(b) for a, b in (mapped, dense)
        ]
        same = np.mean(flags[0] == flags[1])
        check = f"same decision on {same:.2%} of target rows"
        yield Result("JDA | SciPy, dense", size.jda_rows, ours, theirs, 10, check, same >= 0.99)

        ours, assessed = self.timed(lambda: Monitor().fit(self.train).assess(self.split.later))
        theirs, index = self.timed(lambda: peers.kernel_pca(train, later))
        healthy, damaged = slice(len(held_out)), slice(-len(self.split.damaged), None)
        areas = [auc(i[healthy], i[damaged]) for i in (assessed["damage_index"].to_numpy(), index)]
        check = "area under ROC {:.3f} against {:.3f}".format(*areas)
        yield Result(
            "Monitor, fit and assess | kernel PCA",
            len(train),
            ours,
            theirs,
            2,
            check,
            areas[0] >= areas[1] - 0.01,
        )

    def tenfold(self) -> Iterator[Result]:
        """Ten times the rows, against once. ``aim`` is the most slow-down wanted."""
        fitted, scored = self.setting.rows, self.setting.scored_rows
        record = _simulated(10 * scored)
        source, healthy = _simulated(10 * fitted, seed=1), record.iloc[: 10 * fitted]
        detector = DomainAdaptiveGPLVM(active_size=self.setting.active)
        monitor, transfer = (
            Monitor(),
            TransferDetector(detector=GaussianMixture(components=2), warn=False),
        )
        works: list[tuple[str, int, Callable[[int], Any]]] = [
            ("Fit the GP-LVM", fitted, lambda n: detector.fit(healthy[:n])),
            ("Score with the GP-LVM", scored, lambda n: detector.damage_index(record[:n])),
            ("Fit the Monitor", fitted, lambda n: monitor.fit(healthy[:n])),
            ("Assess with the Monitor", scored, lambda n: monitor.assess(record[:n])),
            ("Fit JDA and a mixture", fitted, lambda n: transfer.fit(source[:n], healthy[:n])),
            ("Score through JDA", scored, lambda n: transfer.damage_index(record[:n])),
        ]
        for name, rows, work in works:
            runs = partial(work, rows), partial(work, 10 * rows)
            once, tenfold = (self.timed(run)[0] for run in runs)
            check = "{:.0f} MB, then {:.0f} MB".format(*map(peak_megabytes, runs))
            yield Result(name, 10 * rows, tenfold, once, 12, check)

    def table_1(self) -> Iterator[Result]:
        """The GP-LVM against kernel PCA with a search for its width, as the training set grows."""
        size = self.setting
        rows = np.random.default_rng(0).permutation(_matrix(_simulated(9000)))
        trial = np.vstack([rows[-200:], rows[-200:] * [1, 0.99, 1, 1]])
        widths = np.geomspace(0.25, 4, size.widths)

        def area(index: np.ndarray) -> float:
            return auc(*np.split(index, 2))

        def compare(train: np.ndarray) -> Result:
            detector = DomainAdaptiveGPLVM(active_size=size.active)
            ours, index = self.timed(lambda: detector.fit(train).damage_index(trial))
            # The search is several fits already, so it is not repeated.
            theirs, best = timed(
                lambda: max(area(peers.kernel_pca(train, trial, w)) for w in widths), 1
            )
            check = f"area under ROC {area(index):.3f} against {best:.3f}"
            return Result(
                f"GP-LVM | {size.widths} kernel PCAs", len(train), ours, theirs, check=check
            )

        for share in (0.25, 0.5, 0.75, 1):
            yield compare(rows[: int(share * size.rows)])

    def calls(self) -> Iterator[Result]:
        """Other shapes of input, and other features. ``aim`` is the most seconds wanted."""
        size = self.setting
        for modes, dims, rows in [
            (2, 1, 100),
            (8, 2, size.rows),
            (20, 2, size.rows),
            (20, 3, size.rows),
        ]:
            record = _simulated(rows + size.scored_rows // 10, modes=modes, seed=3)
            detector = DomainAdaptiveGPLVM(latent_dim=dims, active_size=size.active)
            for verb, work, given in [
                ("Fit", detector.fit, record[:rows]),
                ("Score", detector.damage_index, record[rows:]),
                ("Score", detector.damage_index, record[:1]),
            ]:
                seconds = self.timed(partial(work, given))[0]
                yield Result(f"{verb}: {modes} modes, {dims} latent", len(given), seconds)

        site = climate.study_site("Bern", "simulated")
        seconds, future = self.timed(
            lambda: climate.future_weather(site, data="simulated")["temperature"]
        )
        yield Result("Weather of the whole climate ensemble", future.size, seconds)
        run = future.isel(model=0, scenario=0, drop=True)
        series = site.weather["temperature"], run[:7305], run
        seconds = self.timed(lambda: climate.correct_bias(*series, method="quantile"))[0]
        yield Result("Bias correction of one run", run.size, seconds)
        seconds, example = self.timed(lambda: records.read_record(records.EXAMPLE))
        yield Result("Read a record", len(example), seconds)

        with TemporaryDirectory() as out:
            monitor = [
                "-m",
                "shmlib",
                "monitor",
                records.EXAMPLE,
                "--healthy-until",
                "2025-04-01",
                "--out",
                out,
            ]
            for name, rows, aim, arguments in [
                ("import shmlib", 0, 0.5, ["-c", "import shmlib"]),
                ("shmlib --help", 0, 0.5, ["-m", "shmlib", "--help"]),
                ("shmlib monitor --no-report", len(example), np.nan, [*monitor, "--no-report"]),
            ]:
                command = partial(subprocess.check_output, [sys.executable, *arguments])
                yield Result(name, rows, self.timed(command)[0], aim=aim)


def _matrix(record: pd.DataFrame) -> np.ndarray:
    return record[records.modes(record)].to_numpy()


def _simulated(rows: int, *, modes: int = 4, seed: int = 0) -> pd.DataFrame:
    return simulate_record(modes=modes, rows=rows, interval="1h", frost=True, seed=seed)
