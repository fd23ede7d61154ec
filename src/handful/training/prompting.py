"""The learner of MEAL's prompt model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from handful._util.progress import scaled, track
from handful.backbones.masked_lm import MaskedLM
from handful.backbones.pretrained import load_masked_lm
from handful.errors import note
from handful.model.predictor import chunked
from handful.model.view import View
from handful.records import TEXT
from handful.task import Task
from handful.task.prompt_sets import plausible_sets, yes_or_no
from handful.training.data import Data, sample_rows
from handful.training.head import Head
from handful.training.learner import Fitted, Learner, Plan
from handful.training.prompt_choice import choose_prompt_set
from handful.training.trainer import Trainer


@dataclass(frozen=True)
class PromptLearner(Learner):
    plan: Plan
    lm: MaskedLM

    @classmethod
    def prepare(cls, plan: Plan) -> Self | None:
        if not (plan.settings.finetune and plan.settings.model):
            return None
        return cls(plan, load_masked_lm(plan.settings.model, plan.device))

    def fit(self, data: Data, head: Head | None) -> Sequence[Fitted[View]]:
        plan, data = self.plan, replace(data, task=self._with_prompts(data))
        rows, held_out = self._rows_within_budget(data), np.full(data.targets.shape, np.nan)
        trainer = Trainer(self.lm, data.take(rows), plan.settings, plan.seed)
        view, held_out[rows] = trainer.train(plan.work)
        of_pool = [held_out[:0]]
        if data.pool:
            with track("Labelling the pool", len(data.pool)) as advance:
                of_pool += [
                    view.read(x, scaled(advance, len(x))).logits for x in chunked(data.pool)
                ]
        return [Fitted(view, held_out, np.vstack(of_pool)[None], teaches=False)]

    def _with_prompts(self, data: Data) -> Task:
        task, settings = data.task, self.plan.settings
        if task.prompt_set is None:
            sets = plausible_sets(
                self.plan.texts or data.records, task.labels, english=self.plan.english
            )
            if (phrase := task.asked_phrase()) and list(data.records[0]) == [TEXT]:
                sets = [yes_or_no(phrase)]
            classes = data.targets.argmax(1).tolist()
            chosen = choose_prompt_set(self.lm, sets, data.records, classes, settings.max_length)
            note(f"Using the {chosen.name} prompts. Choose others with --prompts or --task.")
            task = replace(task, prompt_set=chosen)
        return task.with_first_prompts(settings.ready_made_prompts)

    def _rows_within_budget(self, data: Data) -> list[int]:
        """Rows beyond twice what one run reads would cost time and teach little."""
        settings = self.plan.settings
        if settings.max_tokens is None:
            return list(range(len(data.records)))
        maker = self.lm.cloze_maker(data.task.prompts[:1], settings.max_length)
        lengths = [len(cloze) for (cloze,) in maker.encode(data.records)]
        classes = data.targets.argmax(1).tolist()
        rows = sample_rows(classes, lengths, 2 * settings.max_tokens, self.plan.seed)
        if len(rows) < len(lengths):
            note(
                f"To finish in minutes, finetuning on {len(rows):,} of the {len(lengths):,} rows. "
                "--set max_tokens=none uses them all."
            )
        return rows
