"""Novelty for an export: the teacher's method, on the student's own states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from handful.export.student import Student, logits_and_embeddings
from handful.model.novelty import Novelty, bandwidth, familiarity
from handful.records import Floats, Mask, Record
from handful.training.novelty import LEVELS, centroids
from handful.training.ridge import fit_ridge

_MAX_ROWS = 2000


def distil_novelty(
    student: Student,
    records: Sequence[Record],
    chosen: Mask,
    of_teacher: Floats,
    seen: Mask,
    n_checked: int,
) -> Novelty | None:
    """Fit the student's novelty to the teacher's ``chosen`` classes and novelty of each row.

    The student has not learned from the first ``n_checked`` rows. On those it gets the teacher's
    spread of novelty, so a pool's own novel texts do not come to pass for ordinary ones.
    """
    checked, learned = slice(n_checked), slice(n_checked, n_checked + _MAX_ROWS)
    targets = chosen[learned] * (1 - of_teacher[learned, None])
    if not (targets > 0).any():
        return None
    targets, embeddings = targets[:, targets.any(0)], student.embed(records[: learned.stop])
    head = fit_ridge(embeddings[learned], targets, np.ones(len(targets)))
    centres = centroids(embeddings[learned], targets)
    familiar = familiarity(head(embeddings[checked]), embeddings[checked], centres)
    # The teacher knows its training rows too well. They are ordinary, and so evenly spread.
    below = np.where(seen[checked, None], LEVELS, of_teacher[checked, None] > 1 - LEVELS)
    weight = head.weight.reshape(len(centres), -1)
    return Novelty(weight, head.bias, centres, np.quantile(familiar, below.mean(0)))


class WithNovelty(nn.Module):
    """A stock classifier with novelty as a second output, to be written as one ONNX graph."""

    def __init__(self, model: Any, novelty: Novelty) -> None:
        super().__init__()
        self.model, self.bandwidth = model, bandwidth(novelty.quantiles)
        # Between vectors of unit length, the squared distance is linear too.
        bias = novelty.bias - 1 - (novelty.centroids**2).sum(1)
        self.weight = nn.Buffer(torch.tensor(novelty.weight + 2 * novelty.centroids).float())
        self.bias = nn.Buffer(torch.tensor(bias).float())
        self.quantiles = nn.Buffer(torch.tensor(novelty.quantiles).float())

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
        inputs |= {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        logits, embeddings = logits_and_embeddings(self.model, inputs)
        familiar = nn.functional.linear(embeddings, self.weight, self.bias).amax(1, keepdim=True)
        return logits, ((self.quantiles - familiar) / self.bandwidth).sigmoid().mean(1)
