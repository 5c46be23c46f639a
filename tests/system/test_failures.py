"""Whatever goes wrong, the cause is named and the environment is as it was."""

import os
import resource
import signal
import struct
import subprocess
import time
import zipfile

import pytest
from kit import make_wheel, snapshot


@pytest.fixture
def unchanged(tfget, tmp_path):
    """An environment with demo 1.0, which the test must leave exactly as it is."""
    tfget.install(make_wheel(tmp_path, "demo", files={"demo/__init__.py": "", "demo/old/a.py": ""}))
    before = snapshot(tmp_path / "env")
    yield
    assert snapshot(tmp_path / "env") == before


def upgrade(folder, code, **more):
    return make_wheel(
        folder, "demo", "2.0", {"demo/__init__.py": code, "demo/new/b.py": ""}, **more
    )


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise ImportError('no')", "import"),
        ("import os; os.abort()", "crash"),
        ("import os, signal; os.kill(os.getpid(), signal.SIGILL)", "isa"),
        ("import os; os._exit(0)", "error"),
        ("import time; time.sleep(600)", "hang"),
        ("raise RuntimeError('CUDA_ERROR_OUT_OF_MEMORY: out of memory')", "gpu-memory"),
    ],
)
@pytest.mark.many_cases
def test_a_failed_smoke_test_is_rolled_back(tfget, unchanged, tmp_path, code, cause):
    limit = {"TFGET_SMOKE_TIMEOUT": 2} if cause == "hang" else {}
    failure = tfget.install(upgrade(tmp_path, code), "--json", env=limit, code=5).json
    assert failure["smoke"][0]["cause"] == cause


def test_a_failed_first_install_leaves_no_environment(tfget, tmp_path):
    tfget("install", upgrade(tmp_path, "1 / 0"), "--env", "new/env", code=5)
    assert not (tmp_path / "new").exists()
    tfget.install(upgrade(tmp_path, "1 / 0"), "--keep-failed", code=5)
    assert tfget.versions() == {"demo": "2.0"}
    tfget("verify", "--env", "env", code=5)


def test_the_next_best_build_is_tried(tfget, tmp_path):
    good = tfget.publish(upgrade(tmp_path / "good", ""))
    tfget.publish(upgrade(tmp_path / "bad", "import os; os.abort()"), "--needs", "SSE3")
    result = tfget.install("demo", "--json")
    assert "trying the next best build" in result.err
    assert result.json["steps"][0]["sha256"] == good


def test_a_full_gpu_is_no_reason_to_try_another_build(tfget, tmp_path):
    tfget.publish(upgrade(tmp_path / "good", ""))
    tfget.publish(
        upgrade(tmp_path / "full", "raise RuntimeError('CUDA_ERROR_OUT_OF_MEMORY')"),
        "--needs",
        "SSE3",
    )
    assert "busy or full" in tfget.install("demo", code=5).err


def stalled_install(tfget, folder):
    """An install that has swapped its files in, and waits in its smoke test."""
    flag = folder / "importing"
    wheel = upgrade(folder, f"import time\nopen({str(flag)!r}, 'w').close()\ntime.sleep(600)")
    process = tfget.start("install", wheel, "--env", "env")
    while not flag.exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    return process


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_rolls_back(tfget, unchanged, tmp_path, interrupt):
    process = stalled_install(tfget, tmp_path)
    process.send_signal(interrupt)
    assert "interrupted" in process.communicate()[1]
    assert process.returncode == 130


def test_the_next_change_undoes_a_killed_install(tfget, unchanged, tmp_path):
    process = stalled_install(tfget, tmp_path)
    process.kill()
    process.communicate()
    assert (tfget.site / "demo/new/b.py").exists()
    assert "did not finish" in tfget("uninstall", "absent", "--env", "env", code=2).err
    assert tfget.versions() == {"demo": "1.0"}


@pytest.mark.slow
def test_a_kill_at_any_moment_gives_the_old_or_the_new(tfget, tmp_path):
    def wheel(version):
        files = {f"demo/part{n % 9}/{version}_{n}.py": str(n) for n in range(600)}
        return make_wheel(tmp_path, "demo", version, {**files, "demo/__init__.py": version})

    wheels = {version: wheel(version) for version in ("1", "2")}
    tfget.install(wheels["2"])
    tfget.install(wheels["1"])
    for step in range(12):
        other = "2" if tfget.versions() == {"demo": "1"} else "1"
        process = tfget.start("install", wheels[other], "--env", "env")
        while process.poll() is None and not (tmp_path / "env/.tfget/journal.json").exists():
            pass
        time.sleep(step * 0.004)
        process.kill()
        process.communicate()
        assert "repaired" not in tfget("verify", "--env", "env", "--no-smoke", "--repair").out
        assert len(list((tfget.site / "demo").rglob("*.py"))) == 601


def test_installs_into_one_environment_take_turns(tfget, tmp_path):
    names = ["one", "two", "three"]
    processes = [tfget.start("install", make_wheel(tmp_path, n), "--env", "env") for n in names]
    for process in processes:
        output = process.communicate()
        assert process.returncode == 0, output
    assert tfget.versions() == dict.fromkeys(names, "1.0")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"files": {"../../escape.py": ""}}, "climbs outside"),
        ({"files": {"/tmp/escape.py": ""}}, "absolute"),
        ({"files": {"demo-2.0.data/scripts/python": ""}}, "interpreter"),
        ({"files": {"demo-2.0.data/data/pyvenv.cfg": ""}}, "interpreter"),
        ({"entry_points": "../../escape = demo:main"}, "outside the scripts folder"),
        ({"entry_points": "python3 = demo:main"}, "interpreter"),
        ({"entry_points": "demo = os; import x:main"}, "module:function"),
        ({"record": ["../../../../victim,,"]}, "RECORD"),
    ],
)
@pytest.mark.many_cases
def test_a_wheel_that_reaches_outside(tfget, unchanged, tmp_path, more, cause):
    assert cause in tfget.install(make_wheel(tmp_path, "demo", "2.0", **more), code=2).err


def test_a_link_in_the_environment_is_not_written_through(tfget, tmp_path):
    tfget.install(make_wheel(tmp_path, "base"))
    (tmp_path / "outside").mkdir()
    (tfget.site / "demo").symlink_to(tmp_path / "outside")
    assert "outside the environment" in tfget.install(make_wheel(tmp_path, "demo"), code=2).err
    assert os.listdir(tmp_path / "outside") == []


def test_an_installed_record_that_points_outside(tfget, tmp_path):
    tfget.install(make_wheel(tmp_path, "demo"))
    (tmp_path / "victim").write_text("precious")
    with open(tfget.site / "demo-1.0.dist-info/RECORD", "a") as record:
        record.write("../../../../victim,,\n")
    assert "outside the environment" in tfget("uninstall", "demo", "--env", "env", code=4).err
    assert (tmp_path / "victim").exists()
    assert tfget.versions() == {"demo": "1.0"}


def test_a_wrong_record_is_a_warning(tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("demo/unlisted.py", "")
    assert "RECORD" in tfget.install(wheel).err
    assert "demo/unlisted.py,sha256=" in (tfget.site / "demo-1.0.dist-info/RECORD").read_text()


def test_damaged_archives(tfget, unchanged, tmp_path):
    wheel = make_wheel(tmp_path, "demo", "2.0", {"demo/__init__.py": "#" * 100_000})
    sound = wheel.read_bytes()
    wheel.write_bytes(sound.replace(b"demo/__init__", b"evil/__init__", 1))
    assert "disagrees with the central directory" in tfget.install(wheel, code=2).err
    wheel.write_bytes(sound.replace(struct.pack("<I", 100_000), struct.pack("<I", 100)))
    assert "past its declared size" in tfget.install(wheel, code=4).err
    wheel.write_bytes(sound[:-40])
    assert "truncated" in tfget.install(wheel, code=2).err
    wheel.write_bytes(sound)
    assert "digest" in tfget.install(wheel, "--sha256", "0" * 64, code=4).err


def test_a_file_size_limit(tfget, unchanged, tmp_path):
    wheel = make_wheel(tmp_path, "demo", "2.0", {"demo/big.bin": bytes(3_000_000)})

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    assert "File too large" in tfget.install(wheel, preexec_fn=limit, code=1).err


def test_a_full_disk(tfget, tmp_path):
    small = make_wheel(tmp_path, "demo")
    large = make_wheel(tmp_path, "demo", "2.0", {"demo/big.bin": bytes(60_000_000)})
    (tmp_path / "disk").mkdir()
    script = """
        mount -t tmpfs -o size=40m tmpfs disk || exit 77
        "$1" install "$2" --env disk/env && find disk | sort > before
        "$1" install "$3" --env disk/env
        echo "exit $?"
        find disk | sort > after
    """
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*shell[:3], "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no mount namespace")
    result = tfget(small, large, prefix=shell)
    assert "exit 1" in result.out
    assert "No space left on device" in result.err
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text()


@pytest.mark.slow
def test_memory_does_not_grow_with_the_wheel(tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    with zipfile.ZipFile(wheel, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:  # noqa: SIM117
        with archive.open("demo/weights.bin", "w") as member:
            for _ in range(600):
                member.write(bytes(1 << 20))

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))

    # Each thread's stack counts against the limit, so they are made small.
    tfget.install(wheel, preexec_fn=limit, prefix=["sh", "-c", 'ulimit -s 1024; exec "$@"', "sh"])
    assert (tfget.site / "demo/weights.bin").stat().st_size == 600 << 20
    tfget("uninstall", "demo", "--env", "env")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["install"], "nothing was asked for"),
        (["install", "demo=1.0"], "two equals signs"),
        (["install", "demo", "--device", "tpu"], "tpu"),
        (["install", "demo", "--gpu", "fast"], "compute capability"),
        (["install", "demo", "--env", ""], "empty"),
        (["install", "missing.whl"], "No such file"),
        (["install", "demo", "--registry", "somewhere"], "--root"),
        (["check", "x.json", "--host", "missing.json"], "missing.json"),
        (["verify", "--env", "nowhere"], "no environment"),
        (["registry"], "needs a command"),
        (["frobnicate"], "frobnicate"),
    ],
)
def test_bad_usage_is_one_json_document(tfget, tmp_path, arguments, cause):
    error = tfget(*arguments, "--json", code=2).json["error"]
    assert cause in error["message"] + (error["hint"] or "")
    assert os.listdir(tmp_path) in ([], ["home"])


def test_a_retry_in_a_new_environment_stays_in_it(tfget, tmp_path):
    tfget.publish(upgrade(tmp_path / "good", ""))
    litter = (
        "import sys\nfor path in (__file__ + '.log', sys.prefix + '/log'): open(path, 'w')\n1 / 0"
    )
    tfget.publish(upgrade(tmp_path / "bad", litter), "--needs", "SSE3")
    tfget.install("demo")
    assert tfget.versions() == {"demo": "2.0"}


def test_another_systems_build_is_not_installed_here(tfget):
    host = tfget.host("host.json", os="windows", libc=None)
    assert "cannot serve" in tfget.install("demo", "--host", host, code=2).err
