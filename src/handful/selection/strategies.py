"""Selection strategies, as functions of arrays (Köksal, Schick and Schütze 2023, section 5).

A strategy's positional parameters name the attributes of ``Signals`` that it reads. It returns
``n`` distinct candidates' indices. ``logits`` is shaped (candidates, prompts, labels), and
``features`` (candidates, prompts, width). Name ``features`` first: its pass gives both.
"""

import inspect
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import log_softmax, softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from handful.records import Floats, Indices
from handful.selection.auto import Auto
from handful.selection.guessing import Guesses

N_CLUSTERS = 8
N_DRAWS = 1000
N_NEIGHBOURS = 10


def entropy_scores(logits: Floats) -> Floats:
    log_p = log_softmax(logits, axis=-1)
    return np.asarray(-(np.exp(log_p) * log_p).sum((1, 2)))


def lowest_confidence_scores(logits: Floats) -> Floats:
    return np.asarray(-softmax(logits, axis=-1).max(-1).sum(1))


def breaking_ties_scores(logits: Floats) -> Floats:
    ranked = np.sort(softmax(logits, axis=-1), axis=-1)
    return np.asarray((ranked[..., -2] - ranked[..., -1]).sum(1))


def prompt_pair_kl_scores(logits: Floats) -> Floats:
    """The sum of KL(p || q) over all ordered pairs of prompts."""
    log_p = log_softmax(logits, axis=-1)
    # For a fixed p, the sum over q of log p - log q is the number of prompts times this.
    gap = log_p - log_p.mean(1, keepdims=True)
    return np.asarray(logits.shape[1] * (np.exp(log_p) * gap).sum((1, 2)))


def contrastive_scores(features: Floats, logits: Floats) -> Floats:
    """CAL: the sum of KL(neighbour || candidate) over prompts and the nearest other candidates."""
    points = normalize(features.reshape(-1, features.shape[-1])).reshape(len(features), -1)
    search = NearestNeighbors(n_neighbors=min(N_NEIGHBOURS, len(points) - 1)).fit(points)
    log_p = log_softmax(logits, axis=-1)
    scores = np.zeros(len(points))
    for neighbours in search.kneighbors(return_distance=False).T:
        scores += (np.exp(log_p[neighbours]) * (log_p[neighbours] - log_p)).sum((1, 2))
    return scores


def auto(
    frozen: Floats,
    copies: Floats,
    labelled_features: Floats,
    guesses: Guesses,
    wanted_classes: Sequence[int],
    *,
    n: int,
    generator: Generator,
) -> Indices:
    asked = Auto(frozen, copies)
    return asked.pick(labelled_features, guesses, n=n, generator=generator, wanted=wanted_classes)


def at_random(*, n: int, generator: Generator) -> Indices:
    """The first candidates, which were drawn in random order."""
    return np.arange(n)


def ipusd(logits: Floats, *, n: int, generator: Generator) -> Indices:
    """Of many draws spread evenly over clusters of logits, the one whose prompts disagree most."""
    assignments = fit_clusters(logits.reshape(len(logits), -1), N_CLUSTERS, generator).labels_
    clusters = [np.flatnonzero(assignments == cluster) for cluster in np.unique(assignments)]
    scores = prompt_pair_kl_scores(logits)
    draws = (_draw_evenly(clusters, n, generator) for _ in range(N_DRAWS))
    return max(draws, key=lambda draw: float(scores[draw].sum()))


def badge(features: Floats, logits: Floats, *, n: int, generator: Generator) -> Indices:
    """k-means++ seeding among the gradients of the decoder, starting from the largest."""
    gradients = GradientSpace(logits, features)
    picks = [int(gradients.squared_norms.argmax())]
    nearest = np.full(len(logits), np.inf)
    while len(picks) < n:
        nearest = np.minimum(nearest, gradients.squared_distances(picks[-1]))
        nearest[picks] = 0
        weights = nearest if nearest.any() else ~np.isin(np.arange(len(logits)), picks)
        picks.append(int(generator.choice(len(logits), p=weights / weights.sum())))
    return np.array(picks)


class GradientSpace:
    """Distances between BADGE's gradients, which are never built.

    For one prompt, the gradient under the predicted label is the outer product of a residual r
    and the features h. So the inner product of two gradients is (r . r')(h . h').
    """

    def __init__(self, logits: Floats, features: Floats) -> None:
        predicted = np.arange(logits.shape[-1]) == logits.argmax(-1)[..., None]
        self._factors = (softmax(logits, axis=-1) - predicted, features)
        squares = [np.einsum("npk,npk->np", factor, factor) for factor in self._factors]
        self.squared_norms: Floats = (squares[0] * squares[1]).sum(1)

    def squared_distances(self, index: int) -> Floats:
        products = [np.einsum("npk,pk->np", factor, factor[index]) for factor in self._factors]
        inner = (products[0] * products[1]).sum(1)
        return np.asarray((self.squared_norms + self.squared_norms[index] - 2 * inner).clip(0))


def kmeans(embeddings: Floats, *, n: int, generator: Generator) -> Indices:
    """For each of ``n`` cluster centres, the nearest candidate that is not yet taken."""
    free = np.ones(len(embeddings), dtype=bool)
    squared_norms = (embeddings**2).sum(1)
    for centre in fit_clusters(embeddings, n, generator).cluster_centers_:
        free[np.where(free, squared_norms - 2 * embeddings @ centre, np.inf).argmin()] = False
    return np.flatnonzero(~free)


def _highest(score: Callable[..., Floats]) -> Callable[..., Indices]:
    @wraps(score)
    def strategy(*arrays: Floats, n: int, generator: Generator) -> Indices:
        return np.argsort(-score(*arrays), kind="stable")[:n]

    return strategy


def fit_clusters(points: Floats, n_clusters: int, generator: Generator) -> Any:
    seed = int(generator.integers(2**31))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than clusters
        return KMeans(min(n_clusters, len(points)), n_init=10, random_state=seed).fit(points)


def _draw_evenly(clusters: list[Indices], n: int, generator: Generator) -> Indices:
    """Deal ``n`` places round the clusters that have room, in a random order, and fill them."""
    order = generator.permutation(len(clusters))
    rounds = [np.arange(min(len(clusters[cluster]), n)) for cluster in order]
    owners = np.repeat(order, [len(each) for each in rounds])
    dealt = owners[np.argsort(np.concatenate(rounds), kind="stable")[:n]]
    quotas = np.bincount(dealt, minlength=len(clusters))
    pairs = zip(clusters, quotas, strict=True)
    return np.concatenate([generator.choice(rows, quota, replace=False) for rows, quota in pairs])


def needs(strategy: str) -> list[str]:
    parameters = inspect.signature(STRATEGIES[strategy]).parameters
    return [name for name, each in parameters.items() if each.kind != each.KEYWORD_ONLY]


AUTO, RANDOM = "auto", "random"
STRATEGIES: dict[str, Callable[..., Indices]] = {
    AUTO: auto,
    RANDOM: at_random,
    "ipusd": ipusd,
    "entropy": _highest(entropy_scores),
    "lowest-confidence": _highest(lowest_confidence_scores),
    "breaking-ties": _highest(breaking_ties_scores),
    "pp-kl": _highest(prompt_pair_kl_scores),
    "cal": _highest(contrastive_scores),
    "badge": badge,
    "kmeans": kmeans,
}
