"""A command on a registry or a mirror is killed at each of its writes in turn, and run again."""

import itertools
import shutil
import signal

import pytest
from kit import compile_library, make_wheel

# To preload: the process dies before the rename or the sync that DIE_AT counts.
DIE_AT_A_WRITE = """
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
static int calls;
static void count(void) {
  if (__sync_add_and_fetch(&calls, 1) == atoi(getenv("DIE_AT"))) raise(SIGKILL);
}
int fsync(int file) { count(); return 0; }
int fdatasync(int file) { return fsync(file); }
int rename(const char *from, const char *to) {
  count();
  return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
"""


@pytest.fixture(scope="module")
def killer(tmp_path_factory):
    return compile_library(tmp_path_factory.mktemp("killer"), DIE_AT_A_WRITE)


@pytest.fixture
def each_death(tfget, killer, tmp_path):
    """Yields after each second run, and then removes what `made` matches."""

    def run(command, made, stride=1):
        for step in itertools.count(1, stride):
            arguments = command() if callable(command) else command
            first = tfget(*arguments, env={"LD_PRELOAD": killer, "DIE_AT": step}, code=None)
            if first.code != -signal.SIGKILL:
                assert first.code == 0 and step > 3, first.text
                return
            tfget(*arguments)
            yield
            for path in [path for pattern in made for path in tmp_path.glob(pattern)]:
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    return run


def test_key_new(tfget, each_death, tmp_path):
    tfget("registry", "init", "team")
    for number, _ in enumerate(each_death(["key", "new", "keys/ann"], ["keys"])):
        tfget("registry", "publisher", "add", "team", f"ann{number}", "keys/ann.pub")
        wheel = make_wheel(tmp_path, "demo", f"{number}")
        tfget("publish", wheel, "--registry", "team", "--key", "keys/ann")
    (tmp_path / "keys/ann.pub").unlink()
    assert "never overwritten" in tfget("key", "new", "keys/ann", code=2).err


@pytest.mark.slow
def test_the_first_publish(tfget, each_death, tmp_path):
    publish = ["publish", make_wheel(tmp_path, "demo"), "--registry", "team"]
    for _ in each_death(publish, ["team*", "home"], stride=3):
        assert tfget("registry", "check", "team", "--json").json["projects"] == 1
        assert (tmp_path / "home/keys/publisher.pub").exists()


def test_init(storage, tfget, each_death, tmp_path):
    def init():
        return ["registry", "init", "team", "--private", "--state", "vault", *tfget.new_storage()]

    for _ in each_death(init, ["team*", "vault"], stride=4):
        tfget("registry", "check", "team")
        assert (tmp_path / "team/.private").exists()
    assert "already holds" in tfget(*init(), code=2).err


def test_the_keys_of_a_registry_that_lost_its_folder_are_not_taken_for_debris(tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    tfget("publish", wheel, "--registry", "team")
    key = (tmp_path / "team.state/keys/root").read_bytes()
    shutil.rmtree(tmp_path / "team")
    tfget("publish", wheel, "--registry", "team", code=2)
    tfget("registry", "init", "team", code=2)
    assert (tmp_path / "team.state/keys/root").read_bytes() == key


@pytest.mark.slow
def test_backup_and_restore(tfget, each_death, tmp_path):
    tfget.publish(make_wheel(tmp_path, "demo"))
    for _ in each_death(["registry", "backup", "registry", "backup"], ["backup"], stride=5):
        assert tfget("registry", "check", "backup/registry", "--json").json["projects"] == 1
        assert not list(tmp_path.glob("backup/**/tfget-tmp-*"))
    for _ in each_death(["registry", "restore", "backup", "again"], ["again*"], stride=5):
        assert tfget("registry", "check", "again", "--json").json["projects"] == 1
        assert not list(tmp_path.glob("again*/**/tfget-tmp-*"))
    assert "overwrites nothing" in tfget("registry", "restore", "backup", "again", code=2).err


def test_migrate(tfget, shared, each_death, tmp_path):
    wheel = make_wheel(tmp_path, "demo")

    def migrate():
        tfget("publish", wheel, "--registry", "team")
        return ["registry", "migrate", "team", *tfget.new_storage()]

    for _ in each_death(migrate, ["team*"]):
        assert tfget("registry", "check", "team", "--json").json["projects"] == 1


@pytest.mark.slow
def test_sync_export_and_import(tfget, index, each_death, tmp_path):
    index.add("dep")
    tfget.publish(make_wheel(tmp_path, "app", requires=["dep"]))
    sync = ["mirror", "sync", "mirror", "app", "--host", tfget.host("node.json")]
    for _ in each_death(sync, ["mirror"], stride=13):
        assert tfget("mirror", "verify", "mirror", "--json").json["builds"] == 2
    export = ["mirror", "export", "mirror", "out/all.tar", "--split", "20k"]
    for _ in each_death(export, ["out"]):
        names = sorted(path.name for path in (tmp_path / "out").iterdir())
        assert names == [f"all.tar.{number + 1:03}" for number in range(max(len(names), 2))]
    assert "not overwritten" in tfget(*export, code=2).err
    for _ in each_death(["mirror", "import", "out/all.tar", "copy"], ["copy"], stride=11):
        assert tfget("mirror", "verify", "copy", "--json").json["builds"] == 2
        assert not list(tmp_path.glob("copy/tfget-tmp-*"))
