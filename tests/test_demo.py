"""`rerun-bot demo`, which starts an Airflow of its own."""

import re
import signal
import subprocess
import sys

import psutil
import urllib3

DEMO = [sys.executable, "-m", "bot", "demo"]


def test_play_tells_the_headline_story_and_proves_it():
    done = subprocess.run([*DEMO, "--play"], capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Rerun 4 tasks in backfill_test?" in done.stdout
    assert "All 4 tasks succeeded" in done.stdout


def test_ctrl_c_stops_everything_that_the_demo_started():
    with subprocess.Popen(DEMO, stdout=subprocess.PIPE, text=True) as demo:
        try:
            said = ""
            while "Ctrl-C" not in said and (line := demo.stdout.readline()):
                said += line
            assert urllib3.request("GET", re.search(r"chat at (\S+)", said)[1]).status == 200
            started = psutil.Process(demo.pid).children(recursive=True)
        finally:
            demo.send_signal(signal.SIGINT)
        assert demo.wait(120) == 0
    _, alive = psutil.wait_procs(started, timeout=30)
    assert len(started) > 3
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
