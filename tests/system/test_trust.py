"""What a reader refuses, its grace after expiry, and revoked and pinned publishers."""

import base64
import json
import shutil

import pytest
from kit import PYTHON, make_wheel, sha256

YEAR = 365
# Naming the interpreter spares each call the search for others.
RESOLVE = ["resolve", "--python", PYTHON]


def days_on(days):
    return {"prefix": ["faketime", "-f", f"+{days}d"]}


@pytest.fixture
def registry(tfget, tmp_path):
    """Holds demo 1.0, by owner, and is the source `team`."""
    tfget.publish(make_wheel(tmp_path, "demo"))
    return tmp_path / "registry"


@pytest.fixture
def bob(tfget, registry):
    """The arguments with which a second publisher publishes."""
    tfget("key", "new", "bob")
    tfget("registry", "publisher", "add", registry, "bob", "bob.pub")
    return ["--key", "bob"]


class Copy:
    """A copy of the registry on a web server, whose keeper means harm in one way."""

    def __init__(self, tfget, registry, serve):
        self.tfget, self.registry = tfget, registry
        self.folder = registry.with_name("copy")
        self.digest = sha256(next(registry.parent.glob("demo-*.whl")))
        self.sync()
        self.server = serve(self.folder)
        self.root = sha256(registry / "root.json")
        self.clock = {}

    def sync(self):
        shutil.copytree(self.registry, self.folder, dirs_exist_ok=True)

    def install(self, *more, **options):
        source = ["--registry", self.server.url, "--root", self.root]
        return self.tfget.install("demo", *source, *more, **self.clock, **options)

    def signed(self, role):
        timestamp = json.loads((self.folder / "metadata/timestamp.json").read_text())
        return self.folder / f"metadata/{timestamp['signed']['version']}.{role}.json"

    def index(self):
        targets = json.loads(self.signed("targets").read_text())["signed"]["targets"]
        digest = targets["projects/demo.json"]["hashes"]["sha256"]
        return self.folder / f"targets/projects/{digest}.demo.json"

    def yank(self):
        self.tfget("yank", self.digest, "--reason", "wrong")
        self.sync()

    def changed_blob(self):
        blob = self.folder / "blobs/sha256" / self.digest
        blob.write_bytes(blob.read_bytes().replace(b"demo", b"evil"))

    def changed_needs(self):
        text = self.index().read_text()
        payload = json.loads(text)["builds"][0]["envelope"]["payload"]
        forged = base64.b64decode(payload).replace(b"py3-none-any", b"py2-none-any")
        self.index().write_text(text.replace(payload, base64.b64encode(forged).decode()))

    def hidden_yank(self):
        before = self.index().read_bytes()
        self.yank()
        self.index().write_bytes(before)

    def replay(self):
        before = (self.folder / "metadata/timestamp.json").read_bytes()
        self.yank()
        self.install(code=3)
        (self.folder / "metadata/timestamp.json").write_bytes(before)

    def mixed_moments(self):
        before = self.signed("targets").read_bytes()
        self.yank()
        self.signed("targets").write_bytes(before)

    def expired(self):
        self.clock = days_on(YEAR + 3)

    def unknown_root(self):
        self.tfget("registry", "init", "other")
        shutil.rmtree(self.folder)
        shutil.copytree(self.registry.with_name("other"), self.folder)

    def revoked(self):
        self.tfget("registry", "publisher", "revoke", self.registry, "owner", "--reason", "stolen")
        self.sync()

    def endless(self, part="timestamp.json"):
        def pour(handler):
            if part not in handler.path:
                return False
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
            while True:
                handler.wfile.write(bytes(65536))

        self.server.intercept = pour


@pytest.fixture
def copy(tfget, registry, serve):
    return Copy(tfget, registry, serve)


REFUSALS = {
    "changed_blob": "demo-1.0-py3-none-any.whl does not match",
    "changed_needs": "demo.json does not match",
    "hidden_yank": "not the signed size",
    "replay": "timestamp has been rolled back",
    "mixed_moments": "comes from another update",
    "expired": "it is 3 days out of date",
    "unknown_root": "none of its roots has the pinned fingerprint",
    "revoked": "its publisher owner was revoked",
    "endless": "longer than the 16384 bytes",
}


@pytest.mark.parametrize("harm", REFUSALS)
@pytest.mark.many_cases
def test_each_harm_has_its_own_refusal(copy, index, tmp_path, harm):
    index.add("demo", "9.0")
    getattr(copy, harm)()
    refusal = copy.install(code=4).err
    assert [other for other, words in REFUSALS.items() if words in refusal] == [harm], refusal
    assert not (tmp_path / "env").exists()
    assert index.requests == []


@pytest.mark.parametrize("part", ["root.json", "snapshot", "targets.json", "demo.json", "blobs"])
def test_no_file_may_be_endless(copy, tmp_path, part):
    copy.endless(part)
    assert "longer than" in copy.install(code=4).err
    assert not (tmp_path / "env").exists()


@pytest.mark.parametrize("harm", ["replay", "mixed_moments", "changed_needs", "revoked"])
def test_a_grace_loosens_nothing_else(copy, harm):
    getattr(copy, harm)()
    copy.expired()
    assert REFUSALS[harm] in copy.install("--grace", 30, code=4).err


def test_a_grace_is_bounded_printed_and_recorded(tfget, registry):
    late = days_on(YEAR + 10)
    refusal = tfget.install("demo", code=4, **late).err
    assert all(part in refusal for part in ["expired at", "clock says", "renew", "--grace"])
    assert "past its grace of 5 days" in tfget.install("demo", "--grace", 5, code=4, **late).err
    for days in ["731", "-1", "soon"]:
        assert "from 0 to 730" in tfget.install("demo", f"--grace={days}", code=2).err

    root = sha256(registry / "root.json")
    tfget("source", "add", "team", registry, "--root", root, "--grace", 30, **late)
    assert "30 days" in tfget("source", "list").out
    assert "under a grace of 30 days" in tfget.install("demo", "--quiet", **late).err
    receipt = json.loads((tfget.site / "demo-1.0.dist-info/tfget-receipt.json").read_text())
    assert receipt["grace"]["days"] == 30
    assert "installed under --grace" in tfget("verify", "--env", "env", **late).out
    tfget(*RESOLVE, "demo", "--grace", 0, code=4, **late)


@pytest.mark.slow
def test_turning_the_clock_back_does_not_stretch_a_grace(tfget, registry):
    tfget.environ["TFGET_GRACE"] = "30"
    assert "grace" not in tfget(*RESOLVE, "demo").err
    tfget(*RESOLVE, "demo", code=4, **days_on(YEAR + 31))
    assert "it has already said" in tfget(*RESOLVE, "demo", code=4).err
    tfget("registry", "renew", registry)
    tfget(*RESOLVE, "demo")


@pytest.mark.slow
def test_a_revoked_publisher(tfget, registry, bob, tmp_path):
    wheel = make_wheel(tmp_path, "demo", "2.0")
    digest = tfget.publish(wheel, *bob)
    tfget.install("demo")
    revoke = ["registry", "publisher", "revoke", registry]
    assert "--reason" in tfget(*revoke, "bob", code=2).err
    assert "no publisher named" in tfget(*revoke, "eve", "--reason", "x", code=2).err
    assert tfget(*revoke, "bob", "--reason", "lost \x1b[2J", "--json").json["builds"] == 1

    for more in [[], ["--offline"]]:
        report = tfget("verify", "--env", "env", *more, code=4).out
        assert "bob was revoked" in report
        assert "lost \\x1b[2J" in report
    for spec in [["demo==2.0"], ["demo", "--build", digest]]:
        assert "bob was revoked" in tfget.install(*spec, code=4).err
    assert "bob was revoked" in tfget.install("demo").err
    assert tfget.versions() == {"demo": "1.0"}
    assert "can no longer publish" in tfget("publish", wheel, *bob, code=4).err
    enrol = ["registry", "publisher", "add", registry]
    assert "was revoked" in tfget(*enrol, "rob", "bob.pub", code=2).err

    tfget(*revoke, "bob", "--undo")
    tfget(*RESOLVE, "demo==2.0")


@pytest.mark.slow
def test_a_new_key_takes_a_revoked_name_and_its_bytes(tfget, registry, bob, tmp_path):
    wheel = make_wheel(tmp_path, "demo", "2.0")
    tfget.publish(wheel, *bob)
    tfget.install("demo")
    tfget("registry", "publisher", "revoke", registry, "bob", "--reason", "stolen")
    new = tfget("key", "new", "new", "--json").json["id"]
    tfget("registry", "publisher", "add", registry, "bob", "new.pub")
    listed = tfget("registry", "publisher", "list", registry, "--json").json["publishers"]
    assert [each["key"] == new for each in listed if each["name"] == "bob"] == [True]
    tfget(*RESOLVE, "demo==2.0", code=4)
    tfget("verify", "--env", "env", code=4)

    assert tfget("publish", wheel, "--key", "new", "--json").json["status"] == "published"
    tfget(*RESOLVE, "demo==2.0")
    tfget("verify", "--env", "env")


def test_a_pin_holds_against_the_registry_itself(tfget, registry, bob, tmp_path):
    tfget.publish(make_wheel(tmp_path, "demo", "2.0"), *bob)
    tfget.install("demo")
    tfget("pin", "add", "Demo", tmp_path / "home/keys/publisher.pub")
    assert "not pinned for demo" in tfget("verify", "--env", "env", code=4).out
    assert "not pinned for demo" in tfget.install("demo==2.0", code=4).err
    assert "not pinned for demo" in tfget.install("demo").err
    assert tfget.versions() == {"demo": "1.0"}

    # Whoever has the registry's keys can give the pinned publisher's name to another key.
    tfget("registry", "publisher", "revoke", registry, "owner", "--reason", "coup")
    tfget("key", "new", "eve")
    tfget("registry", "publisher", "add", registry, "owner", "eve.pub")
    tfget.publish(make_wheel(tmp_path, "demo", "3.0"), "--key", "eve")
    assert "signed by owner with key" in tfget.install("demo==3.0", code=4).err
    tfget("pin", "remove", "demo")
    tfget(*RESOLVE, "demo==3.0")


def test_a_pinned_family_never_comes_from_an_index(tfget, index, tmp_path):
    index.add("tensorflow-cpu")
    index.add("app", requires=["tensorflow-cpu"])
    key = tfget("key", "new", "key", "--json").json["id"]
    assert "neither a file nor an id" in tfget("pin", "add", "tensorflow", "bob", code=2).err
    tfget("pin", "add", "tensorflow", key)
    assert "tensorflow-cpu" in tfget("pin", "list", "--json").json["pins"][0]["covers"]
    assert "never taken from a Python index" in tfget.install("app", code=4).err
    assert not any("tensorflow" in path for path, _ in index.requests)
    assert not (tmp_path / "env").exists()
    tfget("pin", "remove", "tensorflow-cpu", "key.pub")
    assert "is not pinned" in tfget("pin", "remove", "tensorflow", code=2).err
