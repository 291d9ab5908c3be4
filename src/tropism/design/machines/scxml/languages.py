"""Which data model runs a chart."""

import ast
import warnings

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.design.machines.scxml.datamodel import ExecutionError
from tropism.design.machines.scxml.document import Tag
from tropism.design.machines.scxml.ecmascript import Ecmascript, is_expression
from tropism.design.machines.scxml.python import Python, allowed_tree, syntax_of

Language = type[Ecmascript] | type[Python]

_DECLARED: dict[str, Language | None] = {
    **dict.fromkeys(("ecmascript", "javascript", "js"), Ecmascript),
    "python": Python,
    **dict.fromkeys(("", "null", "minimal")),
}


def language_of(root: Tag) -> Language:
    """The language that a chart declares, unless it is wholly written in the other one.

    Raises
    ------
    InputError
        If it needs a third, or holds Python that is outside the whitelist.
    """
    name = root.attributes.get("datamodel", "").strip().lower()
    declared, tags = _DECLARED.get(name), list(root.walk())
    written = [(tag, text) for tag in tags for text in tag.expressions]
    scripts = [tag for tag in tags if tag.name == "script"]
    texts = [text for _, text in written]
    if name not in _DECLARED and (scripts or not all(map(_is_plain, texts))):
        raise InputError(f"{root.place}: {unknown('datamodel', name, ['ecmascript', 'python'])}")
    only_python = any(_is_only_python(text, declared) for text in texts)
    only_ecmascript = any(_refusal(text) is not None and is_expression(text) for text in texts)
    language = declared or Ecmascript
    if only_python and not only_ecmascript and not scripts:
        language = Python
    elif not only_python and any(not syntax_of(text) and is_expression(text) for text in texts):
        language = Ecmascript
    if declared not in (None, language):
        message = f'{root.place}: declares "{name}", but is written and run as {language.__name__}'
        warnings.warn(message, InputWarning, stacklevel=2)
    if language is Python and scripts:
        raise InputError(f'{scripts[0].place}: <script> needs datamodel="ecmascript"')
    for tag, text in written:
        if language is Python and (refusal := _refusal(text)) and _is_valid_somewhere(text):
            raise InputError(f"{tag.place}: {refusal}")
        if language is Ecmascript and syntax_of(text) and not is_expression(text):
            raise InputError(f'{tag.place}: "{text}" is Python, and the chart is ECMAScript')
    return language


def _is_plain(text: str) -> bool:
    """Whether an expression has only what most languages spell alike, and so no division."""
    return _refusal(text) is None and is_expression(text) and "/" not in text


def _is_valid_somewhere(text: str) -> bool:
    """Whether a text is an expression of either language, and so no mere slip of the chart's."""
    return syntax_of(text) is not None or is_expression(text)


def _refusal(text: str) -> str | None:
    """Why the Python data model does not take an expression, if it does not."""
    try:
        allowed_tree(text)
    except (ExecutionError, InputError) as error:
        return str(error)
    return None


def _is_only_python(text: str, declared: Language | None) -> bool:
    if (tree := syntax_of(text)) is None:
        return False
    for node in ast.walk(tree):
        match node:
            case ast.Constant(value=None | bool()):
                return True
            case ast.BinOp(op=ast.FloorDiv()) if declared is not Ecmascript:  # or a comment
                return True
            case ast.Call(func=ast.Name(id="len" | "min" | "max" | "abs")):
                return True
    return not is_expression(text)
