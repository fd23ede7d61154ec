import asyncio
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

import handful
from handful.model.predictions import Predictions
from handful.serving import batching
from handful.serving.batching import Batcher, Refusal
from handful.serving.guard import Access
from handful.serving.listening import listen
from handful.serving.server import create_app
from handful.task.codebook import Codebook
from tests import processes
from tests.release.observing import FROZEN
from tests.tiny import LABELS, SUBJECTS, TEXTS

pytestmark = pytest.mark.slow

JSON = {"content-type": "application/json"}
SETUP = """<View><Text name="body" value="$message"/>
<Choices name="kind" toName="body"><Choice value="food"/></Choices></View>"""


def connect(model, token=None):
    return TestClient(
        create_app(model._predictor(), "v1", Access("127.0.0.1", token)), "http://localhost"
    )


@pytest.fixture
def client(fitted):
    with connect(fitted) as client:
        yield client


def scores(predictions):
    return [each["score"] for each in sorted(predictions, key=lambda each: each["label"])]


def test_one_text_and_a_batch(client, fitted):
    expected = fitted.predict_proba(["the fog", "the cat"])
    for inputs in ("the fog", ["the fog"]):
        answer = client.post("/predict", json={"inputs": inputs, "truncate": True}).json()
        assert answer[0]["label"] == "weather"
        assert scores(answer) == pytest.approx(expected[0], abs=1e-5)
    batch = client.post("/predict", json={"inputs": [["the fog"], ["the cat"]], "raw_scores": True})
    logits = np.array(list(map(scores, batch.json())))
    np.testing.assert_allclose(np.diff(logits), np.diff(np.log(expected)), atol=1e-4)
    assert "/predict" in client.get("/openapi.json").json()["paths"]


def test_two_strings_are_a_pair(exported_pairs):
    student = handful.load(exported_pairs)
    answer = connect(student).post("/predict", json={"inputs": ["we saw", "the fog"]}).json()
    assert scores(answer) == pytest.approx(student.predict_proba([("we saw", "the fog")])[0])


@pytest.mark.parametrize(
    ("request_", "status", "kind"),
    [
        ({"json": {"inputs": []}}, 400, "Empty"),
        ({"json": {"inputs": " "}}, 400, "Empty"),
        ({"json": {"inputs": ["a", "b"]}}, 422, "Validation"),
        ({"json": {"inputs": 7}}, 422, "Validation"),
        ({"content": "{", "headers": JSON}, 422, "Validation"),
        ({"json": {"inputs": "a", "raw_score": True}}, 422, "Validation"),
        ({"content": b'{"inputs": "caf\xe9"}', "headers": JSON}, 422, "Validation"),
        ({"content": b'{"inputs": "a", "\\ud800": 1}', "headers": JSON}, 422, "Validation"),
        ({"content": "[" * 100_000, "headers": JSON}, 422, "Validation"),
        ({"json": {"inputs": [["a"]] * 257}}, 413, "Validation"),
        ({"json": {"inputs": [["a"]] * 33, "explain": True}}, 413, "Validation"),
        ({"json": {"inputs": "a" * 2_000_001}}, 413, "Validation"),
        ({"content": iter([b"a" * 1_500_000] * 2)}, 413, "Validation"),
        ({"json": {"inputs": "a"}, "headers": {"host": "other.example"}}, 403, "Validation"),
        (
            {"json": {"inputs": "a"}, "headers": {"origin": "http://localhost:81"}},
            403,
            "Validation",
        ),
    ],
)
def test_errors_have_one_shape(client, request_, status, kind):
    response = client.post("/predict", **request_)
    assert (response.status_code, response.json()["error_type"]) == (status, kind)
    assert set(response.json()) == {"error", "error_type"}


def test_a_blank_in_a_batch_gets_no_labels_and_the_rest_get_theirs(client):
    def ask(*texts, **options):
        return client.post("/predict", json={"inputs": [[x] for x in texts], **options}).json()

    fog, cat = ask("the fog", "cat")
    assert ask("N/A", "the fog", "", "cat") == [[], fog, [], cat]
    assert ask("-", "N/A", explain=True) == [[], []]


def test_the_root_predicts_too_and_every_response_names_the_model(client):
    root, usual = (client.post(path, json={"inputs": "the fog"}) for path in ("/", "/predict"))
    assert root.json() == usual.json()
    assert root.headers["X-Model-Id"] == client.post("/predict").headers["X-Model-Id"] == "v1"


def test_labels_come_with_their_parents(fitted):
    model, codebook = (
        fitted._predictor(),
        Codebook(parents={"animal": "nature", "weather": "nature"}),
    )
    model = replace(model, decision=replace(model.decision, codebook=codebook))
    client = TestClient(create_app(model, "v1", Access("127.0.0.1")), "http://localhost")
    animal, food, weather = fitted.predict_proba(["the fog"])[0]
    answer = client.post("/predict", json={"inputs": "the fog"}).json()
    assert {x["label"]: (x["parent"], x["parent_score"]) for x in answer} == {
        "animal": ("nature", pytest.approx(animal + weather)),
        "weather": ("nature", pytest.approx(animal + weather)),
        "food": ("food", pytest.approx(food)),
    }
    assert client.post("/predict", json={"inputs": [[""]]}).json() == [[]]


def test_explanations_are_given_on_request(client):
    request = {"inputs": [["N/A"], ["we saw the fog today"]], "explain": True}
    _, (best, *others) = client.post("/predict", json=request).json()
    assert (best["label"], best["because"][0], "similar" in best) == ("weather", "fog", False)
    assert [set(each) for each in others] == [{"label", "score"}] * 2


def test_metrics_count_requests_and_answers_and_hold_no_text(client, fitted):
    texts = ["the fog", "rain again", "the cat", "N/A"]
    client.post("/predict", json={"inputs": [[text] for text in texts], "explain": True})
    client.post("/predict", json={"inputs": "the fog", "secret": 1})
    client.get("/secret?the=fog")
    client.get("/info", headers={"host": "secret.example"})
    page = client.get("/metrics").text
    found = {
        (each.name.removeprefix("handful_"), *each.labels.values()): each.value
        for family in text_string_to_metric_families(page)
        for each in family.samples
    }
    expected = {
        ("requests_total", "/predict", "200"): 1,
        ("requests_total", "/predict", "422"): 1,
        ("requests_total", "other", "404"): 1,
        ("requests_total", "/info", "403"): 1,
        ("request_seconds_count", "/predict"): 2,
        ("texts_total", "predicted"): 3,
        ("texts_total", "blank"): 1,
        ("predictions_total", "weather"): 2,
        ("predictions_total", "animal"): 1,
        ("predictions_total", "food"): 0,
        ("confidence_sum",): fitted.predict_proba(texts[:3]).max(1).sum(),
        ("waiting_texts",): 0,
        ("model_info", "v1", handful.__version__): 1,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=1e-4)
    assert not any(word in page for word in ("secret", "fog", "rain"))


def test_a_long_text_is_cut_where_the_client_says_or_refused(exported):
    client, long = connect(handful.load(exported)), "the cat " * 100 + "the fog " * 100

    def ask(text, **options):
        return client.post("/predict", json={"inputs": [["soup"], [text]], **options})

    for side, half in [("Right", long[:800]), ("Left", long[800:]), ("left", long[800:])]:
        assert (
            ask(long, truncation_direction=side).json()
            == ask(half, truncation_direction=side).json()
        )
    assert ask(long).json() != ask(long, truncation_direction="Left").json()
    assert ask("the fog", truncate=False).json() == ask("the fog").json()
    refused = ask(long, truncate=False)
    assert refused.status_code == 413
    assert "position 1 is longer" in refused.json()["error"]


def test_info_names_the_model_and_its_labels(client):
    info = client.get("/info").json()
    assert info["model_id"] == "v1"
    assert info["model_type"]["classifier"]["id2label"] == {
        "0": "animal",
        "1": "food",
        "2": "weather",
    }
    assert set(client.get("/embed").json()) == {"error", "error_type"}


def test_a_token_guards_all_but_health(fitted):
    client = connect(fitted, "secret")

    def status(**options):
        return client.post("/predict", json={"inputs": "a"}, **options).status_code

    assert (client.get("/health").status_code, client.get("/metrics").status_code) == (200, 401)
    assert status() == status(headers={"authorization": "Bearer wrong"}) == 401
    assert status(headers={"authorization": "Bearer secret"}) == status(auth=("x", "secret")) == 200
    assert client.get("/docs?token=wrong").status_code == 401
    assert client.get("/docs?token=secret").status_code == status() == 200


def test_label_studio(client, fitted):
    assert client.get("/label-studio/health").json()["status"] == "UP"
    assert client.post("/label-studio/setup", json={"schema": SETUP}).json() == {
        "model_version": "handful-v1"
    }
    tasks = [{"data": {"message": message, "text": "the cat"}} for message in ("", "the fog")]
    blank, fog = client.post(
        "/label-studio/predict", json={"tasks": tasks, "label_config": SETUP}
    ).json()["results"]
    choice = {
        "from_name": "kind",
        "to_name": "body",
        "type": "choices",
        "value": {"choices": ["weather"]},
    }
    assert (blank["result"], fog["result"]) == ([], [choice])
    assert fog["score"] == pytest.approx(fitted.predict_proba(["the fog"]).max(), abs=1e-5)
    assert (
        client.post("/label-studio/predict", json={"tasks": tasks, "label_config": "<"}).status_code
        == 422
    )


def ask_as_label_studio(client, setup, texts):
    tasks = [{"data": {"message": text, "notes": "x" * 3000}} for text in texts]
    view = f'<View><Text name="body" value="$message"/>{setup}</View>'
    return client.post("/label-studio/predict", json={"tasks": tasks, "label_config": view})


def test_label_studio_may_send_more_tasks_than_a_batch_holds(client, fitted, monkeypatch, caplog):
    monkeypatch.setattr("handful.serving.label_studio._SECONDS_IT_WAITS", -1)
    caplog.set_level("INFO", "handful")
    setup = '<Choices name="kind" toName="body" value="$options"/>'
    results = ask_as_label_studio(client, setup, TEXTS * 20).json()["results"]
    expected = [[label] for label in fitted.predict(TEXTS)] * 20
    assert [each["result"][0]["value"]["choices"] for each in results] == expected
    assert "raise its ML_TIMEOUT_PREDICT" in caplog.text


@pytest.mark.parametrize(
    ("tag", "choices", "value"),
    [
        ("Choices", '<Choice value="Food"/><Choice value="Weather"/>', {"choices": ["Weather"]}),
        ("Choices", '<View><Choice value="weather" alias="W"/></View>', {"choices": ["W"]}),
        (
            "Taxonomy",
            '<Choice value="nature"><Choice value="animal"/><Choice value="weather"/></Choice>',
            {"taxonomy": [["nature", "weather"]]},
        ),
    ],
)
def test_label_studios_question_is_the_one_that_offers_the_labels(client, tag, choices, value):
    other = '<Choices name="urgent" toName="body"><Choice value="yes"/></Choices>'
    ours = f'<{tag} name="kind" toName="body">{choices}</{tag}>'
    (prediction,) = ask_as_label_studio(client, other + ours, ["the fog"]).json()["results"]
    names = {"from_name": "kind", "to_name": "body", "type": tag.lower()}
    assert prediction["result"] == [names | {"value": value}]
    assert "that offers 'animal'" in ask_as_label_studio(client, other, ["a"]).json()["error"]


def test_novelty_is_given_on_request(client, make_fast):
    model, request = make_fast().fit(TEXTS, LABELS), {"inputs": [["a cat"], ["Q#7"]]}
    with connect(model) as own:
        assert set(own.post("/predict", json=request).json()[0][0]) == {"label", "score"}
        answers = own.post("/predict", json=request | {"novelty": True}).json()
    assert [best["novelty"] for best, *_ in answers] == model.novelty(["a cat", "Q#7"]).tolist()
    refusal = client.post("/predict", json=request | {"novelty": True})
    assert (refusal.status_code, "Train it again" in refusal.json()["error"]) == (422, True)


def test_waiting_requests_share_a_batch_and_too_many_are_refused(monkeypatch):
    monkeypatch.setattr(batching, "MAX_WAITING_TEXTS", 3)
    batches, has_begun, may_end = [], threading.Event(), threading.Event()

    def predict_rows(_, records):
        batches.append(records)
        has_begun.set()
        may_end.wait()
        return Predictions(None, np.array([[1 / record] for record in records]))

    monkeypatch.setattr(batching, "predict_rows", predict_rows)

    async def scenario():
        batcher = Batcher(None)
        first = asyncio.create_task(batcher.predict([0]))
        await asyncio.to_thread(has_begun.wait)
        others = [asyncio.create_task(batcher.predict(each)) for each in ([1, 2], [4], [5])]
        await asyncio.sleep(0)
        may_end.set()
        return await asyncio.gather(first, *others, return_exceptions=True)

    failed, second, third, refused = asyncio.run(scenario())
    assert batches == [[0], [1, 2, 4]]
    assert [x.probabilities.tolist() for x in (second, third)] == [[[1], [0.5]], [[0.25]]]
    assert [(type(e), e.status) for e in (failed, refused)] == [(Refusal, 424), (Refusal, 429)]


def test_64_clients_all_get_their_own_answers(exported):
    texts = TEXTS * 8
    with (
        processes.server("serve", exported) as (_, address),
        processes.client(address) as client,
        ThreadPoolExecutor(64) as clients,
    ):
        answers = list(
            clients.map(lambda text: client.post("/predict", json={"inputs": text}).json(), texts)
        )
    assert address.startswith("http://127.0.0.1:")
    assert {each["label"] for each in answers[0]} == set(SUBJECTS)
    np.testing.assert_allclose(
        list(map(scores, answers)), handful.load(exported).predict_proba(texts)
    )


@pytest.mark.parametrize("end", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_quietly_while_a_client_stalls(end):
    with (
        processes.server("serve", FROZEN / "models" / "export") as (process, address),
        socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2]))) as stalled,
        processes.client(address) as client,
    ):
        stalled.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        assert client.get("/health").is_success
        process.send_signal(end)
        assert (process.stdout.read(), process.wait()) == ("", 128 + end)


def test_an_open_address_needs_a_token_and_a_port_must_be_free(run, model_folder, monkeypatch):
    with listen("127.0.0.1", 0) as taken:
        assert (
            "Change --port"
            in run("serve", model_folder, "--port", taken.getsockname()[1], status=2).err
        )
    monkeypatch.setattr("handful.serving.listening.listen", None)  # nothing may be bound
    assert "--no-token" in run("serve", model_folder, "--host=0.0.0.0", status=2).err
