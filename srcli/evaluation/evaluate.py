"""`evaluate`: a grid of methods, features and corruptions on labelled samples."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack, cast, get_args

import numpy as np

from srcli import parallel
from srcli.answers import DEFAULT_TOP
from srcli.classifiers.base import Classifier
from srcli.errors import SrcliError, unknown
from srcli.evaluation import results, saving
from srcli.evaluation.experiment import MOST_REPEATS, Experiment, check_size
from srcli.evaluation.grid import Cell, Grid, Method, Methods, Specs, parse_methods, with_occluder
from srcli.evaluation.pairs import evaluate_pairs
from srcli.evaluation.results import Report, Result
from srcli.evaluation.running import Measurement, measure, measure_against
from srcli.evaluation.samples import distinct, read_samples, with_probes
from srcli.evaluation.splits import DEFAULT_SPLIT, Strangers, parse_split
from srcli.io.images import read_full
from srcli.io.options import PathLike, Reading, ReadOptions, Source, Sources, as_path, as_sources
from srcli.rejection import DEFAULT_FAR, Rejection
from srcli.workers import workers_at


class RunOptions(Reading, total=False):
    """What `evaluate` and `reproduce` both take. docs/evaluation.md explains them."""

    method: Methods
    features: Specs
    corrupt: Specs
    occluder: Source | None
    versus: Method | None
    repeats: int
    seed: int
    save: PathLike | None
    scheduler: str | None
    jobs: int | None


class EvaluateOptions(RunOptions, total=False):
    split: str | None
    probes: Sources | None
    # As `labels`, for the probes alone.
    probe_labels: PathLike | Sequence[Any] | np.ndarray[Any, Any] | None
    strangers: str | float | None
    far: float | None
    threshold: float | None
    no_reject: bool
    min_cosine: float | None
    report: Report
    top: int


class Run:
    """Experiments that are set up. Iterating runs them, and gives each line when it is known."""

    experiments: list[Experiment]
    # The summary of each cell so far.
    finished: list[Result]

    def __init__(self, options: RunOptions, known: type) -> None:
        if unexpected := options.keys() - known.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument '{min(unexpected)}'")
        self._reading = _reading(options)
        self._repeats, self._seed = options.get("repeats", 1), options.get("seed", 0)
        if not (1 <= self._repeats <= MOST_REPEATS and self._seed >= 0):
            raise SrcliError(f"`repeats` must be from 1 to {MOST_REPEATS}, and `seed` from 0 up")
        self._occluder, self._jobs = options.get("occluder"), options.get("jobs")
        self._scheduler = options.get("scheduler")
        self._folder = None if (save := options.get("save")) is None else as_path(save)
        if self._folder:
            saving.check_folder(self._folder)
        self.versus: str | None = None
        self.finished = []

    def __iter__(self) -> Iterator[Result]:
        return (line for lines in self.stream() for line in lines)

    def stream(self) -> Iterator[list[Result]]:
        """The lines of one cell at a time."""
        self.finished = []
        with workers_at(self._scheduler) as workers:
            for experiment in self.experiments:
                cells = measure(experiment, workers)
                if self.versus:
                    cells = measure_against(self.versus, experiment, workers)
                while True:
                    # The limit on threads must not outlast a step: the caller works in between.
                    with parallel.using(self._jobs):
                        measurement = next(cells, None)
                    if measurement is None:
                        break
                    self.finished.append(self._summary(experiment, measurement))
                    yield self._lines(measurement)

    def _summary(self, experiment: Experiment, measurement: Measurement) -> Result:
        raise NotImplementedError

    def _lines(self, measurement: Measurement) -> list[Result]:
        return self.finished[-1:]

    def _rival(self, versus: Method | None, methods: Sequence[Classifier]) -> list[Classifier]:
        """Note the method to test against, and return it unless it is among `methods`."""
        if versus is None:
            return []
        rivals = [m for m in methods if getattr(m, "estimator", None) is versus]
        if len(rivals := rivals[:1] or parse_methods(versus, methods)) != 1:
            raise SrcliError(f"`versus` takes one method, not the list '{versus}'")
        self.versus = str(rivals[0])
        return [] if rivals[0] in methods else rivals

    def _picture(self, cells: Sequence[Cell]) -> Any:
        """The occluder, if there is one."""
        if self._occluder is None:
            return None
        if not any(cell.corruption.takes_occluder for cell in cells):
            raise SrcliError("`occluder` would not show: no corruption has a block without a fill")
        [source] = as_sources(self._occluder)
        return source if isinstance(source, np.ndarray) else read_full(source)


class Evaluation(Run):
    """As `evaluate`, but the results come as they finish."""

    def __init__(self, images: Sources = (), **options: Unpack[EvaluateOptions]) -> None:
        super().__init__(options, EvaluateOptions)
        grid = Grid.parse(options.get("method"), options.get("features"), options.get("corrupt"))
        grid = replace(grid, rivals=self._rival(options.get("versus"), grid.methods))
        check_size(len(grid.cells()), self._repeats)
        self.report, self.top = options.get("report", "cells"), options.get("top", DEFAULT_TOP)
        if self.report not in get_args(Report):
            raise unknown("report", self.report, get_args(Report))
        if self.top < 1:
            raise SrcliError("`top` must be a whole number from 1 up")
        if self.versus and self.report != "cells":
            raise SrcliError("`versus` adds to the lines of cells; leave out `report`")
        sources, given = as_sources(images), options.get("probes")
        probes = None if given is None else as_sources(given)
        with parallel.using(self._jobs):
            self.experiments = [self._experiment(sources, probes, grid, options)]
            if self._folder:
                saving.save(self.experiments[0], self._folder, sources + (probes or []))

    def _experiment(
        self, sources: list[Any], probes: list[Any] | None, grid: Grid, options: EvaluateOptions
    ) -> Experiment:
        """Every option is checked before any sample is read."""
        text, amount = options.get("split"), options.get("strangers")
        if text and probes is not None:
            raise SrcliError("`split` and `probes` each say what the probes are; give only one")
        if (labels := options.get("probe_labels")) is not None and probes is None:
            raise SrcliError("`probe_labels` needs `probes`")
        split = parse_split(DEFAULT_SPLIT if text is None else text)
        strangers = None if amount is None else Strangers.parse(str(amount))
        rejection = Rejection.parse(
            options.get("far"),
            options.get("threshold"),
            options.get("no_reject", False),
            options.get("min_cosine"),
        )
        picture = self._picture(grid.cells())
        samples, reading = read_samples(sources, self._reading)
        if probes is None:
            samples = samples.select(distinct(samples))
        else:
            if labels is not None or isinstance(reading.labels, tuple):
                reading = replace(reading, labels=ReadOptions.parse(labels=labels).labels)
            samples, split = with_probes(samples, read_samples(probes, reading)[0])
        cells = grid.cells(samples.kind)
        cells = cells if picture is None else with_occluder(cells, picture)
        experiment = Experiment(
            samples, split, cells, self._repeats, self._seed, strangers, rejection, reading
        )
        chosen = rejection.threshold is not None or rejection.far not in (None, DEFAULT_FAR)
        experiment.trials  # noqa: B018 (refuses too many folds)
        if chosen or self.report == "curve":
            experiment.check_strangers()
        return experiment

    def _summary(self, experiment: Experiment, measurement: Measurement) -> Result:
        return results.summary(measurement, self.top)

    def _lines(self, measurement: Measurement) -> list[Result]:
        if self.report == "cells":
            return super()._lines(measurement)
        return results.details(measurement, self.report)


def evaluate(
    images: Sources = (), *, pairs: PathLike | None = None, **options: Unpack[EvaluateOptions]
) -> list[Result]:
    """Measure accuracy, rejection and speed: a result for each line that the command prints."""
    if pairs is None:
        return list(Evaluation(images, **options))
    usual = {"repeats": 1, "seed": 0, "report": "cells", "top": DEFAULT_TOP, "no_reject": False}
    for key in sorted(options.keys() - {*Reading.__annotations__, "jobs"}):
        if (value := options.get(key)) is not None and (key not in usual or value != usual[key]):
            raise SrcliError(f"`pairs` is a protocol of its own; leave out `{key}`")
    with parallel.using(options.get("jobs")):
        return [evaluate_pairs(as_sources(images), as_path(pairs), _reading(options))]


def _reading(options: RunOptions) -> ReadOptions:
    given = {key: value for key, value in options.items() if key in Reading.__annotations__}
    return ReadOptions.parse(**cast(Reading, given))
