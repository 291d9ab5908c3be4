import json

import pytest

from tropism.design import architecture


@pytest.fixture
def home(cli, tmp_path):
    """The shipped example's model, in the folder where `cli` runs."""
    cli("example", "architecture")
    return tmp_path / "home.yaml"


@pytest.fixture
def loaded(tmp_path):
    """`loaded(document)` is the model of a file that holds it."""

    def load(document):
        (tmp_path / "model.json").write_text(json.dumps(document))
        return architecture.load(tmp_path / "model.json")

    return load
