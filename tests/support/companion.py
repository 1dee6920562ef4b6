"""The companion DAG on a shared Airflow 2. It stays once installed, so a test that needs it gone hides it."""

from pathlib import Path

from filelock import FileLock

from bot.work.advance.companion import COMPANION

FILE = Path(__file__).parents[2] / "config" / f"{COMPANION}.py"
NOT_FOUND = {"status": 404, "title": "DAG not found", "detail": f"The DAG {COMPANION} was not found"}


def install_companion(airflow):
    """Airflow 3 needs none."""
    installed, source = airflow.server.dags_folder / FILE.name, FILE.read_text()
    with FileLock(airflow.server.home / "companion.lock"):
        if airflow.major == 2 and not (installed.exists() and installed.read_text() == source):
            airflow.server.deploy({FILE.name: source}, [COMPANION])


def hide_companion(proxy):
    proxy.answer(404, f"/dags/{COMPANION}", body=NOT_FOUND, times=None)
