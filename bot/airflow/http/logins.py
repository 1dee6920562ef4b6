"""The four ways to log in. Each gives the headers that prove who the bot is."""

from base64 import b64encode
from dataclasses import dataclass
from functools import partial

from bot.airflow.errors import Denied, Unavailable
from bot.airflow.http.faults import redirected
from bot.airflow.http.transport import Reply, Transport
from bot.config.settings import (
    AirflowEntry,
    ConfigError,
    GoogleLogin,
    MwaaLogin,
    PasswordLogin,
    TokenLogin,
    secret,
)

Headers = dict[str, str]

_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_MWAA_LOGIN = {"v1": ("/aws_mwaa/login", "session"), "v2": ("/pluginsv2/aws_mwaa/login", "_token")}


@dataclass(frozen=True)
class Login:
    name: str
    entry: AirflowEntry
    transport: Transport
    rest: str

    @property
    def guards_version(self) -> bool:
        """Airflow tells anyone its version, but a managed service lets no one through without a login."""
        return not isinstance(self.entry.auth, PasswordLogin)

    def headers(self) -> Headers:
        """Logs in afresh."""
        match self.entry.auth:
            case PasswordLogin() as auth:
                return self._password(auth)
            case TokenLogin() as auth:
                return self._bearer(self._secret(auth.token_env))
            case GoogleLogin() as auth:
                return self._google(auth)
            case MwaaLogin() as auth:
                return self._mwaa(auth)

    def refused(self, cause: str = "") -> Denied:
        match self.entry.auth:
            case PasswordLogin() as auth:
                check = f'the user name "{auth.username}" and the password in {auth.password_env}'
                if self.rest == "v1":
                    check += ", and that Airflow's [api] auth_backends includes basic_auth"
            case TokenLogin() as auth:
                check = f"that the token in {auth.token_env} is right and has not expired"
            case GoogleLogin():
                check = "the bot's Google credentials, and that they have the Composer User role"
            case MwaaLogin() as auth:
                check = (
                    "the bot's AWS credentials and region, and that they allow "
                    f'airflow:CreateWebLoginToken on "{auth.environment}"'
                )
        return Denied(f"The bot could not log in to {self.name}{cause and ': '}{cause}. Check {check}.")

    def _password(self, auth: PasswordLogin) -> Headers:
        password = self._secret(auth.password_env)
        if self.rest == "v1":
            return {"Authorization": "Basic " + b64encode(f"{auth.username}:{password}".encode()).decode()}
        body = {"username": auth.username, "password": password}
        reply = self.transport.send("POST", "/auth/token", {}, body=body)
        if reply.location:
            raise redirected(self.name, reply)
        return self._bearer(self._granted(reply, (reply.json or {}).get("access_token")))

    def _google(self, auth: GoogleLogin) -> Headers:
        try:
            import google.auth
            from google.auth.exceptions import GoogleAuthError, TransportError
            from google.auth.transport.requests import Request
            from google.oauth2.service_account import Credentials
        except ImportError:
            raise self._not_installed("google") from None
        try:
            if auth.credentials_file:
                load = Credentials.from_service_account_file
                credentials = load(auth.credentials_file, scopes=_GOOGLE_SCOPES)  # type: ignore[no-untyped-call]
            else:
                credentials, _ = google.auth.default(scopes=_GOOGLE_SCOPES)
            credentials.refresh(partial(Request(), timeout=self.entry.timeout))
        except TransportError:
            raise self._unreachable("Google") from None
        except (OSError, ValueError):
            raise self.refused("its credentials are not a readable service account key") from None
        except GoogleAuthError as error:
            if error.retryable:
                raise self._unreachable("Google") from None
            raise self.refused(f"Google gave no token ({type(error).__name__})") from None
        return self._bearer(credentials.token)

    def _mwaa(self, auth: MwaaLogin) -> Headers:
        try:
            import boto3
            from botocore import exceptions
            from botocore.config import Config
        except ImportError:
            raise self._not_installed("mwaa") from None
        settings = Config(
            connect_timeout=min(3, self.entry.timeout),
            read_timeout=self.entry.timeout,
            retries={"total_max_attempts": 1},
            inject_host_prefix=auth.endpoint_url is None,
        )
        try:
            aws = boto3.Session().client("mwaa", auth.region, endpoint_url=auth.endpoint_url, config=settings)
            token = aws.create_web_login_token(Name=auth.environment)["WebToken"]
        except (exceptions.ConnectionError, exceptions.HTTPClientError):
            raise self._unreachable("AWS") from None
        except exceptions.ClientError as error:
            if _is_busy(error.response["ResponseMetadata"]["HTTPStatusCode"]):
                raise self._unreachable("AWS") from None
            raise self.refused(f"AWS answered {error.response['Error']['Code']}") from None
        except exceptions.BotoCoreError as error:
            raise self.refused(f"boto3 raised {type(error).__name__}") from None
        path, cookie = _MWAA_LOGIN[self.rest]
        reply = self.transport.send("POST", path, {}, form={"token": token})
        session = self._granted(reply, reply.cookies.get(cookie))
        return {"Cookie": f"{cookie}={session}"} if self.rest == "v1" else self._bearer(session)

    def _granted(self, reply: Reply, credential: str | None) -> str:
        if _is_busy(reply.status):
            raise Unavailable(
                f"{self.name} cannot log the bot in just now: it answered HTTP {reply.status}. "
                "Try again in a minute."
            )
        if reply.status >= 400 or not credential:
            raise self.refused(f"it answered HTTP {reply.status}")
        return credential

    def _bearer(self, token: str) -> Headers:
        # The HTTP library's own error about a bad header would quote it.
        if not (token.isascii() and token.isprintable()):
            raise self.refused("the token holds a line break or a character that is not ASCII")
        return {"Authorization": f"Bearer {token}"}

    def _secret(self, variable: str) -> str:
        try:
            return secret(variable)
        except ConfigError as error:
            raise Denied(f"The bot cannot log in to {self.name}. {error}") from None

    def _unreachable(self, vendor: str) -> Unavailable:
        return Unavailable(
            f"The bot could not log in to {self.name}: {vendor} did not answer. Try again in a minute."
        )

    def _not_installed(self, extra: str) -> Denied:
        return Denied(
            f"The {extra} login of {self.name} needs a library that is not installed. "
            f'In the bot\'s source folder, run pip install ".[{extra}]".'
        )


def _is_busy(status: int) -> bool:
    return status == 429 or status >= 500
