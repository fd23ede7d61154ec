import shutil

import pytest

import handful
from tests.cli.job import NEW, SAMPLE, TRUE, write
from tests.tiny import LABELS, SEVERAL, TEXTS


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, X, y in [("model", TEXTS, LABELS), ("several", [*SEVERAL], [*SEVERAL.values()])]:
        handful.Classifier(recipe="fast", settings={"encoder": None}).fit(X, y).save(folder / name)
    return folder


@pytest.fixture
def job(run, folders):
    """Two models, new.csv, and audit.csv: an audit of it as release 0.2 wrote them."""
    shutil.copytree(folders, ".", dirs_exist_ok=True)
    sites = ["North", "South", "south "]
    rows = [
        (text, sites[i % 3], f"{13 + i % 9}/0{1 + i // 300}/2026") for i, text in enumerate(NEW)
    ]
    write("new.csv", "text site date", rows)
    write("audit.csv", "text row audit_label", [(NEW[i], i, TRUE[i]) for i in SAMPLE])
