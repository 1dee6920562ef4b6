"""The Web API methods that the bot calls, each refusing what Slack refuses."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bot.sandbox.slack.blocks import Json, validate, validate_view
from bot.sandbox.slack.errors import Rejected
from bot.sandbox.slack.messages import BOT_USER, File, Message
from bot.sandbox.slack.workspace import BOT, TEAM, Channel, Workspace

TIER_2, TIER_3, TIER_4 = 20, 50, 100
TRIGGER_SECONDS = 3
RESPONSE_URL_SECONDS = 30 * 60
RESPONSE_URL_USES = 5

Handler = Callable[[Workspace, Json], Json]


@dataclass(frozen=True)
class Method:
    handle: Handler
    scope: str | None
    per_minute: int


METHODS: dict[str, Method] = {}


def method(name: str, scope: str | None = None, per_minute: int = TIER_4) -> Callable[[Handler], Handler]:
    def register(handle: Handler) -> Handler:
        METHODS[name] = Method(handle, scope, per_minute)
        return handle

    return register


def require_scope(workspace: Workspace, scope: str) -> None:
    if scope not in workspace.scopes:
        raise Rejected("missing_scope", scope)


@method("auth.test")
def auth_test(workspace: Workspace, args: Json) -> Json:
    return {
        "url": f"{workspace.url}/",
        "team": "Local Slack",
        "team_id": TEAM,
        "user": workspace.people[BOT_USER].name,
        "user_id": BOT_USER,
        "bot_id": BOT,
        "is_enterprise_install": False,
    }


@method("chat.postMessage", "chat:write", per_minute=300)
def post_message(workspace: Workspace, args: Json) -> Json:
    channel = workspace.joined_channel(_required(args, "channel"))
    message = workspace.post(channel.id, BOT_USER, _content(args), thread_ts=args.get("thread_ts"))
    return {"channel": channel.id, "ts": message.ts, "message": workspace.message_json(message)}


@method("chat.postEphemeral", "chat:write")
def post_ephemeral(workspace: Workspace, args: Json) -> Json:
    channel, user = workspace.joined_channel(_required(args, "channel")), _required(args, "user")
    if user not in workspace.people:
        raise Rejected("user_not_in_channel", user)
    message = workspace.post(
        channel.id, BOT_USER, _content(args), thread_ts=args.get("thread_ts"), only_for=user
    )
    return {"message_ts": message.ts}


@method("chat.update", "chat:write", TIER_3)
def update(workspace: Workspace, args: Json) -> Json:
    message = _own_message(workspace, args, "cant_update_message")
    kept = {key: value for key, value in message.latest.fields.items() if key in ("blocks", "metadata")}
    workspace.edit(message, kept | _content(args, text_limit=4000))
    return {"channel": message.channel, "ts": message.ts, "message": workspace.message_json(message)}


@method("chat.delete", "chat:write", TIER_3)
def delete(workspace: Workspace, args: Json) -> Json:
    message = _own_message(workspace, args, "cant_delete_message")
    workspace.delete(message)
    return {"channel": message.channel, "ts": message.ts}


@method("conversations.info", per_minute=TIER_3)
def conversation_info(workspace: Workspace, args: Json) -> Json:
    channel = workspace.visible_channel(_required(args, "channel"))
    require_scope(workspace, "groups:read" if channel.private else "channels:read")
    return {
        "channel": {
            "id": channel.id,
            "name": channel.name,
            "is_channel": True,
            "is_private": channel.private,
            "is_member": channel.has_bot,
            "is_shared": channel.shared,
            "is_ext_shared": channel.shared,
            "is_pending_ext_shared": False,
        }
    }


@method("conversations.history", per_minute=TIER_3)
def history(workspace: Workspace, args: Json) -> Json:
    messages = workspace.public(_readable_channel(workspace, args).id)
    return _page(workspace, [each for each in reversed(messages) if not each.thread_ts], args)


@method("conversations.replies", per_minute=TIER_3)
def replies(workspace: Workspace, args: Json) -> Json:
    channel, ts = _readable_channel(workspace, args), _required(args, "ts")
    if not workspace.find(channel.id, ts):
        raise Rejected("thread_not_found", ts)
    return _page(workspace, [m for m in workspace.public(channel.id) if ts in (m.ts, m.thread_ts)], args)


@method("users.info", "users:read")
def user_info(workspace: Workspace, args: Json) -> Json:
    person = workspace.people.get(_required(args, "user"))
    if person is None:
        raise Rejected("user_not_found", args["user"])
    return {
        "user": {
            "id": person.id,
            "team_id": person.team,
            "name": person.name,
            "real_name": person.name,
            "profile": {"display_name": person.name, "real_name": person.name},
            "deleted": False,
            "is_bot": person.bot,
            "is_restricted": person.guest,
            "is_ultra_restricted": False,
        }
    }


@method("usergroups.users.list", "usergroups:read", TIER_2)
def group_members(workspace: Workspace, args: Json) -> Json:
    group = _required(args, "usergroup")
    if group not in workspace.groups:
        raise Rejected("no_such_subteam", group)
    return {"users": workspace.groups[group]}


@method("views.open")
def open_view(workspace: Workspace, args: Json) -> Json:
    trigger = workspace.triggers.get(_required(args, "trigger_id"))
    if trigger is None:
        raise Rejected("invalid_trigger_id")
    if trigger.uses:
        raise Rejected("exchanged_trigger_id")
    if workspace.now() - trigger.issued > TRIGGER_SECONDS:
        raise Rejected("expired_trigger_id")
    validate_view(view := _decoded(args, "view"))
    trigger.uses += 1
    if earlier := workspace.modal(trigger.user):
        workspace.delete(earlier)
    return {"view": workspace.view_json(workspace.post("", BOT_USER, view, only_for=trigger.user))}


@method("views.update")
def update_view(workspace: Workspace, args: Json) -> Json:
    view_id = _required(args, "view_id")
    modal = next((each for each in workspace.existing() if each.is_modal and each.view_id == view_id), None)
    if modal is None:
        raise Rejected("not_found", view_id)
    if args.get("hash") not in (None, workspace.view_json(modal)["hash"]):
        raise Rejected("hash_conflict")
    validate_view(view := _decoded(args, "view"))
    workspace.edit(modal, view)
    return {"view": workspace.view_json(modal)}


@method("files.getUploadURLExternal", "files:write")
def upload_url(workspace: Workspace, args: Json) -> Json:
    name = _required(args, "filename")
    if not int(_required(args, "length")):
        raise Rejected("invalid_arguments", "the file is empty")
    file = File("F" + secrets.token_hex(8).upper(), name, title=name)
    workspace.files[file.id] = file
    return {"file_id": file.id, "upload_url": f"{workspace.url}/upload/{file.id}"}


@method("files.completeUploadExternal", "files:write")
def complete_upload(workspace: Workspace, args: Json) -> Json:
    channel = workspace.joined_channel(_required(args, "channel_id"))
    files = []
    for entry in _decoded(args, "files"):
        file = workspace.files.get(entry["id"])
        if file is None or file.shared or not file.content:
            raise Rejected("file_not_found", entry["id"])
        file.title, file.shared = entry.get("title") or file.name, True
        files.append(file)
    comment = {"text": args.get("initial_comment", "")}
    workspace.post(channel.id, BOT_USER, comment, thread_ts=args.get("thread_ts"), files=tuple(files))
    return {"files": [{"id": file.id, "title": file.title} for file in files]}


@method("blocks.validate")
def validate_blocks(workspace: Workspace, args: Json) -> Json:
    if "view" in args:
        validate_view(_decoded(args, "view"))
    else:
        _content(_decoded(args, "message") if "message" in args else args)
    return {}


def respond(workspace: Workspace, key: str, args: Json) -> Json:
    """A post to a response_url, which needs neither a token nor membership of the channel."""
    grant = workspace.response_urls.get(key)
    if grant is None or workspace.now() - grant.issued > RESPONSE_URL_SECONDS:
        raise Rejected("expired_url", status=404)
    if grant.uses >= RESPONSE_URL_USES:
        raise Rejected("used_url", status=404)
    grant.uses += 1
    if grant.clicked and args.get("delete_original"):
        workspace.delete(grant.clicked)
    elif grant.clicked and args.get("replace_original", True):
        workspace.edit(grant.clicked, _content(args))
    else:
        answer(workspace, grant.user, grant.channel, args)
    return {}


def answer(workspace: Workspace, user: str, channel: str, args: Json) -> None:
    """A new message in answer to a person, which only they see unless it says otherwise."""
    only_for = None if args.get("response_type") == "in_channel" else user
    workspace.post(channel, BOT_USER, _content(args), thread_ts=args.get("thread_ts"), only_for=only_for)


def _required(args: Json, name: str) -> str:
    if args.get(name) in (None, ""):
        raise Rejected("invalid_arguments", f"missing required field: {name}")
    return str(args[name])


def _decoded(args: Json, name: str) -> Any:
    """A structured argument, which a form carries as JSON text."""
    value = args.get(name)
    return json.loads(value) if isinstance(value, str) else value


def _flag(args: Json, name: str) -> bool:
    return args.get(name) in (True, "1", "true")


def _content(args: Json, text_limit: int = 40_000) -> Json:
    content = {"text": args.get("text") or "", "link_names": _flag(args, "link_names")}
    content["parse"] = args.get("parse")
    content |= {key: _decoded(args, key) for key in ("blocks", "attachments", "metadata") if key in args}
    content = {key: value for key, value in content.items() if value is not None}
    validate(content.get("blocks", []))
    if not (content["text"] or content.get("blocks") or content.get("attachments")):
        raise Rejected("no_text")
    if len(args.get("text") or "") > text_limit:
        raise Rejected("msg_too_long", f"the limit for text is {text_limit} characters")
    if (metadata := _decoded(args, "metadata")) and set(metadata) != {"event_type", "event_payload"}:
        raise Rejected("invalid_metadata_format", "metadata needs event_type and event_payload")
    return content


def _own_message(workspace: Workspace, args: Json, not_ours: str) -> Message:
    channel = workspace.visible_channel(_required(args, "channel"))
    message = workspace.find(channel.id, _required(args, "ts"))
    if message is None:
        raise Rejected("message_not_found", args["ts"])
    if message.user != BOT_USER:
        raise Rejected(not_ours, args["ts"])
    return message


def _readable_channel(workspace: Workspace, args: Json) -> Channel:
    channel = workspace.joined_channel(_required(args, "channel"))
    require_scope(workspace, "groups:history" if channel.private else "channels:history")
    return channel


def _page(workspace: Workspace, messages: list[Message], args: Json) -> Json:
    oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or "inf")
    ends = (oldest, latest) if _flag(args, "inclusive") else ()
    messages = [each for each in messages if oldest < float(each.ts) < latest or float(each.ts) in ends]
    start = int(args.get("cursor") or 0)
    end = start + int(args.get("limit") or 100)
    page = [workspace.message_json(each) for each in messages[start:end]]
    if not _flag(args, "include_all_metadata"):
        for each in page:
            if each.get("metadata"):
                each["metadata"] = {"event_type": each["metadata"]["event_type"]}
    more = end < len(messages)
    return {
        "messages": page,
        "has_more": more,
        "response_metadata": {"next_cursor": str(end) if more else ""},
    }
