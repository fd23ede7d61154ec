import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
import torch

import handful
from handful.backbones import feature_cache
from handful.backbones.feature_cache import cache_file, recall, remember
from handful.backbones.readers import Reader
from tests.tiny import LABELS, TEXTS

WRITER = """
import itertools, numpy as np
from handful.backbones.feature_cache import remember
for start in itertools.count(0, 50):
    remember({b"%d" % n: np.full(2000, n % 977) for n in range(start, start + 50)})
    print(start, flush=True)
"""


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("HANDFUL_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def computed(monkeypatch):
    """How many texts the networks have read, by call."""
    counts, real = [], Reader.compute
    monkeypatch.setattr(Reader, "compute", lambda own, t: counts.append(len(t)) or real(own, t))
    return counts


def reader_of(folder, **options):
    return Reader.of_encoder(str(folder), torch.device("cpu"), **options)


def test_a_hit_gives_what_a_miss_gives(tiny, computed):
    first, again = (np.hstack(reader_of(tiny()).read(TEXTS, keep=True)[0]) for _ in range(2))
    np.testing.assert_array_equal(first, again)
    assert computed == [len(TEXTS)]


def test_another_text_network_or_length_is_a_miss(tiny, computed):
    reader_of(tiny()).read(["we saw the cat"], keep=True)
    reader_of(tiny()).read(["We saw the cat"])
    reader_of(tiny(pretrained=True)).read(["we saw the cat"])
    reader_of(tiny(), max_length=4).read(["we saw the cat"])
    assert computed == [1, 1, 1, 1]


def test_predict_reads_what_training_kept_and_adds_nothing(make_fast, computed, tmp_path):
    make_fast().fit(TEXTS, LABELS).save(tmp_path / "model")
    before, model = cache_file().read_bytes(), handful.load(tmp_path / "model")
    model.predict([*TEXTS, "a new text"])
    assert computed[-1] == 1
    assert cache_file().read_bytes() == before
    assert b"we saw" not in before


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_it_is_private():
    remember({b"key": np.ones(3)})
    assert [each.stat().st_mode & 0o777 for each in (cache_file().parent, cache_file())] == [
        0o700,
        0o600,
    ]


def test_the_oldest_rows_make_room(monkeypatch):
    monkeypatch.setattr(feature_cache, "FEATURE_CACHE_BYTES", 10**6)
    keys = [b"%d" % number for number in range(1000)]
    for start in range(0, 1000, 20):
        remember(dict.fromkeys(keys[start : start + 20], np.ones(2000)))
    kept = list(recall(keys))
    assert 50 < len(kept) <= 125
    assert kept == keys[-len(kept) :]
    assert cache_file().stat().st_size < 1.3e6


@pytest.mark.parametrize("damage", ["header", "vector"])
def test_damage_is_a_miss_and_heals(damage):
    remember({b"key": np.full(100, 7.0)})
    content, seven = cache_file().read_bytes(), np.float32(7).tobytes()
    cache_file().write_bytes(
        b"x" * 5000 if damage == "header" else content.replace(seven, bytes(4))
    )
    assert recall([b"key"]) == {}
    remember({b"key": np.ones(2)})
    assert recall([b"key"])[b"key"].tolist() == [1, 1]


def test_a_folder_that_cannot_be_made_costs_only_time(tiny, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HANDFUL_CACHE", str(tmp_path / "file" / "cache"))
    assert reader_of(tiny()).read(TEXTS, keep=True)[0][0].shape == (len(TEXTS), 32)


@pytest.mark.slow
def test_two_writers_that_are_killed_leave_only_whole_rows():
    command = [sys.executable, "-c", WRITER]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    for writer in writers:
        writer.stdout.readline()
    time.sleep(0.05)
    for writer in writers:
        writer.kill()
        writer.communicate()
    found = recall([b"%d" % number for number in range(20_000)])
    assert len(found) >= 50
    assert all((row == int(key) % 977).all() for key, row in found.items())


def test_a_locked_cache_is_waited_for_once_and_named(monkeypatch, caplog):
    caplog.set_level("INFO", "handful")
    remember({b"key": np.ones(2)})
    monkeypatch.setattr(feature_cache, "_SECONDS_TO_WAIT", 0.01)
    waits, connect = [], sqlite3.connect
    with closing(connect(cache_file())) as other:
        other.execute("BEGIN EXCLUSIVE")
        monkeypatch.setattr(
            sqlite3, "connect", lambda a, s, uri: waits.append(s) or connect(a, s, uri=uri)
        )
        assert [recall([b"key"]) for _ in range(3)] == [{}] * 3
    assert waits == [0.01, 0, 0]
    assert caplog.text.count("has locked the cache") == 1
    assert list(recall([b"key"])) == [b"key"]
