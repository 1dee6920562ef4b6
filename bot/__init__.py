"""rerun-bot: rerun and backfill Airflow tasks from Slack."""
