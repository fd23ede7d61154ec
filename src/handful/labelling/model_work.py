"""What the worker process does. It imports torch there, and the server never does."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from handful._util.outputs import work_folder
from handful._util.per_process import loaded_once
from handful._util.progress import track
from handful.explaining.explainer import Explainer
from handful.labelling.store import Store
from handful.model.predictions import stream_predictions
from handful.model.predictor import Predictor
from handful.records import Examples, Record, each_label
from handful.storage.manifest import model_id
from handful.storage.opening import open_predictor
from handful.task import Task
from handful.training.recipes import resolve_settings


@dataclass(frozen=True)
class Choices:
    """How the user asked for models to be trained."""

    task: Task
    recipe: str
    model: str | None
    settings: Mapping[str, str]
    device: str | None
    seed: int

    def for_project(self, store: Store) -> "Choices":
        return replace(self, task=store.in_own_terms(self.task))


def train(
    choices: Choices, examples: Examples, pool: Sequence[Record], folder: Path
) -> Iterator[dict[str, Any]]:
    from handful.storage.trained import save_model
    from handful.training.fitting import fit

    with work_folder(folder) as work:
        model, report = fit(
            examples,
            choices.task,
            resolve_settings(choices.recipe, choices.model, choices.settings),
            recipe=choices.recipe,
            device=choices.device,
            seed=choices.seed,
            pool=pool,
            work=work,
        )
        with track("Saving the model", 1):
            save_model(model, folder)
    yield {
        "rows": sum(model.counts),
        "estimate": report.estimate and report.estimate.to_json(),
        "words": model.words(),
        "doubts": [(x.row, each_label(x.suggestion), x.is_probably_wrong) for x in report.doubts],
    }


def predict(
    folder: Path, device: str | None, records: Mapping[str, Record]
) -> Iterator[dict[str, bytes]]:
    """Each text's row of the store's ``outputs``."""
    with _loaded(folder, device) as model, track("Predicting", len(records)) as advance:
        keys = iter(records)
        for chunk in stream_predictions(model, records.values(), advance):
            novelty = np.full(len(chunk), np.nan) if chunk.novelty is None else chunk.novelty
            rows = np.column_stack([chunk.probabilities, novelty])
            yield {next(keys): row.tobytes() for row in rows}


def explain(folder: Path, device: str | None, record: Record) -> Iterator[list[str]]:
    with _loaded(folder, device) as model:
        yield Explainer(model).explain([record])[0].because


def _loaded(folder: Path, device: str | None) -> AbstractContextManager[Predictor]:
    return loaded_once((folder, model_id(folder), device), lambda: open_predictor(folder, device))
