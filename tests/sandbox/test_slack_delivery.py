import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server

import pytest
import websocket
from slack_bolt.adapter.wsgi import SlackRequestHandler
from slack_sdk.errors import SlackApiError
from slack_sdk.webhook import WebhookClient

from bot.slack.manifest import SHORTCUT
from tests.support.slack import bolt_app, over_socket, web_client


def offer(value):
    go = {"type": "button", "action_id": "go", "value": value, "text": {"type": "plain_text", "text": "Go"}}
    return [{"type": "actions", "elements": [go]}]


def modal(value):
    return {"type": "modal", "title": {"type": "plain_text", "text": "List"}, "blocks": offer(value)}


class ThreadedServer(ThreadingMixIn, WSGIServer):
    request_queue_size = 128


@contextmanager
def over_http(slack, app, *others):
    with make_server("127.0.0.1", 0, SlackRequestHandler(app), ThreadedServer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        slack.deliver_to(*others, f"http://127.0.0.1:{server.server_port}/slack/events")
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def heard():
    return queue.Queue()


@pytest.fixture
def app(slack, heard):
    """Echoes commands, and hands the test everything else that it hears."""
    app = bolt_app(slack)
    app.command("/rerun")(lambda ack, command: ack(f"echo {command['text']}."))

    def listen(ack, request):
        ack()
        heard.put(request)

    for register in (app.action("go"), app.event("app_mention"), app.message_shortcut(SHORTCUT)):
        register(listen)
    return app


@pytest.fixture(params=[over_socket, over_http])
def connected(request, slack, app):
    with request.param(slack, app):
        yield


@pytest.fixture
def card(slack):
    web_client(slack).chat_postMessage(channel="CINCIDENTS", text="card", blocks=offer("first"))
    return slack.wait_for("[Go]")


@pytest.mark.usefixtures("connected")
class TestOverBothTransports:
    def test_a_hundred_commands_at_once_are_each_answered_privately(self, slack):
        with ThreadPoolExecutor(100) as pool:
            deliveries = list(pool.map(lambda n: slack.command(f"/rerun {n}"), range(100)))
        assert all(each.latency and not each.error for each in deliveries)
        assert {each.text for each in slack.ephemerals("UREQUESTER")} == {f"echo {n}." for n in range(100)}
        assert not slack.messages()

    def test_a_mention_arrives_escaped_and_linked_and_may_come_twice(self, slack, heard):
        alert = slack.post("failed")
        sent = slack.mention("etl.run a<b & https://example.com/?a=1&b=2 1..2", thread=alert)
        first = heard.get(timeout=10).body
        assert first["event"]["thread_ts"] == alert.ts
        assert first["event"]["text"] == (
            "<@UBOT> <http://etl.run|etl.run> a&lt;b &amp; <https://example.com/?a=1&amp;b=2> 1..2"
        )
        slack.redeliver(sent)
        again = heard.get(timeout=10)
        assert again.body["event_id"] == first["event_id"]
        assert [str(n) for n in again.headers["x-slack-retry-num"]] == ["1"]

    def test_a_click_names_the_presser_and_may_be_stale(self, slack, heard, card):
        web_client(slack).chat_update(channel=card.channel, ts=card.ts, text="card", blocks=offer("second"))
        slack.click(card, "Go", "UOUTSIDER")
        body = heard.get(timeout=10).body
        assert (body["user"]["team_id"], body["actions"][0]["value"]) == ("TOUTSIDE", "second")
        slack.click(card, "go", version=0)
        assert heard.get(timeout=10).body["actions"][0]["value"] == "first"

    def test_a_shortcut_carries_the_alert(self, slack, heard):
        alert = slack.post("see https://example.com/log", attachments=[{"title": "DAG failed"}])
        slack.shortcut(alert)
        message = heard.get(timeout=10).body["message"]
        assert message["text"] == "see <https://example.com/log>"
        assert message["attachments"] == [{"title": "DAG failed"}]


@pytest.fixture
def socket_mode(slack, app):
    with over_socket(slack, app):
        yield


@pytest.mark.usefixtures("socket_mode")
class TestAnswering:
    def test_a_response_to_a_click_replaces_the_card_unless_told_not_to(self, slack, card):
        hook = WebhookClient(slack.click(card, "go", "UGUEST").payload["response_url"])
        hook.send(text="No.", replace_original=False)
        assert (card.text, slack.ephemerals("UGUEST")[0].text) == ("[Go]", "No.")
        hook.send(text="Oops.")
        assert card.text == "Oops."

    def test_a_response_url_works_five_times_within_half_an_hour_in_any_channel(self, slack):
        slack.expect_rejections("used_url", "expired_url")
        used, old = (
            WebhookClient(slack.command("", channel="CPRIVATE").payload["response_url"]) for _ in "ab"
        )
        assert [used.send(text="x").status_code for _ in range(6)] == [200] * 5 + [404]
        slack.skip(30 * 60)
        assert "expired_url" in old.send(text="x").body

    def test_a_trigger_opens_one_modal_within_three_seconds(self, slack, card):
        slack.expect_rejections("exchanged_trigger_id", "expired_trigger_id")
        client, trigger = web_client(slack), slack.click(card, "go").payload["trigger_id"]
        view_id = client.views_open(trigger_id=trigger, view=modal("1"))["view"]["id"]
        with pytest.raises(SlackApiError, match="exchanged_trigger_id"):
            client.views_open(trigger_id=trigger, view=modal("1"))
        client.views_update(view_id=view_id, view=modal("2"))
        inside = slack.click(slack.modal(), "go").payload
        assert (inside["view"]["id"], inside["actions"][0]["value"]) == (view_id, "2")
        assert not {"channel", "response_url"} & set(inside)
        slack.skip(3)
        with pytest.raises(SlackApiError, match="expired_trigger_id"):
            client.views_open(trigger_id=inside["trigger_id"], view=modal("3"))

    def test_only_its_reader_can_press_a_button_on_an_ephemeral_message(self, slack):
        web_client(slack).chat_postEphemeral(channel="CINCIDENTS", user="UGUEST", text="x", blocks=offer("1"))
        private = slack.wait_for("[Go]", user="UGUEST")
        assert "message" not in slack.click(private, "go", "UGUEST").payload
        with pytest.raises(LookupError, match="cannot see"):
            slack.click(private, "go", "UAPPROVER")

    def test_a_mention_is_not_heard_where_the_bot_is_absent(self, slack):
        slack.mention("help", channel="CGENERAL")
        assert not slack.deliveries


@pytest.mark.parametrize("signature", ["wrong", "old"])
def test_bolt_refuses_a_bad_signature(slack, app, signature):
    with over_http(slack, app):
        assert slack.command("x", signature=signature).status == 401
    assert not slack.ephemerals()


def test_a_dead_request_url_is_passed_over(slack, app):
    with over_http(slack, app) as gone:
        dead = f"http://127.0.0.1:{gone.server_port}/slack/events"
    assert slack.command("x").error == "dispatch_failed"
    with over_http(slack, app, dead):
        assert [slack.command("x").status for _ in range(2)] == [200, 200]


def test_connections_take_turns(slack, app):
    other = bolt_app(slack)
    other.command("/rerun")(lambda ack: ack("other"))
    with over_socket(slack, app), over_socket(slack, other):
        slack.command("x")
        slack.command("x")
    assert {message.text for message in slack.ephemerals()} == {"echo x.", "other"}


@pytest.mark.usefixtures("socket_mode")
@pytest.mark.parametrize("fault", ["drop_sockets", "refresh_sockets"])
def test_the_sdk_reconnects(slack, fault):
    getattr(slack, fault)()
    slack.wait_connected()
    slack.wait_for("echo back.", after=slack.command("back"))
    assert slack.count("apps.connections.open") >= 2


def test_a_ticket_works_once_and_an_unacknowledged_event_comes_again(slack):
    slack.expect_rejections("invalid_ticket", "operation_timeout")
    url = web_client(slack).apps_connections_open(app_token=slack.app_token)["url"]
    silent = websocket.create_connection(url, timeout=10)
    assert "hello" in silent.recv()
    with pytest.raises(websocket.WebSocketBadStatusException):
        websocket.create_connection(url)
    assert slack.mention("help").error == "operation_timeout"
    assert '"retry_attempt": 0' in silent.recv()
    assert '"retry_attempt": 1' in silent.recv()
    silent.close()
