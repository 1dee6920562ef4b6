"""The help, in lines short enough for a phone."""

from bot.commands.verbs import GRAMMAR
from bot.model.request import Verb

_WHEN = """WHEN is in the DAG's own time zone:
• a day, 2024-06-01, or a month, 2024-06
• a range, 2024-06-01..2024-06-03
• a time, 2024-06-01T02:00
• today, yesterday, latest or 3d
• a run id, or a comma list of any of these"""
_PASTING = (
    "A link to a run or task in Airflow works in place of DAG and WHEN, and so does a whole airflow command."
)


def help_text(topic: Verb | None, command: str = "/rerun") -> str:
    if topic in (None, Verb.HELP):
        verbs = [f"{command} {each.usage}\n{each.summary}" for each in GRAMMAR.values()]
        opening = "Rerun Airflow tasks. You see the exact tasks first, and nothing runs until it is approved."
        return "\n\n".join([opening, _examples(Verb.CLEAR, command), *verbs, _WHEN, _PASTING])
    grammar = GRAMMAR[topic]
    options = "\n".join(f"• {each.spelling.replace(' --', ', --')}: {each.help}" for each in grammar.listed)
    parts = [
        f"{command} {grammar.usage}\n{grammar.summary}",
        _examples(topic, command),
        f"Options:\n{options}",
    ]
    return "\n\n".join([*parts, _WHEN] if grammar.when else parts)


def _examples(verb: Verb, command: str) -> str:
    return "\n".join(["For example:", *(f"{command} {example}" for example in GRAMMAR[verb].examples)])
