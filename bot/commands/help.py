"""The help, in lines short enough for a phone."""

from bot.commands.options import listed
from bot.commands.verbs import DATED
from bot.model.request import Verb

# What follows the command, what it does, and examples.
USAGE: dict[Verb, tuple[str, str, tuple[str, ...]]] = {
    Verb.CLEAR: (
        "DAG WHEN",
        "Rerun tasks of existing runs; with no task option, whole runs.",
        (
            "sales 2024-06-01..2024-06-02 --only-failed",
            "sales yesterday --task load --downstream",
            "--failed-since 6h --tag warehouse --trial",
        ),
    ),
    Verb.BACKFILL: (
        "backfill DAG WHEN",
        "Create the missing runs, and run what has never run.",
        ("backfill sales 2024-06", "backfill sales 2024-06-01 --task load -i"),
    ),
    Verb.MARK: (
        "mark success|failed|skipped DAG WHEN",
        "Set the state of tasks. The card lists what will then run.",
        ("mark success sales latest --task check",),
    ),
    Verb.TRIGGER: (
        "trigger DAG [WHEN]",
        "Start one run now; for a DAG with no schedule, one for each day of WHEN.",
        ('trigger export --conf {"client": "acme"}',),
    ),
    Verb.PAUSE: ("pause DAG", "Stop a DAG from starting tasks.", ("pause sales --reason vendor outage",)),
    Verb.UNPAUSE: (
        "unpause DAG",
        "Unpause a DAG. The card counts the runs that this starts.",
        ("unpause sales",),
    ),
    Verb.FAILURES: ("[DAG]", "List recent failures, each with a Rerun button.", ("sales", "--tag finance")),
    Verb.STATUS: ("status DAG [WHEN]", "Show the state of each task.", ("status sales 3d",)),
    Verb.LOGS: (
        "logs DAG WHEN --task NAME",
        "Show the error and the end of the log, to you alone.",
        ("logs sales latest --task load", "logs sales 2024-06-01 --task load[3] --try 1"),
    ),
    Verb.SCHEDULE: (
        "schedule DAG [WHEN]",
        "Show each run's date, its data interval and when it starts.",
        ("schedule sales 2024-06",),
    ),
    Verb.HISTORY: ("history [DAG]", "Show who asked for what, and who approved.", ("history sales",)),
    Verb.FREEZE: ("freeze", "Send nothing new to Airflow.", ("freeze --reason warehouse is down",)),
    Verb.THAW: ("thaw", "End a freeze. Needs an approver.", ("thaw",)),
    Verb.HELP: ("help [VERB]", "Show a verb's options. For a rerun, the verb is clear.", ("help clear",)),
}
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
        verbs = [f"{command} {usage}\n{summary}" for usage, summary, _ in USAGE.values()]
        opening = "Rerun Airflow tasks. You see the exact tasks first, and nothing runs until it is approved."
        return "\n\n".join([opening, _examples(Verb.CLEAR, command), *verbs, _WHEN, _PASTING])
    usage, summary, _ = USAGE[topic]
    options = "\n".join(f"• {each.spelling.replace(' --', ', --')}: {each.help}" for each in listed(topic))
    parts = [f"{command} {usage}\n{summary}", _examples(topic, command), f"Options:\n{options}"]
    return "\n\n".join([*parts, _WHEN] if topic in DATED else parts)


def _examples(verb: Verb, command: str) -> str:
    return "\n".join(["For example:", *(f"{command} {example}" for example in USAGE[verb][2])])
