"""Cases built by hand, one for each kind of card."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.commands import parse
from bot.config.settings import Rule
from bot.model.case import Case, Ending, Person, Place, PlanState, Progress, StepState
from bot.model.dag import Link, LinkKind, State
from bot.model.plan import Concern, Effect, Fate, Kind, LeftRun, Notice, Plan, PlannedRun, PlannedTask, Step
from bot.model.request import Offer
from bot.model.zone import Zone
from bot.policy import Policy

NOW = datetime(2024, 6, 4, 13, 30, tzinfo=UTC)
TOKYO = Zone("Asia/Tokyo", "+09:00", "from the DAG's schedule")
REQUESTER, APPROVER = (
    Person("UREQUESTER", "requester"),
    Person("UAPPROVER", "approver", frozenset({"SFINANCE"})),
)
POLICY = Policy(
    [
        Rule(
            dags="finance_*",
            requesters="members",
            approvers=["SFINANCE", "UAPPROVER2"],
            approvals=2,
            self_approve_up_to=0,
        ),
        Rule(dags="*", requesters="members", approvers="SONCALL"),
    ]
)
HOSTILE = "<!channel> @here <@UBYSTANDER> <!subteam^SFINANCE> *b* _i_ `c` <https://x.example|link> :100: &lt;"


def day(number, hour=0):
    return (datetime(2024, 6, 1, hour, tzinfo=TOKYO.tz) + timedelta(days=number - 1)).astimezone(UTC)


def task(name, state="failed", effect=Effect.RERUN, **more):
    more = {"try_number": int(state in {"failed", "success"})} | more
    return PlannedTask(name, effect, state=state and State(state), **more)


def new(name, **more):
    return task(name, None, **{"effect": Effect.CREATE} | more)


def step(dag_id, date, *tasks, kind=Kind.CLEAR):
    is_new = kind in {Kind.TRIGGER, Kind.BACKFILL}
    return Step(
        kind, dag_id, (PlannedRun(date, tasks, None if is_new else f"scheduled__{date.isoformat()}"),)
    )


def case(text, *steps, **more):
    request = parse(text) if isinstance(text, str) else text
    zones = dict.fromkeys((each.dag_id for each in steps), TOKYO)
    plan = Plan(request, "prod", TOKYO, zones, steps, **{"max_active": 20} | more)
    state = PlanState.PROPOSED if steps and not request.dry_run else PlanState.SHOWN
    return Case("0123456789ab", plan, state, REQUESTER, Place("CINCIDENTS"), NOW, version=0)


def going(proposal, state, *progress, **more):
    ended = NOW if state in {PlanState.FINISHED, PlanState.STOPPED} else None
    times = {"approved": NOW - timedelta(minutes=2), "ended": ended}
    return replace(proposal, state=state, progress=progress, approvers=(APPROVER,), **times, **more)


def ended(of, state=StepState.SUCCEEDED, extra=(), **states):
    run = of.runs[0]
    endings = []
    for each in run.tasks:
        end = State(states.get(each.task_id, each.becomes or "success"))
        has_run = end in {State.SUCCESS, State.FAILED} and not each.becomes
        endings.append(Ending(run.run_id, run.date, *each.key, end, each.try_number + has_run, has_run))
    return Progress(state, tasks_ended=len(endings), endings=(*endings, *extra))


def _many(text, name, dates, *tasks, **more):
    return case(text, *(step(name, date, *tasks) for date in dates), **more)


BLOCKED = "upstream_failed"
HEADLINE = case(
    "backfill_test 2024-06-01..2024-06-02 --only-failed",
    step(
        "backfill_test",
        day(1),
        task("get_logical_date"),
        task("echo_hello", BLOCKED),
        task("echo_world", BLOCKED),
    ),
    step("backfill_test", day(2), task("echo_world", try_number=2)),
    usually_takes=timedelta(minutes=2),
)
FIRST, SECOND = HEADLINE.plan.steps
WEEK = _many(
    "sales 2024-06-01..2024-06-07 -f --max-active 2",
    "sales",
    map(day, range(1, 8)),
    task("load"),
    max_active=2,
)
LONG = "warehouse_customer_accounts_reconciliation.validate_against_the_general_ledger_for_region_"
SIX_HUNDRED = _many(
    "finance_close 2024-06-01..2024-06-03",
    "finance_close",
    map(day, (1, 2, 3)),
    *(task(f"{LONG}{n:03}", ("failed", BLOCKED, "success")[n % 3]) for n in range(200)),
    notices=tuple(Notice(Concern.NOTE, f"Notice {n}. {'It is long. ' * 60}".strip()) for n in range(9)),
)
OUTAGE = case(
    "--failed-since 6h --tag warehouse --trial --max-active 5",
    *(step(f"load_{n:03}", day(4, 2), task("load"), task("check", BLOCKED)) for n in range(200)),
    max_active=5,
    usually_takes=timedelta(minutes=95),
)
MARK = case(
    "mark success sales 2024-06-01 --task check",
    step(
        "sales",
        day(1),
        task("check", effect=Effect.MARK, becomes=State.SUCCESS, fate=Fate.MARKED),
        task("publish", BLOCKED, Effect.ALSO_RUNS, role="after the mark"),
        kind=Kind.MARK,
    ),
    notices=(Notice(Concern.ALSO_RUNS, "Will also run 1 task: publish."),),
)
PAUSE = case("pause sales --reason vendor outage", Step(Kind.PAUSE, "sales"))
FINANCE = case(
    "finance_close 2024-06-01 --task load -d --reason the vendor resent the file",
    step(
        "finance_close",
        day(1),
        task("create_cluster", "success", Effect.ALSO_RUNS, role="setup"),
        task("load", "success"),
        *(task("convert", "success", map_index=n) for n in range(40)),
        task("convert", map_index=40),
        task("alert", "skipped", fate=Fate.SKIPPED, cause="it runs only after a failure"),
        task("publish", BLOCKED, fate=Fate.BLOCKED, cause="audit failed"),
    ),
    notices=(
        Notice(
            Concern.OVERWRITES, "Overwrites 42 successes.", (Offer("Failed only", parse("x 2024-06-01 -f")),)
        ),
        Notice(Concern.STAYS_BLOCKED, "publish stays blocked: audit failed, and is not in this plan."),
    ),
)
ATTACK = case(
    replace(parse("sales 2024-06-01"), reason=HOSTILE, task_regex=HOSTILE[:40]),
    step("_sales_", day(1), task("_load_stage_"), task("x.com", fate=Fate.BLOCKED, cause=HOSTILE)),
    notices=(Notice(Concern.NOTE, HOSTILE, (Offer(HOSTILE, parse("sales 2024-06-01")),)),),
)
ATTACK = replace(ATTACK, requester=Person("UREQUESTER", "<!everyone> @here"))
_SURPRISE = Ending("r", day(1), "send_mail", -1, State.SUCCESS, 1, has_run=True, is_listed=False)
_MARKED = Ending("r", day(6), "load", -1, State.SUCCESS, 1, has_run=False)
_SKIP = {"effect": Effect.PLACEHOLDER, "becomes": State.SKIPPED, "fate": Fate.MARKED}

CASES = {
    "headline": HEADLINE,
    "dry_run": case("backfill_test 2024-06-01 -f -n", FIRST),
    "empty": case(
        "monthly 2024-06-02",
        notices=(
            Notice(
                Concern.NOTE, "No run has that date.", (Offer("2024-06-01", parse("monthly 2024-06-01")),)
            ),
        ),
    ),
    "folded": _many("sales 2024-06 -f", "sales", map(day, (1, 2, 3, 4, 7, 9, 10)), task("load")),
    "needs_two": FINANCE,
    "needs_one_more": replace(FINANCE, approvers=(APPROVER,)),
    "backfill": case(
        "backfill sales 2024-06-01..2024-06-06 --task load -i",
        step("sales", day(2), task("load", "none")),
        *(step("sales", day(n), new("extract", **_SKIP), new("load"), kind=Kind.TRIGGER) for n in (3, 4, 5)),
        left=(LeftRun("sales", day(1), "all done"), LeftRun("sales", day(6), "still running")),
    ),
    "mark": MARK,
    "trigger": case(
        'trigger export --conf {"key": "hunter2"}', step("export", NOW, new("dump"), kind=Kind.TRIGGER)
    ),
    "pause": PAUSE,
    "chain": case(
        "ingest 2024-06-01..2024-06-03 --recursive",
        *(
            step(d, day(n), task("build", "success"))
            for d in ("ingest", "marts", "finance_report")
            for n in (1, 2, 3)
        ),
        links=(
            Link("ingest", "marts", LinkKind.FEEDS),
            Link("marts", "finance_report", LinkKind.SENSOR, "wait"),
        ),
    ),
    "two_rules": case(
        "* 2024-06-01 --only-failed",
        *(step(dag_id, day(1), task("load")) for dag_id in ("sales", "finance_close")),
    ),
    "600_tasks": SIX_HUNDRED,
    "200_dags": OUTAGE,
    "hostile": ATTACK,
    "cancelled": replace(HEADLINE, state=PlanState.CANCELLED, why="Cancelled by requester."),
    "expired": replace(HEADLINE, state=PlanState.EXPIRED),
    "running": going(HEADLINE, PlanState.APPROVED, Progress(StepState.SENT, tasks_ended=1), ended(SECOND)),
    "waiting": going(WEEK, PlanState.APPROVED, *[Progress(cause="sales is paused.")] * 7),
    "held": going(
        WEEK,
        PlanState.HELD,
        *(ended(each, StepState.FAILED, load="failed") for each in WEEK.plan.steps[:5]),
        *[Progress()] * 2,
        why="5 runs in a row failed.",
    ),
    "succeeded": going(HEADLINE, PlanState.FINISHED, ended(FIRST), ended(SECOND)),
    "failed_again": going(
        HEADLINE,
        PlanState.FINISHED,
        ended(FIRST, StepState.FAILED, get_logical_date="failed", echo_hello=BLOCKED, echo_world=BLOCKED),
        ended(SECOND),
    ),
    "every_ending": going(
        WEEK,
        PlanState.STOPPED,
        ended(WEEK.plan.steps[0], extra=[_SURPRISE]),
        ended(WEEK.plan.steps[1], load="skipped"),
        Progress(StepState.LEFT_ALONE, "load has changed since the card."),
        Progress(StepState.UNKNOWN, "Airflow's reply was lost."),
        Progress(StepState.STUCK, "Its pool has no slots."),
        Progress(StepState.SUCCEEDED, endings=(_MARKED,)),
        Progress(StepState.LEFT_ALONE, "The plan was stopped."),
        why="Stopped by approver.",
    ),
    "200_dags_failed": going(
        OUTAGE,
        PlanState.FINISHED,
        *(ended(s, StepState.FAILED, load="failed", check=BLOCKED) for s in OUTAGE.plan.steps),
    ),
    "marked": going(MARK, PlanState.FINISHED, ended(MARK.plan.steps[0])),
    "paused": going(PAUSE, PlanState.FINISHED, Progress(StepState.SUCCEEDED)),
    "hostile_ending": going(ATTACK, PlanState.STOPPED, Progress(StepState.LEFT_ALONE, HOSTILE), why=HOSTILE),
}
