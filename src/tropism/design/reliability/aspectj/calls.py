"""Calls, creations and lambdas: which overload is meant, and what it returns."""

import re
from collections.abc import Sequence

from tree_sitter import Node

from tropism.design.reliability.aspectj import typesystem as types
from tropism.design.reliability.aspectj.declarations import Member, parameters_of
from tropism.design.reliability.aspectj.expressions import Walker, line_of, part
from tropism.design.reliability.aspectj.program import Found
from tropism.design.reliability.aspectj.shadows import Signature
from tropism.design.reliability.aspectj.typesystem import UNSEEN, Type
from tropism.design.reliability.outline import text_of


class CallWalker(Walker):
    """Walks expressions with calls in them."""

    def _on_method_invocation(self, node: Node) -> Type:
        word, receiver = part(node, "name"), part(node, "object")
        name, arguments = text_of(word), part(node, "arguments").named_children
        if receiver:
            holder, static = self._receiver(receiver)
            upwards = any(each.type == "super" for each in node.children)
            return self._call(name, holder, arguments, 0 if upwards else line_of(word), static)
        if name == "proceed" and (advice := self.place.member) and advice.kind == "advice":
            self._call(name, UNSEEN, arguments, 0)
            return self.program.returns(advice)
        holders = list(self._holders(name))
        having = (each for each in holders if self._methods(each, name))
        doubtful = (each for each in holders if not self.program.complete(each))
        return self._call(
            name, next(having, None) or next(doubtful, UNSEEN), arguments, line_of(word)
        )

    def _methods(self, holder: Type, name: str) -> list[Found]:
        return [each for each in self.program.members(holder, name) if each.member.kind != "field"]

    def _call(
        self, name: str, holder: Type, nodes: Sequence[Node], line: int, static: bool = False
    ) -> Type:
        """Walk the arguments, choose the overload, and note a join point unless `line` is 0."""
        program = self.program
        given = [UNSEEN if each.type == "lambda_expression" else self.walk(each) for each in nodes]
        found = program.overload(self._methods(holder, name), given)
        declared, result, values, formals = tuple(given), UNSEEN, {}, [UNSEEN] * len(nodes)
        if found:
            member, values = found.member, program.bindings(found.owner)
            declared, result = program.parameters(member), program.returns(member)
            static, formals = "static" in member.modifiers, list(declared)
            if member.varargs and not (len(given) == len(formals) and given[-1].dimensions):
                formals += [formals.pop().nested(-1)] * (len(given) - len(formals))
            values = {k: v for k, v in values.items() if k not in member.variables}
            for formal, actual in zip(formals, given, strict=False):
                program.infer(formal, actual, values)
            # The compiled call names the owner of these, whatever the receiver.
            if member.host or (found.owner == types.OBJECT and not holder.dimensions):
                holder = found.owner
        for formal, node in zip(formals, nodes, strict=False):
            if node.type == "lambda_expression":
                self._lambda(node, formal.bound(values), values)
        signature = Signature(name, holder, found)
        if name == "new":
            if line:
                self._shadow("constructor-call", line, signature, None, declared, holder)
            return program.type_of(found.member.scope).bound(values) if found and values else holder
        if line:
            self._shadow(
                "method-call", line, signature, None if static else holder, declared, result
            )
        if found and result.variable in found.member.variables.keys() - values.keys():
            return UNSEEN
        return holder if holder.dimensions and name == "clone" else result.bound(values)

    def _on_object_creation_expression(self, node: Node) -> Type:
        written = text_of(part(node, "type"))
        if node.children[0].type != "new":
            written = f"{self.walk(node.children[0]).name}.{written}"
        kind, arguments = self._type(written), part(node, "arguments").named_children
        if (body := node.named_children[-1]).type == "class_body":
            given = tuple(self.value(each, UNSEEN) for each in arguments)
            kind = self._enter(body, written, self)
            signature = Signature("new", kind, self.program.members(kind, "new")[0])
            self._shadow("constructor-call", line_of(node), signature, None, given, kind)
            return kind
        inferred = self._call("new", kind, arguments, line_of(node))
        return inferred if written.endswith("<>") else kind

    def _on_enum_constant(self, node: Node) -> Type:
        kind, listed = Type(self.place.within.name), part(node, "arguments")
        if body := part(node, "body"):
            self._enter(body, kind.name, self)
        return self._call("new", kind, listed.named_children if listed else [], line_of(node))

    def _on_explicit_constructor_invocation(self, node: Node) -> Type:
        holder = self.walk(part(node, "constructor"))
        return self._call("new", holder, part(node, "arguments").named_children, 0)

    def _on_method_reference(self, node: Node) -> Type:
        self._receiver(node.children[0])
        return UNSEEN

    def value(self, node: Node | None, wanted: Type) -> Type:
        """`walk`, where the `wanted` type gives a lambda its parameters' types."""
        if node and node.type == "lambda_expression":
            return self._lambda(node, wanted, {})
        return self.walk(node)

    def _on_return_statement(self, node: Node) -> Type:
        wanted = self.program.returns(self.place.member) if self.place.member else UNSEEN
        return self.value(node.named_child(0) if node.named_child_count else None, wanted)

    def _on_lambda_expression(self, node: Node) -> Type:
        return self._lambda(node, UNSEEN, {})

    def _lambda(self, node: Node, wanted: Type, values: dict[str, Type]) -> Type:
        """Compilers make a private method of a lambda, which `execution` can pick out."""
        program, place, outer = self.program, self.place, self.names
        function, parameters = program.function(wanted), parameters_of(node)
        implied = program.seen_parameters(function) if function else []
        kinds = [
            self._type(each.type) if each.type not in ("", "var") else default
            for each, default in zip(parameters, implied + [UNSEEN] * len(parameters), strict=False)
        ]
        result = UNSEEN
        if function:
            result = program.returns(function.member).bound(program.bindings(function.owner))
        self.names = outer.new_child({p.name: k for p, k in zip(parameters, kinds, strict=True)})
        written = tuple(p._replace(type=k.name) for p, k in zip(parameters, kinds, strict=True))
        private, holder = frozenset(["private"]), Type(place.within.name)
        member = Member("method", "lambda$0", place.within, 0, private, result.name, written)
        member.variables = place.member.variables if place.member else {}
        code, body = Signature(member.name, holder, Found(member, holder)), part(node, "body")
        self.place = place._replace(code=code)
        first = body.named_child(0) if body.type == "block" and body.named_child_count else body
        program.infer(result, self.walk(body), values)
        if not self._needs_this(body):
            member.modifiers |= {"static"}
            self.place = self.place._replace(this=None)
        self._shadow(
            "method-execution", line_of(first), code, self.place.this, tuple(kinds), result
        )
        self.place, self.names = place, outer
        return wanted

    def _needs_this(self, body: Node) -> bool:
        words = set(re.findall(r"(?<![\w.])\w+", text_of(body))) - self.names.keys()
        return bool(words & {"this", "super"}) or any(
            "static" not in found.member.modifiers
            for word in words - {"new"}
            for each in self.place.within.outwards()
            for found in self.program.members(Type(each.name), word)
        )
