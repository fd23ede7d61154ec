import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.preprocessing import scale

import handful
from handful.tables import read_task
from handful.task.prompt_sets import yes_or_no
from handful.training.prompt_choice import probe_errors
from tests.tiny import LABELS, TEXTS


def test_the_probes_errors_are_those_of_leaving_each_row_out():
    features, classes = np.random.default_rng(0).normal(size=(12, 20)), [0, 1, 2] * 4
    targets = np.eye(3)[classes]
    answers = cross_val_predict(Ridge(0.3 * 20), scale(features), targets, cv=LeaveOneOut())
    assert probe_errors(features, classes) == pytest.approx(((answers - targets) ** 2).sum(1))


@pytest.mark.parametrize(
    ("labels", "phrase"),
    [
        (["not_side_effect", "side_effect"], "side effect"),
        (["Spam", "Non-spam"], "Spam"),
        ({"yes": {"description": "Asks for a refund?"}, "no": {}}, "Asks for a refund"),
        (["yes", "no"], None),
        (["note", "e"], None),
        (["spam", "ham"], None),
        (["spam", "not spam", "unclear"], None),
        ({"spam": {"words": ["junk"]}, "not spam": {}}, None),
    ],
)
def test_what_two_labels_ask(labels, phrase):
    assert read_task({"labels": labels}).asked_phrase() == phrase


def test_a_phrase_stays_text_in_its_question():
    (prompt, *_) = yes_or_no("{mask} about X").prompts
    assert prompt.template == "{text} {{mask}} about X? {mask}."


def test_x_and_not_x_are_answered_with_yes_and_no_after_loading_too(make_classifier, tmp_path):
    labels = ["food" if label == "food" else "not food" for label in LABELS]
    make_classifier(task=None).fit(TEXTS, labels).save(tmp_path / "model")
    task = handful.load(tmp_path / "model")._trained.task
    assert task.prompts[0].template == "{text} Food? {mask}."
    assert [task.phrases_of(label) for label in task.labels] == [("Yes",), ("No",)]
