"""A real server and a real LLM, on loopback: `transformers serve` with the smallest SmolLM2."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.processes import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.pretrained]

LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = [sys.executable, "-m", "transformers.cli.transformers", "serve", LLM]
    line += ["--host=127.0.0.1", f"--port={port}", "--device=cpu", "--dtype=float32"]

    def is_listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(line) as process:
        try:
            wait_for(is_listening, 300)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.terminate()  # which also ends the process that holds the LLM


def test_a_small_llm_labels_plain_texts(run, url, read_csv):
    Path("codebook.csv").write_text(
        "label,description\nfood,It is about food.\nweather,It is about the weather.\n"
    )
    Path("examples.csv").write_text(
        "text,label\nI ate some bread.,food\nIt is snowing.,weather\n"
        "The soup was tasty.,food\nA storm is coming.,weather\n"
    )
    Path("texts.csv").write_text("text\nI ate a tasty pizza.\nN/A\nIt is raining and windy.\n")
    flags = ["--task=codebook.csv", "--labelled=examples.csv", f"--url={url}", f"--llm={LLM}"]
    run("ask", "texts.csv", *flags, "-o", "asked.csv")
    assert [row["llm_answer"] for row in read_csv("asked.csv")] == ["food", "", "weather"]
