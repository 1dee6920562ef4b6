"""Runs the local Slack on loopback, in a thread of its own."""

import asyncio
import socket
import threading
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Self, TypeVar

from aiohttp import web

from bot.sandbox.slack.actions import Actions
from bot.sandbox.slack.delivery import Courier
from bot.sandbox.slack.page import AirflowLink, Page, Story, own_origin_only
from bot.sandbox.slack.sockets import Sockets
from bot.sandbox.slack.web_api import WebApi
from bot.sandbox.slack.workspace import Workspace

LARGEST_UPLOAD = 64 * 2**20

T = TypeVar("T")


class Server:
    def __init__(
        self,
        command: str = "/rerun",
        *,
        port: int = 0,
        stories: Sequence[Story] = (),
        airflow: AirflowLink | None = None,
    ) -> None:
        self._listener = socket.create_server(("127.0.0.1", port))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.api_url = f"{self.url}/api/"
        self._workspace = Workspace(self.url, command)
        self.bot_token = self._workspace.bot_token
        self.app_token = self._workspace.app_token
        self.signing_secret = self._workspace.signing_secret
        self.env = {
            "SLACK_BOT_TOKEN": self.bot_token,
            "SLACK_APP_TOKEN": self.app_token,
            "SLACK_SIGNING_SECRET": self.signing_secret,
        }
        self._sockets = Sockets(self._workspace)
        self._api = WebApi(self._workspace, self._sockets)
        self._courier = Courier(self._workspace, self._sockets)
        self._actions = Actions(self._workspace, self._courier)
        self._page = Page(self._actions, stories, airflow)
        self._started = threading.Event()
        self._stopping = asyncio.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name="slack", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        if not self._started.wait(timeout=30):
            raise RuntimeError("The local Slack did not start; its thread's traceback is above.")
        return self

    def __exit__(self, *exception: object) -> None:
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        app = web.Application(middlewares=[own_origin_only], client_max_size=LARGEST_UPLOAD)
        app.add_routes([*self._api.routes(), *self._sockets.routes(), *self._page.routes()])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, self._listener, backlog=1024).start()
        self._started.set()
        await self._stopping.wait()
        self._sockets.drop()
        await runner.cleanup()

    def _await(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _do(self, work: Callable[[], T]) -> T:
        """Make a change in the server's thread, so that nothing needs a lock."""

        async def run() -> T:
            return work()

        return self._await(run())
