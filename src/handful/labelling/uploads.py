"""A file that was dropped on the page, and how it would be read."""

import re
import secrets
import shutil
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import Any

from handful._util.outputs import make_private_folder
from handful.errors import HandfulError
from handful.labelling.files import Files
from handful.labelling.pool import FileTexts
from handful.tables import Fields, ReadOptions, Table, open_table
from handful.tables.cells import as_text
from handful.tables.limits import MAX_LOADED_BYTES
from handful.tables.readers import sheet_names
from handful.task import Task

MAX_BYTES = MAX_LOADED_BYTES
_N_ROWS_SHOWN, _N_CHARACTERS_SHOWN = 6, 200
_N_FIRST, _N_LAST = 44, 16
"""The characters kept of a long name: a path has it twice, and Windows allows 260."""
_SAME_ROWS = 0.9


class Upload:
    def __init__(self, folder: Path, name: str) -> None:
        """``name`` is the browser's, and is reduced to what is safe as one file's name."""
        self.id = secrets.token_hex(8)
        name = re.sub(r"[^\w .,()&+-]", "_", re.split(r"[/\\]", name)[-1])
        if len(name := name.strip(". ")) > _N_FIRST + _N_LAST:
            name = f"{name[:_N_FIRST]}{name[-_N_LAST:]}"
        self.path = folder / (name or "texts")
        shutil.rmtree(folder, ignore_errors=True)
        make_private_folder(folder)

    async def receive(self, chunks: AsyncIterator[bytes]) -> None:
        try:
            self.path.touch(0o600)
            with self.path.open("wb") as file:
                async for chunk in chunks:
                    file.write(chunk)
        except OSError as error:
            raise HandfulError(
                f"Cannot keep the file: {error.strerror}. Check the disk."
            ) from error

    def read(self, options: ReadOptions, task: Task, fields: Fields | None = None) -> FileTexts:
        return FileTexts(self.path, options, task, fields)

    def copy_into(self, project: Path) -> Path:
        make_private_folder(folder := project / "files")
        return Path(shutil.copy(self.path, unused_path(folder / self.path.name)))

    def preview(self, options: ReadOptions, task: Task, files: Files | None) -> dict[str, Any]:
        """How the file would be read, or the ``problem`` with it, if it were to join ``files``."""
        shown: dict[str, Any] = {"name": self.path.name, "sheets": [], "columns": [], "rows": []}
        try:
            shown["sheets"] = sheet_names(self.path)
            table = open_table(self.path, options)
            shown |= {name: table.details.get(name) for name in ("sheet", "header_row")}
            shown |= {"columns": table.columns, "rows": _first_rows(table)}
            shown["has_header"] = "header_row" in table.details
            if n_above := int(table.details.get("header_row") or 1) - 1:
                with suppress(HandfulError):  # a title may have fewer cells than the table
                    whole = open_table(self.path, replace(options, header_row=0))
                    shown["above"] = [x for x in _first_rows(whole) if x[0] <= n_above]
            pool = self.read(options, task, files.fields() if files else None)
            shown |= {"fields": pool.fields, "n_rows": pool.copies.total()}
            shown["n_blank"] = len(pool.row_keys) - pool.copies.total()
            column = pool.label_column(())
            shown["label_column"] = column and column.name
            shown["n_labelled"] = len(pool.annotations(()))
            shown["holds"] = files and _held_file(pool, files)
        except HandfulError as error:
            # The page has its own way to do what a flag does.
            sentences = re.split(r"(?<=\.) (?=[A-Z])", str(error))
            shown["problem"] = " ".join(sentences[:1] + [x for x in sentences[1:] if "--" not in x])
        return shown


def unused_path(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem} {number}") for number in count(2))
    return next(each for each in numbered if not each.exists()) if path.exists() else path


def _first_rows(table: Table) -> list[tuple[int, list[str]]]:
    rows = islice(table.numbered_rows(), _N_ROWS_SHOWN)
    return [(number, [as_text(x)[:_N_CHARACTERS_SHOWN] for x in row]) for number, row in rows]


def _held_file(pool: FileTexts, files: Files) -> int | None:
    """A file whose rows this one has too, as a later export of the same period does."""
    for number, file in files.read.items():
        if (file.pool.copies & pool.copies).total() >= _SAME_ROWS * file.pool.copies.total():
            return number
    return None
