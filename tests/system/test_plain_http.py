"""Plain HTTP to another machine. A proxy on loopback stands in for the network, and for the
machine `far.invalid` beyond it."""

import http.client
import shlex
from urllib.parse import urlsplit

import pytest
from kit import Tfget, make_wheel
from sdists import add_sdist

FAR = "http://far.invalid:8470"
TRUST = ["--trusted-host", "far.invalid"]


@pytest.fixture
def network(tfget, serve, tmp_path):
    """Takes every request to the server at `network.beyond`."""
    proxy = serve(tmp_path)

    def pass_on(asked):
        body = asked.rfile.read(int(asked.headers.get("Content-Length", 0)))
        target = urlsplit(asked.path)._replace(scheme="", netloc="").geturl()
        server = http.client.HTTPConnection(urlsplit(proxy.beyond).netloc)
        server.request(asked.command, target, body or None, asked.headers)
        answer = server.getresponse()
        names = ["Content-Type", "Content-Range", "Content-Encoding", "Location"]
        asked.answer(
            answer.status,
            answer.read(),
            **{n: answer.headers[n] for n in names if answer.headers[n]},
        )
        server.close()
        return True

    proxy.intercept = pass_on
    proxy.httpd.RequestHandlerClass.do_PATCH = proxy.httpd.RequestHandlerClass.do_GET
    proxy.saw_login = lambda: any("authorization" in headers for _, headers in proxy.requests)
    proxy.env = {"http_proxy": proxy.url, "no_proxy": "127.0.0.1"}
    tfget.environ.update(proxy.env)
    return proxy


def test_a_token_crosses_only_to_a_trusted_host(tfget, network, start_registry, tmp_path):
    served = start_registry("--private")
    network.beyond = served.url
    wheel = make_wheel(tmp_path, "demo")
    far = ["--registry", FAR, "--root", served.root, "--token", served.token]
    for command in [
        ["search"],
        ["publish", wheel, "--key", served.key],
        ["index-url", "--with-token"],
    ]:
        assert "--trusted-host far.invalid:8470" in tfget(*command, *far, code=6).err
    tfget("search", *far, "--trusted-host", "far.invalid:80", code=6)
    (tmp_path / "netrc").write_text(f"machine far.invalid login me password {served.token}")
    tfget("search", *far[:4], env={"NETRC": tmp_path / "netrc"}, code=6)
    near = [*served.reader, "--token", served.token]
    assert "through a proxy" in tfget("search", *near, env={"no_proxy": ""}, code=6).err
    assert network.requests and not network.saw_login()

    tfget("search", *far, env={"PIP_TRUSTED_HOST": "FAR.invalid"})
    tfget("source", "add", "team", *far[1:], *TRUST)
    tfget("source", "add", "team", *far[1:4])
    tfget("publish", wheel, "--key", served.key)
    tfget.install("demo")


def test_a_public_registry_needs_no_trust(tfget, network, served, tmp_path):
    served.publish(make_wheel(tmp_path, "demo"))
    network.beyond = served.url
    far = ["--registry", FAR, "--root", served.root]
    assert "not sent" in tfget.install("demo", *far, "--token", served.token).err
    assert not network.saw_login()


def test_a_team_starts_in_two_commands(tfget, network, start_registry, tmp_path):
    served = start_registry("--private", "--url", FAR)
    network.beyond = served.url
    line = shlex.split(tfget("registry", "invite", served.folder, "alice").out)[1:]
    (tmp_path / "alice").mkdir()
    alice = Tfget(tmp_path / "alice")
    alice.environ.update(network.env)
    assert "--trusted-host" in alice(*line[: line.index("--trusted-host")], code=6).err
    assert network.requests == []
    alice(*line)
    alice("publish", make_wheel(tmp_path, "demo"))
    alice.install("demo")


def test_an_index_is_read_only_from_a_trusted_host(tfget, network, index, serve, tmp_path):
    wheel = index.add("demo")
    network.beyond = index.url
    moved = serve(tmp_path)
    moved.intercept = lambda asked: asked.answer(302, Location=FAR + asked.path)
    for setting, address in [
        ("PIP_INDEX_URL", f"{FAR}/simple"),
        ("PIP_EXTRA_INDEX_URL", f"{FAR}/simple"),
        ("PIP_FIND_LINKS", f"{FAR}/simple/demo/"),
        ("PIP_INDEX_URL", f"{moved.url}/simple"),
    ]:
        network.requests.clear()
        assert "--trusted-host" in tfget("resolve", "demo", env={setting: address}, code=6).err
        assert network.requests == []
        tfget("resolve", "demo", *TRUST, env={setting: address})

    network.requests.clear()
    tfget.install(f"{FAR}/t/hunter2/{wheel.name}", code=6)
    tfget("registry", "init", "served")
    tfget("registry", "serve", "served", "--listen", "127.0.0.1:0", "--upstream", FAR, code=6)
    assert network.requests == []


def test_an_indexs_file_needs_a_digest_or_trust(tfget, network, index):
    network.beyond = index.url
    for name, unchecked in [("checked", {}), ("unchecked", {"hashes": {}})]:
        wheel = make_wheel(index.folder, name)
        index.list(name, wheel, url=f"{FAR}/{wheel.name}")
        listing = index.folder / f"simple/{name}/index.json"
        if unchecked:
            listing.write_text(listing.read_text().replace('"sha256"', '"unknown"'))
    tfget.install("checked")
    assert "--trusted-host" in tfget.install("unchecked", code=6).err
    tfget.install("unchecked", *TRUST)


@pytest.mark.slow
def test_trust_reaches_a_build_and_a_later_sync(tfget, network, index):
    network.beyond = index.url
    index.add("tool")
    add_sdist(index, "demo", build_requires=["tool"])
    tfget("mirror", "sync", "mirror", "demo", "--index-url", f"{FAR}/simple", *TRUST)
    tfget("mirror", "sync", "mirror")
