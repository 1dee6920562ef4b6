BACKFILL_TEST_FAILURES = {
    "2024-05-31": "echo_hello",
    "2024-06-01": "get_logical_date",
    "2024-06-02": "echo_world",
    "2024-06-03": "get_logical_date",
}
