"""Whether `because` names a planted shortcut: a made-up word that stands for one label.

As in Bastings et al. (arXiv 2111.07367), the word is put into some more training rows, which get
that label whatever they say. It decides a test text if adding it changes the answer to that label.
"""

import random
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import handful
from benchmarks import common, tasks

SHORTCUT = "zorblat"
N_PLANTED, N_TRIED, N_EXPLAINED = 16, 60, 30
TASKS = ["requirements", "legal-roles"]


def planted(texts: Sequence[str], seed: int) -> list[str]:
    generator, result = random.Random(seed), []
    for words in map(str.split, texts):
        words.insert(generator.randint(0, len(words)), SHORTCUT)
        result.append(" ".join(words))
    return result


def measure(data: Path, task: str) -> dict[str, float]:
    given, test = tasks.draw(data, task, 1)
    label = min(given.labels)
    texts = [*given.texts, *planted(given.pool[:N_PLANTED], 0)]
    labels = [*given.labels, *[label] * N_PLANTED]
    model = handful.Classifier(recipe="fast", device="cpu").fit(texts, labels)

    plain = tasks.texts(test[:N_TRIED])
    with_word = planted(plain, 2)
    answers = zip(with_word, model.predict(plain), model.predict(with_word), strict=True)
    decided = [text for text, before, after in answers if before != after == label][:N_EXPLAINED]
    found = [each["because"] for each in model.explain(decided)]
    return {
        "texts": len(decided),
        "words a text": round(mean(len(text.split()) for text in decided), 1),
        "words named": round(mean(map(len, found)), 1),
        "named, %": round(100 * mean(SHORTCUT in words for words in found), 1),
        "first, %": round(100 * mean(words[:1] == [SHORTCUT] for words in found), 1),
    }


if __name__ == "__main__":
    options = common.make_parser(__doc__, TASKS).parse_args()
    for task in options.only:
        common.measure_once("explanations", f"fast {task}", measure, options.data, task)
