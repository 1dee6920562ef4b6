"""Puts cards and thread replies in the channel, each once: after a doubtful try it looks for its own post."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import partial
from typing import Any

import structlog

from bot.model.case import UNDER_WAY, Case, Event, Happening, Place, PlanState
from bot.slack import blocks, files
from bot.slack.api import SlackApi, SlackError, SlackSaidNo
from bot.slack.blocks import Json
from bot.slack.directory import Channels
from bot.slack.origin import Origin
from bot.store.outbox import Outbox
from bot.wording.card import VOID, Card, card
from bot.wording.outcome import errors, reply
from bot.wording.parts import Buttons, Part
from bot.work.desk import Desk

REJECTED = {"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long"}
_GONE = {"message_not_found", "cant_update_message", "edit_window_closed"}
_NO_THREAD = {"thread_not_found", "cannot_reply_to_message", "restricted_action_thread_locked"}
_CLOCK_SKEW = 120

log = structlog.get_logger()


class Publisher:
    def __init__(self, api: SlackApi, channels: Channels, desk: Desk, command: str) -> None:
        self.outbox = Outbox(desk.cases.database)
        self._api = api
        self._channels = channels
        self._desk = desk
        self._command = command
        self._extras = ThreadPoolExecutor(2, "extras")  # files and log text, which nothing waits for

    def close(self) -> None:
        self._extras.shutdown()

    def post_card(self, case: Case) -> None:
        drawn = self._card(case)
        ts = self._post(case.place, _tag(case), drawn.parts, drawn.simpler)
        self.outbox.shown(case.id, case.version, ts)
        log.info("posted the card", plan=case.id)
        self._attach(case, drawn, ts)

    def refresh_card(self, case: Case) -> None:
        if case.card is None and case.state in VOID:
            self.outbox.shown(case.id, case.version, None)
            return
        self._channels.require_open(case.place.channel)
        ts = case.card or self._find(case.place, _tag(case), case.asked)
        if ts is None:
            self.post_card(case)
            return
        drawn = self._card(case)
        try:
            self._send("chat.update", drawn.parts, drawn.simpler, channel=case.place.channel, ts=ts)
        except SlackSaidNo as no:
            if no.error not in _GONE:
                raise
            log.info("the card is gone", plan=case.id, cause=no.error)
            self.outbox.hand_over(case.id)
            if case.state not in VOID:
                self.post_card(case)
            return
        self.outbox.shown(case.id, case.version, ts)
        if case.card is None:
            self._attach(case, drawn, ts)

    def post_reply(self, case: Case, event: Event, *, was_tried: bool) -> None:
        is_outcome = event.happening is Happening.ENDED
        if is_outcome or case.state in UNDER_WAY:
            self._channels.require_open(case.place.channel)
            thread, tag = Place(case.place.channel, case.place.thread or case.card), _tag(case, event)
            if not (was_tried and self._find(thread, tag, event.at)):
                parts = reply(case, event)
                self.outbox.trying(event)
                self._post(thread, tag, parts, [parts[0], *(p for p in parts if isinstance(p, Buttons))])
            if is_outcome and (private := errors(case)):
                requester = Origin(case.requester.id, thread)
                self._extras.submit(requester.tell, self._api, private, self._desk.cases.keep_offers)
        self.outbox.replied(event)

    def _card(self, case: Case) -> Card:
        needs = self._desk.needs(case) if case.state is PlanState.PROPOSED else []
        return card(case, needs, self._command, self._desk.cases.clock())

    def _post(self, place: Place, tag: Json, parts: Sequence[Part], simpler: Sequence[Part]) -> str:
        quiet = {"unfurl_links": False, "unfurl_media": False}
        post = partial(
            self._send, "chat.postMessage", parts, simpler, channel=place.channel, metadata=tag, **quiet
        )
        try:
            return post(thread_ts=place.thread)
        except SlackSaidNo as no:
            if no.error not in _NO_THREAD:
                raise
            return post()

    def _send(self, method: str, parts: Sequence[Part], simpler: Sequence[Part], **arguments: Any) -> str:
        def send(chosen: Sequence[Part]) -> str:
            content = blocks.message(chosen, self._desk.cases.keep_offers)
            return str(self._api.call(method, **content, **arguments)["ts"])

        try:
            return send(parts)
        except SlackSaidNo as no:
            if no.error not in REJECTED:
                raise
            log.warning("Slack rejected a message, so a simpler one is sent", cause=str(no))
            return send(simpler)

    def _find(self, place: Place, tag: Json, since: datetime) -> str | None:
        oldest = f"{since.timestamp() - _CLOCK_SKEW:.6f}"
        query = {"channel": place.channel, "oldest": oldest, "include_all_metadata": True, "limit": 200}
        method, thread = ("replies", {"ts": place.thread}) if place.thread else ("history", {})
        cursor = None
        while True:
            try:
                page = self._api.call(f"conversations.{method}", cursor=cursor, **query, **thread)
            except SlackSaidNo as no:
                if no.error in _NO_THREAD:
                    return self._find(Place(place.channel), tag, since)
                log.warning("could not look for an earlier post", cause=str(no))
                return None  # twice is better than never, and only the stored card's buttons count
            for message in page["messages"]:
                if message.get("metadata") == tag and message.get("user") == self._api.me.user:
                    return str(message["ts"])
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return None

    def _attach(self, case: Case, drawn: Card, ts: str) -> None:
        if not drawn.lists_every_task and any(case.plan.tasks()):
            self._extras.submit(self._upload, case, case.place.thread or ts)

    def _upload(self, case: Case, thread: str) -> None:
        try:
            uploads = [
                {
                    "filename": f"plan-{case.id}.png",
                    "content": files.grid(case.plan),
                    "title": "Tasks by date",
                },
                {"filename": f"plan-{case.id}.csv", "content": files.table(case.plan), "title": "Every task"},
            ]
            self._api.call(
                "files.upload_v2", channel=case.place.channel, thread_ts=thread, file_uploads=uploads
            )
        except SlackError as error:
            log.warning("could not upload the plan's files", plan=case.id, cause=str(error))
        except Exception:
            log.exception("could not draw the plan's files", plan=case.id)


def _tag(case: Case, event: Event | None = None) -> Json:
    """Anyone in the workspace can read metadata, so it holds ids alone."""
    if event is None:
        return {"event_type": "rerun_card", "event_payload": {"plan": case.id}}
    return {"event_type": "rerun_reply", "event_payload": {"plan": case.id, "event": str(event.id)}}
