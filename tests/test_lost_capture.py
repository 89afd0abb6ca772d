"""Whatever happens to the capture, the job goes on, and a SIGBUS of its own is still its own."""

import signal
import sys

import pytest

# Events come from `record_sample`, which needs no TensorFlow.
PRELUDE = """
import ctypes, faulthandler, mmap, os, shutil, signal, sys, threading, time
import tfmemprof
from tfmemprof import _core

def start():
    if "plain" not in sys.argv:
        tfmemprof.record("job.tfmem")
def work(events=20_000):
    for n in range(events):
        _core.record_sample("test", "/CPU:0", n)
def on_thread(function):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()
def block():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
def empty():
    os.truncate("job.tfmem", 0)
def write(name):
    with open(name, "w") as file:
        file.write("mine")
def fault():
    with open("mine", "w+b") as file:
        file.truncate(4096)
        pages = mmap.mmap(file.fileno(), 4096)
        file.truncate(0)
    pages[0] = 1
"""


def launch(job, how, source, **options):
    job.write(PRELUDE + source)
    return job.run(**options) if how == "run" else job.python(**options)


def assert_unharmed(done):
    assert (done.returncode, done.stdout) == (3, "finished\n"), done.stderr
    assert (done.stderr.count("the program goes on"), "Fatal" in done.stderr) == (1, False), done.stderr


FINISH = "\nprint('finished'); sys.exit(3)"
MISHAPS = {
    "emptied": "empty()",
    "copied and emptied": "shutil.copy('job.tfmem', 'old'); empty()",
    "overwritten": "write('job.tfmem')",
    "removed": "os.remove('job.tfmem')",
    "replaced": "write('new'); os.replace('new', 'job.tfmem')",
}


@pytest.mark.parametrize("how", ["run", "record"])
@pytest.mark.parametrize("mishap", MISHAPS)
def test_the_job_outlives_its_capture(job, how, mishap):
    done = launch(job, how, f"start(); work(); {MISHAPS[mishap]}; work(100_000)" + FINISH)
    assert_unharmed(done)
    assert done.stderr.count("warning") == 1
    assert how == "record" or "no summary: job.tfmem was emptied, overwritten or removed" in done.stderr
    if mishap != "removed":
        assert job.capture.read_text() == ("" if "emptied" in mishap else "mine")


@pytest.mark.parametrize("mode", ["wb", "r+b"])
def test_a_large_file_written_over_the_capture_stays_intact(job, mode):
    overwrite = f"file = open('job.tfmem', '{mode}'); file.write(b'x' * 2**21); file.close()"
    assert_unharmed(launch(job, "run", f"start(); work(); {overwrite}; work(100_000)" + FINISH))
    assert job.capture.read_bytes().strip(b"x") == b""


@pytest.mark.slow
def test_tensor_events_do_not_reach_a_file_written_over_the_capture(job):
    source = """
import tensorflow as tf
def allocate():
    for _ in range(3000): tf.fill([64], 1.0)
allocate()
with open("job.tfmem", "wb") as file: file.write(b"x" * 2**22)
allocate()"""
    assert_unharmed(launch(job, "run", source + FINISH))
    assert job.capture.read_bytes().strip(b"x") == b""


def test_what_is_left_of_a_cut_capture_is_reported(job):
    done = launch(job, "run", "start(); work(); os.truncate('job.tfmem', 20_000); work()" + FINISH)
    assert_unharmed(done)
    summary = job.summary()
    assert (summary["exit_code"], summary["devices"][0]["peak_bytes"] > 100) == (3, True)
    assert "truncated" in summary["warnings"][0]


def test_a_hollow_reservation_keeps_what_came_before(job, thin_disk):
    done = launch(job, "run", "start(); work(200_000)" + FINISH, env=thin_disk)
    assert_unharmed(done)
    summary = job.summary()
    assert summary["devices"][0]["peak_bytes"] > 20_000
    (warning,) = summary["warnings"]
    assert "No space left" in warning


@pytest.mark.slow
def test_a_busy_job_is_folded_as_often_as_it_takes(job):
    job.write("""
        import tensorflow as tf
        body = lambda i, x: (i + 1, tf.sin(x) + x[::-1])
        step = tf.function(lambda x: tf.while_loop(lambda i, x: i < 60000, body, (0, x)))
        for _ in range(40):
            step(tf.ones(8))
    """)
    done = job.tfmemprof("run", "--max-size", "8MiB", "-o", "job.tfmem", "job.py")
    summary = job.summary()
    assert (done.returncode, summary["warnings"], summary["steps"]["count"]) == (0, [], 40)
    assert summary["folded_until_seconds"] > 0 and job.capture.stat().st_size <= 8 * 2**20


def test_a_capture_may_be_emptied_while_it_is_folded(job):
    job.write(
        PRELUDE
        + """
_core.start_heartbeat()
while os.path.getsize("job.tfmem") < 4 * 2**20 - 2**18: work(1000)
while not os.path.exists(f"job.tfmem.part{os.getpid()}"):
    # On a busy machine the capture would be full before the fold begins.
    if os.path.getsize("job.tfmem") < 6 * 2**20: work(20)
empty(); work(100_000); time.sleep(0.2)"""
        + FINISH
    )
    done = job.tfmemprof("run", "--max-size", "8MiB", "-o", "job.tfmem", "job.py")
    assert (done.returncode, done.stdout, done.stderr.count("warning") <= 1) == (3, "finished\n", True), done.stderr
    assert not list(job.folder.glob("*.part*"))


SETTINGS = {
    "faulthandler before": "faulthandler.enable(); start(); work()",
    "faulthandler after": "start(); work(); faulthandler.enable()",
    "faulthandler off again": "faulthandler.enable(); start(); work(); faulthandler.disable()",
    "default": "start(); work(); signal.signal(signal.SIGBUS, signal.SIG_DFL)",
    "ignored": "start(); work(); signal.signal(signal.SIGBUS, signal.SIG_IGN)",
    "blocked before": "block(); start(); work()",
    "blocked after": "faulthandler.enable(); start(); work(); block()",
    "handled": "start(); work(); signal.signal(signal.SIGBUS, lambda *_: print('handled'))",
    "native": "start(); ctypes.CDLL(None).signal(signal.SIGBUS, None); _core.start_heartbeat(); time.sleep(0.5)",
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_it_does_so_whatever_the_program_makes_of_sigbus(job, setting):
    assert_unharmed(launch(job, "record", f"{SETTINGS[setting]}; empty(); on_thread(work); work()" + FINISH))


NATIVE_CALLS = {
    "signal": "libc.signal(signal.SIGBUS, None)",
    "sigaction": "libc.sigaction(signal.SIGBUS, bytes(256), None)",
    "pthread_sigmask": "libc.pthread_sigmask(signal.SIG_BLOCK, bytes([255]) * 128, None)",
    "sigprocmask": "libc.sigprocmask(signal.SIG_SETMASK, bytes([255]) * 128, None)",
}


@pytest.mark.parametrize("how", ["run", "record"])
@pytest.mark.parametrize("call", NATIVE_CALLS)
def test_the_job_survives_a_truncation_right_after_native_code_changed_sigbus(job, how, call):
    source = f"start(); libc = ctypes.CDLL(None); work(); {NATIVE_CALLS[call]}; empty(); work()"
    assert_unharmed(launch(job, how, source + FINISH))


@pytest.mark.parametrize("function", ["reset_sigbus", "block_sigbus"])
@pytest.mark.parametrize("setup", ["start(); function = load()", "function = load(); start()"])
def test_a_librarys_changes_to_sigbus_are_noticed_without_preloading(job, signal_library, setup, function):
    source = f"load = lambda: ctypes.CDLL({signal_library!r}).{function}; {setup}; work(); function(); empty(); work()"
    assert_unharmed(launch(job, "record", source + FINISH))


@pytest.mark.parametrize("how", ["run", "record"])
def test_the_programs_own_sigbus_reaches_a_native_handler(job, how):
    source = "start(); libc = ctypes.CDLL(None); work(); libc.signal(signal.SIGBUS, libc._exit); fault()"
    assert launch(job, how, source).returncode == signal.SIGBUS


def test_our_own_thread_may_meet_the_fault(job):
    source = "start(); _core.start_heartbeat(); empty(); kept = b'x' * 2**25; time.sleep(1)"
    assert_unharmed(launch(job, "record", source + FINISH, env={"PYTHONFAULTHANDLER": "1"}))


OWN = {
    "fault": "fault()",
    "sent": "os.kill(os.getpid(), signal.SIGBUS); work(); print(signal.sigpending(), signal.pthread_sigmask(0, []))",
}


@pytest.mark.parametrize(
    ("setting", "cause"),
    # Python's own handler returns to a fault for ever.
    [(s, c) for s in SETTINGS for c in OWN if (s, c) != ("handled", "fault") and s != "native"],
)
def test_a_sigbus_of_the_programs_is_as_in_plain_python(job, setting, cause):
    job.write(f"{PRELUDE}{SETTINGS[setting]}; print(signal.getsignal(signal.SIGBUS) in (0, 1)); {OWN[cause]}")
    plain, ours = (job.call([sys.executable, "-u", "job.py", *words]) for words in (["plain"], []))
    assert cause == "sent" or plain.returncode == -signal.SIGBUS
    assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout)
    assert ours.stderr.splitlines()[:1] == plain.stderr.splitlines()[:1]


@pytest.mark.slow
def test_tensorflows_threads_may_have_every_signal_blocked(job):
    source = """
block()
import tensorflow as tf
faulthandler.enable()
loop = tf.function(lambda: tf.while_loop(lambda i, y: i < 2000, lambda i, y: (i + 1, y[::-1]), (0, tf.ones([99_999]))))
loop(); empty(); loop()"""
    assert_unharmed(launch(job, "run", source + FINISH))
