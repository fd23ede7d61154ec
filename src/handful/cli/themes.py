"""``handful themes``."""

from pathlib import Path
from typing import Annotated

import typer

import handful
from handful import defaults
from handful._util.markup import excerpt
from handful._util.outputs import STANDARD_STREAM
from handful.cli import options as shared
from handful.cli.printing import show, show_json
from handful.cli.table_options import as_flags, reads_tables
from handful.errors import command_line, note, plural
from handful.tables import ReadOptions, open_table

_COUNT = "The most groups to make. By default, up to 20, by the number of texts."
_MODEL = "Group only the texts that this model or export finds unfamiliar."
_CANDIDATES = f"How many texts to read, or 'all'. By default, a random {defaults.MAX_CANDIDATES:,}."
_OUTPUT = "Also write a draft codebook, as .xlsx or .csv, to edit and give to --task."
_EXAMPLE_WIDTH = 110


@reads_tables
def themes(
    pool: Annotated[str, typer.Argument(metavar="POOL", help="A table of unlabelled texts.")],
    *,
    n: Annotated[int | None, typer.Option("-n", min=1, metavar="N", help=_COUNT)] = None,
    model: Annotated[str | None, typer.Option("--model", metavar="MODEL", help=_MODEL)] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help=_OUTPUT)
    ] = None,
    as_json: shared.AsJson = False,
    candidates: Annotated[str | None, typer.Option(metavar="N", help=_CANDIDATES)] = None,
    encoder: shared.Encoder = None,
    seed: shared.Seed = defaults.SEED,
    device: shared.Device = None,
    options: ReadOptions,
) -> None:
    """Show groups of like texts, to draft labels from or to see what is new."""
    found = handful.themes(
        open_table(pool, options),
        n=n,
        model=model,
        codebook=output,
        candidates=candidates,
        encoder=encoder,
        device=device,
        random_state=seed,
    )
    if model and not any(theme["is_new"] for theme in found):
        rest = " These are the least familiar texts, of which any file has some." if found else ""
        note(f"No group of texts is clearly new to the model.{rest}")
    if as_json:
        show_json(found)
        return
    for number, theme in enumerate(found, start=1):
        size = plural(theme["size"], "row") + (", new" if theme["is_new"] else "")
        show(f"{number}. {', '.join(theme['keywords'])} ({size})")
        show("".join(f"     {excerpt(text, _EXAMPLE_WIDTH)}\n" for text in theme["examples"]))
    if found:
        words: list[object] = [
            "POOL" if pool == STANDARD_STREAM else pool,
            "--task",
            output or "CODEBOOK",
        ]
        words += ["--labelled", "LABELLED", "--for", "LABEL"] if model else []
        words += [*shared.given_flags(encoder=encoder, seed=seed or None), *as_flags(options)]
        draft = f"Wrote a draft codebook to {output}" if output else "-o FILE drafts a codebook"
        note(
            f"{draft}. Keep the labels that you want, say in one sentence what each means, and "
            f"pick rows to label:\n  {command_line('select', *words, '-o', 'todo.xlsx')}"
        )
