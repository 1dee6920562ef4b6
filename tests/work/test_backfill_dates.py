"""Which dates a backfill gives a run, and which logical date and interval each gets."""

from datetime import UTC, datetime, timedelta

import pendulum
import pytest

from bot.sandbox.airflow.process import wait_for
from tests.support.companion import hide_companion, install_companion
from tests.support.core import listed, offer, said
from tests.support.proof import names, proved, steps
from tests.support.spec import task

pytestmark = pytest.mark.airflow(since="2.9")  # before it, every new run needs the companion

NEW_YORK = "America/New_York"
SCHEDULES = {
    # name: schedule, timetable, first date, last date
    "skipped_hour": ("30 2 * * *", "interval", "2024-03-08T02:30", "2024-03-11T02:30"),
    "doubled_hour": ("30 1 * * *", "trigger", "2024-11-02T01:30", "2024-11-04T01:30"),
    "hourly": ("0 * * * *", "interval", "2024-11-03T00:00", "2024-11-03T02:00"),
    "monthly": ("@monthly", "interval", "2024-02-01T00:00", "2024-03-01T00:00"),
    "delta": (timedelta(hours=20), "interval", "2024-03-09T10:00", "2024-03-10T23:00"),
}


def test_new_runs_get_the_dates_and_intervals_that_the_scheduler_gives(airflow, start_core):
    specs = []
    for name, (schedule, timetable, first, last) in SCHEDULES.items():
        same = {"schedule": schedule, "timetable": timetable, "zone": NEW_YORK, "start": first}
        specs += [
            airflow.spec(task("a", kind="empty"), name=f"{name}_twin", end=last, catchup=True, **same),
            airflow.spec("a", name=name, **same),
        ]
    dags = airflow.add_dags(*specs)
    core = start_core({"dags": f"{airflow.prefix}*", "timezone": NEW_YORK})
    cases = []
    for dag, (_, _, first, last) in zip(dags[1::2], SCHEDULES.values(), strict=True):
        dag.seed(dag.spec.dates("2024-12-01")[0])
        cases.append(
            core.approve(core.ask(f"backfill {dag} {first[:10] if 'delta' in dag.id else first}..{last}"))
        )

    for twin, dag, case in zip(dags[::2], dags[1::2], cases, strict=True):
        assert set(steps(core.wait(case))) == {"succeeded"}
        wait_for(
            "the twin",
            lambda twin=twin: (
                not airflow.sql("SELECT 1 FROM dag WHERE dag_id = %s AND next_dagrun IS NOT NULL", [twin.id])
            ),
        )
        columns = ("logical_date", "data_interval_start", "data_interval_end")
        scheduled = sorted(tuple(run[column] for column in columns) for run in twin.runs().values())
        assert len(scheduled) >= 2
        assert (
            sorted((e.logical_date, e.interval_start, e.interval_end) for e in dag.executions()) == scheduled
        )


def test_a_gap_gets_its_own_interval_and_its_neighbours_no_second_run(airflow, core):
    dag = airflow.add_dag(schedule="20 */3 * * *", timetable="interval")
    dag.seed(["2024-06-01T03:20", "2024-06-01T09:20"])
    [body] = proved(core, dag, f"backfill {dag} 2024-06-01T03:00..2024-06-01T10:00 --tz UTC")
    assert [f"{each:%H:%M}" for each in (body.logical_date, body.interval_start, body.interval_end)] == [
        "06:20",
        "06:20",
        "09:20",
    ]
    assert len(dag.runs()) == 3


def test_days_read_in_another_zone_still_get_the_schedules_own_dates(airflow, core):
    dag = airflow.add_dag(zone="Asia/Tokyo")
    dag.seed("2024-05-01")
    for when in ("2024-06-01 --tz UTC", "2024-06-01T15:00:00Z", "2024-06-01 --tz America/New_York"):
        [step] = core.ask(f"backfill {dag} {when}").plan.steps
        [run] = step.runs
        assert run.date == pendulum.datetime(2024, 6, 2, tz="Asia/Tokyo")


@pytest.mark.airflow(major=2)
def test_an_offset_cannot_stand_for_a_zone_across_a_clock_change(airflow, core):
    dag = airflow.add_dag(zone=NEW_YORK)
    dag.seed("2024-06-01")
    command = f"backfill {dag} 2024-11-01..2024-11-05 --tz"
    assert "the zone's name" in core.refusal(f"{command} -04:00").message
    assert [day for day, _ in listed(core.ask(f"{command} {NEW_YORK}"))] == [
        f"2024-11-0{n}" for n in range(1, 6)
    ]


def test_a_comma_list_leaves_the_dates_between_alone(airflow, core):
    dag = airflow.add_dag()
    case = core.ask(f"backfill {dag} 2024-06-01,2024-06-02,2024-06-05 --tz UTC")
    assert names(dag, proved(core, dag, case)) == [(f"2024-06-0{day}", "a") for day in (1, 2, 5)]
    assert [len(step.runs) for step in case.plan.steps] == ([2, 1] if airflow.major == 3 else [1, 1, 1])


def test_dates_that_the_scheduler_has_yet_to_reach_are_left_to_it(airflow, core):
    today = pendulum.today("UTC")
    same = {"timetable": "interval", "end": None, "paused": True, "start": today.subtract(days=3)}
    current, behind = airflow.add_dags(airflow.spec(**same), airflow.spec(catchup=True, **same))
    behind.seed(today.subtract(days=3))
    when = f"{today.subtract(days=3):%Y-%m-%d}..{today.add(days=3):%Y-%m-%d} --tz UTC"

    case = core.ask(f"backfill {current} {when}")
    assert listed(case) == [(f"{today.subtract(days=n):%Y-%m-%d}", "a") for n in (3, 2)]
    assert f"Leaves {today.subtract(days=1):%Y-%m-%d}" in said(case)

    case = core.ask(f"backfill {behind} {when}")
    assert not case.plan.steps
    assert "to the scheduler" in said(case)


def test_dates_after_an_end_date_are_left_out_with_the_reason(airflow, core):
    dag = airflow.add_dag("a", task("old", end_date=datetime(2024, 6, 1, tzinfo=UTC)), end="2024-06-02")
    case = core.ask(f"backfill {dag} 2024-06-01..2024-06-03 --tz UTC")
    assert listed(case) == [("2024-06-01", "a"), ("2024-06-01", "old"), ("2024-06-02", "a")]
    assert "Leaves 2024-06-03: Airflow runs no task after the DAG's end date" in said(case)
    assert "Leaves out old after its own end date" in said(case)


def test_a_range_over_the_start_date_truly_runs_on_both_sides(airflow, core):
    install_companion(airflow)
    dag = airflow.add_dag(start="2024-06-10")
    bodies = proved(core, dag, f"backfill {dag} 2024-06-09..2024-06-10 --tz UTC")
    assert names(dag, bodies) == [("2024-06-09", "a"), ("2024-06-10", "a")]


@pytest.mark.airflow(major=2)
def test_without_the_companion_early_dates_are_refused_with_the_cli_line(airflow, proxy, start_core):
    hide_companion(proxy)
    core = start_core(url=proxy.url, timezone="Asia/Tokyo")
    dag = airflow.add_dag("a >> b, c", start="2024-06-10", zone="Asia/Tokyo")
    refusal = core.refusal(f"backfill {dag} 2024-06-08..2024-06-11 --task b -i")
    line = (
        f"airflow dags backfill -s 2024-06-08T00:00:00+09:00 -e 2024-06-09T00:00:00+09:00 -t '^(b)$' -i {dag}"
    )
    assert f"This works: {line}\n" in refusal.message
    assert "rerun_bot_companion.py" in refusal.message
    assert listed(core.ask(offer(refusal, "Only from 2024-06-10"))) == [
        ("2024-06-10", "b"),
        ("2024-06-11", "b"),
    ]
    assert not proxy.writes
    assert not dag.runs()


def test_a_date_that_gets_a_run_after_the_card_gets_no_second(airflow, core):
    dag = airflow.add_dag()
    case = core.ask(f"backfill {dag} 2024-06-01 --tz UTC")
    dag.seed("2024-06-01", "failed")
    before = dag.snapshot()
    [step] = core.run(case).progress
    assert (step.state, step.cause) == ("left alone", "2024-06-01 has got a run since the card.")
    assert dag.snapshot() == before


def test_an_empty_run_that_holds_a_date_is_not_called_done(airflow, core):
    dag = airflow.add_dag(start="2024-06-10")
    dag.trigger("2024-06-01")
    dag.wait_until_idle()
    case = core.ask(f"backfill {dag} 2024-06-01 --tz UTC")
    assert not case.plan.steps
    assert [each.why for each in case.plan.left] == ["it has no tasks"]
    assert "Delete it in Airflow" in said(case)


def test_what_has_no_dates_to_fill_is_refused_before_any_write(airflow, proxy, start_core):
    core = start_core(url=proxy.url, timezone="UTC")
    daily, manual = airflow.add_dags(airflow.spec(), airflow.spec(schedule=None))
    assert core.refusal(f"backfill {daily} 2024-06-02..2024-06-01")
    assert not proxy.requests
    refusal = core.refusal(f"backfill {manual} 2024-06-01..2024-06-02")
    assert listed(core.ask(offer(refusal, "Trigger"))) == [("2024-06-01", "a"), ("2024-06-02", "a")]
    assert not proxy.writes
