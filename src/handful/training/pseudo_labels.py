"""The model's own answers on a pool, as labels to learn from."""

import math

import numpy as np
from scipy.special import softmax

from handful.records import Floats, Indices

# Rows a class, in the training rows' shares, that the pool must outweigh. Without them, what the
# model confuses among many small classes would pass for a difference in their sizes.
_PRIOR_ROWS = 25
_EM_STEPS = 100
_SINKHORN_STEPS, _SINKHORN_TEMPERATURE = 300, 0.1
_SURE_SHARE = 0.7


def with_pool_shares(logits: Floats, counts: Indices) -> Floats:
    """Probabilities (rows, classes) under the class shares that these rows seem to have.

    ``counts`` are the training rows of each class. The method is the EM of Saerens, Latinne and
    Decaestecker (2002), with a Dirichlet prior.
    """
    trained = (counts + 1) / (counts + 1).sum()
    shares = trained
    for _ in range(_EM_STEPS):
        probabilities = softmax(logits + np.log(shares / trained), axis=1)
        sizes = probabilities.sum(0) + _PRIOR_ROWS * len(counts) * trained
        shares = sizes / sizes.sum()
    return np.asarray(probabilities)


def with_expected_sizes(probabilities: Floats) -> Floats:
    """Reweights the classes so that each wins about as many rows as its probabilities add up to.

    A class that often comes a close second hardly ever wins, and a model taught those answers
    forgets it. The method is Sinkhorn's scaling, as in Asano, Rupprecht and Vedaldi (2020).
    """
    logits = np.log(np.maximum(probabilities, np.finfo(probabilities.dtype).tiny))
    expected = probabilities.sum(0)
    for _ in range(_SINKHORN_STEPS):
        won = softmax(logits / _SINKHORN_TEMPERATURE, axis=1).sum(0)
        logits += _SINKHORN_TEMPERATURE * np.log((expected + 1) / (won + 1))
    return np.asarray(softmax(logits, axis=1))


def surest_rows(probabilities: Floats) -> Indices:
    """The same share of every predicted class, so that the easy classes do not crowd out others."""
    answers, by_confidence = probabilities.argmax(1), np.argsort(-probabilities.max(1))
    by_class = (by_confidence[answers[by_confidence] == each] for each in np.unique(answers))
    return np.sort(np.concatenate([own[: math.ceil(_SURE_SHARE * len(own))] for own in by_class]))
