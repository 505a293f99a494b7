import pytest

from radiotread.store import venues
from radiotread.store.database import connect, migrate


@pytest.fixture(params=["sqlite", "postgres"])
def empty(request, tmp_path):
    sqlite = request.param == "sqlite"
    engine = connect(f"sqlite:///{tmp_path}/db" if sqlite else request.getfixturevalue("postgres").new_database())
    yield engine
    engine.dispose()


@pytest.fixture
def engine(empty):
    migrate(empty)
    venues.create(empty, "v")
    return empty
