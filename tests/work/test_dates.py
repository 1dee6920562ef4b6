"""Which runs a date means, on real schedules. Nothing here is approved: the preview is the proof."""

from datetime import timedelta

import pytest

from tests.support.core import listed, offer, offers, said


def dates(case):
    return sorted({run.date.isoformat()[:16] for _, run, _ in case.plan.tasks()})


def test_a_day_is_the_dags_own_on_every_schedule_and_across_clock_changes(airflow, core):
    days = {
        ("@daily", "Asia/Tokyo", "2024-06-01"): ["2024-05-31T15:00"],
        ("@daily", "UTC", "2024-06-01"): ["2024-06-01T00:00"],
        ("@daily", "Europe/London", "2024-06-01"): ["2024-05-31T23:00"],
        ("30 2 * * *", "America/New_York", "2024-03-10"): ["2024-03-10T07:30"],
        ("0 6,22 * * *", "America/Los_Angeles", "2024-11-03"): ["2024-11-03T14:00", "2024-11-04T06:00"],
        ("0 6 * * 1-5", "Europe/Berlin", "2024-06-03"): ["2024-06-03T04:00"],
        ("@daily", "Asia/Kathmandu", "2024-06-01"): ["2024-05-31T18:15"],
    }
    dags = airflow.add_dags(*(airflow.spec("a", schedule=cron, zone=zone) for cron, zone, _ in days))
    for dag, ((*_, day), instants) in zip(dags, days.items(), strict=True):
        around = dag.spec.instant(day)
        dag.seed(f"{around.subtract(days=3).date()}..{around.add(days=3).date()}", "failed")
        case = core.ask(f"{dag} {day}")
        assert dates(case) == instants, dag.spec
        assert case.plan.zone.source == "from the DAG's schedule"


def test_every_form_of_when_selects_its_runs(airflow, core):
    dag = airflow.add_dag("a", zone="Asia/Tokyo")
    run_ids = dag.seed("2024-05-25..2024-06-08", "failed")
    every = [day for day, _ in listed(core.ask(f"{dag} 2024-01..2024-12"))]
    assert len(every) == 15
    forms = {
        "2024-05": every[:7],
        "2024-06-07..": every[-2:],
        "..2024-05-26": every[:2],
        "2024-05-26,2024-06-07": ["2024-05-26", "2024-06-07"],
        "2024-06-01T00:00": ["2024-06-01"],
        "latest": ["2024-06-08"],
        "-s 2024-06-07": every[-2:],
        "2024-05-26 --past": every[:2],
        f"{run_ids[13]} --future": every[-2:],
        run_ids[7]: ["2024-06-01"],  # its id says 31 May
    }
    for when, days in forms.items():
        assert [day for day, _ in listed(core.ask(f"{dag} {when}"))] == days, when
    assert dates(core.ask(f"{dag} 2024-05-31T15:00Z")) == ["2024-05-31T15:00"]
    assert dates(core.ask(f"{dag} 2024-06-01 --tz UTC")) == ["2024-06-01T15:00"]
    assert "no run with the id" in core.refusal(f"{dag} {run_ids[0]}x").message

    core.ahead = dag.spec.instant("2024-06-08T00:30") - core.clock()
    for when, days in {"today": every[-1:], "yesterday": every[-2:-1], "3d": every[-3:]}.items():
        assert [day for day, _ in listed(core.ask(f"{dag} {when}"))] == days, when


def test_a_link_from_the_ui_names_its_run_and_its_host_must_be_known(airflow, core):
    dag = airflow.add_dag("a >> b", zone="Asia/Tokyo")
    run_id = dag.seed("2024-06-01..2024-06-02", {"a": "failed"})[0]
    link = core.desk.airflows.servers["prod"].connect().ui_link(dag.id, run_id)
    assert listed(core.ask(f"{link} --only-failed")) == [("2024-06-01", "a"), ("2024-06-01", "b")]

    refusal = core.refusal(link.replace(airflow.url, "https://staging.example.com"))
    assert "staging.example.com" in refusal.message
    assert len(listed(core.ask(offer(refusal, "prod")))) == 2


@pytest.mark.airflow(since="2.8")
def test_a_zone_that_cannot_be_known_is_asked_for_until_the_config_settles_it(airflow, start_core):
    dag = airflow.add_dag("a", schedule="0 */6 * * *", zone="Asia/Tokyo")
    dag.seed("2024-05-30..2024-06-03", "failed")
    tokyo = ["2024-05-31T15:00", "2024-05-31T21:00", "2024-06-01T03:00", "2024-06-01T09:00"]

    core = start_core()
    refusal = core.refusal(f"{dag} 2024-06-01")
    assert "timezone:" in refusal.message
    assert {"UTC+09:00", "UTC+03:00", "UTC-03:00"} <= {each.label for each in offers(refusal)}
    assert dates(core.ask(offer(refusal, "+09:00"))) == tokyo
    assert len(dates(core.ask(f"{dag} latest"))) == 1
    core.close()

    for settled in (
        lambda: start_core(timezone="Asia/Tokyo"),
        lambda: start_core({"dags": dag.id, "timezone": "+09:00"}),
    ):
        core = settled()
        assert dates(core.ask(f"{dag} 2024-06-01")) == tokyo
        core.close()


@pytest.mark.airflow(since="2.8")
def test_a_schedule_that_reveals_nothing_takes_the_servers_zone_only_if_its_start_date_agrees(airflow, core):
    plain, tokyo, delta = airflow.add_dags(
        airflow.spec("a", schedule="@hourly"),
        airflow.spec("a", schedule="@hourly", zone="Asia/Tokyo"),
        airflow.spec("a", schedule=timedelta(hours=12)),
    )
    for dag in (plain, tokyo, delta):
        dag.seed("2024-05-31..2024-06-02", "failed")
    assert dates(core.ask(f"{plain} 2024-06-01"))[::23] == ["2024-06-01T00:00", "2024-06-01T23:00"]
    assert dates(core.ask(f"{delta} 2024-06-01")) == ["2024-06-01T00:00", "2024-06-01T12:00"]
    case = core.ask(offer(core.refusal(f"{tokyo} 2024-06-01"), "+09:00"))
    assert dates(case)[::23] == ["2024-05-31T15:00", "2024-06-01T14:00"]


def test_the_day_that_a_monthly_run_ran_is_not_its_date(airflow, core):
    dag = airflow.add_dag("a", schedule="@monthly", timetable="interval", zone="Europe/Amsterdam")
    dag.seed("2024-08-01")
    dag.seed("2024-09-01", "failed")

    case = core.ask(f"{dag} 2024-10-01")
    assert not case.plan.steps
    assert "Nearby is 2024-09-01 (failed, covers 2024-09-01 to 2024-10-01, ran on 2024-10-01)" in said(case)
    assert listed(core.ask(offer(case, "2024-09-01"))) == [("2024-09-01", "a")]
    between = core.ask(f"{dag} 2024-08-15")
    assert {"Use 2024-08-01", "Use 2024-09-01"} <= {each.label for each in offers(between)}


@pytest.mark.airflow(major=3)
def test_a_run_without_a_logical_date_is_matched_by_its_run_after_time(airflow, core):
    dag = airflow.add_dag("a", schedule=None)
    [run_id] = dag.seed(None, "failed")
    case = core.ask(f"{dag} 1d")
    assert listed(case) == [(run_id, "a")]
    assert "run-after time" in said(case)


def test_a_long_range_finds_every_failure_without_reading_every_run(airflow, start_core, proxy):
    dag = airflow.add_dag("a", schedule="@hourly")
    dag.seed(
        "2024-06-01..2024-06-20", lambda date: "failed" if (date.day, date.hour) == (19, 3) else "success"
    )
    core = start_core(url=proxy.url)

    assert listed(core.ask(f"{dag} 2024-06 --only-failed")) == [("2024-06-19T03:00", "a")]
    lists = [each.body for each in proxy.requests if each.path.endswith("dagRuns/list")]
    reads_all = any(body["page_limit"] > 100 and "states" not in body for body in lists)
    assert reads_all == (not airflow.server.is_at_least("2.10.3"))
    quiet = said(core.ask(f"{dag} 2024-06-01..2024-06-09,2024-06-10,2024-07-01 --only-failed"))
    assert f"Nothing failed in {dag} on those dates." in quiet
    assert ("no run dated 2024-07-01" in quiet, "no run dated 2024-06-10" in quiet) == (True, False)

    dag.seed("2024-06-21T05:00", "failed", run_state="success")
    assert [day for day, _ in listed(core.ask(f"{dag} 2024-06 -f"))] == [
        "2024-06-19T03:00",
        "2024-06-21T05:00",
    ]
