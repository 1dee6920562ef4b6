"""An option, as the parser reads it, the echo writes it and the help shows it; and those that verbs share."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from bot.commands import conf, dates, values
from bot.commands.cleanup import unbolded
from bot.model.request import Refusal


@dataclass(frozen=True)
class Option:
    field: str  # of Request, or a name that the parser resolves
    spelling: str  # as the help shows it: "-t --task-regex PATTERN"
    help: str
    read: Callable[[str], object] = str
    repeats: bool = False  # then `read` gives several values
    also: str = ""  # the spellings of Airflow's other command lines

    @property
    def flags(self) -> list[str]:
        return [word for word in f"{self.spelling} {self.also}".split() if word.startswith("-")]

    @property
    def flag(self) -> str:
        return next(flag for flag in self.flags if flag.startswith("--"))

    @property
    def takes_value(self) -> bool:
        return not self.spelling.split()[-1].startswith("-")


# These two fields hold options that the help leaves out. Their `help` is the reason.
IGNORED, REFUSED = "ignored", "refused"


def since(text: str) -> timedelta:
    if length := dates.length(text):
        return length
    raise Refusal(f"{values.shown(text)} is not a length of time. Give one such as 90m, 6h or 2d.")


def _name(text: str) -> list[str]:
    return [unbolded(text)]


def _globs(text: str) -> list[str]:
    return [values.dag_name(name.strip()) for name in text.split(",")]


def _task_pattern(text: str) -> str:
    return values.pattern(unbolded(text))  # no pattern starts with a star


# fmt: off
TASK = Option("tasks", "--task NAME", "an exact task or group; name[3] for one mapped index",
              values.task_names, repeats=True, also="--task-ids --task-id")
TASKS = (
    TASK,
    Option("task_regex", "-t --task-regex PATTERN", "tasks whose id contains a match", _task_pattern),
    Option("exclude", "--exclude NAME", "leave out a task or group", values.task_names, repeats=True),
)
RELATIVES = (
    Option("upstream", "-u --upstream", "also the tasks before them", also="--include-upstream"),
    Option("downstream", "-d --downstream", "also the tasks after them", also="--include-downstream"),
)
STATES = (
    Option("only_failed", "-f --only-failed", "only failed and upstream_failed tasks"),
    Option("only_running", "-r --only-running", "only running tasks"),
    Option("states", "--state A,B", "only tasks in these states", values.states, repeats=True),
)
TZ = Option("tz", "--tz ZONE", "read dates in this zone, not the DAG's", values.zone)
RUN_ID = Option("run_ids", "--run-id ID", "a run by its id, whatever its form", lambda text: [text],
                repeats=True, also="--dag-run-id")
DATES = (
    Option("start", "-s --start-date DATE", "the first date", also="--from-date"),
    Option("end", "-e --end-date DATE", "the last date", also="--to-date"),
    TZ,
)
RUNS = (
    *DATES,
    RUN_ID,
    Option("past", "--past", "also all earlier runs", also="--include-past"),
    Option("future", "--future", "also all later runs", also="--include-future"),
)
DAGS = (
    Option("dag_regex", "-R --dag-regex", "read DAG as a pattern",
           also="--treat-dag-as-regex --treat-dag-id-as-regex"),
    Option("tags", "--tag TAG", "DAGs with this tag", _name, repeats=True),
    Option("owners", "--owner NAME", "DAGs with this owner", _name, repeats=True),
    Option("exclude_dags", "--exclude-dag GLOB", "leave out these DAGs", _globs, repeats=True),
)
PACE = (
    Option("max_active", "--max-active N", "at most N runs at once", values.number, also="--max-active-runs"),
    Option("trial", "--trial", "one run first, the rest if it succeeds"),
)
CONF = Option("conf", "-c --conf JSON", "the conf of new runs", conf.read, also="--dag-run-conf")
VERSION = Option("original_version", "--original-version", "use the code that each run first had",
                 also="--no-run-on-latest-version")
ENV = Option("env", "--env NAME", "which Airflow, if not the first", unbolded)
REASON = Option("reason", "--reason TEXT", "why, for the record", lambda text: text.replace("\u00a0", " "))
WRITE = (
    ENV,
    REASON,
    Option("dry_run", "-n --dry-run", "show the card without buttons"),
    Option("dag", "--dag-id DAG", ""),
    Option(IGNORED, "-y --yes", "approval is never skipped", also="--no-confirm"),
    Option(IGNORED, "-v --verbose", "it changes only what Airflow's command line prints"),
    Option(IGNORED, "-o --output FORMAT", "it changes only what Airflow's command line prints"),
    Option(IGNORED, "-S --subdir PATH", "Airflow already knows where its DAGs are"),
    Option(IGNORED, "--no-dry-run", "every plan is shown before it runs"),
)
LATEST_CODE = Option(IGNORED, "--run-on-latest-version", "the current code is the default")

# fmt: on
