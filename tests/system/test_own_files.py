"""A registry and a mirror lose only what tfget wrote, and a choice of nothing prunes nothing."""

import os
import shutil
import subprocess
import time

import pytest
from kit import make_wheel, snapshot
from stored import Stored
from test_mirror import sync

DIGEST = "c" * 64
STRANGERS = [
    "index.html",
    "metadata/index.html",
    "metadata/7.notes.json",
    "metadata/my.root.json",
    "metadata/.tmp-notes",
    "targets/index.html",
    "targets/projects/list.json",
    f"targets/{DIGEST}.txt",
    "blobs/sha256/.htaccess",
    f"blobs/sha256/{DIGEST}.asc",
    f"blobs/sha256/{DIGEST.upper()}",
    f"blobs/sha256/{'d' * 64}/inside",
    "blobs/sha256/tfget-tmp-mine/inside",
    "uploads/data.csv",
]


def plant(folder, names=STRANGERS):
    paths = [folder / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
        for old in (path, path.parent):
            os.utime(old, (time.time() - 9 * 86400,) * 2)
    return paths


def lost(paths):
    return [path for path in paths if not path.exists()]


def blobs(mirror):
    return {path.name for path in mirror.glob("**/blobs/sha256/*")}


@pytest.fixture
def mirror(tfget, index, tmp_path):
    """Of wanted.txt, which names `app` of the registry and `dep` of the index."""
    index.add("dep")
    tfget.publish(make_wheel(tmp_path, "app"))
    (tmp_path / "wanted.txt").write_text("app\ndep\n")
    sync(tfget, "-r", "wanted.txt")
    return tmp_path / "mirror"


def test_gc_backup_and_rotation_leave_other_files(tfget, tmp_path):
    tfget.publish(make_wheel(tmp_path, "demo"))
    tfget("registry", "backup", "registry", "backup")
    mine = plant(tmp_path / "registry") + plant(tmp_path / "backup/registry")
    mine += plant(tmp_path / "registry.state", ["uploads/notes", "keys/proposed/ann"])
    (orphan,) = plant(tmp_path / "registry", [f"blobs/sha256/{DIGEST}"])
    before = snapshot(tmp_path)
    assert tfget("registry", "gc", "registry", "--now", "--dry-run", "--json").json["files"] > 0
    tfget("registry", "check", "registry")
    assert snapshot(tmp_path) == before

    tfget("registry", "root", "rotate", "registry", "--online-keys")
    tfget("registry", "gc", "registry", "--now")
    tfget("registry", "backup", "registry", "backup")
    assert lost([*mine, orphan]) == [orphan]


def test_gc_leaves_other_objects_on_either_storage(storage, tfget, tmp_path):
    tfget.publish(make_wheel(tmp_path, "demo"))
    stored = Stored(tmp_path / "registry")
    names = ["metadata/index.html", "blobs/sha256/README", "targets/projects/list.json"]
    names += ["uploads/data.csv"] if stored.s3 else []
    for name in names:
        stored.write(name, b"mine")
    tfget("registry", "gc", "registry", "--now")
    assert set(names) <= set(stored.names())


def test_blobs_behind_a_link_may_be_anothers(tfget, mirror, tmp_path):
    tfget.publish(make_wheel(tmp_path, "unmirrored"))
    tfget("registry", "init", "second")
    shutil.rmtree(mirror / "blobs")
    for folder in [tmp_path / "second", mirror]:
        (folder / "blobs").symlink_to(tmp_path / "registry/blobs")
    tfget("registry", "gc", "second", "--now")
    assert "leads out" in tfget("mirror", "sync", "mirror", "--prune", code=4).err
    sync(tfget, "--recheck")
    tfget("registry", "check", "registry")


def test_sync_and_import_leave_other_files(tfget, mirror, tmp_path):
    hidden = [".partial/notes", ".incoming/notes", ".tmp-notes"]
    mine = plant(mirror, STRANGERS + hidden) + plant(mirror / "more/1")
    mine += plant(tmp_path / "copy", hidden)
    tfget("mirror", "export", "mirror", "all.tar")
    tfget("mirror", "import", "all.tar", "copy")
    mine += plant(tmp_path / "copy")
    for days in (1, 2):
        later = ["faketime", "-f", f"+{days}d"]
        tfget("mirror", "import", "all.tar", "copy", "--prune", prefix=later)
        sync(tfget, "app", "--prune", "--recheck", prefix=later)
    assert lost(mine) == []
    assert len(list(mirror.glob("more/1/metadata/*.snapshot.json"))) < 4


def test_a_mirror_takes_over_nothing_that_is_in_its_way(tfget, mirror, tmp_path):
    mine = plant(tmp_path, ["home2/.lock", "state/registry/notes", f"theirs/{DIGEST}"])
    tfget("mirror", "sync", "home2", "app", code=2)
    tfget("mirror", "sync", "second", "dep", "--state", "state", code=2)
    assert "of its own" in tfget("mirror", "sync", "third", "dep", "--state", ".", code=2).err
    assert len(tfget("search", "app", "--json").json["builds"]) == 1
    (mirror / ".partial").symlink_to(tmp_path / "theirs")
    assert "leads out" in tfget("mirror", "sync", "mirror", code=4).err
    assert lost(mine) == []


EMPTY_LOCK = 'lock-version = "1.0"\ncreated-by = "test"\npackages = []\n'


@pytest.mark.parametrize("text", ["", "# pip freeze failed\n", "app; os_name == 'none'\n", "--pre"])
@pytest.mark.many_cases
def test_a_choice_of_nothing_prunes_nothing_and_still_brings_yanks(tfget, mirror, tmp_path, text):
    before = blobs(mirror)
    (tmp_path / "wanted.txt").write_text(text)
    digest = tfget("search", "app", "--json").json["builds"][0]["sha256"]
    tfget("yank", digest, "--reason", "wrong sums")
    assert "not pruned" in tfget("mirror", "sync", "mirror", "--prune", code=2).err
    assert blobs(mirror) == before
    assert any("wrong sums" in path.read_text() for path in mirror.glob("targets/projects/*"))
    tfget("mirror", "sync", "mirror", "dep", "-r", "wanted.txt", "--prune", code=2)
    assert blobs(mirror) == before


def test_nor_does_an_empty_lock_or_one_empty_file_of_two(tfget, mirror, tmp_path):
    before = snapshot(mirror)
    (tmp_path / "pylock.toml").write_text(EMPTY_LOCK)
    (tmp_path / "one.txt").write_text("dep")
    (tmp_path / "two.txt").write_text("")
    for files in [["-r", "pylock.toml"], ["-r", "one.txt", "-r", "two.txt"]]:
        tfget("mirror", "sync", "mirror", *files, "--prune", code=2)
    sync(tfget, "dep", "--prune", "--dry-run")
    assert snapshot(mirror) == before


def test_nor_does_an_export_without_builds(tfget, tmp_path):
    tfget.publish(make_wheel(tmp_path, "app"))
    sync(tfget)
    shutil.copytree(tmp_path / "mirror", tmp_path / "hollow")
    (tmp_path / "hollow/mirrored.json").write_text('{"format": 1, "builds": []}')
    tfget("mirror", "export", "hollow", "hollow.tar")
    before = blobs(tmp_path / "mirror")
    assert "not pruned" in tfget("mirror", "import", "hollow.tar", "mirror", "--prune", code=2).err
    source = ["--registry", "hollow", "--root", "registry/root.json"]
    tfget("mirror", "sync", "mirror", "--prune", *source, code=2)
    assert blobs(tmp_path / "mirror") == before


def test_a_folder_that_cannot_be_listed_is_not_an_empty_one(tfget, mirror, tmp_path):
    bound = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"]
    prefix = bound if os.getuid() == 0 else []
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        pytest.skip("root cannot give up its rights here")
    plant(tmp_path, ["full/notes"])
    for folder, mode, command in [
        ("registry/blobs/sha256", 0o300, ["registry", "gc", "registry"]),
        ("registry/blobs/sha256", 0o600, ["registry", "gc", "registry"]),
        ("full", 0o300, ["registry", "init", "full"]),
        ("full", 0o300, ["registry", "backup", "registry", "full"]),
        ("full", 0o300, ["mirror", "sync", "full", "app"]),
        ("mirror/more", 0o000, ["mirror", "verify", "mirror"]),
        ("mirror/more", 0o000, ["mirror", "export", "mirror", "all.tar"]),
    ]:
        (tmp_path / folder).chmod(mode)
        assert "Permission denied" in tfget(*command, prefix=prefix, code=1).err, command
        (tmp_path / folder).chmod(0o755)
