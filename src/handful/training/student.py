"""The head as the student of its teachers and of itself, on the pool, as in PET's last step."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from handful.model.view import View
from handful.quality.cuts import cuts_at_shares
from handful.quality.intervals import expected_f1
from handful.records import Floats, Indices
from handful.training.blending import Blend
from handful.training.data import N_FOLDS, NO_FOLD
from handful.training.head import Head
from handful.training.learner import Fitted
from handful.training.ridge import Linear, Ridge

_ROUNDS = 3
_SHARPNESS = 1.5
# Of a pool row, beside a labelled one: if only the head has scored it, and if a teacher has.
_OWN_WEIGHT, _TAUGHT_WEIGHT = 0.1, 0.3
_GUESS_WEIGHT = 1e-3  # for the first kind, if the head has only the labels' names to go by


class HeadStudent:
    """Each fold repeats the lessons without its own rows, so the estimate is the student's."""

    def __init__(self, head: Head, teachers: Sequence[Fitted[View]], shares: Floats) -> None:
        self._head, self._shares, self._data = head, shares, head.data
        self._blend = Blend([head.untaught, *teachers], head.data)
        scored = [~np.isnan(each.of_pool[0, :, 0]) for each in teachers]
        self._is_taught = np.any([np.zeros(len(head.pool), bool), *scored], axis=0)
        own_weight = _OWN_WEIGHT if head.data.records or not teachers else _GUESS_WEIGHT
        weights = np.where(self._is_taught, _TAUGHT_WEIGHT, own_weight)
        self._ridge = Ridge(head.inputs, np.hstack([head.weights, weights]))
        self._scale = head.data.kind.score_scale
        # With one label a text, the decision applies the shares.
        has_own_offsets = teachers and head.data.kind.multi_label
        self.fitted = head.fitted(self._learn, self._offsets if has_own_offsets else None)

    def shortfall(self) -> float:
        """The accuracy (micro-F1) that is lost if the student answers without its teachers.

        The teachers' probabilities stand for the truth, on pool rows that it has not learned from.
        """
        own = self._in_shares(self.fitted.weight * self._scale * self._unseen_scores)
        theirs = self._in_shares(self._blend.mix(self._teachers_logits(0)[self._is_taught]))
        likeliest = self._data.kind.likeliest
        return expected_f1(likeliest(theirs), theirs) - expected_f1(likeliest(own), theirs)

    def _offsets(self) -> Floats:
        """The offsets under which each label is given as often as the teachers give it."""
        return -cuts_at_shares(self._unseen_scores, self._shares)

    @cached_property
    def _unseen_scores(self) -> Floats:
        """The scores of the pool's rows that a teacher has scored, each from a fit without it."""
        taught = len(self._head.targets) + np.flatnonzero(self._is_taught)
        folds = np.full(len(self._head.inputs), NO_FOLD)
        folds[taught] = np.arange(len(taught)) % N_FOLDS
        return self._ridge.held_out(self._targets(self._answers), folds)[taught]

    def _learn(self, fit: int, without: Indices) -> Linear:
        logits = self._teachers_logits(fit)
        for _ in range(_ROUNDS if self._data.records else 1):
            answers = self._in_shares(_SHARPNESS * self._blend.mix(logits, fit, calibrated=False))
            student = self._ridge.fit(self._targets(answers), without)
            own = self._scale * student(self._head.pool)
            logits[:, 0] = own - own.mean(0) + logits[:, 0].mean(0)
        if not fit:
            self._answers = answers
        return student

    def _teachers_logits(self, fit: int) -> Floats:
        return np.stack([each.of_pool[fit] for each in self._blend.fits], axis=1)

    def _targets(self, answers: Floats) -> Floats:
        return np.vstack([self._head.targets, answers])

    def _in_shares(self, logits: Floats) -> Floats:
        return self._data.kind.in_shares(logits, self._shares)
