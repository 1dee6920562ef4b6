from datetime import UTC, datetime, timedelta

import pytest

from bot.model.case import Ending, Progress, StepState
from bot.model.dag import State
from bot.model.plan import Kind, Plan, PlannedRun, Step
from bot.model.request import Request, Verb
from bot.model.zone import Zone
from bot.planning.progress.pace import has_failed_in_a_row, held_back, ready

START = datetime(2024, 6, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=number)


def plan_of(*afters, trial=False):
    zone = Zone("UTC", "UTC", "from --tz")
    steps = (Step(Kind.CLEAR, "sales", (PlannedRun(day(n), ()),), after) for n, after in enumerate(afters))
    return Plan(Request(Verb.CLEAR, trial=trial), "prod", zone, {"sales": zone}, tuple(steps))


def standing(*states):
    return [Progress(StepState[each]) for each in states]


def ended(*steps):
    """One word a step, in the order of their ends; one letter a run: f failed, s succeeded."""
    states = {"f": State.FAILED, "s": State.SUCCESS}
    return [
        Progress(
            StepState.FAILED if "f" in runs else StepState.SUCCEEDED,
            endings=tuple(
                Ending(f"{n}.{k}", START, "load", -1, states[r], 2, True) for k, r in enumerate(runs)
            ),
            ended=day(n + 1),
        )
        for n, runs in enumerate(steps)
    ]


def test_a_step_is_ready_once_all_before_it_have_succeeded():
    plan = plan_of((), (), (0,), (0, 1), ())
    assert list(ready(plan, standing("SUCCEEDED", "SENT", "WAITING", "WAITING", "WAITING"))) == [2, 4]


@pytest.mark.parametrize("end", ["FAILED", "STUCK", "LEFT_ALONE", "UNKNOWN"])
def test_any_end_but_success_holds_back_all_that_follow_and_names_the_first_cause(end):
    causes = held_back(plan_of((), (0,), (1,), ()), standing(end, "WAITING", "WAITING", "WAITING"))
    assert causes == dict.fromkeys([1, 2], "It waited for sales of 2024-06-01, which did not succeed.")


@pytest.mark.parametrize("state", ["WAITING", "SENDING", "SENT", "SUCCEEDED"])
def test_a_step_that_may_yet_succeed_holds_nothing_back(state):
    assert held_back(plan_of((), (0,)), standing(state, "WAITING")) == {}


def test_a_failed_trial_is_named_as_one():
    assert "the trial run" in held_back(plan_of((), (0,), trial=True), standing("FAILED", "WAITING"))[1]


@pytest.mark.parametrize(
    ("steps", "holds"),
    [
        ("f f f f", False),
        ("f f f f f", True),
        ("s f f f f f", True),
        ("f f f s f f", False),
        ("sff fff", True),
    ],
)
def test_it_takes_five_failed_runs_with_no_success_between(steps, holds):
    assert has_failed_in_a_row(ended(*steps.split()), START) is holds


def test_failures_count_in_the_order_of_their_ends_and_afresh_after_a_resume():
    progress = ended(*"sfffff")[::-1]
    assert has_failed_in_a_row(progress, START)
    assert not has_failed_in_a_row(progress, day(2))
