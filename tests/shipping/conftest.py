import json
import shutil
from contextlib import contextmanager

import pytest

from handful.cli import main
from tests.tiny import LABELS, LEARNS, SUBJECTS, TEXTS

FILLERS = ["the", "we", "saw", "today", "again"]
POOL = [
    f"{a} {s} {b}" for each in SUBJECTS.values() for s in each for a in FILLERS for b in FILLERS
]
# The teacher's training rows, and one more.
KNOWN = dict(zip(TEXTS, LABELS, strict=True)) | {"the fog the rain": "weather"}


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@contextmanager
def toy_student(student):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("handful.export.student._LEARNING_RATE", 3e-3)  # as a toy model needs
        patch.setattr("handful.export.onnx_file._MIN_ROWS_OF_A_WORD_TABLE", 100)
        # With --student it would be written as ONNX twice, the first time as a trial.
        patch.setattr("handful.export.distillation._default_student", lambda *_: str(student))
        yield


def export(teacher, rows, student, folder, *flags):
    pool = write_lines(folder / "pool.jsonl", rows)
    arguments = [teacher, "--pool", pool, "-o", folder / "export", *flags]
    with toy_student(student), pytest.raises(SystemExit, match="0"):
        main(["export", *map(str, arguments), "--device=cpu"])
    return folder / "export"


@pytest.fixture(scope="session")
def exported(model_folder, tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    rows = [{"text": text, "label": label} for text, label in KNOWN.items()]
    flags = ["--labelled", write_lines(folder / "labelled.jsonl", rows)]
    student = shutil.copytree(tiny(pretrained=True), folder / "private-place" / "student")
    (student / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    return export(model_folder, [{"text": text} for text in POOL], student, folder, *flags)


@pytest.fixture(scope="session")
def exported_pairs(make_classifier, tiny, tmp_path_factory):
    """Its labels are numbers, and only the second text tells the class."""
    folder = tmp_path_factory.mktemp("pairs")
    targets = [10 * list(SUBJECTS).index(label) for label in LABELS]
    task = {"prompts": ["{text_pair} is about {mask}. {text}"]}
    classifier = make_classifier(LEARNS | {"max_length": 24, "epochs": 36}, task=task)
    classifier.fit([("we saw", text) for text in TEXTS], targets).save(folder / "teacher")
    rows = [{"text": "we saw", "text_pair": text} for text in POOL]
    return export(
        folder / "teacher", rows, tiny("bert", pretrained=True, num_hidden_layers=2), folder
    )
