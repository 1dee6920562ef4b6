"""Airflow imports this file by its name in every process."""


def hostname():
    """Where the web server asks for the log of a running task."""
    return "127.0.0.1"
