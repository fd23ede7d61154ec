"""The files of ``--labelled``, read for a model that is already trained."""

from collections.abc import Sequence
from dataclasses import replace

from handful.model.predictor import Predictor
from handful.records import Examples
from handful.tables import ReadOptions, read_labelled


def read_known(model: Predictor, files: Sequence[str], options: ReadOptions) -> Examples | None:
    """In the model's own fields and names of labels. Audited rows are left out."""
    if not files:
        return None
    decision = model.decision
    options = replace(options, multi_label=decision.multi_label)
    return read_labelled(
        files, options, model.fields, model.columns, model.labels, codebook=decision.codebook
    )
