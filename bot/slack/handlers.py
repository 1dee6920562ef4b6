"""What happens after a listener has acknowledged: parse, call the desk, show the result."""

import re
import secrets
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from threading import Timer

import structlog

from bot.airflow.errors import AirflowError, Denied, Unavailable
from bot.commands import help_text, parse
from bot.model.case import Case, Person
from bot.model.request import Refusal, Request, Verb
from bot.planning.drafting import PLANNERS
from bot.slack import blocks
from bot.slack.alerts import alerted, thread_start
from bot.slack.api import SlackApi, SlackDown, SlackError, SlackSaidNo
from bot.slack.blocks import Json
from bot.slack.directory import Channels, People, cannot_post
from bot.slack.origin import Origin
from bot.slack.publisher import Publisher
from bot.wording.full_list import page
from bot.wording.parts import Action, Part, Text
from bot.wording.private import answer_parts, fault, help_parts, refusal_parts, still_reading
from bot.work.desk import Desk

THREADS = 4  # for reading commands, and as many for decisions
THREADS_FOR_AN_AIRFLOW = 8
PATIENCE_SECONDS = 3  # after longer silence, people type the command again
_NEED_NO_AIRFLOW = {Verb.FREEZE, Verb.THAW, Verb.HISTORY}

log = structlog.get_logger()


@dataclass(frozen=True)
class Click:
    action: Action
    value: str
    message: str | None  # the id of the message that was pressed
    view: str | None  # or of the modal


@dataclass
class Handlers:
    """Each public method returns at once. Each Airflow has its own threads: a slow one delays no other."""

    api: SlackApi
    people: People
    channels: Channels
    publisher: Publisher
    desk: Desk
    command: str
    on_change: Callable[[], None]
    count: Callable[[str], None]  # "command", "click", "refusal" or "fault"

    def __post_init__(self) -> None:
        self._front = ThreadPoolExecutor(THREADS, "commands")
        self._decisions = ThreadPoolExecutor(THREADS, "decisions")
        self._airflows = {
            env: ThreadPoolExecutor(THREADS_FOR_AN_AIRFLOW, f"airflow {env}")
            for env in self.desk.airflows.servers
        }

    def close(self) -> None:
        """Answers everything that has been acknowledged."""
        for pool in (self._front, self._decisions, *self._airflows.values()):
            pool.shutdown()

    def typed(self, origin: Origin, text: str) -> None:
        self._asks(origin, lambda: parse(text, self.command))

    def mentioned(self, origin: Origin, text: str) -> None:
        def request() -> Request:
            alert = thread_start(self.api, origin.place) if origin.place.thread else {}
            words = re.sub(rf"<@{self.api.me.user}(\|[^<>]*)?>[:,]?", " ", text, count=1)
            return parse(words, self.command, alerted(alert))

        self._asks(origin, request)

    def pointed_at(self, origin: Origin, alert: Json) -> None:
        def request() -> Request:
            if about := alerted(alert):
                return parse("", self.command, about)
            raise Refusal(
                "That message has no link to a DAG in Airflow, so the bot cannot tell what failed. "
                f"Type {self.command} to see the recent failures."
            )

        self._asks(origin, request)

    def clicked(self, origin: Origin, click: Click) -> None:
        if click.action is Action.OFFER:
            self._asks(origin, partial(self.desk.offered, click.value))
            return
        works = {Action.RETRY: self._retry, Action.FULL_LIST: self._show_page, Action.PAGE: self._show_page}
        work = partial(works.get(click.action, self._decide), origin, click)
        self.count("click")
        self._decisions.submit(self._guarded, origin, work, plan=click.value.partition(":")[0])

    def _asks(self, origin: Origin, read: Callable[[], Request]) -> None:
        self.count("command")
        self._front.submit(self._guarded, origin, partial(self._route, origin, read))

    def _route(self, origin: Origin, read: Callable[[], Request]) -> None:
        person = self.people.find(origin.user)
        if not self.desk.admit(origin.id, person):
            return
        request = read()
        log.info("asked", verb=request.verb.value, by=person.id, channel=origin.place.channel)
        if request.verb is Verb.HELP:
            self._tell(origin, help_parts(help_text(request.topic, self.command)))
        elif request.verb in _NEED_NO_AIRFLOW:
            self._ask(origin, person, request)
        else:
            self._with_airflow(request, origin, partial(self._ask, origin, person, request))

    def _with_airflow(self, request: Request, origin: Origin, work: Callable[[], None]) -> None:
        env = self.desk.airflows.env_of(request)
        if request.verb in PLANNERS:
            self.channels.require_open(origin.place.channel)
        word = Timer(PATIENCE_SECONDS, self._tell, [origin, still_reading(env)])
        word.start()
        self._airflows[env].submit(self._guarded, origin, work, env=env).add_done_callback(
            lambda _: word.cancel()
        )

    def _ask(self, origin: Origin, person: Person, request: Request) -> None:
        result = self.desk.ask(person, request, origin.place)
        if isinstance(result, Case):
            self._show(result)
        else:
            self._tell(origin, answer_parts(result))

    def _retry(self, origin: Origin, click: Click) -> None:
        person = self.people.find(origin.user)
        if self.desk.admit(origin.id, person):
            plan = self.desk.read(click.value, person).plan
            self._with_airflow(
                replace(plan.request, env=plan.env),
                origin,
                lambda: self._show(self.desk.retry(click.value, person, origin.place)),
            )

    def _show(self, case: Case) -> None:
        try:
            self.publisher.post_card(case)
        except SlackDown as down:
            log.warning("the card is left to the updater", plan=case.id, cause=str(down))
            self.publisher.outbox.hand_over(case.id)
            self.on_change()
        except SlackSaidNo as no:
            self.desk.withdraw(case.id, "Its card could not be posted.")
            self.publisher.outbox.shown(case.id, case.version, None)
            raise cannot_post(no.error) from None

    def _decide(self, origin: Origin, click: Click) -> None:
        person = self.people.find(origin.user)
        if case := self.desk.cases.get(click.value):
            self._require_card(case, origin, click)
        decisions = {
            Action.APPROVE: self.desk.approve,
            Action.CANCEL: self.desk.cancel,
            Action.STOP: self.desk.stop,
            Action.RESUME: self.desk.resume,
        }
        decisions[click.action](click.value, person)

    def _require_card(self, case: Case, origin: Origin, click: Click) -> None:
        is_here = origin.place.channel == case.place.channel
        if is_here and click.action in {Action.STOP, Action.RESUME} and origin.place.thread:
            is_card = origin.place.thread in {
                case.card,
                case.place.thread,
            }  # a held plan's reply has them too
        else:
            # A quick finger, or a lost reply, can come before the card's id is stored.
            is_card = is_here and click.message == (
                case.card or self.publisher.outbox.adopt(case.id, click.message)
            )
        if not is_card:
            raise Refusal(
                f"That is a stray copy of the card, so it did nothing. Use the other card of plan {case.id}."
            )

    def _show_page(self, origin: Origin, click: Click) -> None:
        plan_id, _, number = click.value.partition(":")
        case = self.desk.read(plan_id, self.people.find(origin.user))
        view = blocks.modal("Full list", page(case, int(number or 1)), self.desk.cases.keep_offers)
        if click.view:
            self.api.call("views.update", view_id=click.view, view=view)
        else:
            self.api.call("views.open", trigger_id=origin.id, view=view)

    def _guarded(self, origin: Origin, work: Callable[[], None], **facts: str) -> None:
        try:
            try:
                work()
            except (Refusal, AirflowError, SlackError) as no:
                self.count("refusal")
                # Other messages may quote what was typed, and so a conf value.
                cause = str(no) if isinstance(no, SlackError | Denied | Unavailable) else type(no).__name__
                log.info("refused", by=origin.user, cause=cause, **facts)
                self._tell(origin, refusal_parts(_as_refusal(no)))
        except Exception:
            self.count("fault")
            reference = secrets.token_hex(4)
            log.exception("fault", reference=reference, by=origin.user, **facts)
            origin.tell(self.api, [Text((fault(reference),))], lambda _: [])  # the database may be the cause

    def _tell(self, origin: Origin, parts: Sequence[Part]) -> None:
        origin.tell(self.api, parts, self.desk.cases.keep_offers)


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, SlackError):
        return Refusal(f"A call to Slack failed ({error}), so the bot did nothing. Try again in a moment.")
    return error if isinstance(error, Refusal) else Refusal(str(error))
