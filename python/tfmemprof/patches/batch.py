"""Sets the batch size."""

import re
from collections.abc import Sequence

import libcst as cst

from tfmemprof._core import EditEntry, EditKind
from tfmemprof.patches.names import get_called_name, get_qualified_name
from tfmemprof.patches.project import Project
from tfmemprof.patches.settings import Value, find_assigned_value, find_named_values, literals_behind
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import argument, callee, expect, last_name, only, with_keyword

_POSITIONS = {"batch": 0, "padded_batch": 0, "predict": 1, "fit": 2, "evaluate": 2}
_KERAS_DEFAULT = 32
_NAME = re.compile(r"(\w*_)?(mini_?)?(batch(_?(size|sz))?|bs|bsz)(_per_\w+)?", re.IGNORECASE)


def _takes_batch(call: cst.Call) -> bool:
    name = callee(call) or ""
    return name in _POSITIONS or name.endswith("dataset_from_directory") or argument(call, "batch_size") is not None


def _replace_literals(project: Project, starts: list[Value], edit: EditEntry) -> None:
    literals = literals_behind(project, starts, edit.old_value)
    expect(literals)
    for literal in literals:
        literal.file.replace(literal.node, edit.new_value)


def set_batch(project: Project, edit: EditEntry) -> None:
    file = project.file_of(edit)
    calls = file.calls_at(edit.line, _takes_batch)
    call = only(calls[:1])
    # `batch()` in a lambda, or twice in one chain, builds windows or sequences.
    expect(not file.enclosing(call, cst.Lambda))
    expect(not any(other is not call and call.func in file.ancestry(other) for other in calls))
    given = [argument(call, "batch_size", _POSITIONS.get(callee(call) or "")) for call in calls]
    if starts := [Value(file, size.value) for size in given if size]:
        _replace_literals(project, starts, edit)
        return
    expect(len(calls) == 1 and edit.old_value == _KERAS_DEFAULT and not any(other.star for other in call.args))
    file.change(call, lambda old: with_keyword(old, "batch_size", edit.new_value))


def set_batch_variable(project: Project, edit: EditEntry) -> None:
    """The name only selects the variable. Those in the file that runs a batch come first."""
    file = project.file_of(edit)
    starts = list(find_named_values(project, file, _NAME.fullmatch))
    starts += [
        Value(file, node)
        for node in (*file.nodes(cst.Name), *file.nodes(cst.Attribute))
        if _NAME.fullmatch(last_name(node) or "") and get_qualified_name(file, node)
    ]
    _replace_literals(project, starts, edit)


def _find_context(file: SourceFile, node: cst.CSTNode) -> cst.CSTNode:
    """The parent of the product that the node is a factor of."""
    parent = file.parent(node)
    is_factor = isinstance(parent, cst.BinaryOperation) and isinstance(parent.operator, cst.Multiply)
    return _find_context(file, parent) if is_factor else parent


def _is_layer_size(file: SourceFile, node: cst.CSTNode) -> bool:
    """In an argument of a layer's constructor, other than its batch size."""
    given = file.enclosing(node, cst.Arg)
    if given is None or "batch" in (last_name(given.keyword) or ""):
        return False
    return get_called_name(file, file.parent(given)).startswith(("keras.layers.", "keras.Input"))


def _find_reads(file: SourceFile, literal: cst.CSTNode) -> list[cst.CSTNode]:
    """Of the variable or parameter that the literal is the value of."""
    parent = file.parent(literal)
    if isinstance(parent, cst.Param):
        return list(file.reads_of(parent.name))
    names = file.nodes(cst.Name, file.statement_of(literal))
    return [read for name in names if find_assigned_value(file, name) is literal for read in file.reads_of(name)]


def _is_other_quantity(file: SourceFile, node: cst.CSTNode, is_rehearsed: bool) -> bool:
    """Whether its position shows that a number is not the batch size, or a dry run would show that it is."""
    match context := _find_context(file, node):
        case _ if _is_layer_size(file, node):
            return True
        case cst.Element() | cst.Arg() if is_rehearsed and callee(file.parent(context)) != "range":
            return True
        case cst.Element():
            sequence = file.parent(context)
            if isinstance(file.parent(sequence), cst.Assign):
                return all(_is_other_quantity(file, read, is_rehearsed) for read in _find_reads(file, node))
            return isinstance(sequence, cst.Tuple | cst.List) and context is not sequence.elements[0]
        case cst.Arg(keyword=None):
            call = file.parent(context)
            is_first = isinstance(call, cst.Call) and context is call.args[0]
            return not (is_first and callee(call) == "reshape") and not (callee(call) == "range" and not is_first)
        case cst.Arg():
            # The batch size of another call is independent, but that of a layer is fixed in the model.
            return not get_called_name(file, file.parent(context)).startswith(("keras.layers.", "keras.Input"))
        case cst.DictElement():
            return True
        case cst.Assign() | cst.AnnAssign() | cst.Param():
            return all(_is_other_quantity(file, read, is_rehearsed) for read in _find_reads(file, node))
    return False


def expect_consistent_batch(project: Project, edits: Sequence[EditEntry]) -> None:
    """No changed number also sizes a layer, and no unchanged number may be a copy of the batch size."""
    old_sizes = {edit.old_value for edit in edits if edit.kind in (EditKind.BATCH, EditKind.BATCH_VARIABLE)}
    for file in project.get_parsed_files() if old_sizes else ():
        for literal in file.nodes(cst.Integer):
            if literal.evaluated_value not in old_sizes:
                continue
            if file.is_changed(literal):
                expect(not any(_is_layer_size(file, read) for read in _find_reads(file, literal)))
            else:
                expect(_is_other_quantity(file, literal, project.is_rehearsed))
