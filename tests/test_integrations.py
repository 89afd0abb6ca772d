"""Keras, pytest, notebooks, `diff` and `monitor`."""

import json
import re
import sys
import textwrap

import pytest
from jupyter_client.manager import run_kernel
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.util.tensor_util import make_ndarray

from jobs import KERAS, MIB, needs, wait_until
from leaking import LEAKS, LOOP, STEPS, leaks_in_text


@pytest.mark.parametrize("flavour", [next(iter(KERAS)), pytest.param("tf-keras", marks=pytest.mark.slow)])
def test_the_callback_logs_warns_and_records(job, flavour):
    job.write("""
        import json
        import tensorflow as tf
        from tfmemprof import MemoryCallback
        callback = MemoryCallback("logs", capture="job.tfmem")
        kept = []
        keep = lambda batch, logs: kept.append(tf.fill([512, 512], 1.0))  # leak
        callbacks = [tf.keras.callbacks.LambdaCallback(on_batch_end=keep), callback]
        model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        history = model.fit(tf.ones([30, 4]), tf.ones([30]), batch_size=1, epochs=2, verbose=0, callbacks=callbacks)
        print(json.dumps(history.history))
    """)
    job.done = job.python(env=needs(flavour))
    assert job.done.stderr.count(f"RuntimeWarning: tfmemprof: LEAK retained_tensors job.py:{job.line('leak')}") == 1, (
        job.done.stderr
    )
    assert job.printed()["memory_growth_mb"] == pytest.approx([1, 1], abs=0.01)
    assert job.printed()["memory_peak_mb"] == pytest.approx([30, 60], abs=0.1)
    events = EventAccumulator(str(job.folder / "logs"), {"tensors": 0}).Reload()
    assert set(events.PluginTagToContent("scalars")) == {"memory/peak_mb", "memory/growth_mb"}
    assert [round(float(make_ndarray(event.tensor_proto))) for event in events.Tensors("memory/peak_mb")] == list(
        range(1, 61)
    )
    summary = job.summary()
    assert (summary["status"], summary["findings"][0]["line"]) == ("completed", job.line("leak"))


@pytest.mark.slow
def test_diff_names_the_layer_that_grew_though_lines_moved(job):
    source = """
        import keras, tensorflow as tf
        model = keras.Sequential([
            keras.Input((200,)),
            keras.layers.Dense(WIDTH, "relu", name="hidden"),  # hidden
            keras.layers.Dense(1),
        ])
        model.compile("sgd", "mse")
        # Not arrays: TensorFlow allocates for those only when their address happens to be unaligned.
        model.train_on_batch(tf.ones((512, 200)), tf.ones(512))
    """
    for name, width, moved in (("old", 2000, ""), ("same", 2000, "\n        pass"), ("wide", 2400, "\n        pass")):
        job.write(moved + source.replace("WIDTH", str(width)))
        threads = {"TF_NUM_INTEROP_THREADS": "1"}
        assert job.tfmemprof("run", "-o", name, "job.py", env=threads).returncode == 0
    same = job.tfmemprof("diff", "old", "same", "--fail-above", "5%")
    assert (same.returncode, same.stderr) == (0, "")
    wide = job.tfmemprof("diff", "old", "wide", "--fail-above", "5%", "--json")
    (device,) = json.loads(wide.stdout)["devices"]
    line = device["by_line"][0]
    assert (wide.returncode, line["layer"], line["line"], line["old_line"]) == (
        4,
        "hidden",
        job.line("hidden"),
        job.line("hidden") - 1,
    )
    # For each unit: an activation and its gradient, 202 weights, and the gradient of the last of them.
    assert device["new_bytes"] - device["old_bytes"] == pytest.approx(400 * 4 * (2 * 512 + 202 + 1), abs=256)
    assert job.tfmemprof("diff", "old", "wide", "--fail-above", "200MiB").returncode == 0
    assert job.tfmemprof("diff", "wide", "old", "--fail-above", "5%").returncode == 0
    assert job.tfmemprof("diff", "old", "wide", "--fail-above", "5").returncode == 2


def test_the_markers_fail_with_lines_and_cost_nothing_unused(job):
    job.write("""
        import sys
        import pytest
        kept = []

        def test_unmarked():
            assert not {"tensorflow", "tfmemprof._core"} & set(sys.modules)

        def fill(mebibytes):
            import tensorflow as tf
            return tf.fill([mebibytes, 512, 512], 1.0)  # fill

        @pytest.mark.tf_memory_limit("9MiB")
        @pytest.mark.parametrize("size", [8, 10])
        def test_peak(size):
            fill(size)

        @pytest.mark.tf_no_leak(calls=10)
        @pytest.mark.parametrize("keeps", [False, True])
        def test_leak(keeps):
            kept.extend([fill(2)][:keeps])
    """)
    (job.folder / "steps.py").write_text(STEPS)
    later = """
        import pytest, tensorflow as tf
        import steps

        @pytest.mark.tf_no_leak(calls=50)
        @pytest.mark.parametrize("step", ["healthy", "keep_array", "keep_objects"])
        def test_step(step):
            getattr(steps, step)()

        class Case(tf.test.TestCase):
            @pytest.mark.tf_no_leak
            def test_that_fails(self):
                self.fail("by itself")
    """
    (job.folder / "later.py").write_text(textwrap.dedent(later))
    # One after the other, since collecting the second imports TensorFlow.
    both = "import pytest; pytest.main(['-q', 'job.py']); pytest.main(['-q', 'later.py'])"
    output = job.call([sys.executable, "-c", both]).stdout
    assert "2 failed, 3 passed" in output, output
    assert "3 failed, 1 passed, 1 skipped in" in output, output
    for line, holder in LEAKS.items():
        assert re.search(rf"`(steps\.)?{holder}`.*\n +[\d.]+ MiB  steps.py:{line}\n", output), output
    assert f"peaked at 10.0 MiB, above the limit of 9.0 MiB:\n    10.0 MiB  job.py:{job.line('fill')}" in output
    assert f"Each call keeps 2.0 MiB of tensors on /CPU:0:\n    20.0 MiB  job.py:{job.line('fill')}" in output


def test_the_magic_in_a_real_kernel(tmp_path):
    cells = [
        "import tensorflow as tf\ndef make():\n    return tf.fill([3, 512, 512], 1.0)",
        "%load_ext tfmemprof",
        "%%tfmemprof\nfirst = make()\nsecond = tf.fill([5, 512, 512], 1.0)\nlen(second)",
        STEPS,
        *(f"%%tfmemprof\n{LOOP.format(step)}" for step in ("healthy", "leaky")),
    ]
    shown = []
    with run_kernel(cwd=str(tmp_path)) as kernel:
        for cell in cells:
            reply = kernel.execute_interactive(
                cell, timeout=200, output_hook=lambda message: shown.append(message["content"].get("data"))
            )
            assert reply["content"]["status"] == "ok", reply["content"]
    card, value, *loops = filter(None, shown)
    assert [leaks_in_text(loop["text/html"], "Cell In[4]") for loop in loops] == [{}, LEAKS]
    assert value["text/plain"] == "5"
    for part in (
        "peak 8.0 MiB",
        "<td>5.0 MiB</td><td>Cell In[3]:3</td>",
        "<td>3.0 MiB</td><td>Cell In[1]:3</td>",
        "<svg",
    ):
        assert part in card["text/html"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["", ";"])
def test_what_many_cells_each_leave_in_the_output_history_is_one_leak(job, ending):
    cells = [
        "import tensorflow as tf, tfmemprof\ntfmemprof.record('job.tfmem')",
        "def make(value):\n    return tf.fill([8, 512, 512], value)",
        *(f"make({number}.0){ending}" for number in range(30)),
    ]
    with run_kernel(cwd=str(job.folder)) as kernel:
        for cell in cells:
            assert kernel.execute_interactive(cell, timeout=200)["content"]["status"] == "ok"
        kernel.execute_interactive("import time; time.sleep(4)", timeout=200)
        leaks = [finding for finding in job.summary()["findings"] if finding["verdict"] == "leak"]
    assert len(leaks) == (0 if ending else 1)
    for leak in leaks:
        assert leak["description"].startswith("30 tensors") and leak["evidence"]["holder"] == "_oh"
        assert "semicolon" in leak["recommendation"]


def test_monitor_follows_a_running_job_in_plain_lines(job):
    job.write("""
        import tensorflow as tf
        kept = [tf.fill([512, 512], 1.0) for _ in range(100)]
        print("ready", flush=True)
        input()
    """)
    process = job.start()
    wait_until(lambda: [device["end_bytes"] for device in job.summary()["devices"]] == [100 * MIB])
    lines = job.tfmemprof("monitor", "job.tfmem", "--interval", "0.1", "--duration", "0.5").stdout.splitlines()
    process.communicate("\n")
    assert lines[0].startswith("running at") and lines[0].endswith("/CPU:0 100.0 MiB (peak 100.0 MiB)")
    assert [line.split("  ")[:3] for line in lines if line.startswith("LEAK")] == [
        ["LEAK", "retained_tensors", "job.py:2"]
    ]
    assert job.tfmemprof("monitor", "job.tfmem").stdout.startswith("completed at")
    assert job.summary()["devices"][0]["end_by_line"][0]["bytes"] == 100 * MIB


@pytest.mark.slow
@pytest.mark.parametrize("flavour", [next(iter(KERAS)), pytest.param("tf-keras", marks=pytest.mark.slow)])
def test_each_batch_of_an_execution_is_a_step(job, flavour):
    source = """
        import tensorflow as tf
        model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse", steps_per_execution=4)
        model.fit(tf.ones([10, 4]), tf.ones([10]), batch_size=1, epochs=2, verbose=0)
        print(int(model.optimizer.iterations))
    """
    assert job.profile(source, env=needs(flavour))["steps"]["count"] == job.printed() == 20


def test_a_partial_execution_is_counted_exactly_or_as_a_lower_bound(job):
    source = """
        import sys, tensorflow as tf
        model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse", steps_per_execution=4, run_eagerly=True)
        create_dataset = lambda count: tf.data.Dataset.from_tensors((tf.ones([1, 4]), tf.ones([1]))).repeat(count)
        unknown_size = create_dataset(10).filter(lambda x, y: True)
        model.fit(unknown_size, epochs=2, validation_data=create_dataset(7), verbose=0)
        model.fit(create_dataset(-1), steps_per_epoch=5, verbose=0)
        if sys.argv[1:]:
            model.evaluate(unknown_size, verbose=0)
        print(int(model.optimizer.iterations))
    """
    summary = job.profile(source)
    assert (summary["steps"]["count"], summary["steps_are_lower_bounds"]) == (job.printed(), False)
    assert {"name": "validation", "steps": 14} in summary["phases_seen"]
    summary = job.profile(None, "evaluate")
    assert {"name": "evaluation", "steps": 9} in summary["phases_seen"]
    assert summary["steps_are_lower_bounds"] and f"at least {job.printed()} steps" in job.done.stderr


@pytest.mark.slow
def test_the_callbacks_growth_is_that_of_the_floor_and_of_the_host_too(job):
    source = """
        import json, warnings
        import numpy as np, tensorflow as tf
        from tfmemprof import MemoryCallback
        model = tf.keras.Sequential([tf.keras.Input((4,)), tf.keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        kept = []
        def growth(steps, each_step):
            callbacks = [tf.keras.callbacks.LambdaCallback(on_batch_end=each_step), MemoryCallback()]
            history = model.fit(tf.ones([steps, 4]), tf.ones([steps]), batch_size=1, verbose=0, callbacks=callbacks)
            return history.history["memory_growth_mb"][0]
        def jump(batch, logs):
            if batch == 2:
                kept.append(tf.fill([2**24], 1.0))
        def leak(batch, logs):
            kept.append(np.ones(2**21, np.uint8))
        def warned(each_step):
            with warnings.catch_warnings(record=True) as caught:
                growth(60, each_step)
            return "\\n".join(str(warning.message) for warning in caught)
        print(json.dumps([growth(3, jump), growth(40, jump), growth(80, leak), warned(healthy), warned(leaky)]))
    """
    job.done = job.write(STEPS + textwrap.dedent(source)).python()
    assert job.printed()[:3] == [0, 0, pytest.approx(2, rel=0.2)]
    assert [leaks_in_text(text, "job.py") for text in job.printed()[3:]] == [{}, LEAKS]


@pytest.mark.slow
def test_diff_fails_on_a_leak_that_is_new(job):
    source = """
        import tensorflow as tf
        kept = []
        for step in range(200):
            kept.append(tf.fill([512, 512], 1.0))  # leak
    """
    for name, script in (
        ("old", source + "        kept.clear()"),
        ("new", source),
        ("moved", "\n        pass" + source),
    ):
        assert job.write(script).run().returncode == 0
        job.capture.rename(job.folder / name)
    done = job.tfmemprof("diff", "old", "moved", "--fail-on-leak", "--json")
    diff = json.loads(done.stdout)
    assert (done.returncode, [leak["line"] for leak in diff["new_leaks"]]) == (4, [job.line("leak")])
    assert diff["peak_rss"]["change_bytes"] == pytest.approx(200 * MIB, rel=0.2)
    shown = job.tfmemprof("diff", "old", "new")
    assert (shown.returncode, "RSS: peak" in shown.stdout, "LEAK" in shown.stdout) == (0, True, True)
    assert job.tfmemprof("diff", "new", "moved", "--fail-on-leak").returncode == 0
    assert job.tfmemprof("diff", "new", "old", "--fail-on-leak").returncode == 0
