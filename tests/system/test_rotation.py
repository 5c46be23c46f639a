"""Changing a registry's keys, with readers who pinned it before."""

import itertools
import json
import shutil
import signal

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from kit import DIE_AT_A_SYNC, PYTHON, Tfget, compile_library, make_wheel, sha256
from securesystemslib.signer import CryptoSigner, SSlibKey
from stored import Stored
from tuf.api.metadata import Metadata
from tuf.ngclient import Updater

ROOT = ["registry", "root"]
# Naming the interpreter spares each call the search for others.
RESOLVE = ["resolve", "--python", PYTHON]


@pytest.fixture
def registry(tfget, tmp_path):
    tfget.publish(make_wheel(tmp_path, "demo"))
    shutil.copy(tmp_path / "registry/root.json", tmp_path / "first.json")
    return tmp_path / "registry"


@pytest.fixture
def keys(registry):
    return registry.with_name("registry.state") / "keys"


def read_afresh(tfget, root="first.json", **options):
    """As a reader who has the pin and remembers nothing."""
    shutil.rmtree(tfget.folder / "fresh", ignore_errors=True)
    source = ["--registry", "registry", "--root", root]
    return tfget(*RESOLVE, "demo", *source, env={"TFGET_HOME": "fresh"}, **options)


@pytest.mark.usefixtures("storage")
@pytest.mark.slow
def test_two_of_three_keys_on_other_machines(tfget, registry, keys, tmp_path):
    tfget.install("demo")
    (keys / "root").rename(tmp_path / "old")
    assert "no root key was given" in tfget(*ROOT, "rotate", registry, code=2).err
    for name in "abc":
        tfget("key", "new", name)
    added = [f"--add-key={name}.pub" for name in "abc"]
    change = [*added, "--remove-key", keys / "root.pub", "--threshold", 2]
    assert "2 of" in tfget(*ROOT, "propose", registry, "next.json", *change).out

    def sign_elsewhere(key):
        (tmp_path / f"at-{key}").mkdir()
        carried = (tmp_path / "next.json").read_text().replace("\n", "\r\n")
        (tmp_path / f"at-{key}/next.json").write_text(carried, encoding="utf-16")
        shown = Tfget(tmp_path / f"at-{key}")(*ROOT, "sign", "next.json", "--key", f"../{key}").out
        assert sha256(tmp_path / "first.json") in shown
        return f"at-{key}/next.json"

    old, a, b = map(sign_elsewhere, ["old", "a", "b"])
    assert "0 of 1" in tfget(*ROOT, "apply", registry, a, b, code=4).err
    assert "1 of 2" in tfget(*ROOT, "apply", registry, old, a, a, code=4).err
    assert not tfget(*ROOT, "show", a, "--json").json["complete"]
    second = tfget(*ROOT, "apply", registry, old, a, b, "--json").json
    assert (second["version"], second["roles"]["root"]["threshold"]) == (2, 2)
    assert second["root"] == "sha256:" + sha256(registry / "root.json")

    assert "not a root key" in tfget(*ROOT, "rotate", registry, "--key", "old", code=2).err
    tfget(*ROOT, "rotate", registry, "--key", "a", code=4)
    tfget(*ROOT, "rotate", registry, "--key", "a", "--key", "c", "--online-keys")
    assert "propose the change again" in tfget(*ROOT, "apply", registry, old, a, b, code=2).err

    tfget.publish(make_wheel(tmp_path, "demo", "2.0"))
    tfget("verify", "--env", "env")
    for pin in ["first.json", sha256(tmp_path / "first.json"), second["root"]]:
        assert "2.0" in read_afresh(tfget, pin).out
    tfget("source", "add", "team", registry, "--root", registry / "root.json")
    tfget("verify", "--env", "env")


def test_a_proposal_cannot_be_changed_on_its_way(tfget, registry, keys, tmp_path):
    tfget(*ROOT, "propose", registry, "next.json")
    assert "not overwritten" in tfget(*ROOT, "propose", registry, "next.json", code=2).err
    tfget(*ROOT, "propose", registry, "other.json", "--days", 9)
    tfget(*ROOT, "sign", "next.json", "--key", keys / "root")
    both = ["next.json", "other.json"]
    assert "different proposals" in tfget(*ROOT, "apply", registry, *both, code=2).err
    proposal = json.loads((tmp_path / "next.json").read_text())
    proposal["next"]["signed"]["expires"] = "2999-01-01T00:00:00Z"
    (tmp_path / "next.json").write_text(json.dumps(proposal))
    assert "was altered" in tfget(*ROOT, "apply", registry, "next.json", code=4).err
    assert "not a proposal" in tfget(*ROOT, "apply", registry, "first.json", code=2).err
    assert tfget(*ROOT, "show", registry, "--json").json["version"] == 1


@pytest.mark.usefixtures("storage")
@pytest.mark.slow
def test_rotation_recovers_from_versions_run_ahead(tfget, registry, keys):
    stolen = load_pem_private_key((keys / "timestamp").read_bytes(), None)
    stored, path = Stored(registry), "metadata/timestamp.json"
    timestamp = Metadata.from_bytes(stored.read(path))
    (key_id,) = timestamp.signatures
    timestamp.signed.version = 2**62
    timestamp.sign(CryptoSigner(stolen, SSlibKey.from_crypto(stolen.public_key(), key_id)))
    stored.write(path, timestamp.to_bytes())
    tfget(*RESOLVE, "demo")
    tfget("registry", "renew", registry)
    assert "rolled back" in tfget(*RESOLVE, "demo", code=4).err

    tfget(*ROOT, "rotate", registry, "--online-keys")
    tfget(*RESOLVE, "demo")
    stored.write(path, timestamp.to_bytes())
    stored.delete("metadata/2.root.json")
    assert "not signed by the keys" in tfget(*RESOLVE, "demo", code=4).err
    tfget("registry", "renew", registry)
    tfget(*RESOLVE, "demo")


def test_an_expired_root_gets_no_grace_and_can_be_replaced(tfget, registry):
    tfget(*ROOT, "rotate", registry, "--days", 2)
    late = {"prefix": ["faketime", "-f", "+3d"]}
    refusal = tfget(*RESOLVE, "demo", "--grace", 30, code=4, **late).err
    assert "root metadata expired" in refusal
    assert "registry root rotate" in refusal
    assert "root expired" in tfget("registry", "renew", registry, code=1, **late).err
    tfget(*ROOT, "rotate", registry, **late)
    tfget(*RESOLVE, "demo", **late)


def test_a_state_from_before_a_rotation_is_told_what_to_do(tfget, registry, keys, tmp_path):
    shutil.copytree(keys.parent, tmp_path / "backup")
    tfget(*ROOT, "rotate", registry, "--online-keys")
    old_state = [registry, "--state", "backup"]
    assert "--online-keys" in tfget("registry", "renew", *old_state, code=1).err
    tfget(*ROOT, "rotate", *old_state, "--online-keys")
    read_afresh(tfget)
    tfget("registry", "init", "other")
    foreign = tfget("registry", "renew", registry, "--state", "other.state", code=2).err
    assert "another registry" in foreign


@pytest.mark.slow
def test_a_rotation_may_be_killed_at_any_write(tfget, registry, keys, tmp_path):
    killer = compile_library(tmp_path / "killer", DIE_AT_A_SYNC)
    tfget.environ.update(LD_PRELOAD=str(killer), DIE_AT="0")
    tfget(*ROOT, "propose", registry, "next.json", "--online-keys")
    tfget(*ROOT, "sign", "next.json", "--key", keys / "root")
    apply = [*ROOT, "apply", registry, "next.json"]
    read = ["source", "add", "team", registry, "--root", "first.json"]
    folders = [registry, keys.parent, tmp_path / "home"]
    for folder in folders:
        shutil.copytree(folder, f"{folder}.before")

    for step in itertools.count(1):
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.before", folder)
        code = tfget(*apply, env={"DIE_AT": step}, code=None).code
        tfget(*read)
        if step % 2:
            tfget("registry", "renew", registry)
            tfget(*read)
        assert tfget(*apply, "--json").json["version"] == 2
        tfget(*read)
        if code != -signal.SIGKILL:
            break
    assert code == 0
    assert step > 10


@pytest.mark.usefixtures("storage")
@pytest.mark.slow
def test_a_server_keeps_running_through_a_rotation_and_a_revocation(tfget, served, tmp_path):
    served.root = shutil.copy(served.root, tmp_path / "first.json")
    resolve = [*RESOLVE, "demo", *served.reader]
    served.publish(make_wheel(tmp_path, "demo"))
    tfget(*ROOT, "rotate", served.folder, "--online-keys")
    tfget(*resolve)
    served.publish(make_wheel(tmp_path, "demo", "2.0"))
    assert tfget(*resolve, "--json").json["chosen"]["version"] == "2.0"
    assert "demo-2.0" in served.get("/simple/demo/").text

    tfget("registry", "publisher", "revoke", served.folder, "builder", "--reason", "stolen")
    assert "builder was revoked" in tfget(*resolve, code=4).err
    assert "demo-2.0" not in served.get("/simple/demo/").text
    assert served.publish(make_wheel(tmp_path, "demo", "3.0"), code=None).code != 0
    audit = tfget("registry", "audit", served.folder).out
    assert all(action in audit for action in ["root-propose", "root-apply", "token-revoke"])


def test_python_tuf_follows_a_rotation_to_a_project_index(tfget, registry, keys, serve, tmp_path):
    url = serve(registry).url
    (tmp_path / "tuf").mkdir()

    def versions_listed():
        updater = Updater(
            str(tmp_path / "tuf"),
            f"{url}/metadata/",
            str(tmp_path / "tuf"),
            f"{url}/targets/",
            bootstrap=(tmp_path / "first.json").read_bytes(),
        )
        with open(updater.download_target(updater.get_targetinfo("projects/demo.json"))) as index:
            return len(json.load(index)["builds"])

    assert versions_listed() == 1
    tfget("key", "new", "new")
    change = ["--add-key", "new.pub", "--remove-key", keys / "root.pub", "--online-keys"]
    tfget(*ROOT, "rotate", registry, *change, "--key", keys / "root", "--key", "new")
    assert versions_listed() == 1
    tfget.publish(make_wheel(tmp_path, "demo", "2.0"))
    assert versions_listed() == 2
    assert Metadata.from_file(str(tmp_path / "tuf/root.json")).signed.version == 2
