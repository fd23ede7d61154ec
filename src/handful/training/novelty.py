"""Fitting novelty: each class's centroid, and how familiar ordinary texts look."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from handful.model.novelty import Novelty, familiarity
from handful.records import Floats, copy_key
from handful.training.head import Head

LEVELS = (np.arange(100) + 0.5) / 100
_MIN_TEXTS_IN_A_CENTROID = 3  # the features of one text would give it away
_MAX_POOL_ROWS = 500


def fit_novelty(head: Head, shares: Sequence[float] | None) -> Novelty | None:
    """Fit it with the head that has not learned from the pool. None without held-out rows."""
    data, view, held_out = head.data, head.untaught.view, head.untaught.held_out
    if view is None or np.isnan(held_out).all():
        return None
    rows = list({copy_key(record): row for row, record in enumerate(data.records)}.values())
    classes, embeddings = data.targets.sum(0) > 0, head.blocks.embeddings[rows]
    targets, scores = data.targets[rows][:, classes], held_out[rows][:, classes]
    folds, scored = data.folds[rows], ~np.isnan(scores[:, 0])

    ordinary = np.full(len(rows), np.nan)
    for own in (folds == fold for fold in set(folds[scored].tolist())):
        others = centroids(embeddings[~own], targets[~own])
        ordinary[own] = familiarity(scores[own], embeddings[own], others)
    weights = targets[scored] @ (np.array(shares)[classes] / targets.sum(0)) if shares else None
    quantiles = quantiles_of(ordinary[scored], weights)
    novelty = Novelty(
        view.weight[classes], view.bias[classes], centroids(embeddings, targets), quantiles
    )
    if not data.n_random:
        return novelty
    # Both can only make ordinary texts seem less familiar than they are: held-out rows are scored
    # by a fit to fewer rows and were often picked for being hard, and a pool may hold novel texts.
    sample = slice(len(head.targets), len(head.targets) + min(data.n_random, _MAX_POOL_ROWS))
    features = np.hstack([block[sample] for block in head.blocks.arrays])
    of_pool = quantiles_of(novelty.familiarity(features, head.blocks.embeddings[sample]))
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
