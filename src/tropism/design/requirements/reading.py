"""One way in for every format."""

from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING

from tropism.core.errors import InputError
from tropism.core.files import PathLike, suffix
from tropism.design.requirements.records import Requirement, Specification, record

if TYPE_CHECKING:
    from tropism.design.requirements.enterprise import Enterprise

MODELS = (".yaml", ".yml")
_REQIF = (".reqif", ".reqifz", ".xml", ".zip")
_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read(path: PathLike) -> Specification:
    """The requirements of a ReqIF, Word, Excel, Markdown or CSV file, or of an enterprise model."""
    return read_with_model(path)[0]


def read_with_model(path: PathLike) -> tuple[Specification, "Enterprise | None"]:
    """`read`, and the enterprise model if the file is one."""
    ending, model = suffix(path), None
    found: Specification = {"requirements": [], "relations": []}
    if ending in MODELS:
        from tropism.design.requirements.enterprise import read_enterprise

        model = read_enterprise(path)
        found["requirements"] = [
            record(each.id, each.text, {"task": each.task} if each.task else {})
            for each in model.requirements
        ]
    elif ending in _REQIF:
        from tropism.design.requirements.reqif import read_reqif

        found = read_reqif(path)
    elif ending in _SHEETS:
        from tropism.design.requirements.sheets import read_sheets

        found = read_sheets(path)
    elif ending in (".docx", ".docm"):
        from tropism.design.requirements.word import read_word

        found["requirements"] = read_word(path)
    elif ending in (".md", ".markdown", ".txt"):
        from tropism.design.requirements.markdown import read_markdown

        found["requirements"] = read_markdown(path)
    else:
        raise InputError(
            f'{path}: cannot read the format "{ending}"; '
            "save it as .reqif, .reqifz, .docx, .xlsx, .csv, .md or .yaml"
        )
    _name_the_rest(found["requirements"])
    return found, model


def _name_the_rest(records: Sequence[Requirement]) -> None:
    """A record with no identifier is called after its place: the third is `R3`, if that is free."""
    taken = {each["id"] for each in records}
    for place, each in enumerate(records, 1):
        if not each["id"]:
            names = (f"R{place}.{n}" if n else f"R{place}" for n in count())
            each["id"] = next(name for name in names if name not in taken)
