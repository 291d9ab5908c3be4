"""The shadows of whole classes: executions and initialisations, and all in their code."""

import re
from collections import ChainMap, Counter
from collections.abc import Callable

from tree_sitter import Node

from tropism.design.reliability.aspectj.declarations import Class, Member, classes_in
from tropism.design.reliability.aspectj.expressions import Locals, Walker
from tropism.design.reliability.aspectj.program import Found, Program
from tropism.design.reliability.aspectj.shadows import Place, Shadow, Signature
from tropism.design.reliability.aspectj.statements import CodeWalker
from tropism.design.reliability.aspectj.typesystem import VOID, Type
from tropism.design.reliability.java import members

_NESTED_CODE = re.compile(rb"->|\b(?:class|enum|record)\s|\A(?>.*?\bnew\b).*\)\s*\{", re.DOTALL)


class Survey:
    """Gives `emit` the shadows in code where `wanted` is found, and all others if `declares`."""

    def __init__(
        self,
        program: Program,
        wanted: re.Pattern[bytes],
        declares: bool,
        emit: Callable[[Shadow], None],
    ) -> None:
        self._program, self._wanted, self._declares, self._emit = program, wanted, declares, emit
        self._anonymous: Counter[str] = Counter()

    def visit(self, declared: Class, captured: Locals | None = None) -> None:
        """One class, which sees the `captured` variables, without its member classes."""
        if not self._declares and not self._worth(declared.node):
            return
        program, this = self._program, self._program.type_of(declared)
        inherited = {
            name: kind
            for name, kind in (captured or {}).items()
            if not any(each.member.kind == "field" for each in program.members(this, name))
        }
        names = ChainMap(inherited)
        for member in declared.declared:
            if self._declares or (member.body and self._worth(member.body)):
                self._member(member, names)
        for node in members(declared.body):
            if node.type in ("block", "static_initializer"):
                static = node.type != "block"
                self._walk(node, self._initialiser(declared, this, static), names.new_child(), VOID)
        signature, place = Signature("", this, None), Place(declared, None, None)
        self._emit(Shadow("staticinitialization", declared.line, place, signature, None, (), VOID))

    def _initialiser(self, declared: Class, this: Type, static: bool) -> Place:
        """An instance's initialisers run as part of its constructors."""
        makers = [] if static else self._program.members(this, "new")
        code = Signature("new", this, makers[0]) if makers else None
        return Place(declared, code, None if static else this)

    def _member(self, member: Member, outer: Locals) -> None:
        program, declared, emit = self._program, member.scope, self._emit
        holder = (
            program.resolve(member.host, declared) if member.host else program.type_of(declared)
        )
        static, kinds = "static" in member.modifiers, program.parameters(member)
        this, result = None if static else holder, program.returns(member)
        signature = Signature(member.name, holder, Found(member, holder))
        place = Place(declared, signature, this)
        if member.kind == "field":
            place = self._initialiser(declared, holder, static)
            if member.body and not (static and member.constant):
                emit(Shadow("field-set", member.line, place, signature, this, (result,), VOID))
        elif member.kind == "constructor":
            emit(Shadow("constructor-execution", member.line, place, signature, this, kinds, VOID))
            self._initialisations(member, place, signature)
        elif member.body and "Pointcut" not in member.annotations:
            kind = "adviceexecution" if member.kind == "advice" else "method-execution"
            emit(Shadow(kind, member.line, place, signature, this, kinds, result))
        names = {each.name: kind for each, kind in zip(member.parameters, kinds, strict=True)}
        if member.body:
            self._walk(member.body, place, outer.new_child(names), result)

    def _initialisations(self, maker: Member, place: Place, signature: Signature) -> None:
        """Of the object, and of each interface that its class is the first to implement."""
        program, this, line = self._program, signature.holder, maker.line
        kinds = program.parameters(maker)
        self._emit(Shadow("initialization", line, place, signature, this, kinds, VOID))
        early = place._replace(this=None)
        self._emit(Shadow("preinitialization", line, early, signature, None, kinds, VOID))
        _, *above = filter(None, map(program.find, program.ancestors(this)))
        parent = next((each for each in above if not each.interface), None)
        for each in above:
            if each.interface and not (
                parent and each.name in program.ancestors(Type(parent.name))
            ):
                made = Member("constructor", "new", each, line, frozenset(["public"]))
                implied = Signature("new", Type(each.name), Found(made, Type(each.name)))
                self._emit(Shadow("initialization", line, place, implied, this, (), VOID))

    def _worth(self, code: Node) -> bool:
        """Typing code is slow, so it is done only where a shadow could match."""
        text = code.text or b""
        nests = self._declares and _NESTED_CODE.search(text)
        return bool(nests or self._wanted.search(text) or code.type == "enum_constant")

    def _walk(self, code: Node, place: Place, names: Locals, wanted: Type) -> None:
        if self._worth(code):
            CodeWalker(self._program, place, names, self._emit, self._enter).value(code, wanted)

    def _enter(self, node: Node, parent: str, walker: Walker) -> Type:
        outer = walker.place.within
        if parent:
            self._anonymous[outer.name] += 1
            name = f"{outer.name}.{self._anonymous[outer.name]}"
            body = Class(name, node, outer.source, outer, parent)
            classes = [body, *classes_in(members(node), outer.source, body)]
        else:
            classes = list(classes_in([node], outer.source, outer))
        if walker.place.member:
            classes[0].borrowed = walker.place.member.variables
        self._program.classes.update({each.name: each for each in classes})
        for each in classes:
            self.visit(each, walker.names)
        return Type(classes[0].name)
