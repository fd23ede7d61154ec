"""Frozen networks that turn a text into features, from their stock hidden states."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoModelForSeq2SeqLM

from handful.backbones.batches import padded_batches
from handful.backbones.clozes import frame, readable, tokenize
from handful.backbones.devices import arithmetic_of, fast_products, has_fast_int8
from handful.backbones.excerpts import shorten
from handful.backbones.families import max_positions
from handful.backbones.frozen import Frozen, Identity, digest
from handful.backbones.hub import locate
from handful.backbones.int8 import use_int8
from handful.backbones.pretrained import fingerprint_of, load_pretrained
from handful.backbones.sentence_steps import (
    SentenceSteps,
    declared_length,
    declared_prefix,
    mean_of_tokens,
)
from handful.backbones.weights import load_weights, save_pretrained, save_weights
from handful.defaults import ENCODER, MAX_LENGTH, MAX_WINDOWS
from handful.errors import HandfulError
from handful.records import Floats

Windows = tuple[tuple[int, ...], ...]
"""A text's token ids, in as many pieces as it takes."""

# A sentence encoder's last layer keeps the topic. Mood, tense and stance are in these.
_MIDDLE_DEPTHS = (1 / 2, 3 / 4)
_DECODER_DEPTHS = (2 / 3, 1)
_DENSE = "dense.safetensors"


@dataclass(frozen=True, eq=False)
class Reader(Frozen[str]):
    """A text's features are blocks of unit length: the mean of its tokens in each of ``layers``,
    the decoder's first state in each of ``decoder_layers``, and last its embedding.
    """

    model: Any
    tokenizer: Any
    max_length: int
    layers: tuple[int, ...] = ()
    decoder_layers: tuple[int, ...] = ()
    steps: SentenceSteps = field(default_factory=SentenceSteps)
    prefix: str = ""
    question: str = ""  # follows the text
    whole_text: bool = True
    int8: bool = False  # on a CPU where that is faster

    def __post_init__(self) -> None:
        if self._uses_int8:
            use_int8(self.model)

    @classmethod
    def of_encoder(
        cls,
        name: str,
        device: torch.device,
        max_length: int = MAX_LENGTH,
        whole_text: bool = True,
        int8: bool = True,
    ) -> Self:
        """A reader of its middle layers, and of its embedding as sentence-transformers gives it."""
        model, tokenizer = _load(AutoModel, name, device)
        folder = locate(name)
        try:
            steps, prefix = SentenceSteps.declared(folder, device), declared_prefix(folder)
            max_length = min(max_length, declared_length(folder) or max_length)
        except (KeyError, OSError, ValueError) as error:
            raise HandfulError(
                f"Cannot read texts with {name}: {error}. Use an encoder such as {ENCODER}."
            ) from error
        layers = _at_depths(_MIDDLE_DEPTHS, model.config.num_hidden_layers)
        max_length = max_positions(model, tokenizer, max_length)
        return cls(model, tokenizer, max_length, layers, (), steps, prefix, "", whole_text, int8)

    @classmethod
    def asked(
        cls, name: str, question: str, device: torch.device, max_length: int = MAX_LENGTH
    ) -> Self:
        """An instruction-tuned encoder-decoder, as it is about to answer ``question``."""
        model, tokenizer = _load(AutoModelForSeq2SeqLM, name, device)
        n_layers = getattr(model.config, "num_decoder_layers", model.config.num_hidden_layers)
        max_length = max_positions(model, tokenizer, max_length)
        layers = _at_depths(_DECODER_DEPTHS, n_layers)
        return cls(model, tokenizer, max_length, decoder_layers=layers, question=question)

    def save(self, folder: Path) -> dict[str, Any]:
        save_pretrained(self.model, self.tokenizer, folder)
        if self.steps.dense:
            save_weights(self.steps.dense, folder / _DENSE)
        return {
            "folder": folder.name,
            "max_length": self.max_length,
            "layers": self.layers,
            "decoder_layers": self.decoder_layers,
            "poolings": self.steps.poolings,
            "dense": self.steps.activations,
            "prefix": self.prefix,
            "question": self.question,
            "whole_text": self.whole_text,
            "int8": self.int8,
        }

    @classmethod
    def load(cls, parent: Path, entry: Mapping[str, Any], device: torch.device) -> Self:
        folder = parent / entry["folder"]
        dense = load_weights(folder / _DENSE, device) if entry["dense"] else {}
        return cls(
            *_load(AutoModelForSeq2SeqLM if entry["decoder_layers"] else AutoModel, folder, device),
            max_length=entry["max_length"],
            layers=tuple(entry["layers"]),
            decoder_layers=tuple(entry["decoder_layers"]),
            steps=SentenceSteps(tuple(entry["poolings"]), tuple(entry["dense"]), dense),
            prefix=entry["prefix"],
            question=entry["question"],
            whole_text=entry["whole_text"],
            int8=entry.get("int8", False),
        )

    @property
    def identity(self) -> Identity:
        arithmetic = arithmetic_of(self.model.device), self._uses_int8
        return Identity(digest(self._key, arithmetic), self._widths)

    @property
    def _uses_int8(self) -> bool:
        return self.int8 and has_fast_int8(self.model.device)

    @torch.inference_mode()
    @fast_products()
    def compute(self, items: Sequence[str]) -> Floats:
        """A text's blocks are the mean of its windows', each of which counts by its length."""
        split, shortened = zip(*self._split(items), strict=True)
        windows = [window for own in split for window in own]
        owners = torch.tensor([row for row, own in enumerate(split) for _ in own])
        sums, padding = torch.zeros(len(items), sum(self._widths)), self.tokenizer.pad_token_id or 0
        for some, ids, real in padded_batches(windows, self.max_length, padding, self.model.device):
            blocks = torch.cat(self._forward(ids, real), dim=1) * real.sum(1, keepdim=True)
            sums.index_add_(0, owners[some], blocks.cpu())
        blocks_of_texts = map(normalize, sums.split(self._widths, 1))
        return torch.cat([*blocks_of_texts, torch.tensor(shortened)[:, None]], dim=1).numpy()

    def _split(self, texts: Sequence[str]) -> list[tuple[Windows, bool]]:
        opening, closing = frame(self.tokenizer, pair=False)
        prefix, question = tokenize(self.tokenizer, [self.prefix.rstrip(" "), self.question])
        before, after = opening + prefix, question[: self.max_length // 2] + closing
        room = max(self.max_length - len(before) - len(after), 1)
        n_windows = MAX_WINDOWS if self.whole_text else 1
        space = " " * self.prefix.endswith(" ")
        limit = n_windows * self.max_length
        cleaned = [space + readable(self.tokenizer, t, limit, self.whole_text) for t in texts]
        split = []
        for ids in tokenize(self.tokenizer, cleaned):
            kept = shorten(ids, n_windows * room, whole_text=self.whole_text)
            parts = (kept[start : start + room] for start in range(0, len(kept) or 1, room))
            windows = tuple((*before, *part, *after) or (0,) for part in parts)
            split.append((windows, len(kept) < len(ids)))
        return split

    def _forward(self, grid: Tensor, real: Tensor) -> list[Tensor]:
        mask = real.long()
        encoder = self.model.get_encoder() if self.decoder_layers else self.model
        encoded = encoder(input_ids=grid, attention_mask=mask, output_hidden_states=True)
        blocks = [mean_of_tokens(encoded.hidden_states[layer], real) for layer in self.layers]
        if self.decoder_layers:
            decoded = self.model.get_decoder()(
                input_ids=torch.full_like(grid[:, :1], self.model.config.decoder_start_token_id),
                encoder_hidden_states=encoded.last_hidden_state,
                encoder_attention_mask=mask,
                output_hidden_states=True,
                use_cache=False,
            )
            blocks += [decoded.hidden_states[layer][:, 0] for layer in self.decoder_layers]
        return [*blocks, self.steps(encoded.last_hidden_state, real)]

    @cached_property
    @torch.inference_mode()
    def _widths(self) -> list[int]:
        ids = torch.zeros(1, 1, dtype=torch.long, device=self.model.device)
        return [block.shape[1] for block in self._forward(ids, ids == 0)]

    @cached_property
    def _key(self) -> tuple[object, ...]:
        # The pooler is not used, and may be random.
        weights = {k: x for k, x in self.model.state_dict().items() if "pooler" not in k}
        return (
            fingerprint_of({**weights, **self.steps.dense}, self.model.config, self.tokenizer),
            (self.layers, self.decoder_layers, self.steps.poolings, self.steps.activations),
            (self.max_length, self.prefix, self.question, self.whole_text),
        )


def _load(auto_class: Any, name: str | Path, device: torch.device) -> tuple[Any, Any]:
    model, tokenizer, _ = load_pretrained(auto_class, name)
    return model.to(device).eval(), tokenizer


def _at_depths(depths: Sequence[float], n_layers: int) -> tuple[int, ...]:
    return tuple(sorted({max(int(depth * n_layers), 1) for depth in depths}))
