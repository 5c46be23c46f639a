"""check, gc, backup and restore, the catalogue's format, and a server that is killed."""

import itertools
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from churn import Churn
from kit import Tfget, make_wheel, sha256
from served import wait_until
from stored import Stored

KILLS = int(os.environ.get("TFGET_TEST_KILLS", "12"))


def listed(tfget, *options):
    return {each["sha256"] for each in tfget("search", *options, "--json").json["builds"]}


def age(*paths, days=3):
    for path in paths:
        os.utime(path, (time.time() - days * 86400,) * 2)


@pytest.mark.usefixtures("storage")
def test_check_names_each_disagreement_and_its_remedy(served, tfget, tmp_path):
    wheels = [make_wheel(tmp_path, name) for name in ["one", "two", "three"]]
    for wheel in wheels:
        served.publish(wheel)
    assert tfget("registry", "check", served.folder, "--json").json["blobs"] == 6

    stored = Stored(served.folder)
    blobs = [f"blobs/sha256/{sha256(wheel)}" for wheel in wheels]
    stored.delete(blobs[0])
    stored.write(blobs[1], stored.read(blobs[1])[::-1])
    stored.delete(next(name for name in stored.names() if name.endswith(".three.json")))
    stored.change("UPDATE builds SET yanked = 'unsigned' WHERE project = 'one'")
    before = {name: stored.read(name) for name in stored.names()}
    found = tfget("registry", "check", served.folder, code=4).out
    for words in [
        "of one 1.0 py3-none-any, is missing",
        "of two 1.0 py3-none-any, has changed",
        "three.json is missing",
        "projects/one.json does not match the catalogue",
        "found 4 problems",
    ]:
        assert words in found
    assert {name: stored.read(name) for name in stored.names()} == before

    tfget("registry", "renew", served.folder)
    for wheel in wheels[:2]:
        served.publish(wheel)
    tfget("registry", "check", served.folder)


def test_gc_takes_only_what_no_one_can_want(served, tfget, tmp_path):
    digests = [
        served.publish(make_wheel(tmp_path, "demo", f"1.{n}")).json["sha256"] for n in range(3)
    ]
    served.yank(digests[0], "--reason", "old")
    served.request("PATCH", f"/api/v1/uploads/{'a' * 64}?size=9", b"half", served.token)
    upload = next((tmp_path / "served.state/uploads").iterdir())
    orphan = served.folder / "blobs/sha256" / ("b" * 64)
    draft = served.folder / "metadata/.tmp-0123456789abcdef"
    orphan.write_text("orphan")
    draft.write_text("draft")
    assert tfget("registry", "gc", served.folder, "--json").json["files"] == 0

    age(upload, draft, *(served.folder / "blobs/sha256").iterdir())
    assert tfget("registry", "gc", served.folder, "--dry-run", "--json").json["files"] == 3
    assert orphan.exists()
    assert tfget("registry", "gc", served.folder, "--json").json["bytes"] == len("halforphandraft")
    assert len(list((served.folder / "targets/projects").iterdir())) == 4
    tfget("registry", "gc", served.folder, "--now")
    assert len(list((served.folder / "targets/projects").iterdir())) == 1
    assert len(list((served.folder / "metadata").iterdir())) == 4
    tfget("registry", "check", served.folder)
    tfget.install("demo", "--build", digests[0], *served.reader)


@pytest.mark.usefixtures("storage")
def test_a_server_collects_superseded_indexes_by_itself(start_registry, tmp_path):
    served = start_registry("--lifetime", "7s")
    for version in ["1", "2", "3"]:
        served.publish(make_wheel(tmp_path, "demo", version))
    stored = Stored(served.folder)
    assert len(stored.names("targets/projects/")) == 3
    stored.change("UPDATE retired_files SET retired = retired - 3601")
    wait_until(lambda: len(stored.names("targets/projects/")) == 1, "the collection")


@pytest.mark.usefixtures("storage")
@pytest.mark.slow
def test_a_restored_backup_is_accepted_by_a_client_that_has_seen_newer(served, tfget, tmp_path):
    first = served.publish(make_wheel(tmp_path, "first")).json["sha256"]
    with ThreadPoolExecutor(1) as pool:
        busy = pool.submit(
            lambda: [served.publish(make_wheel(tmp_path, "busy", n)) for n in range(8)]
        )
        tfget("registry", "backup", served.folder, "backup")
        busy.result()
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o700
    tfget("registry", "check", "backup/registry")
    tfget("registry", "backup", served.folder, "backup")
    served.publish(make_wheel(tmp_path, "second"))
    assert tfget("registry", "backup", served.folder, "backup", "--json").json["copied_blobs"] == 2
    kept = listed(tfget, *served.reader)
    for number in range(20):
        served.yank(first, *(["--undo"] if number % 2 else ["--reason", "later"]))
    served.publish(make_wheel(tmp_path, "lost"))
    assert len(listed(tfget, *served.reader)) == len(kept) + 1

    served.stop()
    assert "overwrites nothing" in tfget("registry", "restore", "backup", served.folder, code=2).err
    for _ in range(2):
        shutil.rmtree(served.folder)
        shutil.rmtree(tmp_path / "served.state")
        assert "repeat any yank" in tfget("registry", "restore", "backup", served.folder).err
        served.start()
        assert listed(tfget, *served.reader) == kept
        served.publish(make_wheel(tmp_path, "after"))
        tfget.install("after", "first", *served.reader)
        served.stop()
    tfget("registry", "check", served.folder)


@pytest.mark.usefixtures("storage")
def test_a_backup_is_restored_from_a_disk_that_is_only_read(served, tfget, tmp_path):
    digest = served.publish(make_wheel(tmp_path, "demo")).json["sha256"]
    tfget("registry", "backup", served.folder, "backup")
    apart = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*apart, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine gives no mount namespace")
    read_only = [*apart, "sh", "-c", 'mount --bind -o ro backup backup && exec "$@"', "sh"]
    tfget("registry", "restore", "backup", "again", prefix=read_only)
    assert listed(tfget, "--registry", "again", "--root", served.root) == {digest}


@pytest.mark.usefixtures("storage")
def test_a_backup_goes_nowhere_harmful_and_a_damaged_one_is_not_restored(served, tfget, tmp_path):
    digest = served.publish(make_wheel(tmp_path, "demo")).json["sha256"]
    tfget("registry", "init", "other")
    tfget("registry", "backup", "other", "others")
    for place, words in [
        (served.folder / "inside", "holds private keys"),
        ("others", "another registry"),
        ("other", "not a backup"),
    ]:
        assert words in tfget("registry", "backup", served.folder, place, code=2).err
    tfget("registry", "backup", served.folder, "backup")
    (tmp_path / "backup/registry/blobs/sha256" / digest).write_text("rot")
    assert "of demo 1.0" in tfget("registry", "restore", "backup", "again", code=4).err
    assert not list(tmp_path.glob("again*/*"))


def test_a_catalogue_of_another_format_is_refused_and_left_alone(tfget, tmp_path):
    tfget.init("registry")
    path = tmp_path / "registry.state/catalog.sqlite"
    with closing(sqlite3.connect(path, isolation_level=None)) as catalog:
        for version, advice in [(2, "with tfget 0.1.0"), (5, "upgrade tfget")]:
            catalog.execute(f"PRAGMA user_version = {version}")
            refusal = tfget("registry", "check", "registry", code=1).err
            assert f"has format {version}" in refusal and advice in refusal
            assert catalog.execute("PRAGMA user_version").fetchone() == (version,)


@pytest.mark.parametrize("kills", [KILLS])
@pytest.mark.usefixtures("storage")
@pytest.mark.slow
def test_kill_9_loses_no_acknowledged_build_and_no_reader_sees_a_bad_index(served, tmp_path, kills):
    acknowledged, stopping, reads = set(), threading.Event(), []
    churn = Churn(served.tfget, served.folder)

    def publish(worker):
        for number in itertools.takewhile(lambda _: not stopping.is_set(), itertools.count()):
            noise = {"noise": random.Random(number).randbytes(200_000)}
            wheel = make_wheel(tmp_path / "wheels", f"p{number % 5}", f"{worker}.{number}", noise)
            result = served.publish(wheel, code=None, env={"PIP_RETRIES": "0"})
            assert result.code in (0, 6), result.text
            if result.code == 0:
                acknowledged.add(result.json["sha256"])

    def read():
        (tmp_path / "reader").mkdir()
        reader = Tfget(tmp_path / "reader")
        host = reader.host("host.json")
        while not stopping.is_set():
            promised, gone = acknowledged | churn.kept, set(churn.deleted)
            result = reader("search", "--host", host, *served.reader, "--json", code=None)
            assert result.code in (0, 6), result.text
            if result.code == 0:
                reads.append({each["sha256"] for each in result.json["builds"]})
                assert promised <= reads[-1] and not gone & reads[-1]
                churn.expect_whole_imports(reads[-1])

    chance = random.Random(9)
    with ThreadPoolExecutor(5) as pool:
        work = [pool.submit(read), *(pool.submit(publish, worker) for worker in range(3))]
        work.append(pool.submit(churn.run, stopping))
        try:
            for _ in range(kills):
                # Each life sees a publish through, so the kill meets the others in full flow.
                count = len(acknowledged)
                wait_until(
                    lambda c=count: len(acknowledged) > c or any(w.done() for w in work),
                    "a publish",
                )
                time.sleep(chance.uniform(0, 0.15))
                served.stop(signal.SIGKILL)
                served.start()
            wait_until(lambda: reads or any(each.done() for each in work), "a read")
        finally:
            stopping.set()
        for each in work:
            each.result()

    everything = listed(served.tfget, *served.reader)
    assert len(acknowledged) >= kills and acknowledged <= everything
    assert all(seen <= everything | churn.deleted for seen in reads)
    churn.expect_outcome(everything, Stored(served.folder))
    served.tfget("registry", "check", served.folder)
    print(f"{kills} kills, {len(acknowledged)} acknowledged, {len(reads)} reads")
    print(f"{len(churn.deleted)} imports and as many deletions")


def test_a_backup_is_not_made_inside_what_it_copies(tfget):
    tfget("registry", "init", "served")
    refused = tfget("registry", "backup", "served", "served.state/keys/backup", code=2)
    assert "inside the state directory" in refused.err
    assert not (tfget.folder / "served.state/keys/backup").exists()
