"""Tokens, private registries, and joining a team."""

import base64
import json
import shlex
import time

import pytest
from kit import Tfget, make_wheel
from served import wait_until


def newcomer(tmp_path, name):
    (tmp_path / name).mkdir()
    return Tfget(tmp_path / name)


def invitation(served, name, *options):
    return shlex.split(served.tfget("registry", "invite", served.folder, name, *options).out)[1:]


def all_bytes(*folders):
    return b"".join(
        path.read_bytes() for each in folders for path in each.rglob("*") if path.is_file()
    )


@pytest.mark.usefixtures("storage")
def test_each_write_takes_a_live_token_with_its_scope(served, tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    untold = tfget("publish", wheel, *served.reader, "--key", served.key, code=6)
    assert "needs a token" in untold.err
    narrow = served.new_token("narrow", "publish", "--project", "Other_Thing", "--project", "more")
    for token, words in [
        ("tfget_" + "0" * 40, "not one of this registry's"),
        (served.new_token("reader", "read"), "has the scope read, and this request needs publish"),
        (narrow, "may not write to demo: it is for more, other-thing"),
    ]:
        assert words in served.publish(wheel, token=token, code=6).text
    served.publish(make_wheel(tmp_path, "other-thing"), token=narrow)
    digest = served.publish(wheel).json["sha256"]
    assert "may not write" in served.yank(digest, "--reason", "no", token=narrow, code=6).err

    assert served.get("/api/v1/audit", token=served.token).status == 403
    admin = served.new_token("admin", "admin")
    assert served.get("/api/v1/audit?limit=1", token=admin).json["entries"][0]["subject"] == "admin"
    other_site = served.get("/api/v1/audit", token=admin, Sec_Fetch_Site="cross-site")
    assert other_site.status == 403


@pytest.mark.usefixtures("storage")
def test_tokens_expire_and_are_revoked_while_it_runs(served, tfget):
    def status(token):
        return served.get("/api/v1/whoami", token=token).status

    brief = served.new_token("brief", "publish", "--expires", "2s")
    tokens = [served.new_token(name, "publish") for name in ["a", "a", "b", "b", "c", "d"]]
    assert [status(token) for token in tokens] == [200] * 6
    assert tfget("registry", "token", "revoke", served.folder, "a").out == "revoked 2 tokens\n"
    tfget("registry", "token", "revoke", served.folder, tokens[2])
    listed = tfget("registry", "token", "list", served.folder, "--json").json["tokens"]
    tfget(
        "registry",
        "token",
        "revoke",
        served.folder,
        next(t["id"] for t in listed if t["name"] == "c"),
    )
    admin = served.new_token("admin", "admin")
    assert served.request("DELETE", "/api/v1/tokens/d", token=admin).json == {"revoked": 1}
    assert [status(token) for token in tokens] == [401, 401, 401, 200, 401, 401]
    assert served.request("DELETE", f"/api/v1/tokens/{tokens[3]}", token=admin).status == 200
    assert status(tokens[3]) == 401
    assert tokens[3] not in served.get("/api/v1/audit", token=admin).text
    wait_until(lambda: status(brief) == 401, "the expiry")
    assert "expired" in served.get("/api/v1/whoami", token=brief).text
    tfget("registry", "token", "revoke", served.folder, "a", code=2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a b", "--scope", "read"], "letters, digits"),
        (["a", "--scope", "write"], "read, publish or admin"),
        (["a", "--scope", "read", "--project", "x"], "every token can read the whole"),
        (["a", "--scope", "read", "--expires", "2001-01-01"], "already passed"),
        (["a", "--scope", "read", "--expires", "soon"], "takes a time"),
    ],
)
def test_a_token_that_makes_no_sense_is_refused(tfget, arguments, words):
    tfget("registry", "init", "served")
    assert words in tfget("registry", "token", "new", "served", *arguments, code=2).err


@pytest.mark.usefixtures("storage")
def test_a_private_registry_shows_nothing_without_a_token(start_registry, tfget, tmp_path):
    served = start_registry("--private")
    digest = served.publish(make_wheel(tmp_path, "demo")).json["sha256"]
    served.stop()
    served.options = ()
    served.start()
    token = served.new_token("reader", "read")
    basic = "Basic " + base64.b64encode(f"anyone:{token}".encode()).decode()
    paths = ["/", "/root.json", "/metadata/timestamp.json", f"/blobs/sha256/{digest}", "/metrics"]
    for path in [*paths, "/simple/demo/", "/api/v1/search", "/projects/demo"]:
        allowed = served.get(path, Authorization=basic)
        assert allowed.status == 200 and allowed.headers["Cache-Control"].startswith("private"), (
            path
        )
        refused = served.get(path)
        assert refused.status == 401 and "Basic" in refused.headers["WWW-Authenticate"], path
    assert served.get("/simple/absent/").status == 401
    assert served.get("/healthz").status == 200

    assert "--token" in tfget.install("demo", *served.reader, code=6).err
    tfget.install("demo", *served.reader, env={"TFGET_TOKEN": token})
    refusals = [
        tfget.install("demo==9", *served.reader, "--token", token, code=3),
        tfget.install("demo", "--tokn", token, "--json", code=2),
    ]
    served.stop()
    stored = all_bytes(
        tmp_path / "served.state", tmp_path / "env", tmp_path / "home", served.folder
    )
    shown = "".join(each.text for each in refusals) + served.log_path.read_text()
    assert token.encode() not in stored and token not in shown

    served.start("--public")
    assert served.get("/root.json").status == 200


def test_a_token_goes_to_one_server_only(served, serve, tfget, tmp_path):
    tfget("source", "add", "first", served.url, "--root", served.root)
    tfget("registry", "init", "other")
    other = serve(tmp_path / "other")
    tfget("source", "add", "second", other.url, "--root", "other/root.json")
    tfget("search", env={"TFGET_TOKEN": served.token})
    assert other.requests and not any("authorization" in headers for _, headers in other.requests)


@pytest.mark.usefixtures("storage")
def test_joining_is_one_command_and_works_once(start_registry, tfget, tmp_path):
    served = start_registry("--private")
    line = invitation(served, "alice")
    alice, mallory = newcomer(tmp_path, "alice"), newcomer(tmp_path, "mallory")
    wrong_root = alice(*line[:-1], "sha256:" + "0" * 64, code=4)
    assert "has not been used up" in wrong_root.err
    assert not (alice.folder / "home/settings.toml").exists()

    joined = alice(*line)
    assert "tfget_" not in joined.text + alice("source", "list", "--json").out
    assert (alice.folder / "home/settings.toml").stat().st_mode & 0o777 == 0o600
    assert alice("publish", make_wheel(tmp_path, "demo"), "--json").json["publisher"] == "alice"
    assert "signed by alice" in alice.install("demo").out
    alice("verify", "--env", "env")
    again = mallory(*line, code=6)
    assert "works only once" in again.err and line[2] not in again.text

    entries = tfget("registry", "audit", served.folder, "--json").json["entries"][-3:]
    actions = [(each["actor"], each["action"]) for each in entries]
    assert actions == [("alice", "enrol"), ("alice", "join"), ("alice", "publish")]
    # A lost token is replaced by another invitation; a name is never given to another key.
    assert "another key" in mallory(*invitation(served, "alice"), code=2).err
    alice(*invitation(served, "alice"))
    assert len(alice("source", "list", "--json").json["sources"]) == 1


def test_a_member_joins_again_after_a_rotation_but_not_another_registry(
    start_registry, tfget, tmp_path
):
    served, alice = start_registry("--private"), newcomer(tmp_path, "alice")
    first = invitation(served, "alice")
    alice(*first)
    tfget("registry", "token", "revoke", served.folder, "alice")
    tfget("registry", "root", "rotate", served.folder, "--online-keys")
    second = invitation(served, "alice")
    assert first[-1] != second[-1]
    alice(*second)
    assert len(alice("source", "list", "--json").json["sources"]) == 1

    settings = alice.folder / "home/settings.toml"
    settings.write_text(settings.read_text().replace(second[-1], "sha256:" + "0" * 64))
    third = invitation(served, "alice")
    assert "pinned to another root" in alice(*third, code=2).err
    alice(*third, "--name", "other")


@pytest.mark.usefixtures("storage")
def test_an_invitation_can_be_for_reading_expire_and_be_revoked(served, tfget, tmp_path):
    bob = newcomer(tmp_path, "bob")
    brief = invitation(served, "brief", "--expires", "1s")
    withdrawn = invitation(served, "withdrawn")
    tfget("registry", "token", "revoke", served.folder, "withdrawn")
    assert "no such invitation" in bob(*withdrawn, code=6).err
    time.sleep(1)
    assert "expired" in bob(*brief, code=6).err

    assert bob(*invitation(served, "bob@x", "--scope", "read"), "--json").json["scope"] == "read"
    assert "scope read" in bob("publish", make_wheel(tmp_path, "demo"), code=6).text
    enrolled = json.dumps(tfget("registry", "publisher", "list", served.folder, "--json").json)
    assert "bob" not in enrolled


@pytest.mark.usefixtures("storage")
def test_a_private_registry_without_its_state_is_not_served_as_a_public_copy(start_registry, tfget):
    tfget.init("served", "--private")
    (tfget.folder / "served.state").rename(tfget.folder / "vault")
    refused = tfget("registry", "serve", "served", "--listen", "127.0.0.1:0", code=2)
    assert "is a private registry" in refused.err

    served = start_registry("--state", "vault")
    assert served.get("/root.json").status == 401
    served.stop()
    served.start("--public")
    assert served.get("/root.json").status == 200
    served.stop()
    served.start("--state", "vault", "--public")
    assert not (served.folder / ".private").exists()
