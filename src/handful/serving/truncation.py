"""Cutting a long text at the end that a client chooses."""

import re

from handful.records import Record
from handful.serving.batching import Batcher


async def cut_to_fit(record: Record, side: str, batcher: Batcher) -> Record:
    """The most that fits, by bisection, since only the model knows how it counts tokens."""

    def part(n_characters: int) -> Record:
        return {field: _whole_words(text, n_characters, side) for field, text in record.items()}

    enough, too_many = 1, max(map(len, record.values()))
    while (middle := (enough + too_many) // 2) > enough:
        fits = await batcher.fits(part(middle))
        enough, too_many = (middle, too_many) if fits else (enough, middle)
    return part(enough)


def _whole_words(text: str, n_characters: int, side: str) -> str:
    """Half a word can take more tokens than a whole one, which would mislead the bisection."""
    if len(text := text.strip()) <= n_characters:
        return text
    if side == "left":
        return re.sub(r"^\S{0,30}\s", "", text[-n_characters:])
    return re.sub(r"\s\S{0,30}$", "", text[:n_characters])
