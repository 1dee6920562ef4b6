"""Making a plan: a few bounded reads, alternating with the pure functions of `planning`. Writes nothing."""

from bot.work.propose.plans import propose
from bot.work.propose.remainder import propose_remainder

__all__ = ["propose", "propose_remainder"]
