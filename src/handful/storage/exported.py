"""An export as a predictor: onnxruntime and tokenizers, and no torch."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from pathlib import Path
from typing import Any, Self

import numpy as np
from tokenizers import Encoding, Tokenizer

from handful._util.parts import in_parts
from handful._util.progress import Advance
from handful.backbones.excerpts import plain_text, spell_emoji
from handful.errors import require
from handful.model.decision import Decision
from handful.model.predictor import Outputs, check_working
from handful.model.seen import Seen
from handful.records import Label, Record
from handful.storage import manifest

ONNX = "model.onnx"
TOKENIZER = "tokenizer.json"
_TOKENS_A_CALL = 256
# Lengths are rounded up to this, so that even a server's small batches have texts to group.
_LENGTH_STEP = 8


def segments(
    records: Sequence[Record], fields: Sequence[str], tokenizer: Tokenizer, *, whole_text: bool
) -> tuple[list[Any], list[Encoding], int]:
    """A plain classifier's inputs, their encodings, and how many ``tokenizer`` had to shorten.

    An input is the first field and, as a pair with it, all the others. For the ``whole_text``,
    emoji that the tokenizer lacks are spelled out, and a long text keeps both its ends.
    """

    def is_unknown(symbol: str) -> bool:
        return whole_text and not tokenizer.decode(tokenizer.encode(symbol).ids).strip()

    def as_input(texts: Sequence[str]) -> Any:
        return (texts[0], " ".join(texts[1:])) if texts[1:] else texts[0]

    def readable(text: str) -> str:
        return spell_emoji(plain_text(text, max_length, whole_text=whole_text), is_unknown)

    max_length = (tokenizer.truncation or {})["max_length"]
    inputs = [as_input([readable(record[field]) for field in fields]) for record in records]
    encodings = tokenizer.encode_batch(inputs)
    long = [row for row, each in enumerate(encodings) if each.overflowing]
    for row in long if whole_text else ():
        texts, kept = inputs[row] if fields[1:] else [inputs[row]], encodings[row].sequence_ids
        ends = [_both_ends(text, kept.count(n), tokenizer) for n, text in enumerate(texts)]
        inputs[row] = as_input(ends)
        encodings[row] = tokenizer.encode_batch([inputs[row]])[0]
    return inputs, encodings, len(long)


def _both_ends(text: str, n_tokens: int, tokenizer: Tokenizer) -> str:
    first = tokenizer.encode(text, add_special_tokens=False)
    spans = [span for part in (first, *first.overflowing) for span in part.offsets]
    half = max(n_tokens // 2 - 1, 1)  # a word that is cut may take a token more
    return text if len(spans) <= n_tokens else f"{text[: spans[half][0]]} {text[spans[-half][0] :]}"


class ExportedModel:
    """Runs a call on every core. A text's padding depends on it alone, and so does its answer."""

    def __init__(self, onnx: Path, tokenizer: Path, content: Mapping[str, Any]) -> None:
        runtime = require("onnxruntime", extra="export")
        self.labels: tuple[Label, ...] = tuple(content["labels"])
        self.decision = Decision.from_json(self.labels, content["decision"])
        self.seen = Seen(content["seen"])
        self.fields: tuple[str, ...] = tuple(content["fields"])
        self.columns: Mapping[str, Sequence[str]] = content["columns"]
        self._max_length: int = content["max_length"]
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a text is text
        self._tokenizer.enable_truncation(self._max_length)
        self._whole_text: bool = content["whole_text"]
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        runtime.disable_telemetry_events()  # for a program that imported it before handful
        self._session = runtime.InferenceSession(str(onnx), options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.has_novelty = len(self._session.get_outputs()) > 1

    @classmethod
    def load(cls, folder: Path) -> "ExportedModel":
        content = manifest.read_checked(folder)
        require("onnxruntime", extra="export")
        try:
            model = cls(folder / ONNX, folder / TOKENIZER, content)
            check_working(model)
        except MemoryError:
            raise
        except Exception as error:  # onnxruntime's and tokenizers' errors share no base class
            problem = f"{ONNX}, {TOKENIZER} and {manifest.MANIFEST} do not work together"
            raise manifest.damaged(folder, f"{problem} ({str(error)[:200].strip()})") from error
        return model

    def outputs(self, records: Sequence[Record], advance: Advance) -> Outputs:
        _, encodings, n_shortened = segments(
            records, self.fields, self._tokenizer, whole_text=self._whole_text
        )
        for each in encodings:
            each.pad(min(math.ceil(len(each) / _LENGTH_STEP) * _LENGTH_STEP, self._max_length))
        calls = list(_group_equal_lengths(encodings))
        logits = np.empty((len(records), len(self.labels)), dtype=np.float32)
        novelty = np.full(len(records), np.nan)
        with ThreadPoolExecutor(_count_cores()) as threads:
            answers = threads.map(self._run, ([encodings[row] for row in rows] for rows in calls))
            for rows, answer in zip(calls, answers, strict=True):
                logits[rows], novelty[rows] = answer[0], answer[1] if self.has_novelty else np.nan
        advance(1)
        return Outputs(logits, novelty, n_shortened)

    def with_decision(self, decision: Decision) -> Self:
        (model := copy(self)).decision = decision
        return model

    def _run(self, encodings: Sequence[Encoding]) -> Any:
        columns = {
            "input_ids": [each.ids for each in encodings],
            "attention_mask": [each.attention_mask for each in encodings],
            "token_type_ids": [each.type_ids for each in encodings],
        }
        inputs = {name: np.array(columns[name], dtype=np.int64) for name in self._inputs}
        return self._session.run(None, inputs)


def _group_equal_lengths(encodings: Sequence[Encoding]) -> Iterator[list[int]]:
    rows_of_length = defaultdict(list)
    for row, encoding in enumerate(encodings):
        rows_of_length[len(encoding)].append(row)
    for length, rows in sorted(rows_of_length.items(), reverse=True):  # slow calls first
        yield from in_parts(rows, math.ceil(_TOKENS_A_CALL / max(length, 1)))


def _count_cores() -> int | None:
    """The cores that this process may use, which in a container are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
