"""Makes frozen/43873e1/ with that release. Run it against that commit only:

git worktree add ../release 43873e1
PYTHONPATH=../release/src:../release python tests/release/freeze_43873e1.py
"""

import csv
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import observing
import torch
from freeze import BLENDED, ENCODER, FAST, MODEL, write
from observing import FROZEN
from transformers import AutoTokenizer, T5Config, T5ForConditionalGeneration

import handful
from tests import tiny

HERE = Path("43873e1")
ROWS = json.loads((FROZEN / "rows.json").read_bytes())
# Digits are in the n-grams of this release, and in no later one's.
QUESTIONS = [*ROWS["questions"], "cat 4831", "rain again on 12/03", "N/A", "no comment"]
NUMBERED = [f"{text} {4831 * row}" for row, text in enumerate(tiny.TEXTS)]
DESCRIBED = {name: {"description": " or ".join(own)} for name, own in tiny.SUBJECTS.items()}
LABEL_OF = {subject: label for label, own in tiny.SUBJECTS.items() for subject in own}


def make_t5(folder):
    tokenizer = AutoTokenizer.from_pretrained(ENCODER)
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 2, "num_heads": 2}
    torch.manual_seed(0)
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=1, **sizes)
    for part in (T5ForConditionalGeneration(config), tokenizer):
        part.save_pretrained(folder)
    return str(folder)


def train_all(scratch):
    def fast(settings=FAST, **arguments):
        return handful.Classifier(recipe="fast", settings=settings, device="cpu", **arguments)

    task = {"labels": DESCRIBED, "ignore": ["no comment"]}
    blended = handful.Classifier(model=MODEL, task=task, settings=BLENDED, device="cpu")
    several = list(tiny.SEVERAL), list(tiny.SEVERAL.values())
    matrix = [[int(name in given) for name in tiny.SUBJECTS] for given in several[1]]
    pairs, pool = (ROWS["pairs"], tiny.LABELS), ROWS["pool"]
    yes_or_no = ["animal"] * 12 + ["not animal"] * 24
    return {
        "default-pool": blended.fit(NUMBERED, tiny.LABELS, pool=pool),
        "thresholds": fast().fit(NUMBERED, tiny.LABELS),
        "x-or-not-x": fast().fit(NUMBERED, yes_or_no),
        "reader": fast(FAST | {"reader": make_t5(scratch / "t5")}).fit(tiny.TEXTS, tiny.LABELS),
        "pairs": fast().fit(*pairs),
        "several-labels": fast().fit(*several, pool=pool),
        "matrix": fast(labels=list(tiny.SUBJECTS)).fit(several[0], matrix),
        "no-labels": fast(task={"labels": DESCRIBED}).fit([], [], pool=pool),
    }


def freeze(scratch):
    models = train_all(scratch)
    for name, classifier in models.items():
        classifier.save(HERE / name, force=True)
    with (audit := scratch / "audit.csv").open("w", newline="") as file:
        texts = [f"{text}{end}" for text in ROWS["pool"] for end in ("", " today")]
        rows = [(text, LABEL_OF[text.split()[1]]) for text in texts]
        csv.writer(file).writerows([("text", "label"), *rows])
    observing.command("evaluate", HERE / "thresholds", audit, "--precision=0.8", "--save")
    exports = {"export": "default-pool", "export-several-labels": "several-labels"}
    for name, source in exports.items():
        flags = [f"--pool={audit}", f"--student={ENCODER}", f"--output={HERE / name}", "--force"]
        observing.command("export", HERE / source, *flags)
    answers = {}
    for name in [*models, *exports]:
        questions = ROWS["pair_questions"] if name == "pairs" else QUESTIONS
        seen = observing.decisions(handful.load(HERE / name), questions)
        answers[name] = {"questions": questions, "expected": seen}
    write(HERE / "answers", answers)


if __name__ == "__main__":
    torch.set_num_threads(1)
    os.chdir(FROZEN)  # so that the models record relative paths
    HERE.mkdir(exist_ok=True)
    with TemporaryDirectory() as folder:
        freeze(Path(folder))
