"""The bodies that run are those that the card said would run, for random DAGs, histories and commands.

RERUN_BOT_TEST_SEEDS=0..199 (or 3,17) chooses the cases; with `-s`, what they covered is printed.
"""

import os
from collections import Counter
from itertools import cycle

from bot.model.case import Person, StepState
from bot.model.dag import label
from bot.model.plan import Effect, Fate
from bot.model.request import Refusal
from tests.support.airflow import DAGS_IN_A_FILE
from tests.support.core import said
from tests.support.random_cases import DAY, random_case, record_choices

BYSTANDER = "2024-06-01"


def test_the_bodies_that_run_are_those_on_the_card(airflow, core):
    seeds, covered, differences = _seeds(), Counter(), []
    for first in range(0, len(seeds), DAGS_IN_A_FILE):
        batch = seeds[first : first + DAGS_IN_A_FILE]
        cases = [random_case(seed, airflow.unique(f"seed{seed}"), airflow.version) for seed in batch]
        started = []
        for case, dag in zip(cases, _deployed(airflow, cases), strict=True):
            before = dag.snapshot()
            if asked := _first_plan(core, case, covered):
                started.append((case, dag, before, asked[0], core.approve(asked[1])))
        for case, dag, before, command, card in started:
            card = core.wait(card, seconds=600)
            dag.wait_until_idle()
            covered.update(["approved", case.verb, *case.features, *_options(command)])
            covered.update(f"fate {task.fate}" for _, _, task in card.plan.tasks())
            if found := [*_against_ledger(card, dag), *_against_rows(card, dag, before)]:
                differences.append(f"{command}\n{case}\n{said(card)}\n{dag.states()}\n" + "\n".join(found))
                print(differences[-1], flush=True)
        airflow.remove_dags()
        print(sorted(covered.items()), flush=True)
    assert not differences, "\n\n".join(differences)
    assert covered["approved"] >= 0.9 * len(seeds)


def _seeds():
    spans = (part.partition("..") for part in os.environ.get("RERUN_BOT_TEST_SEEDS", "0..10").split(","))
    return [seed for first, _, last in spans for seed in range(int(first), int(last or first) + 1)]


def _deployed(airflow, cases):
    dags = airflow.add_dags(*(case.then for case in cases))
    for case, dag in zip(cases, dags, strict=True):
        dag.seed(
            f"{BYSTANDER}..{DAY}", case.states, run_state=None if all(case.states.values()) else "failed"
        )
        record_choices(dag, case.states)
    for case, dag in zip(cases, dags, strict=True):
        dag.spec = case.now
    dags[0].change()
    return dags


def _first_plan(core, case, covered):
    person = Person(f"U{case.seed}", "requester")  # each has their own allowance of commands
    states = ["success", "skipped", "success", "failed"]
    for words, state in zip(case.commands, cycle(states[case.seed % 4 :] + states), strict=False):
        command = f"{case.verb} {state if case.verb == 'mark' else ''} {case.now.dag_id} {words}"
        try:
            card = core.ask(command, person)
        except Refusal:
            covered["refused commands"] += 1
            continue
        if card.plan.steps:
            return command, card
        covered["empty plans"] += 1
    return None


def _options(command):
    return [word for word in command.split() if word.startswith("-")] + ["an index"] * ("[" in command)


def _on_card(card, dag):
    """By run and name. An unexpanded mapped task stands for all its indexes."""
    labels = list(dag.runs())
    for_now = [each for each in labels if each not in {BYSTANDER, DAY}]
    return {
        (dag.label(run.date) if run.run_id or run.tick else for_now[0], label(task.key)): task
        for _, run, task in card.plan.tasks()
    }


def _whole(instance):
    return instance[0], instance[1].partition("[")[0]


def _against_ledger(card, dag):
    tasks, ran = _on_card(card, dag), Counter(dag.ran())
    for instance, times in ran.items():
        task = tasks.get(instance) or tasks.get(_whole(instance))
        if times > 1 or not (task and task.may_run):
            yield f"{instance} ran {times} times, and the card had {task}"
    have_run = {*ran, *map(_whole, ran)}
    yield from (
        f"{each} did not run" for each in tasks if tasks[each].fate is Fate.RUNS and each not in have_run
    )
    endings = [ending for progress in card.progress for ending in progress.endings]
    yield from (f"a surprise was reported: {each}" for each in endings if not each.is_listed)
    reported = sorted(label((each.task_id, each.map_index)) for each in endings if each.has_run)
    if reported != sorted(name for _, name in ran):
        yield f"the outcome says that {reported} ran"
    is_blocked = any(task.fate in {Fate.BLOCKED, Fate.MAYBE} for task in tasks.values())
    for progress in card.progress:
        if progress.state is not StepState.SUCCEEDED and not (
            is_blocked and progress.state is StepState.FAILED
        ):
            yield f"a step ended {progress.state}: {progress.cause}"


def _against_rows(card, dag, before):
    tasks, after = _on_card(card, dag), dag.snapshot()
    if after["paused"] or after["runs"][BYSTANDER] != before["runs"][BYSTANDER]:
        yield "the DAG was left paused, or another run was touched"
    for instance, row in after["tasks"].items():
        task, old = tasks.get(instance) or tasks.get(_whole(instance)), before["tasks"].get(instance)
        if task and task.effect in {Effect.MARK, Effect.PLACEHOLDER} and row["state"] != task.becomes:
            yield f"{instance} was to be marked {task.becomes}, and is {row['state']}"
        if task or not old or (old["state"], old["try_number"]) == (row["state"], row["try_number"]):
            continue
        is_gone = row["task_id"] not in dag.spec.tasks and row["state"] == "removed"
        is_passed_over = old["state"] is None and row["state"] in {"skipped", "upstream_failed"}
        was_announced = row["state"] == "skipped" and "chooses again" in said(card)
        if instance[0] == BYSTANDER or not (is_gone or is_passed_over or was_announced):
            yield f"{instance} went from {old['state']} to {row['state']}"
