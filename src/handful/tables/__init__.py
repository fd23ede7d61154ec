"""Users' files, in and out. This package knows nothing of models."""

from handful.tables.codebook import TaskSource, read_task
from handful.tables.fields import Fields, find_fields, read_records
from handful.tables.in_memory import indicator_names, to_labels, to_records
from handful.tables.inputs import Inputs
from handful.tables.options import ReadOptions
from handful.tables.questions import open_table
from handful.tables.sheets import write_sheet
from handful.tables.table import Table
from handful.tables.writers import check_output, write_extended

__all__ = [
    "Fields",
    "Inputs",
    "ReadOptions",
    "Table",
    "TaskSource",
    "check_output",
    "find_fields",
    "indicator_names",
    "open_table",
    "read_records",
    "read_task",
    "to_labels",
    "to_records",
    "write_extended",
    "write_sheet",
]
