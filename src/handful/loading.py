"""``handful.load``. Only a trained model imports torch."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from handful._util.outputs import claim
from handful.errors import listing
from handful.model.predictor import Predictor
from handful.predicting import Predicting, classes_array
from handful.storage import manifest
from handful.storage.opening import find_folder, open_predictor

if TYPE_CHECKING:
    from handful.classifier import Classifier


class SavedModel(Predicting):
    """An export's or a trained model's folder, which predicts as a ``Classifier`` does.

    It is opened on first use, so that a command refuses a wrong output without that wait.
    """

    _folder: Path

    def __init__(self, folder: Path, device: str | None) -> None:
        self._folder, self.device = folder, device

    def __repr__(self) -> str:
        return f"<Saved model of {listing(self._trained.labels, 4)}>"

    @cached_property
    def classes_(self) -> NDArray[Any]:  # type: ignore[override]
        return classes_array(self._trained)

    def save_thresholds(self) -> None:
        """Write the thresholds that were found with ``keep=True`` into the folder."""
        with claim(self._folder, force=True, folder=True):
            manifest.save_decision(self._folder, self._trained.decision)

    @cached_property
    def _trained(self) -> Predictor:  # type: ignore[override]
        return open_predictor(self._folder, self.device)

    def _predictor(self) -> Predictor:
        return self._trained


def load(folder: str | os.PathLike[str], *, device: str | None = None) -> "Classifier | SavedModel":
    """The model that ``save``, ``handful train`` or ``handful export`` wrote.

    A folder needs no network. A name such as ``"acme/tickets"`` that is no path is fetched from
    the Hugging Face Hub. An export runs on the CPU, whatever the ``device``.
    """
    path = find_folder(folder)
    if manifest.is_export(path):
        (export := SavedModel(path, device))._predictor()  # a damaged one is refused now
        return export
    from handful.classifier import load_classifier

    return load_classifier(path, device)
