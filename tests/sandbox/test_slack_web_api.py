from http.client import RemoteDisconnected

import pytest
from slack_sdk.errors import SlackApiError

from bot.slack.manifest import SCOPES
from tests.support.slack import strict_slack, web_client

HERE = "CINCIDENTS"
METADATA = {"event_type": "plan", "event_payload": {"id": "7"}}


@pytest.fixture
def client(slack):
    return web_client(slack)


def refusal(call, **args):
    with pytest.raises(SlackApiError) as raised:
        call(**args)
    return raised.value.response


@pytest.mark.parametrize(
    ("method", "args", "error"),
    [
        ("chat_postMessage", {"channel": "CGENERAL", "text": "x"}, "not_in_channel"),
        ("chat_postMessage", {"channel": "CPRIVATE", "text": "x"}, "channel_not_found"),
        ("chat_postMessage", {"channel": HERE, "text": ""}, "no_text"),
        ("chat_postMessage", {"channel": HERE, "text": "x", "blocks": [{"type": "x"}]}, "invalid_blocks"),
        ("chat_postMessage", {"channel": HERE, "text": "x", "blocks": "[oops"}, "invalid_arguments"),
        ("chat_postMessage", {"channel": HERE, "text": "x", "metadata": {"a": 1}}, "invalid_metadata_format"),
        ("chat_postEphemeral", {"channel": "CGENERAL", "user": "UGUEST", "text": "x"}, "not_in_channel"),
        ("chat_update", {"channel": HERE, "ts": "1.2", "text": "x"}, "message_not_found"),
        ("conversations_replies", {"channel": HERE, "ts": "1.2"}, "thread_not_found"),
        ("users_info", {"user": "UNOBODY"}, "user_not_found"),
        ("usergroups_users_list", {"usergroup": "SNOBODY"}, "no_such_subteam"),
        ("blocks_validate", {"blocks": [{"type": "x"}]}, "invalid_blocks"),
        ("files_upload_v2", {"channel": "CGENERAL", "content": "x", "filename": "a.csv"}, "not_in_channel"),
        ("team_info", {}, "unknown_method"),
    ],
)
@pytest.mark.filterwarnings("ignore:The top-level `text` argument")
def test_a_bad_call_is_refused_recorded_and_posts_nothing(slack, client, method, args, error):
    slack.expect_rejections(error)
    assert refusal(getattr(client, method), **args)["error"] == error
    assert [each.error for each in slack.rejections] == [error]
    assert not slack.messages()


def test_an_unexpected_rejection_fails_the_test():
    with pytest.raises(pytest.fail.Exception, match="user_not_found"), strict_slack() as slack:
        refusal(web_client(slack).users_info, user="UNOBODY")


def test_each_token_opens_only_its_own_doors(slack, client):
    slack.expect_rejections("invalid_auth", "not_allowed_token_type")
    assert refusal(web_client(slack, "xoxb-wrong").auth_test)["error"] == "invalid_auth"
    assert refusal(web_client(slack, slack.app_token).auth_test)["error"] == "not_allowed_token_type"
    assert (
        refusal(client.apps_connections_open, app_token=slack.bot_token)["error"] == "not_allowed_token_type"
    )


def test_a_removed_scope_leaves_the_header_and_closes_its_methods(slack, client):
    slack.remove_scope("users:read")
    assert set(client.auth_test().headers["x-oauth-scopes"].split(",")) == set(SCOPES) - {"users:read"}
    assert refusal(client.users_info, user="UGUEST")["needed"] == "users:read"


def test_look_ups_tell_guests_bots_outsiders_and_shared_channels(slack, client):
    slack.add_person("UNEW", groups=["SAPPROVERS"])
    assert client.users_info(user="UGUEST")["user"]["is_restricted"]
    assert client.users_info(user="UOTHERBOT")["user"]["is_bot"]
    assert client.users_info(user="UOUTSIDER")["user"]["team_id"] != client.auth_test()["team_id"]
    assert client.usergroups_users_list(usergroup="SAPPROVERS")["users"] == [
        "UAPPROVER",
        "UAPPROVER2",
        "UNEW",
    ]
    assert client.conversations_info(channel="CSHARED")["channel"]["is_ext_shared"]


def test_an_edit_keeps_the_metadata_which_is_read_only_on_request(slack, client):
    ts = client.chat_postMessage(channel=HERE, text="before", metadata=METADATA)["ts"]
    client.chat_update(channel=HERE, ts=ts, text="after")
    [message] = client.conversations_history(channel=HERE, include_all_metadata=True)["messages"]
    assert (message["text"], message["metadata"]) == ("after", METADATA)
    assert "event_payload" not in client.conversations_history(channel=HERE)["messages"][0]["metadata"]
    assert [version.text for version in slack.messages()[0].versions] == ["before", "after"]


def test_the_bot_may_change_only_its_own_messages(slack, client):
    slack.expect_rejections("cant_update_message")
    alert = slack.post("down")
    assert refusal(client.chat_update, channel=HERE, ts=alert.ts, text="up")["error"] == "cant_update_message"
    client.chat_delete(channel=HERE, ts=client.chat_postMessage(channel=HERE, text="mine")["ts"])
    assert slack.messages() == [alert]


def test_history_is_paged_newest_first_without_replies_or_ephemerals(slack, client):
    first, *_ = [slack.post(text) for text in "abc"]
    client.chat_postMessage(channel=HERE, thread_ts=first.ts, text="reply")
    client.chat_postEphemeral(channel=HERE, user="UGUEST", text="private")
    pages = client.conversations_history(channel=HERE, limit=2)
    assert [[each["text"] for each in page["messages"]] for page in pages] == [["c", "b"], ["a"]]
    assert len(client.conversations_history(channel=HERE, oldest=first.ts)["messages"]) == 2
    thread = client.conversations_replies(channel=HERE, ts=first.ts)["messages"]
    assert [each["text"] for each in thread] == ["a", "reply"]


def test_an_upload_lands_in_its_thread(slack, client):
    parent = slack.post("alert")
    client.files_upload_v2(channel=HERE, thread_ts=parent.ts, content="a,b\n", filename="plan.csv")
    assert [reply.text for reply in slack.replies(parent)] == ["[file: plan.csv]"]
    assert [file.content for file in slack.files] == [b"a,b\n"]


def test_only_a_new_public_message_pings(slack, client):
    ts = client.chat_postMessage(channel=HERE, text="<@UGUEST> @here")["ts"]
    client.chat_postMessage(channel=HERE, text="@channel @oncall", link_names=True)
    client.chat_update(channel=HERE, ts=ts, text="<!everyone>")
    client.chat_postEphemeral(channel=HERE, user="UGUEST", text="<!here>")
    assert [ping.target for ping in slack.pings] == ["UGUEST", "SONCALL", "channel"]
    assert slack.messages()[0].mentions == {"UGUEST", "everyone"}


def test_a_fault_strikes_only_the_nth_call(slack, client):
    slack.fail("chat.postMessage", "fatal_error", nth=2)
    client.chat_postMessage(channel=HERE, text="one")
    assert refusal(client.chat_postMessage, channel=HERE, text="two")["error"] == "fatal_error"
    client.chat_postMessage(channel=HERE, text="three")
    assert [message.text for message in slack.messages()] == ["one", "three"]


def test_a_lost_reply_still_takes_effect(slack, client):
    slack.lose_reply("chat.postMessage")
    with pytest.raises(RemoteDisconnected):
        client.chat_postMessage(channel=HERE, text="sent")
    assert [message.text for message in slack.messages()] == ["sent"]


def test_an_outage_and_a_rate_limit_pass(slack, client):
    with slack.outage():
        assert refusal(client.auth_test).status_code == 503
    slack.rate_limit("auth.test", retry_after=7)
    limited = refusal(client.auth_test)
    assert (limited.status_code, limited.headers["Retry-After"]) == (429, "7")
    assert client.auth_test()["ok"]


def test_slacks_own_rate_limits_lift_after_the_time_that_they_name(slack, client):
    slack.enforce_rate_limits()
    slack.expect_rejections("ratelimited")
    for _ in range(20):
        client.usergroups_users_list(usergroup="SONCALL")
    slack.skip(int(refusal(client.usergroups_users_list, usergroup="SONCALL").headers["Retry-After"]))
    assert client.usergroups_users_list(usergroup="SONCALL")["ok"]


def test_a_vain_wait_prints_the_transcript(slack, client):
    client.chat_postEphemeral(channel=HERE, user="UGUEST", text="No.")
    with pytest.raises(AssertionError, match=r"only for UGUEST\nNo\."):
        slack.wait_for("No.", timeout=0, user="UAPPROVER")
