"""A summary's patches are applied, and the job is run again."""

import subprocess

import pytest

from jobs import MIB, needs
from tfmemprof import _core, cli, patches
from tfmemprof.cli import _run_report
from tfmemprof.patches import diff

# No replay can know in which order threads run, or how much of what is freed malloc will keep.
REPEATABLE = {"TF_NUM_INTEROP_THREADS": "1", "MALLOC_MMAP_THRESHOLD_": str(MIB)}
CHECKSUM = "print(sum(float(np.abs(weight.numpy()).sum(dtype='float64')) for weight in model.weights))\n"

BLOCKS = """
import numpy as np
import tensorflow as tf
from tensorflow import keras

BATCH = 2048
keras.utils.set_random_seed(1)

class Block(keras.layers.Layer):
    def __init__(self):
        super().__init__()
        self.up, self.down = keras.layers.Dense(1024, "tanh"), keras.layers.Dense(32)

    def call(self, x):
        return x + self.down(self.up(x))

model = keras.Sequential([keras.Input([32]), *[Block() for _ in range(8)]])
model.compile(
    optimizer=keras.optimizers.SGD(0.01),
    loss="mse",
)
x = np.random.rand(3 * 2048, 32).astype("float32")
model.fit(x, x, batch_size=BATCH, verbose=0)
"""

EAGER = """
import numpy as np
import tensorflow as tf

BUFFER = 60
tf.keras.utils.set_random_seed(1)
data = tf.data.Dataset.range(200).map(lambda at: tf.fill([256, 1024], tf.cast(at, "float32") / 200))
data = data.shuffle(BUFFER, seed=1).take(4)
model = tf.keras.Sequential([tf.keras.Input([1024]), *[tf.keras.layers.Dense(1024) for _ in range(8)]])
optimizer = tf.keras.optimizers.Adam()
for x in data:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(model(x) ** 2)
    grads = tape.gradient(loss, model.trainable_variables)
    optimizer.apply_gradients(zip(grads, model.trainable_variables))
"""

# The function that builds it all has a loop too, and so has each stage.
STAGES = """
import numpy as np
import tensorflow as tf
from tensorflow.keras import layers

def stage(x):
    for _ in range(2):
        x = layers.Dense(1024, "tanh")(x)
        x = layers.Dense(32)(x)
    return x

def build():
    y = inputs = layers.Input([32])
    for _ in range(5):
        y = layers.ReLU()(stage(y))
    return tf.keras.Model(inputs, y)

tf.keras.utils.set_random_seed(1)
model = build()
model.compile("sgd", "mse")
x = np.random.rand(3 * 2048, 32).astype("float32")
model.fit(x, x, 2048, verbose=0)
"""

VIEWS = """
import numpy as np
import tensorflow as tf

model = tf.keras.Sequential([tf.keras.Input([8]), tf.keras.layers.Dense(1024, kernel_initializer="ones")])
samples = []
for _ in range(100):
    samples.append(model(tf.ones([512, 8])).numpy()[:2, :4])
"""


# The reads of a variable that the optimized graph puts neither before nor after its update.
RACES = """
import functools
from tensorflow.python.eager import context

model.make_train_function(force=True)
with context.collect_graphs(optimized=True) as graphs:
    model.fit(x, x, batch_size=BATCH, verbose=0)
nodes = {node.name: node for node in max(graphs, key=lambda graph: len(graph.node)).node}

@functools.cache
def earlier(name):
    inputs = {given.lstrip("^").partition(":")[0] for given in nodes[name].input}
    return inputs.union(*map(earlier, inputs))

reads = [node for node in nodes.values() if node.op == "ReadVariableOp"]
updates = [node for node in nodes.values() if node.op == "AssignSubVariableOp"]
pairs = [(read.name, update.name) for read in reads for update in updates if read.input[0] == update.input[0]]
print([len(updates), sum(read not in earlier(update) and update not in earlier(read) for read, update in pairs)])
"""


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def peak_of(summary, target):
    return summary["process"]["peak_rss_bytes"] if target == "process" else summary["devices"][0]["peak_bytes"]


@pytest.mark.parametrize(
    ("program", "flavour", "kinds"),
    [
        ("BLOCKS", "keras 3", "recompute"),
        slow("EAGER", "keras 3", "release_name shuffle_before_loading"),
        slow("BLOCKS", "keras 3", "smaller_batch gradient_accumulation mixed_precision"),
        slow("BLOCKS", "tf-keras", "recompute smaller_batch"),
        slow("EAGER", "keras 3", "smaller_buffer lighter_optimizer"),
        slow("VIEWS", "keras 3", "fix_leak"),
    ],
)
def test_a_patch_saves_what_was_estimated(job, program, flavour, kinds):
    source, env = globals()[program] + CHECKSUM, {**needs(flavour), **REPEATABLE}
    before = job.profile(source, env=env)
    weights, remedies = job.printed(), before["remedies"]
    savings = [remedy["saves_bytes"] for remedy in remedies]
    assert savings == sorted(savings, reverse=True)
    assert all(remedy["saves_range"][0] <= remedy["saves_bytes"] <= remedy["saves_range"][1] for remedy in remedies)
    assert "To lower the peak" in job.done.stderr
    summary = _core.Recording.read(str(job.capture)).summarize(with_library_frames=False)
    for kind in kinds.split():
        index, remedy = next((index, remedy) for index, remedy in enumerate(remedies) if remedy["kind"] == kind)
        job.write(source)
        # Only the dry runs of `advise` apply these two.
        assert (remedy["patch"] is None) == (kind in ("mixed_precision", "lighter_optimizer"))
        rewrites = patches.rewrites(summary.sources, summary.remedies[index].edits, is_rehearsed=True)
        patch = remedy["patch"] or diff.unified_diff(rewrites, summary.sources)
        subprocess.run(["patch", "-p1"], input=patch, text=True, cwd=job.folder, check=True)
        assert "tfmemprof" not in job.script.read_text()
        peak = peak_of(before, remedy["target"])
        saved = peak - peak_of(job.profile(env=env), remedy["target"])
        assert saved == pytest.approx(remedy["saves_bytes"], rel=0.2, abs=0.05 * peak), kind
        assert remedy["effect"] != "none" or job.printed() == weights, kind


@pytest.mark.slow
def test_no_weight_is_updated_before_its_recomputed_block_has_read_it(job):
    (patch,) = [remedy["patch"] for remedy in job.profile(BLOCKS)["remedies"] if remedy["kind"] == "recompute"]
    subprocess.run(["patch", "-p1"], input=patch, text=True, cwd=job.folder, check=True)
    patched = job.script.read_text() + RACES
    job.done = job.write(patched).python()
    assert job.printed() == [32, 0]
    # Once this fails, TensorFlow is mended and the patch can leave the option alone.
    job.done = job.write(patched.replace('"dependency_optimization": False', "")).python()
    assert job.printed() == [32, 8]


@pytest.mark.slow
def test_a_peak_in_validation_gets_no_remedy_for_gradients(job):
    source = BLOCKS.replace("batch_size=BATCH", "batch_size=64, validation_data=(x, x), validation_batch_size=6144")
    effects = {remedy["kind"]: remedy["effect"] for remedy in job.profile(source)["remedies"]}
    assert effects["smaller_batch"] == "training"
    assert not {"gradient_accumulation", "recompute"} & set(effects)


@pytest.mark.slow
def test_a_loop_inside_a_function_makes_no_more_blocks_of_it(job):
    (remedy,) = [remedy for remedy in job.profile(STAGES)["remedies"] if remedy["kind"] == "recompute"]
    assert "each of the 5 `stage` blocks" in remedy["change"]
    assert (remedy["patch"], remedy["effect"], "keras.remat" in remedy["condition"]) == (None, "training", True)


@pytest.mark.slow
def test_a_long_path_is_cut_before_its_line_number(job):
    script = job.folder / "experiments/september/second_attempt/shuffle_the_images.py"
    script.parent.mkdir(parents=True)
    script.write_text(
        "import tensorflow as tf\n"
        "list(tf.data.Dataset.range(200).map(lambda at: tf.fill([2**17], at)).shuffle(100).take(1))\n"
    )
    output = job.tfmemprof("run", str(script)).stderr
    assert "/shuffle_the_images.py:2  " in output.partition("To lower the peak")[2]


def record_output_before(function, capsys, outputs):
    def wrapper(*args):
        outputs.append("".join(capsys.readouterr()))
        return function(*args)

    return wrapper


def test_the_terminal_and_the_report_hand_over_the_same_patch(job, open_report, monkeypatch, capsys):
    (remedy, *_) = job.profile("""
        import tensorflow as tf
        data = tf.data.Dataset.range(200).map(lambda at: tf.fill([256, 1024], tf.cast(at, "float32")))
        for x in data.shuffle(100).take(30):  # <b>shuffle</b>
            pass
    """)["remedies"]
    assert (remedy["kind"], remedy["effect"], remedy["basis"]) == ("shuffle_before_loading", "none", "replayed")
    assert remedy["saves_bytes"] == pytest.approx(100 * MIB, abs=2 * MIB)
    assert job.tfmemprof("summary", "--patch", "1", "job.tfmem").stdout == remedy["patch"]
    report = open_report(job)
    assert report.page.locator(".remedy .patch").first.text_content().strip() == remedy["patch"].strip()
    assert report.complaints == []

    # The summary is complete before the first patch is computed.
    for print_summary in (
        lambda: cli.main(["summary", str(job.capture)]),
        lambda: _run_report.report(str(job.capture), []),
    ):
        outputs = []
        with monkeypatch.context() as patcher:
            patcher.setattr(patches, "rewrites", record_output_before(patches.rewrites, capsys, outputs))
            print_summary()
        assert "To lower the peak" in outputs[0] and "job.py: completed" in outputs[0]
        assert "1 (shuffle_before_loading, changes nothing)" in "".join([*outputs[1:], *capsys.readouterr()])

    job.write(job.script.read_text().replace("100", "90"))
    assert job.summary()["remedies"][0] == {**remedy, "patch": None}
    for number, code, words in (("1", 1, "has no patch"), ("99", 2, "there is no remedy 99")):
        done = job.tfmemprof("summary", "--patch", number, "job.tfmem")
        assert (done.returncode, done.stdout, words in done.stderr) == (code, "", True)
