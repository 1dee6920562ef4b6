# The Slack app for Socket Mode. For another command name, or for HTTP, run: rerun-bot manifest
display_information:
  name: rerun-bot
  description: Reruns Airflow tasks after an exact preview and an approval.
features:
  bot_user:
    display_name: rerun-bot
    always_online: true
  slash_commands:
  - command: /rerun
    description: Rerun or backfill Airflow tasks
    usage_hint: DAG 2024-06-01..2024-06-02 --only-failed
    should_escape: false
  shortcuts:
  - name: Rerun from this alert
    type: message
    callback_id: rerun_from_alert
    description: Plan a rerun of what this alert links to
oauth_config:
  scopes:
    bot:
    - commands
    - chat:write
    - app_mentions:read
    - users:read
    - usergroups:read
    - files:write
    - channels:history
    - groups:history
    - channels:read
    - groups:read
settings:
  event_subscriptions:
    bot_events:
    - app_mention
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  org_deploy_enabled: false
  token_rotation_enabled: false
