"""What task bodies really ran, and the orders that make a body fail, wait or return something."""

import json
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from bot.sandbox.airflow.server import AirflowServer, write_whole

INSTANTS = {"logical_date", "interval_start", "interval_end", "start", "end"}


@dataclass(frozen=True)
class Execution:
    dag_id: str
    run_id: str
    logical_date: datetime | None
    interval_start: datetime | None
    interval_end: datetime | None
    task_id: str
    map_index: int
    try_number: int
    conf: dict[str, Any]
    start: datetime
    end: datetime | None = None  # None while it runs, and for good if it was killed

    @property
    def name(self) -> str:
        return task_name(self.task_id, self.map_index)


def task_name(task_id: str, map_index: int) -> str:
    return task_id if map_index < 0 else f"{task_id}[{map_index}]"


def executions(server: AirflowServer, *dag_ids: str) -> list[Execution]:
    """Every body of those DAGs that has started, earliest first."""
    lines = [line for name in ("started.jsonl", "ledger.jsonl") for line in _lines(server.home / name)]
    latest = {
        (line["start"], line["dag_id"], line["run_id"], line["task_id"], line["map_index"]): line
        for line in lines
        if line["dag_id"] in dag_ids
    }
    return sorted(map(_execution, latest.values()), key=lambda each: each.start)


def give_order(server: AirflowServer, dag_id: str, where: dict[str, Any], do: dict[str, Any]) -> None:
    """`where` holds fields of a ledger line. `do` holds any of block, say, sleep, fail and result."""
    file = server.home / "orders" / f"{dag_id}.json"
    file.parent.mkdir(exist_ok=True)
    with FileLock(f"{file}.lock"):
        earlier = json.loads(file.read_text()) if file.exists() else []
        write_whole(file, json.dumps([*earlier, {"where": where, "do": do}]))


def _lines(file: Path) -> list[dict[str, Any]]:
    text = file.read_text() if file.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]  # the last may be half written


def _execution(line: dict[str, Any]) -> Execution:
    instants: dict[str, Any] = {key: datetime.fromisoformat(line[key]) for key in INSTANTS if line.get(key)}
    return Execution(**line | instants)
