"""Labelled corpora: BioScope and CoNLL-2010 XML, SFU XML, and `label<TAB>text` lines."""

import io
import re
import tarfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tropism.core import files
from tropism.core.errors import InputError
from tropism.core.files import PathLike
from tropism.text.hedges.records import Example, Mark
from tropism.text.words import Span

MAX_BYTES = 2**28

_LABELS = dict.fromkeys(("uncertain", "1", "true", "yes", "speculative"), True) | dict.fromkeys(
    ("certain", "0", "false", "no"), False
)
_RECORD = re.compile(r'^(?:"?\w+"?\t"(?:[^"\t]|"")*"$|.*)', re.MULTILINE)  # a cell may span lines
_ROW = re.compile(r'\s*"?(\w*)"?[ ]*([\t,;|])(.*)', re.DOTALL)


def read_corpora(paths: Iterable[PathLike]) -> list[Example]:
    """The sentences of files, of tar archives of XML files, and of folders of XML files."""
    examples = []
    for path in paths:
        if not (found := list(_read(path))):
            raise InputError(
                f"{path}: has no labelled sentences; expected BioScope, CoNLL-2010 or SFU XML, "
                "or lines of label<TAB>text"
            )
        examples += found
    return examples


def _read(path: PathLike) -> Iterator[Example]:
    if Path(path).is_dir():
        for inner in sorted(Path(path).rglob("*")):
            if files.suffix(inner) == ".xml":
                yield from _read(inner)
    elif files.suffix(path) in (".tar", ".tgz"):
        yield from _archive(path)
    elif files.suffix(path) == ".xml":
        yield from _xml(files.read_xml(path, MAX_BYTES), str(path))
    elif files.suffix(path) == ".xlsx":
        yield from _labelled_table(path)
    else:
        yield from _labelled_lines(path)


def _archive(path: PathLike) -> Iterator[Example]:
    try:
        with tarfile.open(fileobj=io.BytesIO(files.read_bytes(path, MAX_BYTES))) as archive:
            for member in archive:
                if member.offset_data + member.size > MAX_BYTES:
                    raise InputError(f"{path}: unpacks past the limit of {MAX_BYTES >> 20} MiB")
                wanted = member.isfile() and files.suffix(member.name) == ".xml"
                if wanted and (stream := archive.extractfile(member)):
                    name = f"{path}/{member.name}"
                    yield from _xml(files.parse_xml(stream.read(), name), name)
    except (tarfile.TarError, EOFError) as error:
        raise InputError(f"{path}: is not a tar archive, or is damaged") from error


def _labelled_lines(path: PathLike) -> Iterator[Example]:
    """Lines are not read as a table, in which a sentence's lone quotation mark opens a cell."""
    started, following = False, 1
    for line in _RECORD.findall(files.read_text(path, MAX_BYTES)):
        number, following = following, following + 1 + line.count("\n")
        if not line.strip(' \t,;"'):
            continue
        if not started:
            names = [cell.strip(' "').lower() for cell in re.split("[\t,;|]", line.rstrip())]
            if names == ["label", "text"] and "\t" in line:
                started = True
                continue
            if {"label", "text"} <= {*names}:
                yield from _labelled_table(path)
                return
        row = _ROW.match(line)
        label = row[1].lower() if row else ""
        if row and label in _LABELS:
            text = row[3].strip().rstrip(row[2])
            if re.fullmatch(r'"(?:[^"]|"")*"', text):
                text = text[1:-1].replace('""', '"')
            if not text.strip():
                raise InputError(f"{path}, line {number}: has a label but no text")
            yield Example(text, _LABELS[label], document=f"{path}:{number}")
            started = True
        elif started or re.match(r"\S+\t\S+ \S", line):
            raise InputError(
                f'{path}, line {number}: starts with "{line[:30]}"; expected "certain" or '
                '"uncertain", a tab, and the sentence'
            )


def _labelled_table(path: PathLike) -> Iterator[Example]:
    from tropism.core.tables import read_table

    table = read_table(path, expect=("label", "text"))
    for row, (label, text) in enumerate(
        zip(table.texts("label"), table.texts("text"), strict=True)
    ):
        if label.lower() not in _LABELS:
            raise table.fault(row, "label", '"certain" or "uncertain"')
        if not text:
            raise table.fault(row, "text", "a sentence")
        yield Example(text, _LABELS[label.lower()], document=f"{path}:{row}")


def _xml(root: Any, source: str) -> Iterator[Example]:
    for element in root.iter("sentence", "SENTENCE"):
        document = next(element.iterancestors("Document"), root)
        name = f"{source}:{document.findtext('DocID') or ''}"
        text, marks = _sentence(element)
        uncertain = bool(marks) or element.get("certainty") == "uncertain"
        if text.strip():
            paper = "article" in document.get("type", "").lower()
            yield Example(text, uncertain, None if uncertain and not marks else marks, name, paper)


def _sentence(sentence: Any) -> tuple[str, tuple[Mark, ...]]:
    """SFU's tokens are joined by spaces, and its scopes widened to hold their cue."""
    tokenised = sentence.tag == "SENTENCE"
    text = ""
    cues: dict[object, list[Span]] = defaultdict(list)
    scopes: dict[object, list[Span]] = defaultdict(list)

    def walk(element: Any) -> None:
        nonlocal text
        start = len(text)
        if not tokenised:
            text += element.text or ""
        elif element.tag == "W" and (element.text or "").strip():
            text += " " * bool(text) + element.text.strip()
        for child in element:
            walk(child)
            text += "" if tokenised else child.tail or ""
        if not (body := text[start:].lstrip()):
            return
        span = (len(text) - len(body), len(text.rstrip()))
        if element.tag in ("cue", "ccue") and element.get("type", "speculation") == "speculation":
            cues[element.get("ref") or element.get("ID") or span].append(span)
        elif element.tag == "xcope":
            for key in [element.get("id"), *(ref.get("SRC") for ref in element.findall("ref"))]:
                scopes[key].append(span)

    walk(sentence)
    marks = []
    for key, parts in cues.items():
        ends = [end for span in scopes[key] + parts for end in span]
        marks.append(Mark(tuple(sorted(parts)), (min(ends), max(ends)) if scopes[key] else None))
    return text, tuple(sorted(marks, key=lambda mark: mark.cue))
