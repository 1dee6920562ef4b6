"""Each verb's grammar. The parser, the echo and the help all read this one table."""

from dataclasses import dataclass
from typing import Literal

from bot.commands import values
from bot.commands.cleanup import unbolded
from bot.commands.options import (
    CONF,
    DAGS,
    DATES,
    ENV,
    IGNORED,
    LATEST_CODE,
    PACE,
    REASON,
    REFUSED,
    RELATIVES,
    RUN_ID,
    RUNS,
    STATES,
    TASK,
    TASKS,
    TZ,
    VERSION,
    WRITE,
    Option,
    since,
)
from bot.model.dag import State
from bot.model.request import Verb

VERBS = {verb.value: verb for verb in Verb} | {"rerun": Verb.CLEAR, "log": Verb.LOGS}
MARKS = (State.SUCCESS, State.FAILED, State.SKIPPED)

Need = Literal["required", "optional"] | None  # None: the verb does not take it


@dataclass(frozen=True)
class Grammar:
    usage: str  # what follows the slash command
    summary: str
    examples: tuple[str, ...]
    options: tuple[Option, ...] = ()

    @property
    def dag(self) -> Need:
        return self._need("DAG")

    @property
    def when(self) -> Need:
        return self._need("WHEN")

    def _need(self, word: str) -> Need:
        return "optional" if f"[{word}]" in self.usage else "required" if word in self.usage else None

    @property
    def listed(self) -> list[Option]:
        """The options that the help shows. The rest exist for pasted lines."""
        return [option for option in self.options if option.help and option.field not in (IGNORED, REFUSED)]

    @property
    def fields(self) -> set[str]:
        return {option.field for option in self.options}


# fmt: off
GRAMMAR = {
    Verb.CLEAR: Grammar(
        "DAG WHEN",
        "Rerun tasks of existing runs; with no task option, whole runs.",
        ("sales 2024-06-01..2024-06-02 --only-failed",
         "sales yesterday --task load --downstream",
         "--failed-since 6h --tag warehouse --trial"),
        (*TASKS, *RELATIVES, *STATES,
         Option("from_failed", "--from-failed", "the failed tasks and all after them"),
         *RUNS, *DAGS,
         Option("in_pool", "--in-pool POOL", "only tasks in this pool", unbolded),
         Option("recursive", "--recursive", "then the DAGs that depend on it"),
         Option("failed_since", "--failed-since 6h", "recent failures; needs no DAG or WHEN", since),
         Option("failed_between", "--failed-between A..B", "what failed between two times"),
         *PACE, VERSION, *WRITE, LATEST_CODE,
         Option(IGNORED, "-x --exclude-subdags", "other DAGs are touched only with --recursive"),
         Option(IGNORED, "-X --exclude-parentdag", "other DAGs are touched only with --recursive"),
         Option(IGNORED, "--no-only-failed", "that is the default"),
         Option(IGNORED, "--reset-dag-runs", "a rerun always queues its run again")),
    ),
    Verb.BACKFILL: Grammar(
        "backfill DAG WHEN",
        "Create the missing runs, and run what has never run.",
        ("backfill sales 2024-06", "backfill sales 2024-06-01 --task load -i"),
        (*TASKS,
         Option("ignore_dependencies", "-i --ignore-dependencies", "the chosen tasks without their upstream"),
         Option("reset_dagruns", "--reset-dagruns", "also redo what has already run"),
         Option("rerun_failed_tasks", "--rerun-failed-tasks", "also redo what has failed"),
         Option("ignore_first_depends_on_past", "-I --ignore-first-depends-on-past",
                "the first new run does not wait for the one before"),
         Option("mark_success", "-m --mark-success", "mark the tasks as successes without running them"),
         Option("run_backwards", "-B --run-backwards", "newest first"),
         CONF, *DATES, *DAGS, *PACE, VERSION, *WRITE, LATEST_CODE,
         Option("pool", "--pool POOL", ""),
         Option("reprocess", "--reprocess-behavior MODE", "", str.lower,
                also="--reprocessing-behavior --reprocess-behaviour"),
         Option(IGNORED, "-l --local", "Airflow's scheduler runs the tasks"),
         Option(IGNORED, "-x --donot-pickle", "no DAG is pickled"),
         Option(IGNORED, "--delay-on-limit SECONDS", "the next run starts when there is room"),
         Option(REFUSED, "--disable-retry", "Airflow's API cannot turn off a task's retries"),
         Option(REFUSED, "--continue-on-failures", "a plan always holds when several runs fail in a row")),
    ),
    Verb.MARK: Grammar(
        "mark success|failed|skipped DAG WHEN",
        "Set the state of tasks. The card lists what will then run.",
        ("mark success sales latest --task check",),
        (*TASKS, *RELATIVES, *STATES, *RUNS, *DAGS, *WRITE),
    ),
    Verb.TRIGGER: Grammar(
        "trigger DAG [WHEN]",
        "Start one run now; for a DAG with no schedule, one for each day of WHEN.",
        ('trigger export --conf {"client": "acme"}',),
        (CONF, TZ, *PACE, *WRITE,
         Option("start", "-e -l --logical-date DATE", "", also="--exec-date"),
         Option(REFUSED, "-r --run-id ID", "the bot names the run itself, so that it is never started twice",
                also="--dag-run-id"),
         Option(REFUSED, "--no-replace-microseconds", "the bot sets the run's time itself")),
    ),
    Verb.PAUSE: Grammar(
        "pause DAG",
        "Stop a DAG from starting tasks.",
        ("pause sales --reason vendor outage",),
        (*DAGS, *WRITE),
    ),
    Verb.UNPAUSE: Grammar(
        "unpause DAG",
        "Unpause a DAG. The card counts the runs that this starts.",
        ("unpause sales",),
        (*DAGS, *WRITE),
    ),
    Verb.FAILURES: Grammar(
        "[DAG]",
        "List recent failures, each with a Rerun button.",
        ("sales", "--tag finance"),
        (*DAGS, ENV),
    ),
    Verb.STATUS: Grammar(
        "status DAG [WHEN]",
        "Show the state of each task.",
        ("status sales 3d",),
        (RUN_ID, TZ, ENV),
    ),
    Verb.LOGS: Grammar(
        "logs DAG WHEN --task NAME",
        "Show the error and the end of the log, to you alone.",
        ("logs sales latest --task load", "logs sales 2024-06-01 --task load[3] --try 1"),
        (TASK, Option("try_number", "--try N", "this try, not the last", values.number, also="--try-number"),
         RUN_ID, TZ, ENV),
    ),
    Verb.SCHEDULE: Grammar(
        "schedule DAG [WHEN]",
        "Show each run's date, its data interval and when it starts.",
        ("schedule sales 2024-06",),
        (TZ, ENV),
    ),
    Verb.HISTORY: Grammar(
        "history [DAG]",
        "Show who asked for what, and who approved.",
        ("history sales",),
        (ENV,),
    ),
    Verb.FREEZE: Grammar(
        "freeze",
        "Send nothing new to Airflow.",
        ("freeze --reason warehouse is down",),
        (ENV, REASON),
    ),
    Verb.THAW: Grammar(
        "thaw",
        "End a freeze. Needs an approver.",
        ("thaw",),
        (ENV, REASON),
    ),
    Verb.HELP: Grammar(
        "help [VERB]",
        "Show a verb's options. For a rerun, the verb is clear.",
        ("help clear",),
    ),
}
# fmt: on
