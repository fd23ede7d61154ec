"""From labelled records and a task to a trained model: plan, fit the views, blend, adapt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from handful.backbones.devices import cpu_if_too_large, pick_device
from handful.backbones.hub import describe_origin
from handful.errors import note, plural, warn
from handful.model.decision import Decision
from handful.model.head_view import HeadView
from handful.model.prompt_view import PromptView
from handful.model.seen import Seen
from handful.model.trained import Model, find_view
from handful.quality.estimate import GUESSING, AnyEstimate, Suspect
from handful.records import Examples, Record, is_blank
from handful.task import Task
from handful.task.label_names import asserted_label
from handful.task.language import is_english
from handful.training.blending import doubts_from, estimate_from, weigh_views
from handful.training.data import Data
from handful.training.learner import Plan
from handful.training.learners import LEARNERS
from handful.training.no_labels import NoLabelsLearner, for_no_labels, review_names
from handful.training.novelty import fit_novelty
from handful.training.pool import assumed_shares, pool_shares, sample_pool, shares_from_names
from handful.training.recipes import Settings, for_several_labels, settle_models
from handful.training.review import review


@dataclass(frozen=True)
class Report:
    """What training found out about its rows."""

    estimate: AnyEstimate | None
    doubts: Sequence[Suspect]  # every held-out row, the least plausible label first

    @property
    def suspects(self) -> list[Suspect]:
        return [each for each in self.doubts if each.is_probably_wrong]


@cpu_if_too_large
def fit(
    examples: Examples,
    task: Task,
    settings: Settings,
    *,
    recipe: str,
    device: str | None,
    seed: int,
    pool: Sequence[Record] = (),
    work: Path | None = None,
) -> tuple[Model, Report]:
    """With a ``work`` folder, finished runs are kept there, and reused by a repeated call."""
    pool = [record for record in pool if not is_blank(record, task.ignore)]
    if task.multi_label or examples.multi_label:
        task, settings = replace(task, multi_label=True), for_several_labels(recipe, settings)
    task = task.including(examples.labels).sorted()
    if examples.records:
        review(examples, task)
    else:
        settings = for_no_labels(task, settings)
        review_names(task, pool)
    english = is_english(pool or examples.records)
    settings = settle_models(settings, english=english)
    plan = Plan(task, settings, english, pick_device(device), seed, work)
    kinds = LEARNERS if examples.records else [NoLabelsLearner]
    learners = [learner for kind in kinds if (learner := kind.prepare(plan))]
    data = Data.of(examples, task, balanced=settings.balance_classes, seed=seed)

    fits = [learner.fit(data, pool) for learner in learners]
    views, held_out = weigh_views(fits, learners, data)
    decision = Decision(
        task.labels,
        ignore=task.ignore,
        multi_label=task.multi_label,
        as_matrix=task.as_matrix,
        codebook=task.codebook,
    )
    unadapted, assumed = fits, None

    if unlabelled := sample_pool(pool, data, settings, seed):
        note(f"Learning from {plural(len(unlabelled), 'text')} of the pool.")
        shares = pool_shares(views, unlabelled, data, held_out)
        fits = [a.adapt(b, data, unlabelled, shares) for a, b in zip(learners, fits, strict=True)]
        views, held_out = weigh_views(fits, learners, data)
        assumed = None if task.multi_label else assumed_shares(shares)
    elif settings.balance_classes and not task.multi_label and (assumed := shares_from_names(data)):
        rarer = asserted_label(data.task.labels)
        note(f"Taking {rarer!r} to be the rarer class. With --pool, its share is measured.")

    decision = replace(decision, shares=assumed)
    estimate = estimate_from(held_out, data, decision)
    if estimate and not estimate.beats_guessing:
        warn(GUESSING)
    novelty = fit_novelty(unadapted, data, unlabelled, assumed)
    if novelty and not find_view(views, HeadView):  # it has no say, but reads for novelty
        views = [*views, *((0.0, view) for view, _ in fits if isinstance(view, HeadView))]
    prompts = find_view(views, PromptView)
    model = Model(
        task=replace(task, prompt_set=prompts.prompt_set) if prompts else task,
        columns={field: examples.fields.get(field, ()) for field in (examples.records or pool)[0]},
        views=views,
        decision=decision,
        novelty=novelty,
        n_rows=len(data.records),
        counts=data.counts.tolist(),
        recipe=recipe,
        settings=settings.in_effect(),
        seed=seed,
        backbones=[describe_origin(name) for name in settings.backbones()],
        estimate=estimate,
        seen=Seen.of(examples.records),
    )
    return model, Report(estimate, doubts_from(held_out, data, decision))
