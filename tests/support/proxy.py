"""A proxy in front of Airflow that records every request and can spoil chosen ones."""

import contextlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import urllib3

from bot.sandbox.airflow.process import HOST

PER_CONNECTION = {"connection", "content-length", "date", "keep-alive", "server", "transfer-encoding"}
READS_BY_POST = re.compile(r"/(auth/token|~/dagRuns/list|~/taskInstances/list|dry_run)$")
DRY_RUN_BY_DEFAULT = re.compile(
    r"/(clearTaskInstances|updateTaskInstancesState|clearDagRuns|dagRuns/.+/clear)$"
)


@dataclass
class Request:
    method: str
    path: str  # decoded, without the query
    query: dict
    body: object  # decoded, if it is JSON
    headers: dict = field(repr=False)
    forwarded: bool = False
    status: int | None = None  # Airflow's answer, whether or not the client got it

    @property
    def is_write(self):
        if self.method in {"GET", "HEAD", "OPTIONS"} or READS_BY_POST.search(self.path):
            return False
        body = self.body if isinstance(self.body, dict) else {}
        return not body.get("dry_run", bool(DRY_RUN_BY_DEFAULT.search(self.path)))


@dataclass
class Fault:
    matches: object
    nth: int
    times: int | None
    act: object  # may return a reply to send in place of Airflow's
    after: bool
    seen: int = 0
    requests: list = field(default_factory=list)  # those that it has struck
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def counts(self, request):
        """Counts the request if it matches, and says whether to strike it."""
        if not self.matches(request):
            return False
        self.seen += 1
        return self.seen >= self.nth and (self.times is None or self.seen < self.nth + self.times)

    def wait(self, seconds=60):
        """Until it strikes; returns that request."""
        assert self.reached.wait(seconds), "No request met the fault"
        return self.requests[0]

    def release(self):
        self.released.set()


HANG_UP = object()


class Proxy:
    """Each fault takes these arguments to choose its requests:

    match   a regular expression searched in "METHOD path", or a function of the Request; by default writes
    write   True or False, to match only writes or only the rest
    nth     the first matching request to strike, counted from now
    times   how many to strike; None for all
    after   strike once Airflow has answered, and not before forwarding
    """

    def __init__(self, target):
        self.requests = []
        self._target, self._faults, self._lock = target, [], threading.Lock()
        self._pool = urllib3.PoolManager(retries=False, timeout=300)
        self._server = _Server((HOST, 0), _Handler)
        self._server.proxy = self
        self.url = f"http://{HOST}:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self.heal()
        self._pool.clear()

    @property
    def writes(self):
        """The writes that reached Airflow."""
        return [request for request in self.requests if request.is_write and request.forwarded]

    def drop(self, match=None, **which):
        """Hangs up, and Airflow never hears of it."""
        return self._add(lambda *_: HANG_UP, match, **which)

    def lose_reply(self, match=None, **which):
        return self.drop(match, after=True, **which)

    def answer(self, status, match=None, *, body=None, headers=None, **which):
        content = body if isinstance(body, bytes) else json.dumps({} if body is None else body).encode()
        reply = status, {"Content-Type": "application/json"} | (headers or {}), content
        return self._add(lambda *_: reply, match, **which)

    def delay(self, seconds, match=None, **which):
        return self._add(lambda fault, _: fault.released.wait(seconds) and None, match, **which)

    def hold(self, match=None, *, then_drop=False, **which):
        """Until `release()`. The request then goes on, even if its client has gone."""
        return self._add(
            lambda fault, _: fault.released.wait() and (HANG_UP if then_drop else None), match, **which
        )

    def call(self, callback, match=None, **which):
        def act(_, request):
            callback(request)

        return self._add(act, match, **which)

    def heal(self):
        """Ends every fault, and releases what is held."""
        with self._lock:
            faults, self._faults = self._faults, []
        for fault in faults:
            fault.release()

    def _add(self, act, match, *, write=None, nth=1, times=1, after=False):
        write = True if match is None and write is None else write

        def matches(request):
            if write is not None and request.is_write != write:
                return False
            return (
                match(request)
                if callable(match)
                else re.search(match or "", f"{request.method} {request.path}")
            )

        fault = Fault(matches, nth, times, act, after)
        with self._lock:
            self._faults.append(fault)
        return fault

    def exchange(self, request, target, content):
        with self._lock:
            self.requests.append(request)
            faults = [fault for fault in self._faults if fault.counts(request)]
        return _strike([fault for fault in faults if not fault.after], request) or self._forward(
            request, target, content, [fault for fault in faults if fault.after]
        )

    def _forward(self, request, target, content, faults):
        request.forwarded = True
        headers = _end_to_end(request.headers) | {"Connection": "close"}
        reply = self._pool.request(
            request.method, self._target + target, body=content or None, headers=headers, decode_content=False
        )
        request.status = reply.status
        return _strike(faults, request) or (reply.status, _end_to_end(reply.headers), reply.data)


def _strike(faults, request):
    for fault in faults:
        fault.requests.append(request)
        fault.reached.set()
        if reply := fault.act(fault, request):
            return reply
    return None


def _end_to_end(headers):
    return {name: value for name, value in headers.items() if name.lower() not in PER_CONNECTION}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = urlsplit(self.path)
        body = (
            json.loads(content) if content and "json" in self.headers.get_content_type() else content or None
        )
        request = Request(self.command, unquote(parts.path), parse_qs(parts.query), body, dict(self.headers))
        reply = self.server.proxy.exchange(request, self.path, content)
        if reply is HANG_UP:
            return
        status, headers, data = reply
        with contextlib.suppress(ConnectionError):  # the client may have given up
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(data)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def log_message(self, *_):
        pass
