"""Staging in environments with links, shared groups and a provided Python, and stale memos."""

import os
import stat

import pytest
from kit import compile_library, make_wheel


def with_data(folder, version, *paths):
    files = {f"demo-{version}.data/data/{path}": version for path in paths}
    return make_wheel(folder, "demo", version, {"demo.py": "", **files})


@pytest.fixture
def env(tfget, tmp_path):
    tfget.install(make_wheel(tmp_path, "first"), "--no-smoke")
    assert (tmp_path / "env/lib64").is_symlink()
    return tmp_path / "env"


def test_one_file_may_be_reached_by_two_names(tfget, env, tmp_path):
    tfget.install(with_data(tmp_path, "1.0", "lib/data.txt"))
    tfget.install(with_data(tmp_path, "2.0", "lib64/data.txt"))
    assert (env / "lib/data.txt").read_text() == "2.0"
    tfget.install(with_data(tmp_path, "3.0", "lib/data.txt", "lib64/data.txt"))
    tfget("uninstall", "demo", "--env", "env")
    assert not (env / "lib/data.txt").exists()


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("lib64", "a link to a directory"),
        ("lib/tfget-python/bin/program", "interpreter"),
        ("lib64/tfget-python/bin/program", "interpreter"),
    ],
)
def test_a_wheel_replaces_nothing_that_the_environment_stands_on(tfget, env, tmp_path, path, cause):
    assert cause in tfget.install(with_data(tmp_path, "1.0", path), code=2).err
    assert (env / "lib64").is_symlink() and not (env / "lib/tfget-python").exists()


def test_new_folders_inherit_a_shared_group(tfget, env, tmp_path):
    tfget.site.chmod(0o2775)
    tfget.install(make_wheel(tmp_path, "demo", files={"demo/inner/__init__.py": ""}))
    assert (tfget.site / "demo/inner").stat().st_mode & stat.S_ISGID


def test_a_damaged_memo_is_not_believed(tfget, env, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    tfget.install(wheel, "--dry-run")
    memos = [path for path in tmp_path.glob("home/**/memos/*") if "purelib" in path.read_text()]
    assert memos
    for memo in memos:
        memo.write_text(memo.read_text().replace("purelib", "purelic"))
    tfget.install(wheel)


def test_a_library_behind_a_link_is_seen_to_come_and_go(tfget, tmp_path):
    real = compile_library(tmp_path / "real", "int f;", "-Wl,-soname,libf.so.1", name="libf.so.1")
    flags = ["-Wl,--no-as-needed", real]
    module = compile_library(tmp_path / "module", "int g;", *flags).read_bytes()
    files = {"demo/__init__.py": "", "demo/libdemo.so": module}
    wheel = make_wheel(tmp_path, "demo", files=files, tag="py3-none-linux_x86_64")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/libf.so.1").symlink_to(real)
    for path in (real, tmp_path / "links"):
        os.utime(path, (0, 0))
    for name, code in [("libf.so.1", 0), ("gone", 3), ("libf.so.1", 0)]:
        real = real.rename(real.with_name(name))
        tfget.install(wheel, "--dry-run", env={"LD_LIBRARY_PATH": tmp_path / "links"}, code=code)
