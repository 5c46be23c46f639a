"""Reading sources over HTTP and HTTPS, from servers on loopback that misbehave."""

import base64
import contextlib
import hashlib
import os
import pty
import random
import select
import socket
import ssl
import subprocess
import time

import pytest
from kit import TFGET, Index, make_wheel, sha256


@pytest.fixture
def large(index):
    files = {"demo/__init__.py": "", "demo/data.bin": random.Random(1).randbytes(400_000)}
    return index.add("demo", files=files)


def is_download(handler):
    return handler.path.endswith(".whl")


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    command = (
        "openssl req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=test -keyout key -out cert"
    )
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert", folder / "key")
    return folder / "cert", context


@pytest.fixture
def secure(serve, tmp_path, certificate):
    server = serve(tmp_path / "secure", certificate[1], Index)
    server.add("demo")
    return server


def test_https_needs_a_trusted_certificate_for_that_name(tfget, secure, certificate):
    resolve = ["resolve", "demo", "--index-url", secure.simple]
    assert "certificate" in tfget(*resolve, code=6).err
    for variable in ("SSL_CERT_FILE", "PIP_CERT"):
        tfget(*resolve, env={variable: certificate[0]})
    resolve[-1] = secure.simple.replace("127.0.0.1", "localhost")
    assert "mismatch" in tfget(*resolve, env={"SSL_CERT_FILE": certificate[0]}, code=6).err


def test_pips_settings_file_names_the_index(tfget, secure, certificate, tmp_path):
    settings = f"[global]\r\nindex_url = {secure.simple}\r\ncert: {certificate[0]}\r\n"
    del tfget.environ["TFGET_NO_INDEX"]
    tfget.environ["PIP_CONFIG_FILE"] = str(tmp_path / "pip.conf")
    (tmp_path / "pip.conf").write_text(settings, "utf-8")
    tfget("resolve", "demo")
    (tmp_path / "pip.conf").write_text(settings, "utf-8-sig")
    assert "byte-order mark, so pip cannot read it" in tfget("resolve", "demo", code=2).err


def test_proxies(tfget, index, secure, certificate, serve):
    index.add("demo")
    proxy = serve(index.folder)

    def relay(handler):
        if handler.command != "CONNECT":
            handler.path = handler.path.removeprefix(index.url)
            return False
        assert handler.path == secure.url.removeprefix("https://")
        with socket.create_connection(secure.httpd.server_address) as upstream:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            peers = {upstream: handler.connection, handler.connection: upstream}
            while data := (ready := select.select(list(peers), [], [])[0][0]).recv(65536):
                peers[ready].sendall(data)
        handler.close_connection = True
        return True

    proxy.intercept = relay
    address = proxy.url.replace("//", "//user:p%40ss@")
    env = {"http_proxy": address, "HTTPS_PROXY": address, "SSL_CERT_FILE": certificate[0]}
    tfget("resolve", "demo", env=env)
    assert index.requests == []
    tfget("resolve", "demo", "--index-url", secure.simple, env=env)
    expected = "Basic " + base64.b64encode(b"user:p@ss").decode()
    assert {headers["proxy-authorization"] for _, headers in proxy.requests} == {expected}
    assert not any("proxy-authorization" in headers for _, headers in secure.requests)
    for spared in ("example.org, 127.0.0.0/8", "127.*"):
        index.requests.clear()
        tfget("resolve", "demo", env={**env, "NO_PROXY": spared})
        assert index.requests != []


def test_credentials_do_not_follow_to_another_origin(tfget, index, large, serve):
    other = serve(index.folder)
    index.intercept = lambda h: is_download(h) and h.answer(302, Location=other.url + h.path)
    result = tfget.install("demo", "--index-url", index.simple.replace("//", "//me:secret@"))
    assert all("authorization" in headers for _, headers in index.requests)
    assert other.requests
    assert not any("authorization" in headers for _, headers in other.requests)
    receipt = (tfget.site / "demo-1.0.dist-info/tfget-receipt.json").read_text()
    assert "secret" not in result.text + receipt


@pytest.mark.parametrize(("name", "is_read"), [(".netrc", True), ("_netrc", False)])
def test_a_login_comes_from_the_netrc_of_this_system(tfget, index, large, name, is_read):
    (tfget.folder / name).write_text("machine 127.0.0.1 login me password secret\n")
    tfget.install("demo", env={"HOME": str(tfget.folder)})
    assert {"authorization" in headers for _, headers in index.requests} == {is_read}


@pytest.mark.parametrize(("target", "cause"), [(None, "redirects more"), ("file:///x", "not safe")])
def test_bad_redirects(tfget, index, target, cause):
    index.intercept = lambda handler: handler.answer(302, Location=target or handler.path)
    assert cause in tfget.install("demo", code=6).err


def test_a_server_error_is_retried(tfget, index, large):
    index.intercept = lambda handler: len(index.requests) % 2 == 1 and handler.answer(503)
    tfget.install("demo")


def test_a_truncated_download_resumes_in_the_next_run(tfget, index, large):
    whole = large.read_bytes()

    def drop(handler):
        if is_download(handler) and "Range" in handler.headers:
            handler.close_connection = True
            return True
        return is_download(handler) and handler.answer(200, whole[:150_000], length=len(whole))

    index.intercept = drop
    tfget.install("demo", code=6)
    assert not (tfget.folder / "env").exists()
    index.intercept = lambda handler: False
    index.requests.clear()
    tfget.install("demo")
    asked = [headers.get("range") for path, headers in index.requests if path.endswith(".whl")]
    assert asked == ["bytes=150000-"]


def test_a_server_without_ranges_starts_over(tfget, index, large):
    whole = large.read_bytes()
    index.ranges = False
    index.intercept = lambda handler: (
        len(index.requests) == 2 and handler.answer(200, whole[:1000], length=len(whole))
    )
    tfget.install("demo")


def test_wrong_bytes_are_refused(tfget, index, large):
    whole = large.read_bytes()
    for body, cause in [
        (whole[:-1] + b"x", "does not match its digest"),
        (whole + bytes(100_000), "longer than"),
        (whole[:-5], "truncated"),
    ]:
        large.write_bytes(body)
        assert cause in tfget.install("demo", code=4).err
        assert not (tfget.folder / "env").exists()


def test_dependencies_are_read_without_downloading(tfget, index):
    index.add("app", requires=["by-file", "by-range"])
    index.add("by-range", requires=["leaf"])
    index.add("leaf")
    wheel = make_wheel(index.folder, "by-file")
    metadata = b"Name: by-file\nVersion: 1.0\n"
    (index.folder / f"{wheel.name}.metadata").write_bytes(metadata)
    index.list(
        "by-file", wheel, **{"core-metadata": {"sha256": hashlib.sha256(metadata).hexdigest()}}
    )
    steps = tfget.install("app", "--dry-run", "--json").json["steps"]
    assert {step["name"] for step in steps} == {"app", "by-file", "by-range", "leaf"}
    assert index.downloads() == ["app-1.0-py3-none-any.whl"]
    assert f"/{wheel.name}" not in [path for path, _ in index.requests]


def test_an_html_index_without_ranges(tfget, index):
    index.add("app", requires=["core"])
    index.add("core")
    index.ranges = False
    for page in index.folder.rglob("index.json"):
        page.unlink()
    assert "hash-checked" in tfget.install("app").out
    assert tfget.versions() == {"app": "1.0", "core": "1.0"}


def test_a_url_as_the_spec(tfget, index, large):
    url = f"{index.url}/{large.name}"
    tfget.install(url, "--sha256", "0" * 64, code=4)
    assert "unsigned" in tfget.install(f"demo @ {url}#sha256={sha256(large)}").out
    assert f"demo @ {url}" in tfget.python("-m", "pip", "freeze")


def test_a_terminal_gets_a_progress_bar(tfget, index, large):
    whole = large.read_bytes()

    def slowly(handler):
        if is_download(handler):
            handler.answer(200, whole[:200_000], length=len(whole))
            time.sleep(0.3)
            handler.wfile.write(whole[200_000:])
        return is_download(handler)

    index.intercept = slowly
    ours, theirs = pty.openpty()
    environ = {**tfget.environ, "TERM": "xterm"}
    subprocess.run([TFGET, "resolve", "demo"], stderr=theirs, env=environ, check=True)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        shown = os.read(ours, 65536)
    os.close(ours)
    assert b"[==" in shown


def test_a_login_too_long_for_a_header_is_refused(tfget, index):
    address = index.simple.replace("//", f"//user:{'x' * 50_000}@")
    refusal = tfget("search", "demo", "--index-url", address, code=2).err
    assert "authorization header is over the limit" in refusal and index.requests == []
