"""The learner that reads definitions, on a tiny model that knows which subjects are which."""

import json

import numpy as np
import pytest

import handful
from handful import defaults
from handful.backbones.entailment import Entailment
from handful.tables import read_task
from handful.task.statements import statements_of
from handful.training import entailing
from handful.training.recipes import resolve_settings, settle
from tests.tiny import FRAMES, LABELS, SUBJECTS, TEXTS

DEFINED = {name: {"description": f"is about {name}."} for name in SUBJECTS}
STARTS = ("today", "again", "we", "not", "urgent", "card")


def rows_of(subjects):
    """Texts with their labels, for these places in each class's list of subjects."""
    rows = [
        (f"{start} {frame.format(word)}", label)
        for label, words in SUBJECTS.items()
        for word in words[subjects]
        for start in STARTS
        for frame in FRAMES
    ]
    return [text for text, _ in rows], [label for _, label in rows]


# The labelled rows have two subjects of each class, so only a definition can teach the other two.
KNOWN, UNKNOWN = [each[::3] for each in rows_of(slice(2))], rows_of(slice(2, 4))


@pytest.fixture
def make(make_fast, tiny_entailment):
    def classifier(labels=DEFINED, **settings):
        settings = {"encoder": None, "entailment": tiny_entailment} | settings
        return make_fast(settings, task={"labels": labels})

    return classifier


def kinds_in(classifier, folder):
    classifier.save(folder)
    return [view["kind"] for view in json.loads((folder / "handful.json").read_bytes())["views"]]


def test_definitions_teach_what_no_row_shows_and_are_saved(make, tmp_path):
    alone, defined = (make(**each).fit(*KNOWN) for each in ({"entailment": None}, {}))
    assert alone.score(*UNKNOWN) < 0.6 < 0.9 < defined.score(*UNKNOWN)
    assert kinds_in(defined, tmp_path / "model") == ["head", "entailment"]
    loaded = handful.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(TEXTS), defined.predict_proba(TEXTS), atol=1e-6)
    one_by_one = np.vstack([loaded.predict_proba([text]) for text in TEXTS[:6]])
    np.testing.assert_allclose(one_by_one, loaded.predict_proba(TEXTS)[:6], atol=1e-5)


def test_with_a_pool_the_head_learns_it_and_is_saved_alone(make, tmp_path):
    student = make().fit(*KNOWN, pool=UNKNOWN[0])
    assert kinds_in(student, tmp_path / "model") == ["head"]
    assert student.score(TEXTS, LABELS) > 0.9


def test_a_teacher_stays_where_the_head_cannot_keep_up(make, tmp_path):
    """Each subject is in one text of the pool, so the head cannot learn it from the others."""
    texts = [f"{word} {start}" for word in ("cat", "bread", "rain") for start in STARTS]
    noise = [f"{first} {second} {n}" for first in STARTS for second in STARTS for n in (1, 23, 2)]
    subjects = [word for words in SUBJECTS.values() for word in words[1:]]
    pool, labels = [*noise, *subjects], np.repeat(list(SUBJECTS), len(STARTS))
    kept, dropped = (make(max_shortfall=x).fit(texts, labels, pool=pool) for x in (0, 1))
    assert kinds_in(kept, tmp_path / "kept") == ["head", "entailment"]
    assert kinds_in(dropped, tmp_path / "dropped") == ["head"]


@pytest.mark.parametrize("wrong", ["is about weather.", "the card is lost", ""])
def test_a_wrong_or_empty_definition_does_no_harm(make, wrong):
    labels = DEFINED | {"animal": {"description": wrong}, "weather": DEFINED["animal"]}
    assert make(labels).fit(TEXTS, LABELS).score(*rows_of(slice(4))) == 1


@pytest.mark.filterwarnings("ignore:The model is not clearly better")
@pytest.mark.slow
def test_the_estimate_is_not_flattered_by_a_shortlist_or_a_teacher(make, monkeypatch):
    monkeypatch.setattr(entailing, "_N_RIVALS", 0)
    texts = rows_of(slice(4))[0]
    draws = [np.random.default_rng(seed).choice(list(SUBJECTS), 108) for seed in range(1, 4)]
    for pool in (None, texts[1::2]):
        estimates = [make().fit(texts[::2], x, pool=pool).estimate_["accuracy"] for x in draws]
        assert np.mean(estimates) < 0.4  # with the pool's shortlists from one head, it is 0.42


def test_a_text_is_asked_about_three_labels_however_many_there_are(make, calls):
    words = [word for each in SUBJECTS.values() for word in each]
    labels = {word: {"description": f"is about {word}."} for word in words}
    classifier = make(labels).fit(TEXTS, np.repeat(words, len(FRAMES)))
    readings = calls(Entailment, "compute")
    classifier.predict(["lost cat", "urgent soup"])
    assert sum(len(pairs) for _, pairs in readings) == 2 * 3


def test_several_statements_count_as_their_mean(make):
    twice = {name: {"description": 2 * [own["description"]]} for name, own in DEFINED.items()}
    first, second = (make(each).fit(*KNOWN)._predictor().views[1][1] for each in (DEFINED, twice))
    assert list(map(len, second.questions.statements)) == [2, 2, 2]
    records, before = [{"text": text} for text in TEXTS], np.zeros((len(TEXTS), 3))
    logits = [view.read(records, float, before).logits for view in (first, second)]
    np.testing.assert_allclose(*logits, atol=0.02)


def test_x_and_not_x_need_one_definition(make):
    def asked(labels):
        return [label if label == "food" else "not food" for label in labels]

    classifier = make({"food": DEFINED["food"], "not food": {}}).fit(KNOWN[0], asked(KNOWN[1]))
    assert classifier.score(UNKNOWN[0], asked(UNKNOWN[1])) > 0.9


def test_definitions_serve_several_labels_a_text(make):
    texts, labels = [*KNOWN[0], "cat soup", "dog rain", "bread snow"], [[x] for x in KNOWN[1]]
    labels += [["animal", "food"], ["animal", "weather"], ["food", "weather"]]
    truths = [[label] for label in UNKNOWN[1]]
    alone, defined = (make(**each).fit(texts, labels) for each in ({"entailment": None}, {}))
    assert defined.score(UNKNOWN[0], truths) > alone.score(UNKNOWN[0], truths) + 0.3


NAMES, CODES = {"labels": list(SUBJECTS)}, {"labels": ["k1", "k2"]}


@pytest.mark.parametrize(
    ("recipe", "task", "changes", "texts", "reads", "finetunes"),
    [
        ("default", {"labels": DEFINED}, {}, {}, True, False),
        ("default", NAMES, {}, {}, True, False),
        ("default", CODES, {}, {}, False, True),
        ("default", NAMES, {}, {"english": False}, False, True),
        ("default", NAMES, {}, {"n_fields": 2}, False, True),
        ("default", NAMES, {"model": "mine"}, {}, True, True),
        ("default", NAMES, {"epochs": 9}, {}, True, True),
        ("default", NAMES | {"prompts": "topic"}, {}, {}, True, True),
        ("default", NAMES, {"encoder": "mine"}, {}, False, True),
        ("best", NAMES, {}, {}, True, True),
        ("fast", {"labels": DEFINED}, {}, {}, True, False),
        ("fast", {"labels": DEFINED}, {"encoder": None}, {}, False, False),
        ("fast", NAMES, {}, {}, False, False),
        ("meal", {"labels": DEFINED}, {}, {}, False, True),
    ],
)
def test_which_networks_a_recipe_uses(recipe, task, changes, texts, reads, finetunes):
    asked = resolve_settings(recipe, None, changes)
    settings = settle(asked, recipe, read_task(task), **{"english": True, "n_fields": 1} | texts)
    assert settings.entailment == (defaults.ENTAILMENT if reads else None)
    assert settings.finetune == finetunes


def test_a_model_without_definitions_says_what_they_would_gain(make, caplog):
    caplog.set_level("INFO", "handful")
    make().fit(TEXTS, LABELS)
    assert "would gain" not in caplog.text
    make(list(SUBJECTS)).fit(TEXTS, LABELS)
    assert caplog.text.count("would gain") == 1


@pytest.mark.parametrize(
    ("description", "statements"),
    [
        ("The parcel is late.", ["The parcel is late."]),
        (
            "It is late. E.g. by a week.\nIt is lost.",
            ["It is late.", "E.g. by a week.", "It is lost."],
        ),
        (" ", ["This text is about delay."]),
    ],
)
def test_a_description_becomes_statements(description, statements):
    task = read_task({"labels": {"delay": {"description": description}, "other": {}}})
    assert statements_of(task) == [statements, []]
