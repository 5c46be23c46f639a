"""CI jobs and people who are let in on the word of a real OpenID Connect provider."""

import base64
import json
import time
from urllib.parse import parse_qs, urlsplit

import pytest
from kit import make_wheel
from provider import base64url
from served import wait_until


def audience_of(served):
    return served.url.removeprefix("http://")


@pytest.fixture
def ci(tfget, served, provider):
    """A registry that trusts the jobs of one repository for `app`. `identity()` gives a token."""
    provider.add_client(audience_of(served), "secret", "http://127.0.0.1/unused")
    provider.add_user("job", "password", repository="acme/builds", ref="refs/tags/v1")
    claims = ["--claim", "repository=acme/builds", "--claim", "ref=refs/tags/*"]
    rule = ["release", "--issuer", provider.issuer, *claims, "--project", "app"]
    tfget("registry", "oidc", "add", served.folder, *rule)
    served.identity = lambda user="job", **more: provider.id_token(
        user, audience_of(served), **more
    )
    return served


def exchange(served, token):
    return served.post("/api/v1/identity", {"token": token})


@pytest.mark.usefixtures("storage")
def test_a_job_publishes_with_no_stored_secret(tfget, ci, reader, tmp_path):
    def publish(name, **options):
        env = {"TFGET_ID_TOKEN": ci.identity()}
        return reader(
            "publish", make_wheel(tmp_path, name), "--registry", ci.url, env=env, **options
        )

    assert "signed by registry" in publish("app").out
    assert "may not write to other" in publish("other", code=6).err
    assert not (reader.folder / "home/keys").exists()
    tfget.install("app", *ci.reader, "--require-signed")
    entries = tfget("registry", "audit", ci.folder, "--json").json["entries"]
    assert [each["actor"] for each in entries if each["action"] == "publish"] == ["ci:release"]
    tokens = tfget("registry", "token", "list", ci.folder, "--json").json["tokens"]
    assert {each["status"] for each in tokens if each["name"] == "ci:release"} == {"revoked"}


def test_tfget_asks_github_actions_for_the_identity(ci, reader, serve, tmp_path):
    """The runner's endpoint is a stand-in, which hands out the real provider's tokens."""
    runner = serve(tmp_path)

    def answer(asked):
        assert asked.headers["Authorization"].split()[1] == "for-the-runner"
        assert parse_qs(urlsplit(asked.path).query)["audience"] == [audience_of(ci)]
        return asked.answer(200, json.dumps({"value": ci.identity()}).encode())

    runner.intercept = answer
    env = {"GITHUB_ACTIONS": "true", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "for-the-runner"}
    env["ACTIONS_ID_TOKEN_REQUEST_URL"] = f"{runner.url}/token?api-version=2"
    done = reader("publish", make_wheel(tmp_path, "app"), "--registry", ci.url, "-v", env=env)
    assert "for-the-runner" not in done.text and "eyJ" not in done.text


def test_only_a_sound_token_with_the_right_claims_is_exchanged(tfget, ci, provider):
    provider.add_user("fork", "password", repository="evil/builds", ref="refs/tags/v1")
    provider.add_user("branch", "password", repository="acme/builds", ref="refs/heads/x")
    provider.add_client("elsewhere", "secret", "http://127.0.0.1/unused")
    header, payload, signature = ci.identity("fork").split(".")
    claims = json.loads(base64.urlsafe_b64decode(payload + "==")) | {"repository": "acme/builds"}
    changed = base64url(json.dumps(claims).encode())
    unsigned = base64url(b'{"alg":"none"}')
    for token, cause in [
        (ci.identity("fork"), "evil/builds"),
        (ci.identity("branch"), "refs/heads/x"),
        (provider.id_token("job", "elsewhere"), "elsewhere"),
        (ci.identity(issuer=provider.add_issuer()), "no rule for the issuer"),
        (f"{header}.{changed}.{signature}", "sign"),
        (f"{unsigned}.{changed}.", "RS256"),
        ("garbage", "token"),
    ]:
        answer = exchange(ci, token)
        assert answer.status in (400, 401, 403) and cause in answer.text, answer.text
        assert "acme/builds" not in answer.text or cause != "evil/builds"

    identity = ci.identity()
    token = exchange(ci, identity).json["token"]
    assert "only once" in exchange(ci, identity).text
    assert ci.get("/api/v1/whoami", token=token).json["projects"] == ["app"]
    assert ci.get("/api/v1/hosts", token=token).status == 403
    tfget("registry", "oidc", "remove", ci.folder, "release")
    assert ci.get("/api/v1/whoami", token=token).status == 401
    assert identity not in ci.log_path.read_text()


def test_twine_takes_the_exchanged_token_and_an_elliptic_key_is_read(tfget, ci, provider, tmp_path):
    issuer = provider.add_issuer("ES256")
    rule = ["curve", "--issuer", issuer, "--claim", "repository=acme/*"]
    tfget("registry", "oidc", "add", ci.folder, *rule)
    assert ci.get("/_/oidc/audience").json == {"audience": audience_of(ci)}
    token = ci.post("/_/oidc/mint-token", {"token": ci.identity(issuer=issuer)}).json["token"]
    assert ci.twine(make_wheel(tmp_path, "app"), token=token).returncode == 0


def test_a_new_key_of_the_issuer_is_fetched(ci, provider):
    assert exchange(ci, ci.identity()).status == 200
    provider.rotate_key()
    wait_until(lambda: time.sleep(0.5) or exchange(ci, ci.identity()).status == 200, "the new key")


def test_a_rule_that_admits_everyone_or_is_misspelt_is_refused(tfget, served):
    adding = ["registry", "oidc", "add", served.folder, "all", "--issuer"]
    assert "every job" in tfget(*adding, "https://ci.example", "--claim", "sub=*", code=2).err
    assert "--claim" in tfget(*adding, "https://ci.example", "--claim", "sub", code=2).err
    assert "https" in tfget(*adding, "ci.example", "--claim", "sub=x", code=2).err
    assert tfget("registry", "oidc", "list", served.folder, "--json").json["jobs"] == []


@pytest.mark.usefixtures("storage")
def test_people_sign_in_and_their_groups_give_their_scope(tfget, start_registry, provider, browser):
    served = start_registry("--private", env={"TFGET_OIDC_SECRET": "secret"})
    provider.add_client("tfget", "secret", f"{served.url}/login/callback")
    for name, groups in {"ada": ["ml", "ops"], "bo": ["ml"], "cy": ["sales"]}.items():
        provider.add_user(name, "password", groups)
    rule = ["--issuer", provider.issuer, "--client-id", "tfget"]
    tfget(
        "registry",
        "oidc",
        "login",
        served.folder,
        *rule,
        "--group",
        "ml=read",
        "--group",
        "ops=admin",
    )

    def signed_in(user, path):
        page = browser.new_context().new_page()
        page.goto(served.url + path)
        provider.sign_in(page, user)
        return page

    ada = signed_in("ada", "/admin")
    assert ada.url == f"{served.url}/admin" and "login:ada@example.org" in ada.inner_text("main")
    bo = signed_in("bo", "/fleet")
    assert bo.inner_text("h1") == "Fleet" and bo.goto(f"{served.url}/admin").status == 403
    assert "in no group" in signed_in("cy", "/").inner_text("main")

    cookie = "; ".join(
        f"{c['name']}={c['value']}" for c in ada.context.cookies() if "tfget" in c["name"]
    )
    assert served.post("/api/v1/hosts", {"hosts": []}, Cookie=cookie).status == 401
    ada.goto(f"{served.url}/account")
    ada.get_by_role("button", name="Sign out").click()
    assert "not signed in" in ada.inner_text("main")
    assert served.get("/admin", Cookie=cookie).status in (302, 401)
    assert served.get("/login/callback?state=x&code=y").status == 400
