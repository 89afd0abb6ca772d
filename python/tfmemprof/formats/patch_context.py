"""Keeps credentials out of a unified diff. Its lines must equal the file's, so they are left out and not redacted."""

import difflib
import io

from tfmemprof import _core

_MAX_CONTEXT_LINES = 3


def count_safe_context_lines(old: bytes, new: bytes) -> int | None:
    """The most context lines, up to 3, with which the diff of two versions of a Python file contains no credential.

    Returns None if a changed line contains one. The count applies to both sides of every hunk, because `patch` takes
    a hunk with uneven context for the start or the end of the file.
    """
    old_indexes, new_indexes = (
        _core.find_credential_lines(source.decode(errors="surrogateescape")) for source in (old, new)
    )
    if not old_indexes and not new_indexes:
        return _MAX_CONTEXT_LINES
    matcher = difflib.SequenceMatcher(None, io.BytesIO(old).readlines(), io.BytesIO(new).readlines())
    distances = [
        max(start - index - 1, index - end)
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
        for indexes, start, end in ((old_indexes, old_start, old_end), (new_indexes, new_start, new_end))
        for index in indexes
    ]
    line_count = min([_MAX_CONTEXT_LINES, *distances])
    return line_count if line_count >= 0 else None
