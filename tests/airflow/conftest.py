import pytest

from tests.airflow.stand_in import SECRET_VARIABLE, StandIn


@pytest.fixture
def secret(monkeypatch):
    monkeypatch.setenv(SECRET_VARIABLE, "hunter2")
    return "hunter2"


@pytest.fixture
def stand_in(secret):
    """Starts a server that answers with the given function."""
    started = []

    def start(answer):
        started.append(StandIn(answer))
        return started[-1]

    yield start
    for server in started:
        server.shutdown()
        server.server_close()
