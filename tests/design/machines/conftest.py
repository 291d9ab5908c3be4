import pytest

from tropism.core.examples import EXAMPLES


@pytest.fixture
def lift():
    return EXAMPLES / "machine/lift.yaml"


@pytest.fixture
def write(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save
