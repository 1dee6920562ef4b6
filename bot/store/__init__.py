"""The database: tables, migrations and atomic transitions. It is the truth; nothing else remembers."""
