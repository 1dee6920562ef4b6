"""What /metrics shows."""

from collections.abc import Callable
from functools import partial
from math import nan

from prometheus_client import Counter, Gauge, Histogram
from sqlalchemy.exc import SQLAlchemyError

from bot.model.case import UNDER_WAY, PlanState
from bot.store.cases import Cases

_EVENTS = Counter(
    "rerun_bot_slack_events", "Commands and clicks, and the refusals and faults among them", ["kind"]
)
_CALLS = Histogram("rerun_bot_airflow_call_seconds", "Calls to Airflow", ["env", "method", "status"])
_PLANS = Gauge("rerun_bot_plans", "Plans that have not ended", ["state"])
_LEADS = Gauge("rerun_bot_leader", "1 on the replica that runs the loop and the card updater")


def count_event(kind: str) -> None:
    _EVENTS.labels(kind).inc()


def time_call(env: str, method: str, status: int, seconds: float) -> None:
    _CALLS.labels(env, method, status).observe(seconds)


def watch(cases: Cases, leads: Callable[[], bool]) -> None:
    def count(state: PlanState) -> float:
        try:
            return cases.count(state)
        except SQLAlchemyError:
            return nan  # the other figures matter most while the database is down

    for state in (PlanState.PROPOSED, *sorted(UNDER_WAY)):
        _PLANS.labels(state.value).set_function(partial(count, state))
    _LEADS.set_function(leads)
