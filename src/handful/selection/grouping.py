"""Groups of like texts, with keywords and examples. This needs no torch."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count, pairwise

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.preprocessing import normalize

from handful._util.markup import excerpt
from handful.records import TEXT, Floats, Indices, Label, Mask
from handful.selection.strategies import fit_clusters
from handful.tables.labels import label_key
from handful.task.language import is_english

_MAX_THEMES = 20
_N_KEYWORDS = 6
_N_EXAMPLES = 3
_N_DESCRIBING = 3  # keywords
_KEYWORD_LENGTH = 40
_UNFAMILIAR = 0.8  # a novelty that a fifth of ordinary texts reach. Their groups' mean is about 0.9
_NEW_NOVELTY, _NEW_TEXTS = 0.95, 5  # a group that is clearly new has at least both
_REPEATED_ROWS, _REPEATED_SHARE = 5, 0.01  # a much-repeated text has at least both
_CHARACTERS_READ = 5000
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words, so pairs of signs stand in.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"  # which \w lacks
_WORD = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|((?:[^\W\d_{_UNSPACED}]|[{_MARKS}]|\b'\b)+)")
_LINK = re.compile(r"(https?://|www\.|@)\S+|&\w+;")


@dataclass(frozen=True)
class Theme:
    label: str  # with ``description``, a draft of its row in a codebook
    description: str
    size: int
    keywords: list[str]
    examples: list[str]
    rows: list[int]  # positions among the texts
    is_new: bool  # clearly so, to a model


def find_themes(
    texts: Sequence[str],
    embeddings: Floats,
    copies: Floats | None = None,
    *,
    n: int | None = None,
    novelty: Floats | None = None,
    taken: Sequence[Label] = (),
    seed: int = 0,
) -> list[Theme]:
    """Up to ``n`` groups of distinct texts, largest first. With ``novelty``, of unfamiliar ones.

    ``copies`` are the rows that each text stands for. Much-repeated texts, such as "No comment",
    share no group with ordinary ones. No theme's label is one of those ``taken``.
    """
    copies = np.ones(len(texts)) if copies is None else copies
    points = normalize(embeddings - embeddings.mean(0))
    rows = np.arange(len(texts)) if novelty is None else np.flatnonzero(novelty >= _UNFAMILIAR)
    if not len(rows):
        return []
    is_repeated = copies >= max(_REPEATED_ROWS, _REPEATED_SHARE * copies.sum())
    is_repeated &= copies > copies.min()  # in a sample, even a single row stands for many
    groups = [rows[each] for each in _group(points[rows], is_repeated[rows], n, seed)]
    terms = [_terms(text) for text in texts]
    overall = Counter(term for own in terms for term in own)
    english = is_english([{TEXT: text} for text in texts])
    found: list[Theme] = []
    for group in sorted(groups, key=lambda group: -copies[group].sum()):
        if is_repeated[group].all():
            commonest = group[np.argsort(-copies[group], kind="stable")]
            examples = [texts[row] for row in commonest[:_N_EXAMPLES]]
            keywords = [excerpt(text, _KEYWORD_LENGTH) for text in examples]
            frame, names = 'The text says no more than "{}".', ['" or "'.join(keywords)]
        else:
            examples = [texts[row] for row in group[_typical(points[group])]]
            keywords = _keywords([terms[row] for row in group], overall, len(texts))
            frame, names = "The text is about {}.", keywords[:_N_DESCRIBING]
        label = _free_name(keywords, [*taken, *(theme.label for theme in found)])
        description = (frame if english and names else "{}").format(", ".join(names))
        size = round(copies[group].sum())
        mean = 0.0 if novelty is None else float(novelty[group].mean())
        is_new = mean >= _NEW_NOVELTY and size >= _NEW_TEXTS
        found.append(Theme(label, description, size, keywords, examples, group.tolist(), is_new))
    return found


def _group(points: Floats, is_repeated: Mask, n: int | None, seed: int) -> list[Indices]:
    """k-means clusters, each split into its much-repeated texts and its others."""
    most = n or _MAX_THEMES
    usual = n or min(max(round((len(points) / 8) ** 0.5), 1), most)
    for n_clusters in range(usual, 0, -1):
        clusters = fit_clusters(points, n_clusters, np.random.default_rng(seed)).labels_
        if len(numbers := np.unique(assigned := 2 * clusters + is_repeated)) <= most:
            return [np.flatnonzero(assigned == number) for number in numbers]
    return [np.arange(len(points))]


def _free_name(keywords: Sequence[str], taken: Sequence[Label]) -> str:
    """The first keyword that can name a label and names no other, or else a number."""
    keys = set(map(label_key, taken))
    names = (name for name in keywords if re.fullmatch(rf"\w[\w{_MARKS} '’.!?-]*", name))
    numbers = (f"theme {number}" for number in count(len(taken) + 1))
    return next(name for name in chain(names, numbers) if label_key(name) not in keys)


def _typical(points: Floats) -> list[int]:
    """Near the group's centre, and unlike each other."""
    centrality, picks = points @ normalize(points.mean(0)[None])[0], list[int]()
    for _ in range(min(_N_EXAMPLES, len(points))):
        scores = centrality - (points @ points[picks].T).max(1, initial=0) / 2
        scores[picks] = -np.inf
        picks.append(int(scores.argmax()))
    return picks


def _terms(text: str) -> set[str]:
    """Words, and pairs of neighbouring ones."""
    plain = _LINK.sub(" ", text[:_CHARACTERS_READ].lower().replace("’", "'"))
    words = [signs or word.removesuffix("'s") for signs, word in _WORD.findall(plain)]
    kept = {w for w in words if len(w) > 1 and w not in ENGLISH_STOP_WORDS and "'" not in w}
    spaced = {word for word in kept if not re.match(f"[{_UNSPACED}]", word)}
    return kept | {f"{a} {b}" for a, b in pairwise(words) if a in spaced and b in spaced}


def _keywords(terms: Sequence[set[str]], overall: Counter[str], n_texts: int) -> list[str]:
    """What is common in the group and rarer outside it, with no word twice."""
    counts = Counter(term for own in terms for term in own)

    def score(term: str) -> float:
        inside = counts[term] / len(terms)
        outside = (overall[term] - counts[term] + 1) / (n_texts - len(terms) + 1)
        return float(inside * np.log(inside / outside) if len(terms) < n_texts else inside)

    keywords: list[str] = []
    for term in sorted(counts, key=lambda term: (-score(term), -len(term), term)):
        is_new = set(term.split()).isdisjoint(" ".join(keywords).split())
        if is_new and score(term) > 0 and len(keywords) < _N_KEYWORDS:
            keywords.append(term)
    return keywords
