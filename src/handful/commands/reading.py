"""Labelled files, read in a model's terms."""

from collections.abc import Sequence

from handful.annotations import Annotation, Purpose
from handful.model.predictor import Predictor
from handful.tables import ReadOptions, read_annotations
from handful.tables.fields import Hints


def annotations_for(
    model: Predictor,
    files: Sequence[str],
    options: ReadOptions,
    purpose: Purpose | None,
    pool_fields: Hints | None = None,
) -> list[Annotation]:
    """The texts are in the columns that the model was trained on or else, loosely, the pool's."""
    if not files:
        return []
    return read_annotations(
        files,
        options.for_model(model.decision.task),
        model.fields,
        pool_fields or model.columns,
        model.labels,
        codebook=model.decision.codebook,
        purpose=purpose,
        strict=not pool_fields,
    )[0]
