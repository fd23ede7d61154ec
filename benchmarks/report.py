"""Prints what `peers`, `wordings`, `weak` and `timing` have measured, as the docs' tables."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import mean
from typing import Any

from benchmarks import common, tasks

SYSTEMS = {
    "embeddings": "Embeddings",
    "setfit": "SetFit",
    "fast": "`fast`",
    "fast-pool": "`fast --pool`",
    "default": "`default`",
    "defined": "Definitions",
    "defined-pool": "Definitions, `--pool`",
    "defined-student": "The same, head alone",
}
OTHERS = {
    "prompts": "Head and prompt model",
    "prompts-pool": "The same, `--pool`",
}
FEWER_LABELS = {
    "zero-shot": "The entailment model alone",
    "defined-0": "No labels",
    "defined-4": "4 a class",
}
Table = Iterator[Sequence[str]]
Results = Mapping[str, Mapping[str, Any]]
PEERS = common.read_results("peers")


def runs_of(results: Results, names: Sequence[str], system: str) -> list[Mapping[str, Any]]:
    return [run for key, run in results.items() if key.split()[:2] in ([x, system] for x in names)]


def cell(results: Results, names: Sequence[str], system: str, figure: str = "macro-F1") -> str:
    """The mean over the tasks, of each one's mean over its training sets. Empty if one has none."""
    by_task = [runs_of(results, [name], system) for name in names]
    if not all(by_task):
        return ""
    return f"{mean(mean(run[figure] for run in runs) for runs in by_task):.1f}"


def macro_f1(systems: Mapping[str, str], groups: Sequence[str]) -> Table:
    yield "Macro-F1", *systems.values()
    for group in groups:
        rows = [(name, [name]) for name in tasks.GROUPS[group]]
        for title, names in (*rows, (f"**{group}**", tasks.GROUPS[group])):
            if any(cells := [cell(PEERS, names, system) for system in systems]):
                yield title, *cells


def honesty() -> Table:
    yield "", "Confidence against accuracy", "Intervals that hold", "Counts within a factor of 2"
    for system, name in list(SYSTEMS.items())[2:]:
        if runs := runs_of(PEERS, [*tasks.WORK, *tasks.YES_OR_NO], system):
            gap = mean(abs(run["confidence"] - run["accuracy"]) for run in runs)
            near, n = (
                sum(x[key] for x in runs) for key in ("classes within a factor of 2", "classes")
            )
            yield name, f"{gap:.1f} apart", _holding(runs), f"{near} of {n} classes"


def wordings() -> Table:
    results = common.read_results("wordings")
    forms = sorted({key.split()[1] for key in results})
    yield "The definition is", *forms
    yield "Macro-F1", *(cell(results, list(tasks.YES_OR_NO), form) for form in forms)


def weak() -> Table:
    results = common.read_results("weak")
    sets = {key.split()[2] for key in results}
    alone = cell({k: run for k, run in PEERS.items() if k.split()[2] in sets}, tasks.WORK, "fast")
    yield "Cheap labels", "Right, %", "Without them", "All rows together", "`--weak`", "Intervals"
    for source in sorted({key.split()[1] for key in results}):
        keys = "cheap labels right", "together", "macro-F1"
        right, *scores = (cell(results, tasks.WORK, source, key) for key in keys)
        yield source, right, alone, *scores, _holding(runs_of(results, tasks.WORK, source))


def times() -> Table:
    yield "", "Seconds to train", "GB", "Texts a second"
    for task, own in common.read_results("timing").items():
        for system, x in own.items():
            yield (
                f"{task}, {system}",
                f"{x['training, s']:,}",
                str(x.get("GB", "")),
                str(x["texts/s"]),
            )


def _holding(runs: Sequence[Mapping[str, Any]]) -> str:
    held = sum(x["interval"][0] <= x["balanced accuracy"] <= x["interval"][1] for x in runs)
    return f"{held} of {len(runs)}"


if __name__ == "__main__":
    for header, *lines in (
        macro_f1(SYSTEMS, ["work", "X or not X", "several labels"]),
        macro_f1(FEWER_LABELS, ["work", "X or not X"]),
        macro_f1(OTHERS, ["work", "X or not X"]),
        macro_f1(dict(list(SYSTEMS.items())[:2]) | OTHERS, ["other languages", "classic"]),
        macro_f1({"fast": "`fast`", "multilingual": "With mDeBERTa"}, ["other languages"]),
        *(table() for table in (honesty, wordings, weak, times)),
    ):
        for line in (header, ["---"] * len(header), *lines):
            print("|", " | ".join(line), "|")
        print()
