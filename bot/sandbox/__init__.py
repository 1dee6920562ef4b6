"""A real Airflow and a local Slack on loopback, for the demo and the tests."""
