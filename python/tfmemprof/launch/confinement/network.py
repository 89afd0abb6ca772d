"""Cuts this process and its descendants off from outside servers: by a network namespace, and by a seccomp filter."""

import contextlib
import ctypes
import fcntl
import os
import queue
import socket
import struct
import threading
from collections.abc import Sequence

from . import kernel

_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS, _SIOCSIFADDR, _IFF_UP = 0x8914, 0x8916, 1
_SECCOMP_CALLS = {"x86_64": 317, "aarch64": 277}
_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 3, 1 << 5
_INSTRUCTION_BYTES = 8


def enter_namespace(host_addresses: Sequence[str]) -> None:
    """The loopback interface also gets `host_addresses`, since workers may find each other by the host's name."""
    kernel.unshare(_CLONE_NEWNET)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    for index, address in enumerate(host_addresses):
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as control:
            packed = socket.inet_pton(family, address)
            if family == socket.AF_INET:
                request = struct.pack("16sH2x4s16x", b"lo:%d" % index, family, packed)
            else:
                request = struct.pack("16sIi", packed, 128, socket.if_nametoindex("lo"))
            fcntl.ioctl(control, _SIOCSIFADDR, request)


def _load_filter(program: bytes) -> int:
    """Returns the descriptor on which the notifications arrive."""
    buffer = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // _INSTRUCTION_BYTES, ctypes.addressof(buffer))
    number = _SECCOMP_CALLS[os.uname().machine]
    kernel.forgo_privileges()
    # With this flag of Linux 5.19, a signal does not interrupt a call that the guard has begun to answer.
    with contextlib.suppress(OSError):
        return kernel.syscall(number, _SET_MODE_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, header)
    return kernel.syscall(number, _SET_MODE_FILTER, _NEW_LISTENER, header)


def install_filter(program: bytes, channel_descriptor: int) -> None:
    """Filters the calling thread, and hands the notifications to the NetworkGuard at the other end of the channel."""
    listeners: queue.SimpleQueue[int] = queue.SimpleQueue()
    with socket.socket(fileno=channel_descriptor) as channel:
        # The filter would hold up the very call that sends its descriptor, so an older thread makes that call.
        sender = threading.Thread(target=lambda: socket.send_fds(channel, [b"\0"], [listeners.get()]), daemon=True)
        sender.start()
        listeners.put(listener := _load_filter(program))
        sender.join()
        os.close(listener)
    # It fails unless the guard can read this process's memory and let a call continue.
    first, second = socket.socketpair()
    with first, second:
        first.sendmsg([b"\0"])
