"""Follow the page's advice with the gold labels, and count the answers until every label has 8.

The page has the default models and the task's codebook. Each answer waits until the live head has
caught up, so the count does not depend on the machine's speed.
"""

import random
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

from benchmarks import common
from handful import defaults
from handful.labelling.advice import ENOUGH_EXAMPLES
from handful.labelling.answers import Answer
from handful.labelling.model_work import Choices
from handful.labelling.project import folder_for, open_project
from handful.tables import read_task
from tests.processes import wait_for

MAX_ANSWERS = 300


def n_at_random(labels: list[str], seed: int) -> int:
    counts = Counter(dict.fromkeys(labels, 0))
    for label in random.Random(seed).sample(labels, len(labels)):
        counts[label] += 1
        if min(counts.values()) >= ENOUGH_EXAMPLES:
            break
    return counts.total()


def measure(folder: Path) -> dict[str, float | None]:
    rows = common.read_rows(folder / "pool.jsonl")
    gold = {row["text"]: row["label"] for row in rows}
    choices = Choices(read_task(folder / "codebook.csv"), defaults.RECIPE, None, {}, "cpu", 0)
    with tempfile.TemporaryDirectory() as scratch:
        pool = common.write_rows(Path(scratch) / "pool.jsonl", common.records(rows))
        with open_project(folder_for(pool), choices, pool) as project:
            store, n_needed = project.store, None
            class_of = {name: label for label, name in store.classes.names().items()}
            project.learning.start()
            wait_for(lambda: project.learning.has_caught_up, 3600)
            while not n_needed and store.answers.n_labelled < MAX_ANSWERS:
                record = store.record(key := project.queues.next("label")["key"])
                wait_for(lambda: project.learning.has_caught_up, 3600)  # while the person reads
                answer = Answer((class_of[gold[record["text"]]],), "labelled")
                store.answers.save(key, record, answer)
                if min(store.answers.counts[x] for x in class_of.values()) >= ENOUGH_EXAMPLES:
                    n_needed = store.answers.n_labelled
                project.queues.next("label")  # the page chooses it before the head has refitted
                store.changed.set()
    at_random = median(n_at_random(common.labels(rows), seed) for seed in range(101))
    return {"answers": n_needed, "at random": at_random, "least": ENOUGH_EXAMPLES * len(class_of)}


if __name__ == "__main__":
    arguments = common.make_parser(__doc__, ["chatbot-intents"]).parse_args()
    for task in arguments.only:
        common.measure_once("advice", task, measure, arguments.data / task)
