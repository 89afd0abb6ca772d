"""A program behaves with us as it does without."""

import resource
import subprocess
import threading

import pytest

from jobs import MIB, wait_until
from tfmemprof import _core
from tfmemprof.runtime.hidden_thread import HiddenThread


@pytest.mark.slow
def test_settings_can_still_be_made_after_the_import(job):
    summary = job.profile(
        """
        import json, os
        before = dict(os.environ)
        import tensorflow as tf
        from tensorflow.python.eager import context
        assert context.context_safe() is None or not context.context_safe()._initialized
        assert os.environ["TF_CPP_MIN_LOG_LEVEL"] == before["TF_CPP_MIN_LOG_LEVEL"]
        os.environ["TF_MKL_ALLOC_MAX_BYTES"] = str(2**30)
        tf.config.threading.set_inter_op_parallelism_threads(3)
        tf.config.threading.set_intra_op_parallelism_threads(1)
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
        kept = strategy.run(tf.function(lambda: tf.random.normal([1024, 1024])))
        print(json.dumps(strategy.num_replicas_in_sync))
        """,
        env={"TF_ENABLE_ONEDNN_OPTS": "1"},
    )
    assert job.printed() == 2
    assert summary["devices"][0]["limit_bytes"] == 2**30
    assert summary["devices"][0]["end_bytes"] >= 8 * MIB


def test_training_gives_the_same_bits(job):
    job.profile(
        """
        import hashlib
        import numpy as np
        import tensorflow as tf
        tf.keras.utils.set_random_seed(7)
        tf.config.experimental.enable_op_determinism()
        layers = tf.keras.layers
        model = tf.keras.Sequential(
            [layers.Conv2D(8, 3), layers.BatchNormalization(), layers.Dropout(0.2), layers.Flatten(), layers.Dense(3)]
        )
        model.compile("adam", "mse")
        model.fit(np.random.rand(64, 12, 12, 3), np.random.rand(64, 3), batch_size=8, epochs=2, verbose=0)
        print(hashlib.sha256(b"".join(weight.tobytes() for weight in model.get_weights())).hexdigest())
        """
    )
    assert len(job.done.stdout.strip()) == 64
    assert job.done.stdout == job.python().stdout


def test_a_full_disk_stops_the_recording_and_not_the_program(job):
    job.write(
        """
        import tensorflow as tf
        x = tf.ones([4])
        loop = tf.function(lambda: tf.while_loop(lambda i, y: i < 100_000, lambda i, y: (i + 1, y[::-1]), (0, x)))
        print(int(loop()[0]))
        """
    )
    done = job.run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)))
    assert (done.returncode, done.stdout) == (0, "100000\n")
    assert done.stderr.count("the program goes on") == 1
    summary = job.summary()
    assert summary["status"] == "completed"
    assert "recording stopped early" in summary["warnings"][0]
    assert summary["devices"][0]["allocations"] > 10_000


@pytest.mark.slow
def test_a_forked_child_leaves_the_capture_alone(job):
    summary = job.profile(
        """
        import os, sys
        def fork(work):
            if (pid := os.fork()) == 0:
                work()
            assert os.waitpid(pid, 0)[1] == 0
        def allocate():
            import tensorflow as tf
            tf.ones([16, 1024, 1024])
            sys.exit()
        def release():
            global kept
            del kept
            os._exit(0)
        fork(allocate)
        import tensorflow as tf
        kept = tf.ones([1024, 1024])
        fork(release)
        more = tf.ones([1024, 1024])
        """
    )
    assert summary["warnings"] == []
    summary = job.summary(job.capture.rename(job.folder / "alone.tfmem").name)
    assert 8 * MIB <= summary["devices"][0]["end_bytes"] <= summary["devices"][0]["peak_bytes"] < 9 * MIB


@pytest.mark.slow
def test_a_program_that_closes_our_descriptor_keeps_its_own_files(job):
    job.write(
        """
        import os
        os.closerange(3, 100)
        files = [open(f"mine{n}", "w+b") for n in range(8)]
        import tensorflow as tf
        x = tf.ones([4])
        tf.function(lambda: tf.while_loop(lambda i, y: i < 100_000, lambda i, y: (i + 1, y[::-1]), (0, x)))()
        """
    )
    assert job.run().returncode == 0
    assert [path.stat().st_size for path in job.folder.glob("mine*")] == [0] * 8


WAIT_FOR_THREADS = """
    import threading, time
    import tensorflow as tf
    tf.reduce_sum(tf.ones([64, 64]))
    threading.Thread(target=time.sleep, args=(0.2,)).start()
    deadline = time.monotonic() + 10
    while threading.active_count() > 1:
        assert time.monotonic() < deadline, threading.enumerate()
        time.sleep(0.05)
"""


def test_threading_does_not_list_the_sampler_thread(job):
    done = job.write(WAIT_FOR_THREADS).run(env={"TFMEMPROF_SAMPLED": "1"})
    assert (done.returncode, job.summary()["source"]) == (0, "sampled"), done.stderr


def test_a_hidden_thread_that_logs_leaves_no_dummy_thread():
    before, names = threading.enumerate(), []
    thread = HiddenThread(lambda: names.append(threading.current_thread().name) or True, 0.001)
    wait_until(lambda: len(names) > 2)
    assert thread.stop() and threading.enumerate() == before


def test_nvml_is_matched_by_pci_address_on_a_thread_that_threading_does_not_list(job):
    pytest.importorskip("pynvml")
    # Another library fills the GPU that TensorFlow does not use.
    source = """
    import ctypes
    import tensorflow as tf
    tf.config.set_visible_devices(tf.config.list_physical_devices("GPU")[1], "GPU")
    tf.config.experimental.set_memory_growth(tf.config.get_visible_devices("GPU")[0], True)
    cuda, context, address = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_uint64()
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == cuda.cuCtxSetCurrent(context) == 0
    assert cuda.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(2**33)) == 0
    kept = tf.fill([2**26], 1.0)
    """
    summary = job.simulate(source + WAIT_FOR_THREADS, cards="t4,t4")
    assert summary["status"] == "completed", job.done.stderr
    (gpu,) = summary["process"]["gpus"]
    assert gpu["devices"] == ["/GPU:0"] and 256 * MIB < gpu["nvml_bytes"] < 2048 * MIB


def test_wrapped_functions_pickle_and_add_no_frame_to_a_traceback(job):
    job.profile(
        """
        import gc, inspect, os, pickle, posix, subprocess, sys, threading, traceback, types
        from os import fork
        import tensorflow as tf
        with tf.GradientTape():
            tf.keras.layers.Dense(1)(tf.ones([1, 1]))

        for function in (os.fork, os._exit, sys.exit):
            assert inspect.isbuiltin(function) and pickle.loads(pickle.dumps(function)) is function
        assert os.fork is fork is posix.fork

        def is_wrapper(value):
            return type(value) is types.FunctionType and hasattr(value, "__wrapped__") and (
                "/tfmemprof/" in value.__code__.co_filename
                and not value.__module__.startswith("tfmemprof"))

        wrappers = list(filter(is_wrapper, gc.get_objects()))
        replaced = {id(wrapper.__wrapped__) for wrapper in wrappers}
        installed = [wrapper for wrapper in wrappers if id(wrapper) not in replaced]
        assert len(installed) > 40
        # A module may have copied a function before it was replaced.
        aliases = [value for module in list(sys.modules.values()) for value in list(vars(module).values())
                   if id(value) in replaced and type(value) is types.FunctionType]
        for function in installed + aliases:
            assert pickle.loads(pickle.dumps(function)) is function

        class Failing(tf.keras.callbacks.Callback):
            def on_train_batch_end(self, batch, logs=None):
                raise ValueError

        for call in (lambda: subprocess.Popen(["/missing"]), threading.main_thread().start, lambda: os.fork(1),
                     lambda: tf.keras.callbacks.CallbackList([Failing()]).on_train_batch_end(0)):
            try:
                call()
            except Exception:
                assert sys.version_info < (3, 11) or "tfmemprof/" not in traceback.format_exc(), traceback.format_exc()
            else:
                raise AssertionError(call)
        """
    )


def test_the_core_exports_its_entry_point_alone():
    listing = subprocess.run(["nm", "-D", "--defined-only", _core.__file__], capture_output=True, text=True, check=True)
    assert [line.split()[-1] for line in listing.stdout.splitlines()] == ["PyInit__core"]


def test_the_core_never_takes_the_lock_of_the_exit_handlers():
    listing = subprocess.run(
        ["nm", "-D", "--undefined-only", _core.__file__], capture_output=True, text=True, check=True
    )
    assert "malloc" in listing.stdout and "atexit" not in listing.stdout
