import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bot.airflow.errors import AirflowError, Conflict, Unavailable
from bot.airflow.server import TRUSTED_SECONDS
from bot.airflow.versions import version_of
from bot.model.dag import State, TaskInstance
from tests.airflow.stand_in import HANG_UP, Answer, reporting, server_at


@pytest.mark.parametrize("version", ["2.5.3", "1.10.15", "4.0.0", "unknown"])
def test_an_unsupported_version_is_named(stand_in, version):
    with pytest.raises(AirflowError, match=f'prod reports Airflow version "{version}".*2.6 to 3'):
        server_at(stand_in(reporting(version)).url).connect()


@pytest.mark.parametrize(
    ("reported", "plain"), [("2.10.5+composer", "2.10.5"), ("3.1.0rc1", "3.1.0"), ("3.9.0", "3.4.1")]
)
def test_vendor_builds_and_newer_minors_count_as_the_nearest_release(reported, plain):
    ours, theirs = version_of("prod", reported), version_of("prod", plain)
    assert ours.features == theirs.features
    assert vars(ours.abilities) == vars(theirs.abilities) | {"version": reported}


def test_the_version_is_asked_once_for_many_threads_and_never_while_idle(stand_in):
    airflow = stand_in(reporting("3.3.2"))
    server = server_at(airflow.url)
    assert not airflow.requests
    with ThreadPoolExecutor(8) as pool:
        connected = set(pool.map(lambda _: server.connect(), range(40)))
    assert len(connected) == len(airflow.requests) == 1


def test_a_rolling_upgrade_is_noticed_within_a_minute(stand_in):
    now = [1.0]
    airflow = stand_in(reporting("3.3.2"))
    server = server_at(airflow.url, clock=lambda: now[0])
    assert not server.connect().abilities.clears_by_id
    airflow.answer = reporting("3.4.1")
    now[0] += TRUSTED_SECONDS
    assert server.connect().abilities.clears_by_id


@pytest.mark.parametrize(("before", "after"), [("2.11.2", "3.3.2"), ("3.3.2", "2.11.2")])
def test_a_change_of_major_is_noticed_at_once_and_never_read_as_a_missing_dag(stand_in, before, after):
    airflow = stand_in(reporting(before))
    server = server_at(airflow.url)
    old = server.connect()
    airflow.answer = reporting(after)
    with pytest.raises(Unavailable, match="being upgraded"):
        old.dag("sales")
    assert server.connect().abilities.version == after


def test_an_address_that_is_not_airflow_says_so(stand_in):
    with pytest.raises(AirflowError, match="No Airflow API answers for prod"):
        server_at(stand_in(lambda _: Answer(200, b"<html>Welcome</html>")).url).connect()


def test_a_failed_detection_is_not_remembered(stand_in):
    airflow = stand_in(lambda _: HANG_UP)
    server = server_at(airflow.url)
    with pytest.raises(Unavailable):
        server.connect()
    airflow.answer = reporting("3.3.2")
    assert server.connect().abilities.version == "3.3.2"


def test_neither_import_nor_a_call_loads_the_sdks_models_and_the_sdk_stays_whole(stand_in):
    script = """
import sys
from tests.airflow.stand_in import server_at
server = server_at(sys.argv[1])
assert not [name for name in sys.modules if name.startswith("airflow_client")]
server.connect()
assert not [name for name in sys.modules if name.startswith("airflow_client.client.models.")]
from airflow_client.client import DAGResponse
"""
    subprocess.run([sys.executable, "-c", script, stand_in(reporting("3.3.2")).url], check=True)


def test_on_3_4_a_clear_names_ids_alone_and_a_stale_one_is_a_conflict(stand_in):
    airflow = stand_in(reporting("3.4.1", lambda _: Answer(404, {"detail": "not current in this DAG run"})))
    task = TaskInstance("sales", "run", "load", state=State.FAILED, id="0194")
    with pytest.raises(Conflict, match="load changed"):
        server_at(airflow.url).connect().clear([task], note="why", original_version=False)
    [sent] = [request.json for request in airflow.sent_to("/clearTaskInstances")]
    assert (sent["task_instance_ids"], sent["only_failed"], "task_ids" in sent) == (["0194"], False, False)
