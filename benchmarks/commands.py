"""The time and memory of handful's commands, start-up included."""

import json
import resource
import subprocess
import sys
import time


def command_line(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "handful", *map(str, arguments), "--device=cpu", "--force"]


def command(*arguments: object) -> tuple[float, float]:
    return run_measured(command_line(*arguments))


def run_measured(line: list[str]) -> tuple[float, float]:
    """A program's seconds and peak resident gigabytes.

    Linux starts a child's peak at its parent's, so a small process stands between the two.
    """
    seconds, gigabytes = json.loads(subprocess.check_output([sys.executable, __file__, *line]))
    return seconds, gigabytes


if __name__ == "__main__":
    start = time.perf_counter()
    subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit
    print(json.dumps([time.perf_counter() - start, peak / 1e9]))
