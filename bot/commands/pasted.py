"""Whole airflow, airflowctl and gcloud lines from a runbook, as a verb and its words."""

import re
from contextlib import suppress
from dataclasses import dataclass

from bot.commands import values
from bot.commands.cleanup import QUOTED, plain
from bot.commands.when import read_when, tidied
from bot.model.request import Offer, Refusal, Request, Verb
from bot.model.when import Latest, RunId, Span, When

_VERBS = {
    "tasks clear": Verb.CLEAR,
    "dags backfill": Verb.BACKFILL,
    "backfill create": Verb.BACKFILL,
    "dags trigger": Verb.TRIGGER,
    "dags pause": Verb.PAUSE,
    "dags unpause": Verb.UNPAUSE,
    # Airflow 1
    "clear": Verb.CLEAR,
    "backfill": Verb.BACKFILL,
    "trigger_dag": Verb.TRIGGER,
    "pause": Verb.PAUSE,
    "unpause": Verb.UNPAUSE,
}
_ONE_TASK = ("tasks test", "tasks run", "test", "run")
_GROUPS = {name.split()[0] for name in (*_VERBS, *_ONE_TASK)} | {"db", "variables", "connections", "pools"}
_WRAPPERS = ("docker", "docker-compose", "podman", "kubectl", "sudo")
_GCLOUD_FLAGS = ("--location", "--project", "--account", "--impersonate-service-account", "--verbosity")
_PLACEHOLDER = re.compile(r"\$[{(A-Za-z_]|\{\{|<[\w -]+>")


@dataclass(frozen=True)
class Pasted:
    verb: Verb
    words: list[str]
    remarks: list[str]


def read_pasted(words: list[str]) -> Pasted | None:
    """None if the words are not such a line: a DAG may be called airflow."""
    if re.fullmatch(r"gcloud (alpha |beta )?composer .*", " ".join(words), re.S):
        _refuse_shell(words)
        return _composer(words)
    for at in range(len(words) - 1 if words and words[0] in _WRAPPERS else min(1, len(words) - 1)):
        if words[at] in ("airflow", "airflowctl") and words[at + 1] in _GROUPS:
            _refuse_shell(words[at:])
            remarks = [f"Ignored {words[0]} and its arguments: --env chooses the Airflow."] if at else []
            if words[at : at + 3] == ["airflowctl", "tasks", "clear"]:
                remarks.append("Only the options typed apply here, not the defaults of airflowctl.")
            return _airflow(words[at + 1 :], None, remarks)
    return None


def _refuse_shell(words: list[str]) -> None:
    if any(word in ("&&", "||", "|", ";", "&", ">", ">>", "2>&1") for word in words):
        raise Refusal(
            "That line chains or redirects commands. Send one Airflow command, and nothing after it."
        )
    if any(_PLACEHOLDER.search(word) for word in words):
        raise Refusal("That line still has a placeholder, such as ${DATE}. Put the real value in its place.")


def _composer(words: list[str]) -> Pasted:
    ignored: list[str] = []
    rest: list[str] = []
    remaining = iter(words[words.index("composer") + 1 :])
    for word in remaining:
        flag, has_value, _ = word.partition("=")
        if flag in (*_GCLOUD_FLAGS, "--quiet", "-q"):
            ignored.append(flag)
            if flag in _GCLOUD_FLAGS and not has_value and next(remaining, "").startswith("-"):
                raise Refusal(f"{flag} needs a value. Give it one, or leave it out.")
        elif word != "-":  # the `--` before Airflow's own arguments, wherever it sits
            rest.append(word)
    if rest[:2] != ["environments", "run"] or len(rest) < 4:
        raise Refusal(
            "Of gcloud, only one form works: gcloud composer environments run ENV, then an Airflow command."
        )
    remarks = [
        f"Ignored {flag}: the environment's name chooses the Airflow." for flag in dict.fromkeys(ignored)
    ]
    return _airflow(rest[3:], plain(rest[2]).rpartition("/")[2], remarks)


def _airflow(words: list[str], env: str | None, remarks: list[str]) -> Pasted:
    for length in (2, 1):
        name, rest = " ".join(words[:length]), words[length:]
        if name in _ONE_TASK:
            raise Refusal(
                f"airflow {name} runs a task on the machine where it is typed, and Airflow's API has nothing "
                "like it. The bot can run that one task for real, which records its state: give its DAG, "
                "a date and --task.",
                *_real_run(rest, env),
            )
        if name in _VERBS:
            return Pasted(_VERBS[name], rest if env is None else [f"--env={QUOTED}{env}", *rest], remarks)
    raise Refusal(
        f"The bot cannot do {values.shown(' '.join(map(plain, words[:2])))}. Of Airflow's commands it takes "
        f"{', '.join(name for name in _VERBS if ' ' in name)}."
    )


def _real_run(words: list[str], env: str | None) -> list[Offer]:
    """No offer for a line with options, which a real run would drop."""
    if len(words) in (2, 3) and not any(word.startswith("-") for word in words):
        with suppress(Refusal):
            dag, task, *run = map(plain, words)
            when = _run(run[0]) if run else (Latest(),)
            # A backfill runs the task whether or not that date has a run yet.
            by_date = isinstance(when[0], Span)
            request = Request(
                Verb.BACKFILL if by_date else Verb.CLEAR,
                values.dag_name(dag),
                when,
                tasks=tuple(values.task_names(task)),
                ignore_dependencies=by_date,
                reset_dagruns=by_date,
                env=env or None,
            )
            return [Offer("Run it for real", request)]
    return []


def _run(text: str) -> When:
    return (RunId(text),) if text[:1].isalpha() else read_when(tidied(text))
