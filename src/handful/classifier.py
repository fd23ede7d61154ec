"""The scikit-learn estimator that joins the parts."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from handful._util.outputs import claim, work_folder
from handful._util.seeds import as_seed
from handful.annotations import Annotation, as_examples, resolve
from handful.backbones.devices import pick_device
from handful.defaults import MAX_EXPORT_ROWS, RECIPE, SEED
from handful.errors import HandfulError, listing, note, plural, warn
from handful.model.predictions import predict
from handful.model.trained import Model
from handful.predicting import Predicting, classes_array
from handful.records import Label, RowLabel, as_line, is_blank, same_labels
from handful.reports.training import in_words
from handful.storage.manifest import check_replaceable
from handful.storage.trained import load_model, save_model
from handful.tables import Inputs, TaskSource, indicator_names, read_task, to_labels
from handful.tables.inputs import as_tables
from handful.tables.labels import label_key
from handful.tables.texts import Texts
from handful.tables.weak import weak_sources
from handful.task import Task
from handful.task.codebook import Codebook
from handful.training.fitting import fit
from handful.training.recipes import resolve_settings


class Classifier(Predicting, ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A text classifier that learns from about 16 examples a class.

    Texts are a list, an array or a Series of strings. For prompts with several fields they are
    a data frame, or a list of dicts or of pairs.

    Args:
        recipe: ``"default"``, ``"fast"``, ``"best"``, or a paper's, such as ``"meal"``.
        model: A masked language model's name or folder, in place of the recipe's.
        task: Prompts and label words: a TOML file's path, or a dict of the same shape.
        labels: Every class, if some may have no example. By default, those that ``fit`` sees.
        settings: Changes to the recipe, such as ``{"runs": 5}``.
        device: ``"cpu"``, ``"cuda"`` or ``"mps"``. By default, the fastest present.
        random_state: The seed. On a CPU the same seed gives the same model. None draws a new one.

    Attributes:
        classes_: The sorted labels, which order the columns of ``predict_proba``. Those of an
            indicator matrix keep their order.
        estimate_: The accuracy on held-out training rows, with its interval and the weakest
            classes, as a dict. None if no estimate is possible.
        suspects_: The training rows whose label is probably wrong, as dicts. Those from a file
            have their ``place`` and ``text`` too. None after ``load``.
        sources_: How good each source of ``weak`` labels is, as dicts. Empty after ``load``.
        words_: Each class's heaviest label words.
        word_history_: The same after each of LPLM's votes, by run and then by epoch. Empty if
            no words were learned.
    """

    _trained: Model
    suspects_: list[dict[str, Any]] | None
    sources_: list[dict[str, Any]]

    def __init__(
        self,
        *,
        recipe: str = RECIPE,
        model: str | os.PathLike[str] | None = None,
        task: TaskSource = None,
        labels: Sequence[Label] | None = None,
        settings: Mapping[str, object] | None = None,
        device: str | None = None,
        random_state: int | np.random.RandomState | None = SEED,
    ) -> None:
        self.recipe = recipe
        self.model = model
        self.task = task
        self.labels = labels
        self.settings = settings
        self.device = device
        self.random_state = random_state

    @torch.inference_mode(False)
    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        pool: Any = None,
        weak: Any = None,
        work: str | os.PathLike[str] | None = None,
    ) -> Self:
        """Train on the rows that have both a text and a label.

        With several labels a text, ``y`` has a list of them for each, or is an indicator matrix.
        Without ``y``, ``X`` is a labelled file or a list of them, of which the later ones win.
        ``pool`` holds unlabelled texts of the same kind, to learn from as well. With no rows at
        all, the model comes from the pool and the labels' names and descriptions.

        ``weak`` has cheap labels, such as an LLM's: ``(texts, labels)`` with None for no label or
        with a matrix of probabilities, or a file. Several go in a list, or a dict by name.
        With a ``work`` folder, a fit that was stopped goes on from its finished finetuning runs.
        """
        task, is_coded = read_task(self.task).with_labels(self.labels), False
        if tables := as_tables(X, paths=True) if y is None else []:
            given, fields = Inputs(task).labelled(tables)
        else:
            texts = Inputs(task).texts(X)
            task, labels, is_coded = _read_labels([] if y is None else y, task)
            given = Inputs(task).annotated(list(texts), labels)
            fields = texts.fields if given else {}
        answers = resolve(_usable(given, task.ignore)) if given else []
        examples = as_examples(answers, fields)
        if task.names_every_label or (self.labels is not None and task.labels):
            task.check_known(examples)
        inputs = Inputs(task.including(examples.labels))
        unlabelled = inputs.like(fields).texts(pool) if pool is not None else Texts.of([], {})
        sources = weak_sources(weak, inputs.like(fields or unlabelled.fields))
        columns = fields or unlabelled.fields or (sources[0].fields if sources else {})
        with work_folder(Path(work, "runs")) if work else nullcontext() as runs:
            model, report = fit(
                replace(examples, fields=columns),
                task,
                resolve_settings(self.recipe, self.model, self.settings),
                recipe=self.recipe,
                device=self.device,
                seed=as_seed(self.random_state),
                pool=unlabelled,
                weak=sources,
                work=runs,
            )
        self.sources_ = list(report.sources)
        self.suspects_ = [asdict(x) | _whereabouts(answers[x.row]) for x in report.suspects]
        self._adopt(model)
        if is_coded:
            self.classes_ = np.arange(len(model.labels))
        return self

    def summary(self) -> str:
        """What ``handful train`` prints: the labels, the estimate, and the labels to check."""
        return in_words(self._predictor(), self.sources_, self.suspects_ or ())

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows, of those with a text and a label, that get exactly their labels."""
        model, decision = self._predictor(), self._decision()
        records, labels = list(self._inputs().texts(X)), to_labels(y, decision.task)
        given = _usable(Inputs(decision.task).annotated(records, labels), decision.ignore)
        chosen = predict(model, [each.record for each in given]).likeliest
        right = list(map(same_labels, (x.label for x in given), map(decision.row_label, chosen)))
        rows: list[Any] = [each.row for each in given]
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(np.average(right, weights=weights))

    def transform(self, X: Any) -> NDArray[np.float64]:
        """``predict_proba`` as features for a later step. A blank text gets equal ones."""
        blank = 0 if self._predictor().decision.multi_label else 1 / len(self.classes_)
        return np.nan_to_num(self.predict_proba(X), nan=blank)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of ``transform``'s columns."""
        return np.array([f"probability_{x}" for x in self._predictor().labels], dtype=object)

    def set_params(self, **params: Any) -> Self:
        """Set parameters as in scikit-learn. ``settings__runs=2`` changes one setting."""
        nested = [name for name in params if name.startswith("settings__")]
        changes = {name.removeprefix("settings__"): params.pop(name) for name in nested}
        super().set_params(**params)
        if changes:
            self.settings = {**(self.settings or {}), **changes}
        return self

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write a self-contained model folder. An existing model is replaced only by ``force``."""
        check_is_fitted(self)
        check_replaceable(Path(folder))
        with claim(Path(folder), force=force, folder=True):
            save_model(self._trained, Path(folder))

    def export(
        self,
        folder: str | os.PathLike[str],
        *,
        pool: Any,
        labelled: Any = None,
        student: str | os.PathLike[str] | None = None,
        max_rows: int = MAX_EXPORT_ROWS,
        force: bool = False,
    ) -> dict[str, Any]:
        """Distil the model into a small, fast one with ONNX, which ``handful.load`` opens.

        It learns this model's answers on up to ``max_rows`` texts of ``pool``, and from
        people's labels in ``labelled``. Returns the figures of ``handful export --json``.
        """
        from handful.export import require_onnx  # not at the top: it is an extra

        require_onnx()
        from handful.export.distillation import export_model

        return export_model(
            self._predictor(),
            Path(folder),
            pool,
            labelled,
            student=student,
            max_rows=max_rows,
            device=self.device,
            seed=as_seed(self.random_state),
            force=force,
        )

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        if isinstance(self.task, Task):  # loaded, with every prompt and setting spelled out
            return f"<Classifier of {listing(self.task.labels, 4)}, recipe {self.recipe!r}>"
        return str(super().__repr__(N_CHAR_MAX))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.classifier_tags.multi_label = True
        return tags

    def _predictor(self) -> Model:
        check_is_fitted(self)
        return self._trained

    def _adopt(self, trained: Model) -> Self:
        self._trained = trained
        self.classes_ = classes_array(trained)
        self.estimate_ = trained.estimate.to_json() if trained.estimate else None
        self.words_ = trained.words()
        self.word_history_ = [
            [dict(zip(trained.labels, vote, strict=True)) for vote in history]
            for history in (trained.prompt_view.word_history if trained.prompt_view else ())
        ]
        return self


def load_classifier(folder: Path, device: str | None) -> Classifier:
    trained = load_model(folder, pick_device(device))
    classifier = Classifier(
        recipe=trained.recipe,
        task=replace(trained.task, multi_label=trained.task.multi_label or None),
        settings=trained.settings,
        device=device,
        random_state=trained.seed,
    )
    classifier.suspects_, classifier.sources_ = None, []
    return classifier._adopt(trained)


def _read_labels(y: Any, task: Task) -> tuple[Task, list[RowLabel | None], bool]:
    """The task as ``y`` shows it to be, each row's label, and whether ``y`` holds codes."""
    columns = indicator_names(y, task.labels)
    task = replace(task.with_labels(columns or None), as_matrix=bool(columns))
    if not _are_codes(y, task):
        return task, to_labels(y, task), False
    if y.max() + 1 < len(task.labels):
        warn("The labels are codes and a class has no row, so the names cannot be matched.")
        return replace(task, labels=(), words={}, codebook=Codebook()), y.tolist(), False
    labels = task.sorted().labels
    note(f"Reading the codes from 0 up as {listing(labels)}.")
    return task, [labels[code] for code in y], True


def _are_codes(y: Any, task: Task) -> bool:
    """Whether scikit-learn has replaced the task's labels by their places in sorted order."""
    if not (isinstance(y, np.ndarray) and y.dtype.kind == "i" and y.ndim == 1):
        return False
    codes = set(y.tolist())
    are_labels = set(map(label_key, codes)) <= set(map(label_key, task.labels))
    return codes <= set(range(len(task.labels))) and not are_labels


def _usable(given: Sequence[Annotation], ignore: Sequence[str]) -> list[Annotation]:
    """The rows that have both a text and a label."""
    labelled = [each for each in given if each.label is not None]
    if n_unlabelled := len(given) - len(labelled):
        note(f"Left out {plural(n_unlabelled, 'row')} without a label.")
    usable = [each for each in labelled if not is_blank(each.record, ignore)]
    if blank := [x.place if x.source else x.row for x in labelled if is_blank(x.record, ignore)]:
        warn(f"Left out {plural(len(blank), 'blank text')}, at {listing(blank)}.")
    if not usable:
        raise HandfulError("No row has both a text and a label. Label some texts first.")
    return usable


def _whereabouts(answer: Annotation) -> dict[str, Any]:
    """What lets the user find a training row again."""
    in_file = {"place": answer.place, "text": as_line(answer.record)} if answer.source else {}
    return {"row": answer.row, **in_file}
