"""Run an experiment, and hand over each cell as soon as its last task is done."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from srcli import reporting
from srcli.datasets.labelled import LabelledImages
from srcli.errors import NotApplicableError
from srcli.evaluation.bench import Bench
from srcli.evaluation.experiment import Experiment, Task, Trial
from srcli.evaluation.grid import Cell
from srcli.evaluation.outcomes import Outcomes

Finished: TypeAlias = tuple[Task, Outcomes | NotApplicableError]
# Gives each task to `Bench.run` somewhere, and yields what it returns, in any order.
Runner: TypeAlias = Callable[[Experiment, Iterable[Task]], Iterator[Finished]]


class Result(NamedTuple):
    """A cell's outcomes on these images, or else the reason why it cannot exist."""

    cell: Cell
    images: LabelledImages
    outcomes: Outcomes | None
    reason: str | None = None


def run_here(experiment: Experiment, tasks: Iterable[Task]) -> Iterator[Finished]:
    bench = Bench(experiment)
    return ((task, bench.run(task)) for task in tasks)


def run_experiment(experiment: Experiment, runner: Runner = run_here) -> Iterator[Result]:
    trials, images = experiment.trials, experiment.images
    parts: defaultdict[int, dict[Trial, Outcomes]] = defaultdict(dict)
    impossible: set[int] = set()
    tasks = (task for task in experiment.tasks() if task.cell not in impossible)
    with reporting.progress("Evaluating", len(experiment.cells) * len(trials)) as advance:
        for (position, trial), outcomes in runner(experiment, tasks):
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
