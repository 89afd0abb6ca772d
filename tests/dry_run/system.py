"""`system.py TRAIT[,TRAIT...] COMMAND...` runs the command as on another system.

The traits: `no-namespaces` and `no-landlock` deny those calls, as Docker's seccomp profile does.
`no-notification` denies seccomp(), and with it user notification. `user` drops root.
`mount=FOLDER` mounts a file system there, with the file `data` in it.
`address=IP` gives the command a network namespace whose host has that address.
"""

import ctypes
import errno
import os
import struct
import sys
from pathlib import Path

from tfmemprof.launch.confinement import kernel, network

USER = 54321
DENIED = {"no-namespaces": (165, 272), "no-landlock": (444, 445, 446), "no-notification": (317,)}
BIND_RECURSIVELY, PRIVATE_RECURSIVELY = 0x5000, 0x44000


def deny(numbers):
    steps = [(0x20, 0, 0, 0)]
    for number in numbers:
        steps += [(0x15, 0, 1, number), (0x06, 0, 0, 0x50000 | errno.EPERM)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    kernel.forgo_privileges()
    kernel.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)))


def let_anyone_reach(folders):
    """Python may be installed in root's home. Only this process's own mounts change."""
    opened = {folder.resolve(): os.open(folder, os.O_PATH) for folder in folders}
    for folder, descriptor in opened.items():
        if closed := [parent for parent in folder.parents if parent.exists() and not parent.stat().st_mode & 1]:
            kernel.mount("tmpfs", str(closed[-1]), 0, "tmpfs", "mode=755")
        if not folder.exists():
            folder.mkdir(parents=True)
            kernel.mount(f"/proc/self/fd/{descriptor}", str(folder), BIND_RECURSIVELY)


def main(traits, *command):
    traits = traits.split(",")
    mounts = [trait.removeprefix("mount=") for trait in traits if trait.startswith("mount=")]
    if addresses := [trait.removeprefix("address=") for trait in traits if trait.startswith("address=")]:
        network.enter_namespace(addresses)
    if mounts or "user" in traits:
        kernel.unshare(0x20000)
        kernel.mount("", "/", PRIVATE_RECURSIVELY)
    for folder in mounts:
        kernel.mount("tmpfs", folder, 0, "tmpfs")
        Path(folder, "data").write_text("old\n")
        os.chown(f"{folder}/data", *[USER if "user" in traits else 0] * 2)
    if "user" in traits:
        let_anyone_reach([Path(sys.base_prefix), Path(sys.prefix), Path(__file__).parents[2], Path.cwd().parent])
        os.chdir(os.getcwd())
        os.setgroups([])
        os.setgid(USER)
        os.setuid(USER)
    deny([number for trait in traits for number in DENIED.get(trait, ())])
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
