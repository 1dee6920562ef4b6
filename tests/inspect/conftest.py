import pytest

from tests.inspect.asker import Asker


@pytest.fixture
def asker(airflow, tmp_path):
    return Asker(airflow, tmp_path)
