"""Whether intervals, changes and thresholds hold, and what they cost, over many audits.

Each training set makes a `fast` model with the task's codebook, and the test rows' texts as its
pool. Each audit is of two new months, which are resampled from those rows.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from statsmodels.stats.proportion import confint_proportions_2indep

from benchmarks import common, tasks
from benchmarks.reuse import reuse_features
from handful import Classifier
from handful.audits.audit import Audit
from handful.audits.drawing import audit_priorities, draw_rows
from handful.audits.pool import HashedPool
from handful.figures.changes import FALSE_ALARMS
from handful.figures.shares import Share, find_shares
from handful.figures.thresholds import find_thresholds
from handful.model.predictions import Predictions, predict
from handful.records import Floats, Indices
from handful.tables.groups import Groups
from handful.task.codebook import Codebook

SEEDS = (1, 2)
AUDITS = 40  # of each kind, for each seed
MONTH, AUDIT_ROWS, FEWER_ROWS = 2000, 300, 150
MONTHS = {"month": Groups(["2026-01"] * MONTH + ["2026-02"] * MONTH, are_months=True)}
PRECISIONS = (0.8, 0.9)
CHANGE = 2.5  # by which one label's odds rise in the second month
Figures = Iterator[tuple[str, float]]


@dataclass(frozen=True)
class Rows:
    predictions: Predictions
    classes: Indices

    @property
    def truths(self) -> Floats:
        return np.eye(len(self.predictions.decision.labels))[self.classes]

    def two_months(self, random: np.random.Generator, rising: int | None = None) -> Self:
        odds, n_rows = np.where(self.classes == rising, CHANGE, 1), len(self.classes)
        months = (random.choice(n_rows, MONTH, p=p) for p in (None, odds / odds.sum()))
        rows = np.hstack(list(months))
        return type(self)(self.predictions.take(rows), self.classes[rows])

    def favouring(self, label: int) -> Self:
        """With a model that, in the second month, takes one label to be five times as likely."""
        odds = self.predictions.probabilities.copy()
        odds[MONTH:, label] *= 5
        probabilities = odds / odds.sum(1, keepdims=True)
        return replace(self, predictions=replace(self.predictions, probabilities=probabilities))

    def audit(self, n: int, random: np.random.Generator, *, stratified: bool) -> Audit:
        found, every = self.predictions, np.ones(len(self.classes), bool)
        pool = HashedPool(np.arange(len(every), dtype="u8"), every, every, {"": range(len(every))})
        priorities = audit_priorities(found.probabilities, found.likeliest) if stratified else None
        rows = draw_rows(pool, n, int(random.integers(2**31)), priorities=priorities)
        labels = [found.decision.labels[each] for each in self.classes[rows]]
        chances, strata = np.array(
            [(x.origin.drawn.chance, x.origin.drawn.stratum) for x in rows]
        ).T
        return Audit(np.array(rows), labels, chances, strata.astype(int), [""] * n)


def holds(found: Share, true: float) -> bool:
    return found.interval[0] - 1e-9 <= true <= found.interval[1] + 1e-9


def of_shares(rows: Rows, audit: Audit, random: np.random.Generator) -> Figures:
    """These codebooks have no parents, so each two labels get one."""
    decision, truths = rows.predictions.decision, rows.truths
    parents = {label: f"pair {at // 2}" for at, label in enumerate(decision.labels)}
    decision = replace(decision, codebook=Codebook(parents=parents))
    found = find_shares(replace(rows.predictions, decision=decision), audit)
    for each, true in zip(found.shares.values(), truths.mean(0), strict=True):
        yield "shares hold", holds(each, true)
    for parent, each in found.nets.items():
        members = [decision.codebook.parent_of(label) == parent for label in decision.labels]
        yield "nets hold", holds(each, (truths @ members).mean())
    # Weights that have to do with the label, and that cost about a third of the base.
    weights = np.exp(random.normal(0, 0.4, truths.shape[1])[rows.classes])
    weights *= random.lognormal(0, 0.5, len(weights))
    weighted = find_shares(rows.predictions, audit, weights=weights).shares.values()
    for each, true in zip(weighted, np.average(truths, 0, weights), strict=True):
        yield "weighted shares hold", holds(each, true)


def widths(rows: Rows, audit: Audit) -> Floats:
    found = find_shares(rows.predictions, audit).shares.values()
    return np.diff([each.interval for each in found]).ravel()


def of_thresholds(rows: Rows, audit: Audit) -> Figures:
    found, truths = rows.predictions, rows.truths
    for precision in PRECISIONS:
        for at, each in enumerate(find_thresholds(found, audit, precision).labels.values()):
            reaches = found.probabilities[:, at].round(6) >= (each.min_confidence or 2)
            kept = found.likeliest[:, at] & reaches
            yield "thresholds found", kept.any()
            yield "thresholds broken", truths[kept, at].sum() < precision * kept.sum()


def of_a_change(rows: Rows, audit: Audit, rising: int) -> Figures:
    truths = rows.truths
    changes = find_shares(rows.predictions, audit, by=MONTHS).changes
    for each, true in zip(changes, truths[MONTH:].mean(0) - truths[:MONTH].mean(0), strict=False):
        yield "differences hold", holds(each, true)
    yield "real changes found", changes[rising].significant
    if len(set(audit.chances)) == 1:
        before, after = (truths[audit.rows[(audit.rows >= MONTH) == x], rising] for x in (0, 1))
        counts, risk = (after.sum(), len(after), before.sum(), len(before)), FALSE_ALARMS
        low, _ = confint_proportions_2indep(*counts, method="newcomb", alpha=risk / len(changes))
        yield "real changes found by the audit alone", low > 0


def trial(source: Rows, random: np.random.Generator, *, stratified: bool) -> Figures:
    def audit(rows: Rows, n: int = AUDIT_ROWS) -> Audit:
        return rows.audit(n, random, stratified=stratified)

    present = np.unique(source.classes)
    rarest = present[np.bincount(source.classes)[present].argmin()]
    steady, label = source.two_months(random), random.choice(present)
    yield from of_shares(steady, drawn := audit(steady), random)
    yield from of_thresholds(steady, drawn)
    yield "width", (own := widths(steady, drawn)).mean()
    yield "rarest label's width", own[rarest]
    yield "rarest label's width, fewer rows", widths(steady, audit(steady, FEWER_ROWS))[rarest]
    erring = steady.favouring(label)
    for name, rows in {"false changes": steady, "false changes, errors differ": erring}.items():
        changes = find_shares(rows.predictions, audit(rows), by=MONTHS).changes
        yield name, any(each.significant for each in changes)
    changed = source.two_months(random, label)
    yield from of_a_change(changed, audit(changed), label)


def summary(sources: list[Rows], n_audits: int = AUDITS) -> dict[str, dict[str, float]]:
    """In percent, for each kind of draw."""
    found, random = {}, np.random.default_rng(0)
    for kind in ("plain", "stratified"):
        figures = defaultdict(list)
        for source in sources:
            guesses = source.predictions.probabilities.argmax(1)
            figures["accuracy"].append((guesses == source.classes).mean())
            for _ in range(n_audits):
                for name, value in trial(source, random, stratified=kind == "stratified"):
                    figures[name].append(value)
        found[kind] = {name: round(100 * float(np.mean(x)), 2) for name, x in figures.items()}
    # A width falls as a power of the number of rows, which the two sizes of audit give.
    wide, narrow = (found["stratified"][f"rarest label's width{x}"] for x in (", fewer rows", ""))
    power = np.log(AUDIT_ROWS / FEWER_ROWS) / np.log(wide / narrow)
    ratio = (narrow / found["plain"]["rarest label's width"]) ** power
    found["stratified"]["rows for the plain draw's width"] = round(100 * float(ratio), 1)
    return found


def predicted(data: Path, task: str, seed: int) -> Rows:
    given, test = tasks.draw(data, task, seed)
    classifier = Classifier(recipe="fast", task=data / task / "codebook.csv")
    model = classifier.fit(given.texts, given.labels, pool=tasks.texts(test))._predictor()
    found = predict(model, common.records(test))
    classes = np.array([model.labels.index(label) for label in common.labels(test)])
    return Rows(found.take(found.has_text), classes[found.has_text])


def measure(data: Path, task: str) -> dict[str, dict[str, float]]:
    return summary([predicted(data, task, seed) for seed in SEEDS])


if __name__ == "__main__":
    options = common.make_parser(__doc__, list(tasks.WORK)).parse_args()
    reuse_features()
    for each in options.only:
        common.measure_once("audits", each, measure, options.data, each)
