"""The predictions that a command has made so far, kept so that a repeat can go on."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from handful._util.outputs import write_error
from handful.model.predictions import Predictions
from handful.model.predictor import CHUNK_ROWS, Predictor


class Journal:
    """Rows of float64 in one file. Only whole chunks count, so a torn write does no harm."""

    def __init__(self, path: Path, model: Predictor, n_rows_in_all: int) -> None:
        self._path, self._decision, self._has_novelty = path, model.decision, model.has_novelty
        self._row = np.dtype([("probabilities", "f8", (len(model.labels),)), ("novelty", "f8")])
        n_rows = path.stat().st_size // self._row.itemsize if path.exists() else 0
        self.n_rows = n_rows if n_rows == n_rows_in_all else n_rows - n_rows % CHUNK_ROWS

    def replay(self) -> Iterator[Predictions]:
        for start in range(0, self.n_rows, CHUNK_ROWS):
            count, offset = min(CHUNK_ROWS, self.n_rows - start), start * self._row.itemsize
            rows = np.fromfile(self._path, self._row, count, offset=offset)
            novelty = rows["novelty"] if self._has_novelty else None
            yield Predictions(self._decision, rows["probabilities"], novelty)

    def record(self, chunks: Iterable[Predictions]) -> Iterator[Predictions]:
        """Pass on each chunk once it is written."""
        for chunk in chunks:
            rows = np.zeros(len(chunk), self._row)
            rows["probabilities"] = chunk.probabilities
            rows["novelty"] = np.nan if chunk.novelty is None else chunk.novelty
            try:
                with self._path.open("ab") as file:
                    file.truncate(self.n_rows * self._row.itemsize)
                    file.write(rows.tobytes())
            except OSError as error:
                raise write_error(self._path, error) from error
            self.n_rows += len(chunk)
            yield chunk
