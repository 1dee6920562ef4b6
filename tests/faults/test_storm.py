"""Two real replicas work through a storm of faults. The ledger and the proxy's record judge them.

RERUN_BOT_FAULTS is how many must strike, and RERUN_BOT_SEED chooses them.
"""

import json
import os
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from random import Random

import pytest

from bot.model.case import StepState
from bot.model.dag import label
from bot.model.plan import Kind
from bot.store.cases import Cases
from bot.store.database import Database
from tests.faults.storm import TIMEOUT, Storm
from tests.support.bot import plan_id
from tests.support.core import listed

DAYS = "2024-06-02..2024-06-04"
SHORT_SEED = 4  # in its one round a kill, a freeze, a restart and an outage all come early enough to strike
AROUND = "2024-06-01..2024-06-05"


@dataclass
class Errand:
    dag: object
    before: dict
    card: object
    case: object = None


def commands(airflow):
    """Each DAG has failures beside those asked for, which must stay as they are."""
    cleared, failing, marked, filled, triggered = airflow.add_dags(
        *(airflow.spec("load", "other") for _ in range(2)),
        airflow.spec("check >> load", "other"),
        airflow.spec("check >> load"),
        airflow.spec("load", schedule=None),
    )
    for dag in (cleared, failing):
        dag.seed(AROUND, "failed")
    failing.fail("load")
    marked.seed(AROUND, {"check": "failed", "other": "failed"})
    return {
        cleared: f"{cleared} {DAYS} --task load",
        failing: f"{failing} {DAYS} --task load",
        marked: f"mark success {marked} 2024-06-02..2024-06-03 --task check",
        filled: f"backfill {filled} 2024-06-02 --task load -i --tz UTC",
        triggered: f"trigger {triggered} 2024-06-02..2024-06-03 --tz UTC",
    }


def card_for(bot, command):
    """With so short a timeout, a busy machine can fail a preview."""
    answers = (bot.say(command) for _ in range(4))
    return next(each for each in answers if each.only_for is None)


def repeated_writes(errands, proxy):
    ran = Counter((each.dag.id, *body) for each in errands for body in each.dag.ran())
    sent = Counter(
        (each.method, each.path, json.dumps(each.body)) for each in proxy.writes if each.status < 500
    )
    return [what for what, count in (ran + sent).items() if count > 1]


def unlisted_writes(errands, proxy):
    found = []
    for errand in errands:
        dag, case = errand.dag, errand.case
        on_the_card = set(listed(case, lambda _: True))
        found += [(dag.id, "ran", each) for each in set(dag.ran()) - set(listed(case))]
        now = dag.snapshot()
        for part, allowed in [("tasks", on_the_card), ("runs", {day for day, _ in on_the_card})]:
            changed = {key for key, row in now[part].items() if row != errand.before[part].get(key)}
            found += [(dag.id, "changed", each) for each in changed - allowed]
        if now["paused"] and case.progress[0].state is not StepState.UNKNOWN:
            found.append((dag.id, "left paused"))
    approved = {
        (f"/api/v2/dags/{step.dag_id}/clearTaskInstances", run.run_id, task.key)
        for errand in errands
        for step, run, task in errand.case.plan.tasks()
        if step.kind is Kind.CLEAR
    }
    for write in proxy.writes:
        if write.path.endswith("/clearTaskInstances"):
            asked = {(write.path, write.body["dag_run_id"], tuple(key)) for key in write.body["task_ids"]}
            found += asked - approved
    return found


def lost_outcomes(errands):
    """An outcome that the ledger contradicts is as good as lost."""
    found = []
    for errand in errands:
        ran = set(errand.dag.ran())
        for step, progress in zip(errand.case.plan.steps, errand.case.progress, strict=True):
            days = {errand.dag.label(run.date) for run in step.runs}
            told = {
                (errand.dag.label(each.date), label((each.task_id, each.map_index)))
                for each in progress.endings
                if each.has_run
            }
            is_sent = progress.state in {StepState.SUCCEEDED, StepState.FAILED}
            is_true = told == {each for each in ran if each[0] in days} and bool(told) == is_sent
            if not is_true and progress.state is not StepState.UNKNOWN:
                found.append((errand.dag.id, days, progress))
    return found


def play_round(airflow, bot, storm):
    errands = [Errand(dag, dag.snapshot(), card_for(bot, text)) for dag, text in commands(airflow).items()]
    storm.arm()
    for errand in errands:
        storm.approve(errand.card)
    for errand in errands:
        bot.outcome(errand.card, timeout=400)  # fails if one never comes
    storm.calm()
    database = Database(bot.database)
    for errand in errands:
        errand.case = Cases(database, lambda: datetime.now(UTC)).get(plan_id(errand.card))
        if errand.case.plan.steps[0].kind is not Kind.BACKFILL:  # one that is unknown may stay held
            errand.dag.wait_until_idle()
    database.engine.dispose()
    return errands


@pytest.mark.airflow(since="3.3", before="3.4")
def test_no_write_is_repeated_or_unlisted_and_no_outcome_is_lost(
    airflow, proxy, postgres, postgres_server, start_bot, capsys
):
    seed, wanted = (
        int(os.environ.get("RERUN_BOT_SEED", SHORT_SEED)),
        int(os.environ.get("RERUN_BOT_FAULTS", 30)),
    )
    bot = start_bot(airflow, entry={"url": proxy.url, "timeout": TIMEOUT}, database=postgres, replicas=2)
    storm, errands = Storm(Random(seed), bot, proxy, postgres_server), []

    while storm.struck.total() < wanted:
        errands += play_round(airflow, bot, storm)
        steps = Counter(each.state.value for errand in errands for each in errand.case.progress)
        wrong = {
            "repeated writes": repeated_writes(errands, proxy),
            "unlisted writes": unlisted_writes(errands, proxy),
            "lost outcomes": lost_outcomes(errands),
        }
        with capsys.disabled():
            print(f"\nSeed {seed}: {storm.struck.total()} faults so far: {dict(storm.struck.most_common())}")
            print(f"{len(errands)} plans, {len(proxy.writes)} writes, {steps.total()} steps: {dict(steps)}")
            counts = ", ".join(f"{len(each)} {what}" for what, each in wrong.items())
            print(f"{counts}, {steps['unknown']} unknown", flush=True)
        assert not any(wrong.values()), wrong

    # A bot that gave everything up would pass the rest. Only a change of leader leaves room for doubt.
    takeovers = sum(storm.struck[name] for name in ("kill", "frozen process", "database restart"))
    assert steps["succeeded"] + steps["failed"] >= steps.total() - 3 * takeovers
