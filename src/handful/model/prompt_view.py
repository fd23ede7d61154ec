"""MEAL's prompt model: finetuned masked LMs that answer together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, ClassVar, Self, TypeAlias

import torch
from torch import Tensor

from handful._util.progress import Advance, scaled
from handful.backbones.batches import Batch
from handful.backbones.clozes import ClozeMaker
from handful.backbones.masked_lm import MaskedLM
from handful.backbones.pretrained import load_masked_lm
from handful.backbones.trunk_cache import TrunkCache, map_clozes
from handful.backbones.weights import load_weights, save_pretrained, save_weights
from handful.model.view import Scores
from handful.records import Floats, Record
from handful.task.prompt_sets import PromptSet, stored_set
from handful.verbalizers.base import History, Verbalizer
from handful.verbalizers.kinds import pack, unpack
from handful.verbalizers.words import mean_words, spell

Prompts: TypeAlias = tuple[int, ...]
"""Some of a task's prompts, by number."""

_VECTORS = "vectors.safetensors"


@dataclass(frozen=True)
class Member:
    """A model, its verbalizer, and the prompts that it answers. Members share one trunk."""

    lm: MaskedLM
    verbalizer: Verbalizer
    prompts: Prompts

    @torch.no_grad()
    def cached_logits(self, cache: TrunkCache, n_prompts: int, rows: Sequence[int]) -> Tensor:
        """(rows, prompts, classes), for a cache that holds ``n_prompts`` clozes a row."""
        indices = [row * n_prompts + prompt for row in rows for prompt in self.prompts]
        logits_of: dict[int, Tensor] = {}
        for group, batch, trunk in cache.batches(indices):
            logits = self.verbalizer(self.lm, self.verbalizer.read(self.lm, batch, trunk))
            logits_of.update(zip(group, logits.cpu(), strict=True))
        return torch.stack([logits_of[i] for i in indices]).view(len(rows), len(self.prompts), -1)


def mean_outputs(members: Sequence[Member], batch: Batch) -> tuple[Tensor, Tensor]:
    """The members' mean class logits and mean features, from one pass through their trunk."""
    trunk = members[0].lm.trunk(batch)
    features = [member.verbalizer.read(member.lm, batch, trunk) for member in members]
    logits = [m.verbalizer(m.lm, own) for m, own in zip(members, features, strict=True)]
    return torch.stack(logits).mean(0), torch.stack(features).mean(0)


@dataclass(frozen=True)
class PromptView:
    kind: ClassVar[str] = "prompts"
    features: ClassVar[None] = None
    prompt_set: PromptSet
    members: Sequence[Member]
    max_length: int
    whole_text: bool = False
    frozen_share: float = 0.0
    word_history: Sequence[History] = ()  # by run

    def read(
        self, records: Sequence[Record], advance: Advance, before: Floats | None = None
    ) -> Scores:
        """The mean over the members and their prompts."""
        rows, answers = self.cloze_maker.encode(records), []
        groups = list(dict.fromkeys(member.prompts for member in self.members))
        for prompts in groups:
            members = [member for member in self.members if member.prompts == prompts]
            logits = map_clozes(
                members[0].lm,
                [row[prompt] for row in rows for prompt in prompts],
                partial(_mean_logits, members),
                scaled(advance, 1 / len(groups)),
            )
            answers.append(logits.unflatten(0, (len(rows), -1)))
        shortened = [any(row[p].shortened for prompts in groups for p in prompts) for row in rows]
        return Scores(torch.cat(answers, dim=1).mean(1).numpy(), shortened)

    @property
    def prompt_view(self) -> Self:
        return self

    @cached_property
    def cloze_maker(self) -> ClozeMaker:
        lm = self.members[0].lm
        return lm.cloze_maker(self.prompt_set.prompts, self.max_length, self.whole_text)

    def words(self) -> list[list[str]]:
        """Each class's heaviest label words. Empty if vectors stand for the classes."""
        words = [member.verbalizer.words for member in self.members if member.verbalizer.words]
        return [spell(self.members[0].lm, mean_words(own)) for own in zip(*words, strict=True)]

    def save(self, folder: Path) -> dict[str, Any]:
        """The first model is a stock masked LM; each other adds the weights in which it differs."""
        first = self.members[0].lm
        save_pretrained(first.model, first.tokenizer, folder)
        files: dict[MaskedLM, str | None] = {first: None}
        members, vectors = [], dict[str, Tensor]()
        for number, member in enumerate(self.members, start=1):
            if member.lm not in files:
                files[member.lm] = name = f"member-{number}.safetensors"
                save_weights(member.lm.top_weights(), folder / name)
            entry, tensors = pack(member.verbalizer, f"member-{number}.")
            vectors |= tensors
            members.append(
                {"file": files[member.lm], "prompts": member.prompts, "verbalizer": entry}
            )
        if vectors:
            save_weights(vectors, folder / _VECTORS)
        return {
            "prompts": [prompt.template for prompt in self.prompt_set.prompts],
            "prompt_set": self.prompt_set.name,
            "max_length": self.max_length,
            "whole_text": self.whole_text,
            "frozen_share": self.frozen_share,
            "vectors": _VECTORS if vectors else None,
            "histories": self.word_history,
            "members": members,
        }

    @classmethod
    def load(cls, folder: Path, entry: Mapping[str, Any], device: torch.device) -> Self:
        vectors = load_weights(folder / entry["vectors"], device) if entry["vectors"] else {}
        first = load_masked_lm(folder, device)
        first.freeze(entry["frozen_share"])
        files = {member["file"] for member in entry["members"]}
        lms = {file: first.fork(load_weights(folder / file)) if file else first for file in files}
        return cls(
            prompt_set=stored_set(entry["prompts"], entry["prompt_set"]),
            members=[
                Member(lms[m["file"]], unpack(m["verbalizer"], vectors), tuple(m["prompts"]))
                for m in entry["members"]
            ],
            max_length=entry["max_length"],
            whole_text=entry["whole_text"],
            frozen_share=entry["frozen_share"],
            word_history=entry["histories"],
        )


def _mean_logits(members: Sequence[Member], batch: Batch) -> Tensor:
    return mean_outputs(members, batch)[0]
