"""The characters of a Word paragraph, each with the format that it gets from the document."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from tropism.design.requirements.typography import Position, Run, plain_text

LEAST_RAISE = 4
"""Digits that stand this many half points above the text before them are an exponent. Documents
that were converted from PDF raise them so, in place of making them a superscript."""

_EXPONENT = re.compile(r"(?:[-+−–]|[-+−–]?\d{1,3}) ?")
_MARKS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = ("del", "moveFrom", "Fallback", "pPr", "rPr", "trPr")
_HIDING = ("strike", "dstrike", "vanish")
_SYMBOL_LETTERS = dict(
    zip(
        "abcdefghiklmnopqrstuwxyzDFGLPQSW\xa3\xa5\xac\xae\xb0\xb1\xb3\xb4\xb8\xb9\xbb\xd7",
        "αβχδεφγηικλµνοπθρστυωξψζΔΦΓΛΠΘΣΩ≤∞←→°±≥×÷≠≈·",
        strict=True,
    )
)
_SYMBOLS = str.maketrans(
    {chr(0xF000 + code): chr(code) for code in range(0x20, 0x7F)}
    | {chr(base + ord(key)): to for key, to in _SYMBOL_LETTERS.items() for base in (0, 0xF000)}
)
"""The Symbol font draws these in place of Latin letters, so that its "m" is a µ."""


def local_name(element: Any) -> str:
    """Return a tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def attribute(element: Any, name: str) -> str:
    """Return an attribute's value, in whichever namespace."""
    return str(next((value for key, value in element.items() if key.endswith(f"}}{name}")), ""))


def setting(element: Any, route: str) -> str:
    """Return the `val` of the element at `route`, or nothing."""
    found = element.find(route)
    return "" if found is None else attribute(found, "val")


def within(element: Any, *names: str) -> Iterator[Any]:
    """Yield the outermost descendants of these names, looking through content controls and such."""
    for child in element:
        if local_name(child) in names:
            yield child
        elif local_name(child) not in _NOT_SHOWN:
            yield from within(child, *names)


class Styles:
    """A document's styles, each of which passes its settings on to those that are based on it."""

    def __init__(self, root: Any) -> None:
        held = () if root is None else root.iter("{*}style")
        self._styles = {attribute(each, "styleId"): each for each in held}
        self.lineage, self._format = cache(self._lineage), cache(self._style_format)

    def _lineage(self, style: str) -> list[Any]:
        """A style, then the one that it is based on, and so on."""
        found: dict[str, Any] = {}
        while style in self._styles and style not in found:
            found[style] = self._styles[style]
            style = setting(found[style], "{*}basedOn")
        return list(found.values())

    def _style_format(self, style: str) -> dict[str, str]:
        return {k: v for each in reversed(self.lineage(style)) for k, v in _format(each).items()}

    def runs(self, paragraph: Any) -> Iterator[Run]:
        """Yield a paragraph's text, with its equations written in a line."""
        inherited = self._format(setting(paragraph, "{*}pPr/{*}pStyle"))
        return self._runs(paragraph, inherited)

    def _runs(self, parent: Any, inherited: dict[str, str]) -> Iterator[Run]:
        baseline = None
        for each in within(parent, "r", "sup", "sub", "f", "rad", "d"):
            if local_name(each) == "r":
                own = _format(each)
                settings = inherited | self._format(own.get("rStyle", "")) | own
                run, height = _run(each, settings), _height(settings)
                is_raised = baseline is not None and height - baseline >= LEAST_RAISE
                if is_raised and run.position == "baseline" and _EXPONENT.fullmatch(run.text):
                    run = run._replace(position="superscript")
                elif run.text:
                    baseline = height
                yield run
            else:
                yield from self._equation(each, inherited)

    def _equation(self, part: Any, inherited: dict[str, str]) -> Iterator[Run]:
        def text(element: Any) -> str:
            return plain_text(self._runs(element, inherited))

        def operand(element: Any) -> str:
            held = text(element)
            return held if held.replace(".", "").isalnum() else f"({held})"

        kind = local_name(part)
        if kind in ("sup", "sub"):
            yield Run(text(part), "superscript" if kind == "sup" else "subscript")
        elif kind == "f":
            yield Run("/".join(map(operand, within(part, "num", "den"))))
        elif kind == "rad":
            degree = "".join(map(text, within(part, "deg")))
            base = "".join(map(operand, within(part, "e")))
            yield Run(f"{base}^(1/{degree})" if degree else f"√{base}")
        else:
            opening = setting(part, "{*}dPr/{*}begChr") or "("
            closing = setting(part, "{*}dPr/{*}endChr") or ")"
            yield Run(opening + ", ".join(map(text, within(part, "e"))) + closing)


def _format(holder: Any) -> dict[str, str]:
    """The settings of a run or a style by name. A switch with no value is on."""
    return {
        local_name(each): attribute(each, "ascii" if local_name(each) == "rFonts" else "val")
        for settings in holder.iterchildren("{*}rPr")
        for each in settings
    }


def _height(settings: dict[str, str]) -> int:
    """How far a run is raised, in half points."""
    height = settings.get("position", "")
    return int(height) if re.fullmatch(r"-?\d{1,4}", height) else 0


def _run(run: Any, settings: dict[str, str]) -> Run:
    parts = []
    for part in within(run, "t", "sym", "txbxContent", *_MARKS):
        if local_name(part) == "sym":
            parts.append(_symbol(part))
        else:
            parts.append(_MARKS.get(local_name(part)) or part.text or "")
    text = "".join(parts)
    return Run(
        text.translate(_SYMBOLS) if settings.get("rFonts") == "Symbol" else text,
        _position(settings),
    )


def _symbol(part: Any) -> str:
    try:
        character = chr(int(attribute(part, "char"), 16))
    except (ValueError, OverflowError):
        return "\ufffd"
    return character.translate(_SYMBOLS) if attribute(part, "font") == "Symbol" else character


def _position(settings: dict[str, str]) -> Position:
    if any(settings.get(switch, "0") not in ("0", "false", "off") for switch in _HIDING):
        return "gone"
    if settings.get("vertAlign") == "superscript":
        return "superscript"
    return "subscript" if settings.get("vertAlign") == "subscript" else "baseline"
