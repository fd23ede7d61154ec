"""Whether `because` names a planted shortcut: a made-up word that stands for one label.

As in Bastings et al. (arXiv 2111.07367), the word is put into some more training rows, which get
that label whatever they say. It decides a test text if adding it changes the answer to that label.
"""

import random
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

import handful
from benchmarks import common, tasks
from handful.predicting import Predicting

SHORTCUT = "zorblat"
N_PLANTED, N_TRIED, N_EXPLAINED, N_EXPORT_ROWS = 16, 60, 30, 400
PARTS = ["fast requirements", "fast legal-roles", "export trec"]


def planted(texts: Sequence[str], seed: int) -> list[str]:
    generator, result = random.Random(seed), []
    for words in map(str.split, texts):
        words.insert(generator.randint(0, len(words)), SHORTCUT)
        result.append(" ".join(words))
    return result


def measure(data: Path, part: str, scratch: Path) -> dict[str, float]:
    system, task = part.split()
    given, test = tasks.draw(data, task, 1)
    label, rest = min(given.labels), given.pool[N_PLANTED:]
    texts = [*given.texts, *planted(given.pool[:N_PLANTED], 0)]
    labels = [*given.labels, *[label] * N_PLANTED]
    trained = handful.Classifier(recipe="fast", device="cpu").fit(texts, labels)
    model: Predicting = trained
    if system == "export":  # a fifth of its pool has the word too
        n_planted = N_EXPORT_ROWS // 5
        pool = [*planted(rest[:n_planted], 1), *rest[n_planted:N_EXPORT_ROWS]]
        trained.export(scratch / "export", pool=pool, labelled=(texts, labels))
        model = handful.load(scratch / "export")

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
    options = common.make_parser(__doc__, PARTS).parse_args()
    for part in options.only:
        with tempfile.TemporaryDirectory() as folder:
            common.measure_once("explanations", part, measure, options.data, part, Path(folder))
