"""Votes for label words on a model that does not train, over 20 training sets: LPLM's Figure 3.

Each row is read once, and its features at the mask are kept in studies/.work.
"""

import argparse
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

import torch
from torch import Tensor

from handful.backbones.masked_lm import MaskedLM
from handful.backbones.pretrained import load_masked_lm
from handful.backbones.trunk_cache import map_clozes
from handful.defaults import MAX_LENGTH
from handful.study.markdown import render_tables
from handful.study.plots import sweep_figure
from handful.study.summary import Row
from handful.tables import read_task
from handful.task import Task
from handful.task.prompts import Prompt
from handful.verbalizers.base import Words
from handful.verbalizers.contrast import contrast, share_of_vote
from handful.verbalizers.lplm import vote
from handful.verbalizers.manual import manual_words
from handful.verbalizers.words import WordVerbalizer

HERE = Path(__file__).parent
N_SETS = 20
ROWS_PER_CLASS = (1, 4, 16)
TOP_KS = (1, 5, 10, 50, 100, 500, 1000)
USUAL_K = 50
TEST_ROWS = 300
FEWEST_POOL_ROWS_OF_A_CLASS = 24


@dataclass(frozen=True)
class Case:
    task: str
    model: str = "FacebookAI/roberta-base"
    prompt: str | None = None
    pool_rows: int = 240


PARTS = {
    "frozen-vote": {name: Case(name) for name in ("agnews", "sst2", "trec")},
    "frozen-gap": {
        "agnews": Case("agnews"),
        "spaced": Case("agnews", prompt="[ Category : {mask} ] {text}", pool_rows=0),
        "unspaced": Case("agnews", prompt="[Category: {mask}] {text}", pool_rows=0),
        "large": Case("agnews", model="FacebookAI/roberta-large", pool_rows=0),
    },
}


@cache
def load(model: str) -> MaskedLM:
    return load_masked_lm(model, torch.device("cpu"))


def sample(file: Path, case: Case) -> list[dict[str, str]]:
    rows = [json.loads(line) for line in file.read_bytes().splitlines()]
    random.Random(0).shuffle(rows)
    if file.stem == "test":
        return rows[:TEST_ROWS]
    seen: Counter[str] = Counter()
    kept = []
    for place, row in enumerate(rows):
        seen[row["label"]] += 1
        if place < case.pool_rows or seen[row["label"]] <= FEWEST_POOL_ROWS_OF_A_CLASS:
            kept.append(row)
    return kept


def read(data: Path, name: str, case: Case, task: Task, part: str) -> tuple[Tensor, Tensor]:
    """The vocabulary's logits for the rows of "pool" or "test", and the rows' classes."""
    lm, file = load(case.model), HERE / ".work" / f"{name}-{part}.pt"
    if not file.exists():
        rows = sample(data / case.task / f"{part}.jsonl", case)
        maker = lm.cloze_maker([Prompt(case.prompt)] if case.prompt else task.prompts, MAX_LENGTH)
        clozes = [cloze for (cloze,) in maker.encode([{"text": row["text"]} for row in rows])]
        classes = torch.tensor([task.labels.index(row["label"]) for row in rows])
        file.parent.mkdir(exist_ok=True)
        torch.save([map_clozes(lm, clozes, lm.features), classes], file)
    features, classes = torch.load(file)
    return lm.word_logits(features), classes


def verbalizers(
    lm: MaskedLM, logits: Tensor, classes: Tensor, manual: list[Words]
) -> Iterator[tuple[str, int | None, WordVerbalizer]]:
    """Each method's name, its number of words where that is swept, and what it elects."""
    ballots, voters = [(logits, classes)], range(len(manual))

    def centred(words: list[Words]) -> WordVerbalizer:
        return WordVerbalizer(words, offsets=WordVerbalizer(words).prior_offsets(lm, ballots))

    for top_k in TOP_KS:
        elected = [words for _, words in sorted(vote(lm, ballots, voters, top_k).items())]
        yield "lplm", top_k, WordVerbalizer(elected)
        yield "lplm on probabilities", top_k, WordVerbalizer(elected, "probabilities")
        if top_k == USUAL_K:
            yield "lplm, prior corrected", None, centred(elected)
        nameless = contrast(lm, ballots, manual, dict.fromkeys(voters, 1), top_k)
        yield "contrast, no names", top_k, centred(nameless)
    yield "manual", None, WordVerbalizer(manual)
    yield "manual, prior corrected", None, centred(manual)
    shares = dict.fromkeys(voters, share_of_vote(len(classes) // len(manual)))
    yield "contrast", None, centred(contrast(lm, ballots, manual, shares, USUAL_K))


def measure(data: Path, name: str, case: Case) -> Iterator[Row]:
    task = read_task(HERE / "tasks" / "lplm" / f"{case.task}.toml").sorted()
    (pool, classes), (test, truths) = (read(data, name, case, task, p) for p in ("pool", "test"))
    lm = replace(load(case.model), route="logits")
    manual = manual_words(lm.tokenizer, task).words
    rows_of = [(classes == each).nonzero()[:, 0].tolist() for each in range(len(manual))]
    for count, number in product(ROWS_PER_CLASS, range(N_SETS)):
        generator = random.Random(1000 + number)
        rows = [row for own in rows_of for row in generator.sample(own, count)]
        for method, top_k, verbalizer in verbalizers(lm, pool[rows], classes[rows], manual):
            yield {
                "task": name,
                "sets": f"K = {count}",
                "set": number,
                "method": f"{method}, k = {top_k}" if top_k else method,
                "sweep": top_k and (method, "words a class, k", top_k),
                "measures": {},
                "accuracy": float((verbalizer(lm, test).argmax(1) == truths).float().mean()),
            }


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=HERE / "data")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    for part in arguments.only:
        folder, rows = HERE / "claims" / "results" / part, list[Row]()
        folder.mkdir(exist_ok=True)
        for name, case in PARTS[part].items():
            rows += measure(arguments.data, name, case)
            # The tables' gains are over their first row.
            ordered = sorted(rows, key=lambda row: row["method"] != f"lplm, k = {USUAL_K}")
            tables = render_tables("Votes on a frozen model", ordered, len(rows))
            (folder / "tables.md").write_text(tables, encoding="utf-8")
        drawn = ("lplm, k", "contrast, no names")
        figure = sweep_figure([row for row in rows if row["method"].startswith(drawn)])
        assert figure
        figure.savefig(folder / "sweep.png", dpi=80)


if __name__ == "__main__":
    main()
