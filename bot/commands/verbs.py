"""The words that are verbs, and what each takes beside its options."""

from bot.model.dag import State
from bot.model.request import Verb

VERBS = {verb.value: verb for verb in Verb} | {"rerun": Verb.CLEAR, "log": Verb.LOGS}
MARKS = (State.SUCCESS, State.FAILED, State.SKIPPED)

UNNAMED = (Verb.FREEZE, Verb.THAW, Verb.HELP)  # take no DAG
NEEDS_DATES = (Verb.CLEAR, Verb.BACKFILL, Verb.MARK, Verb.LOGS)
DATED = (*NEEDS_DATES, Verb.TRIGGER, Verb.STATUS, Verb.SCHEDULE)
