"""The tables. A change here needs a migration."""

import json
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa


class Moment(sa.TypeDecorator[datetime]):
    """An aware datetime, which SQLite would otherwise hand back naive."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Any) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Words(sa.TypeDecorator[str]):
    """People's text, as a JSON string: PostgreSQL takes no NUL, and neither database half an emoji."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Any) -> str | None:
        return value and str(json.loads(value))


metadata = sa.MetaData()

# One row. Updating it first puts approvals, freezes and the start of writes in one order.
control = sa.Table(
    "control",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("leader", sa.Text),
    sa.Column("frozen", Words),  # who froze the bot, and why
)

plans = sa.Table(
    "plans",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("env", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("requester_id", sa.Text, nullable=False),
    sa.Column("requester", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("thread", sa.Text),
    sa.Column("card", sa.Text),
    sa.Column("asked", Moment, nullable=False, index=True),
    sa.Column("approved", Moment, index=True),
    sa.Column("ended", Moment),
    sa.Column("resumed", Moment),
    sa.Column("why", Words),
    sa.Column("confirmed_alone", sa.Integer, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("is_stale", sa.Boolean, nullable=False, index=True),  # its card shows an older version
)

# Apart from `plans`, whose rows change often: a body can be megabytes.
bodies = sa.Table(
    "bodies",
    metadata,
    sa.Column("plan_id", sa.ForeignKey("plans.id"), primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

plan_dags = sa.Table(
    "plan_dags",
    metadata,
    sa.Column("dag_id", sa.Text, primary_key=True),
    sa.Column("plan_id", sa.ForeignKey("plans.id"), primary_key=True),
)

steps = sa.Table(
    "steps",
    metadata,
    sa.Column("plan_id", sa.ForeignKey("plans.id"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("progress", sa.Text, nullable=False),
    sa.Column("journal", sa.Text),
)

claims = sa.Table(
    "claims",
    metadata,
    sa.Column("env", sa.Text, primary_key=True),
    sa.Column("dag_id", sa.Text, primary_key=True),
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("task_id", sa.Text, primary_key=True),
    sa.Column("map_index", sa.Integer, primary_key=True),
    sa.Column("plan_id", sa.ForeignKey("plans.id"), nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Index("ix_claims_step", "plan_id", "number"),
)

events = sa.Table(
    "events",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("at", Moment, nullable=False),
    sa.Column("happening", sa.Text, nullable=False),
    sa.Column("plan_id", sa.ForeignKey("plans.id"), index=True),
    sa.Column("person", sa.Text),
    sa.Column("detail", Words, nullable=False),
    sa.Column("reply", sa.Text, index=True),  # "due", then "tried" before posting, then none
)

offers = sa.Table(
    "offers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("request", sa.Text, nullable=False),
)

commands = sa.Table(
    "commands",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("person_id", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False, index=True),
)
