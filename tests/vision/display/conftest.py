import pytest

from benchmarks.vision.display.protocol import HIGH, LOW, panel_patches
from tropism.core.examples import EXAMPLES
from tropism.vision.display import DisplayModel, Enhancer
from tropism.vision.images import read_image


@pytest.fixture(scope="session")
def model():
    """Fitted to noisy readings of the simulated panel."""
    return DisplayModel().fit(*panel_patches())


@pytest.fixture(scope="session")
def enhancers(model):
    return {method: Enhancer(model, LOW, HIGH, method) for method in ("global", "local")}


@pytest.fixture(params=["global", "local"])
def enhancer(request, enhancers):
    enhancers[request.param].reset()
    return enhancers[request.param]


@pytest.fixture(scope="session")
def room():
    return read_image(EXAMPLES / "display/room.png")
