"""Publishing without a server, and reading a registry that has been tampered with."""

import json
import shlex
import shutil
import stat
from pathlib import PurePath

import pytest
from kit import Tfget, make_wheel, sha256, snapshot
from stored import Stored


@pytest.fixture
def registry(tfget, tmp_path):
    tfget.publish(make_wheel(tmp_path, "demo"))
    return tmp_path / "registry"


def test_a_team_by_the_book(tfget, tmp_path, serve):
    wheel = make_wheel(tmp_path, "demo")
    tfget("key", "new", "key")
    tfget("registry", "init", "registry", "--state", "private")
    refused = tfget("publish", wheel, "--key", "key", "--registry", "registry", code=4)
    assert "not an enrolled publisher" in refused.err
    tfget("registry", "publisher", "add", "registry", "builder", "key.pub")
    tfget("publish", wheel, "--key", "key", "--registry", "registry")

    assert stat.S_IMODE((tmp_path / "key").stat().st_mode) == 0o600
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o700
    public = [path for path in (tmp_path / "registry").rglob("*") if path.is_file()]
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in public)
    assert sha256(tmp_path / "registry/blobs/sha256" / sha256(wheel)) == sha256(wheel)

    url = serve(tmp_path).url + "/registry"
    tfget("source", "add", "team", url, "--root", "registry/root.json")
    assert "signed by builder" in tfget.install("demo", "--require-signed").out
    tfget("verify", "--env", "env")
    tfget("resolve", "demo", "--registry", url, "--root", sha256(tmp_path / "registry/root.json"))


def test_someone_alone_gets_a_line_for_readers(tfget, tmp_path):
    printed = tfget("publish", make_wheel(tmp_path, "demo"), "--registry", "my builds").out
    (tmp_path / "reader").mkdir()
    reader = Tfget(tmp_path / "reader")
    reader(*shlex.split(printed.splitlines()[-1])[1:])
    reader.install("demo")
    assert reader.versions() == {"demo": "1.0"}


@pytest.mark.usefixtures("storage")
def test_nothing_is_overwritten(tfget, registry, tmp_path):
    tfget("key", "new", "key")
    before = snapshot(tmp_path)
    assert "never overwritten" in tfget("key", "new", "key", code=2).err
    assert "already holds a registry" in tfget("registry", "init", registry, code=2).err
    assert "private key" in tfget("registry", "publisher", "add", registry, "a", "key", code=2).err
    assert snapshot(tmp_path) == before


@pytest.mark.usefixtures("storage")
def test_publishing_twice_is_harmless(tfget, registry, tmp_path):
    (wheel,) = tmp_path.glob("demo-*.whl")
    tfget("yank", sha256(wheel), "--reason", "wrong")
    assert "already published" in tfget("publish", wheel).out
    assert [build["yanked"] for build in tfget("search", "--json").json["builds"]] == ["wrong"]


@pytest.mark.usefixtures("storage")
def test_concurrent_publishes_are_all_listed(tfget, registry, tmp_path):
    wheels = [make_wheel(tmp_path, f"demo{n % 2}", f"1.{n}") for n in range(8)]
    for process in [tfget.start("publish", wheel) for wheel in wheels]:
        output = process.communicate()
        assert process.returncode == 0, output
    assert len(tfget("search", "--json").json["builds"]) == 9


@pytest.mark.usefixtures("storage")
def test_a_yank_reaches_resolve_verify_and_install(tfget, registry, tmp_path):
    digest = tfget.publish(make_wheel(tmp_path, "demo", "2.0"))
    tfget.install("demo")
    tfget("yank", digest[:12], "--reason", "wrong sums \x1b[2J\nerror: forged")
    report = tfget("verify", "--env", "env", code=1).out
    assert "wrong sums \\x1b[2J\\x0aerror: forged" in report
    assert "wrong sums" in tfget("resolve", "demo==2.0", code=3).err
    tfget.install("demo")
    assert tfget.versions() == {"demo": "1.0"}
    tfget.install("demo", "--build", digest)
    tfget("verify", "--env", "env")
    tfget("yank", digest, "--undo")
    tfget("resolve", "demo==2.0")


def test_publish_test_and_a_publishers_script(tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    (tmp_path / "smoke.py").write_text("import demo, os\nassert not os.environ.get('SPOIL')\n")
    publish = ["publish", wheel, "--registry", "registry", "--smoke", "smoke.py", "--test"]
    assert "nothing was published" in tfget(*publish, env={"SPOIL": 1}, code=5).err
    assert not (tmp_path / "registry").exists()
    tfget.publish(wheel, "--smoke", "smoke.py", "--test")
    assert "publisher's script" in tfget.install("demo", env={"SPOIL": 1}, code=5).err
    assert "publisher's script passed" in tfget.install("demo").out


def test_publish_warns_of_a_home_path(tfget, tmp_path):
    files = {"demo/__init__.py": "", "demo/config.py": "root = '/home/qwerty/src/demo/build'\n"}
    wheel = make_wheel(tmp_path, "demo", files=files)
    assert "qwerty" in tfget("publish", wheel, "--registry", "registry").err


def current(stored, pattern):
    """Of the files that match, the one that readers are led to."""
    version = json.loads(stored.read("metadata/timestamp.json"))["signed"]["version"]
    listed = stored.read(f"metadata/{version}.targets.json").decode()
    names = [name for name in stored.names() if PurePath(name).match(pattern)]
    return max(names, key=lambda name: (PurePath(name).name.split(".")[0] in listed, name))


@pytest.mark.parametrize(
    "pattern",
    [
        "metadata/timestamp.json",
        "metadata/*.snapshot.json",
        "metadata/*.targets.json",
        "targets/*.json",
        "targets/projects/*",
        "blobs/sha256/{}",
    ],
)
@pytest.mark.usefixtures("storage")
def test_a_flipped_byte_anywhere_is_refused(tfget, registry, tmp_path, index, pattern):
    index.add("demo", "9.0")
    stored = Stored(registry)
    path = current(stored, pattern.format(sha256(next(tmp_path.glob("demo-*.whl")))))
    content = bytearray(stored.read(path))
    content[len(content) // 3] ^= 1
    stored.write(path, bytes(content))
    tfget.install("demo", code=4)
    assert not (tmp_path / "env").exists()
    assert index.requests == []


def test_a_wrong_root_is_refused(tfget, registry):
    other = tfget("registry", "init", "other", "--json").json["root"]
    for root, cause in [
        (other, "pinned fingerprint"),
        ("other/root.json", "not signed by the keys"),
    ]:
        assert cause in tfget.install("demo", "--registry", registry, "--root", root, code=4).err
    tfget("source", "add", "bad", registry, "--root", other, code=4)
    tfget(
        "resolve", "demo", "--registry", registry, "--root", other, "--root", registry / "root.json"
    )


@pytest.mark.usefixtures("storage")
def test_older_metadata_cannot_hide_a_yank(tfget, registry, tmp_path):
    before = Stored(registry).read("metadata/timestamp.json")
    tfget("yank", sha256(next(tmp_path.glob("demo-*.whl"))), "--reason", "wrong")
    tfget.install("demo", code=3)
    Stored(registry).write("metadata/timestamp.json", before)
    assert "rolled back" in tfget.install("demo", code=4).err
    tfget("registry", "renew", registry)
    tfget.install("demo", code=3)


def test_a_registry_hides_the_index_and_never_falls_through(tfget, registry, index):
    index.add("demo", "9.0")
    assert "has this project" in tfget.install("demo==9.0", code=3).err
    shutil.rmtree(registry)
    tfget.install("demo", code=6)
    assert index.downloads() == []


def test_require_signed_covers_dependencies(tfget, index, tmp_path):
    index.add("core")
    tfget.publish(make_wheel(tmp_path, "app", requires=["core"]))
    assert "--require-signed" in tfget.install("app", "--require-signed", code=3).err


def test_verify_refuses_an_edited_receipt(tfget, registry):
    tfget.install("demo")
    path = tfget.site / "demo-1.0.dist-info/tfget-receipt.json"
    receipt = json.loads(path.read_text())
    receipt["build"]["isa"] = ["sse2"]
    path.write_text(json.dumps(receipt))
    assert "does not match what its publisher signed" in tfget("verify", "--env", "env", code=4).out
    path.write_text("{")
    assert "not valid JSON" in tfget("verify", "--env", "env", code=4).out
    tfget.install("demo")
    tfget("verify", "--env", "env")


def test_several_first_publishes_at_once(tfget, tmp_path):
    wheels = [make_wheel(tmp_path, f"demo{n}") for n in range(4)]
    for process in [tfget.start("publish", wheel, "--registry", "new") for wheel in wheels]:
        output = process.communicate()
        assert process.returncode == 0, output
    found = tfget("search", "--registry", "new", "--root", "new/root.json", "--json").json
    assert len(found["builds"]) == 4


def test_require_signed_replaces_what_pip_installed(tfget, registry, tmp_path):
    tfget.install(make_wheel(tmp_path, "base"))
    tfget.pip("install", "--no-index", next(tmp_path.glob("demo-*.whl")))
    tfget.publish(make_wheel(tmp_path, "app", requires=["demo"]))
    tfget.install("app", "--require-signed")
    assert "demo" in tfget.versions()
