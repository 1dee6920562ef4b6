"""Making one call: the login, the retries and the meaning of a failure."""
