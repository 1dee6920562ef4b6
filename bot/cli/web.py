"""What answers on `listen`: /healthz, /metrics and, in http mode, /slack/events."""

from collections.abc import Callable, Iterable
from threading import Thread
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import make_wsgi_app
from waitress.server import create_server

from bot.config.settings import ConfigError

LARGEST_BODY = 2**21  # it is read before its signature can be checked


def listen(address: str, ailments: Callable[[], list[str]], slack: WSGIApplication | None) -> None:
    """Serves from other threads, for as long as the process lives."""

    def health(_: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        found = ailments()
        return _plain(start, "503 Service Unavailable" if found else "200 OK", "\n".join(found) or "ok")

    routes: dict[tuple[str, str], WSGIApplication | None] = {
        ("GET", "/healthz"): health,
        ("GET", "/metrics"): make_wsgi_app(),
        ("POST", "/slack/events"): slack,
    }

    def route(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        app = routes.get((environ["REQUEST_METHOD"], environ["PATH_INFO"]))
        return app(environ, start) if app else _plain(start, "404 Not Found", "not found")

    try:
        server = create_server(
            route,
            listen=address,
            threads=8,
            connection_limit=500,
            max_request_body_size=LARGEST_BODY,
            ident="rerun-bot",
        )
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot listen on {address}: {error}. Change `listen` in the config.") from None
    Thread(target=server.run, name="web", daemon=True).start()


def _plain(start: StartResponse, status: str, text: str) -> list[bytes]:
    start(status, [("Content-Type", "text/plain; charset=utf-8")])
    return [f"{text}\n".encode()]
