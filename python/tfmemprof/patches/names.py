"""Resolves names through scopes and imports, and tells whether a variable's uses are all visible."""

import re

import libcst as cst
from libcst import metadata

from tfmemprof.patches.project import Project
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import expect

_REFLECTION = {f"builtins.{name}" for name in ("locals", "globals", "vars", "eval", "exec")}


def get_qualified_name(file: SourceFile, node: cst.CSTNode) -> str:
    """Such as `numpy.ones`, with every Keras package spelled `keras`. Empty unless it is one import or a builtin."""
    if isinstance(node, cst.Attribute):
        owner = get_qualified_name(file, node.value)
        name = owner and f"{owner}.{node.attr.value}"
    elif isinstance(node, cst.Name):
        bindings = file.scope(node)[node.value]
        if not all(isinstance(found, metadata.ImportAssignment | metadata.BuiltinAssignment) for found in bindings):
            return ""
        names = {found.name for found in file.scope(node).get_qualified_names_for(node.value)}
        name = names.pop() if len(names) == 1 else ""
    else:
        return ""
    return re.sub(r"^(tensorflow\.keras|tf_keras)\b", "keras", name)


def get_called_name(file: SourceFile, node: cst.CSTNode) -> str:
    return get_qualified_name(file, node.func) if isinstance(node, cst.Call) else ""


def find_variable_uses(project: Project, file: SourceFile, variable: cst.Name) -> list[cst.Name]:
    """Every read, write and `del`. They must all be in its own scope, where their order is that of the source."""
    scope = file.scope(variable)
    function = file.enclosing(variable, cst.FunctionDef)
    expect(isinstance(scope, metadata.FunctionScope | metadata.GlobalScope))
    declarations: list[cst.Global | cst.Nonlocal] = [*file.nodes(cst.Global), *file.nodes(cst.Nonlocal)]
    expect(not any(item.name.value == variable.value for statement in declarations for item in statement.names))
    expect(not any(get_called_name(file, call) in _REFLECTION for call in file.nodes(cst.Call, function)))
    expect(function is not None or not project.may_import_from(file, variable.value))

    def is_use(name: cst.Name) -> bool:
        parent = file.parent(name)
        is_label = name is getattr(parent, "attr", None) or name is getattr(parent, "keyword", None)
        return name.value == variable.value and not is_label and file.scope(name)[name.value] == scope[name.value]

    uses = [name for name in file.nodes(cst.Name, function) if is_use(name)]
    expect(all(_runs_in_scope(file, use, scope) for use in uses))
    return uses


def _runs_in_scope(file: SourceFile, node: cst.CSTNode, scope: metadata.Scope) -> bool:
    """A list, set or dict comprehension runs at once; a generator expression or a function may run at any time."""
    inner = file.scope(node)
    while isinstance(inner, metadata.ComprehensionScope) and not isinstance(inner.node, cst.GeneratorExp):
        inner = inner.parent
    return inner is scope
