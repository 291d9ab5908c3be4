"""Spring's beans, and the shadows that its proxies can advise: the methods called on a bean."""

import re
from collections.abc import Iterator, Sequence

from tropism.design.reliability.aspectj.aspects import annotation_values
from tropism.design.reliability.aspectj.declarations import Class, Member
from tropism.design.reliability.aspectj.program import Found, Program
from tropism.design.reliability.aspectj.shadows import Place, Shadow, Signature
from tropism.design.reliability.aspectj.typesystem import Type
from tropism.design.reliability.outline import text_of

_STEREOTYPES = frozenset(
    {"Component", "Service", "Repository", "Controller", "RestController", "Configuration"}
    | {"ControllerAdvice", "RestControllerAdvice", "SpringBootApplication", "AutoConfiguration"}
    | {"SpringBootConfiguration", "TestConfiguration", "TestComponent", "JsonComponent", "Named"}
    | {"Endpoint", "MessageEndpoint", "ConfigurationProperties"}
)
_GENERATED = frozenset({"Repository", "RepositoryRestResource", "FeignClient", "Mapper"})
"""Annotations of interfaces that a library implements as a bean."""
_SPRING_DATA = re.compile(r"(org\.springframework\..*\.)?\w*Repository")
_CLASS_LITERAL = re.compile(r"([\w$.]+)\s*\.class\b")
_NEW = re.compile(r"(?:\breturn|=)\s*new\s+([\w$.]+)")
_XML_BEAN = re.compile(r"<(?:\w+:)?bean\s[^>]*>")
_XML_ATTRIBUTE = re.compile(r"""\b(id|name|class)\s*=\s*["']([^"']*)""")

Beans = dict[Class, set[str]]
"""The classes of beans, each with its beans' names."""


def find_beans(program: Program, classes: Sequence[Class], settings: Sequence[str]) -> Beans:
    """Those of stereotypes, `@Bean` methods, `@Import`, Spring Data, and XML in `settings`."""
    beans: Beans = {}

    def add(kind: Type, *names: str) -> None:
        if found := program.classes.get(kind.name):
            beans.setdefault(found, set()).update(filter(None, names))

    for each in classes:
        if _is_scanned(program, each):
            marks = (each.annotations[mark] for mark in _STEREOTYPES & each.annotations.keys())
            names = [annotation_values(mark, each).get("value", "") for mark in marks]
            add(Type(each.name), next(filter(None, names), default_name(each)))
        for name in _CLASS_LITERAL.findall(text_of(each.annotations.get("Import"))):
            kind = program.resolve(name, each)
            add(kind, kind.name)
        for member in each.declared if b"Bean" in (each.node.text or b"") else ():
            if "Bean" in member.annotations:
                values = annotation_values(member.annotations["Bean"], each)
                for kind in _products(program, member):
                    add(kind, values.get("value") or values.get("name") or member.name)
    for tag in (tag for text in settings for tag in _XML_BEAN.findall(text)):
        given = dict(_XML_ATTRIBUTE.findall(tag))
        kind = Type(given.get("class", "").replace("$", "."))
        add(kind, given.get("id", ""), *re.split(r"[\s,;]+", given.get("name", "")))
    return beans


def default_name(declared: Class) -> str:
    """A bean's name where none is given: `orderService`, but `URLService`."""
    name = declared.name.removeprefix(declared.source.package)
    return name if name[:2].isupper() else name[0].lower() + name[1:]


def _is_scanned(program: Program, declared: Class) -> bool:
    if not declared.interface:
        return "abstract" not in declared.modifiers and _has_stereotype(program, declared, set())
    if "NoRepositoryBean" in declared.annotations:
        return False
    outside = [name for name in program.ancestors(Type(declared.name)) if not program.find(name)]
    return bool(_GENERATED & declared.annotations.keys()) or any(
        map(_SPRING_DATA.fullmatch, outside)
    )


def _has_stereotype(program: Program, bearer: Class, seen: set[Class]) -> bool:
    """Whether a class bears a stereotype, or an annotation of the sources that does."""
    seen.add(bearer)
    for each in bearer.annotations.values():
        kind = program.resolve(text_of(each.child_by_field_name("name")), bearer)
        if own := program.classes.get(kind.name):
            if own not in seen and _has_stereotype(program, own, seen):
                return True
        elif kind.name.rpartition(".")[2] in _STEREOTYPES:
            packages = ("org.springframework.", "javax.inject.", "jakarta.inject.")
            if "." not in kind.name or kind.name.startswith(packages):
                return True
    return False


def _products(program: Program, factory: Member) -> list[Type]:
    """The classes that a `@Bean` method makes and can return, or else its declared result."""
    declared = program.returns(factory)
    made = [program.resolve(name, factory.scope) for name in _NEW.findall(text_of(factory.body))]
    return [kind for kind in made if declared.name in program.ancestors(kind)] or [declared]


def proxied(program: Program, bean: Class, names: set[str]) -> Iterator[Shadow]:
    """The execution of each method that a subclass of the bean could override."""
    this = program.type_of(bean)
    seen: set[tuple[str, tuple[Type, ...]]] = set()
    for owner in program.ancestors(this).values():
        holder = program.classes.get(owner.name)
        for member in holder.declared if holder else ():
            if (
                holder is None
                or member.kind != "method"
                or member.modifiers & {"private", "static"}
            ):
                continue
            erased = tuple(each.erased for each in program.seen_parameters(Found(member, owner)))
            if (member.name, erased) in seen:
                continue
            seen.add((member.name, erased))
            if "final" not in member.modifiers and (member.body or bean.interface):
                kind = program.type_of(holder)
                signature = Signature(member.name, kind, Found(member, kind))
                place, arguments = Place(holder, signature, this), program.parameters(member)
                parts = place, signature, this, arguments, program.returns(member)
                yield Shadow("method-execution", member.line, *parts, frozenset(names))
