"""Weighing the prompts' view against the embeddings', on the rows that the runs left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from handful.quality.calibration import PRIOR_WEIGHTS, cross_fitted_probabilities, fit_weights
from handful.quality.estimate import Estimate, Suspect, find_suspects
from handful.quality.metrics import count_confusion
from handful.records import Floats, Label
from handful.training.head import EmbeddingView, Heads
from handful.training.trainer import Trainer

_NEGLIGIBLE_WEIGHT = 0.05


@dataclass(frozen=True)
class Blend:
    """Class logits are the prompts' times their weight, plus the embeddings' times theirs."""

    prompt_weight: float = 1.0
    embedding_weight: float = 0.0
    view: EmbeddingView | None = None

    def logits(self, of_prompts: Floats, of_embeddings: Floats | None) -> Floats:
        logits = self.prompt_weight * of_prompts
        return logits if of_embeddings is None else logits + self.embedding_weight * of_embeddings


def blend_views(
    trainer: Trainer, heads: Heads | None, labels: Sequence[Label]
) -> tuple[Blend, Estimate | None, list[Suspect]]:
    """After ``trainer`` has trained."""
    rows = np.array(sorted(trainer.held_out), dtype=int)
    targets, folds = np.array(trainer.targets)[rows], np.array(trainer.folds)
    estimate, suspects = None, []
    weights = list(PRIOR_WEIGHTS) if heads else [1.0]
    if len(set(targets)) > 1:
        views = [torch.stack([torch.stack(trainer.held_out[row]).mean(0) for row in rows]).numpy()]
        if heads:
            views.append(heads.held_out_logits(rows, folds))
        logits = np.stack(views, axis=1).astype(float)
        weights = fit_weights(logits, targets).tolist()
        probabilities = cross_fitted_probabilities(logits, targets, folds[rows])
        confusion = count_confusion(targets, probabilities.argmax(1), len(labels))
        estimate = Estimate(labels, confusion.tolist())
        suspects = find_suspects(probabilities, targets, rows, labels)
    if heads and weights[1] > _NEGLIGIBLE_WEIGHT:
        return Blend(weights[0], weights[1], heads.view()), estimate, suspects
    return Blend(weights[0]), estimate, suspects
