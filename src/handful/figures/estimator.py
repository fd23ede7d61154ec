"""A share and its interval, by prediction-powered inference. docs/audits.md has the method.

Arrays have a column for each label. Those with two rows hold a low side and a high side.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv

from handful.audits.audit import Audit
from handful.audits.checks import Later
from handful.quality.intervals import Z, wilson_interval
from handful.records import Floats, Indices, Mask

THIN_ROWS = 30
OUTWARD = np.array([[-1], [1]])
_CERTAIN = 1e9  # as a number of rows


@dataclass(frozen=True, eq=False)
class AuditEvidence:
    """What an audit says of the open rows: those that nobody had labelled when it was drawn."""

    middle: Floats  # the best guess
    ends: Floats  # the shares if every unanswered row lacks the label, and if every one has it
    sizes: Floats  # as many plain rows as would be as precise about each end
    limits: Floats  # whatever the rows outside the audit are, a share lies between these
    known: Floats | float = 0.0  # what the labelled rows add to the share of all rows
    open_part: float = 1.0  # of the weight of all rows

    def of_all(self, shares: Floats) -> Floats:
        return self.known + self.open_part * shares

    def margins(self, z: float) -> Floats:
        """How far outwards from ``ends`` the share of all rows may be, at ``z`` standard errors."""
        return self.open_part * wilson_margins(self.ends, self.sizes, z)

    def interval(self) -> Floats:
        """95%: Wilson's, which Jeffreys' extends at the smallest counts."""
        hits, misses = self.ends * self.sizes + 0.5, (1 - self.ends) * self.sizes + 0.5
        jeffreys = OUTWARD * (betaincinv(hits, misses, [[0.025], [0.975]]) - self.ends)
        margins = np.maximum(wilson_margins(self.ends, self.sizes, Z), jeffreys)
        return self.of_all((self.ends + OUTWARD * margins).clip(*self.limits))


@dataclass(frozen=True, eq=False)
class ShareEstimate:
    """Each label's share of a pool, or of one of its groups."""

    shares: Floats
    rows: int
    effective_rows: float  # Kish's: as many rows of equal weight as would be as precise
    audit_rows: int | None = None
    evidence: AuditEvidence | None = None  # None without an audit


def wilson_margins(ends: Floats, sizes: Floats | float, z: float) -> Floats:
    """The distances from the low side down to Wilson's interval, and from the high side up."""
    low, high = np.vectorize(wilson_interval)(ends, sizes, z)
    return np.stack([ends[0] - low[0], high[1] - ends[1]]).clip(0)


@dataclass(frozen=True, eq=False)
class AnswerCounter:
    """Counts a pool's answers, which are people's where ``is_known`` and else the model's."""

    answers: Mask  # (rows, labels)
    is_known: Mask
    weights: Floats  # the survey's

    def estimate(self, part: Mask) -> ShareEstimate:
        weights = self.weights[part]
        effective_rows = float(weights.sum() ** 2 / (weights @ weights))
        return ShareEstimate(
            np.average(self.answers[part], 0, weights), len(weights), effective_rows
        )


class Corrector:
    """Estimates the open rows' share as the model's mean probability plus its mean audit error."""

    def __init__(
        self,
        counter: AnswerCounter,
        probabilities: Floats,
        audit: Audit,
        truths: Mask,
        later: Later,
    ) -> None:
        """``truths`` has a row for each of the audit's."""
        self._counter, self._probabilities, self._later = counter, probabilities, later
        self._is_open = ~counter.is_known | later.rows
        if (is_open := self._is_open[audit.rows]).any():  # these stand for exactly the open rows
            factor = audit.weights[is_open].sum() / self._is_open.sum()
            audit = replace(audit, chances=audit.chances * factor)
        self._audit, self._truths = audit, truths
        used = audit.answered & is_open
        weights = (audit.weights * counter.weights[audit.rows])[used]
        self._trust = _trust(probabilities[audit.rows[used]], truths[used], weights)
        self._top_guesses = self._trust * probabilities.max(0)

    def estimate(self, part: Mask) -> ShareEstimate:
        counter, counted = self._counter, self._counter.estimate(part)
        known, total = part & ~self._is_open, counter.weights[part].sum()
        evidence = replace(
            self._evidence(part & ~known),
            known=counter.weights[known] @ counter.answers[known] / total,
            open_part=float(counter.weights[part & ~known].sum() / total),
        )
        n_audited = int((part[self._audit.rows] & self._audit.answered).sum())
        # A few audit rows move the model's count a little, and do not overrule it.
        say = min(n_audited / min(THIN_ROWS, counted.rows), 1)
        shares = say * evidence.of_all(evidence.middle) + (1 - say) * counted.shares
        shares = shares.clip(*evidence.of_all(evidence.limits))
        return replace(counted, shares=shares, audit_rows=n_audited, evidence=evidence)

    def _evidence(self, rows: Mask) -> AuditEvidence:
        weights, is_own = self._counter.weights, rows[self._audit.rows]
        audit, truths = self._audit.take(is_own), self._truths[is_own]
        own, total = weights[audit.rows], weights[rows].sum() or 1
        limits = self._limits(rows, audit, truths).clip(0, total) / total
        if len(audit.rows) < 2:
            counted = weights[rows] @ self._counter.answers[rows] / total
            return AuditEvidence(counted, limits, np.full_like(limits, _CERTAIN), limits)
        guesses = self._trust * self._probabilities[rows]
        mean_guess, probabilities = weights[rows] @ guesses / total, self._probabilities[audit.rows]

        def assuming(unanswered: Floats | int) -> tuple[Floats, Floats]:
            labels = np.where(audit.answered[:, None], truths, unanswered)
            errors = labels - self._trust * probabilities
            return (mean_guess + np.average(errors, 0, audit.weights * own)).clip(*limits), errors

        sides = [assuming(0), assuming(1)]
        sizes = np.stack([self._size(*side, audit, own) for side in sides])
        # A drawn row that is gone could have been the model's worst false alarm, or a whole miss.
        lost = min((1 / audit.lost).sum() * weights.mean() / total, 1)
        if_lost = mean_guess + np.stack([-self._top_guesses, np.ones_like(mean_guess)])
        ends = (1 - lost) * np.stack([shares for shares, _ in sides]) + lost * if_lost
        # The audit corrects errors like those that the model has since unlearned. Before that, it
        # may have known those rows as well as now, or not at all.
        unlearned = (weights * self._later.learned)[rows] @ (mean_guess - guesses) / total
        ends += np.stack([unlearned.clip(max=0), unlearned.clip(0)])
        middle = assuming(probabilities)[0] + unlearned / 2
        return AuditEvidence(middle, ends.clip(*limits), sizes, limits)

    def _limits(self, rows: Mask, audit: Audit, truths: Mask) -> Floats:
        """The weight of the rows that people gave each label, and of all but those they did not."""
        weights, answers = self._counter.weights, self._counter.answers
        others = rows & self._counter.is_known
        others[audit.rows[audit.answered]] = False
        audited = weights[audit.rows] * audit.answered
        has = audited @ truths + weights[others] @ answers[others]
        return np.stack([has, has + weights[rows].sum() - audited.sum() - weights[others].sum()])

    def _size(self, shares: Floats, errors: Floats, audit: Audit, weights: Floats) -> Floats:
        """The effective sample size: how many rows of a plain audit would be as precise.

        A row that stands for w rows adds w(w - 1) times its squared error. An audit may by chance
        hold no miss, or no false alarm, so one more of each is counted.
        """
        n_rows, stands_for = len(errors), audit.weights * weights
        total, not_drawn = stands_for.sum(), (1 - audit.chances).clip(0)
        scales = stands_for * np.sqrt(not_drawn)
        residuals = scales[:, None] * (errors - np.average(errors, 0, stands_for))
        squares = _within_strata(residuals, audit.strata, np.bincount(self._audit.strata))
        guesses = self._trust * self._probabilities[audit.rows]
        false_alarm = np.maximum(
            (scales[:, None] * guesses).max(0), scales.min() * self._top_guesses
        )
        squares += (np.mean(scales**2) + false_alarm**2) * n_rows / (n_rows - 1)
        smoothed = (shares * n_rows + 1) / (n_rows + 2)
        by_variance = smoothed * (1 - smoothed) * total**2 / np.maximum(squares, 1 / _CERTAIN)
        # It is no worse than a plain count in which every row weighs as the heaviest does.
        by_count = total / max((stands_for * not_drawn).max(), 1 / _CERTAIN)
        return np.asarray(np.maximum(by_variance, by_count).clip(max=_CERTAIN))


def _within_strata(residuals: Floats, strata: Indices, sizes: Indices) -> Floats:
    """The sum of squares around each stratum's mean. Its rows in other groups count as zeros."""
    squares = np.zeros(residuals.shape[1])
    for stratum in np.unique(strata):
        own, size = residuals[strata == stratum], sizes[stratum]
        around_mean = (own**2).sum(0) - (own.sum(0) ** 2 / size if size > 1 else 0)
        n_rows = min(len(residuals), max(size, 2))
        squares += around_mean * n_rows / (n_rows - 1)
    return squares


def _trust(guesses: Floats, truths: Mask, weights: Floats) -> Floats:
    """The power tuning of PPI++: the factor from 0 to 1 that leaves the least variance."""
    if not len(weights):
        return np.zeros(guesses.shape[1])
    weights = (weights / weights.mean()) ** 2
    centred = guesses - np.average(guesses, 0, weights)
    return np.asarray((weights @ (centred * truths) / (weights @ centred**2 + 1e-9)).clip(0, 1))
