"""The cache: sharing, pruning, several processes at once, and power cuts."""

import json
import os
import random
import signal
import threading
import time
from pathlib import Path

import pytest
from kit import PYTHON, SERIES, compile_library, sha256

DATA = random.Random(1).randbytes(300_000)
BOOT = Path("/proc/sys/kernel/random/boot_id")


def site_of(tfget, env):
    return tfget.folder / env / f"lib/python{SERIES}/site-packages"


def start_install(tfget, env, *specs):
    return tfget.start("install", *specs, "--env", env, "--python", PYTHON, "--no-smoke")


def finish(process, code=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == code, out + err
    return out + err


def install(tfget, env, *specs):
    return finish(start_install(tfget, env, *specs))


def unpack_and_install(tfget, env, *specs):
    """A lock leaves the builds in the cache unpacked."""
    tfget("lock", *specs, "--python", PYTHON, "-o", "-")
    return install(tfget, env, *specs)


def cache_of(tfget):
    return tfget.folder / "home/cache/v1"


def entry_of(tfget, wheel):
    return cache_of(tfget) / "unpacked" / sha256(wheel)


def builds(tfget, *options):
    """By title, without the pip and setuptools that a new environment gets."""
    listed = tfget("cache", "info", "--json", *options).json["builds"]
    seeds = ("pip ", "setuptools ")
    return {b["title"]: b for b in listed if not (b["title"] or "").startswith(seeds)}


def bytes_under(folder, but=None):
    stats = [path.stat() for path in folder.rglob("*") if path.is_file() and but not in path.parts]
    return sum({stat.st_ino: stat.st_size for stat in stats}.values())


def overwrite(path, byte=b"\0"):
    """Leaves the size and the time as they were."""
    before = path.stat()
    with path.open("r+b") as file:
        file.write(byte * before.st_size)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def restart_machine(tfget):
    """Makes all that tfget has written date from another boot."""
    marks = [*cache_of(tfget).glob("unpacked/*/boot"), *tfget.folder.rglob("tfget-receipt.json")]
    for path in marks:
        path.write_text(path.read_text().replace(BOOT.read_text().strip(), "an-earlier-boot"))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def add_demo(index, version, **files):
    contents = {"demo/__init__.py": "", "demo/data.bin": DATA}
    return index.add("demo", version, files=contents | {f"demo/{k}": v for k, v in files.items()})


def stall(index, wheel, share):
    """The next download of `wheel` stops after this share of it, until the event is set."""
    proceed, body = threading.Event(), wheel.read_bytes()

    def intercept(handler):
        if not handler.path.endswith(wheel.name) or "Range" in handler.headers:
            return False
        index.intercept = lambda handler: False
        cut = int(len(body) * share)
        handler.answer(200, body[:cut], length=len(body))
        proceed.wait(300)
        handler.wfile.write(body[cut:])
        return True

    index.intercept = intercept
    return proceed


@pytest.fixture
def large(index):
    noise = random.Random(2)
    files = {f"large/{number}.bin": noise.randbytes(500_000) for number in range(8)}
    return index.add("large", files=files)


def staged(tfget):
    """In the cache, or in an environment."""
    return list(tfget.folder.glob("**/large/*.bin"))


def test_equal_files_are_stored_once_and_an_edit_reaches_no_later_install(tfget, index):
    tfget.environ["TFGET_LINK_MODE"] = "hardlink"
    wheels = [add_demo(index, version) for version in ("1.0", "2.0", "3.0")]
    install(tfget, "one", "demo==1.0")
    install(tfget, "two", "demo==2.0")
    first, second = (entry_of(tfget, wheel) / "files/demo" for wheel in wheels[:2])
    assert (first / "data.bin").samefile(second / "data.bin")
    assert not (first / "__init__.py").samefile(second / "__init__.py")
    info = tfget("cache", "info", "--json").json
    assert info["saved_bytes"] == len(DATA)
    assert info["bytes"] == bytes_under(cache_of(tfget))

    overwrite(first / "data.bin", b"x")
    install(tfget, "two", "demo==3.0")
    assert (site_of(tfget, "two") / "demo/data.bin").read_bytes() == DATA
    assert builds(tfget, "--check")[None]["damaged"]
    install(tfget, "two", "demo==2.0")
    assert (site_of(tfget, "two") / "demo/data.bin").read_bytes() == DATA
    assert (second / "data.bin").samefile(entry_of(tfget, wheels[2]) / "files/demo/data.bin")

    (second / "data.bin").chmod(0o600)
    fourth = add_demo(index, "4.0")
    install(tfget, "two", "demo==4.0")
    assert not (second / "data.bin").samefile(entry_of(tfget, fourth) / "files/demo/data.bin")


@pytest.mark.parametrize("error", ["EPERM", "EMLINK"])
@pytest.mark.parametrize("mode", ["copy", "hardlink"])
def test_a_file_system_that_refuses_links(tfget, index, error, mode):
    tfget.environ["TFGET_LINK_MODE"] = mode
    source = f"#include <errno.h>\nint link() {{ errno = {error}; return -1; }}\n"
    shim = compile_library(tfget.folder / "shim", source + source.replace("link", "linkat"))
    for version in ("1.0", "2.0"):
        add_demo(index, version)
        tfget.install(f"demo=={version}", "--no-smoke", env={"LD_PRELOAD": shim})
        assert (tfget.site / "demo/data.bin").read_bytes() == DATA
    assert tfget("cache", "info", "--json").json["saved_bytes"] == 0


def test_prune_and_clean(tfget, index):
    assert tfget("cache", "prune", "--json").json["removed"] == []
    wheels = {v: add_demo(index, v, own=v * 50_000) for v in ("1.0", "2.0", "3.0", "4.0", "5.0")}
    for version in wheels:
        install(tfget, "env", f"demo=={version}", "--link-mode", "hardlink")
    for version, days in (("1.0", 40), ("2.0", 20), ("3.0", 10)):
        os.utime(entry_of(tfget, wheels[version]) / "state", (0, time.time() - days * 86400))
    (entry_of(tfget, wheels["4.0"]) / "files/demo/own").unlink()

    def prune(*options):
        before = bytes_under(cache_of(tfget))
        report = tfget("cache", "prune", "--json", *options).json
        assert report["bytes"] == before - report["removed_bytes"]
        assert report["dry_run"] or report["bytes"] == bytes_under(cache_of(tfget))
        return {(each["title"], each["reason"]) for each in report["removed"] if "key" in each}

    assert prune("--dry-run") == prune() == {("demo 1.0", "old"), (None, "damaged")}
    size = bytes_under(cache_of(tfget))
    assert prune("--max-size", size - 1) == {("demo 2.0", "over the size")}
    assert prune("--older-than", "2w") == set()
    assert prune("--unlinked") == {("demo 3.0", "unlinked")}
    assert "--max-size takes" in tfget("cache", "prune", "--max-size", "lots", code=2).err
    assert "demo 5.0" in tfget("cache", "info").out

    tfget("cache", "clean")
    assert bytes_under(cache_of(tfget)) == 0
    tfget("verify", "--env", "env", "--no-smoke")


def test_unpacking_keeps_up_with_a_download_that_clean_leaves_alone(tfget, index, large):
    add_demo(index, "1.0")
    install(tfget, "one", "demo")
    proceed = stall(index, large, 0.7)
    processes = [start_install(tfget, env, "large") for env in ("one", "two")]
    wait_until(lambda: len(staged(tfget)) >= 5)
    assert not entry_of(tfget, large).exists()
    assert tfget("cache", "clean", "--json").json["in_use"]
    assert builds(tfget) == {}
    proceed.set()
    for process in processes:
        finish(process)
    assert index.downloads().count(large.name) == 1
    tfget("verify", "--env", "two", "--no-smoke")


def test_installs_beside_constant_cleaning(tfget, index, large):
    add_demo(index, "1.0")
    processes = [start_install(tfget, f"env{number}", "demo", "large") for number in range(3)]
    while any(process.poll() is None for process in processes):
        tfget("cache", "clean")
    for number, process in enumerate(processes):
        finish(process)
        tfget("verify", "--env", f"env{number}", "--no-smoke")


@pytest.mark.parametrize("then", ["resume", "start over", "prune"])
def test_a_killed_download(tfget, index, large, then):
    proceed = stall(index, large, 0.7)
    process = start_install(tfget, "env", "large")
    wait_until(lambda: len(staged(tfget)) >= 5)
    process.send_signal(signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    proceed.set()
    if then == "prune":
        removed = tfget("cache", "prune", "--json").json["removed"]
        assert {each["reason"] for each in removed} == {"abandoned"}
        assert bytes_under(cache_of(tfget), but="memos") == 0
        return
    index.ranges = then == "resume"
    install(tfget, "env", "large")
    assert index.requests[-1][1]["range"].startswith("bytes=2")
    assert len(staged(tfget)) == 8
    tfget("verify", "--env", "env", "--no-smoke")


def test_what_was_unpacked_from_a_false_download_is_dropped(tfget, index, large):
    body = bytearray(large.read_bytes())
    body[-30] ^= 1
    large.write_bytes(body)
    assert "does not match its digest" in tfget.install("large", code=4).err
    assert bytes_under(cache_of(tfget), but="memos") == 0


def test_dependencies_come_while_a_large_wheel_does(tfget, index):
    small = index.add("small")
    files = {"app/data.bin": random.Random(3).randbytes(17 << 20)}
    proceed = stall(index, index.add("app", files=files, requires=["small"]), 0.5)
    process = start_install(tfget, "env", "app")
    wait_until(lambda: small.name in index.downloads())
    proceed.set()
    finish(process)
    assert index.downloads().count(small.name) == 1
    assert tfget.versions() == {"app": "1.0", "small": "1.0"}


def test_a_power_cut_is_noticed_in_the_cache_and_in_environments(tfget, index):
    wheel = add_demo(index, "1.0")
    sound = index.add("app", requires=["demo"])
    for env in ("one", "two"):
        unpack_and_install(tfget, env, "app")
    restart_machine(tfget)
    for folder in (entry_of(tfget, wheel) / "files", site_of(tfget, "one"), site_of(tfget, "two")):
        overwrite(folder / "demo/data.bin")
    overwrite(site_of(tfget, "one") / "demo-1.0.dist-info/RECORD")

    for _ in range(2):
        warning = tfget("list", "--env", "two").err
        assert "demo 1.0 has 1 file that a power cut" in warning and "app 1.0" not in warning
    assert "power cut" in install(tfget, "one", "app")
    assert index.downloads().count(wheel.name) == 2
    tfget("verify", "--env", "two", "--repair", "--no-smoke")
    for env in ("one", "two"):
        assert (site_of(tfget, env) / "demo/data.bin").read_bytes() == DATA
        assert tfget("list", "--env", env).err == ""
        receipt = site_of(tfget, env) / "app-1.0.dist-info/tfget-receipt.json"
        assert json.loads(receipt.read_text())["boot"] is None

    install(tfget, "one", "app", "--reinstall")
    assert (entry_of(tfget, sound) / "boot").read_text() == "synced"
    assert index.downloads().count(sound.name) == 1


def test_a_power_cut_that_took_the_records_too(tfget, index):
    wheel = add_demo(index, "1.0")
    index.add("app", requires=["demo"])
    unpack_and_install(tfget, "env", "app")
    restart_machine(tfget)
    lost = [*tfget.site.glob("demo*/*"), *entry_of(tfget, wheel).rglob("*")]
    for path in [*lost, *cache_of(tfget).glob("readings/*")]:
        if path.is_file():
            overwrite(path)
    assert "its receipt is damaged" in tfget("list", "--env", "env").out
    install(tfget, "env", "app")
    assert (tfget.site / "demo/data.bin").read_bytes() == DATA
    tfget("verify", "--env", "env", "--no-smoke")
