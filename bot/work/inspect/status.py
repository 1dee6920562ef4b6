"""One DAG's tasks by runs, with its owner and its docs."""

from collections.abc import Sequence
from dataclasses import replace
from inspect import cleandoc

from bot.model.answer import Answer, Passage
from bot.model.dag import FAILED, Dag, Run, State
from bot.model.names import counted, some
from bot.model.request import Offer, Verb
from bot.model.when import RunId
from bot.model.zone import Zone
from bot.planning.scheduler.graph import Graph
from bot.planning.scheduler.view import RunView, is_placeholder
from bot.work.airflows import Visit
from bot.work.finding import Found, find
from bot.work.inspect.asking import about, if_allowed, log_of, one_dag, rerun_of
from bot.work.inspect.waits import waits
from bot.work.inspect.words import WIDTH, cut, readable, short_name, tally, whereabouts
from bot.work.reading import full_views

MOST_RUNS, MOST_TASKS, DOCS_CHARACTERS = 7, 40, 1_500
# Where the indexes of a mapped task differ, the first of these stands for them all.
_SIGNS = {
    "✗": ("failed", {State.FAILED}),
    "?": ("awaits an answer", {State.AWAITING_INPUT}),
    "↑": ("upstream failed", {State.UPSTREAM_FAILED}),
    "R": ("up for retry", {State.UP_FOR_RETRY}),
    ">": ("running", {State.RUNNING, State.RESTARTING}),
    "~": ("waiting", {State.DEFERRED, State.UP_FOR_RESCHEDULE}),
    "Q": ("queued", {State.SCHEDULED, State.QUEUED}),
    "·": ("not started", {State.NONE}),
    "✓": ("success", {State.SUCCESS}),
    "-": ("skipped", {State.SKIPPED}),
}
_PLACEHOLDER = "○"
_LEGEND = {sign: words for sign, (words, _) in _SIGNS.items()} | {_PLACEHOLDER: "left out of a backfill"}


def status(visit: Visit) -> Answer:
    dag = one_dag(visit)
    found = find(visit, dag, visit.request.when)
    runs = found.runs if visit.request.when else found.recent[:MOST_RUNS][::-1]
    condition = "its file is gone or no longer imports" if dag.is_stale else "not paused"
    owners = [f"owner {cut(some(dag.owners), 200)}"] if dag.owners else []
    head = (
        Passage(f"Status of {dag.dag_id}", "title"),
        whereabouts(visit.env, found.zone, "paused" if dag.is_paused else condition, *owners),
    )
    body = _of_runs(visit, found, runs) if runs else _no_runs(visit, found)
    return (*head, *body, *_docs(dag), Passage(visit.airflow.ui_link(dag.dag_id), "link"))


def _no_runs(visit: Visit, found: Found) -> Answer:
    dag_id = found.dag.dag_id
    schedule = Offer("Schedule", about(visit, Verb.SCHEDULE, dag_id, visit.request.when))
    if not found.recent:
        return (Passage("It has no runs.", offers=(schedule,)),)
    text = f"No run has those dates. The latest is dated {found.zone.date_of(found.recent[0].date)}."
    return (Passage(text, offers=(Offer("Latest runs", about(visit, Verb.STATUS, dag_id)), schedule)),)


def _of_runs(visit: Visit, found: Found, runs: Sequence[Run]) -> Answer:
    dag_id = found.dag.dag_id
    telling = sorted(runs, key=lambda run: (run.state is not State.SUCCESS, run.date))[-MOST_RUNS:]
    graph = Graph(visit.airflow.tasks(dag_id))
    views = full_views(visit.airflow, graph, sorted(telling, key=lambda run: run.date))
    summary = f"{counted(len(runs), 'run')}: {tally(run.state.words for run in runs)}."
    if not visit.request.when:
        summary = f"The latest {summary} Give dates for others."
    elif len(runs) > MOST_RUNS:
        summary += f" Only {MOST_RUNS} are shown: the latest, unsuccessful ones first. Narrow the dates."
    needs = waits(visit, found, views)
    calm = [] if needs else [Passage("Nothing in these runs needs a person, and nothing is waiting.")]
    *passages, last = Passage(summary), *_grid(graph, views, found.zone), *needs, *calm
    return (*passages, Passage(last.text, last.style, _next_steps(visit, found.dag, runs, views)))


def _sign(view: RunView, task_id: str) -> str:
    rows = view.of(task_id).values()
    states = {row.state for row in rows if not is_placeholder(row)}
    otherwise = _PLACEHOLDER if any(map(is_placeholder, rows)) else " "
    return next((sign for sign, (_, meant) in _SIGNS.items() if states & meant), otherwise)


def _grid(graph: Graph, views: Sequence[RunView], zone: Zone) -> Answer:
    signs = {name: [_sign(view, name) for view in views] for name in graph.tasks}
    order = [*_LEGEND, " "]
    worst = set(sorted(signs, key=lambda name: min(map(order.index, signs[name])))[:MOST_TASKS])
    names = [name for name in graph.tasks if name in worst]
    width = min(max(map(len, names), default=0), WIDTH - 2 * len(views))
    lines = [
        *(f"{number} {_run_words(view.run, zone)}" for number, view in enumerate(views, 1)),
        "",
        " ".join([" " * width, *(str(number + 1) for number in range(len(views)))]),
        *(" ".join([short_name(name, width).ljust(width), *signs[name]]) for name in names),
    ]
    used = {sign for name in names for sign in signs[name]}
    legend = [f"{sign} {words}" for sign, words in _LEGEND.items() if sign in used]
    if any(row.map_index >= 0 for view in views for row in view):
        legend.append("a mapped task shows its worst index")
    if left := len(signs) - len(names):
        legend.append(f"{counted(left, 'more task is', 'more tasks are')} left out, none in a worse state")
    return Passage("\n".join(lines), "code"), Passage(", ".join(legend), "small")


def _run_words(run: Run, zone: Zone) -> str:
    kind = "undated" if not run.is_dated else "manual" if run.run_type == "manual" else ""
    return f"{zone.date_of(run.date)} {run.state.words} {kind}".rstrip()


def _next_steps(visit: Visit, dag: Dag, runs: Sequence[Run], views: Sequence[RunView]) -> tuple[Offer, ...]:
    dag_id = dag.dag_id
    failed = [row for view in views for row in view if row.state in FAILED and not is_placeholder(row)]
    offers: tuple[Offer, ...] = ()
    if failed:
        run_ids = [row.run_id for row in failed]
        request = rerun_of(visit, dag_id, run_ids)
        if len(runs) > len(views):  # those that are not shown too
            request = replace(request, when=visit.request.when)
        offers += if_allowed(visit, "Rerun failed", request)
    else:
        latest = about(visit, Verb.CLEAR, dag_id, (RunId(views[-1].run.run_id),))
        offers += () if views[-1].is_active else if_allowed(visit, f"Rerun run {len(views)}", latest)
    if tried := [row for row in failed if row.state is State.FAILED and row.try_number]:
        offers += (Offer("Show log", log_of(visit, tried[-1])),)
    if dag.is_paused:
        offers += if_allowed(visit, "Unpause", about(visit, Verb.UNPAUSE, dag_id))
    return (*offers, Offer("Refresh", visit.request))


def _docs(dag: Dag) -> Answer:
    if not (docs := cleandoc(dag.docs or "")):
        return ()
    rest = "\n(The rest is in Airflow.)" if len(docs) > DOCS_CHARACTERS else ""
    return Passage("Docs", "title"), Passage(readable(docs, DOCS_CHARACTERS) + rest)
