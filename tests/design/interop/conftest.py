import pytest

from tropism.core.documents import read_data, write_yaml
from tropism.core.examples import EXAMPLES
from tropism.design import interop


@pytest.fixture
def rescue():
    """The example's document, to edit."""
    return read_data(EXAMPLES / "interop/rescue.yaml")


@pytest.fixture
def load(tmp_path):
    """Writes a document to `model.yaml`, and reads it."""

    def through_a_file(document):
        write_yaml(tmp_path / "model.yaml", document)
        return interop.load(tmp_path / "model.yaml")

    return through_a_file
