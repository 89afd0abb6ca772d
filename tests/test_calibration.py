"""The simulated cards against published figures, and the script that compares them with a real one."""

import json
import os
import sys
from pathlib import Path

import pytest

from jobs import MIB
from tfmemprof import _core
from tfmemprof.launch.environment import CARDS
from tfmemprof.launch.simulated_gpu import install_driver

COMPARE = [sys.executable, Path(__file__).parents[1] / "benchmarks/calibrate/compare.py", "."]
LIBRARY = Path(_core.__file__).with_name("libtfmemprof_gpu.so")
# What TensorFlow leaves of the free memory, by compute capability.
RESERVED_MIB = {6: 500, 7: 1050, 8: 1536, 9: 1800}
# From TensorFlow's logs on real cards. There is none of an A10G, and the Titan X's gives only the free memory.
PUBLISHED_LIMITS = {
    "t4": 13942,
    "v100": 14784,
    "v100-32gb": 31134,
    "l4": 20967,
    "a100-40gb": 38477,
    "a100-80gb": 79188,
    "h100": 78763,
    "h200": 138533,
    "rtx3090": 22455,
    "rtx4090": 22288,
    "rtx3080": 8056,
}
ASK_EACH_CARD = """
    import json
    from ctypes import CDLL, byref, c_int, c_size_t
    driver, free, major, cards = CDLL("libcuda.so.1"), c_size_t(), c_int(), []
    while driver.cudaSetDevice(len(cards)) == 0:
        driver.cuMemGetInfo_v2(byref(free), None)
        driver.cuDeviceGetAttribute(byref(major), 75, len(cards))
        cards.append((free.value, major.value))
    print(json.dumps(cards))
"""


@pytest.fixture
def stand_in(tmp_path_factory):
    cards = ",".join(f"{key}:{size}" for key, size in _core.card_sizes())
    environment = install_driver({CARDS: cards}, str(tmp_path_factory.mktemp("scratch")))
    return environment | {"CUDA_VISIBLE_DEVICES": ",".join(map(str, range(len(_core.card_sizes()))))}


def test_each_cards_limit_is_the_published_one(job, stand_in):
    answers = json.loads(job.write(ASK_EACH_CARD).python(env=stand_in).stdout)
    cards = dict(zip(dict(_core.card_sizes()), answers, strict=True))
    assert round(cards.pop("titanx")[0] / 2**30, 2) == 11.75
    del cards["a10g"]
    limits = {key: free // MIB - RESERVED_MIB[major] for key, (free, major) in cards.items()}
    # The simulated limit is always even.
    assert limits == {key: limit - limit % 2 for key, limit in PUBLISHED_LIMITS.items()}


def test_calibration_shows_how_two_cards_differ(job):
    done = job.call([*COMPARE, "--library", LIBRARY, "--card", "h100", "--against", "t4"])
    assert done.returncode == 0, done.stderr
    assert "| driver | multiprocessors | 40 | 132 | +92 |" in done.stdout
    assert "| runtime | warp size | 32 | 32 |  |" in done.stdout
    groups = json.loads((job.folder / "calibration.json").read_text())["groups"]
    training = groups.pop("training")["simulated"]
    assert "peak bytes" in training["answers"] or "pip install 'jax[cuda12]'" in training["stopped_because"]
    assert all(side["answers"] and not side["stopped_because"] for group in groups.values() for side in group.values())
    assert groups["nvml"]["reference"]["answers"]["bytes of this process"] == (103 + 1024) * MIB


def test_calibration_stops_without_a_real_card(job, stand_in):
    for environment in {"CUDA_VISIBLE_DEVICES": ""}, stand_in:
        done = job.call(COMPARE, env=environment)
        assert done.returncode == 1 and done.stderr.startswith("There is no real NVIDIA card")
        assert os.listdir(job.folder) == []
