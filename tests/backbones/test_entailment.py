import numpy as np
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from handful import HandfulError
from handful.backbones.entailment import Entailment
from tests.tiny import LABELS, SUBJECTS, TEXTS

CPU = torch.device("cpu")
PAIRS = [(text, f"is about {name}.") for text in TEXTS for name in SUBJECTS]


def test_verdicts_are_the_stock_models_log_odds(tiny_entailment):
    pairs = [*PAIRS[::7], (" ".join(TEXTS[:12]), "is about food.")]
    model = AutoModelForSequenceClassification.from_pretrained(tiny_entailment)
    tokenizer = AutoTokenizer.from_pretrained(tiny_entailment)
    logits = torch.cat([model(**tokenizer(*x, return_tensors="pt")).logits for x in pairs]).detach()
    entailment = Entailment.named(tiny_entailment, CPU)
    verdicts = entailment.read(pairs)[0][-1][:, 0]
    assert type(entailment._forward).__name__ == "Deberta"
    np.testing.assert_allclose(verdicts, logits[:, 0] - logits[:, 1], atol=1e-4)


def test_the_true_statement_gets_the_highest_verdict(tiny_entailment):
    verdicts = Entailment.named(tiny_entailment, CPU).embed(PAIRS).reshape(len(TEXTS), -1)
    assert [list(SUBJECTS)[each] for each in verdicts.argmax(1)] == LABELS


def test_a_model_without_the_class_entailment_is_refused(tiny):
    with pytest.raises(HandfulError, match="is no entailment model"):
        Entailment.named(tiny(), CPU)
