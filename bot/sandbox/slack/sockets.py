"""Socket Mode: single-use tickets, several connections, and envelopes that wait to be acknowledged."""

import asyncio
import itertools
import secrets
import uuid
from dataclasses import dataclass, field

from aiohttp import WSMsgType, web

from bot.sandbox.slack.blocks import Json
from bot.sandbox.slack.workspace import APP, Rejection, Workspace

MOST_CONNECTIONS = 10
PING_SECONDS = 10


@dataclass(eq=False)
class Connection:
    request: web.Request
    socket: web.WebSocketResponse
    unacknowledged: dict[str, asyncio.Future[Json]] = field(default_factory=dict)


class Sockets:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.serving: list[Connection] = []
        self._open: set[Connection] = set()
        self._tickets: set[str] = set()
        self._turns = itertools.count()

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/link", self._connect)]

    def new_url(self) -> str:
        self._tickets.add(ticket := secrets.token_hex(12))
        return f"{self.workspace.url.replace('http', 'ws', 1)}/link?ticket={ticket}"

    async def send(self, envelope: Json) -> Json:
        """Send to one connection, each in turn, and return what its acknowledgement carries."""
        if not self.serving:
            raise ConnectionError("no app is connected")
        connection = self.serving[next(self._turns) % len(self.serving)]
        envelope_id = str(uuid.uuid4())
        acknowledged = connection.unacknowledged[envelope_id] = asyncio.Future[Json]()
        try:
            await connection.socket.send_json(envelope | {"envelope_id": envelope_id})
            return await acknowledged
        finally:
            del connection.unacknowledged[envelope_id]

    async def refresh(self) -> None:
        """Ask every app to reconnect, as Slack does every few hours."""
        leaving, self.serving = self.serving, []
        for connection in leaving:
            await connection.socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    def drop(self) -> None:
        """Cut every connection with no close frame."""
        self.serving = []
        for connection in self._open:
            if transport := connection.request.transport:
                transport.abort()

    async def _connect(self, request: web.Request) -> web.WebSocketResponse:
        ticket = request.query.get("ticket", "")
        if ticket not in self._tickets or len(self.serving) >= MOST_CONNECTIONS:
            error = "too_many_websockets" if ticket in self._tickets else "invalid_ticket"
            self.workspace.rejections.append(Rejection("socket", error, ""))
            raise web.HTTPUnauthorized(text=error)
        self._tickets.remove(ticket)
        socket = web.WebSocketResponse(heartbeat=PING_SECONDS)
        await socket.prepare(request)
        hello = {"type": "hello", "num_connections": len(self._open) + 1, "connection_info": {"app_id": APP}}
        await socket.send_json(hello)
        connection = Connection(request, socket)
        self._open.add(connection)
        self.serving.append(connection)
        self.workspace.announce()
        try:
            async for frame in socket:
                if frame.type is WSMsgType.TEXT:
                    ack = frame.json()
                    waiting = connection.unacknowledged.get(ack.get("envelope_id"))
                    if waiting and not waiting.done():
                        waiting.set_result(ack.get("payload") or {})
        finally:
            self._forget(connection)
        return socket

    def _forget(self, connection: Connection) -> None:
        self._open.remove(connection)
        self.serving = [each for each in self.serving if each is not connection]
        for waiting in connection.unacknowledged.values():
            if not waiting.done():
                waiting.set_exception(ConnectionError("the socket closed"))
        self.workspace.announce()
