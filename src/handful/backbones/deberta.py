"""A quicker forward pass for DeBERTa v2 and v3, for inference only.

The stock one projects all 512 relative positions anew for each batch, and scores every token
against each of them. This projects them once, uses only those that the batch spans, and runs the
last layer for the first token alone.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


def is_plain_deberta(model: Any) -> bool:
    config = model.config
    return bool(
        config.model_type == "deberta-v2"
        and getattr(config, "share_att_key", False)
        and config.relative_attention
        and sorted(config.pos_att_type) == ["c2p", "p2c"]
        and model.base_model.encoder.conv is None
    )


class Deberta:
    @torch.inference_mode()
    def __init__(self, model: Any) -> None:
        self._model, self._encoder = model, model.base_model.encoder
        positions = self._encoder.get_rel_embedding()
        self._span = len(positions) // 2
        self._layers = [_Layer(layer, positions) for layer in self._encoder.layer]

    def __call__(self, ids: Tensor, segments: Tensor, real: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The logits, and each layer's states as in ``hidden_states``: the last has one token."""
        states = [self._model.base_model.embeddings(ids, segments, mask=real.long())]
        offsets = self._encoder.get_rel_pos(states[0])[0]
        positions = (offsets + self._span).clamp(0, 2 * self._span - 1)
        for layer in self._layers:
            n_queries = 1 if layer is self._layers[-1] else ids.shape[1]
            states.append(layer(states[-1], real, positions, n_queries))
        return self._model.classifier(self._model.pooler(states[-1])), states


class _Layer:
    def __init__(self, layer: Any, positions: Tensor) -> None:
        attention, self._stock = layer.attention.self, layer
        self._n_heads = attention.num_attention_heads
        self._position_queries, self._position_keys = (
            self._by_head(project(positions[None]))[0]
            for project in (attention.query_proj, attention.key_proj)
        )

    def __call__(self, states: Tensor, real: Tensor, positions: Tensor, n_queries: int) -> Tensor:
        """The new states of the first ``n_queries`` tokens.

        ``positions[i, j]`` is the row of the position table for token i attending to token j.
        """
        attention, merge = self._stock.attention.self, self._stock.attention.output
        keys = self._by_head(attention.key_proj(states))
        values = self._by_head(attention.value_proj(states))
        states = states[:, :n_queries]
        queries = self._by_head(attention.query_proj(states))
        used = slice(int(positions.min()), int(positions.max()) + 1)
        index = (positions[:n_queries] - used.start).expand(len(states), self._n_heads, -1, -1)
        to_position = torch.einsum("bhid,hpd->bhip", queries, self._position_keys[:, used])
        from_position = torch.einsum("bhjd,hpd->bhjp", keys, self._position_queries[:, used])
        scale = (3 * queries.shape[-1]) ** -0.5  # a score is the sum of three products
        bias = (to_position.gather(3, index) + from_position.gather(3, index.mT).mT) * scale
        bias.masked_fill_(~real[:, None, None], -torch.inf)
        attended = scaled_dot_product_attention(queries, keys, values, bias, scale=scale)
        states = merge(attended.transpose(1, 2).flatten(2), states)
        result: Tensor = self._stock.output(self._stock.intermediate(states), states)
        return result

    def _by_head(self, states: Tensor) -> Tensor:
        """(batch, tokens, width) -> (batch, heads, tokens, width of a head)"""
        return torch.unflatten(states, 2, (self._n_heads, -1)).transpose(1, 2)
