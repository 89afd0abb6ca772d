"""The user's files: those that ran, and the modules beside them that they import.

All are read, but only those that an edit needs are parsed. A pattern over the text selects the files to parse, or shows
that a name is absent; a match proves nothing.
"""

import ast
import functools
import os
import re
import shlex
import warnings
from collections.abc import Iterator
from pathlib import Path

import libcst as cst

from tfmemprof import _core
from tfmemprof.formats.patch_context import count_safe_context_lines
from tfmemprof.patches.diff import Rewrite
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import callee, expect, only

_MAX_PARSED_BYTES = 256 * 1024
_MAX_PARSED_FILES = 5
_MAX_READ_BYTES = 64 * 1024 * 1024
_IMPORT = re.compile(rb"(?:\bfrom[ \t]+(\.*)([\w.]*)[ \t]+)?\bimport[ \t]*(\([^)]*|(?:\\\r?\n|[^\n#;])*)")


def _parsed(text: bytes) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.parse(text)


def _find_imported_paths(text: bytes) -> Iterator[str]:
    """A superset of them, without the file extension."""
    for dots, package, names in _IMPORT.findall(text) if b"import" in text else ():
        prefix = "../" * (len(dots) - 1) + package.decode().replace(".", "/")
        yield prefix
        for name in re.findall(rb"\w[\w.]*", names):
            yield os.path.join(prefix, name.decode().replace(".", "/"))


class Project:
    def __init__(self, sources: _core.SourceFacts, is_rehearsed: bool) -> None:
        self._sources = sources
        self._files: dict[str, SourceFile] = {}
        self.is_rehearsed = is_rehearsed
        package, _, version = (sources.keras or "keras 3").partition(" ")
        self.keras_package = package
        self.keras_version = tuple(int(part) for part in version.split(".")[:2] if part.isdecimal())

    def _path(self, name: str) -> str:
        return os.path.realpath(os.path.join(self._sources.directory or "", name))

    @functools.cached_property
    def _texts(self) -> dict[str, bytes]:
        pending = [self._path(name) for name in self._sources.files]
        roots = sorted({self._path("."), *map(os.path.dirname, pending)})
        texts: dict[str, bytes] = {}
        seen_imports: set[tuple[str, str]] = set()
        byte_count = 0
        for path in pending:
            if not os.path.isfile(path) or (path := os.path.realpath(path)) in texts:
                continue
            try:
                expect((byte_count := byte_count + os.path.getsize(path)) <= _MAX_READ_BYTES)
                texts[path] = Path(path).read_bytes()
            except OSError:
                continue
            modules = set(_find_imported_paths(texts[path]))
            imports = {(root, module) for module in modules for root in (os.path.dirname(path), *roots)}
            pending += [
                os.path.join(root, module or ".") + suffix
                for root, module in sorted(imports - seen_imports)
                for suffix in (".py", "/__init__.py")
            ]
            seen_imports |= imports
        return texts

    def _file(self, path: str) -> SourceFile:
        if path not in self._files:
            expect(len(self._texts[path]) <= _MAX_PARSED_BYTES)
            self._files[path] = SourceFile(path, self._texts[path])
        return self._files[path]

    def file_of(self, edit: _core.EditEntry) -> SourceFile:
        """It must still have the line that ran."""
        path = self._path(edit.file or "")
        expect(edit.line and edit.source and path in self._texts)
        file = self._file(path)
        lines = self._texts[path].splitlines()[(edit.line or 1) - 1 :]
        expect(lines)
        stored, current = edit.source or "", lines[0].decode(file.module.encoding).strip()
        expect(current.startswith(stored.strip()) or _core.matches_stored_line(stored, current))
        return file

    def _search(self, pattern: str) -> list[str]:
        compiled = re.compile(pattern.encode())
        return [path for path, text in self._texts.items() if compiled.search(text)]

    def may_contain(self, pattern: str, excluded: SourceFile | None = None) -> bool:
        return any(excluded is None or path != excluded.path for path in self._search(pattern))

    def may_import_from(self, file: SourceFile, name: str) -> bool:
        """Whether other code may reach a global variable of `file`."""
        module = Path(file.path).parent.name if Path(file.path).stem == "__init__" else Path(file.path).stem
        importers = self._search(rf"(?:import|from)\b.*\b(?:{re.escape(module)}|__main__)\b|sys\.modules")
        return any(path != file.path and name.encode() in self._texts[path] for path in importers)

    def find_files(self, pattern: str) -> list[SourceFile]:
        """Parses the files whose text matches. If too many do, the edit is ambiguous and none is parsed."""
        paths = self._search(pattern)
        expect(len(self._files.keys() | paths) <= _MAX_PARSED_FILES)
        return [self._file(path) for path in paths]

    def find_module(self, name: str) -> SourceFile | None:
        """By its dotted name, if it is the user's."""
        suffix = "/" + name.lstrip(".").replace(".", "/")
        paths = [path for path in self._texts if path.endswith((f"{suffix}.py", f"{suffix}/__init__.py"))]
        return self._file(only(paths)) if paths else None

    def calls_of(self, name: str) -> list[tuple[SourceFile, cst.Call]]:
        files = self.find_files(rf"\b{re.escape(name)}\s*\(")
        return [(file, call) for file in files for call in file.nodes(cst.Call) if callee(call) == name]

    def function(self, name: str) -> tuple[SourceFile, cst.FunctionDef]:
        files = self.find_files(rf"\bdef\s+{re.escape(name)}\b")
        return only([(file, node) for file in files for node in file.nodes(cst.FunctionDef) if node.name.value == name])

    def find_class(self, name: str) -> tuple[SourceFile, cst.ClassDef]:
        files = self.find_files(rf"\bclass\s+{re.escape(name)}\b")
        return only([(file, node) for file in files for node in file.nodes(cst.ClassDef) if node.name.value == name])

    def get_parsed_files(self) -> list[SourceFile]:
        return list(self._files.values())

    def is_on_command_line(self, flag: str) -> bool:
        words = shlex.shlex(self._sources.command or "", posix=True)
        words.whitespace_split = True
        given = {word.partition("=")[0].lstrip("-").replace("-", "_") for word in words if word.startswith("-")}
        return flag.lstrip("-").replace("-", "_") in given

    def rewrites(self) -> list[Rewrite]:
        found = [Rewrite(path, self._texts[path], file.changed_text()) for path, file in sorted(self._files.items())]
        changed = [rewrite for rewrite in found if rewrite.new != rewrite.old]
        for rewrite in changed:
            _parsed(rewrite.new)
            expect(count_safe_context_lines(rewrite.old, rewrite.new) is not None)
        return changed
