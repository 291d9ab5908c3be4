import pytest

from tests.design.machines.charts import ROOT
from tropism.core.examples import EXAMPLES
from tropism.design import machines


@pytest.fixture
def lift():
    return EXAMPLES / "machine/lift.yaml"


@pytest.fixture
def write(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.fixture
def chart(write):
    def load(body, language="ecmascript"):
        return machines.load(write("c.scxml", ROOT.format(language, body)))

    return load
