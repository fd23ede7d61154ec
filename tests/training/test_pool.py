import json

import numpy as np
import pytest
from scipy.special import softmax

import handful
from handful import HandfulWarning
from handful.backbones.readers import Reader
from handful.quality.balancing import offsets_for
from handful.task.label_names import asserted_label
from handful.training.pool import estimate_shares, trust_in_shift
from tests.tiny import LABELS, TEXTS

STARTS = ("today", "again", "we saw", "we", "not", "lost", "urgent", "topic", "card", "is")
# Mostly animals.
POOL = [f"{start} {text}" for start in STARTS for text in TEXTS[:12] + TEXTS[12::12]]
POOL_LABELS = len(STARTS) * (LABELS[:12] + LABELS[12::12])


def two_gaussians(n_first, n_second):
    """Points around -1 and 1, whose logits under equal shares are -x and x."""
    points = np.random.default_rng(0).normal(np.repeat([-1, 1], [n_first, n_second]))
    return np.stack([-points, points], axis=1)


def stored_shares(classifier, folder):
    classifier.save(folder)
    return json.loads((folder / "handful.json").read_bytes())["decision"]["shares"]


def test_the_shares_that_made_the_pool_are_found():
    assert estimate_shares(two_gaussians(9000, 1000)) == pytest.approx([0.9, 0.1], abs=0.015)


def test_a_few_rows_hardly_move_the_shares():
    assert estimate_shares(two_gaussians(4, 0)) == pytest.approx([0.5, 0.5], abs=0.05)


@pytest.mark.parametrize(("in_pool", "trust"), [(0.54, 0), (0.6, 0.75), (0.25, 0.96)])
def test_a_shift_counts_as_far_as_it_exceeds_the_held_out_rows_chance(in_pool, trust):
    # Their mean is 0.5 with a standard error of 0.05, so 0.6 has z = 2, and 1 - 1/z² is 0.75.
    held_out = np.log([[p, 1 - p] for p in (0.9, 0.7, 0.3, 0.1, np.nan)])
    pool, targets = np.log([[in_pool, 1 - in_pool]] * 100), np.eye(2)[[0, 0, 1, 1, 1]]
    assert trust_in_shift(pool, held_out, targets) == pytest.approx(trust)


def test_offsets_give_the_rows_the_shares_asked_for():
    logits, shares = two_gaussians(300, 100), np.array([0.2, 0.8])
    probabilities = softmax(logits + offsets_for(logits, shares), axis=1)
    assert probabilities.mean(0) == pytest.approx(shares, abs=1e-4)


@pytest.mark.slow
def test_a_model_leans_to_the_pools_common_class_and_is_saved_so(make_blended, tmp_path):
    plain, taught = (make_blended().fit(TEXTS, LABELS, pool=pool) for pool in (None, POOL))
    assert stored_shares(plain, tmp_path / "plain") is None
    animal, food, weather = stored_shares(taught, tmp_path / "taught")
    assert animal > 2 * max(food, weather)
    assert taught.predict(POOL).tolist() == POOL_LABELS
    loaded = handful.load(tmp_path / "taught")
    np.testing.assert_allclose(loaded.predict_proba(POOL), taught.predict_proba(POOL), atol=1e-5)


def test_the_head_learns_a_word_that_only_the_pool_has(make_fast):
    pool = [
        f"{text} {n} {'zebra' if row < 12 else 'pizza'}"
        for n in range(4)
        for row, text in enumerate(TEXTS[:24])
    ]
    pool += [f"{text} {n}" for n in range(4) for text in TEXTS[24:]]
    plain, taught = (
        make_fast({"encoder": None}).fit(TEXTS, LABELS, pool=each).predict_proba(["zebra", "pizza"])
        for each in (None, pool)
    )
    assert plain.diagonal().min() < 0.5 < taught.diagonal().min()


def test_self_training_does_not_flatter_the_estimate(make_fast, tmp_path):
    """Labels that are mostly noise: a fold's own rows would come back through the pool's."""
    generator = np.random.default_rng(0)
    words = ["".join(generator.choice(list("abcdefghijklmnop"), 8)) for _ in range(80)]
    labels = ["a", "b"] * 40
    hints = ["cat dog horse bird", "rain snow wind fog"] * 20 + [""] * 40
    texts = [f"{word} {hint}" for word, hint in zip(words, hints, strict=True)]
    pool = [f"{text} {number}" for text in texts for number in range(4)]
    classifier = make_fast({"encoder": None}).fit(texts, labels, pool=pool)
    assert stored_shares(classifier, tmp_path / "model")
    # Half can be told apart, and half only guessed.
    assert 0.62 < classifier.estimate_["accuracy"] < 0.85


def test_the_pool_invents_no_class(make_fast):
    odd = [f"card lost {number}" for number in range(30)]
    classifier = make_fast(labels=[*dict.fromkeys(LABELS), "card lost"])
    with pytest.warns(HandfulWarning, match="No row is labelled"):
        classifier.fit(TEXTS, LABELS, pool=POOL + odd)
    assert "card lost" not in classifier.predict(POOL)


def test_too_small_a_pool_is_explained(make_fast, caplog, tmp_path):
    caplog.set_level("INFO", "handful")
    assert stored_shares(make_fast().fit(TEXTS, LABELS, pool=POOL[:10]), tmp_path / "m") is None
    assert "Give a larger pool" in caplog.text


def test_a_weak_model_learns_from_it_and_is_still_called_guessing(make_fast, tmp_path):
    with pytest.warns(HandfulWarning, match="guessing"):
        guessing = make_fast().fit(TEXTS, np.random.default_rng(1).permutation(LABELS), pool=POOL)
    assert sum(stored_shares(guessing, tmp_path / "guessing")) == pytest.approx(1)


def test_the_papers_recipes_learn_nothing_from_it(make_classifier, tmp_path):
    meal = make_classifier(recipe="meal").fit(TEXTS, LABELS, pool=POOL)
    assert stored_shares(meal, tmp_path / "meal") is None


@pytest.mark.parametrize(
    ("labels", "asserted"),
    [
        (["complaint", "not a complaint"], "complaint"),
        (["NON_URGENT", "URGENT"], "URGENT"),
        (["side effect", "no side-effect"], "side effect"),
        (["غير ساخر", "ساخر"], "ساخر"),
        (["No", "Yes"], "Yes"),
        ([False, True], True),
        ([0, 1], None),
        (["positive", "very positive"], None),
        (["spam", "not spam", "unsure"], None),
    ],
)
def test_the_x_of_x_and_not_x(labels, asserted):
    assert asserted_label(labels) == asserted


def test_without_a_pool_x_is_taken_to_be_rarer_than_not_x(make_fast, tmp_path):
    classifier = make_fast().fit(TEXTS[:24], ["animal"] * 12 + ["not animal"] * 12)
    animal, other = stored_shares(classifier, tmp_path / "model")
    assert animal < other


@pytest.mark.filterwarnings("ignore:The model is not clearly better")
@pytest.mark.parametrize("seed", range(3))
def test_an_assumed_share_does_not_outvote_a_model_that_is_unsure(make_fast, seed):
    generator = np.random.default_rng(seed)
    texts = ["".join(generator.choice(list("abcde"), 30)) for _ in range(432)]
    classifier = make_fast({"encoder": None}).fit(texts[:32], ["risk", "no risk"] * 16)
    assert 0.05 < np.mean(classifier.predict(texts[32:]) == "risk") < 0.4


def test_the_pools_order_and_copies_do_not_matter(make_fast):
    first, second = (
        make_fast().fit(TEXTS, LABELS, pool=pool).predict_proba(TEXTS)
        for pool in (POOL, [*POOL[::-1], *POOL[:50], "N/A", *TEXTS])
    )
    np.testing.assert_array_equal(first, second)


def test_selecting_training_and_predicting_read_each_text_once(
    make_fast, calls, monkeypatch, tmp_path
):
    monkeypatch.setenv("HANDFUL_CACHE", str(tmp_path))
    readings, classifier = calls(Reader, "compute"), make_fast()
    rows = handful.select(POOL, sorted(set(LABELS)), n=24, encoder=classifier.settings["encoder"])
    texts, labels = ([each[row] for row in rows] for each in (POOL, POOL_LABELS))
    classifier.fit(texts, labels, pool=POOL).predict(POOL)
    assert sorted(text for _, own in readings for text in own) == sorted({*POOL, *LABELS})


@pytest.mark.filterwarnings("ignore:Only one row")
def test_a_class_with_one_row_is_still_predicted_for_its_likeliest_texts(make_fast):
    generator = np.random.default_rng(0)

    def texts(letters, count):
        return ["".join(generator.choice(list(letters), 30)) for _ in range(count)]

    pool, rows = texts("abcd", 60) + texts("bcde", 340), texts("abcd", 1) + texts("bcde", 31)
    classifier = make_fast({"encoder": None}).fit(rows, ["risk"] + ["no risk"] * 31, pool=pool)
    found = classifier.predict(pool) == "risk"
    assert found[:60].sum() > max(5, 3 * found[60:].sum())
