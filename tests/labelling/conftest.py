import os
import shutil
import threading
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import uvicorn

from handful.labelling.learning import Learning
from handful.labelling.worker import Worker
from handful.serving.listening import address_of, listen
from tests.browser import CHROMIUM, browser_context, visit
from tests.labelling.helpers import opened

RELEASES = Path(__file__).parents[1] / "release/store"


@pytest.fixture
def project(run, monkeypatch, tmp_path_factory):
    """`opened`, in the folder of `run` and with no earlier projects."""
    monkeypatch.setenv("HANDFUL_PROJECTS", str(tmp_path_factory.mktemp("home") / "projects"))
    return opened


@pytest.fixture
def in_process(monkeypatch):
    """Spares the workers their imports."""

    def call(_, function, *arguments):
        yield from (("result", each) for each in function(*arguments))

    monkeypatch.setattr(Worker, "start", lambda _: None)
    monkeypatch.setattr(Worker, "call", call)


@pytest.fixture
def released(run, in_process):
    """Puts the first release's pool.csv here, with its store and its trained model."""
    shutil.copytree(RELEASES / "frozen", ".", dirs_exist_ok=True)


@pytest.fixture
def two_months(run, in_process):
    """Puts the second release's january.csv and february.csv here, predicted and audited."""
    shutil.copytree(RELEASES / "frozen-43873e1", ".", dirs_exist_ok=True)


@pytest.fixture(scope="module")
def browser():
    if not (CHROMIUM or os.environ.get("CI")):
        pytest.skip("needs Chromium")
    with browser_context(viewport={"width": 1280, "height": 800}) as context:
        yield context


@pytest.fixture
def serve(project, monkeypatch):
    """Serves a pool from a thread, with no live head. Yields a client that has its `address`."""
    monkeypatch.setattr(Learning, "start", lambda _: None)

    @contextmanager
    def served(*arguments, port=0, **options):
        with project(*arguments, **options) as api, listen("127.0.0.1", port) as listener:
            server = uvicorn.Server(uvicorn.Config(api.app, log_level="warning", ws="none"))
            api.port = listener.getsockname()[1]
            api.address = f"{address_of(listener)}/?token={api.headers['Authorization'].split()[1]}"
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield api
            finally:
                server.should_exit = True
                thread.join()

    return served


@pytest.fixture
def start(serve, browser):
    """Serves a pool. Returns its API and one or more tabs."""
    with ExitStack() as stack:

        def started(*arguments, n_tabs=1, **options):
            api = stack.enter_context(serve(*arguments, **options))
            return api, *(stack.enter_context(visit(browser, api.address)) for _ in range(n_tabs))

        yield started
