"""Text as Slack, keyboards and pastes deliver it, cut into clean words.

`shlex` will not do: an apostrophe in a reason is no quote, and JSON comes without quotes around it.
"""

import re
import unicodedata

from bot.commands import conf
from bot.model.request import Refusal

# Leads a word that was quoted, and so is never an option or a verb. No command may contain it.
QUOTED = "\0"

_SINGLE, _DOUBLE = "'‘’‚＇", '"“”„＂'
_HYPHENS, _LONG_DASHES = "-‐‑‒−﹣－", "–—―"
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u202a\u202c\u2060\ufeff"
_FOLDED = str.maketrans(
    {**dict.fromkeys(_HYPHENS + "–", "-"), "—": "--", "―": "--", **dict.fromkeys(_INVISIBLE, "")}
)
_END = rf"(?=[{_INVISIBLE}]*(?:\\?\s|\Z))"
_FLAG_START = rf"[{_HYPHENS}{_LONG_DASHES}ー][{_HYPHENS}{_LONG_DASHES}ー{_INVISIBLE}]*(?=[A-Za-zＡ-Ｚａ-ｚ])"

_SLACK_LINK = re.compile(r"<((?:https?://|mailto:|tel:)[^\s<>|]+)(?:\|([^<>]*))?>")
_ENTITY = re.compile(r"&(amp|lt|gt);")
_GAP = re.compile(rf"(?:[\s{_INVISIBLE}]|\\(?=\s|\Z))*")
_BARE = re.compile(r"\S*?(?=\\?(?:\s|\Z))")
_FLAG = re.compile(rf"({_FLAG_START})([a-zA-Z](?=\d)|[\w{_INVISIBLE}{_LONG_DASHES}ー‐‑−－-]+)([=＝]?)")
_SWITCHES = re.compile(r"(?!dry$)[udfrRnyvlxXiIBm]*[udfrRnyvlxXiIBmtsec]|.")
_LATER_FLAG = re.compile(rf"\s[*`{_SINGLE}{_DOUBLE}{_INVISIBLE}]*{_FLAG_START}|\Z")
_CODE = re.compile(rf"```(?:(?:ba|z)?sh\n|shell\n|console\n|text\n)?(.*?)```|`(.*?)`{_END}", re.S)
_BOLD = re.compile(rf"\*\*([^*]+)\*\*{_END}|\*([^*\s][^*]*(?<=\S))\*{_END}")
_IN_PATTERN = re.compile(r"(?:(?<![\w-])-[a-zA-Z]{0,3}t|task.regex|exclude.dag)(?:\s+|=)\S*$")
# A quote inside a word (it's) is text. One that opens a word means that the first was never closed.
_IN_SINGLE = re.compile(
    rf"""[{_SINGLE}]((?:'\\''|'"'"'|(?<=[^\s=])[{_SINGLE}](?!{_END})|[^{_SINGLE}])*+)[{_SINGLE}]{_END}"""
)
_IN_DOUBLE = re.compile(
    rf"[{_DOUBLE}]((?:\\.|(?<=[^\s=])[{_DOUBLE}](?!{_END})|[^{_DOUBLE}\\])*+)[{_DOUBLE}]{_END}", re.S
)
_IN_BRACKETS = re.compile(rf"[「`]([^」`]*)[」`]{_END}")


def without_markup(text: str) -> str:
    """Undo Slack's link wrapping, then its three entities, once."""

    def unwrapped(link: re.Match[str]) -> str:
        address, label = link.groups()
        made_by_slack = label and (address == f"http://{label}" or not address.startswith("http"))
        return label if made_by_slack else address

    entities = {"amp": "&", "lt": "<", "gt": ">"}
    return _ENTITY.sub(lambda entity: entities[entity[1]], _SLACK_LINK.sub(unwrapped, text))


def folded(text: str) -> str:
    """With plain digits, letters and hyphens."""
    return unicodedata.normalize("NFKC", text).translate(_FOLDED)


def literal(word: str) -> str:
    """A word as typed, but for the two hyphens that a phone joined."""
    return word[1:] if word.startswith(QUOTED) else word.replace("—", "--").strip(_INVISIBLE)


def plain(word: str) -> str:
    """A name. Wide characters stay if it is quoted, or in a script where they may be meant."""
    return folded(word) if not word.startswith(QUOTED) and folded(word).isascii() else literal(word)


def unbolded(text: str) -> str:
    return text[1:-1] if re.fullmatch(r"\*[^*\s](?:.*\S)?\*", text) else text


def quote(value: str) -> str:
    """The word that `words_of` and `plain` read back as `value`."""
    if re.fullmatch(r"(?!-\D|-$|[ー*])[\w.:+/*?@\[\]-]+", value) and folded(value) == value:
        return value
    value = re.sub(r"<(?=https?:|mailto:|tel:)", "&lt;", _ENTITY.sub(r"&amp;\1;", value))
    if not set(value) & set(_SINGLE):
        return f"'{value}'"
    return '"' + re.sub(rf"[\\{_DOUBLE}]", r"\\\g<0>", value) + '"'


def words_of(text: str) -> list[str]:
    if re.search(r"[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]", text):
        raise Refusal("The command holds a control character or broken text. Type it again without pasting.")
    words: list[str] = []
    rest = without_markup(text)
    while rest := _after_gap(rest):
        previous = words[-1] if words else ""
        if (inner := _unwrapped(rest, previous)) is not None:
            rest = inner
        elif flag := _FLAG.match(rest):
            name, rest = _flag_name(flag[1], flag[2]), rest[flag.end() :]
            attached = bool(flag[3]) or not re.match(_END, rest)
            if attached or name in ("--reason", "--conf", "--dag-run-conf", "-c"):
                value, rest = _value(rest if attached and name != "--reason" else _after_gap(rest), name)
                words += [f"{name}={value}"] if name.startswith("--") else [name, value]
            else:
                words.append(name)
        else:
            word, rest = _word(rest)
            words.append(word)
    return words


def _after_gap(text: str) -> str:
    return _GAP.sub("", text, count=1)


def _unwrapped(text: str, previous: str) -> str | None:
    """The text without the code or bold marks that it starts with. Stars that may be a glob stay."""
    if code := _CODE.match(text):
        return f"{code[1] or code[2] or ''} {text[code.end() :]}"
    if not (bold := _BOLD.match(text)):
        return None
    if not bold[1]:
        if _IN_PATTERN.search(f"{previous} {bold[2]}") or _IN_PATTERN.search(f"{previous} *"):
            return None
        if len(bold[2].split()) == 1 and not bold[2].startswith("/") and not _FLAG.match(bold[2]):
            return None
    return (bold[1] or bold[2]) + text[bold.end() :]


def _flag_name(dashes: str, name: str) -> str:
    name = folded(name).replace("_", "-").replace("ー", "-")
    one_hyphen = len(dashes) == 1 and dashes not in _LONG_DASHES
    # Read as switches, -future would be -f -u -t ure.
    return f"-{name}" if len(name) == 1 or (one_hyphen and _SWITCHES.fullmatch(name)) else f"--{name.lower()}"


def _value(text: str, flag: str) -> tuple[str, str]:
    if flag == "--reason":
        return _reason(text)
    if flag in ("--conf", "--dag-run-conf", "-c"):
        if found := conf.take(text, quotes=_SINGLE + _DOUBLE + "`"):
            # More JSON after the object is a slip in it, and would be quoted by a later refusal.
            if re.search(r'[}"”]\s*:|}', _LATER_FLAG.split(found[1], maxsplit=1)[0]):
                raise conf.unreadable()
            return QUOTED + found[0], found[1]
        if flag != "-c":  # kubectl has a -c of its own
            word, rest = _word(text)
            return QUOTED + conf.read(literal(word)), rest
    return _word(text)


def _reason(text: str) -> tuple[str, str]:
    """A quoted reason, or the words up to the next option."""
    if _IN_SINGLE.match(text) or _IN_BRACKETS.match(text) or text.startswith(tuple(_DOUBLE)):
        return _word(text)
    reason = "" if _FLAG.match(text) else _LATER_FLAG.split(text, maxsplit=1)[0]
    return QUOTED + re.sub(r"\s*\\(?:\s+|\Z)", " ", reason).strip(), text[len(reason) :]


def _word(text: str) -> tuple[str, str]:
    if match := _IN_SINGLE.match(text):
        word = QUOTED + match[1].replace("'\\''", "'").replace("'\"'\"'", "'")
    elif match := _IN_DOUBLE.match(text):
        word = QUOTED + re.sub(rf"\\([\\{_DOUBLE}])", r"\1", match[1])
    elif match := _IN_BRACKETS.match(text):
        word = QUOTED + match[1]
    elif re.match(r'\{\s*["“]', text) and (stray := conf.take(text, quotes="")):
        return QUOTED + stray[0], stray[1]  # as one word, so that no refusal quotes a piece of it
    elif text.startswith(tuple(_SINGLE + _DOUBLE)):
        raise Refusal("A quote is not closed. Close it; inside quotes, use quotes of the other kind.")
    else:
        match = _BARE.match(text)
        assert match  # the pattern fits any text
        word = "-" if folded(match[0]) in ("-", "--") else match[0]
    return word, text[match.end() :]
