"""From a trained model and a pool to a small stock classifier."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from handful import defaults
from handful._util.outputs import claim, keep_only, staged, work_folder
from handful._util.progress import track
from handful._util.sampling import check_count, draw_candidates
from handful.annotations import Annotation, as_examples
from handful.backbones.devices import cpu_if_too_large, pick_device
from handful.backbones.hub import licence_of, public_name, revision_of
from handful.errors import HandfulError, listing, note, plural
from handful.export.card import write_card
from handful.export.check import check_learned, check_onnx, choose
from handful.export.novelty import distil_novelty
from handful.export.onnx_file import to_onnx, write_int8
from handful.export.student import Student
from handful.model.journal import Journal
from handful.model.novelty import Novelty
from handful.model.predictions import Predictions, predict, predict_rows, stream_predictions
from handful.model.trained import Model
from handful.predicting import inputs_of
from handful.quality.intervals import wilson_interval
from handful.records import Examples, Floats, Record, in_order, indicators, labels_of
from handful.storage import manifest
from handful.storage.exported import ONNX
from handful.storage.trained import load_model
from handful.tables.inputs import as_tables, file_names
from handful.task.language import is_english, model_for

# With fewer, a student learns too little, and the check of it says too little.
_MIN_ROWS, _MIN_ROWS_PER_CLASS = 200, 10
_CHECKED_SHARE, _MIN_CHECKED_ROWS, _MAX_CHECKED_ROWS = 0.15, 50, 500
_ASKING = "Asking the model"


@cpu_if_too_large
def export_model(
    source: Model | Path,
    output: Path,
    pool: Any,
    labelled: Any,
    *,
    student: str | os.PathLike[str] | None,
    max_rows: int,
    device: str | None,
    seed: int,
    force: bool,
) -> dict[str, Any]:
    """``Classifier.export``, and the command.

    A model that is opened from its folder here does not stay in memory while the student learns,
    and its answers outlive a failure.
    """
    folder = source if isinstance(source, Path) else None
    base = None if student is None else os.fspath(student)
    manifest.check_replaceable(output)
    names = [folder, *file_names(as_tables(pool), labelled)]
    with (
        claim(output, force=force, folder=True, inputs=names, also_read=[base]),
        work_folder(output) as work,
    ):
        teacher = load_model(source, pick_device(device)) if isinstance(source, Path) else source
        texts = (inputs := inputs_of(teacher)).texts(pool)
        given = inputs.labels(labelled, texts, "training")
        distillation = Distillation(teacher, texts, given, base, max_rows, device, seed)
        answers = distillation.ask(teacher, folder and work / manifest.model_id(folder))
        del teacher
        return distillation.teach(answers, output)


class Distillation:
    """Checks its inputs at once. Then ``ask`` the teacher, and ``teach`` the student its answers.

    The first rows are kept aside, to calibrate and check the student on. The labelled ones come
    next, since the student's first fit reads only so many.
    """

    def __init__(
        self,
        teacher: Model,
        pool: Iterable[Record],
        given: Sequence[Annotation],
        student: str | None,
        max_rows: int,
        device: str | None,
        seed: int,
    ) -> None:
        self._known = known = as_examples(given, {})
        _check_labels(known, teacher)
        limit, ignore = check_count("max_rows", max_rows, 1), teacher.decision.ignore
        drawn = draw_candidates(pool, limit, seed, known.records, ignore).records
        _check_enough(len(drawn), len(teacher.labels))
        n_checked = int(np.clip(_CHECKED_SHARE * len(drawn), _MIN_CHECKED_ROWS, _MAX_CHECKED_ROWS))
        self._records = [*drawn[:n_checked], *known.records, *drawn[n_checked:]]
        self._n_checked, self._seed = n_checked, seed
        self._seen = np.array(teacher.seen.among(self._records) or [False] * len(self._records))
        # Thresholds and shares were fitted to the teacher's logits. The codebook stays.
        self._decision = replace(teacher.decision.without_thresholds(), shares=None)
        fields, base = in_order(teacher.fields), student or _default_student(teacher, drawn)
        self._student = Student.load(
            base, self._decision, fields, teacher.settings["max_length"], pick_device(device), seed
        )
        if student:
            to_onnx(self._student)  # not every architecture can be written: say so now
        self._content: dict[str, Any] = {
            "labels": teacher.labels,
            "fields": fields,
            "columns": teacher.columns,
            "max_length": self._student.max_length,
            "whole_text": True,
            "decision": self._decision.to_json(),
            "seen": teacher.seen.including(known.records).keyed().marks,
            "student": public_name(base),
            "student_revision": revision_of(base),
            "student_licence": licence_of(base),
        }

    def ask(self, teacher: Model, job: Path | None) -> Predictions:
        """``job`` is a folder for this teacher alone, where its answers outlive a failure."""
        if job is None:
            return predict(teacher, self._records, _ASKING)
        digest = hashlib.sha256(ascii((job.name, self._records)).encode()).hexdigest()
        keep_only(job := job.with_name(digest))
        journal = Journal(job / "answers", teacher, len(self._records))
        if chunks := list(journal.replay()):
            note(f"Reusing the model's answers for {plural(journal.n_rows, 'text')}.")
        left = self._records[journal.n_rows :]
        with track(_ASKING, len(left)) as advance:
            chunks += journal.record(stream_predictions(teacher, left, advance))
        return predict_rows(teacher, []).joined(chunks)

    def teach(self, answers: Predictions, output: Path) -> dict[str, Any]:
        """Writes the export, and returns the report of its check."""
        student, records, n_checked = self._student, self._records, self._n_checked
        goals = answers.probabilities.copy()
        labelled = slice(n_checked, n_checked + len(self._known.labels))
        goals[labelled] += indicators(self._known.labels, self._decision.labels)
        goals[labelled] /= 2  # halfway between the teacher's answer and the person's
        checked = records[:n_checked], goals[:n_checked]
        student.learn(records[n_checked:], goals[n_checked:], self._seed)
        logits = student.calibrate(*checked)
        check_learned(logits, goals[:n_checked], self._decision, student.max_length)
        novelty, chosen = None, self._decision.likeliest(goals)
        if answers.novelty is not None:
            novelty = distil_novelty(
                student, records, chosen, answers.novelty, self._seen, n_checked
            )
        with staged(output) as draft:
            report = _write(student, novelty, self._content, *checked, draft)
            report["learned_rows"] = len(records) - n_checked
            write_card(content := self._content | {"report": report}, student.scoring, draft)
            manifest.write(draft, "export", content)
            manifest.check_replaceable(output)  # a file may have been put there meanwhile
        return report


def _check_labels(known: Examples, teacher: Model) -> None:
    if unknown := [label for label in labels_of(known.labels) if label not in teacher.labels]:
        raise HandfulError(
            f"The model has no class {listing(unknown)}. Correct those rows, or train again."
        )


def _check_enough(n_rows: int, n_classes: int) -> None:
    if n_rows < (needed := max(_MIN_ROWS, _MIN_ROWS_PER_CLASS * n_classes)):
        raise HandfulError(
            f"The student would get only {plural(n_rows, 'distinct text')}. It needs {needed:,} "
            f"to learn from and be checked on, and does best with {defaults.MAX_EXPORT_ROWS:,}. "
            "Give a larger --pool or --max-rows, or use the model as it is."
        )


def _default_student(teacher: Model, records: Sequence[Record]) -> str:
    if {teacher.settings["model"], teacher.settings["encoder"]} & {*defaults.MULTILINGUAL.values()}:
        return defaults.MULTILINGUAL[defaults.SMALL_ENCODER]
    return model_for(defaults.SMALL_ENCODER, english=is_english(records))


def _write(
    student: Student,
    novelty: Novelty | None,
    content: dict[str, Any],
    records: Sequence[Record],
    answers: Floats,
    folder: Path,
) -> dict[str, Any]:
    note("Writing and checking the ONNX file.")
    student.save(folder)
    files = {precision: folder / f"{precision}.onnx" for precision in ("float32", "int8")}
    files["float32"].write_bytes(to_onnx(student, novelty).SerializeToString())
    write_int8(files["float32"], files["int8"])
    best = choose(
        *(check_onnx(file, name, content, records, answers) for name, file in files.items())
    )
    best.file.rename(folder / ONNX)
    for file in files.values():
        file.unlink(missing_ok=True)
    return {
        "checked_rows": len(records),
        "agreement": best.agreement,
        "agreement_interval": list(wilson_interval(best.agreement, len(records))),
        "novelty": novelty is not None,
        "precision": best.precision,
        "megabytes": (folder / ONNX).stat().st_size / 1e6,
        "texts_per_second": best.texts_per_second,
    }
