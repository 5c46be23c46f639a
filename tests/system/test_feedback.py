"""`--report` and `tfget request`, against a real server and a folder."""

import getpass
import json
import socket

import pytest
from kit import NATIVE_TAG, make_wheel
from stored import Stored

HOST = {"os": "linux", "arch": "x86_64", "python": "3.6"}


@pytest.fixture
def member(tfget, served):
    """The server is `tfget`'s source, with a token that may only read."""
    token = served.new_token("reader", "read")
    tfget("source", "add", "team", served.url, "--root", served.root, "--token", token)
    return token


def rows(folder, query):
    return Stored(folder).rows(query)


@pytest.mark.usefixtures("storage")
def test_results_are_reported_only_when_asked(tfget, served, member, tmp_path):
    good = served.publish(make_wheel(tmp_path, "demo", "1.0")).json["sha256"]
    files = {"demo/__init__.py": "raise RuntimeError('in ' + __file__)"}
    bad = served.publish(make_wheel(tmp_path, "demo", "2.0", files)).json["sha256"]
    tfget.install("demo")
    tfget("verify", "--env", "env")
    assert rows(served.folder, "SELECT * FROM reports") == []

    assert "rolled back" in tfget.install("demo", "-U", "--reinstall", "--report").err
    tfget.install("demo==2.0", "--report", code=5)
    tfget("verify", "--env", "env", "--report")
    assert "2 passed, 0 failed" in served.get(f"/projects/demo/{good}").text
    page = served.get(f"/projects/demo/{bad}").text
    assert "0 passed, 2 failed" in page
    assert "Failed: import" in page
    stored = str(rows(served.folder, "SELECT host, result FROM reports"))
    for private in ("/", "RuntimeError", f'"{getpass.getuser()}"', f'"{socket.gethostname()}"'):
        assert private not in stored


def test_a_report_that_cannot_be_sent_is_a_warning(tfget, served, tmp_path):
    served.publish(make_wheel(tmp_path, "demo"))
    result = tfget.install("demo", "--report", *served.reader)
    assert "the report on demo 1.0 was not sent" in result.err
    assert "token" in result.err
    assert tfget.versions()["demo"] == "1.0"


@pytest.mark.usefixtures("storage")
def test_a_request_waits_until_a_build_serves_it(tfget, served, member, tmp_path):
    def publish(folder, needs):
        files = {"demo/__init__.py": f"# {needs}"}
        wheel = make_wheel(tmp_path / folder, "demo", files=files, tag=NATIVE_TAG)
        return served.publish(wheel, "--needs", needs).json["sha256"]

    def serving():
        [request] = served.get("/api/v1/requests").json["requests"]
        assert (request["spec"], request["count"]) == ("demo>=1", 2)
        return request["served_by"] and request["served_by"]["sha256"]

    publish("wide", "AVX2")
    old = tfget.host("old.json", cpu="Intel Pentium G5400", isa=["sse2"])
    fits = tfget("request", "demo", "--host", tfget.host("new.json"), "--json").json
    assert (fits["recorded"], fits["chosen"]["name"]) == (False, "demo")
    assert "would ask" in tfget("request", "demo>=1", "--host", old, "--dry-run").out
    assert served.get("/api/v1/requests").json["total"] == 0

    assert f"{served.url}/wanted" in tfget("request", "Demo >= 1", "--host", old).out
    tfget("request", "demo>=1", "--host", old)
    assert serving() is None
    page = served.get("/wanted").text
    assert "2 requests, 1 machine waiting" in page
    assert "Intel Pentium G5400" in page
    assert "Closest build, 1.0: needs AVX, AVX2" in page

    plain = publish("plain", "baseline")
    assert serving() == plain
    assert f"projects/demo/{plain}" in served.get("/wanted").text
    served.yank(plain, "--reason", "broken")
    assert serving() is None


@pytest.mark.usefixtures("storage")
def test_a_folder_takes_requests_and_reports(tfget, tmp_path):
    assert "no registry to ask" in tfget("request", "demo", code=2).err
    tfget.publish(make_wheel(tmp_path, "demo"))
    sent = tfget("request", "absent", "--device", "gpu", "--json").json["request"]
    [(spec, host)] = rows(tmp_path / "registry", "SELECT spec, host FROM requests")
    assert (spec, json.loads(host)) == ("absent", sent["host"] | {"device": "gpu"})
    assert "/" not in host
    tfget.install("demo", "--report")
    assert rows(tmp_path / "registry", "SELECT count FROM reports") == [(1,)]
    assert "not a project" in tfget("request", "./demo.whl", code=2).err


@pytest.mark.usefixtures("storage")
def test_the_server_filters_and_refuses_for_itself(served, member):
    def post(path, body, token=member):
        return served.post(f"/api/v1/{path}", body, token=token)

    telling = HOST | {"cpu": "/home/alice", "library_paths": {"libcudnn.so.8": "/home/alice"}}
    assert post("requests", {"spec": "demo", "host": telling}).status == 200
    assert "alice" not in str(rows(served.folder, "SELECT * FROM requests"))

    report = {"sha256": "0" * 64, "status": "passed", "device": "cpu", "host": HOST}
    huge = HOST | {"isa": [f"set{number}" for number in range(2000)]}
    for answer, status, part in [
        (post("reports", report, token=None), 401, "token"),
        (post("requests", {"spec": "demo", "host": HOST}, token=None), 401, "token"),
        (post("reports", report), 404, "no build"),
        (post("reports", report | {"status": "fine"}), 400, "passed or failed"),
        (post("requests", {"spec": "demo"}), 400, "host"),
        (post("requests", {"spec": "d" * 201, "host": HOST}), 400, "limit of 200"),
        (post("requests", {"spec": "demo", "host": huge}), 400, "limit is 8192"),
    ]:
        assert answer.status == status
        assert part in answer.json["error"]["message"]
