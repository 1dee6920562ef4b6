"""What only one person sees: answers, refusals and faults."""

from bot.model.answer import Answer
from bot.model.request import Refusal
from bot.wording.parts import Code, InAirflow, Part, Small, Strong, Text, clip, offered, row


def answer_parts(answer: Answer) -> list[Part]:
    parts: list[Part] = []
    for passage in answer:
        text = passage.text
        styled: dict[str, Part] = {
            "title": Text((Strong(text),)),
            "headed": _headed(text),
            "plain": Text((text,)),
            "code": Code(text),
            "small": Small(text),
            "link": Text((InAirflow(text),)),
        }
        parts += [styled[passage.style]] if text.strip() else []
        parts += row(*offered(passage.offers))
    return parts


def help_parts(text: str) -> list[Part]:
    return [_headed(paragraph) for paragraph in text.split("\n\n")]


def _headed(text: str) -> Text:
    first, _, rest = text.partition("\n")
    return Text((Strong(first), f"\n{rest}") if rest else (first,))


def refusal_parts(refusal: Refusal) -> list[Part]:
    return [Text((clip(refusal.message, 3_000),)), *row(*offered(refusal.offers))]


def still_reading(env: str) -> list[Part]:
    return [Text((f"Still reading {env}. The answer will follow here, so there is no need to ask again.",))]


def fault(reference: str) -> str:
    return (
        "The bot ran into a fault of its own. If a card is showing, it says where things stand; otherwise "
        f"try again. Whoever runs the bot can find the cause in its log under {reference}."
    )
