"""From what people type in a label column to classes."""

import ast
import difflib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, compress, pairwise

from handful.errors import HandfulError, listing, note, plural
from handful.records import Label, RowLabel
from handful.tables import limits
from handful.tables.cells import NO_LABELS, Cell, as_text, is_missing, is_nested
from handful.task import Task

_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))\.00?")
_SHEET_ERROR = re.compile(r"#([^a-z]+[!?]|[^a-z]/[^a-z]|NV)|Err:\d+")
_PLACEHOLDER = re.compile(r"[-–—?._/\s]+")
_FASTTEXT = re.compile(r"(\s*__label__\S+)+\s*")
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+\.?\d*""")
# What is left of a list once each quoted item is ' and each number is 0.
_LIST = re.compile(r"\[['0,\s]*\]|c?[({]'[',\s]*[)}]")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\ufeff"))
_PUNCTUATION = " .,;:!。"
_NONE_OF_THESE = {NO_LABELS, "none", "none of these", "none of the above"}
_SURE_JOINTS, _JOINTS = ";|", ";|\n,#/"
_DECLARE = "declare the labels with --labels (labels= in Python)"


def parse(cell: Cell) -> Label | list[Label] | None:
    """One cell as a label, a list of labels, or nothing."""
    if isinstance(cell, str) and len(cell) < 10_000:
        cell = _saved_list(cell)
    if isinstance(cell, dict) and "choices" in cell:
        cell = cell["choices"]
    if isinstance(cell, list | tuple):
        return [label for item in cell for label in labels_in(item)]
    if is_missing(cell) or isinstance(cell, bool | int | float):
        return None if is_missing(cell) else cell
    text = unicodedata.normalize("NFC", as_text(cell)).translate(_INVISIBLE).strip()
    return text if text and not _SHEET_ERROR.fullmatch(text) else None


def _saved_list(text: str) -> Cell:
    """The list that a program saved as ``text``, or else the text itself.

    ``['a', 'b']`` may also be NumPy's ``['a' 'b']``, a tuple, a set or R's ``c("a", "b")``.
    """
    if _FASTTEXT.fullmatch(text):
        return text.replace("__label__", " ").split()
    if ";#" in text and not text.startswith("#"):  # SharePoint's joint, unless these are hashtags
        return text.split(";#")
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if _LIST.fullmatch(_ITEM.sub(lambda item: "0" if item[0][0].isdigit() else "'", text)):
            return list(map(ast.literal_eval, _ITEM.findall(text)))
        if text.startswith(("[", '{"')):
            return ast.literal_eval(text)
    return text


def labels_in(cell: Cell) -> list[Label]:
    parsed = parse(cell)
    return parsed if isinstance(parsed, list) else [] if parsed is None else [parsed]


def is_label(name: str) -> bool:
    """Whether a file can hold ``name`` as a label: "?" and "#N/A" mean that there is none."""
    return parse(name) is not None and not _PLACEHOLDER.fullmatch(name)


def label_key(label: Label) -> str:
    """Equal for spellings of one label: "Bug. " and "bug"; 1, 1.0 and "1"; but not "01"."""
    text = " ".join(unicodedata.normalize("NFKC", as_text(label)).casefold().split())
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text.rstrip(_PUNCTUATION) or text


def vector_labels(width: int, given: Sequence[Label]) -> list[Label]:
    """What each place in a vector of 0 and 1 stands for."""
    if len(given) not in (0, width):
        raise HandfulError(
            f"The indicator matrix has {width} columns, but there are {len(given)} labels. "
            "Give one label for each column, in their order."
        )
    return list(given or range(width))


class LabelCells:
    """Collects the cells of a label column as they were written, then settles what each means."""

    def __init__(self, task: Task) -> None:
        self.multi_label = task.multi_label
        """None until the user or the cells decide."""
        self._declared, known = task.labels, task.spellings
        self._known = {label_key(label): label for label in known}
        # Keyed by repr, because 1, 1.0 and True are one key to a dict.
        self._exact = {repr(label): label for label in known}
        self._counts: Counter[str] = Counter()
        self._places: dict[str, str] = {}
        self._labels: dict[str, list[Label]] = {}
        self._lists: set[str] = set()
        self._has_columns = False

    def add(self, cell: Cell, place: str) -> str:
        """Count one row's cell, or its tuple of cells. Returns its key in ``settle``'s result."""
        key = repr(cell)
        self._counts[key] += 1
        self._has_columns |= isinstance(cell, tuple)
        if key not in self._labels:
            if is_nested(cell):
                raise HandfulError(
                    f"The label in {place} is an object: {key[:60]}. Give the path to its value, "
                    "as in --label-column annotations.label."
                )
            exact = key in self._exact
            self._places[key], self._labels[key] = place, [cell] if exact else labels_in(cell)
            if not (exact or isinstance(cell, tuple)) and isinstance(parse(cell), list):
                self._lists.add(key)
        return key

    def settle(self) -> dict[str, RowLabel | None]:
        """The answer that each cell gives, if any: a class, or a tuple of them if multi-label."""
        self._read_brackets()
        self._read_vectors()
        several = [key for key, row in self._labels.items() if len(set(map(label_key, row))) > 1]
        if several and self.multi_label is False:
            raise self._several(several[0], self._labels[several[0]])
        self.multi_label = bool(several) or self.multi_label
        self._split_joined()
        said_none = self._drop_non_labels()
        names = self._name_classes()
        answers: dict[str, RowLabel | None] = {}
        for key, row in self._labels.items():
            classes = [self._exact.get(repr(label), names[label_key(label)]) for label in row]
            if self.multi_label and (classes or key in said_none):
                answers[key] = tuple(dict.fromkeys(classes))
            else:
                answers[key] = classes[0] if classes else None
        return answers

    def _read_brackets(self) -> None:
        """If every cell is in brackets, "[bug, fee]" or "{bug,fee}" is a list without quotes."""
        typed = {key: row for key, row in self._labels.items() if row and key not in self._lists}
        texts = {key: as_text(row[0]) for key, row in typed.items() if key not in self._exact}
        in_brackets = all(text[0] + text[-1] in ("[]", "{}") for text in texts.values())
        if in_brackets and "," in "".join(texts.values()):
            for key, text in texts.items():
                self._labels[key] = labels_in([x.strip('" ') for x in text[1:-1].split(",")])
            self._lists.update(texts)

    def _read_vectors(self) -> None:
        """If every list is like [1, 0, 1], it ticks the known labels in order, or 0, 1, 2..."""
        vectors = {key: list(map(label_key, self._labels[key])) for key in self._lists}
        widths, marks = set(map(len, vectors.values())), set(chain(*vectors.values()))
        is_ticked = marks <= {"0", "1"} or marks <= {"false", "true"}
        if is_ticked and len(widths) == 1 and min(widths) > 1 and len(vectors) > 1:
            names = vector_labels(min(widths), self._declared)
            for key, vector in vectors.items():
                self._labels[key] = list(compress(names, (x in ("1", "true") for x in vector)))

    def _keys(self) -> set[str]:
        return {*self._known, *map(label_key, chain.from_iterable(self._labels.values()))}

    def _parts(self, label: Label, joint: str, whole: set[tuple[str, str]]) -> list[Label]:
        """``label`` split at each ``joint``, except within a pair that is in ``whole``."""
        if not isinstance(label, str) or joint not in label or label_key(label) in self._known:
            return [label]
        pieces = label.split(joint)
        parts = pieces[:1]
        for before, piece in pairwise(pieces):
            is_rest = (label_key(before), label_key(piece)) in whole
            parts.append(parts.pop() + joint + piece if is_rest else piece)
        return labels_in(parts)

    def _around_commas(self) -> set[tuple[str, str]]:
        """("food", "drink"), if "food, drink" is declared, or recurs with its parts never apart."""
        pieces, pairs = Counter[str](), Counter[tuple[str, str]]()
        for key, row in self._labels.items():
            for label in row:
                own = list(map(label_key, as_text(label).split(",")))
                pieces.update(dict.fromkeys(own, self._counts[key]))
                pairs.update(dict.fromkeys(pairwise(own), self._counts[key]))
        declared = {
            pair for key in self._known for pair in pairwise(map(label_key, key.split(",")))
        }
        return declared | {
            (a, b)
            for (a, b), count in pairs.items()
            if 1 < count == pieces[a] == pieces[b] and not {a, b} & self._known.keys()
        }

    def _split_joined(self) -> None:
        """Split names that were joined in a cell, or refuse them where that is in doubt."""
        typed = [key for key in self._labels if key not in self._lists]
        has_joint = False
        for joint in _JOINTS:
            classes, whole = self._keys(), self._around_commas() if joint == "," else set()
            split = {
                key: [part for x in self._labels[key] for part in self._parts(x, joint, whole)]
                for key in typed
            }
            split = {key: row for key, row in split.items() if len(row) > len(self._labels[key])}
            agrees = any if joint == "#" else all  # doccano's joint is rare in a name
            new = {key: {*split[key]} - {*self._labels[key]} for key in split}
            sure = [key for key in split if agrees(label_key(x) in classes for x in new[key])]
            if self.multi_label is None and joint in _SURE_JOINTS and split:
                uses = Counter(label_key(part) for parts in split.values() for part in parts)
                if sum(self._counts[key] for key in sure) > 1:
                    self.multi_label = True
                elif max(uses.values()) > 1 or not classes.isdisjoint(uses):
                    sure = list(split)
            if sure and not self.multi_label:
                raise self._several(sure[0], split[sure[0]])
            # A file joins in one way. After that, a mark may be part of a name.
            first = not has_joint and (joint == ";" or not self._lists)
            is_often_in_names = joint in "#/" or (joint == "," and self._has_columns)
            if self.multi_label and first and (sure or not is_often_in_names):
                sure, has_joint = list(split), bool(split)
            self._labels |= {key: split[key] for key in sure}
        if not (has_joint or self._lists or self._has_columns or self.multi_label is False):
            self._split_at_spaces()

    def _split_at_spaces(self) -> None:
        """Help desks join tags by spaces: "bug fee" is two, if most such words stand alone too."""
        classes = self._keys()
        words = {
            key: as_text(row[0]).split()
            for key, row in self._labels.items()
            if row and " " in as_text(row[0]) and label_key(row[0]) not in self._known
        }
        alone = {key: [label_key(x) in classes for x in parts] for key, parts in words.items()}
        sure, flags = [key for key in words if all(alone[key])], list(chain(*alone.values()))
        if len(sure) > 1 and 3 * sum(flags) >= 2 * len(flags):
            if not self.multi_label:
                raise self._several(sure[0], words[sure[0]])
            self._labels |= {key: labels_in(parts) for key, parts in words.items()}

    def _drop_non_labels(self) -> set[str]:
        """Drop "?" and the like. Returns the cells that say "none of these"."""
        kept = {*self._known, *(["-"] if "+" in self._keys() else [])}
        none = _NONE_OF_THESE - kept if self.multi_label else set()
        said_none = set(self._lists)
        for key, row in self._labels.items():
            keys = list(map(label_key, row))
            if not none.isdisjoint(keys):
                said_none.add(key)
            row[:] = [
                label
                for label, name in zip(row, keys, strict=True)
                if name in kept or not (name in none or _PLACEHOLDER.fullmatch(name))
            ]
        return said_none

    def _name_classes(self) -> dict[str, Label]:
        """One spelling for each label key."""
        spellings: dict[str, Counter[tuple[Label, type]]] = defaultdict(Counter)
        first: dict[str, str] = {}
        for key, row in self._labels.items():
            for label in row:
                spellings[label_key(label)][label, type(label)] += self._counts[key]
                first.setdefault(label_key(label), key)
                limits.check_label(as_text(label), len(first), self._places[key])
        names = {key: self._known.get(key, _best(tally)) for key, tally in spellings.items()}
        for key, name in names.items():
            written = (label for label, _ in spellings[key] if repr(label) not in self._exact)
            if merged := [label for label in written if as_text(label) != as_text(name)]:
                note(f"Reading {listing(merged)} as the label {name!r}.")
        sizes = {key: tally.total() for key, tally in spellings.items()}
        rare = [key for key in sizes if sizes[key] <= 3 and key not in self._known]
        # In a long tail of rare classes, some look alike by chance. Lists were not typed.
        for key in [key for key in rare if len(rare) <= 10 and first[key] not in self._lists]:
            common = [*self._known, *(other for other in sizes if sizes[other] >= 3 * sizes[key])]
            if meant := next((other for other in common if _is_typo(key, other)), None):
                raise HandfulError(
                    f"The label {names[key]!r} ({plural(sizes[key], 'row')}, first in "
                    f"{self._places[first[key]]}) looks like a typo for "
                    f"{(self._known | names)[meant]!r}. Correct it or, if it is meant, {_DECLARE}."
                )
        return names

    def _several(self, key: str, labels: Sequence[Label]) -> HandfulError:
        return HandfulError(
            f"{self._places[key]} has several labels: {listing(labels)}. Keep one, or train with "
            f"--multi-label (lists of labels in Python). If that is one name, {_DECLARE}."
        )


def _best(spellings: Counter[tuple[Label, type]]) -> Label:
    """A number outranks the same as text; then the plain spelling wins; then the commonest."""

    def rank(spelling: tuple[Label, type]) -> tuple[bool, bool, int]:
        label = spelling[0]
        plain = as_text(label).casefold() == label_key(label)
        return not isinstance(label, str), plain, spellings[spelling]

    return max(spellings, key=rank)[0]


def _is_typo(rare: str, common: str) -> bool:
    """Whether two words differ by punctuation, by one letter, or by two letters swapped."""
    # A number or a lone letter tells classes apart, as one character does in a script without case.
    marks = [re.findall(r"[-+]?\d+|\b\w\b|[+#]", name) for name in (rare, common)]
    if marks[0] != marks[1] or len(common) < 3 or common == common.upper():
        return False
    if re.sub(r"[\W_]", "", rare) == re.sub(r"[\W_]", "", common):
        return True
    blocks = difflib.SequenceMatcher(None, rare, common).get_matching_blocks()
    return max(len(rare), len(common)) - sum(block.size for block in blocks) <= 1
