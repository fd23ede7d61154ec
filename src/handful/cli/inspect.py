"""``handful inspect``."""

import json
from typing import Annotated

import typer

from handful.cli.printing import show
from handful.cli.table_options import reads_tables
from handful.tables import ReadOptions, open_table
from handful.tables.contents import Contents

_SETTINGS = ("format", "encoding", "separator", "quote", "sheet", "header_row")


@reads_tables
def inspect(
    file: Annotated[str, typer.Argument(help="A table, a folder of texts, or - for stdin.")],
    *,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    options: ReadOptions,
) -> None:
    """Show how a file is read: its format, columns, rows and labels."""
    contents = Contents(open_table(file, options))
    if not as_json:
        show(_as_text(contents))
    if contents.refusal:
        raise contents.refusal
    if as_json:
        show(json.dumps(contents.summary, indent=2))


def _as_text(contents: Contents) -> str:
    summary = contents.summary
    settings = {
        key.replace("_", " "): summary[key] or "none" for key in _SETTINGS if key in summary
    }
    labelled = "texts labelled" if summary["multi_label"] else "labelled"
    facts = {
        **{name: "tab" if value == "\t" else value for name, value in settings.items()},
        "columns": ", ".join(summary["columns"]),
        "rows": f"{summary['rows']:,} ({summary['labelled_rows']:,} {labelled})",
        **{f"{field} column": " + ".join(group) for field, group in summary["fields"].items()},
        "label column": " + ".join(summary["label_columns"]) or "none",
        **({"labels a text": "any number"} if summary["multi_label"] else {}),
    }
    width = max(map(len, facts))
    lines = [f"{name:<{width}}  {value}" for name, value in facts.items()]
    if labels := summary["labels"]:
        lines += ["", "Labels", *(f"{n:>9,}  {label}" for label, n in labels.items())]
    if repeated := summary["repeated_texts"]:
        lines += ["", "Much-repeated texts (those that a task file lists under `ignore` are blank)"]
        lines += [f"{n:>9,}  {_excerpt(text)}" for text, n in repeated.items()]
    if first := contents.first_records(3):
        lines += ["", "First texts"]
        lines += ["  " + " | ".join(map(_excerpt, record.values())) for record in first]
    # A name from the file must not steer the terminal, or start a line of its own.
    return "\n".join("".join(c if c.isprintable() else repr(c)[1:-1] for c in x) for x in lines)


def _excerpt(text: str) -> str:
    return repr(text if len(text) <= 90 else f"{text[:87]}...")
