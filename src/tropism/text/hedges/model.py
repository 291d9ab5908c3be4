"""A trained model, and its file."""

from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import as_file, files

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_model, write_model
from tropism.text.hedges.linear import Weights

VERSION = 1


@dataclass(frozen=True)
class Model:
    """The weights of each decision. `sentences` is empty unless sentence labels trained it."""

    patterns: list[str]
    """Cues of the corpus that the lexicon lacks."""
    cues: Weights
    left: Weights
    right: Weights
    parsed_left: Weights
    parsed_right: Weights
    sentences: Weights
    windows: Weights
    credit: str = ""

    def save(self, path: PathLike) -> None:
        """Write the model as npz, or as JSON if `path` ends in `.json`."""
        write_model(path, "hedges", VERSION, vars(self))

    @classmethod
    def read(cls, path: PathLike) -> "Model":
        """What `save` wrote."""
        content = read_model(path, "hedges", VERSION)
        for field in fields(cls):
            value = content.get(field.name)
            if field.type == Weights:
                sound = isinstance(value, dict) and {*map(type, value.values())} <= {float}
            else:
                sound = isinstance(value, list | str) and all(isinstance(v, str) for v in value)
            if not sound:
                raise InputError(f'{path}: the model is damaged in its part "{field.name}"')
        return cls(**{field.name: content[field.name] for field in fields(cls)})


@cache
def shipped() -> Model:
    """The model trained on BioScope by `scripts/train_hedges.py`."""
    with as_file(files(__package__) / "bioscope.json.gz") as path:
        return Model.read(path)
