"""A real Airflow on a real PostgreSQL, both installed into a cache folder."""
