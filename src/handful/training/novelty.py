"""Fitting novelty: each class's centroid, and how familiar ordinary texts look."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from handful.model.head_view import HeadView
from handful.model.novelty import Novelty, familiarity
from handful.records import Floats, Record, copy_key
from handful.training.data import Data
from handful.training.learner import Fitted

LEVELS = (np.arange(100) + 0.5) / 100
_MIN_TEXTS_IN_A_CENTROID = 3  # the features of one text would give it away
_MAX_POOL_ROWS = 500


def fit_novelty(
    fits: Sequence[Fitted], data: Data, pool: Sequence[Record], shares: Sequence[float] | None
) -> Novelty | None:
    """From ``fits`` that have not learned from the pool. None without a head or held-out rows."""
    heads = [(view, scores) for view, scores in fits if isinstance(view, HeadView)]
    if not heads or np.isnan(heads[0][1]).all():
        return None
    rows = list({copy_key(record): row for row, record in enumerate(data.records)}.values())
    (head, held_out), classes = heads[0], data.targets.sum(0) > 0
    embeddings = head.features.read([data.records[row] for row in rows], keep=True).embeddings
    targets, scores = data.targets[rows][:, classes], held_out[rows][:, classes]
    folds, scored = data.folds[rows], ~np.isnan(scores[:, 0])

    ordinary = np.full(len(rows), np.nan)
    for own in (folds == fold for fold in set(folds[scored].tolist())):
        others = centroids(embeddings[~own], targets[~own])
        ordinary[own] = familiarity(scores[own], embeddings[own], others)
    weights = targets[scored] @ (np.array(shares)[classes] / targets.sum(0)) if shares else None
    quantiles = quantiles_of(ordinary[scored], weights)
    novelty = Novelty(
        head.weight[classes], head.bias[classes], centroids(embeddings, targets), quantiles
    )
    if not pool:
        return novelty
    # Both can only make ordinary texts seem less familiar than they are: held-out rows are scored
    # by a fit to fewer rows and were often picked for being hard, and a pool may hold novel texts.
    blocks = head.features.read(pool[:_MAX_POOL_ROWS], keep=True)
    of_pool = quantiles_of(novelty.familiarity(blocks.joined(), blocks.embeddings))
    return replace(novelty, quantiles=np.maximum(quantiles, of_pool))


def centroids(embeddings: Floats, targets: Floats) -> Floats:
    """Each class's mean. A class with too few rows borrows those that are nearest to it."""
    members = targets.T.copy()
    for own in members:
        if own.sum() < _MIN_TEXTS_IN_A_CENTROID:
            nearest = np.lexsort((embeddings @ (own @ embeddings), own))
            own[nearest[-_MIN_TEXTS_IN_A_CENTROID:]] = 1
    return np.asarray(members @ embeddings / members.sum(1, keepdims=True))


def quantiles_of(values: Floats, weights: Floats | None = None) -> Floats:
    return np.asarray(np.quantile(values, LEVELS, weights=weights, method="inverted_cdf"))
