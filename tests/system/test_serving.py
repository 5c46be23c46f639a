"""The server as an HTTP server: static files, limits, TLS, proxies, signals, logs and metrics."""

import calendar
import json
import os
import random
import shutil
import signal
import socket
import subprocess
import time

import pytest
from kit import ROOT, TFGET, make_wheel, sha256
from served import make_certificate, nginx, wait_until
from stored import Stored


def noisy_wheel(folder, name="demo", size=300_000):
    return make_wheel(folder, name, files={f"{name}/noise": random.Random(1).randbytes(size)})


def open_socket(served, sent=b""):
    peer = socket.create_connection(("127.0.0.1", served.port), timeout=60)
    peer.sendall(sent)
    return peer


def rest_of(peer):
    with peer, peer.makefile("rb") as stream:
        return stream.read()


def upload_head(served, size, digest="a" * 64):
    return (
        f"PATCH /api/v1/uploads/{digest}?size={size} HTTP/1.1\r\nHost: x\r\n"
        f"Authorization: Bearer {served.token}\r\nContent-Length: {size}\r\n\r\n"
    ).encode()


def timestamp(served):
    return served.get("/metadata/timestamp.json").json["signed"]


def seconds_left(signed):
    return calendar.timegm(time.strptime(signed["expires"], "%Y-%m-%dT%H:%M:%SZ")) - time.time()


@pytest.mark.parametrize("size", [100, 300_000])
@pytest.mark.usefixtures("storage")
def test_a_blob_is_served_with_ranges_and_conditions(served, tmp_path, size):
    wheel = noisy_wheel(tmp_path, size=size)
    served.publish(wheel)
    data, path = wheel.read_bytes(), f"/blobs/sha256/{sha256(wheel)}"

    whole = served.get(path, Accept_Encoding="gzip")
    etag = whole.headers["ETag"]
    assert whole.body == data and "Content-Encoding" not in whole.headers
    assert whole.headers["Cache-Control"] == "public, max-age=31536000, immutable"
    head = served.request("HEAD", path)
    assert (head.body, head.headers["Content-Length"]) == (b"", str(len(data)))
    assert head.headers["Accept-Ranges"] == "bytes"

    for asked, start, end in [
        ("10-19", 10, 20),
        ("50-", 50, len(data)),
        ("-7", len(data) - 7, len(data)),
    ]:
        part = served.get(path, Range=f"bytes={asked}", If_Range=etag)
        assert (part.status, part.body) == (206, data[start:end])
        assert part.headers["Content-Range"] == f"bytes {start}-{end - 1}/{len(data)}"
    past = served.get(path, Range=f"bytes={len(data)}-")
    assert (past.status, past.headers["Content-Range"]) == (416, f"bytes */{len(data)}")
    assert served.get(path, Range="bytes=1-2", If_Range='"other"').body == data
    assert served.get(path, If_None_Match=f'"other", W/{etag}').status == 304


@pytest.mark.usefixtures("storage")
def test_what_changes_is_never_cached_blindly(served, tmp_path):
    before = served.get("/metadata/timestamp.json")
    condition = {"If_None_Match": before.headers["ETag"]}
    assert before.headers["Cache-Control"] == "no-cache"
    assert served.get("/root.json").body == served.root.read_bytes()
    assert served.get("/metadata/timestamp.json", **condition).status == 304
    assert served.get("/metadata/2.root.json").headers["Cache-Control"] == "no-store"
    served.publish(make_wheel(tmp_path, "demo"))
    assert served.get("/metadata/timestamp.json", **condition).status == 200


@pytest.mark.usefixtures("storage")
def test_only_the_signed_tree_is_served(served):
    for name in ["notes.txt", "metadata/.tmp-draft"]:
        Stored(served.folder).write(name, b"private")
    for path in [
        "/notes.txt",
        "/metadata/.tmp-draft",
        "/metadata/",
        "/blobs/sha256",
        "/metadata/../../served.state/keys/targets",
        "/metadata/..%2f..%2fserved.state%2fkeys%2ftargets",
        "/metadata/%00",
    ]:
        assert served.get(path).status == 404, path
    refused = served.request("PUT", "/root.json", b"x")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")


def test_pipelined_chunked_and_old_requests_are_answered(served):
    host = {"os": "linux", "arch": "x86_64"}
    body = json.dumps({"spec": "demo", "host": host}).encode()
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in [body[:9], body[9:], b""])
    sent = b"POST /api/v1/resolve HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + chunks
    sent += b"HEAD /root.json HTTP/1.1\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n"
    answers = rest_of(open_socket(served, sent))
    assert answers.count(b"HTTP/1.1 200 OK") == 3
    assert b'"chosen":null' in answers and answers.endswith(b'{"status":"ok"}\n')

    head = b"POST /api/v1/resolve HTTP/1.1\r\nExpect: 100-continue\r\nConnection: close\r\n"
    peer = open_socket(served, head + b"Content-Length: %d\r\n\r\n" % len(body))
    assert peer.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    peer.sendall(body)
    assert rest_of(peer).startswith(b"HTTP/1.1 200")


def test_each_limit_is_named(start_registry, tmp_path):
    served = start_registry("--idle-timeout", "1", "--max-upload", "100kB")
    post = b"POST /api/v1/resolve HTTP/1.1\r\nConnection: close\r\n"
    deep = b"[" * 1000
    chunked = b"Transfer-Encoding: chunked\r\n\r\n" + b"10000\r\n%s\r\n" % (b" " * 65536) * 5
    cases = [
        (b"GET / HTTP/1.1\r\nX: " + b"a" * 40_000, 431, "limit of 32768 bytes"),
        (b"GET /" + b"a" * 9000 + b" HTTP/1.1\r\n\r\n", 414, "limit of 8192 bytes"),
        (post + b"Content-Length: 99999999999\r\n\r\n", 413, "limit of 262144 bytes"),
        (post + chunked, 413, "limit of 262144 bytes"),
        (post + b"Content-Length: 1000\r\n\r\n" + deep, 400, "64"),
        (post + b"Content-Length: 1\r\nContent-Length: 2\r\n\r\n", 400, "not valid HTTP"),
        (post + b"Transfer-Encoding: gzip\r\n\r\n", 400, "chunked"),
        (upload_head(served, 100_001), 413, "upload limit of 100000 bytes"),
        (b"\x16\x03\x01 hello\r\n\r\n", 400, "not valid HTTP"),
        (b"GET / HTTP/1.1\r\nHost", 408, "idle limit of 1 second"),
        (post + b"Content-Length: 10\r\n\r\n{", 408, "idle limit of 1 second"),
    ]
    silent = open_socket(served)
    peers = [open_socket(served, sent) for sent, _, _ in cases]
    for peer, (_, status, words) in zip(peers, cases, strict=True):
        head, body = rest_of(peer).split(b"\r\n\r\n", 1)
        assert head.startswith(b"HTTP/1.1 %d " % status), head
        message = json.loads(body)["error"]["message"]
        assert message.endswith(words) if status == 408 else words in message
    assert rest_of(silent) == b""
    assert "upload limit of 100000 bytes" in served.publish(noisy_wheel(tmp_path), code=2).text


def test_a_connection_past_the_limit_is_told_so(start_registry):
    served = start_registry("--max-connections", "3")
    held = [open_socket(served) for _ in range(3)]
    refused = served.get("/healthz")
    assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
    assert "limit of 3 connections" in refused.text
    held.pop().close()
    wait_until(lambda: served.get("/healthz").status == 200, "a free place")


def test_idle_and_slow_peers_and_an_upload_stall_no_one(start_registry, tfget, tmp_path):
    # With this patience, a server that waited for any of them would never answer in time.
    served = start_registry("--idle-timeout", "1h")
    large = noisy_wheel(tmp_path, "large", 12_000_000)
    served.publish(large)
    openings = [
        b"",
        b"GET /root.json HTTP/1.1\r\nHost: x\r\nX-Slow",
        b"POST /api/v1/resolve HTTP/1.1\r\nContent-Length: 100\r\n\r\n{",
    ]
    peers = [open_socket(served, openings[number % 3]) for number in range(480)]
    never_read = f"GET /blobs/sha256/{sha256(large)} HTTP/1.1\r\n\r\n".encode()
    peers += [open_socket(served, never_read) for _ in range(20)]
    upload = open_socket(served, upload_head(served, 2_000_000) + bytes(1_000_000))

    served.publish(make_wheel(tmp_path, "demo"))
    tfget.install("demo", *served.reader)
    assert tfget.versions() == {"demo": "1.0"}
    assert served.get("/api/v1/search").json["total"] == 2
    gauge = [
        line for line in served.get("/metrics").text.splitlines() if line.startswith("tfget_open")
    ]
    assert int(gauge[0].split()[1]) > 500
    upload.sendall(bytes(1_000_000))
    assert b'{"offset":2000000}' in upload.recv(1000)
    for peer in [upload, *peers]:
        peer.close()


def test_sigterm_lets_requests_finish(served, tmp_path):
    wheel = noisy_wheel(tmp_path, size=12_000_000)
    served.publish(wheel)
    idle = open_socket(served)
    download = open_socket(served, f"GET /blobs/sha256/{sha256(wheel)} HTTP/1.1\r\n\r\n".encode())
    start = download.recv(1000)
    upload = open_socket(served, upload_head(served, 10) + b"01234")
    wait_until(lambda: list((tmp_path / "served.state/uploads").glob("*-10")), "the upload")

    served.process.send_signal(signal.SIGTERM)
    assert rest_of(idle) == b""
    with pytest.raises(ConnectionRefusedError):
        open_socket(served)
    upload.sendall(b"56789")
    assert b"Connection: close" in rest_of(upload)
    assert (start + rest_of(download)).endswith(wheel.read_bytes())
    assert served.process.wait(60) == 0
    assert served.events()[-1]["event"] == "stopped"


def test_a_stuck_peer_does_not_outlast_the_drain(start_registry):
    served = start_registry("--idle-timeout", "1h", "--drain-timeout", "1")
    with open_socket(served, upload_head(served, 10) + b"0"):
        served.get("/healthz")
        assert served.stop() == 0


@pytest.mark.usefixtures("storage")
def test_served_metadata_is_short_lived_and_renews_itself(start_registry, tfget, tmp_path):
    served = start_registry()
    assert 6.9 < seconds_left(timestamp(served)) / 86400 <= 7
    local = ["--registry", served.folder, "--key", served.key]
    tfget("publish", make_wheel(tmp_path, "demo"), *local)
    assert seconds_left(timestamp(served)) / 86400 <= 7
    served.stop()
    tfget("registry", "renew", served.folder)
    stored = json.loads(Stored(served.folder).read("metadata/timestamp.json"))["signed"]
    assert seconds_left(stored) / 86400 > 364

    served.start("--lifetime", "7s")
    first = timestamp(served)
    wait_until(lambda: timestamp(served)["expires"] > first["expires"], "a renewal")
    tfget("resolve", "demo", *served.reader)


def test_tls_is_built_in_and_sighup_reloads_it(start_registry, tfget, tmp_path):
    context = make_certificate(tmp_path, "first")
    served = start_registry("--tls-cert", "cert.pem", "--tls-key", "key.pem")
    served.tls = context
    assert served.url.startswith("https://")
    wheel = noisy_wheel(tmp_path)
    assert "not trusted" in served.publish(wheel, code=6).text
    tfget.environ["SSL_CERT_FILE"] = str(tmp_path / "cert.pem")
    served.publish(wheel)
    tfget.install("demo", *served.reader)
    assert (
        served.get(f"/blobs/sha256/{sha256(wheel)}", Range="bytes=5-").body
        == wheel.read_bytes()[5:]
    )

    def reload(expected):
        served.process.send_signal(signal.SIGHUP)
        wait_until(lambda: expected in served.log_path.read_text(), expected)
        assert served.get("/healthz").status == 200

    (tmp_path / "key.pem").write_text("half written")
    reload("kept the old certificate")
    served.tls = make_certificate(tmp_path, "second")
    reload("reloaded the certificate")


@pytest.mark.parametrize("strips", [True, False])
def test_it_works_behind_nginx_under_a_prefix(served, tfget, tmp_path, strips):
    # nginx's default limit on bodies, one megabyte, is left as it is.
    block = f"location /team/builds/ {{ proxy_pass {served.url}{'/' if strips else ''}; }}"
    with nginx(tmp_path / "nginx", block) as proxy:
        public = f"{proxy}/team/builds"
        served.stop()
        served.start("--url", public)
        line = tfget("registry", "invite", served.folder, "alice").out.split()
        assert line[:3] == ["tfget", "join", public]
        tfget(*line[1:])
        tfget("publish", noisy_wheel(tmp_path, size=3_000_000))
        tfget.install("demo")
        assert tfget.versions() == {"demo": "1.0"}
    assert served.get("/api/v1/openapi.json").json["servers"] == [{"url": public}]


def test_logs_and_metrics(served, tmp_path):
    from prometheus_client.parser import text_string_to_metric_families

    served.publish(make_wheel(tmp_path, "demo"))
    served.get(f'/x"%0a\\{served.token}?token={served.token}', X_Forwarded_For='a"\x9b')
    served.get("/api/v1/search?name=demo")
    wait_until(lambda: "/api/v1/search" in served.log_path.read_text(), "the log")
    requests = [event for event in served.events() if event["event"] == "request"]
    published = next(event for event in requests if event["path"] == "/api/v1/builds")
    assert (published["status"], published["token_name"]) == (201, "builder")
    assert served.token not in served.log_path.read_text()

    families = text_string_to_metric_families(served.get("/metrics").text)
    samples = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert samples["tfget_http_requests_total", "/api/v1/builds", "201"] == 1
    assert samples["tfget_http_requests_total", "other", "404"] == 1
    assert samples["tfget_http_request_seconds_bucket", "/api/v1/search", "+Inf"] == 1
    assert samples[("tfget_metadata_expiry_timestamp_seconds",)] > time.time()

    Stored(served.folder).write("metadata/timestamp.json", b"{}")
    assert served.get("/healthz").status == 503


@pytest.mark.usefixtures("storage")
def test_a_copy_is_served_for_reading_only(served, start_registry, tfget, tmp_path):
    served.publish(make_wheel(tmp_path, "demo"))
    shutil.copytree(served.folder, tmp_path / "copy")
    copy = start_registry(name="copy")
    tfget.install("demo", *copy.reader)
    refused = copy.publish(make_wheel(tmp_path, "more"), token=served.token, code=2)
    assert "can be read but not written" in refused.text
    assert not (tmp_path / "copy.state").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--listen", "loopback"], "not an address to listen on"),
        (["--tls-cert", "served/root.json"], "go together"),
        (["--tls-cert", "served/root.json", "--tls-key", "builder.key"], "no PEM certificate"),
        (["--max-upload", "lots"], "takes a size"),
        (["--idle-timeout", "0"], "takes a time"),
        (["--url", "builds"], "not a server's URL"),
    ],
)
def test_bad_options_are_named(tfget, options, words):
    tfget("registry", "init", "served")
    assert words in tfget("registry", "serve", "served", *options, code=2).err


def test_a_port_in_use_is_named(served, tfget):
    refused = tfget("registry", "serve", served.folder, "--listen", served.port, code=1)
    assert "Address already in use" in refused.err


def test_systemd_accepts_the_unit(tmp_path):
    unit = (ROOT / "deploy/tfget-registry.service").read_text()
    path = tmp_path / "tfget-registry.service"
    path.write_text(unit.replace("ExecStart=tfget", f"ExecStart={os.path.abspath(TFGET)}"))
    verified = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True)
    assert verified.returncode == 0 and path.name not in verified.stderr, verified.stderr


@pytest.mark.usefixtures("storage")
def test_a_damaged_folder_is_reported_without_its_place(served, tmp_path):
    for name in ["metadata/timestamp.json", "root.json"]:
        Stored(served.folder).delete(name)
        for path in ["/", "/simple/", "/api/v1/search", "/healthz"]:
            answer = served.get(path)
            assert answer.status == 503 and str(tmp_path) not in answer.text + answer.reason, path
        assert "tfget_metadata_expiry_timestamp_seconds 0\n" in served.get("/metrics").text
    assert "DIR/root.json" in served.get("/simple/").text
    assert str(Stored(served.folder).place) in wait_until(
        lambda: next((str(e) for e in served.events() if "root.json" in str(e)), ""), "the log"
    )


def test_slow_forms_hold_up_no_page(served):
    head = b"POST /check HTTP/1.1\r\nContent-Length: 10\r\nExpect: 100-continue\r\n\r\n"
    peers = [open_socket(served, head) for _ in range(20)]
    assert all(peer.recv(100).startswith(b"HTTP/1.1 100") for peer in peers)
    assert served.get("/check").status == 200
    for peer in peers:
        peer.close()


def test_a_nul_does_not_cut_a_message_short(served):
    assert served.get("/simple/a%00b/").text == "there is no project `a\\x00b` here\n"
