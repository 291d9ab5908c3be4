"""Java and AspectJ files as syntax trees and as outlines."""

import re
from pathlib import PurePath
from typing import NamedTuple

from tropism.core.errors import needs_extra
from tropism.design.reliability.aspectj.masking import Masked, mask
from tropism.design.reliability.java_skeleton import skeleton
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
    import tree_sitter_java_orchard
    from tree_sitter import Language, Node, Parser

JAVA = Language(tree_sitter_java_orchard.language())
CLASSES = frozenset(
    f"{kind}_declaration" for kind in ("class", "interface", "enum", "record", "annotation_type")
)
OPERATIONS = frozenset(
    f"{kind}_declaration"
    for kind in ("method", "constructor", "compact_constructor", "annotation_type_element")
)

_LITERAL_OR_COMMENT = re.compile(
    rb'"""(?:[^\\]|\\.)*?"""|"(?:[^"\\\n]++|\\.)*+"|\'(?:[^\'\\\n]++|\\.)*+\''
    rb"|//[^\n]*|/\*[^*]*+\*++(?:[^/*][^*]*+\*++)*+/",
    re.DOTALL,
)
_ESCAPE = re.compile(rb"(?<!\\)((?:\\\\)*)\\u+([0-9a-fA-F]{4})")
_INERT = bytes(b"_"[0] if byte in b"{}();=#`<\\\"'" else byte for byte in range(256))
_ASPECT_ANNOTATION = re.compile(rb"@(?:org\.aspectj\.lang\.annotation\.)?Aspect\b")


class Syntax(NamedTuple):
    """A file's tree, its text without comments, and what was AspectJ's in it."""

    root: Node
    uncommented: bytes
    masked: Masked


def _uncomment(found: re.Match[bytes]) -> bytes:
    text = found[0]
    return b"\n" * text.count(b"\n") or b" " if text[0] == ord("/") else text


def _neutralise(found: re.Match[bytes]) -> bytes:
    """A comment's line ends, or a literal without its punctuation."""
    text = found[0]
    if text[0] == ord("/"):
        return _uncomment(found)
    quotes = 3 if text.startswith(b'"""') else 1
    return text[:quotes] + text[quotes:-quotes].translate(_INERT) + text[-quotes:]


def _unescape(found: re.Match[bytes]) -> bytes:
    """The character of a Unicode escape, which Java allows anywhere. Lines stay as they are."""
    character = chr(int(found[2], 16))
    if not character.isascii():
        return found[1] + (character.encode() if character.isalpha() else b"_")
    return found[1] + (character.encode() if character.isprintable() else b" ")


def _empty(found: re.Match[bytes]) -> bytes:
    return found[0].translate(BLANK)


def _unescaped(text: bytes) -> bytes:
    return (_ESCAPE.sub(_unescape, text) if b"\\u" in text else text).rstrip(b"\x1a")


def _parse_declarations(path: str, text: bytes) -> Syntax:
    """Parse the skeleton of plain Java, and all of a file that has aspects or looks broken."""
    bare = _LITERAL_OR_COMMENT.sub(_neutralise, _unescaped(text))
    if b"aspect" not in bare and b"pointcut" not in bare and (bones := skeleton(bare)):
        root = Parser(JAVA).parse(bones).root_node
        if not root.has_error:
            return Syntax(root, bare, Masked(bones, {}, [], {}))
    return parse_java(path, text)


def parse_java(path: str, text: bytes) -> Syntax:
    """Parse Java or AspectJ. Every node keeps its line."""
    uncommented = _LITERAL_OR_COMMENT.sub(_uncomment, _unescaped(text))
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
    root, uncommented, masked = _parse_declarations(path, text)
    classes: list[Unit] = []
    operations: list[Unit] = []
    bodies: list[tuple[str, Node | None]] = [(package_of(root), root)]
    if any(node.type == "method_declaration" for node in members(root)):
        # A compact source file declares a class implicitly, under the file's name.
        classes.append(unit_of(PurePath(path).stem, root))
        bodies = [(f"{classes[0].name}.", root)]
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
    has_aspects = bool(
        masked.aspects or (b"Aspect" in uncommented and _ASPECT_ANNOTATION.search(uncommented))
    )
    return Outline(path, text, code_lines(uncommented), classes, operations, has_aspects)
