"""`tropism example`."""

from pathlib import Path

from tropism.cli.conventions import Json, print_json, print_text
from tropism.core.examples import example_names, write_example


def example(name: str | None = None, /, *, json: Json = False) -> None:
    """Write a system's example files into this folder; without a name, list the examples."""
    listed = example_names() if name is None else write_example(name, Path())
    if json:
        print_json({"examples" if name is None else "files": listed})
    else:
        print_text("\n".join(map(str, listed)))
