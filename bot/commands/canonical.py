"""A request as the text that parses back to it."""

from datetime import timedelta
from itertools import chain, takewhile

from bot.commands import conf
from bot.commands.cleanup import quote
from bot.commands.options import Option
from bot.commands.verbs import GRAMMAR, VERBS
from bot.commands.when import RUN_ID, is_when
from bot.model.request import Request, Verb
from bot.model.when import NO_DAY, Day, DaysAgo, Instant, Latest, Month, Point, Recent, RunId, Span


def echo(request: Request) -> str:
    """Without the slash command. Of a conf only the keys are shown, so that alone does not parse back."""
    dag = request.dag or ""
    implied = request.verb in (Verb.CLEAR, Verb.FAILURES) and dag.lower() not in VERBS
    words = ["" if implied else request.verb, request.mark_as or "", request.topic or ""]
    if dag:
        looks_dated = not dag.startswith("*") and (is_when(dag) or dag in ("last", "past"))
        words.append(f"'{dag}'" if looks_dated and quote(dag) == dag else quote(dag))
    words.append(_when(request))
    # Other verbs' options too, so that a request built in code is never shown as less than it is.
    options: dict[str, Option] = {}
    for option in chain(*(each.options for each in (GRAMMAR[request.verb], *GRAMMAR.values()))):
        options.setdefault(option.field, option)
    for option in options.values():
        if option.field != "dag" and (value := getattr(request, option.field, None)):
            words += _option(option, value)
    return " ".join(word for word in words if word)


def echo_dates(request: Request) -> str:
    window = _item(request.failed_between) if request.failed_between else ""
    return f"{_when(request)} {window}".strip()


def _when(request: Request) -> str:
    # To keep the order, every run id after one that needs --run-id is given that way too.
    bare = list(takewhile(lambda item: not isinstance(item, RunId) or _is_bare(item, request), request.when))
    rest = request.when[len(bare) :]
    items = ",".join(_item(item) for item in (*bare, *(item for item in rest if not isinstance(item, RunId))))
    return " ".join(
        [items, *(f"--run-id {quote(item.run_id)}" for item in rest if isinstance(item, RunId))]
    ).strip()


def _is_bare(item: RunId, request: Request) -> bool:
    return bool(RUN_ID.fullmatch(item.run_id) and (request.dag or is_when(item.run_id)))


def _option(option: Option, value: object) -> list[str]:
    match value:
        case True:
            return [option.flag]
        case str() if option.field == "conf":
            return [option.flag, quote(conf.keys_only(value))]
        case tuple() if option.field == "states":
            return [option.flag, ",".join(value)]
        case tuple():
            return [word for each in value for word in _option(option, each)]
        case timedelta():
            return [option.flag, _item(Recent(value))]
        case Span():
            return [option.flag, quote(f"{_point(value.first)}..{_point(value.last)}")]
    return [option.flag, quote(str(value))]


def _item(item: Span | Recent | RunId | Latest) -> str:
    match item:
        case Span(first, last):
            return _point(first) if first == last else f"{_point(first)}..{_point(last)}"
        case Recent(length):
            minutes = length // timedelta(minutes=1)
            size, unit = next(each for each in ((1440, "d"), (60, "h"), (1, "m")) if minutes % each[0] == 0)
            return f"{minutes // size}{unit}"
        case RunId(run_id):
            return run_id
    return "latest"


def _point(point: Point | None) -> str:
    match point:
        case Day(day):
            return day.isoformat()
        case Month(year, month):
            return f"{year}-{month:02}"
        case DaysAgo(days):
            return {0: "today", 1: "yesterday"}.get(days, f"{days} days ago")
        case Instant(at):
            text = at.isoformat("T", "auto" if at.second or at.microsecond else "minutes")
            return text.removeprefix(f"{NO_DAY}T").replace("+00:00", "Z")
    return ""
