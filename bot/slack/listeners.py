"""Bolt's side: each listener acknowledges, reads the payload and hands off. None of them waits."""

import re

from slack_bolt import Ack, App
from slack_bolt.authorization import AuthorizeResult

from bot.model.case import Place
from bot.slack.blocks import Json
from bot.slack.handlers import Click, Handlers
from bot.slack.manifest import SHORTCUT
from bot.slack.origin import Origin
from bot.wording.parts import Action


def bolt_app(handlers: Handlers, signing_secret: str | None) -> App:
    """Without a secret it serves only a socket, which Slack does not sign."""
    api = handlers.api

    def authorize() -> AuthorizeResult:
        me = api.me
        return AuthorizeResult(
            enterprise_id=me.enterprise, team_id=me.team, bot_user_id=me.user, bot_id=me.bot
        )

    app = App(
        name="rerun-bot",
        client=api.client,
        authorize=authorize,
        signing_secret=signing_secret,
        request_verification_enabled=signing_secret is not None,
        # Otherwise listeners queue for five threads, and most of a burst is never acknowledged.
        process_before_response=True,
        attaching_conversation_kwargs_enabled=False,
    )

    @app.command(handlers.command)
    def command(ack: Ack, body: Json) -> None:
        ack()
        origin = Origin(body["user_id"], Place(body["channel_id"]), body["trigger_id"], body["response_url"])
        handlers.typed(origin, body.get("text") or "")

    @app.event("app_mention")
    def mention(body: Json, event: Json) -> None:
        if "user" in event:  # a webhook is nobody, and cannot be answered
            place = Place(event["channel"], event.get("thread_ts"))
            handlers.mentioned(Origin(event["user"], place, body["event_id"]), event["text"])

    @app.message_shortcut(SHORTCUT)
    def shortcut(ack: Ack, body: Json) -> None:
        ack()
        alert = body["message"]
        handlers.pointed_at(_origin(body, alert.get("thread_ts") or alert["ts"]), alert)

    @app.action(re.compile(rf"^({'|'.join(Action)})(:\d+)?$"))
    def click(ack: Ack, body: Json, action: Json) -> None:
        ack()
        container = body["container"]
        pressed = container.get("message_ts")
        thread = container.get("thread_ts") or body.get("message", {}).get("thread_ts")
        kind = Action(action["action_id"].partition(":")[0])
        # A message with replies names itself as its thread.
        origin = _origin(body, None if thread == pressed else thread)
        handlers.clicked(origin, Click(kind, action["value"], pressed, container.get("view_id")))

    return app


def _origin(body: Json, thread: str | None) -> Origin:
    place = Place((body.get("channel") or {}).get("id", ""), thread)
    return Origin(body["user"]["id"], place, body["trigger_id"], body.get("response_url"))
