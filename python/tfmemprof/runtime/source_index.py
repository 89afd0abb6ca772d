"""Resolves the names of one source file for `value_flow`: their scopes, and which calls can do no tensor work."""

import ast
import builtins
import collections
import sys
from typing import NamedTuple

from tfmemprof.runtime.callers import FRAMEWORK_PACKAGES

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# They compute, draw and log on the host. Any other package may use TensorFlow.
_HOST_PACKAGES = sys.stdlib_module_names | {
    *("numpy", "scipy", "pandas", "sklearn", "skimage", "matplotlib", "seaborn", "plotly", "PIL", "cv2", "imageio"),
    *("tqdm", "rich", "absl", "loguru", "yaml", "wandb", "mlflow", "IPython"),
}
_HOST_FUNCTIONS = ("tensorflow.summary.", "tensorflow.print")
# The values of the first argument decide no size in these functions of TensorFlow and Keras.
_SHAPE_PRESERVING_FUNCTIONS = frozenset(
    (
        *("argmax", "argmin", "top_k", "softmax", "sigmoid", "exp", "round", "l2_normalize", "normalize", "cast"),
        *("amax", "max", "mean", "sum", "reduce_max", "reduce_mean", "reduce_sum"),
        *("squeeze", "expand_dims", "reshape", "transpose", "resize"),
        *("convert_to_tensor", "convert_to_numpy", "array_to_img", "decode_predictions"),
    )
)
_HOST_METHODS = frozenset(("append", "extend", "imshow", "plot", "scatter", "set_title"))
_MODEL_METHODS = frozenset(("fit", "evaluate", "predict", "train_on_batch", "test_on_batch", "predict_on_batch"))
_LITERALS = (ast.Constant, ast.JoinedStr, ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp)


class Variable(NamedTuple):
    scope: ast.AST | None  # A function or the module. None for an attribute, of whichever object.
    name: str


class SourceIndex:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self.functions: list[Function] = []
        self._scopes: dict[ast.AST, ast.AST] = {}
        self._locals: dict[ast.AST, set[str]] = collections.defaultdict(set)
        self._imports: dict[str, str] = {}
        self._definitions: dict[str, list[Function]] = collections.defaultdict(list)
        self._methods: dict[str, list[Function]] = collections.defaultdict(list)
        self._index_children(tree, tree)
        # What each variable is assigned. None stands for anything.
        self._values: dict[Variable, list[ast.expr | None]] = collections.defaultdict(list)
        self._index_values()

    @staticmethod
    def is_host_package(name: str) -> bool:
        return name in _HOST_PACKAGES

    def _index_children(self, parent: ast.AST, scope: ast.AST) -> None:
        for node in ast.iter_child_nodes(parent):
            self._scopes[node] = scope
            match node:
                case ast.Name(name, ast.Store()) | ast.arg(name):
                    self._locals[scope].add(name)
                case ast.Import(aliases):
                    top_levels = (alias.name.partition(".")[0] for alias in aliases if not alias.asname)
                    self._imports |= {name: name for name in top_levels}
                    self._imports |= {alias.asname: alias.name for alias in aliases if alias.asname}
                case ast.ImportFrom(module, aliases, level):
                    self._imports |= {
                        each.asname or each.name: f"{'.' * level}{module}.{each.name}" for each in aliases
                    }
                case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                    (self._methods if isinstance(parent, ast.ClassDef) else self._definitions)[name].append(node)
            if isinstance(node, Function):
                self.functions.append(node)
            self._index_children(node, node if isinstance(node, Function) else scope)

    def _index_values(self) -> None:
        values: dict[ast.AST, ast.expr] = {}
        for node in ast.walk(self.tree):
            match node:
                case ast.Global(names) | ast.Nonlocal(names):
                    self._locals[self._scopes[node]] -= set(names)
                case ast.Assign(targets, value):
                    # Unpacking a library's result, as of `plt.subplots()`, gives objects of that library.
                    parts = (part for target in targets for part in ast.walk(target))
                    values |= dict.fromkeys(parts if isinstance(value, ast.Call) else targets, value)
                case ast.AnnAssign(target=target, value=ast.expr() as value) | ast.withitem(
                    value, ast.expr() as target
                ):
                    values[target] = value
        for node in ast.walk(self.tree):
            match node:
                case ast.Name(ctx=ast.Store()):
                    self._values[self.get_variable(node)].append(values.get(node))
                case ast.Attribute(attr=name, ctx=ast.Store()):
                    self._values[Variable(None, name)].append(values.get(node))
                case ast.arg(name):
                    self._values[Variable(self._scopes[node], name)].append(None)

    def get_scope(self, node: ast.AST) -> ast.AST:
        return self._scopes[node]

    def get_variable(self, name: ast.Name) -> Variable:
        scope = self._scopes[name]
        while scope is not self.tree and name.id not in self._locals[scope]:
            scope = self._scopes[scope]
        return Variable(scope, name.id)

    def _get_import_path(self, node: ast.expr) -> str:
        """As "numpy.random.rand", or empty."""
        if isinstance(node, ast.Attribute):
            return (owner := self._get_import_path(node.value)) and f"{owner}.{node.attr}"
        if not isinstance(node, ast.Name) or self.get_variable(node) in self._values:
            return ""
        return self._imports.get(node.id) or (f"builtins.{node.id}" if hasattr(builtins, node.id) else "")

    def is_imported(self, node: ast.expr) -> bool:
        return bool(self._get_import_path(node))

    def has_static_result_shape(self, call: ast.Call) -> bool:
        package, _, rest = self._get_import_path(call.func).partition(".")
        return package in FRAMEWORK_PACKAGES and rest.rpartition(".")[2] in _SHAPE_PRESERVING_FUNCTIONS

    def is_exit(self, call: ast.Call) -> bool:
        return self._get_import_path(call.func) in ("sys.exit", "os._exit", "builtins.exit", "builtins.quit")

    def find_callees(self, call: ast.Call) -> list[Function]:
        """Those of this file. A decorated function may be anything, such as a `tf.function`."""
        match call.func:
            case ast.Name(name) if self.get_variable(call.func) not in self._values:
                functions = self._definitions.get(name, [])
            case ast.Attribute(ast.Name("self"), name):
                functions = self._methods.get(name, [])
            case _:
                return []
        return [] if any(getattr(function, "decorator_list", None) for function in functions) else functions

    def _is_host_object(self, node: ast.expr | None, visiting: frozenset[Variable] = frozenset()) -> bool:
        if node is not None and (path := self._get_import_path(node)):
            return path.partition(".")[0] in _HOST_PACKAGES or path.startswith(_HOST_FUNCTIONS)
        match node:
            case ast.Call(ast.Attribute(value)) if not self.is_imported(node.func):
                return self._is_host_object(value, visiting)
            case ast.Call(function):
                return self.is_imported(function) and self._is_host_object(function, visiting)
            case ast.Subscript(value) | ast.BinOp(value):
                return self._is_host_object(value, visiting)
            case ast.Name() | ast.Attribute():
                variable = self.get_variable(node) if isinstance(node, ast.Name) else Variable(None, node.attr)
                if variable not in self._values:
                    return isinstance(node, ast.Attribute) and self._is_host_object(node.value, visiting)
                values = self._values[variable]
                return variable in visiting or all(self._is_host_object(v, visiting | {variable}) for v in values)
        return isinstance(node, _LITERALS)

    def is_host_call(self, call: ast.Call) -> bool:
        """A host object, such as a list, may hold a model, so the names of Keras's methods never count."""
        if isinstance(call.func, ast.Attribute) and call.func.attr in _MODEL_METHODS:
            return False
        return self._is_host_object(call) or (isinstance(call.func, ast.Attribute) and call.func.attr in _HOST_METHODS)

    def may_use_tensors(self, function: Function, visiting: frozenset[Function] = frozenset()) -> bool:
        for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
            if callees := self.find_callees(call):
                if any(self.may_use_tensors(each, visiting | {function}) for each in set(callees) - visiting):
                    return True
            elif not self.is_host_call(call):
                return True
        return False
