"""Prodigy's answers, where ``label`` is the question asked and not the answer given."""

from collections import defaultdict
from collections.abc import Callable

from handful.errors import note
from handful.tables.cells import Cell, Row, as_text, is_empty
from handful.tables.headings import LABEL, is_selection
from handful.tables.labels import labels_in
from handful.tables.table import Table

ANSWER, ACCEPT = "answer", "accept"
COLUMNS = (ANSWER, ACCEPT, LABEL)


def is_export(table: Table) -> bool:
    columns = table.columns
    if ANSWER not in columns or is_selection(columns) or not {LABEL, ACCEPT} & set(columns):
        return False
    answers = {as_text(row[columns.index(ANSWER)]) for row in table.sample} - {""}
    return bool(answers) and answers <= {"accept", "reject", "ignore"}


def label_reader(table: Table, several: bool) -> tuple[Callable[[Row], Cell], bool]:
    """A function from a row to its labels, and whether the user or the file says ``several``."""
    answer = table.columns.index(ANSWER)
    offers = [table.columns.index(name) for name in (ACCEPT, LABEL) if name in table.columns]

    def accepted(row: Row) -> Cell:
        offered = next((row[index] for index in offers if labels_in(row[index])), row[offers[0]])
        return offered if row[answer] == "accept" else None

    if ACCEPT in table.columns:
        return accepted, False
    # Each row asks one yes-or-no question about a text.
    text = table.columns.index("text") if "text" in table.columns else 0
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows():
        if row[answer] != "ignore" and not is_empty(row[offers[0]]):
            rows[as_text(row[text])].append(row)
    questions = {as_text(row[offers[0]]) for asked in rows.values() for row in asked}
    yes = {key: sorted({as_text(accepted(row)) for row in rows[key]} - {""}) for key in rows}
    several = several or any(len(labels) > 1 for labels in yes.values())

    def of_text(row: Row) -> Cell:
        asked = rows.get(as_text(row[text]), [])
        if asked[:1] != [row]:
            return None
        all_asked = {as_text(other[offers[0]]) for other in asked} == questions
        return yes[as_text(row[text])] or ([] if all_asked else None)

    if several or len(questions) != 1:
        return of_text if several else accepted, several
    # Only when every row asks the same question does "no" name a class.
    (question,) = questions
    note(
        f"{table.name}: Prodigy's accept is read as {question!r}, reject as {'not ' + question!r}."
    )
    return lambda row: f"not {question}" if row[answer] == "reject" else accepted(row), False
