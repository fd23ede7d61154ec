"""The learner of the frozen head, which can teach itself on a pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from handful._util.progress import track
from handful.backbones.readers import Reader
from handful.defaults import NGRAM_BUCKETS
from handful.errors import HandfulError
from handful.model.features import Features
from handful.model.head_view import HeadView
from handful.model.predictor import report_shortened
from handful.records import Floats, Mask, Record
from handful.task.label_names import as_phrase
from handful.training.cuts import find_cuts, held_to
from handful.training.data import N_FOLDS, NO_FOLD, Data, in_groups
from handful.training.learner import Fitted, Learner, Plan
from handful.training.pool import answers_in_shares
from handful.training.ridge import Linear, Scaling, equalising_offsets, fit_ridge

_MAX_ROWS_FOR_ALL_FOLDS = 2000
_ROUNDS = 3
POOL_WEIGHT = 0.1  # of a labelled row's
_MAX_POOL_ROWS = 1500
_SHARPNESS = 1.5
_YES_OR_NO_SCALE = 2  # one class's score stands for the difference between two
MAX_LABELS_ASKED = 20


@dataclass(frozen=True)
class HeadLearner(Learner):
    view = HeadView
    prior_weight = 7.0
    features: Features

    @classmethod
    def prepare(cls, plan: Plan) -> Self | None:
        settings, readers = plan.settings, []
        for key in ("encoder", "reader") if settings.finetune else ("encoder", "model", "reader"):
            try:
                if name := getattr(settings, key):
                    readers.append(load_reader(name, plan, asked=key == "reader"))
            except HandfulError as error:
                raise HandfulError(f"{error} Or do without it: --set {key}=none.") from error
        return cls(Features(readers, NGRAM_BUCKETS)) if readers or not settings.finetune else None

    def fit(self, data: Data, pool: Sequence[Record]) -> Fitted:
        rows = _Rows(self.features, data, ())
        return rows.fitted(rows.fit)

    def adapt(self, fitted: Fitted, data: Data, pool: Sequence[Record], shares: Floats) -> Fitted:
        """Self-training, which each fold repeats without its own rows."""
        if len(pool) < len(data.records):
            return fitted
        rows = _Rows(self.features, data, pool[:_MAX_POOL_ROWS])
        return rows.fitted(lambda kept: rows.self_train(kept, shares, self.prior_weight))


class _Rows:
    """The labelled rows, then the labels' names and descriptions as examples, then the pool."""

    def __init__(self, features: Features, data: Data, pool: Sequence[Record]) -> None:
        fields = list([*data.records, *pool][0])
        named = data.task.named_examples() if len(fields) == 1 else []
        records = [*data.records, *({fields[0]: text} for text, _ in named), *pool]
        with track("Reading the pool" if pool else "Reading the texts", 1) as advance:
            blocks, _, _, shortened = features.read(records, advance, keep=True)
        report_shortened(sum(shortened))
        self._features, self._data = features, data
        self._scaling = Scaling.of(blocks, n_sparse=len(fields))
        self._inputs, self._basis = self._scaling(blocks), None
        if len(records) < self._inputs.shape[1]:  # the rows span few directions: keep only those
            self._basis, triangle = np.linalg.qr(self._inputs.T)
            self._inputs = triangle.T
        of_names = np.eye(len(data.task.labels), dtype="f4")[[target for _, target in named]]
        self._targets = np.vstack([data.targets, of_names])
        self._weights = np.hstack([data.weights, np.ones(len(named), "f4")])
        self._known, self._pool = np.split(self._inputs, [len(self._targets)])

    def fit(self, kept: Mask) -> Linear:
        return fit_ridge(self._known[kept], self._targets[kept], self._weights[kept])

    def self_train(self, kept: Mask, shares: Floats, scale: float) -> Linear:
        """Rounds in which the pool's rows join with the head's answers, held to ``shares``."""
        head, inputs = self.fit(kept), np.vstack([self._known[kept], self._pool])
        weights = np.hstack([self._weights[kept], np.full(len(self._pool), POOL_WEIGHT, "f4")])
        for _ in range(_ROUNDS):
            logits = _SHARPNESS * scale * head(self._pool)
            if self._data.task.multi_label:
                answers = held_to(_YES_OR_NO_SCALE * logits, shares)
            else:
                answers = answers_in_shares(logits, shares)
            head = fit_ridge(inputs, np.vstack([self._targets[kept], answers]), weights)
        return head

    def fitted(self, fit: Callable[[Mask], Linear]) -> Fitted:
        """``fit`` gets the labelled and named rows that it may learn from."""
        data = self._data
        folds = in_groups(data.folds, N_FOLDS if len(data.folds) <= _MAX_ROWS_FOR_ALL_FOLDS else 0)
        held_out, numbers = np.full(data.targets.shape, np.nan), set(folds.tolist()) - {NO_FOLD}
        with track("Fitting the head", len(numbers)) as advance:
            for fold in numbers:
                own = np.flatnonzero(folds == fold)
                held_out[own] = fit(~np.isin(range(len(self._known)), own))(self._known[own])
                advance(1)
            head = fit(np.ones(len(self._known), bool))
        weight = head.weight if self._basis is None else head.weight @ self._basis.T
        if data.task.multi_label:
            scale, offsets = _YES_OR_NO_SCALE, -find_cuts(held_out, data.targets)
        else:
            scale, offsets = 1, equalising_offsets(held_out, data.targets)
        head = self._scaling.undone(Linear(scale * weight, scale * (head.bias + offsets)))
        view = HeadView(self._features, head.weight, head.bias)
        return Fitted(view, scale * (held_out + offsets))


def load_reader(name: str, plan: Plan, *, asked: bool) -> Reader:
    settings = plan.settings
    if not asked:
        return Reader.of_encoder(name, plan.device, settings.max_length, settings.whole_text)
    # FLAN was taught to choose from options in this form, and does far worse on a plain list.
    options = "".join(f"\n- {as_phrase(label)}" for label in plan.task.labels[:MAX_LABELS_ASKED])
    question = f"\n\nWhich category does this text belong to?\nOPTIONS:{options}"
    return Reader.asked(name, question, plan.device, settings.max_length)
