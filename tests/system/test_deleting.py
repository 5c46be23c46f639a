"""Taking builds out of a registry: `registry delete`, retention rules and the quota."""

import base64
import json
import shutil
import tarfile

import pytest
from installers import pip
from kit import HASWELL, NATIVE_TAG, NEHALEM, Index, Tfget, make_wheel, noisy_wheel, sha256
from stored import Stored

REASON = "it holds a deploy key"


def delete(served, *digests, **options):
    return served.tfget(
        "registry", "delete", served.folder, *digests, "--reason", REASON, **options
    )


def versions(served):
    builds = served.tfget("search", *served.reader, "--json").json["builds"]
    return sorted(f"{each['name']}-{each['version']}" for each in builds)


def holders(wheel, *folders):
    """The files that hold a piece of the wheel's noise, which no packing makes smaller."""
    data = wheel.read_bytes()
    piece = data[len(data) // 2 :][:32]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if piece in path.read_bytes()]


@pytest.mark.usefixtures("storage")
def test_a_deleted_builds_bytes_are_in_no_registry_backup_or_mirror(tfget, served, tmp_path):
    leaky, stored = noisy_wheel(tmp_path / "wheels", "app", 9), Stored(served.folder)
    published = served.publish(leaky).json
    served.publish(make_wheel(tmp_path / "wheels", "app", "0.9"))
    tfget.install("app", *served.reader)
    tfget("registry", "backup", served.folder, "backup")
    tfget("mirror", "sync", "mirror", *served.reader)
    tfget("mirror", "export", "mirror", "first.tar")
    tfget("mirror", "import", "first.tar", "far")
    copies = [tmp_path / name for name in ["backup", "mirror", "far"]]
    assert all(holders(leaky, copy) for copy in copies)

    assert leaky.name in delete(served, sha256(leaky)[:8]).out
    tfget("registry", "backup", served.folder, "backup")
    assert tfget("mirror", "sync", "mirror", "--json").json["deleted"]["count"] > 0
    tfget("mirror", "export", "mirror", "second.tar", "--since", "first.tar")
    tfget("mirror", "import", "second.tar", "far")

    assert not holders(leaky, served.folder, stored.state, *copies)
    blobs = [sha256(leaky), *([published["pack"]["sha256"]] if published["pack"] else [])]
    for blob in blobs:
        assert not stored.names(f"blobs/sha256/{blob}")
        assert served.get(f"/blobs/sha256/{blob}").status in (404, 410)
    with tarfile.open(tmp_path / "second.tar") as export:
        assert not [name for name in export.getnames() if sha256(leaky) in name]
    tfget("registry", "restore", "backup", "restored")
    for registry in (served.folder, "restored"):
        tfget("registry", "check", registry)
    for mirror in ("mirror", "far"):
        tfget("mirror", "verify", mirror, "--root", served.root)

    entry = tfget("registry", "audit", served.folder, "--json").json["entries"]
    assert [(e["sha256"], e["detail"]) for e in entry if e["action"] == "delete"] == [
        (sha256(leaky), REASON)
    ]
    assert REASON in tfget("verify", "--env", "env", code=None).text
    assert pip(tfget, f"{served.url}/simple/", "app").releases == ["app-0.9"]
    tfget.install("app", *served.reader)
    assert tfget.versions() == {"app": "0.9"}


def test_deleted_bytes_come_back_only_when_that_is_asked_for(tfget, served, tmp_path):
    wheel = make_wheel(tmp_path / "dist", "app")
    served.publish(wheel)
    tfget("lock", "app", *served.reader)
    delete(served, sha256(wheel))
    assert REASON in served.publish(wheel, code=2).out
    assert served.twine(wheel).returncode != 0
    assert REASON in tfget("registry", "import", served.folder, "dist", code=2).out
    assert REASON in tfget.install("-r", "pylock.toml", *served.reader, code=None).err
    assert REASON in served.get(f"/projects/app/{sha256(wheel)}").text

    tfget("registry", "delete", served.folder, sha256(wheel), "--undo")
    served.publish(wheel)
    tfget("registry", "check", served.folder)


def test_a_strangers_project_does_not_take_a_deleted_ones_place(
    tfget, start_registry, serve, tmp_path
):
    upstream = serve(tmp_path / "upstream", kind=Index)
    served = start_registry("--upstream", upstream.simple)
    digest = served.publish(make_wheel(tmp_path, "private")).json["sha256"]
    upstream.add("private", "99")
    delete(served, digest)
    served.stop()
    shutil.rmtree(tmp_path / "served.state/upstream")
    served.start()
    pip(tfget, f"{served.url}/simple/", "private", succeeds=False)


def test_a_deletion_needs_a_reason_and_known_builds_and_is_all_or_nothing(tfget, served, tmp_path):
    digest = served.publish(make_wheel(tmp_path, "app")).json["sha256"]
    assert "--reason" in tfget("registry", "delete", served.folder, digest, code=2).err
    assert "ffffffff" in delete(served, digest, "ffffffff", code=2).err
    assert versions(served) == ["app-1.0"]


def test_a_deletion_that_stopped_leaves_no_index_signed_but_missing(tfget, served, tmp_path):
    digest = served.publish(make_wheel(tmp_path, "app")).json["sha256"]
    # Without this key it stops where a kill might: recorded, but not yet signed.
    key = served.folder.with_suffix(".state") / "keys/timestamp"
    key.rename(tmp_path / "away")
    delete(served, digest, code=1)
    (tmp_path / "away").rename(key)
    assert versions(served) == ["app-1.0"]
    tfget("registry", "delete", served.folder, "ffffff", "--undo", code=2)
    assert versions(served) == []
    tfget("registry", "check", served.folder)


def test_check_finds_deleted_bytes_that_were_put_back(tfget, served, tmp_path):
    wheel = make_wheel(tmp_path, "app")
    served.publish(wheel)
    delete(served, sha256(wheel))
    Stored(served.folder).write(f"blobs/sha256/{sha256(wheel)}", wheel.read_bytes())
    assert "registry gc" in tfget("registry", "check", served.folder, code=4).out
    tfget("registry", "gc", served.folder)
    tfget("registry", "check", served.folder)


@pytest.mark.usefixtures("storage")
def test_retention_keeps_the_newest_and_what_is_relied_on(tfget, served, tmp_path):
    def retention(verb, *arguments, **options):
        return tfget("registry", "retention", verb, served.folder, *arguments, **options)

    for version in ["1", "2", "3", "4", "5", "6"]:
        needs = ["--needs", "AVX2"] if version > "3" else []
        served.publish(make_wheel(tmp_path, "nightly-app", version), *needs)
    served.publish(make_wheel(tmp_path, "stable", "1", requires=["nightly-app==2"]))
    served.publish(make_wheel(tmp_path, "stable", "2"))
    writer = [*served.reader, "--token", served.token]
    tfget.install("nightly-app==1", *served.reader)
    tfget("enrol", "here", "--env", "env", *writer)
    for name, isa in {"old": NEHALEM, "new": HASWELL}.items():
        tfget("enrol", "--host", tfget.host(f"{name}.json", isa=isa), *writer)

    plan = retention("set", "nightly-*", "--newest", "2", "--dry-run", "--json").json["builds"]
    assert {each["filename"].split("-")[1]: each["kept_for"] for each in plan} == {
        "1": "here has it installed",
        "2": "stable 1 requires it",
        "3": "old would be given it",
        "4": None,
    }
    assert retention("list", "--json").json["rules"] == []
    retention("set", "nightly-*", "--newest", "2", "--age", "30d")
    assert retention("apply", "--json").json["builds"] == []
    assert "1 build" in retention("set", "nightly-*", "--newest", "2").err
    retention("apply", "--dry-run")
    assert len(versions(served)) == 8
    retention("apply")
    assert "nightly-app-4" not in versions(served) and len(versions(served)) == 7
    tfget("registry", "check", served.folder)
    retention("remove", "nightly-*")
    retention("remove", "nightly-*", code=2)
    retention("set", "nightly-*", code=2)


def test_what_retention_deleted_still_verifies_where_it_is_installed(tfget, served, tmp_path):
    served.publish(make_wheel(tmp_path, "app", "1"))
    (tmp_path / "node").mkdir()
    node = Tfget(tmp_path / "node")
    node.install("app", *served.reader)
    served.publish(make_wheel(tmp_path, "app", "2"))
    tfget("registry", "retention", "set", served.folder, "app", "--newest", "1")
    tfget("registry", "retention", "apply", served.folder)
    assert versions(served) == ["app-2"]
    node("verify", "--env", "env")


@pytest.mark.usefixtures("storage")
def test_a_quota_refuses_what_does_not_fit_until_there_is_room(tfget, served, tmp_path):
    first, second = (noisy_wheel(tmp_path / "dist", name, 0.6) for name in ["first", "second"])
    tfget("registry", "quota", served.folder, "1MiB")
    served.publish(first)
    assert "quota" in served.publish(second, code=2).out
    assert "413" in served.twine(second).stdout
    assert "quota" in tfget("registry", "import", served.folder, "dist").out
    used = tfget("registry", "quota", served.folder, "--json").json
    assert used["quota"] == 2**20 and first.stat().st_size <= used["used"] < 2**20
    delete(served, sha256(first))
    served.publish(second)
    assert tfget("registry", "quota", served.folder, "none", "--json").json["quota"] is None


def test_a_secret_in_a_builds_metadata_goes_with_it(tfget, served, tmp_path):
    secret = "https://team:hunter2hunter2@git.example/dep.zip"
    leaky = make_wheel(tmp_path / "wheels", "app", "2", requires=[f"dep @ {secret}"])
    served.publish(make_wheel(tmp_path / "wheels", "app", "1"))
    assert "password" in served.publish(leaky, code=2).out
    served.publish(leaky, "--allow-secrets")
    tfget("mirror", "sync", "mirror", *served.reader)
    statement = json.loads(Stored(served.folder).rows("SELECT envelope FROM builds")[-1][0])

    def places():
        folders = [served.folder, Stored(served.folder).state, tmp_path / "mirror"]
        files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
        marks = [b"hunter2", statement["payload"][-200:].encode()]
        return [path for path in files if any(mark in path.read_bytes() for mark in marks)]

    assert b"hunter2" in base64.b64decode(statement["payload"]) and len(places()) > 2
    delete(served, sha256(leaky))
    delete(served, sha256(leaky))
    tfget("mirror", "sync", "mirror")
    assert places() == []
    assert REASON in tfget.install("app==2", *served.reader, code=3).err


def test_a_build_for_a_python_that_would_be_provided_is_relied_on(tfget, tmp_path):
    fitting = tfget.publish(make_wheel(tmp_path, "app", "1", tag=NATIVE_TAG))
    tfget.publish(make_wheel(tmp_path, "app", "2", tag=NATIVE_TAG), "--needs", "AVX2")
    tfget("enrol", "--host", tfget.host("old.json", isa=NEHALEM, python="3.6"))
    rule = ["set", "registry", "app", "--newest", "1", "--dry-run", "--json"]
    plan = tfget("registry", "retention", *rule).json["builds"]
    assert [each["kept_for"] for each in plan] == ["old would be given it"]
    effect = tfget("yank", fitting, "--dry-run", "--json").json["changes"][0]["hosts"]
    assert [(row["name"], row["chosen"]) for row in effect] == [("old", None)]
    assert "AVX2" in effect[0]["note"] or "yanked" in effect[0]["note"]
