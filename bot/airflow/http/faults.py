"""Which error a failed call is, and its words. Nothing here quotes a secret or a conf value."""

import re
from urllib.parse import urlsplit

from bot.airflow.errors import AirflowError, Conflict, Denied, NotFound, Unavailable, Unsure
from bot.airflow.http.endpoints import Endpoint
from bot.airflow.http.transport import NoAnswer, Reply


class Rejected(AirflowError):
    """Airflow found the request invalid."""


class NoSuchApi(Unavailable):
    """What answered is not this version of the REST API."""


class Crashed(Unavailable):
    """Airflow itself failed on a read."""


class Forbidden(Denied):
    """The login works, but its role lacks a permission."""


# Airflow's errors about a run or backfill can quote the conf, so they are recognised and never repeated.
_KNOWN_CAUSES = {
    r"Invalid input for param ([\w.-]{1,80}):": r'the conf does not fit the param "\1"',
    r"import errors": "the DAG has import errors",
    r"running backfill|[Aa]nother backfill": "the DAG has another backfill",
    r"already exists|[Uu]nique constraint": "a run with that id or logical date exists",
    r"depends_on_past": "a task has depends_on_past, which rules out this kind of backfill",
    r"non-periodic|has no schedule": "the DAG has no periodic schedule",
    r"future": "the dates are in the future",
    r"No (?:Dag )?runs": "the schedule has no date in that range",
    r"not allow": "the DAG does not allow this kind of run",
    r"run_id|run ID": "it does not accept the run id",
    r"not found|[Cc]ould not find": "it has no such DAG",
}


def unanswered(name: str, url: str, error: NoAnswer, *, writes: bool) -> AirflowError:
    if writes and error.was_sent:
        return _unsure(name, error.cause, in_flight=True)
    return Unavailable(
        f"Cannot reach {name} at {url}: {error.cause}. "
        "Check that this Airflow is up and that its url is right, then try again."
    )


def failed(name: str, endpoint: Endpoint, reply: Reply) -> AirflowError:
    """For an answer that is neither a success nor about the login."""
    status = reply.status
    cause = f"it answered HTTP {status}"
    if reply.ok:
        cause = "its answer was not JSON"
    # Envoy, as in a service mesh, also answers 503 when Airflow drops a request that it had taken.
    turned_away = status in {408, 429, 503} and b"connection termination" not in reply.content
    if endpoint.writes and (reply.ok or status >= 500) and not turned_away:
        return _unsure(name, cause, in_flight=status != 500)
    if turned_away or status >= 500:
        kind = Crashed if status == 500 else Unavailable
        return kind(f"{name} is not working just now: {cause}. Try again in a minute.")
    if reply.ok or status == 405 or (status == 404 and "detail" not in (reply.json or {})):
        return NoSuchApi(
            f"Airflow's API did not answer at the address of {name}: {cause}. "
            "If it is being upgraded, try again in a minute; otherwise check its url."
        )
    if endpoint.takes_conf:
        return refused(name, status, _known_cause(reply.content.decode(errors="replace")) or cause)
    return refused(name, status, _detail(reply) or cause)


def refused(name: str, status: int, cause: str) -> AirflowError:
    kind = {404: NotFound, 409: Conflict}.get(status, Rejected)
    return kind(f"{name} refused: {cause[:300].rstrip('.')}. Check it in Airflow, then ask again.")


def forbidden(name: str, endpoint: Endpoint) -> Forbidden:
    return Forbidden(
        f'The bot\'s account on {name} lacks the permission "{endpoint.needs}". '
        "Ask an Airflow admin to add it to the account's role, for this DAG too."
    )


def redirected(name: str, reply: Reply) -> Denied:
    target = urlsplit(reply.location)  # its query may hold a token
    where = f"{target.scheme}://{target.netloc.rpartition('@')[2]}" if target.netloc else ""
    return Denied(
        f"{name} redirected the bot to {where}{target.path[:100]}, and the bot follows no redirect. "
        "Set its url to the API's own address; if that is a sign-in page, check its auth."
    )


def _unsure(name: str, cause: str, *, in_flight: bool) -> Unsure:
    return Unsure(
        f"{name} did not confirm the change: {cause}. It may have happened; look before repeating it.",
        in_flight=in_flight,
    )


def _known_cause(text: str) -> str | None:
    for pattern, words in _KNOWN_CAUSES.items():
        if match := re.search(pattern, text):
            return match.expand(words)
    return None


def _detail(reply: Reply) -> str | None:
    problem = reply.json or {}
    match problem.get("detail") or problem.get("title"):
        case str(detail) | [str(detail)] | {"reason": str(detail)}:  # beside a reason stands the SQL
            return detail
        case [{"loc": [*_, field], "msg": str(message)}, *_]:
            return f"{field}: {message}"
    return None
