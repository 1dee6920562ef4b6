"""The sandbox's three logins. The bot's has the least role that serves all its commands."""

import hashlib
import json
import secrets

from bot.sandbox.airflow.server import ADMIN, BOT, VIEWER, AirflowServer

PASSWORDS_FILE = "passwords.json"
AIRFLOW_3_ROLES = {ADMIN: "admin", BOT: "user", VIEWER: "viewer"}
AIRFLOW_2_ROLES = {ADMIN: "Admin", BOT: "RerunBot", VIEWER: "Viewer"}
AIRFLOW_2_BOT_PERMISSIONS = {
    "DAGs": ["can_read", "can_edit"],
    "DAG Runs": ["can_read", "can_create", "can_edit"],
    "Task Instances": ["can_read", "can_edit"],
    "Task Logs": ["can_read"],
    "Pools": ["can_read"],
    "Datasets": ["can_read"],
}


def new_passwords() -> dict[str, str]:
    """People type the first two into the login page."""
    return {ADMIN: ADMIN, VIEWER: VIEWER, BOT: secrets.token_hex(12)}


def create_accounts(server: AirflowServer) -> None:
    if server.major == 3:
        (server.home / PASSWORDS_FILE).write_text(json.dumps(server.passwords))
        return
    # By SQL, because each `airflow users` or `airflow roles` command takes several seconds.
    _create_role(server, AIRFLOW_2_ROLES[BOT], AIRFLOW_2_BOT_PERMISSIONS)
    for name, role in AIRFLOW_2_ROLES.items():
        server.sql(
            """WITH account AS (
                   INSERT INTO ab_user (id, username, first_name, last_name, email, password, active)
                   VALUES (nextval('ab_user_id_seq'), %(name)s, %(name)s, '', %(email)s, %(hash)s, true)
                   RETURNING id)
               INSERT INTO ab_user_role (id, user_id, role_id)
               SELECT nextval('ab_user_role_id_seq'), account.id, ab_role.id
               FROM account, ab_role WHERE ab_role.name = %(role)s""",
            {
                "name": name,
                "email": f"{name}@example.com",
                "hash": _hash(server.passwords[name]),
                "role": role,
            },
        )


def _create_role(server: AirflowServer, role: str, permissions: dict[str, list[str]]) -> None:
    server.sql(
        """WITH role AS (INSERT INTO ab_role (id, name) VALUES (nextval('ab_role_id_seq'), %s) RETURNING id)
           INSERT INTO ab_permission_view_role (id, permission_view_id, role_id)
           SELECT nextval('ab_permission_view_role_id_seq'), permission.id, role.id
           FROM role, ab_permission_view permission
           JOIN ab_permission action ON action.id = permission.permission_id
           JOIN ab_view_menu resource ON resource.id = permission.view_menu_id
           WHERE action.name || ' on ' || resource.name = ANY(%s)""",
        [
            role,
            [f"{action} on {resource}" for resource, actions in permissions.items() for action in actions],
        ],
    )


def _hash(password: str) -> str:
    """One round: Airflow 2 checks the password on every request, and its default costs 0.1 s each time."""
    salt = secrets.token_hex(8)
    return (
        f"pbkdf2:sha256:1${salt}${hashlib.pbkdf2_hmac('sha256', password.encode(), salt.encode(), 1).hex()}"
    )
