"""Every verb through every interface, on shapes unlike the headline's."""

from datetime import UTC, datetime, timedelta
from functools import partial

from tests.benchmark.bench import interleaved, seconds, timed
from tests.benchmark.goals import instants, rest_range, small
from tests.support.spec import task

WAYS = ("slash", "mention", "button", "terminal")
JUNE_1 = ("2024-06-01", "2024-06-02")


def commands(bench):
    """By shape, each with Airflow's own preview if it has one. A shape is seeded when its turn comes."""
    airflow = bench.airflow

    def dry_run(dags, days, **selection):
        return lambda: [bench.rest_clear(dag, dry_run=True, **rest_range(days), **selection) for dag in dags]

    def dry_backfill(dag, days):
        body = {"dag_id": dag.id, **dict(zip(("from_date", "to_date"), instants(days), strict=True))}
        return partial(bench.call, "POST", "/backfills/dry_run", body) if airflow.major == 3 else None

    dag = small(airflow)
    yield "small", {
        f"mark success {dag} 2024-06-01..2024-06-02 --task first": None,
        f"backfill {dag} 2024-07-01..2024-07-02": None,
        f"pause {dag}": None,
        f"trigger {airflow.add_dag('a >> b', schedule=None)}": None,
        f"{dag}": None,
        f"status {dag} 2024-06": None,
        f"logs {dag} 2024-06-01 --task first": None,
        f"schedule {dag} 2024-06": None,
    }  # fmt: skip
    dag = airflow.add_dag(task("each", mapped="list", after="list"), task("list", items=2000), "each >> sum")
    dag.seed("2024-06-01", {"each": ["failed" if index % 20 == 0 else "success" for index in range(2000)]})
    yield "2,000 mapped tasks", {
        f"{dag} 2024-06-01": dry_run([dag], JUNE_1, only_failed=False),
        f"{dag} 2024-06-01 --only-failed": dry_run([dag], JUNE_1),
        f"mark success {dag} 2024-06-01 --state failed": None,
        f"status {dag} 2024-06-01": None,
    }  # fmt: skip
    dag = airflow.add_dag("a >> b", schedule="@hourly", start="2022-01-01")
    dag.seed("2023-01-01..2023-12-31", lambda date: {"a": "failed"} if date.hour == 3 else {})
    yield "a year of hourly runs", {
        f"{dag} 2023-01..2023-12 --only-failed": dry_run([dag], ("2023-01-01", "2024-01-01")),
        f"backfill {dag} 2022-01..2022-12": dry_backfill(dag, ("2022-01-01", "2023-01-01")),
        f"status {dag} 2023-06": None,
        f"schedule {dag} 2023-06": None,
    }  # fmt: skip
    tag, ended = airflow.unique("tag"), datetime.now(UTC) - timedelta(hours=1)
    specs = (airflow.spec("a >> b >> c", tags=[tag], schedule=f"0 {n % 6} * * *") for n in range(500))
    for dag in (dags := airflow.add_dags(*specs)):
        dag.seed("2024-05-20..2024-05-31")
        dag.seed("2024-06-01", {"b": "failed"}, ended=ended)
    yield "500 DAGs", {f"--failed-since 6h --tag {tag}": dry_run(dags, JUNE_1), f"--tag {tag}": None}


def every_verb(bench):
    print("\n| Shape | Command | Slash | Mention | Button | Terminal | Slash ÷ REST dry run |")
    print("|---" * 7 + "|")
    for shape, peers in commands(bench):
        bench.airflow.sql("ANALYZE")
        for text, peer in peers.items():
            bench.slash(text)
            has_button = "[Approve]" in bench.answer.text
            ways = {way: partial(getattr(bench, way), text) for way in WAYS if has_button or way != "button"}
            ways |= {"peer": partial(timed, peer)} if peer else {}
            took = interleaved(5 if shape == "small" else 3, warm_up=False, **ways)
            words = ("X" if word.startswith(bench.airflow.prefix) else word for word in text.split())
            cells = (seconds(took[way]) if way in took else "" for way in WAYS)
            ratio = f"{took['slash'] / took['peer']:.1f}×" if peer else ""
            yield shape, f"`{' '.join(words)}`", *cells, ratio
