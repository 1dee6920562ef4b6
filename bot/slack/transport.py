"""The two ways in which Slack reaches the bot."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from slack_bolt.adapter.socket_mode.websocket_client import SocketModeHandler
from slack_bolt.adapter.wsgi import SlackRequestHandler

from bot.slack.handlers import Handlers
from bot.slack.listeners import bolt_app

PING_SECONDS = 5  # also how often a failed reconnection is tried again


class Socket:
    """On websocket-client: the SDK's own client takes most of a minute to notice a dropped socket."""

    web_app = None

    def __init__(self, handlers: Handlers, app_token: str) -> None:
        self._api = handlers.api
        self._socket = SocketModeHandler(
            bolt_app(handlers, None), app_token, ping_interval=PING_SECONDS
        ).client

    def connect(self) -> None:
        self._api.identify()
        self._socket.wss_uri = self._api.call("apps.connections.open", app_token=self._socket.app_token)[
            "url"
        ]
        self._socket.connect()

    @property
    def is_connected(self) -> bool:
        # The SDK's own test is true from before the handshake, and when the other end has gone silent.
        session = self._socket.current_session
        if not (session and (socket := session.sock) and socket.connected):
            return False
        return not session.last_pong_tm or session.last_ping_tm - session.last_pong_tm < 6 * PING_SECONDS

    def close(self) -> None:
        self._socket.close()


class Http:
    def __init__(self, handlers: Handlers, signing_secret: str) -> None:
        self._api = handlers.api
        self._bolt = SlackRequestHandler(bolt_app(handlers, signing_secret))
        self.is_connected = False

    def connect(self) -> None:
        self._api.identify()
        self.is_connected = True

    def web_app(self, environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if self.is_connected:
            return self._bolt(environ, start)
        start("503 Service Unavailable", [])
        return []

    def close(self) -> None:
        self.is_connected = False
