"""A backfill of only some tasks pauses its DAG. It must come through a crash or Stop at each write."""

from contextlib import ExitStack
from itertools import product

import pytest

from tests.support.proof import steps
from tests.support.proxy import Proxy

pytestmark = pytest.mark.airflow(since="2.9")  # before it, every new run needs the companion

# Airflow 3: pause, create, hold the backfill, unpause, two marks, release it, note.
# Airflow 2: pause, create, a note and a mark for each of two tasks, unpause.
WRITES = {3: 8, 2: 7}
ONLY_B = "--tz UTC --task b -i"
DAY = "2024-06-01"


def add_dags(airflow, count):
    return airflow.add_dags(*(airflow.spec("a >> b, c") for _ in range(count)))


def assert_ran_only_b(dag):
    assert dag.ran() == [(DAY, "b")]
    assert dag.states() == {DAY: {"a": "success", "b": "success", "c": "skipped"}}
    assert not dag.is_paused


def hang_from(proxy, nth, after):
    """At that write the line goes dead, so the bot gets no further however long the kill takes."""
    fault = proxy.hold(nth=nth, after=after, then_drop=True)
    proxy.hold(lambda _: fault.reached.is_set(), times=None, then_drop=True)
    return fault


def test_a_kill_before_or_after_any_write_runs_no_unlisted_task_and_restores_the_pause(airflow, start_bot):
    points = list(product(range(1, WRITES[airflow.major] + 1), [False, True]))
    dags = add_dags(airflow, len(points))
    with ExitStack() as stack:
        # Each entry has a loop of its own, so one kill meets every plan at a different write.
        proxies = {dag.id: stack.enter_context(Proxy(airflow.url)) for dag in dags}
        bot = start_bot(
            airflows={name: airflow.entry(url=each.url, timeout=12) for name, each in proxies.items()}
        )
        cards = [bot.ask(f"backfill {dag} {DAY} {ONLY_B} --env {dag}") for dag in dags]
        faults = [hang_from(proxy, *point) for proxy, point in zip(proxies.values(), points, strict=True)]
        for card in cards:
            bot.approve(card)
        for fault in faults:
            fault.wait(180)
        bot.kill()
        assert sum(dag.is_paused for dag in dags) >= 6
        for proxy in proxies.values():
            proxy.heal()
        bot.start()
        for dag, card in zip(dags, cards, strict=True):
            assert "succeeded" in bot.outcome(card).text
            assert_ran_only_b(dag)


def test_stop_at_any_write_finishes_the_marks_restores_the_pause_and_sends_no_more(
    airflow, proxy, start_core
):
    core = start_core(url=proxy.url)
    dags, cases = add_dags(airflow, WRITES[airflow.major]), []
    for nth, dag in enumerate(dags, 1):
        case = core.ask(f"backfill {dag} {DAY}..2024-06-02 {ONLY_B} --max-active 1")
        earlier = len(proxy.writes)
        stop = proxy.call(lambda _, case=case: core.desk.stop(case.id, case.requester), nth=nth)
        core.approve(case)
        stop.wait()
        cases.append(core.wait(case, lambda case: case.progress[0].state != "sending"))
        assert len(proxy.writes) - earlier == (2 if nth == 1 else WRITES[airflow.major])

    assert steps(core.wait(cases[0])) == ["left alone"] * 2
    assert not dags[0].runs()
    assert not dags[0].is_paused
    for dag, case in zip(dags[1:], cases[1:], strict=True):
        assert steps(core.wait(case)) == ["succeeded", "left alone"]
        assert_ran_only_b(dag)


def test_no_run_is_made_if_someone_lifts_the_bots_pause(airflow, proxy, start_core):
    core, [dag] = start_core(url=proxy.url), add_dags(airflow, 1)
    proxy.call(lambda _: dag.set_paused(False), after=True)
    [step] = core.run(f"backfill {dag} {DAY} {ONLY_B}").progress
    assert (step.state, dag.runs()) == ("left alone", {})
    assert "Someone unpaused" in step.cause


def test_a_creation_that_airflow_refuses_still_restores_the_pause(airflow, proxy, start_core):
    core, [dag] = start_core(url=proxy.url), add_dags(airflow, 1)
    proxy.answer(403, "POST", write=True, times=None)
    assert steps(core.run(f"backfill {dag} {DAY} {ONLY_B}")) == ["left alone"]
    assert not dag.is_paused


def test_a_dag_that_someone_has_paused_stays_paused_and_unwritten(airflow, proxy, start_core):
    core, dag = start_core(url=proxy.url), airflow.add_dag("a >> b, c", paused=True)
    case = core.approve(core.ask(f"backfill {dag} {DAY} {ONLY_B}"))
    assert "is paused" in core.wait(case, lambda case: case.progress[0].cause).progress[0].cause
    assert not proxy.writes
    dag.set_paused(False)
    assert steps(core.wait(case)) == ["succeeded"]
    assert_ran_only_b(dag)


@pytest.mark.airflow(major=3)
def test_a_backfill_that_the_scheduler_closes_at_once_is_marked_under_the_dags_pause(
    airflow, start_core, proxy
):
    dag = airflow.add_dag("first >> chosen, other")
    close = "UPDATE backfill SET completed_at = now() WHERE dag_id = %s"
    proxy.call(lambda *_: airflow.sql(close, [dag.id]), "POST .*/backfills$", after=True)

    case = start_core(url=proxy.url).run(f"backfill {dag} 2024-06-01 --task chosen -i")

    assert (case.progress[0].state, dag.ran(), dag.is_paused) == (
        "succeeded",
        [("2024-06-01", "chosen")],
        False,
    )
