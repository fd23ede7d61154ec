"""How long a person waits on the page, in Chromium and with the default models.

One figure is from a key press to the next text, while the live head refits after each answer. The
other is from the last key of a new definition to the first texts that match it.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, expect

from benchmarks import common
from handful.tables import read_task
from tests.browser import browser_context, go, press, shown, visit
from tests.processes import client, server, wait_for

SIZES = (1000, 100_000)
N_ANSWERS = 300
N_DEFINITIONS = 5
KEY_OF = {"came late": "1", "was billed twice": "2", "was just right": "3"}
_STOPWATCH = """
window.times = [];
let pressed;
addEventListener("keydown", (event) => { pressed = event.timeStamp; }, { capture: true });
new MutationObserver(() => {
  if (pressed) times.push(performance.now() - pressed);
  pressed = null;
}).observe(document.querySelector(".current"), { childList: true });
"""


@contextmanager
def _page_of(rows: list[common.Row], labels: list[str]) -> Iterator[Page]:
    """Once it has read the texts."""
    with tempfile.TemporaryDirectory() as scratch:
        pool = common.write_rows(Path(scratch) / "pool.jsonl", rows)
        with (
            server("label", pool, f"--labels={','.join(labels)}") as (_, address),
            client(address) as api,
            browser_context() as browser,
            visit(browser, address) as page,
        ):
            wait_for(lambda: not api.get("api/state").json()["learning"]["reading"], 3600)
            yield page
            assert api.get("api/state").json()["learning"], "the live head has stopped"


def key_presses(size: int) -> dict[str, float]:
    """Each key follows the last text at once, so the head is never idle."""
    ends = list(KEY_OF)
    rows = [{"text": f"Order {n} {ends[n % len(ends)]}"} for n in range(size)]
    with _page_of(rows, ["delivery", "billing", "praise"]) as page:
        page.evaluate(f"() => {{ {_STOPWATCH} }}")
        for _ in range(N_ANSWERS):
            press(page, KEY_OF[shown(page).split(" ", 2)[2]])
        times = page.evaluate("times")
    assert len(times) == N_ANSWERS
    median, slow = np.percentile(times, [50, 95]).round(1).tolist()
    return {"median, ms": median, "95th percentile, ms": slow}


def first_matches(folder: Path) -> dict[str, float]:
    """The codebook's definitions, one by one. The cache must not hold their verdicts."""
    rows = common.records(common.read_rows(folder / "pool.jsonl"))
    definitions = list(read_task(folder / "codebook.csv").codebook.descriptions.values())
    seconds = []
    with _page_of(rows, [f"label {n}" for n in range(N_DEFINITIONS)]) as page:
        for number, definition in enumerate(definitions[:N_DEFINITIONS], 1):
            go(page, f"codebook/{number}")
            expect(page.get_by_label("Name", exact=True)).to_have_value(f"label {number - 1}")
            page.get_by_label("Definition", exact=True).fill(definition)
            start = time.perf_counter()
            page.locator(".matches li").first.wait_for()
            seconds.append(round(time.perf_counter() - start, 1))
    return {"first, s": seconds[0], "median, s": np.median(seconds), "longest, s": max(seconds)}


if __name__ == "__main__":
    arguments = common.make_parser(__doc__, ["keys", "matches"]).parse_args()
    if "matches" in arguments.only:
        task = arguments.data / "chatbot-intents"
        common.measure_once("speed", "first matches", first_matches, task)
    for n_rows in SIZES if "keys" in arguments.only else ():
        common.measure_once("speed", f"labelling {n_rows}", key_presses, n_rows)
