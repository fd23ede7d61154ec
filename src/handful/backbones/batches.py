"""Token ids as tensors, grouped so that little or nothing is padding."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor

from handful._util.parts import in_parts
from handful.backbones.clozes import Cloze
from handful.backbones.devices import token_budget

_LENGTH_STEP = 4


class Batch:
    """Clozes laid end to end, with the means to view them as a padded grid."""

    def __init__(self, clozes: Sequence[Cloze], device: torch.device) -> None:
        self.lengths = [len(cloze) for cloze in clozes]
        lengths = torch.tensor(self.lengths)
        starts = lengths.cumsum(0) - lengths
        columns = torch.arange(max(self.lengths))
        real = columns < lengths[:, None]
        second = columns >= torch.tensor([c.first_segment_length for c in clozes])[:, None]
        mask_columns = torch.tensor([cloze.mask_position for cloze in clozes])

        self.ids = torch.tensor([i for cloze in clozes for i in cloze.ids], device=device)
        self.positions = columns.expand_as(real)[real].to(device)  # (tokens,)
        self.segments = second[real].long().to(device)  # (tokens,)
        self.real = real.to(device)  # (clozes, longest): false for padding
        self.mask_columns = mask_columns.to(device)  # (clozes,): where the mask is in the grid
        self.mask_tokens = (starts + mask_columns).to(device)  # (clozes,): and among the tokens
        self.is_ragged = min(self.lengths) < max(self.lengths)
        self._token_of_cell = ((starts[:, None] + columns) * real).flatten().to(device)
        self._cell_of_token = real.flatten().nonzero()[:, 0].to(device)

    def to_grid(self, tokens: Tensor) -> Tensor:
        """(tokens, ...) -> (clozes, longest, ...). What stands in the padding is arbitrary."""
        if self.is_ragged:
            tokens = tokens.index_select(0, self._token_of_cell)
        return torch.unflatten(tokens, 0, self.real.shape)

    def from_grid(self, grid: Tensor) -> Tensor:
        cells = grid.flatten(0, 1)
        return cells.index_select(0, self._cell_of_token) if self.is_ragged else cells


def group_by_length(
    clozes: Sequence[Cloze], indices: Iterable[int], budget: int
) -> Iterator[list[int]]:
    """Split ``indices`` into groups whose padded grid holds at most ``budget`` tokens.

    The longest come first, so that a lack of memory shows at once.
    """
    group: list[int] = []
    for index in sorted(indices, key=lambda i: -len(clozes[i])):
        if group and (len(group) + 1) * len(clozes[group[0]]) > budget:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def padded_batches(
    sequences: Sequence[Sequence[int]], max_length: int, padding: int, device: torch.device
) -> Iterator[tuple[list[int], Tensor, Tensor]]:
    """Each batch's indices into ``sequences``, its ids, and which of those are no padding.

    A sequence's padding depends on its own length alone, and so do the states that it gets.
    """
    by_length = defaultdict(list)
    for index, ids in enumerate(sequences):
        padded = math.ceil(len(ids) / _LENGTH_STEP) * _LENGTH_STEP
        by_length[max(min(padded, max_length), len(ids))].append(index)
    for length, group in sorted(by_length.items(), reverse=True):
        for indices in in_parts(group, max(token_budget(device) // length, 1)):
            rows = [[*sequences[i], *[-1] * (length - len(sequences[i]))] for i in indices]
            grid = torch.tensor(rows, device=device)
            yield indices, grid.masked_fill(grid < 0, padding), grid >= 0
