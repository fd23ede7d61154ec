import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import handful
from handful import HandfulError, HandfulWarning
from tests.tiny import LABELS, LEARNS, PROMPTS, TARGETS, TEXTS

NAMES = ["animal", "food", "weather"]


def test_it_learns_from_names(fitted):
    assert fitted.predict(TEXTS).tolist() == LABELS
    assert fitted.words_ == {"animal": ["animal"], "food": ["food"], "weather": ["weather"]}
    assert fitted.word_history_ == []


@pytest.mark.parametrize("pooling", ["logits", "probabilities"])
@pytest.mark.slow
def test_it_learns_words_for_codes(make_classifier, pooling):
    classifier = make_classifier(
        LEARNS | {"pooling": pooling, "top_k": 5, "runs": 2, "folds": False}
    )
    assert classifier.fit(TEXTS, TARGETS).predict(TEXTS).tolist() == TARGETS
    assert [len(history) for history in classifier.word_history_] == [12, 12]
    assert list(classifier.word_history_[0][0]) == [0, 1, 2]


@pytest.mark.parametrize("verbalizer", ["contrast", "champion", "search", "soft", "proto"])
@pytest.mark.slow
def test_every_verbalizer_learns_and_is_saved(make_classifier, tmp_path, verbalizer):
    settings = LEARNS | {"verbalizer": verbalizer, "runs": 2, "folds": False, "ensemble": "logits"}
    classifier = make_classifier(settings).fit(TEXTS, TARGETS)
    classifier.save(tmp_path / "model")
    assert classifier.predict(TEXTS).tolist() == TARGETS
    probabilities = handful.load(tmp_path / "model").predict_proba(TEXTS)
    np.testing.assert_allclose(probabilities, classifier.predict_proba(TEXTS), atol=1e-6)


@pytest.mark.parametrize(
    ("verbalizer", "n_words"), [("champion", 1), ("search", 1), ("soft", 0), ("proto", 0)]
)
def test_a_class_has_one_word_or_a_vector(make_classifier, verbalizer, n_words):
    words = make_classifier({"verbalizer": verbalizer}).fit(TEXTS, TARGETS).words_
    assert [len(each) for each in words.values()] == [n_words] * 3


def test_the_contrast_leads_with_a_telling_name_and_drops_a_code(make_classifier):
    settings = {"verbalizer": "contrast", "top_k": 50, "epochs": 0}
    labels = [{0: "cat", 1: "k1", 2: "k2"}[target] for target in TARGETS]
    words = make_classifier(settings).fit(TEXTS, labels).words_
    assert words["cat"][0] == "cat"
    assert words["k1"] != words["k2"]
    assert min(map(len, words.values())) > 3


def test_the_blended_default_is_saved_whole(make_classifier, tiny, tmp_path):
    classifier = make_classifier({"encoder": tiny(pretrained=True), "runs": 4}).fit(TEXTS, LABELS)
    classifier.save(tmp_path / "model")
    loaded = handful.load(tmp_path / "model", device="cpu:0")
    np.testing.assert_allclose(loaded.transform(TEXTS), classifier.predict_proba(TEXTS), atol=1e-6)
    assert loaded.estimate_ == classifier.estimate_ is not None
    assert repr(loaded) == "<Classifier of 'animal', 'food', 'weather', recipe 'default'>"


@pytest.mark.parametrize("mode", [torch.inference_mode, torch.no_grad])
def test_it_trains_where_the_caller_has_gradients_off(make_classifier, mode):
    with mode():
        classifier = make_classifier().fit(TEXTS, LABELS)
    expected = make_classifier().fit(TEXTS, LABELS).predict_proba(TEXTS)
    np.testing.assert_array_equal(classifier.predict_proba(TEXTS), expected)


def test_threads_load_side_by_side(fitted, model_folder):
    with ThreadPoolExecutor(4) as threads:
        for loaded in threads.map(handful.load, [model_folder] * 8):
            np.testing.assert_allclose(loaded.transform(TEXTS), fitted.transform(TEXTS), atol=1e-6)


def test_a_catch_all_learns_its_words_while_the_others_keep_theirs(make_classifier):
    task = {"labels": {"food": {"words": []}, "animal": {"words": ["cat"]}}}
    words = make_classifier(task=task).fit(TEXTS, LABELS).words_
    assert (words["animal"], words["weather"], len(words["food"])) == (["cat"], ["weather"], 10)


def test_the_same_seed_gives_the_same_model_and_leaves_torchs_alone(make_classifier, tiny):
    model, state = tiny(dropout=0.1), torch.get_rng_state()
    first, again, other = (
        make_classifier(model=model, random_state=seed).fit(TEXTS, LABELS).predict_proba(TEXTS)
        for seed in (5, 5, 6)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [
        [10, 20, 3],
        ["01", "1", "001"],
        [True, False, True],
        [0.5, 2.0, -1.0],
        [1, "2", "b"],
        ["card_lost", "urgent", "not urgent"],
        ["請求", "不具合", "称賛"],
    ],
)
def test_labels_keep_their_values_and_types(make_classifier, tmp_path, names):
    labels = [names[target] for target in TARGETS]
    classifier = make_classifier(LEARNS).fit(TEXTS, labels)
    classifier.save(tmp_path / "model")
    for each in (classifier, handful.load(tmp_path / "model")):
        assert repr(each.predict(TEXTS).tolist()) == repr(labels)


def test_spellings_of_a_label_are_one_class(make_classifier):
    labels = ["Food", "food ", "Food", "caf\u00e9", "cafe\u0301", "caf\u00e9"] * 6
    assert make_classifier().fit(TEXTS, labels).classes_.tolist() == ["Food", "caf\u00e9"]
    declared = make_classifier(labels=["food", "Caf\u00e9"]).fit(TEXTS, labels)
    assert declared.classes_.tolist() == ["Caf\u00e9", "food"]


def test_a_declared_class_without_examples_keeps_its_column_and_name(make_classifier):
    classifier = make_classifier(labels=["weather", "food", "animal"], recipe="lplm")
    with pytest.warns(HandfulWarning, match="No row is labelled 'weather'"):
        classifier.fit(TEXTS[:24], LABELS[:24])
    probabilities = classifier.predict_proba(TEXTS)
    assert classifier.classes_.tolist() == ["animal", "food", "weather"]
    assert classifier.words_["weather"] == ["weather"]
    assert (classifier.classes_[probabilities.argmax(1)] == classifier.predict(TEXTS)).all()
    np.testing.assert_allclose(probabilities.sum(1), 1)


def test_a_class_with_one_example_trains_with_a_warning(make_classifier):
    with pytest.warns(HandfulWarning, match="Only one row is labelled 'b'"):
        classifier = make_classifier(task=None).fit(["cat", "dog", "rain"], ["a", "a", "b"])
    assert classifier.predict_proba(["cat"]).shape == (1, 2)


def test_a_text_under_two_labels_is_reported(make_classifier):
    with pytest.warns(HandfulWarning, match="position 0 is 'animal' and position 36 is 'food'"):
        make_classifier().fit([*TEXTS, "The  cat"], [*LABELS, "food"])


def test_rows_without_a_text_or_a_label_are_left_out(make_classifier):
    expected = make_classifier().fit(TEXTS, LABELS).predict_proba(TEXTS)
    with pytest.warns(HandfulWarning, match="1 blank text, at 0"):
        classifier = make_classifier().fit([" ", "fog", *TEXTS], ["food", None, *LABELS])
    np.testing.assert_array_equal(classifier.predict_proba(TEXTS), expected)


def test_blank_texts_get_no_prediction_and_one_warning(fitted):
    texts = ["the cat", float("nan"), None, "", "NA", "None"]
    with pytest.warns(HandfulWarning, match="3 blank texts, at 1, 2, 3") as caught:
        predictions = fitted.predict(texts)
    assert len(caught) == 1
    assert [each is None for each in predictions] == [False, True, True, True, False, False]
    with pytest.warns(HandfulWarning):
        assert np.isnan(fitted.predict_proba(texts)[1:4]).all()
    assert fitted.predict_proba([]).shape == (0, 3)


def test_an_answer_does_not_depend_on_the_batch(fitted, caplog):
    with caplog.at_level("INFO", "handful"):
        together = fitted.predict_proba(["rain " * 2000, "the cat"])
    np.testing.assert_allclose(together[1:], fitted.predict_proba(["the cat"]), atol=1e-5)
    assert "Shortened the text of 1 row" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(("column", "prompt_set"), [("text_pair", "pair"), ("entity", "entity")])
def test_a_second_field_picks_its_prompts_and_counts(make_classifier, caplog, column, prompt_set):
    frame = pd.DataFrame({"text": "we saw", column: TEXTS})
    classifier = make_classifier(LEARNS | {"ready_made_prompts": 1}, task=None)
    with caplog.at_level("INFO", "handful"):
        classifier.fit(frame, LABELS)
    assert f"the {prompt_set} prompts" in caplog.text
    assert classifier.predict(frame)[::12].tolist() == NAMES


@pytest.mark.parametrize(("pool", "name"), [(None, "topic"), (["is it lost?", ""], "question")])
def test_the_pool_helps_to_choose_the_prompts(make_classifier, caplog, pool, name):
    with pytest.warns(HandfulWarning), caplog.at_level("INFO", "handful"):
        make_classifier(task=None).fit(["cat", "fog"], ["x", "y"], pool=pool)
    assert f"the {name} prompts" in caplog.text


def test_weights_are_not_taken_for_a_pool(make_classifier):
    with pytest.raises(TypeError, match="positional"):
        make_classifier().fit(TEXTS, LABELS, [1.0] * len(TEXTS))


def test_the_score_counts_rows_with_a_text_and_a_label(fitted):
    texts = ["the cat", "the soup", "the fog", "", "the dog"]
    labels = ["Animal ", "food", "sport", "food", None]
    with pytest.warns(HandfulWarning, match="1 blank text"):
        assert fitted.score(texts, labels) == 2 / 3
        assert fitted.score(texts, labels, sample_weight=[1, 2, 5, 9, 9]) == 3 / 8


def test_cross_validation_of_a_pipeline_passes_over_gaps(make_classifier):
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), make_classifier())
    texts, labels = np.char.upper(["", *TEXTS[1:]]), pd.Series([*LABELS[:-1], None])
    folds = [(np.arange(0, 36), np.array([0, 1, 13, 25, 35]))]
    with pytest.warns(HandfulWarning, match="1 blank text"):
        scores = cross_val_score(pipeline, texts, labels, cv=folds, error_score="raise")
    expected = make_classifier().fit(TEXTS[1:-1], LABELS[1:-1]).predict(TEXTS[1::12]) == NAMES
    assert scores.tolist() == [expected.mean()]


@pytest.mark.slow
@pytest.mark.parametrize(
    "names", [{"labels": NAMES[::-1]}, {"task": {"labels": NAMES[::-1], "prompts": PROMPTS}}]
)
def test_tools_that_turn_labels_into_codes_keep_the_names(make_classifier, names):
    classifier, texts, labels = make_classifier(**names), np.array(TEXTS), np.array(LABELS)
    probabilities = cross_val_predict(classifier, texts, labels, cv=2, method="predict_proba")
    train, test = next(StratifiedKFold(2).split(texts, labels))
    by_name = clone(classifier).fit(texts[train], labels[train])
    np.testing.assert_array_equal(probabilities[test], by_name.predict_proba(texts[test]))
    voting = VotingClassifier([("handful", classifier)]).fit(texts[train], labels[train])
    assert voting.predict(texts).tolist() == by_name.predict(texts).tolist()


def test_codes_that_leave_a_class_out_get_no_names(make_classifier):
    with pytest.warns(HandfulWarning, match="names cannot be matched"):
        classifier = make_classifier(labels=["bird", *NAMES]).fit(TEXTS, np.array(TARGETS))
    assert list(classifier.words_) == classifier.classes_.tolist() == [0, 1, 2]


def test_text_joins_other_columns(make_classifier):
    frame = pd.DataFrame({"comment": TEXTS, "age": range(len(TEXTS))})
    columns = ColumnTransformer([("text", make_classifier(), "comment")], remainder="passthrough")
    features = columns.set_output(transform="pandas").fit_transform(frame, LABELS)
    assert list(features) == [*(f"text__probability_{name}" for name in NAMES), "remainder__age"]
    expected = make_classifier().fit(TEXTS, LABELS).predict_proba(TEXTS)
    np.testing.assert_array_equal(features.iloc[:, :3], expected)
    with pytest.warns(HandfulWarning):
        blank = columns.transform(pd.DataFrame({"comment": ["", "fog"], "age": 7}))
    assert blank.iloc[0].tolist() == [1 / 3, 1 / 3, 1 / 3, 7]


def test_one_setting_is_set_by_name():
    settings = {"epochs": 3}
    classifier = handful.Classifier().set_params(settings__runs=2, settings=settings, recipe="meal")
    assert repr(clone(classifier)) == "Classifier(recipe='meal', settings={'epochs': 3, 'runs': 2})"
    assert settings == {"epochs": 3}


def test_a_clone_is_unfitted_and_a_pickle_is_whole(fitted):
    with pytest.raises(NotFittedError):
        clone(fitted).predict(TEXTS)
    copy = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(copy.predict_proba(TEXTS), fitted.predict_proba(TEXTS))


@pytest.mark.parametrize(
    ("arguments", "labels", "message"),
    [
        ({}, ["food"] * 36, "needs two classes"),
        ({}, LABELS[1:], "36 texts and 35 labels"),
        ({}, [None] * 36, "No row has both"),
        ({"labels": ["animal", "food"]}, LABELS, "labelled 'weather', but the labels given"),
        ({"recipe": "mael"}, LABELS, "Did you mean 'meal'"),
        ({"random_state": -1}, LABELS, "seed must be"),
        ({"task": {"prompts": ["{txt} {mask}"]}}, LABELS, r"'\{txt\} \{mask\}' cannot be filled"),
        (
            {"settings": {"verbalizer": "manual"}},
            ["cat dog", "dog cat"] * 18,
            "have the same words",
        ),
    ],
)
def test_mistakes_are_named(make_classifier, arguments, labels, message):
    with pytest.raises(HandfulError, match=message):
        make_classifier(**arguments).fit(pd.DataFrame({"text": TEXTS}), labels)
