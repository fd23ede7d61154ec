"""An OpenAI-compatible server on loopback, which labels the toy texts and fails as it is told."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from tests.tiny import SUBJECTS


def labels_of(text):
    return [label for label, words in SUBJECTS.items() if set(words) & set(text.split())]


def right_reply(request):
    labels = labels_of(request.text)
    is_several = '{"labels"' in request.body["messages"][0]["content"]
    return json.dumps({"labels": labels} if is_several else {"label": (labels or ["animal"])[0]})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send(200, {"object": "list", "data": [{"id": "toy"}]})

    def do_POST(self):
        llm, body = (
            self.server.llm,
            json.loads(self.rfile.read(int(self.headers["Content-Length"]))),
        )
        text = " ".join(json.loads(body["messages"][-1]["content"]).values())
        request = SimpleNamespace(body=body, text=text, headers=self.headers, at=time.monotonic())
        with llm.lock:
            llm.requests.append(request)
            request.number = len(llm.requests)
        if isinstance(reply := llm.reply(request), tuple):
            self.send(*reply)
        else:
            self.send(200, {"choices": [{"message": {"role": "assistant", "content": reply}}]})

    def send(self, status, content, headers=()):
        with suppress(ConnectionError):  # a client that was killed
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | dict(headers)).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@contextmanager
def mock_llm():
    """Its ``reply`` gets a request, and gives a message's content or (status, JSON, headers)."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/v1"
        server.llm = SimpleNamespace(url=url, requests=[], reply=right_reply, lock=threading.Lock())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.llm
        finally:
            server.shutdown()
