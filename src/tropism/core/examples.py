"""The shipped examples: each is a folder under `tropism/examples`."""

from pathlib import Path

from tropism.core.errors import InputError, unknown
from tropism.core.files import replacing

EXAMPLES = Path(__file__).parent.parent / "examples"


def example_names() -> list[str]:
    """What `write_example` knows."""
    return sorted(folder.name for folder in EXAMPLES.iterdir() if folder.is_dir())


def write_example(name: str, folder: Path) -> list[Path]:
    """Copy an example's files into `folder`, unless that would overwrite different ones."""
    if name not in example_names():
        raise InputError(unknown("example", name, example_names()))
    contents = {
        folder / source.relative_to(EXAMPLES / name): source.read_bytes()
        for source in sorted((EXAMPLES / name).rglob("*"))
        if source.is_file() and "__pycache__" not in source.parts
    }
    for target, content in contents.items():
        if target.exists() and (target.is_dir() or target.read_bytes() != content):
            raise InputError(f"{target}: exists already; move it, or use an empty folder")
    for target, content in contents.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as scratch:
            scratch.write_bytes(content)
    return list(contents)
