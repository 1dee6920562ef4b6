"""Carries commands, clicks and events to the app, over a socket or signed HTTP, and times the answer."""

import asyncio
import hashlib
import hmac
import itertools
import json
import time
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlencode

import aiohttp

from bot.sandbox.slack.blocks import Json
from bot.sandbox.slack.errors import Rejected
from bot.sandbox.slack.messages import Message
from bot.sandbox.slack.methods import answer
from bot.sandbox.slack.sockets import Sockets
from bot.sandbox.slack.workspace import Rejection, Workspace

ACK_SECONDS = 3

Kind = Literal["slash_commands", "interactive", "events_api"]
Signature = Literal["right", "wrong", "old"]


@dataclass
class Delivery:
    """One attempt to hand a payload to the app. `error` is what the person would see."""

    kind: Kind
    payload: Json = field(repr=False)
    message: Message | None = field(default=None, repr=False)
    signature: Signature = "right"
    retry: int = 0
    sequence: int = 0
    latency: float | None = None
    status: int | None = None
    error: str | None = None


class Courier:
    def __init__(self, workspace: Workspace, sockets: Sockets) -> None:
        self.workspace = workspace
        self.sockets = sockets
        self.request_urls: tuple[str, ...] = ()
        self.retry_delays: tuple[float, ...] = (0, 60, 300)
        self.deliveries: list[Delivery] = []
        self._turns = itertools.count()
        self._retries: set[asyncio.Task[None]] = set()

    async def deliver(self, delivery: Delivery) -> Delivery:
        delivery.sequence = self.workspace.sequence
        self.deliveries.append(delivery)
        started = time.monotonic()
        try:
            async with asyncio.timeout(ACK_SECONDS):
                reply = await (self._post(delivery) if self.request_urls else self._send(delivery))
            delivery.latency = time.monotonic() - started
            if reply and delivery.kind == "slash_commands":
                answer(self.workspace, delivery.payload["user_id"], delivery.payload["channel_id"], reply)
        except TimeoutError:
            self._reject(delivery, Rejected("operation_timeout", f"no acknowledgement in {ACK_SECONDS} s"))
        except Rejected as rejected:
            self._reject(delivery, rejected)
        except (ConnectionError, aiohttp.ClientError):
            delivery.error = "dispatch_failed"
        if delivery.error and delivery.kind == "events_api" and delivery.retry < len(self.retry_delays):
            retry = asyncio.create_task(self._retry_later(delivery))
            self._retries.add(retry)
            retry.add_done_callback(self._retries.discard)
        self.workspace.announce()
        return delivery

    async def redeliver(self, delivery: Delivery) -> Delivery:
        return await self.deliver(
            Delivery(delivery.kind, delivery.payload, delivery.message, retry=delivery.retry + 1)
        )

    async def _retry_later(self, delivery: Delivery) -> None:
        await asyncio.sleep(self.retry_delays[delivery.retry])
        await self.redeliver(delivery)

    def _reject(self, delivery: Delivery, rejected: Rejected) -> None:
        delivery.error = rejected.error
        self.workspace.rejections.append(Rejection(delivery.kind, rejected.error, rejected.detail))

    async def _send(self, delivery: Delivery) -> Json:
        is_event = delivery.kind == "events_api"
        envelope: Json = {
            "type": delivery.kind,
            "payload": delivery.payload,
            "accepts_response_payload": not is_event,
        }
        if is_event:
            envelope |= {"retry_attempt": delivery.retry, "retry_reason": "timeout" if delivery.retry else ""}
        return await self.sockets.send(envelope)

    async def _post(self, delivery: Delivery) -> Json:
        """Try each request URL in turn until one takes the connection, as a load balancer would."""
        body, headers = self._signed(delivery)
        first = next(self._turns) % len(self.request_urls)
        for url in self.request_urls[first:] + self.request_urls[:first]:
            try:
                async with aiohttp.request(
                    "POST", url, data=body, headers=headers, allow_redirects=False
                ) as response:
                    delivery.status, text = response.status, await response.text()
            except aiohttp.ClientConnectorError:
                continue
            if response.status != 200:
                break
            if text and response.content_type == "application/json":
                return dict(json.loads(text))
            return {"text": text} if text else {}
        raise ConnectionError("no request URL answered 200")

    def _signed(self, delivery: Delivery) -> tuple[bytes, dict[str, str]]:
        if delivery.kind == "events_api":
            body, content_type = json.dumps(delivery.payload), "application/json"
        else:
            is_command = delivery.kind == "slash_commands"
            body = urlencode(delivery.payload if is_command else {"payload": json.dumps(delivery.payload)})
            content_type = "application/x-www-form-urlencoded"
        timestamp = int(time.time()) - (600 if delivery.signature == "old" else 0)
        secret = "another secret" if delivery.signature == "wrong" else self.workspace.signing_secret
        digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": content_type,
            "X-Slack-Request-Timestamp": str(timestamp),
            "X-Slack-Signature": f"v0={digest}",
        }
        if delivery.retry:
            headers |= {"X-Slack-Retry-Num": str(delivery.retry), "X-Slack-Retry-Reason": "http_timeout"}
        return body.encode(), headers
