"""Several open questions in one table (``--each``), read as a table with a row for each answer."""

from collections.abc import Iterator
from pathlib import Path

from handful.errors import HandfulError
from handful.records import TEXT
from handful.tables import readers
from handful.tables.cells import NumberedRow
from handful.tables.fields import cell_at, find_column, value_paths
from handful.tables.headings import is_selection, make_room
from handful.tables.options import ReadOptions
from handful.tables.table import Table

QUESTION = "question"


def open_table(path: str | Path, options: ReadOptions) -> Table:
    """Open a file, a folder or, for "-", standard input."""
    table = readers.open_table(path, options)
    return by_answer(table) if options.each and not is_selection(table.columns) else table


def questions_of(table: Table) -> list[str]:
    if len(set(table.options.text_columns)) < 2:
        raise HandfulError(
            "--each reads several columns as texts of their own. Name each with --text-column."
        )
    paths, given = value_paths(table.columns, table.sample), table.options.text_columns
    found = (find_column(name, table.columns, paths, table.name, "--text-column") for name in given)
    return list(dict.fromkeys(found))


def by_answer(table: Table) -> Table:
    """Each row once for each question, with the columns ``question`` and ``text``.

    A question's own columns, such as ``Q1_label`` and ``Q2_label``, become one, ``label``.
    """
    questions = questions_of(table)
    table.check_calculated(questions)
    owned = {
        column: (question, column.removeprefix(f"{question}_"))
        for question in sorted(questions, key=len)  # so that "Q1_b" takes "Q1_b_label" from "Q1"
        for column in table.columns
        if column.startswith(f"{question}_") and column not in questions
    }
    names = list(dict.fromkeys(name for _, name in owned.values() if name not in (QUESTION, TEXT)))
    place_of = {key: table.columns.index(column) for column, key in owned.items()}
    shared = [at for at, name in enumerate(table.columns) if name not in {*questions, *owned}]
    texts = {question: cell_at(table.columns, question) for question in questions}

    def rows() -> Iterator[NumberedRow]:
        for number, row in table.numbered_rows():
            for question, text in texts.items():
                places = (place_of.get((question, name)) for name in names)
                own = [None if at is None else row[at] for at in places]
                (place := _Place(number)).question = question
                yield place, [*(row[at] for at in shared), question, text(row), *own]

    added = [QUESTION, TEXT, *names]
    columns = (*make_room([table.columns[at] for at in shared], added), *added)
    # The writers of these formats would copy the input's columns from the file itself.
    kind = "table" if table.format in ("parquet", "sav") else table.format
    answers = Table(table.source, kind, columns, rows, table.unit, table.details)
    return answers.with_options(text_columns=(TEXT,))


class _Place(int):
    """A row's number, which in a message names the question too."""

    question = ""

    def __repr__(self) -> str:
        return f"{int(self)} ({self.question})"
