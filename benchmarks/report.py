"""Prints what `peers` has measured as the tables of docs/benchmarks.md, and draws its plot."""

import json
from collections.abc import Iterable, Iterator, Sequence
from statistics import mean, stdev
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from benchmarks.common import RESULTS

PEERS = ("embeddings", "setfit")
SYSTEMS = (*PEERS, "fast", "default")
SECOND_BACKBONE = "setfit-paraphrase"  # English only. It has the shape of `setfit`, so is not timed
VARIANTS = ("pool", "best")  # these have fewer tasks or sets, so each stands beside `default` alone
Figures = dict[str, Any]
Results = dict[str, dict[str, dict[int, Figures]]]  # by task, system and training set


def by_task(entries: dict[str, Figures]) -> Results:
    results: Results = {}
    for key, figures in entries.items():
        task, system, number = key.split()
        results.setdefault(task, {}).setdefault(system, {})[int(number)] = figures
    return results


def lead(results: Results, task: str, system: str, others: Sequence[str]) -> float | None:
    """Points over the best of ``others``, each compared on the training sets that both have."""
    own, leads = results[task].get(system, {}), []
    for other in (results[task].get(name, {}) for name in others):
        if not (shared := own.keys() & other.keys()):
            return None
        leads.append(mean(own[n]["accuracy"] - other[n]["accuracy"] for n in shared))
    return min(leads)


def lead_over_peers(results: Results, task: str) -> float | None:
    """`default` against the best peer, with SetFit's second backbone where the task has it."""
    peers = (*PEERS, SECOND_BACKBONE) if SECOND_BACKBONE in results[task] else PEERS
    return lead(results, task, "default", peers)


def timed(results: Results, task: str, reference: str = "setfit") -> dict[str, Figures]:
    """Each system's first run on the processor that timed ``reference``, so that times compare."""
    own = results[task]
    processor = (own.get(reference) or next(iter(own.values())))[1]["processor"]
    runs: dict[str, Figures] = {}
    for name, sets in own.items():
        if numbers := [n for n, figures in sets.items() if figures["processor"] == processor]:
            runs[name] = sets[min(numbers)]
    return runs


def accuracy_table(results: Results) -> Iterator[Sequence[str]]:
    systems = _measured(results, (*PEERS, SECOND_BACKBONE, "fast", "default"))
    yield "Accuracy (macro-F1)", *systems, "`default` over the best peer"
    for task, own in results.items():
        cells = [_mean_accuracy(own[name].values()) if name in own else "" for name in systems]
        points = lead_over_peers(results, task)
        yield task, *cells, "" if points is None else f"{points:+.1f}"


def speed_table(results: Results) -> Iterator[Sequence[str]]:
    systems = _measured(results, SYSTEMS)
    yield "Seconds to train (texts a second)", *systems, "Processor"
    for task in results:
        runs = timed(results, task)
        cells = [_speed(runs[name]) if name in runs else "" for name in systems]
        yield task, *cells, next(iter(runs.values()))["processor"]


def variant_table(results: Results, variant: str) -> Iterator[Sequence[str]]:
    """``variant`` beside `default`, on the training sets that both have."""
    systems = "default", variant
    yield "Accuracy (macro-F1)", *systems, "Gain", *(f"Seconds, {name}" for name in systems)
    for task, own in results.items():
        if shared := own.get(variant, {}).keys() & own.get("default", {}).keys():
            runs = timed(results, task, variant)
            yield (
                task,
                *(_mean_accuracy(own[name][number] for number in shared) for name in systems),
                f"{lead(results, task, variant, ['default']):+.1f}",
                *(_speed(runs[name]) if name in runs else "" for name in systems),
            )


def summary(results: Results) -> Iterator[str]:
    comparisons = {
        "default over the best peer": [lead_over_peers(results, task) for task in results],
        "fast over embeddings": [lead(results, task, "fast", ["embeddings"]) for task in results],
        "pool over default": [lead(results, task, "pool", ["default"]) for task in results],
    }
    for name, leads in comparisons.items():
        if found := [points for points in leads if points is not None]:
            yield f"{name}: {mean(found):+.1f} on {len(found)} tasks, {min(found):+.1f} at worst"
    for system in ("fast", "default"):
        if models := [f for own in results.values() for f in own.get(system, {}).values()]:
            gap = mean(abs(f["mean confidence"] - f["accuracy"]) for f in models)
            held = sum(
                f["estimate from"] <= f["balanced accuracy"] <= f["estimate to"] for f in models
            )
            yield f"{system}: confidence {gap:.1f} off; {held} of {len(models)} intervals hold"
    for task, own in results.items():
        seeds = [sets[1] for name, sets in own.items() if name.startswith(("default", "seed-"))]
        if len(seeds) > 1:
            yield f"{task}: {stdev(f['accuracy'] for f in seeds):.1f} over {len(seeds)} seeds"


def plot(results: Results) -> Figure:
    """Accuracy on the first training set, which every system has. SetFit's is its better one."""
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    panels = figure.subplots(2, (len(results) + 1) // 2, sharex=True, squeeze=False).flat
    dots = {}
    for panel, (task, own) in zip(panels, results.items(), strict=False):
        runs = timed(results, task)
        for colour, name in enumerate(SYSTEMS):
            if name in runs:
                seconds, accuracy = runs[name]["training, s"], own[name][1]["accuracy"]
                if name == "setfit" and SECOND_BACKBONE in own:
                    accuracy = max(accuracy, own[SECOND_BACKBONE][1]["accuracy"])
                style = {"color": f"C{colour}", "marker": "x" if name in PEERS else "o", "s": 60}
                dots[name] = panel.scatter(seconds, accuracy, **style)
        panel.set(title=task, xscale="log")
        panel.margins(0.15)
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        panel.xaxis.set_minor_formatter(NullFormatter())
        panel.spines[["top", "right"]].set_visible(False)
    names = [name for name in SYSTEMS if name in dots]
    figure.legend([dots[name] for name in names], names, loc="outside upper center", ncols=4)
    figure.supxlabel("Seconds to train")
    figure.supylabel("Accuracy, %")
    return figure


def _measured(results: Results, systems: Sequence[str]) -> list[str]:
    return [name for name in systems if any(name in own for own in results.values())]


def _mean_accuracy(sets: Iterable[Figures]) -> str:
    accuracies, scores = zip(*((f["accuracy"], f["macro-F1"]) for f in sets), strict=True)
    return f"{mean(accuracies):.1f} ({mean(scores):.1f})"


def _speed(figures: Figures) -> str:
    return f"{figures['training, s']:,.0f} ({figures['texts/s']:.0f})"


if __name__ == "__main__":
    measured = by_task(json.loads((RESULTS / "peers.json").read_text()))
    variants = (variant_table(measured, variant) for variant in VARIANTS)
    for header, *lines in (accuracy_table(measured), speed_table(measured), *variants):
        for line in (header, ["---"] * len(header), *lines):
            print("|", " | ".join(line), "|")
        print()
    print(*summary(measured), sep="\n")
    plot(measured).savefig(RESULTS / "peers.png", dpi=100)
