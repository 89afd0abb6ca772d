"""Measures wall time per step on an otherwise idle GPU, and prints one JSON line for each workload.

Each tool has up to three worker processes. Only one worker runs at a time, in round-robin order.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
from pathlib import Path

WORKER_SCRIPT = Path(__file__).with_name("overhead_worker.py")
LIMITS_MIB = {
    "resnet50_graph": 3500,
    "resnet50_xla": 3500,
    "text_encoder_graph": 3500,
    "eager_cnn": 700,
    "mlp_xla": 300,
}
TOOLS = ["plain", "full", "plain", "no-heap", "full", "plain", "no-heap", "full", "tensorflow"]
ROUND_COUNT, TENSORFLOW_ROUND_COUNT = 7, 2
Worker = tuple[str, subprocess.Popen[str]]


def start_worker(workload: str, tool: str, stem: Path) -> Worker:
    launcher = [sys.executable]
    if tool in ("full", "no-heap"):
        launcher += ["-m", "tfmemprof", "run", "--force", "-o", f"{stem}.tfmem"] + ["--no-heap"] * (tool == "no-heap")
    command = [*launcher, str(WORKER_SCRIPT), workload, str(LIMITS_MIB[workload]), tool]
    with open(f"{stem}.log", "w") as log:
        return tool, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True)


def measure_workers(workers: list[Worker]) -> dict[str, list[float]]:
    """Returns the median milliseconds per step of each worker, by tool. A worker that has exited adds no sample."""
    samples: list[list[float]] = [[] for _ in workers]
    for round_index in range(ROUND_COUNT):
        for (tool, process), seconds in zip(workers, samples, strict=True):
            if tool != "tensorflow" or round_index < TENSORFLOW_ROUND_COUNT:
                with contextlib.suppress(ValueError, OSError):
                    print(file=process.stdin, flush=True)
                    seconds.append(float(process.stdout.readline()))
    medians: dict[str, list[float]] = {}
    for (tool, _), seconds in zip(workers, samples, strict=True):
        if seconds:
            medians.setdefault(tool, []).append(round(1000 * statistics.median(seconds), 3))
    return medians


def measure_group(workloads: list[str], output_directory: Path) -> None:
    started = {
        name: [
            start_worker(name, tool, output_directory / f"overhead-{name}-{index}") for index, tool in enumerate(TOOLS)
        ]
        for name in workloads
    }
    ready = {
        name: [(tool, process) for tool, process in workers if process.stdout.readline() == "ready\n"]
        for name, workers in started.items()
    }
    for name, workers in ready.items():
        print(json.dumps({"workload": name, "median_step_ms": measure_workers(workers)}), flush=True)
    processes = [process for workers in started.values() for _, process in workers]
    for process in processes:
        with contextlib.suppress(BrokenPipeError):
            process.stdin.close()
    for process in processes:
        process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="for the captures and logs")
    parser.add_argument(
        "groups", nargs="+", help=f"comma-separated workloads that start together, of {', '.join(LIMITS_MIB)}"
    )
    args = parser.parse_args()
    args.output_directory.mkdir(parents=True, exist_ok=True)
    for group in args.groups:
        measure_group(group.split(","), args.output_directory)


if __name__ == "__main__":
    main()
