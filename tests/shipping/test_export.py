import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
from transformers import AutoConfig, AutoModel, AutoTokenizer, pipeline

import handful
from handful.export.card import write_card
from handful.export.check import Check, _agreement, check_learned, choose
from handful.export.scoring import scoring_of
from handful.model.decision import Decision
from tests.release.observing import FROZEN
from tests.shipping.conftest import FILLERS, KNOWN, POOL, export, toy_student, write_lines
from tests.tiny import LABELS, SEVERAL, SUBJECTS, TEXTS, make_tokenizer

pytestmark = pytest.mark.slow

# Makes the named packages fail to import, as if they were not installed.
WITHOUT = """\
import sys
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in {} else find(name, *more)
"""


def python(code, *arguments, folder=None):
    line = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def stock_probabilities(folder, inputs):
    answers = pipeline("text-classification", folder, device="cpu")(
        inputs, top_k=None, truncation=True
    )
    return np.array(
        [[each["score"] for each in sorted(row, key=lambda x: x["label"])] for row in answers]
    )


def test_the_student_learns_and_equals_the_stock_pipeline(exported, fitted):
    student = handful.load(exported)
    report = json.loads((exported / "handful.json").read_text())["report"]
    assert np.mean(student.predict(TEXTS) == fitted.predict(TEXTS)) > 0.9
    assert (report["precision"], report["learned_rows"] + report["checked_rows"]) == ("int8", 337)
    assert student.predict_proba(TEXTS).max(1).mean() == pytest.approx(
        fitted.predict_proba(TEXTS).max(1).mean(), abs=0.1
    )
    texts = [*TEXTS, "cat " * 500, "the fog </s> <pad>"]
    np.testing.assert_allclose(
        student.predict_proba(texts), stock_probabilities(exported, texts), atol=0.06
    )
    assert (
        pipeline("text-classification", exported, device="cpu")("the fog")[0]["label"] == "weather"
    )


def test_python_makes_the_same_export_as_the_command(exported, fitted, tiny, tmp_path):
    with toy_student(tiny(pretrained=True)):
        report = fitted.export(tmp_path, pool=POOL, labelled=([*KNOWN], [*KNOWN.values()]))
    of_command = json.loads((exported / "handful.json").read_text())["report"]
    assert report | {"texts_per_second": 0} == of_command | {"texts_per_second": 0}
    np.testing.assert_array_equal(
        *(handful.load(x).predict_proba(POOL) for x in (tmp_path, exported))
    )
    with pytest.raises(handful.HandfulError, match="force=True"):
        fitted.export(tmp_path, pool=POOL)


def test_only_its_maker_can_tell_which_labelled_texts_it_learned(exported, monkeypatch, tmp_path):
    records = [{"text": text} for text in [TEXTS[0], "the fog the rain", "the owl"]]
    assert handful.load(exported)._predictor().seen.among(records) == [True, True, False]
    monkeypatch.setenv("HANDFUL_KEY_FILE", str(tmp_path / "another user's"))
    assert handful.load(exported)._predictor().seen.among(records) is None


def test_pairs_keep_their_order_their_length_and_the_labels_types(exported_pairs):
    student = handful.load(exported_pairs)
    pairs = [("we saw", text) for text in TEXTS]
    assert np.mean(student.predict(pairs) == [10 * list(SUBJECTS).index(x) for x in LABELS]) > 0.8
    expected = stock_probabilities(exported_pairs, [{"text": a, "text_pair": b} for a, b in pairs])
    np.testing.assert_allclose(student.predict_proba(pairs), expected, atol=0.06)
    long = [("we", "cat " * 30 + middle * 30 + "dog " * 30) for middle in ("", "fog ")]
    np.testing.assert_array_equal(*student.predict_proba(long))


def test_a_long_text_is_read_at_both_ends(exported, exported_pairs, caplog):
    texts = ["we saw " * 5000 + f"the {subject} " * 300 for subject in ("cat", "fog")]
    with caplog.at_level("INFO", "handful"):
        assert handful.load(exported).predict(texts).tolist() == ["animal", "weather"]
    assert "Shortened the text of 2 rows" in caplog.text
    assert handful.load(exported_pairs).predict([("we", x) for x in texts]).tolist() == [0, 20]


def test_several_labels_go_through_a_sigmoid(make_fast, tiny, tmp_path):
    texts, labels = list(SEVERAL), list(SEVERAL.values())
    make_fast({"encoder": None}).fit(texts, labels).save(tmp_path / "teacher")
    pool = [{"text": f"{word} {text}"} for text in texts for word in FILLERS]
    known = write_lines(tmp_path / "known.jsonl", [{"text": texts[-1], "label": []}])
    folder = export(
        tmp_path / "teacher", pool, tiny(pretrained=True), tmp_path, "--labelled", known
    )
    student, texts = handful.load(folder), [f"we {text}" for text in texts]
    assert np.mean([a == b for a, b in zip(student.predict(texts), labels, strict=True)]) > 0.8
    stock = stock_probabilities(folder, texts)
    assert abs(student.predict_proba(texts) - stock).mean() < 0.01  # int8 against float32
    assert stock.sum(1).min() < 0.5 < 1.5 < stock.sum(1).max()
    example = re.findall(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.S)[1]
    lines = python(example.replace("A text", "we the cat bread today"), folder=folder).splitlines()
    assert [line.split()[0] for line in lines] == ["animal", "food"]


def test_a_text_agrees_by_the_labels_that_it_shares():
    first, second = np.array([[[1, 1], [0, 0], [1, 0]], [[1, 0], [0, 0], [0, 1]]], bool)
    assert _agreement(first, second) == pytest.approx((2 / 3 + 1 + 0) / 3)


def test_in_the_onnx_file_an_answer_does_not_depend_on_the_batch(exported):
    import onnxruntime  # after handful, which turns its telemetry off

    session, tokenizer = (
        onnxruntime.InferenceSession(exported / "model.onnx"),
        AutoTokenizer.from_pretrained(exported),
    )
    alone, batched = (
        session.run(None, dict(tokenizer(texts, padding=True, return_tensors="np")))[0][0]
        for texts in (["the cat"], ["the cat", "rain and snow " * 5])
    )
    np.testing.assert_allclose(alone, batched, atol=1e-5)


def test_a_text_gets_the_same_answer_alone_and_among_others(exported):
    student, texts = handful.load(exported), [*TEXTS * 3, "cat " * 500, "fog"]
    alone = np.concatenate([student.predict_proba([text]) for text in texts])
    np.testing.assert_allclose(student.predict_proba(texts), alone, atol=1e-6)


def test_the_cards_example_runs_without_torch_or_handful(exported):
    example = re.findall(r"```python\n(.*?)```", (exported / "README.md").read_text(), re.S)[1]
    code = WITHOUT.format(["torch", "transformers", "handful"]) + example
    assert example.index("ORT_DISABLE_TELEMETRY") < example.index("import onnxruntime")
    label, confidence = python(code, folder=exported).split()
    student = handful.load(exported)
    assert label == student.predict(["A text"])[0]
    assert float(confidence) == pytest.approx(student.predict_proba(["A text"]).max(), abs=1e-5)


def test_other_tools_find_the_origin_and_the_length(exported, tmp_path):
    header = huggingface_hub.metadata_load(exported / "README.md")
    assert (header["license"], header.get("base_model")) == ("apache-2.0", None)
    content = json.loads((exported / "handful.json").read_text())
    on_hub = content | {"student": "acme/small", "student_revision": "1f"}
    write_card(on_hub, scoring_of(Decision(())), tmp_path)
    assert huggingface_hub.metadata_load(tmp_path / "README.md")["base_model"] == "acme/small"
    length = json.loads((exported / "sentence_bert_config.json").read_text())["max_seq_length"]
    assert length == len(AutoTokenizer.from_pretrained(exported)("cat " * 500, truncation=True)[0])


def test_commands_take_an_export_without_torch(run, exported, read_csv):
    absent = ["torch", "transformers", "sklearn", "matplotlib", "pandas"]
    code = WITHOUT.format(absent) + "from handful.cli import main; main()"
    python(code, "predict", exported, "pool.csv", "-o", "out.csv")
    predictions = [row["prediction"] for row in read_csv("out.csv")]
    assert predictions == handful.load(exported).predict(TEXTS).tolist()
    figures = json.loads(python(code, "evaluate", exported, "labelled.csv", "--json"))
    assert figures["accuracy"] == np.mean(np.array(predictions) == LABELS)


def test_the_folder_holds_no_text_and_no_path(exported):
    assert sorted(path.name for path in exported.glob("*.onnx")) == ["model.onnx"]
    for secret in (b"we saw the", b"site-packages", b"private-place"):
        assert not any(secret in path.read_bytes() for path in exported.iterdir())


@pytest.mark.parametrize(
    ("n_changed", "agreement", "expected"),
    [(2, 0.895, "int8"), (4, 0.9, "float32"), (2, 0.88, "float32")],
)
def test_int8_must_pass_both_checks(n_changed, agreement, expected):
    answers = np.eye(2)[[[0] * 100, [1] * n_changed + [0] * (100 - n_changed)]] > 0
    exact, int8 = (
        Check(None, "float32", answers[0], 0.9, 1),
        Check(None, "int8", answers[1], agreement, 2),
    )
    assert choose(exact, int8).precision == expected


def test_a_student_may_differ_only_where_the_model_is_unsure():
    logits, decision = np.array([[1.0, 0.0]] * 4), Decision(("a", "b"))
    check_learned(logits, np.array([[0.45, 0.55]] * 3 + [[0.9, 0.1]]), decision, 256)
    with pytest.raises(handful.HandfulError, match=r"only 75% .* about 20 points"):
        check_learned(logits, np.array([[0.9, 0.1]] * 3 + [[0.1, 0.9]]), decision, 256)


def test_a_student_that_misses_second_labels_is_refused():
    decision = Decision(("a", "b"), multi_label=True)
    with pytest.raises(handful.HandfulError, match=r"only 67% .* about 33 points"):
        check_learned(np.array([[1.0, -1.0]]), np.ones((1, 2)), decision, 256)


def test_a_student_that_learns_nothing_on_the_cpu_either_is_not_saved(
    run, model_folder, tiny, monkeypatch
):
    failures = [RuntimeError("CUDA out of memory")]

    def learn(*_):
        if failures:
            raise failures.pop()

    monkeypatch.setattr("handful.export.student.Student.learn", learn)
    monkeypatch.setattr("handful.export.distillation.to_onnx", lambda _: None)
    Path("large.csv").write_text("\n".join(["text", *POOL]))
    said = run("export", model_folder, "--pool=large.csv", "--student", tiny(), "-oout", status=2)
    assert re.search("CPU takes over.*Reusing the model's answers.*not saved", said.err, re.S)
    assert not Path("out").exists()


@pytest.fixture
def refusal(run, model_folder, monkeypatch):
    """The error of an export that never got as far as asking the model."""
    Path("large.csv").write_text("\n".join(["text", *POOL]))
    monkeypatch.setattr("handful.export.distillation.stream_predictions", None)

    def command(*flags, model=model_folder, pool="large.csv"):
        error = run("export", model, "--pool", pool, "-o", "out", *flags, status=2).err
        assert not list(Path().glob("*out*"))
        return error

    return command


def test_mistakes_are_named(refusal, exported, monkeypatch):
    assert "only 36 distinct texts" in refusal(pool="pool.csv")
    assert "only 199 distinct texts" in refusal("--max-rows=199")
    assert "is an export" in refusal(model=exported)
    assert "no model folder" in refusal("--student=./gone/student")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert 'pip install ".[export]"' in refusal()


def test_an_unusable_student_is_refused_before_the_work(refusal, tiny, monkeypatch):
    sizes = {"d_model": 8, "d_ff": 8, "num_layers": 1, "num_heads": 1, "vocab_size": 300}
    AutoModel.from_config(AutoConfig.for_model("t5", **sizes)).save_pretrained("t5")
    make_tokenizer("unigram").save_pretrained("t5")
    for name, kind in [("other", "distilbert"), ("static", "model2vec")]:
        config = Path(shutil.copytree(tiny("bert"), name), "config.json")
        config.write_text(config.read_text().replace('"bert"', f'"{kind}"'))
    for name in ("t5", "other", "static"):
        assert "encoder" in refusal("--student", name).splitlines()[-1]
    monkeypatch.setattr("handful.export.student._MAX_BYTES", 1000)
    assert "an ONNX file holds" in refusal("--student", tiny())


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
@pytest.mark.parametrize("source", ["this release", "the first release, without checksums"])
def test_a_broken_file_is_damage(run, exported, source, name):
    folder = exported if source == "this release" else FROZEN / "models" / "export"
    file = Path(shutil.copytree(folder, "broken"), name)
    file.write_bytes(b"{}".ljust(file.stat().st_size))
    assert "is damaged" in run("predict", "broken", "pool.csv", status=2).err


def test_the_weights_do_not_show_which_words_the_texts_had(exported, tiny):
    before, after = (
        AutoModel.from_pretrained(folder).get_input_embeddings().weight
        for folder in (tiny(pretrained=True), exported)
    )
    assert (before == after).all()
