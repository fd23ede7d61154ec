import itertools
from collections import Counter

import numpy as np
import pytest
from transformers import AutoModel, AutoTokenizer

import handful
from benchmarks.baseline import Baseline
from handful import HandfulError, HandfulWarning, defaults
from handful._util.sampling import draw_candidates
from handful.backbones.devices import pick_device
from handful.backbones.readers import Reader
from handful.selection.signals import Signals
from handful.selection.strategies import STRATEGIES
from handful.tables import read_task
from tests.tiny import LABELS, PROMPTS, SUBJECTS, TEXTS

NAMES = list(SUBJECTS)
POOL = [" ".join(pair) for pair in itertools.product(TEXTS[::3], TEXTS[1::3])]


def as_records(texts):
    return [{"text": text} for text in texts]


@pytest.fixture
def scored(monkeypatch):
    """Adds a strategy that notes the shapes of its signals."""
    shapes = []

    def last(features, logits, *, n, generator):
        shapes.append((features.shape, logits.shape))
        return np.arange(len(logits))[-n:]

    monkeypatch.setitem(STRATEGIES, "last", last)
    return shapes


def test_zero_shot_scores_equal_plain_transformers(tiny):
    task = read_task({"prompts": PROMPTS, "labels": NAMES})
    signals = Signals(as_records(TEXTS), task, str(tiny()))
    expected = Baseline(tiny(), PROMPTS, NAMES).score(TEXTS)
    np.testing.assert_allclose(signals.logits, expected, atol=1e-4)
    assert signals.features.shape == (36, 2, 32)


def test_embeddings_are_mean_states_whatever_the_batch(tiny):
    model, tokenizer = AutoModel.from_pretrained(tiny()), AutoTokenizer.from_pretrained(tiny())
    mean = model(**tokenizer(TEXTS[0], return_tensors="pt")).last_hidden_state[0].mean(0).detach()
    embeddings = Reader.of_encoder(str(tiny()), pick_device("cpu")).embed(TEXTS)
    np.testing.assert_allclose(embeddings[0], mean / mean.norm(), atol=1e-5)


@pytest.mark.parametrize("strategy", [None, *STRATEGIES])
def test_blanks_copies_and_labelled_texts_are_passed_over(tiny, strategy):
    pool = [None, " ", *TEXTS, *(text.upper() for text in TEXTS)]
    arguments = {"n": 30, "strategy": strategy, "labelled": TEXTS[:4], "model": tiny()}
    chosen = handful.select(pool, NAMES, **arguments)
    assert chosen == sorted(set(chosen) & set(range(6, 38)))
    assert len(chosen) == 30


def test_texts_that_the_task_ignores_are_never_picked():
    pool, task = ["No comment.", *TEXTS[:3], "no  COMMENT"], {"ignore": ["no comment"]}
    assert handful.select(pool, NAMES, n=3, task=task, strategy="random") == [1, 2, 3]


def test_sixteen_a_label_by_seed(tiny):
    first, again, other = (
        handful.select(POOL, NAMES, model=tiny(), candidates=100, random_state=seed)
        for seed in (0, 0, 1)
    )
    assert len(first) == 48
    assert first == again != other


@pytest.mark.parametrize(("candidates", "n_scored"), [(None, 32), (50, 50), ("all", 144)])
def test_a_new_strategy_sees_a_sample_of_a_large_pool(tiny, scored, caplog, candidates, n_scored):
    arguments = {"model": tiny(), "task": {"prompts": PROMPTS}, "candidates": candidates}
    with caplog.at_level("INFO", "handful"):
        assert len(handful.select(POOL, NAMES, n=2, strategy="last", **arguments)) == 2
    assert scored == [((n_scored, 2, 32), (n_scored, 2, 3))]
    assert (f"a random {n_scored} of" in caplog.text) == (candidates != "all")


def test_the_sample_is_uniform_over_distinct_texts_in_any_order():
    pool = as_records(["a"] * 50 + ["b", "c", "d"])
    draws = [draw_candidates(pool, 1, seed) for seed in range(400)]
    counts = Counter(draw.positions[0] for draw in draws)
    assert sorted(counts) == [0, 50, 51, 52]
    assert all(70 < count < 130 for count in counts.values())
    assert draw_candidates(pool[::-1], 2, 7).records == draw_candidates(pool, 2, 7).records


def test_a_trained_model_brings_its_labels_and_its_doubts(make_classifier, tmp_path):
    classifier = make_classifier(task={"prompts": PROMPTS[:1]}).fit(TEXTS, LABELS)
    classifier.save(tmp_path / "model")
    chosen = handful.select(POOL, model=tmp_path / "model", n=20, strategy="lowest-confidence")
    confidence = classifier.predict_proba(POOL).max(1)
    np.testing.assert_allclose(np.sort(confidence[chosen]), np.sort(confidence)[:20], atol=1e-5)


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"prompts": "topic"}, "other prompts"),
        ({"prompts": PROMPTS[:1]}, "other prompts"),
        ({"labels": {NAMES[0]: {"words": ["soup"]}, NAMES[1]: {}}}, "other label words"),
    ],
)
def test_a_trained_model_is_refused_a_task_that_it_did_not_learn(model_folder, task, message):
    with pytest.raises(HandfulError, match=message):
        handful.select(POOL, model=model_folder, task=task)


def test_a_trained_model_takes_the_task_that_it_learned_and_a_new_label(model_folder):
    asked = {"model": model_folder, "strategy": "ipusd"}
    chosen = handful.select(POOL, [*NAMES, "new"], task={"prompts": PROMPTS}, **asked)
    assert chosen == handful.select(POOL, n=64, **asked)


def test_select_knows_a_models_alias(tiny, monkeypatch):
    monkeypatch.setattr("handful.selection.signals.is_english", lambda records: False)
    monkeypatch.setitem(defaults.MULTILINGUAL, defaults.LARGE_MODEL, str(tiny()))
    asked = {"strategy": "ipusd", "random_state": 5}
    picked = handful.select(POOL, NAMES, n=12, model=tiny(), **asked)
    assert handful.select(POOL, NAMES, n=12, model="auto-large", **asked) == picked


def test_picking_at_random_needs_neither_labels_nor_a_model():
    chosen = handful.select(POOL, strategy="random", model="never/loaded")
    assert chosen == handful.select(POOL, ["cat", "dog"], n=64, strategy="random")


def test_auto_needs_no_labels(tiny):
    assert len(handful.select(POOL, encoder=tiny())) == 64


def test_a_small_pool_is_picked_whole():
    with pytest.warns(HandfulWarning, match="only 2 distinct texts"):
        assert handful.select(["a", "b", "a"], NAMES) == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": ["one"], "strategy": "ipusd"}, "at least two labels"),
        ({"labels": "a,b"}, r"such as \['a', 'b'\]"),
        ({"labels": ["k1", "k2"], "strategy": "entropy"}, "entropy has nothing to go by"),
        ({"n": 0}, "n must be a whole number of 1 or more"),
        ({"candidates": 5}, "48 or more, not 5"),
        ({"strategy": "ipsud"}, "Did you mean 'ipusd'"),
        ({"look_for": ["fod"]}, "Did you mean 'food'"),
        ({"look_for": "food"}, "must be a list"),
        ({"look_for": ["food"], "labels": None}, "in --labels too"),
        ({"look_for": ["k1"], "labels": ["k1", "k2"]}, "does not say what to look for"),
        ({"look_for": ["food"], "strategy": "ipusd"}, "Only the strategy auto"),
        ({"look_for": ["food"], "audit": True}, "random sample of the whole pool"),
        ({"labelled": POOL[:2], "labelled_as": ["food"]}, "2 texts, but labelled_as has 1"),
        ({"labelled": POOL}, "blank or already labelled"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(HandfulError, match=message):
        handful.select(POOL, **{"labels": NAMES} | arguments)


def test_a_sample_by_copies_holds_a_much_repeated_text_and_estimates_the_rows(monkeypatch):
    monkeypatch.setattr("handful._util.sampling._SPARE_TEXTS", 100)
    pool = [{"text": f"text {row}" if row % 5 else "Did not answer"} for row in range(1000)]
    draws = [draw_candidates(pool, 50, seed, by_copies=True) for seed in range(40)]
    assert all(each.weights[each.positions.index(0)] == 200 for each in draws)
    assert np.mean([sum(each.weights) for each in draws]) == pytest.approx(1000, rel=0.05)
    assert sum(0 in draw_candidates(pool, 50, seed).positions for seed in range(40)) < 10
