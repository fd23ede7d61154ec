"""Whether a definition helps in whichever form it is written, and whether a wrong one harms.

Parts are the forms. They are model-written, for the three X-or-not-X tasks.
"""

from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks import common, peers, tasks
from benchmarks.reuse import reuse_features

N_TEST_ROWS = 300
_OFF_TOPIC = "The customer wants to cancel an order."
# "{}" stands for the codebook's own definition.
WORDINGS = {
    "sentence": ("{}", "{}", "{}"),
    "fragment": (
        "claims of cause and effect",
        "the Board's factual conclusions",
        "aim of the paper",
    ),
    "question": (
        "Does the sentence claim that one thing causes another?",
        "Does the Board state its conclusion on a question of fact?",
        "Does the sentence state the aim of the paper?",
    ),
    "paragraph": (
        "{} Do not use this for mere associations.",
        "{} Do not use this for summaries of the evidence.",
        "{} Do not use this for methods or results.",
    ),
    "wrong": (_OFF_TOPIC, _OFF_TOPIC, _OFF_TOPIC),
    "empty": ("", "", ""),
}


def measure(form: str, data: Path, task: str, seed: int) -> dict[str, Any]:
    given, test = tasks.draw(data, task, seed)
    rare, wording = tasks.YES_OR_NO[task][1], WORDINGS[form][list(tasks.YES_OR_NO).index(task)]
    definitions = given.definitions | {rare: wording.format(given.definitions[rare])}
    model = peers.train_recipe(replace(given, definitions=definitions), "fast", defined=True)
    return peers.figures(model, given, test[:N_TEST_ROWS])


if __name__ == "__main__":
    options = common.make_parser(__doc__, list(WORDINGS)).parse_args()
    reuse_features()
    for name, task_name, number in product(options.only, tasks.YES_OR_NO, (1, 2, 3)):
        arguments = name, options.data, task_name, number
        common.measure_once("wordings", f"{task_name} {name} {number}", measure, *arguments)
