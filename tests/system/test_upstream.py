"""A registry as a pull-through cache of a Python index on loopback."""

import base64
import hashlib
import http.client
import io
import json
import os
import random
import tarfile
import threading
import zipfile
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import pytest
from installers import JSON, pip, uv
from kit import NEHALEM, Index, make_wheel, sha256
from served import wait_until

MB = 1 << 20


@pytest.fixture
def upstream(serve, tmp_path):
    return serve(tmp_path / "upstream", kind=Index)


@pytest.fixture
def cache(start_registry, upstream):
    """Its upstream has a password, and its pages last a second."""
    address = upstream.simple.replace("://", "://team:hunter2@")
    served = start_registry("--upstream", address, env={"TFGET_UPSTREAM_SECONDS": 1})
    served.simple = f"{served.url}/simple/"
    yield served
    served.stop()
    assert "hunter2" not in served.log_path.read_text()


def files_of(cache, name, index="/simple/"):
    return cache.get(f"{index}{name}/", Accept=JSON).json["files"]


def link_to(cache, name):
    return urljoin(f"/simple/{name}/", files_of(cache, name)[0]["url"])


def add_large(upstream, name="large", size=MB):
    return upstream.add(name, files={"data": random.Random(0).randbytes(size)})


def add_sdist(upstream, name, tmp_path):
    """Its build needs `backend`, which the upstream has too."""
    wheel = make_wheel(tmp_path / "built", name)
    backend = "import shutil\ndef build_wheel(folder, *args, **more):\n"
    backend += f"    shutil.copy({wheel.name!r}, folder)\n    return {wheel.name!r}\n"
    upstream.add("backend", files={"backend.py": backend})
    members = {
        "pyproject.toml": b'[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n',
        "PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n".encode(),
        wheel.name: wheel.read_bytes(),
    }
    path = upstream.folder / f"{name}-1.0.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for member, data in members.items():
            info = tarfile.TarInfo(f"{name}-1.0/{member}")
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    upstream.list(name, path)


@pytest.mark.usefixtures("storage")
def test_dependencies_come_once_from_the_upstream_and_outlast_it(tfget, cache, upstream, tmp_path):
    upstream.add("base", "1.0")
    upstream.add("base", "2.0", yanked="broken")
    add_sdist(upstream, "source", tmp_path)
    cache.publish(make_wheel(tmp_path, "app", requires=["base", "source"]))
    everything = ["app-1.0", "base-1.0", "source-1.0"]
    assert pip(tfget, cache.simple, "app").releases == everything
    assert sorted(upstream.downloads()) == [
        f"{n}-1.0-py3-none-any.whl" for n in ("backend", "base")
    ]
    password = "Basic " + base64.b64encode(b"team:hunter2").decode()
    assert {headers["authorization"] for _, headers in upstream.requests} == {password}

    cache.stop()
    upstream.stop()
    cache.start()
    wait_until(lambda: files_of(cache, "base") and "upstream:" in cache.log_path.read_text(), "age")
    assert uv(tfget, cache.simple, "app").releases == everything
    unknown = cache.get("/simple/other/")
    assert (unknown.status, upstream.url in unknown.text) == (502, False)


def test_pages_keep_the_upstreams_facts_and_follow_its_changes(cache, upstream):
    wheel = make_wheel(upstream.folder, "base")
    metadata = zipfile.ZipFile(wheel).read("base-1.0.dist-info/METADATA")
    Path(f"{wheel}.metadata").write_bytes(metadata)
    facts = {
        "upload-time": "2019-02-25T10:00:00.123456Z",
        "requires-python": ">=3.6",
        "core-metadata": {"sha256": hashlib.sha256(metadata).hexdigest()},
    }
    upstream.list("base", wheel, yanked="broken", **facts)
    (entry,) = files_of(cache, "base")
    assert entry == upstream.entries["base"][wheel.name] | {"url": entry["url"]}
    assert cache.get(link_to(cache, "base") + ".metadata").body == metadata
    assert cache.get("/simple/absent/").status == 404
    upstream.add("base", "2.0")
    wait_until(lambda: len(files_of(cache, "base")) == 2, "the new release")


def test_an_upstream_with_bare_html_pages(tfget, cache, upstream):
    wheel = upstream.add("base")
    (upstream.folder / "simple/base/index.json").unlink()
    (upstream.folder / "simple/base/index.html").write_text(f'<a href="/{wheel.name}">file</a>')
    assert uv(tfget, cache.simple, "base").releases == ["base-1.0"]
    assert cache.get(link_to(cache, "base")).body == wheel.read_bytes()
    assert upstream.downloads() == [wheel.name]


def test_only_listed_files_are_fetched(cache, upstream):
    upstream.add("base")
    unlisted = make_wheel(upstream.folder, "base", "9.0")
    assert cache.get(f"/upstream/base/{sha256(unlisted)}/{unlisted.name}").status == 404
    assert cache.get(link_to(cache, "base") + ".metadata").status == 404
    assert {path for path, _ in upstream.requests} == {"/simple/base/"}


def start_reading(cache, link):
    connection = cache.connect()
    connection.request("GET", link)
    return connection.getresponse()


@pytest.mark.usefixtures("storage")
def test_readers_follow_one_download_that_none_of_them_can_stop(cache, upstream):
    wheel = add_large(upstream)
    data, link, proceed = wheel.read_bytes(), link_to(cache, "large"), threading.Event()

    def pause_half_way(handler):
        if handler.path.endswith(".whl"):
            handler.answer(200, data[: MB // 2], length=len(data))
            assert proceed.wait(60)
            return handler.wfile.write(data[MB // 2 :])
        return None

    upstream.intercept = pause_half_way
    readers = [start_reading(cache, link) for _ in range(4)]
    assert all(reader.read(MB // 4) == data[: MB // 4] for reader in readers)
    readers.pop(0).close()
    proceed.set()
    assert all(reader.read() == data[MB // 4 :] for reader in readers)
    assert cache.get(link, Range="bytes=-10").body == data[-10:]
    assert upstream.downloads() == [wheel.name]


def test_a_dropped_download_resumes_under_its_reader(cache, upstream):
    data = add_large(upstream).read_bytes()
    upstream.intercept = lambda handler: (
        handler.path.endswith(".whl")
        and "Range" not in handler.headers
        and handler.answer(200, data[: MB // 2], length=len(data))
    )
    assert cache.get(link_to(cache, "large")).body == data


@pytest.mark.parametrize("size", [100, MB])
@pytest.mark.usefixtures("storage")
def test_a_file_that_fails_its_digest_is_never_served_whole_or_kept(cache, upstream, size):
    wheel = add_large(upstream, size=size)
    data = wheel.read_bytes()
    wheel.write_bytes(data[:-1] + b"?")
    answer = start_reading(cache, link_to(cache, "large"))
    if answer.status == 200:
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            answer.read()
    else:
        assert (answer.status, b"digest" in answer.read()) == (502, True)
    wheel.write_bytes(data)
    wait_until(lambda: "upstream:" in cache.log_path.read_text(), "the failure")
    assert cache.get(link_to(cache, "large")).body == data


def test_memory_does_not_grow_with_a_file(cache, upstream):
    """TFGET_TEST_UPSTREAM_MB makes it larger."""
    block, count = bytes(MB), int(os.environ.get("TFGET_TEST_UPSTREAM_MB", 200))
    expected = hashlib.sha256()
    for _ in range(count):
        expected.update(block)
    listed = {"size": count * MB, "hashes": {"sha256": expected.hexdigest()}}
    upstream.list("huge", make_wheel(upstream.folder, "huge"), **listed)

    def generate(handler):
        if handler.path.endswith(".whl"):
            handler.answer(200, length=count * MB)
            return sum(handler.wfile.write(block) for _ in range(count))
        return None

    upstream.intercept = generate
    answer = start_reading(cache, link_to(cache, "huge"))
    assert sum(map(len, iter(lambda: answer.read(MB), b""))) == count * MB
    status = Path(f"/proc/{cache.process.pid}/status").read_text()
    peak_kb = int(status.split("VmHWM:")[1].split()[0])
    print(f"peak: {peak_kb} kB")
    assert peak_kb < 64 * 1024


def test_a_published_name_hides_the_upstream_until_it_is_opted_in(tfget, cache, upstream, tmp_path):
    for version in ("1.0", "2.0"):
        upstream.add("base", version)
    old_link = link_to(cache, "base")
    own = make_wheel(tmp_path, "base", files={"base/__init__.py": "team = True"})
    cache.publish(own, "--hide-upstream")
    assert "upstream" not in cache.publish(make_wheel(tmp_path, "base", "0.9")).err
    assert "upstream" not in cache.publish(make_wheel(tmp_path, "private")).err
    assert uv(tfget, cache.simple, "base").read("base") == "team = True"
    assert cache.get(old_link).status == 404

    def chosen(spec):
        return tfget("resolve", spec, *cache.reader, "--json").json["chosen"]["sha256"]

    assert chosen("base") == sha256(own)
    assert tfget("registry", "upstream", "allow", cache.folder, "Base", "--json").json["mixed"] == [
        "base"
    ]
    assert uv(tfget, cache.simple, "base").releases == ["base-2.0"]
    assert uv(tfget, cache.simple, "base==1.0").read("base") == "team = True"
    assert chosen("base==1.0") == sha256(own) != chosen("base")
    tfget("registry", "upstream", "deny", cache.folder, "base")
    assert tfget("registry", "upstream", "list", cache.folder, "--json").json["mixed"] == []
    assert uv(tfget, cache.simple, "base").releases == ["base-1.0"]


@pytest.mark.usefixtures("storage")
def test_a_family_is_hidden_whole_even_by_a_publish_to_the_folder(tfget, cache, upstream, tmp_path):
    upstream.add("tensorflow-gpu")
    wheel = make_wheel(tmp_path, "tensorflow")
    tfget("publish", wheel, "--registry", cache.folder, "--key", cache.key, "--hide-upstream")
    assert files_of(cache, "tensorflow-gpu") == []


def test_a_frameworks_family_stays_on_offer_unless_hiding_is_asked_for(cache, upstream, tmp_path):
    upstream.add("tensorflow-gpu")
    assert "is still offered" in cache.publish(make_wheel(tmp_path, "tensorflow")).err
    assert len(files_of(cache, "tensorflow-gpu")) == 1


def test_a_hosts_address_skips_official_wheels_that_cannot_run_there(tfget, cache, upstream):
    for version in ("1.5.0", "1.12.0"):
        upstream.add("tensorflow", version, tag="py3-none-manylinux1_x86_64")
    host = tfget.host("old.json", isa=NEHALEM)
    address = tfget("index-url", *cache.reader, "--host", host).out.strip()
    assert uv(tfget, address, "tensorflow").releases == ["tensorflow-1.5.0"]
    assert "1.12.0" in cache.get(urlsplit(address).path + "tensorflow/").text
    assert len(files_of(cache, "tensorflow")) == 2


@pytest.mark.slow
def test_tfget_gets_dependencies_through_the_registry_alone(tfget, cache, upstream, tmp_path):
    upstream.add("base")
    add_sdist(upstream, "source", tmp_path)
    cache.publish(make_wheel(tmp_path, "app", requires=["base", "source"]))
    assert "hash-checked" in tfget.install("app", *cache.reader, "--no-index").out
    assert {"app", "base", "source"} <= set(tfget.versions())
    tfget.install("absent", *cache.reader, "--no-index", code=3)


def test_tfget_takes_only_listings_that_the_registry_signed(tfget, cache, upstream, serve):
    for name in ("base", "other"):
        upstream.add(name)
    static = serve(cache.folder)
    resolve = ["resolve", "base", "--registry", static.url, "--root", cache.root]
    tfget(*resolve, code=3)
    tfget(*resolve, "--index-url", upstream.simple)

    changed = cache.get("/upstream/base/listing").json
    payload = base64.b64decode(changed["payload"]).replace(b"1.0", b"6.6")
    changed["payload"] = base64.b64encode(payload).decode()
    for body in (json.dumps(changed).encode(), cache.get("/upstream/other/listing").body):
        static.intercept = lambda h, body=body: "/upstream/" in h.path and h.answer(200, body)
        assert "upstream listing of base" in tfget(*resolve, code=4).err


@pytest.mark.usefixtures("storage")
def test_listings_get_a_new_key_once_the_registrys_own_is_revoked(tfget, start_registry, upstream):
    cache = start_registry("--upstream", upstream.simple, "--lifetime", "14s")
    upstream.add("base")
    resolve = ["resolve", "base", *cache.reader, "--no-index"]
    tfget(*resolve)
    tfget("registry", "publisher", "revoke", cache.folder, "registry", "--reason", "leaked")
    wait_until(lambda: tfget(*resolve, code=None).code == 0, "a new key")
    last = tfget("registry", "audit", cache.folder, "--json").json["entries"][-1]
    assert (last["actor"], last["action"], last["subject"]) == ("server", "enrol", "registry")


def test_a_crowd_shares_one_failure_of_the_upstream(cache, upstream):
    release = threading.Event()
    upstream.intercept = lambda handler: release.wait(60) and handler.answer(403)
    crowd = [cache.connect() for _ in range(8)]
    for connection in crowd:
        connection.request("GET", "/simple/base/")
    # Connections are taken in order, so these answers come well after the crowd has queued.
    wait_until(lambda: upstream.requests, "the first request")
    assert [cache.get("/healthz").status for _ in range(20)] == [200] * 20
    release.set()
    assert [connection.getresponse().status for connection in crowd] == [502] * 8
    assert len(upstream.requests) < 4

    upstream.intercept = lambda handler: False
    upstream.add("base")
    assert files_of(cache, "base")
