"""A frozen entailment model: it reads a text and a statement, and says whether that is true."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModelForSequenceClassification

from handful.backbones.batches import padded_batches
from handful.backbones.clozes import frame, readable, tokenize
from handful.backbones.deberta import Deberta, is_plain_deberta
from handful.backbones.devices import arithmetic_of, fast_products, has_fast_int8
from handful.backbones.excerpts import shorten
from handful.backbones.families import max_positions, uses_segments
from handful.backbones.frozen import Frozen, Identity, digest
from handful.backbones.int8 import use_int8
from handful.backbones.pretrained import fingerprint_of, load_pretrained
from handful.backbones.sentence_steps import mean_of_tokens
from handful.backbones.weights import save_pretrained
from handful.defaults import ENTAILMENT
from handful.errors import HandfulError
from handful.records import Floats

Forward = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Sequence[Tensor]]]
"""From ids, segments and which tokens are real, to the logits and each layer's states."""

_TEXT_TOKENS, _STATEMENT_TOKENS = 128, 64


@dataclass(frozen=True, eq=False)
class Entailment(Frozen[tuple[str, str]]):
    """The features of a text and a statement are four blocks of unit length: the tokens' mean half
    and three quarters of the way up, and the first token three quarters and all of the way up.
    Last comes the verdict, which is the log-odds that the statement is true.
    """

    model: Any
    tokenizer: Any
    true_class: int

    @classmethod
    def named(cls, name: str | Path, device: torch.device) -> Self:
        model, tokenizer, untrained = load_pretrained(AutoModelForSequenceClassification, name)
        classes = model.config.id2label
        true = [number for number, x in classes.items() if x.lower().startswith("entail")]
        if untrained or len(true) != 1 or len(classes) < 2:
            raise HandfulError(
                f"{name} is no entailment model: it has no trained class 'entailment'. Use one "
                f"such as {ENTAILMENT}."
            )
        return cls(model.to(device).eval(), tokenizer, int(true[0]))

    def save(self, folder: Path) -> dict[str, Any]:
        save_pretrained(self.model, self.tokenizer, folder, halve_if_exact=True)
        return {"folder": folder.name}

    @classmethod
    def load(cls, parent: Path, entry: Mapping[str, Any], device: torch.device) -> Self:
        return cls.named(parent / entry["folder"], device)

    @property
    def identity(self) -> Identity:
        arithmetic = arithmetic_of(self.model.device), has_fast_int8(self.model.device)
        return Identity(digest(self._key, arithmetic), [*4 * [self.model.config.hidden_size], 1])

    @torch.inference_mode()
    @fast_products()
    def compute(self, items: Sequence[tuple[str, str]]) -> Floats:
        opening, middle, closing = frame(self.tokenizer, pair=True)
        limit = max_positions(self.model, self.tokenizer, 2 * _TEXT_TOKENS)
        texts = [readable(self.tokenizer, text, _TEXT_TOKENS, True) for text, _ in items]
        statements = tokenize(self.tokenizer, [statement for _, statement in items])
        pairs, starts, features = [], [], torch.zeros(len(items), sum(self.identity.widths) + 1)
        for row, text in enumerate(tokenize(self.tokenizer, texts)):
            second = [*statements[row][: min(_STATEMENT_TOKENS, limit // 2)], *closing]
            room = min(_TEXT_TOKENS, limit - len(opening + middle + second))
            first = [*opening, *shorten(text, room, whole_text=True), *middle]
            pairs.append(first + second)
            starts.append(len(first))
            features[row, -1] = len(text) > room
        padding = self.tokenizer.pad_token_id or 0
        for rows, ids, real in padded_batches(pairs, limit, padding, self.model.device):
            is_second = torch.arange(ids.shape[1]) >= torch.tensor(starts)[rows, None]
            segments = (is_second * uses_segments(self.model)).to(ids)
            features[rows, :-1] = self._blocks(*self._forward(ids, segments, real), real).cpu()
        return features.numpy()

    def _blocks(self, logits: Tensor, states: Sequence[Tensor], real: Tensor) -> Tensor:
        half, most = (states[int(depth * (len(states) - 1))] for depth in (1 / 2, 3 / 4))
        means = [mean_of_tokens(each, real) for each in (half, most)]
        others = logits[:, [each != self.true_class for each in range(logits.shape[1])]]
        verdicts = logits[:, self.true_class] - others.logsumexp(1)
        blocks = map(normalize, (*means, most[:, 0], states[-1][:, 0]))
        return torch.cat([*blocks, verdicts[:, None]], dim=1)

    @cached_property
    def _forward(self) -> Forward:
        """The quicker pass, if it reproduces the model's own logits on a probe."""
        forward: Forward = self._stock
        if is_plain_deberta(self.model):
            ids = torch.tensor([self.tokenizer("a short probe", "of this model")["input_ids"]])
            probe = [each.to(self.model.device) for each in (ids, 0 * ids, ids >= 0)]
            with suppress(AttributeError, RuntimeError, TypeError):  # another torch's or model's
                quicker = Deberta(self.model)
                if torch.allclose(quicker(*probe)[0], self._stock(*probe)[0], atol=1e-3):
                    forward = quicker
        if has_fast_int8(self.model.device):
            use_int8(self.model.base_model)
        return forward

    def _stock(self, ids: Tensor, segments: Tensor, real: Tensor) -> tuple[Tensor, list[Tensor]]:
        inputs = {"input_ids": ids, "attention_mask": real.long()}
        inputs |= {"token_type_ids": segments} if uses_segments(self.model) else {}
        outputs = self.model(**inputs, output_hidden_states=True)
        # BART and its kin read the pair in an encoder.
        return outputs.logits, outputs.get("hidden_states") or outputs.encoder_hidden_states

    @cached_property
    def _key(self) -> object:
        return fingerprint_of(self.model.state_dict(), self.model.config, self.tokenizer)
