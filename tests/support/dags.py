"""A test's handle on one DAG in a real Airflow.

Runs are named by label: the logical date in the DAG's zone, as "2024-06-01" or, away from midnight,
"2024-06-01T02:00"; or the run id, if there is no logical date. Tasks are named "load" or "load[2]".
"""

import secrets
from dataclasses import replace
from datetime import UTC, datetime

import pendulum

from bot.sandbox.airflow.history import TASK_TIME, record
from bot.sandbox.airflow.ledger import executions, give_order, task_name
from bot.sandbox.airflow.past import PastRun
from bot.sandbox.airflow.process import wait_for
from tests.support.seeding import ending, past_tasks


def deploy(server, file, specs):
    # Airflow reads only files that hold the words "airflow" and "dag".
    lines = ["# An Airflow DAG", "import datetime", "from dag_from_spec import build"]
    lines += [f"dag_{number} = build({spec.as_data()!r})" for number, spec in enumerate(specs)]
    server.deploy({file: "\n".join(lines)}, [spec.dag_id for spec in specs])


class DagHandle:
    def __init__(self, server, spec, file, neighbours):
        self.server, self.spec, self.id, self.file = server, spec, spec.dag_id, file
        self._neighbours = neighbours  # every handle of that file

    def __str__(self):
        return self.id

    def change(self, *parts, **options):
        """Deploys again. Tasks, if any are given, replace all the old ones."""
        self.spec = replace(self.spec, parts=parts or self.spec.parts, **options)
        deploy(self.server, self.file, [each.spec for each in self._neighbours])

    def set_paused(self, paused=True):
        self.server.set_paused([self.id], paused)

    @property
    def is_paused(self):
        return self._select("dag")[0]["is_paused"]

    def seed(
        self,
        when,
        states="success",
        *,
        run_type=None,
        run_state=None,
        run_id=None,
        conf=None,
        ended=None,
        earlier=None,
        error="The task failed",
    ):
        """Makes finished runs without running any body, and returns their ids.

        `states` is one state for all tasks; or a dict by task, in which the rest follow from their
        upstream; or a function from the logical date to either. `ended` is the wall-clock end, by default
        just after the interval's. `earlier` gives a task's earlier tries: {"load": ["failed"]}.
        """
        runs = []
        for date in self.spec.dates(when):
            end_date = self.spec.end_date
            assert not (date and end_date and date > end_date), f"{date} is after the DAG's `end`"
            tasks = past_tasks(self.spec, states(date) if callable(states) else states, earlier or {}, error)
            interval = self.spec.interval(date, self.server.major)
            took = TASK_TIME * len(tasks)
            latest = datetime.now(UTC) - took
            due = min(interval[1], latest) if interval else latest
            started = self.spec.instant(ended) - took if ended else due
            kind = run_type or ("scheduled" if date and self.spec.has_ticks else "manual")
            state = run_state or ending(self.spec, tasks)
            runs.append(PastRun(date, interval, _utc(started), state, tasks, kind, run_id, conf or {}))
        assert runs, f"{self.id} has no tick in {when}"
        record(self.server, self.id, runs)
        if self._select("dag")[0]["next_dagrun"]:
            self.change()  # a parse moves the next run past the new history
        return [run.run_id for run in runs]

    def trigger(self, when=None, conf=None):
        """Starts a real manual run, and returns its id."""
        run_id = f"test_{secrets.token_hex(4)}"
        date = {"logical_date": when and self.spec.instant(when).isoformat()}
        body = {"dag_run_id": run_id, "conf": conf or {}} | (date if when or self.server.major == 3 else {})
        self.server.rest("POST", f"/dags/{self.id}/dagRuns", body)
        return run_id

    def clear(self, label, *task_ids):
        """Clears tasks of one run (by default all), as a colleague would in Airflow."""
        body = {"dry_run": False, "only_failed": False, "reset_dag_runs": True}
        body |= {"dag_run_id": self.runs()[label]["run_id"], "task_ids": task_ids or list(self.spec.tasks)}
        self.server.rest("POST", f"/dags/{self.id}/clearTaskInstances", body)

    # Orders for the bodies. Each holds for one task or all, and in the runs `on` some dates or in all.

    def fail(self, task=None, on=None, *, message="The task failed", try_number=None):
        self._order(task, on, {"fail": message}, try_number)

    def succeed(self, task=None, on=None):
        self._order(task, on, {"fail": None})

    def sleep(self, seconds, task=None, on=None):
        self._order(task, on, {"sleep": seconds})

    def block(self, task=None, on=None):
        self._order(task, on, {"block": True})

    def release(self, task=None, on=None):
        self._order(task, on, {"block": False})

    def say(self, text, task=None, on=None):
        self._order(task, on, {"say": text})

    def return_items(self, count, task, on=None):
        self._order(task, on, {"result": [[n] for n in range(count)]})

    def follow(self, names, task, on=None):
        self._order(task, on, {"result": names})

    def executions(self):
        """Each body that has started, earliest first."""
        return executions(self.server, self.id)

    def ran(self):
        """(label, task) for each body that has started, sorted, with repeats."""
        return sorted((self.label(each.logical_date, each.run_id), each.name) for each in self.executions())

    def runs(self):
        """Each run's row by label, oldest first."""
        rows = self._select("dag_run")
        for row in rows:
            row.setdefault("logical_date", row.get("execution_date"))
        return dict(sorted((self.label(row["logical_date"], row["run_id"]), row) for row in rows))

    def run_states(self):
        return {label: row["state"] for label, row in self.runs().items()}

    def states(self):
        """{label: {task: state}}"""
        instances = self._instances()
        labels = {row["run_id"]: label for label, row in self.runs().items()}
        states = {label: {} for label in labels.values()}
        for row in instances:
            states[labels[row["run_id"]]][task_name(row["task_id"], row["map_index"])] = row["state"]
        return states

    def snapshot(self):
        """Compares equal to an earlier one unless a run, task, note, backfill or the pause has changed."""
        runs = "FROM dag_run_note n JOIN dag_run r ON r.id = n.dag_run_id"
        tasks = "FROM task_instance_note n"
        if self.server.major == 3:
            tasks += " JOIN task_instance t ON t.id = n.ti_id"
        if self.server.is_at_least("3.4"):
            tasks += " AND t.working_set"
        notes = " UNION ALL ".join(
            f"SELECT content {source} WHERE dag_id = %(id)s" for source in (runs, tasks)
        )
        runs = self.runs()
        labels = {row["run_id"]: label for label, row in runs.items()}
        return {
            "paused": self.is_paused,
            "runs": runs,
            "tasks": {
                (labels.get(row["run_id"]), task_name(row["task_id"], row["map_index"])): row
                for row in self._instances()
            },
            "notes": sorted(row["content"] or "" for row in self.server.sql(notes, {"id": self.id})),
            "backfills": sorted(row["id"] for row in self._select("backfill"))
            if self.server.major == 3
            else [],
        }

    def wait_until_idle(self, seconds=120):
        """Until no run is queued or running, and no task is either."""
        query = """SELECT 1 FROM dag_run WHERE dag_id = %(id)s AND state IN ('queued', 'running')
                   UNION
                   SELECT 1 FROM task_instance WHERE dag_id = %(id)s AND state IN ('queued', 'running')"""
        self._wait("to be idle", lambda: not self.server.sql(query, {"id": self.id}), seconds)

    def wait_until_started(self, task, label=None, seconds=120):
        """Until that body has started, which a blocked one does too."""

        def has_started():
            return any(name == task and label in {None, run} for run, name in self.ran())

        self._wait(f"to start {task}", has_started, seconds)

    def label(self, logical_date, run_id=None):
        if logical_date is None:
            return run_id
        local = pendulum.instance(logical_date).in_tz(self.spec.zone)
        text = local.naive().isoformat().removesuffix(":00").removesuffix("T00:00")
        return f"{text} (again)" if local.fold and local.subtract(hours=1).hour == local.hour else text

    def _wait(self, what, is_done, seconds):
        try:
            wait_for(f"{self.id} {what}", is_done, seconds)
        except Exception as error:
            error.add_note(f"Runs: {self.run_states()}\nTasks: {self.states()}")
            raise

    def _select(self, table):
        return self.server.sql(f"SELECT * FROM {table} WHERE dag_id = %s", [self.id])

    def _instances(self):
        """Airflow 3.4 keeps earlier tries in the same table, and has another name for the map index."""
        rows = [row for row in self._select("task_instance") if row.get("working_set", True)]
        return [{"map_index": row.get("region_index")} | row for row in rows]

    def _order(self, task, on, do, try_number=None):
        where = {"try_number": try_number} if try_number else {}
        if task:
            name, _, index = task.removesuffix("]").partition("[")
            assert name in self.spec.tasks, f"{self.id} has no task {name}"
            where |= {"task_id": name} | ({"map_index": int(index)} if index else {})
        for date in self.spec.dates(on):
            run = {"logical_date": _utc(date).isoformat()} if date else {}
            give_order(self.server, self.id, where | run, do)


def _utc(instant):
    return datetime.fromisoformat(instant.isoformat()).astimezone(UTC)
