import itertools
import json
import os
from pathlib import Path

import dask.system
import pandas as pd
import psutil
import pytest
import torch
from distributed import Client, LocalCluster

from handful._util.cluster import Cluster
from handful.model.journal import Journal
from tests.release.observing import FROZEN
from tests.tiny import TEXTS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    """Two worker processes, which their nannies start again if they are killed."""
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        yield cluster


@pytest.fixture
def many(run):
    texts = itertools.islice(itertools.product(TEXTS, repeat=2), 1200)
    Path("many.csv").write_text("text\n" + "".join(" ".join(each) + "\n" for each in texts))
    return "many.csv"


def test_select_and_study_give_the_local_results(run, study, tiny, many, cluster):
    scheduler = f"--scheduler={cluster.scheduler_address}"
    select = ["select", many, "--labels=cat,dog", "--strategy=badge", f"--model={tiny()}"]
    assert run(*select, scheduler).out == run(*select).out

    grid = '[sets.s]\nstrategy = "ipusd"\nn = 9\n[methods.m]\nruns = 2'
    study(grid, "-o", "here")
    assert "Working on 2 workers" in study(grid, "-o", "there", scheduler).err
    here, there = (json.loads(Path(each, "results.json").read_text()) for each in ("here", "there"))
    assert here == there


def test_predictions_stay_whole_and_in_order_when_a_worker_is_killed(
    run, model_folder, many, cluster, monkeypatch
):
    monkeypatch.setattr("handful.model.predictor.CHUNK_ROWS", 100)
    run("predict", model_folder, many, "-o", "here.csv")
    with Client(cluster, set_as_default=False) as client:
        victim = psutil.Process(min(client.run(os.getpid).values()))
    real = Journal.record

    def record(journal, chunks):
        for number, chunk in enumerate(real(journal, chunks)):
            if number == 1:
                victim.kill()
            yield chunk

    monkeypatch.setattr(Journal, "record", record)
    run("predict", model_folder, many, "-o", "there.csv", "--scheduler", cluster.scheduler_address)
    assert not victim.is_running()
    # The other worker takes the freed core, and two threads round differently.
    there, here = pd.read_csv("there.csv"), pd.read_csv("here.csv")
    pd.testing.assert_frame_equal(there, here, rtol=0, atol=2e-6)


def test_workers_predict_and_explain_several_files(run, cluster, monkeypatch):
    job = ["predict", FROZEN / "models" / "export", "pool.csv", "labelled.csv", "--explain"]
    run(*job, "-o", "here")
    # This process may still check that the model works, but it may read no text.
    monkeypatch.setattr("handful.explaining.explainer.predict_rows", None)
    monkeypatch.setattr("handful.bulk.coder.stream_predictions", None)
    run(*job, "-o", "there", "--scheduler", cluster.scheduler_address)
    for name in ("pool.csv", "labelled.csv"):
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes()


def test_only_a_few_items_are_read_ahead(cluster):
    items = itertools.count()
    with Client(cluster, set_as_default=False) as client:
        assert list(itertools.islice(Cluster(client).map(str, items), 3)) == ["0", "1", "2"]
    assert next(items) <= 10


def test_a_machines_workers_share_all_its_cores(cluster):
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        client.run(setattr, dask.system, "CPU_COUNT", 6)
        threads = list(Cluster(client).map(lambda _: torch.get_num_threads(), range(4)))
        client.run(setattr, dask.system, "CPU_COUNT", 2)
    assert threads == [3] * 4


def test_a_bad_address_is_named(run, model_folder):
    assert (
        "No Dask scheduler"
        in run(
            "predict", model_folder, "pool.csv", "--scheduler=nonsense://127.0.0.1", status=2
        ).err
    )
