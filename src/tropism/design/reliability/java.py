"""Java and AspectJ files as syntax trees and as outlines."""

import re
from typing import NamedTuple

from tropism.core.errors import needs_extra
from tropism.design.reliability.aspectj.masking import Masked, mask
from tropism.design.reliability.outline import (
    BLANK,
    Outline,
    Unit,
    check_syntax,
    code_lines,
    text_of,
    unit_of,
)

with needs_extra("design"):
    import tree_sitter_java
    from tree_sitter import Language, Node, Parser

JAVA = Language(tree_sitter_java.language())
CLASSES = frozenset(
    f"{kind}_declaration" for kind in ("class", "interface", "enum", "record", "annotation_type")
)
OPERATIONS = frozenset(
    f"{kind}_declaration"
    for kind in ("method", "constructor", "compact_constructor", "annotation_type_element")
)

_LITERAL_OR_COMMENT = re.compile(
    rb'"""(?:[^\\]|\\.)*?"""|"(?:[^"\\\n]++|\\.)*+"|\'(?:[^\'\\\n]++|\\.)*+\''
    rb"|//[^\n]*|/\*(?:[^*]++|\*(?!/))*+\*/",
    re.DOTALL,
)
_ASPECT_ANNOTATION = re.compile(rb"@(?:org\.aspectj\.lang\.annotation\.)?Aspect\b")


class Syntax(NamedTuple):
    """A file's tree, its text without comments, and what was AspectJ's in it."""

    root: Node
    uncommented: bytes
    masked: Masked


def _uncomment(found: re.Match[bytes]) -> bytes:
    return found[0].translate(BLANK) if found[0][0] == ord("/") else found[0]


def _empty(found: re.Match[bytes]) -> bytes:
    return found[0].translate(BLANK)


def parse_java(path: str, text: bytes) -> Syntax:
    """Parse Java or AspectJ. Every node keeps its place in `text`."""
    uncommented = _LITERAL_OR_COMMENT.sub(_uncomment, text.rstrip(b"\x1a"))
    masked = Masked(uncommented, {}, [], {})
    if b"aspect" in uncommented or b"pointcut" in uncommented:
        masked = mask(uncommented, _LITERAL_OR_COMMENT.sub(_empty, uncommented))
    root = Parser(JAVA).parse(masked.java).root_node
    check_syntax(root, path)
    return Syntax(root, uncommented, masked)


def members(body: Node | None) -> list[Node]:
    """The declarations directly in a class's body, or in a file."""
    found = body.named_children if body else []
    if found and found[-1].type == "enum_body_declarations":
        return found[:-1] + found[-1].named_children
    return found


def package_of(root: Node) -> str:
    """The file's package with a closing dot, or nothing."""
    for node in root.named_children:
        if node.type == "package_declaration":
            return "".join(text_of(node.named_children[-1]).split()) + "."
    return ""


def outline_java(path: str, text: bytes) -> Outline:
    """The classes, operations and code lines of a Java or AspectJ file."""
    root, uncommented, masked = parse_java(path, text)
    classes: list[Unit] = []
    operations: list[Unit] = []
    bodies: list[tuple[str, Node | None]] = [(package_of(root), root)]
    for prefix, body in bodies:
        for node in members(body):
            kind = node.type
            if (kind in CLASSES or kind in OPERATIONS) and (
                word := node.child_by_field_name("name")
            ):
                name = prefix + masked.names.get(word.end_byte, text_of(word))
                (classes if kind in CLASSES else operations).append(unit_of(name, node))
                if kind in CLASSES:
                    bodies.append((name + ".", node.child_by_field_name("body")))
    operations.sort(key=lambda unit: (unit.first, unit.last))
    has_aspects = bool(masked.aspects or _ASPECT_ANNOTATION.search(uncommented))
    return Outline(path, text, code_lines(uncommented), classes, operations, has_aspects)
