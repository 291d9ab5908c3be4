import shutil
from pathlib import Path

import pytest

from tropism.core.examples import EXAMPLES
from tropism.vision.steganalysis import train, training


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture
def example(tmp_path, monkeypatch):
    """The shipped covers and suspects, in the folder where `cli` runs."""
    monkeypatch.setattr(training, "MOST_WINDOWS_A_PHOTO", 1)  # training is then twice as quick
    return shutil.copytree(EXAMPLES / "stego", tmp_path, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def stego_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("stego") / "model.npz"
    train(EXAMPLES / "stego/covers", payload=0.4, crop=64).detector.save(path)
    return path
