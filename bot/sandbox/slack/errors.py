"""Slack's way of saying no."""


class Rejected(Exception):
    """A request that Slack refuses, with Slack's error code and what exactly was wrong."""

    def __init__(self, error: str, detail: str = "", *, status: int = 200, retry_after: int = 0) -> None:
        super().__init__(f"{error}: {detail}" if detail else error)
        self.error = error
        self.detail = detail
        self.status = status
        self.retry_after = retry_after
