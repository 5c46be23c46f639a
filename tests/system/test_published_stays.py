"""What is published stays as it was: twins, the file that /simple/ lists, and denied names."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import pytest
from installers import JSON, pip
from kit import NATIVE_TAG, PYTHON, Index, compile_library, make_wheel, sha256
from served import Reachable
from stored import Stored


@pytest.fixture
def lab(tmp_path):
    """Makes lab 1.0 with this text in it."""

    def make(text, **more):
        return make_wheel(tmp_path / text, "lab", files={"lab/__init__.py": f"#{text}"}, **more)

    return make


@pytest.fixture
def upstream(serve, tmp_path):
    return serve(tmp_path / "upstream", kind=Index)


def listed(served, name="lab"):
    files = served.get(f"/simple/{name}/", Accept=JSON).json["files"]
    return [each["hashes"]["sha256"] for each in files if not each["yanked"]]


def chosen(tfget, *options):
    return tfget("resolve", "lab", "--python", PYTHON, *options, "--json").json["chosen"]["sha256"]


@pytest.mark.slow
def test_other_bytes_are_refused_until_they_are_to_replace(tfget, lab, tmp_path):
    original = lab("first")
    first = tfget.publish(original)
    stored = Stored(tmp_path / "registry").names()
    renumbered = lab("numbered").rename(tmp_path / "lab-1.0-2-py3-none-any.whl")
    for twin in [lab("second"), lab("needy", requires=["other"]), renumbered]:
        refusal = tfget("publish", twin, "--registry", "registry", code=2).err
        assert first[:12] in refusal and "--replace" in refusal
    tfget("publish", lab("padded", version="1.0.0"), "--registry", "registry", code=2)
    assert Stored(tmp_path / "registry").names() == stored
    assert chosen(tfget) == first

    second = tfget.publish(lab("second"), "--replace")
    assert chosen(tfget) == second
    assert "yank that build first" in tfget("yank", first, "--undo", code=2).err
    assert "stays yanked" in tfget("publish", original).err
    back = tfget("publish", original, "--replace", "--json").json
    assert (back["replaced"], chosen(tfget)) == ([second], first)
    tfget("registry", "check", "registry")


def test_restating_makes_no_twin(tfget, lab):
    tfget.publish(lab("first", tag=NATIVE_TAG))
    second = lab("second", tag=NATIVE_TAG)
    tfget.publish(second, "--needs", "AVX2")
    assert "same needs" in tfget("publish", second, "--restate", code=2).err


def test_the_server_and_twine_refuse_them_too(storage, served, lab):
    first = lab("first")
    assert served.twine(first).returncode == 0
    refused = served.twine(lab("second"))
    assert refused.returncode != 0 and "409" in refused.stdout + refused.stderr
    assert "--replace" in served.publish(lab("second"), code=2).text
    assert listed(served) == [sha256(first)]

    replacing = served.publish(lab("second"), "--replace").json
    assert (replacing["replaced"], listed(served)) == ([sha256(first)], [replacing["sha256"]])
    undo = served.post(f"/api/v1/builds/{sha256(first)}/unyank", token=served.token)
    assert (undo.status, undo.json["error"]["code"]) == (409, "build_exists")
    served.stop()
    conflicts = [event["path"] for event in served.events() if event.get("status") == 409]
    assert conflicts.count("/api/v1/builds") == 1


def test_a_lost_upload_is_sent_again_by_its_code(served, serve, lab, tmp_path):
    def lose_once_and_reword(request):
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        if request.command == "POST" and not codes:
            Stored(served.folder).uploads()[0].unlink()
        answer = served.request(request.command, request.path, body or None, served.token)
        reply = answer.json
        if "error" in reply:
            codes.append(reply["error"]["code"])
            reply["error"].update(message="es fehlt", hint=None)
        return request.answer(answer.status, json.dumps(reply).encode())

    codes, proxy = [], serve(tmp_path)
    proxy.httpd.RequestHandlerClass.do_PATCH = proxy.httpd.RequestHandlerClass.do_GET
    proxy.intercept = lose_once_and_reword
    published = Reachable(served, proxy.url).publish(lab("first")).json
    assert (codes, listed(served)) == (["upload_incomplete"], [published["sha256"]])


def test_of_twins_that_race_one_is_published(tfget, lab, tmp_path):
    tfget.publish(make_wheel(tmp_path, "other"))
    wheels = [lab(f"twin{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        codes = pool.map(lambda wheel: tfget("publish", wheel, code=None).code, wheels)
        assert sorted(codes) == [0, 2, 2, 2]


def test_a_revocation_that_is_taken_back_leaves_the_successor(tfget, lab):
    tfget.publish(lab("first"))
    tfget("key", "new", "bob")
    tfget("registry", "publisher", "add", "registry", "bob", "bob.pub")
    tfget("registry", "publisher", "revoke", "registry", "owner", "--reason", "stolen")
    second = tfget.publish(lab("second"), "--key", "bob")
    tfget("registry", "publisher", "revoke", "registry", "owner", "--undo")
    builds = tfget("search", "lab", "--json").json["builds"]
    assert [each["sha256"] for each in builds if not each["yanked"]] == [second]


def test_the_first_file_of_a_name_stays_listed(storage, served, tfget, tmp_path):
    def native(name, source):
        library = compile_library(tmp_path / name, source).read_bytes()
        files = {"lab/__init__.py": f"#{name}", "lab/a.so": library}
        return served.publish(make_wheel(tmp_path / name, "lab", files=files, tag=NATIVE_TAG))

    first = native("new", "#include <unistd.h>\nint f(char *to) { return getentropy(to, 1); }")
    second = native("old", "#include <stdio.h>\nint f(char *to) { return puts(to); }")
    first, second = first.json["sha256"], second.json["sha256"]
    (tmp_path / "pins.txt").write_text(f"lab==1.0 --hash=sha256:{first}\n")
    assert pip(tfget, f"{served.url}/simple/", "-r", tmp_path / "pins.txt").read("lab") == "#new"
    for leaving, staying in [(first, second), (second, first)]:
        served.yank(leaving, "--reason", "in doubt")
        assert listed(served) == [staying]
        served.yank(leaving, "--undo")
        assert listed(served) == [staying]


def test_twins_from_before_they_were_refused_keep_their_order(served, tfget, lab):
    older, newer = lab("older"), lab("newer")
    served.publish(older)
    served.publish(newer, "--replace")
    Stored(served.folder).change("UPDATE builds SET yanked = NULL")
    tfget("registry", "renew", served.folder)
    assert listed(served) == [sha256(newer)]
    assert served.publish(older).json["status"] == "already published"
    assert listed(served) == [sha256(newer)]
    assert served.publish(older, "--replace").json["replaced"] == [sha256(newer)]
    assert listed(served) == [sha256(older)]


def test_an_upstreams_file_that_was_listed_keeps_its_name(tfget, start_registry, upstream, lab):
    theirs = upstream.add("lab")
    served = start_registry("--upstream", upstream.simple)
    tfget("registry", "upstream", "allow", served.folder, "lab")
    assert listed(served) == [sha256(theirs)]
    ours = lab("ours")
    assert "already lists the upstream's" in served.publish(ours, code=2).text
    tfget("publish", ours, "--registry", served.folder, "--key", served.key, code=2)
    assert served.twine(ours).returncode != 0
    assert listed(served) == [sha256(theirs)]
    served.publish(ours, "--replace")
    assert listed(served) == [sha256(ours)]


@pytest.mark.parametrize("name", ["evil", "tensorflow"])
def test_a_denied_name_is_blocked_though_it_was_never_published(
    tfget, start_registry, upstream, name
):
    wheel = upstream.add(name)
    served = start_registry("--upstream", upstream.simple)
    page = f"/simple/{name}/"
    link = urljoin(page, served.get(page, Accept=JSON).json["files"][0]["url"])
    assert served.get(link).body == wheel.read_bytes()
    sources = [*served.reader, "--index-url", upstream.simple, "--python", PYTHON]
    tfget("lock", name, *sources)

    denied = tfget("registry", "upstream", "deny", served.folder, name.upper(), "--json").json
    assert denied["denied"] == [name]
    upstream.requests.clear()
    assert listed(served, name) == [] and "denied" in served.get(page).text
    assert served.get(link).status == 404
    assert b".whl" not in base64.b64decode(served.get(f"/upstream/{name}/listing").json["payload"])
    assert f"denies {name}" in tfget("install", name, "--env", "env", *sources, code=3).err
    assert tfget("install", "-r", "pylock.toml", "--env", "env", *sources, code=None).code != 0
    assert upstream.downloads() == []
    tfget("registry", "check", served.folder)

    tfget("registry", "upstream", "allow", served.folder, name)
    assert listed(served, name) == [sha256(wheel)]
