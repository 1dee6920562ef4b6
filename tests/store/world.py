"""A store with a clock that the test moves, and small plans to put in it."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

from bot.model.case import Person, Place
from bot.model.dag import State
from bot.model.plan import Effect, Kind, Plan, PlannedRun, PlannedTask, Step
from bot.model.request import Request, Verb
from bot.model.zone import Zone
from bot.store.cases import Cases
from bot.store.database import Database
from bot.store.decisions import Decisions
from bot.store.outbox import Outbox

ASKER, APPROVER = Person("UASKER", "asker"), Person("UAPPROVER", "approver", frozenset({"SONCALL"}))
PLACE = Place("CINCIDENT", "1717200000.000100")


def step(day=1, tasks=("a",), dag_id="sales", map_index=-1, **run):
    planned = tuple(PlannedTask(name, Effect.RERUN, map_index, State.FAILED) for name in tasks)
    run = {"date": datetime(2024, 6, day, tzinfo=UTC), "run_id": f"run_{day}"} | run
    return Step(Kind.CLEAR, dag_id, (PlannedRun(tasks=planned, **run),))


def plan(*steps, env="prod", **request):
    return Plan(Request(Verb.CLEAR, **request), env, Zone("UTC", "UTC", "from Airflow"), {}, steps)


def enough(earlier, confirmed_alone):
    """The judge for whom one approval will do."""
    return 0


def race(*calls):
    """What each call returned or raised, when all start together."""
    start = Barrier(len(calls))

    def run(call):
        start.wait()
        return call()

    with ThreadPoolExecutor(len(calls)) as pool:
        return [each.exception() or each.result() for each in [pool.submit(run, call) for call in calls]]


class Store:
    def __init__(self, url):
        self.now = datetime(2024, 6, 10, 9, 0, 0, 123456, tzinfo=UTC)
        self.database = Database(url)
        self.database.migrate()
        self.cases = Cases(self.database, lambda: self.now)
        self.decisions = Decisions(self.cases)
        self.outbox = Outbox(self.database)

    def wait(self, **length):
        self.now += timedelta(**length)

    def propose(self, *steps, by=ASKER, **options):
        return self.cases.add(plan(*steps or [step()], **options), by, PLACE)

    def approve(self, case, judge=enough, by=APPROVER):
        return self.decisions.approve(case, by, judge)

    def start(self, *steps, **options):
        case = self.propose(*steps, **options)
        assert self.approve(case)
        return case

    def read(self, case):
        return self.cases.get(case.id)

    def happenings(self, case):
        return [event.happening for event in self.cases.events(case.id)]
