"""Each kind of step brings its own check and its writes. Everything else is shared."""

from collections.abc import Callable
from typing import NamedTuple

from bot.model.journal import Evidence
from bot.model.plan import Kind
from bot.work.advance import companion, creating, existing, pausing
from bot.work.advance.job import Job, Write


class Way(NamedTuple):
    check: Callable[[Job], Evidence]  # raises LeaveAlone or NotYet
    writes: Callable[[Job, Evidence], list[Write]]  # the same list whenever it is asked; it calls nothing


WAYS = {
    Kind.CLEAR: Way(existing.check, existing.clear_writes),
    Kind.MARK: Way(existing.check, existing.mark_writes),
    Kind.TRIGGER: Way(creating.check, creating.trigger_writes),
    Kind.BACKFILL: Way(creating.check, creating.backfill_writes),
    Kind.COMPANION: Way(companion.check, companion.writes),
    Kind.PAUSE: Way(pausing.check, pausing.writes),
    Kind.UNPAUSE: Way(pausing.check, pausing.writes),
}
