"""The newest runs of many DAGs come in a few calls, and claim to be whole only where they are."""

from datetime import UTC, datetime

import pytest

from bot.airflow.server import Server
from bot.config.settings import AirflowEntry
from tests.airflow.stand_in import forward

COUNT = 3


@pytest.fixture(params=[None, 2], ids=["as it is", "pages capped"])
def adapter(request, airflow, stand_in):
    def capped(call):
        if not call.path.endswith("/dagRuns/list"):
            return forward(airflow.url, call)
        limit = min(call.json["page_limit"], request.param)
        return forward(airflow.url, call, call.json | {"page_limit": limit})

    url = stand_in(capped).url if request.param else airflow.url
    return Server("prod", AirflowEntry(**airflow.entry(url=url))).connect()


def check(adapter, dags):
    histories = adapter.histories([dag.id for dag in dags], COUNT)
    for dag in dags:
        history, every = histories[dag.id], adapter.runs(dag.id)[::-1]
        assert set(map(repr, history.runs)) <= set(map(repr, every))
        assert [run for run in every if history.reaches(run.date)] == [
            run for run in history.runs if history.reaches(run.date)
        ]
        assert history.may_have_undated or all(run.is_dated for run in every)
    return [histories[dag.id] for dag in dags]


def test_a_frequent_dag_does_not_hide_a_rare_one(airflow, adapter):
    dags = airflow.add_dags(*(airflow.spec(schedule=each) for each in ("@hourly", "@daily", "@daily", None)))
    dags[0].seed("2024-06-09")
    dags[1].seed("2024-06-01..2024-06-05")
    dags[2].seed("2024-05-01")

    hourly, daily, once, never = check(adapter, dags)

    assert [run.date.hour for run in hourly.runs[:2]] == [23, 22]
    assert [run.date.day for run in daily.runs[:2]] == [5, 4]
    assert [each.is_whole for each in (hourly, daily, once, never)] == [False, False, True, True]
    assert (len(once.runs), never.runs, daily.may_have_undated) == (1, (), False)


@pytest.mark.airflow(since="3.1")  # 3.0 makes a dated run due at its own date
def test_an_undated_run_behind_newer_manual_ones_is_not_claimed_absent(airflow, adapter):
    dag = airflow.add_dag()
    dag.set_paused()

    def trigger(logical_date, due):
        body = {"logical_date": logical_date, "run_after": f"2024-07-{due:02}T00:00:00Z"}
        airflow.rest("POST", f"/dags/{dag}/dagRuns", body)

    trigger(None, 1)
    assert [run.is_dated for run in check(adapter, [dag])[0].runs] == [False]
    for day in range(2, 3 + COUNT):
        trigger(f"2024-06-{day:02}T00:00:00Z", day)

    [history] = check(adapter, [dag])

    assert history.may_have_undated
    assert not history.reaches(datetime(2024, 7, 1, tzinfo=UTC))
