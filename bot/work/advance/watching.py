"""Watching the steps that were sent until their tasks have ended."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bot.airflow.api import Airflow
from bot.airflow.errors import AirflowError
from bot.model.case import Ending, Progress, StepState
from bot.model.dag import ENDED, FAILED, UNFINISHED, Run, State, TaskInstance
from bot.model.journal import Evidence
from bot.model.plan import Effect, Kind
from bot.planning.progress.outcome import Listing, judged
from bot.planning.progress.recognise import was_cleared
from bot.work.advance import companion
from bot.work.advance.job import Job

# These only need time.
AT_WORK = frozenset({State.RUNNING, State.DEFERRED, State.UP_FOR_RETRY, State.UP_FOR_RESCHEDULE})


@dataclass
class Watch:
    """What the loop remembers about a sent step. Forgetting it costs only a few reads."""

    dag_id: str
    listing: Listing
    evidence: Evidence
    run_ids: list[str]
    pending: list[TaskInstance] = field(default_factory=list)

    @classmethod
    def of(cls, job: Job, evidence: Evidence) -> "Watch":
        run = job.step.runs[0]
        run_ids = [job.own_run_id] if job.step.kind is Kind.TRIGGER else [run.run_id] if run.run_id else []
        return cls(job.step.dag_id, Listing(run, evidence), evidence, run_ids)

    @property
    def awaited(self) -> list[TaskInstance]:
        """In a run that we reopened, all that happens is our doing, so all of it is waited for."""
        return [row for row in self.pending if not self.evidence.run_was_active or self.listing.of(row.key)]

    def tasks_ended(self) -> int:
        tasks = [task for task in self.listing.tasks.values() if task.effect is not Effect.PLACEHOLDER]
        waiting = {(row.run_id, task.key) for row in self.pending if (task := self.listing.of(row.key))}
        return max(0, len(tasks) * len(self.run_ids) - len(waiting))


def poll(airflow: Airflow, watches: Collection[Watch]) -> bool:
    """One call, however many steps and tasks there are. Whether anything has moved."""
    run_ids = {run_id for watch in watches for run_id in watch.run_ids}
    rows = defaultdict(list)
    for row in airflow.task_instances({watch.dag_id for watch in watches}, run_ids, states=UNFINISHED):
        rows[row.dag_id, row.run_id].append(row)
    has_moved = False
    for watch in watches:
        pending = [row for run_id in watch.run_ids for row in rows[watch.dag_id, run_id]]
        has_moved |= set(pending) != set(watch.pending)
        watch.pending = pending
    return has_moved


def conclusions(
    jobs: Mapping[int, Job], watches: Mapping[int, Watch], *, is_still: bool
) -> dict[int, Progress]:
    """The ends that have come, by step. `is_still`: nothing has moved for a while, so look closer."""
    found: dict[int, Progress | None] = {}
    over: dict[str, dict[int, list[Run]]] = defaultdict(dict)
    for number, job in jobs.items():
        watch = watches[number]
        looks_closer = is_still and not any(row.state in AT_WORK for row in watch.awaited)
        if job.step.kind is Kind.COMPANION:
            found[number] = _of_companion(job, watch)
        elif looks_closer or not watch.awaited:
            runs = job.runs()
            if len(runs) < len(job.step.runs):
                found[number] = Progress(StepState.FAILED, "A run is gone, or Airflow did not create it.")
            elif _have_ended(runs) or (not watch.awaited and (looks_closer or watch.pending)):
                over[watch.dag_id][number] = runs
    for steps in over.values():
        rows = _rows_of(jobs[next(iter(steps))], [run for runs in steps.values() for run in runs])
        for number, runs in steps.items():
            progress = _ended(jobs[number], watches[number], runs, rows)
            is_at_work = any(each.state in UNFINISHED - {State.NONE} for each in progress.endings)
            # A run that is still open may yet get the rows of its new tasks.
            is_incomplete = not _have_ended(runs) and progress.state is StepState.FAILED and progress.cause
            found[number] = None if is_at_work or is_incomplete else progress
    return {number: progress for number, progress in found.items() if progress}


def _have_ended(runs: Sequence[Run]) -> bool:
    return all(run.state in ENDED for run in runs)


def _of_companion(job: Job, watch: Watch) -> Progress | None:
    """Airflow 2's backfill reports neither its own result nor the run's truly, so only the tasks count."""
    own = companion.own_run(job)
    if own is not None and own.state not in ENDED:
        return None
    runs = job.runs()
    if not runs:
        return Progress(StepState.FAILED, f"{companion.COMPANION} made no run. Its log says why.")
    progress = ended(job, watch, runs)
    if progress.state is StepState.FAILED and progress.cause:
        return replace(progress, cause=f"{progress.cause} The log of {companion.COMPANION} says why.")
    failed = job.airflow.task_instances([watch.dag_id], [runs[0].run_id], states=FAILED)
    if progress.state is StepState.SUCCEEDED and failed and runs[0].state is State.SUCCESS:
        cause = (
            f"Airflow now shows the run as a success, although {failed[0].task_id} is "
            f"{failed[0].state.words}."
        )
        return Progress(progress.state, cause, progress.tasks_ended, progress.endings)
    return progress


def ended(job: Job, watch: Watch, runs: Sequence[Run]) -> Progress:
    return _ended(job, watch, runs, _rows_of(job, runs))


def _rows_of(job: Job, runs: Sequence[Run]) -> Mapping[str, list[TaskInstance]]:
    """By run. Read them after the runs, so that they are never the older of the two."""
    by_run: dict[str, list[TaskInstance]] = {run.run_id: [] for run in runs}
    for row in job.airflow.task_instances([job.step.dag_id], by_run):
        by_run[row.run_id].append(row)
    return by_run


def _ended(job: Job, watch: Watch, runs: Sequence[Run], by_run: Mapping[str, list[TaskInstance]]) -> Progress:
    if job.step.kind is Kind.CLEAR and runs and _is_untouched(job, watch, runs[0], by_run[runs[0].run_id]):
        return Progress(StepState.FAILED, "Airflow accepted the clear, but cleared nothing, so nothing ran.")
    endings: list[Ending] = []
    for run, planned in zip(runs, job.step.runs, strict=False):
        endings += watch.listing.endings(run, planned.date, by_run[run.run_id])
    state, cause = judged(watch.listing, endings, runs)
    if state is StepState.SUCCEEDED and not any(
        row.state in FAILED for run in runs for row in by_run[run.run_id]
    ):
        cause = None  # only Airflow 2's stale state of a backfilled run is failed
    return Progress(state, cause, job.step.task_count, tuple(endings))


def _is_untouched(job: Job, watch: Watch, run: Run, rows: Sequence[TaskInstance]) -> bool:
    """Then the states are still the previous try's, and are no result."""
    cleared = {task.key for task in job.step.runs[0].tasks if task.is_cleared}
    targets = [row for row in rows if row.key in cleared]
    is_reopened = run.started != watch.evidence.run_started
    has_ended = run.state in ENDED and not is_reopened
    return (
        has_ended
        and bool(targets)
        and was_cleared(watch.evidence, targets, is_reopened, job.case.id) is False
    )


def first_error(job: Job, progress: Progress) -> str | None:
    for each in progress.endings:
        if each.state is State.FAILED and each.has_run:
            row = TaskInstance(job.step.dag_id, each.run_id, each.task_id, each.map_index, each.state)
            with suppress(AirflowError):  # the outcome must not wait for a log
                return job.airflow.log(row, each.try_number, 1).error
            break
    return None
