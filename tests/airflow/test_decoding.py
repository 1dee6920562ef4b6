import json
import tracemalloc
from datetime import timedelta
from itertools import chain, repeat

import pytest

from bot.airflow import decode, logs
from bot.model.dag import Schedule


@pytest.mark.parametrize(
    ("words", "meaning"),
    [
        ("@quarterly", {"cron": "0 0 1 */3 *"}),
        ("30 6 * * MON-FRI", {"cron": "30 6 * * MON-FRI"}),
        ("2 days, 0:30:00", {"every": timedelta(days=2, minutes=30)}),
        ("0 0 * * *, 0 12 * * *", {}),
        ("after each of the workdays", {}),
        ("@once", {}),
        ("Dataset or 0 0 * * *", {"by_assets": True}),
    ],
)
def test_a_schedule_reads_the_same_in_both_apis(words, meaning):
    v1 = decode.schedule({"schedule_interval": {"__type": "CronExpression", "value": words}})
    assert v1 == decode.schedule({"timetable_summary": words}) == Schedule(words, **meaning)


@pytest.mark.parametrize("shown", ["Timezone('{}')", 'FixedTimezone(32400, name="{}")', "{}"])
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "+09:00"])
def test_a_zone_is_read_out_of_its_repr(shown, zone):
    assert decode.dag({"dag_id": "sales", "timezone": shown.format(zone)}).reported_zone == zone


TRACEBACK = b'Traceback (most recent call last):\n  File "a.py", line 1\n    boom()\nValueError: no rows\n'
RECORD = json.dumps({"event": "Failed", "error_detail": [{"exc_type": "ValueError", "exc_value": "no rows"}]})


@pytest.mark.parametrize(
    ("read", "failure", "line"),
    [(logs.from_text, TRACEBACK, "%s\n"), (logs.from_records, f"{RECORD}\n".encode(), '{"event": "%s"}\n')],
)
def test_a_huge_log_keeps_an_early_error_and_its_end_in_little_memory(read, failure, line):
    chatter = (line % ("x" * 600)).encode() * 100
    endless_line = repeat(b"y" * 60_000, 300)
    last = (line % "끝").encode().strip()
    chunks = chain([failure], repeat(chatter, 300), endless_line, [b"\n", last[:-3], last[-3:]])
    tracemalloc.start()
    log = read(chunks, 3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (log.error, log.tail[0], log.tail[2]) == ("ValueError: no rows", "x" * 600, "끝")
    assert peak < 3_000_000
