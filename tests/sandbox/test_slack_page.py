import io
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from PIL import Image
from playwright.sync_api import expect

from bot.sandbox.slack import AirflowLink, Story
from bot.slack.manifest import SHORTCUT
from tests.support.slack import bolt_app, over_socket, strict_slack, web_client

pytest_plugins = ["tests.support.browser"]

EXAMPLE = "/rerun backfill_test 2024-06-01..2024-06-02 --only-failed"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


def plain(text):
    return {"type": "plain_text", "text": text}


def card(text):
    dialog = {"title": plain("Sure?"), "text": plain(text), "confirm": plain("Yes"), "deny": plain("No")}
    buttons = [
        {"type": "button", "action_id": "list", "text": plain("Full list")},
        {"type": "button", "action_id": "approve", "text": plain("Approve"), "confirm": dialog},
    ]
    return [{"type": "section", "text": plain(text)}, {"type": "actions", "elements": buttons}]


def small_bot(slack):
    app = bolt_app(slack)

    @app.command("/rerun")
    def propose(ack, command, say):
        ack("Planning.")
        say(text="card", blocks=card(command["text"]))

    @app.action("approve")
    def approve(ack, body, respond):
        ack()
        respond(f"Approved by <@{body['user']['id']}>")

    @app.action("list")
    def full_list(ack, body, client):
        ack()
        view = {"type": "modal", "title": plain("Full list"), "blocks": card("Every task")}
        client.views_open(trigger_id=body["trigger_id"], view=view)

    @app.event("app_mention")
    def answer(event, say):
        say("Heard.", thread_ts=event.get("thread_ts"))

    @app.message_shortcut(SHORTCUT)
    def from_alert(ack, body, say):
        ack()
        say("From the alert.", thread_ts=body["message_ts"])

    return app


@pytest.fixture
def slack():
    airflow = AirflowLink("http://127.0.0.1:8080/", "admin", "sesame")
    with strict_slack(stories=[Story("Two days", [EXAMPLE])], airflow=airflow) as slack:
        yield slack


@pytest.fixture
def chat(slack, page):
    with over_socket(slack, small_bot(slack)):
        page.goto(slack.url)
        expect(page.locator("#person")).to_have_value("UREQUESTER")
        yield page


def send(chat, text):
    chat.fill("#text", text)
    chat.press("#text", "Enter")


def test_one_person_asks_from_a_story_and_another_approves(chat):
    chat.click("#stories-toggle")
    expect(chat.locator("#airflow-box")).to_contain_text("admin with sesame")
    chat.click(".story .example")
    expect(chat.locator("#text")).to_have_value(EXAMPLE)
    chat.click("#send")
    expect(chat.locator(".ephemeral")).to_contain_text("Only visible to you")
    chat.select_option("#person", "UAPPROVER")
    chat.click("[data-action-id=approve]")
    expect(chat.locator(".ephemeral")).to_have_count(0)
    chat.click("#confirm-yes")
    expect(chat.locator(".message")).to_contain_text("Approved by @approver")


def test_a_declined_dialog_sends_nothing_and_a_modal_opens_and_closes(slack, chat):
    send(chat, EXAMPLE)
    chat.click("[data-action-id=approve]")
    chat.click("#confirm-no")
    chat.click("[data-action-id=list]")
    expect(chat.locator("#modal")).to_contain_text("Every task")
    assert [each.payload["actions"][0]["action_id"] for each in slack.deliveries[1:]] == ["list"]
    chat.click("#modal-close")
    slack.wait_until(lambda: slack.modal() is None)


def test_a_thread_takes_shortcuts_mentions_and_files_but_no_commands(slack, chat):
    alert, picture = slack.post("A task failed"), io.BytesIO()
    Image.new("RGB", (40, 20)).save(picture, "PNG")
    chat.click(".shortcut")
    expect(chat.locator(".replies")).to_contain_text("From the alert.")
    chat.click(".thread > .message .reply")
    send(chat, "/rerun help")
    expect(chat.locator("#notice")).to_contain_text("does not work in threads")
    send(chat, "@rerun-bot help")
    expect(chat.locator(".replies")).to_contain_text("Heard.")
    web_client(slack).files_upload_v2(
        channel=alert.channel, thread_ts=alert.ts, file=picture.getvalue(), filename="grid.png"
    )
    expect(chat.locator(".replies img.file")).to_have_js_property("naturalWidth", 40)


def test_text_never_becomes_markup_or_widens_the_page(slack, chat):
    slack.post("<javascript:alert(1)|a link>")
    send(chat, f"/rerun {MARKUP}{'x' * 200}")
    expect(chat.locator(".from-bot:not(.ephemeral)")).to_contain_text(MARKUP)
    expect(chat.locator(".blocks :is(img, b, a[href])")).to_have_count(0)
    assert chat.locator("#scroller").evaluate("node => node.scrollWidth") <= 390


@pytest.mark.parametrize("foreign", [{"Host": "example.com"}, {"Origin": "https://example.com"}])
def test_another_site_cannot_act_through_the_page(slack, foreign):
    form = b'{"user": "UAPPROVER", "channel": "CINCIDENTS", "text": "hello"}'
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(f"{slack.url}/page/send", form, foreign))
    assert not slack.messages()
    urlopen(Request(f"{slack.url}/page/send", form, {"Origin": slack.url})).close()
    assert [message.text for message in slack.messages()] == ["hello"]
