"""A dry run leaves every file as it was, by each mechanism."""

import json
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from dry_run.system import USER
from dry_run.workspace import HERE, Workspace, can, each_mechanism, on
from jobs import TFMEMPROF
from tfmemprof.launch import discovery
from tfmemprof.launch.confinement import landlock


@on("overlay", "user's overlay", "redirect", slow=["overlay alone", "user's redirect"])
def test_a_script_sees_its_own_writes_and_nobody_else_does(workspace):
    name = f"dry-run-{os.urandom(4).hex()}"
    check = "print(any(line.startswith('overlay ') and 'dry-run' in line for line in open('/proc/mounts')))"
    printed = workspace.run(f"{(HERE / 'writer.py').read_text()}    {check}", name)
    assert printed.split() == ["done", str("no-namespaces" not in workspace.traits)]
    workspace.assert_untouched()
    assert not any(os.path.exists(f"{folder}/{name}") for folder in ("/tmp", "/var/tmp", "/dev/shm"))


@each_mechanism
def test_calls_that_bypass_the_c_library_reach_no_file(workspace):
    workspace.run("""
        import ctypes, os
        call = ctypes.CDLL(None).syscall
        # open for truncating, truncate, rename, mkdir, unlink, chmod, chown, utime and setxattr
        for number, *rest in [(2, os.O_TRUNC), (76, 0), (82, b"new"), (90, 0), (92, 1, 1), (132, 0), (87,)]:
            call(number, b"kept", *rest)
            call(number, b"mode" if number != 82 else b"cut", *rest)
        call(83, b"folder", 0o777)
        call(188, b"owned", b"user.new", b"1", 1, 0)
    """)
    workspace.assert_untouched()


@on("overlay", slow=["user's overlay"])
def test_landlock_backs_the_overlay(workspace):
    if obstacle := landlock.obstacle():
        pytest.skip(obstacle)
    source = """
        import os, sys
        try:
            os.unlink("kept", dir_fd=int(sys.argv[1]))
        except PermissionError:
            print("refused")
    """
    folder = os.open(workspace.job, os.O_RDONLY)
    assert workspace.run(source, str(folder), pass_fds=[folder]) == "refused\n"
    os.close(folder)
    workspace.assert_untouched()


@on("overlay", "user's overlay", slow=["overlay alone", "redirect"])
def test_a_folder_with_a_mount_inside_is_covered(workspace):
    if not can("user", "true"):
        pytest.skip("only root can mount")
    (workspace.job / "disk").mkdir()
    workspace.traits += ",mount=disk"
    source = """
        import os
        os.system("echo new >> disk/data; echo new >> log.csv; rm -r runs; mv best disk; cat disk/data log.csv")
        print(os.path.exists("runs"), os.listdir("disk/best/a"))
    """
    printed = workspace.run(source, around=["sh", "-c", '"$@" && ls disk && cat disk/data', "sh"])
    assert printed == "old\nnew\nold\nnew\nFalse ['b']\ndata\nold\n"
    workspace.assert_untouched()


@on("user's overlay", "redirect", slow=["overlay"])
def test_the_job_is_the_same_process_as_ever(workspace, tmp_path_factory):
    output = tmp_path_factory.mktemp("output") / "output"
    source = """
        import os, signal, subprocess, sys
        print(os.getppid(), os.getuid(), os.getgid(), input(), os.getcwd(), sys.argv[1], flush=True)
        subprocess.run("echo again >> /dev/stdout; echo > /dev/null", shell=True, check=True)
        print(signal.pthread_sigmask(signal.SIG_BLOCK, []), "heap" in open("/proc/self/maps").read())
        sys.exit(7)
    """
    with output.open("a") as file:
        output.chmod(0o666)
        process = workspace.start(source, "x=/a b", stdout=file)
    errors = process.communicate("typed\n")[1]
    user = f"{USER} {USER}" if "user" in workspace.traits else f"{os.getuid()} {os.getgid()}"
    assert output.read_text() == f"{process.pid} {user} typed {workspace.job} x=/a b\nagain\nset() True\n", errors
    assert process.returncode == 7


_WAITS = """
    import os, sys
    os.system("echo new >> log.csv; rm -rf runs; head -c 1000000 /dev/zero > model.keras")
    print("ready", flush=True)
    sys.stdin.read()
"""


def open_cleanup_process(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    (cleanup_process,) = [
        child for child in children if b"clear_after_launcher_exit" in Path(f"/proc/{child}/cmdline").read_bytes()
    ]
    return os.pidfd_open(int(cleanup_process))


@each_mechanism
@pytest.mark.parametrize("victim", ["job", "run", "everything"])
def test_a_killed_dry_run_leaves_nothing(workspace, victim):
    # The simulated GPU adds a directory of links to the stub driver.
    with workspace.start(_WAITS, options=["--gpu", "t4"]) as process:
        assert process.stdout.readline() == "ready\n"
        assert any(path.stat().st_size == 1000000 for path in workspace.scratch.rglob("model.keras"))
        (notice,) = Path(discovery.folder()).glob(f"{process.pid}-*")
        cleanup_process = open_cleanup_process(process)
        if victim == "everything":
            signal.pidfd_send_signal(cleanup_process, signal.SIGKILL)
        os.killpg(process.pid, signal.SIGTERM if victim == "job" else signal.SIGKILL)
        assert process.wait() == (-signal.SIGTERM if victim == "job" else -signal.SIGKILL)
        assert select.select([cleanup_process], [], [], 60)[0]
        os.close(cleanup_process)
    if victim == "everything":
        assert os.listdir(workspace.scratch)
        (workspace.job / "job.tfmem").unlink()
        before = workspace.before
        workspace.run(_WAITS)
        workspace.before = before | {workspace.job / "job.py": workspace.before[workspace.job / "job.py"]}
    assert not notice.exists()
    workspace.assert_untouched()


def test_an_overlay_alone_covers_what_it_can_of_a_folder_with_a_mount_inside(tmp_path):
    if not can("user", "unshare", "-Urm", "true"):
        pytest.skip("only root can mount, and become another user")
    workspace = Workspace(tmp_path, "user,no-landlock,mount=doomed")
    process = workspace.start(
        "import os; os.system('echo new >> log.csv; rm -r runs/* doomed/*; cat log.csv; ls runs')"
    )
    printed, errors = process.communicate()
    assert printed == "old\nnew\n" and "writes may fail" in errors
    workspace.assert_untouched()


def test_with_neither_mechanism_the_job_does_not_start(tmp_path):
    workspace = Workspace(tmp_path, "no-namespaces,no-landlock")
    process = workspace.start(_WAITS)
    printed, errors = process.communicate()
    assert process.returncode != 0 and printed == ""
    assert all(words in errors for words in ("overlay is not allowed", "Landlock is not available", "--allow-writes"))
    workspace.assert_untouched()


@on("redirect", slow=["overlay", "user's overlay"])
def test_tensorflow_writes_nowhere_and_the_captures_are_real(workspace):
    assert (
        workspace.run((HERE / "training.py").read_text(), options=["--max-size", "8MiB", "--steps", "1000"]) == "done\n"
    )
    workspace.assert_untouched()
    done = subprocess.run(
        [*TFMEMPROF, "summary", "--json", workspace.job / "job.tfmem"], capture_output=True, check=True
    )
    summary = json.loads(done.stdout)
    assert summary["status"] == "completed" and summary["folded_until_seconds"] > 0
    assert len(list(workspace.job.glob("job.child-*.tfmem"))) == 1
