"""Unified diffs that `patch -p1` applies, whatever the files' encodings and line ends."""

import difflib
import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tfmemprof import _core
from tfmemprof.formats.patch_context import count_safe_context_lines


class Rewrite(NamedTuple):
    path: str
    old: bytes
    new: bytes


def folder_of(rewrites: Sequence[Rewrite], sources: _core.SourceFacts) -> str:
    """Where the patch applies: the job's folder, unless the code lies elsewhere, since `patch` refuses `..`."""
    job = os.path.realpath(sources.directory or ".")
    folders = [os.path.dirname(rewrite.path) for rewrite in rewrites]
    return job if all(Path(folder).is_relative_to(job) for folder in folders) else os.path.commonpath(folders)


def _header(side: bytes, name: bytes) -> bytes:
    if any(byte < 32 or byte in b'"\\' for byte in name):
        return b'"%s"' % b"".join(b"\\%03o" % byte for byte in side + name)
    # Without the tab, a name ends at its first space.
    return side + name + b"\t" * (b" " in name)


def _lines(rewrite: Rewrite, folder: str) -> Iterator[bytes]:
    name = os.fsencode(os.path.relpath(rewrite.path, folder))
    old, new = (io.BytesIO(text).readlines() for text in (rewrite.old, rewrite.new))
    headers = _header(b"a/", name), _header(b"b/", name)
    context_line_count = count_safe_context_lines(rewrite.old, rewrite.new) or 0
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, *headers, n=context_line_count):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def unified_diff(rewrites: Sequence[Rewrite], sources: _core.SourceFacts) -> str:
    folder = folder_of(rewrites, sources)
    return b"".join(line for rewrite in rewrites for line in _lines(rewrite, folder)).decode(errors="surrogateescape")


def as_bytes(patch: str) -> bytes:
    return patch.encode(errors="surrogateescape")
