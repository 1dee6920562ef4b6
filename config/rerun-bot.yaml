# An example to copy. docs/configuration.md has every key. Secrets come from the environment.

# For several replicas: postgresql://rerun_bot@db.example.com/rerun_bot, with the password in PGPASSWORD.
database: sqlite:///rerun-bot.db

# /healthz, /metrics and, in http mode, /slack/events.
listen: 127.0.0.1:3000

slack:
  # socket needs SLACK_BOT_TOKEN and SLACK_APP_TOKEN, and no open port.
  # http needs SLACK_BOT_TOKEN and SLACK_SIGNING_SECRET, and an address that Slack can reach.
  mode: socket
  command: /rerun

# The first Airflow is the default; `--env staging` picks the other. The bot finds each one's version.
airflow:
  prod:
    url: https://airflow.example.com
    auth: {type: password, username: rerun-bot, password_env: AIRFLOW_PASSWORD}
    # The zone that most DAGs are in. Without it, the bot asks when a schedule leaves the zone in doubt.
    # timezone: Asia/Tokyo
    max_active: 20  # runs in flight, over all plans
  # staging:
  #   url: https://airflow.staging.example.com
  #   auth: {type: token, token_env: STAGING_AIRFLOW_TOKEN}

# The first rule that matches a DAG decides. A DAG that none matches is off limits.
# People are Slack user ids (U…), user group ids (S…), or `members`: every full member of the workspace.
rules:
  # On-call asks, and two people from finance approve, even for one failed task.
  - dags: "finance_*"
    env: prod
    requesters: [S0123ONCALL]
    approvers: [S0456FINANCE]
    approvals: 2
    self_approve_up_to: 0
    protect: ["send_*"]  # once one of these tasks has succeeded, the bot never runs it again

  # With --recursive, a rerun of ingest carries on into marts.
  - dags: ingest
    feeds: [marts]
    requesters: [members]
    approvers: [members]

  # Anyone confirms their own rerun of failed tasks, up to 100 an hour. Anything else needs a colleague.
  - dags: "*"
    requesters: [members]
    approvers: [members]
