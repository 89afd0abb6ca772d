"""Follows a number from where it is used to where it is written: a constant, a default, a flag or a dict's entry."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import libcst as cst
from libcst import metadata

from tfmemprof.patches.names import get_qualified_name
from tfmemprof.patches.project import Project
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import argument, callee, expect, last_name, number_of, position_of, text_of

# Their `batch_size` is used, and not kept for others.
_CONSUMERS = ("fit", "evaluate", "predict", "batch", "padded_batch")


class Value(NamedTuple):
    file: SourceFile
    node: cst.BaseExpression


def find_assigned_value(file: SourceFile, target: cst.CSTNode) -> cst.BaseExpression | None:
    match parent := file.parent(target):
        case cst.AssignTarget():
            return cst.ensure_type(file.parent(parent), cst.Assign).value
        case cst.AnnAssign() if parent.target is target:
            return parent.value
        case cst.Element() if isinstance(targets := file.parent(parent), cst.Tuple):
            values = find_assigned_value(file, targets)
            if isinstance(values, cst.Tuple) and len(values.elements) == len(targets.elements):
                return values.elements[targets.elements.index(parent)].value
    return None


def _flag_default(project: Project, call: cst.Call, is_wanted: Callable[[str], object]) -> cst.Arg | None:
    is_absl = callee(call) == "DEFINE_integer"
    if not is_absl and callee(call) not in ("add_argument", "add_option", "option"):
        return None
    names = [text_of(given.value) or "" for given in call.args if not given.keyword][: 1 if is_absl else None]
    destination = argument(call, "dest")
    keys = [text_of(destination.value) or ""] if destination else [name.lstrip("-").replace("-", "_") for name in names]
    if not any(map(is_wanted, keys)):
        return None
    expect(not any(map(project.is_on_command_line, names)))
    return argument(call, "default", 1 if is_absl else None)


def find_named_values(project: Project, file: SourceFile, is_expected: Callable[[str], object]) -> Iterator[Value]:
    """Wherever the file gives such a name a value."""
    for node in file.every_node():
        value = None
        match node:
            case cst.Name() | cst.Attribute() | cst.Subscript() if is_expected(last_name(node) or ""):
                value = find_assigned_value(file, node)
            case cst.DictElement() if is_expected(text_of(node.key) or ""):
                value = node.value
            case cst.Arg() if is_expected(last_name(node.keyword) or ""):
                value = None if callee(file.parent(node)) in _CONSUMERS else node.value
            case cst.Param() if is_expected(node.name.value):
                yield from _values_passed(project, file, node)
            case cst.Call() if default := _flag_default(project, node, is_expected):
                value = default.value
        if value:
            yield Value(file, value)


def _values_passed(project: Project, file: SourceFile, parameter: cst.Param) -> Iterator[Value]:
    function = file.enclosing(parameter, cst.FunctionDef)
    if function is None:
        return
    owner = file.enclosing(function, cst.ClassDef) if function.name.value == "__init__" else None
    name = parameter.name.value
    calls = project.calls_of((owner or function).name.value)
    passed = [(caller, argument(call, name, position_of(name, function))) for caller, call in calls]
    yield from (Value(caller, given.value) for caller, given in passed if given)
    if parameter.default and not (passed and all(given for _, given in passed)):
        yield Value(file, parameter.default)
    for decorator in function.decorators:
        call = decorator.decorator
        if isinstance(call, cst.Call) and (default := _flag_default(project, call, name.__eq__)):
            yield Value(file, default.value)


def _values_under(project: Project, file: SourceFile, key: str, module: str = "") -> list[Value]:
    """In the module that it is imported from, else in the file that uses it, else in the few that spell it."""
    file = (project.find_module(module) if module else None) or file
    if values := list(find_named_values(project, file, key.__eq__)):
        return values
    # A flag has dashes for its underscores.
    files = project.find_files(rf"\b{'[-_]'.join(map(re.escape, key.split('_')))}\b")
    return [value for other in files for value in find_named_values(project, other, key.__eq__)]


def _sources_of(project: Project, value: Value) -> Iterator[Value]:
    """One step back."""
    file, node = value
    match node:
        case cst.Name():
            for binding in file.scope(node)[node.value]:
                bound = binding.node if isinstance(binding, metadata.Assignment) else None
                if isinstance(bound, cst.Param):
                    yield from _values_passed(project, file, bound)
                elif isinstance(bound, cst.ImportFrom):
                    module, _, imported = get_qualified_name(file, node).rpartition(".")
                    yield from _values_under(project, file, imported or node.value, module)
                elif bound and (assigned := find_assigned_value(file, bound)):
                    yield Value(file, assigned)
        case cst.Attribute() | cst.Subscript() if key := last_name(node):
            yield from _values_under(project, file, key, get_qualified_name(file, node.value))
        case cst.BinaryOperation(operator=cst.Multiply()):
            # As with the number of replicas, the other factor is 1 if this one is the whole.
            yield from (Value(file, node.left), Value(file, node.right))
        case cst.Call(args=[given]) if callee(node) == "int":
            yield Value(file, given.value)
        case cst.Call(args=[first, *rest]) if callee(node) in ("get", "getenv") and (key := text_of(first.value)):
            # Only a dry run can show that the default is what the job uses.
            defaults = [Value(file, default.value) for default in rest if project.is_rehearsed]
            yield from _values_under(project, file, key) or defaults


def literals_behind(project: Project, starts: list[Value], number: int) -> list[Value]:
    """Those that say `number`."""
    seen = list(dict.fromkeys(starts))
    for value in seen:
        seen += [source for source in dict.fromkeys(_sources_of(project, value)) if source not in seen]
    return [value for value in seen if number_of(value.node) == number]
