"""The managed services are stand-ins that keep to each vendor's published exchange."""

import json
import os
import sys
from itertools import count
from urllib.parse import parse_qs

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from bot.airflow.errors import Denied
from tests.airflow.stand_in import SECRET_VARIABLE, Answer, reporting, server_at

MAJORS = ["2.10.5+vendor", "3.1.8+vendor"]
PASSWORD = {"type": "password", "username": "bot", "password_env": SECRET_VARIABLE}


class Gate:
    """Lets in only the newest credential that it gave out, and counts the writes that got in."""

    def __init__(self, version, refusal=401):
        self.inside = reporting(version, self.write)
        self.refusal = refusal
        self.numbers = count()
        self.valid = None
        self.writes = 0

    def issue(self):
        self.valid = f"credential-{next(self.numbers)}"
        return self.valid

    def write(self, _):
        self.writes += 1
        return Answer()

    def __call__(self, request):
        shown = request.headers.get("Authorization") or request.headers.get("Cookie")
        if self.valid and shown in {f"Bearer {self.valid}", f"session={self.valid}"}:
            return self.inside(request)
        return Answer(self.refusal)

    def check_renewal(self, airflow):
        airflow.set_paused("sales", True)
        self.valid = None
        airflow.set_paused("sales", False)
        airflow.set_paused("sales", True)
        assert (self.writes, self.valid) == (3, "credential-1")


@pytest.mark.parametrize("refusal", [401, 403])  # expired, and signed with a rotated secret
def test_an_expired_jwt_is_renewed_once_and_the_write_happens_once(stand_in, secret, refusal):
    gate = Gate("3.3.2", refusal)

    def answer(request):
        if request.path == "/auth/token" and request.json == {"username": "bot", "password": secret}:
            return Answer(201, {"access_token": gate.issue()})
        return gate.inside(request) if request.path.endswith("/version") else gate(request)

    gate.check_renewal(server_at(stand_in(answer).url, PASSWORD).connect())


@pytest.mark.parametrize("version", MAJORS)
def test_a_token_works_under_a_base_url_with_a_path(stand_in, secret, version):
    gate = Gate(version)
    gate.valid = secret
    astro = stand_in(gate)
    server_at(f"{astro.url}/d1a2b3/").connect().set_paused("sales", True)
    assert gate.writes == 1
    assert all(request.path.startswith("/d1a2b3/api/") for request in astro.requests)


@pytest.mark.parametrize("token", ["wrong-token", "wrong\ntoken", ""])
def test_a_bad_token_is_named_by_its_variable_alone(stand_in, monkeypatch, token):
    astro = stand_in(Gate("3.3.2", 403))
    monkeypatch.setenv(SECRET_VARIABLE, token)
    with pytest.raises(Denied, match=f"prod.*{SECRET_VARIABLE}") as raised:
        server_at(astro.url).connect()
    assert not token or token not in str(raised.value)


@pytest.fixture(scope="module")
def private_key():
    key = rsa.generate_private_key(65537, 2048)
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return key.private_bytes(*form).decode()


@pytest.fixture
def google_login(tmp_path, private_key):
    def login(token_url):
        key = {"type": "service_account", "client_email": "bot@example.com", "private_key": private_key}
        (tmp_path / "key.json").write_text(json.dumps(key | {"token_uri": token_url}))
        return {"type": "google", "credentials_file": tmp_path / "key.json"}

    return login


@pytest.mark.parametrize("version", MAJORS)
def test_composer_gets_a_cloud_platform_token_that_is_renewed(stand_in, google_login, version):
    gate = Gate(version)
    issued = []

    def token(request):
        claims = jwt.decode(parse_qs(request.body.decode())["assertion"][0], verify=False)
        issued.append(claims["scope"])
        return Answer(body={"access_token": gate.valid or gate.issue(), "expires_in": 3600})

    gate.check_renewal(server_at(stand_in(gate).url, google_login(stand_in(token).url)).connect())
    assert set(issued) == {"https://www.googleapis.com/auth/cloud-platform"}


def test_a_key_that_google_refuses_says_what_to_check(stand_in, google_login):
    google = stand_in(lambda _: Answer(400, {"error": "invalid_grant"}))
    with pytest.raises(Denied, match=r"prod: Google gave no token.*Google credentials"):
        server_at(stand_in(Gate("3.3.2")).url, google_login(google.url)).connect()


@pytest.fixture
def mwaa_login(monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "stand-in")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "stand-in")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
    return lambda url: {"type": "mwaa", "environment": "data", "region": "eu-west-1", "endpoint_url": url}


@pytest.mark.parametrize(
    ("version", "path", "cookie"),
    [(MAJORS[0], "/aws_mwaa/login", "session"), (MAJORS[1], "/pluginsv2/aws_mwaa/login", "_token")],
)
def test_mwaa_trades_a_web_login_token_for_a_session_that_is_renewed(
    stand_in, mwaa_login, version, path, cookie
):
    gate = Gate(version)
    aws = stand_in(lambda _: Answer(body={"WebToken": "web+token", "WebServerHostname": "127.0.0.1"}))

    def answer(request):
        if request.path == path and parse_qs(request.body.decode()) == {"token": ["web+token"]}:
            headers = {"Set-Cookie": f"{cookie}={gate.issue()}; Path=/; HttpOnly", "Location": "/home"}
            return Answer(302, headers=headers)
        return gate(request)

    gate.check_renewal(server_at(stand_in(answer).url, mwaa_login(aws.url)).connect())
    assert {(request.method, request.path) for request in aws.requests} == {("POST", "/webtoken/data")}


def test_a_refusal_by_aws_names_the_action(stand_in, mwaa_login):
    aws = stand_in(lambda _: Answer(403, headers={"x-amzn-ErrorType": "AccessDeniedException"}))
    with pytest.raises(Denied, match=r"AccessDeniedException.*airflow:CreateWebLoginToken"):
        server_at(stand_in(Gate("3.3.2")).url, mwaa_login(aws.url)).connect()


@pytest.mark.parametrize(("extra", "module"), [("google", "google.auth"), ("mwaa", "boto3")])
def test_a_missing_extra_is_named(stand_in, monkeypatch, google_login, mwaa_login, extra, module):
    url = stand_in(Gate("3.3.2")).url
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(Denied, match=rf'pip install "\.\[{extra}\]"'):
        server_at(url, {"google": google_login, "mwaa": mwaa_login}[extra](url)).connect()
