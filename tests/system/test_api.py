"""Publishing to a server, with tfget, with twine and by hand; search, resolve and OpenAPI."""

import base64
import json
import random
import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from kit import HASWELL, NATIVE_TAG, NEHALEM, SERIES, TFGET, compile_library, make_wheel, sha256
from served import wait_until
from stored import Stored

SUMS = "void add(float *a, float *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i] * b[i]; }\n"
HOST = {"os": "linux", "arch": "x86_64", "libc": "glibc 2.45", "python": SERIES}


def compiled_wheel(folder, *flags):
    library = compile_library(folder, SUMS, "-O3", "-frecord-gcc-switches", *flags)
    return make_wheel(folder, "demo", files={"demo/_sums.so": library.read_bytes()}, tag=NATIVE_TAG)


def envelope_of(tfget, served, wheel, change=lambda statement: None):
    """What `publish` would sign, after a change to the statement."""
    tfget("publish", wheel, "--registry", f"scratch-{sha256(wheel)}", "--key", served.key)
    index = next((tfget.folder / f"scratch-{sha256(wheel)}/targets/projects").iterdir())
    envelope = json.loads(index.read_text())["builds"][0]["envelope"]
    statement = json.loads(base64.b64decode(envelope["payload"]))
    change(statement)
    payload, kind = json.dumps(statement).encode(), envelope["payloadType"].encode()
    key = load_pem_private_key(served.key.read_bytes(), None)
    signature = key.sign(b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload))
    envelope["payload"] = base64.b64encode(payload).decode()
    envelope["signatures"][0]["sig"] = base64.b64encode(signature).decode()
    return envelope


def upload_path(wheel):
    return f"/api/v1/uploads/{sha256(wheel)}?size={wheel.stat().st_size}"


def send(served, wheel, envelope, content=None):
    path = upload_path(wheel)
    offset = served.get(path, token=served.token).json["offset"]
    rest = (content or wheel.read_bytes())[offset:]
    assert served.request("PATCH", f"{path}&offset={offset}", rest, served.token).status == 200
    return served.post("/api/v1/builds", {"envelope": envelope}, token=served.token)


@pytest.mark.usefixtures("storage")
def test_publish_yank_and_unyank(served, tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    first = served.publish(wheel).json
    assert (first["status"], first["publisher"]) == ("published", "builder")
    assert served.publish(wheel).json["status"] == "already published"
    assert Stored(served.folder).uploads() == []

    reason = "<b>it's\x1b[31m\r\nbad\"; DROP TABLE builds; --"
    assert served.yank(first["sha256"][:8], "--reason", reason, "--json").json["yanked"] == reason
    refused = tfget.install("demo", *served.reader, code=3)
    assert "DROP TABLE" in refused.err and "\x1b" not in refused.err
    served.yank(first["sha256"], "--undo", "--reason", "it was fine")
    tfget.install("demo", *served.reader)
    assert "no build" in served.yank("0" * 64, "--undo", code=2).err

    entries = tfget("registry", "audit", served.folder, "--json").json["entries"][-3:]
    assert [
        (each["actor"], each["action"], each["sha256"], each["detail"]) for each in entries
    ] == [
        ("builder", "publish", first["sha256"], "signed by builder"),
        ("builder", "yank", first["sha256"], reason),
        ("builder", "unyank", first["sha256"], "it was fine"),
    ]
    assert "\x1b" not in tfget("registry", "audit", served.folder).out


def test_libraries_waivers_and_declared_needs_pass_the_servers_check(served, tmp_path):
    wheel = compiled_wheel(tmp_path / "avx2", "-march=haswell")
    options = ["--waive", "fma", "--reason", "dispatched", "--needs", "glibc 2.31, libfoo.so.1"]
    published = served.publish(wheel, *options).json
    assert "fma" not in published["isa"] and published["glibc"] == "2.31"
    assert served.publish(wheel, "--restate").json["status"] == "restated"

    library = compile_library(tmp_path / "c", SUMS, name="libsums.so")
    with tarfile.open(tmp_path / "sums (1).tar.gz", "w:gz") as archive:
        archive.add(library, "lib/libsums.so")
    with zipfile.ZipFile(tmp_path / "wrapped.zip", "w") as archive:
        inner = make_wheel(tmp_path, "inner")
        archive.write(inner, inner.name)
    for version, file in [("1", library), ("2", tmp_path / "sums (1).tar.gz")]:
        assert served.publish(file, "--name", "sums", "--version", version).json["name"] == "sums"
    assert served.publish(tmp_path / "wrapped.zip").json["sha256"] == sha256(inner)


def build_of(statement):
    return statement["predicate"]["build"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda s: build_of(s).update(isa=[]), "needs FMA, which is neither stated nor waived"),
        (lambda s: build_of(s).update(name="numpy"), "`name` is stated as"),
        (lambda s: build_of(s).update(requires_dist=["more"]), "`requires_dist`"),
        (lambda s: s["predicate"]["manifest"].update(sha256="0" * 64), "manifest"),
    ],
)
def test_a_statement_that_the_binary_contradicts_is_refused(served, tfget, tmp_path, change, words):
    wheel = compiled_wheel(tmp_path / "avx2", "-march=haswell")
    refused = send(served, wheel, envelope_of(tfget, served, wheel, change))
    assert refused.status == 422 and words in " ".join(refused.json["error"]["details"])
    assert served.get("/api/v1/search").json["total"] == 0
    assert Stored(served.folder).names("blobs/") == []


@pytest.mark.usefixtures("storage")
def test_wrong_bytes_signatures_and_keys_are_refused(served, tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    envelope = envelope_of(tfget, served, wheel)
    unsent = served.post("/api/v1/builds", {"envelope": envelope}, token=served.token)
    assert unsent.status == 400 and "has 0 of the file's" in unsent.text
    damaged = send(served, wheel, envelope, bytes(wheel.stat().st_size))
    assert damaged.status == 422 and "does not have the digest" in damaged.text
    forged = send(served, wheel, envelope | {"payload": base64.b64encode(b"{}").decode()})
    assert forged.status == 422 and "does not verify" in forged.text

    tfget("key", "new", "stranger")
    options = [*served.reader, "--key", "stranger", "--token", served.token]
    assert "not an enrolled publisher" in tfget("publish", wheel, *options, code=4).err
    assert send(served, wheel, envelope).status == 201
    # As when the first answer was lost.
    assert served.post("/api/v1/builds", {"envelope": envelope}, token=served.token).status == 200


def test_an_upload_goes_on_where_it_broke_off_even_after_a_restart(served, tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo", files={"demo/x": random.Random(1).randbytes(500_000)})
    path, data = upload_path(wheel), wheel.read_bytes()

    def offset():
        return served.get(path, token=served.token).json["offset"]

    head = f"PATCH {path} HTTP/1.1\r\nAuthorization: Bearer {served.token}\r\n"
    with socket.create_connection(("127.0.0.1", served.port)) as abandoned:
        abandoned.sendall(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data[:200_000])
        wait_until(lambda: offset() == 200_000, "the first part")
        resumed = served.request(
            "PATCH", f"{path}&offset=200000", data[200_000:300_000], served.token
        )
        assert resumed.json == {"offset": 300_000}
        abandoned.sendall(b"late bytes")
        assert abandoned.recv(100).startswith(b"HTTP/1.1 409")
    assert served.request("PATCH", f"{path}&offset=5", b"x", served.token).status == 409
    other = served.new_token("other", "publish")
    assert served.get(path, token=other).json == {"offset": 0}

    served.stop()
    served.start()
    assert offset() == 300_000
    partial = next((tmp_path / "served.state/uploads").iterdir()).stat().st_ino
    served.publish(wheel)
    assert (served.folder / "blobs/sha256" / sha256(wheel)).stat().st_ino == partial
    tfget.install("demo", *served.reader, "--no-smoke")


@pytest.mark.usefixtures("storage")
def test_twine_uploads_and_the_registry_signs(served, tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo", "1.0+team", requires=["dep"])
    for _ in range(2):
        done = served.twine(wheel, make_wheel(tmp_path, "dep"))
        assert done.returncode == 0, done.stdout
    found = served.get("/api/v1/search?name=demo").json["builds"]
    assert [(each["sha256"], each["publisher"]) for each in found] == [(sha256(wheel), "registry")]
    assert "signed by the registry, not by a publisher" in tfget.install("demo", *served.reader).out
    assert tfget.versions() == {"demo": "1.0+team", "dep": "1.0"}
    last = tfget("registry", "audit", served.folder, "--json").json["entries"][-1]
    assert (last["actor"], last["action"]) == ("builder", "publish")


def test_twine_is_told_why_it_is_refused(served, tmp_path):
    wheel = make_wheel(tmp_path, "demo", files={"demo/x": random.Random(1).randbytes(8_000_000)})
    for token, words in [
        ("wrong", "not one of this registry's"),
        (served.new_token("reader", "read"), "has the scope read"),
        (served.new_token("narrow", "publish", "--project", "other"), "may not write to demo"),
    ]:
        done = served.twine(wheel, token=token)
        assert done.returncode == 1 and words in done.stdout, done.stdout

    escaping = make_wheel(tmp_path / "bad", "demo", files={"../outside.py": ""})
    assert "../outside.py" in served.twine(escaping).stdout
    assert served.get("/api/v1/search").json["total"] == 0
    assert Stored(served.folder).uploads() == []


def test_a_malformed_form_is_a_400_and_the_wheel_says_what_it_is(served, tmp_path):
    def post(filename, content, ending=b"\r\n--b--\r\n", digest=""):
        body = f'--b\r\nContent-Disposition: form-data; name="sha256_digest"\r\n\r\n{digest}\r\n'
        body += (
            f'--b\r\nContent-Disposition: form-data; name="content"; filename="{filename}"\r\n\r\n'
        )
        kind = "multipart/form-data; boundary=b"
        return served.post(
            "/legacy", body.encode() + content + ending, token=token, Content_Type=kind
        )

    token = served.new_token("narrow", "publish", "--project", "mine")
    mine, other = make_wheel(tmp_path, "mine"), make_wheel(tmp_path, "other")
    assert post(mine.name, other.read_bytes()).status in (400, 403)
    assert post(mine.name, b"<html>").status == 400
    assert post(mine.name, mine.read_bytes(), ending=b"").status == 400
    assert post(f"../{mine.name}", mine.read_bytes()).status == 400
    assert post(mine.name, mine.read_bytes(), digest="0" * 64).status == 422
    assert served.post("/legacy/", b"a=b", token=token).status == 400
    assert served.get("/api/v1/search").json["total"] == 0
    assert post(mine.name, mine.read_bytes()).status == 200


@pytest.mark.usefixtures("storage")
@pytest.mark.slow
def test_search_and_resolve_agree_with_the_commands(served, tfget, tmp_path):
    plain = served.publish(compiled_wheel(tmp_path / "plain")).json["sha256"]
    wide = served.publish(compiled_wheel(tmp_path / "avx2", "-march=haswell")).json["sha256"]
    needs = ["--needs", "CUDA 10.0, cuDNN 7, sm_61, glibc 2.27"]
    cuda = served.publish(compiled_wheel(tmp_path / "cuda", "-g"), *needs).json["sha256"]
    windows = served.publish(make_wheel(tmp_path, "other", tag="cp36-cp36m-win_amd64")).json[
        "sha256"
    ]
    for name, value, expected in [
        ("isa", "sse4.2", {plain, cuda, windows}),
        ("cc", "6.1", {cuda}),
        ("cuda", "10", {cuda}),
        ("cudnn", "8", set()),
        ("glibc", "2.17", {plain, wide}),
        ("python", "3.6", {windows}),
        ("os", "windows", {windows}),
    ]:
        found = served.get(f"/api/v1/search?{name}={value}").json["builds"]
        listed = tfget("search", f"--{name}", value, *served.reader, "--json").json["builds"]
        assert [each["sha256"] for each in found] == [each["sha256"] for each in listed]
        assert {each["sha256"] for each in found} == expected, name
    page = served.get("/api/v1/search?name=dem%3D%3D1&offset=1&limit=1").json
    assert (page["total"], [each["sha256"] for each in page["builds"]]) == (3, [wide])
    for query in ["cc=new", "limit=0", "compute=6.1", "name=%ff"]:
        assert served.get(f"/api/v1/search?{query}").status == 400

    for isa, expected in [(NEHALEM, plain), (HASWELL, wide)]:
        answer = served.post("/api/v1/resolve", {"spec": "demo", "host": HOST | {"isa": isa}}).json
        host = tfget.host("host.json", isa=isa)
        local = tfget("resolve", "demo", "--host", host, *served.reader, "--json").json
        assert answer["chosen"]["sha256"] == local["chosen"]["sha256"] == expected
        reasons = [
            [(b["sha256"], b["findings"], b["reason"]) for b in a["rejected"]]
            for a in (answer, local)
        ]
        assert reasons[0] == reasons[1]
    nothing = served.post("/api/v1/resolve", {"spec": "other", "host": HOST}).json
    assert (
        nothing["chosen"] is None and nothing["rejected"][0]["findings"][0]["cause"] == "platform"
    )


@pytest.mark.usefixtures("storage")
@pytest.mark.slow
def test_schemathesis_finds_no_server_error(served, tmp_path):
    served.publish(make_wheel(tmp_path, "tensorflow", "1.12.0"))
    token = served.new_token("fuzzer", "admin")
    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{served.url}/api/v1/openapi.json",
    ]
    command += [
        "--url",
        served.url,
        "--checks",
        checks,
        "--header",
        f"Authorization: Bearer {token}",
    ]
    command += ["--seed", "1", "--max-examples", "25", "--phases", "examples,coverage,fuzzing"]
    done = subprocess.run(
        command, cwd=tmp_path, env=served.tfget.environ, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    served.stop()
    statuses = [event["status"] for event in served.events() if event["event"] == "request"]
    assert len(statuses) > 500 and max(statuses) < 500


def test_writing_takes_no_root_unless_it_reads_too(served, tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    writer = ["--registry", served.url, "--token", served.token]
    publish = ["publish", wheel, "--key", served.key]
    assert "no pinned root" in tfget(*publish, *writer, "--test", code=2).err
    assert "published: demo 1.0" in tfget(*publish, *writer).out
    assert "yanked demo" in tfget("yank", sha256(wheel), *writer, "--reason", "old").out
    blank = served.post(f"/api/v1/builds/{sha256(wheel)}/yank", {"reason": " "}, token=served.token)
    assert blank.status == 400
    twines = ["--registry", f"{served.url}/legacy/", "--token", served.token]
    assert "without /simple/ or /legacy/" in tfget(*publish, *twines, code=6).err


def test_uploads_are_inspected_after_the_program_is_replaced(start_registry, tmp_path, monkeypatch):
    installed = shutil.copy(TFGET, tmp_path / "installed")
    with monkeypatch.context() as patch:
        patch.setattr("kit.TFGET", str(installed))
        served = start_registry()
    installed.unlink()
    installed.write_text("another release")
    assert served.publish(make_wheel(tmp_path, "demo")).json["status"] == "published"


def test_twine_at_the_indexs_address_is_told_the_right_one(served):
    form = "multipart/form-data; boundary=b"
    answer = served.post("/simple/", b"--b--", token=served.token, Content_Type=form)
    assert answer.status == 405 and "/legacy/" in answer.reason
