"""Names in messages: the nearest ones to a misspelling, short lists and counts."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(name: str, known: Iterable[str], most: int = 3) -> list[str]:
    by_lower = {each.lower(): each for each in sorted(known)}
    wanted = name.lower()[:250]
    close = get_close_matches(wanted, by_lower, most)
    containing = [each for each in by_lower if wanted and wanted in each]
    return [by_lower[each] for each in dict.fromkeys(close + containing)][:most]


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append, with its leading space, or nothing."""
    names = nearest(name, known)
    return f" Did you mean {some(names, joiner='or')}?" if names else ""


def some(names: Iterable[str], most: int = 3, joiner: str = "and") -> str:
    """`a`, `a and b`, or `a, b, c and 4 more`."""
    unique = list(dict.fromkeys(names))
    shown = unique if len(unique) <= most + 1 else [*unique[:most], f"{len(unique) - most:,} more"]
    return f"{', '.join(shown[:-1])} {joiner} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
