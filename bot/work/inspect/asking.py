"""The DAG that a question is about, and the commands that can follow its answer."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC

from bot.airflow.errors import TooMany
from bot.model.dag import Dag, TaskInstance
from bot.model.names import counted
from bot.model.request import Offer, Refusal, Request, TaskName, Verb
from bot.model.when import RunId, When
from bot.planning.calendar.dates import merged, windows
from bot.work.airflows import Visit

MOST_RUNS = 800  # a month of hourly runs


def one_dag(visit: Visit) -> Dag:
    first, *others = dag_ids = visit.dag_ids()
    if others:
        raise Refusal(
            f"{visit.request.verb} shows one DAG, and that matches {counted(len(dag_ids), 'DAG')}. Name one.",
            *(Offer(f"Use {name}", replace(visit.request, dag=name)) for name in dag_ids[:5]),
        )
    dag = visit.dag(first, to_write=False)
    _refuse_long_reads(visit, first)
    return dag


def _refuse_long_reads(visit: Visit, dag_id: str) -> None:
    """Airflow 3 is slow to list thousands of runs, and an answer could show only a few of them."""
    count = 0
    for window in merged(windows(visit.request.when, UTC, visit.now)):
        try:
            visit.airflow.runs(dag_id, *window.bounds, most=0)
        except TooMany as many:
            count += many.count
    if count > MOST_RUNS:
        raise Refusal(
            f"Those dates hold about {count:,} runs of {dag_id} on {visit.env}, and {visit.request.verb} "
            f"reads at most {MOST_RUNS:,}. Give fewer dates.",
            Offer("Latest runs", about(visit, Verb.STATUS, dag_id)),
        )


def about(visit: Visit, verb: Verb, dag_id: str, when: When = ()) -> Request:
    """On the same Airflow, and with dates in the same zone."""
    tz = visit.request.tz if when or verb in {Verb.STATUS, Verb.SCHEDULE} else None
    return Request(verb, dag_id, when, env=visit.request.env, tz=tz)


def if_allowed(visit: Visit, label: str, request: Request) -> tuple[Offer, ...]:
    """No button for a change that this person may not ask for."""
    may_ask = visit.policy.may_ask(visit.person, visit.env, request.dag or "")
    return (Offer(label, request),) if may_ask else ()


def rerun_of(visit: Visit, dag_id: str, run_ids: Iterable[str], task_id: str | None = None) -> Request:
    """What has failed in these runs or, given a task, that task and what it blocks."""
    request = about(visit, Verb.CLEAR, dag_id, tuple(map(RunId, dict.fromkeys(run_ids))))
    tasks = (TaskName(task_id),) if task_id else ()
    return replace(request, tasks=tasks, downstream=bool(tasks), only_failed=True)


def log_of(visit: Visit, row: TaskInstance, try_number: int | None = None) -> Request:
    name = TaskName(row.task_id, row.map_index if row.map_index >= 0 else None)
    request = about(visit, Verb.LOGS, row.dag_id, (RunId(row.run_id),))
    return replace(request, tasks=(name,), try_number=try_number)
