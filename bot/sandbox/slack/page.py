"""The chat page and its API, through which a visitor acts as anyone in the workspace."""

import asyncio
import mimetypes
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.sandbox.slack.actions import Actions
from bot.sandbox.slack.blocks import Json
from bot.sandbox.slack.delivery import Delivery
from bot.sandbox.slack.messages import BOT_USER, Message
from bot.sandbox.slack.reading import parsed

STATIC = Path(__file__).with_name("static")
POLL_SECONDS = 0.1
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class Story:
    title: str
    commands: Sequence[str]
    about: str = ""


@dataclass(frozen=True)
class AirflowLink:
    url: str
    username: str
    password: str


@web.middleware
async def own_origin_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """The page has no login, so another site must not reach it through a visitor's browser."""
    is_local = request.url.host in ("127.0.0.1", "localhost")
    if not is_local or request.headers.get("Origin") not in (None, f"http://{request.host}"):
        raise web.HTTPForbidden(text="The local Slack answers only its own page, on 127.0.0.1 or localhost.")
    response = await handler(request)
    response.headers.update(HEADERS)
    return response


class Page:
    def __init__(self, actions: Actions, stories: Sequence[Story], airflow: AirflowLink | None) -> None:
        self.actions = actions
        self.workspace = actions.workspace
        self.stories = stories
        self.airflow = airflow

    def routes(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._index),
            web.static("/static", STATIC),
            web.get("/page/workspace", self._workspace),
            web.get("/page/messages", self._messages),
            web.get("/page/files/{file}", self._file),
            web.post("/page/{action}", self._act),
        ]

    async def _index(self, request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _workspace(self, request: web.Request) -> web.Response:
        workspace = self.workspace
        return web.json_response(
            {
                "command": workspace.command,
                "bot": BOT_USER,
                "names": workspace.names,
                "people": [asdict(person) for person in workspace.people.values()],
                "channels": [asdict(channel) for channel in workspace.channels.values()],
                "stories": [asdict(story) for story in self.stories],
                "airflow": self.airflow and asdict(self.airflow),
            }
        )

    async def _messages(self, request: web.Request) -> web.Response:
        """What one person sees in one channel, as soon as anything has changed since `after`."""
        user, channel = request.query.get("user"), request.query.get("channel")
        while request.transport and str(self.workspace.sequence) == request.query.get("after"):
            await asyncio.sleep(POLL_SECONDS)
        seen = [
            _drawn(message)
            for message in self.workspace.existing()
            if message.only_for in (None, user) and (message.is_modal or message.channel == channel)
        ]
        return web.json_response({"sequence": self.workspace.sequence, "messages": seen})

    async def _file(self, request: web.Request) -> web.Response:
        file = self.workspace.files.get(request.match_info["file"])
        if file is None:
            raise web.HTTPNotFound
        return web.Response(
            body=file.content,
            content_type="image/png" if _is_image(file.name) else "application/octet-stream",
        )

    async def _act(self, request: web.Request) -> web.Response:
        try:
            delivery = await self._perform(request.match_info["action"], await request.json())
        except (LookupError, ValueError) as impossible:
            return web.json_response({"error": str(impossible)}, status=400)
        if delivery and delivery.error:
            return web.json_response({"error": f"The app did not respond ({delivery.error}). Try again."})
        return web.json_response({})

    async def _perform(self, action: str, form: Json) -> Delivery | None:
        user = form["user"]
        if action == "send":
            return await self._send(form["text"], user, form["channel"], form.get("thread"))
        message = next((each for each in self.workspace.existing() if each.ts == form["ts"]), None)
        if message is None:
            raise LookupError("That message is gone.")
        if action == "click":
            button = message.versions[form["version"]].buttons[form["button"]]
            return await self.actions.click(message, button, user, form["version"])
        if action == "shortcut":
            return await self.actions.shortcut(message, user)
        if action != "dismiss" or message.only_for != user:
            raise LookupError(f"You cannot {action} that message.")
        self.workspace.delete(message)
        return None

    async def _send(self, text: str, user: str, channel: str, thread_ts: str | None) -> Delivery:
        command, bot = self.workspace.command, self.workspace.people[BOT_USER].name
        if not text.startswith("/"):
            if f"@{bot}" in text and not self.workspace.channels[channel].has_bot:
                raise ValueError(f"@{bot} is not in this channel, so it would not hear you.")
            return await self.actions.say(text, user, channel, thread_ts)
        if (typed := text.split()[0]) != command:
            raise ValueError(f"{typed} is not a command here. Try {command} help.")
        if thread_ts:
            raise ValueError(f"{command} does not work in threads. Start with @{bot} instead.")
        return await self.actions.command(text.removeprefix(command).strip(), user, channel)


def _is_image(name: str) -> bool:
    return mimetypes.guess_type(name)[0] == "image/png"


def _drawn(message: Message) -> Json:
    return {
        "ts": message.ts,
        "user": message.user,
        "thread": message.thread_ts,
        "private": bool(message.only_for),
        "modal": message.is_modal,
        "version": len(message.versions) - 1,
        "blocks": parsed(message.latest.shown, message.latest.names),
        "files": [
            {"id": file.id, "name": file.name, "image": _is_image(file.name)} for file in message.files
        ],
    }
