"""The body of every sandbox task: it writes to the ledger, and obeys the orders left for its DAG.

`bot.sandbox.airflow.ledger` reads the one and writes the other.
"""

import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path

HOME = Path(os.environ["AIRFLOW_HOME"])


def work(context):
    instance, run = context["ti"], context["dag_run"]
    line = {
        "dag_id": instance.dag_id,
        "run_id": run.run_id,
        "logical_date": _text(run.logical_date),
        "interval_start": _text(run.data_interval_start),
        "interval_end": _text(run.data_interval_end),
        "task_id": instance.task_id,
        "map_index": instance.map_index,
        "try_number": instance.try_number,
        "conf": run.conf or {},
        "start": _text(datetime.now(UTC)),
    }
    _append("started.jsonl", line)
    try:
        return _obey(line)
    finally:
        _append("ledger.jsonl", line | {"end": _text(datetime.now(UTC))})


def body(*_mapped_item, usual_result=None, **context):
    result = work(context)
    return usual_result if result is None else result


def _obey(line):
    print(f"Working on {line['task_id']} for {line['logical_date']}")
    while _orders(line).get("block"):
        time.sleep(0.2)
    orders = _orders(line)
    if "say" in orders:
        print(orders["say"])
    time.sleep(orders.get("sleep", 0))
    if orders.get("fail"):
        raise RuntimeError(orders["fail"])
    return orders.get("result")


def _orders(line):
    """Later orders override earlier ones."""
    file = HOME / "orders" / f"{line['dag_id']}.json"
    found = {}
    for order in json.loads(file.read_text()) if file.exists() else []:
        if all(line[key] == value for key, value in order["where"].items()):
            found |= order["do"]
    return found


def _text(instant):
    return instant and datetime.fromisoformat(instant.isoformat()).astimezone(UTC).isoformat()


def _append(name, line):
    with (HOME / name).open("ab", buffering=0) as file:  # one write, so that lines never interleave
        file.write(f"{json.dumps(line, default=str)}\n".encode())
