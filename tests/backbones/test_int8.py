import numpy as np
import pytest
import torch

from handful.backbones import entailment, readers
from handful.backbones.int8 import use_int8
from tests.tiny import TEXTS, save_entailment

CPU = torch.device("cpu")
WIDE = {"hidden_size": 256, "intermediate_size": 320, "initializer_range": 0.05}


@pytest.fixture(autouse=True)
def _on_any_cpu(monkeypatch):
    for module in (readers, entailment):
        monkeypatch.setattr(module, "has_fast_int8", lambda _: True)


@torch.no_grad()
def test_one_huge_activation_does_not_blur_the_others():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(256, 256), torch.randn(20, 256)
    inputs[:, 7], layer.weight[:, 7] = 100, 0  # plain rounding would be off by 23%
    exact = layer(inputs)
    use_int8(layer)
    assert 0 < (layer(inputs) - exact).std() / exact.std() < 0.08


def test_features_are_close_to_the_exact_ones_whatever_their_batch(tiny):
    name = str(tiny(**WIDE))
    exact = readers.Reader.of_encoder(name, CPU, int8=False)
    reader = readers.Reader.of_encoder(name, CPU)
    together = reader.compute(TEXTS)
    assert 1e-5 < abs(together - exact.compute(TEXTS)).max() < 0.01
    np.testing.assert_allclose([reader.compute([x])[0] for x in TEXTS], together, atol=1e-6)
    assert reader.identity.key != exact.identity.key


def test_verdicts_do_not_depend_on_their_batch(tmp_path):
    folder = save_entailment(tmp_path, pretrained=False, pooler_hidden_size=256, **WIDE)
    model, pairs = entailment.Entailment.named(folder, CPU), [(x, "is about food") for x in TEXTS]
    np.testing.assert_allclose(
        [model.compute([x])[0] for x in pairs], model.compute(pairs), atol=1e-5
    )


def test_a_saved_reader_keeps_its_weights_and_its_arithmetic(tiny, tmp_path):
    for int8 in (True, False):
        reader = readers.Reader.of_encoder(str(tiny(**WIDE)), CPU, int8=int8)
        loaded = readers.Reader.load(tmp_path, reader.save(tmp_path / str(int8)), CPU)
        np.testing.assert_array_equal(loaded.compute(TEXTS), reader.compute(TEXTS))
