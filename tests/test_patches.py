"""Each edit on sources as people write them. No job runs here: test_remedies.py has those."""

import ast
import subprocess
import textwrap
from types import SimpleNamespace

import pytest

from tfmemprof import patches
from tfmemprof._core import EditKind
from tfmemprof.patches import diff, editors, source_file

HERE = b"# here"


def edit(kind, name="", old=0, new=0, *, has_line=True):
    fields = {"name": name, "old_value": old, "new_value": new, "may_break": False, "has_line": has_line}
    return SimpleNamespace(kind=EditKind[kind], file=None, line=None, source=None, **fields)


def patched(folder, files, *edits, keras="keras 3.16.0", command="train.py"):
    """The files after `patch -p1`, or None without a patch. Only the first file ran, and the edits are at its mark."""
    for name, text in files.items():
        (folder / name).write_bytes(text)
    script, text = next(iter(files.items()))
    for one in (one for one in edits if one.has_line):
        ((one.line, line),) = [(number, line) for number, line in enumerate(text.splitlines(), 1) if HERE in line]
        one.file, one.source = str(folder / script), line.decode("latin-1").partition("#")[0].strip()
    sources = SimpleNamespace(directory=str(folder), command=command, keras=keras, files=[str(folder / script)])
    patch = diff.unified_diff(patches.rewrites(sources, edits, is_rehearsed=False), sources)
    assert {name: (folder / name).read_bytes() for name in files} == files
    if not patch:
        return None
    subprocess.run(["patch", "-p1", "--quiet"], input=diff.as_bytes(patch), cwd=folder, check=True)
    return {name: (folder / name).read_bytes() for name in files}


def sides(case):
    """A case's lines start with a space, `-` or `+`, as in a diff."""
    lines = textwrap.dedent(case.replace("\n     ", "\n    =")).strip("\n").splitlines()
    return ["".join(f"{line[1:]}\n" for line in lines if line[:1] != other).encode() for other in "+-"]


HALF = edit("BATCH", old=64, new=32)
CASES = {
    "batch, a constant": (
        [HALF],
        """
    -BATCH = 64  # fits my card
    +BATCH = 32  # fits my card
     WIDTH = 64
     model.fit(  # here
         x,
         batch_size=BATCH * strategy.num_replicas_in_sync,
     )
    """,
    ),
    "batch, through a call and a dataclass": (
        [HALF],
        """
     @dataclass
     class Config:
    -    batch: int = 64
    +    batch: int = 32
     def unused(size=64): ...
     def train(data, size=16):
         model.fit(x, y, size)  # here
     train(data, Config().batch)
    """,
    ),
    "batch, a flag's default": (
        [HALF],
        """
    -parser.add_argument("-b", "--batch-size", type=int, default=64)
    +parser.add_argument("-b", "--batch-size", type=int, default=32)
     data = (data.map(load)
             .batch(args.batch_size)  # here
             .prefetch(64))
    """,
    ),
    "batch, Keras's default": (
        [edit("BATCH", old=32, new=16)],
        """
     model.fit(  # here
         x,
         epochs=3,  # enough
    +    batch_size=16,
     )
    """,
    ),
    "batch, cut by the program": (
        [edit("BATCH_VARIABLE", old=64, new=32)],
        """
    -hp = {"batch_size": 64, "batches": 64}
    +hp = {"batch_size": 32, "batches": 64}
     step(x[: hp["batch_size"]])  # here
    """,
    ),
    "buffer, a constant of its own": (
        [edit("BUFFER_SIZE", "shuffle", 10_000, 1000)],
        """
    -BUFFER = 10_000
    +BUFFER = 1000
     data = data.shuffle(buffer_size=BUFFER)  # here
    """,
    ),
    "buffer, a constant with another use": (
        [edit("BUFFER_SIZE", "shuffle", 5000, 600)],
        """
     EXAMPLES = 5000
    -data = Dataset.range(EXAMPLES).shuffle(EXAMPLES)  # here
    +data = Dataset.range(EXAMPLES).shuffle(600)  # here
    """,
    ),
    "shuffle, in a chain": (
        [edit("SHUFFLE_FIRST", old=2)],
        """
     data = (
         files
    +    .shuffle(N, seed=1)  # here
         .map(load)  # slow
         .map(resize)
    -    .shuffle(N, seed=1)  # here
         .batch(8)
     )
    """,
    ),
    "shuffle, a statement": (
        [edit("SHUFFLE_FIRST", old=1)],
        """
    +data = data.shuffle(N)  # here
     data = data.map(load)
    -data = data.shuffle(N)  # here
     data = data.batch(8)
    """,
    ),
    "shuffle, under another name": (
        [edit("SHUFFLE_FIRST", old=1)],
        """
    -images = files.map(load)
    -train = images.shuffle(N).batch(8)  # here
    +images = files.shuffle(N).map(load)
    +train = images.batch(8)  # here
    """,
    ),
    "release": (
        [edit("RELEASE")],
        """
     for x in data:
    +    loss = None
    +    grads = None
         loss, grads = step(x)  # here
         if clips:
             grads = [clip(grad) for grad in grads]
         optimizer.apply(grads)
     print(loss)
    """,
    ),
    "release, after the last jump and the last read": (
        [edit("RELEASE")],
        """
     for x in data:
         if is_done():
             break
    +    grads = None
         log(loss)
    +    loss = None
         loss, grads = step(x)  # here
     print(grads)
    """,
    ),
    "sgd, imported by name": (
        [edit("PLAIN_SGD", "Adam")],
        """
     from keras.optimizers import Adam
     import tensorflow as tf
    -optimizer = Adam(1e-3, beta_1=0.8, clipnorm=1.0, amsgrad=True)  # here
    +optimizer = tf.keras.optimizers.SGD(1e-3, clipnorm=1.0)  # here
    """,
    ),
    "sgd with accumulation, named in compile": (
        [edit("PLAIN_SGD", "Adam"), edit("ACCUMULATE", "Adam", new=4), edit("XLA", new=0)],
        """
     from keras import layers
    +import keras
    -model.compile('adam', 'mse')  # here
    +model.compile(keras.optimizers.SGD(gradient_accumulation_steps=4), 'mse', jit_compile=False)  # here
    """,
    ),
    "precision": (
        [edit("PRECISION", "mixed_float16")],
        """
     from tensorflow import keras as K
    +K.mixed_precision.set_global_policy("mixed_float16")
     for width in widths:
         K.backend.clear_session()
    +    K.mixed_precision.set_global_policy("mixed_float16")
         model = K.Sequential([K.layers.Dense(width)])  # here
    """,
    ),
    "xla, a function": (
        [edit("XLA", "step", new=1, has_line=False)],
        """
    -@tf.function
    +@tf.function(jit_compile=True)
     def step(x): ...
    """,
    ),
    "recompute": (
        [edit("RECOMPUTE_CLASS", "Block")],
        """
     import keras
    +import tensorflow
    +
    +# With it, a graph may update a weight before a recomputed block has read it.
    +tensorflow.config.optimizer.set_experimental_options({"dependency_optimization": False})
     SCALE = 0.1
     class Block(keras.Layer):
         def __init__(self, inner):
             self.inner, self.is_residual = inner, True
         def call(self, x, training=False):
    +        return keras.remat(lambda x: self._call(x, training))(x)
    +
    +    def _call(self, x, training=False):
             y = x
             for layer in self.inner:
                 y = keras.ops.gelu(layer(y, training=training))
             if self.is_residual:
                 y = x + SCALE * y[..., : x.shape[-1]]
             return y
     blocks = [Block() for _ in range(8)]  # here
    """,
    ),
    "a view": (
        [edit("COPY_VIEW")],
        """
    -kept.append((names[at], out.numpy()[:4, 0]))  # here
    +kept.append((names[at], out.numpy()[:4, 0].copy()))  # here
    """,
    ),
    "a view of a variable": (
        [edit("COPY_VIEW")],
        """
     for tokens in data:
         hidden = encoder.predict_on_batch(tokens)
    -    kept.append(hidden[:, 0])  # here
    +    kept.append(hidden[:, 0].copy())  # here
    """,
    ),
    "a traceback": (
        [edit("DROP_TRACEBACK")],
        """
     try:
         step()
     except ValueError as error:
    -    errors.append(error)  # here
    +    errors.append(error.with_traceback(None))  # here
    """,
    ),
    "a cache": (
        [edit("BOUND_CACHE", "mask", new=8)],
        """
     import functools
     import tensorflow as tf
    -@functools.cache
    +@functools.lru_cache(maxsize=8)
     def mask(n):
         return tf.linalg.band_part(tf.ones([n, n], tf.float32), -1, 0)  # here
    """,
    ),
    "a figure": (
        [edit("CLOSE_FIGURE")],
        """
     import matplotlib.pyplot as plt
     def draw():
         figure, axes = plt.subplots()  # here
         figure.savefig("loss.png")
    +    plt.close(figure)
    """,
    ),
    "garbage": (
        [edit("COLLECT")],
        """
     import keras
    +import gc
     def build():
         for width in widths:
             add(Dense(width))  # here
     for trial in trials:
    +    gc.collect()
         build().fit(x)
    """,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_smallest_change(tmp_path, name):
    edits, case = CASES[name]
    before, after = sides(case)
    assert patched(tmp_path, {"train.py": before}, *edits)["train.py"].decode() == after.decode()


def test_every_edit_has_an_editor():
    assert set(editors.EDITORS) == set(EditKind)


UNEXPECTED = {
    "the size is in a file": (HALF, 'size = json.load(file)["size"]\nmodel.fit(x, batch_size=size)  # here'),
    "the constant says otherwise": (HALF, "SIZE = 128\nmodel.fit(x, batch_size=SIZE)  # here"),
    "the flag was given": (HALF, 'flags.DEFINE_integer("size", 64, "")\nmodel.fit(x, batch_size=FLAGS.size)  # here'),
    "two are on the line": (edit("BUFFER_SIZE", "shuffle", 9, 1), "a, b = a.shuffle(9), b.shuffle(9)  # here"),
    "the map has another reader": (
        edit("SHUFFLE_FIRST", old=1),
        "images = files.map(load)\ntrain = images.shuffle(9)  # here\ntest = images.take(3)",
    ),
    "the next step reads it": (edit("RELEASE"), "for x in data:\n    state = step(x, state)  # here"),
    "it is no Python": (HALF, "%%time\nmodel.fit(x, batch_size=64)  # here"),
    "it is too large": (HALF, "model.fit(x, batch_size=64)  # here\n" + "#\n" * 2**17),
}


@pytest.mark.parametrize("name", UNEXPECTED)
def test_no_patch_where_the_code_is_not_as_expected(tmp_path, name):
    wanted, source = UNEXPECTED[name]
    assert patched(tmp_path, {"train.py": source.encode()}, wanted, command="train.py --size=64") is None


def make_block(body, signature="x", prefix="", suffix=""):
    return (
        f"import keras, numpy as np, tensorflow as tf\n{prefix}\nclass Block(keras.Layer):\n"
        f"    def __init__(self): self.dense = keras.layers.Dense(8)\n    def call(self, {signature}):\n"
        f"{textwrap.indent(body, ' ' * 8)}\nBlock()  # here\n{suffix}"
    )


def make_cache(body, prefix=""):
    return f"import functools, tensorflow as tf\n{prefix}\n@functools.cache\ndef get(n):\n    {body}  # here"


LOOP = "for x in data:\n    y = step(x)  # here\n"
FIGURE = "import matplotlib.pyplot as plt\nfor x in data:\n    plt.figure()  # here\n    plt.savefig(x)\n"
TAPE = "with tf.GradientTape() as tape:\n    y = model(x)\n"
MAPPED = "images = files.map(load)\ntrain = images.shuffle(9)  # here\n"
# For each edit, a source that gets a patch, and similar ones for which the patch's label would be false.
PROOFS = {
    "release": (
        edit("RELEASE"),
        LOOP,
        f"{LOOP}def report(): return y",
        f"{LOOP}    later = (y for _ in data)",
        f"{LOOP}    log(locals())",
        f"try:\n{textwrap.indent(LOOP, '    ')}finally:\n    save(y)",
        f"with suppress(StopIteration):\n{textwrap.indent(LOOP, '    ')}save(y)",
        "for x in data:\n    with suppress(ValueError):\n        y = step(x)  # here\n    log(y)",
        "for x in data:\n    if x:\n        y = step(x)  # here\n    log(y)",
        "for x in data:\n    match x:\n        case 1:\n            y = step(x)  # here\n    log(y)",
        f"def train():\n    global y\n{textwrap.indent(LOOP, '    ')}",
    ),
    "recompute": (
        edit("RECOMPUTE_CLASS", "Block"),
        make_block("return self.dense(x)", suffix=f"{TAPE}tape.gradient(y, weights)"),
        make_block("return self.dense(x) * np.random.rand()"),
        make_block("return self.dense(x) * tf.random.uniform([])"),
        make_block("return self.dense(x) * noise()", prefix="def noise(): return 1"),
        make_block("return self.dense(x) * rate", prefix="rate = 1", suffix="rate = 2"),
        make_block("return tf.tanh(x)", suffix="tf = other"),
        make_block("self.add_loss(x)\nreturn x"),
        make_block("y = self.add_loss(x)\nreturn y"),
        make_block("self.last = x\nreturn x"),
        make_block("unused = self.dense(x)\nreturn x"),
        make_block("if x > 0:\n    return x\nreturn -x"),
        make_block("return self.dense(x)", signature="x, mask=None"),
        make_block("return self.dense(x)", suffix=f"{TAPE}tape.gradient(y, x)\nmodel.fit(x)"),
        make_block("return self.dense(x)", suffix=f"{TAPE}update(weights)\ntape.gradient(y, x)"),
        make_block("return self.dense(x)", suffix=f"{TAPE}tape.gradient(y, x)\n" * 2),
        make_block("return self.dense(x)", suffix="tf.gradients(y, x)"),
    ),
    "cache": (
        edit("BOUND_CACHE", "get", new=8),
        make_cache("return tf.ones([n])"),
        make_cache("return tf.random.normal([n])"),
        make_cache("return tf.Variable(tf.ones([n]))"),
        make_cache("return tf.constant(table[n])", "table = [1]"),
        make_cache("return numpy.ones(n)", "import numpy"),
    ),
    "view": (
        edit("COPY_VIEW"),
        "out = y.numpy()\nkept.append(out[:2])  # here",
        "out = y.numpy()\nkept.append(out[:2])  # here\nout /= 2",
        "out = y.numpy()\nkept.append(out[:2])  # here\nfill(out)",
        "out = get_buffer()\nkept.append(out[:2])  # here",
    ),
    "traceback": (
        edit("DROP_TRACEBACK"),
        "try: step()\nexcept OSError as e:\n    kept.append(e)  # here",
        "try: step()\nexcept OSError as e:\n    kept.append(e)  # here\nprint(kept[0].__traceback__)",
        "try: step()\nexcept OSError as e:\n    e = str(e)\n    kept.append(e)  # here",
    ),
    "figure": (edit("CLOSE_FIGURE"), FIGURE, f"{FIGURE}plt.show()", FIGURE.replace("figure()", "figure(1)")),
    "collect": (edit("COLLECT"), f"import os\n{LOOP}", f"import os\ngc = 3\n{LOOP}"),
    "shuffle": (
        edit("SHUFFLE_FIRST", old=1),
        MAPPED,
        f"def validate(): return images.take(3)\n{MAPPED}",
        MAPPED.replace("\n", "\nset_seed(1)\n", 1),
        MAPPED.replace("(9)", "(9, seed=draw())"),
        MAPPED.replace("load", "make_loader()"),
    ),
    "buffer": (edit("BUFFER_SIZE", "prefetch", 9, 2), "a.prefetch(len(b))  # here", "a.prefetch(draw())  # here"),
    "batch": (
        HALF,
        "import keras\nSIZE = 64\nkeras.layers.Dense(64)\nx = rand(8, 64)\nmodel.fit(x, batch_size=SIZE)  # here",
        "import keras\nSIZE = 64\nkeras.layers.Dense(SIZE)\nmodel.fit(x, batch_size=SIZE)  # here",
        "import keras\nkeras.Input([3], batch_size=64)\nmodel.fit(x, batch_size=64)  # here",
        "y = reshape(x, (64, -1))\nmodel.fit(x, batch_size=64)  # here",
        "count = 64\nloss = total / count\ndata.batch(64)  # here",
        "data.window(64).flat_map(lambda window: window.batch(64))  # here",
    ),
    "optimizer": (
        edit("ACCUMULATE", "Adam", new=2),
        "from keras.optimizers import Adam\nAdam()  # here",
        "from mine import Adam\nAdam()  # here",
    ),
}


@pytest.mark.parametrize("name", PROOFS)
def test_patch_requires_proof_of_its_label(tmp_path, name):
    requested_edit, provable_source, *unprovable_sources = PROOFS[name]
    assert patched(tmp_path, {"train.py": provable_source.encode()}, requested_edit)
    for source in unprovable_sources:
        compile(source, "train.py", "exec")
        assert patched(tmp_path, {"train.py": source.encode()}, requested_edit) is None, source


def test_global_that_another_module_imports_is_not_released(tmp_path):
    files = {"train.py": f"import report\n{LOOP}".encode(), "report.py": b"def show():\n    from train import y\n"}
    assert patched(tmp_path, files, edit("RELEASE")) is None


@pytest.mark.parametrize(
    ("requested_edit", "source", "expected_names"),
    [
        (edit("RELEASE"), LOOP, {"train.py"}),
        (edit("BATCH_VARIABLE", old=64, new=32), f"batch_size = 64\n{LOOP}", {"train.py"}),
        (HALF, "args = Options(batch_size=64)\ndata.batch(args.batch_size)  # here", {"train.py"}),
        (HALF, "import config\ndata.batch(config.batch_size)  # here", {"train.py", "config.py"}),
        (edit("RECOMPUTE_CLASS", "Block"), make_block("return self.dense(x)"), {"train.py"}),
    ],
)
def test_only_files_that_an_edit_needs_are_parsed(tmp_path, monkeypatch, requested_edit, source, expected_names):
    module = "import os\ndef call(values, batch_size=64): return values[:batch_size], 'float32'  # {}\n"
    modules = {f"module_{index}.py": module.format(index).encode() for index in range(100)}
    imports = "".join(f"import module_{index}\n" for index in range(100))
    files = {"train.py": (imports + source).encode(), "config.py": b"batch_size = 64\n", **modules}
    parsed_texts, parse_tree, parse_ast = set(), source_file._tree_of, ast.parse
    with monkeypatch.context() as patcher:
        patcher.setattr(source_file, "_tree_of", lambda text: parsed_texts.add(text) or parse_tree(text))
        patcher.setattr(ast, "parse", lambda text, **options: parsed_texts.add(text) or parse_ast(text, **options))
        result = patched(tmp_path, files, requested_edit)
    assert result
    assert {name for name, text in files.items() if text in parsed_texts} == expected_names


def test_a_constant_in_a_module_that_never_allocates(tmp_path):
    files = {"train.py": b"import config\ndata.batch(config.SIZE)  # here\n", "config.py": b"SIZE = 64\n"}
    assert patched(tmp_path, files, HALF) == {**files, "config.py": b"SIZE = 32\n"}


def test_keras_2_gets_its_own_api(tmp_path):
    before, after = sides("""
     import tensorflow as tf
    +
    +# With it, a graph may update a weight before a recomputed block has read it.
    +tf.config.optimizer.set_experimental_options({"dependency_optimization": False})
     class Block(tf.keras.layers.Layer):
         def call(self, x):
    +        return tf.recompute_grad(self._call)(x)
    +
    +    def _call(self, x):
             return x
     Block().compile("adam")  # here
    """)
    files, keras = {"train.py": before}, "tf_keras 2.22.0"
    assert patched(tmp_path, files, edit("RECOMPUTE_CLASS", "Block"), keras=keras) == {"train.py": after}
    assert patched(tmp_path, files, edit("ACCUMULATE", "Adam", new=2), keras=keras) is None


SAVED_AS = {
    "CRLF and tabs": lambda text: text.replace("    ", "\t").replace("\n", "\r\n").encode(),
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("name", ["train.py", "my train.py", 'a"b\u00e9.py'])
@pytest.mark.parametrize("variant", SAVED_AS)
def test_a_file_stays_as_it_was_saved(tmp_path, variant, name):
    before = "for x in data:  # d\u00e9j\u00e0\n    y = step(x)  # here\n"
    after = before.replace("    y", "    y = None\n    y")
    save = SAVED_AS[variant]
    assert patched(tmp_path, {name: save(before)}, edit("RELEASE")) == {name: save(after)}
