"""What a whole request must have, and what it cannot have together."""

from dataclasses import replace

from bot.commands.arguments import contradiction
from bot.commands.verbs import GRAMMAR
from bot.model.request import Offer, Refusal, Request, Verb
from bot.model.when import Latest

_AT_MOST_ONE = (
    ("only_failed", "only_running", "states", "from_failed"),
    ("only_running", "failed_since", "failed_between"),
)


def checked(request: Request, command: str) -> Request:
    _refuse_contradictions(request)
    verb = request.verb
    by_clock = request.is_by_failure_time
    see = f"See {command} help {verb}."
    if request.dag_regex and not request.dag:
        raise Refusal(f"-R reads the DAG as a pattern, and there is none. Put it first, in quotes. {see}")
    if GRAMMAR[verb].dag == "required" and not (request.dag or request.tags or request.owners or by_clock):
        raise Refusal(f"No DAG is named. Put its id before any dates. {see}")
    if verb is Verb.LOGS and len(request.tasks) > 1:
        raise Refusal(f"logs shows one task. Give --task once. {see}")
    if GRAMMAR[verb].when == "required" and not (request.when or by_clock):
        raise Refusal(
            "Dates are required, so that all history is never chosen by accident. Add a day such as "
            "2024-06-01, a range such as 2024-06-01..2024-06-03, or yesterday.",
            *([] if verb is Verb.BACKFILL else [Offer("Latest run", replace(request, when=(Latest(),)))]),
        )
    return request


def _refuse_contradictions(request: Request) -> None:
    flags = {option.field: option.flag for option in GRAMMAR[request.verb].options}
    for fields in _AT_MOST_ONE:
        if len(given := [flags[field] for field in fields if getattr(request, field)]) > 1:
            raise contradiction(*given)
    for task in request.tasks:
        if task in request.exclude:
            raise contradiction(f"--task {task}", f"--exclude {task}")
    if request.dag in request.exclude_dags and not request.dag_regex:
        raise contradiction(f"The DAG {request.dag}", f"--exclude-dag {request.dag}")
