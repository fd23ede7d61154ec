import random
import threading
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

import handful
from tests.processes import client, server, wait_for
from tests.tiny import TEXTS

pytestmark = pytest.mark.slow


def test_every_confirmed_label_outlives_kill_9(run):
    Path("pool.csv").write_text("text\n" + "".join(f"text {n}\n" for n in range(5000)))
    generator, confirmed = random.Random(0), {}
    for _ in range(4):
        with (
            server("label", "pool.csv", "--labels=k1,k2") as (process, address),
            client(address) as page,
        ):
            item = page.get("api/next").json()["next"]
            sheet = page.get(f"api/{page.get('api/download/labels.csv').json()}").text
            rows = (line.split(",") for line in sheet.splitlines())
            assert {text: label for text, label, _ in rows}.items() >= confirmed.items()
            killer = threading.Timer(generator.uniform(0, 0.3), process.kill)
            with suppress(httpx.TransportError):
                while item:
                    label = generator.randint(1, 2)
                    saved = page.post(
                        "api/answers", json=item | {"labels": [label], "asking": {}}
                    ).json()
                    confirmed[item["texts"][0][1]], item = f"k{label}", saved["next"]
                    if killer.ident is None:
                        killer.start()
            killer.join()
    assert len(confirmed) >= 4


def test_a_training_that_is_stopped_leaves_the_labels_and_the_last_model(run, tiny):
    def command(epochs):
        flags = [f"--model={tiny(pretrained=True)}", "--set=encoder=none", f"--set=epochs={epochs}"]
        return server("label", "labelled.csv", "--task=task.toml", "--set=max_tokens=none", *flags)

    def state():
        return page.get("api/state").json()

    def workers():
        return [
            each
            for each in psutil.Process(process.pid).children()
            if "spawn_main" in str(each.cmdline())
        ]

    with command(1) as (process, address), client(address) as page:
        page.post("api/jobs/train")
        folder = wait_for(lambda: state()["model"])
    expected = handful.load(folder).predict_proba(TEXTS)

    with command(10**6) as (process, address), client(address) as page:
        page.post("api/jobs/train")
        assert page.post("api/jobs/train").is_success
        assert "under way" in page.post("api/thresholds/remove").text
        page.post("api/cancel")
        assert "was cancelled" in state()["notice"]

        page.post("api/jobs/train")
        wait_for(workers)[0].kill()
        assert "process was ended" in wait_for(lambda: not state()["job"] and state()["notice"])

        page.post("api/jobs/train")
        wait_for(lambda: state()["job"]["share"] > 0)
        (worker,) = workers()
        process.kill()
        wait_for(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)

    with command(1) as (process, address), client(address) as page:
        assert "was interrupted" in state()["notice"]
        assert [each["count"] for each in state()["tally"]["classes"]] == [12, 12, 12]
    assert (handful.load(folder).predict_proba(TEXTS) == expected).all()
