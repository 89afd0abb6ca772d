"""The fixes of leaks that can be proved to change no result."""

import libcst as cst

from tfmemprof._core import EditEntry
from tfmemprof.patches.imports import spelled
from tfmemprof.patches.names import find_variable_uses, get_called_name, get_qualified_name
from tfmemprof.patches.project import Project
from tfmemprof.patches.purity import PurityChecker
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import argument, callee, code, expect, last_name, only, with_keyword

_MAX_CALL_DEPTH = 3
# Methods of tensors and models that return an array with no other reference to it.
_FRESH_ARRAY_METHODS = ("numpy", "predict", "predict_on_batch")
_PYPLOT = "matplotlib.pyplot"


def _statement_at(file: SourceFile, line: int | None) -> cst.SimpleStatementLine:
    return only([statement for statement in file.nodes(cst.SimpleStatementLine) if line in file.lines(statement)])


def _with_method(value: cst.BaseExpression, name: str, *arguments: cst.Arg) -> cst.Call:
    return cst.Call(cst.Attribute(value, cst.Name(name)), arguments)


def _expect_unaliased_array(project: Project, file: SourceFile, base: cst.BaseExpression) -> None:
    """Nothing but the view can then read or write the array, so a copy of the view behaves as the view does."""
    if isinstance(base, cst.Name):
        definition = only([use for use in find_variable_uses(project, file, base) if use is not base])
        target = file.parent(definition)
        assignment = file.parent(target)
        expect(isinstance(target, cst.AssignTarget) and len(cst.ensure_type(assignment, cst.Assign).targets) == 1)
        # In one block, and in no comprehension, so that each array has one view.
        expect(file.parent(file.statement_of(base)) is file.parent(file.statement_of(assignment)))
        expect(file.scope(base) is file.scope(definition))
        base = cst.ensure_type(assignment, cst.Assign).value
    expect(isinstance(base, cst.Call) and isinstance(base.func, cst.Attribute))
    expect(callee(base) in _FRESH_ARRAY_METHODS and not project.may_contain(rf"\bdef\s+{callee(base)}\b"))


def copy_view(project: Project, edit: EditEntry) -> None:
    file = project.file_of(edit)
    statement = _statement_at(file, edit.line)

    def find_views(node: cst.CSTNode) -> list[cst.Subscript]:
        kept = (cst.Arg, cst.Element, cst.DictElement, cst.Assign)
        found = [view for view in file.nodes(cst.Subscript, node) if isinstance(file.parent(view), kept)]
        return [view for view in found if file.nodes(cst.Slice, view)]

    views = find_views(statement)
    if not views:
        # The view got a name on an earlier line.
        names = {name.value for name in file.nodes(cst.Name, statement)}
        assignments = file.nodes(cst.Assign, file.parent(statement))
        views = [
            view
            for assign in assignments
            if last_name(assign.targets[0].target) in names
            for view in find_views(assign)
        ]
    _expect_unaliased_array(project, file, only(views).value)
    file.change(views[0], lambda view: _with_method(view, "copy"))


def drop_traceback(project: Project, edit: EditEntry) -> None:
    expect(not project.may_contain(r"traceback|\bexc_info\b"))
    file = project.file_of(edit)
    statement = _statement_at(file, edit.line)
    handler = file.enclosing(statement, cst.ExceptHandler)
    caught = handler and handler.name and last_name(handler.name.name)
    names = file.nodes(cst.Name, handler)
    use = only([name for name in names if name.value == caught and statement in file.ancestry(name)])
    # The name must still be the exception: nothing else in the handler binds it.
    bindings = {getattr(binding, "node", None) for binding in file.scope(use)[use.value]}
    expect(handler and not bindings & {name for name in names if handler.body in file.ancestry(name)})
    expect(use in file.reads_of(use))
    file.change(use, lambda error: _with_method(error, "with_traceback", cst.Arg(cst.Name("None"))))


def bound_cache(project: Project, edit: EditEntry) -> None:
    """An evicted entry is computed again, so the function must be pure and its result immutable."""
    file, function = project.function(edit.name.rpartition(".")[2])
    cache = only(function.decorators).decorator
    name = get_called_name(file, cache) or get_qualified_name(file, cache)
    expect(name in ("functools.cache", "functools.lru_cache") and file.parent(function) is file.module)
    PurityChecker(file, function).expect_pure_function()
    for result in file.nodes(cst.Return, function):
        called = get_called_name(file, result.value or result)
        expect(called.startswith("tensorflow.") and not called.endswith(".split"))
    expect(not project.may_contain(r"\bcache_(info|parameters)\b"))
    if isinstance(cache, cst.Call) and (size := argument(cache, "maxsize", 0)):
        file.replace(size.value, edit.new_value)
    elif isinstance(cache, cst.Call):
        file.change(cache, lambda old: with_keyword(old, "maxsize", edit.new_value))
    else:
        file.replace(cache, f"{spelled(file, function, 'functools.lru_cache')}(maxsize={edit.new_value})")


def close_figure(project: Project, edit: EditEntry) -> None:
    """The block creates a figure, draws and saves it, and no other code in the project uses pyplot's figures."""
    file = project.file_of(edit)
    statement = _statement_at(file, edit.line)
    creation = file.call_at(edit.line, "figure", "subplots")
    expect(get_called_name(file, creation).startswith(_PYPLOT) and not argument(creation, "num"))
    expect(callee(creation) == "subplots" or all(given.keyword for given in creation.args))
    expect(not project.may_contain(r"\bpy(plot|lab)\b", excluded=file))
    block = file.parent(statement)
    save = only([call for call in file.nodes(cst.Call, block) if callee(call) == "savefig"])
    last_statement = file.statement_of(save)
    expect(file.parent(last_statement) is block)
    drawing_lines = range(file.lines(statement)[0], file.lines(last_statement).stop)
    pyplot_calls = [call for call in file.nodes(cst.Call) if get_called_name(file, call).startswith(_PYPLOT)]
    expect(all(file.lines(call)[0] in drawing_lines for call in [save, *pyplot_calls]))
    expect([call for call in pyplot_calls if callee(call) in ("figure", "subplots")] == [creation])
    close = spelled(file, statement, f"{_PYPLOT}.close")
    owner = save.func.value if isinstance(save.func, cst.Attribute) and save not in pyplot_calls else None
    expect(owner is None or isinstance(owner, cst.Name))
    file.insert(f"{close}({code(owner) if owner else ''})", last_statement, after=True)


def _loop_that_runs(project: Project, edit: EditEntry) -> tuple[SourceFile, cst.BaseStatement]:
    """The first statement of the loop around the line, or around the one call of its function."""
    file = project.file_of(edit)
    node: cst.CSTNode = _statement_at(file, edit.line)
    loops = [(file, file.loop_around(node))]
    for _ in range(_MAX_CALL_DEPTH):
        function = file.enclosing(node, cst.FunctionDef)
        callers = project.calls_of(function.name.value) if function else []
        if len(callers) != 1:
            break
        file, node = callers[0]
        loops.append((file, file.loop_around(node)))
    # The line's own loop comes last, as it may be the one over a model's layers.
    return only([(file, loop.body[0]) for file, loop in [*loops[1:], loops[0]] if loop][:1])


def collect(project: Project, edit: EditEntry) -> None:
    """Python may collect at any allocation, so an explicit collection changes no result."""
    file, first = _loop_that_runs(project, edit)
    file.insert(f"{spelled(file, first, 'gc.collect')}()", first)
