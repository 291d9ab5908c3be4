"""What the files around the sources say of how aspects are applied."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple

from tropism.core.errors import InputError
from tropism.core.files import read_text

Weaver = Literal["auto", "ajc", "spring"]

MAX_SETTINGS_BYTES = 2**22
BUILD_FILES = ("pom.xml", "build.gradle", "build.gradle.kts")
LEVELS_UP = 3
"""From `src/main/java` to the folder of its build file."""

_COMMENT = re.compile(r"<!--.*?-->|^\s*//.*?$", re.DOTALL | re.MULTILINE)
_RUNS_AJC = re.compile(r"aspectj-maven-plugin|io\.freefair\.aspectj|<aspectj[\s>]")


class Settings(NamedTuple):
    """The texts of Spring's XML files, and whether the build or an `aop.xml` runs `ajc`."""

    bean_files: list[str]
    runs_ajc: bool


def read_settings(root: Path) -> Settings:
    """Look under the sources, in the `resources` beside them, and in the build files above."""
    above = [*root.resolve().parents][:LEVELS_UP]
    paths = [folder / name for folder in above for name in BUILD_FILES]
    for top in (root, *(folder / "resources" for folder in above[:1])):
        for folder, folders, names in os.walk(top):
            folders[:] = [name for name in folders if not name.startswith(".")]
            paths += [Path(folder, x) for x in names if x.endswith(".xml") or x in BUILD_FILES]
    texts = [_COMMENT.sub("", _text(path)) for path in paths if path.is_file()]
    bean_files = [text for text in texts if "springframework.org/schema/beans" in text]
    return Settings(bean_files, any(map(_RUNS_AJC.search, texts)))


def _text(path: Path) -> str:
    try:
        return read_text(path, MAX_SETTINGS_BYTES)
    except InputError:  # XML that is huge or not text is no build's or Spring's
        return ""
