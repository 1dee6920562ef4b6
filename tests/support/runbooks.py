import re
from pathlib import Path

RUNBOOKS = Path(__file__).parents[2] / "docs" / "runbooks.md"


def runbook(heading, **names):
    """The commands under that heading, with the test's own names for the manual's."""
    [section] = [each for each in RUNBOOKS.read_text().split("\n## ") if each.startswith(heading)]
    commands = re.findall(r"^/rerun\b ?(.*)$", section, re.MULTILINE)
    return [" ".join(str(names.get(word, word)) for word in command.split()) for command in commands]
