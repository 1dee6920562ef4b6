"""The log file of a recorded try, in the place and the format that each Airflow reads."""

import json
from datetime import datetime

from bot.sandbox.airflow.past import PastTask
from bot.sandbox.airflow.server import AirflowServer

FAILED = "Task failed with exception"


def write_logs(server: AirflowServer, dag_id: str, run_id: str, task: PastTask, at: datetime) -> None:
    folder = server.home / "logs" / f"dag_id={dag_id}" / f"run_id={run_id}" / f"task_id={task.task_id}"
    if task.map_index >= 0:
        folder /= f"map_index={task.map_index}"
    log = _text if server.major == 2 else _records
    for number, state in enumerate(task.tries, 1):
        error = task.error if state in {"failed", "up_for_retry"} else None
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"attempt={number}.log").write_text(log(at, f"Working on {task.task_id}", error), "utf-8")


def _text(at: datetime, message: str, error: str | None) -> str:
    stamp = f"[{at:%Y-%m-%dT%H:%M:%S.000%z}]"
    lines = [f"{stamp} {{logging_mixin.py:190}} INFO - {message}"]
    if error:
        lines += [
            f"{stamp} {{taskinstance.py:3337}} ERROR - {FAILED}",
            "Traceback (most recent call last):",
            '  File "recorded.py", line 1, in body',
            f"RuntimeError: {error}",
        ]
    return "".join(f"{line}\n" for line in lines)


def _records(at: datetime, message: str, error: str | None) -> str:
    records: list[dict[str, object]] = [{"level": "info", "event": message, "logger": "task.stdout"}]
    if error:
        frames = [{"filename": "recorded.py", "lineno": 1, "name": "body"}]
        detail = {"exc_type": "RuntimeError", "exc_value": error, "is_cause": False, "frames": frames}
        records.append({"level": "error", "event": FAILED, "logger": "task", "error_detail": [detail]})
    return "".join(f"{json.dumps({'timestamp': at.isoformat()} | record)}\n" for record in records)
