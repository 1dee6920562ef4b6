"""The DAG that a question is about, and the commands that can follow its answer."""

from collections.abc import Iterable
from dataclasses import replace

from bot.model.dag import Dag, TaskInstance
from bot.model.names import counted
from bot.model.request import Offer, Refusal, Request, TaskName, Verb
from bot.model.when import RunId, When
from bot.work.airflows import Visit


def one_dag(visit: Visit) -> Dag:
    first, *others = dag_ids = visit.dag_ids()
    if others:
        raise Refusal(
            f"{visit.request.verb} shows one DAG, and that matches {counted(len(dag_ids), 'DAG')}. Name one.",
            *(Offer(f"Use {name}", replace(visit.request, dag=name)) for name in dag_ids[:5]),
        )
    return visit.dag(first, to_write=False)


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
