"""Each label's share of a pool and of its groups, with nets, changes and quotes."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from handful.audits.audit import DRAW_ONE, Audit
from handful.audits.checks import Later, as_random, check_labels, find_later, has_too_many
from handful.errors import HandfulError, note, plural, warn
from handful.figures.changes import Change, Comparison, find_changes
from handful.figures.estimator import THIN_ROWS, AnswerCounter, Corrector, ShareEstimate
from handful.figures.groups import Grouping
from handful.figures.quotes import Quote, typical_texts
from handful.model.decision import Decision
from handful.model.predictions import Predictions
from handful.records import Floats, Label, Mask, RowLabel, indicators, labels_of
from handful.tables.groups import Groups

NO_INTERVAL = (
    "With no audit these are counts of the model's answers. They have no interval, and can be far "
    "off."
)


@dataclass(frozen=True)
class Share:
    share: float
    interval: tuple[float, float] | None  # 95%. None without an audit


@dataclass(frozen=True)
class Shares:
    """The shares of a pool or of one of its groups. The JSON leaves out what is empty."""

    rows: int  # the base: rows that have a text
    audit_rows: int | None  # that have an answer
    thin: bool  # whether the figures rest on fewer than THIN_ROWS rows
    shares: dict[Label, Share]
    nets: dict[Label, Share] = field(default_factory=dict)  # by parent
    effective_rows: float | None = None  # the base, allowing for survey weights
    # The rest is for the whole pool only.
    labelled_rows: int | None = None  # outside the audit's sample, whose label is known
    unanswered_rows: int | None = None  # of the audit
    parents: dict[Label, Label] = field(default_factory=dict)  # by label
    by: list[str] = field(default_factory=list)  # the columns that make the groups, for headings
    groups: dict[str, "Shares"] = field(default_factory=dict)
    changes: list[Change] = field(default_factory=list)
    quotes: dict[Label, list[Quote]] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        content = asdict(replace(self, groups={}, by=[]))
        content["groups"] = {name: group.to_json() for name, group in self.groups.items()}
        always = ("rows", "audit_rows", "thin", "shares", *["changes"] * bool(self.groups))
        return {key: value for key, value in content.items() if value or key in always}


def check_countable(*, has_rows: bool, has_audit: bool) -> None:
    """``has_rows`` says whether the model has learned from any labelled row."""
    if not (has_rows or has_audit):
        raise HandfulError(
            "This model learned from no labelled row, and takes the labels to be equally common, "
            "so its answers say nothing of their shares. That takes an audit. Audit some random "
            "rows on the page, or draw them with `handful select --audit`."
        )


def find_shares(
    predictions: Predictions,
    audit: Audit | None = None,
    *,
    known: Sequence[RowLabel | None] | None = None,
    later: Mask | None = None,
    by: Mapping[str, Groups] | None = None,
    weights: Floats | None = None,
    texts: Sequence[str] = (),
    n_quotes: int = 0,
) -> Shares:
    """``predictions`` has every row of the pool, copies and blank ones too.

    So have ``known``, people's labels outside the audit; the groups of each column in ``by``; the
    survey's ``weights``; and the ``texts`` to quote from. A caller that knows which ``known``
    labels were given after the audit was drawn marks them in ``later``.
    """
    kept = predictions.has_text & (True if weights is None else weights > 0)
    if not kept.any():
        raise HandfulError("The pool has no text to count. Check its text column.")
    rows, predictions = np.flatnonzero(kept).tolist(), predictions.take(kept)
    grouping = Grouping.of(by, kept) if by else None
    given = [known[row] for row in rows] if known else [None] * len(rows)
    if audit is not None:
        audit = audit.take(kept[audit.rows])
        audit = replace(audit, rows=np.cumsum(kept)[audit.rows] - 1)
        audit = audit if audit.answered.any() else None
    columns = _Columns(predictions, [*given, *(audit.labels if audit else ())])
    answers, is_known = columns.answers(given), np.array([x is not None for x in given])
    counter = AnswerCounter(
        answers, is_known, np.ones(len(rows)) if weights is None else weights[kept]
    )
    estimator: AnswerCounter | Corrector = counter
    if audit:
        later = None if later is None else later[kept]
        estimator = _corrector(counter, columns, predictions, audit, grouping, later)

    def described(estimate: ShareEstimate) -> Shares:
        base = None if weights is None else round(estimate.effective_rows, 1)
        return replace(columns.describe(estimate), effective_rows=base)

    whole = replace(
        described(estimator.estimate(np.ones(len(rows), bool))),
        labelled_rows=int(is_known.sum()),
        unanswered_rows=audit.n_unanswered if audit else None,
        parents=columns.parents,
    )
    if audit and audit.n_unanswered:
        warn(
            f"The audit has no answer for {plural(audit.n_unanswered, 'row')}, which could have "
            "any label, so the intervals are wider. Label every drawn row."
        )
    if grouping and by:
        cells = [
            columns.fitted(estimator.estimate(grouping.codes == code))
            for code in range(len(grouping.cells))
        ]
        groups = dict(zip(grouping.names, map(described, cells), strict=True))
        changes = _changes(grouping, cells, estimator, columns, whole)
        whole = replace(whole, by=list(by), groups=groups, changes=changes)
    if n_quotes:
        quotes = columns.quotes([texts[row] for row in rows], given, audit, n_quotes)
        whole = replace(whole, quotes=quotes)
    return whole


class _Columns:
    """What has a share: the model's labels, those that only people gave, and then the parents."""

    def __init__(self, predictions: Predictions, answers: Sequence[RowLabel | None]) -> None:
        decision: Decision = predictions.decision
        self._predictions, self._kind = predictions, decision.kind
        self.labels = labels_of(answers, decision.labels)
        themes = list(dict.fromkeys(decision.codebook.parents.values()))
        parents = {label: decision.codebook.parent_of(label) for label in self.labels}
        self.parents: dict[Label, Label] = {x: own for x, own in parents.items() if own in themes}
        self.nets = [theme for theme in themes if theme in self.parents.values()]
        self._members = indicators(list(parents.values()), self.nets)  # (labels, nets)

    def with_nets(self, chosen: Mask) -> Mask:
        return np.hstack([chosen, chosen @ self._members])

    def answers(self, given: Sequence[RowLabel | None]) -> Mask:
        """People's labels, and the model's where there are none."""
        is_known = np.array([each is not None for each in given])[:, None]
        guesses = self._padded(self._predictions.likeliest)
        return self.with_nets(np.where(is_known, indicators(given, self.labels), guesses))

    def probabilities(self) -> Floats:
        own = self._padded(self._predictions.probabilities)
        return np.column_stack([own, *(self._kind.any_of(own[:, x]) for x in self._members.T)])

    def _padded(self, values: Any) -> Any:
        return np.pad(values, [(0, 0), (0, len(self.labels) - values.shape[1])])

    def fitted(self, estimate: ShareEstimate) -> ShareEstimate:
        """With shares that add up as they must: a net is at most the sum of its labels."""
        own, nets = np.split(estimate.shares, [len(self.labels)])
        known, evidence = np.zeros_like(own), estimate.evidence
        if evidence:  # what people have labelled is not scaled
            known = evidence.of_all(evidence.limits)[0, : len(own)]
        room = max(1 - known.sum(), 1e-9)
        own = known + room * self._kind.as_shares((own - known).clip(0) / room)
        parts = own[:, None] * self._members
        nets = nets.clip(self._kind.least_net(parts), parts.sum(0))
        return replace(estimate, shares=np.hstack([own, nets]))

    def describe(self, estimate: ShareEstimate) -> Shares:
        shares = self.fitted(estimate).shares.tolist()
        figures = [Share(share, None) for share in shares]
        if estimate.evidence:
            ends = zip(shares, *estimate.evidence.interval().tolist(), strict=True)
            figures = [Share(x, (min(low, x), max(high, x))) for x, low, high in ends]
        n_audited, n_labels = estimate.audit_rows, len(self.labels)
        is_thin = n_audited is not None and n_audited < min(THIN_ROWS, estimate.rows)
        return Shares(
            estimate.rows,
            n_audited,
            is_thin or estimate.effective_rows < THIN_ROWS - 1e-6,
            dict(zip(self.labels, figures[:n_labels], strict=True)),
            dict(zip(self.nets, figures[n_labels:], strict=True)),
        )

    def quotes(
        self, texts: Sequence[str], given: Sequence[RowLabel | None], audit: Audit | None, n: int
    ) -> dict[Label, list[Quote]]:
        pairs = zip(audit.rows, audit.labels, strict=True) if audit else ()
        audited = {texts[row]: label for row, label in pairs if label is not None}
        given = [audited.get(text, own) for text, own in zip(texts, given, strict=True)]
        answers, is_labelled = self.answers(given), np.array([x is not None for x in given])
        probabilities = self.probabilities()
        return {
            label: typical_texts(texts, answers[:, at], is_labelled, probabilities[:, at], n)
            for at, label in enumerate(self.labels)
        }


def _corrector(
    counter: AnswerCounter,
    columns: _Columns,
    predictions: Predictions,
    audit: Audit,
    grouping: Grouping | None,
    is_later: Mask | None,
) -> Corrector:
    probabilities, seen = columns.probabilities(), predictions.seen
    guesses = predictions.take(audit.rows).likeliest_labels()
    check_labels(audit, predictions.decision.labels, guesses)
    if seen is not None and has_too_many(seen, audit):
        n_seen = int(seen[audit.rows].sum())
        problem = (
            f"The model was trained on {n_seen:,} of the audit's {plural(len(audit.rows), 'text')}"
        )
        if 2 * n_seen > len(audit.rows) and not audit.is_recorded:
            raise HandfulError(
                f"{problem}. An audit is a random sample kept out of training. {DRAW_ONE}"
            )
        note(f"{problem}, more than chance explains, so the shares rest on the audit alone.")
        probabilities = np.zeros_like(probabilities)
    groups = np.array(grouping.names, object)[grouping.codes].tolist() if grouping else None
    audit = as_random(audit, probabilities[:, : len(predictions.decision.labels)], groups)
    seen = np.zeros(len(predictions), bool) if seen is None else seen
    if is_later is None:
        later = find_later(audit, counter.is_known, seen)
    else:
        later = Later(is_later, (is_later & seen).astype(float))
    if has_too_many(counter.is_known, audit):
        # These labels came from the audit, so taking its rows out as known would leave it none.
        later = later._replace(rows=counter.is_known)
    truths = columns.with_nets(indicators(audit.labels, columns.labels))
    return Corrector(counter, probabilities, audit, truths, later)


def _changes(
    grouping: Grouping,
    cells: Sequence[ShareEstimate],
    estimator: AnswerCounter | Corrector,
    columns: _Columns,
    whole: Shares,
) -> list[Change]:
    names, comparisons = grouping.names, []
    for code, before in grouping.comparisons():
        if before is None:
            rest = columns.fitted(estimator.estimate(grouping.codes != code))
            comparisons.append(Comparison(names[code], None, cells[code], rest))
        else:
            comparisons.append(Comparison(names[code], names[before], cells[code], cells[before]))
    titles = [*((label, False) for label in columns.labels), *((net, True) for net in columns.nets)]
    # Of two groups, each against the rest is the same test twice.
    n_tests = len(titles) * (1 if len(names) == 2 else len(comparisons))
    n_audited = whole.audit_rows or 0
    n_left = max(whole.rows - n_audited - (whole.labelled_rows or 0), 1)
    return list(find_changes(comparisons, titles, n_tests, n_audited, n_left))
