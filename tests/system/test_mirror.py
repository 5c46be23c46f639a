"""Mirrors: made from a registry and an index on loopback, and read by a machine with neither."""

import io
import os
import random
import shlex
import shutil
import subprocess
import tarfile
import threading
import time

import pytest
from kit import NATIVE_TAG, NEHALEM, Tfget, make_wheel, sha256, snapshot
from sdists import add_sdist
from served import wait_until

WINDOWS_TAG = NATIVE_TAG.replace("linux_x86_64", "win_amd64")


@pytest.fixture
def offline(tmp_path):
    (tmp_path / "offline").mkdir()
    return Tfget(tmp_path / "offline")


@pytest.fixture
def team(tfget, index, tmp_path):
    """`app` is in the registry, and needs `dep` from the index. Neither needs `other`."""
    index.add("dep", uploaded="2019-03-04")
    index.add("other")
    tfget.publish(make_wheel(tmp_path / "wheels", "unwanted"))
    return tfget.publish(make_wheel(tmp_path / "wheels", "app", requires=["dep"]))


def sync(tfget, *arguments, folder="mirror", **options):
    return tfget("mirror", "sync", folder, *arguments, "--json", **options).json


def added(synced):
    return sorted(build["filename"] for build in synced["added"])


def pins(synced, location=None):
    return ["--registry", location or synced["mirror"], "--root", synced["root"]]


def blob_requests(server):
    return [path for path, _ in server.requests if "/blobs/" in path or ".whl" in path]


def bulky(name, size=300_000):
    return {f"{name}/__init__.py": "", f"{name}/data": random.Random(name).randbytes(size)}


def test_the_printed_line_installs_from_a_registry_and_an_index(tfget, team, offline, tmp_path):
    printed = tfget("mirror", "sync", "mirror", "app").out
    assert "it expires at" in printed
    assert "in 365 days" in printed
    files = [path for path in (tmp_path / "mirror").rglob("*") if path.is_file()]
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in files)
    assert not (tmp_path / "mirror.state").exists()
    before = snapshot(tmp_path / "mirror")

    offline(*shlex.split(printed.splitlines()[-1])[1:])
    installed = offline.install("app", "--require-signed").out
    assert "signed by owner" in installed
    assert "mirror" in installed.split("1 dependency")[1]
    assert offline.versions() == {"app": "1.0", "dep": "1.0"}
    offline("verify", "--env", "env")
    assert "is sound" in offline("mirror", "verify", tmp_path / "mirror").out
    assert snapshot(tmp_path / "mirror") == before


def test_with_no_spec_everything_is_copied(tfget, team, offline, tmp_path):
    assert len(sync(tfget)["added"]) == 2
    reader = ["--registry", tmp_path / "mirror", "--root", tmp_path / "registry/root.json"]
    offline.install("unwanted", *reader)
    tfget.publish(make_wheel(tmp_path / "wheels", "later"))
    assert added(sync(tfget)) == ["later-1.0-py3-none-any.whl"]


@pytest.mark.slow
def test_each_host_gets_its_own_files(tfget, index, offline):
    index.add("app", requires=["fast", "paint; sys_platform == 'win32'", "mac; os_name == 'x'"])
    for tag in (NATIVE_TAG, WINDOWS_TAG, "cp27-cp27m-win_amd64", "py2.py3-none-any"):
        index.add("fast", tag=tag)
    add_sdist(index, "paint")
    hosts = ["--host", tfget.host("linux.json")]
    hosts += ["--host", tfget.host("windows.json", os="windows", libc=None)]
    hosts += ["--host", tfget.host("arm.json", arch="aarch64", isa=[])]
    synced = sync(tfget, "app", *hosts)
    assert set(added(synced)) == {
        "app-1.0-py3-none-any.whl",
        f"fast-1.0-{NATIVE_TAG}.whl",
        f"fast-1.0-{WINDOWS_TAG}.whl",
        "fast-1.0-py2.py3-none-any.whl",
        "paint-1.0-py3-none-any.whl",
    }
    assert len(index.downloads()) == len(set(index.downloads())) == 4
    steps = offline.install("app", *pins(synced), "--json").json["steps"]
    assert [step["tag"] for step in steps] == ["py3-none-any", NATIVE_TAG]
    offline.install("paint", *pins(synced), env={"PATH": ""})

    for path in hosts[1::2]:
        path.unlink()
    shutil.rmtree(tfget.folder / "home/cache")
    index.requests.clear()
    assert sync(tfget)["added"] == []
    assert index.downloads() == []


@pytest.mark.slow
def test_a_wheel_that_would_have_to_be_compiled_elsewhere_is_named(tfget, index):
    index.add("app", requires=["native"])
    add_sdist(index, "native", NATIVE_TAG)
    windows = tfget.host("windows.json", os="windows", libc=None)
    refusal = tfget("mirror", "sync", "mirror", "app", "--host", windows, code=3).err
    assert f"native-1.0-{WINDOWS_TAG}.whl" in refusal
    assert not (tfget.folder / "mirror").exists()


def test_specs_are_mirrored_alone_and_together(tfget, index):
    index.add("one", requires=["dep!=2"])
    index.add("two", requires=["dep<3"])
    for version in "123":
        index.add("dep", version)
    assert len(sync(tfget, "one", "two")["added"]) == 5
    assert len(sync(tfget, "dep==1", "dep==2", folder="versions")["added"]) == 2


def test_a_dry_run_gives_the_size_and_writes_nothing(tfget, team, index):
    planned = sync(tfget, "app", "--dry-run")
    assert not (tfget.folder / "mirror").exists()
    assert index.downloads() == []
    synced = sync(tfget, "app")
    assert planned["added"] == synced["added"]
    assert 0 < planned["bytes"] <= synced["bytes"]
    before = snapshot(tfget.folder / "mirror")
    assert sync(tfget, "other", "--prune", "--dry-run")["unwanted"]["count"] == 4
    assert snapshot(tfget.folder / "mirror") == before
    assert sync(tfget)["present"]["count"] == 2


def test_a_second_sync_moves_only_metadata(tfget, team, index, serve, offline):
    server = serve(tfget.folder / "registry")
    sync(tfget, "app", "--registry", server.url, "--root", "registry/root.json")
    tfget("yank", team, "--reason", "for a moment")
    tfget("yank", team, "--undo")
    (tfget.folder / "mirror").rename(tfget.folder / "mounted")
    for each in (server, index):
        each.requests.clear()
    synced = sync(tfget, folder="mounted")
    assert (synced["added"], synced["bytes"]) == ([], 0)
    assert server.requests
    assert blob_requests(server) + blob_requests(index) == []
    offline.install("app", *pins(synced))


@pytest.mark.parametrize("from_registry", [True, False])
def test_a_sync_killed_in_a_download_resumes(tfget, index, serve, offline, from_registry):
    names = ["one", "two", "slow"]
    wheels = {name: index.add(name, files=bulky(name)) for name in names}
    index.add("app", requires=names)
    server, source = index, []
    if from_registry:
        for wheel in wheels.values():
            tfget.publish(wheel)
        server = serve(tfget.folder / "registry")
        source = ["--registry", server.url, "--root", "registry/root.json"]
    half = wheels["slow"].read_bytes()[:150_000]
    released = threading.Event()

    def stall(handler):
        is_slow = handler.path.endswith((sha256(wheels["slow"]), wheels["slow"].name))
        if not is_slow or "Range" in handler.headers:
            return False
        handler.answer(200, half, length=wheels["slow"].stat().st_size)
        return released.wait(60)

    def holds(name, size):
        copies = tfget.folder.glob(f"[hm]*/**/{sha256(wheels[name])}*")
        return any(path.is_file() and path.stat().st_size == size for path in copies)

    def has_arrived():
        finished = all(holds(name, wheels[name].stat().st_size) for name in names[:2])
        return finished and holds("slow", len(half))

    def settled():
        try:
            return has_arrived()
        except FileNotFoundError:
            return False

    server.intercept = stall
    process = tfget.start("mirror", "sync", "mirror", "app", *source)
    wait_until(settled, "two files and a half")
    process.kill()
    process.communicate()
    released.set()
    server.requests.clear()

    synced = sync(tfget)
    starts = [(path, headers.get("range", "bytes=0-")) for path, headers in server.requests]
    ends = tuple(end for wheel in wheels.values() for end in (sha256(wheel), wheel.name))
    # An index is also asked for the last bytes of a wheel, which hold its dependencies.
    fetched = [start for path, start in starts if path.endswith(ends) and start.endswith("-")]
    assert fetched == [f"bytes={len(half)}-"]
    offline.install("app", *pins(synced))


@pytest.mark.slow
def test_a_mirror_is_usable_whenever_a_sync_is_killed(tfget, team, index, offline):
    started = time.monotonic()
    synced = sync(tfget, "app")
    took = time.monotonic() - started
    chance = random.Random(5)
    for version in range(2, 10):
        index.add("dep", str(version))
        wheel = make_wheel(tfget.folder / "wheels", "app", str(version), None, [f"dep=={version}"])
        tfget.publish(wheel)
        process = tfget.start("mirror", "sync", "mirror")
        time.sleep(chance.uniform(0, took))
        process.kill()
        process.communicate()
        offline("mirror", "verify", synced["mirror"], "--root", synced["root"])
        planned = offline.install("app", *pins(synced), "--dry-run", "--json").json
        assert "passed over" not in str(planned["notes"])
    sync(tfget)
    offline.install("app", *pins(synced))
    assert offline.versions() == {"app": "9", "dep": "9"}


def test_prune_drops_what_is_no_longer_wanted(tfget, team, offline):
    sync(tfget, "app")
    kept = sync(tfget, "other")
    assert kept["unwanted"]["count"] == 4
    offline.install("app", *pins(kept), "--dry-run")
    pruned = sync(tfget, "--prune")
    assert len(list((tfget.folder / "mirror").glob("**/blobs/sha256/*"))) == 2
    assert "no source has dep" in offline.install("dep", *pins(pruned), code=3).err
    assert offline("mirror", "verify", pruned["mirror"], "--json").json["not_mirrored"] == 2
    offline.install("other", *pins(pruned))


def test_superseded_metadata_goes_after_an_hour(tfget, team):
    sync(tfget, "app")
    sync(tfget)
    metadata = tfget.folder / "mirror/more/1/metadata"
    assert len(list(metadata.glob("*.snapshot.json"))) == 2
    oldest = min(metadata.glob("*.snapshot.json"))
    sync(tfget, prefix=["faketime", "-f", "+2h"])
    assert not oldest.exists()


def test_yanks_and_dates_of_an_index_carry_over(tfget, index, offline):
    index.add("dep", "1.0", uploaded="2019-03-04")
    sync(tfget, "dep")
    index.add("dep", "2.0", uploaded="2021-05-06")
    synced = sync(tfget)

    def chosen(*arguments):
        return offline("resolve", *arguments, *pins(synced), "--json").json["chosen"]["version"]

    assert (chosen("dep"), chosen("dep", "--exclude-newer", "2020-01-01")) == ("2.0", "1.0")
    index.list("dep", index.folder / "dep-2.0-py3-none-any.whl", yanked="it leaks")
    sync(tfget)
    assert (chosen("dep"), chosen("dep==2.0")) == ("1.0", "2.0")
    assert "it leaks" in offline("resolve", "dep", *pins(synced)).out


@pytest.mark.parametrize("over_http", [False, True])
def test_a_build_that_was_not_mirrored_is_named(tfget, offline, serve, tmp_path, over_http):
    plain = tfget.publish(make_wheel(tmp_path / "plain", "app", tag=NATIVE_TAG))
    wheel = make_wheel(tmp_path / "wide", "app", files={"app.py": ""}, tag=NATIVE_TAG)
    wide = tfget.publish(wheel, "--needs", "SSE4.2")
    synced = sync(tfget, "app", "--host", tfget.host("old.json", isa=NEHALEM[:2]))
    reader = pins(synced, serve(tmp_path / "mirror").url if over_http else None)
    for options in ([], ["--dry-run"]):
        refusal = offline.install("app", *reader, *options, code=6).err
        assert f"({wide[:12]}) is listed in" in refusal
        assert "was not mirrored" in refusal
        assert plain[:12] in refusal
    assert "was not mirrored" in offline("resolve", "app", *reader).out
    assert "was not mirrored" in offline("mirror", "sync", "copy", "app", *reader, code=6).err
    assert not (offline.folder / "env").exists()
    offline.install("app", *reader, "--build", plain)


def test_no_tree_can_be_hidden_or_moved(tfget, team, offline, tmp_path):
    synced = sync(tfget, "app")
    first, second = synced["root"].split(",")
    repeated = ["--root", first, "--root", second]
    offline.install("app", "--registry", synced["mirror"], *repeated, "--dry-run")
    only_first = ["--registry", synced["mirror"], "--root", first]
    assert "is not pinned" in offline.install("app", *only_first, code=3).err

    shutil.copytree(tmp_path / "mirror/more/1", tmp_path / "promoted")
    shutil.copytree(tmp_path / "mirror", tmp_path / "hidden", ignore=lambda *_: ["more"])
    shutil.copytree(tmp_path / "promoted", tmp_path / "swapped")
    shutil.copytree(tmp_path / "hidden", tmp_path / "swapped/more/1")
    for name in ("promoted", "swapped"):
        assert "pinned" in offline.install("dep", *pins(synced, tmp_path / name), code=4).err
        refusal = offline.install("dep", "--registry", tmp_path / name, *repeated, code=4).err
        assert "rearranged" in refusal
    refusal = offline.install("app", *pins(synced, tmp_path / "hidden"), code=4).err
    assert "lacks more/1" in refusal
    assert not (offline.folder / "env").exists()


def test_a_mirror_of_a_mirror(tfget, team, offline, serve):
    first = sync(tfget, "app", "other")
    source = pins(first, serve(tfget.folder / "mirror").url)
    assert len(sync(offline, *source, folder="whole")["added"]) == 3
    second = sync(offline, "app", *source)
    assert (second["root"], len(second["added"])) == (first["root"], 2)
    offline.install("app", *pins(second))


def test_a_sync_neither_goes_back_nor_changes_its_sources(tfget, team, tmp_path):
    shutil.copytree(tmp_path / "registry", tmp_path / "stale")
    tfget("yank", team, "--reason", "broken")
    sync(tfget)
    tfget("registry", "init", "stranger")
    before = snapshot(tmp_path / "mirror")
    for name, code, cause in (("stale", 4, "older metadata"), ("stranger", 2, "another registry")):
        source = ["--registry", name, "--root", f"{name}/root.json"]
        assert cause in tfget("mirror", "sync", "mirror", *source, code=code).err
    assert "no source has" in tfget("mirror", "sync", "mirror", "mistyped", code=3).err
    assert snapshot(tmp_path / "mirror") == before
    assert sync(tfget)["present"]["count"] == 2


def test_a_rotated_root_reaches_readers(tfget, team, offline):
    synced = sync(tfget, "app")
    offline(*shlex.split(synced["reader_command"])[1:])
    tfget("registry", "root", "rotate", "registry", "--online-keys")
    assert sync(tfget)["root"] != synced["root"]
    offline.install("app")


def test_the_administrators_own_key_and_lifetime(tfget, index, offline):
    index.add("dep")
    tfget("key", "new", "admin.key")
    synced = sync(tfget, "dep", "--key", "admin.key", "--days", "10", "--state", "private")
    assert not (tfget.folder / "home/mirrors").exists()
    offline("pin", "add", "dep", tfget.folder / "admin.key.pub")
    late = {"prefix": ["faketime", "-f", "+12d"]}
    assert "expired" in offline.install("dep", *pins(synced), code=4, **late).err
    assert "expired" in offline("mirror", "verify", synced["mirror"], code=4, **late).err
    offline("mirror", "export", synced["mirror"], "late.tar", **late)
    assert "it expired at" in offline("mirror", "import", "late.tar", "late", **late).out
    offline("resolve", "dep", *pins(synced), "--grace", "5", **late)


def test_verify_finds_damage_and_a_sync_mends_it(tfget, team, index, tmp_path):
    synced = sync(tfget, "app")
    verify = ["mirror", "verify", "mirror", "--root", synced["root"]]
    rotten = tmp_path / "mirror/blobs/sha256" / team
    stamp = rotten.stat()
    rotten.write_bytes(bytes(stamp.st_size))
    os.utime(rotten, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    dep = sha256(index.folder / "dep-1.0-py3-none-any.whl")
    (tmp_path / "mirror/more/1/blobs/sha256" / dep).unlink()
    report = tfget(*verify, code=4).err
    assert "of app-1.0-py3-none-any.whl, does not match" in report
    assert "of dep-1.0-py3-none-any.whl, is missing" in report
    assert tfget("mirror", "export", "mirror", "out.tar", code=4)
    assert not list(tmp_path.glob("out.tar*"))
    assert len(sync(tfget, "--recheck")["added"]) == 2
    tfget(*verify)

    next((tmp_path / "mirror/targets/projects").glob("*.unwanted.json")).write_text("{}")
    assert "unwanted" in tfget(*verify, code=4).err
    sync(tfget)
    tfget(*verify)
    assert "no root is pinned" in tfget(*verify[:-1], synced["root"].split(",")[0], code=4).err


def test_a_link_on_the_disk_does_not_lead_a_sync_elsewhere(tfget, team, tmp_path):
    sync(tfget)
    (tmp_path / "mirror/targets").rename(tmp_path / "elsewhere")
    (tmp_path / "mirror/targets").symlink_to(tmp_path / "elsewhere")
    assert "leads out of the mirror" in tfget("mirror", "sync", "mirror", code=4).err


def test_export_and_import(tfget, team, index, offline, tmp_path):
    sync(tfget, "app")
    command = tfget("mirror", "export", "mirror", offline.folder / "first.tar").out.splitlines()[-1]
    printed = offline(*shlex.split(command)[1:]).out
    offline(*shlex.split(printed.splitlines()[-1])[1:])
    offline.install("app")
    assert "not overwritten" in offline("mirror", "export", "mirror", "first.tar", code=2).err

    index.add("big", files=bulky("big"))
    sync(tfget, "big", "--prune")
    export = ["mirror", "export", "mirror", offline.folder / "next.tar", "--split", "100k"]
    parts = tfget(*export, "--json").json["files"]
    assert [os.path.getsize(part) for part in parts[:3]] == [100_000] * 3
    before = snapshot(offline.folder / "mirror")
    os.rename(parts[2], tmp_path / "aside")
    assert "next.tar.003" in offline("mirror", "import", "next.tar", "mirror", code=4).err
    assert snapshot(offline.folder / "mirror") == before
    os.rename(tmp_path / "aside", parts[2])
    offline("mirror", "import", parts[0], "mirror")
    offline("mirror", "verify", "mirror")
    offline.install("big")
    assert "older metadata" in offline("mirror", "import", "first.tar", "mirror", code=4).err

    (tmp_path / "untarred").mkdir()
    subprocess.run(f"cat {shlex.join(parts)} | tar -xC untarred", shell=True, cwd=tmp_path)
    tfget("mirror", "verify", "untarred")


@pytest.mark.parametrize(
    ("name", "kind", "code"),
    [
        ("../outside", tarfile.REGTYPE, 2),
        ("metadata/../../../outside", tarfile.REGTYPE, 2),
        ("metadata/link", tarfile.SYMTYPE, 4),
        ("blobs/sha256/" + "0" * 64, tarfile.REGTYPE, 4),
        ("root.json", tarfile.REGTYPE, 4),
    ],
)
def test_a_bad_export_is_refused_and_leaves_nothing(tfget, tmp_path, name, kind, code):
    tfget.publish(make_wheel(tmp_path / "wheels", "app"))
    sync(tfget)
    tfget("mirror", "export", "mirror", "out.tar")
    with tarfile.open(tmp_path / "out.tar", "a") as archive:
        member = tarfile.TarInfo(name)
        member.type = kind
        archive.addfile(member, io.BytesIO())
    before = set(tmp_path.iterdir())
    tfget("mirror", "import", "out.tar", "imported", code=code)
    assert set(tmp_path.iterdir()) == before


def test_mistakes(tfget, index, offline, tmp_path):
    index.add("dep")
    (tmp_path / "documents").mkdir()
    (tmp_path / "documents/notes.txt").write_text("mine")
    sync(tfget, "dep")
    tfget("mirror", "export", "mirror", "out.tar")
    for arguments, code, cause in [
        (["sync", "documents", "dep"], 2, "neither a mirror nor an empty directory"),
        (["sync", "new"], 2, "no registry to copy"),
        (["sync", "new", "dep", "--state", "new/keys"], 2, "keys must stay out"),
        (["sync", "new", "dep", "--days", "0"], 2, "--days"),
        (["sync", "mirror", "--pre"], 2, "need a SPEC"),
        (["verify", "documents"], 2, "not the directory of a mirror"),
        (["export", "mirror", "new.tar", "--split", "lots"], 2, "700M"),
        (["import", "documents/notes.txt", "new"], 2, "not a tar archive"),
        (["import", "out.tar", "new", "--root", "1" * 64], 4, "pinned fingerprint"),
    ]:
        assert cause in tfget("mirror", *arguments, code=code).err
    assert not list(tmp_path.glob("new*"))
    assert "no requirements are saved" in offline("mirror", "sync", tmp_path / "mirror", code=2).err


@pytest.mark.slow
def test_a_served_mirror_feeds_tfget_and_pip(tfget, team, offline, start_registry, tmp_path):
    synced = sync(tfget, "app")
    url = start_registry(name="mirror").url
    offline.install("app", *pins(synced, url))
    assert "was not mirrored" in offline.install("unwanted", *pins(synced, url), code=6).err
    offline.python("-m", "pip", "install", "-t", tmp_path / "by-pip", "app", "-i", f"{url}/simple")
    assert (tmp_path / "by-pip/dep/__init__.py").exists()
