"""What a masked language model makes of the candidates under each prompt."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from handful._util.cluster import Cluster
from handful._util.parts import in_parts
from handful._util.per_process import loaded_once
from handful._util.progress import track
from handful.backbones.batches import Batch
from handful.backbones.devices import pick_device
from handful.backbones.masked_lm import MaskedLM
from handful.backbones.pretrained import load_masked_lm
from handful.backbones.trunk_cache import map_clozes
from handful.defaults import MAX_LENGTH
from handful.model.predictor import report_shortened
from handful.model.prompt_view import Member, PromptView, mean_outputs
from handful.model.trained import Model
from handful.records import Floats, Record
from handful.storage.manifest import MANIFEST, model_id
from handful.storage.trained import load_model
from handful.task import Task
from handful.verbalizers.manual import manual_words
from handful.verbalizers.words import WordVerbalizer

_CHUNK_ROWS = 128  # small, so that a few hundred candidates spread over a cluster


def score_pool(
    records: Sequence[Record],
    task: Task,
    model: str,
    trained: Model | None,
    device: str | None,
    cluster: Cluster | None,
    *,
    with_features: bool,
) -> list[Floats]:
    """Logits and features. ``trained`` is what the folder ``model`` holds, if it is a model's."""
    chunks = in_parts(records, _CHUNK_ROWS)
    if cluster:
        model = str(Path(model).resolve()) if Path(model).is_dir() else model
        results = cluster.map(partial(_score_on_worker, model, task, device, with_features), chunks)
    else:
        scorer = _load_scorer(trained or model, task, device)
        results = (scorer.score(chunk, with_features=with_features) for chunk in chunks)
    outputs, n_shortened = [], 0
    with track("Scoring the pool", len(records)) as advance:
        for chunk, n_cut in results:
            outputs.append(chunk)
            n_shortened += n_cut
            advance(len(chunk))
    report_shortened(n_shortened)
    logits, features = np.split(np.concatenate(outputs), [len(task.labels)], axis=-1)
    return [logits.astype(float), features]


@dataclass(frozen=True)
class PromptScorer:
    view: PromptView

    def score(self, records: Sequence[Record], *, with_features: bool) -> tuple[Floats, int]:
        """Logits and features side by side, and how many records were shortened."""
        lm, rows = self.view.members[0].lm, self.view.cloze_maker.encode(records)
        columns = [
            map_clozes(lm, clozes, partial(self._outputs, prompt, with_features))
            for prompt, clozes in enumerate(zip(*rows, strict=True))
        ]
        n_shortened = sum(any(cloze.shortened for cloze in row) for row in rows)
        return torch.stack(columns, dim=1).numpy(), n_shortened

    def _outputs(self, prompt: int, with_features: bool, batch: Batch) -> Tensor:
        # A prompt that no member predicts with was still trained on by all of them.
        members = [member for member in self.view.members if prompt in member.prompts]
        logits, features = mean_outputs(members or self.view.members, batch)
        return torch.cat([logits, features], dim=1) if with_features else logits


def zero_shot_scorer(lm: MaskedLM, task: Task) -> PromptScorer:
    verbalizer = WordVerbalizer(manual_words(lm.tokenizer, task).words)
    assert task.prompt_set
    members = [Member(lm, verbalizer, tuple(range(len(task.prompts))))]
    return PromptScorer(PromptView(task.prompt_set, members, MAX_LENGTH))


def _load_scorer(model: Model | str, task: Task, device: str | None) -> PromptScorer:
    if isinstance(model, str):
        return zero_shot_scorer(load_masked_lm(model, pick_device(device)), task)
    assert model.prompt_view
    return PromptScorer(model.prompt_view)


def _score_on_worker(
    model: str, task: Task, device: str | None, with_features: bool, records: Sequence[Record]
) -> tuple[Floats, int]:
    own_id = (Path(model) / MANIFEST).exists() and model_id(Path(model))

    def load() -> PromptScorer:
        source = load_model(Path(model), pick_device(device)) if own_id else model
        return _load_scorer(source, task, device)

    with loaded_once((model, own_id, repr(task), device), load) as scorer:
        return scorer.score(records, with_features=with_features)
