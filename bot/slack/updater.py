"""Brings Slack up to date with the database. Only the leader does, so the rate limits have one owner."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from threading import Event as Flag
from time import monotonic, thread_time

import structlog

from bot.model.case import UNDER_WAY, Case, Event, PlanState
from bot.model.request import Refusal
from bot.slack.api import TIMEOUT, SlackDown, SlackSaidNo
from bot.slack.publisher import Publisher
from bot.store.leadership import Leadership
from bot.work.desk import Desk

POLL_SECONDS = 0.5  # how soon another replica's change is seen
PROGRESS_SECONDS = 1.5  # 40 a minute, of the 50 edits that Slack allows all cards together
# A new card is its handler's to post. After this long, that process must have died.
HANDLER_TIME = timedelta(seconds=2 * TIMEOUT)
LONGEST_WAIT, REFUSED_WAIT = 8, 60
GIVE_UP_AFTER = timedelta(days=1)

log = structlog.get_logger()


class Updater:
    def __init__(self, publisher: Publisher, desk: Desk, leadership: Leadership) -> None:
        self._publisher = publisher
        self._outbox = publisher.outbox
        self._desk = desk
        self._leadership = leadership
        self._woken = Flag()
        self.last_pass = monotonic()
        self._drawn: dict[str, tuple[PlanState, float]] = {}  # of plans under way: as what, and when
        self._next_progress = 0.0
        self._failures: dict[str | int, tuple[int, float]] = {}  # by plan or event: how many, and next try

    def wake(self) -> None:
        self._woken.set()

    def run(self, stop: Flag) -> None:
        """Makes one more pass after `stop`, for what the last steps have left."""
        is_last = False
        while not is_last:
            self._woken.wait(POLL_SECONDS)
            self._woken.clear()
            is_last, self.last_pass = stop.is_set(), monotonic()
            try:
                if self._leadership.leads:
                    self._pass()
            except Exception:
                log.exception("the card updater's pass failed")
                stop.wait(1)

    def _pass(self) -> None:
        # Replies are read first, so that the card above each is never older than it.
        replies = self._outbox.due_replies()
        stale = self._outbox.stale_cards(self._desk.cases.clock() - HANDLER_TIME)
        due = {*stale, *(event.id for event, _ in replies)}
        self._failures = {key: failure for key, failure in self._failures.items() if key in due}
        progressing = {each for each, state in stale.items() if self._drawn.get(each, (None,))[0] is state}
        for plan_id in sorted(stale, key=lambda each: stale[each] in {*UNDER_WAY, PlanState.PROPOSED}):
            if plan_id not in progressing:
                self._try(plan_id, plan_id, self._draw)
        behind = set()  # a plan's replies keep their order
        for event, was_tried in replies:
            assert event.plan_id is not None
            send = partial(self._reply, event, was_tried)
            if event.plan_id in behind or not self._try(event.id, event.plan_id, send):
                behind.add(event.plan_id)
        for plan_id in sorted(progressing, key=lambda each: self._drawn[each][1]):
            if monotonic() >= self._next_progress:
                self._try(plan_id, plan_id, self._draw)

    def _draw(self, case: Case) -> bool:
        began = thread_time()
        try:
            self._publisher.refresh_card(case)
        except (Refusal, SlackSaidNo):
            if case.card is None and case.state is PlanState.PROPOSED:
                self._desk.withdraw(case.id, "Its card could not be posted.")
            if self._desk.cases.clock() - (case.ended or case.asked) < GIVE_UP_AFTER:
                raise
            self._outbox.shown(case.id, case.version, case.card)
        # A huge plan takes long to draw, and must not starve the loop.
        self._next_progress = monotonic() + max(PROGRESS_SECONDS, 10 * (thread_time() - began))
        self._drawn.pop(case.id, None)
        if case.state in UNDER_WAY:
            self._drawn[case.id] = (case.state, monotonic())
        return True

    def _reply(self, event: Event, was_tried: bool, case: Case) -> bool:
        if self._desk.cases.clock() - event.at > GIVE_UP_AFTER and self._failures.get(event.id, (0,))[0] > 5:
            log.error("gave up on a reply that Slack would not take for a day", plan=case.id)
            self._outbox.replied(event)
        elif case.card or case.place.thread:
            self._publisher.post_reply(case, event, was_tried=was_tried)
        else:
            return False  # its card comes first
        return True

    def _try(self, key: str | int, plan_id: str, send: Callable[[Case], bool]) -> bool:
        """What fails waits by itself, and holds up nothing else."""
        self.last_pass = monotonic()
        count, next_try = self._failures.get(key, (0, 0.0))
        if monotonic() < next_try or not self._leadership.leads:
            return False
        case = self._desk.cases.get(plan_id)
        assert case is not None
        wait = min(2.0 ** min(count, 10), LONGEST_WAIT)
        try:
            is_sent = send(case)
        except SlackDown as down:
            log.warning("Slack is not answering", plan=plan_id, cause=str(down))
            wait = down.wait or wait
        except (Refusal, SlackSaidNo) as no:
            log.warning("Slack will not take a message", plan=plan_id, cause=str(no))
            wait = min(2.0 ** min(count, 10), REFUSED_WAIT)
        except Exception:
            log.exception("could not show a plan", plan=plan_id)
        else:
            self._failures.pop(key, None)
            return is_sent
        self._failures[key] = (count + 1, monotonic() + wait)
        return False
