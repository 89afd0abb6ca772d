"""Changes files in every common way, and checks that it sees what it did. It passes without a dry run too."""

import ctypes
import glob
import multiprocessing
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import shared_memory
from pathlib import Path
from unittest import TestCase

raises = TestCase().assertRaisesRegex


def read(path):
    return Path(path).read_text()


def files():
    with open("log.csv", "a") as log:
        log.write("new\n")
    assert read("log.csv") == read("link") == "old\nnew\n"
    Path("model.tmp").write_text("new")
    os.replace("model.tmp", "model.keras")
    os.truncate("cut", 1)
    os.remove("old.ckpt")
    assert (read("model.keras"), read("cut"), os.path.exists("old.ckpt")) == ("new", "o", False)
    with raises(OSError, "exists"):
        open("kept", "x")  # noqa: SIM115
    with raises(OSError, "No such"):
        open("missing/file", "w")  # noqa: SIM115
    os.link("kept", "twin")
    os.symlink("runs/../kept", "pointer")
    Path("twin").write_text("both")
    assert read("pointer") == "both" and os.path.realpath("pointer") == f"{os.getcwd()}/kept"
    for place in map(Path, (os.environ["HOME"], os.environ["ELSEWHERE"], "/tmp", "/var/tmp", "/dev/shm")):
        (made := place / sys.argv[1]).write_text("new")
        shutil.copy2(made, "fetched")
        assert read(made) == read("fetched") == "new"
    Path("~/.config/settings").expanduser().write_text("new")


def attributes():
    os.chmod("mode", 0o600)
    os.utime("mode", (1, 2))
    assert (os.stat("mode").st_mode & 0o777, os.stat("mode").st_mtime) == (0o600, 2)
    with open("by-descriptor") as file:
        os.chmod(file.fileno(), 0o600)
        os.utime(file.fileno(), (1, 2))
    assert os.stat("by-descriptor").st_mode & 0o777 == 0o600
    os.chown("owned", *((1, 1) if os.getuid() == 0 else (-1, -1)))
    subprocess.run([sys.executable, "-Ic", "import os; os.setxattr('owned', 'user.new', b'1')"], capture_output=True)


def folders():
    with raises(OSError, "not empty"):
        os.rmdir("runs")
    shutil.rmtree("runs")
    os.makedirs("runs/fresh")
    assert os.listdir("runs") == ["fresh"]
    os.rename("best", "second")
    assert not os.path.exists("best") and read("second/a/b/c/d/e/f/file") == "old\n"
    Path("second/new").touch()
    assert sorted((entry.name, entry.is_dir(), entry.is_symlink()) for entry in os.scandir("second")) == [
        *(("a", True, False), ("file", False, False), ("new", False, False))
    ]
    shutil.copytree("second", "third")
    shutil.rmtree("second")
    home = os.getcwd()
    os.chdir("third")
    folder = os.open("a", os.O_RDONLY)
    os.mkdir("made", dir_fd=folder)
    os.rename("../file", "made/file", src_dir_fd=folder, dst_dir_fd=folder)
    assert (os.getcwd(), glob.glob("*/made/*")) == (f"{home}/third", ["a/made/file"])
    os.chdir("..")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: Path(f"busy/a/b/{number}").touch(), range(32)))
    assert len(os.listdir("busy/a/b")) == 33


def shell():
    script = r"""
        echo new >> shell.log; sed -i s/old/older/ shell.log; cat shell.log
        rm -rf doomed; mv moved arrived; mkdir -p deep/er; cp -a arrived deep/er/
        ls -d doomed moved 2>/dev/null || true
        tar czf all.tgz deep; rm -r deep; tar xzf all.tgz; find deep -type f | sort
        printf '#!/bin/sh\necho ran\n' > tool; chmod +x tool; ./tool; PATH=$PWD:$PATH env tool
        touch stamp; echo > "$(mktemp)"; env -i /bin/sh -c 'echo bare >> shell.log'; cd arrived; tail -1 ../shell.log
    """
    printed = subprocess.check_output(["sh", "-ec", script], env={"PATH": os.defpath}, text=True)
    assert printed.split() == [
        *("older", "new", "deep/er/arrived/a/b/c/d/e/f/file", "deep/er/arrived/file", "ran", "ran", "bare")
    ]
    assert os.system("rm gone && ! test -e gone") == 0


def libraries():
    import h5py

    with h5py.File("weights.h5", "w") as file:
        file["w"] = [1]
    with h5py.File("weights.h5", "a") as file:
        assert list(file["w"]) == [1]
    with zipfile.ZipFile("model.zip", "w") as archive:
        archive.write("weights.h5")
    assert zipfile.ZipFile("model.zip").namelist() == ["weights.h5"]
    for mode in ("delete", "wal"):
        database = sqlite3.connect("trials.db")
        database.executescript(f"pragma journal_mode = {mode}; insert into trials values (1)")
        database.close()
    assert sqlite3.connect("trials.db").execute("select count(*) from trials").fetchone() == (2,)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as file:
        file.write(b"new")
        Path(folder, "generated.py").write_text("VALUE = 1")
        sys.path.append(folder)
        sys.dont_write_bytecode = False
        assert __import__("generated").VALUE == 1 and os.listdir(f"{folder}/__pycache__")
        assert ctypes.CDLL(shutil.copy(sys.modules["_ctypes"].__file__, f"{folder}/compiled.so")).PyInit__ctypes


def answer(queue, name):
    memory = shared_memory.SharedMemory(name)
    queue.put(memory.buf[0])


def processes():
    memory = shared_memory.SharedMemory(create=True, size=8)
    memory.buf[0] = 7
    spawn = multiprocessing.get_context("spawn")
    child = spawn.Process(target=answer, args=(queue := spawn.Queue(), memory.name))
    child.start()
    child.join()
    assert child.exitcode == 0 and queue.get() == 7
    memory.unlink()
    with multiprocessing.get_context("fork").Manager() as manager:
        assert list(manager.list([1])) == [1]


if __name__ == "__main__":
    for part in (files, attributes, folders, shell, libraries, processes):
        part()
    print("done")
