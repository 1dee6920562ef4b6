"""Airflow's scheduler on paper: what it will run after a write."""
