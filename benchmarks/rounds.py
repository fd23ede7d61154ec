"""How long selection takes. Run it while nothing else runs.

rounds:      four rounds of `select` with a codebook, start-up included, from an empty cache.
many-labels: picking 16 rows for each of 20 and of 200 labels, among features that are random.
"""

import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks import common, tasks
from benchmarks.commands import command
from handful import defaults
from handful._util.sampling import candidate_limit
from handful.selection.auto import Auto
from handful.selection.guessing import Guesses

TASK = "patient-feedback"
ROUNDS = 4
WIDTH = 3 * 768 + defaults.NGRAM_BUCKETS


def rounds(data: Path) -> list[float]:
    rows, seconds = tasks.read(data, TASK, "pool"), []
    n = defaults.ROWS_PER_LABEL * len(set(common.labels(rows))) // ROUNDS
    with tempfile.TemporaryDirectory() as name, mock.patch.dict(os.environ, HANDFUL_CACHE=name):
        pool = common.write_rows(Path(name, "pool.jsonl"), common.records(rows))
        words = ["select", pool, "--task", data / TASK / "codebook.csv", "-n", n]
        for number in range(ROUNDS):
            output = Path(name, f"round-{number}.jsonl")
            seconds.append(round(command(*words, "-o", output)[0], 1))
            common.write_rows(output, [rows[int(row["row"])] for row in common.read_rows(output)])
            words += ["--labelled", output]
    return seconds


def many_labels(_: Path) -> dict[int, float]:
    generator, seconds = np.random.default_rng(0), {}
    for n_labels in (20, 200):
        size = candidate_limit(None, n := defaults.ROWS_PER_LABEL * n_labels)
        features = generator.standard_normal((size, WIDTH), np.float32)
        guesses = Guesses(np.zeros(n_labels), generator.normal(size=(size, n_labels)), None)
        start = time.perf_counter()
        Auto(features, np.ones(size)).pick(features[:0], guesses, n=n, generator=generator)
        seconds[n_labels] = round(time.perf_counter() - start, 1)
    return seconds


PARTS = {"rounds": rounds, "many-labels": many_labels}

if __name__ == "__main__":
    options = common.make_parser(__doc__, list(PARTS)).parse_args()
    for each in options.only:
        common.measure_once("rounds", each, PARTS[each], options.data)
