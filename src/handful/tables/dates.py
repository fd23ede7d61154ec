"""Whether a column holds dates, and in which month each is. One reading holds for all of it."""

import datetime
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import Any, TypeAlias

from handful.errors import HandfulError

Reading: TypeAlias = Callable[[str], datetime.datetime | None]

_TIME = re.compile(r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[-+]\d\d:?\d\d)?")
# Figures alone, perhaps after a weekday and before a time: "Fri 21/03/25 9:15", "2025-03".
_FIGURES = re.compile(r"(?:[^\W\d]+[.,]? )?(\d+(?:[-/.] ?\d+){1,2})\.?(?:[T, ].*\d:\d\d.*)?")
_COMPACT = re.compile(r"(19\d\d|20\d\d)(\d\d)(\d\d)")
# A version such as 1.10.12, or a score such as 3/5, has no year.
_YEAR = re.compile(r"\d{4}|\d\d[-/ ]\w+\.?[-/ ]\d\d|\d/\d+/\d\d|\d\d\.\d\d\.\d\d")
_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d", "%Y %m", "%m %Y")
_SAMPLE = 20
_SPAN_YEARS = 5
_FIX = "Write the dates as 2026-01-31, or add a column of months."


def months_of(texts: Sequence[str], column: str) -> dict[str, str]:
    """Text -> month, such as "2026-01"; or nothing, unless most of ``texts`` are dates.

    A reading is an order of day, month and year or, for months in words, a language.
    """
    days = {text: _day(text) for text in texts}
    sample = texts[:: len(texts) // _SAMPLE + 1]
    if 2 * sum(bool(_YEAR.search(x)) and _is_date(days[x]) for x in sample) <= len(sample):
        return {}
    distinct = list(dict.fromkeys(days.values()))
    whole = [found for read in _orders() if (found := _read_all(read, distinct))]
    whole = whole or [next(filter(None, (_read_all(x, distinct) for x in _languages())), {})]
    if not whole[0]:
        odd = next((text for text in days if not _is_date(days[text])), None)
        fault = f"{odd!r} is no date" if odd else "they are not all written in one way"
        raise HandfulError(f"{column!r} holds dates, but {fault}. {_FIX}")
    # 25/03/03 and 25/04/28 are eight weeks apart with the year first, and 25 years with it last.
    spans = [max(found.values()).year - min(found.values()).year for found in whole]
    likely = [x for x, span in zip(whole, spans, strict=True) if span <= min(spans) + _SPAN_YEARS]
    months = {text: sorted({f"{x[day]:%Y-%m}" for x in likely}) for text, day in days.items()}
    for text, choices in months.items():
        if len(choices) > 1:
            raise HandfulError(
                f"In {column!r}, {text!r} could be in {' or in '.join(choices)}. {_FIX}"
            )
    return {text: choices[0] for text, choices in months.items()}


def _day(text: str) -> str:
    """The date without its time, so that a day is parsed once. "21/03/25 9:15" is "21 03 25"."""
    if compact := _COMPACT.fullmatch(text):
        return " ".join(compact.groups())
    if figures := _FIGURES.fullmatch(text):
        return " ".join(re.findall(r"\d+", figures[1]))
    return _TIME.sub("10:00", text)


def _is_date(day: str) -> bool:
    return any(read(day) for read in _orders()) or _in_words(day) is not None


def _read_all(read: Reading, days: Iterable[str]) -> dict[str, datetime.datetime]:
    found = {}
    for day in days:
        if (date := read(day)) is None:
            return {}
        found[day] = date.replace(tzinfo=None)
    return found


def _orders() -> list[Reading]:
    return [partial(_in_figures, order=order) for order in _ORDERS]


def _in_figures(day: str, order: str) -> datetime.datetime | None:
    """Parse in exactly this order. dateparser would swap day and month to make a date."""
    try:
        return datetime.datetime.strptime(day, order)
    except ValueError:
        return None


def _languages() -> Iterator[Reading]:
    """The most widely used first."""
    from dateparser.data.languages_info import language_order

    return (partial(_in_words, language=language) for language in language_order)


def _in_words(day: str, language: str | None = None) -> datetime.datetime | None:
    if not any(map(str.isalpha, day)):
        return None
    found = _parser(language).get_date_data(day)
    return found.date_obj if found.period in ("day", "month") else None


@cache
def _parser(language: str | None) -> Any:
    from dateparser.date import DateDataParser  # slow to import

    settings: Any = {"REQUIRE_PARTS": ["month", "year"], "PARSERS": ["absolute-time"]}
    return DateDataParser(languages=language and [language], settings=settings)
