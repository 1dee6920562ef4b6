"""Fills in the states that a test leaves unsaid, as a real run would have ended."""

from bot.sandbox.airflow.ledger import task_name
from bot.sandbox.airflow.past import PastTask

ABSENT = "absent"  # as a state: the run has no row for the task
FAILED = {"failed", "upstream_failed"}
RENDERED = {
    "sensor": ("external_dag_id", "external_task_id"),
    "trigger": ("trigger_dag_id", "trigger_run_id"),
}


def past_tasks(spec, states, earlier, error):
    said = _by_instance(spec, states)
    rows = {}
    for name, task in spec.tasks.items():
        rows[name] = {}
        for index in _indexes(spec, task, said, rows):
            unsaid = said.get(name) if name in said else _following(spec, task, index, rows)
            rows[name][index] = said.get(task_name(name, index), unsaid)
    known = {task_name(name, index) for name in rows for index in [-1, *rows[name]]}
    assert {*said, *earlier} <= known, f"No such task in this run: {({*said, *earlier}) - known}"
    sources = {spec.mapping(task) for task in spec.tasks.values()}
    return [
        PastTask(
            name,
            state,
            index,
            earlier.get(task_name(name, index), ()),
            error,
            [[n] for n in range(_length(spec, name, said))]
            if name in sources and state == "success"
            else None,
            _rendered(spec.tasks[name]) if state in {"success", "failed"} else None,
        )
        for name in rows
        for index, state in rows[name].items()
        if state != ABSENT
    ]


def ending(spec, tasks):
    """A run's state follows its last tasks, teardowns aside."""
    work = [task for task in spec.tasks.values() if not task.teardown]
    last = {task.name for task in work} - {name for task in work for name in task.after}
    return "failed" if any(task.task_id in last and task.state in FAILED for task in tasks) else "success"


def _by_instance(spec, states):
    if not isinstance(states, dict):
        return dict.fromkeys(spec.tasks, states)
    said = {name: state for name, state in states.items() if not isinstance(state, list)}
    for name in states.keys() - said.keys():
        said |= {task_name(name, index): state for index, state in enumerate(states[name])}
    return said


def _indexes(spec, task, said, rows):
    source = spec.mapping(task)
    if isinstance(source, int):
        return range(source)
    if source is None or rows[source][-1] != "success":
        return [-1]
    return range(_length(spec, source, said)) or [-1]


def _length(spec, source, said):
    """As many as the task returns, or more if a state names a later index."""
    mapped = tuple(f"{name}[" for name, task in spec.tasks.items() if spec.mapping(task) == source)
    named = [int(name.partition("[")[2][:-1]) + 1 for name in said if name.startswith(mapped)]
    return max([spec.tasks[source].items, *named])


def _following(spec, task, index, rows):
    if task.teardown or task.options.get("trigger_rule", "all_success") != "all_success":
        return "success"
    group = spec.mapped_group(task)
    before = set()
    for name in task.after:
        is_beside = group and group == spec.mapped_group(spec.tasks[name])
        before |= {rows[name][index]} if is_beside else set(rows[name].values())
    if before & FAILED:
        return "upstream_failed"
    if "skipped" in before:
        return "skipped"
    return "success" if before <= {"success", ABSENT} else None


def _rendered(task):
    return {field: task.options.get(field) for field in RENDERED.get(task.kind, ())} or None
