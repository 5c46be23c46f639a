"""Everything that a release stored still opens. tools/release-samples wrote the samples."""

import base64
import json
import os
import re
import shutil
import sqlite3
import subprocess
import threading
import time
import venv
from contextlib import closing, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urljoin

import pytest
import tomllib
from backends import CREDENTIALS, POSTGRES
from botocore.exceptions import ReadTimeoutError
from kit import ROOT, SERIES, Tfget, make_wheel, sha256
from schemas import check, tool_table
from served import wait_until

RELEASES = sorted((ROOT / "tests/data/released").iterdir())
INSTALLED = {"core": "1.0", "demo": "1.0"}


def set_clock(tfget, when):
    """Files keep their times, which journals and the cache go by."""
    preload = subprocess.check_output(["faketime", "now", "printenv", "LD_PRELOAD"], text=True)
    tfget.environ.update(LD_PRELOAD=preload.strip(), FAKETIME=f"{when - int(time.time()):+d}")
    tfget.environ.update(NO_FAKE_STAT="1", FAKETIME_DONT_FAKE_MONOTONIC="1")


def adopt_environment(folder, series):
    """Puts this Python under an environment that another may have made."""
    if series != SERIES:
        (folder / f"lib/python{series}").rename(folder / f"lib/python{SERIES}")
        for path in [*folder.rglob("tfget-receipt.json"), *folder.glob(".tfget/**/*")]:
            if path.is_file():
                before = path.stat()
                text = path.read_bytes()
                path.write_bytes(
                    text.replace(f"python{series}".encode(), f"python{SERIES}".encode())
                )
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    venv.create(folder, symlinks=True)


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def facts(request, tfget):
    """Unpacks a release's samples in tfget's folder, and sets its clock to their time."""
    unpack = ["tar", "-xpf", request.param / "samples.tar.xz", "--no-same-owner"]
    subprocess.run(unpack, cwd=tfget.folder, check=True)
    facts = json.loads((request.param / "facts.json").read_text())
    for name in ["env", "unfinished"]:
        adopt_environment(tfget.folder / name, facts["series"])
    set_clock(tfget, facts["written"] + 60)
    return facts


def newcomer(tfget):
    (tfget.folder / "newcomer").mkdir()
    other = Tfget(tfget.folder / "newcomer")
    other.environ = tfget.environ | {"TFGET_HOME": str(other.folder / "home")}
    return other


def test_what_it_stored_matches_the_schemas(facts, tmp_path):
    for name in ["host", "build"]:
        check(f"{name}.schema.json", json.loads((tmp_path / f"{name}.json").read_text()))
    tool_table(tomllib.loads((tmp_path / "pylock.toml").read_text()))
    receipts = [json.loads(path.read_text()) for path in tmp_path.rglob("tfget-receipt.json")]
    assert {receipt["build"]["kind"] for receipt in receipts} == {"wheel", "library"}
    for receipt in receipts:
        envelope = check("receipt.schema.json", receipt)["signature"]["envelope"]
        check("statement.schema.json", json.loads(base64.b64decode(envelope["payload"])))


def test_a_host_and_a_build(tfget, facts):
    host = tfget("host", "--from", "host.json", "--json").json
    assert host.items() >= json.loads((tfget.folder / "host.json").read_text()).items()
    assert tfget("check", "build.json", "--host", "host.json", "--json").json["verdict"] == "works"


def test_settings_and_trust_state(tfget, facts):
    (source,) = tfget("source", "list", "--json").json["sources"]
    assert (source["name"], source["roots"]) == ("builds", [facts["root"]])
    (pin,) = tfget("pin", "list", "--json").json["pins"]
    assert pin["project"] == "demo"
    before = (tfget.folder / "home/settings.toml").read_text()
    tfget("pin", "add", "core", "home/keys/publisher.pub")
    assert (tfget.folder / "home/settings.toml").read_text().startswith(before)

    # Only a reader that remembers the later timestamp can tell that this is a rollback.
    (tfget.folder / "older-timestamp.json").rename(
        tfget.folder / "registry/metadata/timestamp.json"
    )
    tfget("resolve", "demo", code=4)
    newcomer(tfget)("resolve", "demo", "--registry", "../registry", "--root", facts["root"])


def test_a_registry_is_read_whole(tfget, facts):
    builds = tfget("search", "--json").json["builds"]
    assert {build["sha256"] for build in builds} == set(facts["builds"].values())
    assert [build["version"] for build in builds if build["yanked"]] == ["3.0"]
    assert tfget("registry", "check", "registry", "--json").json["ok"]

    # With the wheel gone, only its pack and its manifest can give the files.
    (tfget.folder / "registry/blobs/sha256" / facts["builds"]["large 1.0"]).unlink()
    shutil.rmtree(tfget.folder / "env")
    shutil.rmtree(tfget.folder / "home/cache")
    assert "its publisher's script passed" in tfget.install("demo==1.0", "large").out
    assert (tfget.site / "large/zeros").read_bytes() == bytes(17 * 2**20)


def shape_of(catalog):
    """Its format, and the SQL of its tables and indexes without white space."""
    with closing(sqlite3.connect(catalog)) as database:
        rows = database.execute("SELECT name, coalesce(sql, '') FROM sqlite_master")
        tables = {name: "".join(sql.split()) for name, sql in rows}
        return database.execute("PRAGMA user_version").fetchone(), tables


def test_a_new_catalogue_has_the_shape_of_an_old_one_that_was_opened(tfget, facts, tmp_path):
    tfget("registry", "audit", "registry")
    tfget.init("new")
    old = shape_of(tmp_path / "registry.state/catalog.sqlite")
    assert "builds" in old[1] and shape_of(tmp_path / "new.state/catalog.sqlite") == old


def test_a_registry_is_written_with_its_keys_and_its_proposal(tfget, facts, tmp_path):
    root_key = ["--key", "registry.state/keys/root"]
    tfget("registry", "root", "sign", "proposal.json", *root_key, "--key", "second.key")
    assert (
        tfget("registry", "root", "apply", "registry", "proposal.json", "--json").json["version"]
        == 3
    )
    tfget("publish", make_wheel(tmp_path, "demo", "4.0"), "--registry", "registry")
    tfget("yank", facts["builds"]["demo 3.0"], "--undo", "--registry", "registry")
    tfget.install("demo==3.0")
    tfget.install("demo==4.0")


def test_a_registry_is_renewed_long_after_it_expired(tfget, facts):
    set_clock(tfget, facts["written"] + 500 * 86400)
    assert "expired" in tfget("resolve", "demo", code=4).err
    tfget("registry", "renew", "registry")
    tfget("resolve", "demo")


def test_a_backup(tfget, facts):
    tfget("registry", "restore", "backup", "restored")
    assert tfget("registry", "check", "restored", "--json").json["ok"]
    found = tfget("search", "--registry", "restored", "--root", facts["root"], "--json").json
    assert {build["sha256"] for build in found["builds"]} == set(facts["builds"].values())


def test_a_lock(tfget, facts):
    lock = tfget.folder / "pylock.toml"
    tfget("lock", "demo==1.0", "--host", "host.json", "--check")
    text = lock.read_text().replace("python_version == '3.10'", f"python_version == '{SERIES}'")
    lock.write_text(text)
    shutil.rmtree(tfget.folder / "env")
    tfget.install("-r", lock, "--require-signed")
    assert tfget.versions() == INSTALLED


def test_an_environment(tfget, facts):
    assert tfget.versions() == INSTALLED
    assert tfget("verify", "--env", "env", "--json").json["ok"]
    assert "already installed" in tfget.install("demo==1.0").out
    tfget.install("demo==2.0")
    tfget("uninstall", "demo", "core", "--env", "env")
    assert list(tfget.site.iterdir()) == []


def test_an_unfinished_upgrade_is_undone(tfget, facts):
    tfget("install", "core", "--env", "unfinished")
    assert tfget.python("-c", "import demo; print(demo.version)", env="unfinished") == "1.0"
    assert tfget("verify", "--env", "unfinished", "--json").json["ok"]
    assert not list((tfget.folder / "unfinished").rglob("demo-2.0*"))


def test_a_prefix(tfget, facts):
    (package,) = tfget("list", "--prefix", "prefix", "--json").json["packages"]
    assert package["sha256"] == facts["builds"]["libanswer 1.0"]
    tfget("verify", "--prefix", "prefix")
    tfget("uninstall", package["name"], "--prefix", "prefix")
    assert [path for path in (tfget.folder / "prefix").rglob("*") if path.is_file()] == []


def test_the_cache(tfget, facts):
    cached = tfget("cache", "info", "--check", "--json").json["builds"]
    assert {"core 1.0", "demo 1.0"} <= {build["title"] for build in cached}
    assert not any(build["damaged"] for build in cached)
    for title in ["core 1.0", "demo 1.0"]:
        (tfget.folder / "registry/blobs/sha256" / facts["builds"][title]).unlink()
    shutil.rmtree(tfget.folder / "env")
    tfget.install("demo==1.0")
    assert tfget.versions() == INSTALLED


def test_a_mirror_its_state_and_its_export(tfget, facts, index):
    root = ["--root", facts["mirror_root"]]
    tfget("mirror", "verify", "mirror", *root)
    other = newcomer(tfget)
    other("mirror", "import", "../export.tar", "imported", *root)
    other.install("demo==1.0", "public", "--registry", "imported", *root, "--no-index")
    assert other.versions() == {**INSTALLED, "public": "1.0"}

    index.add("public", "1.1")
    assert tfget("mirror", "sync", "mirror", "--json").json["root"] == facts["mirror_root"]
    other.install("public==1.1", "--registry", "../mirror", *root, "--no-index")


def check_server(tfget, server, facts):
    """Its tokens, invitation, yank, report, request and profile."""
    server.token = facts["token"]
    builds = tfget("search", *server.reader, "--json").json["builds"]
    assert {build["version"]: bool(build["yanked"]) for build in builds} == {
        "1.0": False,
        "2.0": True,
    }
    (good,) = [build["sha256"] for build in builds if not build["yanked"]]
    assert "1 passed, 0 failed" in server.get(f"/projects/tool/{good}").text
    assert [each["spec"] for each in server.get("/api/v1/requests").json["requests"]] == ["tool>=3"]
    assert "tool-1.0-py3-none-any.whl" in server.get(facts["profile"] + "tool/").text
    assert server.post("/api/v1/requests", {}, token=facts["revoked"]).status == 401
    server.publish(make_wheel(tfget.folder, "tool", "3.0"))

    other = newcomer(tfget)
    other("join", server.url, *facts["invitation"])
    assert (
        other("publish", make_wheel(other.folder, "gift"), "--json").json["publisher"] == "newcomer"
    )
    entries = tfget("registry", "audit", server.folder, "--json").json["entries"]
    assert {"enrol", "yank"} <= {entry["action"] for entry in entries}


class Unavailable(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(503)


def test_a_served_registry_and_its_upstream_cache(tfget, facts, start_registry):
    port = facts["upstream_port"]
    with ThreadingHTTPServer(("127.0.0.1", port), Unavailable) as upstream:
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        try:
            server = start_registry("--upstream", f"http://127.0.0.1:{port}/simple", name="team")
            link = re.search(r'href="([^"#]+whl)', server.get("/simple/public/").text)[1]
            (tfget.folder / "got").write_bytes(server.get(urljoin("/simple/public/", link)).body)
            assert sha256(tfget.folder / "got") == facts["public"]
            check_server(tfget, server, facts["team"])
        finally:
            upstream.shutdown()


def put(backends, key, path):
    """A store that has just started holds up its first writes."""
    with suppress(ReadTimeoutError):
        return backends.seaweed.client.put_object(Bucket="closed", Key=key, Body=path.read_bytes())
    return None


def test_a_catalogue_in_postgresql_and_a_bucket(tfget, facts, backends, start_registry):
    url = backends.postgres.new_database()
    load = [POSTGRES / "psql", "-Xq", "-vON_ERROR_STOP=1", "-f", tfget.folder / "catalog.sql", url]
    subprocess.run(load, check=True, capture_output=True)
    objects, prefix = tfget.folder / "bucket/sample", url.rsplit("_", 1)[1]
    for path in filter(os.path.isfile, objects.rglob("*")):
        wait_until(
            partial(put, backends, f"{prefix}/{path.relative_to(objects)}", path), "the store"
        )
    moved = {
        "stored.state/catalog.json": {"url": url},
        "stored/bucket.json": {
            "endpoint": backends.seaweed.endpoint,
            "location": f"s3://closed/{prefix}",
        },
    }
    for name, places in moved.items():
        path = tfget.folder / name
        path.write_text(json.dumps(json.loads(path.read_text()) | places))
    tfget.environ.update(CREDENTIALS)
    # A store refuses a request that is signed at another time than its own.
    set_clock(tfget, int(time.time()))
    tfget("registry", "renew", "stored")
    assert tfget("registry", "check", "stored", "--json").json["ok"]
    check_server(tfget, start_registry(name="stored"), facts["stored"])
