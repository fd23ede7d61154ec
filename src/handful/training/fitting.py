"""From labelled records and a task to a trained model: plan, fit the views, teach, blend."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from handful._util.sampling import draw_candidates
from handful.backbones.devices import cpu_if_too_large, pick_device
from handful.backbones.hub import describe_origin
from handful.defaults import MAX_CANDIDATES
from handful.errors import HandfulError, note, plural, warn
from handful.model.decision import Decision
from handful.model.seen import Seen
from handful.model.trained import Model
from handful.model.view import View
from handful.quality.estimate import GUESSING, AnyEstimate, Suspect
from handful.records import Examples, Floats, Record
from handful.tables.weak import WeakSource, task_from
from handful.task import Task
from handful.task.language import is_english
from handful.training.blending import Blend, doubts_from, estimate_from
from handful.training.data import Data
from handful.training.entailing import EntailmentLearner
from handful.training.head import Head, load_features
from handful.training.learner import Fitted, Learner, Plan
from handful.training.novelty import fit_novelty
from handful.training.pool import decision_shares, pool_shares, sample_pool
from handful.training.prompting import PromptLearner
from handful.training.recipes import Settings, settle
from handful.training.review import UNCHECKED, advise_definitions, review, review_names
from handful.training.student import HeadStudent
from handful.training.weak import CheapLabels, WeakLearner

LEARNERS: list[type[Learner]] = [EntailmentLearner, WeakLearner, PromptLearner]
"""Beside the head. A view that needs the head's logits comes first."""


@dataclass(frozen=True)
class Report:
    """What training found out about its rows."""

    estimate: AnyEstimate | None
    doubts: Sequence[Suspect]  # every held-out row, the least plausible label first
    sources: Sequence[dict[str, Any]] = ()  # how good each source of cheap labels is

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
    pool: Iterable[Record] = (),
    weak: Sequence[WeakSource] = (),
    work: Path | None = None,
) -> tuple[Model, Report]:
    """The pool's order and copies do not matter. Without one, the texts of ``weak`` serve.

    With a ``work`` folder, finished runs are kept there, and reused by a repeated call.
    """
    pool = pool or [record for source in weak for record in source.records]
    pool = draw_candidates(pool, MAX_CANDIDATES, seed, ignore=task.ignore).records
    task = _settle_task(task, examples, pool, weak)
    texts = pool or examples.records
    english, n_fields = is_english(texts), len(texts[0])
    advise_definitions(task, settings, english=english, n_fields=n_fields)
    settings = settle(
        settings, recipe, task, english=english, n_fields=n_fields, has_rows=bool(examples.records)
    )
    if weak and not examples.records:  # nothing could weigh its guesses against theirs
        settings = replace(settings, entailment=None)
    sources = [CheapLabels.of(each, task) for each in weak]
    plan = Plan(task, settings, english, pick_device(device), seed, texts, sources, work)
    features = load_features(plan)
    if weak and not features:
        raise HandfulError(f"The recipe {recipe!r} takes no cheap labels. Use --recipe default.")
    learners = [learner for kind in LEARNERS if (learner := kind.prepare(plan))]

    data = Data.of(examples, task, balanced=settings.balance_classes, seed=seed)
    data = sample_pool(pool, [x for source in sources for x in source.records], data, plan)
    head = Head(features, data) if features else None
    fits: list[Fitted[View]] = [head.untaught] if head else []
    fits += [each for learner in learners for each in learner.fit(data, head)]
    blend = everyone = Blend(fits, data)
    shares = None
    if data.pool:
        note(f"Learning from {plural(len(data.pool), 'text')} of the pool.")
        shares = pool_shares(blend.of_pool(), data, blend.held_out)
        blend = Blend(_taught(head, fits[1:], shares, settings), data) if head else blend

    decision = Decision.of(task, decision_shares(shares, blend, data, settings))
    estimate = estimate_from(blend.held_out, data, decision)
    if estimate and not estimate.beats_guessing:
        warn(GUESSING)
    # The head stays even with no say, since it reads for novelty and for the view after it.
    weighted = zip(blend.weights.tolist(), (each.view for each in blend.fits), strict=True)
    model = Model(
        task=task,
        columns={field: examples.fields.get(field, ()) for field in (examples.records or pool)[0]},
        views=[(weight, view) for weight, view in weighted if view and (weight or view.features)],
        decision=decision,
        novelty=fit_novelty(head, decision.shares) if head else None,
        n_rows=len(data.records),
        counts=data.counts.tolist(),
        recipe=recipe,
        settings=settings.in_effect(),
        seed=seed,
        backbones=[describe_origin(name) for name in settings.backbones()],
        estimate=estimate,
        seen=Seen.of(examples.records),
    )
    if prompts := model.prompt_view:
        model = replace(model, task=replace(task, prompt_set=prompts.prompt_set))
    reports = [source.report(data, everyone) for source in sources]
    return model, Report(estimate, doubts_from(blend.held_out, data, decision), reports)


def _settle_task(
    task: Task, examples: Examples, pool: Sequence[Record], weak: Sequence[WeakSource]
) -> Task:
    """With every label, sorted. Refuses what cannot be learned."""
    task = task.including(examples.labels)
    if examples.records:
        review(examples, task.sorted())
    elif not (weak and pool):
        review_names(task.sorted(), pool)
    elif not task.names_every_label:
        task = task_from(weak, task)
    if not examples.records:
        warn(UNCHECKED)
    return task.sorted()


def _taught(
    head: Head, others: Sequence[Fitted[View]], shares: Floats, settings: Settings
) -> list[Fitted[View]]:
    """The head after the pool, and the views that it does not replace."""
    data = head.data
    teachers = [each for each in others if each.teaches]
    if not teachers and len(data.pool) < len(data.records):
        return [head.untaught, *others]
    student = HeadStudent(head, teachers, shares)
    if any(each.view for each in teachers):
        if (shortfall := student.shortfall()) <= settings.max_shortfall:
            note("The head keeps up with its teachers, so the model does without them.")
            others = [each for each in others if each not in teachers]
        else:
            note(
                f"Alone, the head would lose about {100 * shortfall:.0f} points, so its teachers "
                "stay in the model. For quicker predictions, use --set max_shortfall=1."
            )
    return [student.fitted, *(each for each in others if each.view)]
