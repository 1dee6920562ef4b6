"""Runs inside Airflow: builds the DAG that `DagSpec.as_data` describes."""

from datetime import timedelta

import either_airflow as af
import pendulum
from airflow.timetables import interval, trigger
from recorded import body, work


def build(spec):
    def instant(text):
        return text and pendulum.parse(text).in_tz(spec["zone"])

    with af.DAG(
        spec["dag_id"],
        schedule=_schedule(spec),
        start_date=instant(spec["start"]),
        end_date=instant(spec["end"]),
        catchup=spec["catchup"],
        max_active_runs=spec["max_active_runs"],
        dagrun_timeout=spec["timeout"],
        is_paused_upon_creation=spec["paused"],
        tags=list(spec["tags"]),
        default_args={"owner": spec["owner"], "retry_delay": timedelta(seconds=1)},
        params={k: af.Param(**v) if isinstance(v, dict) else v for k, v in spec["params"].items()},
        doc_md=spec["doc"],
    ) as dag:
        _fill(dag, spec, "", [])
        for task in spec["tasks"]:
            operator = dag.get_task(task["name"])
            operator.set_upstream([dag.get_task(name) for name in set(task["after"])])
            if task["setup"]:
                operator.as_setup()
            if isinstance(task["teardown"], str):
                operator.as_teardown(setups=dag.get_task(task["teardown"]))
            elif task["teardown"]:
                operator.as_teardown()
    return dag


def _schedule(spec):
    schedule, is_interval = spec["schedule"], spec["timetable"] == "interval"
    if isinstance(schedule, list):
        return [af.Asset(uri) for uri in schedule]
    if spec["timetable"] is None:
        return schedule
    if isinstance(schedule, timedelta):
        return (interval.DeltaDataIntervalTimetable if is_interval else trigger.DeltaTriggerTimetable)(
            schedule
        )
    timetable = interval.CronDataIntervalTimetable if is_interval else trigger.CronTriggerTimetable
    return timetable(schedule, timezone=spec["zone"])


def _fill(dag, spec, prefix, arguments):
    """Adds the tasks and groups that stand directly in the group with that prefix."""
    tasks = {t["name"].removeprefix(prefix): t for t in spec["tasks"] if t["name"].startswith(prefix)}
    for name in dict.fromkeys(each.partition(".")[0] for each in tasks):
        inner = f"{prefix}{name}."
        if name in tasks:
            _add_task(dag, spec, name, tasks[name], arguments)
        elif (mapped := spec["mapped_groups"].get(prefix + name)) is not None:
            af.task_group(group_id=name)(_filler(dag, spec, inner)).expand(item=_items(dag, mapped))
        else:
            with af.TaskGroup(name):
                _fill(dag, spec, inner, arguments)


def _filler(dag, spec, prefix):
    def fill(item):
        _fill(dag, spec, prefix, [item])

    return fill


def _items(dag, mapped):
    return dag.get_task(mapped).output if isinstance(mapped, str) else [[n] for n in range(mapped)]


def _add_task(dag, spec, name, task, arguments):
    is_mapped_over = task["name"] in [*spec["mapped_groups"].values(), *(t["mapped"] for t in spec["tasks"])]
    result = _items(dag, task["items"]) if is_mapped_over else task["follow"]
    python = {"python_callable": body, "op_kwargs": {"usual_result": result}}
    operator, options = {
        "python": (af.PythonOperator, python),
        "branch": (af.BranchPythonOperator, python),
        "empty": (af.EmptyOperator, {}),
        "marker": (af.ExternalTaskMarker, {}),
        "sensor": (af.ExternalTaskSensor, {"pre_execute": work, "poke_interval": 1, "timeout": 300}),
        "trigger": (af.TriggerDagRunOperator, {"pre_execute": work, "poke_interval": 1}),
    }[task["kind"]]
    options = {
        "task_id": name,
        "outlets": [af.Asset(uri) for uri in task["outlets"]],
        **options,
        **task["options"],
    }
    if task["mapped"] is not None:
        operator.partial(**options).expand(op_args=_items(dag, task["mapped"]))
    elif arguments and "python_callable" in options:
        operator(op_args=arguments, **options)
    else:
        operator(**options)
