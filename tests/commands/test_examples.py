"""The manual and the help show only commands that work."""

import re
from pathlib import Path

import pytest

from bot.commands import echo, help_text, parse
from bot.commands.verbs import GRAMMAR
from bot.model.request import Verb

ROOT = Path(__file__).parents[2]


def examples_in(page):
    fenced = False
    for line in page.read_text(encoding="utf-8").replace("\\\n", " ").splitlines():
        if line.lstrip().startswith("```"):
            fenced = not fenced
        elif (fenced or line.startswith("    ")) and line.lstrip().startswith("/rerun "):
            yield pytest.param(line.strip(), id=f"{page.name}: {line.strip()}")


@pytest.mark.parametrize(
    "example",
    [each for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] for each in examples_in(page)],
)
def test_every_example_in_the_manual_parses(example):
    request = parse(example)
    assert request.conf or parse(echo(request)) == request


@pytest.mark.parametrize("verb", Verb)
def test_the_help_gives_examples_of_its_own_verb(verb):
    for example in GRAMMAR[verb].examples:
        assert parse(example).verb is verb
        assert verb is Verb.HELP or f"/redo {example}" in help_text(verb, "/redo")


@pytest.mark.parametrize("verb", Verb)
def test_the_help_and_the_manual_list_every_option_of_a_verb(verb):
    manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for option in GRAMMAR[verb].listed:
        assert option.flag in help_text(verb, "/rerun")
        assert re.search(rf"{option.flag}\b.*\| {re.escape(option.help)} \|.*\b{verb}\b", manual)


@pytest.mark.parametrize("topic", [None, *Verb])
def test_the_help_fits_one_slack_section(topic):
    assert len(help_text(topic, "/rerun")) <= 3_000
