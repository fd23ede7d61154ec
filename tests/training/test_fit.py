"""The whole of ``fit``, on the model that ships."""

import json
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import softmax

import handful
from handful import HandfulError, HandfulWarning, defaults
from handful.model.view import Scores
from handful.storage.trained import VIEWS
from handful.task.language import is_english
from handful.training import trainer
from handful.training.fitting import LEARNERS
from handful.training.learner import Fitted, Learner
from tests.tiny import LABELS, TEXTS

SPANISH = [
    "El gato duerme en la cocina toda la mañana",
    "Hoy llueve mucho y hace frío en la ciudad",
]


def manifest_of(classifier, folder):
    classifier.save(folder)
    return json.loads((folder / "handful.json").read_bytes())


def test_each_row_is_left_out_of_exactly_one_run(make_blended, calls):
    runs = calls(trainer, "train_run")
    classifier = make_blended(epochs=1).fit(TEXTS, LABELS)
    seen = Counter(index for _, _, clozes, *_ in runs for index in clozes.indices)
    assert seen == dict.fromkeys(range(72), 3)
    assert classifier.estimate_["rows"] == 36


@pytest.mark.parametrize("recipe", ["default", "fast"])
@pytest.mark.slow
def test_labels_that_can_only_be_memorised_are_called_guessing_on_every_use(
    make_blended, make_fast, tmp_path, recipe
):
    labels = np.random.default_rng(1).permutation(LABELS).tolist()
    with pytest.warns(HandfulWarning, match="not clearly better than guessing"):
        classifier = (make_fast if recipe == "fast" else make_blended)().fit(2 * TEXTS, 2 * labels)
    assert classifier.estimate_["accuracy"] < 0.5
    assert classifier.predict_proba(TEXTS).max(1).mean() < 0.6
    classifier.save(tmp_path / "model")
    assert "not clearly better" in (tmp_path / "model" / "README.md").read_text("utf-8")
    with pytest.warns(HandfulWarning, match="not clearly better than guessing"):
        handful.load(tmp_path / "model")


@pytest.mark.slow
def test_a_wrong_label_is_pointed_out(make_blended):
    texts = [f"{start}{text}" for start in ("", "today ") for text in TEXTS]
    classifier = make_blended().fit(["fog", *texts], [None, "food", *LABELS[1:], *LABELS])
    first = classifier.suspects_[0]
    assert (first["row"], first["label"], first["suggestion"]) == (1, "food", "animal")


def test_rows_that_finetuning_has_no_time_for_are_still_learned_and_checked(make_blended):
    texts = [f"{start}{text}" for start in ("", "today ", "again ", "we ") for text in TEXTS]
    classifier = make_blended(max_tokens=100).fit(texts, [*(4 * LABELS)[:-1], "food"])
    assert classifier.estimate_["rows"] == len(texts)
    assert classifier.suspects_[0]["row"] == len(texts) - 1


def test_the_blend_is_the_weighted_sum_of_its_views(make_blended, tmp_path):
    classifier = make_blended(epochs=3).fit(TEXTS, LABELS)
    content, logits = manifest_of(classifier, tmp_path / "m"), 0
    assert [view["kind"] for view in content["views"]] == ["head", "prompts"]
    for view in content["views"]:
        alone = content | {"views": [view | {"weight": 1}]}
        (tmp_path / "m" / "handful.json").write_text(json.dumps(alone))
        logits += view["weight"] * np.log(handful.load(tmp_path / "m").predict_proba(TEXTS))
    np.testing.assert_allclose(classifier.predict_proba(TEXTS), softmax(logits, axis=1), atol=1e-5)


@dataclass(frozen=True)
class LengthView:
    kind = "length"
    features = None
    means: list

    def read(self, records, advance, before=None):
        advance(1)
        lengths = np.array([[len(record["text"])] for record in records])
        return Scores(-abs(lengths - self.means) / 4, [False] * len(records))

    def save(self, folder):
        return {"means": self.means}

    @classmethod
    def load(cls, folder, entry, device):
        return cls(entry["means"])


class LengthLearner(Learner):
    @classmethod
    def prepare(cls, plan):
        return cls()

    def fit(self, data, head):
        lengths = np.array([len(record["text"]) for record in data.records])

        def view_of(rows):
            return LengthView(
                (lengths[rows] @ data.targets[rows] / data.targets[rows].sum(0)).tolist()
            )

        held_out = [
            view_of(data.folds != fold).read([record], float)[0][0]
            for record, fold in zip(data.records, data.folds, strict=True)
        ]
        return [
            Fitted(view_of(slice(None)), np.array(held_out), np.empty((1, 0, 2)), teaches=False)
        ]


@pytest.fixture
def third_view(monkeypatch):
    monkeypatch.setitem(VIEWS, "length", LengthView)
    LEARNERS.append(LengthLearner)
    yield
    LEARNERS.remove(LengthLearner)


def test_a_third_view_is_blended_saved_and_loaded(make_blended, third_view, tmp_path):
    # Runs of spaces, which only the third view sees, tell the classes apart.
    texts = [text.replace(" ", " " * (1 + row % 2 * 40), 1) for row, text in enumerate(TEXTS)]
    labels = ["short", "long"] * 18
    classifier = make_blended(epochs=1).fit(texts, labels)
    assert "length" in [view["kind"] for view in manifest_of(classifier, tmp_path / "m")["views"]]
    asked = ["the cake", "the" + " " * 41 + "cake"]
    assert handful.load(tmp_path / "m").predict(asked).tolist() == ["short", "long"]


def test_two_rows_a_class_give_no_estimate_but_usable_probabilities(make_blended):
    texts = ["the cat", "dog again", "the rain", "fog again"]
    classifier = make_blended().fit(texts, ["animal", "animal", "weather", "weather"])
    assert classifier.estimate_ is None
    assert classifier.predict_proba(["the cat today"])[0, 0] > 0.8


def test_an_encoder_that_cannot_be_had_is_refused_before_the_work(make_classifier, monkeypatch):
    monkeypatch.setattr(defaults, "ENCODER", "./gone/encoder")
    monkeypatch.delattr(trainer, "train_run")
    with pytest.raises(HandfulError, match="--set encoder=none"):
        make_classifier({"encoder": "auto"}).fit(TEXTS, LABELS)


def test_other_languages_switch_the_model_and_the_prompts(
    make_classifier, tiny, monkeypatch, tmp_path
):
    monkeypatch.setitem(defaults.MULTILINGUAL, defaults.MODEL, str(tiny("xlm-roberta")))
    with pytest.warns(HandfulWarning, match="Only one row"):
        classifier = make_classifier(model=None, task=None).fit(SPANISH, ["gato", "lluvia"])
    content = manifest_of(classifier, tmp_path / "model")
    assert content["backbones"][0]["name"] == tiny("xlm-roberta").name
    assert content["prompt_set"] == "neutral"


@pytest.mark.parametrize("recipe", ["default", "fast"])
@pytest.mark.slow
def test_a_message_after_a_long_disclaimer_counts(make_blended, make_fast, recipe):
    make = make_blended if recipe == "default" else lambda **settings: make_fast(settings)
    texts = ["this is not urgent " * 20 + text for text in TEXTS]
    classifier = make(max_length=32).fit(texts, LABELS)
    asked = ["this is not urgent " * 20 + f"we saw {word}" for word in ("cat", "soup", "fog")]
    assert classifier.predict(asked).tolist() == ["animal", "food", "weather"]


@pytest.mark.parametrize("encoder", [False, True])
def test_emoji_that_a_vocabulary_lacks_differ(make_classifier, tiny, encoder):
    settings = {"encoder": tiny("bert") if encoder else None}
    classifier = make_classifier(settings, model=tiny("bert")).fit(TEXTS, LABELS)
    love, anger = classifier.predict_proba(["😍", "😡"])
    assert abs(love - anger).max() > 1e-3


def test_texts_that_a_task_ignores_are_blank_in_training_and_ever_after(make_fast, tmp_path):
    classifier = make_fast(task={"ignore": ["no comment"]})
    with pytest.warns(HandfulWarning, match="1 blank text"):
        classifier.fit([*TEXTS, "No  comment."], [*LABELS, "food"]).save(tmp_path / "model")
    with pytest.warns(HandfulWarning, match="1 blank text"):
        answers = handful.load(tmp_path / "model").predict(["NO COMMENT", "the cat"])
    assert answers.tolist() == [None, "animal"]


@pytest.mark.parametrize(
    ("texts", "english"),
    [
        (TEXTS, True),
        (["ok", "lol"], True),
        (["The café’s app crashed again 😞"], True),
        (SPANISH, False),
        (["請求書が届きません"], False),
    ],
)
def test_english_is_told_from_other_languages(texts, english):
    assert is_english([{"text": text} for text in texts]) == english


def test_a_stopped_fit_goes_on_from_its_finished_runs(make_classifier, calls, tmp_path):
    classifier, runs = make_classifier({"runs": 3}), calls(trainer, "train_run", interrupt=3)
    (tmp_path / "notes.txt").touch()
    with pytest.raises(KeyboardInterrupt):
        classifier.fit(TEXTS, LABELS, work=tmp_path)
    resumed = classifier.fit(TEXTS, LABELS, work=tmp_path).predict_proba(TEXTS)
    assert len(runs) == 4
    assert [each.name for each in tmp_path.iterdir()] == ["notes.txt"]
    np.testing.assert_allclose(resumed, classifier.fit(TEXTS, LABELS).predict_proba(TEXTS), 1e-5)
