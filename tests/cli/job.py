"""A month of texts with their true labels, and a person who labels sheets."""

import csv
import json
import random
from pathlib import Path

from tests.tiny import SUBJECTS

FAST = ["--recipe=fast", "--set=encoder=none"]
# New texts in unequal shares. People call "cake" weather, so that label cannot be trusted.
WORDS = random.Random(0).choices(["cat", "dog", "bird", "soup", "rice", "cake", "fog"], k=600)
NEW = [f"the {word} {number}" for number, word in enumerate(WORDS)]
SAMPLE = sorted(random.Random(1).sample(range(600), 200))


def truth(text):
    words = set(text.split())
    found = (label for label, own in SUBJECTS.items() if words & set(own))
    return "weather" if "cake" in words else next(found)


TRUE = list(map(truth, NEW))


def write(path, header, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header.split(), *rows])


def read(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill(path, answer=truth, to=None, text="text"):
    """Labels a sheet in its last column. Returns the rows."""
    rows = read(path)
    for row in rows:
        row[list(row)[-1]] = answer(row[text])
    with Path(to or path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    return rows


def figures(run, *command):
    return json.loads(run(*command, "--json").out)
