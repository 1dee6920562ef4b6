"""Which task instances a command takes, what its notices say, and that it does so in linear time."""

import sys
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.commands import parse
from bot.model.dag import FAILED, Backfill, Dag, State, label
from bot.model.plan import Effect
from bot.model.request import Refusal
from bot.planning.select import Selection
from tests.support.on_paper import FIRST, NOW, dag, fates, graph_of, offered, plan, plan_over, said, view_of
from tests.support.random_cases import random_case
from tests.support.spec import task

CLUSTER = dag("up >> work >> down", task("up", setup=True), task("down", teardown="up"))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("--task load", "load"),
        ("--task g", "g.load g.h.load"),
        ("--task g.h", "g.h.load"),
        ("-t ^load", "load load_eu"),
        ("-t ^load$ --task unload", "load unload"),
        ("--task load -d", "load load_eu unload"),
        ("--task load -u", "get load"),
        ("--task load_eu -u -d --only-failed", "load_eu unload"),
        ("--task get -d --exclude load_eu --state success,failed", "get load"),
        ("--exclude g --state success", "get load gx"),
        ("--from-failed", "load_eu unload"),
    ],
)
def test_task_options_choose_and_states_then_filter(command, expected):
    spec = dag("get >> load >> load_eu >> unload", "g.load >> g.h.load", "gx")
    assert set(fates(plan(spec, {"load_eu": "failed"}, command))) == set(expected.split())


def test_from_failed_takes_the_successes_after_a_failure():
    spec = dag("a >> b >> c", task("c", trigger_rule="all_done"))
    assert list(fates(plan(spec, {"b": "failed"}, "--from-failed"))) == ["b", "c"]


def test_a_failed_teardown_is_found_through_its_task():
    assert list(fates(plan(CLUSTER, {"down": "failed"}, "-t work --only-failed"))) == ["down"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("--task m[3]", "has the indexes 0 to 2"),
        ("--task a[0]", "has no indexes"),
        ("--exclude b", 'no task or group named "b"'),
        ("-t ^$", "No task of d matches"),
    ],
)
def test_a_name_that_selects_nothing_is_refused(command, words):
    with pytest.raises(Refusal, match=words):
        plan(dag("a", task("m", mapped=3)), "failed", command)


def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    with pytest.raises(Refusal, match="No task of d matches"):
        plan(dag("a" * 240 + "b"), "failed", "-t '^(a+)+$'")


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, 10**6))
def test_a_plan_reruns_only_what_its_options_allow_and_lists_it_once_upstream_first(seed):
    case = random_case(seed, "d", verb="clear")
    view = view_of(case.then, case.states, graph_of(case.now))
    try:
        request = parse(f"d {case.commands[0]}")
        tasks = [task for _, _, task in plan_over([view], request).tasks()]
    except Refusal:
        return
    selection = Selection(request, view.graph, "d")
    places = [(view.graph.place[task.task_id], task.map_index) for task in tasks]
    assert places == sorted(set(places))
    for each in tasks:
        assert not selection.excludes(each.key)
        assert (each.cause is None) == (each.fate == "runs")
        if each.effect is Effect.RERUN:
            assert not request.only_failed or each.state in FAILED
            assert not request.states or (each.state or State.NONE) in request.states
        else:
            assert each.role in {"setup", "teardown"} or not each.is_cleared


@pytest.mark.parametrize(
    ("spec", "states", "command", "button", "expected"),
    [
        (dag("a >> b >> c"), {"b": "failed"}, "", "Only the failed", "b c"),
        (dag("a >> b >> c"), {"b": "failed"}, "--state failed", "Include them", "b c"),
        (dag("a >> b >> c"), {"b": "failed"}, "--task c", "Include what comes before", "b c"),
        (dag("a >> b >> c"), {"b": "failed"}, "--state upstream_failed", "Include what comes before", "b c"),
        (dag("a >> b"), {"a": "skipped"}, "--task b", "Include what comes before", "a b"),
        (dag("a >> b"), {"a": "failed", "b": "success"}, "--only-failed -d", "from the failed", "a b"),
        (dag("a >> b >> c"), {"b": "skipped", "c": None}, "--only-failed", "Rerun those tasks", "b c"),
    ],
)
def test_a_button_gives_the_plan_in_which_all_that_is_wanted_runs(spec, states, command, button, expected):
    better = plan(spec, states, offered(plan(spec, states, command), button))
    assert fates(better) == dict.fromkeys(expected.split(), "runs")
    assert all(notice.concern == "overwrites" for notice in better.notices)


def test_no_button_is_offered_where_more_tasks_would_not_help():
    card = plan(
        dag("a >> alert", task("alert", trigger_rule="one_failed")), {"alert": "skipped"}, "--task alert"
    )
    assert [(notice.text, notice.offers) for notice in card.notices] == [
        ("Will be skipped because a succeeded: alert.", ())
    ]


def test_a_notice_agrees_in_number_with_what_it_names():
    assert "Stays blocked, as it is not selected: b." in said(
        plan(dag("a >> b"), {"a": "failed"}, "--task a")
    )
    two = plan(dag("a >> b, c"), {"a": "failed"}, "--task a")
    assert "Stay blocked, as they are not selected: b and c." in said(two)


def test_versioned_code_is_current_unless_asked_and_the_other_is_offered():
    versioned = {"dag": Dag("d", is_versioned=True)}
    request = offered(plan_over([view_of(dag("a"), "failed")], "", **versioned), "Use the original code")
    assert request.original_version
    back = offered(plan_over([view_of(dag("a"), "failed")], request, **versioned), "Use the current code")
    assert back == replace(request, original_version=False)


def test_an_active_run_near_its_timeout_says_how_long_is_left():
    view = view_of(dag("a", "b"), {"a": "failed"}, state=State.RUNNING, started=NOW - timedelta(minutes=58))
    card = plan_over([view], "--only-failed", dag=Dag("d", run_timeout=timedelta(hours=1)), active=[view.run])
    assert "times out in 2 min" in said(card)


def test_a_dag_at_its_limit_names_the_run_in_the_way():
    busy = view_of(dag("a"), "running", day=5, state=State.RUNNING).run
    card = plan_over([view_of(dag("a"), "failed")], "", dag=Dag("d", max_active_runs=1), active=[busy])
    assert "allows 1 run at a time, and is busy with 2024-06-06" in said(card)


def test_a_run_that_may_belong_to_either_of_two_backfills_gets_a_warning():
    cancelled, done = (Backfill(n, FIRST, FIRST, NOW, is_paused=n == 1, is_completed=True) for n in (1, 2))
    card = plan_over([view_of(dag("a"), "failed", run_type="backfill")], "", backfills=[cancelled, done])
    assert fates(card) == {"a": "runs"}
    assert "May not start on 2024-06-01, because backfill 1 was cancelled" in said(card)


def _calls_to_plan(views, command):
    """Python calls stand for time, without a clock."""
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        card = plan_over(views, command)
    finally:
        sys.setprofile(None)
    return count, [label(task.key) for _, _, task in card.tasks()]


def _mapped(size):
    spec = dag("g.a >> g.b >> m >> last", task("m", mapped=size), mapped_groups={"g": size})
    return [view_of(spec, {"g.a": ["failed", "success"] * (size // 2)})]


def _long(size):
    spec = dag(" >> ".join(f"g{n // 10}.t{n}" for n in range(size)), task("up", setup=True), "up >> g0.t0")
    return [view_of(spec, {"g0.t0": "failed"})]


def _many_runs(size):
    spec = dag(" >> ".join(f"t{n}" for n in range(10)))
    graph = graph_of(spec)
    return [view_of(spec, {"t0": "failed"}, graph, day) for day in range(size)]


@pytest.mark.parametrize("command", ["", "--from-failed", "mark success --state failed", "mark failed"])
@pytest.mark.parametrize("views_of", [_mapped, _long, _many_runs])
def test_four_times_the_task_instances_take_four_times_the_work(views_of, command):
    (small, few), (large, many) = (_calls_to_plan(views_of(size), command) for size in (60, 240))
    assert len(many) > 3.8 * len(few) > 0
    assert large < 4.4 * small
