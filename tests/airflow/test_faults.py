import socket
import threading

import pytest

from bot.airflow.errors import AirflowError, Conflict, Denied, NotFound, Unavailable, Unsure
from bot.model.dag import State, TaskInstance
from tests.airflow.stand_in import HANG_UP, Answer, reporting, server_at

NO_POOLS = Answer(body={"pools": [], "total_entries": 0})


@pytest.fixture(params=["2.11.2", "3.3.2"])
def answering(request, stand_in):
    """An Airflow of each major that gives these answers in turn, and the last for ever."""

    def connect(*answers, **options):
        left = list(answers)
        server = stand_in(reporting(request.param, lambda _: left.pop(0) if len(left) > 1 else left[0]))
        airflow = server_at(server.url, **options).connect()
        server.requests.clear()
        return airflow, server.requests

    return connect


@pytest.mark.parametrize(
    ("answer", "kind", "in_flight"),
    [
        (Answer(429), Unavailable, None),
        (Answer(503), Unavailable, None),
        (Answer(503, b"upstream connect error. reset reason: connection termination"), Unsure, True),
        (Answer(500, b"Internal Server Error"), Unsure, False),
        (Answer(502), Unsure, True),
        (Answer(504), Unsure, True),
        (HANG_UP, Unsure, True),
        (Answer(200, b"<html>Sign in</html>"), Unsure, True),
        (Answer(404, {"detail": "no such DAG"}), NotFound, None),
        (Answer(409, {"detail": "taken"}), Conflict, None),
        (Answer(401), Denied, None),
    ],
)
def test_a_write_is_sent_once_and_its_error_says_whether_it_may_have_happened(
    answering, answer, kind, in_flight
):
    airflow, requests = answering(answer)
    with pytest.raises(kind, match="prod") as raised:
        airflow.set_paused("sales", True)
    assert getattr(raised.value, "in_flight", None) is in_flight
    assert len(requests) == 1


def test_a_write_that_times_out_may_still_be_in_flight(stand_in):
    over = threading.Event()
    server = stand_in(reporting("3.3.2", lambda _: over.wait() and HANG_UP))
    airflow = server_at(server.url, timeout=1).connect()
    with pytest.raises(Unsure, match="no answer in 1 s") as raised:
        airflow.set_backfill_paused(1, True)  # a PUT, which the SDK would repeat if left to itself
    over.set()
    assert raised.value.in_flight
    assert len(server.sent_to("/pause")) == 1


def test_a_write_that_finds_no_one_listening_did_nothing(stand_in):
    server = stand_in(lambda _: Answer(body={"version": "3.3.2"}, headers={"Connection": "close"}))
    airflow = server_at(server.url).connect()
    server.shutdown()
    server.server_close()
    with pytest.raises(Unavailable):
        airflow.set_paused("sales", True)


def test_an_unreachable_airflow_is_named_with_the_cause_and_the_next_step(secret):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(Unavailable, match=f"Cannot reach prod at {url}: no connection.*Check"):
            server_at(url).connect()


@pytest.mark.parametrize("fault", [HANG_UP, Answer(500), Answer(502), Answer(429)])
def test_a_read_outlives_a_passing_fault_and_reports_a_lasting_one(answering, fault):
    airflow, _ = answering(fault, NO_POOLS, fault)
    assert airflow.full_pools() == set()
    with pytest.raises(Unavailable):
        airflow.full_pools()


def test_a_redirect_is_not_followed_and_its_query_is_not_shown(answering, stand_in):
    elsewhere = stand_in(lambda _: NO_POOLS)
    airflow, _ = answering(Answer(307, headers={"Location": f"{elsewhere.url}/sso?state=private"}))
    with pytest.raises(Denied, match=f"{elsewhere.url}/sso, ") as raised:
        airflow.full_pools()
    assert "private" not in str(raised.value)
    assert not elsewhere.requests


@pytest.mark.parametrize(
    "answer",
    [
        Answer(400, {"detail": "Invalid input for param key: 'sk-private' is too short"}),
        Answer(409, {"detail": {"reason": "Unique constraint violation", "statement": "INSERT sk-private"}}),
        Answer(422, {"detail": [{"loc": ["body", "conf"], "msg": "sk-private", "input": "sk-private"}]}),
        Answer(500, b"ValueError: sk-private"),
    ],
)
def test_no_error_repeats_a_conf_value(answering, answer):
    airflow, _ = answering(answer)
    with pytest.raises(AirflowError) as raised:
        airflow.create_run("sales", "run", None, conf={"key": "sk-private"}, note="why")
    assert "sk-private" not in repr(raised.value)


def test_marks_that_stop_half_way_are_not_reported_as_nothing_done(answering):
    airflow, _ = answering(Answer(body={"update": {"errors": []}}), Answer(503))
    tasks = [TaskInstance("sales", "run", "load", index) for index in range(60)]
    with pytest.raises(Unsure, match="Only some") as raised:
        airflow.mark(tasks, State.SUCCESS, note=None)
    assert not raised.value.in_flight


def test_names_are_encoded_and_none_can_reach_another_endpoint(answering):
    airflow, requests = answering(Answer())
    airflow.requeue("sales", "a b+c?d#e%")
    for run_id in ("x/clear", "..", "~", ""):
        with pytest.raises(NotFound, match="cannot address"):
            airflow.requeue("sales", run_id)
    assert [request.target[7:] for request in requests] == ["/dags/sales/dagRuns/a%20b%2Bc%3Fd%23e%25"]


def test_calls_share_a_connection_and_each_is_reported(answering):
    calls = []
    airflow, requests = answering(
        NO_POOLS, NO_POOLS, HANG_UP, NO_POOLS, on_call=lambda *call: calls.append(call)
    )
    calls.clear()
    for _ in range(3):
        airflow.full_pools()
    assert len({request.port for request in requests[:3]}) == 1
    assert [call[:2] for call in calls] == [("GET", 200), ("GET", 200), ("GET", 0), ("GET", 200)]


def page(*indexes, total, **fields):
    row = {"dag_id": "sales", "dag_run_id": "run", "task_id": "load", **fields}
    return Answer(body={"task_instances": [row | {"map_index": n} for n in indexes], "total_entries": total})


def test_pages_that_repeat_a_row_and_lose_one_are_read_again(answering):
    airflow, _ = answering(page(0, 1, total=3), page(1, total=3), page(0, 1, total=3), page(2, total=3))
    assert sorted(task.map_index for task in airflow.task_instances(["sales"], ["run"])) == [0, 1, 2]


def test_a_list_that_never_matches_its_total_is_an_error(answering):
    airflow, _ = answering(page(0, 1, total=3))
    with pytest.raises(Unavailable, match="did not match its own count"):
        airflow.task_instances(["sales"], ["run"])


def test_an_unknown_state_is_never_taken_for_an_end(answering):
    airflow, _ = answering(page(None, total=1, state="levitating", pool=None, novelty=[1]))
    assert airflow.task_instances(["sales"]) == [TaskInstance("sales", "run", "load", state=State.RUNNING)]


def test_an_empty_collection_selects_nothing_without_a_call(answering):
    airflow, requests = answering(Answer(500))
    assert airflow.task_instances([]) == airflow.task_instances(["sales"], []) == []
    assert airflow.task_instances(None, task_ids=[]) == airflow.task_instances(None, states=[]) == []
    assert airflow.runs("sales", states=[]) == airflow.runs("sales", states=[State.SKIPPED]) == []
    assert airflow.cleared_with("sales", "run", []) == set()
    airflow.clear([], note=None, original_version=False)
    airflow.mark([], State.SUCCESS, note=None)
    assert not requests
