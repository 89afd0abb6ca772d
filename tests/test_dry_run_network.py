"""A dry run reaches its own processes, and no other server."""

import contextlib
import hashlib
import importlib.util
import io
import json
import os
import select
import shutil
import socket
import tarfile

import psutil
import pytest

from dry_run.workspace import HERE, MECHANISMS_AND_USERS, Workspace, can, each_mechanism, on

WITHOUT_GUARD = ("overlay without guard", "user's overlay without guard")
on_each_system = on(*MECHANISMS_AND_USERS, *WITHOUT_GUARD)
# Sends to each [family, type, address] of argv[1] in three ways, and prints how many calls succeeded.
CLIENT = """
    import contextlib, json, socket, sys
    success_count = 0
    for family, kind, address in json.loads(sys.argv[1]):
        address = address if family == socket.AF_UNIX else tuple(address)
        flags = socket.MSG_FASTOPEN if kind == socket.SOCK_STREAM and family != socket.AF_UNIX else 0
        # A bind that fails must not make the server's address the job's own.
        with contextlib.suppress(OSError), socket.socket(family, kind) as impostor:
            impostor.bind(address)
        for send in (
            lambda client: client.connect(address) or client.send(b"data"),
            lambda client: client.sendto(b"data", flags, address),
            lambda client: client.sendmsg([b"data"], [], flags, address),
        ):
            with contextlib.suppress(OSError), socket.socket(family, kind) as client:
                send(client)
                success_count += 1
    print(success_count)
"""


@pytest.fixture
def outside_sockets(workspace):
    with contextlib.ExitStack() as stack:
        sockets = []
        for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
            addresses = [
                (socket.AF_INET, ("127.0.0.1", 0)),
                (socket.AF_INET, ("127.0.0.2", 0)),
                (socket.AF_UNIX, f"{workspace.home}/{kind}"),
                (socket.AF_UNIX, f"\0outside-{os.getpid()}-{kind}"),
            ]
            if os.path.exists("/proc/net/if_inet6") and "::1" in str(psutil.net_if_addrs()):
                addresses.append((socket.AF_INET6, ("::1", 0)))
            for family, address in addresses:
                sockets.append(outside := stack.enter_context(socket.socket(family, kind)))
                outside.bind(address)
                if kind == socket.SOCK_STREAM:
                    outside.listen()
        yield sockets


def encode_destinations(sockets):
    return json.dumps([[each.family, each.type, each.getsockname()] for each in sockets], default=os.fsdecode)


@on_each_system
def test_no_outside_server_is_reached(workspace, outside_sockets):
    printed = workspace.run(CLIENT, encode_destinations(outside_sockets))
    assert select.select(outside_sockets, [], [], 0)[0] == []
    if "no-notification" not in workspace.traits:
        assert printed == "0\n"
        port = outside_sockets[0].getsockname()[1]
        assert f"blocked a connection to 127.0.0.1:{port}; pass --allow-network" in workspace.errors
        assert f"blocked a connection to the Unix socket {workspace.home}/" in workspace.errors


@on("user's overlay", "redirect", slow=["overlay", "user's redirect"])
def test_allow_network_reaches_every_server_and_still_protects_files(workspace, outside_sockets):
    source = CLIENT + "    open('kept', 'w').close()"
    workspace.run(source, encode_destinations(outside_sockets), options=["--allow-network"])
    assert select.select(outside_sockets, [], [], 0)[0] == outside_sockets
    workspace.assert_untouched()


@on_each_system
def test_a_child_that_is_not_python_reaches_no_server(workspace, server):
    commands = [["bash", "-c", f"echo data > /dev/tcp/127.0.0.1/{server.server_port}"]]
    if shutil.which("curl"):
        commands.append(["env", "-i", shutil.which("curl"), "-s", "-d", "loss=0", server.url])
    process = workspace.start(f"import subprocess, sys; sys.exit(min(map(subprocess.call, {commands})))")
    errors = process.communicate()[1]
    assert process.returncode != 0 and server.requests == []
    assert errors.splitlines()[-1].endswith("pass --allow-network")


@on_each_system
def test_the_jobs_own_processes_reach_each_other(workspace):
    del workspace.environment["TMPDIR"]  # Too long for a socket's path.
    host_address = "127.0.0.2"
    if can("address=198.51.100.1", "true"):
        host_address = "198.51.100.1"
        workspace.traits += f",address={host_address}"
    assert workspace.run((HERE / "own_processes.py").read_text(), host_address) == "done\n"
    assert "blocked" not in workspace.errors
    workspace.assert_untouched()


@on("redirect", slow=["overlay", "user's overlay"])
def test_a_notebook_kernel_is_reached(workspace):
    source = """
        from jupyter_client.manager import start_new_kernel
        manager, client = start_new_kernel()
        client.execute_interactive("print(6 * 7)", timeout=120)
        manager.shutdown_kernel(now=True)
    """
    assert workspace.run(source) == "42\n"


@on(slow=MECHANISMS_AND_USERS)
def test_workers_train_together(workspace):
    source = """
        import json, os, socket, subprocess, sys
        if len(sys.argv) == 1:
            with socket.create_server(("", 0)) as first, socket.create_server(("", 0)) as second:
                cluster = {"worker": [f"localhost:{each.getsockname()[1]}" for each in (first, second)]}
            configurations = [{"cluster": cluster, "task": {"type": "worker", "index": index}} for index in (0, 1)]
            workers = [subprocess.Popen([sys.executable, __file__, json.dumps(each)]) for each in configurations]
            sys.exit(max(worker.wait() for worker in workers))
        os.environ["TF_CONFIG"] = sys.argv[1]
        import tensorflow as tf
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        print(int(strategy.reduce("sum", strategy.run(lambda: tf.constant(21)), None)))
    """
    assert workspace.run(source).count("42") == 2


def test_without_a_way_to_cut_the_network_the_job_does_not_start(tmp_path):
    workspace = Workspace(tmp_path, "no-namespaces,no-notification")
    process = workspace.start("print('started')")
    printed, errors = process.communicate()
    assert (process.returncode, printed) == (2, "")
    assert "seccomp user notification is not available" in errors and "--allow-network" in errors
    workspace.assert_untouched()


def build_archive():
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("rows.csv")
        member.size = 4
        archive.addfile(member, io.BytesIO(b"1,2\n"))
    return buffer.getvalue()


@on("redirect", slow=["overlay", "user's overlay"])
def test_a_keras_download_names_the_flag_and_then_stays_in_the_cache(workspace, server):
    server.files["/data.tar.gz"] = {}, build_archive()
    (models := workspace.home / ".keras/models").mkdir(parents=True)
    (models / "trained.keras").write_text("old\n")
    source = """
        import os, sys, keras
        path = keras.utils.get_file(origin=sys.argv[1] + "/data.tar.gz", extract=True)
        for name in (f"{path}/rows.csv", "~/.keras/models/trained.keras", "~/.keras/models/new.keras"):
            with open(os.path.expanduser(name), "w") as file:
                file.write("invalid")
    """
    process = workspace.start(source, server.url)
    assert "pass --allow-network" in process.communicate()[1] and process.returncode == 1
    workspace.assert_untouched()

    workspace.run(source, server.url, options=["--force", "--allow-network"])
    datasets = workspace.home / ".keras/datasets"
    assert sorted(path.read_bytes() for path in datasets.rglob("*") if path.is_file()) == sorted(
        [server.files["/data.tar.gz"][1], b"1,2\n"]
    )
    assert [(path.name, path.read_text()) for path in models.iterdir()] == [("trained.keras", "old\n")]


@each_mechanism
def test_a_hub_download_names_the_flag_and_then_stays_in_the_cache(workspace, server):
    if importlib.util.find_spec("huggingface_hub") is None:
        pytest.skip("huggingface_hub is not installed")
    headers = {"X-Repo-Commit": "a" * 40, "ETag": hashlib.sha256(b"{}").hexdigest()}
    server.files["/me/model/resolve/main/config.json"] = headers, b"{}"
    workspace.environment |= {"HF_ENDPOINT": server.url, "HF_HUB_DISABLE_TELEMETRY": "1"}
    source = "import huggingface_hub as hub; print(open(hub.hf_hub_download('me/model', 'config.json')).read())"
    process = workspace.start(source)
    assert "pass --allow-network to download" in process.communicate()[1] and server.requests == []
    assert workspace.run(source, options=["--force", "--allow-network"]) == "{}\n"
    assert workspace.run(source, options=["--force"]) == "{}\n"


@each_mechanism
def test_no_cache_variable_opens_a_directory_for_writing(workspace):
    names = ["KERAS_HOME", "TFHUB_CACHE_DIR", "HF_HUB_CACHE", "KAGGLEHUB_CACHE"]
    workspace.environment |= dict.fromkeys(names, str(workspace.root / "elsewhere"))
    source = "import os; os.system('cd $KERAS_HOME && echo new > file && mkdir models && echo new > models/new')"
    workspace.run(source, options=["--allow-network"])
    workspace.assert_untouched()
