"""Text to Request: the verb, the DAG and WHEN."""

import re
from contextlib import suppress
from dataclasses import replace

from bot.commands import values
from bot.commands.arguments import Arguments, contradiction, read_arguments
from bot.commands.canonical import echo_dates
from bot.commands.checks import checked
from bot.commands.cleanup import QUOTED, folded, literal, plain, unbolded, words_of
from bot.commands.filling import with_alert, with_link
from bot.commands.links import is_link, read_link
from bot.commands.pasted import read_pasted
from bot.commands.verbs import GRAMMAR, MARKS, VERBS
from bot.commands.when import ambiguity, is_when, read_when, read_window, tidied
from bot.model import limits
from bot.model.dag import State
from bot.model.names import did_you_mean, some
from bot.model.request import Offer, Refusal, Request, Verb
from bot.model.when import RunId

_REPROCESS = {"none": None, "failed": "rerun_failed_tasks", "completed": "reset_dagruns"}
_MOST_READINGS = 6


def parse(text: str, command: str = "/rerun", about: Request | None = None) -> Request:
    """Raises Refusal. `about` is what the alert above a mention points at; it fills what the text omits."""
    if len(text) > limits.COMMAND_CHARACTERS:
        raise Refusal(
            f"That command has {len(text):,} characters, and the limit is {limits.COMMAND_CHARACTERS:,}. "
            "Shorten it with a range, a glob or a pattern, or split it in two."
        )
    words = words_of(re.sub(r"^[\s\ufeff\u200b]*<@\w+(?:\|[^<>]*)?>[:,]?", "", text))
    while words and folded(words[0]).lower() in (command.lower(), "$"):
        del words[0]
    pasted = read_pasted(words)
    named, words = (pasted.verb, pasted.words) if pasted else _verb(words)
    if named is Verb.HELP or "--help" in words or "-h" in words:
        return _help(named, words)

    verb = named or Verb.CLEAR
    arguments = read_arguments(verb, words, command)
    if pasted:
        arguments.remarks += pasted.remarks
        if re.fullmatch(r"[\d-]{8,10}", arguments.values.get("end", "")):
            arguments.remarks.append(
                "The end date means that whole day in the DAG's zone, where Airflow's command line "
                "stops at the day's first instant."
            )
    request, dates = _draft(verb, arguments)
    typed = arguments.places
    if typed and not GRAMMAR[verb].when:
        raise Refusal(f"{verb} does not take {values.shown(plain(typed[0]))}. See {command} help {verb}.")
    undated = not (dates or request.when or request.failed_since)
    selects_nothing = undated and set(arguments.values) <= GRAMMAR[Verb.FAILURES].fields and not request.tasks
    means_the_alert = about and about.when and not request.dag and set(arguments.values) <= {"env"}
    if not named and selects_nothing and not means_the_alert:
        request = replace(request, verb=Verb.FAILURES)
    if about:
        request = with_alert(request, about, dated=not undated)
    try:
        return _dated(request, dates, command)
    except Refusal as refusal:
        if refusal.offers or not re.match(r"[a-z]", dates.get("when", "")):
            raise
        # The words are no date. In `backfil sales 2024-06-01` the fault is in the first one.
        hint = did_you_mean(request.dag, Verb) if not named and request.dag and len(request.dag) > 3 else ""
        raise Refusal(refusal.message + hint, *_as_run_id(request, typed, dates, command)) from None


def _as_run_id(request: Request, typed: list[str], dates: dict[str, str], command: str) -> list[Offer]:
    """A lone word that is no date may be a run's own id. Only the requester can say so."""
    if len(typed) == 1 and "run_ids" in GRAMMAR[request.verb].fields and request.verb is not Verb.TRIGGER:
        with suppress(Refusal):
            others = {field: text for field, text in dates.items() if field != "when"}
            by_id = replace(request, when=tuple(dict.fromkeys((RunId(literal(typed[0])), *request.when))))
            return [Offer("It is a run id", _dated(by_id, others, command))]
    return []


def _verb(words: list[str]) -> tuple[Verb | None, list[str]]:
    at = 2 if words[:1] == ["--env"] else 1 if words and words[0].startswith("--env=") else 0
    first, second = [*words[at : at + 2], "", ""][:2]
    # Before a DAG, *backfill* is a bold verb. Before a date it is a glob.
    before_dag = second[:1].isalpha() and not _starts_with_when(words[at + 1 :])
    verb = VERBS.get(folded(unbolded(first) if before_dag else first).lower())
    return verb, (words[:at] + words[at + 1 :] if verb else words)


def _help(verb: Verb | None, words: list[str]) -> Request:
    if verb is not Verb.HELP:
        return Request(Verb.HELP, topic=verb)
    if not (topic := " ".join(map(plain, words)).lower()):
        return Request(Verb.HELP)
    if topic not in VERBS:
        hint = did_you_mean(topic, Verb) or f" Ask about one of {', '.join(Verb)}."
        raise Refusal(f"There is no help on {values.shown(topic)}.{hint}")
    return Request(Verb.HELP, topic=VERBS[topic])


def _draft(verb: Verb, arguments: Arguments) -> tuple[Request, dict[str, str]]:
    """The request but for its dates, and their text by field. Leaves only WHEN in `places`."""
    places, given = arguments.places, dict(arguments.values)
    if any(re.match(r"""\s*\{\s*["“']""", plain(word)) for word in places):
        raise Refusal(
            "There is JSON with no option before it. In a trigger or backfill, put it after --conf."
        )
    dag, start, end = given.pop("dag", None), given.pop("start", None), given.pop("end", None)
    dates = {"failed_between": tidied(given.pop("failed_between"))} if "failed_between" in given else {}
    when = tuple(map(RunId, given.pop("run_ids", ())))
    if mode := given.pop("reprocess", None):
        given |= _reprocessing(mode, {field for field in _REPROCESS.values() if field and field in given})
    request = Request(verb, when=when, remarks=tuple(arguments.remarks), **given)
    if verb is Verb.MARK:
        request = replace(request, mark_as=_mark(places.pop(0) if places else ""))

    if dag is None and places and GRAMMAR[verb].dag:
        if is_link(link := unbolded(literal(places[0]))) and not request.dag_regex:
            del places[0]
            request = with_link(request, read_link(link), dated=bool(places or start or end or when))
        elif request.dag_regex or not GRAMMAR[verb].when or not _starts_with_when(places):
            dag = plain(places.pop(0))
    if dag is not None:
        request = replace(
            request, dag=values.pattern(unbolded(dag)) if request.dag_regex and dag else values.dag_name(dag)
        )

    if places and (start or end):
        raise Refusal(
            f"{values.shown(plain(places[0]))} is left over beside the date options. Give dates in one way."
        )
    if start or end:
        dates["when"] = _between(verb, start, end)
    elif places and GRAMMAR[verb].when:
        dates["when"] = tidied(" ".join(map(plain, places)))
    return request, dates


def _reprocessing(mode: str, switches: set[str]) -> dict[str, bool]:
    if mode not in _REPROCESS:
        raise Refusal(
            f"{values.shown(mode)} is no reprocess behaviour. Give {some(_REPROCESS, joiner='or')}."
        )
    field = _REPROCESS[mode]
    if others := switches - {field}:
        raise contradiction(f"--reprocess-behavior {mode}", "--" + min(others).replace("_", "-"))
    return {field: True} if field else {}


def _mark(word: str) -> State:
    state = unbolded(plain(word)).lower()
    if state not in MARKS:
        raise Refusal(f"Say what to mark them as, straight after mark: {some(MARKS, joiner='or')}.")
    return State(state)


def _starts_with_when(places: list[str]) -> bool:
    # Quotes make a word a DAG whatever it is called, and so does a glob's star.
    if re.fullmatch(rf"{QUOTED}[\w.*?\[\]!-]+|\*.*", places[0]):
        return False
    return is_when(" ".join(map(plain, places if places[0] in ("last", "past") else places[:1])))


def _between(verb: Verb, start: str | None, end: str | None) -> str:
    first, last = tidied(start or ""), tidied(end or "")
    if re.search(r"\.\.|,", first + last):
        raise Refusal("A date option takes one date. Put a range or a list straight after the DAG instead.")
    if verb in (Verb.BACKFILL, Verb.TRIGGER) and not (start and end):
        return first or last
    return f"{first} .. {last}".strip()


def _dated(request: Request, dates: dict[str, str], command: str) -> Request:
    for field, text in dates.items():
        if found := ambiguity(text):
            cause, readings = found
            offers: list[Offer] = []
            for reading in readings:
                try:
                    whole = _dated(request, dates | {field: reading}, command)
                    offers.append(Offer(echo_dates(whole)[:75], whole))
                except Refusal as refusal:
                    offers += refusal.offers
                if len(offers) >= _MOST_READINGS:
                    break
            offers = list(dict.fromkeys(offers))[:_MOST_READINGS]
            labels = some((offer.label for offer in offers), _MOST_READINGS, joiner="or")
            advice = f"Did you mean {labels}?" if offers else "Write it year first, as in 2024-06-01."
            raise Refusal(f"{cause} {advice}", *offers)
    if "failed_between" in dates:
        request = replace(request, failed_between=read_window(dates["failed_between"]))
    if "when" in dates:
        request = replace(request, when=tuple(dict.fromkeys((*read_when(dates["when"]), *request.when))))
    return checked(request, command)
