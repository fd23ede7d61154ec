"""What a sentence-transformers folder declares about reading a text, beside its network."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from handful.backbones.weights import load_weights
from handful.errors import HandfulError


def mean_of_tokens(states: Tensor, real: Tensor) -> Tensor:
    """(texts, tokens, width) -> (texts, width). ``real`` is false for padding."""
    return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)


_POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mean": mean_of_tokens,
    "cls": lambda states, _: states[:, 0],
    "lasttoken": lambda states, real: states[range(len(states)), real.sum(1) - 1],
    "max": lambda states, real: states.masked_fill(~real[..., None], -torch.inf).amax(1),
    "weightedmean": lambda states, real: mean_of_tokens(states, real * real.cumsum(1)),
}
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {"Identity": torch.clone, "Tanh": torch.tanh}
_FLAGS = {  # as older folders name their pooling, in the order that they join several
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


@dataclass(frozen=True)
class SentenceSteps:
    """From the last layer's states to a text's embedding."""

    poolings: tuple[str, ...] = ("mean",)
    activations: tuple[str, ...] = ()  # one for each dense layer
    dense: Mapping[str, Tensor] = field(default_factory=dict)  # "0.weight", "0.bias" and so on

    def __call__(self, states: Tensor, real: Tensor) -> Tensor:
        vectors = torch.cat([_POOLINGS[name](states, real) for name in self.poolings], dim=1)
        for number, activation in enumerate(self.activations):
            weight, bias = self.dense[f"{number}.weight"], self.dense.get(f"{number}.bias")
            vectors = _ACTIVATIONS[activation](torch.nn.functional.linear(vectors, weight, bias))
        return vectors

    @classmethod
    def declared(cls, folder: Path, device: torch.device) -> Self:
        """Raises if the folder has a step that this cannot repeat."""
        poolings, activations, dense = ["mean"], list[str](), {}
        options = _read(folder / "config_sentence_transformers.json") or {}
        unknown, is_normalised = ["truncate_dim"] if options.get("truncate_dim") else [], False
        for module in _read(folder / "modules.json") or ():
            kind, place = module["type"].rpartition(".")[2], folder / module["path"]
            config = _read(place / "config.json") or {}
            if kind == "Pooling":
                mode = config.get("pooling_mode") or [m for f, m in _FLAGS.items() if config.get(f)]
                poolings = [mode] if isinstance(mode, str) else mode or poolings
                if declared_prefix(folder) and not config.get("include_prompt", True):
                    unknown.append("include_prompt")
            elif kind == "Dense":
                unknown += ["use_residual"] if config.get("use_residual") else []
                unknown += ["Normalize before Dense"] if is_normalised else []
                for name, weight in _dense_weights(place, device).items():
                    dense[name.replace("linear", str(len(activations)))] = weight.float()
                activations.append(config["activation_function"].rpartition(".")[2])
            elif kind == "Normalize":
                is_normalised = True
            elif kind != "Transformer":
                unknown.append(kind)
        unknown += [x for x in (*poolings, *activations) if x not in _POOLINGS | _ACTIVATIONS]
        if unknown:
            raise HandfulError(f"handful cannot repeat its step {unknown[0]!r}")
        return cls(tuple(poolings), tuple(activations), dense)


def declared_prefix(folder: Path) -> str:
    config = _read(folder / "config_sentence_transformers.json") or {}
    return str(config.get("prompts", {}).get(config.get("default_prompt_name"), ""))


def declared_length(folder: Path) -> int | None:
    length: int | None = (_read(folder / "sentence_bert_config.json") or {}).get("max_seq_length")
    return length


def _dense_weights(folder: Path, device: torch.device) -> Mapping[str, Tensor]:
    if (folder / "model.safetensors").exists():
        return load_weights(folder / "model.safetensors", device)
    return dict(torch.load(folder / "pytorch_model.bin", device, weights_only=True))


def _read(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else None
