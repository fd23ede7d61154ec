"""Saving and loading a trained model. docs/model-folder.md describes the format."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from handful._util.outputs import staged
from handful.backbones.hub import shareable_name
from handful.errors import HandfulError, warn
from handful.model.decision import Decision
from handful.model.entailment_view import EntailmentView
from handful.model.head_view import HeadView
from handful.model.novelty import Novelty
from handful.model.predictor import check_working
from handful.model.prompt_view import PromptView
from handful.model.seen import Seen
from handful.model.trained import Model
from handful.model.view import View
from handful.quality.estimate import GUESSING
from handful.storage import manifest
from handful.storage.card import write_card
from handful.task.prompt_sets import stored_set
from handful.training.recipes import BACKBONE_SETTINGS

VIEWS: dict[str, type[View]] = {each.kind: each for each in (HeadView, EntailmentView, PromptView)}


def save_model(model: Model, folder: Path) -> None:
    task = model.task
    names = {key: shareable_name(x) for key in BACKBONE_SETTINGS if (x := model.settings.get(key))}
    with staged(folder) as draft:
        draft.mkdir(exist_ok=True)
        content = {
            "labels": task.labels,
            "rows": model.n_rows,
            "counts": model.counts,
            "prompts": [prompt.template for prompt in task.prompts],
            "prompt_set": task.prompt_set and task.prompt_set.name,
            "words": task.words,
            "columns": model.columns,
            "recipe": model.recipe,
            "settings": {**model.settings, **names},
            "seed": model.seed,
            "backbones": model.backbones,
            "held_out": model.estimate and model.estimate.tallies,
            "decision": model.decision.to_json(),
            "views": [
                {"kind": view.kind, "weight": weight, **view.save(draft)}
                for weight, view in model.views
            ],
            "novelty": model.novelty and model.novelty.save(draft),
            "seen": model.seen.keyed().marks,
        }
        write_card(model, draft)
        manifest.write(draft, "trained", content)


def load_model(folder: Path, device: torch.device) -> Model:
    if manifest.is_export(folder):
        raise HandfulError(f"{folder} is an export. Give the model that it was exported from.")
    content = manifest.read_checked(folder)
    try:
        model = _restore(folder, content, device)
        check_working(model)
    except torch.OutOfMemoryError:
        raise
    except (
        ArithmeticError,
        LookupError,
        OSError,
        RuntimeError,
        SafetensorError,
        TypeError,
        ValueError,
    ) as error:
        reason = str(error).split(". ")[0][:200]
        raise manifest.damaged(folder, f"its files do not fit together ({reason})") from error
    if model.estimate and not model.estimate.beats_guessing:
        warn(GUESSING)
    return model


def _restore(folder: Path, content: Mapping[str, Any], device: torch.device) -> Model:
    labels, tallies = tuple(content["labels"]), content["held_out"]
    decision = Decision.from_json(labels, content["decision"])
    prompts = stored_set(content["prompts"], content["prompt_set"]) if content["prompts"] else None
    words = {label: tuple(given) for label, given in content["words"].items()}
    task = replace(decision.task, prompt_set=prompts, words=words, as_matrix=decision.as_matrix)
    return Model(
        task=task,
        columns=content["columns"],
        views=[(v["weight"], VIEWS[v["kind"]].load(folder, v, device)) for v in content["views"]],
        decision=decision,
        novelty=Novelty.load(folder / file) if (file := content.get("novelty")) else None,
        n_rows=content["rows"],
        counts=content["counts"],
        recipe=content["recipe"],
        settings=content["settings"],
        seed=content["seed"],
        backbones=content["backbones"],
        estimate=decision.kind.stored_estimate(labels, tallies) if tallies else None,
        seen=Seen(content["seen"]),
    )
