"""Python files as outlines."""

from tropism.core.errors import needs_extra
from tropism.design.reliability.outline import (
    BLANK,
    Lines,
    Outline,
    Unit,
    check_syntax,
    code_lines,
    text_of,
    unit_of,
)
from tropism.design.reliability.python_skeleton import skeleton, without_prose
from tropism.design.reliability.respelling import respelt

with needs_extra("design"):
    import tree_sitter_python
    from tree_sitter import Language, Node, Parser, Query, QueryCursor

PYTHON = Language(tree_sitter_python.language())
_PROSE = Query(
    PYTHON,
    "(comment) @comment (module) @body"
    " (class_definition body: (block) @body) (function_definition body: (block) @body)",
)
_COMPOUND = frozenset(
    ["block"]
    + [f"{word}_statement" for word in ("if", "try", "with", "for", "while", "match")]
    + [f"{word}_clause" for word in ("elif", "else", "except", "finally", "case")]
)


def _docstring(body: Node) -> Node | None:
    first = next((node for node in body.named_children if node.type != "comment"), None)
    if first is None or first.type != "expression_statement" or first.child_count != 1:
        return None
    value = first.children[0]
    is_text = value.type in ("string", "concatenated_string") and text_of(value)[0] in "\"'rRuU"
    return first if is_text else None


def _code(root: Node, parsed: bytes) -> Lines:
    """The lines that hold more than comments and docstrings."""
    found, uncommented = QueryCursor(_PROSE).captures(root), bytearray(parsed)
    for prose in filter(None, [*found.get("comment", ()), *map(_docstring, found.get("body", ()))]):
        span = slice(prose.start_byte, prose.end_byte)
        uncommented[span] = parsed[span].translate(BLANK)
    return code_lines(bytes(uncommented))


def _parse_definitions(path: str, text: bytes) -> tuple[Node, Lines]:
    """The tree of a file's skeleton, or of all of it if that fails, and its code lines."""
    if (bare := without_prose(text)) is not None:
        root = Parser(PYTHON).parse(bones := skeleton(bare)).root_node
        if not root.has_error:
            docstrings = code_lines(bones) & ~_code(root, bones)
            return root, code_lines(bare) & ~docstrings
    parsed, parser = text, Parser(PYTHON)
    if (root := parser.parse(parsed).root_node).has_error:
        root = parser.parse(parsed := respelt(text, parser)).root_node
    check_syntax(root, path)
    return root, _code(root, parsed)


def outline_python(path: str, text: bytes) -> Outline:
    """The classes (the module first), operations and code lines of a Python file."""
    root, code = _parse_definitions(path, text)
    module = path.rpartition(".")[0].replace("/", ".").removesuffix(".__init__")
    classes, operations, bodies = [Unit(module, 1, len(code))], [], [(module, root)]
    for owner, body in bodies:
        for node in body.named_children:
            if node.type in _COMPOUND:
                bodies.append((owner, node))
            elif node.type.endswith("_definition"):
                defined = node.child_by_field_name("definition") or node
                name = f"{owner}.{text_of(defined.child_by_field_name('name'))}"
                if defined.type == "function_definition":
                    operations.append(unit_of(name, node))
                else:
                    classes.append(unit_of(name, node))
                    bodies.append((name, defined))
    return Outline(path, text, code, classes, sorted(operations, key=lambda unit: unit.first))
