"""What has failed lately, by DAG and by the task at the root of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise

from bot.airflow.errors import AirflowError, TooMany
from bot.model.answer import Answer, Passage
from bot.model.dag import State, TaskInstance
from bot.model.names import counted, some
from bot.model.request import Offer, Request, Verb
from bot.model.when import RunId
from bot.planning.calendar.dates import EARLIEST
from bot.planning.scheduler.graph import Graph
from bot.together import for_each
from bot.work.airflows import Visit
from bot.work.finding import find
from bot.work.inspect.asking import about, if_allowed, log_of, one_dag, rerun_of
from bot.work.inspect.words import ago, readable, short_name
from bot.work.reading import MOST_ROWS

HOUR = timedelta(hours=1)
HOURS = (24, 6, 1)  # each is tried when the one before holds too many failures
MOST_FAILURES = 10_000
MOST_ROOTS = 7
DATES_SHOWN = 3
RUNS_SEARCHED, OLDER_RUNS = 100, 5
MANY_DAGS = 3


@dataclass(frozen=True)
class Root:
    """One task's failures, newest first."""

    rows: Sequence[TaskInstance]

    @property
    def last(self) -> TaskInstance:
        return self.rows[0]

    @property
    def run_ids(self) -> list[str]:
        return list(dict.fromkeys(row.run_id for row in self.rows))


def failures(visit: Visit) -> Answer:
    dag_ids = [one_dag(visit).dag_id] if visit.request.names_one_dag else visit.dag_ids()
    hours, rows = _recent(visit, dag_ids)
    scope = dag_ids[0] if len(dag_ids) == 1 else f"{len(dag_ids):,} DAGs that you may read"
    period = f"the last {hours} hours" if hours > 1 else "the last hour"
    if not rows:
        calm = Passage(f"No task failed in {period}", "title"), Passage(f"{visit.env} · {scope}", "small")
        if len(dag_ids) == 1:
            return (*calm, *_older(visit, dag_ids[0]))
        hint = "For a DAG's older failures, give its name."
        return (*calm, Passage(hint, offers=(Offer("Help", Request(Verb.HELP)),)))
    failed = len({row.dag_id for row in rows})
    title = f"{counted(len(rows), 'task')} failed in {period}"
    where = scope if len(dag_ids) == 1 else f"in {failed:,} of {scope}"
    cut_short = " · earlier ones are left out: there are too many" if hours < HOURS[0] else ""
    head = Passage(title, "title"), Passage(f"{visit.env} · {where} · newest first{cut_short}", "small")
    return (*head, *_outage(visit, rows), *_listed(visit, rows))


def _recent(visit: Visit, dag_ids: Sequence[str]) -> tuple[int, list[TaskInstance]]:
    readable_ids = set(dag_ids)

    def within(hours: int) -> tuple[int, list[TaskInstance]]:
        rows = visit.airflow.task_instances(
            None if visit.is_about_all_dags else dag_ids,
            states=[State.FAILED],
            ended=(visit.now - hours * HOUR, visit.now),
            most=MOST_FAILURES,
        )
        return hours, [row for row in rows if row.dag_id in readable_ids]

    for hours in HOURS[:-1]:
        try:
            return within(hours)
        except TooMany:
            continue
    return within(HOURS[-1])


def _older(visit: Visit, dag_id: str) -> Answer:
    runs = visit.airflow.runs_before(dag_id, None, RUNS_SEARCHED)
    failed = [run.run_id for run in runs if run.state is State.FAILED]
    status = Offer("Status", about(visit, Verb.STATUS, dag_id))
    if not failed:
        text = f"No failure in its last {counted(len(runs), 'run')}." if runs else "It has no runs."
        return (Passage(text, offers=(status, Offer("Schedule", about(visit, Verb.SCHEDULE, dag_id)))),)
    text = f"Of its last {counted(len(runs), 'run')}, {len(failed):,} failed earlier."
    if len(failed) > OLDER_RUNS:
        text += f" Only the latest {OLDER_RUNS} are shown."
    run_ids = failed[:OLDER_RUNS]
    rows = visit.airflow.task_instances([dag_id], run_ids, states=[State.FAILED], most=MOST_ROWS)
    if unexplained := [each for each in run_ids if each not in {row.run_id for row in rows}]:
        text += f" No task failed in {counted(len(unexplained), 'run')}: timed out, or marked by hand."
        status = Offer("Status", about(visit, Verb.STATUS, dag_id, tuple(map(RunId, run_ids))))
    return (Passage(text, offers=(status,)), *(_listed(visit, rows) if rows else ()))


def _when(row: TaskInstance) -> datetime:
    return row.ended or EARLIEST


def _outage(visit: Visit, rows: Iterable[TaskInstance]) -> Answer:
    """Failures belong together while no quiet hour parts them."""
    first, *_ = rows = sorted(rows, key=_when)
    bursts = [[first]]
    for earlier, row in pairwise(rows):
        if _when(row) - _when(earlier) > HOUR:
            bursts.append([])
        bursts[-1].append(row)
    burst = max(reversed(bursts), key=lambda each: len({row.dag_id for row in each}))
    count = len({row.dag_id for row in burst})
    if count < MANY_DAGS:
        return ()
    age = visit.now - _when(burst[0])
    hours = (age + HOUR / 4) // HOUR + 1  # the window moves on while the answer is being read
    offer = Offer(
        f"Rerun all of the last {hours} h", replace(visit.request, verb=Verb.CLEAR, failed_since=hours * HOUR)
    )
    text = f"{count:,} DAGs failed together, starting {ago(age)}. One plan can repair them all."
    return (Passage(text, offers=(offer,)),)


def _listed(visit: Visit, rows: Iterable[TaskInstance]) -> Answer:
    grouped: dict[str, dict[str, list[TaskInstance]]] = {}
    for row in sorted(rows, key=lambda row: (_when(row), row.run_id, -row.map_index), reverse=True):
        grouped.setdefault(row.dag_id, {}).setdefault(row.task_id, []).append(row)
    by_dag = [[Root(each) for each in tasks.values()] for tasks in grouped.values()]
    # Each DAG gets a place before any gets a second.
    ranked = sorted((rank, place) for place, roots in enumerate(by_dag) for rank in range(len(roots)))
    places = [place for _, place in ranked[:MOST_ROOTS]]
    shown = [(roots, places.count(place)) for place, roots in enumerate(by_dag[:MOST_ROOTS])]
    roots = [root for each, count in shown for root in each[:count]]

    errors = for_each(partial(_error, visit), roots)
    described = (
        each for passages in for_each(lambda each: _described(visit, *each), shown) for each in passages
    )
    passages: list[Passage] = []
    for description, error in zip(described, errors, strict=True):
        passages += [replace(description, offers=()), Passage(error, "code", description.offers)]
    if left := len(ranked) - len(roots):
        cut_dags = [
            each[0].last.dag_id for place, each in enumerate(by_dag) if len(each) > places.count(place)
        ]
        verb = Verb.FAILURES if len(by_dag) > 1 else Verb.STATUS
        names = some(map(short_name, cut_dags), 5)
        offers = tuple(Offer(f"Show {each}", about(visit, verb, each)) for each in cut_dags[:5])
        passages.append(Passage(f"Left out: {counted(left, 'more failed task')}, in {names}.", offers=offers))
    return tuple(passages)


def _error(visit: Visit, root: Root) -> str:
    try:
        error = visit.airflow.log(root.last, root.last.try_number, 1).error
    except AirflowError:
        return "(its log could not be read)" if root.last.try_number else "(it failed without starting)"
    return readable(error, 240) if error else "(its log names no exception)"


def _described(visit: Visit, roots: Sequence[Root], count: int) -> list[Passage]:
    """The first `count` roots of one DAG."""
    airflow, dag_id, shown = visit.airflow, roots[0].last.dag_id, roots[:count]
    named = dict.fromkeys(RunId(each) for root in shown for each in root.run_ids[:DATES_SHOWN])
    found = find(visit, visit.dag(dag_id, to_write=False), tuple(named))
    dates = {run.run_id: run.date for run in found.runs}
    run_ids = {each for root in shown for each in root.run_ids}
    blocked = airflow.task_instances([dag_id], run_ids, states=[State.UPSTREAM_FAILED], most=MOST_ROWS)
    graph = Graph(airflow.tasks(dag_id) if blocked else ())

    passages = []
    for root in shown:
        last, own = root.last, root.run_ids
        own_ids = set(own)
        below = graph.below(graph.tasks.keys() & {last.task_id})
        blocks = sum(row.task_id in below for row in blocked if row.run_id in own_ids)
        days = [found.zone.date_of(date) for date in sorted(dates[each] for each in own[:DATES_SHOWN])]
        more = f" and {len(own) - DATES_SHOWN:,} more" if len(own) > DATES_SHOWN else ""
        facts = [
            f"Failed {ago(visit.now - last.ended)}" if last.ended else "Failed",
            *([counted(len(root.rows), "index", "indexes")] if last.map_index >= 0 else []),
            f"blocks {counted(blocks, 'task')}" if blocks else "blocks nothing",
            *(["the DAG is paused"] if found.dag.is_paused else []),
        ]
        lines = [
            f"{short_name(dag_id)} › {short_name(last.task_id)}",
            " · ".join(facts),
            f"{counted(len(own), 'run')}: {', '.join(days)}{more} ({found.zone.words})",
        ]
        offers = (
            *if_allowed(visit, "Rerun", rerun_of(visit, dag_id, own, last.task_id)),
            Offer("Show log", log_of(visit, last)),
        )
        if len(roots) > 1 and root is shown[-1]:
            whole = rerun_of(visit, dag_id, (each for root in roots for each in root.run_ids))
            offers += if_allowed(visit, f"Rerun all {len(roots):,} in this DAG", whole)
        passages.append(Passage("\n".join(lines), "headed", offers))
    return passages
