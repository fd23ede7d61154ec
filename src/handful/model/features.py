"""The frozen features of records, for selection, training, prediction and the page alike.

A network reads a text once, and is loaded only for a text that the cache lacks. This needs no
torch.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from handful._util.cluster import Cluster
from handful._util.progress import Advance, ignore, scaled
from handful.backbones.excerpts import plain_text
from handful.backbones.frozen import Deferred, Frozen
from handful.defaults import MAX_LENGTH, NGRAM_BUCKETS
from handful.records import Floats, Record

_NGRAM_LENGTHS = (3, 5)
_MAX_NGRAM_TOKENS = 1024


class Blocks(NamedTuple):
    """Some records' features."""

    arrays: list[Floats]  # each (records, width)
    n_sparse: int  # how many of them, the last, hold n-grams
    embeddings: Floats  # the first reader's, for each field. With no reader, the n-grams
    shortened: list[bool]  # by record

    def joined(self) -> Floats:
        return np.hstack(self.arrays, dtype=float)


@dataclass(frozen=True)
class Features:
    """Each reader's blocks for each field and, with two fields, where they differ. Then each
    field's character n-grams, hashed, since a vocabulary would give the training texts away.
    """

    readers: Sequence[Frozen[str]]
    n_buckets: int = NGRAM_BUCKETS  # for the n-grams, of which there are none at 0
    digits: bool = False  # if false, each reads as 0: a head's weights would rank guesses at a PIN

    @classmethod
    def of_encoder(cls, name: str, device: str | None, cluster: Cluster | None = None) -> Self:
        """The features that the recipe ``fast`` learns from."""
        return cls([deferred_encoder(name, device, cluster=cluster)])

    def read(
        self, records: Sequence[Record], advance: Advance = ignore, *, keep: bool = False
    ) -> Blocks:
        """With ``keep``, the networks' features go into the cache."""
        fields = [[record[name] for record in records] for name in sorted(records[0])]
        blocks, embeddings, shortened = [], [], np.zeros(len(records), bool)
        for reader in self.readers:
            share = scaled(advance, 1 / len(fields) / len(self.readers))
            parts, cuts = zip(*(reader.read(x, share, keep=keep) for x in fields), strict=True)
            blocks += [block for part in parts for block in part]
            if len(parts) == 2:
                blocks += [abs(first - second) for first, second in zip(*parts, strict=True)]
            embeddings.append([part[-1] for part in parts])
            shortened |= np.any(cuts, axis=0)
        ngrams = [self._ngrams(texts) for texts in fields if self.n_buckets]
        embedded = np.hstack([*embeddings, ngrams][0], dtype=float)
        return Blocks(blocks + ngrams, len(ngrams), embedded, shortened.tolist())

    def _ngrams(self, texts: Sequence[str]) -> Floats:
        hasher = HashingVectorizer(
            analyzer="char_wb", ngram_range=_NGRAM_LENGTHS, n_features=self.n_buckets, norm=None
        )
        plain = (plain_text(text, _MAX_NGRAM_TOKENS, whole_text=True) for text in texts)
        counts = hasher.transform(x if self.digits else re.sub(r"\d", "0", x) for x in plain)
        counts.data = np.sign(counts.data) * np.log1p(abs(counts.data))
        return np.asarray(normalize(counts).astype(np.float32).toarray())


def deferred_encoder(
    name: str,
    device: str | None,
    max_length: int = MAX_LENGTH,
    whole_text: bool = True,
    cluster: Cluster | None = None,
) -> Frozen[str]:
    return Deferred(_load_encoder, name, (device, max_length, whole_text), cluster)


def deferred_entailment(name: str, device: str | None) -> Frozen[tuple[str, str]]:
    return Deferred(_load_entailment, name, (device,))


def _load_encoder(name: str, device: str | None, max_length: int, whole_text: bool) -> Frozen[str]:
    from handful.backbones.devices import pick_device
    from handful.backbones.readers import Reader

    return Reader.of_encoder(name, pick_device(device), max_length, whole_text)


def _load_entailment(name: str, device: str | None) -> Frozen[tuple[str, str]]:
    from handful.backbones.devices import pick_device
    from handful.backbones.entailment import Entailment

    return Entailment.named(name, pick_device(device))
