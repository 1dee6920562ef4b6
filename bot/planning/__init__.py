"""From a request and what Airflow holds to a plan: zone, selection, side effects, blockers, order. Pure."""
