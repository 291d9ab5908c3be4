"""A person's file: an `.npz` of covariances, labels and channels."""

import io
import os
import tokenize
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError
from tropism.core.files import PathLike, open_archive, suffix, write_bytes
from tropism.learn.bci.channels import not_held
from tropism.learn.bci.trials import checked_covariances, checked_labels
from tropism.learn.ensemble.scores import Floats

_ARRAYS = ("covariances", "labels", "channels")
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, tokenize.TokenError)


@dataclass(frozen=True, eq=False)
class Person:
    """One person's labelled trials.

    Attributes
    ----------
    name
        What stands for the person in messages.
    covariances
        The trials [trials, channels, channels], in time order.
    labels, channels
        Each trial's class, and the channels' names.
    """

    name: str
    covariances: Floats
    labels: NDArray[np.str_]
    channels: list[str]

    def save(self, path: PathLike) -> None:
        """Write the file, whole or not at all."""
        if suffix(path) != ".npz":
            raise InputError(f"{path}: expected the name of an .npz file to write")
        packed = io.BytesIO()
        np.savez(packed, **{name: getattr(self, name) for name in _ARRAYS})
        write_bytes(path, packed.getvalue())


def read_person(path: PathLike) -> Person:
    """What `Person.save` wrote, or `numpy.savez` with the same three arrays.

    Raises
    ------
    InputError
        If an array is missing or damaged, or the matrices are no covariances.
    """
    name = os.fspath(path)
    with open_archive(path) as archive:
        covariances, labels, channels = (_array(archive, each, name) for each in _ARRAYS)
    covariances = checked_covariances(covariances, name)
    labels = checked_labels(labels.ravel(), len(covariances), name)
    if channels.size != covariances.shape[1]:
        raise InputError(
            f"{name}: names {channels.size} channels, "
            f"but its covariances have {covariances.shape[1]}"
        )
    return Person(name, covariances, np.array(_texts(labels)), _texts(channels))


def _array(archive: zipfile.ZipFile, array: str, name: str) -> NDArray[Any]:
    held = [member.removesuffix(".npy") for member in archive.namelist()]
    if array not in held:
        raise InputError(f"{name}: {not_held('array', array, held)}")
    try:
        return np.lib.format.read_array(archive.open(archive.namelist()[held.index(array)]))
    except (ValueError, SyntaxError, MemoryError, *_DAMAGED) as error:
        raise InputError(
            f'{name}: "{array}" is damaged, or holds Python objects; '
            "save numbers or text, as with array.astype(str)"
        ) from error


def _texts(values: NDArray[Any]) -> list[str]:
    """Text, also from bytes and numbers; 1.0 is the same label as 1."""

    def text(value: object) -> str:
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    return [text(value).strip() for value in values.ravel().tolist()]
