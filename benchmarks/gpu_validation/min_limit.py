"""Compares the simulated requirement with the smallest `memory_limit` at which a job runs on a real GPU.

Each configuration gets a simulated capture, a real capture and a bisection without the profiler. Prints one JSON line
for each trial.
"""

import argparse
import json
import math
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

Configuration = tuple[str, str, str]
Row = dict[str, Any]

TRAIN_SCRIPT = Path(__file__).with_name("train.py")
TFMEMPROF = [sys.executable, "-m", "tfmemprof"]
CAPTURE_LIMIT_MIB = 8192
MAX_LIMIT_MIB = 16384
CONTEXT_MIB = 900
TRIAL_TIMEOUT_SECONDS = 300
MAX_TRIAL_COUNT = 9
# Ratios of the smallest passing limit to the largest failing limit.
COARSE_BRACKET, FINAL_BRACKET = 1.16, 1.04
OOM_KEYWORDS = ("RESOURCE_EXHAUSTED", "ResourceExhausted", "OOM when", "Out of memory", "ran out of memory")
ERROR_KEYWORDS = (*OOM_KEYWORDS, "No algorithm", "Error:", "CUDA_ERROR", "utotun", "Check failed")

# The slowest models are first, since the trials of one bisection are sequential.
MODELS = [
    "efficientnetb0",
    "resnet50",
    "xception",
    "mobilenetv2",
    "frozen_resnet50v2",
    "vgg16",
    "unet3d",
    "unet2d",
    "generator",
    "wavenet",
    "text_encoder",
    "language_model",
    "vision_transformer",
    "recommender",
]
CONFIGURATIONS = [("resnet50", "xla", "mixed_float16")]
CONFIGURATIONS += [(model, mode, "float32") for model in MODELS for mode in ("xla", "graph")]
CONFIGURATIONS += [
    ("lstm", "graph", "float32"),
    ("bidirectional_gru", "graph", "float32"),
    ("unet2d", "graph", "mixed_float16"),
    ("language_model", "xla", "mixed_float16"),
    ("generator", "graph", "mixed_float16"),
]


class Priority(IntEnum):
    SIMULATION = 0
    COARSE_BISECTION = 1
    REAL_CAPTURE = 2
    FINE_BISECTION = 3


class Scheduler:
    """Admits trials in order of priority, within a budget of GPU memory and of processes."""

    def __init__(self, gpu_mib: int, process_count: int) -> None:
        self._free_mib, self._free_slots = gpu_mib, process_count
        self._waiting: set[tuple[Priority, int]] = set()
        self._condition = threading.Condition()

    @contextmanager
    def reserve_memory(self, mib: int, key: tuple[Priority, int]) -> Iterator[None]:
        with self._condition:
            self._waiting.add(key)
            self._condition.wait_for(
                lambda: key == min(self._waiting) and self._free_mib >= mib and self._free_slots > 0
            )
            self._waiting.remove(key)
            self._free_mib -= mib
            self._free_slots -= 1
            self._condition.notify_all()
        try:
            yield
        finally:
            with self._condition:
                self._free_mib += mib
                self._free_slots += 1
                self._condition.notify_all()


def read_gpu_summary(capture: Path) -> Row:
    process = subprocess.run([*TFMEMPROF, "summary", "--json", str(capture)], capture_output=True, text=True)
    devices = json.loads(process.stdout)["devices"] if process.stdout else []
    return {
        key: device[key] for device in devices if device["device"] == "/GPU:0" for key in ("peak_bytes", "needed_bytes")
    }


@dataclass
class Experiment:
    scheduler: Scheduler
    output_directory: Path
    card: str
    deadline: float

    def run_trial(self, configuration: Configuration, kind: str, limit_mib: int, priority: Priority) -> Row | None:
        """Returns None if the deadline has passed or the trial times out."""
        stem = "-".join([*configuration, kind, str(limit_mib)])
        capture = self.output_directory / f"{stem}.tfmem"
        launchers = {"plain": [sys.executable], "real": [*TFMEMPROF, "run", "--force", "-o", str(capture)]}
        launchers["simulated"] = [*launchers["real"], "--gpu", self.card, "--steps", "all", "--allow-writes"]
        command = [*launchers[kind], str(TRAIN_SCRIPT), *configuration, "--limit-mib", str(limit_mib)]
        gpu_mib = 0 if kind == "simulated" else limit_mib + CONTEXT_MIB
        with self.scheduler.reserve_memory(gpu_mib, (priority, CONFIGURATIONS.index(configuration))):
            start = time.monotonic()
            if start > self.deadline:
                return None
            try:
                process = subprocess.run(
                    command, capture_output=True, text=True, errors="replace", timeout=TRIAL_TIMEOUT_SECONDS
                )
            except subprocess.TimeoutExpired:
                print(f"{stem} exceeded the timeout of {TRIAL_TIMEOUT_SECONDS} s", file=sys.stderr)
                return None
        row: Row = {
            "configuration": configuration,
            "kind": kind,
            "limit_mib": limit_mib,
            "exit_code": process.returncode,
            "seconds": round(time.monotonic() - start),
        }
        (self.output_directory / f"{stem}.log").write_text(process.stderr)
        for line in process.stdout.splitlines():
            if line.startswith('{"step_peak_bytes"'):
                row.update(json.loads(line))
        if process.returncode:
            row["out_of_memory"] = any(word in process.stderr for word in OOM_KEYWORDS)
            errors = [line for line in process.stderr.splitlines() if any(word in line for word in ERROR_KEYWORDS)]
            row["errors"] = [line.strip()[:260] for line in errors[-3:]]
        if kind != "plain":
            row.update(read_gpu_summary(capture))
        sys.stdout.write(json.dumps(row) + "\n")
        sys.stdout.flush()
        return row

    def bisect_limit(self, configuration: Configuration) -> None:
        simulated = self.run_trial(configuration, "simulated", CAPTURE_LIMIT_MIB, Priority.SIMULATION)
        next_mib = 1.1 * (simulated or {}).get("needed_bytes", 2**31) / 2**20
        failing_mib, passing_mib = 0, 0
        priority = Priority.COARSE_BISECTION
        for _ in range(MAX_TRIAL_COUNT):
            limit_mib = min(int(next_mib) // 2 * 2, MAX_LIMIT_MIB)
            row = self.run_trial(configuration, "plain", limit_mib, priority)
            if row is None:
                return
            if row["exit_code"] == 0:
                passing_mib = limit_mib
            elif row["out_of_memory"] and limit_mib < MAX_LIMIT_MIB:
                failing_mib = limit_mib
            else:
                return
            if not (failing_mib and passing_mib):
                next_mib = failing_mib * 1.3 if failing_mib else passing_mib / 1.15
                continue
            if passing_mib / failing_mib < FINAL_BRACKET:
                return
            if passing_mib / failing_mib < COARSE_BRACKET:
                priority = Priority.FINE_BISECTION
            next_mib = math.sqrt(failing_mib * passing_mib)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="for the captures and logs")
    parser.add_argument("--gpu-mib", type=int, required=True, help="GPU memory that concurrent trials may use in total")
    parser.add_argument("--card", default="h100", help="the GPU model to simulate")
    parser.add_argument("--jobs", type=int, default=16)
    parser.add_argument("--timeout", type=float, default=math.inf, help="seconds after which no trial starts")
    args = parser.parse_args()
    if args.gpu_mib < MAX_LIMIT_MIB + CONTEXT_MIB:
        parser.error(f"--gpu-mib is {args.gpu_mib}, but one trial may need {MAX_LIMIT_MIB + CONTEXT_MIB}")
    args.output_directory.mkdir(parents=True, exist_ok=True)
    experiment = Experiment(
        Scheduler(args.gpu_mib, args.jobs), args.output_directory, args.card, time.monotonic() + args.timeout
    )
    with ThreadPoolExecutor(2 * len(CONFIGURATIONS)) as pool:
        futures = [pool.submit(experiment.bisect_limit, configuration) for configuration in CONFIGURATIONS]
        futures += [
            pool.submit(experiment.run_trial, configuration, "real", CAPTURE_LIMIT_MIB, Priority.REAL_CAPTURE)
            for configuration in CONFIGURATIONS
        ]
    for future in futures:
        future.result()


if __name__ == "__main__":
    main()
