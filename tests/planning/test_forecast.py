"""What the card says the scheduler will do with a reopened run."""

from itertools import permutations, product

import pytest

from bot.model.dag import State
from bot.planning.scheduler.trigger_rules import NEVER_ENDS, possible_verdicts, verdict
from tests.support.on_paper import dag, fates, graph_of, plan, plan_over, said, view_of
from tests.support.random_cases import RULES
from tests.support.seeding import ABSENT
from tests.support.spec import task

FORK = task("fork", kind="branch", follow=["left"])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [  # after a success and a failure; a success and a skip; two failures; two skips
        ("all_success", "blocked skipped blocked skipped"),
        ("all_failed", "skipped skipped runs skipped"),
        ("all_done", "runs runs runs runs"),
        ("all_skipped", "skipped skipped skipped runs"),
        ("all_done_min_one_success", "runs skipped blocked skipped"),
        ("always", "runs runs runs runs"),
        ("none_failed", "blocked runs blocked runs"),
        ("none_failed_min_one_success", "blocked runs blocked skipped"),
        ("none_skipped", "runs skipped runs skipped"),
        ("one_done", "runs runs runs skipped"),
        ("one_failed", "runs skipped runs skipped"),
        ("one_success", "runs runs blocked skipped"),
    ],
)
def test_a_cleared_task_follows_its_trigger_rule(rule, expected):
    spec = dag("a, b >> c", task("c", trigger_rule=rule))
    pairs = [("success", "failed"), ("success", "skipped"), ("failed", "failed"), ("skipped", "skipped")]
    assert [fates(plan(spec, {"a": a, "b": b}, "--task c"))["c"] for a, b in pairs] == expected.split()


@pytest.mark.parametrize("rule", ["all_success", "all_done_min_one_success", *RULES])
def test_every_order_in_which_the_tasks_before_can_end_is_foreseen(rule):
    ends = [State.SUCCESS, State.SKIPPED, State.UPSTREAM_FAILED, State.FAILED]
    for standing, *coming in product(ends, repeat=3):
        seen = set()
        for first, last in permutations(coming):
            moments = [{standing, NEVER_ENDS}, {standing, first, NEVER_ENDS}, {standing, first, last}]
            seen.add(next(each for now in moments if (each := verdict(rule, now)) is not NEVER_ENDS))
        assert seen <= possible_verdicts(rule, frozenset({standing}), tuple(frozenset({s}) for s in coming))


def test_a_race_between_a_skip_and_a_failure_leaves_what_follows_open():
    spec = dag("a >> b >> join", "x >> y >> join >> alert", task("alert", trigger_rule="one_failed"))
    card = plan(spec, {"a": "failed", "x": "skipped"}, "--task b --task y -d")
    assert fates(card) == {"b": "blocked", "y": "skipped", "join": "blocked", "alert": "maybe"}
    assert "May or may not run because the scheduler's timing decides: alert." in said(card)


def test_the_task_at_the_root_of_a_block_is_named():
    card = plan(dag("a >> b >> c"), {"a": "failed"}, "--task b -d")
    assert "Will not start because a failed: b and c." in said(card)


def test_stateless_new_and_restored_tasks_also_run_unless_something_blocks_them():
    spec = dag("a", "idle", "new", "back", "broken >> behind")
    states = {
        "a": "failed",
        "idle": None,
        "new": ABSENT,
        "back": "removed",
        "broken": "failed",
        "behind": None,
    }
    assert fates(plan(spec, states, "--task a")) == dict.fromkeys(["a", "idle", "new", "back"], "runs")


def test_what_a_new_failure_would_start_is_listed_with_all_that_follows_it():
    spec = dag("a >> alert >> page", task("alert", trigger_rule="one_failed"))
    card = plan(spec, {"a": "failed", "alert": None, "page": None}, "--task a")
    assert fates(card) == {"a": "runs", "alert": "skipped", "page": "skipped"}
    assert "alert runs only after a failure" in said(card)


def test_what_an_active_run_has_yet_to_do_elsewhere_is_not_our_doing():
    spec = dag("a >> b", "x >> y")
    view = view_of(spec, {"a": "failed", "b": None, "x": "running"}, state=State.RUNNING)
    assert fates(plan_over([view], "--only-failed")) == {"a": "runs", "b": "runs"}


def test_after_a_branch_only_a_join_that_takes_either_side_is_sure():
    spec = dag(FORK, "fork >> left, right >> join", task("join", trigger_rule="none_failed"))
    card = plan(spec, {"fork": "failed", "join": "upstream_failed"})
    assert fates(card) == {"fork": "runs", "left": "maybe", "right": "maybe", "join": "runs"}


def test_a_branch_s_old_choice_is_not_guessed_from_a_skip():
    spec = dag(FORK, "fork >> left, right, new")
    card = plan(spec, {"left": "failed", "right": "skipped", "new": ABSENT}, "--task left --task right")
    assert fates(card) == {"left": "runs", "right": "maybe", "new": "maybe"}


def test_a_branch_that_runs_again_may_skip_tasks_that_are_not_selected():
    card = plan(dag(FORK, "fork >> left, right"), {"right": "skipped"}, "--task fork")
    assert "fork chooses again, and may set left to skipped." in said(card)


def test_a_short_circuit_may_skip_past_any_trigger_rule():
    gate, last = task("gate", kind="ShortCircuitOperator"), task("last", trigger_rule="all_done")
    assert fates(plan(dag(gate, last, "gate >> a >> last"), "failed"))["last"] == "maybe"


@pytest.mark.parametrize(
    ("states", "command"),
    [
        ({"list": "failed"}, "mark success --task list"),
        ({"list": "marked", "m": ABSENT}, "--task m"),
    ],
)
def test_a_task_that_was_only_marked_may_leave_nothing_to_map_over(states, command):
    assert fates(plan(dag("list", task("m", mapped="list")), states, command))["m"] == "maybe"


def test_a_group_without_indexes_can_be_mapped_over_a_marked_task_too():
    states, command = {"list": "failed"}, "mark success --task list"
    assert fates(plan(dag("list >> g.a >> g.b"), states, command))["g.b"] == "runs"
    assert (
        fates(plan(dag("list", "g.a >> g.b", mapped_groups={"g": "list"}), states, command))["g.b"] == "maybe"
    )


@pytest.mark.parametrize(("rule", "command"), [("all_done", "--task m"), ("one_success", "--task m -u")])
def test_a_lenient_rule_does_not_make_up_for_a_missing_list(rule, command):
    spec = dag("other, list >> m", task("m", mapped="list", trigger_rule=rule))
    assert fates(plan(spec, {"list": "failed", "m": "upstream_failed"}, command))["m"] == "maybe"


def test_in_a_mapped_group_each_index_follows_its_own():
    spec = dag("g.a >> g.b >> last", mapped_groups={"g": 2})
    card = plan(spec, {"g.a": ["failed", "success"]}, "--task g.b -d")
    assert fates(card) == {"g.b[0]": "blocked", "g.b[1]": "runs", "last": "blocked"}


def test_a_task_added_to_a_mapped_group_runs_for_some_indexes():
    spec = dag("g.a >> g.new", mapped_groups={"g": 2})
    assert fates(plan(spec, {"g.a": ["failed", "success"], "g.new": ABSENT}, "--task g.new")) == {
        "g.new": "maybe"
    }


def test_a_task_that_only_part_of_a_mapped_group_waits_for_is_not_its_list():
    spec = dag("x >> y >> g.b", "g.a >> g.b", mapped_groups={"g": 1})
    assert set(fates(plan(spec, {"x": "failed"})).values()) == {"runs"}


def test_a_task_waits_for_a_setup_that_is_not_directly_before_it():
    spec = dag("x >> up >> a >> b", task("up", setup=True), task("b", trigger_rule="all_done"))
    assert fates(plan(spec, {"x": "failed"}, "--task b")) == {"up": "blocked", "b": "blocked"}


def test_a_task_that_depends_on_the_past_names_the_run_in_its_way():
    spec = dag("a >> b", task("a", depends_on_past=True))
    graph = graph_of(spec)
    first, second = (view_of(spec, {"a": "failed"}, graph, day) for day in range(2))
    previous = {second.run.date: first}
    alone = plan_over([second], "", previous=previous)
    assert "Will not start because a depends on the past, and a of 2024-06-01 failed: a and b." in said(alone)
    assert set(fates(plan_over([first, second], "", previous=previous)).values()) == {"runs"}


def test_a_mark_lists_a_failure_that_it_wipes_even_if_that_task_will_not_run():
    card = plan(dag("a >> b >> c"), {"a": "success", "b": "failed"}, "mark failed --task a")
    assert fates(card) == {"a": "marked", "b": "blocked"}


def test_where_marks_go_one_by_one_a_task_that_may_start_in_between_is_named():
    spec, states = dag("idle", "a >> b"), {"idle": None, "a": "failed"}
    command = "mark success --task idle --task a"
    assert "idle may start before its own mark arrives" in said(plan(spec, states, command, "2.11.2"))
    assert "may start" not in said(plan(spec, states, command, "3.3.2"))


def test_marking_a_run_failed_leaves_out_the_setup_that_airflow_would_then_rerun():
    card = plan(
        dag("up >> a >> down", task("up", setup=True), task("down", teardown="up")), "success", "mark failed"
    )
    assert fates(card) == {"a": "marked", "down": "marked"}
    assert "Left out up" in said(card)
