"""The error and the end of a task's log, read as a stream: only the lines that may be shown are kept."""

import json
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain

from bot.airflow.http.client import Json
from bot.model.dag import Log

_LONGEST_RECORD = 256_000  # bytes; a record holds a whole traceback
_LONGEST_LINE = 2_000
_FOLD_MARKS = (b"::group::", b"::endgroup::")


def from_text(chunks: Iterator[bytes], count: int) -> Log:
    """Airflow 2: the error is the line that ends the last traceback."""
    tail: deque[bytes] = deque(maxlen=count)
    error, in_traceback = None, False
    for line in _lines(chunks, _LONGEST_LINE):
        tail.append(line)
        if line.endswith(b"Traceback (most recent call last):"):
            in_traceback = True
        elif in_traceback and not line.startswith((b" ", b"[")):
            error, in_traceback = line, False
    return Log(_text(error) if error else None, tuple(map(_text, tail)))


def from_records(chunks: Iterator[bytes], count: int) -> Log:
    """Airflow 3: one JSON record a line, where a failure carries its exception."""
    tail: deque[bytes] = deque(maxlen=count)
    error = None
    for line in _lines(chunks, _LONGEST_RECORD):
        tail.append(line)
        if b'"error_detail"' in line:
            error = _exception(_record(line)) or error
    shown = deque((line for raw in tail for line in _shown(_record(raw))), maxlen=count)
    return Log(error, tuple(shown))


def _lines(chunks: Iterable[bytes], longest: int) -> Iterator[bytes]:
    rest = b""
    for chunk in chain(chunks, [b"\n"]):
        *lines, rest = (rest + chunk).split(b"\n")
        rest = rest[:longest]
        for line in lines:
            if (line := line[:longest].rstrip()) and not any(mark in line for mark in _FOLD_MARKS):
                yield line


def _text(line: bytes) -> str:
    return line.decode(errors="replace")


def _record(line: bytes) -> Json:
    try:
        record = json.loads(line)
    except ValueError:  # cut short, or Airflow's own remark about the stream
        record = None
    return record if isinstance(record, dict) else {"event": _text(line[:_LONGEST_LINE])}


def _exception(record: Json) -> str | None:
    match record.get("error_detail"):
        case [{"exc_type": kind, "exc_value": value}, *_]:
            return f"{kind}: {value}".removesuffix(": ").splitlines()[0][:_LONGEST_LINE]
    return None


def _shown(record: Json) -> list[str]:
    lines = str(record.get("event") or "").splitlines()
    if error := _exception(record):
        for frame in (record["error_detail"][0].get("frames") or [])[-3:]:
            lines.append(
                f'  File "{frame.get("filename")}", line {frame.get("lineno")}, in {frame.get("name")}'
            )
        lines.append(error)
    return [line[:_LONGEST_LINE] for line in lines]
