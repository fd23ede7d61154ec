"""How far coders agree, beyond chance."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from handful.annotations import Annotation, resolve
from handful.errors import HandfulError
from handful.records import (
    Floats,
    Label,
    Mask,
    RowLabel,
    copy_key,
    indicators,
    labels_of,
    same_labels,
)


@dataclass(frozen=True)
class LabelAgreement:
    kappa: float | None  # None if no coder ever differs from row to row
    rows: int  # to which any coder gave it


@dataclass(frozen=True)
class Agreement:
    rows: int  # that two or more coders have labelled
    alpha: float | None  # Krippendorff's. None if all gave every row the same answer
    per_label: dict[Label, LabelAgreement]
    disputed: list[int]  # the positions of the rows on which they differ

    def to_json(self) -> dict[str, Any]:
        content = asdict(self)
        n_disputes = len(content.pop("disputed"))
        return content | {"disputes": n_disputes}


def by_text(coders: Mapping[str, Sequence[Annotation]]) -> list[list[Annotation | None]]:
    """For each text that any of them has labelled, each coder's answer."""
    rows = defaultdict[tuple[str, ...], list[Annotation | None]](lambda: [None] * len(coders))
    for number, own in enumerate(coders.values()):
        for answer in resolve(replace(each, source="") for each in own):
            rows[copy_key(answer.record)][number] = answer
    return list(rows.values())


def compare_coders(coders: Sequence[Sequence[RowLabel | None]]) -> Agreement:
    """Each coder has an answer, or None, for each of the same rows."""
    if len(coders) < 2:
        raise HandfulError("Agreement takes the labels of two or more coders. Give each coder's.")
    answered = np.array([[each is not None for each in own] for own in coders], bool)
    answered &= answered.sum(0) > 1
    if not answered.any():
        raise HandfulError(
            "No text has been labelled by two coders. Give each a copy of the same sheet."
        )
    shared = np.flatnonzero(answered.any(0)).tolist()
    rows = {row: [own[row] for own in coders if own[row] is not None] for row in shared}
    labels = labels_of(each for own in rows.values() for each in own)
    ticks = np.stack([indicators(own, labels) for own in coders]) & answered[..., None]
    kappas = _kappas(ticks, answered)
    per_label = {
        label: LabelAgreement(None if np.isnan(kappa) else float(kappa), int(n_rows))
        for label, kappa, n_rows in zip(labels, kappas, ticks.any(0).sum(0), strict=True)
    }
    disputed = [row for row, own in rows.items() if not all(same_labels(own[0], x) for x in own)]
    return Agreement(len(rows), _alpha(ticks[:, shared], answered[:, shared]), per_label, disputed)


def _alpha(ticks: Mask, answered: Mask) -> float | None:
    """One less the observed over the expected disagreement. ``ticks`` is (coders, rows, labels).

    Two answers differ by the number of labels that only one has. With one label a text that is
    always 0 or 2, which gives the usual alpha for nominal data.
    """
    n_answers, n_ticks = answered.sum(0)[:, None], ticks.sum(0)
    observed = (n_ticks * (n_answers - n_ticks) / (n_answers - 1)).sum()
    total, totals = n_answers.sum(), n_ticks.sum(0)
    expected = (totals * (total - totals)).sum() / (total - 1)
    return float(1 - observed / expected) if expected else None


def _kappas(ticks: Mask, answered: Mask) -> Floats:
    """Cohen's for each label against the rest. For more coders, the pairs are pooled (Conger's)."""
    observed, expected = np.zeros((2, ticks.shape[2]))
    for first, second in combinations(range(len(ticks)), 2):
        if (both := answered[first] & answered[second]).any():
            own, other = ticks[first, both], ticks[second, both]
            observed += (own != other).sum(0)
            expected += own.sum(0) * (~other).mean(0) + other.sum(0) * (~own).mean(0)
    return np.asarray(1 - observed / np.where(expected > 0, expected, np.nan))
