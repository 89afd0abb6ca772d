"""Gives this process a root folder of its own, in which an overlay covers every file system that holds files."""

import contextlib
import glob
import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Mapping, Sequence

from . import kernel
from .mounts import Mounts, is_within

_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _MOVE, _RECURSIVE, _PRIVATE = 1, 0x20, 0x1000, 0x2000, 0x4000, 0x40000
_KERNELS_OWN = ("/proc", "/sys", "/dev")
_WITHOUT_FILES = {"autofs", "devpts", "hugetlbfs", "mqueue", "nsfs", "rpc_pipefs"}
_MOST_COPIED_BYTES = 2**28
_MOST_SEARCHED_ENTRIES = 200


def _is_first_user_namespace() -> bool:
    with contextlib.suppress(FileNotFoundError), open("/proc/self/uid_map") as file:
        return file.read().split() == ["0", "0", "4294967295"]
    return True


def _leave_namespaces() -> bool:
    """Returns whether we are the machine's root, who needs no user namespace."""
    with contextlib.suppress(PermissionError):
        kernel.unshare(_NEW_MOUNTS)
        return _is_first_user_namespace()
    user, group = os.geteuid(), os.getegid()
    kernel.unshare(_NEW_USERS | _NEW_MOUNTS)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    return False


def _is_foreign(path: str) -> bool:
    """In a user namespace, an overlay cannot copy what has another owner or group, nor anything below it."""
    status = os.lstat(path)
    return (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid())


def _some_entries(folder: str) -> list[os.DirEntry[str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        return list(itertools.islice(entries, _MOST_SEARCHED_ENTRIES))
    return []


def _writable_folders(folder: str, mounts: Mounts, depth: int) -> Iterator[str]:
    """The outermost ones near the top of a file system, such as /var/tmp or /data/users/me."""
    for entry in _some_entries(folder):
        if entry.is_dir(follow_symlinks=False) and entry.path not in mounts:
            if os.access(entry.path, os.W_OK):
                yield entry.path
            elif depth > 1:
                yield from _writable_folders(entry.path, mounts, depth - 1)


def _list_socket_paths() -> set[str]:
    """The Unix sockets that servers in this network namespace have bound, and those in /dev."""
    paths = set(glob.glob("/dev/*"))
    with contextlib.suppress(OSError), open("/proc/net/unix", errors="surrogateescape") as file:
        paths |= {line[line.index(" /") + 1 : -1] for line in file if " /" in line}
    return {os.path.realpath(path) for path in paths if _is_socket(path)}


def _is_socket(path: str) -> bool:
    with contextlib.suppress(OSError):
        return stat.S_ISSOCK(os.stat(path).st_mode)
    return False


class _View:
    def __init__(self, scratch: str, named: Sequence[str], hides_sockets: bool) -> None:
        self._hides_sockets = hides_sockets
        self._layers = tempfile.mkdtemp(dir=scratch)
        self._named = named
        self._room_for_copies = _MOST_COPIED_BYTES
        self._mounts = Mounts()
        self.is_privileged = _leave_namespaces()
        kernel.mount("", "/", _RECURSIVE | _PRIVATE)
        self.root = self._new_folder()
        # The folders in which not every write works.
        self.uncovered: list[str] = []

    def _new_folder(self) -> str:
        return tempfile.mkdtemp(dir=self._layers)

    def bind(self, source: str, path: str, flags: int = 0) -> None:
        kernel.mount(source, self.root + path, _BIND | flags)

    def hide_file(self, path: str) -> None:
        os.mknod(empty_file := os.path.join(self._new_folder(), "file"))
        self.bind(empty_file, path)

    def _bind_read_only(self, path: str) -> None:
        if self._hides_sockets and _is_socket(path):
            self.hide_file(path)
            return
        self.bind(path, path, _RECURSIVE)
        # A user namespace may not drop these.
        locked = os.statvfs(path).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
        kernel.mount("", self.root + path, _REMOUNT | _BIND | _READ_ONLY | locked)

    def _stand_in(self, path: str, copy: str) -> None:
        """For a folder."""
        os.makedirs(copy, exist_ok=True)
        status = os.stat(path)
        os.chmod(copy, stat.S_IMODE(status.st_mode) | stat.S_IRWXU)
        if self.is_privileged:
            os.chown(copy, status.st_uid, status.st_gid)

    def _copy_foreign_folders(self, path: str, upper: str) -> None:
        """Those on the way to where the job is likely to write."""
        for folder in {*self._named, *_writable_folders(path, self._mounts, depth=2)}:
            while folder != path and is_within(folder, path):
                with contextlib.suppress(OSError):
                    if os.path.isdir(folder) and _is_foreign(folder):
                        self._stand_in(folder, os.path.join(upper, os.path.relpath(folder, path)))
                folder = os.path.dirname(folder)

    def _overlay(self, path: str) -> bool:
        upper, work = self._new_folder(), self._new_folder()
        self._stand_in(path, upper)
        if not self.is_privileged:
            self._copy_foreign_folders(path, upper)
        lower = os.open(path, os.O_PATH)  # Its name may have a comma.
        layers = f"lowerdir=/proc/self/fd/{lower},upperdir={upper},workdir={work}"
        options = f"{layers},{'redirect_dir=on' if self.is_privileged else 'userxattr'}"
        try:
            # Unless it is volatile, the job's end waits for the disk. That needs Linux 5.10.
            for attempt in (f"{options},volatile", options):
                with contextlib.suppress(OSError):
                    kernel.mount("overlay", self.root + path, 0, "overlay", attempt)
                    return True
            return False
        finally:
            os.close(lower)

    def _copy_small_file(self, path: str, copy: str) -> bool:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or not os.access(path, os.R_OK | os.W_OK):
            return False
        if status.st_size > self._room_for_copies // 4:
            return False
        self._room_for_copies -= status.st_size
        shutil.copy2(path, copy)
        return True

    def _cover_file(self, path: str) -> None:
        copy = os.path.join(self._new_folder(), "file")
        if self._copy_small_file(path, copy):
            self.bind(copy, path)
        else:
            self._bind_read_only(path)

    def _cover_each_entry(self, path: str) -> None:
        """In a user namespace, no overlay can lie on a folder with a mount inside."""
        self._stand_in(path, frame := self._new_folder())
        self.bind(frame, path)
        try:
            entries = [entry.path for entry in os.scandir(path)]
        except PermissionError:
            below = [other for other in (*self._named, *self._mounts.inside(path)) if is_within(other, path)]
            names = {os.path.relpath(other, path).split("/")[0] for other in below} - {"."}
            entries = [os.path.join(path, name) for name in names]
        for entry in entries:
            copy = self.root + entry
            # What we cannot reach, or what is removed meanwhile, is left out.
            if not os.path.lexists(entry):
                continue
            with contextlib.suppress(FileNotFoundError):
                if os.path.islink(entry):
                    os.symlink(os.readlink(entry), copy)
                elif os.path.isdir(entry):
                    os.mkdir(copy)
                    self.cover(entry)
                elif not self._copy_small_file(entry, copy):
                    os.mknod(copy)
                    self._bind_read_only(entry)

    def cover(self, path: str) -> None:
        inside = self._mounts.inside(path)
        if path in _KERNELS_OWN or self._mounts.kind_at(path) in _WITHOUT_FILES:
            self.bind(path, path, _RECURSIVE)
            if path == "/dev":
                inside = [point for point in {*inside, "/dev/shm"} if os.path.isdir(point)]
            elif path in _KERNELS_OWN:
                return
        elif not os.path.isdir(path):
            self._cover_file(path)
        elif os.statvfs(path).f_flag & os.ST_RDONLY:
            # A socket can be reached through a read-only mount, but not through an overlay.
            if not (self._hides_sockets and self._overlay(path)):
                self.bind(path, path, _RECURSIVE)
        elif not self._overlay(path):
            self.uncovered.append(path)
            if inside:
                self._cover_each_entry(path)
                return
            self._bind_read_only(path)
        for point in inside:
            if os.path.exists(point) and os.path.exists(self.root + point):
                self.cover(point)

    def flaw(self, named: Sequence[str]) -> str:
        """What may stop the job, although its files are safe."""
        for folder in self.uncovered:
            # Where each entry is covered instead, only the entries themselves cannot be removed.
            is_closed = not self._mounts.inside(folder)
            if folder == os.getcwd() or (is_closed and any(is_within(path, folder) for path in named)):
                return f"no overlay can cover {folder}"
        waiting = [
            point for point in self._mounts.of_kind("autofs") if not point.startswith(("/proc", "/boot", "/efi"))
        ]
        return f"{waiting[0]} is mounted on demand" if waiting else ""


def _shared_with_others(folder: str) -> bool:
    return any(os.access(entry, os.W_OK) and _is_foreign(entry.path) for entry in _some_entries(folder))


def enter(scratch: str, named: Sequence[str], real: Mapping[str, str], shows_sockets: bool, hides_sockets: bool) -> str:
    """`named` are where the job is likely to write. `real` are the paths in the view that show a real file or folder.

    Outside servers cannot be reached through an overlay, unless `shows_sockets`. With `hides_sockets`, nor can those
    that no overlay covers.

    Returns what may stop the job there, or an empty string.
    """
    folder, user = os.getcwd(), os.geteuid()
    is_shared = _shared_with_others(folder)
    view = _View(scratch, named, hides_sockets)
    view.cover("/")
    if not any(is_within(point, view.root) for point in Mounts().of_kind("overlay")):
        raise OSError(0, f"none can be mounted with its files in {os.path.dirname(scratch)}")
    for path in _list_socket_paths() if shows_sockets or hides_sockets else ():
        with contextlib.suppress(OSError):
            view.bind(path, path) if shows_sockets else view.hide_file(path)
    view.bind(scratch, scratch)
    for path, source in real.items():
        view.bind(source, path)
    os.chdir(view.root)
    kernel.mount(".", "/", _MOVE)
    os.chroot(".")
    os.chdir(folder)
    if not view.is_privileged and (is_shared or user == 0):
        return "an overlay in a user namespace cannot change the files of other owners and groups"
    return view.flaw([path for path in named if path == folder or os.access(path, os.W_OK)])
