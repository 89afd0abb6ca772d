"""Switches that change how a step is computed: its precision, and XLA."""

import libcst as cst

from tfmemprof._core import EditEntry
from tfmemprof.patches.imports import in_keras, last_import
from tfmemprof.patches.project import Project
from tfmemprof.patches.syntax import callee, expect, last_name, only, with_keyword


def set_precision(project: Project, edit: EditEntry) -> None:
    """Only for `advise` to measure the saving: the user never gets this edit as a patch."""
    expect(not project.may_contain("set_global_policy|set_dtype_policy"))
    file = project.file_of(edit)
    first_layer: cst.CSTNode = only([line for line in file.module.body if edit.line in file.lines(line)])
    places = [(file, first_layer, last_import(file, first_layer))]
    # That call forgets the policy.
    places += [(other, call, other.statement_of(call)) for other, call in project.calls_of("clear_session")]
    for its_file, user, statement in places:
        setter = in_keras(project, its_file, user, "mixed_precision.set_global_policy")
        its_file.insert(f'{setter}("{edit.name}")', statement, after=True)


def set_xla(project: Project, edit: EditEntry) -> None:
    def switched(old: cst.BaseExpression) -> cst.Call:
        return with_keyword(old if isinstance(old, cst.Call) else cst.Call(old), "jit_compile", bool(edit.new_value))

    if not edit.name:
        file = project.file_of(edit)
        file.change(file.call_at(edit.line, "compile"), switched)
        return
    file, step = project.function(edit.name.rpartition(".")[2])
    decorators = [decorator.decorator for decorator in step.decorators]
    file.change(only([given for given in decorators if (callee(given) or last_name(given)) == "function"]), switched)
