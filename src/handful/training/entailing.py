"""The learner that reads the labels' definitions.

An entailment model reads a text with a label's statement, and one ridge regression for all labels
learns from its states whether the label is right. So every row teaches every label, and a text is
only asked about the few labels that the head finds likeliest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from handful._util.progress import track
from handful.backbones.entailment import Entailment
from handful.errors import HandfulError
from handful.model.entailment_view import EntailmentView, Questions, Scorer
from handful.model.view import View
from handful.records import Floats, Indices, Mask, Record
from handful.task.statements import statements_of
from handful.training.data import Data, rarest_labels, sample_rows
from handful.training.head import Head
from handful.training.learner import Fitted, Learner, Plan
from handful.training.no_labels import GUESS_WEIGHT, standardised
from handful.training.ridge import LOGIT_SCALE, Ridge, Scaling, centred

_N_RIVALS = 2  # labels asked about, beyond as many as a text has. Two more gain under a point
_N_GUESSED = 12  # labels asked about with no labelled row, when the head knows little
# Passes of the network, each of which reads one text with one statement.
_LABELLED_PASSES, _POOL_PASSES, _GUESSING_PASSES = 3000, 2000, 3000
_MAX_GUESSED_ROWS = 500
# A score is 0.15 times the standardised verdict, plus the ridge's. The ridge would undo all that it
# is told of on the labelled rows, so it is told of only 0.1.
_VERDICT_WEIGHT, _EXPLAINED = 0.15, 0.1


@dataclass(frozen=True)
class EntailmentLearner(Learner):
    questions: Questions
    seed: int

    @classmethod
    def prepare(cls, plan: Plan) -> Self | None:
        if not plan.settings.entailment:
            return None
        try:
            network = Entailment.named(plan.settings.entailment, plan.device)
        except HandfulError as error:
            raise HandfulError(f"{error} Or do without it: --set entailment=none.") from error
        return cls(Questions(network, statements_of(plan.task), _N_GUESSED), plan.seed)

    def fit(self, data: Data, head: Head | None) -> Sequence[Fitted[View]]:
        assert head
        if not data.records:
            return [self._guess(data, head.untaught.of_pool[0])]
        n_asked = _N_RIVALS + int(np.ceil(data.targets.sum(1).mean()))
        questions = replace(self.questions, n_asked=n_asked)
        # A row's shortlist must not know its label, but the scorer must learn from that label.
        listed = questions.shortlist(np.nan_to_num(head.untaught.held_out))
        asked = listed | ((data.targets > 0) & questions.askable)
        passes = _passes(questions, asked)
        chosen = sample_rows(rarest_labels(data.targets), passes, _LABELLED_PASSES, self.seed)
        is_read = np.isin(range(len(asked)), chosen)
        asked, listed = asked & is_read[:, None], listed & is_read[:, None]
        # Nor may a fold's shortlists for the pool know that fold's labels.
        lists = np.array([questions.shortlist(logits) for logits in head.untaught.of_pool])
        of_pool = _within(questions, lists.max(0), _POOL_PASSES)

        blocks = _read(questions, [*data.records, *data.pool], np.vstack([asked, of_pool]))
        labelled, pool = np.split(np.hstack(blocks), [asked.sum()])
        fit = _ScorerFit([block[: len(labelled)] for block in blocks], asked, data)
        held_out, scorers = np.full(data.targets.shape, np.nan), []
        for rows in data.left_out:
            scorers.append(fit.without(rows))
            held_out[rows] = scorers[-1](labelled[listed[asked]], listed)[rows]
        held_out[~is_read] = np.nan
        centring = centred(held_out, data.targets, data.kind)
        on_pool = np.array(
            [
                centring(scorer(pool[own[of_pool]], own & of_pool))
                for scorer, own in zip(scorers, lists, strict=True)
            ]
        )
        on_pool[:, ~of_pool.any(1)] = np.nan
        weight, bias, rest = scorers[0].weight, scorers[0].bias, scorers[0].rest
        view = EntailmentView(
            questions, Scorer(centring.scale * weight, *map(centring, (bias, rest)))
        )
        # With one statement for X and "not X", the gap between the two is half the head's.
        is_one_sided = questions.askable.tolist() in ([True, False], [False, True])
        scale = LOGIT_SCALE * (2 / centring.scale if is_one_sided else 1)
        return [Fitted(view, centring(held_out), on_pool, scale)]

    def _guess(self, data: Data, likeness: Floats) -> Fitted[View]:
        """Score the pool by the verdicts alone.

        A label that was not asked about gets the lowest.
        """
        asked = _within(self.questions, self.questions.shortlist(likeness), _GUESSING_PASSES)
        asked[_MAX_GUESSED_ROWS:] = False
        verdicts = _read(self.questions, data.pool, asked)[-1][:, 0]
        table, is_read = np.full(asked.shape, verdicts.min()), asked.any(1)
        table[asked] = verdicts
        guesses = np.full(asked.shape, np.nan)
        guesses[is_read] = standardised(table[is_read])
        return Fitted(None, data.targets, guesses[None], GUESS_WEIGHT)


class _ScorerFit:
    """Features and targets are taken from their label's mean, which says nothing about a text."""

    def __init__(self, blocks: Sequence[Floats], asked: Mask, data: Data) -> None:
        self._rows, self._classes = np.nonzero(asked)
        self._truths = data.targets[asked]
        members = (self._classes == np.arange(asked.shape[1])[:, None]).astype("f4")
        self._members, sizes = members, members.sum(1, keepdims=True)
        # A label that was seldom asked about borrows one row of the overall mean.
        means = [(members @ x + x.mean(0)) / (sizes + 1) for x in blocks]
        blocks = [x - mean[self._classes] for x, mean in zip(blocks, means, strict=True)]
        self._means, self._scaling = np.hstack(means), Scaling.of(blocks[:-1])
        self._ridge = Ridge(self._scaling(blocks[:-1]), data.weights[self._rows])
        self._verdicts = blocks[-1][:, 0]
        self._spread = max(float(self._verdicts.std()), 1e-6)
        self._rest = np.where(sizes[:, 0] > 0, 0, data.targets.mean(0))

    def without(self, rows: Indices) -> Scorer:
        is_kept = ~np.isin(self._rows, rows)
        members = self._members * is_kept
        rates = members @ self._truths / np.maximum(members.sum(1), 1)
        residuals = self._truths - rates[self._classes] - _EXPLAINED * self._verdicts / self._spread
        ridge = self._scaling.undone(self._ridge.fit(residuals[:, None], np.flatnonzero(~is_kept)))
        weight = np.append(ridge.weight[0], _VERDICT_WEIGHT / self._spread).astype(float)
        return Scorer(weight, ridge.bias + rates - self._means @ weight, self._rest)


def _passes(questions: Questions, asked: Mask) -> list[int]:
    return list((asked @ [len(own) for own in questions.statements]).tolist())


def _within(questions: Questions, asked: Mask, n_passes: int) -> Mask:
    """The first rows of ``asked``, as far as ``n_passes`` go."""
    return np.asarray(asked & (np.cumsum(_passes(questions, asked)) <= n_passes)[:, None])


def _read(questions: Questions, records: Sequence[Record], asked: Mask) -> list[Floats]:
    with track("Reading the texts beside the labels' definitions", 1) as advance:
        return questions.read(records, asked, advance, keep=True)[0]
