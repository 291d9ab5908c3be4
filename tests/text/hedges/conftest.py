from pathlib import Path

import pytest

from tropism.text.hedges import Detector


@pytest.fixture(scope="session")
def science():
    return Detector.load()


@pytest.fixture(scope="session")
def general():
    return Detector.load(domain="general")


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).with_name("cases")
