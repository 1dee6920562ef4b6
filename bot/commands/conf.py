"""The JSON of --conf. Its values may be secret, so nothing here ever shows one."""

import json
import re
from typing import Any

from bot.model.request import Refusal

_PIECE = re.compile(r'"(?:\\.|[^"\\])*"|[“”„"]((?:\\.|[^“”"\\])*)[“”"]|\s')


def unreadable() -> Refusal:
    return Refusal(
        """--conf needs one JSON object with each key once, such as --conf '{"client": "acme"}'. """
        "Cards hide its values, so one copied from a card needs them typed again."
    )


def take(text: str, quotes: str) -> tuple[str, str] | None:
    """The object that the text starts with, bare or in quotes, and the rest. None if it starts otherwise."""
    start = 1 if text.startswith(tuple(quotes)) else 0
    if not re.match(r"\s*\{(?!\s*\\)", text[start:]):
        return None
    value, rest = _decoded(text[start:].lstrip())
    if start:
        rest = rest.lstrip()
        if not rest.startswith(tuple(quotes)):
            raise unreadable()
    if rest[start:][:1].strip():
        raise unreadable()
    return value, rest[start:]


def read(text: str) -> str:
    value, rest = _decoded(text.strip())
    if rest:
        raise unreadable()
    return value


def keys_only(conf: str) -> str:
    """Not valid JSON, so that a copied command cannot run with stand-in values."""
    return "{" + ", ".join(f"{json.dumps(key, ensure_ascii=False)}: …" for key in _keys(conf)) + "}"


def _keys(conf: str) -> list[str]:
    return [key.encode(errors="replace").decode() for key in json.loads(conf)]


def _decoded(text: str) -> tuple[str, str]:
    try:
        value, end = json.JSONDecoder(object_pairs_hook=_once).raw_decode(_PIECE.sub(_straight, text))
        if isinstance(value, dict):
            return json.dumps(value, allow_nan=False), text[end:]
    except (ValueError, RecursionError):
        pass  # raised outside, so that no traceback carries the text
    raise unreadable()


def _straight(piece: re.Match[str]) -> str:
    """Mends the quotes around a string and the spaces between strings; keeps contents and length."""
    if piece[1] is not None:
        return f'"{piece[1]}"'
    return " " if piece[0].isspace() else piece[0]


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)
