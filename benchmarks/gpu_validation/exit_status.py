"""Prints the exit status of each script that runs out of memory under XLA, as one JSON line for each run."""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SCRIPTS = ["abort_after_xla_oom.py", "abort_after_oom.py"]
KINDS = ["plain", "profiled", "plain_without_autotuning", "simulated"]
ERROR_KEYWORDS = ("Out of memory while", "Check failed", "Error: ")


def run_script(script: str, kind: str, card: str) -> None:
    environment = dict(os.environ)
    if kind == "plain_without_autotuning":
        environment["XLA_FLAGS"] = f"{environment.get('XLA_FLAGS', '')} --xla_gpu_autotune_level=0".strip()
    launcher = [sys.executable]
    if kind in ("profiled", "simulated"):
        launcher += ["-m", "tfmemprof", "run", *(["--gpu", card] if kind == "simulated" else [])]
    with tempfile.TemporaryDirectory() as directory:
        command = [*launcher, str(Path(__file__).resolve().with_name(script))]
        process = subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True, errors="replace"
        )
    errors = [
        line.strip()[:260] for line in process.stderr.splitlines() if any(word in line for word in ERROR_KEYWORDS)
    ]
    row = {"script": script, "kind": kind, "exit_code": process.returncode, "errors": errors[-3:]}
    sys.stdout.write(json.dumps(row) + "\n")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--card", default="h100", help="the GPU model to simulate")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each script and kind")
    parser.add_argument("--jobs", type=int, default=8)
    args = parser.parse_args()
    runs = list(itertools.product(SCRIPTS, KINDS)) * args.repeat
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(lambda run: run_script(*run, args.card), runs))


if __name__ == "__main__":
    main()
