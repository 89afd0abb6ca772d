"""Changes to a tf.data pipeline."""

import contextlib
import re

import libcst as cst

from tfmemprof._core import EditEntry
from tfmemprof.patches.names import find_variable_uses, get_called_name
from tfmemprof.patches.project import Project
from tfmemprof.patches.settings import Value, literals_behind
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import NotAsExpected, argument, callee, expect, last_name, only, text_of


def _expect_no_side_effects(file: SourceFile, node: cst.CSTNode) -> None:
    """For an argument that an edit drops or moves."""
    expect(not file.nodes(cst.NamedExpr, node))
    for call in file.nodes(cst.Call, node):
        is_builtin = get_called_name(file, call) in {f"builtins.{name}" for name in ("len", "int", "min", "max")}
        expect(is_builtin or callee(call) == "cardinality")


def _is_read_once(project: Project, name: str) -> bool:
    def is_read(file: SourceFile, node: cst.CSTNode) -> bool:
        match parent := file.parent(node):
            case cst.Attribute() if parent.attr is node:
                return is_read(file, parent)
            case cst.Arg() | cst.AnnAssign() | cst.DictElement():
                return parent.value is node and not (text_of(node) and isinstance(parent, cst.Arg))
        return not isinstance(parent, cst.AssignTarget | cst.ImportAlias | cst.Param)

    nodes = [(file, node) for file in project.find_files(rf"\b{re.escape(name)}\b") for node in file.every_node()]
    named = [
        (file, node) for file, node in nodes if name == (node.value if isinstance(node, cst.Name) else text_of(node))
    ]
    return sum(is_read(file, node) for file, node in named) == 1


def set_buffer_size(project: Project, edit: EditEntry) -> None:
    file = project.file_of(edit)
    size = only([given for given in [argument(file.call_at(edit.line, edit.name), "buffer_size", 0)] if given]).value
    _expect_no_side_effects(file, size)
    literals = []
    # A constant that is also the number of examples, say, has to stay.
    with contextlib.suppress(NotAsExpected):
        if (name := last_name(size)) and _is_read_once(project, name):
            literals = literals_behind(project, [Value(file, size)], edit.old_value)
    is_direct = len(literals) == 1 and last_name(size) in _names_in_statement(literals[0])
    target = literals[0] if is_direct else Value(file, size)
    target.file.replace(target.node, edit.new_value)


def _names_in_statement(value: Value) -> set[str]:
    """Tells `BUFFER = 1000` from a constant that the buffer's name only copies."""
    nodes = value.file.every_node(value.file.statement_of(value.node))
    return {last_name(node) or (text_of(node) or "").lstrip("-").replace("-", "_") for node in nodes}


def _method(call: cst.Call) -> cst.Attribute:
    if not isinstance(call.func, cst.Attribute):
        raise NotAsExpected
    return call.func


def _assignment(statement: cst.BaseStatement) -> tuple[cst.Name, cst.BaseExpression] | None:
    match statement:
        case cst.SimpleStatementLine(
            body=[cst.Assign(targets=[cst.AssignTarget(target=cst.Name() as name)]) as assign]
        ):
            return name, assign.value
    return None


def _stage_before(project: Project, file: SourceFile, stage: cst.Call) -> cst.Call:
    """Nothing but `stage` may read it."""
    source = _method(stage).value
    if isinstance(source, cst.Name):
        block = file.neighbours(statement := file.statement_of(stage))
        # The header of a `while` would run the stage repeatedly.
        expect(not isinstance(statement, cst.While))
        previous = only(block[: block.index(statement)][-1:])
        name, value = only([found for found in [_assignment(previous)] if found and found[0].value == source.value])
        own = _assignment(statement)
        is_replaced = own is not None and own[0].value == name.value
        expected_uses = {name, source, *([own[0]] if own and is_replaced else [])}
        if is_replaced:
            uses = [use for use in file.nodes(cst.Name, statement) if use.value == name.value]
        else:
            uses = [use for use in find_variable_uses(project, file, source) if previous not in file.ancestry(use)]
        expect(set(uses) <= expected_uses and file.scope(source) is file.scope(name))
        source = value
    if not isinstance(source, cst.Call):
        raise NotAsExpected
    return source


def shuffle_first(project: Project, edit: EditEntry) -> None:
    file = project.file_of(edit)
    first = shuffle = file.call_at(edit.line, "shuffle")
    for _ in range(edit.old_value):
        expect(callee(first := _stage_before(project, file, first)) == "map")
    old_place, new_place = file.statement_of(shuffle), file.statement_of(first)
    block = file.neighbours(old_place)
    needed = {name.value for given in shuffle.args for name in file.nodes(cst.Name, given.value)}
    passed = [_assignment(statement) for statement in block[block.index(new_place) : block.index(old_place)]]
    expect(not any(found and found[0].value in needed for found in passed))
    for given in shuffle.args:
        _expect_no_side_effects(file, given.value)
    # Code that the shuffle moves past could set or consume the global seed.
    for statement in block[block.index(new_place) : block.index(old_place) + 1]:
        for call in file.nodes(cst.Call, statement):
            if callee(call) == "map":
                for given in call.args:
                    if not isinstance(given.value, cst.Lambda):
                        _expect_no_side_effects(file, given.value)

    own, source = _assignment(old_place), _method(shuffle).value
    is_alone = own and own[1] is shuffle and isinstance(source, cst.Name) and own[0].value == source.value
    if is_alone:
        file.remove(old_place)
        if source.deep_equals(_method(first).value):
            file.insert(old_place.with_changes(leading_lines=[]), new_place)
            return
    # What precedes a dot, such as a comment and a line's end, belongs to the stage before it.
    after_shuffle = _method(shuffle).dot if old_place is new_place else cst.Dot()
    if old_place is new_place and isinstance(following := file.parent(shuffle), cst.Attribute):
        after_shuffle = following.dot
        file.change(following, lambda old: old.with_changes(dot=_method(shuffle).dot))

    def with_shuffle(method: cst.Attribute) -> cst.Attribute:
        moved = shuffle.with_changes(func=method.with_changes(attr=cst.Name("shuffle")), lpar=[], rpar=[])
        return method.with_changes(value=moved, dot=after_shuffle)

    def without_shuffle(call: cst.Call) -> cst.BaseExpression:
        return _method(call).value.with_changes(lpar=call.lpar, rpar=call.rpar)

    file.change(_method(first), with_shuffle)
    file.change(shuffle, without_shuffle)
