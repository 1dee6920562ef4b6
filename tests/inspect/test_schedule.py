from datetime import UTC, datetime, timedelta

import pytest


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


def dates(reply):
    return dict(line.split("  ") for line in reply.code[0].splitlines() if not line.startswith(" "))


def test_with_intervals_a_run_starts_when_its_interval_ends(airflow, asker):
    shared = {"timetable": "interval", "catchup": True, "paused": True}
    daily, at_two, hourly = airflow.add_dags(
        airflow.spec(start="2022-11-07", **shared),
        airflow.spec(schedule="0 2 * * *", start="2020-08-10", **shared),
        airflow.spec(schedule="@hourly", start="2021-02-04", **shared),
    )
    at_two.seed("2020-08-10..2020-08-11", "success")

    assert asker(f"schedule {daily}", now=at(2022, 11, 7, 12)).code[0].splitlines()[:3] == [
        "2022-11-07  to come",
        "  covers 11-07 00:00 to 11-08 00:00",
        "  starts 2022-11-08 00:00",
    ]
    assert dates(asker(f"schedule {at_two}", now=at(2020, 8, 13, 20))) == {
        "2020-08-10 02:00": "success",
        "2020-08-11 02:00": "success",
        "2020-08-12 02:00": "due",
        "2020-08-13 02:00": "to come",
        "2020-08-14 02:00": "to come",
        "2020-08-15 02:00": "to come",
    }
    assert asker(f"schedule {hourly}", now=at(2021, 2, 3)).code[0].splitlines()[:3] == [
        "2021-02-04  to come",
        "  covers 02-04 00:00 to 02-04 01:00",
        "  starts 2021-02-04 01:00",
    ]


def test_with_a_trigger_timetable_a_run_starts_on_its_own_date(airflow, asker):
    dag = airflow.add_dag(timetable="trigger", zone="Asia/Tokyo", start="2024-06-02")
    dag.seed("2024-06-02", "failed")
    dag.seed("2024-06-04", "success")

    reply = asker(f"schedule {dag} 2024-06-01..2024-06-04")

    assert "starts on its own logical date" in reply.text
    assert "2024-06-03  missing\n  starts 2024-06-03 00:00" in reply.code[0]
    assert list(dates(reply).values()) == ["before start", "failed", "missing", "success"]
    assert reply.labels == ["Backfill 1 missing", "Backfill 1 before start", "Status"]
    assert asker.planned(reply.button("Backfill 1 missing")) == [(dag.id, "2024-06-03", "a")]
    assert list(dates(asker(f"schedule {dag}"))) == [f"2024-12-{day}" for day in (28, 29, 30, 31)]


def test_a_timedelta_keeps_to_the_grid_of_its_real_runs(airflow, asker):
    dag = airflow.add_dag(schedule=timedelta(hours=7), timetable="interval", start="2024-06-01")
    dag.seed("2024-06-02T04:00", "success")

    reply = asker(f"schedule {dag} 2024-06-02")

    assert dates(reply) == {
        "2024-06-02 04:00": "success",
        "2024-06-02 11:00": "missing",
        "2024-06-02 18:00": "missing",
    }
    assert "covers 06-02 18:00 to 06-03 01:00" in reply.code[0]
    month = asker(f"schedule {dag} 2024-06")
    assert "Only the first 40 dates are shown" in month.text
    assert "Backfill 102 missing" in month.labels


@pytest.mark.airflow(since="2.9")
def test_a_day_with_a_change_of_clocks_is_shown_on_the_dags_own_clock(airflow, asker):
    dag = airflow.add_dag(timetable="interval", zone="Europe/Berlin")
    dag.seed("2024-03-01")
    asker.rules = [{"dags": dag.id, "timezone": "Europe/Berlin"}]

    reply = asker(f"schedule {dag} 2024-03-30..2024-04-01")

    assert "covers 03-31 00:00 to 04-01 00:00" in reply.code[0]
    assert [day for _, day, _ in asker.planned(reply.button("Backfill 3"))] == list(dates(reply))


def test_a_dag_without_dates_says_how_it_starts(airflow, asker):
    reply = asker(f"schedule {airflow.add_dag(schedule=None)}")

    assert "runs only when it is triggered" in reply.text
    assert reply.labels == ["Status", "Trigger a run"]
