"""The adapters say whose a token is, and in doubt no one's."""

import time
from types import SimpleNamespace

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from exportgate import ALL, Account, SetupError
from exportgate.hosts import AccountsFile, Hosted, Jwt, Who, WhoAmI
from tests.support.host import Clock
from tests.support.outside import answering
from tests.support.site import ok, refused

pytestmark = pytest.mark.backends("sqlite")

NO_ONE, DOWN = (401, "unauthenticated"), (503, "identity_unavailable")


@pytest.fixture
def whose(deploy, people):
    """With this login, a function from a token to its account's id or to the refusal."""

    def start(login, find=lambda id_, tenant: Account(id_, "Sample", tenant=tenant)):
        site = deploy(
            people(), host=Hosted(login=login, find=find, rows=lambda *_: ALL, roles=lambda _: [])
        )

        def ask(token):
            answer = site.user(token).get("/export-account")
            return (
                answer.json()["id"]
                if answer.is_success
                else (answer.status_code, answer.json()["code"])
            )

        return ask

    return start


def test_who_am_i_goes_by_the_body_follows_no_redirect_and_keeps_no_cookie(whose):
    good, seen = {"code": 200, "user": {"id": 7}}, []
    cases = {
        "good": ((200, good, ("Set-Cookie", "session=seven")), "7"),
        "refused-in-the-body": ((200, good | {"code": 401}), NO_ONE),
        "own-code": ((200, {"code": 1002}), NO_ONE),
        "refused": ((401, good), NO_ONE),
        "redirected": ((302, good, ("Location", "/login")), NO_ONE),
        "moved": ((307, b"", ("Location", "/me/")), DOWN),
        "another-ok": ((200, good | {"code": 0}), DOWN),
        "fault-in-the-body": ((200, good | {"code": 500}), DOWN),
        "fault": ((502, good), DOWN),
        "a-page": ((200, b"<html>"), DOWN),
        "no-status": ((200, {"user": {"id": 7}}), DOWN),
        "no-id": ((200, {"code": 200, "user": {"id": True}}), DOWN),
    }
    with answering(lambda request: seen.append(request) or cases[request.token][0]) as url:
        ask = whose(WhoAmI(f"{url}/me", id="user.id", status="code"))
        assert {token: ask(token) for token in cases} == {
            token: case[1] for token, case in cases.items()
        }
        assert ask("good; other=cookie") == NO_ONE
        assert whose(WhoAmI(f"{url}/me", id="user.id", tenant="user.tenant"))("good") == NO_ONE
    assert {(request.path, request.headers["Cookie"]) for request in seen} == {("/me", None)}
    assert ask("good") == DOWN


def test_a_jwt_needs_the_issuers_key_this_audience_and_an_expiry(whose):
    key, other = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    published = {
        "keys": [jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "one"}]
    }

    def token(key=key, algorithm="ES256", kid="one", **changes):
        claims = {
            "iss": url,
            "aud": "exports",
            "sub": "ann",
            "org": "a",
            "exp": time.time() + 600,
        } | changes
        return jwt.encode(
            {name: value for name, value in claims.items() if value}, key, algorithm, {"kid": kid}
        )

    def issuer(request):
        return 200, published if request.path == "/keys" else {
            "issuer": url,
            "jwks_uri": f"{url}/keys",
        }

    with answering(issuer) as url:
        ask = whose(Jwt(url, audience="exports", tenant="org"))
        assert (
            ask(token())
            == whose(Jwt(url, audience="exports", jwks_url=f"{url}/keys"))(token())
            == "ann"
        )
        wrong = [
            token(other),
            token(kid="two"),
            token("s" * 32, "HS256"),
            token(None, "none"),
            "no.jwt.here",
        ]
        wrong += [token(aud="mail"), token(iss="elsewhere"), token(exp=time.time() - 60)]
        wrong += [token(**{claim: None}) for claim in ("exp", "aud", "sub", "org")]
        assert [ask(one) for one in wrong] == [NO_ONE] * len(wrong)
    assert whose(Jwt(url, audience="exports"))(token()) == DOWN
    with pytest.raises(SetupError, match="public-key"):
        Jwt(url, audience="exports", algorithms=["HS256"])


@pytest.fixture
def issuer():
    """An issuer with one key, which has no id. Its firewall refuses Python's own user agents."""
    key = ec.generate_private_key(ec.SECP256R1())
    keys = [jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True)]

    def answer(request):
        if request.headers["User-Agent"].lower().startswith("python"):
            return 403, {}
        if request.path == "/keys":
            return 200, {"keys": keys}
        return 200, {"issuer": url, "jwks_uri": f"{url}/keys"}

    def token(header=None, key=key, **more):
        claims = {"iss": url, "aud": "exports", "sub": "ann", "exp": time.time() + 600}
        return jwt.encode(claims | more, key, "ES256", header)

    with answering(answer) as url:
        yield SimpleNamespace(url=url, keys=keys, token=token)


def test_a_lone_key_needs_no_id(whose, issuer):
    ask = whose(Jwt(issuer.url, audience="exports"))
    assert ask(issuer.token()) == ask(issuer.token({"kid": "any"})) == "ann"
    assert ask(issuer.token(key=ec.generate_private_key(ec.SECP256R1()))) == NO_ONE
    Jwt(issuer.url, audience="exports").check()
    issuer.keys.append(issuer.keys[0])
    with pytest.raises(SetupError, match="no `kid`"):
        Jwt(issuer.url, audience="exports").check()


def test_only_an_access_token_logs_in(whose, issuer):
    token = issuer.token
    access = [
        token({"typ": "application/at+JWT"}, nonce="n"),
        token(typ="Bearer", nonce="n"),
        token(token_use="access"),
        token(scp=["exports"], nonce="n"),
    ]
    identifying = [
        token(nonce="n"),
        token(at_hash="h", scope="openid"),
        token(c_hash="h"),
        token(typ="ID"),
        token(token_use="id"),
        token({"typ": "id_token+jwt"}),
    ]
    others = [
        token(events={"http://schemas.openid.net/event/backchannel-logout": {}}),
        token({"typ": "logout+jwt"}),
        token({"typ": "secevent+jwt"}),
        token(typ="Refresh", scope="exports"),
    ]
    ask = whose(Jwt(issuer.url, audience="exports"))
    assert {ask(one) for one in access} == {"ann"}
    assert {ask(one) for one in identifying + others} == {NO_ONE}
    ask = whose(Jwt(issuer.url, audience="exports", allow_id_tokens=True))
    assert {ask(one) for one in access + identifying} == {"ann"}
    assert {ask(one) for one in others} == {NO_ONE}


def test_a_required_scope_keeps_out_a_token_that_names_no_kind(whose, issuer):
    token = issuer.token
    ask = whose(Jwt(issuer.url, audience="exports", scope="exports"))
    assert ask(token(scope="openid exports")) == ask(token(scp=["exports"])) == "ann"
    assert ask(token()) == ask(token(scope="exports:none")) == NO_ONE
    with pytest.raises(SetupError, match="one scope"):
        Jwt(issuer.url, audience="exports", scope=["exports"])


def test_any_callable_is_a_login(whose):
    ask = whose({"number": 0, "pair": Who("7", "a"), "flag": True}.get)
    assert [ask(token) for token in ("number", "pair", "flag", "other")] == ["0", "7", DOWN, NO_ONE]
    assert (
        whose(lambda _: Who("7", "a"), find=lambda id_, _: Account(id_, "Sample", tenant="b"))(
            "any"
        )
        == DOWN
    )


def test_an_accounts_file_logs_in_scopes_and_names_its_mistakes(deploy, people, tmp_path):
    def log_in(password):
        return site.user(None).post("/login", {"username": "ann", "password": password})

    def write(more):
        path.write_bytes(
            f'\ufeff[ann]\r\npassword = "密码-sample"\r\nsuper_admin = true\r\n{more}'.encode()
        )

    accounts = AccountsFile(path := tmp_path / "accounts.toml", clock := Clock())
    write("")
    site = deploy(people(), host=accounts, routers=[accounts.router])
    ann = site.user(ok(log_in("密码-sample"))["access_token"])
    assert ann.column("people") == []
    write("scope.people = { dept = [10, 20], self = [2, 3, 5] }")
    assert ann.column("people") == ["2", "3"]
    for mistake, message in [
        ('scope.poeple = "all"', "not a scene"),
        ("scope.people = { region = [1] }", "scoped by dept, self, not by 'region'"),
        ('scope.people = "All"', "ann.scope.people"),
        ("role = []", "ann.role"),
        ("name = “Ann”", "line 4"),
    ]:
        write(mistake)
        with pytest.raises(SetupError, match=message):
            accounts.check()
        with pytest.raises(SetupError, match=message):
            deploy(people(), host=accounts)
    write("")
    assert [log_in("guess").status_code for _ in range(21)] == [401] * 20 + [429]
    clock.advance(hours=8)
    refused(ann.get("/export-account"), *NO_ONE)
    ann = site.user(ok(log_in("密码-sample"))["access_token"])
    assert ann.post("/logout").status_code == 204
    refused(ann.get("/export-account"), *NO_ONE)
