"""One way in for every format."""

import logging
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING

from tropism.core.errors import InputError
from tropism.core.files import PathLike, suffix
from tropism.design.requirements.links import stated_links
from tropism.design.requirements.records import Requirement, Specification, record

if TYPE_CHECKING:
    from tropism.design.requirements.enterprise import Enterprise

MODELS = (".yaml", ".yml")
_REQIF = (".reqif", ".reqifz", ".xml", ".zip")
_SHEETS = (".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read(path: PathLike) -> Specification:
    """Read the requirements of a file, and the links between them.

    Parameters
    ----------
    path
        A ReqIF, Word, Excel, Markdown or CSV file, or an enterprise model in YAML.

    Returns
    -------
    Specification
        The records in the file's order. One that has no identifier is called after its place.

    Raises
    ------
    InputError
        If the file cannot be read, or its format is unknown.
    """
    return read_with_model(path)[0]


def read_with_model(path: PathLike) -> tuple[Specification, "Enterprise | None"]:
    """Do as `read` does, and keep the enterprise model if the file is one."""
    ending, model = suffix(path), None
    if ending in _REQIF:
        from tropism.design.requirements.reqif import read_reqif

        found = read_reqif(path)
        _name_the_rest(found["requirements"], path)
        return found, None
    if ending in MODELS:
        from tropism.design.requirements.enterprise import read_enterprise

        model = read_enterprise(path)
        records = [
            record(each.id, each.text, {"task": each.task} if each.task else {})
            for each in model.requirements
        ]
    elif ending in _SHEETS:
        from tropism.design.requirements.sheets import read_sheets

        records = read_sheets(path)
    elif ending in (".docx", ".docm"):
        from tropism.design.requirements.word import read_word

        records = read_word(path)
    elif ending in (".md", ".markdown", ".txt"):
        from tropism.design.requirements.markdown import read_markdown

        records = read_markdown(path)
    else:
        raise InputError(
            f'{path}: cannot read the format "{ending}"; '
            "save it as .reqif, .reqifz, .docx, .xlsx, .csv, .md or .yaml"
        )
    _name_the_rest(records, path)
    return {"requirements": records, "relations": stated_links(records)}, model


def _name_the_rest(records: Sequence[Requirement], path: PathLike) -> None:
    """A record with no identifier is called after its place: the third is `R3`, if that is free."""
    taken = {each["id"] for each in records}
    unnamed = [(place, each) for place, each in enumerate(records, 1) if not each["id"]]
    for place, each in unnamed:
        names = (f"R{place}.{n}" if n else f"R{place}" for n in count())
        each["id"] = next(name for name in names if name not in taken)
    if unnamed:
        logging.getLogger("tropism").info(
            "%s: %d of %d requirements have no identifier, and are called after their place, as %s",
            *(path, len(unnamed), len(records), unnamed[0][1]["id"]),
        )
