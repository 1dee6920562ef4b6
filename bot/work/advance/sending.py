"""Sending a step's writes once each, through lost replies, crashes and a change of leader."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import structlog

from bot.airflow.errors import AirflowError, Unavailable, Unsure
from bot.model.case import PlanState, StepState
from bot.model.journal import Journal
from bot.work.advance.job import Job, LeaveAlone, NotYet, Write
from bot.work.advance.kinds import WAYS
from bot.work.advance.tenure import Tenure

TRIES = 5
IN_FLIGHT_TIMEOUTS = 3  # a request is over this many of the entry's timeouts after it was committed

log = structlog.get_logger()


@dataclass(frozen=True)
class Result:
    state: StepState  # WAITING: nothing was written, and it may be checked and sent afresh
    journal: Journal
    cause: str | None = None
    was_refused: bool = False  # Airflow took the request, and the write did not happen


@dataclass(frozen=True)
class Sender:
    tenure: Tenure
    clock: Callable[[], datetime]
    timeout: float

    def about_to_send(self, journal: Journal) -> Journal:
        over_by = self.clock() + timedelta(seconds=IN_FLIGHT_TIMEOUTS * self.timeout)
        return replace(journal, sender=self.tenure.token, over_by=over_by, tries=journal.tries + 1)

    def carry_on(self, job: Job, journal: Journal, *, has_begun_now: bool = False) -> Result:
        """From wherever the journal stands. `has_begun_now`: the first write is committed but unsent."""
        writes = WAYS[job.step.kind].writes(job, journal.evidence)
        while journal.done < len(writes):
            write = writes[journal.done]
            if journal.trouble and not write.undoes_pause:
                journal = replace(journal, done=journal.done + 1)
                continue
            if has_begun_now:
                outcome, has_begun_now = self._send(job, journal, write), False
            elif journal.over_by is None and (why := self._objection(job, write)):
                outcome = self._give_up(job, journal, write, why)
            elif journal.over_by is None:
                outcome = self._send(job, self._keep(job, self.about_to_send(journal)), write)
            else:
                outcome = self._recognise(job, journal, write)
            if isinstance(outcome, Result):
                return outcome
            journal = outcome
        return Result(StepState.LEFT_ALONE if journal.trouble else StepState.SENT, journal, journal.trouble)

    def _objection(self, job: Job, write: Write) -> str | None:
        if write.recheck is None:
            return None
        if self.tenure.steps.under_way(job.case.plan.env).get(job.case.id) is not PlanState.APPROVED:
            return "The plan was stopped or held before it was sent."
        try:
            write.recheck()
        except (LeaveAlone, NotYet) as change:
            return str(change)
        return None

    def _send(self, job: Job, journal: Journal, write: Write) -> Journal | Result:
        self.tenure.require()  # this process may have been frozen since the commit
        try:
            write.send()
        except Unsure as error:
            log.warning("no clear answer", plan=job.case.id, step=job.number, cause=str(error))
            # A login or a read may have come first, so the request can be younger than the commit.
            left = (IN_FLIGHT_TIMEOUTS - 1) * self.timeout if error.in_flight else 0
            over_by = self.clock() + timedelta(seconds=left)
            if error.in_flight and journal.over_by:
                over_by = max(over_by, journal.over_by)
            return self._keep(job, replace(journal, over_by=over_by))
        except Unavailable as error:
            return self._turned_away(job, journal, write, str(error))
        except AirflowError as error:
            return self._refused(job, journal, write, f"Airflow refused it. {error}")
        return self._next(job, journal, write)

    def _turned_away(self, job: Job, journal: Journal, write: Write, why: str) -> Journal | Result:
        if write.is_optional:
            return self._next(job, journal)
        with suppress(AirflowError):
            if write.has_happened():  # some gateways answer 503 for a request that they had passed on
                return self._next(job, journal, write)
        again = replace(journal, over_by=None, tries=journal.tries - 1)
        if journal.done == 0 and journal.tries == 1:
            return Result(StepState.WAITING, again, why)
        return Result(StepState.SENDING, self._keep(job, again), why)

    def _refused(self, job: Job, journal: Journal, write: Write, why: str) -> Journal | Result:
        # Marks go one by one, so some may have been made before the refusal.
        has_happened = write.has_happened() if write.is_repeatable or journal.tries > 1 else False
        if has_happened and journal.tries > 1:
            return self._next(job, journal, write)
        if has_happened is None and write.is_repeatable and journal.done == 0:
            return Result(StepState.UNKNOWN, journal, f"Only part of it was written. {why}")
        return self._give_up(job, journal, write, why)

    def _recognise(self, job: Job, journal: Journal, write: Write) -> Journal | Result:
        assert journal.over_by is not None
        if write.is_optional:
            return self._next(job, journal)
        # Before the read, or the request could land between the two.
        is_over = self.clock() >= journal.over_by
        has_happened = write.has_happened()
        if has_happened:
            return self._next(job, journal, write)
        if not is_over:
            return Result(StepState.SENDING, journal, "Airflow gave no clear answer. The bot is finding out.")
        is_ours = self.tenure.has_seen_the_end_of(journal.sender)
        if journal.done == 0 and has_happened is False and is_ours:
            return Result(StepState.WAITING, journal, "Airflow did not take it.", was_refused=True)
        is_harmless = write.is_repeatable and (is_ours or journal.done > 0)
        if is_harmless or (has_happened is False and is_ours):
            if journal.tries >= TRIES:
                return self._give_up(job, journal, write, f"Airflow failed {TRIES} times to take it.")
            return Result(StepState.SENDING, self._keep(job, replace(journal, over_by=None)))
        if has_happened is False and journal.done > 0:
            return self._give_up(job, journal, write, "The bot was interrupted before Airflow took it.")
        cause = (
            f"The bot cannot tell whether Airflow took this write, and did not send it again: {write.what}"
        )
        is_paused = " The DAG may still be paused." if journal.done else ""
        return Result(StepState.UNKNOWN, journal, f"{cause}{is_paused} Look at it in Airflow.")

    def _give_up(self, job: Job, journal: Journal, write: Write, why: str) -> Journal | Result:
        if write.is_optional:
            return self._next(job, journal)
        if journal.done == 0:
            return Result(StepState.LEFT_ALONE, journal, why)
        if write.leaves:
            return Result(StepState.UNKNOWN, journal, f"{why} {write.leaves}")
        return self._next(job, replace(journal, trouble=why))

    def _next(self, job: Job, journal: Journal, written: Write | None = None) -> Journal:
        following = replace(journal, done=journal.done + 1, over_by=None, tries=0)
        self._keep(job, following, written.what if written else None)
        if written:
            log.info("wrote", plan=job.case.id, step=job.number, what=written.what)
        return following

    def _keep(self, job: Job, journal: Journal, wrote: str | None = None) -> Journal:
        self.tenure.steps.note(job.case.id, job.number, journal, wrote)
        return journal
