"""Means, spreads and ranks of a study's results, in percentage points."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from statistics import mean, stdev
from typing import Any

from scipy import stats

Row = Mapping[str, Any]
"""One cell's result, with its ``task``, ``sets``, ``set``, ``method`` and ``trial``."""


@dataclass(frozen=True)
class Spread:
    mean: float
    over_runs: float | None  # the standard deviation over trials, averaged over training sets
    over_sets: float | None  # the standard deviation of the training sets' means


def by_set(rows: Sequence[Row]) -> dict[tuple[str, int], list[float]]:
    accuracies = defaultdict(list)
    for row in rows:
        accuracies[row["task"], row["set"]].append(100 * row["accuracy"])
    return accuracies


def spread(rows: Sequence[Row]) -> Spread:
    """The mean and deviations of ``rows``, which share a method, a task and a kind of set."""
    sets = list(by_set(rows).values())
    means = [mean(each) for each in sets]
    over_runs = _mean_of_known(stdev(each) for each in sets if len(each) > 1)
    return Spread(mean(means), over_runs, stdev(means) if len(means) > 1 else None)


def average(spreads: Sequence[Spread]) -> Spread:
    """The mean of each figure over tasks."""
    means, over_runs, over_sets = zip(*map(astuple, spreads), strict=True)
    return Spread(mean(means), _mean_of_known(over_runs), _mean_of_known(over_sets))


def _mean_of_known(values: Iterable[float | None]) -> float | None:
    return mean(known) if (known := [x for x in values if x is not None]) else None


def mean_ranks(means: Sequence[Sequence[float]]) -> list[float]:
    """``means`` is indexed by contender and task. The best has rank 1, and ties share theirs."""
    ranks = stats.rankdata([[-round(x, 6) for x in row] for row in means], axis=0)
    return [float(rank) for rank in ranks.mean(1)]


def difference(rows: Sequence[Row], reference: Sequence[Row]) -> tuple[float, float] | None:
    """The mean gain and half of its 95% interval, over sets paired by task and number.

    If some sets have no partner, each task gives one gain, between its means.
    """
    ours, theirs = by_set(rows), by_set(reference)
    if ours.keys() == theirs.keys():
        gains = [mean(ours[key]) - mean(theirs[key]) for key in ours]
    else:
        means, others = _task_means(rows), _task_means(reference)
        gains = [means[task] - others[task] for task in means if task in others]
    if len(gains) < 2:
        return None
    return mean(gains), float(stats.t.ppf(0.975, len(gains) - 1) * stdev(gains) / len(gains) ** 0.5)


def _task_means(rows: Sequence[Row]) -> dict[str, float]:
    tasks = dict.fromkeys(row["task"] for row in rows)
    return {task: spread([row for row in rows if row["task"] == task]).mean for task in tasks}
