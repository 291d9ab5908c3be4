"""Which lines each concrete aspect has, and which it advises."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from tropism.core.errors import InputError, InputWarning
from tropism.core.progress import track
from tropism.design.reliability.aspectj.aspects import Cut, cuts_of
from tropism.design.reliability.aspectj.bodies import Survey
from tropism.design.reliability.aspectj.declarations import Class, Source, classes_in
from tropism.design.reliability.aspectj.grammar import parse
from tropism.design.reliability.aspectj.patterns import Patterns
from tropism.design.reliability.aspectj.pointcuts import Binder, Pointcut
from tropism.design.reliability.aspectj.program import Program
from tropism.design.reliability.aspectj.shadows import Shadow
from tropism.design.reliability.aspectj.spring import Beans, default_name, find_beans, proxied
from tropism.design.reliability.aspectj.typesystem import UNKNOWN, YES, Type
from tropism.design.reliability.java import members, parse_java
from tropism.design.reliability.outline import Outline
from tropism.design.reliability.weavers import Settings, Weaver

Point = tuple[str, str, int, str]
"""Aspect, file, line and kind."""


class Woven(NamedTuple):
    """`bodies` gives, for each aspect, the file and lines of itself and of those it extends."""

    bodies: dict[str, list[tuple[str, slice]]]
    advised: set[Point]
    unresolved: set[Point]
    weavers: dict[str, str]


@contextmanager
def _or_warn(scope: Class, line: int, lost: str) -> Iterator[None]:
    try:
        yield
    except (InputError, RecursionError) as error:
        cause = error if isinstance(error, InputError) else "nests too deeply"
        message = f"{scope.source.path}, line {line}: {cause}; {lost}"
        warnings.warn(message, InputWarning, stacklevel=2)


def weave(outlines: Mapping[str, Outline], weaver: Weaver, settings: Settings) -> Woven:
    """Match every advice against the Java and AspectJ files among `outlines`.

    Under `auto`, Spring applies an aspect that is a bean, unless the build runs `ajc` or the aspect
    has a pointcut that only `ajc` knows.
    """
    classes = [each for outline in outlines.values() for each in _classes(outline)]
    program, cuts, woven = Program(), cache(cuts_of), Woven({}, set(), set(), {})
    program.classes.update({each.name: each for each in classes})
    aspects = [each for each in classes if each.aspect]
    _introduce(program, aspects, [cut for each in aspects for cut in cuts(each)])
    beans = {} if weaver == "ajc" else find_beans(program, classes, settings.bean_files)
    by_weaver: dict[str, list[tuple[str, Pointcut]]] = {"ajc": [], "spring": []}
    for aspect in (each for each in aspects if "abstract" not in each.modifiers):
        above = map(program.classes.get, program.ancestors(Type(aspect.name)))
        woven.bodies.setdefault(aspect.name, []).extend(
            (each.source.path, slice(each.node.start_point[0], each.node.end_point[0] + 1))
            for each in [aspect, *above]
            if each and each.aspect
        )
        binder, bound = Binder(program, aspect, cuts), []
        for cut in binder.inherited("advice"):
            with _or_warn(cut.scope, cut.line, f"this advice of {aspect.name} is left out"):
                bound.append((aspect.name, binder.advice(cut)))
        can_be_proxy = aspect.per is None and not binder.needs_ajc
        is_proxy = weaver == "spring" or (aspect in beans and not settings.runs_ajc)
        woven.weavers[aspect.name] = "spring" if can_be_proxy and is_proxy else "ajc"
        by_weaver[woven.weavers[aspect.name]] += bound

    def match(shadow: Shadow) -> None:
        for name, pointcut in by_weaver["ajc" if shadow.beans is None else "spring"]:
            if verdict := pointcut.test(shadow):
                point = name, shadow.place.within.source.path, shadow.line, shadow.kind
                (woven.unresolved if verdict == UNKNOWN else woven.advised).add(point)

    for bean, names in (_advisable(beans, classes) if by_weaver["spring"] else {}).items():
        for shadow in proxied(program, bean, names):
            match(shadow)
    advice = by_weaver["ajc"]
    words = {re.escape(word) for _, pointcut in advice for word in pointcut.words}
    wanted = re.compile("|".join(words or ["(?!)"]).encode())
    survey = Survey(program, wanted, any(each.declares for _, each in advice), match)
    for each in track(classes if advice else [], "Matching pointcuts"):
        with _or_warn(each, each.line, f"some join points of {each.name} are left out"):
            survey.visit(each)
    return woven


def _advisable(beans: Beans, classes: list[Class]) -> Beans:
    """The beans that are no aspects. If the sources declare none, any class may be one."""
    if plain := {bean: names for bean, names in beans.items() if not bean.aspect}:
        return plain
    message = "no Spring bean is declared here but aspects, so every class is taken for one"
    warnings.warn(message, InputWarning, stacklevel=2)
    concrete = (each for each in classes if not each.interface and "abstract" not in each.modifiers)
    return {each: {default_name(each)} for each in concrete if not each.aspect}


def _classes(outline: Outline) -> list[Class]:
    """A file's classes, each with the clauses that stand directly in it."""
    if outline.path.lower().endswith(".py"):
        return []
    try:
        root, _, masked = parse_java(outline.path, outline.text)
    except InputError as error:
        warnings.warn(f"{error}; its join points are left out", InputWarning, stacklevel=2)
        return []
    found = list(classes_in(members(root), Source(outline.path, root, masked)))
    for clause in masked.clauses:
        around = [each for each in found if each.node.start_byte <= clause.at < each.node.end_byte]
        if around:
            around[-1].clauses.append(clause)
    return found


def _introduce(program: Program, aspects: list[Class], cuts: list[Cut]) -> None:
    """Give classes the supertypes and members that aspects declare for them."""
    for cut in (each for each in cuts if each.kind == "parents"):
        with _or_warn(cut.scope, cut.line, "these parents are left out"):
            fits = Patterns(program, cut.scope, {}).type(parse(cut.text, "type"))
            parents = program.resolve(f"List<{cut.name}>", cut.scope).arguments
            for name in [name for name in program.classes if fits(Type(name)) == YES]:
                program.added_parents.setdefault(name, []).extend(parents)
            program.forget()
    for member in (each for aspect in aspects for each in aspect.declared if each.host):
        if host := program.find(program.resolve(member.host, member.scope).name):
            host.named[member.name].append(member)
    program.forget()
