"""SetFit as its paper trains it. Needs `pip install setfit`."""

import tempfile
from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from transformers import TrainerCallback

from benchmarks import scores, tasks

ENGLISH = "sentence-transformers/paraphrase-mpnet-base-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ITERATIONS = 20  # its default, all pairs, takes hours on 77 classes
BATCH_SIZE = 16
MAX_STEPS_SEVERAL_LABELS = 300
MAX_LENGTH = 128  # in training: whole patients' answers take over 20 GB


def count_steps(given: tasks.Given) -> int:
    steps = -(-2 * ITERATIONS * len(given.texts) // BATCH_SIZE)
    return min(steps, MAX_STEPS_SEVERAL_LABELS) if given.task in tasks.SEVERAL_LABELS else steps


def train(
    given: tasks.Given,
    steps: int | None = None,
    *,
    stock: bool = False,
    after_step: Callable[[], None] = lambda: None,
) -> Any:
    """Times are taken on the ``stock`` model. The other is faster, and differs by rounding."""
    model = SetFitModel.from_pretrained(
        MULTILINGUAL if given.task in tasks.LANGUAGES else ENGLISH,
        multi_target_strategy="one-vs-rest" if given.task in tasks.SEVERAL_LABELS else None,
        device="cpu",
    )
    if not stock:
        skip_padding(model.model_body[0].auto_model)
        if torch.cpu.get_capabilities().get("avx512_bf16"):
            train_in_bfloat16(model.model_body[0].auto_model)

    class AfterStep(TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            after_step()

    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            scratch,
            batch_size=BATCH_SIZE,
            num_iterations=ITERATIONS,
            max_steps=steps or count_steps(given),
            max_length=MAX_LENGTH,
            save_strategy="no",
            report_to="none",
        )
        targets = list(scores.targets(given, given.labels))
        rows = Dataset.from_dict({"text": given.texts, "label": targets})
        Trainer(model, args=arguments, train_dataset=rows, callbacks=[AfterStep()]).train()
    return model


def skip_padding(encoder: Any) -> None:
    """Has the linear layers leave out padding, which attention and pooling ignore anyway."""
    real = torch.empty(0)

    def remember(_: Any, inputs: tuple[Any, ...]) -> None:
        nonlocal real
        real = inputs[0] != encoder.config.pad_token_id

    def spread(_: Any, __: Any, rows: torch.Tensor) -> torch.Tensor:
        return rows.new_zeros(*real.shape, rows.shape[1]).index_put_((real,), rows)

    encoder.get_input_embeddings().register_forward_pre_hook(remember)
    for layer in encoder.encoder.layer:
        for part in layer.attention.modules():
            if isinstance(part, torch.nn.Linear):
                part.register_forward_pre_hook(lambda _, inputs: inputs[0][real])
                part.register_forward_hook(spread)
        layer.intermediate.register_forward_pre_hook(lambda _, inputs: inputs[0][real])
        layer.output.register_forward_pre_hook(lambda _, inputs: (inputs[0], inputs[1][real]))
        layer.output.register_forward_hook(spread)


def train_in_bfloat16(encoder: Any) -> None:
    """Mixed precision, which SetFit itself offers on GPUs only. It predicts in float32."""
    forward = encoder.forward

    @wraps(forward)
    def mixed(*arguments: Any, **options: Any) -> Any:
        with torch.autocast("cpu", torch.bfloat16, enabled=encoder.training):
            return forward(*arguments, **options)

    encoder.forward = mixed
