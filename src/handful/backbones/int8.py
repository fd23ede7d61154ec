"""Linear layers that multiply in 8-bit integers, which is about twice as fast on a CPU with VNNI.

Each token gets a scale of its own, so a text's result does not depend on its batch. A transformer
has a few huge activations, which would leave the others with 2 or 3 bits. So inputs and weights
are first turned by the same rotation, which keeps their products and spreads those out (QuaRot,
Ashkboos et al. 2024).
"""

import numpy as np
import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

_LARGEST = 127
_GROUP = 64  # features that are rotated together
_MIN_WIDTH = 256  # below it, rounding takes longer than it saves
_SIGNS = np.random.RandomState(0).choice([-1, 1], (_GROUP, 1))
_ROTATION = torch.tensor(_SIGNS * hadamard(_GROUP) / _GROUP**0.5, dtype=torch.float32)


def use_int8(network: nn.Module) -> None:
    """For inference only. The network keeps its float32 weights, so it is saved as it was."""
    for layer in network.modules():
        if (
            isinstance(layer, nn.Linear)
            and min(layer.weight.shape) >= _MIN_WIDTH
            and layer.in_features % _GROUP == 0
        ):
            layer.forward = _Product(layer)  # type: ignore[method-assign, assignment]


class _Product:
    @torch.no_grad()
    def __init__(self, layer: nn.Linear) -> None:
        weight, scales = _rounded(layer.weight)
        self._weight, self._scales = weight.T.contiguous(), scales[:, 0]
        self._bias = torch.zeros(()) if layer.bias is None else layer.bias.detach()

    def __call__(self, inputs: Tensor) -> Tensor:
        integers, scales = _rounded(inputs)
        products = torch._int_mm(integers, self._weight).float().mul_(scales)
        torch.addcmul(self._bias, products, self._scales, out=products)
        return products.view(*inputs.shape[:-1], -1)


def _rounded(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """The rotated vectors as integers (vectors, width), and what 1 stands for in each."""
    rotated = (vectors.reshape(-1, _GROUP) @ _ROTATION).view(-1, vectors.shape[-1])
    largest = torch.maximum(rotated.amax(1, keepdim=True), -rotated.amin(1, keepdim=True))
    scales = largest.clamp_min_(1e-12) / _LARGEST
    return rotated.mul_(1 / scales).round_().to(torch.int8), scales
