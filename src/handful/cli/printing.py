"""Results on standard output."""

import json
import sys

import typer

from handful._util.markup import printable


def show(text: str) -> None:
    """Print, escaping what a terminal would obey and what its encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    typer.echo(printable(text).encode(encoding, "backslashreplace").decode(encoding))


def show_json(content: object) -> None:
    show(json.dumps(content, indent=2))
