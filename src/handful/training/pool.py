"""What unlabelled texts say about the classes' shares."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from handful._util.sampling import draw_candidates
from handful.defaults import MAX_CANDIDATES
from handful.errors import note
from handful.records import Floats, Record
from handful.task.label_names import asserted_label
from handful.training.blending import Blend
from handful.training.data import Data, count_fitting
from handful.training.learner import Plan
from handful.training.recipes import Settings

_MAX_ROWS, _MAX_GUESSED_ROWS = 1500, 500
_MIN_ROWS = 100
_BYTES_PER_TOKEN = 4
# Rows in equal shares that the pool must outweigh. Without them, what the model confuses would
# pass for a difference in the classes' sizes.
_PRIOR_ROWS, _MIN_PRIOR_ROWS_PER_CLASS = 40, 5
# Run to the end, EM lets one of two classes that the model confuses swallow the other.
_EM_STEPS = 6
_NO_SHARE = 1e-4
# Bayes' full correction gives the most right answers, but loses the rare classes.
_CORRECTION = 0.4
_RARER_SHARE = 0.2
_ENOUGH_ROWS = 32


def sample_pool(pool: Sequence[Record], weak: Sequence[Record], data: Data, plan: Plan) -> Data:
    """``data`` with unlabelled rows worth ``pool_tokens``, and then those with cheap labels."""
    records = draw_candidates(pool, _MAX_ROWS, plan.seed, data.records).records
    sizes = [sum(len(text.encode(errors="replace")) for text in r.values()) for r in records]
    lengths = [math.ceil(size / _BYTES_PER_TOKEN) for size in sizes]
    n_rows = max(count_fitting(lengths, plan.settings.pool_tokens or 0), _MIN_ROWS)
    if not data.records:
        n_rows = _MAX_GUESSED_ROWS
    elif not (weak or (pool and plan.settings.pool_tokens)):
        n_rows = 0
    elif not weak and len(records) < _MIN_ROWS:
        n_rows = 0
        note(
            f"Not learning from the pool: that takes {_MIN_ROWS} unlabelled texts, and it has "
            f"{len(records)}. Give a larger pool."
        )
    sample = records[:n_rows]
    more = draw_candidates(weak, MAX_CANDIDATES, plan.seed, [*data.records, *sample]).records
    return replace(data, pool=[*sample, *more], n_random=len(sample), has_weak=bool(weak))


def pool_shares(logits: Floats, data: Data, held_out: Floats) -> Floats:
    """The classes' shares of the pool, estimated from its ``logits``.

    Beside classes that have rows, one that has none gets next to no share, since it would be made
    up of the pool's texts that fit nowhere.
    """
    if not (data.records or data.has_weak):
        return usual_shares(data)
    logits = logits[: data.n_random or None]
    if data.task.multi_label:
        return np.asarray((logits >= 0).mean(0).clip(_NO_SHARE, 1 - _NO_SHARE))
    present = (data.counts > 0) | (not data.records)
    shares, logits = np.zeros(len(present)), logits[:, present]
    trust = trust_in_shift(logits, held_out[:, present], data.targets[:, present])
    usual = usual_shares(data)[present]
    shares[present] = estimate_shares(logits) ** trust * usual ** (1 - trust)
    shares = np.where(present, shares / shares.sum(), _NO_SHARE)
    return np.asarray(shares / shares.sum())


def decision_shares(
    of_pool: Floats | None, blend: Blend, data: Data, settings: Settings
) -> tuple[float, ...] | None:
    """The class shares that the model is to expect, unless they are equal."""
    if data.task.multi_label:
        return None
    if of_pool is not None:
        shares = assumed_shares(of_pool)
    elif settings.balance_classes and (named := shares_from_names(data)):
        rarer, shares = asserted_label(data.task.labels), named
        note(f"Taking {rarer!r} to be the rarer class. With --pool, its share is measured.")
    else:
        return None
    logs = np.log(shares) * np.where(data.counts > 0, pull_of_shares(data, blend.says.sum()), 1)
    if of_pool is not None:
        logits = blend.of_pool()[: data.n_random or None]
        logs = with_rare_classes_heard(logs, logits, of_pool, data)
    return tuple(softmax(logs).tolist())


def trust_in_shift(of_pool: Floats, held_out: Floats, targets: Floats) -> float:
    """From 0 to 1: James and Stein's factor for how the pool's mean probabilities differ from those
    of held-out rows in equal shares. A few rows' chance makes a model lean to some classes, and EM
    alone would take that for the pool's shares.
    """
    scored = ~np.isnan(held_out[:, 0])
    _, _, classes, sizes = np.unique_all(targets[scored].argmax(1))
    if len(sizes) < 2:
        return 1.0
    pool, own = softmax(of_pool, axis=1), softmax(held_out[scored], axis=1)
    means = np.array([own[classes == each].mean(0) for each in range(len(sizes))])
    errors = (own - means[classes]) / (len(sizes) * sizes[classes, None])
    shift, noise = pool.mean(0) - means.mean(0), errors.T @ errors + np.cov(pool.T) / len(pool)
    chi_squared, freedom = shift @ np.linalg.pinv(noise, 1e-6) @ shift, len(shift) - 1
    return float(1 - freedom / max(chi_squared, freedom))


def assumed_shares(of_pool: Floats) -> tuple[float, ...]:
    """The pool's shares, flattened by the power max(2 / classes, 0.4) and scaled to 1.

    Two classes keep theirs. Of five, one with 1% of the pool gets about 6%.
    """
    shares = of_pool ** max(2 / len(of_pool), _CORRECTION)
    return tuple((shares / shares.sum()).tolist())


def pull_of_shares(data: Data, sureness: float) -> float:
    """From 0 to 1: the power to which the assumed shares are raised.

    It is min(sureness, 1) * fewest / min(most, fewest + 32), with the rows of the smallest and the
    largest class. An unsure model's evidence would be outvoted by the shares. And a head fitted to
    7 rows of X and 25 others leans to the others already, so it gets 7/25.
    """
    counts = data.counts[data.counts > 0]
    evenness = counts.min() / min(counts.max(), counts.min() + _ENOUGH_ROWS) if len(counts) else 1
    return float(evenness * min(sureness, 1))


def with_rare_classes_heard(offsets: Floats, logits: Floats, shares: Floats, data: Data) -> Floats:
    """``offsets``, raised until each rare class wins at least half its share of the pool."""
    offsets = offsets.copy()
    for rare in np.flatnonzero((shares < 1 / len(shares)) & (data.counts > 0)):
        scores = logits + offsets
        leads = scores[:, rare] - np.delete(scores, rare, axis=1).max(1)
        offsets[rare] -= min(np.quantile(leads, 1 - shares[rare] / 2), 0)
    return offsets


def usual_shares(data: Data) -> Floats:
    """The shares to assume without a pool: equal ones, or 20% for X beside "not X"."""
    n_classes = len(data.task.labels)
    return np.array(shares_from_names(data) or np.full(n_classes, 1 / n_classes))


def shares_from_names(data: Data) -> tuple[float, ...] | None:
    """People ask "is this a complaint?" of texts that mostly are not. Pairs are different."""
    labels = data.task.labels
    if (asserted := asserted_label(labels)) is None or any(len(x) > 1 for x in data.records):
        return None
    return tuple(_RARER_SHARE if label == asserted else 1 - _RARER_SHARE for label in labels)


def estimate_shares(logits: Floats) -> Floats:
    """The class shares that these rows seem to have, from logits that assume equal ones.

    The method is the EM of Saerens, Latinne and Decaestecker (2002), with a Dirichlet prior.
    """
    n_classes = logits.shape[1]
    prior = max(_PRIOR_ROWS / n_classes, _MIN_PRIOR_ROWS_PER_CLASS)
    shares = np.full(n_classes, 1 / n_classes)
    for _ in range(_EM_STEPS):
        sizes = softmax(logits + np.log(shares), axis=1).sum(0) + prior
        shares = sizes / sizes.sum()
    return shares
