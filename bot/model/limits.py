"""The sizes and times past which the bot refuses."""

from datetime import timedelta

COMMAND_CHARACTERS = 4_000
COMMANDS_A_MINUTE = 30
DAGS = 500
RUNS = 10_000
TASK_INSTANCES = 50_000
FAILED_RUNS_IN_A_ROW = 5
PROPOSAL_LIFE = timedelta(hours=1)
APPROVAL_LIFE = timedelta(hours=24)
