"""Links to the pages of Airflow 2 and 3. They are parsed, never fetched."""

import re
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from bot.commands import values
from bot.commands.cleanup import without_markup
from bot.commands.when import read_when, tidied
from bot.model.request import Refusal, Request, Verb
from bot.model.when import RunId, When

_DAG_PAGE = re.compile(
    r"(?P<base>.*?)/dags/(?P<dag>[^/]+)(?:/runs/(?P<run>[^/]+))?"
    r"(?:/tasks/(?:group/(?!(?:mapped|logs|xcom|details|events)(?:/|$)))?(?P<task>[^/]+)(?:/mapped/(?P<index>[^/]+))?)?"
    r"(?:/[a-z_-]*)*"
)
_QUERY_PAGE = re.compile(r"(?P<base>.*)/(?:log|task|graph|grid|tree|gantt|xcom|rendered-templates)/?")


def is_link(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def read_link(link: str) -> Request:
    """What the page shows: a DAG, and perhaps a run, a task and a try."""
    try:
        parts = urlsplit(link)
    except ValueError:
        raise _no_dag() from None
    # Not parse_qs: a raw plus is a space in some of Airflow's links and a plus in others.
    query = {
        key: unquote(value) for key, _, value in (pair.partition("=") for pair in parts.query.split("&"))
    }
    if not (page := _DAG_PAGE.fullmatch(parts.path) or _QUERY_PAGE.fullmatch(parts.path)):
        raise _no_dag()
    path = {key: unquote(value) for key, value in page.groupdict().items() if value}
    dag = path.get("dag") or query.get("dag_id", "")
    if not re.fullmatch(r"[\w.-]{1,250}(?<!\.py)", dag):  # …/dags/sales.py is a link to source code
        raise _no_dag()
    task, index = path.get("task") or query.get("task_id"), path.get("index") or query.get("map_index")
    if task and index not in (None, "", "-1"):
        task += f"[{index}]"
    tried = query.get("try_number", "0")
    return Request(
        Verb.CLEAR,
        dag,
        _run(path, query),
        tasks=tuple(values.task_names(task)) if task else (),
        try_number=None if tried in ("", "0") else values.number(tried),
        link_base=f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{page['base']}",
    )


def request_in(alert_text: str) -> Request | None:
    """What an alert's first Airflow link points at. A later link to that DAG may supply the run."""
    found = []
    for link in re.findall(r"https?://[^\s<>|\"'`]{1,2000}", alert_text):
        with suppress(Refusal):
            found.append(replace(read_link(without_markup(link).rstrip(".,;)]*")), try_number=None))
    if not found:
        return None
    place = (found[0].link_base, found[0].dag)
    with_run = (each for each in found if each.when and (each.link_base, each.dag) == place)
    return next(with_run, Request(Verb.FAILURES, found[0].dag, link_base=found[0].link_base))


def _run(path: dict[str, str], query: dict[str, str]) -> When:
    if run_id := path.get("run") or query.get("dag_run_id") or query.get("run_id"):
        if not run_id.isprintable() or run_id.isspace():
            raise _no_dag()
        return (RunId(re.sub(r"(?<=T\d\d:\d\d:\d\d)(\.\d+)? (?=\d\d:\d\d)", r"\1+", run_id)),)
    if moment := query.get("execution_date") or query.get("logical_date"):
        moment = re.sub(r"^([\d-]{10})[+ ]", r"\1T", moment).replace(" ", "+")
        # Airflow's links are in UTC unless they say otherwise.
        return read_when(tidied(moment + "Z" if re.fullmatch(r"[\d-]+T[\d:.]+", moment) else moment))
    return ()


def _no_dag() -> Refusal:
    return Refusal(
        "That link is not to a DAG, run or task in Airflow. Copy the address of the run's page, "
        "or type the DAG and a date."
    )
