"""What models make of the candidates, computed when first asked for. So is torch imported."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import softmax

from handful._util.cluster import Cluster
from handful._util.outputs import staged
from handful._util.progress import track
from handful.defaults import ENCODER, SEED, SMALL_ENCODER
from handful.errors import HandfulError
from handful.model.features import Blocks, Features, deferred_encoder, deferred_entailment
from handful.model.predictions import predict
from handful.records import Examples, Floats, Label, Record
from handful.selection.guessing import Evidence, Guesses, Rows
from handful.selection.matching import Search, texts_to_read
from handful.storage.manifest import MANIFEST
from handful.task import Task
from handful.task.language import is_english, model_for
from handful.task.statements import has_definitions, statements_of
from handful.training.data import Data
from handful.training.recipes import AUTO, entailment_for, resolve_settings, settle_models
from handful.training.ridge import Scaling

if TYPE_CHECKING:
    from handful.model.trained import Model


@dataclass
class Signals:
    """Strategies name the attributes that they need, so a new signal is a new property."""

    records: Sequence[Record]
    task: Task  # which a trained model's own replaces
    model: str | None = None  # a masked language model, or a trained model's folder
    device: str | None = None
    trained: "Model | None" = None  # that folder's model, if it is open already
    encoder: str | None = None
    cluster: Cluster | None = None
    file: Path | None = None  # keeps the logits and features for another time
    labelled: Examples | None = None
    wanted: Sequence[Label] = ()  # the classes to look for
    weights: Sequence[float] = ()  # the pool's rows that each record stands for, if not one

    def __post_init__(self) -> None:
        self._english, self._asked = is_english(self.records), self.task
        self.trained = self.trained or load_trained(self.model, self.device)
        task = self.trained.task if self.trained else self.task
        self.task = task.with_likeliest_prompts(self.records, english=self._english)

    @property
    def knows_labels(self) -> bool:
        """Whether the logits mean anything: a name such as "k1" tells a language model nothing."""
        return bool(self.trained) or any(map(self.task.has_words_for, self.task.labels))

    @cached_property
    def logits(self) -> Floats:
        """(candidates, prompts, labels)"""
        return self._scores(with_features=False)[0]

    @cached_property
    def features(self) -> Floats:
        """The decoder's input, (candidates, prompts, width). The same pass gives the logits."""
        self.logits, features = self._scores(with_features=True)
        return features

    @cached_property
    def probabilities(self) -> Floats:
        """(candidates, labels): a trained model's own answers, or else the prompts' guesses."""
        if self.trained:
            return predict(self.trained, self.records).probabilities
        # Some label words are likelier than others whatever the text.
        return np.asarray(softmax(self.logits.mean(1) - self.logits.mean((0, 1)), axis=1))

    @cached_property
    def embeddings(self) -> Floats:
        name = self.encoder or model_for(SMALL_ENCODER, english=self._english)
        encoder = deferred_encoder(name, self.device)
        with track("Embedding the pool", 1) as advance:
            return encoder.embed([" ".join(record.values()) for record in self.records], advance)

    @property
    def frozen(self) -> Floats:
        """(candidates, width): the head's features, scaled."""
        return self._frozen[0]

    @property
    def copies(self) -> Floats:
        return np.array(self.weights or np.ones(len(self.records)))

    @property
    def labelled_features(self) -> Floats:
        return self._frozen[1]

    @property
    def wanted_classes(self) -> list[int]:
        return [self._asked.labels.index(label) for label in self.wanted]

    @cached_property
    def guesses(self) -> Guesses:
        """A trained model has its say, unless the labelled rows know more than it did."""
        labels, trained, data = self._asked.labels, self.trained, self._data
        if trained and set(trained.labels) >= set(labels) and len(data.records) <= trained.n_rows:
            columns = [trained.labels.index(label) for label in labels]
            counts = np.maximum(data.counts, np.array(trained.counts, float)[columns])
            return Guesses(counts, self.probabilities[:, columns], self.probabilities[:, columns])
        named = Rows(self._frozen[2], self._named[1])
        return Evidence(data, self._frozen[1], named).guesses(self.frozen, self._verdicts(named))

    def _verdicts(self, named: Rows) -> dict[int, Floats]:
        """The entailment model's verdicts, by class.

        Answers do not steer which texts it reads, so a later round finds them all in the cache.
        """
        name = entailment_for(english=self._english)
        if self.encoder or not (name and has_definitions(self._asked) and len(named.targets)):
            return {}
        entailment, statements = deferred_entailment(name, self.device), statements_of(self._asked)
        columns = self.wanted_classes or range(len(statements))
        searches = {c: Search(entailment, statements[c]) for c in columns if statements[c]}
        texts = [text for x in (*self.records, *self._data.records) for text in x.values()]
        features, n_texts = np.vstack(self._frozen[:2]), texts_to_read(searches.values())
        try:
            with track("Looking for each definition's texts", len(searches) * n_texts) as advance:
                for column, search in searches.items():
                    search.read_likeliest(texts, features, named.of_class(column), n_texts, advance)
        except HandfulError as error:
            raise HandfulError(f"{error} Or do without it: --encoder {ENCODER}.") from error
        return {column: search.verdicts(texts) for column, search in searches.items()}

    @cached_property
    def _data(self) -> Data:
        return Data.of(
            self.labelled or Examples([], [], {}, []), self._asked, balanced=True, seed=SEED
        )

    @cached_property
    def _named(self) -> tuple[list[Record], Floats]:
        return self._asked.named_records(list(self.records[0]))

    @cached_property
    def _frozen(self) -> list[Floats]:
        """The scaled features of the candidates, of the labelled rows, and of the labels' names."""
        labelled = self._data.records
        records = [*self.records, *labelled, *self._named[0]]
        features = self.trained.features if self.trained else None
        if self.encoder or not self.trained:
            name = self.encoder or model_for(ENCODER, english=self._english)
            features = Features.of_encoder(name, self.device, self.cluster)
        if features:
            blocks, n_sparse, *_ = read_pool(features, records)
        else:
            blocks, n_sparse = [replace(self, records=records, file=None).features.mean(1)], 0
        scaling = Scaling.of(blocks, n_sparse)
        return np.split(scaling(blocks), np.cumsum([len(self.records), len(labelled)]))

    def _scores(self, *, with_features: bool) -> list[Floats]:
        if self.trained and not self.trained.prompt_view:  # its head stands in for one prompt
            logits = np.log(self.probabilities + np.finfo(float).tiny)
            features = self.trained.features if with_features else None
            block = read_pool(features, self.records).arrays[0] if features else logits
            return [logits[:, None], block[:, None]]
        if self.file is None:
            return self._score(with_features)
        if not self.file.exists():
            logits, states = self._score(True)
            with staged(self.file) as draft:
                np.savez(draft, logits=logits, features=states)
        with np.load(self.file) as stored:
            return [stored["logits"], stored["features"]]

    def _score(self, with_features: bool) -> list[Floats]:
        from handful.selection.scoring import score_pool

        asked = resolve_settings("meal", self.model or AUTO)
        model = str(settle_models(asked, english=self._english).model)
        where = (self.trained, self.device, self.cluster)
        return score_pool(self.records, self.task, model, *where, with_features=with_features)


def load_trained(model: str | Path | None, device: str | None) -> "Model | None":
    """None unless ``model`` is a trained model's folder."""
    if model is None or not (Path(model) / MANIFEST).exists():
        return None
    from handful.backbones.devices import pick_device
    from handful.storage.trained import load_model

    return load_model(Path(model), pick_device(device))


def read_pool(features: Features, records: Sequence[Record]) -> Blocks:
    """Read the features into the cache, where training and the next round find them."""
    with track("Reading the pool", 1) as advance:
        return features.read(records, advance, keep=True)
