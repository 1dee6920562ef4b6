"""Who people are, and where the bot may post. Slack's answers are remembered for a few seconds."""

from collections.abc import Callable, Collection
from concurrent.futures import Future
from contextlib import suppress
from threading import Lock
from time import monotonic
from typing import Generic, TypeVar

import structlog

from bot.model.case import Person
from bot.model.request import Refusal
from bot.slack.api import SlackApi, SlackError, SlackSaidNo

SECONDS = 10

T = TypeVar("T")

log = structlog.get_logger()


class Briefly(Generic[T]):
    """Threads that want the same key share one look-up. A failure is not remembered."""

    def __init__(self, look_up: Callable[[str], T], seconds: float) -> None:
        self._look_up = look_up
        self._seconds = seconds
        self._lock = Lock()
        self._known: dict[str, tuple[float, Future[T]]] = {}

    def __call__(self, key: str) -> T:
        mine: Future[T] = Future()
        with self._lock:
            now = monotonic()
            self._known = {each: entry for each, entry in self._known.items() if entry[0] > now}
            _, answer = self._known.setdefault(key, (now + self._seconds, mine))
        if answer is mine:
            try:
                mine.set_result(self._look_up(key))
            except Exception as error:
                with self._lock:
                    self._known.pop(key, None)
                mine.set_exception(error)
        return answer.result()


class People:
    def __init__(self, api: SlackApi, groups: Collection[str]) -> None:
        self._api = api
        self._groups = groups
        self._account = Briefly(self._read_account, SECONDS)
        # Slack answers 20 of these a minute, for all groups together.
        self._members = Briefly(self._read_members, max(SECONDS, 4 * len(groups)))

    def find(self, user_id: str) -> Person:
        try:
            name, is_member = self._account(user_id)
            groups = frozenset(each for each in self._groups if is_member and user_id in self._members(each))
        except SlackError as error:
            log.warning("could not look up a person", person=user_id, cause=str(error))
            raise Refusal(
                "The bot could not ask Slack who you are, so it did nothing. Try again in a moment; "
                "if this lasts, ask whoever runs the bot to run rerun-bot doctor."
            ) from None
        return Person(user_id, name, groups, is_member)

    def as_now(self, person: Person) -> Person:
        """Work that has been approved does not stop because Slack is down."""
        with suppress(Refusal):
            return self.find(person.id)
        return person

    def _read_account(self, user_id: str) -> tuple[str, bool]:
        try:
            user = self._api.call("users.info", user=user_id)["user"]
        except SlackSaidNo as no:
            if no.error in {"user_not_found", "user_not_visible"}:
                return user_id, False
            raise
        me = self._api.me
        enterprise = (user.get("enterprise_user") or {}).get("enterprise_id")
        is_ours = user.get("team_id") == me.team or (
            me.enterprise is not None and enterprise == me.enterprise
        )
        bars = ("deleted", "is_bot", "is_app_user", "is_restricted", "is_ultra_restricted", "is_stranger")
        name = user.get("profile", {}).get("display_name") or user.get("real_name") or user.get("name")
        return name or user_id, is_ours and user_id != "USLACKBOT" and not any(map(user.get, bars))

    def _read_members(self, group: str) -> frozenset[str]:
        try:
            return frozenset(self._api.call("usergroups.users.list", usergroup=group)["users"])
        except SlackSaidNo as no:
            if no.error != "no_such_subteam":
                raise
            log.warning("a rule names a user group that Slack does not have", group=group)
            return frozenset()


class Channels:
    def __init__(self, api: SlackApi, shared: Collection[str]) -> None:
        self._api = api
        self._shared = shared
        # Raises Refusal unless the bot may post there. A no is not remembered: an invitation counts at once.
        self.require_open = Briefly(self._check, 3 * SECONDS)

    def _check(self, channel_id: str) -> None:
        try:
            channel = self._api.call("conversations.info", channel=channel_id)["channel"]
        except SlackSaidNo as no:
            raise cannot_post("not_in_channel" if channel_id.startswith("D") else no.error) from None
        is_shared = channel.get("is_ext_shared") or channel.get("is_pending_ext_shared")
        if is_shared and channel_id not in self._shared:
            raise Refusal(
                "This channel is shared with another organisation, so the bot posts nothing here. Ask in "
                f"another channel, or have {channel_id} listed under slack.shared_channels in its config."
            )
        if channel.get("is_member") is False:
            raise cannot_post("not_in_channel")


def cannot_post(error: str) -> Refusal:
    if error in {"not_in_channel", "channel_not_found"}:
        return Refusal(
            "The bot is not in this channel, so it cannot show the card, and nothing was planned. "
            "Type /invite @rerun-bot and ask again, or ask in a channel that it is in."
        )
    return Refusal(
        f"Slack does not let the bot post here ({error}), so nothing was planned. Ask in another channel, "
        "or ask whoever runs the bot to run rerun-bot doctor."
    )
