# The bot with PostgreSQL. Edit the settings at the end, set the four secrets in the environment, then:
#   docker compose -f config/compose.yaml up --build --detach
name: rerun-bot

services:
  bot:
    build: ..
    restart: unless-stopped
    stop_grace_period: 2m  # time to finish the write in flight
    depends_on:
      postgres: {condition: service_healthy}
    environment:
      SLACK_BOT_TOKEN: ${SLACK_BOT_TOKEN:?set it to the bot token of the Slack app}
      SLACK_APP_TOKEN: ${SLACK_APP_TOKEN:?set it to the app-level token of the Slack app}
      AIRFLOW_PASSWORD: ${AIRFLOW_PASSWORD:?set it to the password of the bot in Airflow}
      PGPASSWORD: ${PGPASSWORD:?set it to a password for the database}
    configs:
      - {source: settings, target: /etc/rerun-bot/rerun-bot.yaml}
    ports: ["127.0.0.1:3000:3000"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:16
    restart: unless-stopped
    environment:
      POSTGRES_USER: rerun_bot
      POSTGRES_PASSWORD: ${PGPASSWORD:?set it to a password for the database}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new database answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, rerun_bot]
      interval: 5s
      retries: 12

volumes:
  database:

configs:
  settings:
    content: |
      database: postgresql://rerun_bot@postgres/rerun_bot
      listen: 0.0.0.0:3000
      airflow:
        prod:
          url: https://airflow.example.com
          auth: {type: password, username: rerun-bot, password_env: AIRFLOW_PASSWORD}
      rules:
        - dags: "*"
          requesters: [members]
          approvers: [members]
