"""Decides whether an unknown value that Python has read from a simulated GPU can reach later tensor work.

A number or an array cannot be marked at run time, so this is a taint analysis of each source file on the stack. It
ignores the order of statements, and takes every call that it cannot resolve for tensor work.
"""

import ast
import enum
import functools
import itertools
import linecache
from collections.abc import Iterable
from types import CodeType, FrameType

import numpy as np

from tfmemprof._core import Uncertainty
from tfmemprof.runtime import callers
from tfmemprof.runtime.source_index import Function, SourceIndex, Variable

# These decide no size, and take no GPU memory: they store into variables of fixed shapes, or copy those to the host.
_STORING_METHODS = frozenset(
    ("assign", "assign_add", "assign_sub", "set_weights", "update_state", "get_weights", "save", "save_weights")
)
# What is right about an array of unknown values, or about the History of a fit.
_KNOWN_ATTRIBUTES = frozenset(("shape", "dtype", "ndim", "size", "nbytes", "epoch", "params"))
_JUMPS = (ast.Break, ast.Continue, ast.Return, ast.Raise)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class _Taint(enum.IntEnum):
    NONE = 0
    VALUES = 1  # As it was read: the shape is right.
    DERIVED = 2


class _Analysis:
    def __init__(self, index: SourceIndex, seeds: Iterable[ast.AST], taint: _Taint) -> None:
        self._index = index
        self._seeds = dict.fromkeys(seeds, taint)
        # Keras passes what it reads to the callbacks.
        is_keras_loop = any(_get_method_name(seed) in ("fit", "evaluate") for seed in self._seeds)
        self._variables = {Variable(function, "logs"): taint for function in index.functions if is_keras_loop}
        self.results: dict[ast.AST, _Taint] = {}
        self.uncertainty: Uncertainty | None = None
        previous = None
        while self.uncertainty is None and previous != (state := (dict(self._variables), dict(self.results))):
            previous = state
            self._visit_all(index.tree.body, _Taint.NONE)

    def _visit_all(self, nodes: Iterable[ast.AST], control: _Taint) -> _Taint:
        return max([self._visit(node, control) for node in nodes], default=_Taint.NONE)

    def _visit(self, node: ast.AST, control: _Taint) -> _Taint:
        """Returns the taint of an expression. `control` is that of the conditions under which `node` runs."""
        return max(self._evaluate(node, control), self._seeds.get(node, _Taint.NONE))

    def _visit_guarded(self, nodes: Iterable[ast.AST], condition: _Taint, control: _Taint) -> _Taint:
        return self._visit_all(nodes, _Taint.DERIVED if condition else control)

    def _evaluate(self, node: ast.AST, control: _Taint) -> _Taint:
        if control and isinstance(node, _JUMPS):
            self.uncertainty = Uncertainty.BRANCH
        match node:
            case ast.Name():
                return self._variables.get(self._index.get_variable(node), _Taint.NONE)
            case ast.Attribute(value, name):
                owner = self._visit(value, control)
                inherited = _Taint.NONE if owner is _Taint.VALUES and name in _KNOWN_ATTRIBUTES else owner
                return max(inherited, self._variables.get(Variable(None, name), _Taint.NONE))
            case ast.Call():
                return self._evaluate_call(node, control)
            case ast.Subscript(value, key):
                return max(self._visit(value, control), _Taint.DERIVED if self._visit(key, control) else _Taint.NONE)
            case ast.Assign(targets, value):
                for target in targets:
                    self._assign(target, max(self._visit(value, control), control))
            case ast.AugAssign(target=target, value=value) | ast.NamedExpr(target=target, value=value):
                return self._assign(target, max(self._visit(value, control), control))
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, max(self._visit(value, control), control))
            case ast.withitem(value, ast.expr() as target):
                self._assign(target, self._visit(value, control))
            case ast.Return(ast.expr() as value) | ast.Yield(ast.expr() as value) | ast.YieldFrom(value):
                function = self._index.get_scope(node)
                self.results[function] = max(self.results.get(function, _Taint.NONE), self._visit(value, control))
            case ast.Lambda(body=value):
                self.results[node] = self._visit(value, control)
                return self.results[node]
            case ast.If(test, body, orelse) | ast.While(test, body, orelse):
                self._visit_guarded([*body, *orelse], self._visit(test, control), control)
            case ast.IfExp(test, body, orelse):
                condition = self._visit(test, control)
                return max(condition, self._visit_guarded([body, orelse], condition, control))
            case ast.For(target, iterable, body, orelse):
                self._visit_guarded([*body, *orelse], self._iterate(target, iterable, control), control)
            case ast.Match(subject, cases):
                self._visit_guarded(cases, self._visit(subject, control), control)
            case _ if isinstance(node, _COMPREHENSIONS):
                conditions = [self._iterate(loop.target, loop.iter, control) for loop in node.generators]
                conditions += [self._visit_all(loop.ifs, control) for loop in node.generators]
                elements = [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
                return max(*conditions, self._visit_guarded(elements, max(conditions), control))
            case _:
                return self._visit_all(ast.iter_child_nodes(node), control)
        return _Taint.NONE

    def _iterate(self, target: ast.expr, iterable: ast.expr, control: _Taint) -> _Taint:
        """Returns the taint of the iteration count."""
        taint = self._assign(target, self._visit(iterable, control))
        return taint if taint is _Taint.DERIVED else _Taint.NONE

    def _assign(self, target: ast.expr, taint: _Taint) -> _Taint:
        match target:
            case ast.Name():
                self._mark(self._index.get_variable(target), taint)
            case ast.Attribute(attr=name):
                self._mark(Variable(None, name), taint)
            case ast.Subscript(value, key):
                self._assign(value, max(taint, self._visit(key, _Taint.NONE)))
            case ast.Starred(value):
                self._assign(value, taint)
            case ast.Tuple(elements) | ast.List(elements):
                for element in elements:
                    self._assign(element, taint)
        return taint

    def _mark(self, variable: Variable, taint: _Taint) -> None:
        if taint > self._variables.get(variable, _Taint.NONE):
            self._variables[variable] = taint

    def _evaluate_call(self, call: ast.Call, control: _Taint) -> _Taint:
        receiver = self._visit(call.func, control)
        arguments = [self._visit(argument, control) for argument in (*call.args, *call.keywords)]
        argument = max(arguments, default=_Taint.NONE)
        if functions := self._index.find_callees(call):
            for function in functions:
                self._bind_arguments(function, call, arguments)
            if control and any(map(self._index.may_use_tensors, functions)):
                self.uncertainty = Uncertainty.BRANCH
            return max(self.results.get(function, _Taint.NONE) for function in functions)
        if isinstance(call.func, ast.Name) and call.func.id == "len" and argument is _Taint.VALUES:
            return _Taint.NONE
        if self._index.is_exit(call) and control:
            self.uncertainty = Uncertainty.BRANCH
        if self._index.is_host_call(call) or (receiver and not argument):
            if isinstance(call.func, ast.Attribute) and not self._index.is_imported(call.func.value):
                self._assign(call.func.value, max(argument, control))  # As by `append`.
            return _Taint.DERIVED if receiver or argument else _Taint.NONE
        if (
            not control
            and argument is _Taint.VALUES
            and not any(arguments[1:])
            and self._index.has_static_result_shape(call)
        ):
            return argument
        if _get_method_name(call) in _STORING_METHODS:
            return _Taint.NONE
        is_array_method = receiver and hasattr(np.ndarray, _get_method_name(call) or "")
        if control or (argument and not is_array_method):
            self.uncertainty = Uncertainty.BRANCH if control else Uncertainty.SHAPE
        return _Taint.DERIVED if receiver or argument else _Taint.NONE

    def _bind_arguments(self, function: Function, call: ast.Call, taints: list[_Taint]) -> None:
        names = [parameter.arg for parameter in ast.walk(function.args) if isinstance(parameter, ast.arg)]
        positional = [parameter.arg for parameter in (*function.args.posonlyargs, *function.args.args)]
        positional = positional[1:] if positional[:1] in (["self"], ["cls"]) else positional
        is_unpacked = any(isinstance(argument, ast.Starred) for argument in call.args)
        passed = [*(positional + [None] * len(call.args))[: len(call.args)], *(each.arg for each in call.keywords)]
        for name, taint in zip(passed, taints, strict=True):
            for target in names if is_unpacked or name not in names else [name]:
                self._mark(Variable(function, target), taint)


def _get_method_name(node: ast.AST) -> str | None:
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else None


@functools.cache
def _index_file(path: str) -> SourceIndex | None:
    try:
        lines = linecache.getlines(path)
        return SourceIndex(ast.parse("".join(lines))) if lines else None
    except (SyntaxError, ValueError):
        return None


def _find_running_expressions(index: SourceIndex, code: CodeType, offset: int, line: int) -> list[ast.expr]:
    """Python 3.10 has no columns, so there it is every call on the line."""
    expressions = [node for node in ast.walk(index.tree) if isinstance(node, ast.expr)]
    positions: Iterable[tuple[int | None, ...]] = getattr(code, "co_positions", list)()
    for _, end_line, _, end_column in itertools.islice(positions, offset // 2, offset // 2 + 1):
        if exact := [node for node in expressions if (node.end_lineno, node.end_col_offset) == (end_line, end_column)]:
            return exact[:1]
    return [
        node for node in expressions if isinstance(node, ast.Call) and node.lineno <= line <= (node.end_lineno or 0)
    ]


@functools.cache
def _analyze_frame(code: CodeType, offset: int, line: int, taint: _Taint) -> tuple[Uncertainty | None, _Taint]:
    """Also returns the taint of what the running function returns."""
    if (index := _index_file(code.co_filename)) is None:
        return Uncertainty.SHAPE, _Taint.NONE
    seeds = _find_running_expressions(index, code, offset, line)
    analysis = _Analysis(index, seeds, taint)
    results = (analysis.results.get(index.get_scope(seed), _Taint.NONE) for seed in seeds)
    return analysis.uncertainty, max(results, default=_Taint.NONE)


def find_uncertainty(innermost: FrameType) -> Uncertainty | None:
    """For a value that is being returned up the stack from `innermost`."""
    taint, has_left_framework = _Taint.VALUES, False
    for frame in callers.iterate_frames(innermost):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        if package in callers.FRAMEWORK_PACKAGES and has_left_framework:
            return Uncertainty.SHAPE  # As from a generator of batches.
        if callers.is_wrapper(frame) or package in callers.FRAMEWORK_PACKAGES or SourceIndex.is_host_package(package):
            continue
        has_left_framework = True
        uncertainty, taint = _analyze_frame(frame.f_code, frame.f_lasti, frame.f_lineno, taint)
        if uncertainty is not None or not taint:
            return uncertainty
    return None
