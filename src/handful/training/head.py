"""The frozen head in training: fitted to the labelled rows, and then taught on the pool."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from handful._util.progress import track
from handful.backbones.readers import Reader
from handful.errors import HandfulError
from handful.model.features import Features
from handful.model.head_view import HeadView
from handful.model.predictor import report_shortened
from handful.records import Floats, Indices
from handful.task.label_names import as_phrase
from handful.training.data import Data
from handful.training.learner import Fitted, Plan
from handful.training.no_labels import GUESS_WEIGHT, likeness
from handful.training.ridge import LOGIT_SCALE, Linear, Ridge, Scaling, centred

_MAX_LABELS_ASKED = 20
_LIKENESS_SHARE = 1 / 3  # beside an entailment model's guesses


class Head:
    """The features of the labelled rows, the labels' names and the pool, in that order."""

    def __init__(self, features: Features, data: Data) -> None:
        named, of_names = data.task.named_records(list([*data.records, *data.pool][0]))
        records = [*data.records, *named, *data.pool]
        with track("Reading the pool" if data.pool else "Reading the texts", 1) as advance:
            self.blocks = features.read(records, advance, keep=True)
        report_shortened(sum(self.blocks.shortened))
        self.features, self.data = features, data
        self._scaling = Scaling.of(self.blocks.arrays, self.blocks.n_sparse)
        self.targets = np.vstack([data.targets, of_names])
        self.weights = np.hstack([data.weights, np.ones(len(named), "f4")])
        self.inputs = self._scaling(self.blocks.arrays)
        self.labelled = self.inputs[: len(data.records)]
        self.pool = self.inputs[len(self.targets) :]

    @cached_property
    def untaught(self) -> Fitted[HeadView]:
        """The head before it has learned from the pool. With no labelled row, it only guesses."""
        if not self.data.records:
            names, pool = np.split(self.blocks.embeddings, [len(self.targets)])
            guesses = likeness(pool, names, self.targets, self.data.task)
            guesses[:] = np.nan if self.data.has_weak else guesses
            return Fitted(None, self.data.targets, guesses[None], _LIKENESS_SHARE * GUESS_WEIGHT)
        ridge = Ridge(self.inputs[: len(self.targets)], self.weights)
        return self.fitted(lambda _, without: ridge.fit(self.targets, without))

    def fitted(
        self,
        fit: Callable[[int, Indices], Linear],
        find_offsets: Callable[[], Floats] | None = None,
    ) -> Fitted[HeadView]:
        """``fit`` gets its place in ``Fitted.of_pool``, and the labelled rows to do without.

        ``find_offsets`` is called after the fits. Without it, the held-out rows give the offsets.
        """
        data, heads = self.data, []
        held_out = np.full(data.targets.shape, np.nan)
        with track("Fitting the head", len(data.left_out)) as advance:
            for number, rows in enumerate(data.left_out):
                heads.append(fit(number, rows))
                held_out[rows] = heads[-1](self.labelled[rows])
                advance(1)
        centring = centred(held_out, data.targets, data.kind)
        if find_offsets:
            centring = replace(centring, offsets=find_offsets())
        head = self._scaling.undone(centring.applied_to(heads[0]))
        of_pool = np.array([centring(each(self.pool)) for each in heads])
        view = HeadView(self.features, head.weight, head.bias)
        return Fitted(view, centring(held_out), of_pool, LOGIT_SCALE)


def load_features(plan: Plan) -> Features | None:
    """None for a recipe that has no head."""
    settings, readers = plan.settings, []
    for key in ("encoder", "reader") if settings.finetune else ("encoder", "model", "reader"):
        try:
            if name := getattr(settings, key):
                readers.append(_load_reader(name, plan, asked=key == "reader"))
        except HandfulError as error:
            raise HandfulError(f"{error} Or do without it: --set {key}=none.") from error
    return Features(readers) if readers or settings.entailment or not settings.finetune else None


def _load_reader(name: str, plan: Plan, *, asked: bool) -> Reader:
    settings = plan.settings
    if not asked:
        return Reader.of_encoder(name, plan.device, settings.max_length, settings.whole_text)
    # FLAN was taught to choose from options in this form, and does far worse on a plain list.
    options = "".join(f"\n- {as_phrase(label)}" for label in plan.task.labels[:_MAX_LABELS_ASKED])
    question = f"\n\nWhich category does this text belong to?\nOPTIONS:{options}"
    return Reader.asked(name, question, plan.device, settings.max_length)
