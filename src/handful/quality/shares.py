"""Each label's share of a pool, and of its groups. docs/reporting.md explains the method."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import scipy

from handful.errors import HandfulError
from handful.quality.audit import Audit, can_use_model, sampling_weights
from handful.quality.intervals import wilson_interval
from handful.records import Floats, Indices, Label, Mask

THIN_ROWS = 30
NO_INTERVAL = (
    "With no audit these are the model's estimates. They have no interval, and can be far off."
)
_PRIOR_WEIGHT = 0.05  # of the pool's rows. Without a prior, EM wipes out the classes it confuses
_STEPS = 4


@dataclass(frozen=True)
class Share:
    share: float
    interval: tuple[float, float] | None  # 95%. None without an audit


@dataclass(frozen=True)
class Shares:
    """Of a pool, or of one of its groups."""

    rows: int  # the base: rows that have a text
    audit_rows: int | None
    thin: bool  # whether the figures rest on fewer than THIN_ROWS rows
    shares: dict[Label, Share]
    groups: dict[str, "Shares"] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda items: {k: v for k, v in items if v != {}})


def estimate_shares(
    probabilities: Floats,
    labels: Sequence[Label],
    audit: Audit | None = None,
    *,
    groups: Sequence[str] | None = None,
    files: Sequence[str] | None = None,
    seen: Sequence[bool] | None = None,
    assumed: Sequence[float] | None = None,
    multi_label: bool = False,
) -> Shares:
    """``probabilities`` has every row of the pool, copies too, and NaN for a blank text.

    ``groups``, ``files`` and ``seen`` (whether the model was trained on it) have an item a row.
    ``assumed`` are the shares that the probabilities assume, if not equal ones.
    """
    kept = ~np.isnan(probabilities[:, 0])
    if not kept.any():
        raise HandfulError("The pool has no text to count. Check its text column.")
    probabilities = probabilities[kept]
    group_of, file_of = (
        np.array([""] * len(kept) if each is None else each, object)[kept]
        for each in (groups, files)
    )
    cells = [] if groups is None else list(dict.fromkeys(sorted(group_of)))
    parts = [np.ones(len(group_of), bool), *(group_of == name for name in cells)]
    if audit is None:
        found = _by_model(probabilities, labels, parts, assumed, multi_label)
    else:
        rows = np.cumsum(kept)[audit.rows] - 1
        if seen is not None and not can_use_model(np.array(seen)[kept], rows):
            probabilities = np.zeros_like(probabilities)
        weights = sampling_weights(probabilities, rows, file_of, group_of)
        labels, truths = audit.truths(labels)
        guesses = np.pad(probabilities, [(0, 0), (0, len(labels) - probabilities.shape[1])])
        guesses *= _trust(guesses[rows], truths)
        found = [
            _by_audit(guesses, labels, part, rows, truths, weights, multi_label) for part in parts
        ]
    return replace(found[0], groups=dict(zip(cells, found[1:], strict=True)))


def _by_model(
    probabilities: Floats,
    labels: Sequence[Label],
    parts: Sequence[Mask],
    assumed: Sequence[float] | None,
    multi_label: bool,
) -> list[Shares]:
    if multi_label:
        found = [(probabilities[part] >= 0.5).mean(0) for part in parts]
    else:
        start = np.array(assumed or [1 / len(labels)] * len(labels))
        found = [_likely_shares(probabilities[part], start) for part in parts]
    return [
        Shares(
            n_rows := int(part.sum()),
            None,
            n_rows < THIN_ROWS,
            {label: Share(x, None) for label, x in zip(labels, shares.tolist(), strict=True)},
        )
        for part, shares in zip(parts, found, strict=True)
    ]


def _likely_shares(probabilities: Floats, assumed: Floats) -> Floats:
    """Halfway between counting the answers and the EM of Saerens, Latinne and Decaestecker (2002).

    Counting stays too near the ``assumed`` shares, and EM goes too far from them.
    """
    likelihoods, shares, n_classes = probabilities / assumed, assumed, len(assumed)
    for _ in range(_STEPS):
        by_em = shares * (1 / (likelihoods @ shares) @ likelihoods) / len(likelihoods)
        shares = (by_em + _PRIOR_WEIGHT / n_classes) / (1 + _PRIOR_WEIGHT)
    counted = np.bincount(probabilities.argmax(1), minlength=n_classes) / len(probabilities)
    return np.asarray((by_em + counted) / 2)


def _trust(guesses: Floats, truths: Mask) -> Floats:
    """The power tuning of PPI++: the factor from 0 to 1 that leaves the least variance."""
    centred = guesses - guesses.mean(0)
    return np.asarray(((centred * truths).sum(0) / ((centred**2).sum(0) + 1e-9)).clip(0, 1))


def _by_audit(
    guesses: Floats,
    labels: Sequence[Label],
    part: Mask,
    rows: Indices,
    truths: Mask,
    weights: Floats,
    multi_label: bool,
) -> Shares:
    """The mean guess, corrected by the audit's mean error."""
    n_rows, own = int(part.sum()), part[rows]
    errors, truths, weights = (truths - guesses[rows])[own], truths[own], weights[own]
    n_audited, shares = len(errors), guesses[part].mean(0)
    # Whatever the other rows are, a share lies between these.
    least, most = truths.sum(0) / n_rows, 1 - (~truths).sum(0) / n_rows
    if n_audited:
        shares = shares + np.average(errors, 0, weights)
    shares = shares.clip(least, most)
    low, high = least, most
    if 1 < n_audited < n_rows:
        low, high = _interval(shares, errors, weights, guesses.max(0)).clip(least, most)
    if not multi_label:
        shares = shares / shares.sum() if shares.any() else shares + 1 / len(labels)
    figures = np.stack([shares, np.minimum(low, shares), np.maximum(high, shares)], 1).tolist()
    return Shares(
        n_rows,
        n_audited,
        n_audited < min(THIN_ROWS, n_rows) or n_rows < THIN_ROWS,
        {label: Share(x, (a, b)) for label, (x, a, b) in zip(labels, figures, strict=True)},
    )


def _interval(shares: Floats, errors: Floats, weights: Floats, top_guesses: Floats) -> Floats:
    """A binomial interval, for as many plain rows as would give the same variance.

    An audit may by chance hold no miss, or no false alarm, so the variance counts one more of
    each. Wilson's interval is too short at the smallest counts, where Jeffreys' extends it.
    """
    n_rows = len(errors)
    squares = n_rows * np.average((errors - np.average(errors, 0, weights)) ** 2, 0, weights)
    variances = (squares + 1 + top_guesses**2) / (n_rows - 1)
    smoothed = (shares * n_rows + 1) / (n_rows + 2)
    gains = np.maximum(smoothed * (1 - smoothed) / variances, 1)
    # Kish's effective size, which allows for the part of the pool that the audit has seen.
    sizes = gains * weights.sum() ** 2 / max(weights @ (weights - 1), 1e-9)
    wilson = np.array([wilson_interval(*each) for each in zip(shares, sizes, strict=True)]).T
    jeffreys = scipy.stats.beta.ppf(
        [[0.025], [0.975]], shares * sizes + 0.5, (1 - shares) * sizes + 0.5
    )
    return np.stack([np.minimum(wilson[0], jeffreys[0]), np.maximum(wilson[1], jeffreys[1])])
