"""Trust as it reaches the readers of a mirror: harm, revocations, new keys, hashes and tokens."""

import os
import shlex
import shutil

import pytest
from kit import NATIVE_TAG, PYTHON, compile_library, make_wheel, sha256
from sdists import add_sdist
from served import nginx
from test_lock import run_tool
from test_mirror import offline, pins, sync, team  # noqa: F401
from test_trust import REFUSALS, Copy

# ruff: noqa: F811 (the imported fixtures)


def revoke(tfget, registry, name):
    tfget("registry", "publisher", "revoke", registry, name, "--reason", "stolen")


class Mirrored(Copy):
    """The same harms, to a mirror that `mirror sync` keeps."""

    def sync(self):
        self.tfget("mirror", "sync", self.folder, "demo", code=None)


@pytest.mark.parametrize("harm", REFUSALS)
@pytest.mark.many_cases
def test_each_harm_to_a_mirror_has_its_own_refusal(tfget, serve, tmp_path, harm):
    tfget.publish(make_wheel(tmp_path, "demo"))
    mirror = Mirrored(tfget, tmp_path / "registry", serve)
    getattr(mirror, harm)()
    shutil.rmtree(tmp_path / "home/cache", ignore_errors=True)
    refusal = mirror.install(code=4).err
    assert [other for other, words in REFUSALS.items() if words in refusal] == [harm], refusal
    assert not (tmp_path / "env").exists()


def test_a_revocation_that_leaves_nothing_to_install_still_arrives(tfget, team, index, offline):
    synced = sync(tfget, "app", "other", "--host", tfget.host("node.json"))
    offline(*shlex.split(synced["reader_command"])[1:])
    offline.install("app")
    revoke(tfget, "registry", "owner")
    index.add("other", "2.0")
    refusal = tfget("mirror", "sync", "mirror", "--prune", code=4).err
    assert "was revoked" in refusal
    assert "brought up to date, with all yanks and revocations, but not pruned" in refusal
    assert "was revoked" in offline("verify", "--env", "env", code=4).out
    assert "was revoked" in offline.install("app", "--reinstall", code=4).err
    offline.install("other==2.0", "dep", "--dry-run")


def test_a_new_key_of_the_administrator_signs_all_again(tfget, index, offline):
    index.add("dep")
    offline(*shlex.split(sync(tfget, "dep", "--state", "private")["reader_command"])[1:])
    offline.install("dep")
    revoke(tfget, "private/registry", "mirror")
    assert "--key FILE" in tfget("mirror", "sync", "mirror", "--state", "private", code=4).err
    tfget("key", "new", "next")
    assert sync(tfget, "--state", "private", "--key", "next")["added"] == []
    offline("pin", "add", "dep", tfget.folder / "next.pub")
    assert "signed by mirror." in offline("verify", "--env", "env").out
    offline.install("dep", "--reinstall")


def test_pruning_breaks_no_reader(tfget, index, offline, tmp_path):
    def release(version):
        index.add("dep", version)
        tfget.publish(make_wheel(tmp_path / "wheels", "app", version, None, [f"dep=={version}"]))

    release("1")
    offline(*shlex.split(sync(tfget, "app")["reader_command"])[1:])
    release("2")
    # A folder in a file's place stops the sync between its two trees.
    newest = max((tmp_path / "registry/metadata").glob("*.snapshot.json"))
    obstacle = tmp_path / "mirror/metadata" / newest.name
    obstacle.mkdir()
    tfget("mirror", "sync", "mirror", "--prune", code=1)
    offline.install("app")
    assert offline.versions() == {"app": "1", "dep": "1"}

    obstacle.rmdir()
    assert sync(tfget, "--prune")["unwanted"]["count"] == 4
    offline("verify", "--env", "env")
    offline("mirror", "verify", tmp_path / "mirror")


def test_verify_gives_the_remedy_for_an_expired_mirror(tfget, team, offline):
    offline(*shlex.split(sync(tfget, "app")["reader_command"])[1:])
    offline.install("app")
    report = offline("verify", "--env", "env", code=4, prefix=["faketime", "-f", "+400d"]).out
    assert "--grace" in report
    assert "--reinstall" not in report


def test_a_smoke_failure_is_not_hidden_by_a_build_that_was_left_out(tfget, offline, tmp_path):
    tfget.publish(make_wheel(tmp_path, "app", "1"))
    tfget.publish(make_wheel(tmp_path, "app", "2", {"app.py": "raise SystemExit(7)"}))
    refusal = offline.install("app", *pins(sync(tfget, "app")), code=5).err
    assert "was not mirrored" in refusal


@pytest.mark.slow
def test_a_private_server_is_mirrored_and_its_token_stays_behind(
    tfget, index, start_registry, offline, tmp_path
):
    index.add("dep")
    server = start_registry("--private")
    server.publish(make_wheel(tmp_path / "wheels", "app", requires=["dep"]))
    token = server.new_token("mirrorer", "read")
    assert "token" in tfget("mirror", "sync", "mirror", "app", *server.reader, code=None).err
    secrets = ["--token", token, "--index-url", index.simple.replace("://", "://ann:hunter2@")]
    tfget("lock", "app", "--python", PYTHON, *server.reader, *secrets)
    sync(tfget, "-r", "pylock.toml", *server.reader, *secrets)
    synced = sync(tfget)
    files = [path for path in (tmp_path / "mirror").rglob("*") if path.is_file()]
    for path in [*files, tmp_path / "pylock.toml"]:
        assert token.encode() not in path.read_bytes()
        assert b"hunter2" not in path.read_bytes()
    assert all(os.stat(path).st_mode & 0o004 for path in files)

    server.stop()
    with nginx(tmp_path / "nginx", f"root {tmp_path / 'mirror'};") as url:
        offline.install("-r", tmp_path / "pylock.toml", *pins(synced, url), "--require-signed")
    assert offline.versions() == {"app": "1.0", "dep": "1.0"}


@pytest.mark.slow
def test_source_archives_by_hash_and_for_an_older_system(tfget, index, offline, tmp_path):
    source = "#include <sys/random.h>\nint fill(char *to) { return getentropy(to, 1); }"
    library = compile_library(tmp_path / "library", source).read_bytes()
    add_sdist(index, "native", NATIVE_TAG, files={"native/__init__.py": "", "native/a.so": library})
    old = tfget.host("old.json", libc="glibc 2.17")
    refusal = tfget("mirror", "sync", "mirror", "native", "--host", old, code=3).err
    assert f"the wheel native-1.0-{NATIVE_TAG}.whl is missing" in refusal
    assert "2.25" in refusal
    assert "native 1.0" in tfget("resolve", "native", "--host", tfget.host("new.json")).out

    digest = sha256(index.folder / "native-1.0.tar.gz")
    (tmp_path / "right.txt").write_text(f"native==1.0 --hash=sha256:{digest}\n")
    (tmp_path / "wrong.txt").write_text(f"native==1.0 --hash=sha256:{'0' * 64}\n")
    synced = tfget("mirror", "sync", "mirror", "-r", "right.txt", "--host", "new.json", "--json")
    assert "no wheel of native 1.0 fits, so the mirror gets one that was compiled" in synced.err
    reader = pins(synced.json)
    offline.install("-r", tmp_path / "wrong.txt", *reader, code=4)
    offline.install("-r", tmp_path / "right.txt", *reader)
    assert "already installed" in offline.install("-r", tmp_path / "right.txt", *reader).out


def test_what_a_mirror_lacks_is_explained(tfget, index, offline):
    index.add("tensorflow-cpu")
    reader = pins(sync(tfget, "tensorflow-cpu"))
    refusal = offline.install("tensorflow-cpu==2", *reader, code=3).err
    assert "only the files that it was synced for" in refusal
    assert "the only version is 1.0" in refusal
    assert "others of its family" in offline.install("tensorflow-gpu", *reader, code=3).err
    index.intercept = lambda handler: handler.answer(503)
    refusal = offline.install("other", *reader, "--index-url", index.simple, code=6).err
    assert "no registry or mirror has other" in refusal


def test_a_served_mirror_of_two_trees(tfget, team, offline, start_registry):
    synced = sync(tfget, "app")
    url = start_registry(name="mirror").url
    only_first = ["--registry", url, "--root", synced["root"].split(",")[0]]
    assert "is not pinned" in offline.install("app", *only_first, code=3).err
    assert "not pinned" not in offline("lock", "app", "--python", PYTHON, *pins(synced, url)).err
    run_tool(offline, "pip", "install", "-r", "pylock.toml", "--target", "site")
    assert (offline.folder / "site/dep/__init__.py").exists()
