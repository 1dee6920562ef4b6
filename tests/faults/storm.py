"""Seeded faults for two replicas. The seed decides which and where; the machine decides the timing."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from threading import Timer

TIMEOUT = 5  # of the bot's calls to Airflow
LATE = TIMEOUT + 1  # past the timeout, and within the time for which the bot takes a request to be in flight
FROZEN = 11  # long enough to lose the lead
OUTAGE = 4
WRITES, READS = 26, 160  # a round makes about so many

ON_WRITES = {
    "lost reply": lambda proxy, nth: proxy.lose_reply(nth=nth),
    "lost request": lambda proxy, nth: proxy.drop(nth=nth),
    "late reply": lambda proxy, nth: proxy.delay(LATE, nth=nth, after=True),
    "late request": lambda proxy, nth: proxy.delay(LATE, nth=nth),
    "500 before a write": lambda proxy, nth: proxy.answer(500, nth=nth),
    "500 after a write": lambda proxy, nth: proxy.answer(500, nth=nth, after=True),
    "502 before a write": lambda proxy, nth: proxy.answer(502, nth=nth),
    "503 before a write": lambda proxy, nth: proxy.answer(503, nth=nth),
    "504 after a write": lambda proxy, nth: proxy.answer(504, nth=nth, after=True),
    "429 on a write": lambda proxy, nth: proxy.answer(429, nth=nth),
    "expired login on a write": lambda proxy, nth: proxy.answer(401, nth=nth),
}
ON_READS = {
    "lost read": lambda proxy, nth: proxy.drop("/dags", write=False, nth=nth, times=3),
    "5xx on a read": lambda proxy, nth: proxy.answer(502, "/dags", write=False, nth=nth, times=3),
    "429 on a read": lambda proxy, nth: proxy.answer(429, "/dags", write=False, nth=nth),
    "expired login on a read": lambda proxy, nth: proxy.answer(401, "/dags", write=False, nth=nth),
}


class Storm:
    def __init__(self, random, bot, proxy, postgres_server):
        self.struck = Counter()
        self._random, self._bot, self._proxy = random, bot, proxy
        self._armed, self._timers = [], []
        self._blows = {
            "kill": self._kill,
            "frozen process": self._freeze,
            "database restart": postgres_server.restart,
            "Slack outage": self._cut_slack,
        }
        self._on_write, self._on_read = self._deck(ON_WRITES), self._deck(ON_READS)

    def _deck(self, names):
        """Each kind comes once before any comes twice, so that a short storm has them all."""
        while True:
            yield from self._random.sample(sorted(names), len(names))

    def arm(self):
        random, proxy = self._random, self._proxy
        places = random.sample(range(1, WRITES + 1), 24)
        for nth, name in zip(places, self._blows, strict=False):
            blow = proxy.call(lambda _, name=name: self._blows[name](), nth=nth, after=random.random() < 0.5)
            self._armed.append((name, blow))
            if name in {"kill", "frozen process"} and random.random() < 0.5:
                proxy.drop(nth=nth)  # its request goes down with it
        for nth, name in zip(places[len(self._blows) :], self._on_write, strict=False):
            self._armed.append((name, ON_WRITES[name](proxy, nth)))
        for nth, name in zip(random.sample(range(1, READS, 4), 16), self._on_read, strict=False):
            self._armed.append((name, ON_READS[name](proxy, nth)))

    def approve(self, card):
        """Several people at once, and again for as long as the card still asks."""
        slack, people = self._bot.slack, ["UAPPROVER", "UAPPROVER2"] * 2
        self.struck["repeated clicks"] += 1

        def is_decided():
            with ThreadPoolExecutor(len(people)) as pool:
                list(pool.map(lambda user: slack.click(card, "approve", user, version=0), people))
            try:
                return slack.wait_until(lambda: "[Approve]" not in card.text, timeout=10)
            except AssertionError:
                return False

        assert any(is_decided() for _ in range(10)), card.text

    def calm(self):
        self._proxy.heal()
        self.struck.update(name for name, fault in self._armed if fault.requests)
        for timer in self._timers:
            timer.join()
        self._armed, self._timers = [], []
        for replica in self._bot.replicas:
            replica.wait_healthy()

    @property
    def _writer(self):
        """By the logs, since a frozen replica answers nothing."""

        def last_takeover(replica):
            lines = [line for line in replica.log.splitlines() if "took the lead" in line]
            return lines[-1].partition('"timestamp"')[2] if lines else ""

        return max(self._bot.replicas, key=last_takeover)

    def _kill(self):
        replica = self._writer
        replica.kill()
        replica.start(wait=False)

    def _freeze(self):
        replica = self._writer
        replica.freeze()
        self._later(FROZEN, replica.thaw)

    def _cut_slack(self):
        self._bot.slack.set_outage(True)
        self._later(OUTAGE, lambda: self._bot.slack.set_outage(False))

    def _later(self, seconds, act):
        self._timers.append(Timer(seconds, act))
        self._timers[-1].start()
