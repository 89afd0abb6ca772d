"""Scores the cases of benchmarks/cases in a fixed random order until a timeout, and prints one JSON line for each."""

import argparse
import json
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from findings import CASES, Case, findings_of, score

FINDING_KEYS = ("verdict", "kind", "line", "bytes", "description")


def list_cases() -> list[tuple[Path, Case]]:
    """Returns the cases that need no extra package and do not depend on the TensorFlow version."""
    cases = [
        (truth.parent / case["file"], case)
        for truth in sorted(CASES.glob("*/truth.json"))
        for case in json.loads(truth.read_text())
    ]
    return [
        (script, case)
        for script, case in cases
        if "needs" not in case and "fixed_in" not in case and "tf_keras" not in script.read_text()
    ]


def score_case(script: Path, case: Case, deadline: float) -> None:
    start = time.monotonic()
    if start > deadline:
        return
    row: Case = {"case": str(script.relative_to(CASES))}
    try:
        findings, from_facts = findings_of(script)
    except Exception as error:
        row["error"] = repr(error)
    else:
        row["score"] = score(case, findings, from_facts)
        row["findings"] = [{key: finding.get(key) for key in FINDING_KEYS} for finding in findings]
    row["seconds"] = round(time.monotonic() - start)
    sys.stdout.write(json.dumps(row) + "\n")
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timeout", type=float, default=float("inf"), help="seconds after which no case starts")
    parser.add_argument("--jobs", type=int, default=14)
    args = parser.parse_args()
    # Without memory growth, the first process would reserve the whole GPU.
    os.environ["TF_FORCE_GPU_ALLOW_GROWTH"] = "true"
    deadline = time.monotonic() + args.timeout
    cases = list_cases()
    random.Random(0).shuffle(cases)
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(lambda entry: score_case(*entry, deadline), cases))


if __name__ == "__main__":
    main()
