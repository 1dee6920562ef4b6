"""What there is to try on the demo's DAGs, and the rules that it needs."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Story:
    title: str
    situation: str
    commands: tuple[str, ...]  # each as typed after the slash command


HEADLINE = "backfill_test 2024-06-01..2024-06-02 --only-failed"

# For `rules:` in the bot's config, once each has its requesters and approvers.
RULES: tuple[dict[str, Any], ...] = (
    {"dags": "ingest", "feeds": ["marts"]},
    {"dags": "marts", "feeds": ["report"]},
    {"dags": "report", "protect": ["send_invoice"]},
    {"dags": "*"},
)

STORIES = (
    Story(
        "Rerun two failed days",
        "backfill_test runs on Tokyo time, and failed on four days in a row.",
        (HEADLINE, "status backfill_test 2024-05-31..2024-06-03"),
    ),
    Story(
        "Woken at 3 a.m.",
        "Something is red, and you have only your phone.",
        ("", "payments", "status payments", "logs payments latest --task fetch_rates"),
    ),
    Story(
        "The warehouse was down",
        "Eight DAGs failed together about two hours ago. A failure from two days ago must be left alone.",
        ("--failed-since 12h --tag warehouse --trial --max-active 3",),
    ),
    Story(
        "A vendor resent ten days of data",
        "ingest feeds marts, which feeds report. No invoice may be sent twice.",
        ("ingest 2024-06-01..2024-06-10 --recursive",),
    ),
    Story(
        "Fill a gap",
        "daily_sales has no runs for 4 and 5 June, and its transform failed on the 7th.",
        (
            "schedule daily_sales 2024-06-01..2024-06-10",
            "backfill daily_sales 2024-06-03..2024-06-06",
            "mark success daily_sales 2024-06-07 --task transform",
        ),
    ),
    Story(
        "Start and stop",
        "export_customers has no schedule. archive_logs is paused, with three days to catch up.",
        (
            'trigger export_customers --conf \'{"region": "us"}\'',
            "unpause archive_logs",
            "pause archive_logs",
        ),
    ),
)
