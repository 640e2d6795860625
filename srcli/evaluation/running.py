"""Run an experiment, and hand over each cell as soon as its last task is done."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import tee
from typing import NamedTuple

from srcli import reporting
from srcli.datasets.labelled import LabelledImages
from srcli.errors import NotApplicableError
from srcli.evaluation.bench import Bench
from srcli.evaluation.experiment import Experiment, Trial
from srcli.evaluation.grid import Cell
from srcli.evaluation.outcomes import Outcomes
from srcli.runtime.workers import Workers


class Result(NamedTuple):
    """A cell's outcomes on these images, or else the reason why it cannot exist."""

    cell: Cell
    images: LabelledImages
    outcomes: Outcomes | None
    reason: str | None = None


def run_experiment(experiment: Experiment, workers: Workers) -> Iterator[Result]:
    trials, images = experiment.trials, experiment.images
    parts: defaultdict[int, dict[Trial, Outcomes]] = defaultdict(dict)
    impossible: set[int] = set()
    sent, tasks = tee(task for task in experiment.tasks() if task.cell not in impossible)
    run_each = workers.mapper(Bench(experiment).run)
    with reporting.progress("Evaluating", len(experiment.cells) * len(trials)) as advance:
        for outcomes, (position, trial) in zip(run_each(sent), tasks, strict=True):
            cell = experiment.cells[position]
            if position in impossible:
                continue
            if isinstance(outcomes, NotApplicableError):
                impossible.add(position)
                advance(len(trials) - len(parts.pop(position, ())))
                yield Result(cell, images, None, str(outcomes))
                continue
            advance(1)
            parts[position][trial] = outcomes
            if len(parts[position]) == len(trials):
                done = parts.pop(position)
                yield Result(cell, images, Outcomes.concatenate([done[each] for each in trials]))
