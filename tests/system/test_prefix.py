"""C libraries in a prefix: installing, building against them, and caring for them."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from kit import Tfget, compile_library, make_wheel, sha256, snapshot
from libraries import BESIDE, add_library, by_cmake, by_pkg_config, libtensorflow, pack, run


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("libraries")
    return {
        "1.15.0": libtensorflow(folder, "1.15.0", BESIDE, files={"include/old.h": ""}),
        "2.8.0": libtensorflow(folder, "2.8.0", BESIDE),
    }


@pytest.fixture
def prefix(tmp_path):
    return tmp_path / "prefix"


def install(tfget, *arguments, **options):
    return tfget("install", *arguments, "--prefix", "prefix", **options)


def installed(tfget):
    packages = tfget("list", "--prefix", "prefix", "--json").json["packages"]
    return [f"{package['name']} {package['version']}" for package in packages]


def test_programs_build_and_run_against_a_prefix_that_was_moved(tfget, archives, prefix, tmp_path):
    tfget.publish(archives["2.8.0"])
    assert "would install libtensorflow 2.8.0" in install(tfget, "libtensorflow", "--dry-run").out
    (tmp_path / ".venv/stray").mkdir(parents=True)
    assert "libtensorflow 2.8.0" in tfget("resolve", "libtensorflow", "--prefix", prefix).out
    assert not prefix.exists()
    report = install(tfget, "libtensorflow", "--require-signed", "--json").json
    assert report["prefix"] == str(prefix)
    (smoke,) = report["smoke"]
    assert (smoke["status"], smoke["devices"]) == ("passed", ["CPU:0"])
    assert "TensorFlow 2.8.0 ran a constant, an elementwise op" in smoke["summary"]
    assert (prefix / "share/tensorflow/LICENSE").is_file()
    before = snapshot(prefix)
    assert "is already installed" in install(tfget, "libtensorflow-cpu").out
    assert snapshot(prefix) == before

    moved = prefix.rename(tmp_path / "moved here")
    assert by_pkg_config(moved, tmp_path / "a") == "2.8.0 0"
    assert by_cmake(moved, tmp_path / "b", package="TensorFlow 2.4") == "2.8.0 0"
    assert "all is well" in tfget("verify", "--prefix", moved).out
    for wanted in ("2.9", "1.15", "2.4 EXACT"):
        with pytest.raises(AssertionError, match="version"):
            by_cmake(moved, tmp_path / "b", package=f"libtensorflow {wanted}")


def test_a_library_that_does_not_look_beside_itself(tfget, prefix, tmp_path):
    tree = tmp_path / "tree"
    where = "demo-1.2/lib64"
    add_library(tree, "deep", "3.0", "int deep(void) { return 7; }", folder=where)
    source = "int deep(void); int answer(void) { return 6 * deep(); }"
    add_library(tree, "demo", "1.2", source, "-ldeep", folder=where, links=False)
    (tree / "demo-1.2/include").mkdir()
    (tree / "demo-1.2/include/demo.h").write_text("int answer(void);")
    report = install(tfget, pack(tree, tmp_path / "libdemo-1.2.tar")).out
    assert "passed: loaded libdemo-loader.so" in report
    program = '#include <demo.h>\n#include <stdio.h>\nint main() { printf("%d", answer()); }'
    assert by_pkg_config(prefix, tmp_path / "a", program, "demo") == "42"
    assert by_cmake(prefix, tmp_path / "b", program, "demo") == "42"


def test_a_bare_library_from_a_url(tfget, serve, prefix, tmp_path):
    source = "int answer(void) { return 42; }"
    flag = "-Wl,-soname,libdemo.so.1"
    library = compile_library(tmp_path / "site", source, flag, name="libdemo.so.1.2")
    url = f"{serve(library.parent).url}/{library.name}"
    install(tfget, url, "--sha256", "0" * 64, code=4)
    install(tfget, url, "--require-signed", code=3)
    assert not prefix.exists()
    assert "unsigned" in install(tfget, url, "--sha256", sha256(library)).out
    assert [os.readlink(prefix / "lib" / name) for name in ("libdemo.so", "libdemo.so.1")] == [
        library.name
    ] * 2
    assert installed(tfget) == ["libdemo 1.2"]


def test_upgrade_and_uninstall_keep_other_peoples_files(tfget, archives, prefix):
    for folder in ("include", "lib"):
        (prefix / folder).mkdir(parents=True)
    (prefix / "lib/theirs.txt").write_text("theirs")
    before = snapshot(prefix)
    tfget.publish(archives["1.15.0"])
    install(tfget, "libtensorflow")
    tfget.publish(archives["2.8.0"])
    assert "1.15.0" in install(tfget, "libtensorflow").out
    assert "replacing libtensorflow 1.15.0" in install(tfget, "libtensorflow", "-U").out
    assert not (prefix / "include/old.h").exists()
    assert not os.path.lexists(prefix / "lib/libtensorflow.so.1")
    assert (
        "removed libtensorflow 2.8.0" in tfget("uninstall", "libtensorflow", "--prefix", prefix).out
    )
    assert snapshot(prefix) == before
    tfget("uninstall", "libtensorflow", "--prefix", prefix, code=2)


def test_nothing_is_overwritten_or_removed_silently(tfget, archives, prefix):
    header = prefix / "include/tensorflow/c/c_api.h"
    header.parent.mkdir(parents=True)
    header.write_text("theirs")
    before = snapshot(prefix)
    assert str(header) in install(tfget, archives["1.15.0"], "--reinstall", code=2).err
    assert snapshot(prefix) == before
    assert f"overwriting {header}" in install(tfget, archives["1.15.0"], "--overwrite").err

    header.unlink()
    header.write_text("edited")
    assert "--overwrite" in install(tfget, archives["2.8.0"], code=2).err
    assert str(header) in tfget("uninstall", "libtensorflow", "--prefix", prefix).err
    left = {path.read_text(): path for path in prefix.rglob("*") if not path.is_dir()}
    assert left.pop("edited") == header
    assert left.pop("theirs").is_relative_to(prefix / ".tfget") and left == {}


def test_a_folder_that_leads_outside_is_refused(tfget, archives, prefix, tmp_path):
    (tmp_path / "outside").mkdir()
    prefix.mkdir()
    (prefix / "lib").symlink_to(tmp_path / "outside")
    assert "outside the prefix" in install(tfget, archives["2.8.0"], "--overwrite", code=2).err
    assert list((tmp_path / "outside").iterdir()) == []


@pytest.mark.parametrize(
    ("fault", "cause"), [(1, "crash"), (2, "hang"), (3, "wrong-answer"), (4, "gpu-memory")]
)
def test_a_failed_smoke_test_is_named_and_undone(tfget, archives, prefix, tmp_path, fault, cause):
    install(tfget, archives["1.15.0"])
    before = snapshot(prefix)
    faulty = libtensorflow(tmp_path, "1.15.1", BESIDE, f"-DFAULT={fault}")
    limit = {"TFGET_SMOKE_TIMEOUT": 2 if cause == "hang" else 300}
    (smoke,) = install(tfget, faulty, "--json", env=limit, code=5).json["smoke"]
    assert smoke["cause"] == cause
    assert "running a matmul on CPU:0" in smoke["summary"]
    assert snapshot(prefix) == before


def test_the_next_best_build_follows_a_failure(tfget, archives, tmp_path):
    tfget.publish(archives["2.8.0"])
    faulty = tfget.publish(libtensorflow(tmp_path, "2.9.0", BESIDE, "-DFAULT=1"))
    assert "trying the next best build" in install(tfget, "libtensorflow").err
    assert installed(tfget) == ["libtensorflow 2.8.0"]
    install(tfget, "libtensorflow", "--build", faulty[:8], "--keep-failed", code=5)
    assert "failed" in tfget("list", "--prefix", "prefix").out
    tfget("verify", "--prefix", "prefix", code=5)
    install(tfget, "libtensorflow")
    assert installed(tfget) == ["libtensorflow 2.8.0"]


def test_a_killed_install_is_reported_and_then_undone(tfget, archives, prefix, tmp_path):
    install(tfget, archives["1.15.0"])
    before = snapshot(prefix)
    hanging = libtensorflow(tmp_path, "1.15.1", BESIDE, "-DFAULT=2")
    with tfget.start("install", hanging, "--prefix", prefix) as process:
        while not (prefix / "lib/libtensorflow.so.1.15.1").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert "did not finish" in tfget("list", "--prefix", prefix).err
    tfget("verify", "--prefix", prefix, "--repair")
    assert installed(tfget) == ["libtensorflow 1.15.0"]
    assert snapshot(prefix) == before


def test_verify_finds_and_repairs_damage(tfget, archives, prefix):
    digest = tfget.publish(archives["2.8.0"])
    install(tfget, "libtensorflow")
    whole = snapshot(prefix / "lib")
    with open(prefix / "lib/libtensorflow.so.2.8.0", "r+b") as library:
        library.write(b"edit")
    (prefix / "lib/pkgconfig/tensorflow.pc").unlink()
    (prefix / "lib/libtensorflow.so").unlink()
    (prefix / "lib/libtensorflow.so").symlink_to("libother.so")
    (package,) = tfget("verify", "--prefix", prefix, "--json", code=4).json["packages"]
    assert (len(package["damaged"]), package["smoke"]) == (3, None)
    (prefix / ".tfget-receipts/tensorflow/tfget-manifest.json").write_text("{}")
    assert "repaired 4 files" in tfget("verify", "--prefix", prefix, "--repair").out
    assert snapshot(prefix / "lib") == whole

    tfget("yank", digest, "--reason", "it leaks", "--registry", "registry")
    assert "it leaks" in tfget("verify", "libtensorflow", "--prefix", prefix, code=1).out
    path = prefix / ".tfget-receipts/tensorflow/tfget-receipt.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "format": 99}))
    tfget("verify", "--prefix", prefix, code=4)
    tfget("uninstall", "libtensorflow", "--prefix", prefix)
    assert list(prefix.iterdir()) == [prefix / ".tfget"]
    (edited,) = prefix.glob(".tfget/kept-*/lib/libtensorflow.so.2.8.0")
    assert edited.read_bytes().startswith(b"edit")


def test_refusals(tfget, archives, prefix, tmp_path):
    assert "no registry has libtensorflow" in install(tfget, "libtensorflow", code=3).err
    assert "its C library is libtensorflow" in install(tfget, "tensorflow", code=3).err
    assert "is a wheel" in install(tfget, make_wheel(tmp_path, "demo"), code=3).err
    tfget.publish(archives["2.8.0"])
    assert "--prefix" in tfget.install("libtensorflow", code=3).err
    old = tfget.host("old.json", libc="glibc 2.1")
    assert "glibc" in install(tfget, "libtensorflow", "--host", old, code=3).err
    install(tfget, "libtensorflow", "--env", "env", code=2)
    tfget("install", "libtensorflow", "--layout", "tensorflow-net", code=2)
    assert "tensorflowsharp" in install(tfget, "libtensorflow", "--layout", "x", code=2).err
    tfget("verify", "--prefix", prefix, code=2)
    assert not prefix.exists()


def test_a_name_that_a_build_file_cannot_hold_is_refused(tfget, prefix, tmp_path):
    library = compile_library(tmp_path / "tree/lib", "int answer;", name="lib$(id).so")
    archive = pack(library.parents[1], tmp_path / "demo-1.0.tar")
    assert "cannot be written" in install(tfget, archive, code=2).err
    assert not prefix.exists()


def test_a_newer_copy_of_a_library_that_tfget_itself_links(tfget, tmp_path):
    """tfget has the system's libgcc_s loaded, where a program would get the archive's."""
    (tmp_path / "versions").write_text("GCC_99 { global: future; };")
    own = run("gcc", "-print-file-name=libgcc_s.so.1")
    known = {word for word in run("readelf", "-V", own).split() if word.startswith("GCC_")}
    with open(tmp_path / "versions", "a") as script:
        script.writelines(f"{name} {{ }};" for name in sorted(known) if name[-1].isdigit())
    (tmp_path / "tree/lib").mkdir(parents=True)
    data = Path(own).read_bytes().replace(b"libgcc_s.so.1\0", b"libsystem.so\0\0")
    (tmp_path / "tree/lib/libsystem.so").write_bytes(data)
    flags = [f"-Wl,--version-script={tmp_path / 'versions'}", "-lsystem", BESIDE]
    add_library(tmp_path / "tree", "gcc_s", "1.9", "int future;", *flags)
    source = "extern int future; int get(void) { return future; }"
    add_library(tmp_path / "tree", "demo", "1.0", source, "-l:libgcc_s.so.1", BESIDE)
    assert "passed" in install(tfget, pack(tmp_path / "tree", tmp_path / "libdemo-1.0.tar")).out


def test_a_mirror_carries_the_library_that_a_host_would_get(tfget, archives, tmp_path):
    for archive in archives.values():
        tfget.publish(archive)
    host = tmp_path / "node.json"
    host.write_text(json.dumps({**tfget("host", "--json").json, "python": None}))
    synced = tfget("mirror", "sync", "mirror", "libtensorflow<2", "--host", host).out
    (tmp_path / "node").mkdir()
    node = Tfget(tmp_path / "node")
    command = next(line for line in synced.splitlines() if "source add" in line)
    node(*command[command.index("source add") :].split())
    shutil.rmtree(tmp_path / "registry")
    assert "passed" in install(node, "libtensorflow<2", "--require-signed").out
    assert "was not mirrored" in install(node, "libtensorflow>2", code=6).err


def test_publish_can_test_a_library_first(tfget, archives, tmp_path):
    faulty = libtensorflow(tmp_path, "2.9.0", BESIDE, "-DFAULT=3")
    assert "wrong-answer" in tfget("publish", faulty, "--registry", "r", "--test", code=5).err
    assert "passed" in tfget("publish", archives["2.8.0"], "--registry", "r", "--test").out


def test_run_puts_the_prefix_on_the_paths(tfget, archives, prefix):
    install(tfget, archives["2.8.0"])
    asked = ["pkg-config", "--modversion", "tensorflow"]
    assert tfget("run", "--prefix", prefix, *asked).out == "2.8.0\n"
    assert subprocess.run(asked, capture_output=True).returncode != 0
