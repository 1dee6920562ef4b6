"""The HTTP side of the Web API: tokens, scopes, faults, and a record of every call."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from bot.sandbox.slack.blocks import Json
from bot.sandbox.slack.errors import Rejected
from bot.sandbox.slack.faults import Fault, RateLimits
from bot.sandbox.slack.methods import METHODS, TIER_3, Method, require_scope, respond
from bot.sandbox.slack.sockets import Sockets
from bot.sandbox.slack.workspace import Rejection, Workspace

OPEN_SOCKET = "apps.connections.open"


@dataclass(frozen=True)
class Call:
    method: str
    args: Json
    at: float = field(default_factory=time.time)


class WebApi:
    def __init__(self, workspace: Workspace, sockets: Sockets) -> None:
        self.workspace = workspace
        self.calls: list[Call] = []
        self.faults: list[Fault] = []
        self.limits = RateLimits()
        self.down = False
        self._methods = METHODS | {OPEN_SOCKET: Method(lambda *_: {"url": sockets.new_url()}, None, TIER_3)}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.route("*", "/api/{method}", self._call),
            web.post("/respond/{key}", self._respond),
            web.post("/upload/{file}", self._upload),
        ]

    async def _call(self, request: web.Request) -> web.Response:
        name, workspace = request.match_info["method"], self.workspace
        args = await _arguments(request)
        token = args.pop("token", request.headers.get("Authorization", "").removeprefix("Bearer "))

        def run() -> Json:
            if name not in self._methods:
                raise Rejected("unknown_method", name)
            method = self._methods[name]
            self._authenticate(name, token)
            if method.scope:
                require_scope(workspace, method.scope)
            self.limits.admit(name, method.per_minute, args.get("channel", ""), workspace.now())
            return method.handle(workspace, args)

        response = self._serve(request, Call(name, args), run)
        response.headers["x-oauth-scopes"] = ",".join(workspace.scopes)
        return response

    async def _respond(self, request: web.Request) -> web.Response:
        key, args = request.match_info["key"], await _arguments(request)
        call = Call("response_url", args)
        return self._serve(request, call, lambda: respond(self.workspace, key, args), refusal_status=400)

    async def _upload(self, request: web.Request) -> web.Response:
        file_id, content = request.match_info["file"], await request.read()

        def store() -> Json:
            if file_id not in self.workspace.files:
                raise Rejected("file_not_found", file_id)
            self.workspace.files[file_id].content = content
            return {}

        return self._serve(request, Call("upload", {"file": file_id}), store, refusal_status=400)

    def _authenticate(self, method: str, token: str) -> None:
        if not token:
            raise Rejected("not_authed")
        if token not in (self.workspace.bot_token, self.workspace.app_token):
            raise Rejected("invalid_auth")
        if (token == self.workspace.app_token) != (method == OPEN_SOCKET):
            raise Rejected("not_allowed_token_type")

    def _serve(
        self, request: web.Request, call: Call, run: Callable[[], Json], refusal_status: int = 200
    ) -> web.Response:
        self.calls.append(call)
        if self.down:
            return web.Response(status=503, text="Service Unavailable")
        struck = [fault for fault in self.faults if fault.strikes(call.method)]
        if struck and struck[0].answer:
            return _refusal(struck[0].answer, refusal_status)
        try:
            response = web.json_response({"ok": True} | _run(run))
        except Rejected as rejected:
            self.workspace.rejections.append(Rejection(call.method, rejected.error, rejected.detail))
            response = _refusal(rejected, refusal_status)
        if struck and request.transport:
            request.transport.abort()
        return response


def _run(run: Callable[[], Json]) -> Json:
    try:
        return run()
    except (ValueError, TypeError, KeyError) as malformed:
        raise Rejected("invalid_arguments", repr(malformed)) from malformed


async def _arguments(request: web.Request) -> Json:
    body = await request.json() if request.content_type == "application/json" else await request.post()
    return {**request.query, **body}


def _refusal(rejected: Rejected, least_status: int) -> web.Response:
    body: Json = {"ok": False, "error": rejected.error}
    if rejected.error == "missing_scope":
        body["needed"] = rejected.detail
    elif rejected.detail:
        body["response_metadata"] = {"messages": [f"[ERROR] {rejected.detail}"]}
    headers = {"Retry-After": str(rejected.retry_after)} if rejected.status == 429 else {}
    return web.json_response(body, status=max(rejected.status, least_status), headers=headers)
