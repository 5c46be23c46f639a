"""Packs: made at publish, taken in place of the wheel, and never a way to other bytes."""

import base64
import hashlib
import io
import json
import random
import shutil
import sqlite3
import tarfile
import zipfile

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from kit import PYTHON, Tfget, compile_library, make_wheel, sha256, snapshot
from served import wait_until


def large(seed, megabytes=17):
    """Repeats too far apart for deflate, so that zstd gains."""
    noise = random.Random(seed).randbytes(40_000)
    return b"".join(b"%d" % part + noise + bytes(960_000) for part in range(megabytes))


def large_wheel(folder, seed=0):
    files = {"big/__init__.py": f"seed = {seed}\n", "big/empty": "", "big/data.bin": large(seed)}
    return make_wheel(folder, "big", files=files, entry_points="big = big:main")


def envelope_in(registry, project="big"):
    indexes = (registry / "targets/projects").glob(f"*.{project}.json")
    newest = max(indexes, key=lambda path: path.stat().st_mtime_ns)
    return json.loads(newest.read_text())["builds"][0]["envelope"]


def statement_in(registry, project="big"):
    return json.loads(base64.b64decode(envelope_in(registry, project)["payload"]))


def pack_in(registry, project="big"):
    pack = statement_in(registry, project)["predicate"].get("pack")
    return pack and registry / "blobs/sha256" / pack["sha256"]


def signed(statement, key_file):
    kind, payload = b"application/vnd.in-toto+json", json.dumps(statement).encode()
    key = load_pem_private_key(key_file.read_bytes(), None)
    signature = key.sign(b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload))
    public = key.public_key().public_bytes_raw().hex()
    return {
        "payloadType": kind.decode(),
        "payload": base64.b64encode(payload).decode(),
        "signatures": [{"keyid": public, "sig": base64.b64encode(signature).decode()}],
    }


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """Two registries, each with a wheel of one name, and other bytes than the other's."""
    folders = [tmp_path_factory.mktemp("published") for _ in range(2)]
    for seed, folder in enumerate(folders):
        Tfget(folder)("publish", large_wheel(folder, seed), "--registry", "registry")
    return folders


class Site:
    """A copy of the first of those registries, on a web server, as tfget's source."""

    def __init__(self, tfget, serve, original):
        shutil.copytree(original, tfget.folder, dirs_exist_ok=True)
        self.tfget = tfget
        self.folder = tfget.folder / "registry"
        self.wheel = next(tfget.folder.glob("*.whl"))
        self.pack = pack_in(self.folder)
        self.server = serve(self.folder)
        tfget("source", "add", "team", self.server.url, "--root", self.folder / "root.json")

    def requests_for(self, name):
        return [headers for path, headers in self.server.requests if path.endswith(name)]

    def transports(self):
        names = {"pack": self.pack.name, "wheel": sha256(self.wheel)}
        used = {kind for kind, name in names.items() if self.requests_for(name)}
        self.server.requests.clear()
        return used

    def expect_installed(self):
        with zipfile.ZipFile(self.wheel) as wheel:
            for name in wheel.namelist():
                if not name.endswith("RECORD"):
                    assert (self.tfget.site / name).read_bytes() == wheel.read(name), name

    def restate(self, statement):
        """As a publisher who has the catalogue can, with no server to check."""
        envelope = json.dumps(signed(statement, self.tfget.folder / "home/keys/publisher"))
        catalog = sqlite3.connect(f"{self.folder}.state/catalog.sqlite")
        with catalog:
            catalog.execute("UPDATE builds SET envelope = ?", (envelope,))
            catalog.execute("UPDATE targets SET outdated = 1")
        catalog.close()
        self.tfget("registry", "renew", self.folder)

    def take_files_of(self, other):
        """Signs the other registry's manifest and pack under this wheel's digest."""
        shutil.copytree(other / "blobs", self.folder / "blobs", dirs_exist_ok=True)
        statement, theirs = statement_in(self.folder), statement_in(other)["predicate"]
        statement["predicate"] |= {"manifest": theirs["manifest"], "pack": theirs["pack"]}
        self.restate(statement)


@pytest.fixture
def site(tfget, serve, published):
    return Site(tfget, serve, published[0])


@pytest.mark.slow
def test_a_pack_and_the_wheel_give_the_same_environment(site, tfget):
    def installed():
        tfget.install("big", "--no-smoke")
        site.expect_installed()
        tfget("verify", "--env", "env", "--no-smoke")
        receipt = next(tfget.site.glob("big-*/tfget-receipt.json"))
        facts = json.loads(receipt.read_text()) | {"installed": None, "yanks_checked": None}
        files = {k: v for k, v in snapshot(tfget.folder / "env").items() if "pip" not in k}
        for name in ["tfget-receipt.json", "RECORD"]:
            del files[str(receipt.with_name(name).relative_to(tfget.folder / "env"))]
        shutil.rmtree(tfget.folder / "env")
        return facts, files

    assert site.pack.stat().st_size < site.wheel.stat().st_size / 2
    packed = installed()
    assert site.transports() == {"pack"}
    assert installed() == packed
    assert site.transports() == set()
    shutil.rmtree(tfget.folder / "home/cache")
    site.pack.unlink()
    assert installed() == packed
    assert site.transports() == {"pack", "wheel"}


def test_a_folder_and_a_server_without_ranges_give_the_pack(site, tfget):
    (site.folder / "blobs/sha256" / sha256(site.wheel)).unlink()
    site.server.ranges = False
    tfget.install("big", "--no-smoke")
    assert len(site.requests_for(site.pack.name)) == 1
    site.expect_installed()
    shutil.rmtree(tfget.folder / "home/cache")
    local = ["--registry", site.folder, "--root", site.folder / "root.json"]
    tfget.install("big", "--no-smoke", "--reinstall", *local)
    site.expect_installed()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_transfer_goes_on_where_it_stopped(site, tfget, ranges):
    whole, breaks = site.pack.read_bytes(), []

    def cut(handler):
        if not handler.path.endswith(site.pack.name) or len(breaks) == 5:
            return False
        first, last = map(int, handler.headers["Range"].removeprefix("bytes=").split("-"))
        breaks.append(first)
        if not ranges:
            return handler.answer(200, whole[: len(whole) * len(breaks) // 6], len(whole))
        body, span = whole[first : last + 1], f"bytes {first}-{last}/{len(whole)}"
        return handler.answer(206, body[: len(body) // 2], len(body), Content_Range=span)

    site.server.intercept, site.server.ranges = cut, ranges
    tfget.install("big", "--no-smoke")
    site.expect_installed()
    assert len(set(breaks)) == 5


def test_the_next_run_keeps_the_chunks_that_came(site, tfget):
    last = f"-{site.pack.stat().st_size - 1}"
    site.server.intercept = lambda it: it.headers.get("Range", "").endswith(last) and it.answer(503)
    tfget.install("big", "--no-smoke", code=6)
    assert not (tfget.folder / "env").exists()
    first_run = {headers["range"] for headers in site.requests_for(site.pack.name)}
    site.server.requests.clear()
    site.server.intercept = lambda it: False
    tfget.install("big", "--no-smoke")
    site.expect_installed()
    assert len(site.requests_for(site.pack.name)) < len(first_run)


@pytest.mark.parametrize("ranges", [True, False])
def test_a_wrong_pack_is_an_integrity_error(site, tfget, published, ranges):
    whole, other = site.pack.read_bytes(), pack_in(published[1] / "registry").read_bytes()
    middle = len(whole) // 2
    site.server.ranges = ranges
    for wrong in [
        whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :],
        whole[:-1],
        whole + b"\0",
        other[: len(whole)].ljust(len(whole)),
    ]:
        site.pack.write_bytes(wrong)
        assert "the pack of big-1.0" in tfget.install("big", code=4).err
        assert site.transports() == {"pack"}
        assert not (tfget.folder / "env").exists()
        assert not list((tfget.folder / "home/cache").rglob("data.bin"))


def test_a_pack_of_a_later_format_is_passed_over(site, tfget):
    whole = site.pack.read_bytes()
    site.pack.write_bytes(whole[:8] + b"\2" + whole[9:])
    assert "it has format 2" in tfget.install("big", "--no-smoke").err
    site.expect_installed()


def test_a_pinned_digest_is_never_met_by_another_wheels_files(site, tfget, published):
    (tfget.folder / "hashed.txt").write_text(f"big==1.0 --hash=sha256:{sha256(site.wheel)}\n")
    tfget("lock", "big", "--python", PYTHON)
    tfget.install("-r", "pylock.toml", "--no-smoke")
    assert site.transports() == {"pack"}
    tfget.install("-r", "hashed.txt", "--no-smoke", "--reinstall")
    assert site.transports() == {"wheel"}

    site.take_files_of(published[1] / "registry")
    shutil.rmtree(tfget.folder / "home/cache")
    tfget.install("big", "--no-smoke", "--reinstall")
    assert tfget.python("-c", "import big; print(big.seed)") == "1"
    shutil.rmtree(tfget.folder / "env")
    for pinned in ["hashed.txt", "pylock.toml"]:
        assert "not those in its signed manifest" in tfget.install("-r", pinned, code=4).err
    tfget.install(site.wheel, "--no-smoke")
    site.expect_installed()


def test_repair_takes_a_packs_files_from_the_cache(site, tfget):
    tfget.install("big", "--no-smoke")
    (tfget.site / "big/data.bin").unlink()
    site.server.stop()
    tfget("verify", "--env", "env", "--no-smoke", "--offline", "--repair")
    site.expect_installed()


def test_upkeep_keeps_packs_and_a_mirror_does_without(site, tfget):
    tfget("registry", "gc", site.folder, "--now")
    tfget("registry", "backup", site.folder, "backup")
    assert sha256(tfget.folder / "backup/registry/blobs/sha256" / site.pack.name) == site.pack.name
    tfget("mirror", "sync", "mirror", "big")
    assert site.transports() == {"wheel"}
    tfget("mirror", "verify", "mirror")
    tfget.install("big", "--no-smoke", "--registry", "mirror", "--root", site.folder / "root.json")
    site.expect_installed()
    site.pack.write_bytes(b"")
    assert site.pack.name in tfget("registry", "check", site.folder, code=4).text


def test_only_large_builds_that_gain_get_a_pack(site, tfget, tmp_path):
    def publish(wheel, *options):
        return tfget("publish", wheel, "--registry", site.folder, "--json", *options).json

    noise = {"noise/data": random.Random(0).randbytes(17_000_000)}
    assert publish(make_wheel(tmp_path, "noise", files=noise))["pack"] is None
    assert publish(make_wheel(tmp_path, "small"))["pack"] is None
    assert publish(site.wheel, "--no-pack", "--restate")["pack"] is None
    tfget("registry", "gc", site.folder, "--now")
    assert not site.pack.exists()
    assert publish(site.wheel, "--restate")["pack"]["sha256"] == sha256(site.pack)


def test_a_library_archive_with_a_link_goes_through_a_pack(tfget, tmp_path):
    library = compile_library(tmp_path / "c", "int f(void) { return 1; }", name="libbig.so.1")
    with tarfile.open(tmp_path / "libbig-1.0.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(library, "lib/libbig.so.1")
        link, data = tarfile.TarInfo("lib/libbig.so"), tarfile.TarInfo("include/big.inc")
        link.type, link.linkname, data.size = tarfile.SYMTYPE, "libbig.so.1", len(large(0))
        archive.addfile(link)
        archive.addfile(data, io.BytesIO(large(0)))
    digest = tfget.publish("libbig-1.0.tar.gz", "--name", "libbig", "--version", "1.0")
    (tmp_path / "registry/blobs/sha256" / digest).unlink()
    tfget("install", "libbig", "--prefix", "prefix", "--no-smoke")
    assert (tmp_path / "prefix/lib/libbig.so").is_symlink()
    assert (tmp_path / "prefix/lib/libbig.so").read_bytes() == library.read_bytes()
    assert (tmp_path / "prefix/include/big.inc").read_bytes() == large(0)


def test_the_server_lists_only_a_pack_of_the_uploads_own_files(served, tfget, published):
    def send(statement, *files):
        for file in files:
            data = file.read_bytes()
            path = f"/api/v1/uploads/{hashlib.sha256(data).hexdigest()}?size={len(data)}&offset=0"
            assert served.request("PATCH", path, data, token=served.token).status == 200
        envelope = signed(statement, served.key)
        envelope["signatures"][0]["keyid"] = key_id
        return served.post("/api/v1/builds", {"envelope": envelope}, token=served.token)

    listed = tfget("registry", "publisher", "list", served.folder, "--json").json["publishers"]
    key_id = listed[0]["key"]
    ours, theirs = (folder / "registry" for folder in published)
    wheel, statement = next(published[0].glob("*.whl")), statement_in(ours)
    unsent = send(statement, wheel)
    assert (unsent.status, "of the pack's" in unsent.text) == (400, True)
    statement["predicate"]["pack"] = statement_in(theirs)["predicate"]["pack"]
    refused = send(statement, pack_in(theirs))
    assert (refused.status, "the pack's contents differ" in refused.text) == (422, True)

    assert served.publish(wheel).json["pack"]["sha256"] == sha256(pack_in(served.folder))
    assert "as a pack" in tfget.install("big", "--no-smoke", *served.reader).err
    assert list((served.folder.with_suffix(".state") / "uploads").iterdir()) == []


def test_what_twine_uploads_gets_a_pack_afterwards(storage, served, tfget, published):
    served.twine(*published[0].glob("*.whl")).check_returncode()
    audit = ["registry", "audit", served.folder]
    wait_until(lambda: "restate" in tfget(*audit).out, "the pack")
    wait_until(lambda: "as a pack" in tfget.install("big", "--reinstall", *served.reader).err, "it")
    tfget("registry", "check", served.folder)
