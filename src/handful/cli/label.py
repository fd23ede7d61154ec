"""``handful label``."""

import html
import sys
import threading
import webbrowser
from contextlib import closing
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from handful import defaults
from handful.cli import options as shared
from handful.cli.printing import show
from handful.cli.table_options import reads_tables, task_of
from handful.errors import HandfulError
from handful.tables import ReadOptions
from handful.training.recipes import resolve_settings

_POOL = "A table of texts. Without one, the page asks for it and lists your projects."
_PROJECT = "Go on with another file's labels and model, such as january.xlsx.handful."


@reads_tables
def label(
    pool: Annotated[Path | None, typer.Argument(metavar="[POOL]", help=_POOL)] = None,
    *,
    labels: shared.Labels = None,
    project: Annotated[Path | None, typer.Option(metavar="FOLDER", help=_PROJECT)] = None,
    port: shared.Port = defaults.LABEL_PORT,
    host: shared.Host = defaults.HOST,
    token: shared.Token = None,
    browser: Annotated[bool, typer.Option(help="Open the page, if run from a terminal.")] = True,
    task: shared.TaskFile = None,
    prompts: shared.Prompts = None,
    recipe: shared.Recipe = defaults.RECIPE,
    model: shared.BaseModel = None,
    assignments: shared.Assignments = None,
    seed: shared.Seed = defaults.SEED,
    device: shared.Device = None,
    options: ReadOptions,
) -> None:
    """Do the whole job in the browser: codebook, labels, model, audit and report."""
    full_task = task_of(task, options, prompts, labels)
    settings = shared.split_settings(assignments)
    resolve_settings(recipe, model, settings)
    if not (pool or project) and options != ReadOptions():
        raise HandfulError("The flags that say how to read a file need one. Give it as POOL.")

    from handful.labelling.desk import Desk
    from handful.labelling.model_work import Choices
    from handful.labelling.project import earlier_folder, folder_for
    from handful.labelling.server import create_app
    from handful.serving.guard import Access
    from handful.serving.listening import address_of, listen, run

    choices = Choices(full_task, recipe, model, settings, device, seed)
    with closing(Desk(choices, lists_projects=not (pool or project))) as desk:
        if pool:
            desk.open(folder_for(pool, project), pool, options)
        elif project:
            desk.open(earlier_folder(project), None, options)
        token = token or desk.token()
        with listen(host, port) as listener:
            address = f"{address_of(listener)}/?token={quote(token, safe='')}"
            show(f"Label at {address} (Ctrl-C stops the server).")
            if browser and sys.stdout.isatty():
                _open_in_browser(address, desk.private_folder() / "open.html")
            run(create_app(desk, Access(host, token)), listener)


def _open_in_browser(address: str, file: Path) -> None:
    """Open a private file that redirects there, since others can read a command line."""
    file.touch(0o600)
    file.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">\n')
    threading.Thread(target=webbrowser.open, args=(file.as_uri(),), daemon=True).start()
