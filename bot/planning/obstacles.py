"""What keeps a run or a task from starting, apart from the tasks before it."""

from collections.abc import Sequence
from datetime import datetime

from bot.model.dag import Backfill, Run, State, Task, label
from bot.model.names import counted, some
from bot.model.plan import Concern, Fate
from bot.model.request import Offer, Request, Verb
from bot.planning.scheduler.forecast import Obstacle, stands
from bot.planning.scheduler.view import RunView
from bot.planning.subject import Draft, Subject

COMPANION_HINT = (
    "To let the bot do it, copy config/rerun_bot_companion.py from the bot's source into "
    "Airflow's DAG folder, or unpause that DAG if it is there."
)


def obstacle_at(draft: Draft, date: datetime) -> Obstacle:
    """For the run of this date, given what the draft already does to the run before."""
    subject = draft.subject
    previous = subject.previous.get(date)
    before = draft.planned.get(previous.run.date) if previous else None
    mended = {task.key for task in before.tasks if task.fate is not Fate.BLOCKED} if before else set()

    def obstacle(task: Task) -> str | None:
        end = min(task.end_date or date, subject.dag.end_date or date)
        if date > end:
            return f"{draft.date(date)} is after the end date of {task.task_id}"
        if previous is None or not task.depends_on_past:
            return None
        awaited = [task.task_id, *(subject.graph.children[task.task_id] if task.wait_for_downstream else ())]
        for row in (row for name in awaited for row in previous.of(name).values()):
            if row.state not in {State.SUCCESS, State.SKIPPED, State.REMOVED} and row.key not in mended:
                when = draft.date(previous.run.date)
                return (
                    f"{task.task_id} depends on the past, and {label(row.key)} of {when} {stands(row.state)}"
                )
        return None

    return obstacle


def needs_companion(subject: Subject, view: RunView) -> bool:
    return view.run.run_type == "backfill" and not subject.abilities.restarts_backfill_runs


def can_restart(draft: Draft, view: RunView) -> bool:
    """If not, a clear would wipe the run's states for nothing; the draft is told why."""
    subject, run = draft.subject, view.run
    about = [draft.date(run.date)]
    if needs_companion(subject, view) and view.is_active:
        draft.say(Concern.LEFT_OUT, "Left out {}: a backfill is still at work on [it|them].", about=about)
        return False
    if needs_companion(subject, view) and not subject.has_companion:
        first = next(each for each in subject.views if needs_companion(subject, each)).run.date.isoformat()
        line = f"airflow dags backfill -s {first} -e {first} --rerun-failed-tasks {run.dag_id}"
        text = "Left out {}: Airflow 2 never restarts a run that its CLI backfilled."
        draft.say(
            Concern.LEFT_OUT, f"{text} For each date, this works: {line}. {COMPANION_HINT}", about=about
        )
        return False
    if hold := held_by_backfill(run, subject.backfills):
        text = f"Left out {{}}: [it|they] will not start, because {hold}"
        draft.say(Concern.WILL_NOT_START, text, about=about)
        return False
    if hold := held_by_backfill(run, [each for each in subject.backfills if each.is_paused]):
        draft.say(Concern.WILL_NOT_START, f"May not start on {{}}, because {hold}", about=about)
    return True


def held_by_backfill(run: Run, backfills: Sequence[Backfill]) -> str | None:
    """A run does not name its backfill, so it is held for sure only if all over its date are."""
    covering = [each for each in backfills if each.first <= run.date <= each.last]
    if run.run_type != "backfill" or not covering or not all(each.is_paused for each in covering):
        return None
    if covering[-1].is_completed:
        way_out = "In Airflow, mark the run failed, then backfill it again with failed runs reprocessed."
        return f"backfill {covering[-1].id} was cancelled. {way_out}"
    return f"backfill {covering[-1].id} is paused. Unpause it in Airflow."


def say_what_holds_the_dag(draft: Draft) -> None:
    subject, dag = draft.subject, draft.subject.dag
    runs = [run for step in draft.steps for run in step.runs]
    if dag.is_paused and any(task.may_run or run.run_id is None for run in runs for task in run.tasks):
        unpause = Offer(f"Unpause {dag.dag_id}", about_dag(subject, Verb.UNPAUSE))
        text = f"Will not start because {dag.dag_id} is paused. Nothing is written until someone unpauses it."
        draft.say(Concern.WILL_NOT_START, text, unpause)
    ours = {run.run_id for run in runs}
    running = [run for run in subject.active if run.state is State.RUNNING and run.run_type != "backfill"]
    if runs and len(others := [run for run in running if run.run_id not in ours]) >= dag.max_active_runs:
        draft.say(
            Concern.WILL_NOT_START,
            f"Will not start yet because {dag.dag_id} allows "
            f"{counted(dag.max_active_runs, 'run')} at a time, "
            f"and is busy with {some(draft.date(run.date) for run in others)}.",
        )
    for run in running:
        if run.run_id in ours and dag.run_timeout and run.started:
            minutes = max(0, int((run.started + dag.run_timeout - subject.now).total_seconds() // 60))
            text = f"The run of {draft.date(run.date)} times out in {minutes} min."
            draft.say(Concern.WILL_NOT_START, f"{text} Only a rerun after it has ended resets that clock.")
    if future := [draft.date(run.date) for run in runs if run.date > subject.now]:
        draft.say(
            Concern.WILL_NOT_START,
            "Will not start before [its date comes|their dates come]: {}.",
            about=future,
        )


def about_dag(subject: Subject, verb: Verb) -> Request:
    return Request(verb, subject.dag.dag_id, env=subject.request.env)
