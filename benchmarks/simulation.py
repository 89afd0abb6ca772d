"""Holds `run --gpu` against outcomes that were published for real cards. Exits with 1 on a missed target.

simulation.py [TEXT ...] runs only the rows whose program, with its arguments, contains one of the texts.
`make benchmark-simulation` installs what the programs need.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

GIB = 2**30
PROGRAMS = Path(__file__).with_name("published")
BERT_ROWS_TO_AGREE = 9

BERT = "google-research/bert, README"
RECOMPUTE = "tensorflow/tensorflow, gradient_checkpoint_test.py"
LARGEST_BATCH = "tensorflow/tensorflow, issue 53608"
PEAKS = "tensorflow/tensorflow, issue 41780"
LARGE_MODEL = "qubvel/efficientnet, issue 115"
WITH_XLA = "NVIDIA/DeepLearningExamples, EfficientNet-B0's FP32 script"


class Published(NamedTuple):
    source: str
    card: str
    program: str
    fits: bool
    peak_gib: float | None = None
    on_keras_3: bool = False  # The reports are older than it, so tf-keras is nearer to most.


class Simulated(NamedTuple):
    verdict: str
    peak_gib: float
    limit_gib: float


# The largest batch for each length. Where it is 0, a batch of one ran out.
BERT_BATCHES = {
    "base": {64: 64, 128: 32, 256: 16, 320: 14, 384: 12, 512: 6},
    "large": {64: 12, 128: 6, 256: 2, 320: 1, 384: 0, 512: 0},
}
ROWS = [
    *(
        Published(BERT, "titanx", f"bert_classifier.py {size} {length} {max(batch, 1)}", fits=batch > 0)
        for size, batches in BERT_BATCHES.items()
        for length, batch in batches.items()
    ),
    Published(RECOMPUTE, "t4", "checkpointed_cnn.py", fits=False),
    Published(RECOMPUTE, "t4", "checkpointed_cnn.py recompute", fits=True),
    Published(LARGEST_BATCH, "rtx3080", "application.py ResNet50 240 320 48 27", fits=True),
    # The report does not name the next batch that it tried.
    Published(LARGEST_BATCH, "rtx3080", "application.py ResNet50 240 320 64 27", fits=False),
    # Its SavedModel had lost `trainable = False`, as we read it, and its H5 file had not.
    *(
        Published(PEAKS, "t4", f"application.py {name} 299 299 32 10{mode}", fits=True, peak_gib=peak)
        for mode, peaks in {
            "": {"MobileNetV2": 4.41, "InceptionV3": 5.13, "ResNet50V2": 6.62, "Xception": 10},
            " frozen": {"MobileNetV2": 2.11, "InceptionV3": 2.63, "Xception": 3.6},
        }.items()
        for name, peak in peaks.items()
    ),
    # The size of the images follows from the shape that was refused, 32x3840x10x10.
    Published(LARGE_MODEL, "v100-32gb", "application.py EfficientNetB7 299 299 32 10", fits=False),
    # NVIDIA has a model of its own for the same network.
    Published(WITH_XLA, "v100-32gb", "application.py EfficientNetB0 224 224 256 1000 xla", fits=True, on_keras_3=True),
]


def simulate(row: Published) -> Simulated:
    program, *arguments = row.program.split()
    tfmemprof = [sys.executable, "-m", "tfmemprof"]
    with tempfile.TemporaryDirectory() as folder:
        capture = Path(folder, "job.tfmem")
        run = [*tfmemprof, "run", "-o", capture, "--gpu", row.card, "--steps", "3", PROGRAMS / program, *arguments]
        environment = {**os.environ, "TF_USE_LEGACY_KERAS": str(int(not row.on_keras_3))}
        done = subprocess.run(run, env=environment, capture_output=True, text=True)
        if not capture.exists():
            sys.exit(done.stderr)
        summary = json.loads(subprocess.check_output([*tfmemprof, "summary", "--json", capture]))
    simulation = summary["simulation"]
    if simulation["fits"] is None and not simulation["close"]:
        print(done.stderr, file=sys.stderr)
        return Simulated("cannot tell", 0, 0)
    (card,) = [device for device in summary["devices"] if device["device"] == "/GPU:0"]
    verdict = "close" if simulation["close"] else "fits" if simulation["fits"] else "runs out"
    return Simulated(verdict, card["peak_bytes"] / GIB, card["limit_bytes"] / GIB)


def agrees(row: Published, result: Simulated) -> bool:
    return result.verdict == ("fits" if row.fits else "runs out")


def table_line(row: Published, result: Simulated) -> str:
    real, simulated = "fits" if row.fits else "runs out", result.verdict
    peak = f"{result.peak_gib:.2f} of {result.limit_gib:.2f}"
    if row.peak_gib:
        real, peak = f"{real}, {row.peak_gib} GiB", f"{peak} ({result.peak_gib / row.peak_gib:.0%} of the real peak)"
    cells = row.source, row.card, row.program, real, simulated if agrees(row, result) else f"**{simulated}**", peak
    return f"| {' | '.join(cells)} |"


def missed_targets(results: dict[Published, Simulated]) -> list[str]:
    missed = []
    for row, result in results.items():
        if result.verdict == "cannot tell":
            missed.append(f"{row.program} got no verdict")
        if not row.fits and result.verdict == "fits":
            missed.append(f"{row.program} ran out on the real card, and is said to fit")
        if row.peak_gib and result.peak_gib > row.peak_gib:
            missed.append(f"{row.program} is said to need more than it took on the real card")
    differing = sum(row.source == BERT and not agrees(row, result) for row, result in results.items())
    if sum(row.source == BERT for row in ROWS) - differing < BERT_ROWS_TO_AGREE:
        missed.append(f"{differing} of BERT's rows differ, so fewer than {BERT_ROWS_TO_AGREE} agree")
    return missed


def main(texts: list[str]) -> int:
    rows = [row for row in ROWS if not texts or any(text in row.program for text in texts)]
    if not rows:
        sys.exit(f"No row has such a program. One that does: '{ROWS[0].program}'")
    print("| Source | Card | Program | Real | Simulated | Peak and limit, GiB |\n|---|---|---|---|---|---|")
    results = {}
    for row in rows:
        results[row] = simulate(row)
        print(table_line(row, results[row]), flush=True)
    print(f"\n{sum(agrees(*pair) for pair in results.items())} of {len(rows)} agree.")
    missed = missed_targets(results)
    for target in missed:
        print(f"Missed: {target}.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
