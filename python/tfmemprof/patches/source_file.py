"""One file's syntax tree, and the changes that are to be made to it."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import libcst as cst
from libcst import metadata

from tfmemprof.patches.syntax import callee, expect, only

_Node = TypeVar("_Node", bound=cst.CSTNode)


class _Tree(cst.CSTVisitor):
    def __init__(self, text: bytes) -> None:
        self.module = cst.parse_module(text)
        expect(self.module.bytes == text)
        self.wrapper = metadata.MetadataWrapper(self.module, unsafe_skip_copy=True)
        self.parents: dict[cst.CSTNode, cst.CSTNode] = {}
        self._open: list[cst.CSTNode] = []
        self.module.visit(self)

    def on_visit(self, node: cst.CSTNode) -> bool:
        if self._open:
            self.parents[node] = self._open[-1]
        self._open.append(node)
        return True

    def on_leave(self, original_node: cst.CSTNode) -> None:
        self._open.pop()


_tree_of = functools.lru_cache(maxsize=32)(_Tree)


class SourceFile(cst.CSTTransformer):
    """Questions are about the file as it is. Several changes of one node are made one after the other."""

    def __init__(self, path: str, text: bytes) -> None:
        self.path = path
        self._tree = _tree_of(text)
        self.module = self._tree.module
        self._changes: dict[cst.CSTNode, list[Callable[[Any], cst.CSTNode]]] = defaultdict(list)
        self._before: dict[cst.CSTNode, list[cst.BaseStatement]] = defaultdict(list)
        self._after: dict[cst.CSTNode, list[cst.BaseStatement]] = defaultdict(list)
        self._removed: set[cst.CSTNode] = set()

    def parent(self, node: cst.CSTNode) -> cst.CSTNode:
        return self._tree.parents[node]

    def ancestry(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        """From the node itself outwards."""
        yield node
        while node in self._tree.parents:
            yield (node := self._tree.parents[node])

    def enclosing(self, node: cst.CSTNode, kind: type[_Node]) -> _Node | None:
        return next((outer for outer in self.ancestry(node) if isinstance(outer, kind)), None)

    def every_node(self, within: cst.CSTNode | None = None) -> list[cst.CSTNode]:
        return [node for node in self._tree.parents if within is None or within in self.ancestry(node)]

    def nodes(self, kind: type[_Node], within: cst.CSTNode | None = None) -> list[_Node]:
        found = (node for node in self._tree.parents if isinstance(node, kind))
        return [node for node in found if within is None or within in self.ancestry(node)]

    def lines(self, node: cst.CSTNode) -> range:
        span = self._tree.wrapper.resolve(metadata.PositionProvider)[node]
        return range(span.start.line, span.end.line + 1)

    def scope(self, node: cst.CSTNode) -> metadata.Scope:
        scope = self._tree.wrapper.resolve(metadata.ScopeProvider).get(node)
        return self.scope(self.parent(node)) if scope is None else scope

    def reads_of(self, name: cst.Name) -> set[cst.CSTNode]:
        """Every place that reads this variable."""
        scope = self.scope(name)
        nested = (access for binding in scope[name.value] for access in binding.references)
        return {access.node for access in (*scope.accesses[name.value], *nested)}

    def statement_of(self, node: cst.CSTNode, within: cst.CSTNode | None = None) -> cst.BaseStatement:
        """The innermost one around it, or the one that stands directly in the block `within`."""
        found = [outer for outer in self.ancestry(node) if isinstance(outer, cst.BaseStatement)]
        return only([outer for outer in found if within in (None, self.parent(outer))][:1])

    def neighbours(self, statement: cst.BaseStatement) -> list[cst.BaseStatement]:
        """All the statements of its block."""
        block = self.parent(statement)
        return list(block.body) if isinstance(block, cst.Module | cst.IndentedBlock) else [statement]

    def loop_around(self, node: cst.CSTNode) -> cst.IndentedBlock | None:
        for outer in self.ancestry(node):
            if isinstance(outer, cst.FunctionDef | cst.ClassDef):
                break
            if isinstance(outer, cst.For | cst.While) and isinstance(outer.body, cst.IndentedBlock):
                return outer.body
        return None

    def calls_at(self, line: int | None, is_wanted: Callable[[cst.Call], object]) -> list[cst.Call]:
        """In a chain over several lines, Python 3.11 and later name the method's line, and 3.10 may name any."""
        found = [call for call in self.nodes(cst.Call) if line in self.lines(call) and is_wanted(call)]
        return [call for call in found if self.lines(call.func)[-1] == line] or found

    def call_at(self, line: int | None, *names: str) -> cst.Call:
        return only(self.calls_at(line, lambda call: callee(call) in names))

    def change(self, node: _Node, rewrite: Callable[[_Node], cst.CSTNode]) -> None:
        self._changes[node].append(rewrite)

    def is_changed(self, node: cst.CSTNode) -> bool:
        return node in self._changes

    def replace(self, node: cst.BaseExpression, text: object) -> None:
        self.change(node, lambda old: cst.parse_expression(str(text)).with_changes(lpar=old.lpar, rpar=old.rpar))

    def insert(self, new: str | cst.BaseStatement, beside: cst.BaseStatement, *, after: bool = False) -> None:
        """Text takes the file's own indentation and line ends."""
        statement = cst.parse_statement(new) if isinstance(new, str) else new
        inserted = (self._after if after else self._before)[beside]
        if not any(statement.deep_equals(other) for other in inserted):
            inserted.append(statement)

    def remove(self, statement: cst.BaseStatement) -> None:
        self._removed.add(statement)

    def on_leave(self, original_node: cst.CSTNode, updated_node: cst.CSTNode) -> Any:
        for rewrite in self._changes.get(original_node, ()):
            updated_node = rewrite(updated_node)
        kept = [] if original_node in self._removed else [updated_node]
        nodes = [*self._before.get(original_node, ()), *kept, *self._after.get(original_node, ())]
        return nodes[0] if len(nodes) == 1 else cst.FlattenSentinel(nodes)

    def changed_text(self) -> bytes:
        return self.module.visit(self).bytes
