"""A study as cells, and the cells as jobs that share their runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from handful._util.sampling import draw_candidates
from handful.defaults import MAX_CANDIDATES
from handful.records import Examples, Record
from handful.study.data import TaskRows
from handful.study.ledger import digest
from handful.study.sets import TrainingSet
from handful.study.spec import Method, Study, is_blended
from handful.task import Task
from handful.training.recipes import Settings, settle, settle_models


@dataclass(frozen=True)
class Setup:
    """All that a run depends on, but its number."""

    task: Task
    settings: Settings
    examples: Examples
    validation: Examples | None
    test: Examples
    seed: int
    pool: Sequence[Record]  # unlabelled, if the settings learn from one

    @cached_property
    def key(self) -> str:
        parts = (self.examples, self.validation, self.test)
        rows = [each and (each.records, each.labels) for each in parts]
        return digest(self.task, self.settings, rows, self.seed, *self.pool)

    def key_of(self, trial: "Trial") -> str:
        runs = {"numbers": trial.numbers, "averages_parameters": trial.averages_parameters}
        return digest(self.key, runs)


@dataclass(frozen=True)
class Trial:
    """One model: an ensemble of the runs with these numbers."""

    numbers: tuple[int, ...]
    averages_parameters: bool = False


@dataclass(frozen=True)
class Cell:
    task: str
    training_set: TrainingSet
    method: Method
    trial_number: int  # from 1
    setup: Setup
    trial: Trial

    @property
    def key(self) -> str:
        return self.setup.key_of(self.trial)


@dataclass(frozen=True)
class Job:
    setup: Setup
    trials: list[Trial]

    @property
    def n_runs(self) -> int:
        settings = self.setup.settings
        n_numbers = len({number for trial in self.trials for number in trial.numbers})
        n_apart = 1 if settings.multiprompt else len(self.setup.task.prompts) or 1
        return n_numbers * settings.runs * n_apart


def cells_of(study: Study, data: TaskRows, training_sets: Iterable[TrainingSet]) -> Iterator[Cell]:
    methods = [(method, *_settle(method, data)) for method in study.methods]
    seed = study.file.seed
    unlabelled = draw_candidates(data.pool.records, MAX_CANDIDATES, seed, data.test.records).records
    for each, (method, task, settings) in product(training_sets, methods):
        if each.name in method.sets:
            pool = unlabelled if settings.pool_tokens else ()
            setup = Setup(task, settings, each.examples, each.validation, data.test, seed, pool)
            for index in range(method.trials):
                trial = _trial(method.settings, index)
                yield Cell(data.spec.name, each, method, index + 1, setup, trial)


def jobs_of(cells: Iterable[Cell]) -> list[Job]:
    """Parameter ensembles come first: they need each run's weights, and the rest only logits."""
    jobs: dict[str, Job] = {}
    for cell in cells:
        trials = jobs.setdefault(cell.setup.key, Job(cell.setup, [])).trials
        if cell.trial not in trials:
            trials.insert(0 if cell.trial.averages_parameters else len(trials), cell.trial)
    return list(jobs.values())


def _settle(method: Method, data: TaskRows) -> tuple[Task, Settings]:
    task = method.tasks[data.spec.name]
    if is_blended(method.settings):
        task, n_fields = data.with_labels(task), len(data.test.records[0])
        return task, settle(method.settings, "study", task, english=data.english, n_fields=n_fields)
    settings = settle_models(method.settings, english=data.english)
    task = data.with_prompts(task).with_first_prompts(settings.ready_made_prompts)
    return task, replace(settings, runs=1, ensemble="logits")


def _trial(settings: Settings, index: int) -> Trial:
    if is_blended(settings):
        return Trial((index,))
    numbers = tuple(range(index * settings.runs, (index + 1) * settings.runs))
    return Trial(numbers, settings.ensemble == "parameters" and settings.runs > 1)
