"""The source that the report embeds: each hot statement and the headers of the blocks around it, redacted."""

import ast
import os
import tokenize
import warnings
from collections.abc import Iterator
from typing import Any

from tfmemprof import _core
from tfmemprof.formats.json_data import members

# Of a statement that spans several lines, this many are shown on each side of its hot line.
_MAX_CONTINUATION_LINES = 4


def _read_unchanged_source(file: _core.AnnotatedFile) -> str:
    """The file's text if it still has each line that the capture stored, and otherwise an empty string."""
    if not os.path.isfile(file.file) or not any(row.source for row in file.lines):
        return ""
    try:
        with tokenize.open(file.file) as stream:
            source = stream.read()
    except (OSError, SyntaxError, UnicodeError):
        return ""
    lines = source.split("\n")
    is_unchanged = all(
        row.line <= len(lines) and _core.matches_stored_line(row.source, lines[row.line - 1].strip(" \t"))
        for row in file.lines
    )
    return source if is_unchanged else ""


def _parse_source(source: str) -> ast.Module | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source)
        except (SyntaxError, ValueError, RecursionError):
            return None


def _find_context_lines(parent: ast.AST, line: int) -> Iterator[int]:
    """Yields the first line of each statement in `parent` that contains `line`, and the innermost one's other lines."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.stmt | ast.ExceptHandler) and node.lineno <= line <= (node.end_lineno or 0):
            yield node.lineno
            if hasattr(node, "body") or hasattr(node, "cases"):
                yield from _find_context_lines(node, line)
            else:
                last_line = min(node.end_lineno or 0, line + _MAX_CONTINUATION_LINES)
                yield from range(max(node.lineno, line - _MAX_CONTINUATION_LINES), last_line + 1)
        elif isinstance(node, ast.match_case):
            yield from _find_context_lines(node, line)


def excerpt(file: _core.AnnotatedFile, most_hot: int) -> dict[str, Any]:
    stored = {row.line: row for row in file.lines}
    hot = [row for row in stored.values() if row.is_hot]
    hot.sort(key=lambda row: (-row.growth, -max(row.built, row.ran, row.heap), -row.called))
    shown = {row.line for row in hot[:most_hot]}
    source = _read_unchanged_source(file)
    if source and (module := _parse_source(source)):
        shown |= {number for line in shown for number in _find_context_lines(module, line)}
    redacted_lines = _core.redact_python(source).split("\n")

    def describe_line(number: int) -> dict[str, Any]:
        row: dict[str, Any] = members(stored[number]) if number in stored else {"line": number}
        if not source:
            return row
        text = redacted_lines[number - 1].rstrip()
        # The job may have redacted more of the line, with values from its own environment.
        if _core.REDACTED in row.get("source", ""):
            text = text.removesuffix(text.lstrip()) + row["source"]
        return row | {"source": text}

    return {"file": file.file, "has_context": bool(source), "lines": [describe_line(line) for line in sorted(shown)]}
