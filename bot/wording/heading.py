"""The top of a card: what the plan does, and to what."""

from bot.model.names import counted, some
from bot.model.plan import Effect, Kind, Plan
from bot.model.request import Request, Verb
from bot.wording.parts import Small, clip, dotted
from bot.wording.times import days, length

# To do, doing, done.
VERBS = {
    Verb.CLEAR: ("Rerun", "Rerunning", "Reran"),
    Verb.BACKFILL: ("Backfill", "Backfilling", "Backfilled"),
    Verb.MARK: ("Mark", "Marking", "Marked"),
    Verb.TRIGGER: ("Trigger", "Triggering", "Triggered"),
    Verb.PAUSE: ("Pause", "Pausing", "Paused"),
    Verb.UNPAUSE: ("Unpause", "Unpausing", "Unpaused"),
}


def where(plan: Plan) -> str:
    dag_ids = plan.dag_ids or [plan.request.dag or "any DAG"]
    return clip(dag_ids[0], 70) if len(dag_ids) == 1 else counted(len(dag_ids), "DAG")


def what(plan: Plan) -> str:
    """The verb's object: `4 tasks in backfill_test`."""
    request = plan.request
    if request.verb in {Verb.PAUSE, Verb.UNPAUSE}:
        return where(plan)
    if request.verb in {Verb.BACKFILL, Verb.TRIGGER}:
        return f"{counted(run_count(plan), 'run')} of {where(plan)}"
    effects = [task.effect for _, _, task in plan.tasks()]
    if request.mark_as:
        return f"{counted(effects.count(Effect.MARK), 'task')} {request.mark_as.words} in {where(plan)}"
    return f"{counted(effects.count(Effect.RERUN) or len(effects), 'task')} in {where(plan)}"


def deed(plan: Plan) -> str:
    return f"{VERBS[plan.request.verb][0].lower()} {what(plan)}"


def question(plan: Plan) -> str:
    verb = VERBS[plan.request.verb][0]
    if not plan.steps:
        return f"Nothing to {verb.lower()} in {where(plan)}"
    return f"Dry run: {deed(plan)}" if plan.request.dry_run else f"{verb} {what(plan)}?"


def run_count(plan: Plan) -> int:
    return len({(step.dag_id, run.run_id, run.date) for step in plan.steps for run in step.runs})


def scope(plan: Plan) -> Small:
    """Which Airflow, runs, dates and tasks."""
    dates = [run.date for step in plan.steps for run in step.runs]
    zone = f"{plan.zone.words} ({plan.zone.source})"
    if len({each.words for each in plan.zones.values()}) > 1:
        zone += "; each DAG's runs are shown in its own zone"
    when = f"{days(dates, plan.zone)}, {zone}" if dates else f"dates in {zone}" if plan.request.when else None
    runs = counted(run_count(plan), "run") if dates else None
    return Small(clip(dotted(plan.env, runs, when, *_selection(plan.request)), 500))


def _selection(request: Request) -> list[str | None]:
    names = [clip(str(each), 50) for each in request.tasks]
    left_out = [clip(str(each), 50) for each in request.exclude]
    said = {
        f"only {some(names)}": names,
        f"tasks matching {clip(request.task_regex or '', 50)}": request.task_regex,
        "with upstream": request.upstream,
        "with downstream": request.downstream,
        f"without {some(left_out)}": left_out,
        "failed only": request.only_failed,
        "running only": request.only_running,
        f"state {some((state.words for state in request.states), joiner='or')}": request.states,
        "from the failed tasks on": request.from_failed,
        "and all earlier runs": request.past,
        "and all later runs": request.future,
        f"failed in the last {request.failed_since and length(request.failed_since)}": request.failed_since,
        "by time of failure": request.failed_between,
        "with dependent DAGs": request.recursive,
    }
    return [words for words, applies in said.items() if applies]


def manner(plan: Plan) -> list[Small]:
    """How long, with which code and at what pace."""
    request, runs = plan.request, run_count(plan)
    reruns = any(step.kind is Kind.CLEAR for step in plan.steps)
    facts = dotted(
        f"usually takes {length(plan.usually_takes)}" if plan.usually_takes else None,
        f"runs the {'original' if request.original_version else 'current'} code" if reruns else None,
        "one run first, the rest if it succeeds" if request.trial and runs > 1 else None,
        f"{counted(plan.max_active, 'run')} at a time" if runs > plan.max_active else None,
        "newest first" if request.run_backwards else None,
    )
    return [Small(facts[0].upper() + facts[1:])] if facts else []
