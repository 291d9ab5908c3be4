"""Statements that declare variables, and the join points that they imply."""

from tree_sitter import Node

from tropism.design.reliability.aspectj import typesystem as types
from tropism.design.reliability.aspectj.calls import CallWalker
from tropism.design.reliability.aspectj.declarations import declared_type
from tropism.design.reliability.aspectj.expressions import line_of, part
from tropism.design.reliability.aspectj.shadows import Signature
from tropism.design.reliability.aspectj.typesystem import UNSEEN, Type
from tropism.design.reliability.outline import text_of


class CodeWalker(CallWalker):
    """Walks all that a member's body may hold."""

    def _declare(self, written: str, declarator: Node, value: Type) -> Type:
        kind = value if written == "var" else self._type(declared_type(written, declarator))
        self.names[text_of(part(declarator, "name"))] = kind
        return kind

    def _on_local_variable_declaration(self, node: Node) -> Type:
        written = text_of(part(node, "type"))
        for each in node.children_by_field_name("declarator") or [node]:
            self._declare(written, each, self.value(part(each, "value"), self._type(written)))
        return UNSEEN

    def _on_resource(self, node: Node) -> Type:
        named = part(node, "name")
        return self._on_local_variable_declaration(node) if named else self.walk(node.children[0])

    def _on_type_pattern(self, node: Node) -> Type:
        if node.named_child_count > 1:  # a bare `_` declares nothing
            *_, written, name = node.named_children
            self.names[text_of(name)] = self._type(text_of(written))
        return UNSEEN

    _on_record_pattern_component = _on_type_pattern

    def _on_switch_rule(self, node: Node) -> Type:
        for label in node.named_children:
            for each in label.named_children if label.type == "switch_label" else [label]:
                if each.type != "identifier":
                    self.walk(each)
        return UNSEEN

    def _on_instanceof_expression(self, node: Node) -> Type:
        self.walk(part(node, "left"))
        self.walk(part(node, "pattern"))
        if part(node, "name"):
            self._declare(text_of(part(node, "right")), node, UNSEEN)
        return types.BOOLEAN

    def _on_enhanced_for_statement(self, node: Node) -> Type:
        source, line = self.walk(part(node, "value")), line_of(part(node, "value"))
        element = source.nested(-1)
        if not source.dimensions:
            iterator = self._call("iterator", source, [], line)
            self._call("hasNext", iterator, [], line)
            element = self._call("next", iterator, [], line)
        self.names = self.names.new_child()
        self._declare(text_of(part(node, "type")), node, element)
        self.walk(part(node, "body"))
        self.names = self.names.parents
        return UNSEEN

    def _on_catch_clause(self, node: Node) -> Type:
        formal = node.named_children[0]
        listed = next(each for each in formal.named_children if each.type == "catch_type")
        caught = [self._type(text_of(each)) for each in listed.named_children]
        for kind in caught:
            signature = Signature("", kind, None)
            self._shadow(
                "exception-handler", line_of(formal), signature, self.place.this, (kind,), None
            )
        self.names = self.names.new_child({text_of(part(formal, "name")): self._common(caught)})
        self.walk(part(node, "body"))
        self.names = self.names.parents
        return UNSEEN
