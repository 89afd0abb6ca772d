"""The guide's API on a real GPU, against TensorFlow's own counter."""

import time

import tensorflow as tf

from tfmemprof import MemoryTracker, TensorFlowProfiler, TFMemoryProfiler

profiler = TensorFlowProfiler(device="/GPU:0")
with profiler.profile_context("spike"):
    tf.fill([48, 1024, 1024], 1.0)
print("peak_mb", profiler.get_results().peak_memory_mb, tf.config.experimental.get_memory_info("GPU:0"))
print(TFMemoryProfiler(device="/GPU:0").capture_snapshot("snapshot"))
with TFMemoryProfiler() as timed:
    matrix = tf.random.normal([8192, 8192])
    (matrix @ matrix)[0, 0].numpy()
    start = time.perf_counter()
    with timed.profile_context("matmuls"):
        for _ in range(200):
            product = matrix @ matrix
    product[0, 0].numpy()
    print("synchronized seconds", time.perf_counter() - start, timed.get_results().function_profiles)
    print(timed.capture_snapshot("busy"))
tracker = MemoryTracker(sampling_interval=0.1, device="/GPU:0")
tracker.start_tracking()
print("current_mb", tracker.get_current_memory(), tf.config.experimental.get_memory_info("GPU:0"))
tracker.stop_tracking()
