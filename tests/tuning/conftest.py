from contextlib import closing

import pytest

from tests.tuning.servers import Postgres


@pytest.fixture(scope="session")
def postgres(program):
    with closing(Postgres(program("initdb"), "-F")) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/tuner.db"
    return request.getfixturevalue("postgres").new_database()
