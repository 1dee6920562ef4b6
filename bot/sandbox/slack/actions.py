"""What a person can do in Slack, and the payload that the app gets for each."""

import secrets
import time
from dataclasses import dataclass

from bot.sandbox.slack.blocks import Json
from bot.sandbox.slack.delivery import Courier, Delivery, Signature
from bot.sandbox.slack.markup import to_wire
from bot.sandbox.slack.messages import BOT_USER, Message
from bot.sandbox.slack.reading import Button
from bot.sandbox.slack.workspace import APP, TEAM, Workspace
from bot.slack.manifest import SHORTCUT


@dataclass(frozen=True)
class Actions:
    workspace: Workspace
    courier: Courier

    async def command(self, text: str, user: str, channel: str, signature: Signature = "right") -> Delivery:
        workspace = self.workspace
        payload = {
            "command": workspace.command,
            "text": text,
            "user_id": user,
            "user_name": workspace.people[user].name,
            "channel_id": channel,
            "channel_name": workspace.channels[channel].name,
            "team_id": workspace.people[user].team,
            "team_domain": "local",
            "api_app_id": APP,
            "is_enterprise_install": "false",
            "response_url": self._response_url(user, channel),
            "trigger_id": workspace.grant(workspace.triggers, user, channel),
        }
        return await self.courier.deliver(Delivery("slash_commands", payload, signature=signature))

    async def say(self, typed: str, user: str, channel: str, thread_ts: str | None) -> Delivery:
        """Post typed text. The app hears of it only if it is mentioned in a channel that it is in."""
        workspace = self.workspace
        text = to_wire(typed, workspace.names)
        message = workspace.post(channel, user, {"text": text}, thread_ts=thread_ts)
        event = workspace.message_json(message) | {
            "type": "app_mention",
            "channel": channel,
            "event_ts": message.ts,
            "team": workspace.people[user].team,
        }
        if workspace.channels[channel].shared:
            event["user_team"] = event["team"]
        payload = {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event": event,
            "event_id": "Ev" + secrets.token_hex(6).upper(),
            "event_time": int(time.time()),
            "authorizations": [{"team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
            "is_ext_shared_channel": workspace.channels[channel].shared,
        }
        delivery = Delivery("events_api", payload, message, sequence=workspace.sequence)
        listening = workspace.channels[channel].has_bot and "app_mentions:read" in workspace.scopes
        return await self.courier.deliver(delivery) if listening and f"<@{BOT_USER}>" in text else delivery

    async def click(self, message: Message, button: Button, user: str, version: int = -1) -> Delivery:
        if message.only_for not in (None, user):
            raise LookupError(f"{user} cannot see this:\n{message}")
        optional = {"value": button.value, "style": button.style, "url": button.url}
        action = {
            "type": "button",
            "action_id": button.action_id,
            "block_id": button.block_id,
            "text": {"type": "plain_text", "text": button.label, "emoji": True},
            "action_ts": self.workspace.new_ts(),
        } | {key: value for key, value in optional.items() if value}
        payload = self._interaction("block_actions", user, message) | {"actions": [action]}
        if message.is_modal:
            payload["container"] = {"type": "view", "view_id": message.view_id}
            payload["view"] = self.workspace.view_json(message, version)
        else:
            payload["response_url"] = self._response_url(user, message.channel, clicked=message)
            payload["container"] = {
                "type": "message",
                "message_ts": message.ts,
                "channel_id": message.channel,
                "is_ephemeral": bool(message.only_for),
            } | ({"thread_ts": message.thread_ts} if message.thread_ts else {})
            # Slack does not keep ephemeral messages, so it cannot send one back.
            if not message.only_for:
                payload["message"] = self.workspace.message_json(message, version)
        return await self.courier.deliver(Delivery("interactive", payload, message))

    async def shortcut(self, message: Message, user: str) -> Delivery:
        if message.only_for:
            raise LookupError(f"Only public messages have shortcuts:\n{message}")
        payload = self._interaction("message_action", user, message) | {
            "callback_id": SHORTCUT,
            "action_ts": self.workspace.new_ts(),
            "message_ts": message.ts,
            "message": self.workspace.message_json(message),
            "response_url": self._response_url(user, message.channel),
        }
        return await self.courier.deliver(Delivery("interactive", payload, message))

    def _interaction(self, kind: str, user: str, message: Message) -> Json:
        workspace, person = self.workspace, self.workspace.people[user]
        payload: Json = {
            "type": kind,
            "user": {"id": user, "username": person.name, "name": person.name, "team_id": person.team},
            "team": {"id": TEAM, "domain": "local"},
            "enterprise": None,
            "is_enterprise_install": False,
            "api_app_id": APP,
            "trigger_id": workspace.grant(workspace.triggers, user, message.channel),
        }
        if not message.is_modal:
            payload["channel"] = {"id": message.channel, "name": workspace.channels[message.channel].name}
        return payload

    def _response_url(self, user: str, channel: str, clicked: Message | None = None) -> str:
        key = self.workspace.grant(self.workspace.response_urls, user, channel, clicked)
        return f"{self.workspace.url}/respond/{key}"
