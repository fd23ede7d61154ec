import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import handful
from handful import HandfulError
from handful.model.features import Features, deferred_encoder
from handful.selection.grouping import find_themes
from handful.tables import read_task
from tests.tiny import LABELS, TEXTS


def blobs(*sizes):
    centres = np.repeat(np.eye(16)[: len(sizes)], sizes, axis=0)
    return centres + np.random.default_rng(0).normal(0, 0.05, centres.shape)


def test_groups_come_largest_first_with_the_words_that_set_them_apart():
    texts = [f"My order: the car park was full, {i} times" for i in range(6)]
    texts += [f"My order: I didn't get a refund {i} http://shop.example/help" for i in range(9)]
    first, second = find_themes(texts, blobs(6, 9), n=2)
    assert (first.size, first.rows, first.keywords) == (9, list(range(6, 15)), ["refund"])
    assert (second.size, second.rows, second.keywords[0]) == (6, list(range(6)), "car park")
    assert "park" not in second.keywords
    assert len(set(first.examples) & set(texts[6:])) == 3


@pytest.mark.parametrize(
    ("one", "other", "keywords"),
    [("要退款", "快递", {"要退", "退款"}), ("पैसे", "देरी", {"पैसे"}), ("Größe", "spät", {"größe"})],
)
def test_keywords_in_other_scripts(one, other, keywords):
    first, _ = find_themes([one] * 9 + [other] * 6, blobs(9, 6), n=2)
    assert set(first.keywords) == keywords


def test_much_repeated_texts_are_a_group_of_their_own():
    texts = [f"the car park {i}" for i in range(12)] + ["Don't know", "No comment"]
    first, second = find_themes(texts, blobs(14), np.r_[np.ones(12), 10, 20])
    assert (first.size, first.rows, second.size) == (30, [12, 13], 12)
    assert (first.label, first.examples) == ("No comment", ["No comment", "Don't know"])
    assert first.description == 'The text says no more than "No comment" or "Don\'t know".'
    assert len(find_themes(texts, blobs(14), np.r_[np.ones(12), 10, 20], n=1)) == 1


def test_no_two_themes_have_one_label():
    texts = [f"refund {i}" for i in range(12)] + [f"{i}" for i in range(12)]
    labels = [theme.label for theme in find_themes(texts, blobs(6, 6, 6, 6), n=4)]
    assert sorted(label.split()[0] for label in labels) == ["refund", "theme", "theme", "theme"]
    assert len(set(labels)) == 4
    (theme,) = find_themes(texts[:12], blobs(12), n=1, taken=["Refund", "theme 3"])
    assert theme.label == "theme 4"


def test_only_what_is_new_is_grouped():
    novelty = np.r_[np.full(60, 0.4), np.full(20, 0.97)]
    (new,) = find_themes(["a text"] * 80, blobs(60, 20), n=1, novelty=novelty)
    assert (new.rows, new.is_new) == (list(range(60, 80)), True)
    (ordinary,) = find_themes(["a text"] * 80, blobs(60, 20), n=1, novelty=np.linspace(0, 1, 80))
    assert (ordinary.size, ordinary.is_new) == (16, False)
    assert find_themes(["a text"] * 80, blobs(60, 20), novelty=np.full(80, 0.4)) == []


@pytest.mark.parametrize("fields", ["a", "ab", "abc"])
def test_the_embeddings_are_found_among_the_blocks(tiny, fields):
    features, record = (
        Features.of_encoder(str(tiny()), "cpu"),
        dict(zip(fields, TEXTS, strict=False)),
    )
    expected = features.readers[0].embed(list(record.values())).reshape(1, -1)
    found = features.read([record]).embeddings
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_every_copy_counts_and_no_blank(tiny):
    pool = ["N/A", *TEXTS, *[TEXTS[0].upper()] * 40]
    found = handful.themes(pool, n=4, encoder=tiny())
    assert sorted(row for theme in found for row in theme["rows"]) == list(range(1, 77))
    assert {1, *range(37, 77)} <= set(found[0]["rows"])
    assert [theme["size"] for theme in found] == sorted(len(t["rows"]) for t in found)[::-1]


def test_a_large_pool_is_sampled_and_one_text_is_one_theme(tiny, caplog):
    with caplog.at_level("INFO", "handful"):
        found = handful.themes(TEXTS, candidates=9, encoder=tiny())
    assert sum(len(theme["rows"]) for theme in found) == 9 < sum(x["size"] for x in found)
    assert "a random 9 texts" in caplog.text
    expected = {"size": 1, "keywords": ["soup"], "examples": ["the soup"], "rows": [0]}
    expected |= {"label": "soup", "description": "The text is about soup.", "is_new": False}
    assert handful.themes(["the soup"], n=5, encoder=tiny()) == [expected]


def test_the_command_agrees_with_python_and_says_what_comes_next(run, tiny):
    flags = ["-n", 3, "--encoder", tiny(), "--text-column", "text"]
    found = json.loads(run("themes", "pool.csv", "--json", *flags).out)
    assert found == handful.themes(TEXTS, n=3, encoder=tiny())
    shown = run("themes", "pool.csv", *flags)
    assert shown.out.startswith(f"1. {', '.join(found[0]['keywords'])} ({found[0]['size']} rows)")
    assert "handful select pool.csv --task CODEBOOK --encoder" in shown.err


@pytest.mark.parametrize("name", ["codebook.xlsx", "codebook.csv"])
def test_the_draft_codebook_is_read_back_by_the_printed_command(run, tiny, name):
    said = run("themes", "pool.csv", "-n", 3, "--encoder", tiny(), "-o", name).err
    found, task = handful.themes(TEXTS, n=3, encoder=tiny()), read_task(name)
    assert {x: task.description_of(x) for x in task.labels} == {
        theme["label"]: theme["description"] for theme in found
    }
    run(*shlex.split(said.splitlines()[-1])[1:], "-n", 4)
    assert Path("todo.xlsx").exists()


def test_a_codebook_is_never_replaced(run):
    Path("mine.csv").write_text("label,description\nbug,Something is broken.\n")
    assert "delete it yourself" in run("themes", "pool.csv", "-o", "mine.csv", status=2).err
    assert read_task("mine.csv").labels == ("bug",)
    assert ".xlsx or .csv" in run("themes", "pool.csv", "-o", "mine.toml", status=2).err


def test_what_is_new_is_drafted_after_the_models_own_labels(run, make_fast):
    make_fast().fit(TEXTS[:24], LABELS[:24]).save("model")
    said = run("themes", "pool.csv", "--model", "model", "--json", "-o", "codebook.csv").out
    new = [theme["label"] for theme in json.loads(said)]
    assert read_task("codebook.csv").labels == ("animal", "food", *new)


def test_a_text_cannot_steer_the_terminal(run, tiny):
    Path("odd.jsonl").write_text(json.dumps({"text": "red \x1b[31m\nline" + " long" * 99}))
    lines = run("themes", "odd.jsonl", "--encoder", tiny()).out.splitlines()
    assert lines[1].startswith(r"     red \x1b[31m line long")
    assert lines[1].endswith("...")


def test_with_a_model_its_own_novelty_decides(make_fast, tiny, tmp_path):
    classifier = make_fast().fit(TEXTS[:24], LABELS[:24])
    classifier.save(tmp_path / "model")
    embeddings = deferred_encoder(str(tiny(pretrained=True)), "cpu").embed(TEXTS)
    (expected,) = find_themes(TEXTS, embeddings, n=1, novelty=classifier.novelty(TEXTS))
    (found,) = handful.themes(TEXTS, n=1, model=tmp_path / "model")
    assert found["rows"] == expected.rows


def test_mistakes_are_named(model_folder):
    with pytest.raises(HandfulError, match="cannot tell novel texts"):
        handful.themes(TEXTS, model=model_folder)
    with pytest.raises(HandfulError, match="Every row of the pool is blank"):
        handful.themes(["", "-"])
    with pytest.raises(HandfulError, match="n must be a whole number"):
        handful.themes(TEXTS, n=0)
