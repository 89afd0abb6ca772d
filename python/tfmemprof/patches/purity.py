"""Proves that a function is pure: its result depends only on its arguments, and it has no side effect.

Any statement, expression or library function that is not listed here fails the proof.
"""

import libcst as cst
from libcst import metadata

from tfmemprof.patches.names import get_qualified_name
from tfmemprof.patches.source_file import SourceFile
from tfmemprof.patches.syntax import NotAsExpected, expect, last_name

_ARRAY_MODULES = (
    *("tensorflow", "tensorflow.math", "tensorflow.nn", "tensorflow.linalg"),
    *("keras.ops", "keras.activations", "numpy", "math"),
)
_ARRAY_FUNCTIONS = """
    abs add arange band_part broadcast_to cast concat concatenate constant convert_to_tensor cos divide einsum elu exp
    expand_dims eye fill full gelu leaky_relu linspace log log_softmax matmul max maximum mean min minimum multiply ones
    ones_like pad pow power range reduce_max reduce_mean reduce_min reduce_sum relu reshape rsqrt shape sigmoid silu sin
    softmax softplus split sqrt square squeeze stack subtract sum swish tanh tile transpose tril triu where zeros
    zeros_like
"""
_PURE_FUNCTIONS = {
    *(f"{module}.{name}" for module in _ARRAY_MODULES for name in _ARRAY_FUNCTIONS.split()),
    *(f"builtins.{name}" for name in ("float", "int", "len", "range")),
}
_CONSTANTS = {
    *(f"{module}.{name}" for module in _ARRAY_MODULES for name in ("float32", "int32", "newaxis", "pi")),
    *(f"builtins.{name}" for name in ("None", "True", "False")),
}
_LITERALS = (cst.Integer, cst.Float, cst.SimpleString, cst.Ellipsis)
_COMPOSITES = (
    *(cst.BinaryOperation, cst.UnaryOperation, cst.Comparison, cst.ComparisonTarget, cst.Tuple, cst.List, cst.Element),
    *(cst.Subscript, cst.SubscriptElement, cst.Index, cst.Slice),
)
_OPERANDS = (cst.BaseExpression, cst.BaseElement, cst.ComparisonTarget, cst.SubscriptElement, cst.BaseSlice)


class PurityChecker:
    """`attributes` are those of `self` that are known to be constants, weights or pure callables."""

    def __init__(self, file: SourceFile, function: cst.FunctionDef, attributes: frozenset[str] = frozenset()) -> None:
        self._file, self._function, self._attributes = file, function, attributes
        self._loop_variables: set[str] = set()

    def expect_pure_function(self) -> None:
        expect(self._function.asynchronous is None)
        self._check_block(self._function.body)

    def _is_attribute(self, node: cst.CSTNode) -> bool:
        match node:
            case cst.Attribute(value=cst.Name("self")):
                return node.attr.value in self._attributes
        return False

    def _check_block(self, block: cst.BaseSuite) -> None:
        for statement in block.body:
            self._check_statement(statement)

    def _check_statement(self, statement: cst.CSTNode) -> None:
        match statement:
            case cst.SimpleStatementLine():
                for part in statement.body:
                    self._check_statement(part)
            case cst.Expr(value=cst.SimpleString()):
                pass
            case cst.Return(value=cst.BaseExpression() as value):
                self._check_expression(value)
            case cst.Assign(targets=[cst.AssignTarget(target=target)]):
                names = [element.value for element in target.elements] if isinstance(target, cst.Tuple) else [target]
                expect(all(isinstance(name, cst.Name) and name.value != "self" for name in names))
                self._check_expression(statement.value)
            # Control flow may depend only on attributes: AutoGraph does not convert a function that a library calls.
            case cst.If() if self._is_attribute(statement.test):
                self._check_block(statement.body)
                if statement.orelse:
                    self._check_statement(statement.orelse)
            case cst.Else():
                self._check_block(statement.body)
            case cst.For(target=cst.Name() as name, orelse=None) if self._is_attribute(statement.iter):
                expect(len(self._file.scope(name)[name.value]) == 1)
                self._loop_variables.add(name.value)
                self._check_block(statement.body)
            case _:
                raise NotAsExpected

    def _check_expression(self, node: cst.CSTNode) -> None:
        if isinstance(node, _LITERALS) or self._is_attribute(node):
            return
        if get_qualified_name(self._file, node) in _CONSTANTS:
            return
        match node:
            case cst.Name():
                expect(node.value != "self" and (self._is_local(node) or self._is_module_constant(node)))
            case cst.Attribute(attr=cst.Name("shape" | "dtype")):
                self._check_expression(node.value)
            case cst.Call():
                is_loop_variable = isinstance(node.func, cst.Name) and node.func.value in self._loop_variables
                name = get_qualified_name(self._file, node.func)
                expect(is_loop_variable or self._is_attribute(node.func) or name in _PURE_FUNCTIONS)
                for given in node.args:
                    expect(last_name(given.keyword) != "out")
                    self._check_expression(given.value)
            case _:
                expect(isinstance(node, _COMPOSITES))
                for child in node.children:
                    if isinstance(child, _OPERANDS):
                        self._check_expression(child)

    def _is_local(self, name: cst.Name) -> bool:
        bindings = self._file.scope(name)[name.value]
        return bool(bindings) and all(getattr(found.scope, "node", None) is self._function for found in bindings)

    def _is_module_constant(self, name: cst.Name) -> bool:
        """Assigned once, to a literal."""
        bindings = list(self._file.scope(name)[name.value])
        if len(bindings) != 1 or not isinstance(bindings[0], metadata.Assignment):
            return False
        target = self._file.parent(bindings[0].node)
        assignment = self._file.parent(target) if isinstance(target, cst.AssignTarget) else None
        return isinstance(assignment, cst.Assign) and isinstance(assignment.value, _LITERALS)
