"""Join point shadows: the places in the text where advice could run."""

from typing import NamedTuple

from tropism.design.reliability.aspectj.declarations import Class, Member
from tropism.design.reliability.aspectj.program import Found, Program
from tropism.design.reliability.aspectj.typesystem import UNSEEN, Type


class Signature(NamedTuple):
    """A member as reached through the type `holder`. `found` is None for an unknown one."""

    name: str
    holder: Type
    found: Found | None


class Place(NamedTuple):
    """Code in the class `within`, in the member `code`. `this` is None in static code."""

    within: Class
    code: Signature | None
    this: Type | None

    @property
    def member(self) -> Member | None:
        """The member whose type variables are in scope."""
        return self.code.found.member if self.code and self.code.found else None


class Shadow(NamedTuple):
    """`kind` is as `ajc -showWeaveInfo` spells it. `result` is None where nothing is returned.

    Behind one of Spring's proxies, `beans` names the beans, and `target` is their very class.
    """

    kind: str
    line: int
    place: Place
    signature: Signature
    target: Type | None
    arguments: tuple[Type, ...]
    result: Type | None = UNSEEN
    beans: frozenset[str] | None = None


def signatures(program: Program, signature: Signature) -> list[tuple[Type, Member]]:
    """Each type from the holder upwards that has the member, with its declaration there."""
    name, holder, found = signature
    if not found:
        return []
    member = found.member
    if member.kind != "method" or member.modifiers & {"static", "private"}:
        between = program.ancestors(holder).values()
        return [(t, member) for t in between if found.owner.name in program.ancestors(t)]
    wanted = [each.erased for each in program.seen_parameters(found)]
    same = {member} | {
        each.member
        for each in program.members(holder, name)
        if each.member.kind == "method"
        and not each.member.modifiers & {"static", "private"}
        and [kind.erased for kind in program.seen_parameters(each)] == wanted
    }
    nearest = (
        (kind, next((e.member for e in program.members(kind, name) if e.member in same), None))
        for kind in program.ancestors(holder).values()
    )
    return [(kind, declared) for kind, declared in nearest if declared]
