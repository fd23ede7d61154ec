"""How a student's logits become answers: a softmax for one label a text, sigmoids for several."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from handful.model.decision import Decision
from handful.records import Floats

_SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Scoring:
    problem_type: str  # transformers' name for it
    as_logits: Callable[[Floats], Floats]  # from probabilities
    log_chances: Callable[[Tensor], Tensor]  # of each class, or of each one's yes and then its no
    # For the model card: the rule in words, the pipeline's argument, and the code that applies it.
    rule: str
    top_k: str
    code: str


def _log(probabilities: Floats) -> Floats:
    return np.asarray(np.log(probabilities + _SMALLEST_PROBABILITY))


_SOFTMAX = Scoring(
    "single_label_classification",
    as_logits=lambda chances: _log(chances) - _log(chances).mean(1, keepdims=True),
    log_chances=lambda logits: logits.log_softmax(1),
    rule="",
    top_k="",
    code="odds = np.exp(logits - logits.max())\n"
    "print(labels[str(logits.argmax())], odds.max() / odds.sum())",
)
_SIGMOIDS = Scoring(
    "multi_label_classification",
    as_logits=lambda chances: _log(chances) - _log(1 - chances),
    log_chances=lambda logits: logsigmoid(torch.cat([logits, -logits], dim=1)),
    rule=" A text has every label whose score is 0.5 or more, which may be none.",
    top_k=", top_k=None",
    code="for index in np.flatnonzero(logits >= 0):\n"
    "    print(labels[str(index)], 1 / (1 + np.exp(-logits[index])))",
)


def scoring_of(decision: Decision) -> Scoring:
    return _SIGMOIDS if decision.multi_label else _SOFTMAX
