"""A loopback HTTP server whose answers the test writes: a gateway, a vendor, or an Airflow in trouble."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import urllib3

from bot.airflow.server import Server
from bot.config.settings import AirflowEntry

SECRET_VARIABLE = "STAND_IN_SECRET"
TOKEN = {"type": "token", "token_env": SECRET_VARIABLE}
HANG_UP = object()


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes
    port: int

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return parse_qs(urlsplit(self.target).query)

    @property
    def json(self):
        return json.loads(self.body)


@dataclass
class Answer:
    status: int = 200
    body: object = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, dict(self.headers), body, self.client_address[1])
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if answer is HANG_UP:
            self.close_connection = True
            return
        content = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Length": len(content), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PATCH = do_PUT = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answer = answer
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def sent_to(self, ending):
        return [request for request in self.requests if request.path.endswith(ending)]


def reporting(version, answer=lambda _: Answer()):
    """Answers as the REST version that goes with this Airflow version, and knows no other."""
    rest = "v1" if version.startswith(("1.", "2.")) else "v2"

    def routed(request):
        if "/api/" in request.path and f"/api/{rest}/" not in request.path:
            return Answer(404, b"<html>Not found</html>")
        return Answer(body={"version": version}) if request.path.endswith("/version") else answer(request)

    return routed


def forward(url, request, body=None):
    headers = {
        name: value for name, value in request.headers.items() if name not in {"Host", "Content-Length"}
    }
    content = json.dumps(body) if body else request.body or None
    reply = urllib3.request(
        request.method, url + request.target, body=content, headers=headers, retries=False, timeout=120
    )
    return Answer(reply.status, reply.data)


def server_at(url, auth=TOKEN, timeout=30, **options):
    return Server("prod", AirflowEntry(url=url, auth=auth, timeout=timeout), **options)
