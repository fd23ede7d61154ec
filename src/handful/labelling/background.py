"""Training and predicting, one at a time, while labelling goes on."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from handful._util.outputs import move_into_place
from handful.errors import HandfulError, plural
from handful.labelling import model_work
from handful.labelling.model_work import Choices
from handful.labelling.store import Store
from handful.labelling.worker import Worker
from handful.records import Examples
from handful.storage.manifest import MANIFEST, check_replaceable

_INTACT = "Your labels and the last model are intact."
_NAMES = {"train": "Training", "predict": "Predicting"}


@dataclass
class _Job:
    kind: str
    worker: Worker = field(default_factory=Worker)
    step: str = "Starting"
    share: float = 0.0
    seconds_left: float | None = None
    warnings: list[str] = field(default_factory=list)
    is_cancelled: bool = False

    def results(self, function: Callable[..., Iterator[Any]], *arguments: object) -> Iterator[Any]:
        for kind, content in self.worker.call(function, *arguments):
            if kind == "progress":
                self.step, self.share, self.seconds_left = content
            elif kind == "warning":
                self.warnings.append(content)
            else:
                yield content


class Background:
    def __init__(self, store: Store, choices: Choices, folder: Path) -> None:
        self.model = folder / "model"
        self.is_predicting_stopped = False
        """After a failure or a cancel, the page does not start it again unasked."""
        self._next_model = folder / ".next-model"
        self._store, self._database = store, store.database
        self._choices = choices
        self._job: _Job | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.RLock()
        if self._database.note("round"):
            self._finish_round()
        elif self._database.note("running") == "train":
            interrupted = f"Training was interrupted when handful stopped. {_INTACT}"
            store.notice = store.notice or interrupted
        self._database.set_note("running", None)

    @property
    def has_model(self) -> bool:
        return (self.model / MANIFEST).exists() and bool(self._store.classes.aliases("model"))

    @property
    def is_training(self) -> bool:
        return (job := self._job) is not None and job.kind == "train"

    def check_model(self) -> None:
        if not self.has_model:
            raise HandfulError("There is no model yet. Train one first.")

    def describe(self) -> dict[str, Any] | None:
        job, shown = self._job, ("kind", "step", "share", "seconds_left")
        return {name: getattr(job, name) for name in shown} if job else None

    @contextmanager
    def idle(self) -> Iterator[None]:
        """Keep jobs from starting while the model's folder is changed.

        Refuses if one is running.
        """
        with self._lock:
            if job := self._job:
                raise HandfulError(f"{_NAMES[job.kind]} is under way. Wait for it, or cancel it.")
            yield

    def start(self, kind: Literal["train", "predict"]) -> None:
        """A training goes on to predict, and ends any predicting by the model that it replaces."""
        with self._lock:
            if self.is_training or (self._job and kind == "predict"):
                return
            if kind == "predict":
                self.check_model()
            else:
                self._check_labels()
                self.cancel()
                self._store.notice = None
            self._database.set_note("running", kind)
            self.is_predicting_stopped = False
            self._job = job = _Job(kind)
            job.worker.start()
            self._thread = threading.Thread(target=self._run, args=(job,), daemon=True)
            self._thread.start()

    def cancel(self) -> None:
        with self._lock:
            if job := self._job:
                job.is_cancelled = True
                job.worker.stop()
            if self._thread:
                self._thread.join()

    def _check_labels(self) -> None:
        answers = self._store.answers
        if split := answers.keys_in("split"):
            raise HandfulError(
                f"A label was split, and {plural(len(split), 'text')} still have it. Label those "
                "first."
            )
        # With no answers at all, the model rests on the labels' names and definitions.
        n_used = sum(count > 0 for count in answers.counts.values())
        if (n_used if answers.n_labelled else len(self._store.classes.names())) < 2:
            raise HandfulError("Training needs texts of at least two labels. Label some more.")

    def _run(self, job: _Job) -> None:
        notice = None
        try:
            if job.kind == "train":
                self._train(job)
                self._database.set_note("running", "predict")
                job.kind = "predict"
            self._predict(job)
        except (HandfulError, OSError) as error:
            self.is_predicting_stopped = job.kind == "predict"
            if job.is_cancelled and job.kind == "train":
                notice = f"Training was cancelled. {_INTACT}"
            elif not job.is_cancelled:
                notice = f"{_NAMES[job.kind]} failed. {error} {_INTACT}"
        finally:
            job.worker.stop()
            with suppress(HandfulError):  # the page tells of a store that cannot be written
                self._database.set_note("running", None)
            self._store.notice = notice or self._store.notice
            self._job = None

    def _train(self, job: _Job) -> None:
        check_replaceable(self.model)
        store = self._store
        with self._database.lock:
            answers, names = store.rounds.start(), store.classes.names()
            choices, n_changes = self._choices.for_project(store), self._database.note("changes")
        # In the files' order, as `handful train` would read them. Texts that are gone come last.
        in_files = (key for file in store.files.read.values() for key in file.pool.records)
        keys, pool = [x for x in dict.fromkeys([*in_files, *answers]) if x in answers], store.pool
        labels = [store.named(answers[key].labels, names) for key in keys]
        examples = Examples(list(map(store.record, keys)), labels, pool.fields, keys)
        rows = [pool.records[key] for key in pool.row_keys if key]
        (report,) = job.results(model_work.train, choices, examples, rows, self._next_model)
        doubts = [
            (keys[row], answers[keys[row]].revision, *rest) for row, *rest in report["doubts"]
        ]
        report |= {"warnings": job.warnings, "changes": n_changes, "doubts": doubts}
        self._database.set_note("round", report)
        self._finish_round()

    def _finish_round(self) -> None:
        """The folder and the store cannot change at once, so this can be repeated after a kill."""
        with self._database.lock:
            if self._next_model.exists():
                move_into_place(self._next_model, self.model)
            self._store.rounds.finish()

    def _predict(self, job: _Job) -> None:
        rounds = self._store.rounds
        number, left = rounds.count(), {x: self._store.record(x) for x in self._store.unpredicted()}
        if left:
            for chunk in job.results(model_work.predict, self.model, self._choices.device, left):
                rounds.add_outputs(number, chunk)
