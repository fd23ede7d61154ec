"""From a trained model and a pool to a small stock classifier."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from handful import defaults
from handful._util.outputs import claim, keep_only, staged, work_folder
from handful._util.progress import track
from handful._util.sampling import draw_candidates
from handful.backbones.devices import cpu_if_too_large, pick_device
from handful.backbones.hub import licence_of, public_name, revision_of
from handful.errors import HandfulError, listing, note, plural
from handful.export.card import write_card
from handful.export.check import check_learned, check_onnx, choose
from handful.export.novelty import distil_novelty
from handful.export.onnx_file import to_onnx, write_int8
from handful.export.student import Student
from handful.model.decision import Decision
from handful.model.journal import Journal
from handful.model.novelty import Novelty
from handful.model.predictions import predict_rows, stream_predictions
from handful.model.trained import Model
from handful.quality.intervals import wilson_interval
from handful.records import Examples, Floats, Record, each_label, in_order
from handful.storage import manifest
from handful.storage.exported import ONNX
from handful.storage.opening import find_folder
from handful.storage.trained import load_model
from handful.tables import ReadOptions, find_fields, open_table, read_labelled, read_records
from handful.task.language import is_english, model_for

# With fewer, a student learns too little, and the check of it says too little.
_MIN_ROWS, _MIN_ROWS_PER_CLASS = 200, 10
_CHECKED_SHARE, _MIN_CHECKED_ROWS, _MAX_CHECKED_ROWS = 0.15, 50, 500


@cpu_if_too_large
def export_model(
    name: str,
    pool: str,
    labelled: Sequence[str],
    options: ReadOptions,
    *,
    output: Path,
    student: str | None,
    max_rows: int,
    device: str | None,
    seed: int,
    force: bool,
) -> dict[str, Any]:
    """Returns the report of the export's check."""
    folder, table = find_folder(name), open_table(pool, replace(options, label_column=None))
    manifest.check_replaceable(output)
    inputs = [str(folder), pool, *labelled]
    with (
        claim(output, force=force, folder=True, inputs=inputs, also_read=[student]),
        work_folder(output) as work,
    ):
        teacher = load_model(folder, pick_device(device))
        known = _read_known(teacher, labelled, options)
        texts = read_records(table, find_fields(table, teacher.fields, teacher.columns))
        records = draw_candidates(
            texts, max_rows, seed, known.records, teacher.decision.ignore
        ).records
        _check_enough(len(records), len(teacher.labels))
        fields, base = in_order(teacher.fields), student or _default_student(teacher, records)
        decision = _for_a_student(teacher.decision)
        pupil = Student.load(
            base, decision, fields, teacher.settings["max_length"], pick_device(device), seed
        )
        if student:
            to_onnx(pupil)  # not every architecture can be written, which must not show last

        n_checked = int(
            np.clip(_CHECKED_SHARE * len(records), _MIN_CHECKED_ROWS, _MAX_CHECKED_ROWS)
        )
        # The student's first fit reads only the first rows, so the labelled ones come first.
        records = [*records[:n_checked], *known.records, *records[n_checked:]]
        answers, novel = _ask_teacher(teacher, records, work / _job_name(folder, records))
        for row, given in enumerate(map(each_label, known.labels), start=n_checked):
            answers[row] = (answers[row] + [label in given for label in teacher.labels]) / 2
        content = {
            "labels": teacher.labels,
            "fields": fields,
            "columns": teacher.columns,
            "max_length": pupil.max_length,
            "whole_text": True,
            "decision": decision.to_json(),
            "seen": teacher.seen.keyed().marks,
            "student": public_name(base),
            "student_revision": revision_of(base),
            "student_licence": licence_of(base),
        }
        seen = np.array(teacher.has_seen(records) or [False] * len(records))
        del teacher

        pupil.learn(records[n_checked:], answers[n_checked:], seed)
        logits = pupil.calibrate(records[:n_checked], answers[:n_checked])
        check_learned(logits, answers[:n_checked], decision, pupil.max_length)
        chosen = decision.likeliest(answers)
        novelty = distil_novelty(pupil, records, chosen, novel, seen, n_checked)
        with staged(output) as draft:
            checked = records[:n_checked], answers[:n_checked]
            report = _write(pupil, novelty, content, *checked, draft)
            content["report"] = report = report | {"learned_rows": len(records) - n_checked}
            write_card(content, draft)
            manifest.write(draft, "export", content)
            manifest.check_replaceable(output)  # a file may have been put there meanwhile
    return report


def _for_a_student(own: Decision) -> Decision:
    """Without what was fitted to the teacher's logits."""
    return replace(own.without_thresholds(), shares=None)


def _read_known(teacher: Model, files: Sequence[str], options: ReadOptions) -> Examples:
    if not files:
        return Examples([], [], {}, [])
    options = replace(options, multi_label=teacher.decision.multi_label)
    known = read_labelled(
        files,
        options,
        teacher.fields,
        teacher.columns,
        teacher.labels,
        codebook=teacher.decision.codebook,
    )
    given = dict.fromkeys(label for row in known.labels for label in each_label(row))
    if unknown := [label for label in given if label not in teacher.labels]:
        raise HandfulError(
            f"The model has no class {listing(unknown)}. Correct those rows, or train again."
        )
    return known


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


def _job_name(folder: Path, records: Sequence[Record]) -> str:
    return hashlib.sha256(ascii((manifest.model_id(folder), records)).encode()).hexdigest()


def _ask_teacher(teacher: Model, records: Sequence[Record], job: Path) -> tuple[Floats, Floats]:
    """Its probabilities, and each row's novelty or else NaN."""
    keep_only(job)
    journal = Journal(job / "answers", teacher, len(records))
    if chunks := list(journal.replay()):
        note(f"Reusing the model's answers for {plural(journal.n_rows, 'text')}.")
    with track("Asking the model", len(records) - journal.n_rows) as advance:
        left = records[journal.n_rows :]
        chunks += journal.record(stream_predictions(teacher, left, advance))
    answers = predict_rows(teacher, []).joined(chunks)
    novelty = np.full(len(answers), np.nan) if answers.novelty is None else answers.novelty
    return answers.probabilities, novelty


def _write(
    pupil: Student,
    novelty: Novelty | None,
    content: dict[str, Any],
    records: Sequence[Record],
    answers: Floats,
    folder: Path,
) -> dict[str, Any]:
    note("Writing and checking the ONNX file.")
    pupil.save(folder)
    files = {precision: folder / f"{precision}.onnx" for precision in ("float32", "int8")}
    files["float32"].write_bytes(to_onnx(pupil, novelty).SerializeToString())
    write_int8(files["float32"], files["int8"])
    best = choose(
        *(check_onnx(file, name, content, records, answers) for name, file in files.items())
    )
    best.file.rename(folder / ONNX)
    for file in files.values():
        file.unlink(missing_ok=True)
    return {
        "checked_rows": len(records),
        "multi_label": pupil.multi_label,
        "agreement": best.agreement,
        "agreement_interval": wilson_interval(best.agreement, len(records)),
        "novelty": novelty is not None,
        "precision": best.precision,
        "megabytes": (folder / ONNX).stat().st_size / 1e6,
        "texts_per_second": best.texts_per_second,
    }
