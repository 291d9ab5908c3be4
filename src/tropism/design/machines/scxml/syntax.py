"""What must be known of ECMAScript before it runs: its declarations, and its uses of `_event`."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tropism.core.errors import needs_extra
from tropism.design.machines.scxml.datamodel import SENDER_FIELDS, Path

with needs_extra("design"):
    import tree_sitter_javascript
    from tree_sitter import Language, Node, Parser

_LANGUAGE = Language(tree_sitter_javascript.language())
_FUNCTIONS = {"function_declaration", "function_expression", "arrow_function", "method_definition"}
_CLASSES = {"class", "class_declaration"}
_DECLARED_FUNCTIONS = {"function_declaration", "generator_function_declaration"}
_SCOPES = {*_FUNCTIONS, *_CLASSES, *_DECLARED_FUNCTIONS, "generator_function"}
_NAMES = {"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"}
_PARTS = {"member_expression", "subscript_expression"}
_MERE_USES = {*_PARTS, "binary_expression", "unary_expression", "arguments"}
_COMPARISONS = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "===": "==="}
"""Each operator, and the one that says the same with its operands swapped."""

Edit = tuple[int, int, str]
"""The bytes from a start to an end, and the text that takes their place."""


class Program(NamedTuple):
    """The `text` to run, its `constants`, and its functions that close over no local variable."""

    text: str
    constants: list[str]
    open_functions: frozenset[str]


@lru_cache(maxsize=16_384)
def prepare(source: str, use: str, probing: bool) -> Program:
    """Rewrite a `script`, or an expression whose `use` is `truth`, `read` (to log) or `value`.

    A script's outermost `let`, `const` and `class` become variables of the chart. With `probing`,
    each use of `_event` whose outcomes are few goes through `$read`, which notes it.
    """
    if use != "script":
        source = source.strip().rstrip(";")
    wrapped = source if use == "script" else f"({source}\n)"
    root = _parsed(wrapped)
    if root.has_error:
        return Program(source, [], frozenset())
    edits = list(_hoisting(root)) if use == "script" else []
    mentions = [node for node in _below(root) if node.type in _NAMES and node.text == b"_event"]
    if probing and all(node.parent and node.parent.type in _MERE_USES for node in mentions):
        edits += [edit for node in mentions for edit in _probing(node, use)]
    constants = [name for node in root.named_children for name in _constants(node)]
    text = _edited(wrapped, edits)
    if is_strict := use == "script" and _is_strict(root):
        declared = _functions_as_variables(text)
        text = _edited(declared, list(_undeclaring(_parsed(declared))))
    functions = frozenset(_text(node) for node in _below(_parsed(text)) if _is_open_function(node))
    if is_strict:
        # Strict code keeps its variables to itself, so a copy that never runs declares them.
        text = f'if (false) {{{declared}\n}} (() => {{"use strict"; {text}\n}})()'
    return Program(text, constants, functions)


def _parsed(source: str) -> Node:
    return Parser(_LANGUAGE).parse(source.encode()).root_node


def _text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def _below(top: Node, but: Node | None = None) -> Iterator[Node]:
    waiting = [top]
    while waiting:
        if (node := waiting.pop()) != but:
            yield node
            waiting += node.children


def _edited(source: str, edits: list[Edit]) -> str:
    edited = bytearray(source.encode())
    for start, end, text in sorted(
        edits, key=lambda edit: (*edit[:2], edit[2] != ")"), reverse=True
    ):
        edited[start:end] = text.encode()
    return edited.decode()


def _hoisting(root: Node) -> Iterator[Edit]:
    for node in root.named_children:
        if node.type == "lexical_declaration":
            yield node.start_byte, node.children[0].end_byte, "var"
            if names := _constants(node):
                yield node.end_byte, node.end_byte, f";$constants({json.dumps(names)});"
        elif node.type == "class_declaration":
            name = _text(node.child_by_field_name("name"))
            yield node.start_byte, node.start_byte + len("class"), f"var {name} = class"
            yield node.end_byte - 1, node.end_byte, "};"


def _is_strict(root: Node) -> bool:
    """Whether `"use strict"` is among the strings that a script opens with."""
    for node in root.named_children:
        if node.type == "comment":
            continue
        if node.type != "expression_statement" or node.children[0].type != "string":
            break
        if _text(node.children[0])[1:-1] == "use strict":
            return True
    return False


def _functions_as_variables(script: str) -> str:
    """Move the outermost functions to the start of a script, each as the value of a `var`."""
    nodes = [node for node in _parsed(script).named_children if node.type in _DECLARED_FUNCTIONS]
    moved = [f"var {_text(node.child_by_field_name('name'))} = {_text(node)}\n;" for node in nodes]
    rest = _edited(script, [(node.start_byte, node.end_byte, ";") for node in nodes])
    return "".join(moved) + rest


def _undeclaring(root: Node) -> Iterator[Edit]:
    """Turn each `var` outside functions and classes into plain assignments."""
    for node in _below(root):
        if node.type != "var" or (owner := node.parent) is None:
            continue
        above: Node | None = owner
        while above and above.type not in _SCOPES:
            above = above.parent
        if above is None:
            yield node.start_byte, node.end_byte, "" if owner.type == "for_in_statement" else "0,"


def _constants(node: Node) -> list[str]:
    """The plain names that a statement declares with `const`."""
    if node.type != "lexical_declaration" or node.children[0].type != "const":
        return []
    names = [each.child_by_field_name("name") for each in node.named_children]
    return [_text(name) for name in names if name and name.type == "identifier"]


def _is_open_function(node: Node) -> bool:
    """Whether a function or class shares no name with a scope around it, bar the global one."""
    if not node.is_named or node.type not in _FUNCTIONS | _CLASSES:
        return False
    if any(each.type == "private_property_identifier" for each in _below(node)):
        return False
    outermost, above = None, node.parent
    while above:
        if above.type in {*_FUNCTIONS, "statement_block", "for_statement", "for_in_statement"}:
            outermost = above
        above = above.parent
    if outermost is None:
        return True
    shared = {*_NAMES, "this"} if node.type == "arrow_function" else _NAMES
    inner = {each.text for each in _below(node) if each.type in shared}
    outer = {each.text for each in _below(outermost, but=node) if each.type in _NAMES}
    return inner.isdisjoint({*outer, b"this", b"eval"})


def _key(part: Node) -> str | None:
    """The name that follows a dot, or stands as a plain string in brackets."""
    if part.type == "member_expression":
        return _text(part.child_by_field_name("property"))
    index = part.child_by_field_name("index")
    pieces = index.named_children if index and index.type == "string" else []
    return _text(pieces[0]) if [each.type for each in pieces] == ["string_fragment"] else None


def _operator(node: Node) -> str:
    return _text(node.child_by_field_name("operator"))


def _parent(node: Node) -> tuple[Node, Node]:
    """A node with the parentheses around it, and its parent."""
    while node.parent and node.parent.type == "parenthesized_expression":
        node = node.parent
    return node, node.parent or node


def _probing(mention: Node, use: str) -> list[Edit]:
    path: Path = ()
    node, parent = _parent(mention)
    while parent.type in _PARTS and parent.child_by_field_name("object") == node:
        if (key := _key(parent)) is None:
            return []
        path, (node, parent) = (*path, key), _parent(parent)
    if not path or path[0] not in ("name", "data", *SENDER_FIELDS):
        return []

    def reading(operator: str) -> Edit:
        return mention.start_byte, mention.end_byte, f'$read({json.dumps(path)}, "{operator}")'

    operator = _operator(parent).replace("!=", "==")
    if parent.type == "binary_expression" and operator in _COMPARISONS:
        left, right = parent.child_by_field_name("left"), parent.child_by_field_name("right")
        other = right if left == node else left
        if other is None or "_event" in _text(other):
            return []
        operator = operator if left == node else _COMPARISONS[operator]
        opening = f' $against({json.dumps(path)}, "{operator}", '
        ends = (other.start_byte, other.start_byte, opening), (other.end_byte, other.end_byte, ")")
        return [reading("read"), *ends]
    if operator == "typeof":
        return [reading("typeof")]
    if _is_only_tested(node, use):
        return [reading("truth")]
    return [reading("read")] if use == "read" and _is_only_shown(node) else []


def _is_whole(parent: Node) -> bool:
    above = parent.parent
    return parent.type == "expression_statement" and above is not None and above.parent is None


def _is_only_tested(node: Node, use: str) -> bool:
    """Whether nothing but the truth of a value counts."""
    node, parent = _parent(node)
    while parent.type == "binary_expression" and _operator(parent) in ("&&", "||"):
        node, parent = _parent(parent)
    tested = _operator(parent) == "!" or parent.child_by_field_name("condition") == node
    return tested or (use == "truth" and _is_whole(parent))


def _is_only_shown(node: Node) -> bool:
    """Whether a value goes to the result through nothing but `+` and `JSON.stringify`."""
    node, parent = _parent(node)
    while True:
        called = parent.parent if parent.type == "arguments" else None
        if called and _text(called.child_by_field_name("function")) == "JSON.stringify":
            node, parent = _parent(called)
        elif parent.type == "binary_expression" and _operator(parent) == "+":
            node, parent = _parent(parent)
        else:
            return _is_whole(parent)
