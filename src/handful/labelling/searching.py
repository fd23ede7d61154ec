"""Finding texts by their words."""

import re
import unicodedata

_QUOTES = str.maketrans(
    "\u2018\u2019\u02bc`\u00b4\u201c\u201d\u201e\u00ab\u00bb", "'''''" + '"' * 5
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_MARKS = ".,;:!?\u00a1\u00bf()'"
_PLURAL = re.compile(r"(?<=\w{3})(ies|(?<=[sxh])es|(?<!s)s)$")


def fold(text: str) -> str:
    """The text without what people don't type: case, accents, curly quotes and line breaks."""
    plain = unicodedata.normalize("NFKD", text.translate(_QUOTES)).casefold()
    return re.sub(r"\s+", " ", _ACCENTS.sub("", plain))


def terms_of(query: str) -> list[str]:
    """What a text must hold: each quoted phrase, and each word's stem. "Refunds?" is "refund"."""
    found = re.findall(r'"([^"]+)"|([^\s"]+)', fold(query))
    return [phrase or _PLURAL.sub("", word.strip(_MARKS) or word) for phrase, word in found]


def matches(text: str, query: str) -> list[str]:
    """The pieces of ``text`` that the query finds, as they are written there."""
    folded = [fold(character) for character in text]
    place_of = [place for place, piece in enumerate(folded) for _ in piece] + [len(text)]
    patterns = (re.escape(term).replace(r"\ ", " +") for term in terms_of(query))
    spans = (each.span() for pattern in patterns for each in re.finditer(pattern, "".join(folded)))
    return sorted(
        {text[place_of[start] : max(place_of[end], place_of[end - 1] + 1)] for start, end in spans}
    )
