import json
from pathlib import Path

import numpy as np
import pytest

import handful
from handful import HandfulError, HandfulWarning
from handful.training.no_labels import standardised
from tests.tiny import LABELS, SUBJECTS, TEXTS

NAMES = sorted(SUBJECTS)
DESCRIBED = {
    f"k{number}": {"description": " ".join(SUBJECTS[name])} for number, name in enumerate(NAMES)
}


def fit(classifier, pool=TEXTS):
    with pytest.warns(HandfulWarning, match="nothing has checked the model"):
        return classifier.fit([], [], pool=pool)


def test_descriptions_and_a_pool_make_a_model(make_fast, tmp_path):
    classifier = fit(make_fast({"encoder": None}, task={"labels": DESCRIBED}))
    assert np.mean(classifier.predict(TEXTS) == [f"k{NAMES.index(x)}" for x in LABELS]) > 0.8
    classifier.save(tmp_path / "model")
    loaded = handful.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(TEXTS), classifier.predict_proba(TEXTS))
    assert loaded.estimate_ is None  # guesses are no evidence
    assert not any(loaded._predictor().seen.among([{"text": text} for text in TEXTS]))


def test_verdicts_teach_a_model_that_does_without_the_entailment_model(
    make_fast, tiny_entailment, tmp_path
):
    task = {"labels": {f"k{n}": {"description": f"is about {x}."} for n, x in enumerate(NAMES)}}
    truths = [f"k{NAMES.index(label)}" for label in LABELS]
    alone, taught = (
        fit(make_fast({"encoder": None, "entailment": each}, task=task))
        for each in (None, tiny_entailment)
    )
    assert alone.score(TEXTS, truths) < 0.7 < 0.9 < taught.score(TEXTS, truths)
    taught.save(tmp_path / "model")
    assert not list((tmp_path / "model").glob("*/"))


def test_a_name_that_is_like_every_text_does_not_win_them_all():
    assert standardised(np.array([[0.9, 0.1], [0.8, 0.4]])) == pytest.approx(2 * np.eye(2) - 1)


def test_the_papers_recipes_need_labels(no_network):
    with pytest.raises(HandfulError, match="Use --recipe default"):
        fit(handful.Classifier(recipe="meal", labels=NAMES))


@pytest.mark.parametrize(
    ("arguments", "pool", "message"),
    [
        ({}, TEXTS, "two or more --labels"),
        ({"labels": NAMES}, None, "a --pool of at least 20"),
        ({"labels": NAMES}, TEXTS[:5] * 9, "20 different texts"),
        ({"labels": ["food", "k1", "other"]}, TEXTS, "'k1', 'other' say nothing"),
        ({"labels": NAMES}, list(zip(TEXTS, TEXTS, strict=True)), "cannot teach pairs"),
        ({"task": {"labels": NAMES, "multi_label": True}}, TEXTS, "cannot teach several"),
    ],
)
def test_what_names_cannot_teach_is_refused(make_fast, arguments, pool, message):
    with pytest.raises(HandfulError, match=message):
        make_fast(**arguments).fit([], [], pool=pool)


def test_the_command_keeps_the_pools_column_and_never_reads_its_labels(run, tiny, read_csv):
    Path("named.csv").write_text(Path("labelled.csv").read_text().replace("text", "body", 1))
    flags = [
        "--labels=food,animal,weather",
        "--recipe=fast",
        f"--set=encoder={tiny(pretrained=True)}",
    ]
    trained = run("train", "--pool=named.csv", *flags, "-o", "model")
    assert "the labels' names and the pool" in trained.out
    assert "nothing has checked the model" in trained.err
    content = json.loads(Path("model/handful.json").read_text())
    assert (content["columns"], content["counts"]) == ({"text": ["body"]}, [0, 0, 0])
    run("predict", "model", "named.csv", "-o", "out.csv")
    assert {row["prediction"] for row in read_csv("out.csv")} == set(NAMES)
    assert "--labels and --pool" in run("train", *flags, "-o", "other", status=2).err
