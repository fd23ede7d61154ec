"""What a user can say about a file when it does not speak for itself."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Whatever is left out is found from the file.

    A column or a sheet is given by its name, in any case, or by its number, counted from 1.
    """

    text_columns: Sequence[str] = ()
    each: bool = False
    """Whether each of the ``text_columns`` holds a text of its own, rather than a part of one."""
    pair_column: str | None = None
    entity_column: str | None = None
    label_column: str | Sequence[str] | None = None
    """Several are tick columns, or each hold one more label."""
    multi_label: bool | None = None
    """Whether a text has any number of labels."""
    sheet: str | None = None
    header_row: int | None = None
    """The line or sheet row that holds the column names, counted from 1; 0 if there is none."""
    input_format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    """One character, or "tab"."""
    quote: str | None = None
    """One character, or "none"."""

    @property
    def label_columns(self) -> list[str]:
        given = self.label_column or []
        return [given] if isinstance(given, str) else list(given)

    @property
    def named_columns(self) -> list[str]:
        given = [*self.text_columns, self.pair_column, self.entity_column, *self.label_columns]
        return [name for name in given if name]
