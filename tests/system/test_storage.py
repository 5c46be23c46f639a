"""What is particular to PostgreSQL and a bucket: making such a registry, and serving it."""

import itertools
import json
import shutil
import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from backends import BACK, CREDENTIALS, PASSWORD, psql
from installers import pip, uv
from kit import make_wheel, noisy_wheel, sha256
from served import free_port, wait_until
from stored import Stored

pytestmark = pytest.mark.usefixtures("credentials")


def version_in(stored):
    return json.loads(stored.read("metadata/timestamp.json"))["signed"]["version"]


def cut_off(stored):
    """Ends tfget's connections to PostgreSQL, and with them its locks."""
    ended = stored.rows(
        "SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE application_name = 'tfget' AND datname = current_database()"
    )
    pids = ", ".join(str(pid) for pid, _ in ended)
    still_there = f"SELECT pid FROM pg_stat_activity WHERE pid IN ({pids})"
    wait_until(lambda: not stored.rows(still_there), "the connections to end")


def test_init_leaves_only_the_root_and_the_keys_here(tfget, backends, tmp_path):
    *storage, _, endpoint = backends.new_storage("made-by-init")
    made = tfget("registry", "init", "team", *storage, env={"AWS_ENDPOINT_URL": endpoint})
    assert PASSWORD not in made.text and storage[-1] in made.out and made.err == ""
    assert {path.name for path in (tmp_path / "team").iterdir()} == {"root.json", "bucket.json"}
    stored = Stored(tmp_path / "team")
    assert (stored.state / "catalog.json").stat().st_mode & 0o777 == 0o600
    assert not (stored.state / "catalog.sqlite").exists()
    assert stored.read("root.json") == (tmp_path / "team/root.json").read_bytes()
    assert stored.uploads() == []
    tfget("registry", "check", "team")


@pytest.mark.parametrize("half", ["new_catalog", "new_blobs"])
def test_either_half_serves_alone(tfget, backends, start_registry, reader, tmp_path, half):
    tfget.new_storage = getattr(backends, half)
    served = start_registry()
    served.publish(make_wheel(tmp_path, "demo"))
    reader.install("demo", *served.reader)
    tfget("registry", "check", served.folder)


def test_a_mistake_at_init_is_named_and_leaves_nothing_behind(tfget, backends, tmp_path):
    taken = backends.new_storage()
    tfget("registry", "init", "taken", *taken)
    good = dict(zip(*[iter(backends.new_storage())] * 2, strict=True))
    good["--catalog"] = backends.postgres.new_database()
    backends.seaweed.client.put_object(Bucket="closed", Key="photos/uploads/cat.jpg", Body=b"cat")
    latin = backends.postgres.new_database("ENCODING LATIN1 TEMPLATE template0")
    nowhere = f"127.0.0.1:{free_port()}"
    for change, variables, code, words in [
        ({"--catalog": f"mysql://a:{PASSWORD}@b/c"}, {}, 2, "starts with postgresql://"),
        ({"--catalog": f"postgresql://a:{PASSWORD}@{nowhere}/c"}, {}, 6, "Connection refused"),
        ({"--catalog": f"postgresql://a:{PASSWORD}%zz@{nowhere}/c"}, {}, 6, "percent-encoded"),
        ({"--catalog": good["--catalog"].replace("@", "x@")}, {}, 6, "password authentication"),
        ({"--catalog": good["--catalog"] + "x"}, {}, 6, "does not exist"),
        ({"--catalog": taken[1] + "x"}, {}, 2, "no schema"),
        ({"--catalog": latin}, {}, 2, "must have UTF8"),
        ({"--catalog": taken[1]}, {}, 2, "already holds a registry"),
        ({"--blobs": taken[3]}, {}, 2, "already holds another registry"),
        ({"--blobs": "s3://closed/photos"}, {}, 2, "already holds files"),
        ({"--blobs": "closed"}, {}, 2, "is not s3://BUCKET"),
        ({"--blobs": "folder"}, {}, 2, "go with --blobs"),
        ({"--endpoint": nowhere}, {}, 2, "an endpoint must be"),
        ({"--endpoint": f"http://{nowhere}"}, {}, 6, "cannot connect"),
        ({}, {"AWS_SECRET_ACCESS_KEY": "wrong"}, 6, "SignatureDoesNotMatch"),
        ({}, dict.fromkeys(CREDENTIALS, ""), 2, "no credentials"),
    ]:
        options = itertools.chain(*(good | change).items())
        refusal = tfget("registry", "init", "new", *options, env=variables, code=code).text
        assert words in refusal and PASSWORD not in refusal
        assert not list(tmp_path.glob("new*"))
    tfget("registry", "init", "new", *itertools.chain(*good.items()))
    tfget("registry", "check", "taken")


def test_an_init_that_the_store_cuts_short_can_be_run_again(tfget, relay):
    storage = tfget.new_storage()
    relay.meddle = lambda r: r.command == "PUT" and "timestamp" in r.path and r.answer(500)
    tfget("registry", "init", "team", *storage, code=6)
    relay.meddle = lambda request: False
    tfget("registry", "init", "team", *storage)


def test_an_emptied_database_is_not_taken_for_an_empty_registry(tfget, backends, tmp_path):
    tfget.init("team", "--catalog", backends.postgres.new_database(), *backends.new_blobs())
    stored = Stored(tmp_path / "team")
    before = version_in(stored)
    stored.change("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    assert "holds no registry" in tfget("registry", "renew", "team", code=1).err
    assert version_in(stored) == before


def test_a_later_format_is_refused(tfget, shared, tmp_path):
    tfget.init("team")
    Stored(tmp_path / "team").change("UPDATE tfget_format SET format = format + 1")
    assert "upgrade tfget" in tfget("registry", "check", "team", code=1).err


def test_a_large_blob_goes_up_in_parts_and_comes_down_in_ranges(relay, served, reader, tmp_path):
    wheel = noisy_wheel(tmp_path, "large", 35)
    failures = iter([True])
    relay.meddle = lambda r: "partNumber=2" in r.path and next(failures, False) and r.answer(500)
    served.publish(wheel, "--no-pack")
    parts = [size for method, path, size in relay.seen if "partNumber" in path]
    assert parts == [2**24] * 3 + [wheel.stat().st_size - 2**25]
    assert Stored(served.folder).uploads() == []

    path, data = f"/blobs/sha256/{sha256(wheel)}", wheel.read_bytes()
    assert served.get(path, Range="bytes=20000000-20000009").body == data[20000000:20000010]
    assert served.request("HEAD", path).headers["Content-Length"] == str(len(data))
    reader.install("large", *served.reader)


def test_an_upload_goes_on_at_another_server(shared, served, another_server, tmp_path):
    wheel = noisy_wheel(tmp_path, "demo", 0.5)
    data = wheel.read_bytes()
    path = f"/api/v1/uploads/{sha256(wheel)}?size={len(data)}"
    other = another_server(served)
    head = f"PATCH {path} HTTP/1.1\r\nAuthorization: Bearer {served.token}\r\n"
    with socket.create_connection(("127.0.0.1", served.port)) as broken:
        broken.sendall(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data[:200_000])
    wait_until(lambda: other.get(path, token=served.token).json["offset"] == 200_000, "the piece")
    assert other.request("PATCH", f"{path}&offset=5", b"x", served.token).status == 409

    stored = Stored(served.folder)
    (piece,) = stored.uploads()
    stored.write(piece.replace(".0-200000", ".150000-100000"), data[150_000:250_000])
    stored.write(piece.replace(".0-200000", ".400000-9"), data[400_000:400_009])
    assert served.get(path, token=served.token).json == {"offset": 250_000}
    assert other.publish(wheel).json["status"] == "published"
    assert stored.read(f"blobs/sha256/{sha256(wheel)}") == data and stored.uploads() == []


def test_readers_are_redirected_to_presigned_addresses(shared, start_registry, reader, tmp_path):
    served = start_registry("--redirect", "--private")
    wheel = make_wheel(tmp_path, "demo")
    path = f"/blobs/sha256/{served.publish(wheel).json['sha256']}"
    assert served.get(path).status == 401
    sent = served.get(path, token=served.token)
    assert sent.status == 302 and "no-store" in sent.headers["Cache-Control"]
    with urllib.request.urlopen(sent.headers["Location"]) as answer:
        assert answer.read() == wheel.read_bytes()
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(sent.headers["Location"].split("?")[0])
    assert served.request("HEAD", path, token=served.token).status == 200

    reader.install("demo", *served.reader, "--token", served.token)
    index = served.url.replace("//", f"//__token__:{served.token}@") + "/simple/"
    for install in (pip, uv):
        assert install(reader, index, "demo").releases == ["demo-1.0"]
    wait_until(lambda: sum(each.get("status") == 302 for each in served.events()) == 4, "the log")


def test_a_folder_has_nowhere_to_redirect_to(tfget):
    tfget.init("team")
    assert "no bucket" in tfget("registry", "serve", "team", "--redirect", code=2).err


def test_a_public_bucket_is_read_with_no_server(tfget, backends, start_registry, reader, tmp_path):
    tfget.new_storage = lambda: backends.new_storage("open")
    served = start_registry()
    digest = served.publish(make_wheel(tmp_path, "demo")).json["sha256"]
    served.stop()
    stored = Stored(served.folder)
    reader("source", "add", "team", stored.url, "--root", served.root)
    assert "signed by builder" in reader.install("demo").out
    reader("verify", "--env", "env")
    reader("mirror", "sync", "mirror", "demo")
    for path, control in [
        ("metadata/timestamp.json", "no-cache"),
        (f"blobs/sha256/{digest}", "immutable"),
    ]:
        with urllib.request.urlopen(f"{stored.url}/{path}") as answer:
            assert control in answer.headers["Cache-Control"]

    served.start("--private")
    wait_until(lambda: "anyone can read it" in served.log_path.read_text(), "the warning")


def test_new_keys_and_privacy_reach_every_server(shared, served, another_server, tfget, tmp_path):
    served.root = shutil.copy(served.root, tmp_path / "first.json")
    other = another_server(served)
    tfget("registry", "root", "rotate", served.folder, "--online-keys")
    other.publish(make_wheel(tmp_path, "demo"))
    assert served.twine(make_wheel(tmp_path, "one")).returncode == 0
    tfget("registry", "publisher", "rotate", served.folder)
    assert other.twine(make_wheel(tmp_path, "two")).returncode == 0
    tfget.install("demo", "one", "two", *other.reader)
    keys = Stored(served.folder).rows("SELECT pem FROM sealed_keys")
    assert keys and all("ENCRYPTED PRIVATE KEY" in pem for (pem,) in keys)

    tfget("registry", "root", "rotate", served.folder, "--online-keys")
    tfget("registry", "backup", other.folder, "backup")
    tfget("registry", "restore", "backup", "restored")
    tfget("resolve", "two", "--registry", "restored", "--root", served.root)

    served.stop()
    served.start("--private")
    wait_until(lambda: other.get("/root.json").status == 401, "the other server to close")


@pytest.mark.parametrize("conditional", [True, False])
def test_a_writer_who_lost_the_lock_sets_no_version_back(tfget, relay, tmp_path, conditional):
    if not conditional:
        relay.meddle = lambda request: "If-Match" in request.headers and request.answer(501)
    assert ("does not support If-Match" in tfget.init("team").err) != conditional
    for part in ["", ".state"]:
        shutil.copytree(tmp_path / f"team{part}", tmp_path / f"second{part}")
    stored, held, released = Stored(tmp_path / "team"), threading.Event(), threading.Event()

    # Without a condition, the last moment at which a writer can be stopped is earlier.
    def hold_the_first(request):
        wanted = "timestamp" if conditional else "snapshot"
        if request.command == "PUT" and wanted in request.path and not held.is_set():
            held.set()
            released.wait(60)

    relay.meddle = hold_the_first
    slow = tfget.start("registry", "renew", "team")
    assert held.wait(60)
    cut_off(stored)
    tfget("registry", "renew", "second")
    newest = version_in(stored)
    released.set()
    slow.communicate(timeout=60)
    assert slow.returncode == 6 and version_in(stored) == newest


def test_any_text_is_kept_as_it_came(shared, served, tfget, tmp_path):
    digest = served.publish(make_wheel(tmp_path, "demo")).json["sha256"]
    reason = "'); DROP TABLE builds; -- ? $1 \\ \0 \x0100 \u00e9"
    served.post(f"/api/v1/builds/{digest}/yank", {"reason": reason}, token=served.token)
    admin = served.new_token("admin", "admin")
    assert served.request("DELETE", "/api/v1/tokens/builder%00%ff", token=admin).status == 404
    for _ in range(2):
        (build,) = tfget("search", *served.reader, "--json").json["builds"]
        assert build["yanked"] == reason
        tfget("registry", "migrate", served.folder, *BACK)
        tfget("registry", "renew", served.folder)


def test_gc_takes_only_its_own_from_a_bucket(shared, served, tfget, tmp_path):
    for version in "123":
        served.publish(make_wheel(tmp_path, "demo", version))
    stored = Stored(served.folder)
    served.request("PATCH", f"/api/v1/uploads/{'a' * 64}?size=9", b"half", served.token)
    with ThreadPoolExecutor(4) as pool:  # More than one page of a listing.
        list(pool.map(lambda n: stored.write(f"blobs/sha256/{n:064}", b"x"), range(1010)))
    stored.write("notes.txt", b"not ours")
    stored.s3.create_multipart_upload(**stored.key(f"blobs/sha256/{'c' * 64}"))

    def unfinished():
        listed = stored.s3.list_multipart_uploads(Bucket=stored.bucket, Prefix=stored.prefix)
        return len(listed.get("Uploads", []))

    assert tfget("registry", "gc", served.folder, "--json").json["files"] == 0
    tfget("registry", "gc", served.folder, "--now")
    assert len(stored.names("blobs/")) == 6 and len(stored.names("targets/projects/")) == 1
    assert stored.uploads() == [] and stored.read("notes.txt") and unfinished() == 1
    tfget("registry", "check", served.folder)


def test_an_upload_that_goes_missing_is_sent_again(relay, served, tmp_path):
    stored, listings = Stored(served.folder), itertools.count(1)

    def lose_it(request):
        if request.command == "GET" and "uploads%2F" in request.path and next(listings) == 3:
            (piece,) = stored.uploads()
            stored.delete(piece)

    relay.meddle = lose_it
    relay.seen.clear()
    assert served.publish(make_wheel(tmp_path, "demo")).json["status"] == "published"
    assert sum(method == "PUT" and "/uploads/" in path for method, path, _ in relay.seen) == 2


def test_a_collection_stops_when_it_loses_the_lock(relay, tfget, tmp_path):
    tfget.init("team")
    stored = Stored(tmp_path / "team")
    for number in range(5):
        stored.write(f"blobs/sha256/{number:064}", b"x")
    relay.meddle = lambda r: r.command == "DELETE" and "/blobs/" in r.path and cut_off(stored)
    tfget("registry", "gc", "team", "--now", code=6)
    assert len(stored.names("blobs/")) == 4


def test_a_database_that_takes_no_writes_is_refused_on_connecting(tfget, backends):
    url = backends.postgres.new_database()
    psql(url, f"ALTER DATABASE {url.rsplit('/')[-1]} SET default_transaction_read_only = on")
    assert "session is read-only" in tfget("registry", "init", "team", "--catalog", url, code=6).err
