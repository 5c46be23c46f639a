"""`registry migrate`."""

import itertools
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from backends import BACK, PASSWORD, psql
from kit import DIE_AT_A_SYNC, PYTHON, compile_library, make_wheel, noisy_wheel, sha256
from stored import Stored

pytestmark = pytest.mark.usefixtures("credentials")


def test_a_served_registry_moves_there_and_back_and_clients_notice_nothing(
    served, tfget, backends, reader, tmp_path
):
    served.publish(noisy_wheel(tmp_path, "large", 17), "--no-pack")
    served.yank(served.publish(make_wheel(tmp_path, "bad")).json["sha256"], "--reason", "wrong")
    assert served.twine(make_wheel(tmp_path, "unsigned")).returncode == 0
    invitation = tfget("registry", "invite", served.folder, "alice").out.split()[1:]
    reader("source", "add", "team", served.url, "--root", sha256(served.root))
    reader.install("large", "unsigned", "--report", "--token", served.token)
    reader("request", "missing", "--token", served.token)
    tables = ["builds", "publishers", "tokens", "invitations", "reports", "requests", "audit"]

    def contents():
        stored = Stored(served.folder)
        return {name: set(stored.rows(f"SELECT * FROM {name}")) for name in tables}

    acknowledged, stopping = [], threading.Event()

    def publish_and_read():
        while not stopping.is_set():
            wheel = make_wheel(tmp_path, "busy", len(acknowledged))
            acknowledged.append(served.publish(wheel).json["sha256"])
            found = reader("search", "busy", "--json").json["builds"]
            assert {each["sha256"] for each in found} == set(acknowledged)

    there = backends.new_storage()
    for number, storage in enumerate([there, BACK, there, backends.new_storage(), BACK]):
        before = contents()
        stopping.clear()
        with ThreadPoolExecutor(1) as pool:
            busy = pool.submit(publish_and_read)
            try:
                moved = tfget("registry", "migrate", served.folder, *storage, "--json")
            finally:
                stopping.set()
            busy.result()
        assert moved.json["moved_catalog"] and moved.json["moved_blobs"]
        assert PASSWORD not in moved.text + tfget("registry", "audit", served.folder).out
        assert (moved.json["copied_bytes"] > 2**24) == (number in (0, 1, 3, 4))
        if storage != BACK:
            for part in ["blobs", "metadata", "targets"]:
                shutil.rmtree(served.folder / part, ignore_errors=True)
        after = contents()
        assert all(rows and rows <= after[name] for name, rows in before.items())
        tfget("registry", "check", served.folder)

        assert served.twine(make_wheel(tmp_path, "unsigned", f"2.{number}")).returncode == 0
        shutil.rmtree(reader.folder / "home/cache")
        reader.install("large", f"unsigned==2.{number}", "--reinstall")
        reader("verify", "--env", "env", "--no-smoke")
        reader.install("bad", code=3)
    assert "stays" in tfget("registry", "migrate", served.folder, *BACK).out
    reader(*invitation)


def test_a_reader_of_the_folder_follows_it_to_the_bucket(tfget, backends, tmp_path):
    tfget.publish(make_wheel(tmp_path, "demo"))
    tfget.install("demo")
    tfget("registry", "migrate", "registry", *backends.new_storage())
    tfget.publish(make_wheel(tmp_path, "demo", "2.0"))
    tfget.install("demo==2.0")
    tfget("verify", "--env", "env")
    tfget("mirror", "sync", "mirror")
    tfget("mirror", "verify", "mirror")


def test_a_server_that_is_left_behind_writes_nothing(
    shared, served, another_server, tfget, backends, tmp_path
):
    other = another_server(served)
    for storage in (backends.new_blobs(), backends.new_catalog()):
        tfget("registry", "migrate", served.folder, *storage)
        assert other.get("/healthz").status == 503
        assert other.get("/api/v1/whoami", token=served.token).status == 503
        stale = tfget("registry", "token", "revoke", other.folder, "builder", code=6)
        assert "has been moved" in stale.err
        for name in ["{}/bucket.json", "{}.state/catalog.json"]:
            shutil.copy(name.format(served.folder), name.format(other.folder))
        other.publish(make_wheel(tmp_path, "demo", len(storage)))


def test_a_move_overwrites_nothing_and_carries_no_damage(tfget, backends, tmp_path):
    taken = backends.new_storage()
    tfget("registry", "init", "other", *taken)
    digest = tfget.publish(make_wheel(tmp_path, "demo"))
    migrate = ["registry", "migrate", "registry"]
    assert "says where" in tfget(*migrate, code=2).err
    assert "another registry" in tfget(*migrate, *taken[:2], *backends.new_blobs(), code=2).err
    assert "another registry" in tfget(*migrate, *taken[2:], code=2).err
    same = taken[1] + "&application_name=again"
    assert "in use" in tfget("registry", "migrate", "other", "--catalog", same, code=2).err
    (tmp_path / "registry/blobs/sha256" / digest).write_text("rot")
    assert "of demo 1.0" in tfget(*migrate, *backends.new_storage(), code=4).err
    assert not Stored(tmp_path / "registry").s3 and not Stored(tmp_path / "registry").postgres
    tfget("registry", "check", "other")


def test_a_catalogue_that_was_left_behind_cannot_be_moved_again(
    shared, served, another_server, tfget, backends
):
    other = another_server(served)
    tfget("registry", "migrate", served.folder, *backends.new_catalog())
    for catalog in (["--catalog", "sqlite"], backends.new_catalog()):
        assert (
            "has been moved out" in tfget("registry", "migrate", other.folder, *catalog, code=2).err
        )


def test_another_address_of_the_same_bucket_is_no_move(relay, tfget, backends, tmp_path):
    tfget.publish(make_wheel(tmp_path, "demo"))
    place = ["--blobs", Stored(tmp_path / "registry").place]
    moved = tfget(
        "registry", "migrate", "registry", *place, "--endpoint", backends.seaweed.endpoint
    )
    assert "delete" not in moved.text and "files stay" in moved.out
    relay.seen.clear()
    tfget.publish(make_wheel(tmp_path, "demo", "2.0"))
    assert relay.seen == []


def test_a_move_that_fails_at_its_last_step_can_be_given_up(relay, tfget, tmp_path):
    storage, tfget.new_storage = tfget.new_storage(), list
    tfget.publish(make_wheel(tmp_path, "demo"))
    relay.meddle = lambda r: r.command == "PUT" and "timestamp" in r.path and r.answer(500)
    tfget("registry", "migrate", "registry", *storage, code=6)
    tfget("registry", "renew", "registry", code=6)
    assert "delete" not in tfget("registry", "migrate", "registry", *BACK).text
    tfget.publish(make_wheel(tmp_path, "other"))
    tfget("registry", "check", "registry")


def test_a_restored_copy_keeps_out_of_a_bucket_in_use_and_then_mends_it(shared, tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    blob = f"blobs/sha256/{tfget.publish(wheel)}"
    tfget("registry", "backup", "registry", "backup")
    tfget("registry", "restore", "backup", "restored")
    stored = Stored(tmp_path / "registry")
    migrate = ["registry", "migrate", "restored", "--blobs", stored.place]
    migrate += ["--endpoint", stored.s3.meta.endpoint_url, "--json"]
    assert f"delete {stored.place}/in-use" in tfget(*migrate, code=2).text
    stored.delete("in-use")
    stored.write(blob, bytes(wheel.stat().st_size))
    assert tfget(*migrate).json["copied_blobs"] == 1
    assert stored.read(blob) == wheel.read_bytes()


def test_a_private_registry_is_not_moved_to_an_open_bucket(tfget, backends):
    tfget.init("team", "--private")
    refused = tfget("registry", "migrate", "team", *backends.new_blobs("open"), code=2)
    assert "anyone can read" in refused.err


def test_a_move_may_be_killed_at_any_write(tfget, backends, tmp_path):
    killer = compile_library(tmp_path / "killer", DIE_AT_A_SYNC)
    tfget.publish(make_wheel(tmp_path, "demo"))
    there, kills = backends.new_storage(), 0
    for step in itertools.count(1):
        codes = []
        for storage in (there, BACK):
            migrate = ["registry", "migrate", "registry", *storage]
            codes.append(
                tfget(*migrate, env={"LD_PRELOAD": killer, "DIE_AT": step}, code=None).code
            )
            tfget("resolve", "demo", "--python", PYTHON)
            # A write is refused or kept, but never made where it would be left behind.
            name = f"token{step}{len(codes)}"
            made = tfget("registry", "token", "new", "registry", name, "--scope", "read", code=None)
            tfget(*migrate)
            assert (name in tfget("registry", "token", "list", "registry").out) == (made.code == 0)
        kills += codes.count(-signal.SIGKILL)
        if codes == [0, 0]:
            break
    assert kills > 10
    tfget("registry", "check", "registry")
    assert psql(there[1], "SELECT count(*) FROM builds") == "1"
