"""Airflow's settings: on loopback, light when idle, quick to start a task and to notice a DAG file."""

from bot.sandbox.airflow.accounts import AIRFLOW_3_ROLES, PASSWORDS_FILE
from bot.sandbox.airflow.process import HOST, Command, free_port
from bot.sandbox.airflow.server import BOT, AirflowServer

Settings = dict[str, dict[str, object]]

# A new or changed file is parsed at once, so unchanged ones can wait.
PARSING = {"min_file_process_interval": 3600, "parsing_processes": 2, "print_stats_interval": 0}


def write_settings(server: AirflowServer, secret: str) -> None:
    settings = _shared(server)
    for section, values in (_airflow_2 if server.major == 2 else _airflow_3)(server, secret).items():
        settings.setdefault(section, {}).update(values)
    lines = [
        line
        for section, values in settings.items()
        for line in (
            f"[{section}]",
            *(f"{key} = {value}".replace("%", "%%") for key, value in values.items()),
        )
    ]
    (server.home / "airflow.cfg").write_text("\n".join(lines))


def services(server: AirflowServer) -> dict[str, Command]:
    airflow = server.programs / "airflow"
    port = server.url.rpartition(":")[2]
    # The scheduler's log server would listen on every interface; the logs are in a shared folder anyway.
    scheduler: Command = [airflow, "scheduler", "--skip-serve-logs"]
    if server.major == 2:
        # `airflow webserver` builds the application twice, and serves one request at a time.
        options = [f"--bind={HOST}:{port}", "--threads=8", "--timeout=300"]
        gunicorn: Command = [server.programs / "gunicorn", *options, "airflow.www.app:cached_app()"]
        return {"webserver": gunicorn, "scheduler": scheduler}
    return {
        "api-server": [airflow, "api-server", "--host", HOST, "--port", port, "--workers", "1"],
        "scheduler": scheduler,
        "dag-processor": [airflow, "dag-processor"],
    }


def _shared(server: AirflowServer) -> Settings:
    return {
        "core": {
            "executor": "LocalExecutor",
            "parallelism": 12,
            "load_examples": False,
            "fernet_key": "",
            "hostname_callable": "airflow_local_settings.hostname",
            "min_serialized_dag_update_interval": 0,
            "min_serialized_dag_fetch_interval": 0,
            "dagbag_import_timeout": 300,
        },
        "database": {
            "sql_alchemy_conn": server.database.replace("postgresql:", "postgresql+psycopg2:"),
            "sql_alchemy_max_overflow": 60,  # tests share the server, and Airflow 3's hangs on a full pool
        },
        "logging": {"worker_log_server_port": free_port(), "colored_console_log": False},
        "scheduler": {"scheduler_idle_sleep_time": 0.5},
    }


def _airflow_2(server: AirflowServer, secret: str) -> Settings:
    return {
        "core": {"dag_file_processor_timeout": 300},
        "api": {"auth_backends": "airflow.api.auth.backend.basic_auth,airflow.api.auth.backend.session"},
        "scheduler": {**PARSING, "dag_dir_list_interval": 1},
        "webserver": {"base_url": server.url, "secret_key": secret, "update_fab_perms": False},
        "fab": {"update_fab_perms": False},
    }


def _airflow_3(server: AirflowServer, secret: str) -> Settings:
    roles = AIRFLOW_3_ROLES | ({} if server.is_at_least("3.1") else {BOT: "op"})  # 3.0 keeps backfills for it
    return {
        "core": {
            "simple_auth_manager_users": ",".join(f"{name}:{role}" for name, role in roles.items()),
            "simple_auth_manager_passwords_file": server.home / PASSWORDS_FILE,
            "execution_api_server_url": f"{server.url}/execution/",
        },
        "api": {"base_url": server.url, "secret_key": secret},
        "api_auth": {"jwt_secret": secret},
        "dag_processor": {
            **PARSING,
            "refresh_interval": 1,
            "bundle_refresh_check_interval": 1,
            "dag_file_processor_timeout": 300,
        },
        # A busy laptop must not fail a task; and a failure is noticed only at the next heartbeat.
        "workers": {"execution_api_timeout": 60, "min_heartbeat_interval": 1},
    }
