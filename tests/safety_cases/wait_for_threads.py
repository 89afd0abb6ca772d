"""Waits for its worker threads with the common `active_count()` idiom."""

import threading
import time

import tensorflow as tf

print(float(tf.reduce_sum(tf.ones([64, 64]))))
threading.Thread(target=time.sleep, args=(0.2,)).start()
deadline = time.monotonic() + 10
while threading.active_count() > 1:
    if time.monotonic() > deadline:
        raise SystemExit(f"timeout after 10 s: {[thread.name for thread in threading.enumerate()]}")
    time.sleep(0.05)
print("all threads ended")
