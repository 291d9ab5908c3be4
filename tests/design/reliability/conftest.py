import pytest

from tropism.design.reliability import measure


@pytest.fixture
def measured(tmp_path):
    """`measured({path: text}, "selectors in YAML")` measures those files and that one concern."""

    def call(files, selectors=None, **options):
        for name, text in files.items():
            path = tmp_path / "src" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / "map.yaml").write_text(f"concerns:\n  it: {{{selectors}}}\n")
        return measure(tmp_path / "src", selectors and tmp_path / "map.yaml", **options)

    return call
