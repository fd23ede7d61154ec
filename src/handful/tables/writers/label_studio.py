"""A file of tasks for Label Studio to import."""

from collections.abc import Iterator
from html import escape
from typing import BinaryIO, Literal

from handful.tables.cells import as_text
from handful.tables.fields import record_maker
from handful.tables.headings import make_room
from handful.tables.writers.output import Output
from handful.tables.writers.text import write_array


def write_tasks(output: Output, file: BinaryIO) -> None:
    """Each task's data holds the prompt's fields under their own names, and the row's columns."""
    write_array(_tasks(output), file)


def _tasks(output: Output) -> Iterator[dict[str, object]]:
    added = [field for field, columns in output.fields.items() if list(columns) != [field]]
    columns = make_room(output.columns[:-1], added)  # the answer takes the place of `label`
    make_record = record_maker(output.table.columns, output.fields)
    for row in output.rows:
        data = dict(zip(columns, row[:-1], strict=True))
        yield {"data": data | dict(make_record(row))}


def labelling_setup(output: Output, choice: Literal["single", "multiple"]) -> str:
    """What the user pastes into Label Studio, so that it shows these tasks and their labels."""
    shown = [escape(field) for field in output.fields]
    return "\n".join(
        [
            "<View>",
            *(f'  <Text name="{field}" value="${field}"/>' for field in shown),
            f'  <Choices name="{output.columns[-1]}" toName="{shown[0]}" choice="{choice}">',
            *(f'    <Choice value="{escape(as_text(label))}"/>' for label in output.labels),
            "  </Choices>",
            "</View>",
        ]
    )
