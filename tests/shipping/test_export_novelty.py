import json

import numpy as np
import pytest
import torch
from scipy.stats import kstest

import handful
from handful import HandfulError
from handful.export.novelty import WithNovelty, distil_novelty
from handful.export.student import Student
from handful.model.decision import Decision
from handful.model.novelty import Novelty
from tests.shipping.conftest import POOL, export
from tests.shipping.test_export import WITHOUT, python
from tests.tiny import LABELS, TEXTS

pytestmark = pytest.mark.slow

ODD = ["Q#7 zz", "12 34 56 78", "xqj vvk"]


class Points:
    """A student whose records are their own embeddings."""

    def embed(self, records):
        return records / np.linalg.norm(records, axis=1, keepdims=True)


def around(axes, seed):
    return np.eye(8)[axes] + np.random.default_rng(seed).normal(0, 0.1, (len(axes), 8))


@pytest.mark.parametrize("n_novel", [0, 1])
def test_neither_a_pools_novel_rows_nor_the_training_rows_shift_the_scale(n_novel):
    generator = np.random.default_rng(0)
    axes = generator.integers(2 + n_novel, size=1500)
    seen = (axes < 2) & (generator.random(1500) < 0.5)
    of_teacher = np.where(axes == 2, 0.999, generator.random(1500) * ~seen)
    chosen = np.eye(3, dtype=bool)[axes % 2]  # the last class has no row
    novelty = distil_novelty(Points(), around(axes, 1), chosen, of_teacher, seen, 500)
    ordinary, novel = (Points().embed(around(each * 200, 2)) for each in ([0, 1], [2, 3]))
    assert kstest(novelty(ordinary, ordinary), "uniform").statistic < 0.15
    assert novelty(novel, novel).min() > 0.95


def test_the_graph_computes_what_the_model_would_whatever_the_padding(tiny):
    student = Student.load(str(tiny()), Decision((0, 1)), ["text"], 32, torch.device("cpu"), 0)
    texts = ["we saw the cat again today", "fog", "the soup"]
    embeddings = np.vstack([student.embed([{"text": text}]) for text in texts])
    np.testing.assert_allclose(student.embed([{"text": x} for x in texts]), embeddings, atol=1e-5)
    novelty = Novelty(embeddings[1:], np.array([0.1, 0]), embeddings[:2] / 2, np.linspace(-1, 2, 9))
    inputs = student.tokenizer(texts, padding=True, return_tensors="pt")
    _, found = WithNovelty(student.model, novelty)(**inputs)
    np.testing.assert_allclose(found.detach(), novelty(embeddings, embeddings), atol=1e-5)


def test_a_model_that_reads_definitions_is_exported_with_its_spread_of_novelty(
    make_fast, tiny, tiny_entailment, tmp_path
):
    task = {"labels": {label: {"description": f"is about {label}."} for label in LABELS}}
    teacher = make_fast({"entailment": tiny_entailment}, task=task).fit(TEXTS, LABELS)
    teacher.save(tmp_path / "model")
    assert (tmp_path / "model" / "entailment").is_dir()
    rows = [{"text": text} for text in POOL]
    folder = export(tmp_path / "model", rows, tiny(pretrained=True), tmp_path)
    code = f"import handful; print(handful.load(sys.argv[1]).novelty({POOL}).tolist())"
    found = json.loads(python(WITHOUT.format(["torch", "scipy", "sklearn"]) + code, folder))
    of_teacher = handful.load(tmp_path / "model").novelty(POOL)
    quartiles = [np.quantile(each, [0.25, 0.5, 0.75]) for each in (found, of_teacher)]
    np.testing.assert_allclose(*quartiles, atol=0.2)
    assert np.mean(handful.load(folder).predict(POOL) == teacher.predict(POOL)) > 0.9
    card = (folder / "README.md").read_text()
    assert ("second output, `novelty`" in card, "is about food" in card) == (True, True)


def test_the_export_of_a_model_without_novelty_has_none(exported):
    with pytest.raises(HandfulError, match="cannot tell novel texts"):
        handful.load(exported).novelty(ODD)
    assert "novelty" not in (exported / "README.md").read_text()
