"""Distilling a teacher's probabilities into a plain sequence classifier."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from sklearn.linear_model import RidgeCV
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers import AutoModelForSequenceClassification, get_linear_schedule_with_warmup

from handful._util.parts import in_parts
from handful._util.progress import track
from handful.backbones.devices import fast_products, mixed_precision, seeded
from handful.backbones.families import max_positions
from handful.backbones.pretrained import load_pretrained
from handful.backbones.weights import save_pretrained
from handful.errors import HandfulError
from handful.export.scoring import Scoring, scoring_of
from handful.model.decision import Decision
from handful.records import Floats, Record
from handful.storage.exported import segments

_TEMPERATURE = 2
_LEARNING_RATE = 1e-4
_BATCH_SIZE = 32
_EPOCHS = 3
# A small pool is passed over more often, to make up this many steps.
_MIN_STEPS, _MAX_EPOCHS = 150, 15
_BATCHES_SORTED_TOGETHER = 16
_MAX_ROWS_TO_START_FROM = 2000
_MAX_BYTES = 2e9  # an ONNX file is one protocol buffer


@dataclass(frozen=True)
class Student:
    model: Any
    tokenizer: Any
    fields: Sequence[str]
    max_length: int
    scoring: Scoring

    @classmethod
    def load(
        cls,
        name: str,
        decision: Decision,
        fields: Sequence[str],
        max_length: int,
        device: torch.device,
        seed: int,
    ) -> Self:
        labels, scoring = decision.labels, scoring_of(decision)
        with seeded(device, seed):
            model, tokenizer, _ = load_pretrained(
                AutoModelForSequenceClassification,
                name,
                id2label=dict(enumerate(map(str, labels))),
                label2id={str(label): index for index, label in enumerate(labels)},
                problem_type=scoring.problem_type,
                ignore_mismatched_sizes=True,
            )
        if problem := _problem_with(model, tokenizer):
            raise HandfulError(f"{name} {problem}. Choose another --student.")
        max_length = max_positions(model, tokenizer, max_length)
        return cls(model.to(device).eval(), tokenizer, fields, max_length, scoring)

    @fast_products()
    def learn(self, records: Sequence[Record], probabilities: Floats, seed: int) -> None:
        rows, of_teacher = self._encode(records), self.scoring.as_logits(probabilities)
        goals = self.scoring.log_chances(torch.tensor(of_teacher / _TEMPERATURE).float()).exp()
        self._start_from_a_linear_fit(rows, of_teacher)
        per_epoch = math.ceil(len(rows) / _BATCH_SIZE)
        n_epochs = min(max(_EPOCHS, math.ceil(_MIN_STEPS / per_epoch)), _MAX_EPOCHS)
        n_steps, generator = n_epochs * per_epoch, np.random.default_rng(seed)
        # Left to learn, the rows that differ from the public model's would list the texts' words.
        self.model.get_input_embeddings().requires_grad_(False)
        optimizer = torch.optim.AdamW(self.model.parameters(), _LEARNING_RATE, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, n_steps // 10, n_steps)
        device = self.model.device
        self.model.train()
        with seeded(device, seed), track("Teaching the student", n_steps) as advance:
            for batch in (b for _ in range(n_epochs) for b in _batches(rows, generator)):
                with mixed_precision(device, on_cpu=True):
                    logits = self._forward([rows[row] for row in batch])
                log_chances = self.scoring.log_chances(logits.float() / _TEMPERATURE)
                terms = goals[batch].to(device) * log_chances
                (-(_TEMPERATURE**2) * terms.sum(1).mean()).backward()
                if not nn.utils.clip_grad_norm_(self.model.parameters(), 1.0).isfinite():
                    raise HandfulError("The student's training diverged. Choose another --student.")
                optimizer.step()
                schedule.step()
                optimizer.zero_grad()
                advance(1)
        self.model.eval()

    @torch.no_grad()
    def calibrate(self, records: Sequence[Record], probabilities: Floats) -> Floats:
        """Scale the logits of rows not learned from to be as sure as warranted; return them."""
        logits = self._logits(self._encode(records)).double()
        goals = self.scoring.log_chances(torch.tensor(self.scoring.as_logits(probabilities))).exp()
        scale = minimize_scalar(
            lambda scale: -float((goals * self.scoring.log_chances(scale * logits)).sum()),
            bounds=(0.25, 4),
        ).x
        for weight in self._output_layer().parameters():
            weight.mul_(scale)
        return np.asarray(scale * logits.numpy())

    @torch.no_grad()
    def embed(self, records: Sequence[Record]) -> Floats:
        rows, parts = self._encode(records), []
        order = sorted(range(len(rows)), key=lambda row: len(rows[row]["input_ids"]))
        for batch in in_parts(order, _BATCH_SIZE):
            inputs = self._padded([rows[row] for row in batch])
            parts.append(logits_and_embeddings(self.model, inputs)[1].cpu())
        return np.asarray(torch.cat(parts).double().numpy()[np.argsort(order)])

    def save(self, folder: Path) -> None:
        """Write the model, and a tokenizer that cuts and reads texts as in training."""
        self.tokenizer.model_max_length = self.max_length
        self.tokenizer.split_special_tokens = self.tokenizer.init_kwargs["split_special_tokens"] = (
            True
        )
        self.tokenizer.backend_tokenizer.enable_truncation(self.max_length)
        self.tokenizer.backend_tokenizer.no_padding()
        save_pretrained(self.model, self.tokenizer, folder)
        # text-embeddings-inference takes the length from this file alone.
        length = {"max_seq_length": self.max_length, "do_lower_case": False}
        (folder / "sentence_bert_config.json").write_text(json.dumps(length))

    @torch.no_grad()
    def _start_from_a_linear_fit(self, rows: Sequence[dict[str, list[int]]], goals: Floats) -> None:
        """A random output layer would spend the few steps there are on undoing itself."""
        layer, rows, inputs = self._output_layer(), rows[:_MAX_ROWS_TO_START_FROM], []
        order = sorted(range(len(rows)), key=lambda row: len(rows[row]["input_ids"]))
        with layer.register_forward_pre_hook(lambda _, given: inputs.append(given[0].cpu())):
            self._logits([rows[row] for row in order])
        if (features := torch.cat(inputs)).ndim == 2 and layer.bias is not None:
            ridge = RidgeCV(np.logspace(-1, 3, 9)).fit(features.double().numpy(), goals[order])
            layer.weight.copy_(torch.tensor(ridge.coef_))
            layer.bias.copy_(torch.tensor(ridge.intercept_))

    def _output_layer(self) -> nn.Linear:
        return [module for module in self.model.modules() if isinstance(module, nn.Linear)][-1]

    def _encode(self, records: Sequence[Record]) -> list[dict[str, list[int]]]:
        cutter = self.tokenizer.backend_tokenizer
        cutter.enable_truncation(self.max_length)
        cutter.no_padding()
        inputs, _, _ = segments(records, self.fields, cutter, whole_text=True)
        columns = self.tokenizer(
            inputs, truncation=True, max_length=self.max_length, split_special_tokens=True
        )
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _logits(self, rows: Sequence[dict[str, list[int]]]) -> Tensor:
        return torch.cat([self._forward(batch).cpu() for batch in in_parts(rows, _BATCH_SIZE)])

    def _forward(self, rows: Sequence[dict[str, list[int]]]) -> Tensor:
        logits: Tensor = self.model(**self._padded(rows)).logits
        return logits

    def _padded(self, rows: Sequence[dict[str, list[int]]]) -> dict[str, Tensor]:
        inputs = self.tokenizer.pad(list(rows), return_tensors="pt", verbose=False)
        return dict(inputs.to(self.model.device))


def logits_and_embeddings(model: Any, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """An embedding is the mean of the last layer's tokens, at unit length."""
    outputs = model(**inputs, output_hidden_states=True)
    tokens = outputs.hidden_states[-1] * inputs["attention_mask"][..., None]
    return outputs.logits, normalize(tokens.sum(1))


def _problem_with(model: Any, tokenizer: Any) -> str | None:
    if model.config.is_encoder_decoder:
        return "is no plain encoder"
    if (size := 4 * model.num_parameters()) > _MAX_BYTES:
        return f"has {size / 1e9:.1f} GB of weights, and an ONNX file holds {_MAX_BYTES / 1e9:g}"
    if not tokenizer.is_fast or tokenizer.pad_token_id is None:
        return "has no fast tokenizer that pads"
    return None


def _batches(
    rows: Sequence[dict[str, list[int]]], generator: np.random.Generator
) -> Iterator[list[int]]:
    """One epoch in random order, with rows of like length together to save padding."""
    order, span = generator.permutation(len(rows)).tolist(), _BATCH_SIZE * _BATCHES_SORTED_TOGETHER
    for start in range(0, len(order), span):
        part = sorted(order[start : start + span], key=lambda row: len(rows[row]["input_ids"]))
        for first in generator.permutation(range(0, len(part), _BATCH_SIZE)):
            yield part[first : first + _BATCH_SIZE]
