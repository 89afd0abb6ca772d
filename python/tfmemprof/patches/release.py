"""Clears a variable that keeps the previous iteration's result, at a point where the variable is dead."""

import libcst as cst

from tfmemprof._core import EditEntry
from tfmemprof.patches.names import find_variable_uses, get_called_name
from tfmemprof.patches.project import Project
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import expect, only

# They never suppress an exception.
_TRANSPARENT_CONTEXTS = {"tensorflow.GradientTape", "tensorflow.device", "tensorflow.name_scope", "builtins.open"}


def _may_catch_exception(file: SourceFile, node: cst.CSTNode) -> bool:
    if isinstance(node, cst.With):
        return not all(get_called_name(file, item.item) in _TRANSPARENT_CONTEXTS for item in node.items)
    return isinstance(node, cst.Try | cst.TryStar)


def _has_jump(file: SourceFile, statement: cst.CSTNode) -> bool:
    return any(isinstance(node, cst.Break | cst.Continue | cst.Return) for node in file.every_node(statement))


def release(project: Project, edit: EditEntry) -> None:
    """Every path from the inserted `name = None` reaches the assignment, with no use of the name in between."""
    file = project.file_of(edit)
    assignment = only([assign for assign in file.nodes(cst.Assign) if edit.line in file.lines(assign)])
    target = only(assignment.targets).target
    parts = [element.value for element in target.elements] if isinstance(target, cst.Tuple) else [target]
    names = [part for part in parts if isinstance(part, cst.Name)]
    loop = only([block for block in [file.loop_around(assignment)] if block])
    ancestors = list(file.ancestry(assignment))
    expect(len(names) == len(parts) and loop in ancestors)
    inside_loop, outside_loop = ancestors[1 : ancestors.index(loop)], ancestors[ancestors.index(loop) :]
    expect(all(isinstance(node, cst.SimpleStatementLine | cst.IndentedBlock | cst.With) for node in inside_loop))
    expect(not any(_may_catch_exception(file, node) for node in inside_loop))
    statement = file.statement_of(assignment, loop)
    index = loop.body.index(statement)
    expect(not _has_jump(file, statement))

    for name in names:
        uses = [use for use in find_variable_uses(project, file, name) if use is not name]
        in_statement = [use for use in uses if statement in file.ancestry(use)]
        expect(all(file.lines(use)[0] > file.lines(assignment)[-1] for use in in_statement))
        use_indices = [loop.body.index(file.statement_of(use, loop)) for use in uses if loop in file.ancestry(use)]
        is_dead_between_iterations = len(use_indices) == len(uses) and all(other >= index for other in use_indices)
        barriers = [other for other in use_indices if other < index]
        if not is_dead_between_iterations:
            # An exception or a jump would skip the assignment, and a later use would then see None.
            expect(not any(_may_catch_exception(file, node) for node in outside_loop))
            barriers += [other for other in range(index) if _has_jump(file, loop.body[other])]
        file.insert(f"{name.value} = None", loop.body[max(barriers, default=-1) + 1])
