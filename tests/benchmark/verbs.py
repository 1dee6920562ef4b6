"""Every verb through every interface, on shapes unlike the headline's."""

from datetime import UTC, datetime, timedelta
from functools import partial

from tests.benchmark.bench import interleaved, seconds
from tests.benchmark.goals import small
from tests.support.spec import task


def commands(airflow):
    """By shape. Each is seeded only when its turn comes."""
    dag = small(airflow)
    yield "small", [
        f"mark success {dag} 2024-06-01..2024-06-02 --task first",
        f"backfill {dag} 2024-07-01..2024-07-02",
        f"pause {dag}",
        f"trigger {airflow.add_dag('a >> b', schedule=None)}",
        f"{dag}",
        f"status {dag} 2024-06",
        f"logs {dag} 2024-06-01 --task first",
        f"schedule {dag} 2024-06",
    ]  # fmt: skip
    dag = airflow.add_dag(task("each", mapped="list", after="list"), task("list", items=2000), "each >> sum")
    dag.seed("2024-06-01", {"each": ["failed" if index % 20 == 0 else "success" for index in range(2000)]})
    yield "2,000 mapped tasks", [
        f"{dag} 2024-06-01",
        f"{dag} 2024-06-01 --only-failed",
        f"mark success {dag} 2024-06-01 --state failed",
        f"status {dag} 2024-06-01",
    ]  # fmt: skip
    dag = airflow.add_dag("a >> b", schedule="@hourly", start="2022-01-01")
    dag.seed("2023-01-01..2023-12-31", lambda date: {"a": "failed"} if date.hour == 3 else {})
    yield "a year of hourly runs", [
        f"{dag} 2023-01..2023-12 --only-failed",
        f"backfill {dag} 2022-01..2022-12",
        f"status {dag} 2023-06",
        f"schedule {dag} 2023-06",
    ]  # fmt: skip
    tag, ended = airflow.unique("tag"), datetime.now(UTC) - timedelta(hours=1)
    for dag in airflow.add_dags(*(airflow.spec("a >> b", tags=[tag]) for _ in range(500))):
        dag.seed("2024-06-01", {"a": "failed"}, ended=ended)
    yield "500 DAGs", [f"--failed-since 6h --tag {tag}", f"--tag {tag}"]


def every_verb(bench):
    print("\n| Shape | Command | Slash | Mention | Button | Terminal |\n|---|---|---|---|---|---|")
    for shape, texts in commands(bench.airflow):
        bench.airflow.sql("ANALYZE")
        for text in texts:
            bench.slash(text)
            is_card = "[Approve]" in bench.answer.text
            ways = {"slash": bench.slash, "mention": bench.mention, "terminal": bench.terminal}
            ways |= {"button": bench.button} if is_card else {}
            rounds = 5 if shape == "small" else 1
            took = interleaved(rounds, **{name: partial(way, text) for name, way in ways.items()})
            words = ("X" if word.startswith(bench.airflow.prefix) else word for word in text.split())
            cells = (
                seconds(took[way]) if way in took else ""
                for way in ("slash", "mention", "button", "terminal")
            )
            yield shape, f"`{' '.join(words)}`", *cells
