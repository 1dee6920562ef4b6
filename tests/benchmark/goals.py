"""The headline figures. Small is 3 tasks × 2 runs; large is 50 tasks × 365 runs with 5% failed."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median
from threading import Event, Thread
from time import time

import psutil

from bot.sandbox.airflow.process import wait_for
from tests.benchmark.bench import interleaved, seconds, timed

CHAINS = [" >> ".join(f"stage{chain}_{place}" for place in range(5)) for chain in range(10)]
SMALL, LARGE, HUGE = ("2024-06-01", "2024-06-02"), ("2023-01-01", "2023-12-31"), ("2014-01-01", "2023-12-29")


def small(airflow):
    """With a history around the two runs, as a real DAG has."""
    dag = airflow.add_dag("first >> hello, world")
    dag.seed("2024-05-01..2024-05-31")
    dag.seed("..".join(SMALL), {"first": "failed"})
    dag.seed("2024-06-03..2024-06-30")
    return dag


def large(airflow, days=LARGE):
    dag = airflow.add_dag(*CHAINS, start=days[0])
    dag.seed(
        "..".join(days), lambda date: {f"stage{date.day % 10}_0": "failed"} if date.toordinal() % 2 else {}
    )
    airflow.sql("ANALYZE")  # as autovacuum would have, long ago
    return dag


def command(dag, days):
    return f"{dag} {'..'.join(days)} --only-failed"


def instants(days):
    return [f"{day}T00:00:00+00:00" for day in days]


def rest_range(days):
    return dict(zip(("start_date", "end_date"), instants(days), strict=True))


def sooner(measure, bot, peer, against, goal):
    return measure, seconds(bot), f"{against}: {seconds(peer)}", f"{peer / bot:.1f}× sooner", goal


def times(measure, bot, peer, against, goal):
    return measure, seconds(bot), f"{against}: {seconds(peer)}", f"{bot / peer:.2f}× the time", goal


def previews(bench):
    def measured(dag, days, rounds, title):
        return interleaved(
            rounds,
            cli=partial(bench.cli_preview, dag, *instants(days)),
            card=partial(bench.slash, command(dag, days), title),
            dry_run=partial(timed, partial(bench.rest_clear, dag, dry_run=True, **rest_range(days))),
            floor=partial(timed, partial(bench.floor, dag, *instants(days))),
            terminal=partial(bench.terminal, command(dag, days)),
        )

    took = measured(small(bench.airflow), SMALL, 21, "Rerun 6 tasks")
    yield sooner("slash command to card, small", took["card"], took["cli"], "CLI preview", "25×")
    yield times("the same", took["card"], took["floor"], "unavoidable calls", "1.2×")
    yield sooner("`rerun-bot plan`, whole process, small", took["terminal"], took["cli"], "CLI preview", "2×")

    year = large(bench.airflow)
    took = measured(year, LARGE, 15, "Rerun 915 tasks")
    yield sooner("slash command to card, large", took["card"], took["cli"], "CLI preview", "8×")
    yield sooner("the same", took["card"], took["dry_run"], "one REST dry run", "2×")
    yield times("the same", took["card"], took["floor"], "unavoidable calls", "1.2×")

    decade, done, memory = large(bench.airflow, HUGE), Event(), []
    process = psutil.Process(bench.bot.process.pid)

    def sample():
        while not done.wait(0.02):
            memory.append(process.memory_info().rss)

    Thread(target=sample).start()
    try:
        took = interleaved(
            9,
            year=partial(bench.slash, command(year, LARGE), "Rerun 915 tasks"),
            decade=partial(bench.slash, command(decade, HUGE), "Rerun 9,125 tasks"),
            floor=partial(timed, partial(bench.floor, decade, *instants(HUGE))),
        )
    finally:
        done.set()
    yield times("ten times the large plan", took["decade"], took["year"], "the large plan", "11×")
    yield times("the same", took["decade"], took["floor"], "unavoidable calls", "1.2×")
    yield "the bot's memory meanwhile", f"{max(memory) / 1e6:.0f} MB", "", "", "300 MB"


def burst(bench):
    dag, people = small(bench.airflow), [bench.person() for _ in range(100)]
    before = len(bench.slack.messages())
    with ThreadPoolExecutor(len(people)) as pool:
        sent = list(pool.map(partial(bench.slack.command, command(dag, SMALL)), people))
    bench.slack.wait_until(lambda: len(bench.slack.messages()) == before + len(people), 300)
    p99 = sorted(each.latency for each in sent)[98]
    yield "acknowledgement, 100 commands at once, p99", seconds(p99), "Slack's 3 s", "", "300 ms"


def _started(dag):
    wait_for("a body", dag.executions, 600)
    return dag.executions()[0].start.timestamp()


def _approved(bench, dag, days):
    card = bench.bot.ask(command(dag, days), bench.person())
    began = time()
    bench.slack.click(card, "approve", bench.bot.approver)
    return card, began


def first_task(bench):
    def quiet(dag):
        dag.set_paused()
        busy = "SELECT 1 FROM task_instance WHERE dag_id = %s AND state IN ('queued', 'running')"
        wait_for("the tasks to end", lambda: not bench.airflow.sql(busy, [dag.id]), 300)

    def by_bot():
        dag = large(bench.airflow)
        card, began = _approved(bench, dag, LARGE)
        took = _started(dag) - began
        bench.slack.click(card, "stop", bench.bot.approver)
        bench.bot.outcome(card, 600)
        return took

    def by_rest(only_one_run):
        dag = large(bench.airflow)
        failed = next(row["run_id"] for row in dag.runs().values() if row["state"] == "failed")
        began = time()
        bench.rest_clear(
            dag, dry_run=False, **({"dag_run_id": failed} if only_one_run else rest_range(LARGE))
        )
        took = _started(dag) - began
        quiet(dag)
        return took

    took = interleaved(5, bot=by_bot, range=partial(by_rest, False), floor=partial(by_rest, True))
    measure = "Approve to first task running, large"
    yield sooner(measure, took["bot"], took["range"], "one REST clear of the range", "5×")
    yield times("the same", took["bot"], took["floor"], "one REST clear of one run", "")


def outcome(bench):
    def once():
        dag = small(bench.airflow)
        reply = bench.bot.outcome(_approved(bench, dag, SMALL)[0])
        return reply.posted_at - max(body.end for body in dag.executions()).timestamp()

    yield "last task's end to the outcome", seconds(median(once() for _ in range(5))), "", "", "3 s"


def all_green(bench):
    """The DAG's limit of 16 runs at a time sets the pace of all three."""

    def until_green(dag, began):
        unfinished = "SELECT 1 FROM dag_run WHERE dag_id = %s AND state <> 'success' LIMIT 1"
        wait_for("all green", lambda: not bench.airflow.sql(unfinished, [dag.id]), 3600)
        assert len(dag.ran()) == len(set(dag.ran())) == 915
        return time() - began

    def by_bot():
        dag = large(bench.airflow)
        card, began = _approved(bench, dag, LARGE)
        took = until_green(dag, began)
        bench.bot.outcome(card, 600)
        return took

    def by_script(clear):
        dag = large(bench.airflow)
        began = time()
        clear(dag)
        return until_green(dag, began)

    took = interleaved(
        3 if bench.airflow.major == 3 else 1,  # a round runs 2,745 tasks, which Airflow 2 is slow to start
        warm_up=False,
        range=partial(by_script, partial(bench.rest_clear, dry_run=False, **rest_range(LARGE))),
        bot=by_bot,
        floor=partial(by_script, bench.checked_clears),
    )
    measure = "Approve to all green, large"
    yield times(measure, took["bot"], took["range"], "one REST clear of the range", "1.1×")
    yield times("the same", took["bot"], took["floor"], "unavoidable calls", "1.2×")
