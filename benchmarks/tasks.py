"""The tasks that accuracy is measured on, and the rows that every system gets of each."""

import csv
import random
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import common

WORK = (
    "requirements",
    "abstract-roles",
    "crisis-tweets",
    "legal-roles",
    "patient-feedback",
    "causal-claims",
    "chatbot-intents",
)
# One rare class of a work task against the rest.
YES_OR_NO = {
    "is-causal": ("causal-claims", "causal"),
    "is-finding": ("legal-roles", "finding of fact"),
    "is-objective": ("abstract-roles", "objective"),
}
LANGUAGES = ("tweet-sentiment-es", "news-de", "ko-speech-acts", "ar-sarcasm")
CLASSIC = ("sst2", "sst5", "trec", "agnews", "tweet-emotion", "sms-spam", "banking77")
SEVERAL_LABELS = ("multi-banking", "multi-patient-topics", "multi-goemotions")
GROUPS = {
    "work": WORK,
    "X or not X": tuple(YES_OR_NO),
    "other languages": LANGUAGES,
    "classic": CLASSIC,
    "several labels": SEVERAL_LABELS,
}
TASKS = tuple(task for group in GROUPS.values() for task in group)
ONE_LABEL = tuple(task for task in TASKS if task not in SEVERAL_LABELS)
DEFINED = (*WORK, *YES_OR_NO, "multi-patient-topics")  # those that have a codebook
TEST_ROWS = 500


@dataclass(frozen=True)
class Given:
    """What a system may learn from."""

    task: str
    texts: list[str]
    labels: list[Any]
    pool: list[str]
    definitions: dict[str, str] = field(default_factory=dict)


def read(data: Path, task: str, part: str) -> list[common.Row]:
    source, rare = YES_OR_NO.get(task, (task, None))
    rows = common.read_rows(data / source / f"{part}.jsonl")
    if rare is None:
        return rows
    return [row | {"label": rare if row["label"] == rare else f"not {rare}"} for row in rows]


def definitions(data: Path, task: str) -> dict[str, str]:
    """By label, from the task's codebook, if it has one. "Not X" has none."""
    source, rare = YES_OR_NO.get(task, (task, None))
    if task not in DEFINED:
        return {}
    with (data / source / "codebook.csv").open(encoding="utf-8", newline="") as lines:
        own = {row["label"]: row["description"] for row in csv.DictReader(lines)}
    return own if rare is None else {rare: own[rare], f"not {rare}": ""}


def draw(data: Path, task: str, seed: int) -> tuple[Given, list[common.Row]]:
    """A training set, which ``seed`` draws, and the test rows, which are the same for all."""
    pool, test = read(data, task, "pool"), read(data, task, "test")
    split = _cover_labels if task in SEVERAL_LABELS else common.split_pool
    labelled, rest = split(pool, 5 if task == "banking77" else 16, seed)
    given = Given(
        task, texts(labelled), common.labels(labelled), texts(rest), definitions(data, task)
    )
    return given, random.Random(0).sample(test, min(TEST_ROWS, len(test)))


def texts(rows: list[common.Row]) -> list[str]:
    return [row["text"] for row in rows]


def _cover_labels(
    pool: list[common.Row], per_label: int, seed: int
) -> tuple[list[common.Row], list[common.Row]]:
    """Random rows, each taken if one of its labels still has too few. Having none is a label."""
    seen: Counter[str] = Counter()
    chosen: list[common.Row] = []
    rest: list[common.Row] = []
    for row in random.Random(seed).sample(pool, len(pool)):
        labels = row["label"] or [""]
        if any(seen[label] < per_label for label in labels):
            seen.update(labels)
            chosen.append(row)
        else:
            rest.append(row)
    return chosen, rest
