import json
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import T5Config, T5ForConditionalGeneration

import handful
from handful import HandfulError, HandfulWarning
from handful.backbones.readers import Reader
from handful.task import Task
from handful.training.no_labels import answers, for_no_labels, standardised
from handful.training.recipes import RECIPES
from tests.tiny import LABELS, SUBJECTS, TEXTS, make_tokenizer

NAMES = sorted(SUBJECTS)
DESCRIBED = {
    f"k{number}": {"description": " ".join(SUBJECTS[name])} for number, name in enumerate(NAMES)
}


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("t5"), make_tokenizer("unigram")
    sizes = {"d_model": 16, "d_kv": 4, "d_ff": 24, "num_layers": 3, "num_heads": 4}
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=1, **sizes)
    torch.manual_seed(0)
    for part in (T5ForConditionalGeneration(config), tokenizer):
        part.save_pretrained(folder)
    return folder


def fit(classifier, pool=TEXTS):
    with pytest.warns(HandfulWarning, match="nothing has checked it"):
        return classifier.fit([], [], pool=pool)


def test_descriptions_and_a_pool_make_a_model(make_fast, tmp_path, monkeypatch):
    def shared_words(encoder, texts, advance=None):
        """A tiny encoder has no sense of likeness."""
        return np.array(
            [[x in text for each in SUBJECTS.values() for x in each] for text in texts], float
        )

    monkeypatch.setattr(Reader, "embed", shared_words)
    classifier = fit(make_fast(task={"labels": DESCRIBED}))
    assert np.mean(classifier.predict(TEXTS) == [f"k{NAMES.index(x)}" for x in LABELS]) > 0.8
    classifier.save(tmp_path / "model")
    loaded = handful.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_proba(TEXTS), classifier.predict_proba(TEXTS))
    assert loaded.estimate_ is None  # guesses are no evidence
    assert not any(loaded._predictor().seen.among([{"text": text} for text in TEXTS]))


def test_the_readers_answers_teach_a_model_that_does_without_it(
    make_fast, t5, tmp_path, monkeypatch
):
    def contrary(asked, texts, task):
        return np.eye(3)[[NAMES.index(LABELS[TEXTS.index(text)]) - 1 for text in texts]]

    alone = fit(make_fast(labels=NAMES))
    monkeypatch.setattr("handful.training.no_labels.answers", contrary)
    taught = fit(make_fast({"reader": t5}, labels=NAMES))
    told = contrary(None, TEXTS, None) > 0
    assert (taught.predict_proba(TEXTS) - alone.predict_proba(TEXTS))[told].mean() > 0.15
    taught.save(tmp_path / "model")
    assert [path.name for path in (tmp_path / "model").glob("*/")] == ["encoder"]


def test_answers_are_the_stock_logits_of_the_first_tokens(t5):
    asked = Reader.asked(str(t5), " is about", torch.device("cpu"))
    (found,) = answers(asked, ["the cat"], Task(tuple(NAMES)))
    stock = asked.model(
        torch.tensor([asked.tokenizer("the cat is about").input_ids]),
        decoder_input_ids=torch.tensor([[1]]),
    ).logits[0, 0]
    firsts = [asked.tokenizer(name, add_special_tokens=False).input_ids[0] for name in NAMES]
    expected = stock[firsts].detach().numpy()
    np.testing.assert_allclose(found / abs(found).max(), expected / abs(expected).max(), atol=1e-4)


def test_a_name_that_is_like_every_text_does_not_win_them_all():
    assert standardised(np.array([[0.9, 0.1], [0.8, 0.4]])) == pytest.approx(2 * np.eye(2) - 1)


def test_a_reader_is_asked_in_place_of_finetuning_where_the_names_make_a_question():
    def reader(recipe, *labels):
        return for_no_labels(Task(labels), RECIPES[recipe]).reader

    assert reader("default", "bug", "other") == "auto"
    assert reader("fast", "bug", "other") is reader("default", "k1", "k2") is None
    assert reader("best", *(f"intent {x}" for x in range(21))) is None
    with pytest.raises(HandfulError, match="Use --recipe default"):
        for_no_labels(Task(("a", "b")), RECIPES["meal"])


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
    assert "nothing has checked it" in trained.err
    content = json.loads(Path("model/handful.json").read_text())
    assert (content["columns"], content["counts"]) == ({"text": ["body"]}, [0, 0, 0])
    run("predict", "model", "named.csv", "-o", "out.csv")
    assert {row["prediction"] for row in read_csv("out.csv")} == set(NAMES)
    assert "--labels and --pool" in run("train", *flags, "-o", "other", status=2).err
