"""The strategy ``auto``, on scaled frozen features. This needs no torch.

Of every four picks, one hunts for the class with fewest rows. Two are the rows that tell most
about the others (see ``coverage``), weighted by the head's doubt about them. One is random: a
head that a misleading name or one odd example has led astray never doubts the rows that it
overlooks.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from handful.records import Floats, Indices, Mask
from handful.selection.coverage import Coverage, Space
from handful.selection.guessing import Guesses
from handful.selection.matching import highest

_CYCLE, _HUNTING_TURN, _RANDOM_TURN = 4, 0, 2
# Hunts wait for some ordinary rows. The name "causal" alone finds texts about causality, and a head
# that begins with those looks nowhere else.
_FIRST_HUNT = 8
# A hunt picks among the likeliest: this share of the candidates, or a quarter of an equal share.
_SHORTLIST = 0.01
_MAX_BATCHES = 64


@dataclass(frozen=True, eq=False)
class Auto:
    """Keep it for as long as the candidates stay the same: its first ``pick`` is the slowest."""

    features: Floats  # (candidates, width), as ``ridge.Scaling`` gives them
    copies: Floats  # (candidates,): the rows of the pool that each stands for

    def pick(
        self,
        labelled: Floats,
        guesses: Guesses,
        *,
        n: int,
        generator: Generator,
        wanted: Sequence[int] = (),
        taken: Sequence[int] = (),
        pending: Sequence[int] = (),
    ) -> Indices:
        """Up to ``n`` candidates that are not ``taken``, in the order in which to label them.

        ``labelled`` are those rows' features, and ``pending`` are candidates about to join them.
        Every pick hunts for one of the ``wanted`` classes, if there are any.
        """
        free = ~np.isin(range(len(self.features)), [*taken, *pending])
        turns = len(labelled) + len(pending) + np.arange(min(n, free.sum()))
        hunts = _plan_hunts(guesses, turns, wanted)
        random_places = np.flatnonzero((turns % _CYCLE == _RANDOM_TURN) & (not wanted))
        picks = np.full(len(turns), -1)
        picks[random_places] = self._draw(free, len(random_places), generator)
        free[picks[random_places]] = False

        coverage, worth = Coverage(self._space, labelled), _worth(guesses)
        coverage.add([*pending, *picks[random_places]])
        places, size = np.flatnonzero(picks < 0), max(math.ceil(len(picks) / _MAX_BATCHES), 1)
        share = min(_SHORTLIST, 1 / 4 / max(len(guesses.counts), 1))
        n_likeliest = max(round(share * len(free)), 1)
        for batch in (places[start : start + size] for start in range(0, len(places), size)):
            if hunting := [place for place in batch if place in hunts]:
                values = coverage.gains() * worth
                for place in hunting:
                    ranking = guesses.ranking[:, hunts[place]]
                    likeliest = highest(ranking, np.flatnonzero(free), n_likeliest)
                    picks[place] = likeliest[values[likeliest].argmax()]
                    free[picks[place]] = False
                coverage.add(picks[hunting].tolist())
            if others := [place for place in batch if place not in hunts]:
                picks[others] = coverage.take(len(others), np.flatnonzero(free), worth)
                free[picks[others]] = False
        return picks

    def _draw(self, free: Mask, n: int, generator: Generator) -> Indices:
        """Each candidate's chance is in proportion to its copies."""
        return highest(self.copies / generator.exponential(size=len(free)), np.flatnonzero(free), n)

    @cached_property
    def _space(self) -> Space:
        return Space.of(self.features, self.copies)


def _worth(guesses: Guesses) -> Floats:
    """For each row, the sum over the classes of p (1 - p) / (the class's labelled rows + 2)."""
    if (chances := guesses.probabilities) is None:
        return np.ones(len(guesses.ranking))
    return np.asarray((chances * (1 - chances)) @ (1 / (guesses.counts + 2)))


def _plan_hunts(guesses: Guesses, turns: Indices, wanted: Sequence[int]) -> dict[int, int]:
    """The class that each hunt looks for, by its place. The class with fewest rows comes next.

    Unless it is ``wanted``, a class that has half of an equal share of the rows is left alone.
    """
    counts, is_known = guesses.counts.copy(), ~np.isnan(guesses.ranking[0])
    hunted = [c for c in wanted or range(len(counts)) if is_known[c]]
    enough = np.inf if wanted else (counts.sum() + len(turns)) / max(len(counts), 1) / 2
    hunts = {}
    is_due = (turns % _CYCLE == _HUNTING_TURN) & (turns >= _FIRST_HUNT)
    for place in np.flatnonzero(is_due | bool(wanted)):
        if hunted and counts[rarest := min(hunted, key=counts.__getitem__)] < enough:
            hunts[int(place)] = rarest
            counts[rarest] += 1
    return hunts
