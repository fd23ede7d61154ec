import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MultiLabelBinarizer

import handful
from handful import Classifier, HandfulError
from handful.quality.cuts import find_cuts, held_to
from handful.quality.label_estimate import LabelEstimate, rank_label_doubts
from handful.training.data import assign_folds, rarest_labels
from tests.tiny import LABELS, SEVERAL, SUBJECTS, TEXTS

X, Y = list(SEVERAL), list(SEVERAL.values())
MATRIX = MultiLabelBinarizer().fit_transform(Y)
NEW = ["dog soup again", "the fog today", "card again today"]


@pytest.fixture(scope="module")
def make_fast():
    """On n-grams alone: what a toy encoder has learned differs from one processor to the next."""
    return partial(Classifier, recipe="fast", settings={"encoder": None})


@pytest.fixture(scope="module")
def several(make_fast):
    return make_fast().fit(X, Y)


def test_lists_of_labels_are_answered_with_lists(several):
    assert several.predict(NEW).tolist() == [["animal", "food"], ["weather"], []]
    assert several.score(NEW, [["food", "animal"], ["weather", "food"], []]) == pytest.approx(2 / 3)
    with pytest.warns(UserWarning, match="blank"):
        assert several.predict(["", NEW[2]]).tolist() == [None, []]
    assert several.estimate_["macro_f1"] > 0.8


def test_a_matrix_is_answered_in_its_own_column_order_after_loading_too(make_fast, tmp_path):
    frame = pd.DataFrame(MATRIX, columns=list(SUBJECTS))[["weather", "animal", "food"]]
    make_fast().fit(X, frame).save(tmp_path / "model")
    loaded = handful.load(tmp_path / "model")
    assert loaded.classes_.tolist() == ["weather", "animal", "food"]
    assert loaded.predict(NEW).tolist() == [[0, 1, 1], [1, 0, 0], [0, 0, 0]]
    assert (loaded.predict(NEW) == (loaded.predict_proba(NEW) > 0.5)).all()
    assert loaded.score(X, frame) == loaded.score(X, Y) == 1
    assert f"{len(X)} labelled texts" in (tmp_path / "model" / "README.md").read_text()


def test_scikit_learn_cross_validates_a_matrix(make_fast):
    folds = [(np.arange(0, len(X), 2), np.arange(1, len(X), 2))]
    assert cross_val_score(make_fast(), X, MATRIX, cv=folds, scoring="f1_macro")[0] > 0.8


def test_a_task_can_say_so_where_every_row_has_one_label(make_fast):
    classifier = make_fast(task={"multi_label": True}).fit(TEXTS, LABELS)
    assert classifier.predict(["the fog"]).tolist() == [["weather"]]


def test_too_few_rows_to_hold_out_still_give_a_model(make_fast):
    texts, labels = ["the cat", "the soup", "cat soup"], [["a"], ["b"], ["a", "b"]]
    with pytest.warns(UserWarning, match="No row is labelled 'c'"):
        classifier = make_fast(labels=["a", "b", "c"]).fit(texts, labels)
    assert classifier.estimate_ is None
    assert classifier.predict(texts).tolist() == labels


def test_a_label_on_every_row_is_always_given(make_fast):
    classifier = make_fast().fit(X, [[*labels, "all"] for labels in Y])
    assert all("all" in labels for labels in classifier.predict(NEW))


@pytest.mark.parametrize("labels", [[[], []], [["a"], []]])
def test_fewer_than_two_labels_are_refused(make_fast, labels):
    with pytest.raises(HandfulError, match="at least two"):
        make_fast().fit(X[:2], labels)


@pytest.mark.parametrize("recipe", ["meal", "pet", "lplm"])
def test_the_papers_recipes_refuse(recipe, no_network):
    with pytest.raises(HandfulError, match=f"'{recipe}' gives a text one label"):
        Classifier(recipe=recipe).fit(X, Y)


def test_the_default_recipe_is_the_head_and_refuses_what_it_would_ignore(several, no_network):
    default = Classifier(settings={"encoder": None}).fit(X, Y)
    np.testing.assert_array_equal(default.predict_proba(NEW), several.predict_proba(NEW))
    with pytest.raises(HandfulError, match="epochs is for finetuning"):
        Classifier(settings={"epochs": 9}).fit(X, Y)


def test_the_pool_teaches_a_word_that_no_labelled_row_has(make_fast):
    pool = [
        f"{word} {'zebra' if label == 'animal' else 'x'} {number}"
        for label, words in SUBJECTS.items()
        for word in words
        for number in range(12)
    ]
    alone, taught = (make_fast().fit(X, Y, pool=each) for each in (None, pool))
    gains = taught.predict_proba(["zebra"])[0] - alone.predict_proba(["zebra"])[0]
    assert gains[0] > max(0.05, *gains[1:])


def test_a_forgotten_label_is_the_first_doubt(make_fast):
    labels = [["animal"] if text == "the cat bread today" else y for text, y in SEVERAL.items()]
    first = make_fast().fit(X, labels).suspects_[0]
    assert (X[first["row"]], first["suggestion"]) == ("the cat bread today", ("animal", "food"))


def test_a_rare_label_is_spread_over_the_folds_though_it_comes_with_a_common_one():
    targets = np.array([[1, 1]] * 4 + [[1, 0]] * 60, float)
    for seed in range(5):
        folds = assign_folds(range(64), rarest_labels(targets), seed)
        assert {fold % 4 for fold in folds[:4]} == {0, 1, 2, 3}


def test_a_cut_rises_with_the_rows_that_vouch_for_it():
    targets = np.zeros((1000, 2))
    targets[:1, 0] = targets[:36, 1] = 1
    expected = [0.17 + 0.4 * 0.8 / 5, 0.17 + 0.4 * 0.8 * 0.9]
    assert find_cuts(0.8 * targets, targets) == pytest.approx(expected, abs=1e-3)


def test_probabilities_are_held_to_their_shares():
    logits = np.random.default_rng(0).normal(-2, 3, (200, 2))
    assert held_to(logits, np.array([0.05, 0.6])).mean(0) == pytest.approx([0.05, 0.6], abs=1e-3)


def test_the_estimate_equals_scikit_learns_and_knows_guessing():
    generator = np.random.default_rng(0)
    given, noise = generator.random((2, 200, 4)) < [0.7, 0.3, 0.1, 0.1]
    chosen = np.where(generator.random((200, 4)) < 0.6, given, noise)
    figures = LabelEstimate.of("abcd", given, chosen).to_json()
    for average in ("macro", "micro"):
        assert figures[f"{average}_f1"] == pytest.approx(f1_score(given, chosen, average=average))
    assert figures["beats_guessing"]
    assert not LabelEstimate.of("abcd", given, noise).beats_guessing
    assert not LabelEstimate.of("abcd", given, np.ones_like(given)).beats_guessing


def test_doubts_turn_round_the_least_plausible_yes_or_no():
    logits, given = logit([[0.9, 0.2], [0.9, 0.01]]), np.array([[True, False], [True, True]])
    first, second = rank_label_doubts(logits, given, np.array([5, 6]), "ab")
    assert (first.row, first.label, first.suggestion) == (6, ("a", "b"), ("a",))
    assert (first.confidence, second.confidence) == pytest.approx((99 / 101, 1 / 9))


def test_the_commands_train_and_evaluate(run):
    rows = (f"{text},{'; '.join(labels) or '(none)'}\n" for text, labels in SEVERAL.items())
    Path("several.csv").write_text("text,label\n" + "".join(rows))
    Path("test.csv").write_text(f"text,label\n{NEW[0]},food\n{NEW[1]},weather\n")
    out = run("train", "several.csv", "-o", "m", "--recipe=fast", "--set=encoder=none").out
    assert f"on {len(X)} rows" in out
    assert "Estimated macro-F1" in out
    figures = json.loads(run("evaluate", "m", "test.csv", "--json", "--report", "r.html").out)
    assert (figures["accuracy"], figures["micro_f1"]) == (0.5, 0.8)
    assert "<td>food</td><td>animal; food</td>" in Path("r.html").read_text()
