"""Records a job with ever new stacks and 200,000 shapes, and watches the capture's size and our own memory.

Usage: soak.py [MINUTES]. Exits with 1 if either passes its bound, or the early peak is lost.
"""

import json
import os
import subprocess
import sys
import tempfile
import time

MIB = 2**20
MAX_SIZE = 24 * MIB
JOB = """
import itertools, sys, time
import tensorflow as tf

def left(path, size): return descend(path, size)
def right(path, size): return descend(path, size)
def descend(path, size):
    return (left, right)[path % 2](path // 2, size) if path else tf.fill([size], 1.0)

tf.fill([300 * 2**18], 1.0)
end = time.monotonic() + 60 * float(sys.argv[1])
for step in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(1)):
    descend(step, step % 200_000)
    if step % 20 == 0:
        time.sleep(0.02)
"""


def main(minutes: str = "30") -> int:
    tfmemprof = [sys.executable, "-m", "tfmemprof"]
    with tempfile.TemporaryDirectory() as folder:
        capture, script = os.path.join(folder, "soak.tfmem"), os.path.join(folder, "job.py")
        with open(script, "w") as file:
            file.write(JOB)
        job = subprocess.Popen([*tfmemprof, "run", "-o", capture, "--max-size", str(MAX_SIZE), script, minutes])
        largest = 0
        while job.poll() is None:
            time.sleep(0.2)
            largest = max(largest, os.path.getsize(capture) if os.path.exists(capture) else 0)
        summary = json.loads(subprocess.check_output([*tfmemprof, "summary", "--json", capture]))
    own, device = max(summary["process"]["timeline"]["rows"]["tfmemprof"]), summary["devices"][0]
    print(
        f"{summary['status']} after {summary['duration_seconds']:.0f} s and {device['allocations']:,} allocations,"
        f" folded until {summary['folded_until_seconds']} s; the file reached {largest / MIB:.1f} MiB and our own"
        f" memory {own / MIB:.1f} MiB; peak {device['peak_bytes'] / MIB:.1f} MiB"
    )
    is_whole = summary["duration_seconds"] >= 60 * float(minutes) and device["peak_bytes"] >= 300 * MIB
    return int(largest > MAX_SIZE or own > 64 * MIB or not is_whole)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
