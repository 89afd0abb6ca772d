"""Recomputes the blocks of a class of the user's, where a second pass provably gives the first one's values.

runtime/preconditions.py has checked the block's input and attributes; this module checks its code.
"""

import libcst as cst

from tfmemprof._core import EditEntry
from tfmemprof.patches.imports import in_keras, last_import, spelled
from tfmemprof.patches.names import get_called_name, get_qualified_name
from tfmemprof.patches.project import Project
from tfmemprof.patches.purity import PurityChecker
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import callee, code, expect, only, parameters

_BASE_CLASSES = {"keras.Layer", "keras.layers.Layer", "keras.Model", "keras.models.Model"}
_METHODS = {"__init__", "build", "call", "compute_output_shape", "get_config", "from_config"}
_OTHER_AUTODIFF = (
    r"\.gradients\b|import.*\bgradients\b|\bhessians\b|jacobian\b|\bForwardAccumulator\b|\brecompute_grad\b|\bremat\b"
    r"|\bRematScope\b"
)

_GRAPPLER_OPTION = """
# With it, a graph may update a weight before a recomputed block has read it.
{setter}({{"dependency_optimization": False}})
"""


def _expect_first_order_gradients(project: Project) -> None:
    """`tf.recompute_grad` has no second derivative, and its second pass must see the weights of the first."""
    expect(not project.may_contain(_OTHER_AUTODIFF))
    tapes = project.calls_of("GradientTape")
    if not tapes:
        expect(not project.may_contain(r"\bGradientTape\b"))
        return
    file, tape = only(tapes)
    function = file.enclosing(tape, cst.FunctionDef)
    is_train_step = function is not None and function.name.value == "train_step"
    expect(not tape.args and (is_train_step or not project.may_contain(r"\.(fit|train_on_batch|minimize)\b")))
    block = file.statement_of(tape)
    statements = file.neighbours(block)
    following = statements[statements.index(block) + 1 :]
    expect(isinstance(block, cst.With))
    for statement in following:
        if any(callee(call) == "gradient" for call in file.nodes(cst.Call, statement)):
            return
        expect(not file.nodes(cst.Call, statement))
    expect(False)


def _find_pure_call(file: SourceFile, block: cst.ClassDef) -> cst.FunctionDef:
    expect([get_qualified_name(file, base.value) in _BASE_CLASSES for base in block.bases] == [True])
    expect(all(get_called_name(file, d.decorator).endswith(".register_keras_serializable") for d in block.decorators))
    methods = [member for member in block.body.body if isinstance(member, cst.FunctionDef)]
    expect({method.name.value for method in methods} <= _METHODS)
    call = only([method for method in methods if method.name.value == "call"])
    expect(not call.decorators and not call.params.kwonly_params and not call.params.star_kwarg)
    expect(not isinstance(call.params.star_arg, cst.Param))
    names = [parameter.name.value for parameter in parameters(call)]
    expect(names and names[1:] in ([], ["training"]))

    attributes = {
        store.attr.value
        for target in file.nodes(cst.AssignTarget, block)
        for store in file.nodes(cst.Attribute, target)
        if code(store.value) == "self"
    }
    expect("_call" not in attributes)
    PurityChecker(file, call, frozenset(attributes)).expect_pure_function()
    expect(not any(isinstance(result.value, cst.Tuple | cst.List) for result in file.nodes(cst.Return, call)))
    # A weight whose result is unused would get a gradient of zero in place of None, and so be decayed.
    for assignment in file.nodes(cst.AssignTarget, call):
        expect(not isinstance(assignment.target, cst.Name) or file.reads_of(assignment.target))
    return call


def recompute_class(project: Project, edit: EditEntry) -> None:
    file, block = project.find_class(edit.name)
    call = _find_pure_call(file, block)
    _expect_first_order_gradients(project)
    # The recorded preconditions cover only the code that ran.
    expect(not project.may_contain(r"mask_zero|\bMasking\b|\bcompute_mask\b|_keras_mask|set_(global|dtype)_policy"))

    # That pass drops the edge from a weight's read to its update as implied, and then the node that implied it.
    expect(not project.may_contain("dependency_optimization"))
    setter = spelled(file, block, "tensorflow.config.optimizer.set_experimental_options")
    file.insert(_GRAPPLER_OPTION.format(setter=setter), last_import(file, block), after=True)

    if project.keras_version >= (3, 9):
        remat = in_keras(project, file, call.body, "remat")
    else:
        remat = spelled(file, call.body, "tensorflow.recompute_grad")
    tensor, *flags = (parameter.name.value for parameter in parameters(call))
    inner = f"lambda {tensor}: self._call({tensor}, training)" if flags else "self._call"
    body = cst.IndentedBlock([cst.parse_statement(f"return {remat}({inner})({tensor})")])
    file.insert(call.with_changes(body=body), call)
    file.change(call, lambda old: old.with_changes(name=cst.Name("_call"), leading_lines=[cst.EmptyLine(False)]))
