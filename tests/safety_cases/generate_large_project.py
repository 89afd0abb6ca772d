"""Generates a project of 100 modules (about 600 lines each) and a training script that imports them.

Usage: python generate_large_project.py OUTPUT_DIRECTORY
       cd OUTPUT_DIRECTORY && tfmemprof run -o run.tfmem train.py && time tfmemprof summary run.tfmem
Expected: `summary` takes about as much CPU time as it does for a project of one file.
"""

import pathlib
import sys

MODULE_COUNT = 100
FUNCTION = """def compute_{index}(values, batch_size=None):
    total = sum(value * {index} for value in values[:batch_size])
    return {{'total': total, 'count': len(values)}}

"""
TRAIN_SCRIPT = """import tensorflow as tf
{imports}
weights = [tf.Variable(tf.random.normal([512, 512])) for _ in range(6)]
inputs = tf.random.normal([4000, 512])
for step in range(3):
    with tf.GradientTape() as tape:
        hidden = inputs
        for weight in weights:
            hidden = tf.tanh(hidden @ weight)
        loss = tf.reduce_sum(hidden)
    tape.gradient(loss, weights)
"""
output_directory = pathlib.Path(sys.argv[1])
output_directory.mkdir(parents=True, exist_ok=True)
for module_index in range(MODULE_COUNT):
    (output_directory / f"module_{module_index}.py").write_text(
        "".join(FUNCTION.format(index=index) for index in range(150))
    )
imports = "\n".join(f"import module_{module_index}" for module_index in range(MODULE_COUNT))
(output_directory / "train.py").write_text(TRAIN_SCRIPT.format(imports=imports))
