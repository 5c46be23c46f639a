"""Nothing done to one environment reaches another, or a later install."""

import os
import stat
import subprocess

import pytest
from kit import PYTHON, SERIES, make_wheel


@pytest.fixture
def install(tfget, tmp_path):
    wheel = make_wheel(
        tmp_path, "demo", files={"demo/__init__.py": "v = 1", "demo/data": "x" * 9000}
    )

    def into(name, *options, **more):
        tfget("install", wheel, "--env", name, "--python", PYTHON, "--no-smoke", *options, **more)
        return tmp_path / name / f"lib/python{SERIES}/site-packages/demo"

    return into


def rights(path):
    status = path.stat()
    return stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid


def test_by_default_no_file_has_another_name(install, tmp_path):
    first, second = install("one"), install("two")
    files = [
        path for path in (tmp_path / "one").rglob("*") if path.is_file() and not path.is_symlink()
    ]
    assert {path.stat().st_nlink for path in files} == {1}
    (first / "data").write_text("edited")
    assert (second / "data").read_text() == (install("three") / "data").read_text() == "x" * 9000


@pytest.mark.parametrize("how", [["--link-mode", "hardlink"], []])
def test_hard_links_are_for_those_who_ask(install, how):
    asking = {"env": {"TFGET_LINK_MODE": "copy" if how else "hardlink"}}
    assert (install("one", *how, **asking) / "data").samefile(
        install("two", *how, **asking) / "data"
    )


def test_other_link_modes_are_refused(tfget):
    assert "cache is pruned" in tfget.install("demo", "--link-mode", "symlink", code=2).err
    assert "clone, copy or hardlink" in tfget.install("demo", "--link-mode", "fast", code=2).err


def test_an_edit_through_a_hard_link_that_puts_the_time_back(install):
    path = install("one", "--link-mode", "hardlink") / "__init__.py"
    before = path.stat()
    with path.open("r+") as file:
        file.write("v = 2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (install("two") / "__init__.py").read_text() == "v = 1"


@pytest.mark.parametrize("mode", ["clone", "hardlink"])
def test_files_take_this_runs_umask_and_user(install, tmp_path, mode):
    me = (os.getuid(), os.getgid())
    first = install("one", "--link-mode", "hardlink", umask=0o077)
    assert rights(install("two", "--link-mode", mode, umask=0o022) / "data") == (0o644, *me)
    subprocess.run(["chmod", "-R", "a+w", first], check=True)
    if os.getuid() == 0:
        subprocess.run(["chown", "-R", "12345:12345", first], check=True)
    assert rights(install("three", "--link-mode", mode, umask=0o027) / "data") == (0o640, *me)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder to any group")
@pytest.mark.parametrize("mode", ["clone", "hardlink"])
def test_files_take_their_folders_group(tfget, install, tmp_path, mode):
    tfget.install(make_wheel(tmp_path, "base"))
    os.chown(tfget.site, 0, 4321)
    tfget.site.chmod(0o2770)
    demo = install("env", "--link-mode", mode, umask=0o007)
    assert rights(demo) == (0o2770, 0, 4321)
    assert {rights(path) for path in tfget.site.glob("demo*/*")} == {(0o660, 0, 4321)}
    assert not list(tfget.site.glob(".tfget*"))
