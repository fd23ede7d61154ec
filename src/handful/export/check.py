"""How an ONNX file compares with its teacher, on rows that it did not learn from."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from handful.errors import HandfulError
from handful.model.decision import Decision
from handful.model.predictions import predict_rows
from handful.quality.intervals import expected_f1
from handful.records import Floats, Mask, Record
from handful.storage.exported import TOKENIZER, ExportedModel

# int8 must answer this share of rows as float32 does, and lose no more agreement than this.
MIN_INT8_AGREEMENT = 0.97
MAX_INT8_LOSS = 0.01
_MAX_ACCURACY_LOSS = 0.1


@dataclass(frozen=True)
class Check:
    file: Path
    precision: str
    chosen: Mask
    agreement: float
    texts_per_second: float


def check_learned(logits: Floats, teacher: Floats, decision: Decision, max_length: int) -> None:
    """Refuse a student that is plainly worse. To differ where the teacher is unsure is not."""
    chosen, of_teacher = map(decision.likeliest, (decision.probabilities(logits), teacher))
    loss = expected_f1(of_teacher, teacher) - expected_f1(chosen, teacher)
    if loss > _MAX_ACCURACY_LOSS:
        raise HandfulError(
            f"The student agrees with the model on only {_agreement(chosen, of_teacher):.0%} of "
            f"texts, which would cost about {100 * loss:.0f} points of "
            "accuracy (micro-F1), so it is not saved. It reads "
            f"at most {max_length} tokens of a text. Give a larger --pool or --max-rows, or "
            "another --student, or use the model as it is."
        )


def check_onnx(
    file: Path,
    precision: str,
    content: Mapping[str, Any],
    records: Sequence[Record],
    teacher: Floats,
) -> Check:
    model = ExportedModel(file, file.with_name(TOKENIZER), content)
    predict_rows(model, records[:4])  # the first calls are slow
    start = time.perf_counter()
    probabilities = predict_rows(model, records).probabilities
    speed = len(records) / (time.perf_counter() - start)
    chosen, of_teacher = map(model.decision.likeliest, (probabilities, teacher))
    return Check(file, precision, chosen, _agreement(chosen, of_teacher), speed)


def choose(exact: Check, int8: Check) -> Check:
    is_alike = _agreement(int8.chosen, exact.chosen) >= MIN_INT8_AGREEMENT
    return int8 if is_alike and int8.agreement >= exact.agreement - MAX_INT8_LOSS else exact


def _agreement(first: Mask, second: Mask) -> float:
    """A row counts by the share of its labels that both give (Dice), and fully if it has none."""
    n_labels = first.sum(1) + second.sum(1)
    return float(1 - np.mean((first != second).sum(1) / n_labels.clip(1)))
