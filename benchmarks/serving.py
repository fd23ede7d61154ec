"""`serve` under 64 clients on loopback, against the same model predicting in one batch."""

import argparse
import asyncio
import json
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import handful
from benchmarks import common
from tests.processes import server

N_CLIENTS = 64
N_TEXTS = 3000


async def client(port: int, texts: Iterator[str], statuses: list[int]) -> None:
    """Bare HTTP, since a client library would take a good part of the cores that it measures."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    for text in texts:
        body = json.dumps({"inputs": text})
        writer.write(
            "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        statuses.append(int(head.split()[1]))
    writer.close()


async def load(port: int, texts: list[str]) -> list[int]:
    statuses: list[int] = []
    shared = iter(texts)
    await asyncio.gather(*(client(port, shared, statuses) for _ in range(N_CLIENTS)))
    return statuses


def measure(model: Path, pool: Path) -> dict[str, float]:
    texts = [row["text"] for row in common.read_rows(pool)[:N_TEXTS]]
    classifier = handful.load(model, device="cpu")
    start = time.perf_counter()
    classifier.predict(texts)
    batch = len(texts) / (time.perf_counter() - start)
    with server("serve", model) as (_, address):
        port = urlsplit(address).port or 0
        asyncio.run(load(port, texts[:N_CLIENTS]))
        start = time.perf_counter()
        statuses = asyncio.run(load(port, texts))
        served = len(texts) / (time.perf_counter() - start)
    return {
        "batch, texts/s": round(batch),
        "served, texts/s": round(served),
        "ratio": round(served / batch, 2),
        "dropped": len(texts) - statuses.count(200),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a trained model or an export")
    parser.add_argument("pool", type=Path, help="JSON Lines with `text`")
    options = parser.parse_args()
    common.measure_once(
        "speed", f"serving {options.model.name}", measure, options.model, options.pool
    )
