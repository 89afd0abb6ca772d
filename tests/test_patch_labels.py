"""Applies every patch that a summary offers for the scripts in patch_cases/, and compares results with its label.

Each script is seeded and writes result.npy: its weight update, or the values that it computed.
"""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from jobs import needs

CASE_DIRECTORY = Path(__file__).with_name("patch_cases")
TOLERANCES = {"none": 1e-4, "numerics": 0.1, "training": float("inf")}
BATCH = {"smaller_batch": "training"}
ACCUMULATION = {"gradient_accumulation": "training"}
RECOMPUTE = {"recompute": "none"}
SMALLER_BUFFER = {"smaller_buffer": "training"}
# The effect of each kind of remedy that has a patch, and the kinds that are described without one.
CASES = {
    "activity_regularizer": (BATCH | ACCUMULATION, {"recompute"}),
    "control": (BATCH | ACCUMULATION | RECOMPUTE, set()),
    "custom_train_step": (BATCH | RECOMPUTE, {"gradient_accumulation", "mixed_precision"}),
    "dropout": (BATCH | ACCUMULATION, {"recompute"}),
    "gradient_penalty": (BATCH, {"recompute", "gradient_accumulation"}),
    "impure_cache": ({}, {"fix_leak"}),
    "indirect_state": (BATCH, {"recompute", "gradient_accumulation"}),
    "mirrored_strategy": (BATCH, {"gradient_accumulation"}),
    "mixed_policy": (BATCH, {"recompute", "gradient_accumulation"}),
    "mutated_view": ({}, {"fix_leak"}),
    "padding_mask": (BATCH | ACCUMULATION, {"recompute"}),
    "pure_cache": ({"fix_leak": "none"}, set()),
    "pure_pipeline": (SMALLER_BUFFER | {"shuffle_before_loading": "none"}, set()),
    "random_map": (SMALLER_BUFFER | {"shuffle_before_loading": "training"}, set()),
    "read_after_loop": ({"release_name": "none"}, set()),
    "repeated_shuffle": (SMALLER_BUFFER | {"shuffle_before_loading": "training"}, set()),
    "stateful_generator": (SMALLER_BUFFER, set()),
    "steps_per_epoch": (BATCH, {"gradient_accumulation"}),
    "weight_decay_embedding": (BATCH | ACCUMULATION | RECOMPUTE, set()),
}
DEFAULT_CASES = ("impure_cache", "padding_mask")


def test_every_script_is_a_case():
    assert {script.stem for script in CASE_DIRECTORY.glob("*.py")} == set(CASES)


@pytest.mark.parametrize(
    ("name", "keras_flavour"),
    [
        *(pytest.param(name, "keras 3", marks=[] if name in DEFAULT_CASES else pytest.mark.slow) for name in CASES),
        pytest.param("custom_train_step", "tf-keras", marks=pytest.mark.slow),
    ],
)
def test_patch_results_match_their_labels(job, name, keras_flavour):
    source, env = (CASE_DIRECTORY / f"{name}.py").read_text(), {**needs(keras_flavour), "TF_NUM_INTEROP_THREADS": "1"}
    expected_effects, unpatched_kinds = CASES[name]
    remedies = job.profile(source, env=env)["remedies"]
    expected = np.load(job.folder / "result.npy")
    assert {remedy["kind"]: remedy["effect"] for remedy in remedies if remedy["patch"]} == expected_effects
    unproved = [remedy for remedy in remedies if not remedy["patch"] and remedy["condition"]]
    assert unpatched_kinds <= {remedy["kind"] for remedy in unproved}
    assert all(remedy["effect"] == "training" for remedy in unproved)

    for patch, effect in {remedy["patch"]: remedy["effect"] for remedy in remedies if remedy["patch"]}.items():
        (job.write(source).folder / "result.npy").unlink()
        subprocess.run(["patch", "-sp1"], input=patch, text=True, cwd=job.folder, check=True)
        done = job.python(env=env)
        assert done.returncode == 0, done.stderr
        actual = np.load(job.folder / "result.npy")
        assert actual.shape == expected.shape and np.isfinite(actual).all(), patch
        assert np.linalg.norm(actual - expected) / np.linalg.norm(expected) <= TOLERANCES[effect], patch
