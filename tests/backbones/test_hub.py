"""The real client, against a small stand-in for the Hub on loopback."""

import errno
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

import handful
from handful import HandfulError
from handful._util import progress
from handful.backbones.hub import _bar, licence_of, locate, public_name, revision_of
from tests.release.observing import FROZEN
from tests.tiny import TEXTS

NAME, COMMIT = "acme/encoder", "c0ffee" * 6 + "0123"
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
NEEDED = {
    "README.md": "---\nlicense: apache-2.0\n---\n# An encoder",
    "model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(SHARDS))}),
    **{name: name for name in (*SHARDS, "config.json", "tokenizer.json", "modules.json")},
    **{name: name for name in ("sentence_bert_config.json", "config_sentence_transformers.json")},
    **{name: name for name in ("1_Pooling/config.json", "2_Dense/config.json")},
    "2_Dense/pytorch_model.bin": "weights",
}
OTHERS = ["pytorch_model.bin", "tf_model.h5", "onnx/config.json", "openvino/model.safetensors"]


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def do_HEAD(self):
        path, files = urlsplit(self.path).path, self.server.files
        self.server.asked.append(path)
        if "/resolve/" in path:
            body = files[path.split("/", 5)[5]]
        else:
            siblings = [{"rfilename": name} for name in files]
            body = json.dumps({"id": NAME, "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(self.server.refusals.get(path.split("/")[1], 200))
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.refusals = [], {}
        server.files = {name: NEEDED.get(name, name).encode() for name in (*NEEDED, *OTHERS)}
        address, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", address)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_model_is_fetched_once_in_one_format_with_its_configuration(hub):
    assert (revision_of(NAME), licence_of(NAME), hub.asked) == (None, None, [])
    folder = locate(NAME)
    assert files_in(folder) == NEEDED.keys()
    hub.asked.clear()
    assert (locate(NAME), revision_of(NAME), licence_of(NAME)) == (folder, COMMIT, "apache-2.0")
    assert hub.asked == []


def test_a_download_has_one_bar_and_says_its_size(hub, monkeypatch, caplog, capsys):
    hub.files[SHARDS[0]], hub.files[SHARDS[1]] = b"a" * 3_000_000, b"b" * 1_000_000
    monkeypatch.setenv("TQDM_POSITION", "-1")  # makes the client draw its own, terminal or not
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_NOTES", 0)
    with caplog.at_level("INFO", "handful"):
        locate(NAME)
    first, *others = (each.message for each in caplog.records if each.name == "handful")
    assert first == f"Downloading {NAME} (4.0 MB). This happens once."
    shares = [int(each.removeprefix("Downloading: ").split("%")[0]) for each in others]
    assert shares == sorted(shares)
    assert 75 in shares
    assert capsys.readouterr().err == ""


def test_xet_storage_counts_each_byte_once():
    counted = []
    report = SimpleNamespace(total_bytes=9, total_bytes_completed=7, total_bytes_completion_rate=1)
    report.total_transfer_bytes_completed = report.total_transfer_bytes_completion_rate = 5
    options = {"reconstruction_desc": "", "log_level": 0, "tqdm_class": _bar(counted.append)}
    with XetDownloadProgressReporter(**options) as reporter:
        reporter.update_progress(report)
    assert sum(counted) == 7


@pytest.mark.parametrize("kind", ["default-pool", "export"])
def test_a_shared_model_loads_by_its_name_and_then_offline(hub, kind, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    folder = FROZEN / "models" / kind
    hub.files = {name: (folder / name).read_bytes() for name in files_in(folder)}
    expected = handful.load(folder).predict_proba(TEXTS[:3])
    np.testing.assert_array_equal(handful.load(NAME).predict_proba(TEXTS[:3]), expected)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    np.testing.assert_array_equal(handful.load(NAME).predict_proba(TEXTS[:3]), expected)


def test_a_model_that_is_not_shared_is_named_and_a_path_is_never_looked_up(
    hub, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    hub.files["handful.json"], hub.refusals["acme"] = b"", 404
    with pytest.raises(HandfulError, match="no handful model of that name"):
        handful.load(NAME)
    hub.asked.clear()
    Path("acme").mkdir()
    with pytest.raises(HandfulError, match="no such folder"):
        handful.load(NAME)
    assert hub.asked == []


@pytest.mark.parametrize("lost", [SHARDS[1], "1_Pooling/config.json", "tokenizer.json"])
def test_part_of_a_download_is_completed(hub, lost):
    (locate(NAME) / lost).unlink()
    assert files_in(locate(NAME)) == NEEDED.keys()


@pytest.mark.parametrize(
    ("refusals", "advice"),
    [({"api": 404}, "Check the spelling"), ({"api": 403}, "gated"), ({"acme": 403}, "gated")],
)
def test_a_refusal_gets_the_advice_that_fits(hub, refusals, advice):
    hub.refusals.update(refusals)
    with pytest.raises(HandfulError, match=advice):
        locate(NAME)


def test_a_full_disk_is_not_blamed_on_the_network(hub, monkeypatch):
    def write(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")  # which names no file

    monkeypatch.setattr(huggingface_hub.file_download, "http_get", write)
    with pytest.raises(HandfulError, match=r"No space left on device\. Free some space"):
        locate(NAME)


def test_no_network_says_how_to_get_the_model(no_network):
    with pytest.raises(HandfulError, match=r"cannot be reached.*--local-dir FOLDER"):
        locate("nobody/not-in-the-cache")


def test_a_mistyped_folder_asks_nobody(tmp_path, no_network):
    with pytest.raises(HandfulError, match="no model folder"):
        locate(str(tmp_path / "gone"))
    assert no_network == []


def test_a_folder_is_known_by_its_last_part_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "ann" / "bert").mkdir(parents=True)
    names = [str(folder), "ann/bert", "./ann/bert/", "/gone/bert", r"C:\Users\ann\bert"]
    assert {public_name(name) for name in names} == {"bert"}
    assert public_name(NAME) == NAME
    assert (revision_of("ann/bert"), licence_of("ann/bert")) == (None, None)
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    assert licence_of("ann/bert") == "mit"
