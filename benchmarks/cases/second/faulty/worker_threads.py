"""Each round's thread fills a list of small tensors, keeps the last, and lives on."""
import threading

import tensorflow as tf

kept, finished = [], threading.Event()


def work(done):
    rows = [tf.fill([12000], 1.0) for _ in range(2500)]  # culprit
    kept.append(rows[-1])
    del rows
    done.set()
    finished.wait()


for _ in range(7):
    done = threading.Event()
    threading.Thread(target=work, args=[done]).start()
    done.wait()
finished.set()
