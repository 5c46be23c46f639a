"""A token goes to the one server that it is for, and into no child, record or message."""

import base64
import json
import shutil
import threading
from pathlib import Path

import pytest
from kit import PYTHON, Index, make_wheel
from sdists import add_sdist

TOKEN = "tfget_" + "ab" * 20


def logins(server):
    sent = [
        headers["authorization"] for _, headers in server.requests if "authorization" in headers
    ]
    return {base64.b64decode(each.split()[1]).decode() for each in sent}


def text_under(*folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return "".join(path.read_text(errors="replace") for path in files)


@pytest.fixture
def community(tfget, serve, tmp_path):
    """A public registry on a plain web server, which holds `common`."""
    tfget("publish", make_wheel(tmp_path, "common"), "--registry", "community")
    server = serve(tmp_path / "community")
    server.reader = ["--registry", server.url, "--root", "community/root.json"]
    server.add = lambda **more: tfget("source", "add", "community", *server.reader[1:], **more)
    return server


@pytest.fixture
def team(start_registry, tmp_path):
    """A private registry, which holds `demo`."""
    served = start_registry("--private")
    served.sha256 = served.publish(make_wheel(tmp_path, "demo")).json["sha256"]
    served.env = {"TFGET_TOKEN": served.token}
    return served


@pytest.mark.slow
def test_with_several_servers_the_user_says_which(tfget, community, team, tmp_path):
    community.add()
    stale = team.new_token("stale", "read")
    tfget("source", "add", "team", team.url, "--root", team.root, "--token", stale)
    tfget("resolve", "demo", env=team.env)

    tfget("registry", "token", "revoke", team.folder, "stale")
    wheel = make_wheel(tmp_path, "demo", "2.0")
    for command in [
        ["resolve", "demo"],
        ["lock", "demo"],
        ["request", "demo==9"],
        ["mirror", "sync", "mirror", "demo"],
        ["index-url", "--with-token"],
        ["publish", wheel, "--key", team.key],
        ["yank", team.sha256, "--reason", "old"],
    ]:
        refusal = tfget(*command, env=team.env, code=2).err
        assert "--registry" in refusal and team.url in refusal, command
        tfget(*command, "--registry", "team", env=team.env)
    assert community.requests and not logins(community)


def test_adding_a_source_does_not_hand_it_anothers_token(tfget, community, team):
    tfget("source", "add", "team", team.url, "--root", team.root, env=team.env)
    community.add(env=team.env)
    tfget.install("demo", "common")
    assert not logins(community)


def test_a_server_in_the_receipts_counts(tfget, community, team):
    tfget.install("demo", *team.reader, env=team.env)
    verify = ["verify", "--env", "env", "--no-smoke"]
    team.yank(team.sha256, "--reason", "it is wrong")
    assert "it is wrong" in tfget(*verify, env=team.env, code=1).text

    community.add()
    tfget.install("common", env=team.env)
    assert "it is wrong" in tfget(*verify, "--registry", team.url, env=team.env, code=1).text
    assert not logins(community)


def test_a_lock_does_not_attract_the_token(tfget, community, team):
    tfget("lock", "common", *community.reader)
    tfget.install("-r", "pylock.toml", "--report", env=team.env)
    tfget("verify", "--env", "env", env=team.env)
    assert not logins(community)

    tfget("lock", "demo", *team.reader, "-o", "pylock.team.toml", env=team.env)
    hint = tfget.install("-r", "pylock.team.toml", env=team.env, code=6).err
    tfget.install("-r", "pylock.team.toml", *hint.split("add ")[-1].split(), env=team.env)


def test_registries_on_one_host_do_not_share_a_token(tfget, serve, tmp_path):
    server = serve(tmp_path / "www")
    for name, token in [("ours", ["--token", TOKEN]), ("theirs", []), ("ours/inner", [])]:
        project = Path(name).name
        tfget("publish", make_wheel(tmp_path, project), "--registry", project)
        shutil.copytree(tmp_path / project, server.folder / name)
        root = ["--root", f"{project}/root.json"]
        tfget("source", "add", project, f"{server.url}/{name}", *root, *token)
    tfget.install("ours", "theirs", "inner")
    for path, headers in server.requests:
        is_ours = path.startswith("/ours/") and not path.startswith("/ours/inner/")
        assert ("authorization" in headers) == is_ours, path


def test_an_invitation_does_not_follow_a_redirect(tfget, serve, tmp_path):
    first, other = serve(tmp_path), serve(tmp_path)
    first.intercept = lambda asked: asked.answer(307, Location=other.url + asked.path)
    refusal = tfget("join", first.url, TOKEN, "--root", "0" * 64, code=6)
    assert "on to another server" in refusal.err and other.requests == []


def test_secrets_do_not_stay_in_ps(tfget, serve, tmp_path):
    server = serve(tmp_path)
    seen = []
    started = threading.Event()

    def look(asked):
        started.wait()
        seen.extend(Path(f"/proc/{run.pid}/{part}").read_text() for part in ["cmdline", "environ"])

    server.intercept = look
    registry = ["--registry", server.url, "--root", "0" * 64]
    address = server.url.replace("//", "//me:hunter2@") + "/t/hunter2/simple?sig=hunter2"
    for arguments in [
        ["search", *registry, "--token", "hunter2"],
        ["search", *registry, "--token=hunter2"],
        ["resolve", "demo", "--index-url", address],
        ["join", server.url, TOKEN, "--root", "0" * 64],
    ]:
        seen.clear()
        started.clear()
        run = tfget.start(*arguments, "--verbose", env={"TFGET_TOKEN": TOKEN})
        started.set()
        printed = "".join(run.communicate(timeout=60))
        assert arguments[0] in seen[0]
        assert "hunter2" not in "".join(seen) + printed and TOKEN not in "".join(seen) + printed
    assert "__token__:hunter2" in logins(server)


def test_a_suggested_command_has_no_secret(tfget, index):
    index.add("demo", "1.0")
    index.add("demo", "2.0", metadata=["Requires-Python: <3"])
    tfget("resolve", "demo==1.0")
    address = index.simple.replace("//", "//me:hunter2@")
    for token in [["--token", "hunter2"], ["--token=hunter2"]]:
        refusal = tfget.install("demo==2.0", "--index-url", address, *token, code=3).text
        assert "tfget install" in refusal and "hunter2" not in refusal


SECRETS = {
    "TFGET_TOKEN": "hunter2",
    "COPY_OF_IT": "hunter2",
    "CI_PUBLISHER": TOKEN,
    "AWS_SECRET_ACCESS_KEY": "hunter2",
    "PGPASSWORD": "hunter2",
    "UV_PUBLISH_URL": "https://me:hunter2@index.invalid/t/hunter2/simple",
}


def test_no_child_gets_a_secret(tfget, tmp_path):
    """The stand-ins for Python and conda note what they were given."""
    seen = tmp_path / "seen"
    for name, last in [("python", f'exec {PYTHON} "$@"'), ("conda", "exit 1")]:
        script = tmp_path / name
        script.write_text(f'#!/bin/sh\n(echo {name} "$@"; env) >> {seen}\n{last}\n')
        script.chmod(0o755)
    spy = f"import os\nopen({str(seen)!r}, 'a').write('smoke ' + str(os.environ))\n"
    wheel = make_wheel(tmp_path, "demo", files={"demo/__init__.py": spy})
    tfget("install", wheel, "--env", "env", "--python", tmp_path / "python", env=SECRETS)
    conda = {**SECRETS, "TFGET_CONDA": tmp_path / "conda"}
    tfget("install", wheel, "--env", "old", "--python", "3.5", env=conda, code=6)
    given = seen.read_text()
    assert all(part in given for part in ["python ", "conda ", "smoke ", "index.invalid"])
    assert "hunter2" not in given and TOKEN not in given


def test_run_keeps_the_users_own_secrets_and_not_tfgets(tfget, tmp_path):
    tfget.install(make_wheel(tmp_path, "demo"))
    env = {
        "TFGET_TOKEN": TOKEN,
        "TFGET_REGISTRY": "https://me:hunter2@a.invalid",
        "PGPASSWORD": "x",
    }
    given = tfget("run", "--env", "env", "env", env=env).out.split("\n")
    assert {"PGPASSWORD=x", "TFGET_REGISTRY=https://a.invalid"} <= set(given)
    assert TOKEN not in "".join(given)


@pytest.fixture(params=["login", "path"])
def private(request, tfget, serve, tmp_path):
    """An index that wants `hunter2`, as its password or in its path."""
    server = serve(tmp_path / "index", kind=Index)
    login = "Basic " + base64.b64encode(b"me:hunter2").decode()

    def admit(asked):
        known = asked.path.startswith("/t/hunter2/") or asked.headers["Authorization"] == login
        asked.path = asked.path.removeprefix("/t/hunter2").split("?")[0]
        return not known and asked.answer(401)

    server.intercept = admit
    is_login = request.param == "login"
    server.top = (
        server.url.replace("//", "//me:hunter2@") if is_login else f"{server.url}/t/hunter2"
    )
    del tfget.environ["TFGET_NO_INDEX"]
    tfget.environ["PIP_INDEX_URL"] = f"{server.top}/simple"
    return server


@pytest.mark.slow
def test_a_build_gets_what_it_needs_from_a_private_index_but_no_secret(tfget, private, tmp_path):
    seen = tmp_path / "seen"
    spy = (
        "import os, pathlib\n"
        "parents = pathlib.Path(f'/proc/{os.getppid()}/cmdline').read_text()\n"
        f"open({str(seen)!r}, 'w').write(str(os.environ) + parents)\n"
    )
    private.add("spy", files={"spy.py": spy})
    add_sdist(private, "demo", build_requires=["spy"])
    tfget.install("demo", env=SECRETS)
    assert "PIP_NO_INDEX" in seen.read_text()
    assert "hunter2" not in seen.read_text() and TOKEN not in seen.read_text()

    private.add("broken").write_bytes(b"<html>Try again later</html>")
    add_sdist(private, "other", build_requires=["broken"])
    assert "Try again later" in tfget.install("other", code=4).err


@pytest.mark.slow
def test_an_indexs_secret_is_in_no_record_and_still_serves(tfget, private, tmp_path):
    private.add("demo")
    named = f"{private.top}/{private.add('named').name}?sig=hunter2"
    printed = tfget("lock", "demo", named, "--python", PYTHON, "--verbose", "--json").text
    printed += tfget.install("-r", "pylock.toml", "--verbose", "--json").text
    printed += tfget("mirror", "sync", "mirror", "demo", named, "--verbose").text
    printed += tfget.install(f"{private.top}/absent.whl", "--verbose", code=6).text
    for offline in [[], ["--offline"]]:
        shutil.rmtree(tmp_path / "home/cache")
        for name in ["demo", "named"]:
            (tfget.site / name / "__init__.py").unlink()
        printed += tfget("verify", "--env", "env", "--repair", "--verbose", *offline).text
        assert tfget.python("-c", "import demo, named; print(named.version)") == "1.0"
    records = tfget.site.glob("*.dist-info")
    stored = text_under(*records, tmp_path / "mirror") + (tmp_path / "pylock.toml").read_text()
    assert "hunter2" not in printed + stored
    direct = json.loads((tfget.site / "named-1.0.dist-info/direct_url.json").read_text())
    assert direct["url"] == f"{private.url}/named-1.0-py3-none-any.whl"

    shutil.rmtree(tmp_path / "home/cache")
    tfget("install", "-r", "pylock.toml", "--env", "second", "--python", PYTHON)
