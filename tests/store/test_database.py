import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bot.store.database import Database
from bot.store.tables import control, metadata, offers
from tests.store.world import Store

MIGRATE = """
import sys
from bot.store.database import Database
database = Database(sys.argv[1])
print(flush=True)
sys.stdin.read()
database.migrate()
"""


def differences(database):
    with database.reading() as connection:
        return compare_metadata(MigrationContext.configure(connection), metadata)


def test_the_migrations_make_the_tables_that_the_code_uses(store):
    assert differences(store.database) == []


def test_a_second_start_keeps_what_is_stored(store, url):
    case = store.propose()
    assert Store(url).read(case) == case


def test_processes_that_start_together_migrate_once(url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    processes = [subprocess.Popen([sys.executable, "-c", MIGRATE, url], **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0, 0, 0]
    database = Database(url)
    assert differences(database) == []
    with database.reading() as connection:
        assert len(connection.execute(control.select()).all()) == 1


def test_a_database_error_does_not_quote_what_was_being_stored(store):
    with pytest.raises(sa.exc.IntegrityError) as caught, store.database.writing() as connection:
        connection.execute(offers.insert(), [{"id": "same", "request": "hunter2"}] * 2)
    assert "hunter2" not in str(caught.value)


def test_the_password_can_come_from_the_environment(postgres, monkeypatch):
    address = sa.make_url(postgres)
    database = Database(postgres.replace(f":{address.password}@", "@"))
    monkeypatch.setenv("PGPASSWORD", "wrong")
    with pytest.raises(sa.exc.OperationalError, match="password authentication failed"):
        database.migrate()
    monkeypatch.setenv("PGPASSWORD", address.password)
    database.migrate()
    assert differences(database) == []


def test_the_options_of_the_address_apply_beside_the_bots_own(postgres):
    with Database(f"{postgres}?options=-csearch_path%3Dbot").reading() as connection:
        assert connection.scalar(sa.text("SHOW search_path")) == "bot"
        assert connection.scalar(sa.text("SHOW idle_in_transaction_session_timeout")) == "8s"
