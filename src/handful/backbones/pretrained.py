"""Loading a network by name or from a folder, and refusing one that cannot do its job."""

import json
import threading
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForMaskedLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)
from transformers.utils import logging as transformers_logging

from handful import defaults
from handful.backbones import plain
from handful.backbones.clozes import Cloze, tokenize
from handful.backbones.families import anatomy_of, repair
from handful.backbones.hub import locate
from handful.backbones.masked_lm import MaskedLM, Route
from handful.errors import HandfulError, listing

_MASKED_LM_ADVICE = f"Use a masked language model such as {defaults.MODEL}."
_ENCODER_ADVICE = f"Use an encoder such as {defaults.ENCODER}."
_ADVICE = {
    AutoModelForMaskedLM: _MASKED_LM_ADVICE,
    AutoModelForSeq2SeqLM: f"Use an encoder-decoder such as {defaults.READER}.",
    AutoModelForSequenceClassification: (
        f"Use an encoder such as {defaults.SMALL_ENCODER} as a student, and a model such as "
        f"{defaults.ENTAILMENT} for entailment."
    ),
}
# While it loads, transformers swaps functions of its own and of torch's for the whole process.
_LOCK = threading.RLock()


def load_masked_lm(name: str | Path, device: torch.device) -> MaskedLM:
    model, tokenizer, untrained = load_pretrained(AutoModelForMaskedLM, name)
    if untrained:
        raise HandfulError(
            f"{name} has no trained masked-LM head: it lacks {listing(untrained, 2)}. "
            f"{_MASKED_LM_ADVICE}"
        )
    if tokenizer.mask_token_id is None:
        raise HandfulError(f"The tokenizer of {name} has no mask. {_MASKED_LM_ADVICE}")
    repair(model)
    model.eval()
    route = _fastest_route(model, tokenizer)
    return MaskedLM(model.to(device), tokenizer, route)


def load_pretrained(auto_class: Any, name: str | Path, **config: Any) -> tuple[Any, Any, list[str]]:
    """The model in float32, its tokenizer, and the weights of its head that start at random."""
    folder = locate(str(name))
    options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    config |= {"dtype": torch.float32, "output_loading_info": True, "ignore_mismatched_sizes": True}
    with quiet_transformers():
        try:
            model, report = auto_class.from_pretrained(folder, **options, **config)
            tokenizer = AutoTokenizer.from_pretrained(folder, **options)
            untrained = sorted(
                {*report["missing_keys"], *(k[0] for k in report["mismatched_keys"])}
            )
            decodes = auto_class is AutoModelForSeq2SeqLM
            _check_body(model.get_encoder() if decodes else model, tokenizer, untrained)
        except MemoryError:
            raise
        except Exception as error:  # transformers, tokenizers and safetensors share no base class
            reason = str(error).partition("\n")[0].rstrip(".")
            advice = _ADVICE.get(auto_class, _ENCODER_ADVICE)
            raise HandfulError(f"Cannot load {name}: {reason}. {advice}") from error
    return model, tokenizer, untrained


def fingerprint_of(weights: Mapping[str, torch.Tensor], config: Any, tokenizer: Any) -> list[int]:
    """Checksums of all that a network makes of a text, the same wherever it is stored."""
    of_weights = 0
    for _, weight in sorted(weights.items()):
        of_weights = zlib.crc32(weight.cpu().contiguous().numpy().data, of_weights)
    provenance = ("_name_or_path", "architectures", "dtype", "transformers_version")
    shape = sorted((k, repr(v)) for k, v in config.to_dict().items() if k not in provenance)
    backend = getattr(tokenizer, "backend_tokenizer", None)
    rules = json.loads(backend.to_str()) if backend else tokenizer.get_vocab()
    rules |= {"truncation": None, "padding": None}  # which calls set, and handful does without
    return [of_weights, *(zlib.crc32(json.dumps(x).encode()) for x in (shape, rules))]


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """One thread at a time, and without the reports and bars: handful checks for itself."""
    with _LOCK:
        verbosity = transformers_logging.get_verbosity()
        had_bars = transformers_logging.is_progress_bar_enabled()
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        try:
            yield
        finally:
            transformers_logging.set_verbosity(verbosity)
            if had_bars:
                transformers_logging.enable_progress_bar()


def _check_body(model: Any, tokenizer: Any, untrained: list[str]) -> None:
    """All below the head must come from the files, and turn tokens alone into states."""
    body = model.base_model
    prefix = "" if body is model else f"{model.base_model_prefix}."
    # The pooler belongs to a classification head, and masked LMs are published without it.
    if lacking := [n for n in untrained if n.startswith(prefix) and "pooler" not in n]:
        raise ValueError(
            f"its weights do not fit a {type(body).__name__}, which needs {listing(lacking, 2)}"
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("it has no tokenizer with a vocabulary")
    ids = torch.tensor([tokenizer("a short probe of this model")["input_ids"]])
    try:
        with torch.no_grad():
            body(input_ids=ids, attention_mask=torch.ones_like(ids))
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise ValueError(f"a {type(body).__name__} cannot read a text by itself") from error


@torch.no_grad()
def _fastest_route(model: Any, tokenizer: Any) -> Route:
    """The first shortcut that reproduces the model's own logits on a probe."""
    words = tokenize(tokenizer, ["a short probe of this model"])[0][:6]
    ids = (*words, tokenizer.mask_token_id, *words[:2])
    clozes = [Cloze(ids, len(words), 2), Cloze(ids[2:], len(words) - 2, len(ids))]
    batch = MaskedLM(model, tokenizer, "logits").batch(clozes)
    expected = plain.mask_logits(model, batch)
    routes: list[Route] = ["packed", "plain"] if anatomy_of(model) else ["plain"]
    for route in routes:
        lm = MaskedLM(model, tokenizer, route)
        # An unusual head may have no decoder, never call it, or not accept a narrowed input.
        with suppress(AttributeError, IndexError, RuntimeError, TypeError):
            if torch.allclose(lm.word_logits(lm.features(batch)), expected, atol=1e-3, rtol=1e-4):
                return route
    return "logits"
