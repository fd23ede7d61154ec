"""From a pool to its themes: sample, read, group, and find the copies."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from handful import defaults
from handful._util.sampling import candidate_limit, check_count, draw_candidates
from handful._util.seeds import as_seed
from handful.errors import HandfulError, note, plural
from handful.model.features import Features
from handful.model.predictions import predict
from handful.model.predictor import check_novelty
from handful.records import Floats, Record, as_line, copy_key
from handful.selection.grouping import Theme, find_themes
from handful.selection.signals import load_trained, read_pool
from handful.storage.manifest import is_export
from handful.storage.opening import find_folder, open_predictor
from handful.tables import to_records
from handful.task import Task
from handful.task.codebook import Codebook
from handful.task.language import is_english, model_for


def themes(
    texts: Any,
    *,
    n: int | None = None,
    model: str | os.PathLike[str] | None = None,
    candidates: int | Literal["all"] | None = None,
    encoder: str | os.PathLike[str] | None = None,
    device: str | None = None,
    random_state: int | np.random.RandomState | None = defaults.SEED,
) -> list[dict[str, Any]]:
    """Groups of like texts, largest first, to draft labels from.

    Each is a dict of ``size``, ``keywords``, ``examples``, ``rows`` (the texts' positions), and a
    draft ``label`` and ``description``. Blank texts are in no group, and much-repeated ones, such
    as "No comment", are in groups of their own. Of a pool that is sampled, ``rows`` has only the
    sample's, and ``size`` is an estimate.

    Args:
        texts: The pool, in any form that ``Classifier`` takes.
        n: The most groups to make. By default, up to 20, by the number of texts.
        model: A trained model's or an export's folder. Only the texts that it finds unfamiliar
            are grouped. Any pool has some, so ``is_new`` marks the groups that are clearly new.
        candidates: How many distinct texts to read, as a random sample of the pool, or ``"all"``.
        encoder: The sentence encoder that reads the pool, by name or folder.
        device: ``"cpu"``, ``"cuda"`` or ``"mps"``. By default, the fastest present.
        random_state: The seed. None draws a new one.
    """
    encoder = os.fspath(encoder) if encoder else None
    finder = ThemeFinder(n, model, candidates, encoder, device, as_seed(random_state))
    records, _ = to_records(texts, finder.fields, finder.columns)
    return [asdict(theme) for theme in finder.find(lambda: records)]


@dataclass
class ThemeFinder:
    """The choices of one search for themes, checked before any text is read."""

    n: int | None = None
    model: str | os.PathLike[str] | None = None
    candidates: int | str | None = None
    encoder: str | None = None
    device: str | None = None
    seed: int = defaults.SEED

    def __post_init__(self) -> None:
        asked = defaults.MAX_CANDIDATES if self.candidates is None else self.candidates
        self._limit = candidate_limit(asked, 1 if self.n is None else check_count("n", self.n, 1))
        self.folder = folder = find_folder(self.model) if self.model else None
        self._trained = (
            load_trained(folder, self.device) if folder and not is_export(folder) else None
        )
        self._model = model = self._trained or (folder and open_predictor(folder, self.device))
        self.fields = model.fields if model else None
        self.columns = model.columns if model else {}
        self._task = model.decision.task if model else Task()
        if model:
            check_novelty(model)

    def find(self, pool: Callable[[], Iterable[Record]]) -> list[Theme]:
        """``pool`` is read twice. A theme's rows include every copy of its texts."""
        ignore = self._task.ignore
        drawn = draw_candidates(pool(), self._limit, self.seed, ignore=ignore, by_copies=True)
        if not (records := drawn.records):
            raise HandfulError("Every row of the pool is blank. Check the text column.")
        if not drawn.is_whole_pool:
            note(
                f"Grouping a random {plural(len(records), 'text')} of the pool, so the sizes are "
                "estimates. --candidates all reads every one."
            )
        texts = list(map(as_line, records))
        embeddings, novelty = self._read(records)
        copies, taken = np.array(drawn.weights), self._task.labels
        found = find_themes(
            texts, embeddings, copies, n=self.n, novelty=novelty, taken=taken, seed=self.seed
        )
        group_of = {copy_key(records[row]): g for g, each in enumerate(found) for row in each.rows}
        rows = defaultdict(list)
        for position, record in enumerate(pool()):
            if (group := group_of.get(copy_key(record))) is not None:
                rows[group].append(position)
        return [replace(each, rows=rows[group]) for group, each in enumerate(found)]

    def draft(self, found: Sequence[Theme]) -> Task:
        """A label for each theme, after the model's own."""
        drafts = Codebook({each.label: each.description for each in found if each.description})
        labels = (*self._task.labels, *(each.label for each in found))
        return replace(self._task, labels=labels, codebook=self._task.codebook | drafts)

    def _read(self, records: Sequence[Record]) -> tuple[Floats, Floats | None]:
        """Their embeddings and, with a model, their novelty."""
        trained, novelty = self._trained, None
        if trained and trained.features and trained.novelty:  # which needs none of its other views
            blocks = read_pool(trained.features, records)
            novelty = trained.novelty(blocks.joined(), blocks.embeddings)
            if not self.encoder:
                return blocks.embeddings, novelty
        elif self._model:
            novelty = predict(self._model, records).novelty
        name = self.encoder or model_for(defaults.ENCODER, english=is_english(records))
        return read_pool(Features.of_encoder(name, self.device), records).embeddings, novelty
