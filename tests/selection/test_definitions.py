"""The entailment model's part in selection and on the page, and the page's head."""

from dataclasses import replace

import numpy as np
import pytest

import handful
from handful import HandfulError, defaults
from handful.backbones.entailment import Entailment
from handful.labelling.live_head import LiveHead
from handful.labelling.model_work import Choices
from handful.labelling.pool import key_of
from handful.labelling.suggestions import Snapshot
from handful.model.features import Features
from handful.records import Examples
from handful.selection.matching import Search, texts_to_read
from handful.selection.signals import Signals
from handful.tables import read_task
from handful.training.data import Data
from handful.training.head import Head
from tests.tiny import LABELS, SEVERAL, SUBJECTS, TEXTS

FOOD = TEXTS[12:24]
POOL = [
    *(f"{text} {n}" for text in TEXTS[:12] + TEXTS[24:] for n in ("1", "23", "is", "not", "card")),
    *FOOD,
]
TASK = {"labels": {"k1": {"description": "is about food."}, "k2": {}}}


@pytest.fixture
def tiny_defaults(tiny, tiny_entailment, monkeypatch, tmp_path):
    monkeypatch.setenv("HANDFUL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("handful.selection.signals.ENCODER", str(tiny()))
    monkeypatch.setattr("handful.selection.signals.is_english", lambda _: True)
    monkeypatch.setattr(defaults, "ENTAILMENT", str(tiny_entailment))


@pytest.mark.usefixtures("tiny_defaults")
def test_a_definition_finds_its_texts_from_the_first_pick(tiny):
    with_it, without = (
        {POOL[row] for row in handful.select(POOL, n=6, task=TASK, look_for=["k1"], **more)}
        for more in ({}, {"encoder": tiny()})
    )
    assert with_it < set(FOOD)
    assert len(without & set(FOOD)) <= 3


@pytest.mark.usefixtures("tiny_defaults")
def test_the_reading_is_bounded_and_a_later_round_adds_none(calls, monkeypatch):
    monkeypatch.setattr("handful.selection.matching._PASSES_IN_ALL", 60)
    task = {"labels": {name: {"description": f"is about {name}."} for name in SUBJECTS}}
    passes = calls(Entailment, "compute")
    first = [POOL[row] for row in handful.select(POOL, n=6, task=task)]
    assert sum(len(pairs) for _, pairs in passes) == 60
    handful.select(POOL, n=6, task=task, labelled=first, labelled_as=[*SUBJECTS] * 2)
    assert sum(len(pairs) for _, pairs in passes) == 60
    assert texts_to_read([Search(None, ["one", "two"])] * 10) == 3


@pytest.mark.usefixtures("tiny_defaults")
def test_without_the_entailment_model_the_error_says_how_to_go_on(monkeypatch):
    monkeypatch.setattr(defaults, "ENTAILMENT", "./gone/model")
    with pytest.raises(HandfulError, match="Or do without it: --encoder"):
        handful.select(POOL, n=6, task=TASK)
    assert len(handful.select(POOL, list(SUBJECTS), n=6)) == 6  # names alone do not ask it


def on_page(texts, task, labelled, **settings):
    """A live head with its arguments. ``labelled`` maps texts to their labels' numbers."""
    choices = Choices(task, "fast", None, {k: str(x) for k, x in settings.items()}, "cpu", 0)
    candidates = {key_of({"text": text}): {"text": text} for text in texts}
    is_open = {key for key, record in candidates.items() if record["text"] not in labelled}
    answers = [({"text": text}, labels) for text, labels in labelled.items()]
    classes = dict(enumerate(task.labels, start=1))
    head = LiveHead()
    head.load(choices, list(candidates.values()))
    return head, choices, Snapshot(classes, candidates, is_open, None, answers, [], len(answers))


def texts_of(keys, now):
    return [now.candidates[key]["text"] for key in keys]


@pytest.mark.parametrize("truth", [dict(zip(TEXTS, LABELS, strict=True)), SEVERAL])
def test_select_and_the_page_go_by_the_head_of_fast(tiny, truth):
    task = read_task({"labels": list(SUBJECTS), "multi_label": truth is SEVERAL})
    texts = list(truth)
    done = texts[:14:2] + texts[14::4]
    labels = [tuple(truth[x]) if task.multi_label else truth[x] for x in done]
    examples = Examples([{"text": text} for text in done], labels, {}, [])
    pool = [{"text": text} for text in texts if text not in done]
    data = replace(Data.of(examples, task, balanced=True, seed=0), pool=pool)
    fitted = Head(Features.of_encoder(str(tiny()), "cpu"), data).untaught
    expected = data.kind.probabilities(fitted.weight * fitted.of_pool[0])

    guesses = Signals(pool, task, encoder=str(tiny()), labelled=examples).guesses
    np.testing.assert_allclose(guesses.probabilities, expected, atol=1e-4)

    def numbers(row):
        return tuple((np.flatnonzero(row) + 1).tolist())

    labelled = dict(zip(done, map(numbers, data.targets), strict=True))
    head, *now = on_page(texts, task, labelled, encoder=tiny())
    live = head.refit(*now).guesses
    assert [live[key_of(x)] for x in pool] == list(map(numbers, data.kind.likeliest(expected)))


def test_the_page_reads_definitions_between_answers(tiny, tiny_entailment, monkeypatch):
    monkeypatch.setattr("handful.labelling.live_head._SHARE_SEARCHED", 1)
    models = {"encoder": tiny(), "entailment": tiny_entailment}
    head, choices, now = on_page(POOL, read_task(TASK), {}, **models)
    first, *_, last = (head.refit(choices, now) for _ in range(12))
    assert (first.is_reading, last.is_reading) == (True, False)
    assert len(set(texts_of(first.likely[1][:12], now)) & set(FOOD)) <= 6
    assert set(texts_of(last.likely[1][:12], now)) == set(FOOD)
    assert 2 not in last.likely  # nothing says what k2 is


def test_a_refused_text_takes_its_like_down_with_it(tiny):
    texts = [*(f"the {x} {n}" for x in ("cat", "rain") for n in range(8)), *POOL[20:60]]
    labelled = {"the cat 0": (1,), "the rain 0": (1,), POOL[20]: (2,)}
    head, choices, now = on_page(
        texts, read_task({"labels": ["k1", "k2"]}), labelled, encoder=tiny()
    )

    def n_cats(now):
        return sum("cat" in text for text in texts_of(head.refit(choices, now).likely[1][:7], now))

    refused = {key_of({"text": f"the cat {n}"}) for n in (1, 2)}
    assert n_cats(replace(now, refused={1: refused})) == 0 < n_cats(now)


def test_a_typed_definition_gives_its_matches_and_the_labels_that_contradict_it(
    tiny, tiny_entailment
):
    labelled = {FOOD[0]: (1,), POOL[0]: (1,), FOOD[1]: (2,), POOL[1]: (2,)}
    models = {"encoder": tiny(), "entailment": tiny_entailment}
    head, choices, now = on_page(POOL, read_task({"labels": ["k1", "k2"]}), labelled, **models)
    first, *_, last = (head.match(choices, now, 1, "is about food.") for _ in range(9))
    assert (first.n_read, first.is_done, last.n_read, last.is_done) == (16, False, len(POOL), True)
    assert texts_of(first.missed, now) == texts_of(last.missed, now) == [POOL[0]]
    assert sorted(texts_of(last.keys, now)) == sorted(FOOD[2:])
    assert texts_of(last.extra, now) == [FOOD[1]]


def test_without_an_entailment_model_the_matches_are_the_nearest_texts(tiny):
    models = {"encoder": tiny(), "entailment": "./gone/model"}
    head, choices, now = on_page(POOL, read_task(TASK), {}, **models)
    found = head.match(choices, now, 1, "we saw the soup today")
    assert (found.is_done, found.is_read) == (True, False)
    assert texts_of(found.keys, now)[0] == "we saw the soup today"
