"""Our figures against TensorFlow's own counters and known tensor sizes."""

import pytest

from jobs import BFC, MIB, rows

WORKLOADS = {
    "eager": """
        kept = [tf.random.normal([n, 257]) for n in (3, 300, 3000)]
        for n in range(1, 40):
            total = tf.reduce_sum(tf.matmul(kept[1], kept[2][: n * 70], transpose_b=True))
    """,
    "function": """
        weights = tf.Variable(tf.random.normal([300, 300]))
        @tf.function
        def step(x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_sum(tf.tanh(x @ weights) @ weights + tf.sin(x))
            weights.assign_sub(1e-4 * tape.gradient(loss, weights))
        for _ in range(5):
            step(tf.random.normal([2000, 300]))
    """,
    "fit": """
        layers = tf.keras.layers
        model = tf.keras.Sequential([layers.Conv2D(16, 3), layers.Flatten(), layers.Dense(64), layers.Dense(1)])
        model.compile("adam", "mse")
        data = tf.data.Dataset.from_tensors((tf.random.normal([32, 32, 32, 3]), tf.ones([32, 1]))).repeat(4)
        model.fit(data, epochs=2, verbose=0)
    """,
}


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_peak_and_current_equal_tensorflows(job, workload, threads):
    summary = job.profile(
        f"""
        import json
        import tensorflow as tf
        tf.config.threading.set_inter_op_parallelism_threads({threads})
        {WORKLOADS[workload]}
        print(json.dumps(tf.config.experimental.get_memory_info("CPU:0")))
        """,
        env=BFC,
    )
    theirs = job.printed()
    device = summary["devices"][0]
    assert (summary["source"], device["allocator"]) == ("exact", "bfc_cpu_allocator_for_gpu")
    assert theirs["peak"] > MIB
    assert (device["peak_bytes"], device["end_bytes"]) == (theirs["peak"], theirs["current"])


def test_the_peak_is_exact_while_threads_race_and_a_waiting_allocation_gets_its_room(job):
    job.write(
        """
        import json, threading
        import tensorflow as tf
        import tfmemprof
        tf.config.threading.set_inter_op_parallelism_threads(4)
        @tf.function
        def step(x):
            return [tf.reduce_sum(tf.tile(tf.tile(x + n, [1, 2]) @ tf.tile(x, [2, 1]), [n, 1])) for n in range(1, 9)]
        def peaks_of(work):
            tf.config.experimental.reset_memory_stats("CPU:0")
            with tfmemprof.TFMemoryProfiler() as profiler:
                work()
            theirs = tf.config.experimental.get_memory_info("CPU:0")["peak"]
            return profiler.get_results().peak_memory_mb * 2**20, theirs
        x = tf.ones([128, 128])
        step(x)
        peaks = [peaks_of(lambda: step(x)) for _ in range(300)]
        in_the_way = [tf.fill([40, 2**18], 1.0)]
        threading.Timer(0.2, in_the_way.clear).start()
        peaks.append(peaks_of(lambda: tf.fill([41, 2**18], 1.0)))
        print(json.dumps(peaks))
        """
    )
    job.done = job.python(env={**BFC, "TF_CPU_BFC_MEM_LIMIT_IN_MB": "80"})
    assert job.done.returncode == 0, job.done.stderr
    ours, theirs = zip(*job.printed(), strict=True)
    assert ours == theirs
    assert min(theirs) > 8 * 128 * 128 * 4 and 41 * MIB < theirs[-1] < 80 * MIB


@pytest.mark.parametrize(("onednn", "allocator"), [("0", "cpu"), ("1", "mklcpu")])
def test_a_brief_temporary_is_in_the_peak_on_its_line(job, onednn, allocator):
    summary = job.profile(
        f"""
        import os
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "{onednn}"
        import tensorflow as tf
        small = tf.ones([100])  # small
        def scratch():
            tf.raw_ops.Empty(shape=[64, 1024, 1024], dtype=tf.float32)  # culprit
        scratch()  # caller
        """
    )
    device = summary["devices"][0]
    assert (device["device"], device["allocator"]) == ("/CPU:0", allocator)
    assert device["end_bytes"] < MIB
    (row,) = rows(summary, op="Empty")
    assert (row["bytes"], row["count"], row["shape"], row["dtype"]) == (256 * MIB, 1, [64, 1024, 1024], "float32")
    assert (row["file"], row["line"]) == (str(job.script), job.line("culprit"))
    assert [frame["line"] for frame in row["stack"]] == [job.line("caller"), job.line("culprit")]
    assert rows(summary, line=job.line("small"), op="Fill")[0]["bytes"] == 400
    assert f"job.py:{job.line('culprit')}" in job.done.stderr
    assert "256.0 MiB" in job.done.stderr


def test_lines_are_right_in_threads_generators_and_short_lived_code(job):
    summary = job.profile(
        """
        import threading
        import tensorflow as tf
        kept = []
        def größe():
            yield tf.ones([1000])  # generator
        def work():
            kept.append(tf.ones([2000]))  # thread
        kept += größe()
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
        # Each code object is freed, and the next one takes its address.
        for n in range(1, 30):
            exec(compile("\\n" * n + f"kept.append(tf.ones([{n}, 7]))", f"made{n}.py", "exec"))
        """
    )
    (generator,) = rows(summary, shape=[1000])
    assert (generator["line"], generator["stack"][-1]["function"]) == (job.line("generator"), "größe")
    assert rows(summary, shape=[2000])[0]["line"] == job.line("thread")
    for n in range(1, 30):
        assert [(row["file"], row["line"]) for row in rows(summary, shape=[n, 7])] == [(f"made{n}.py", n + 1)]


PLUGIN_SCRIPT = """
    import json, os
    import tensorflow as tf
    from tensorflow.python.framework.load_library import load_pluggable_device_library
    load_pluggable_device_library(os.environ["PLUGIN"])
    name = os.environ.get("HOST_DEVICE_TYPE", "GPU") + ":0"
    with tf.device("CPU:0"):
        source = tf.ones([3, 1024, 1024])
    with tf.device(name):
        copy = source._copy()  # copy
    if "HOST_DEVICE_SIMPLE" not in os.environ:
        print(json.dumps(tf.config.experimental.get_memory_info(name)))
"""


@pytest.mark.parametrize(
    ("env", "name", "allocator"),
    [
        ({}, "/GPU:0", "PluggableDevice_0_bfc"),
        ({"HOST_DEVICE_TYPE": "XPU", "HOST_DEVICE_SIMPLE": "1"}, "/XPU:0", "Simple allocator"),
    ],
)
def test_a_second_device_is_counted_once_under_its_name(job, host_device, env, name, allocator):
    summary = job.profile(PLUGIN_SCRIPT, env={**host_device, **env})
    (device,) = [device for device in summary["devices"] if device["device"] != "/CPU:0"]
    assert (device["device"], device["allocator"], device["allocations"]) == (name, allocator, 1)
    assert (device["at_peak"][0]["bytes"], device["at_peak"][0]["line"]) == (12 * MIB, job.line("copy"))
    assert device["at_peak"][0]["shape"] is None  # TensorFlow's note for a copy is a placeholder.
    assert device["peak_bytes"] == (12 * MIB if env else job.printed()["peak"])


@pytest.mark.parametrize("env", [BFC, {}], ids=["counters", "rss"])
def test_a_doubt_falls_back_to_sampling(job, env):
    job.write(
        """
        import tensorflow as tf
        from tfmemprof import _core
        before = tf.ones([1024])
        _core.fall_back("a doubt")
        _core.fall_back("another doubt")
        kept = tf.ones([64, 1024, 1024])
        """
    )
    done = job.run(env=env)
    assert done.returncode == 0
    assert done.stderr.count("tfmemprof: warning") == 1
    summary = job.summary()
    device = summary["devices"][0]
    assert (summary["source"], summary["sampled_because"], device["allocations"]) == ("sampled", "a doubt", None)
    assert device["allocator"] == ("get_memory_info" if env else "process RSS")
    assert [(row["op"], row["bytes"]) for row in device["at_peak"]] == [("unattributed", device["peak_bytes"])]
    assert 256 * MIB <= device["peak_bytes"] < (257 if env else 2048) * MIB


@pytest.mark.slow
def test_the_gpu_classes_of_the_cuda_wheel_are_hooked(job):
    job.profile(
        """
        import json, tensorflow as tf
        from tfmemprof import _core
        print(json.dumps([tf.test.is_built_with_cuda(), " ".join(_core.hooked_classes())]))
        """
    )
    has_cuda, hooked = job.printed()
    if not has_cuda:
        pytest.skip("this is tensorflow-cpu")
    classes = (
        "GPUBFCAllocator",
        "GpuCudaMallocAsyncAllocator",
        "GPUcudaMallocAllocator",
        "BaseGPUDevice",
        "9GPUDevice",
    )
    assert [name for name in classes if name not in hooked] == []


def test_small_tensors_of_one_size_and_origin_keep_their_own_shapes(job):
    source = """
        import json, tensorflow as tf
        shapes = [[2, 600], [600, 2], [1200], [1200, 1], [1, 2, 3, 4, 5, 10], [1, 2, 3, 4, 10, 5]]
        shapes += [[1, 1, 1, 1, 1, 2, 600], [1, 1, 1, 1, 1, 600, 2], [2, 70000], [70000, 2]]
        fill = tf.function(lambda shape: tf.fill(shape, 1.0), input_signature=[tf.TensorSpec([None], tf.int32)])
        tensors = [(tf.fill(shape, 1.0), fill(shape)) for _ in range(5) for shape in shapes]
        peak = tf.fill([2**20], 1.0)
        print(json.dumps(shapes))
    """
    summary = job.profile(source)
    assert [sum(row["count"] for row in rows(summary, shape=shape)) for shape in job.printed()] == [10] * 10
