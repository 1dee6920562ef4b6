"""The fault proxy, in front of a real Airflow."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from urllib3.exceptions import ProtocolError

from bot.sandbox.airflow.server import RestError


@pytest.fixture
def client(airflow, proxy):
    return replace(airflow.server, url=proxy.url)


@pytest.fixture
def dag(airflow):
    return airflow.add_dag()


def pause(client, dag):
    return client.rest("PATCH", f"/dags/{dag}", {"is_paused": True})


def test_only_requests_that_change_airflow_are_writes(client, proxy, dag):
    dag.seed("2024-06-01", "failed")
    before = dag.snapshot()
    client.rest("GET", f"/dags/{dag}")
    client.rest("POST", "/dags/~/dagRuns/~/taskInstances/list", {"dag_ids": [dag.id]})
    client.rest("POST", f"/dags/{dag}/clearTaskInstances", {"dry_run": True})
    client.rest("POST", f"/dags/{dag}/clearTaskInstances", {"only_failed": True})
    assert proxy.writes == []
    assert dag.snapshot() == before

    client.rest("POST", f"/dags/{dag}/clearTaskInstances", {"dry_run": False})

    assert [(write.body, write.status) for write in proxy.writes] == [({"dry_run": False}, 200)]
    assert dag.snapshot() != before


def test_a_dropped_write_does_not_happen_and_one_with_a_lost_reply_does(client, proxy, dag):
    proxy.drop()
    proxy.lose_reply(nth=2)

    for happened in (False, True):
        with pytest.raises(ProtocolError):
            pause(client, dag)
        assert dag.is_paused == happened

    assert pause(client, dag)["is_paused"]
    assert [request.forwarded for request in proxy.requests if request.is_write] == [False, True, True]


@pytest.mark.parametrize("after", [False, True])
def test_a_held_write_waits_on_the_chosen_side_of_airflow(client, proxy, dag, after):
    held = proxy.hold(after=after)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(pause, client, dag)
        held.wait()
        while_held = dag.is_paused, reply.done()
        held.release()

    assert while_held == (after, False)
    assert reply.result()["is_paused"]


def test_faults_on_one_request_strike_in_order_until_healed(client, proxy, dag):
    seen = []
    proxy.call(seen.append, "GET .*/tasks")
    proxy.delay(0.01, "GET .*/tasks")
    proxy.answer(503, "GET .*/tasks", times=None)

    for _ in range(2):
        with pytest.raises(RestError, match="503"):
            client.rest("GET", f"/dags/{dag}/tasks")
    proxy.heal()

    assert client.rest("GET", f"/dags/{dag}/tasks")["total_entries"] == 1
    assert [request.forwarded for request in seen] == [False]
