"""``handful.load``. Only a trained model imports torch."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from handful._util.outputs import claim
from handful.errors import HandfulError, listing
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

    def __init__(self, name: str | os.PathLike[str], device: str | None) -> None:
        self._folder, self._name, self.device = find_folder(name), Path(name).name, device
        self._is_on_hub = self._folder != Path(name).expanduser()

    def __repr__(self) -> str:
        return f"<Saved model of {listing(self._trained.labels, 4)}>"

    @cached_property
    def classes_(self) -> NDArray[Any]:  # type: ignore[override]
        return classes_array(self._trained)

    def check_own_folder(self) -> None:
        if self._is_on_hub:
            raise HandfulError("This model is on the Hub. Download it to a folder to save in it.")

    def save_thresholds(self) -> None:
        """Write the thresholds that were found with ``keep=True`` into the model's folder."""
        self.check_own_folder()
        decision = self._trained.decision
        with claim(self._folder, force=True, folder=True):
            if manifest.model_id(self._folder) != self._opened_id:
                raise HandfulError(
                    f"{self._folder} has changed since it was opened, so these thresholds are not "
                    "its own. Open it and find them again."
                )
            manifest.save_decision(self._folder, decision)
            self._opened_id: str = manifest.model_id(self._folder)

    @cached_property
    def _trained(self) -> Predictor:  # type: ignore[override]
        model = open_predictor(self._folder, self.device)
        self._opened_id = manifest.model_id(self._folder)
        return model

    def _predictor(self) -> Predictor:
        return self._trained


def load(folder: str | os.PathLike[str], *, device: str | None = None) -> "Classifier | SavedModel":
    """The model that ``save``, ``handful train`` or ``handful export`` wrote.

    A folder needs no network. A name such as ``"acme/tickets"`` that is no path is fetched from
    the Hugging Face Hub. An export runs on the CPU, whatever the ``device``.
    """
    saved = SavedModel(folder, device)
    if manifest.is_export(saved._folder):
        saved._predictor()  # so that a damaged one is refused now
        return saved
    from handful.classifier import load_classifier

    return load_classifier(saved._folder, device)
