"""Plans without an Airflow: from a DAG's description and its runs' states, straight to the planners."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.airflow.versions import version_of
from bot.commands import parse
from bot.model.dag import Dag, Run, State, Task, TaskInstance, label
from bot.model.zone import Zone
from bot.planning.assemble import assemble
from bot.planning.drafting import drafted, say_what_was_found
from bot.planning.scheduler.graph import Graph
from bot.planning.scheduler.view import RunView
from bot.planning.select import Selection
from bot.planning.subject import Subject
from tests.support.seeding import past_tasks
from tests.support.spec import DagSpec

FIRST = datetime(2024, 6, 1, tzinfo=UTC)
NOW = datetime(2024, 12, 1, tzinfo=UTC)
ZONE = Zone("UTC", "UTC", "from the test")
OPERATORS = {"python": "PythonOperator", "branch": "BranchPythonOperator", "empty": "EmptyOperator"}


def dag(*parts, **options):
    return DagSpec("d", parts, **options)


def graph_of(spec):
    def as_listed(each):
        return Task(
            each.name,
            frozenset(other.name for other in spec.tasks.values() if each.name in other.after),
            "all_done_setup_success" if each.teardown else each.options.get("trigger_rule", "all_success"),
            OPERATORS.get(each.kind, each.kind),
            is_mapped=each.mapped is not None,
            depends_on_past=each.options.get("depends_on_past", False),
        )

    setups = [each.name for each in spec.tasks.values() if each.setup]
    return Graph(map(as_listed, spec.tasks.values()), setups).with_mapped_groups(spec.mapped_groups)


def view_of(spec, states, graph=None, day=0, **run):
    """`states` is as for `seed`. "marked" is a success that never ran."""
    run_id, rows = f"run{day}", []
    marked = {name for name in states if states[name] == "marked"} if isinstance(states, dict) else set()
    states = states | dict.fromkeys(marked, "success") if marked else states
    for each in past_tasks(spec, states, {}, ""):
        tries = int(each.state in {"success", "failed", "running"} and each.task_id not in marked)
        rows.append(
            TaskInstance("d", run_id, each.task_id, each.map_index, State(each.state or "none"), tries)
        )
    run = Run("d", run_id, FIRST + timedelta(days=day), **{"state": State.FAILED} | run)
    return RunView(run, graph or graph_of(spec), rows)


def plan_over(views, command, version="3.3.2", **facts):
    """`command` is a request, or a verb and options. `facts` are fields of Subject."""
    request = command
    if isinstance(command, str):
        verb, dashes, options = f" {command}".partition(" -")
        request = parse(f"{verb} d 2024-06-01{dashes}{options}")
    graph, abilities = views[0].graph, version_of("prod", version).abilities
    subject = replace(Subject(request, Dag("d"), graph, ZONE, abilities, NOW, 20, views), **facts)
    draft = drafted(subject, Selection(request, graph, "d"))
    say_what_was_found(draft)
    return assemble(request, "prod", ZONE, [draft], 20)


def plan(spec, states, command="", version="3.3.2", **facts):
    return plan_over([view_of(spec, states)], command, version, **facts)


def fates(plan):
    return {label(task.key): task.fate.value for _, _, task in plan.tasks()}


def said(plan):
    return "\n".join(notice.text for notice in plan.notices)


def offered(plan, words):
    [request] = {offer.request for notice in plan.notices for offer in notice.offers if words in offer.label}
    return request
