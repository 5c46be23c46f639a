"""`tfget host`, against the kernel, QEMU and a test-built driver."""

import platform
import shutil
from pathlib import Path

import pytest
from kit import PYTHON, SERIES, compile_library


def test_cpu_and_libc_agree_with_the_system(tfget):
    host = tfget("host", "--json").json
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    flags = set(next(line for line in lines if line.startswith("flags")).split())
    telling = {"sse2", "pni", "ssse3", "sse4_1", "sse4_2", "popcnt", "avx", "avx2", "fma", "f16c"}
    telling |= {"bmi1", "bmi2", "abm", "avx512f", "avx512vl", "avx512_vnni"}
    assert set(host["isa"]) & telling == flags & telling
    assert host["libc"] == " ".join(platform.libc_ver())
    assert host["glibcxx"].startswith("3.4.")


@pytest.mark.parametrize(
    ("cpu", "has", "lacks"),
    [
        ("core2duo", "ssse3", "sse4_2"),
        ("Nehalem", "sse4_2", "avx"),
        ("SandyBridge", "avx", "avx2"),
        ("Haswell", "avx2", "avx512f"),
        ("Haswell,-xsave", "bmi2", "avx"),
    ],
)
@pytest.mark.many_cases
def test_an_emulated_cpu_is_seen_as_itself(tfget, cpu, has, lacks):
    isa = tfget("host", "--json", prefix=[shutil.which("qemu-x86_64"), "-cpu", cpu]).json["isa"]
    assert has in isa
    assert lacks not in isa


def test_driver_and_gpus(tfget, driver):
    host = tfget("host", "--json", env={**driver, "FAKE_GPUS": "61,75"}).json
    assert (host["driver"], host["driver_cuda"]) == ("470.82.01", "11.4")
    assert [(gpu["name"], gpu["cc"]) for gpu in host["gpus"]] == [
        ("Test GPU 61", "6.1"),
        ("Test GPU 75", "7.5"),
    ]
    assert host["libraries"]["libcuda.so.1"] == "470.82.01"
    assert "libcuda.so.470.82.01" not in host["libraries"]


@pytest.mark.parametrize(("visible", "seen"), [("1", ["7.5"]), ("1,0", ["7.5", "6.1"]), ("", [])])
def test_visible_devices(tfget, driver, visible, seen):
    env = {**driver, "FAKE_GPUS": "61,75", "CUDA_VISIBLE_DEVICES": visible}
    host = tfget("host", "--json", env=env).json
    assert [gpu["cc"] for gpu in host["gpus"]] == seen
    assert (host["gpu_problem"] or {}).get("kind") == (None if seen else "hidden")


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        ("34", "stub"),
        ("803", "mismatch"),
        ("999", "broken"),
        ("crash", "broken"),
        ("hang", "timeout"),
    ],
)
def test_a_bad_driver_is_a_finding(tfget, driver, mode, kind):
    limit = {"TFGET_PROBE_TIMEOUT": 2} if mode == "hang" else {}
    host = tfget("host", "--json", env={**driver, "FAKE_CUDA": mode, **limit}).json
    assert host["gpus"] == []
    assert host["gpu_problem"]["kind"] == kind


def test_a_driver_that_is_not_a_library(tfget, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library, though long enough to have a header")
    host = tfget("host", "--json", env={"LD_LIBRARY_PATH": tmp_path}).json
    assert host["gpu_problem"]["kind"] == "broken"
    assert "libcuda.so.1" not in host["libraries"]


def test_libraries_on_and_off_the_loaders_path(tfget, tmp_path):
    folder = tmp_path / "cuda/lib64"
    source = "unsigned long cudnnGetVersion(void) { return 7605; }"
    compile_library(folder, source, "-Wl,-soname,libcudnn.so.7", name="libcudnn.so.7")
    compile_library(folder, "", "-Wl,-soname,libcublas.so.10.0", name="libcublas.so.10.0.130")
    (folder / "libcublas.so.10.0").symlink_to("libcublas.so.10.0.130")

    found = tfget("host", "--json", env={"LD_LIBRARY_PATH": folder}).json["libraries"]
    assert (found["libcudnn.so.7"], found["libcublas.so.10.0"]) == ("7.6.5", "10.0.130")
    assert "libcublas.so.10.0.130" not in found

    host = tfget("host", "--json", env={"CUDA_HOME": folder.parent}).json
    assert "libcudnn.so.7" not in host["libraries"]
    assert str(folder / "libcudnn.so.7") in [library["path"] for library in host["off_path"]]


@pytest.mark.parametrize(
    ("origin", "variable", "inner"),
    [
        ("pyenv", "PYENV_ROOT", "versions/one"),
        ("conda", "MAMBA_ROOT_PREFIX", "envs/one"),
        ("uv", "UV_PYTHON_INSTALL_DIR", "one"),
    ],
)
def test_pythons_of_version_managers(tfget, tmp_path, origin, variable, inner):
    for name in (inner, inner + "-broken"):
        (tmp_path / "root" / name / "bin").mkdir(parents=True)
    (tmp_path / "root" / inner / "bin/python3").symlink_to(PYTHON)
    (tmp_path / "root" / f"{inner}-broken/bin/python3").write_text("")
    env = {"PATH": tmp_path / "nothing", "HOME": tmp_path, "PYENV_ROOT": tmp_path / "nothing"}
    host = tfget("host", "--json", env={**env, variable: tmp_path / "root"}).json
    found = [each for each in host["interpreters"] if each["path"].startswith(str(tmp_path))]
    assert [(each["origin"], each["version"].rpartition(".")[0]) for each in found] == [
        (origin, SERIES)
    ]


def test_a_pasted_host_can_be_chosen_for(tfget, tmp_path):
    paste = "model name\t: Intel Core i5-750\r\nflags\t\t: fpu sse sse2 ht pni ssse3 sse4_1 "
    (tmp_path / "paste").write_text(
        paste + "sse4_2 popcnt lahf_lm\r\nbogomips\t: 5320\r\n", "utf-16"
    )
    (tmp_path / "host.json").write_text(tfget("host", "--from", "paste", "--json").out)
    (tmp_path / "build.json").write_text(
        '{"name": "x", "version": "1", "tag": "cp36-cp36m-linux_x86_64", "isa": ["avx"]}'
    )
    findings = tfget("check", "build.json", "--host", "host.json", "--json", code=3).json[
        "findings"
    ]
    assert [each["cause"] for each in findings if each["effect"] == "fails"] == ["isa"]
