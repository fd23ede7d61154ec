"""``handful serve``."""

from typing import Annotated

import typer

from handful import defaults
from handful.cli import options as shared
from handful.cli.table_options import open_files, reads_tables
from handful.errors import HandfulError, note
from handful.tables import ReadOptions

_LABELLED = "Labelled rows, the most similar of which any client gets with an explanation."


@reads_tables
def serve(
    model: shared.AnyModel,
    *,
    host: shared.Host = defaults.HOST,
    port: shared.Port = defaults.SERVE_PORT,
    token: shared.Token = None,
    no_token: Annotated[
        bool, typer.Option("--no-token", help="Answer anyone who can reach the host.")
    ] = False,
    labelled: Annotated[list[str] | None, typer.Option(metavar="FILE", help=_LABELLED)] = None,
    device: shared.Device = None,
    options: ReadOptions,
) -> None:
    """Answer predictions over HTTP."""
    from handful.annotations import as_examples
    from handful.predicting import inputs_of
    from handful.serving.guard import Access
    from handful.serving.listening import address_of, listen, run
    from handful.serving.server import create_app
    from handful.storage.manifest import model_id
    from handful.storage.opening import find_folder, open_predictor

    access = Access(host, token or None)
    if not (access.is_loopback or token or no_token):
        raise HandfulError(
            f"Other machines can reach {host}. Set HANDFUL_TOKEN or --token to a secret that "
            "clients must send, or pass --no-token to answer anyone."
        )
    with listen(host, port) as listener:
        folder = find_folder(model)
        predictor = open_predictor(folder, device)
        tables = open_files(labelled, options)
        known = as_examples(*inputs_of(predictor).labelled(tables, None)) if tables else None
        app = create_app(predictor, model_id(folder), access, known)
        note(f"Serving {model} at {address_of(listener)} (see /docs). Ctrl-C stops it.")
        run(app, listener)
