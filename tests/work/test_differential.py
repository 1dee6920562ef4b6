"""A pasted `airflow tasks clear` selects what Airflow 2's own does, but for the documented differences."""

import json
import shlex
import subprocess
from pathlib import Path
from random import Random

import pytest

from bot.model.case import Person
from bot.model.plan import Effect
from tests.support.random_cases import random_case, random_states
from tests.support.spec import task

pytestmark = pytest.mark.airflow(major=2)

DAYS = ["2024-06-01", "2024-06-02", "2024-06-03"]
SCRIPT = Path(__file__).parents[1] / "support" / "clear_by_cli.py"


@pytest.fixture
def by_cli(airflow, tmp_path):
    def ask(lines):
        server, file = airflow.server, tmp_path / "lines.json"
        folder = {dag.id: str(server.dags_folder / dag.file) for dag in airflow.dags}
        file.write_text(json.dumps([[*line, "--subdir", folder[line[0]]] for line in lines]))
        subprocess.run([server.programs / "python", "-P", SCRIPT, file], env=server.environment, check=True)
        return [set(map(tuple, found)) for found in json.loads(file.read_text())]

    return ask


def by_bot(core, line, person="U0"):
    """The instances asked for, and those that come with them."""
    plan = core.ask(shlex.join(["airflow", "tasks", "clear", *line]), Person(person, "requester")).plan
    tasks = [(task, (run.run_id, *task.key)) for _, run, task in plan.tasks()]
    asked = {key for task, key in tasks if task.effect is Effect.RERUN}
    return asked, {key for task, key in tasks if task.role in {"setup", "teardown"}}


def test_the_same_flags_select_the_same_tasks(airflow, core, by_cli):
    random = Random(1)
    specs = [
        random_case(seed, airflow.unique(f"seed{seed}"), airflow.version, "clear").now for seed in range(12)
    ]
    lines = []
    for dag in airflow.add_dags(*specs):
        dag.seed(DAYS, lambda _, spec=dag.spec: random_states(random, spec), run_state="failed")
        lines += [_random_line(random, dag) for _ in range(7)]
    answers = by_cli(lines)
    assert sum(map(bool, answers)) > 0.8 * len(lines)
    for number, (line, theirs) in enumerate(zip(lines, answers, strict=True)):
        asked, brought = by_bot(core, line, f"U{number}")
        assert asked <= theirs <= asked | brought, line


def _random_line(random, dag):
    names, (first, last) = list(dag.spec.tasks), sorted(random.choices(DAYS, k=2))
    line = [dag.id, *random.choice([["-s", first], ["-e", last], ["-s", first, "-e", last]])]
    if random.random() < 0.8:
        name, other = random.sample(names, 2) if len(names) > 1 else names * 2
        line += ["-t", random.choice([name, f"^{name}$", f"^({name}|{other})$", f"{name[-1]}$"])]
    return line + [flag for flag in ("-u", "-d", "-f") if random.random() < 0.35]


@pytest.mark.airflow(since="2.7")
def test_the_documented_differences_are_real(airflow, start_core, by_cli):
    child, core = airflow.unique("child"), start_core(timezone="UTC")
    marker = task("mark", kind="marker", external_dag_id=child, external_task_id="far")
    hourly, cluster, parent, _, busy = dags = airflow.add_dags(
        airflow.spec("a", schedule="0 0,12 * * *"),
        airflow.spec("up >> work >> down", task("up", setup=True), task("down", teardown="up")),
        airflow.spec(marker),
        airflow.spec("far", dag_id=child),
        airflow.spec("done", "going", paused=True),
    )
    for dag in dags:
        dag.seed(DAYS[0], {"work": "failed"} if dag is cluster else "success")
    airflow.sql(
        "UPDATE task_instance SET state = 'up_for_retry' WHERE dag_id = %s AND task_id = 'going'", [busy.id]
    )
    day = ["-s", DAYS[0], "-e", DAYS[0]]
    lines = [[hourly.id, *day], [cluster.id, *day, "-f"], [parent.id, *day], [busy.id, *day]]
    *theirs, undated = ([name for _, name, _ in sorted(found)] for found in by_cli([*lines, [hourly.id]]))
    ours = [sorted(name for _, name, _ in set().union(*by_bot(core, line))) for line in lines]
    assert list(zip(theirs, ours, strict=True)) == [
        (["a"], ["a", "a"]),
        (["work"], ["down", "up", "work"]),
        (["far", "mark"], ["mark"]),
        (["done", "going"], ["done"]),
    ]
    assert undated == ["a", "a"]
    core.refusal(f"airflow tasks clear {hourly}")
