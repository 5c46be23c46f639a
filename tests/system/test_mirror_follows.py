"""What a mirror takes over from its sources besides their files: privacy, yanks and revocations."""

import shlex

import pytest
from kit import make_wheel, sha256
from sdists import add_sdist
from test_mirror import offline, pins, sync  # noqa: F401

# ruff: noqa: F811 (the imported fixture)


def is_closed(tfget, folder):
    refusal = tfget("registry", "serve", folder, "--listen", "127.0.0.1:0", code=2).err
    return "--public" in refusal


def test_privacy_goes_wherever_the_builds_do(tfget, start_registry, serve, tmp_path):
    served = start_registry("--private")
    digest = served.publish(make_wheel(tmp_path, "secret")).json["sha256"]
    root = ["--root", served.root]
    assert sync(tfget, *served.reader, "--token", served.token, folder="of-server")["private"]
    sync(tfget, "--registry", served.folder, *root, folder="of-folder")
    sync(tfget, "--registry", "of-server", *root, folder="of-mirror")
    sync(tfget, "--registry", serve(tmp_path / "of-server").url, *root, folder="of-static")
    tfget("mirror", "export", "of-mirror", "all.tar")
    assert "the mirror is private" in tfget("mirror", "import", "all.tar", "imported", *root).out
    for folder in ["of-server", "of-folder", "of-mirror", "of-static", "imported"]:
        assert (tmp_path / folder / ".private").exists(), folder
        assert is_closed(tfget, folder)
    assert start_registry("--public", name="imported").get(f"/blobs/sha256/{digest}").status == 200


def test_a_served_mirror_closes_when_its_source_does(tfget, served, start_registry, tmp_path):
    served.publish(make_wheel(tmp_path, "open"))
    assert not sync(tfget, *served.reader, "--token", served.token)["private"]
    mirror = start_registry(name="mirror")
    assert mirror.get("/simple/open/").status == 200
    served.stop()
    served.start("--private")
    digest = served.publish(make_wheel(tmp_path, "secret")).json["sha256"]
    sync(tfget)
    for path in [f"/blobs/sha256/{digest}", "/simple/open/", "/"]:
        assert mirror.get(path).status == 403


@pytest.mark.parametrize("pruned_first", [False, True])
@pytest.mark.slow
def test_an_indexs_yank_reaches_readers_of_a_pruned_file(tfget, index, offline, pruned_first):
    def carry(*arguments):
        sync(tfget, *arguments, "--prune")
        exported = tfget("mirror", "export", "mirror", "all.tar", "--json").json
        offline("mirror", "import", exported["files"][0], "copy", "--prune")
        (tfget.folder / "all.tar").unlink()
        return exported

    old = index.add("dep")
    add_sdist(index, "built", "py3-none-any")
    index.add("other")
    offline("source", "add", "copy", "copy", "--root", carry("dep", "built")["root"])
    offline.install("dep", "built")
    if pruned_first:
        carry("other")
        offline("verify", "--env", "env")
    index.list("dep", old, yanked="eats data")
    index.list("built", index.folder / "built-1.0.tar.gz", yanked="wrong sums")
    carry("other")
    assert not list(offline.folder.glob(f"copy/blobs/sha256/{sha256(old)}"))
    report = offline("verify", "--env", "env", code=1).out
    assert "eats data" in report and "wrong sums" in report
    assert "no source has dep" in offline.install("dep", "--reinstall", code=3).err

    index.list("dep", old)
    carry()
    assert "eats data" not in offline("verify", "--env", "env", code=1).out


def test_a_yank_passes_a_mirror_that_lacks_the_next_best_build(tfget, offline, tmp_path):
    tfget.publish(make_wheel(tmp_path, "app", "1"))
    newest = tfget.publish(make_wheel(tmp_path, "app", "2"))
    near = pins(sync(tfget, "app==2", folder="near"))
    offline(*shlex.split(sync(tfget, "app", *near, folder="far")["reader_command"])[1:])
    offline.install("app")
    tfget("yank", newest, "--reason", "wrong sums")
    tfget("mirror", "sync", "near", "--prune", code=3)
    assert "not mirrored" in tfget("mirror", "sync", "far", "--prune", code=6).err
    assert "wrong sums" in offline("verify", "--env", "env", code=1).out


def test_a_revocation_reaches_readers_of_a_pruned_file(tfget, index, offline):
    index.add("dep")
    index.add("other")
    offline(*shlex.split(sync(tfget, "dep", "--state", "state")["reader_command"])[1:])
    offline.install("dep")
    tfget("registry", "publisher", "revoke", "state/registry", "mirror", "--reason", "stolen")
    tfget("key", "new", "next")
    sync(tfget, "other", "--state", "state", "--key", "next", "--prune")
    assert "stolen" in offline("verify", "--env", "env", code=4).out
