"""Guessing the candidates' classes from the labelled rows, the names and the definitions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from handful.records import Floats
from handful.training.data import NO_FOLD, Data
from handful.training.ridge import LOGIT_SCALE, Ridge, centred

_VERDICT_WEIGHT = 2.0  # beside the head's 1, both in standard deviations


class Rows(NamedTuple):
    features: Floats  # (rows, width), scaled as the candidates are
    targets: Floats  # (rows, classes): one-hot or multi-hot

    def of_class(self, column: int) -> Floats:
        return self.features[self.targets[:, column] > 0]


class Guesses(NamedTuple):
    counts: Floats  # (classes,): the labelled rows of each
    ranking: Floats  # (candidates, classes): higher for a likelier example. NaN if nothing tells
    probabilities: Floats | None  # (candidates, classes), once two rows have different labels


@dataclass(frozen=True)
class Evidence:
    data: Data  # the labelled rows
    labelled: Floats  # their features
    named: Rows  # the labels' names and descriptions, as examples

    def logits(self, features: Floats) -> Floats:
        """Those of the head that ``fast`` fits. With no labelled row, likeness to the names."""
        data, named = self.data, self.named
        if not data.records:
            return np.asarray(features @ (named.features.T @ named.targets))
        weights = np.hstack([data.weights, np.ones(len(named.targets))])
        ridge = Ridge(np.vstack([self.labelled, named.features]), weights)
        targets = np.vstack([data.targets, named.targets])
        held_out = ridge.held_out(targets, np.r_[data.folds, [NO_FOLD] * len(named.targets)])
        centring = centred(held_out[: len(data.records)], data.targets, data.kind)
        return LOGIT_SCALE * centring(ridge.fit(targets)(features))

    def guesses(self, features: Floats, verdicts: Mapping[int, Floats]) -> Guesses:
        """``verdicts`` are the entailment model's, by class: on the candidates and then on the
        labelled rows, with NaN where it was not asked.
        """
        logits, targets = self.logits(features), self.data.targets
        ranking = _standardised(logits)
        for column, own in verdicts.items():
            of_candidates, of_labelled = np.split(_standardised(own), [len(features)])
            trust = _trust(targets[of_labelled > 0, column])
            ranking[:, column] += _VERDICT_WEIGHT * trust * of_candidates
        ranking[:, targets.sum(0) + self.named.targets.sum(0) == 0] = np.nan
        has_contrast = (targets != targets[:1]).any()
        probabilities = self.data.kind.probabilities(logits) if has_contrast else None
        return Guesses(targets.sum(0), ranking, probabilities)


def _trust(has_label: Floats) -> float:
    """How far to trust a definition, by the labelled rows that it fits.

    That is 2 (hits + 1) / (rows + 2), and at most 1: full trust while half of them have its label,
    1/3 after 4 rows without the label, and 1/6 after 10.
    """
    return min(2 * float(has_label.sum() + 1) / (len(has_label) + 2), 1)


def _standardised(values: Floats) -> Floats:
    """Each column with a mean of 0 and a spread of 1, and with 0 in place of NaN."""
    known = np.ma.masked_invalid(values)
    return np.asarray(((known - known.mean(0)) / (known.std(0) + 1e-9)).filled(0))
