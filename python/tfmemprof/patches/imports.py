"""Spells a library's name as the file does, and imports it where the file has no way to say it."""

import libcst as cst
from libcst import metadata

from tfmemprof.patches.project import Project
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import code, expect, only


def _imports_in(statement: cst.BaseStatement) -> list[cst.Import | cst.ImportFrom]:
    parts = statement.body if isinstance(statement, cst.SimpleStatementLine) else ()
    return [part for part in parts if isinstance(part, cst.Import | cst.ImportFrom)]


def _lines_of_imports(file: SourceFile, before: cst.CSTNode) -> list[cst.BaseStatement]:
    """Those at the top level that have run when that node does."""
    body: list[cst.BaseStatement] = list(file.module.body)
    return [line for line in body[: body.index(file.statement_of(before, file.module))] if _imports_in(line)]


def last_import(file: SourceFile, before: cst.CSTNode) -> cst.BaseStatement:
    return only(_lines_of_imports(file, before)[-1:])


def _spellings(file: SourceFile, before: cst.CSTNode) -> dict[str, str]:
    """The file's name for each thing that it imports."""
    names = {}
    for statement in (part for line in _lines_of_imports(file, before) for part in _imports_in(line)):
        package = f"{code(statement.module)}." if isinstance(statement, cst.ImportFrom) and statement.module else ""
        for alias in () if isinstance(statement.names, cst.ImportStar) else statement.names:
            name = alias.evaluated_name if alias.asname else alias.evaluated_name.partition(".")[0]
            names[package + name] = alias.evaluated_alias or name
    return names


def spelled(file: SourceFile, at: cst.CSTNode, *full_names: str) -> str:
    """The shortest of several names for one thing. If the file imports none, it imports the first's package."""
    found = [
        own + full.removeprefix(imported)
        for imported, own in _spellings(file, at).items()
        for full in full_names
        if f"{full}.".startswith(f"{imported}.")
    ]
    spelling = min(found, key=len, default=full_names[0])
    root = spelling.partition(".")[0]
    # A variable of that name would hide the import.
    expect(all(isinstance(binding, metadata.ImportAssignment) for binding in file.scope(at)[root]))
    if not found:
        file.insert(f"import {root}", last_import(file, at), after=True)
    return spelling


def in_keras(project: Project, file: SourceFile, at: cst.CSTNode, name: str) -> str:
    """In the Keras that the job's layers are of."""
    packages = [project.keras_package]
    # `tf.keras` is Keras 3 unless a variable says otherwise, as it must where the job got tf-keras by that name.
    if project.keras_package == "keras" or not project.may_contain("tf_keras"):
        packages.append("tensorflow.keras")
    return spelled(file, at, *(f"{package}.{name}" for package in packages))
