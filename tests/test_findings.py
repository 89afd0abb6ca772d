"""A quick part of benchmarks/findings.py, and what the findings say."""

import json
import signal
from pathlib import Path

import pytest

from jobs import MIB, needs

CASES = Path(__file__).parents[1] / "benchmarks" / "cases"


def findings_of(job, case):
    job.script.write_text((CASES / case).read_text())
    return job.profile()["findings"]


@pytest.mark.parametrize("name", ["tape", "custom_gradient", "data_cache", "py_function", "graph_growth", "broadcast"])
def test_the_first_finding_has_the_cause_and_the_line(job, name):
    truth = json.loads((CASES / "first" / "truth.json").read_text())
    (case,) = [case for case in truth if case["file"] == f"faulty/{name}.py"]
    first = findings_of(job, f"first/{case['file']}")[0]
    assert (first["verdict"], first["kind"], first["line"]) == (case["verdict"], case["kind"], case["line"])


def test_a_healthy_run_says_so(job):
    assert findings_of(job, "first/healthy/sawtooth.py") == []
    assert "Nothing found" in job.done.stderr


@pytest.mark.slow
def test_filling_a_preallocated_array_is_a_peak_and_no_leak(job):
    (found,) = findings_of(job, "second/healthy/preallocated.py")
    assert (found["verdict"], found["line"], found["bytes"]) == ("peak", 5, 3000 * 20000 * 4)


def test_a_local_holder_is_named_with_the_line_that_stores(job):
    (leak,) = findings_of(job, "second/faulty/trainer_history.py")
    assert (leak["kind"], leak["line"]) == ("retained_tensors", job.line("culprit"))
    assert leak["evidence"]["holder"] == 'trainer.history["logits"]'
    assert leak["evidence"]["bytes_per_step"] == pytest.approx(32 * 500 * 4, rel=0.02)


def test_a_count_is_a_lower_bound_unless_the_final_search_took_it(job):
    source = """
        import time, tensorflow as tf
        retained = []
        def train():
            local_tensors = []
            for _ in range(300):
                local_tensors.append(tf.fill([2**16], 1.0))
                retained.append(tf.fill([2**15], 1.0))
                deadline = time.process_time() + 0.01
                while time.process_time() < deadline: pass
        train()
    """
    findings = {finding["evidence"].get("holder"): finding for finding in job.profile(source)["findings"]}
    stale, exact = findings["local_tensors"], findings["retained"]
    assert stale["evidence"]["held_count_is_lower_bound"] and not exact["evidence"]["held_count_is_lower_bound"]
    assert f"a list of at least {stale['evidence']['held_count']} tensors when last counted" in stale["description"]
    assert "a list of 300 tensors." in exact["description"]


@pytest.mark.slow
def test_a_slow_leak_is_found_under_a_sawtooth(job):
    leak, tooth = findings_of(job, "second/faulty/slow_leak.py")
    assert (tooth["verdict"], tooth["evidence"]["holder"]) == ("peak", "epoch")
    assert (leak["kind"], leak["evidence"]["holder"], leak["evidence"]["held_count"]) == (
        "retained_tensors",
        "kept",
        2000,
    )


@pytest.mark.slow
def test_two_faults_give_two_findings_also_after_a_kill(job):
    job.write((CASES / "second/faulty/two_faults.py").read_text() + "import os; os.kill(os.getpid(), 9)\n")
    assert job.run().returncode == -signal.SIGKILL
    arrays, traces, killed = job.summary()["findings"]
    assert (killed["verdict"], killed["kind"]) == ("note", "killed")
    assert (arrays["kind"], arrays["line"]) == ("host_arrays", job.line("culprit"))
    assert arrays["bytes"] == pytest.approx(80 * 500 * 500 * 8, rel=0.1)
    assert (traces["kind"], traces["evidence"]["traces"], traces["evidence"]["argument"]) == ("retracing", 80, "factor")
    assert "is a Python float" in traces["description"]


def test_the_process_adds_up_and_no_tensor_is_counted_twice(job):
    process = job.profile("""
        import json, os, time
        import numpy as np
        import tensorflow as tf
        tensors = [tf.fill([2**20], 1.0) for _ in range(50)]  # tensors
        arrays = [np.ones(1000) for _ in range(20000)]  # arrays
        objects = [{"at": at} for at in range(400000)]  # objects
        untouched = np.empty(300 * 2**20, np.uint8)
        time.sleep(0.1)
        print(json.dumps(os.environ.get("LD_PRELOAD")))
    """)["process"]
    assert job.printed() is None
    timeline = process["timeline"]
    assert [sum(point) for point in zip(*timeline["rows"].values(), strict=True)] == timeline["rss_bytes"]
    rows = {row["name"]: row["bytes"] for row in process["at_end"]["rows"]}
    assert sum(rows.values()) == process["end_rss_bytes"]
    assert rows["tensors"] == pytest.approx(200 * MIB, abs=1000)
    assert rows["NumPy arrays"] == pytest.approx(160e6 + 300 * MIB, abs=32 * MIB)
    assert rows["allocated but not resident"] == pytest.approx(-300 * MIB, abs=32 * MIB)

    def sampled(marker):
        return sum(row["bytes"] for row in process["heap"]["at_end"] if row["line"] == job.line(marker))

    assert sampled("tensors") < 40 * MIB  # The context starts on that line.
    assert sampled("arrays") == pytest.approx(160e6, rel=0.2)
    assert sampled("objects") == pytest.approx(400000 * 224, rel=0.3)


_LIBRARIES = [*Path("/usr/lib").glob("*/libtcmalloc_minimal.so.4"), *Path("/usr/lib").glob("*/libjemalloc.so.2")]


@pytest.mark.slow
@pytest.mark.parametrize("library", _LIBRARIES, ids=lambda path: path.name)
def test_the_sampler_works_beside_another_malloc(job, library):
    job.script.write_text((CASES / "second/faulty/seeded_shuffle.py").read_text())
    (leak,) = job.profile(env={"LD_PRELOAD": str(library)})["findings"]
    assert (leak["kind"], leak["line"], leak["evidence"]["estimate"]) == ("kernel_cache", job.line("culprit"), True)


@pytest.mark.slow
def test_without_the_sampler_the_api_judges_the_exact_counters(job):
    job.write("""
        import json
        import numpy as np
        import tensorflow as tf
        from tfmemprof import MemoryAnalyzer, MemoryTracker

        def leaks(step, count):
            tracker = MemoryTracker(enable_logging=False)
            tracker.start_tracking()
            for number in range(count):
                step(number)
            return MemoryAnalyzer().detect_memory_leaks(tracker.stop_tracking())

        kept = []
        work = lambda: tf.reduce_sum(tf.ones([300, 300]) @ tf.ones([300, 300]))
        seeded = leaks(lambda number: tf.random.uniform([4], seed=number), 1200)  # seeds
        arrays = leaks(lambda number: (work(), kept.append(np.ones(20000))), 600)
        print(json.dumps([seeded, arrays, leaks(lambda number: work(), 600)]))
    """)
    job.done = job.python(env={"TFMEMPROF_NO_HEAP": "1"})
    (seeded,), (arrays,), healthy = job.printed()
    assert (seeded["kind"], seeded["line"]) == ("kernel_cache", job.line("seeds"))
    assert (arrays["kind"], arrays["line"]) == ("unexplained_growth", None)
    assert "tfmemprof run" in arrays["recommendation"]
    assert healthy == []


@pytest.mark.slow
def test_a_leaks_size_is_right_on_any_thread(job):
    findings = job.profile("""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import tensorflow as tf
        tf.ones([8])
        on_main, in_pool, per_request = [], [], []
        def pooled():
            in_pool.append(np.ones(5000))  # pool
        def serve():
            per_request.append(np.ones(6000))  # thread
        with ThreadPoolExecutor(4) as pool:
            for request in range(3000):
                on_main.append(np.ones(4000))  # main
                pool.submit(pooled).result()
                (thread := threading.Thread(target=serve)).start()
                thread.join()
    """)["findings"]
    truth = {job.line("main"): 4000 * 8 * 3000, job.line("pool"): 5000 * 8 * 3000, job.line("thread"): 6000 * 8 * 3000}
    assert {leak["line"]: leak["bytes"] for leak in findings if leak["is_leak"]} == pytest.approx(truth, rel=0.2)


@pytest.mark.slow
def test_a_container_inside_a_library_has_the_line_that_hands_it_over(job):
    findings = job.profile("""
        import atexit, itertools, time
        import numpy as np
        import tensorflow as tf
        tf.ones([8])
        def make():
            while True:
                yield np.ones([3, 2**16], "float32")
        endless = itertools.cycle(make())  # cycle
        for step in range(100):
            next(endless)
            state = np.ones(2**17)
            atexit.register(len, state)  # atexit
            time.sleep(0.01)
    """)["findings"]
    by_line = {leak["line"]: leak for leak in findings}
    assert set(by_line) == {job.line("cycle"), job.line("atexit")}
    assert "float32 [3,65536]" in by_line[job.line("cycle")]["description"]
    assert "atexit.unregister()" in by_line[job.line("atexit")]["recommendation"]


@pytest.mark.slow
def test_a_librarys_own_pool_has_a_line_and_untouched_memory_is_no_peak(job):
    findings = job.profile("""
        import ctypes, mmap, time
        import numpy as np
        import tensorflow as tf
        tf.ones([8])
        untouched = np.zeros(2**31, np.uint8)
        del untouched
        NO_RESERVE, SIZE = 0x4000, 300 * 2**20
        pool = mmap.mmap(-1, SIZE, flags=mmap.MAP_PRIVATE | NO_RESERVE)
        start = ctypes.addressof(ctypes.c_char.from_buffer(pool))
        time.sleep(0.3)
        ctypes.memset(start, 1, SIZE); time.sleep(0.5)  # touch
    """)["findings"]
    (peak,) = [finding for finding in findings if finding["verdict"] != "note"]
    assert (peak["verdict"], peak["line"], peak["evidence"]["memory"]) == ("peak", job.line("touch"), "outside malloc")
    assert peak["bytes"] == pytest.approx(300 * MIB, rel=0.15)


@pytest.mark.slow
def test_data_that_is_loaded_piece_by_piece_is_no_leak(job):
    (peak,) = job.profile("""
        import numpy as np
        import tensorflow as tf
        images = []
        for _ in range(3000):
            images.append(np.ones(2**16, np.uint8))  # load
        for image in images[:60]:
            tf.reduce_sum(image)
    """)["findings"]
    assert (peak["verdict"], peak["line"]) == ("peak", job.line("load"))


def test_a_concatenation_a_library_and_a_mock_each_get_one_finding(job):
    findings = job.profile("""
        import sqlite3
        from unittest import mock
        import numpy as np
        import tensorflow as tf

        errors = tf.Variable(tf.zeros([0]), shape=[None])
        database = sqlite3.connect(":memory:")
        database.execute("CREATE TABLE fields (data BLOB)")
        service = mock.Mock()
        for step in range(40):
            errors.assign(tf.concat([errors, tf.ones([3 * 2**18])], 0))  # joins
            database.execute("INSERT INTO fields VALUES (?)", (np.ones(2**17).tobytes(),))  # inserts
            tile = np.ones(2**17)
            service.upload(tile)  # hands over
    """)["findings"]
    leaks = {finding["line"]: finding for finding in findings}
    assert sorted(finding["line"] for finding in findings) == list(map(job.line, ("joins", "inserts", "hands over")))
    joined = leaks[job.line("joins")]
    assert (joined["kind"], joined["evidence"]["holder"]) == ("growing_concat", "errors")
    assert "sqlite3" in leaks[job.line("inserts")]["description"]
    assert "That `Mock` keeps" in leaks[job.line("hands over")]["recommendation"]


@pytest.mark.slow
def test_a_loop_that_predicts_and_fits_is_told_of_both(job):
    (leak, *_) = job.profile(
        """
        import gc
        import numpy as np
        import tensorflow as tf

        # A full collection takes most of the old pipelines away.
        gc.set_threshold(700, 10, 10**6)
        model = tf.keras.Sequential([tf.keras.Input([4]), tf.keras.layers.Dense(2)])
        model.compile("adam", "mse")
        x = np.ones([32, 4])
        for _ in range(150):
            for _ in range(4):
                y = model.predict(x, verbose=0)  # predicts
            model.fit(x, y, verbose=0)
        """,
        env=needs("tf-keras"),
    )["findings"]
    assert (leak["line"], leak["evidence"]["cycle"]) == (job.line("predicts"), "call of predict")
    assert "predict_on_batch()" in leak["recommendation"] and "train_on_batch()" in leak["recommendation"]


@pytest.mark.slow
def test_a_librarys_memory_in_a_generator_has_the_generators_line(job):
    (leak,) = job.profile("""
        import sqlite3
        import tensorflow as tf

        database = sqlite3.connect(":memory:", check_same_thread=False)
        database.execute("CREATE TABLE fields (data BLOB)")
        def samples():
            for _ in range(300):
                database.execute("INSERT INTO fields VALUES (zeroblob(300000))")  # keeps
                yield 1.0

        for sample in tf.data.Dataset.from_generator(samples, output_signature=tf.TensorSpec([])):
            pass
    """)["findings"]
    assert (leak["verdict"], leak["line"]) == ("leak", job.line("keeps"))


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "is_the_weights"), [([8192, 4096], True), ([4096, 8192], False)])
def test_a_gradient_is_a_weights_by_its_shape_and_not_its_size(job, shape, is_the_weights):
    (finding, *_) = job.profile(f"""
        import tensorflow as tf
        wide = tf.keras.layers.Dense(4096, kernel_initializer="zeros")
        wide.build([None, 8192])
        x = tf.Variable(1.0)
        with tf.GradientTape() as tape:
            y = tf.square(x + tf.ones({shape}))
            loss = tf.reduce_sum(y)
        tape.gradient(loss, [x, y])
    """)["findings"]
    assert "tape.gradient" in finding["description"]
    assert ("shape of a weight" in finding["description"]) == is_the_weights


@pytest.mark.slow
@pytest.mark.parametrize(
    ("widths", "calls", "marker", "advice"),
    [([64] * 12, 1, "call", "smaller batch"), ([4, 1024, 4], 1, "layers", "smaller batch"), ([64], 12, "call", "own")],
    ids=["many layers", "one layer", "many calls"],
)
def test_an_eager_peak_is_the_calls_unless_one_layer_makes_it(job, widths, calls, marker, advice):
    summary = job.profile(f"""
        import tensorflow as tf
        layers = [tf.keras.layers.Dense(width, "relu", use_bias=False) for width in {widths}]  # layers
        model, x = tf.keras.Sequential(layers), tf.ones([64, 1024, 4])
        with tf.GradientTape() as tape:
            total = sum(tf.reduce_mean(model(x)) for _ in range({calls}))  # call
        tape.gradient(total, model.weights)
    """)
    (finding,) = [finding for finding in summary["findings"] if finding["verdict"] == "peak"]
    assert (finding["line"], advice in finding["recommendation"]) == (job.line(marker), True)
