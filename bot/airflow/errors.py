"""How a call to Airflow fails. Each message is fit for a user: the cause, then the next step."""


class AirflowError(Exception):
    """Airflow did not do it, and will not if it is asked again."""


class Denied(AirflowError):
    """The login failed, or the account lacks a permission."""


class NotFound(AirflowError):
    pass


class Conflict(AirflowError):
    pass


class Unavailable(AirflowError):
    """Nothing was done, but a later try may work: no connection, 429, 503 or a failed read."""


class Unsure(AirflowError):
    """A write got no clear answer, so it may have happened."""

    def __init__(self, message: str, *, in_flight: bool) -> None:
        super().__init__(message)
        self.in_flight = in_flight  # false when Airflow itself answered, so it is over


class TooMany(AirflowError):
    """A list is longer than the caller allows. Its rows were not all read."""

    def __init__(self, count: int) -> None:
        super().__init__(f"Airflow has {count:,} matches, too many to read. Narrow the request.")
        self.count = count
