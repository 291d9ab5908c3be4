"""Word's automatic numbering, which is not in the text, and often holds the identifiers."""

import re
from collections import defaultdict
from typing import Any

from tropism.design.requirements.word_runs import Styles, attribute, setting


class Numbering:
    """Counts a document's numbered paragraphs, which must be given in their order."""

    def __init__(self, root: Any, styles: Styles) -> None:
        self._styles = styles
        self._lists: dict[str, tuple[str, dict[int, Any], dict[int, int]]] = {}
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        held = [] if root is None else list(root)
        shared = {attribute(each, "abstractNumId"): each for each in held}
        for each in held:
            if (base := setting(each, "{*}abstractNumId")) and base in shared:
                levels = (*shared[base].iter("{*}lvl"), *each.iter("{*}lvl"))
                restarts = {
                    _whole(attribute(one.getparent(), "ilvl")): _whole(attribute(one, "val"))
                    for one in each.iter("{*}startOverride")
                }
                by_depth = {_whole(attribute(level, "ilvl")): level for level in levels}
                self._lists[attribute(each, "numId")] = base, by_depth, restarts

    def label(self, paragraph: Any) -> str | None:
        """Return the paragraph's number as shown; empty for a bullet, and None if it has none."""
        holders = [paragraph, *self._styles.lineage(setting(paragraph, "{*}pPr/{*}pStyle"))]
        name, stated_depth = (
            next(
                filter(None, (setting(each, f"{{*}}pPr/{{*}}numPr/{key}") for each in holders)), ""
            )
            for key in ("{*}numId", "{*}ilvl")
        )
        if name not in self._lists:
            return "" if name not in ("", "0") else None
        base, levels, restarts = self._lists[name]
        if (depth := _whole(stated_depth)) not in levels:
            return ""
        counts = self._counts[base]
        following = counts.get(depth, _start(levels[depth]) - 1) + 1
        counts[depth] = restarts.pop(depth, following)
        for deeper in [each for each in counts if each > depth]:
            del counts[deeper]

        def shown(placeholder: re.Match[str]) -> str:
            if (level := levels.get(at := int(placeholder[1]) - 1)) is None:
                return ""
            return _formatted(counts.get(at, _start(level)), level)

        bullet = setting(levels[depth], "{*}numFmt") == "bullet"
        return "" if bullet else re.sub(r"%(\d)", shown, setting(levels[depth], "{*}lvlText"))


def _whole(text: str) -> int:
    return int(text) if re.fullmatch(r"\d{1,9}", text) else 0


def _start(level: Any) -> int:
    return _whole(setting(level, "{*}start"))


def _formatted(number: int, level: Any) -> str:
    form = next(level.iter("{*}numFmt"), None)
    kind = "" if form is None else attribute(form, "val")
    if kind in ("lowerLetter", "upperLetter"):
        rounds, place = divmod(number - 1, 26)
        return chr(ord("a" if kind == "lowerLetter" else "A") + place) * min(rounds + 1, 9)
    padding = re.match(r"0+1", attribute(form, "format")) if kind == "custom" else None
    return str(number).zfill(len(padding[0]) if padding else 2 if kind == "decimalZero" else 1)
