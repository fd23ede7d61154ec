"""A trained model in words, as ``handful train`` prints it."""

from collections.abc import Mapping, Sequence
from typing import Any

from handful._util.markup import aligned, excerpt
from handful.model.trained import Model
from handful.quality.estimate import NO_ESTIMATE
from handful.tables.cells import as_text

_N_SUSPECTS, _N_WORDS, _TEXT_WIDTH = 10, 5, 60


def in_words(
    model: Model, sources: Sequence[Mapping[str, Any]], suspects: Sequence[Mapping[str, Any]]
) -> str:
    """``sources`` and ``suspects`` are those of a ``Classifier``."""
    bases = " and ".join(str(each["name"]) for each in model.backbones) or "n-grams"
    rows = f"{model.n_rows:,} rows" if model.n_rows else "the labels' names and the pool"
    if sources:
        rows = f"{rows} and cheap labels" if model.n_rows else "cheap labels alone"
    classes = [
        (label, count, ", ".join(words[:_N_WORDS]))
        for (label, words), count in zip(model.words().items(), model.counts, strict=True)
    ]
    parts = [
        f"Trained {bases} on {rows} (recipe {model.recipe}).",
        aligned([("label", "rows", "label words" if model.prompt_view else ""), *classes]),
    ]
    if model.prompt_view:
        parts.append(aligned([("prompts",), *((each.template,) for each in model.task.prompts)]))
    parts.append("\n".join(model.estimate.sentences() if model.estimate else [NO_ESTIMATE]))
    if sources:
        header = "cheap labels", "rows", "agree with yours", "alone they teach", "say in the model"
        parts.append(aligned([header, *map(_source_row, sources)]))
    if suspects:
        doubts = map(_suspect_row, suspects[:_N_SUSPECTS])
        parts.append(aligned([("check this label", "is", "may be", "text"), *doubts]))
    return "\n\n".join(parts)


def _source_row(source: Mapping[str, Any]) -> tuple[object, ...]:
    agree = f"{source['right']} of {source['checked']}" if source["checked"] else "no row in common"
    shares = ("" if source[key] is None else f"{source[key]:.0%}" for key in ("teaches", "say"))
    return source["name"], source["rows"], agree, *shares


def _suspect_row(suspect: Mapping[str, Any]) -> tuple[str, ...]:
    place = suspect.get("place") or f"position {suspect['row']}"
    text = excerpt(suspect.get("text", ""), _TEXT_WIDTH)
    return place, as_text(suspect["label"]), as_text(suspect["suggestion"]), text
