"""A few runs on a real model, which is downloaded once."""

import csv
from pathlib import Path

import numpy as np
import pytest

import handful
from benchmarks.baseline import Baseline
from handful.backbones.devices import pick_device
from handful.backbones.entailment import Entailment
from handful.backbones.pretrained import load_masked_lm
from handful.defaults import ENTAILMENT, SMALL_ENCODER
from handful.selection.scoring import zero_shot_scorer
from handful.tables import read_task

pytestmark = pytest.mark.pretrained

MODEL = "distilbert/distilroberta-base"
EXAMPLES = Path(__file__).parents[1] / "examples"


def column(file, name):
    with (EXAMPLES / file).open(encoding="utf-8", newline="") as lines:
        return np.array([row[name] for row in csv.DictReader(lines)])


def test_scores_equal_plain_transformers():
    prompts, words = ["{text} It was {mask}.", "[Topic: {mask}] {text}"], ["great", "terrible"]
    texts = column("test.csv", "text")[:12].tolist()
    lm = load_masked_lm(MODEL, pick_device("cpu"))
    scorer = zero_shot_scorer(lm, read_task({"prompts": prompts, "labels": words}))
    logits = scorer.score([{"text": text} for text in texts], with_features=False)[0]
    assert lm.route == "packed"
    np.testing.assert_allclose(logits, Baseline(MODEL, prompts, words).score(texts), atol=1e-4)


@pytest.mark.parametrize("as_codes", [False, True])
def test_the_bundled_example_is_learned(as_codes):
    texts, answers = column("messages.csv", "text"), column("answers.csv", "label")
    truths, names = column("test.csv", "label"), np.unique(answers)
    if as_codes:
        answers, truths = (np.searchsorted(names, each) for each in (answers, truths))
    rows = handful.select(texts, np.unique(answers), model=MODEL, candidates=80)
    settings = {"ready_made_prompts": 1, "encoder": SMALL_ENCODER}
    classifier = handful.Classifier(model=MODEL, settings=settings).fit(texts[rows], answers[rows])
    assert classifier.score(column("test.csv", "text"), truths) > 0.8
    assert classifier.estimate_["beats_guessing"]


@pytest.mark.slow
def test_the_default_entailment_model_in_int8_gives_nearly_its_stock_verdicts():
    pairs = [(text, "The writer asks for a refund.") for text in column("test.csv", "text")[:8]]
    entailment = Entailment.named(ENTAILMENT, pick_device("cpu"))
    inputs = entailment.tokenizer(
        *map(list, zip(*pairs, strict=True)), padding=True, return_tensors="pt"
    )
    true, false = entailment.model(**inputs).logits.detach().T  # before the first read rounds it
    verdicts = entailment.compute(pairs)[:, -2]
    np.testing.assert_allclose(verdicts, true - false, atol=0.4)
    np.testing.assert_allclose([entailment.compute([x])[0, -2] for x in pairs], verdicts, atol=1e-4)
