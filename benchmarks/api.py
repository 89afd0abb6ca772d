"""Times the API's calls beside stormlog's, and measures what many scopes cost. Prints a Markdown table.

Both offer `stormlog.tensorflow`, so the same code runs under each one's Python. Exits with 1 on a missed target.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile

MEASURE = """
import json, sys, time, psutil
from stormlog.tensorflow.profiler import TFMemoryProfiler, tf
tf.zeros([1])

def empty_context():
    with profiler.profile_context("step"):
        pass

def microseconds(call):
    laps = []
    for _ in range(15):
        start = time.perf_counter()
        for _ in range(500):
            call()
        laps.append((time.perf_counter() - start) / 500 * 1e6)
    return sorted(laps)[len(laps) // 2]

profiler = TFMemoryProfiler()
before = psutil.Process().memory_info().rss
for _ in range(int(sys.argv[1])):
    empty_context()
added = (psutil.Process().memory_info().rss - before) / 2**20
profiler.reset()
print(json.dumps([microseconds(empty_context), microseconds(profiler.capture_snapshot), added]))
"""


def measure(python: str, scopes: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([python, "-c", MEASURE, str(scopes)], capture_output=True, text=True, cwd=folder)
    if done.returncode != 0:
        sys.exit(done.stderr)
    figures: list[float] = json.loads(done.stdout)
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "stormlog_python", type=os.path.abspath, help="the Python of an environment with stormlog and TensorFlow"
    )
    ours, theirs = measure(sys.executable, 1_000_000), measure(parser.parse_args().stormlog_python, 100_000)
    print("| | tfmemprof | stormlog | Ratio |\n|---|---|---|---|")
    for at, name in enumerate(("An empty `profile_context`", "`capture_snapshot`")):
        print(f"| {name} | {ours[at]:.1f} µs | {theirs[at]:.1f} µs | {theirs[at] / ours[at]:.1f} |")
    print(f"| RSS added by scopes | {ours[2]:.1f} MiB for 1,000,000 | {theirs[2]:.1f} MiB for 100,000 | |")
    return int(theirs[0] < 20 * ours[0] or theirs[1] < 3 * ours[1] or ours[2] >= 20)


if __name__ == "__main__":
    sys.exit(main())
