"""Training and testing the models of one job."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from handful._util.outputs import staged
from handful._util.per_process import loaded_once
from handful._util.progress import track
from handful.backbones.devices import pick_device
from handful.backbones.masked_lm import MaskedLM
from handful.backbones.pretrained import load_masked_lm
from handful.backbones.trunk_cache import TrunkCache
from handful.errors import HandfulError
from handful.model.decision import Decision
from handful.model.predictions import predict
from handful.model.prompt_view import Member, Prompts
from handful.quality.metrics import Sample, measure
from handful.records import Examples, Floats
from handful.study.grid import Job, Setup, Trial
from handful.study.ledger import digest
from handful.study.spec import is_blended
from handful.training.checkpoints import Checkpoints
from handful.training.data import Data
from handful.training.fitting import fit
from handful.training.loop import Run, count_steps
from handful.training.trainer import Trainer, average

Result = dict[str, Any]
_N_WORDS_KEPT = 3
_FIGURES = ("accuracy", "macro_f1", "mean_confidence")


@dataclass
class _Loaded:
    """A pretrained model, and the trunk's states for the test rows that it last saw."""

    lm: MaskedLM
    test: tuple[str, TrunkCache] | None = None


def run_job(job: Job, work: Path, device: str | None) -> Iterator[tuple[Trial, Result]]:
    work.mkdir(parents=True, exist_ok=True)
    if is_blended(job.setup.settings):
        yield from ((trial, _fit_whole(job.setup, trial, work, device)) for trial in job.trials)
        return
    with open_bench(job.setup, work, device) as bench:
        by_logits = {n for each in job.trials if not each.averages_parameters for n in each.numbers}
        yield from ((trial, bench.result(trial, by_logits)) for trial in job.trials)


@contextmanager
def open_bench(setup: Setup, work: Path, device: str | None) -> Iterator["Bench"]:
    name = str(setup.settings.model)
    key = (name, device, Bench)
    with loaded_once(key, lambda: _Loaded(load_masked_lm(name, pick_device(device)))) as loaded:
        yield Bench(setup, loaded, work)


class Bench:
    """Each run's test logits are kept in ``work``, and serve every ensemble of predictions."""

    def __init__(self, setup: Setup, loaded: _Loaded, work: Path) -> None:
        self._setup = setup
        self._loaded = loaded
        self._work = work
        settings, seed = setup.settings, setup.seed
        self.targets(setup.examples)  # which refuses an unknown label
        data = Data.of(setup.examples, setup.task, balanced=settings.balance_classes, seed=seed)
        self.trainer = Trainer(loaded.lm, data, settings, seed)
        self.trainer.cache.fill()

    def targets(self, examples: Examples) -> list[int]:
        labels = self._setup.task.labels
        if unknown := set(examples.labels).difference(labels):
            raise HandfulError(
                f"A training set has the label {unknown.pop()!r}, which the pool lacks. Correct it."
            )
        return [labels.index(label) for label in examples.labels]

    def result(self, trial: Trial, by_logits: set[int]) -> Result:
        """``by_logits`` are the runs whose own logits some trial needs."""
        if trial.averages_parameters:
            folder = self._work / self._setup.key
            folder.mkdir(exist_ok=True)
            checkpoints = self.trainer.open_checkpoints(folder)
            logits = []
            for prompts in self.trainer.prompt_groups:
                runs = self._members(prompts, trial.numbers, checkpoints, by_logits)
                members = average(runs, self.trainer.lm)
                logits += [self.test_logits(member) for member in members]
            shutil.rmtree(folder)
            return _score(self._setup, logits)
        stored = [
            self._stored(prompts, n)
            for prompts in self.trainer.prompt_groups
            for n in trial.numbers
        ]
        result = _score(self._setup, [each["logits"] for each in stored if each["logits"].size])
        return result | ({"words": words} if (words := stored[0]["words"].tolist()) else {})

    def train(
        self, prompts: Prompts, number: int, checkpoints: Checkpoints | None = None
    ) -> Run | None:
        trainer = self.trainer
        validator = partial(self._validate, prompts) if self._setup.validation else None
        checkpoints = checkpoints or trainer.open_checkpoints(None)
        n_steps = count_steps(trainer.clozes(prompts, number), trainer.settings)
        with track("Training", n_steps) as advance:
            return trainer.run(prompts, number, checkpoints, advance, validator)

    def test_logits(self, member: Member) -> Floats:
        setup = self._setup
        settings = setup.settings
        templates = [prompt.template for prompt in setup.task.prompts]
        key = digest(
            setup.test.records,
            templates,
            settings.max_length,
            settings.whole_text,
            settings.frozen_share,
        )
        if self._loaded.test is None or self._loaded.test[0] != key:
            self._loaded.test = None  # frees its memory first
            self._loaded.test = key, self._cache(setup.test)
        return self._logits(member, self._loaded.test[1])

    def _members(
        self,
        prompts: Prompts,
        numbers: Sequence[int],
        checkpoints: Checkpoints,
        by_logits: set[int],
    ) -> Iterator[Member]:
        for number in numbers:
            run = self.train(prompts, number, checkpoints)
            if number in by_logits and not self._path(prompts, number).exists():
                self._store(prompts, number, run)
            if run:
                yield self.trainer.member(run, prompts)
            del run

    def _stored(self, prompts: Prompts, number: int) -> dict[str, Any]:
        if not self._path(prompts, number).exists():
            self._store(prompts, number, self.train(prompts, number))
        with np.load(self._path(prompts, number)) as arrays:
            return dict(arrays)

    def _store(self, prompts: Prompts, number: int, run: Run | None) -> None:
        logits = self.test_logits(self.trainer.member(run, prompts)) if run else np.empty(0)
        votes = run.history if run else []
        words = [[" / ".join(each[:_N_WORDS_KEPT]) for each in vote] for vote in votes]
        with staged(self._path(prompts, number)) as draft:
            np.savez(draft, logits=logits, words=np.array(words, dtype=str))

    def _path(self, prompts: Prompts, number: int) -> Path:
        return self._work / f"{digest(self._setup.key, prompts, number)}.npz"

    def _validate(self, prompts: Prompts, run: Run) -> float:
        cache, targets = self._validation
        return float(
            np.mean(self._logits(self.trainer.member(run, prompts), cache).argmax(1) == targets)
        )

    @cached_property
    def _validation(self) -> tuple[TrunkCache, list[int]]:
        assert self._setup.validation
        return self._cache(self._setup.validation), self.targets(self._setup.validation)

    def _cache(self, examples: Examples) -> TrunkCache:
        settings, lm = self._setup.settings, self.trainer.lm
        maker = lm.cloze_maker(self._setup.task.prompts, settings.max_length, settings.whole_text)
        rows = maker.encode(examples.records)
        cache = TrunkCache(lm, [cloze for row in rows for cloze in row], settings.cache_mb * 2**20)
        cache.fill()
        return cache

    def _logits(self, member: Member, cache: TrunkCache) -> Floats:
        n_prompts = self.trainer.n_prompts
        rows = range(len(cache.clozes) // n_prompts)
        return member.cached_logits(cache, n_prompts, rows).mean(1).numpy()


def _fit_whole(setup: Setup, trial: Trial, work: Path, device: str | None) -> Result:
    folder = work / setup.key_of(trial)
    folder.mkdir(exist_ok=True)
    model, _ = fit(
        setup.examples,
        setup.task,
        setup.settings,
        recipe="study",
        device=device,
        seed=setup.seed + trial.numbers[0],
        pool=setup.pool,
        work=folder,
    )
    result = _figures(setup, predict(model, setup.test.records).probabilities)
    shutil.rmtree(folder)
    estimate = model.estimate.to_json() if model.estimate else {}
    return result | {f"estimated_{k}": estimate[k] for k in ("accuracy", "interval") if estimate}


def _score(setup: Setup, logits: Sequence[Floats]) -> Result:
    """If every run diverged, the model knows nothing, and that is its result."""
    nothing = np.zeros((len(setup.test.labels), len(setup.task.labels)))
    mean = np.mean(logits, axis=0) if logits else nothing
    return _figures(setup, Decision(setup.task.labels).probabilities(mean))


def _figures(setup: Setup, probabilities: Floats) -> Result:
    labels = setup.task.labels
    predictions = [labels[best] for best in probabilities.argmax(1)]
    result = measure(Sample(setup.test.labels, predictions, probabilities.max(1), labels))
    return {name: round(getattr(result, name), 4) for name in _FIGURES}
