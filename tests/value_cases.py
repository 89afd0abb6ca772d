"""Ops that need a value from the card. Prints the line, the name and the result of each, as JSON.

`given(x)` is x after an op whose inputs came from the host. With --computed it went through a product too, which the
simulation does not run. Each case stands on one line, so that a doubt can be matched to it.
"""

import json
import sys

import numpy as np
import tensorflow as tf

ids = np.arange(1000) % 400
scores = np.linspace(0.1, 1, 1000, dtype="float32")
boxes = np.float32([[at, at, at + 1, at + 1] for at in range(1000)])
parts, lengths, rows = np.int32(ids % 2), np.full(100, 10), np.sort(ids)
tokens, wide = ids[:640].reshape(64, 10) + 1, np.ones((70, 2048), "float32")
loop, graph = tf.while_loop, tf.function


def given(value):
    value = tf.constant(value)
    if "--computed" in sys.argv:
        product = tf.reshape(tf.cast(value, tf.float32), [-1, 1]) @ tf.ones([1, 1])
        return tf.cast(tf.reshape(product, value.shape), value.dtype)
    return tf.maximum(value, value)


def xla(function):
    return tf.function(function, jit_compile=True)


def on_cpu(function, value):
    with tf.device("CPU"):
        return function(value)


def after_adding(change):
    counter = tf.Variable(5, dtype=tf.int64)
    counter.assign_add(change)
    return counter


def ones_after_sevens():
    for _ in range(50):
        del [tf.constant(np.full(64, 7.0)) + 0 for _ in range(8)][:]
        yield float(tf.ones([64], tf.float64).numpy()[0])


def fit(data, *layers, scaled=False, jit=False):
    adam = tf.keras.optimizers.Adam()
    model = tf.keras.Sequential([*layers, tf.keras.layers.Flatten(), tf.keras.layers.Dense(1)])
    model.compile(tf.keras.mixed_precision.LossScaleOptimizer(adam) if scaled else adam, "mse", jit_compile=jit)
    return model.fit(data, np.zeros((len(data), 1), "float32"), batch_size=32, verbose=0).epoch


def fit_old_embedding():
    import tf_keras

    model = tf_keras.Sequential([tf_keras.layers.Embedding(50_000, 64), tf_keras.layers.GlobalAveragePooling1D()])
    model.compile(tf_keras.optimizers.legacy.Adam(), "mse")
    return model.fit(np.arange(51_200).reshape(512, 100) % 50_000, np.zeros([512, 64]), batch_size=512, verbose=0).epoch


def embedding(**options):
    return tf.keras.layers.Embedding(50_000, 64, **options)


# fmt: off
# ruff: noqa: E501
OPS = {
    "host value read back": (lambda: tf.identity(tf.constant([1.0, 2.0])).numpy().tolist(), [1, 2]),
    "address reuse": (lambda: sorted(set(ones_after_sevens())), [1]),
    "variable changed in place": (lambda: tf.zeros([int(after_adding(given(np.int64(1))))]).shape, [6]),
    "int32 shape arithmetic": (lambda: tf.zeros(tf.shape(given(scores)) * 2).shape, [2000]),
    "int64 shape arithmetic": (lambda: tf.zeros(tf.shape(given(scores), tf.int64) * 2).shape, [2000]),
    "float shape arithmetic": (lambda: tf.zeros([tf.cast(given(1000.0) * 0.5, tf.int32)]).shape, [500]),
    "product of a shape": (lambda: tf.reshape(given(boxes), [tf.reduce_prod(tf.shape(boxes))]).shape, [4000]),
    "where": (lambda: tf.where(given(scores) > 0.5).shape, [555, 1]),
    "where on the cpu, host input": (lambda: on_cpu(lambda x: tf.where(tf.constant(x) > 0.5), scores).shape, [555, 1]),
    "where on the cpu, card input": (lambda: on_cpu(lambda x: tf.where(x > 0.5), given(scores)).shape, [555, 1]),
    "where in a graph": (lambda: graph(lambda x: tf.where(x > 0.5))(given(scores)).shape, [555, 1]),
    "where, xla": (lambda: xla(lambda x: tf.where(x > 0.5))(given(scores)).shape, [555, 1]),
    "boolean_mask": (lambda: tf.boolean_mask(given(boxes), scores > 0.5).shape, [555, 4]),
    "unique": (lambda: tf.unique(given(ids)).y.shape, [400]),
    "unique on the cpu": (lambda: on_cpu(lambda x: tf.unique(x), given(ids)).y.shape, [400]),
    "nms": (lambda: tf.image.non_max_suppression(given(boxes), given(scores), 100).shape, [100]),
    "dynamic_stitch": (lambda: tf.dynamic_stitch([[0, 2], [1]], [[4, 6], [5]]).numpy().tolist(), [4, 5, 6]),
    "dynamic_partition": (lambda: tf.dynamic_partition(given(scores), parts, 2)[1].shape, [500]),
    "sparse_segment_sum": (lambda: tf.sparse.segment_sum(given(boxes), ids, rows).shape, [400, 4]),
    "sparse_segment_sum, card ids": (lambda: tf.sparse.segment_sum(given(boxes), ids, given(rows)).shape, [400, 4]),
    "segment_sum, card ids": (lambda: tf.math.segment_sum(given(boxes), given(rows)).shape, [400, 4]),
    "sequence_mask": (lambda: tf.sequence_mask(given(ids)).shape, [1000, 399]),
    "repeat": (lambda: tf.repeat(given(scores), ids % 3).shape, [997]),
    "ragged to_tensor": (lambda: tf.RaggedTensor.from_row_lengths(given(scores), lengths).to_tensor().shape, [100, 10]),
    "while on a float": (lambda: int(graph(lambda x: loop(lambda x, n: x > 1.0, lambda x, n: (x / 2, n + 1), [x, 0])[1])(given(1000.0))), 10),
    "while on a negated float": (lambda: int(graph(lambda x: loop(lambda x, n: ~(x < 1.0), lambda x, n: (x / 2, n + 1), [x, 0], maximum_iterations=50)[1])(given(1000.0))), 10),
    "while on a float, xla": (lambda: int(xla(lambda x: loop(lambda x, n: x > 1.0, lambda x, n: (x / 2, n + 1), [x, 0])[1])(given(1000.0))), 10),
    "while on a shape": (lambda: int(graph(lambda x: loop(lambda x, n: n < tf.size(x), lambda x, n: (x * 2, n + 1), [x, 0])[1])(given(scores))), 1000),
    "cond in a graph": (lambda: graph(lambda x: tf.cond(x > 1.0, lambda: tf.zeros([7]), lambda: tf.zeros([3])))(given(2.0)).shape, [7]),
    "if in python": (lambda: 7 if given(2.0) > 1 else 3, 7),
    "size through python": (lambda: tf.zeros([int(tf.reduce_sum(given(parts)))]).shape, [500]),
    "assert_positive": (lambda: tf.debugging.assert_positive(given(scores)), None),
    "assert in a function": (lambda: graph(lambda x: [tf.debugging.assert_positive(x), x][1])(given(scores)).shape, [1000]),
    "check_numerics": (lambda: tf.debugging.check_numerics(given(scores), "x").shape, [1000]),
    "is_finite": (lambda: bool(tf.reduce_all(tf.math.is_finite(given(np.ones(2**21, "float32"))))), True),
    "linalg.inv": (lambda: tf.linalg.inv(given(np.eye(64, dtype="float32"))).shape, [64, 64]),
    "linalg.solve": (lambda: tf.linalg.solve(given(np.eye(4, dtype="float32")), given(boxes[:4])).shape, [4, 4]),
    "crop_and_resize": (lambda: tf.image.crop_and_resize(given(np.ones([1, 8, 8, 3], "float32")), boxes[:2], [0, 0], [4, 4]).shape, [2, 4, 4, 3]),
    "random crop": (lambda: tf.keras.layers.RandomCrop(4, 4)(given(np.ones([1, 8, 8, 3], "float32")), training=True).shape, [1, 4, 4, 3]),
    "sparse to_dense": (lambda: tf.sparse.to_dense(tf.sparse.from_dense(tf.eye(4))).shape, [4, 4]),
    "fft": (lambda: tf.signal.rfft(given(scores)).shape, [501]),
}
FITS = {
    "dense": (lambda: fit(wide, tf.keras.layers.Dense(2048)), [0]),
    "embedding": (lambda: fit(tokens, embedding()), [0]),
    "embedding, xla": (lambda: fit(tokens, embedding(), jit=True), [0]),
    "masked lstm": (lambda: fit(tokens, embedding(mask_zero=True), tf.keras.layers.LSTM(64)), [0]),
    "loss scale": (lambda: fit(wide, tf.keras.layers.Dense(2048), scaled=True), [0]),
    "loss scale, xla": (lambda: fit(wide, tf.keras.layers.Dense(2048), scaled=True, jit=True), [0]),
    "tf-keras embedding": (lambda: fit_old_embedding(), [0]),
}
# fmt: on

results = []
for name, (case, truth) in (FITS if "--fits" in sys.argv else OPS).items():
    result = case()
    result = result.as_list() if isinstance(result, tf.TensorShape) else result
    results.append({"line": case.__code__.co_firstlineno, "name": name, "result": result, "truth": truth})
print(json.dumps(results))
