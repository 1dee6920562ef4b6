"""Each method of the adapter on real Airflows, as the bot's account with the least role."""

import secrets
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
import urllib3

from bot.airflow.errors import AirflowError, Conflict, Denied, NotFound, TooMany, Unavailable
from bot.airflow.lists import common as lists
from bot.airflow.lists import v1 as lists_v1
from bot.airflow.lists import v2 as lists_v2
from bot.airflow.server import Server
from bot.config.settings import AirflowEntry
from bot.model.dag import FAILED, Link, LinkKind, Schedule, State, Task, label
from bot.sandbox.airflow.ledger import executions, give_order
from bot.sandbox.airflow.server import BOT, VIEWER, RestError
from tests.airflow.stand_in import SECRET_VARIABLE, Answer, forward, reporting, server_at
from tests.airflow.world import DAY, JUNE_1, NAMES, SOURCE, World, tick

WIDE_RUNS = [f"wide+{day:02}" for day in range(12)]
WIDE_TASKS = ["t0", "t1", "t2", "t3"]


@pytest.fixture(scope="module")
def world(airflow):
    prefix = f"adapter_{secrets.token_hex(3)}"
    dag_ids = [f"{prefix}_{name}" for name in NAMES]
    airflow.server.deploy({f"{prefix}.py": SOURCE.replace("PREFIX", prefix)}, dag_ids)
    world = World(airflow.server, Server("prod", AirflowEntry(**airflow.entry())).connect(), prefix)
    for day, run_id in reversed(list(enumerate(WIDE_RUNS))):
        world.create("wide", run_id, day)
    failing = world.adapter.task_instances([world["wide"]], WIDE_RUNS[::4], task_ids=["t1"])
    world.adapter.mark(failing, State.FAILED, note=None)
    yield world
    airflow.server.set_paused(dag_ids, True)
    (airflow.server.dags_folder / f"{prefix}.py").unlink()


@pytest.fixture
def adapter(world):
    return world.adapter


@pytest.fixture
def log_in(world, monkeypatch):
    def connect(user, password=None, url=world.server.url):
        monkeypatch.setenv(SECRET_VARIABLE, password or world.server.passwords[user])
        return server_at(
            url, {"type": "password", "username": user, "password_env": SECRET_VARIABLE}
        ).connect()

    return connect


def test_the_version_is_detected(world, adapter):
    assert adapter.abilities.version == world.server.version


def test_the_other_majors_api_is_never_mistaken_for_an_answer(world, stand_in, log_in):
    other = "3.3.2" if world.server.major == 2 else "2.11.2"
    before = stand_in(
        reporting(other, lambda _: Answer(body={"access_token": "old", "pools": [], "total_entries": 0}))
    )
    adapter = log_in(BOT, url=before.url)
    adapter.full_pools()
    before.answer = lambda call: forward(world.server.url, call)
    for use in (adapter.dag, adapter.runs, lambda dag_id: adapter.set_paused(dag_id, True)):
        with pytest.raises(Unavailable, match="being upgraded"):
            use(world["wide"])


def test_a_dag_reads_as_it_was_written(world, adapter):
    dag = adapter.dag(world["daily"])
    assert (dag.schedule.cron, dag.catchup, dag.is_paused, dag.is_stale) == ("0 0 * * *", True, True, False)
    assert (dag.start_date, dag.next_tick.logical_date, dag.max_active_runs) == (JUNE_1, JUNE_1, 3)
    assert (dag.owners, dag.tags, dag.docs) == (("ana",), (world.prefix,), "Sales.")
    assert (dag.run_timeout, dag.is_versioned) == (timedelta(hours=2), False)
    assert (dag.params["key"].default, dag.params["key"].schema["maxLength"]) == ("ok", 3)
    assert dag.reported_zone == ("Asia/Tokyo" if adapter.abilities.reports_dag_zone else "UTC")
    assert [(each.owners, each.tags) for each in adapter.dags() if each.dag_id == dag.dag_id] == [
        (dag.owners, dag.tags)
    ]


def test_schedules_are_told_apart(world, adapter):
    assert adapter.dag(world["held"]).schedule.every == timedelta(hours=6)
    assert adapter.dag(world["graph"]).schedule == Schedule()
    assert adapter.dag(world["consumer"]).schedule.by_assets
    assert adapter.has_intervals(adapter.dag(world["daily"])) == (world.server.major == 2)
    assert not adapter.has_intervals(adapter.dag(world["graph"]))
    ended = adapter.dag(world["ended"])
    assert ended.next_tick is None
    assert adapter.has_intervals(ended) or world.server.version.startswith(("3.0.", "3.1."))


def test_tasks_carry_the_graph(world, adapter):
    tasks = {task.task_id: task for task in adapter.tasks(world["daily"])}
    assert tasks["extract"] == Task(
        "extract", frozenset({"load", "part"}), operator="PythonOperator", start_date=JUNE_1
    )
    assert (tasks["part"].is_mapped, tasks["load"].depends_on_past) == (True, True)


@pytest.mark.parametrize("name", ["no_such_name", "a b+c", "a/b", "~", "..", "日本"])
def test_what_does_not_exist_is_none(world, adapter, name):
    assert adapter.dag(name) is None
    assert adapter.run(world["wide"], name) is None
    assert adapter.runs(name) == adapter.task_instances([name]) == []


def test_a_created_run_has_its_interval_conf_and_note_and_cannot_be_made_twice(world, adapter):
    adapter.create_run(world["held"], "made:1+1", tick(0), conf={"key": "값"}, note="why")
    run = adapter.run(world["held"], "made:1+1")
    assert (run.date, run.state, run.run_type) == (JUNE_1, State.QUEUED, "manual")
    assert (run.conf, run.note) == ({"key": "값"}, "why")
    if adapter.abilities.sets_interval:
        assert (run.interval_start, run.interval_end) == (JUNE_1, JUNE_1 + DAY)
    for run_id, day in (("made:1+1", 1), ("other", 0)):
        with pytest.raises(Conflict, match="exists"):
            world.create("held", run_id, day)
    adapter.set_run_note(world["held"], run.run_id, "n" * 1500)
    assert adapter.run(world["held"], run.run_id).note == "n" * 999 + "…"


def test_a_conf_that_airflow_refuses_is_not_repeated(airflow, world, adapter):
    words = 'does not fit the param "key"' if airflow.server.is_at_least("2.7") else "HTTP 500"
    with pytest.raises(AirflowError, match=words) as raised:
        adapter.create_run(world["daily"], "refused", tick(0), conf={"key": "sk-private"}, note="why")
    assert "sk-private" not in str(raised.value)


def test_runs_are_selected_by_date_with_both_ends(world, adapter):
    def ids(runs):
        return [run.run_id for run in runs]

    dag_id, third, fifth = world["wide"], JUNE_1 + 2 * DAY, JUNE_1 + 4 * DAY
    assert ids(adapter.runs(dag_id)) == ids(adapter.runs(dag_id, states=[State.QUEUED], most=12)) == WIDE_RUNS
    assert (
        ids(adapter.runs(dag_id, third, fifth)) == ids(adapter.runs_after(dag_id, third, 3)) == WIDE_RUNS[2:5]
    )
    assert ids(adapter.runs_before(dag_id, third, 5)) == WIDE_RUNS[2::-1]
    assert ids(adapter.runs_before(dag_id, None, 1)) == WIDE_RUNS[-1:]
    assert adapter.runs(dag_id, states=[State.SUCCESS]) == []
    with pytest.raises(TooMany, match="12"):
        adapter.runs(dag_id, most=11)


@pytest.mark.parametrize("glance", [1, 20])
def test_a_run_for_now_is_found_among_the_dated_ones(world, adapter, monkeypatch, glance):
    monkeypatch.setattr(lists_v2, "_GLANCE", glance)
    dag_id, began = world["mixed"], datetime.now(UTC)
    world.create("mixed", f"dated{glance}", glance)
    adapter.create_run(dag_id, f"now{glance}", None, conf=None, note="why")
    now = adapter.run(dag_id, f"now{glance}")
    assert now.is_dated != adapter.abilities.has_undated_runs
    assert adapter.runs(dag_id, began) == adapter.runs_after(dag_id, began, 9) == [now]
    assert adapter.runs_before(dag_id, None, 1) == [now]
    assert adapter.runs(dag_id, JUNE_1) == adapter.runs(dag_id) == adapter.runs_before(dag_id, None, 9)[::-1]


ON_2_11 = pytest.mark.airflow(major=2, since="2.11")


@pytest.fixture(
    params=["as it is", pytest.param("2.6.2", marks=ON_2_11), pytest.param("2.9.3", marks=ON_2_11)]
)
def reader(request, world, log_in, stand_in):
    """The adapter, also behind a stand-in that takes away what an older Airflow 2 lacks."""
    if request.param == "as it is":
        return world.adapter

    def older(call):
        if call.path == "/api/v1/version":
            return Answer(body={"version": request.param})
        if not call.path.endswith("/taskInstances/list"):
            return forward(world.server.url, call)
        if request.param == "2.6.2" and call.json.keys() & {"dag_run_ids", "task_ids"}:
            return Answer(400, {"detail": "Unknown field"})
        return forward(world.server.url, call, call.json | {"page_limit": 10**6, "page_offset": 0})

    return log_in(BOT, url=stand_in(older).url)


@pytest.mark.parametrize("rows", [3, 20, 2500])
def test_task_lists_are_whole_however_many_windows_they_take(world, reader, monkeypatch, rows):
    for module in (lists, lists_v1):
        monkeypatch.setattr(module, "ROWS", rows)
    monkeypatch.setattr(lists_v1, "_RUNS_A_WINDOW", 5)

    def keys(*filters, **more):
        return sorted((task.run_id, task.task_id) for task in reader.task_instances(*filters, **more))

    wide, now = [world["wide"]], datetime.now(UTC)
    every = [(run_id, task_id) for run_id in WIDE_RUNS for task_id in WIDE_TASKS]
    failed = [(run_id, "t1") for run_id in WIDE_RUNS[::4]]
    assert keys([*wide, world["ended"]], most=48) == every
    assert keys(wide, WIDE_RUNS[::5], task_ids=["t0"]) == every[::20]
    assert keys(wide, states=FAILED) == keys(wide, ended=(now - DAY, now)) == failed
    assert keys(wide, states=set(State) - FAILED) == sorted(set(every) - set(failed))
    assert keys(wide, ended=(JUNE_1, now - DAY)) == []
    with pytest.raises(TooMany):
        keys(wide, WIDE_RUNS, most=47)


def test_failures_are_found_across_all_dags(world, reader):
    now = datetime.now(UTC)
    found = reader.task_instances(None, states=FAILED, ended=(now - DAY, now))
    assert Counter(task.dag_id for task in found)[world["wide"]] == 3


def test_a_count_proves_one_each_only_where_nothing_is_missing_or_mapped(world, adapter):
    assert adapter.has_one_each(world["wide"], WIDE_RUNS[:3], WIDE_TASKS)
    assert not adapter.has_one_each(world["wide"], WIDE_RUNS, [*WIDE_TASKS, "added"])
    world.create("held", "counted", 2)
    # Three indexes make up for two missing tasks.
    assert not adapter.has_one_each(world["held"], ["counted"], ["part", "added", "also_added"])


@pytest.mark.airflow(since="2.11")
def test_many_runs_are_counted_rather_than_read(world, adapter):
    assert adapter.has_one_each(world["wide"], WIDE_RUNS, WIDE_TASKS)


@pytest.mark.parametrize("passing_for", [None, pytest.param("3.0.6", marks=pytest.mark.airflow(major=3))])
def test_marks_set_the_state_and_note_of_exactly_those_tasks_in_order(
    world, adapter, log_in, stand_in, passing_for
):
    if passing_for:
        adapter = log_in(BOT, url=stand_in(reporting(passing_for, partial(forward, world.server.url))).url)
    run_id = f"marked+{passing_for}"
    world.create("held", run_id, 4 if passing_for else 3)
    tasks = world.tasks("held", run_id)
    adapter.mark([tasks["second"], tasks["first"], tasks["part[1]"]], State.FAILED, note="why")
    after = {name: (task.state, task.note) for name, task in world.tasks("held", run_id).items()}
    assert after == {
        "first": (State.FAILED, "why"),
        "second": (State.NONE, "why"),  # marking `first` cleared it again, so it was marked before
        "part[0]": (State.NONE, None),
        "part[1]": (State.FAILED, "why"),
        "part[2]": (State.NONE, None),
    }
    with pytest.raises(NotFound):
        adapter.mark([replace(tasks["first"], run_id="no_such_run")], State.SUCCESS, note=None)


def test_a_clear_reruns_exactly_its_tasks_and_their_tries_and_logs_can_be_read(world, adapter):
    dag_id = world["graph"]
    for where in ({"task_id": "load"}, {"task_id": "part", "map_index": 1}):
        give_order(world.server, dag_id, where | {"try_number": 1}, {"fail": "no rows", "say": "héllo"})
    world.create("graph", "rerun+1", 0)
    before = world.finish("graph", "rerun+1")
    assert {name for name, task in before.items() if task.state in FAILED} == {"load", "part[1]"}
    assert adapter.ever_succeeded(before["part[1]"]) is False
    log = adapter.log(before["part[1]"], 1, 200)
    assert log.error == "RuntimeError: no rows"
    assert any(line.endswith("héllo") for line in log.tail)
    assert len(adapter.log(before["load"], 1, 2).tail) == 2
    for unknown in (0, 5):
        with pytest.raises(NotFound):
            adapter.log(before["load"], unknown, 2)

    if not adapter.abilities.clears_one_index:
        with pytest.raises(Conflict, match="every index"):
            adapter.clear([before["part[0]"]], note=None, original_version=False)
    adapter.clear([before["load"], before["part[1]"]], note="why", original_version=False)
    after = world.finish("graph", "rerun+1")
    assert Counter(each.name for each in executions(world.server, dag_id)) == Counter(
        [*before, "load", "part[1]"]
    )
    assert (after["load"].state, after["load"].try_number) == (State.SUCCESS, 2)
    assert (after["load"].note == "why") == adapter.abilities.notes_on_clear
    assert (after["load"].id != before["load"].id) == adapter.abilities.has_task_ids
    assert adapter.log(before["load"], 2, 5).error is None

    adapter.set_paused(dag_id, True)
    adapter.requeue(dag_id, "rerun+1")
    assert adapter.run(dag_id, "rerun+1").state is State.QUEUED
    assert world.tasks("graph", "rerun+1") == after
    adapter.clear([after[f"part[{index}]"] for index in range(3)], note=None, original_version=False)
    cleared = adapter.task_instances([dag_id], ["rerun+1"], states=[State.NONE])
    assert sorted(label(task.key) for task in cleared) == ["part[0]", "part[1]", "part[2]"]
    assert adapter.ever_succeeded(cleared[0]) is (True if adapter.abilities.lists_tries else None)
    if "work" in after:
        assert adapter.cleared_with(dag_id, "rerun+1", ["work", "load"]) == {"start", "stop"}
        assert world.tasks("graph", "rerun+1")["work"] == after["work"]


def test_ticks_and_backfills_are_airflows_own_where_it_has_them(world, adapter):
    dag_id, last = world["filled"], JUNE_1 + DAY

    def create():
        options = {"max_active_runs": 2, "backwards": False, "depends_on_past": False}
        adapter.create_backfill(dag_id, JUNE_1, last, conf={"key": 1}, **options)

    if not adapter.abilities.has_backfills:
        assert (adapter.ticks(dag_id, JUNE_1, last), adapter.backfills(dag_id)) == (None, [])
        with pytest.raises(AirflowError, match="no backfills"):
            create()
        return
    tomorrow = datetime.now(UTC) + DAY
    assert adapter.ticks(dag_id, JUNE_1, last) == [JUNE_1, last]
    assert adapter.ticks(dag_id, tomorrow, tomorrow + DAY) == []
    assert adapter.ticks(world["graph"], JUNE_1, last) is None
    create()
    assert [(run.date, run.conf) for run in adapter.runs(dag_id)] == [
        (JUNE_1, {"key": 1}),
        (last, {"key": 1}),
    ]
    with pytest.raises(Conflict, match="another backfill"):
        create()
    [backfill] = adapter.backfills(dag_id)
    assert (backfill.first, backfill.last, backfill.max_active_runs) == (JUNE_1, last, 2)
    for paused in (True, False):
        adapter.set_backfill_paused(backfill.id, paused)
        assert adapter.backfills(dag_id) == [replace(backfill, is_paused=paused)]


def test_links_come_from_assets_triggers_markers_and_sensors(world, adapter):
    source = world["source"]
    for name in ("source", "waiter"):
        world.create(name, "linked", 0)
    for name in ("source", "waiter"):
        world.finish(name, "linked")
    expected = {
        Link(source, world["consumer"], LinkKind.ASSET, "produce"),
        Link(source, world["child"], LinkKind.TRIGGER, "launch"),
    }
    if world.server.major == 2:
        expected.add(Link(source, world["waiter"], LinkKind.MARKER, "marker"))
    by_assets = adapter.asset_links([source, world["consumer"], *(f"{'x' * 200}{n}" for n in range(50))])
    assert {*by_assets, *adapter.operator_links(source, adapter.tasks(source))} == expected
    assert adapter.asset_links([world["consumer"]]) == adapter.asset_links([]) == []

    sensor = Link(source, world["waiter"], LinkKind.SENSOR, "wait")
    assert [link for link in adapter.sensor_links() if link.source.startswith(world.prefix)] == [sensor]
    adapter.set_paused(world["waiter"], True)
    world.create("waiter", "not_started", 1)
    assert sensor in adapter.sensor_links()


def test_a_pool_is_full_only_with_no_open_slot(world, adapter):
    slots = {world["closed"]: 0, world["open"]: 1, world["unlimited"]: -1}
    for name, count in slots.items():
        with suppress(RestError):  # Airflow 2 makes a pool with no limit, then fails to describe it
            world.server.rest("POST", "/pools", {"name": name, "slots": count})
    try:
        full = adapter.full_pools()
    finally:
        made = world.server.sql("DELETE FROM slot_pool WHERE pool = ANY(%s) RETURNING id", [list(slots)])
    assert len(made) == len(slots) - world.server.version.startswith("3.0")  # which refuses the last
    assert full & slots.keys() == {world["closed"]}


def test_a_ui_link_is_a_page_of_this_airflow(world, adapter):
    link = adapter.ui_link(world["wide"], WIDE_RUNS[0])
    assert link.startswith(adapter.ui_link(world["wide"]))
    assert link.endswith("wide%2B00")
    assert urllib3.request("GET", link, redirect=False).status in {200, 302}


def test_the_least_role_lacks_nothing_and_a_viewer_is_told_what_it_lacks(airflow, world, adapter, log_in):
    assert adapter.missing_permissions() == []
    viewer = log_in(VIEWER)
    assert set(viewer.missing_permissions()) >= {
        "can edit on DAGs",
        "can create on DAG Runs",
        "can edit on DAG Runs",
        "can edit on Task Instances",
    }
    unread = [permission for permission in viewer.missing_permissions() if "read" in permission]
    assert unread == ([] if airflow.server.is_at_least("2.7") else ["can read on Pools"])
    with pytest.raises(Denied, match='prod lacks the permission "can edit on Task Instances"'):
        viewer.clear([world.tasks("wide", WIDE_RUNS[0])["t1"]], note=None, original_version=False)


def test_a_wrong_password_is_not_taken_for_a_missing_permission(world, log_in):
    with pytest.raises(Denied, match=f"could not log in to prod.*password in {SECRET_VARIABLE}") as raised:
        log_in(BOT, "not-the-password").runs(world["wide"])
    assert "not-the-password" not in str(raised.value)
