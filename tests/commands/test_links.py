import pytest

from bot.commands import parse, request_in
from bot.model.request import Refusal

BASE = "https://airflow.example.com/team"
RUN = "scheduled__2024-06-01T00:00:00+00:00"
ENCODED = "scheduled__2024-06-01T00%3A00%3A00%2B00%3A00"
LOG = f"{BASE}/dags/d/grid?dag_run_id={ENCODED}&task_id=g.t&tab=logs"


@pytest.mark.parametrize(
    ("path", "clean"),
    [
        (f"/dags/d/grid?dag_run_id={ENCODED}&task_id=g.t&tab=logs", f"d {RUN} --task g.t"),
        (f"/dags/d/grid?dag_run_id={RUN}&task_id=t&map_index=3", f"d {RUN} --task t[3]"),
        ("/dags/d/grid?dag_run_id=r&base_date=2024-06-03T03%3A25%3A19%2B0000", "d --run-id r"),
        ("/dags/d/grid?base_date=2024-06-03T03%3A25%3A19%2B0000", "d"),
        (
            "/dags/d/grid?execution_date=2024-06-01+19%3A10%3A24.218280%2B00%3A00",
            "d 2024-06-01T19:10:24.21828Z",
        ),
        ("/dags/d/graph?execution_date=2024-06-01T12%3A13%3A23+00%3A00", "d 2024-06-01T12:13:23Z"),
        (
            "/log?execution_date=2024-06-01T00%3A00%3A00&task_id=t&dag_id=d&map_index=-1",
            "d 2024-06-01T00:00Z --task t",
        ),
        (f"/dags/d/runs/{RUN}", f"d {RUN}"),
        ("/dags/d/runs/a%2Fb%20c/details", "d --run-id 'a/b c'"),
        (f"/dags/d/runs/{ENCODED}/tasks/g.t?try_number=2", f"d {RUN} --task g.t"),
        ("/dags/d/runs/r/tasks/t/mapped/3/xcom", "d --run-id r --task t[3]"),
        ("/dags/d/runs/r/tasks/group/g", "d --run-id r --task g"),
        ("/dags/d/runs/r/tasks/group/g/mapped", "d --run-id r --task g"),
        ("/dags/d/runs/r/tasks/group/mapped/3", "d --run-id r --task group[3]"),
        ("/dags/d/runs", "d"),
    ],
)
@pytest.mark.parametrize("wrapping", ["{}", "<{}>", "<{}|View log>"])
def test_a_link_stands_for_what_its_page_shows(path, clean, wrapping):
    request = parse(wrapping.format(BASE + path.replace("&", "&amp;")))
    assert (request, request.link_base) == (parse(clean), BASE)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        (f"logs {LOG}&try_number=2", f"logs d {RUN} --task g.t --try 2"),
        (f"status {LOG}", f"status d {RUN}"),
        (f"pause {LOG}", "pause d"),
        (f"{LOG} --task other", f"d {RUN} --task other"),
        (f"{BASE}/dags/d/tasks/t yesterday", "d yesterday --task t"),
    ],
)
def test_a_verb_takes_as_much_of_a_link_as_it_can_use(text, clean):
    assert parse(text) == parse(clean)


def test_a_password_in_a_link_is_not_kept():
    assert parse("https://me:secret@airflow.example.com/team/dags/d").link_base == BASE


def test_an_alert_points_at_its_first_airflow_dag_and_that_dags_run():
    alert = (
        "Failed: <https://git.example.com/x/dags/d.py|source> https://wiki.example.com/runbook "
        f"<{BASE}/dags/d/grid|DAG> {BASE}/dags/other/runs/r (see {LOG.replace('&', '&amp;')})."
    )
    assert request_in(alert) == parse(LOG)
    assert request_in(alert).link_base == BASE
    assert request_in("Failed: https://wiki.example.com/runbook") is None


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("", f"d {RUN} --only-failed"),
        ("--reason flaky", f"d {RUN} --only-failed --reason flaky"),
        ("--from-failed", f"d {RUN} --from-failed"),
        ("--downstream", f"d {RUN} --task g.t --downstream"),
        ("--task other", f"d {RUN} --task other"),
        ("yesterday", "d yesterday"),
        ("logs", f"logs d {RUN} --task g.t"),
        ("mark success", f"mark success d {RUN} --task g.t"),
        ("status", f"status d {RUN}"),
        ("trigger", "trigger d"),
        ("freeze", "freeze"),
        ("other latest", "other latest"),
        ("--tag a", "--tag a"),
    ],
)
def test_an_alert_fills_in_only_what_the_mention_leaves_out(text, clean):
    assert parse(f"<@U1> {text}", about=request_in(LOG)) == parse(clean)


def test_an_alerts_run_is_never_lent_to_another_dag():
    with pytest.raises(Refusal, match="Dates are required"):
        parse("other --only-failed", about=request_in(LOG))


def test_an_alert_with_no_run_lists_its_dags_failures():
    assert parse("", about=request_in(f"{BASE}/dags/d/grid")) == parse("d")
