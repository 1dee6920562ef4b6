"""Words to the values of a verb's options, through click."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import click

from bot.commands.cleanup import QUOTED, folded, literal, plain
from bot.commands.options import IGNORED, REFUSED, Option
from bot.commands.values import shown
from bot.commands.verbs import GRAMMAR
from bot.model.names import did_you_mean, some
from bot.model.request import Refusal, Verb

_FLAG = re.compile(r"--?[A-Za-z]")
_DATE_GOES_ON = re.compile(r"\n(?:\d\d?:\d\d|\.\.|[~〜]|(?:-|to)$)|(?:\.\.|[~〜]| -| to)\n\d")
_OPPOSITES = (
    ("--dry-run", "--no-dry-run"),
    ("--only-failed", "--no-only-failed"),
    ("--original-version", "--run-on-latest-version"),
)


@dataclass
class Arguments:
    places: list[str]  # the words that belong to no option
    values: dict[str, Any] = field(default_factory=dict)  # by Option.field
    remarks: list[str] = field(default_factory=list)


def read_arguments(verb: Verb, words: list[str], command: str) -> Arguments:
    words = _with_whole_dates(verb, words)
    # The offset in `02:00 -05:00` is no option.
    words = [
        QUOTED + word if word.startswith("-") and word != "-" and not _FLAG.match(word) else word
        for word in words
    ]
    try:
        given = _command(verb).make_context(verb, words.copy()).params
    except click.NoSuchOption as error:
        raise _unknown(error.option_name, verb, command) from None
    except click.BadOptionUsage as error:
        option = next(option for option in GRAMMAR[verb].options if error.option_name in option.flags)
        raise _misused(option) from None
    used = [(option, given[f"o{at}"]) for at, option in enumerate(GRAMMAR[verb].options) if given[f"o{at}"]]
    for pair in _OPPOSITES:
        if set(pair) <= {option.flag for option, _ in used}:
            raise contradiction(*pair)
    arguments = Arguments(list(given["places"]))
    for option, typed in used:
        value = _value(option, typed) if option.takes_value else True
        if option.field == REFUSED:
            raise Refusal(f"{option.flag} cannot be honoured: {option.help}. Send the command without it.")
        if option.field == IGNORED:
            name = next((word for word in words if word in option.flags), option.flags[0])
            arguments.remarks.append(f"Ignored {name}: {option.help}.")
        else:
            arguments.values[option.field] = value
    return arguments


def contradiction(*flags: str) -> Refusal:
    return Refusal(f"{some(flags)} contradict each other. Keep one of them.")


def _with_whole_dates(verb: Verb, words: list[str]) -> list[str]:
    """`-s 2024-06-01 02:00` and `--failed-between 02:00 ~ 03:30` need no quotes."""
    dated = [option for option in GRAMMAR[verb].options if option.field in ("start", "end", "failed_between")]
    flags = {flag for option in dated for flag in option.flags}
    joined: list[str] = []
    for word in words:
        in_date = len(joined) > 1 and joined[-2] in flags and not _FLAG.match(word)
        if in_date and _DATE_GOES_ON.search(f"{folded(joined[-1])}\n{folded(word)}"):
            joined[-1] += f" {word}"
        else:
            joined.append(word)
    return joined


@cache
def _command(verb: Verb) -> click.Command:
    options = [
        click.Option(
            [f"o{at}", *option.flags], multiple=option.takes_value, is_flag=not option.takes_value or None
        )
        for at, option in enumerate(GRAMMAR[verb].options)
    ]
    return click.Command(verb, params=[*options, click.Argument(["places"], nargs=-1)], add_help_option=False)


def _value(option: Option, words: tuple[str, ...]) -> object:
    # click would take the next option as the value of one that has none.
    if any(_FLAG.match(word) or word == "-" or not plain(word).strip() for word in words):
        raise _misused(option)
    text_of = literal if option.field == "run_ids" else plain
    found: list[Any] = [option.read(text_of(word)) for word in words]
    if option.repeats:
        return tuple(dict.fromkeys(value for values in found for value in values))
    if len(set(found)) > 1:
        raise Refusal(f"{option.flag} is given twice, with different values. Keep one of them.")
    return found[0]


def _misused(option: Option) -> Refusal:
    if option.takes_value:
        return Refusal(
            f"{option.flag} needs a value. Write it as {option.flag} {option.spelling.split()[-1]}."
        )
    return Refusal(f"{option.flag} takes no value. Give it alone, or leave it out.")


def _unknown(flag: str, verb: Verb, command: str) -> Refusal:
    see = f"{command} help {verb} lists its options."
    owners = [
        other
        for other in Verb
        if any(flag in each.flags and each.field != REFUSED for each in GRAMMAR[other].options)
    ]
    if owners:
        return Refusal(f"{flag} is an option of {some(owners)}, not of {verb}. {see}")
    hint = (
        did_you_mean(flag.lstrip("-"), [option.flag for option in GRAMMAR[verb].listed])
        if len(flag) > 2
        else ""
    )
    return Refusal(f"{shown(flag)} is not an option of {verb}.{hint} {see}")
