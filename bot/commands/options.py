"""Each verb's option table: what the parser reads, the echo writes and the help shows."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from bot.commands import conf, dates, values
from bot.commands.cleanup import unbolded
from bot.model.request import Refusal, Verb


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


def _since(text: str) -> timedelta:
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
_TASK = Option("tasks", "--task NAME", "an exact task or group; name[3] for one mapped index",
               values.task_names, repeats=True, also="--task-ids --task-id")
_TASKS = (
    _TASK,
    Option("task_regex", "-t --task-regex PATTERN", "tasks whose id contains a match", _task_pattern),
    Option("exclude", "--exclude NAME", "leave out a task or group", values.task_names, repeats=True),
)
_RELATIVES = (
    Option("upstream", "-u --upstream", "also the tasks before them", also="--include-upstream"),
    Option("downstream", "-d --downstream", "also the tasks after them", also="--include-downstream"),
)
_STATES = (
    Option("only_failed", "-f --only-failed", "only failed and upstream_failed tasks"),
    Option("only_running", "-r --only-running", "only running tasks"),
    Option("states", "--state A,B", "only tasks in these states", values.states, repeats=True),
)
_TZ = Option("tz", "--tz ZONE", "read dates in this zone, not the DAG's", values.zone)
_RUN_ID = Option("run_ids", "--run-id ID", "a run by its id, whatever its form", lambda text: [text],
                 repeats=True, also="--dag-run-id")
_DATES = (
    Option("start", "-s --start-date DATE", "the first date", also="--from-date"),
    Option("end", "-e --end-date DATE", "the last date", also="--to-date"),
    _TZ,
)
_RUNS = (
    *_DATES,
    _RUN_ID,
    Option("past", "--past", "also all earlier runs", also="--include-past"),
    Option("future", "--future", "also all later runs", also="--include-future"),
)
_DAGS = (
    Option("dag_regex", "-R --dag-regex", "read DAG as a pattern",
           also="--treat-dag-as-regex --treat-dag-id-as-regex"),
    Option("tags", "--tag TAG", "DAGs with this tag", _name, repeats=True),
    Option("owners", "--owner NAME", "DAGs with this owner", _name, repeats=True),
    Option("exclude_dags", "--exclude-dag GLOB", "leave out these DAGs", _globs, repeats=True),
)
_PACE = (
    Option("max_active", "--max-active N", "at most N runs at once", values.number, also="--max-active-runs"),
    Option("trial", "--trial", "one run first, the rest if it succeeds"),
)
_CONF = Option("conf", "-c --conf JSON", "the conf of new runs", conf.read, also="--dag-run-conf")
_VERSION = Option("original_version", "--original-version", "use the code that each run first had",
                  also="--no-run-on-latest-version")
_ENV = Option("env", "--env NAME", "which Airflow, if not the first", unbolded)
_REASON = Option("reason", "--reason TEXT", "why, for the record", lambda text: text.replace("\u00a0", " "))
_WRITE = (
    _ENV,
    _REASON,
    Option("dry_run", "-n --dry-run", "show the card without buttons"),
    Option("dag", "--dag-id DAG", ""),
    Option(IGNORED, "-y --yes", "approval is never skipped", also="--no-confirm"),
    Option(IGNORED, "-v --verbose", "it changes only what Airflow's command line prints"),
    Option(IGNORED, "-o --output FORMAT", "it changes only what Airflow's command line prints"),
    Option(IGNORED, "-S --subdir PATH", "Airflow already knows where its DAGs are"),
    Option(IGNORED, "--no-dry-run", "every plan is shown before it runs"),
)
_LATEST_CODE = Option(IGNORED, "--run-on-latest-version", "the current code is the default")

OPTIONS: dict[Verb, tuple[Option, ...]] = {
    Verb.CLEAR: (
        *_TASKS, *_RELATIVES, *_STATES,
        Option("from_failed", "--from-failed", "the failed tasks and all after them"),
        *_RUNS, *_DAGS,
        Option("in_pool", "--in-pool POOL", "only tasks in this pool", unbolded),
        Option("recursive", "--recursive", "then the DAGs that depend on it"),
        Option("failed_since", "--failed-since 6h", "recent failures; needs no DAG or WHEN", _since),
        Option("failed_between", "--failed-between A..B", "what failed between two times"),
        *_PACE, _VERSION, *_WRITE, _LATEST_CODE,
        Option(IGNORED, "-x --exclude-subdags", "other DAGs are touched only with --recursive"),
        Option(IGNORED, "-X --exclude-parentdag", "other DAGs are touched only with --recursive"),
        Option(IGNORED, "--no-only-failed", "that is the default"),
        Option(IGNORED, "--reset-dag-runs", "a rerun always queues its run again"),
    ),
    Verb.BACKFILL: (
        *_TASKS,
        Option("ignore_dependencies", "-i --ignore-dependencies", "the chosen tasks without their upstream"),
        Option("reset_dagruns", "--reset-dagruns", "also redo what has already run"),
        Option("rerun_failed_tasks", "--rerun-failed-tasks", "also redo what has failed"),
        Option("ignore_first_depends_on_past", "-I --ignore-first-depends-on-past",
               "the first new run does not wait for the one before"),
        Option("mark_success", "-m --mark-success", "mark the tasks as successes without running them"),
        Option("run_backwards", "-B --run-backwards", "newest first"),
        _CONF, *_DATES, *_DAGS, *_PACE, _VERSION, *_WRITE, _LATEST_CODE,
        Option("pool", "--pool POOL", ""),
        Option("reprocess", "--reprocess-behavior MODE", "", str.lower,
               also="--reprocessing-behavior --reprocess-behaviour"),
        Option(IGNORED, "-l --local", "Airflow's scheduler runs the tasks"),
        Option(IGNORED, "-x --donot-pickle", "no DAG is pickled"),
        Option(IGNORED, "--delay-on-limit SECONDS", "the next run starts when there is room"),
        Option(REFUSED, "--disable-retry", "Airflow's API cannot turn off a task's retries"),
        Option(REFUSED, "--continue-on-failures", "a plan always holds when several runs fail in a row"),
    ),
    Verb.MARK: (*_TASKS, *_RELATIVES, *_STATES, *_RUNS, *_DAGS, *_WRITE),
    Verb.TRIGGER: (
        _CONF, _TZ, *_PACE, *_WRITE,
        Option("start", "-e -l --logical-date DATE", "", also="--exec-date"),
        Option(REFUSED, "-r --run-id ID", "the bot names the run itself, so that it is never started twice",
               also="--dag-run-id"),
        Option(REFUSED, "--no-replace-microseconds", "the bot sets the run's time itself"),
    ),
    Verb.PAUSE: (*_DAGS, *_WRITE),
    Verb.UNPAUSE: (
        *_DAGS, *_WRITE,
    ),
    Verb.FAILURES: (*_DAGS, _ENV),
    Verb.STATUS: (_RUN_ID, _TZ, _ENV),
    Verb.LOGS: (
        _TASK, Option("try_number", "--try N", "this try, not the last", values.number, also="--try-number"),
        _RUN_ID, _TZ, _ENV,
    ),
    Verb.SCHEDULE: (_TZ, _ENV),
    Verb.HISTORY: (_ENV,),
    Verb.FREEZE: (_ENV, _REASON),
    Verb.THAW: (_ENV, _REASON),
    Verb.HELP: (),
}
# fmt: on


def listed(verb: Verb) -> list[Option]:
    """The options that the help shows. The rest exist for pasted lines."""
    return [option for option in OPTIONS[verb] if option.help and option.field not in (IGNORED, REFUSED)]


def fields_of(verb: Verb) -> set[str]:
    return {option.field for option in OPTIONS[verb]}
