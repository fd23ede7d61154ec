import numpy as np
import pytest
from scipy.stats import kstest

import handful
from handful import HandfulError
from handful.backbones.readers import Reader
from handful.model.novelty import Novelty
from handful.model.predictions import predict_rows
from handful.training.novelty import centroids
from tests.release.observing import FROZEN
from tests.tiny import LABELS, TEXTS

LETTERS = {"first": "abcd", "second": "efgh", "third": "ijkl"}


def words(letters, count, seed):
    generator = np.random.default_rng(seed)
    return ["".join(generator.choice(list(letters), 40)) for _ in range(count)]


def draw(count, seed):
    texts = [text for letters in LETTERS.values() for text in words(letters, count, seed)]
    return texts, np.repeat(list(LETTERS), count).tolist()


@pytest.mark.parametrize("n_novel_in_pool", [None, 0, 150])
def test_ordinary_texts_are_spread_evenly_and_others_stand_out(make_fast, n_novel_in_pool):
    pool = None if n_novel_in_pool is None else draw(60, 1)[0] + words("wxyz", n_novel_in_pool, 2)
    classifier = make_fast({"encoder": None}).fit(*draw(32, 0), pool=pool)
    assert kstest(classifier.novelty(draw(100, 3)[0]), "uniform").statistic < 0.15
    assert classifier.novelty(words("wxyz", 50, 4)).min() > 0.99


def test_novelty_by_hand():
    """Familiarities are 1 - 0 for the first row, and 0.5 - 0.25 for the second."""
    novelty = Novelty(np.eye(2), np.zeros(2), np.eye(2), np.array([-1, 0.25, 0.25, 3]))
    rows = np.array([[1, 0], [0, 0.5]])
    assert novelty.familiarity(rows, rows).tolist() == [1, 0.25]
    assert novelty(rows, rows) == pytest.approx([0.25, 0.5], abs=0.01)


def test_a_small_class_borrows_its_nearest_rows_for_a_centroid():
    embeddings = np.array([[1, 0], [0.8, 0.6], [0.6, 0.8], [0, 1], [-1, 0]])
    found = centroids(embeddings, np.eye(2)[[0, 1, 1, 1, 1]])
    np.testing.assert_allclose(found, [embeddings[:3].mean(0), embeddings[1:].mean(0)])


def test_copies_of_one_text_make_no_centroid(make_fast):
    model = make_fast().fit([*TEXTS, *["lost card"] * 5], [*LABELS, *["card"] * 5])._predictor()
    (own,) = model.views[0][1].features.readers[0].embed(["lost card"])
    assert np.linalg.norm(model.novelty.centroids - own, axis=1).min() > 0.05


def test_a_saved_model_gives_the_same_in_one_reading(make_fast, tmp_path, calls):
    classifier, texts = make_fast().fit(TEXTS, LABELS), ["a horse", "Q#7 zz", " "]
    classifier.save(tmp_path / "model")
    loaded = handful.load(tmp_path / "model", device="cpu")
    with pytest.warns(UserWarning, match="1 blank text"):
        expected = classifier.novelty(texts)
    readings = calls(Reader, "compute")
    both = predict_rows(loaded._predictor(), [{"text": t} for t in texts])
    assert len(readings) == 1
    assert expected[0] < expected[1]
    np.testing.assert_allclose(both.novelty, [*expected[:2], np.nan])
    np.testing.assert_allclose(both.probabilities[:2], classifier.predict_proba(texts[:2]))


def test_either_text_of_a_pair_can_be_novel(make_fast):
    texts, labels = draw(16, 0)
    classifier = make_fast({"encoder": None}).fit(list(zip(texts, texts, strict=True)), labels)
    (new,) = words("wxyz", 1, 0)
    found = classifier.novelty([(texts[0], texts[0]), (new, texts[0]), (texts[0], new)])
    assert found[0] < 0.5 < 0.99 < found[1:].min()


def test_a_model_without_novelty_names_the_fix(fitted):
    for model in (fitted, *(handful.load(FROZEN / "models" / n) for n in ("fast", "export"))):
        with pytest.raises(HandfulError, match="Train it again with the default"):
            model.novelty(["the cat"])
