"""A seccomp filter for what Landlock lets through: changes of mode, owner, times, flags and extended attributes."""

import ctypes
import errno
import struct

from . import kernel

# The redirect library gives this as a sixth argument where the file is the dry run's own: see src/redirect/calls.h.
_OWN_FILE = 0x74666D70

# The numbers are those of x86-64.
_X86_64, _FIRST_X32_CALL = 0xC000003E, 0x40000000
_IOCTL, _IO_URING_SETUP = 16, 425
_MODE, _OWNER, _TIMES = (90, 91, 268, 452), (92, 93, 94, 260), (132, 235, 261, 280)
_EXTENDED = (188, 189, 190, 197, 198, 199, 463, 466, 469)
_SET_FLAGS_REQUESTS = (0x40086602, 0x401C5820)

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _SECOND_ARGUMENT, _SIXTH_ARGUMENT = 0, 4, 24, 56
_ALLOW, _SKIP_WITH_ERRNO = 0x7FFF0000, 0x50000
_PR_SET_SECCOMP, _FILTER = 22, 2


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def _when(test: int, value: int, *steps: bytes) -> bytes:
    body = b"".join(steps)
    return _step(test, value, skip_if_false=len(body) // 8) + body


def freeze() -> None:
    """Such a call then succeeds and does nothing, so that the program goes on."""
    allow, pretend = _step(_RETURN, _ALLOW), _step(_RETURN, _SKIP_WITH_ERRNO)
    lack = _step(_RETURN, _SKIP_WITH_ERRNO | errno.ENOSYS)
    unless_own = _step(_LOAD, _SIXTH_ARGUMENT) + _when(_IF_EQUAL, _OWN_FILE, allow) + pretend
    requests = [_when(_IF_EQUAL, request, pretend) for request in _SET_FLAGS_REQUESTS]
    steps = [
        *(_step(_LOAD, _ARCHITECTURE), _step(_IF_EQUAL, _X86_64, skip_if_true=1), lack, _step(_LOAD, _NUMBER)),
        _when(_IF_AT_LEAST, _FIRST_X32_CALL, lack),
        _when(_IF_EQUAL, _IO_URING_SETUP, lack),
        _when(_IF_EQUAL, _IOCTL, _step(_LOAD, _SECOND_ARGUMENT), *requests, allow),
        *(_when(_IF_EQUAL, number, unless_own) for number in _MODE + _TIMES),
        *(_when(_IF_EQUAL, number, pretend) for number in _OWNER + _EXTENDED),
        allow,
    ]
    program = ctypes.create_string_buffer(code := b"".join(steps))
    kernel.forgo_privileges()
    kernel.prctl(_PR_SET_SECCOMP, _FILTER, struct.pack("HP", len(code) // 8, ctypes.addressof(program)))
