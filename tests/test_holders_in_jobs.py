"""The holders that a recorded job's searches come to."""

import signal

import pytest


def leak_of(summary):
    (leak,) = [finding for finding in summary["findings"] if finding["verdict"] == "leak"]
    return leak["evidence"]["holder"], leak["evidence"]["holder_links"], leak["line"]


def test_a_killed_job_whose_main_thread_only_waits_has_its_holder_and_storing_line(job):
    job.write("""
        import os, threading, time
        import tensorflow as tf

        def train():
            '''Not this: history["logits"].append(x)'''
            history = {"logits": [], "steps": []}
            for step in range(400):
                logits = tf.fill([256, 256], 1.0)
                history['steps'] += [step]  # Nor this: history["logits"].append(x)
                history.setdefault('logits', []).append(  # stores
                    logits)
                time.sleep(0.005)
            os.kill(os.getpid(), 9)

        worker = threading.Thread(target=train)
        worker.start()
        worker.join()
    """)
    assert job.run().returncode == -signal.SIGKILL
    assert leak_of(job.summary()) == ('history["logits"]', "thread, frame local, item, item", job.line("stores"))


@pytest.mark.slow
def test_variables_are_found_unseen_by_a_profiler_and_across_a_fork(job):
    summary = job.profile("""
        import json, os, sys, time
        import tensorflow as tf

        kept, seen = [], set()
        for step in range(200):
            variable = tf.Variable(tf.zeros([256, 256]))
            kept.append(variable)  # stores
            sys.setprofile(lambda frame, *_: seen.add(frame.f_code.co_filename))
            time.sleep(0.008)
            sys.setprofile(None)
            if step % 40 == 0:
                os.waitpid(os.fork() or os._exit(0), 0)
        print(json.dumps(sorted(seen - {__file__})))
    """)
    assert job.printed() == []
    assert leak_of(summary) == ("kept", "global, item, attribute", job.line("stores"))


@pytest.mark.slow
def test_weights_that_each_have_a_layer_of_their_own_make_one_pile(job):
    summary = job.profile("""
        import time
        import tensorflow as tf

        class Wide(tf.Module):
            def __init__(self):
                super().__init__()
                self.kernel = tf.Variable(tf.zeros([1024, 1024]))

        kept = {}
        for number in range(60):
            model = Wide()
            model.kernel.assign_add(tf.ones([1024, 1024]))
            kept[number] = model  # stores
            time.sleep(0.02)
    """)
    assert leak_of(summary) == ("kept", "global, item, attribute, attribute", job.line("stores"))
    assert summary["findings"][0]["description"].startswith("60 tensors (float32 [1024,1024] from Variable")


@pytest.mark.slow
def test_the_summary_says_when_the_search_gave_up(job):
    summary = job.profile("""
        import queue, time
        import tensorflow as tf

        corpus = [[] for _ in range(500_000)]
        queue.__hidden__ = []
        for step in range(150):
            queue.__hidden__.append(tf.fill([256, 256], 1.0))
            time.sleep(0.008)
    """)
    holders = summary["capabilities"]["holders"]
    assert not holders["on"] and holders["reason"].startswith("the search gave up after")


# One job has them all, as its start takes longer than they do. Each is in a function, whose frame is gone by the end.
_PILES = """
    import array, collections, functools, io, json, logging.handlers, sys, time, zlib
    from concurrent.futures import ThreadPoolExecutor
    import numpy as np
    import tensorflow as tf
    from tfmemprof import _core

    def steps(holders=1):
        '''A second's worth, and more where searches are slow to come.'''
        lines = {line for _, _, line in sys._getframe(1).f_code.co_lines()}
        for step in range(400):
            if step >= 50 and len(lines & {each.made_at for each in _core.logged_holders() if each.links}) >= holders:
                return
            yield step
            time.sleep(0.02)
        raise TimeoutError

    def dicts():
        log = []
        for step in steps():
            log.extend({"step": step, "at": at} for at in range(1500))  # dicts

    def strings():
        seen = {}
        for step in steps():
            for at in range(2000):
                text = f"{step} {at}" * 30  # strings
                seen[step * 2000 + at] = text  # stores strings

    def buffers():
        kept = collections.deque(maxlen=500)
        for step in steps():
            kept.append(array.array("b", [0]) * 2**20)  # buffers

    def slots():
        table = []
        for step in steps():
            table.extend([None] * 100_000)  # slots

    def compressors():
        streams = []
        for step in steps():
            streams.append(zlib.compressobj(memLevel=9))  # compressors

    def records():
        logging.getLogger("job").addHandler(logging.handlers.BufferingHandler(10**6))
        for step in steps():
            logging.getLogger("job").warning("x" * (2**18 + step))  # records

    def transcripts():
        log = logging.Logger("scores")
        for step in steps():
            log.addHandler(logging.StreamHandler(io.StringIO()))  # stores transcripts
            log.warning("x" * (2**15 + step))  # transcripts

    def futures():
        with ThreadPoolExecutor(1) as pool:
            jobs = {pool.submit(tile, size): size for size in [2**20 + 1] * 80}  # stores futures
            pool.shutdown()
            _core.update_holders()

    def tile(size):
        return np.ones(size, np.uint8)  # futures

    def peaks():
        first = np.empty(101 * 2**20, np.uint8)  # first
        second = np.empty(101 * 2**20, np.uint8)[1:]  # second
        third = tf.fill([101, 2**18], 1.0)  # third
        text = bytes(102 * 2**20)  # text
        list(steps(holders=4))

    def few():
        snapshots = []
        for _ in range(3):
            snapshots.append(tf.fill([24, 2**18], 1.0))  # few
        list(steps())
        # The first search may have come while the third was being filled.
        _core.update_holders()

    @functools.lru_cache(maxsize=40)
    def render(key):
        time.sleep(0.02)
        return bytes(2**20)  # cache

    def cache():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(render, range(50)))

    for pile in (dicts, strings, buffers, slots, compressors, records, transcripts, futures, peaks, few, cache):
        pile()
    late = [np.empty(2**20, np.uint8) for _ in range(30)]  # late
    _core.update_holders()
    print(json.dumps([
        [found.made_at, found.stored_at, found.path, found.detail, max(link.bound for link in found.links), found.count]
        for found in _core.logged_holders() if found.links]))
"""


def test_every_kind_of_pile_and_peak_has_its_holder(job):
    job.profile(_PILES)
    found = {made_at: rest for made_at, *rest in job.printed()}
    expected = {
        "dicts": ["log", "list dict", 0],
        "strings": ["seen", "dict str", 0],
        "buffers": ["kept", "deque array", 500],
        "slots": ["table", "list NoneType", 0],
        "compressors": ["streams", "list Compress", 0],
        "records": ['logging.Logger.manager.loggerDict["job"].handlers[0].buffer', "list LogRecord", 0],
        "transcripts": ["log.handlers", "list StreamHandler", 0],
        "futures": ["jobs", "dict array", 0],
        "first": ["first", "name array", 0],
        "second": ["second", "name array", 0],
        "third": ["third", "name tensor", 0],
        "text": ["text", "name bytes", 0],
        "few": ["snapshots", "list tensor", 0],
        "cache": ["render", "cache bytes", 40],
        "late": ["late", "list array", 0],
    }
    assert {marker: found.get(job.line(marker), [])[1:4] for marker in expected} == expected
    for marker in ("strings", "transcripts", "futures"):
        assert found[job.line(marker)][0] == job.line(f"stores {marker}")
    assert [found[job.line(marker)][-1] for marker in ("first", "few", "cache", "late")] == [1, 3, 40, 30]


def test_retained_sets_of_equal_sizes_each_get_their_own_holder(job):
    summary = job.profile("""
        import time
        import numpy as np
        import tensorflow as tf

        many_tensors, few_tensors, many_arrays, few_arrays = [], [], [], []
        for step in range(300):
            many_tensors.append(tf.fill([256, 256], 1.0))  # many_tensors
            many_arrays.append(np.ones(50_000))  # many_arrays
            if step % 3 == 0:
                few_tensors.append(tf.fill([256, 256], 2.0))  # few_tensors
                few_arrays.append(np.full(50_000, 2.0))  # few_arrays
            time.sleep(0.004)
    """)
    holders = {leak["evidence"]["holder"]: leak["line"] for leak in summary["findings"] if leak["is_leak"]}
    assert holders == {name: job.line(name) for name in ("many_tensors", "few_tensors", "many_arrays", "few_arrays")}
