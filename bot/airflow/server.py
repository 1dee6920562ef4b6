"""One configured Airflow, whose version is found when it is first used."""

import threading
import time
from collections.abc import Callable

from bot.airflow.api import Airflow
from bot.airflow.errors import AirflowError, Denied, NotFound
from bot.airflow.http import endpoints
from bot.airflow.http.client import Client
from bot.airflow.http.faults import NoSuchApi, Rejected
from bot.airflow.http.logins import Login
from bot.airflow.http.transport import OnCall, Transport
from bot.airflow.rest import RestAirflow
from bot.airflow.v1 import AirflowV1
from bot.airflow.v2 import AirflowV2
from bot.airflow.versions import version_of
from bot.config.settings import AirflowEntry

TRUSTED_SECONDS = 60  # a rolling upgrade fails no call, so the version is also asked for by age

_DIALECTS: dict[str, type[RestAirflow]] = {"v2": AirflowV2, "v1": AirflowV1}


class Server:
    """Makes no call until `connect`. Any number of threads may share it, and the Airflow that it gives."""

    def __init__(
        self,
        name: str,
        entry: AirflowEntry,
        on_call: OnCall | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name = name
        self.entry = entry
        self.on_call = on_call
        self._clock = clock
        self._lock = threading.Lock()
        self._clients: dict[str, Client] = {}
        self._airflow: Airflow | None = None
        self._trusted_until: float | None = None
        self._failure: AirflowError | None = None

    def connect(self) -> Airflow:
        """Call it for each piece of work: it is free, except after a failure and once a minute."""
        earlier = self._failure
        with self._lock:
            if self._airflow and self._trusted_until and self._clock() < self._trusted_until:
                return self._airflow
            if self._failure and self._failure is not earlier:
                raise self._failure  # it failed while this thread waited; a queue of timeouts helps no one
            try:
                self._airflow = self._detect()
            except AirflowError as error:
                self._failure = error
                raise
            self._failure = None
            self._trusted_until = self._clock() + TRUSTED_SECONDS
            return self._airflow

    def _detect(self) -> Airflow:
        if not self._clients:
            transport = Transport(self.entry, self._report)
            for rest in _DIALECTS:
                self._clients[rest] = Client(Login(self.name, self.entry, transport, rest), self._doubt)
        denied = None
        for rest, client in list(self._clients.items()):
            try:
                reported = client.call(endpoints.VERSION).get("version")
            except Denied as error:
                denied = error  # the other major logs in differently
            except (NoSuchApi, NotFound, Rejected):
                continue
            else:
                version = version_of(self.name, str(reported))
                self._clients = {rest: client} | self._clients  # asked first next time
                if self._airflow and self._airflow.abilities == version.abilities:
                    return self._airflow
                return _DIALECTS[version.rest](self._clients[version.rest], self.entry, version)
        raise denied or NoSuchApi(
            f"No Airflow API answers for {self.name} at {self.entry.url}. "
            "Set its url to the address of Airflow's home page, without /home or /api."
        )

    def _doubt(self) -> None:
        self._trusted_until = None

    def _report(self, method: str, status: int, seconds: float) -> None:
        if self.on_call:
            self.on_call(method, status, seconds)
