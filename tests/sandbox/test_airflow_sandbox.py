"""Installing, starting and stopping the sandbox's servers."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import psycopg
import pytest

from bot.sandbox.airflow.cache import cached
from bot.sandbox.airflow.local import LocalAirflow
from bot.sandbox.airflow.process import SandboxError, run, wait_for
from bot.sandbox.airflow.server import BOT, VIEWER, RestError
from tests.support.servers import is_alive

OWNER = """
import sys, time
from pathlib import Path
from bot.sandbox.airflow.process import Process

wanderer = "import os, time; os.fork() or (os.setsid(), print('up', flush=True)); time.sleep(600)"
process = Process("wanderer", [sys.executable, "-c", wanderer], Path(sys.argv[1]))
time.sleep(600)
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
def test_no_process_outlives_its_owner_even_in_a_session_of_its_own(tmp_path, number):
    log = tmp_path / "log"
    with subprocess.Popen([sys.executable, "-c", OWNER, log]) as owner:
        wait_for("the grandchild", lambda: log.exists() and log.read_text())
        family = psutil.Process(owner.pid).children(recursive=True)
        owner.send_signal(number)

    assert len(family) == 3
    wait_for("every process to end", lambda: not any(map(is_alive, family)), seconds=30)


def test_a_failed_command_shows_the_end_of_its_output():
    with pytest.raises(SandboxError, match=r"(?s)The step failed.*disk is full"):
        run("The step", [sys.executable, "-c", "raise SystemExit('disk is full')"])


def test_an_interrupted_install_is_redone_once_however_many_wait_for_it(tmp_path, monkeypatch):
    monkeypatch.setenv("RERUN_BOT_CACHE", str(tmp_path))
    found = []

    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("thing", interrupted)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(cached, ["thing"] * 4, [lambda folder: found.append(list(folder.iterdir()))] * 4))

    assert found == [[]]


def test_an_unknown_version_is_refused_with_the_known_ones(tmp_path):
    with pytest.raises(SandboxError, match=r'no Airflow "1\.10".*2\.11'):
        LocalAirflow("1.10", tmp_path)


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "airflow.cfg").write_text("mine")

    with pytest.raises(SandboxError, match="not empty"), LocalAirflow("3.3", tmp_path):
        pass

    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("airflow.cfg", "mine")]


def test_postgresql_keeps_its_data_and_address_over_a_restart(postgres_server, postgres):
    with psycopg.connect(postgres, autocommit=True) as old:
        old.execute("CREATE TABLE kept AS SELECT 7 AS number")
        postgres_server.restart()
        with pytest.raises(psycopg.OperationalError):
            old.execute("SELECT 1")

    with psycopg.connect(postgres) as new:
        assert new.execute("SELECT number FROM kept").fetchall() == [(7,)]


def test_the_users_own_airflow_settings_stay_out(airflow, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__EXECUTOR", "CeleryExecutor")

    assert airflow.cli("config", "get-value", "core", "executor").split()[-1] == "LocalExecutor"


def test_the_bot_may_clear_but_not_administer_and_the_viewer_may_only_read(airflow):
    dag = airflow.add_dag()
    dag.seed("2024-06-01", "failed")
    clear = ("POST", f"/dags/{dag}/clearTaskInstances", {"dry_run": False, "reset_dag_runs": True})

    assert airflow.rest("GET", f"/dags/{dag}", user=VIEWER)["dag_id"] == dag.id
    with pytest.raises(RestError, match="403"):
        airflow.rest(*clear, user=VIEWER)
    with pytest.raises(RestError, match="403"):
        airflow.rest("POST", "/pools", {"name": airflow.unique("pool"), "slots": 1}, user=BOT)
    airflow.rest(*clear, user=BOT)
    dag.wait_until_started("a")
