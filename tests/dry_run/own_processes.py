"""Connects to its own processes in every common way. argv[1] is an address of this host."""

import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
from multiprocessing.reduction import recv_handle, send_handle


def exchange(family, kind, address, client_host=None):
    with socket.socket(family, kind) as server, socket.socket(family, kind) as client:
        if address is not None:
            server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        destination = (client_host, server.getsockname()[1]) if client_host else address
        if (child := os.fork()) == 0:
            client.connect(destination) if kind == socket.SOCK_STREAM else None
            client.sendmsg([b"ping"], [], 0, *([] if kind == socket.SOCK_STREAM else [destination]))
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
        message, sender = (server.accept()[0] if kind == socket.SOCK_STREAM else server).recvfrom(4)
        assert message == b"ping"
        if kind == socket.SOCK_DGRAM and family != socket.AF_UNIX:
            server.sendto(b"pong", sender)
            assert client.recv(4) == b"pong"


def run_daemon():
    """It connects after its parent has gone, and must be reaped once it has ended."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"import os, socket; socket.create_connection({server.getsockname()}).send(b'%d' % os.getpid())"
        subprocess.run(["sh", "-c", '(sleep 0.1; exec "$0" -S -c "$1") &', sys.executable, code], check=True)
        daemon = int(server.accept()[0].recv(20))
    while os.getppid() == read_parent(daemon):
        time.sleep(0.01)


def read_parent(process):
    try:
        with open(f"/proc/{process}/stat") as file:
            return int(file.read().rpartition(") ")[2].split()[1])
    except OSError:
        return 0


if __name__ == "__main__":
    for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
        exchange(socket.AF_INET, kind, ("127.0.0.1", 0), "localhost")
        exchange(socket.AF_INET, kind, ("", 0), sys.argv[1])
        exchange(socket.AF_UNIX, kind, f"relative-{kind}.sock")
        exchange(socket.AF_UNIX, kind, f"{tempfile.mkdtemp(dir='/tmp')}/own.sock")
        exchange(socket.AF_UNIX, kind, f"\0own-{os.getpid()}-{kind}")
    exchange(socket.AF_INET, socket.SOCK_STREAM, None, "127.0.0.1")
    context = multiprocessing.get_context("forkserver")
    with context.Pool(1) as pool, context.Manager() as manager:
        assert pool.apply(len, [manager.list([1, 2])]) == 2
    first, second = context.Pipe()
    send_handle(first, 0, os.getpid())
    os.close(recv_handle(second))
    run_daemon()
    print("done")
