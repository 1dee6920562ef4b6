"""What each flag of `airflow dags backfill` runs, on two Tokyo days of the README's DAG."""

from datetime import timedelta

import pytest

from tests.support.companion import hide_companion, install_companion
from tests.support.core import offer, said
from tests.support.proof import final_states, names, proved

G, H, W = "get_logical_date", "echo_hello", "echo_world"
DAYS = ["2024-06-01", "2024-06-02"]


class Story:
    def __init__(self, core, dag):
        self.core, self.dag = core, dag

    def ask(self, flags=""):
        return self.core.ask(f"backfill {self.dag} 2024-06-01..2024-06-02 {flags}")

    def runs(self, case, *tasks):
        """On each day exactly these, and G before the others."""
        bodies = proved(self.core, self.dag, case)
        assert names(self.dag, bodies) == sorted((day, task) for day in DAYS for task in tasks)
        firsts = {each.run_id: each.end for each in bodies if each.name == G}
        assert all(each.start >= firsts[each.run_id] for each in bodies if firsts and each.name != G)
        assert final_states(self.dag) == dict.fromkeys(DAYS, "success")
        assert not self.dag.is_paused
        return bodies


@pytest.fixture(
    params=[
        "before the start date",
        pytest.param("by REST alone", marks=pytest.mark.airflow(major=2, since="2.9")),
    ]
)
def story(request, airflow, proxy, start_core):
    if request.param == "by REST alone":
        hide_companion(proxy)
        dag = airflow.add_backfill_test(history=False, start="2024-01-01", end="2024-12-31")
        return Story(start_core(url=proxy.url, timezone="Asia/Tokyo"), dag)
    install_companion(airflow)
    return Story(start_core(), airflow.add_backfill_test(history=False))


def test_a_backfill_runs_everything_once_and_only_a_reset_runs_it_again(story, airflow):
    bodies = story.runs(story.ask(), G, H, W)
    length = timedelta(days=airflow.major == 2)  # a cron string means another timetable on each
    assert {(e.interval_start - e.logical_date, e.interval_end - e.logical_date) for e in bodies} == {
        (timedelta(), length)
    }
    run_ids = {each.run_id for each in bodies}

    again = story.ask()
    assert not again.plan.steps
    assert [each.why for each in again.plan.left] == ["all done", "all done"]
    assert "already done. --reset-dagruns runs it again" in said(again)

    reset = story.core.ask(offer(again, "Redo the done"))
    assert reset.plan.request.reset_dagruns
    assert {each.run_id for each in story.runs(reset, G, H, W)} == run_ids
    story.runs(story.ask(f"-t {W} -i --reset-dagruns"), W)


def test_a_chosen_task_brings_its_upstream(story):
    story.runs(story.ask(f"-t {W}"), G, W)


def test_ignoring_dependencies_runs_the_task_alone_and_a_later_backfill_runs_the_rest(story):
    alone = story.ask(f"-t {W} -i")
    assert f"no XCom from {G} and {H}" in said(alone)
    story.runs(alone, W)
    rest = story.ask()
    assert "Overwrites" not in said(rest)
    story.runs(rest, G, H)


def test_failed_tasks_run_again_only_when_asked(story):
    is_early = story.dag.spec.end is None
    story.dag.seed(DAYS, {G: "failed"}, run_type="backfill" if is_early else "scheduled")
    nothing = story.ask()
    assert not nothing.plan.steps
    again = story.core.ask(offer(nothing, "Rerun the failed"))
    assert again.plan.request.rerun_failed_tasks
    story.runs(again, G, H, W)


def test_mark_success_turns_all_green_and_runs_nothing(story):
    story.runs(story.ask("--mark-success"))
    assert story.dag.states() == {day: dict.fromkeys([G, H, W], "success") for day in DAYS}
