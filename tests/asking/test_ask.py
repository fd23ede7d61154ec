"""Nothing here connects to anything but its own mock, on loopback."""

import csv
import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import handful
from handful.asking.client import _find_key
from tests.asking.mock_llm import labels_of, mock_llm, right_reply
from tests.processes import wait_for
from tests.tiny import LABELS, SEVERAL, SUBJECTS, TEXTS

TASK = {"labels": {label: {"description": f"It is about {label}."} for label in SUBJECTS}}
KEY = "sk-made-up-for-this-test"


@pytest.fixture
def llm(monkeypatch):
    for name in ("HANDFUL_LLM_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with mock_llm() as server:
        yield server


@pytest.fixture
def words(run, llm):
    rows = (f"{label},{entry['description']}\n" for label, entry in TASK["labels"].items())
    Path("codebook.csv").write_text("".join(["label,description\n", *rows]))

    def flags(**changes):
        usual = {"task": "codebook.csv", "url": llm.url, "llm": "toy", "output": "asked.csv"}
        return [f"--{name}={value}" for name, value in (usual | changes).items()]

    return flags


@pytest.fixture
def ask(run, words):
    def command(*more, pool="pool.csv", status=0, **changes):
        return run("ask", pool, *words(**changes), *more, status=status)

    return command


def in_python(llm, texts, /, **more):
    return handful.ask(texts, **{"task": TASK, "url": llm.url, "llm": "toy"} | more)


def error(status, message, **headers):
    return status, {"error": {"message": message}}, headers


def test_a_sample_keeps_its_columns_and_is_not_taken_for_peoples_labels(ask, llm, run, read_csv):
    said, rows = ask("-n", 10).err, read_csv("asked.csv")
    assert "Sending 10 texts" in said
    assert "not this machine" not in said
    assert list(rows[0]) == ["id", "text", "llm_answer", "llm"]
    assert [(x["text"], x["llm_answer"], x["llm"]) for x in rows] == [
        (TEXTS[int(x["id"])], LABELS[int(x["id"])], "toy") for x in rows
    ]
    assert len(rows) == len(llm.requests) == 10
    body = llm.requests[0].body
    assert '"food": It is about food.' in body["messages"][0]["content"]
    schema = body["response_format"]["json_schema"]["schema"]
    assert (schema["properties"]["label"]["enum"], body["temperature"]) == (list(SUBJECTS), 0)
    assert "an LLM's answers" in run("train", "asked.csv", "-o", "model", status=2).err
    assert not list(Path().glob(".asked*"))


def test_an_audit_stays_whole_and_keeps_its_labels(ask, llm, run, read_csv, monkeypatch):
    monkeypatch.setattr("handful.defaults.ASK_ROWS", 3)
    Path("twice.csv").write_text("\n".join(["text", *TEXTS[::6] * 2]))
    run("select", "twice.csv", "--audit", "-n", 12, "-o", "audit.csv")
    audit = [row | {"audit_label": "food"} for row in read_csv("audit.csv")]
    with Path("audit.csv").open("w", newline="") as file:
        csv.writer(file).writerows([audit[0], *(row.values() for row in audit)])
    assert "--against llm_answer" in ask(pool="audit.csv").err
    assert read_csv("asked.csv") == [
        row | {"llm_answer": labels_of(row["text"])[0], "llm": "toy"} for row in audit
    ]
    assert len(llm.requests) == 6
    assert "food" not in json.dumps([each.body["messages"][1:] for each in llm.requests])
    assert "holds labels" in ask("--force", output="labelled.csv", status=2).err
    assert "is an input" in ask("--force", output="audit.csv", pool="audit.csv", status=2).err
    assert len(llm.requests) == 6


def test_examples_are_shown(ask, llm):
    assert "12 labelled examples" in ask("-n", 2, "--labelled", "labelled.csv").err
    turns = [json.loads(each["content"]) for each in llm.requests[0].body["messages"][1:-1]]
    pairs = list(zip(turns[::2], turns[1::2], strict=True))
    assert all([answer["label"]] == labels_of(text["text"]) for text, answer in pairs)
    assert len(pairs) >= 11


def test_python_takes_examples_from_a_file_or_by_position(run, llm):
    for labelled, n_examples in [("labelled.csv", 12), ({1: "food"}, 1)]:
        llm.requests.clear()
        assert in_python(llm, ["fog", "soup"], labelled=labelled) == ["weather", "food"]
        assert len(llm.requests[0].body["messages"]) == 2 + 2 * n_examples


def test_several_labels(ask, llm, read_csv):
    texts, labels = list(SEVERAL), list(SEVERAL.values())
    assert in_python(llm, texts, labelled=(texts[-8:], labels[-8:]), multi_label=True) == labels
    Path("two.csv").write_text("text\nthe cat bread\nthe card\nN/A\n")
    ask("--multi-label", pool="two.csv")
    assert [x["llm_answer"] for x in read_csv("asked.csv")] == ["animal; food", "(none)", ""]


def test_an_invalid_or_refused_answer_is_no_label_and_is_paid_for_once(llm, tmp_path):
    odd = {"cat": "a cat!", "dog": None, "fog": error(400, "The prompt is too long")}
    llm.reply = lambda request: odd.get(request.text, "food")
    texts = ["cat", "soup", None, "dog", "fog", " Soup"]
    for _ in range(2):
        with pytest.warns(handful.HandfulWarning, match="No label for [13] text"):
            answers = in_python(llm, texts, journal=tmp_path / "journal")
        assert answers == [None, "food", None, None, None, "food"]
    assert sorted(each.text for each in llm.requests) == ["cat", "dog", "fog", "fog", "soup"]


def test_it_stops_if_no_reply_is_of_use_and_a_repeat_starts_afresh(ask, llm, read_csv):
    llm.reply = lambda _: "Sure! \x1b[2J"
    said = ask("--concurrency=1", status=2).err
    assert ("first 20 texts" in said, "\x1b" in said, len(llm.requests)) == (True, False, 20)
    llm.reply = right_reply
    ask()
    assert [row["llm_answer"] for row in read_csv("asked.csv")] == LABELS


def test_as_many_requests_are_under_way_as_allowed(llm):
    under_way, counts, together = set(), [], threading.Barrier(3, timeout=30)

    def reply(request):
        under_way.add(request.number)
        if request.number > 1:
            together.wait()
        time.sleep(0.02)
        counts.append(len(under_way))
        under_way.remove(request.number)
        return right_reply(request)

    llm.reply = reply
    assert in_python(llm, TEXTS[:13], concurrency=3) == LABELS[:13]
    assert max(counts) == 3


def test_a_retry_waits_as_long_as_it_is_told(llm):
    faults = [error(503, "Loading", **{"Retry-After": "0.01"})] * 2
    faults.append(error(429, "Slow down", **{"Retry-After": "1"}))
    llm.reply = lambda request: faults.pop() if faults else right_reply(request)
    assert in_python(llm, ["fog"]) == ["weather"]
    assert llm.requests[1].at - llm.requests[0].at >= 1


def test_it_stops_rather_than_ask_sooner_than_it_is_told(llm):
    llm.reply = lambda _: error(429, "Come back tomorrow", **{"Retry-After": "86400"})
    with pytest.raises(handful.HandfulError, match="Repeat the command later"):
        in_python(llm, TEXTS)
    assert len(llm.requests) == 1


def test_options_that_the_server_refuses_are_dropped(llm):
    def reply(request):
        if "response_format" in request.body:
            return error(400, "json_schema is not supported")
        return error(422, "Unknown: temperature") if "temperature" in request.body else "food"

    llm.reply = reply
    assert in_python(llm, ["soup", "rice"]) == ["food"] * 2
    assert len(llm.requests) == 4


def test_after_an_outage_only_the_rest_is_asked(ask, llm, read_csv):
    down = error(500, "Down", **{"Retry-After": "0.01"})
    llm.reply = lambda request: right_reply(request) if request.number <= 9 else down
    assert "keeps failing" in ask(status=2).err
    assert not Path("asked.csv").exists()
    llm.reply, llm.requests[:] = right_reply, []
    assert "Reusing the answers for 9 texts" in ask().err
    assert len(llm.requests) == len(TEXTS) - 9
    assert [row["llm_answer"] for row in read_csv("asked.csv")] == LABELS


@pytest.mark.slow
def test_a_kill_loses_only_the_request_under_way(ask, llm, words, read_csv, monkeypatch):
    monkeypatch.setenv("HANDFUL_LLM_KEY", KEY)
    killed = threading.Event()
    llm.reply = lambda request: (request.number <= 20 or killed.wait()) and right_reply(request)
    line = [sys.executable, "-m", "handful", "ask", "pool.csv", *words(), "--concurrency=1"]
    with subprocess.Popen(line) as process:
        wait_for(lambda: len(llm.requests) > 20 or process.poll() is not None)
        process.kill()
    killed.set()
    (journal,) = Path(".asked.csv.work").iterdir()
    assert not any(secret in journal.read_text() for secret in [KEY, *TEXTS])
    with journal.open("a") as file:
        file.write('\n["a line that was tor')
    ask()
    assert len(llm.requests) == len(TEXTS) + 1
    assert [row["llm_answer"] for row in read_csv("asked.csv")] == LABELS


def test_a_journal_serves_only_the_same_question_and_replaces_no_file(llm, tmp_path):
    other = {"labels": TASK["labels"] | {"food": {"description": "It can be eaten."}}}
    for change in ({}, {}, {"llm": "large"}, {"task": other}):
        in_python(llm, ["fog"], journal=tmp_path / "journal", **change)
    assert len(llm.requests) == 3
    (tmp_path / "mine.csv").write_text("text\nfog\n")
    with pytest.raises(handful.HandfulError, match="no journal"):
        in_python(llm, ["fog"], journal=tmp_path / "mine.csv")


@pytest.mark.parametrize("status", [200, 400, 401, 402])
def test_the_key_is_sent_and_never_shown(ask, llm, monkeypatch, status):
    monkeypatch.setenv("HANDFUL_LLM_KEY", f"{KEY}\n")
    llm.reply = lambda _: KEY if status == 200 else error(status, f"Bad key {KEY}")
    said = ask("-n", 1, status=2)
    assert llm.requests[0].headers["Authorization"] == f"Bearer {KEY}"
    assert KEY not in said.out + said.err


def test_openais_key_goes_to_no_third_party(llm, monkeypatch):
    def keys():
        urls = [llm.url, "https://api.openai.com/v1", "http://api.openai.com", "https://a.invalid"]
        return [_find_key(urlsplit(url)) for url in urls]

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert keys() == [KEY, KEY, "", ""]
    monkeypatch.setenv("OPENAI_BASE_URL", "https://a.invalid/v1")
    assert keys() == [KEY, "", "", KEY]
    monkeypatch.setenv("HANDFUL_LLM_KEY", "own")
    assert keys() == ["own"] * 4


def test_it_says_where_texts_go_before_it_connects(ask, monkeypatch):
    def stop(_):
        raise handful.HandfulError("Stopped before connecting.")

    monkeypatch.setattr("handful.asking.client.Client.__enter__", stop)
    said = ask("-n", 7, url="http://llm.invalid/v1", status=2).err
    assert said.splitlines()[-2] == (
        "Warning: Sending 7 texts and the codebook to toy at http://llm.invalid/v1, which is not "
        "this machine, unencrypted."
    )


def test_neither_a_redirect_nor_a_proxy_gets_a_text(ask, llm, monkeypatch):
    with mock_llm() as other:
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        llm.reply = lambda _: error(307, "Moved", Location=f"{other.url}/chat/completions")
        assert "No redirect is followed" in ask(status=2).err
    assert (len(llm.requests), other.requests) == (1, [])


def test_mistakes_are_named(ask, run, llm, monkeypatch):
    assert "--url" in run("ask", "pool.csv", "--task=codebook.csv", "--llm=toy", status=2).err
    bare = llm.url.removeprefix("http://")
    for url in ("", bare, f"http://me:secret@{bare}", f"{llm.url}?key=secret"):
        said = ask(url=url, status=2).err
        assert ("must be the server's address" in said, "secret" in said) == (True, False)
    with socket.socket() as silent:  # its port is ours, and nothing listens on it
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "Start the server" in ask(url=url, status=2).err
    assert "Give one of them" in ask("--all", "-n", 3, status=2).err
    assert not llm.requests
    llm.reply = lambda _: error(404, "No such model")
    assert "Give --llm one of 'toy'" in ask(llm="tyo", status=2).err
    llm.reply = lambda _: (200, {"hello": "world"})
    assert "no chat completion" in ask(status=2).err
    monkeypatch.setitem(sys.modules, "openai", None)
    assert 'pip install ".[llm]"' in ask(status=2).err
