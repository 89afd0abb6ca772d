"""Changes to the optimizer, which is made by its class or named in `compile`."""

import libcst as cst

from tfmemprof._core import EditEntry
from tfmemprof.patches.imports import in_keras
from tfmemprof.patches.names import get_called_name
from tfmemprof.patches.project import Project
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import argument, callee, expect, last_name, only, text_of, with_arguments, with_keyword

_ALSO_OF_SGD = {
    *("learning_rate", "weight_decay", "clipnorm", "clipvalue", "global_clipnorm", "name"),
    *("gradient_accumulation_steps", "loss_scale_factor", "use_ema", "ema_momentum", "ema_overwrite_frequency"),
}


def _optimizer(file: SourceFile, edit: EditEntry) -> cst.BaseExpression:
    if calls := file.calls_at(edit.line, lambda call: callee(call) == edit.name):
        expect(get_called_name(file, only(calls)).startswith("keras.optimizers."))
        expect(not any(given.star for given in calls[0].args))
        return calls[0]
    given = argument(file.call_at(edit.line, "compile"), "optimizer", 0)
    return only([given.value] if given and (text_of(given.value) or "").lower() == edit.name.lower() else [])


def use_plain_sgd(project: Project, edit: EditEntry) -> None:
    file = project.file_of(edit)
    optimizer = _optimizer(file, edit)
    if not isinstance(optimizer, cst.Call):
        quote = cst.ensure_type(optimizer, cst.SimpleString).quote
        file.replace(optimizer, f"{quote}sgd{quote}")
        return

    def with_rate_alone(call: cst.Call) -> cst.Call:
        rate = argument(call, "learning_rate", 0)
        return with_arguments(call, [old for old in call.args if old is rate or last_name(old.keyword) in _ALSO_OF_SGD])

    is_qualified = isinstance(optimizer.func, cst.Attribute) and last_name(optimizer.func.value) in (
        "optimizers",
        "legacy",
    )
    if isinstance(optimizer.func, cst.Attribute) and is_qualified:
        file.replace(optimizer.func.attr, "SGD")
    else:
        file.replace(optimizer.func, in_keras(project, file, optimizer, "optimizers.SGD"))
    file.change(optimizer, with_rate_alone)


def accumulate(project: Project, edit: EditEntry) -> None:
    # Keras 2 has no such option, and before 3.5 Keras clips and decays at each small batch.
    expect(project.keras_version >= (3, 5))
    # The recorded preconditions cover only the code that ran.
    expect(not project.may_contain(r"steps_per_epoch\s*=|Strategy\b"))
    file = project.file_of(edit)
    optimizer = _optimizer(file, edit)
    module = "" if isinstance(optimizer, cst.Call) else in_keras(project, file, optimizer, "optimizers")

    def accumulating(old: cst.BaseExpression) -> cst.Call:
        if not isinstance(old, cst.Call):
            old = cst.Call(cst.parse_expression(f"{module}.{'SGD' if text_of(old) == 'sgd' else edit.name}"))
        return with_keyword(old, "gradient_accumulation_steps", edit.new_value)

    file.change(optimizer, accumulating)
