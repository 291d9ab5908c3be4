"""The pointcuts and advice of a class, whether in AspectJ's own syntax or in annotations."""

import re
from typing import NamedTuple

from tree_sitter import Node

from tropism.design.reliability.aspectj.declarations import ADVICE, Class, Member
from tropism.design.reliability.outline import text_of

_FORMAL = re.compile(r"\s*(.+?)\s*\b([\w$]+)\s*((?:\[\s*\]\s*)*)(?:,|$)", re.DOTALL)


class Cut(NamedTuple):
    """A `pointcut`, an `advice`, a `per` clause or a `declare parents`, written in `scope`.

    `formals` gives each name's type as written. Advice may ask what is `returned` or `thrown`.
    """

    kind: str
    name: str
    text: str
    scope: Class
    line: int
    formals: dict[str, str]
    returned: str = ""
    thrown: str = ""


def _formals(text: str) -> dict[str, str]:
    erased = 1
    while erased:
        text, erased = re.subn(r"<[^<>]*>", " ", text)
    return {name: kind + brackets for kind, name, brackets in _FORMAL.findall(text)}


def cuts_of(declared: Class) -> list[Cut]:
    """All that a class says to the weaver."""
    java, found = declared.source.masked.java, []
    for clause in declared.clauses:
        line = java.count(b"\n", 0, clause.at) + 1
        asked = ("".join(_formals(each).values()) for each in (clause.returned, clause.thrown))
        formals = _formals(clause.formals)
        found.append(Cut(clause.kind, clause.name, clause.text, declared, line, formals, *asked))
    per = f"{declared.per.kind}{declared.per.text}" if declared.per else ""
    if "Aspect" in declared.annotations:
        per = (
            annotation_values(declared.annotations["Aspect"], declared)
            .get("value", "")
            .removeprefix("per")
        )
    if per:
        found.append(Cut("per", per.partition("(")[0].strip(), per, declared, declared.line, {}))
    if b"@" in (declared.node.text or b""):
        found += [cut for member in declared.declared if (cut := _annotated(member))]
    return found


def _annotated(member: Member) -> Cut | None:
    wanted = ("Pointcut", *(ADVICE if member.kind == "advice" else ()))
    word = next((each for each in wanted if each in member.annotations), None)
    if word is None:
        return None
    values, formals = (
        annotation_values(member.annotations[word], member.scope),
        dict(member.parameters),
    )
    asked = (formals.get(values.get(key, ""), "") for key in ("returning", "throwing"))
    kind, name = ("pointcut", member.name) if word == "Pointcut" else ("advice", word.lower())
    text = values.get("pointcut") or values.get("value", "")
    return Cut(kind, name, text, member.scope, member.line, formals, *asked)


def annotation_values(annotation: Node, scope: Class) -> dict[str, str]:
    """The strings that an annotation is given, by the name of their element."""
    listed = annotation.child_by_field_name("arguments")
    return {
        text_of(each.child_by_field_name("key")) or "value": _string(
            each.child_by_field_name("value") or each, scope, ()
        )
        for each in (listed.named_children if listed else ())
    }


def _string(node: Node, scope: Class, open_fields: tuple[Member, ...]) -> str:
    """The value of literals and constants that are joined by `+`."""
    if node.type == "string_literal":
        return re.sub(r"\\\s|\\[nrt]", " ", text_of(node).strip('"'))
    if node.type == "identifier":
        for member in (m for each in scope.outwards() for m in each.named.get(text_of(node), ())):
            if member.kind == "field" and member.body and member not in open_fields:
                return _string(member.body, scope, (*open_fields, member))
        return text_of(node)
    return "".join(_string(each, scope, open_fields) for each in node.named_children)
