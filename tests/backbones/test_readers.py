import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer, T5Config, T5ForConditionalGeneration

import handful
from handful import HandfulError
from handful.backbones.readers import Reader
from handful.model.features import deferred_encoder
from tests.tiny import LABELS, TEXTS, make_tokenizer

CPU = torch.device("cpu")


def stock_states(folder, text):
    ids = torch.tensor([AutoTokenizer.from_pretrained(folder)(text).input_ids])
    with torch.no_grad():
        states = AutoModel.from_pretrained(folder)(ids, output_hidden_states=True).hidden_states
    return [each[0] for each in states]


def assert_same_direction(found, expected):
    np.testing.assert_allclose(found, normalize(expected.detach(), dim=0), atol=1e-5)


@pytest.mark.parametrize("family", ["bert", "xlm-roberta", "modernbert"])
def test_blocks_are_the_means_of_stock_hidden_states_in_any_batch(tiny, family):
    blocks, _ = Reader.of_encoder(str(tiny(family)), CPU).read(TEXTS)
    states = stock_states(tiny(family), TEXTS[1])
    for block, layer in zip(blocks, (2, 3, 4), strict=True):
        assert_same_direction(block[1], states[layer].mean(0))


def test_a_long_text_is_the_mean_of_its_windows_and_a_longer_one_keeps_both_ends(tiny):
    reader = Reader.of_encoder(str(tiny("bert")), CPU, max_length=6)
    texts = ["cat dog horse bird rain snow wind fog", "cat " * 40 + "fog " * 40]
    blocks, shortened = reader.read([*texts, "cat " * 16 + "fog " * 16])
    halves = [
        stock_states(tiny("bert"), t)[-1] for t in ("cat dog horse bird", "rain snow wind fog")
    ]
    assert_same_direction(blocks[-1][0], torch.cat(halves).mean(0))
    np.testing.assert_array_equal(blocks[-1][1], blocks[-1][2])
    assert shortened == [False, True, False]


@pytest.fixture
def declaring(tiny, tmp_path):
    """A function from a Pooling step's configuration to a sentence-transformers folder."""

    def make(pooling, last_step="Dense"):
        folder = shutil.copytree(tiny("bert"), tmp_path / "encoder")
        steps = {"": "Transformer", "1_Pooling": "Pooling", "2_Dense": last_step}
        files = {
            "modules.json": [{"path": p, "type": f"models.{kind}"} for p, kind in steps.items()],
            "1_Pooling/config.json": pooling,
            "2_Dense/config.json": {"activation_function": "torch.nn.modules.activation.Tanh"},
            "sentence_bert_config.json": {"max_seq_length": 20},
            "config_sentence_transformers.json": {
                "prompts": {"query": "topic: "},
                "default_prompt_name": "query",
            },
        }
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(content))
        dense = torch.nn.ModuleDict({"linear": torch.nn.Linear(32, 8)})
        save_file(dense.state_dict(), folder / "2_Dense" / "model.safetensors")
        return folder, dense.linear

    return make


@pytest.mark.parametrize(
    ("pooling", "token"),
    [({"pooling_mode_cls_token": True}, 0), ({"pooling_mode": "lasttoken"}, -1)],
)
def test_what_a_sentence_encoder_declares_is_honoured_and_saved(
    declaring, tmp_path, pooling, token
):
    folder, dense = declaring(pooling)
    expected = dense(stock_states(folder, "topic: the cat")[-1][token]).tanh()
    reader = Reader.of_encoder(str(folder), CPU)
    entry = json.loads(json.dumps(reader.save(tmp_path / "saved")))
    for each in (reader, Reader.load(tmp_path, entry, CPU)):
        assert_same_direction(each.read(["the cat"])[0][-1][0], expected)
        assert each.max_length == 20


def test_a_step_that_cannot_be_repeated_is_refused(declaring):
    with pytest.raises(HandfulError, match="'WeightedLayerPooling'"):
        Reader.of_encoder(str(declaring({}, "WeightedLayerPooling")[0]), CPU)


def test_an_encoder_decoder_is_read_as_it_starts_to_answer(make_fast, tmp_path):
    tokenizer = make_tokenizer("unigram")
    sizes = {"d_model": 16, "d_kv": 4, "d_ff": 24, "num_layers": 3, "num_heads": 4}
    config = T5Config(vocab_size=len(tokenizer), decoder_start_token_id=1, **sizes)
    model = T5ForConditionalGeneration(config).eval()
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "t5")
    stock = model(
        torch.tensor([tokenizer("the cat is urgent").input_ids]),
        decoder_input_ids=torch.tensor([[1]]),
        output_hidden_states=True,
    )
    blocks, _ = Reader.asked(str(tmp_path / "t5"), " is urgent", CPU).read(["the cat"])
    expected = [each[0, 0] for each in stock.decoder_hidden_states[2:]]
    expected.append(stock.encoder_last_hidden_state[0].mean(0))
    for block, own in zip(blocks, expected, strict=True):
        assert_same_direction(block[0], own)

    classifier = make_fast({"reader": tmp_path / "t5"}).fit(TEXTS, LABELS)
    classifier.save(tmp_path / "model")
    found = handful.load(tmp_path / "model").predict_proba(["fog and a cat"])
    np.testing.assert_allclose(found, classifier.predict_proba(["fog and a cat"]), atol=1e-6)


@pytest.mark.parametrize(
    ("file", "change", "named"),
    [
        ("2_Dense/config.json", lambda x: x | {"use_residual": True}, "use_residual"),
        ("config_sentence_transformers.json", lambda x: x | {"truncate_dim": 4}, "truncate_dim"),
        ("modules.json", lambda x: [*x[:2], {"path": "n", "type": "Normalize"}, x[2]], "before"),
    ],
)
def test_an_option_that_would_change_the_embedding_is_refused(declaring, file, change, named):
    folder, _ = declaring({})
    (folder / file).write_text(json.dumps(change(json.loads((folder / file).read_text()))))
    with pytest.raises(HandfulError, match=named):
        Reader.of_encoder(str(folder), CPU)


def test_an_edited_pooling_is_not_served_from_the_cache(declaring):
    folder, dense = declaring({"pooling_mode": "cls"})
    deferred_encoder(str(folder), "cpu").embed(["the cat"])
    (folder / "1_Pooling/config.json").write_text('{"pooling_mode": "lasttoken"}')
    expected = dense(stock_states(folder, "topic: the cat")[-1][-1]).tanh()
    assert_same_direction(deferred_encoder(str(folder), "cpu").embed(["the cat"])[0], expected)
