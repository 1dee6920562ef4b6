"""`rerun-bot plan`."""

import sys
from typing import TYPE_CHECKING

import click

from bot.cli.configured import airflows_of, config_option

if TYPE_CHECKING:
    from bot.config.settings import Config
    from bot.model.answer import Answer
    from bot.model.plan import Plan

REFUSED = 2


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@config_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.argument("words", metavar="-- TEXT", nargs=-1, type=click.UNPROCESSED)
def plan(config: "Config", as_json: bool, words: tuple[str, ...]) -> None:
    """Print the plan for TEXT, which is what would follow /rerun. Writes nothing, and needs no Slack.

    Exits 0 with a plan, even an empty one, 2 with a refusal and 1 on a fault.
    """
    from bot.airflow.errors import AirflowError, TooMany
    from bot.cli import printing
    from bot.commands.cleanup import quote
    from bot.config.settings import ConfigError
    from bot.model.request import Refusal

    # Several words have been through the shell, which took their quotes off.
    text = words[0] if len(words) == 1 else " ".join(quote(w) if " " in w else w for w in words)
    command = config.slack.command
    try:
        result = _result(config, text)
    except (Refusal, TooMany) as no:
        click.echo(printing.refusal(no if isinstance(no, Refusal) else Refusal(str(no)), command), err=True)
        sys.exit(REFUSED)
    except (AirflowError, ConfigError) as error:
        raise click.ClickException(str(error)) from None
    click.echo(printing.as_json(result) if as_json else printing.as_words(result, command))


def _result(config: "Config", text: str) -> "Plan | Answer":
    from bot.commands import help_text, parse
    from bot.model.answer import Passage
    from bot.model.request import Refusal, Verb
    from bot.planning.drafting import PLANNERS

    command = config.slack.command
    request = parse(text, command)
    if request.verb in PLANNERS:
        from bot.work.propose import propose

        return propose(airflows_of(config), None, request)
    if request.verb is Verb.HELP:
        return (Passage(help_text(request.topic, command)),)

    from bot.work.inspect import QUESTIONS, answer

    if request.verb not in QUESTIONS:
        audit = " At the terminal, use rerun-bot audit." if request.verb is Verb.HISTORY else ""
        raise Refusal(f"{request.verb} needs the running bot. Type {command} {request.verb} in Slack.{audit}")
    return answer(airflows_of(config), None, request)
