import pytest

from bot.store.leadership import Leadership
from bot.store.steps import Steps
from tests.store.world import Store


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    return (
        f"sqlite:///{tmp_path}/bot.db" if request.param == "sqlite" else request.getfixturevalue("postgres")
    )


@pytest.fixture
def store(url):
    store = Store(url)
    yield store
    store.database.engine.dispose()


@pytest.fixture
def leader(store):
    leadership = Leadership(store.database)
    leadership.beat()
    yield leadership
    leadership.resign()


@pytest.fixture
def steps(store, leader):
    return Steps(store.cases, leader.token)
