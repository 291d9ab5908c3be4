"""The lines of Structurizr's text language, as a tree of statements."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tropism.core.documents import MAX_DEPTH, MAX_DOCUMENT_BYTES
from tropism.core.errors import InputError
from tropism.core.files import read_text

_TOKEN = re.compile(r'"""(?s:(.*?))"""|"((?:\\.|[^"\\])*)"?|(\S+)')


class Statement(NamedTuple):
    """The words of a line, the statements in its braces, and where it stands."""

    words: list[str]
    block: list["Statement"]
    path: Path
    line: int

    @property
    def place(self) -> str:
        """The file and the line."""
        return f"{self.path}, line {self.line}"

    def error(self, cause: str) -> InputError:
        """Make an error at this statement."""
        return InputError(f"{self.place}: {cause}")

    def argument(self, index: int, meaning: str) -> str:
        """Return a word that must be there."""
        if index >= len(self.words) or not self.words[index].strip():
            raise self.error(f'"{self.words[0]}" needs {meaning}')
        return self.words[index]


def read_statements(path: Path) -> list[Statement]:
    """Parse a file. A `{` at the end of a line opens a block, and a `}` at the start closes it."""
    opened = [Statement([], [], path, 0)]
    for number, line in _logical_lines(path):
        if line == "}" and len(opened) == 1 and _lacks_brace(opened[0].block):
            continue
        if line.startswith("}"):
            if len(opened) == 1:
                raise InputError(f'{path}, line {number}: this "}}" closes nothing')
            opened.pop()
            line = line[1:].strip()
        tokens = list(_TOKEN.finditer(line))
        bare = [token[3] or "" for token in tokens]
        comment = next((at for at, word in enumerate(bare) if word in ("//", "#")), len(bare))
        words = [token[token.lastindex or 0].replace('\\"', '"') for token in tokens[:comment]]
        if not words:
            continue
        opens = bare[comment - 1] == "{"
        if re.fullmatch(r"\w+\{", bare[comment - 1]):
            raise InputError(f'{path}, line {number}: "{words[-1]}" needs a space before its "{{"')
        if bare[comment - 1] == "{}" or bare[:comment][-2:] == ["{", "}"]:
            words = words[: -1 if bare[comment - 1] == "{}" else -2]
        statement = Statement((words[:-1] if opens else words) or ["{"], [], path, number)
        opened[-1].block.append(statement)
        if opens:
            opened.append(statement)
        if len(opened) > MAX_DEPTH:
            raise statement.error(f"nests deeper than the limit of {MAX_DEPTH}")
    if len(opened) > 1:
        raise opened[-1].error('this "{" is never closed; a "}" needs a line of its own')
    return opened[0].block


def _lacks_brace(statements: list[Statement]) -> bool:
    """Structurizr lets `workspace` go without its opening brace, and its tutorial does so."""
    return any(each.words[0].lower() == "workspace" and not each.block for each in statements)


def _logical_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Lines without comments, joined after a backslash and within a block of text."""
    lines = enumerate(map(str.strip, read_text(path, MAX_DOCUMENT_BYTES).split("\n")), 1)
    for number, line in lines:
        if line.startswith("/*"):
            if "*/" not in line and not any("*/" in later for _, later in lines):
                raise InputError(f"{path}, line {number}: this comment is never closed")
        elif not line.startswith(("#", "//")):
            parts, in_text = [line], line.count('"""') % 2
            while (in_text or parts[-1].endswith("\\")) and (more := next(lines, None)):
                parts[-1] = parts[-1] + "\n" if in_text else parts[-1][:-1]
                parts.append(more[1])
                in_text ^= more[1].count('"""') % 2
            yield number, "".join(parts)
