import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from huggingface_hub import metadata_load
from safetensors.torch import load_file, save_file
from sklearn.base import clone
from transformers import AutoModelForMaskedLM

import handful
from handful import HandfulError
from handful.storage.card import write_card
from handful.storage.manifest import check_replaceable, model_id
from tests.release.observing import FROZEN
from tests.tiny import KINDS, LABELS, TARGETS, TEXTS


@pytest.fixture
def folder(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The model is not clearly better")
@pytest.mark.parametrize(
    ("family", "recipe"),
    [*((family, "default") for family in KINDS), ("bert", "pet"), ("roberta", "lplm")],
)
def test_a_model_is_self_contained(make_classifier, tiny, tmp_path, no_network, family, recipe):
    base = shutil.copytree(tiny(family), tmp_path / "base")
    settings = {"runs": 2, "ensemble": "logits", "max_length": 12}
    classifier = make_classifier(settings, model=base, recipe=recipe).fit(TEXTS, TARGETS)
    classifier.save(tmp_path / "model")
    shutil.rmtree(base)

    loaded = handful.load((tmp_path / "model").rename(tmp_path / "moved"), device="cpu")
    texts = [*TEXTS, "cat " * 16, "cat " * 8 + "fog " * 50 + "cat " * 8]
    probabilities = loaded.predict_proba(texts)
    np.testing.assert_allclose(probabilities, classifier.predict_proba(texts), atol=1e-6)
    np.testing.assert_allclose(probabilities[-1], probabilities[-2], atol=1e-6)  # max_length held
    assert (loaded.words_, loaded.word_history_) == (classifier.words_, classifier.word_history_)
    assert no_network == []


@pytest.mark.slow
def test_a_loaded_model_can_be_saved_over_itself_and_trained_again(fitted, folder, tiny):
    loaded = handful.load(folder, device="cpu")
    loaded.save(folder, force=True)
    for each in (
        loaded,
        handful.load(folder, device="cpu"),
        clone(loaded).set_params(model=tiny(pretrained=True)).fit(TEXTS, LABELS),
    ):
        np.testing.assert_allclose(each.predict_proba(TEXTS), fitted.predict_proba(TEXTS))


def test_the_folder_is_inert_and_holds_no_text_of_the_users(folder):
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors", ".md"}
    assert not any(b"we saw the" in path.read_bytes() for path in folder.iterdir())
    _, report = AutoModelForMaskedLM.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"]


@pytest.mark.parametrize("damage", ["remove", "cut"])
@pytest.mark.parametrize(
    "name",
    ["handful.json", "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"],
)
def test_a_missing_or_cut_file_is_named(folder, name, damage):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage == "cut":
        (folder / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(HandfulError, match=name):
        handful.load(folder)


def test_a_base_model_is_no_classifier(tiny):
    with pytest.raises(HandfulError, match="not a trained handful model"):
        handful.load(tiny())


def test_a_newer_format_asks_for_an_upgrade(folder):
    content = json.loads((folder / "handful.json").read_text())
    (folder / "handful.json").write_text(json.dumps(content | {"format_version": 99}))
    with pytest.raises(HandfulError, match="Upgrade handful"):
        handful.load(folder)


def test_only_a_model_is_replaced_and_only_by_force(fitted, folder):
    with pytest.raises(HandfulError, match="force=True"):
        fitted.save(folder)
    (folder / "labels.csv").write_text("hours of work")
    with pytest.raises(HandfulError, match=r"'labels\.csv'.*would be lost"):
        fitted.save(folder, force=True)
    assert (folder / "labels.csv").exists()


def test_a_label_is_text_in_the_card(make_classifier, tmp_path):
    make_classifier().fit(TEXTS, ["<b>a|b</b>", "food"] * 18).save(tmp_path / "model")
    assert r"| \<b\>a\|b\</b\> | 18 |" in (tmp_path / "model" / "README.md").read_text("utf-8")


def edit_manifest(folder, **changes):
    content = json.loads((folder / "handful.json").read_text())
    (folder / "handful.json").write_text(json.dumps(content | changes))


def test_zeroed_weights_are_noticed(folder):
    with (folder / "model.safetensors").open("r+b") as file:
        file.seek(-5000, 2)
        file.write(bytes(4096))
    with pytest.raises(HandfulError, match=r"damaged: model\.safetensors has changed"):
        handful.load(folder)


def test_a_weight_that_gives_nan_is_damage_even_without_checksums(tmp_path):
    folder = shutil.copytree(FROZEN / "models" / "default", tmp_path / "model")
    weights = {
        name: each.clone() for name, each in load_file(folder / "vectors.safetensors").items()
    }
    weights["head.bias"][0] = np.nan
    save_file(weights, folder / "vectors.safetensors")
    with pytest.raises(HandfulError, match="damaged"):
        handful.load(folder)


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize(
    "change", [{"labels": ["a", "b", "c", "d"]}, {"members": [], "views": []}, {"files": None}]
)
def test_a_manifest_that_does_not_fit_is_damage(folder, tmp_path, old, change):
    if old:
        folder = shutil.copytree(FROZEN / "models" / "default", tmp_path / "old")
    edit_manifest(folder, **change)
    with pytest.raises(HandfulError, match="is damaged"):
        handful.load(folder)


def test_a_copy_has_the_same_id_whatever_its_line_ends_and_another_model_has_not(
    folder, model_folder, make_classifier, tmp_path
):
    for path in (*folder.glob("*.json"), folder / "README.md"):
        path.write_bytes(re.sub(rb"\r?\n", b"\r\n", path.read_bytes()))
    assert handful.load(folder).predict(["the cat"]).tolist() == ["animal"]
    check_replaceable(folder)
    make_classifier().fit(TEXTS, LABELS).save(tmp_path / "other")
    assert model_id(folder) == model_id(model_folder) != model_id(tmp_path / "other")


@pytest.mark.parametrize("old", [None, "default", "fast", "export"])
def test_notes_in_the_card_are_not_replaced(fitted, folder, tmp_path, old):
    if old:
        folder = shutil.copytree(FROZEN / "models" / old, tmp_path / "old")
    check_replaceable(folder)
    with (folder / "README.md").open("a") as card:
        card.write("Approved for the May report.\n")
    with pytest.raises(HandfulError, match=r"README\.md has been edited"):
        fitted.save(folder, force=True)


def test_a_blended_folder_holds_no_path_and_no_text(make_blended, tiny, tmp_path):
    make_blended(epochs=1).fit(TEXTS, LABELS).save(tmp_path / "model")
    files = [path.read_bytes() for path in (tmp_path / "model").rglob("*.*")]
    for private in (str(tiny(pretrained=True).parent), "we saw the"):
        assert not any(private.encode() in file for file in files)
    assert "text-classification" not in (tmp_path / "model" / "README.md").read_text("utf-8")


def test_the_card_names_one_base_model(fitted, tmp_path):
    origins = [{"name": f"acme/{x}", "revision": "c0ffee", "licence": "mit"} for x in "ab"]
    write_card(replace(fitted._predictor(), backbones=origins), tmp_path)
    assert metadata_load(tmp_path / "README.md")["base_model"] == "acme/a"


def test_the_n_grams_cannot_rank_guesses_at_a_pin(make_fast):
    classifier = make_fast({"encoder": None}).fit([*TEXTS, "my pin is 4831"], [*LABELS, "food"])
    answers = classifier.predict_proba([f"my pin is {pin}" for pin in (4831, 4830, 1077)])
    np.testing.assert_array_equal(answers, answers[[0, 0, 0]])


def test_words_says_that_a_head_has_none(run):
    run("train", "labelled.csv", "--recipe=fast", "--set=encoder=none", "-o", "model")
    said = run("words", "model")
    assert (said.out, "has no label words" in said.err) == ("", True)
