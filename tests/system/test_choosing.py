"""Choosing among real compiled builds that share one file name."""

import json
import shlex
import shutil
import struct

import pytest
from kit import HASWELL, NATIVE_TAG, NEHALEM, ROOT, compile_library, make_wheel, sha256
from sdists import add_sdist

KERNEL = """
void scale(int* restrict values, const int* restrict by, int count) {
  for (int i = 0; i < count; ++i) values[i] *= by[i];
}
"""
LOADER = """
import ctypes, os
values = (ctypes.c_int * 64)(*range(64))
by = (ctypes.c_int * 64)(*[2] * 64)
ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libkernel.so")).scale(values, by, 64)
assert values[21] == 42
flavour = {!r}
"""
GPU = {"driver": "580.65.06", "gpus": [{"name": "T4", "cc": "7.5"}]}


def cuda_library(folder):
    """Compiled by nvcc where there is one; elsewhere gcc embeds a fatbin of the same layout."""
    if shutil.which("nvcc"):
        source = "__global__ void twice(int* values) { values[threadIdx.x] *= 2; }\n"
        source += 'extern "C"' + KERNEL.replace("restrict", "")
        return compile_library(
            folder, source, "-gencode=arch=compute_75,code=sm_75", suffix=".cu", compiler="nvcc"
        )
    entry = struct.pack("<HHIQIIHHIIIQ16x", 2, 0x101, 64, 8192, 0, 0, 7, 1, 75, 0, 0, 0x11)
    data = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 64 + 8192) + entry + bytes(8192)
    fatbin = '__attribute__((used, aligned(8), section(".nv_fatbin")))\n'
    fatbin += f"static const unsigned char fatbin[] = {{{','.join(map(str, data))}}};\n"
    return compile_library(folder, fatbin + KERNEL)


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compiled")
    return {
        "plain": compile_library(folder / "plain", KERNEL, "-O3").read_bytes(),
        "avx2": compile_library(folder / "avx2", KERNEL, "-O3", "-mavx2").read_bytes(),
        "cuda": cuda_library(folder / "cuda").read_bytes(),
    }


@pytest.fixture
def build(libraries, tmp_path):
    def make(flavour, version="1.0", name="demo", folder=None):
        files = {
            "demo/__init__.py": LOADER.format(flavour),
            "demo/libkernel.so": libraries[flavour],
        }
        return make_wheel(folder or tmp_path / flavour, name, version, files, tag=NATIVE_TAG)

    return make


@pytest.fixture
def three(tfget, build):
    wheels = {flavour: build(flavour) for flavour in ("plain", "avx2", "cuda")}
    assert len({wheel.name for wheel in wheels.values()}) == 1
    return {flavour: tfget.publish(wheel) for flavour, wheel in wheels.items()}


def reasons(resolved, three):
    flavours = {digest: flavour for flavour, digest in three.items()}
    return {
        flavours[build["sha256"]]: build["reason"] or build["findings"][0]["cause"]
        for build in resolved["rejected"]
    }


@pytest.mark.parametrize(
    ("facts", "chosen", "lost"),
    [
        ({"isa": NEHALEM}, "plain", {"avx2": "isa", "cuda": "CPU is the wanted device"}),
        ({"isa": HASWELL}, "avx2", {"plain": "narrower", "cuda": "narrower"}),
        (GPU, "cuda", {"plain": "no-gpu", "avx2": "no-gpu"}),
    ],
)
@pytest.mark.many_cases
def test_each_host_gets_its_build(tfget, three, facts, chosen, lost):
    host = tfget.host("host.json", **facts)
    resolved = tfget("resolve", "demo", "--host", host, "--json").json
    assert resolved["chosen"]["sha256"] == three[chosen]
    found = reasons(resolved, three)
    assert found.keys() == lost.keys()
    assert all(lost[flavour] in found[flavour] for flavour in lost), found
    assert tfget("resolve", "demo", "--host", host).out.count("rejected: ") == 2

    tfget.install("demo", "--host", host)
    (package,) = tfget("list", "--env", "env", "--json").json["packages"]
    assert (package["sha256"], package["trust"]) == (three[chosen], "signed")
    assert package["smoke"]["gpu"] == ("GPU untested" if chosen == "cuda" else None)


def test_several_hosts_get_one_build_that_fits_all(tfget, three):
    hosts = ["--host", tfget.host("new.json"), "--host", tfget.host("old.json", isa=NEHALEM)]
    assert tfget("resolve", "demo", *hosts, "--json").json["chosen"]["sha256"] == three["plain"]


@pytest.mark.slow
def test_this_machine_under_qemu_gets_the_build_without_avx(tfget, three):
    tfget.install("demo", prefix=[shutil.which("qemu-x86_64"), "-cpu", "Nehalem"])
    assert tfget.python("-c", "import demo; print(demo.flavour)") == "plain"


def test_a_wanted_gpu_is_not_traded_for_the_cpu(tfget, build):
    tfget.publish(build("plain", "2.0"))
    tfget.publish(build("cuda", "2.0"))
    host = tfget.host("host.json", **{**GPU, "gpus": [{"name": "K80", "cc": "3.7"}]})
    refusal = tfget.install("demo==2.0", "--host", host, "--json", code=3).json
    assert refusal["chosen"] is None
    assert not (tfget.folder / "env").exists()
    (suggestion,) = refusal["suggestions"]
    tfget(*shlex.split(suggestion)[1:])
    assert tfget.python("-c", "import demo; print(demo.flavour)") == "plain"


def test_the_nearest_version_that_fits_is_offered(tfget, build):
    for flavour, version in [("plain", "1.0"), ("plain", "1.4"), ("avx2", "1.5"), ("plain", "3.0")]:
        tfget.publish(build(flavour, version))
    host = tfget.host("host.json", isa=NEHALEM)
    (suggestion,) = tfget.install("demo==1.5", "--host", host, "--json", code=3).json["suggestions"]
    tfget(*shlex.split(suggestion)[1:])
    assert tfget.versions() == {"demo": "1.4"}


def test_a_newer_version_that_was_passed_over_is_mentioned(tfget, build):
    tfget.publish(build("plain", "1.0"))
    tfget.publish(build("avx2", "2.0"))
    result = tfget.install("demo", "--dry-run", "--host", tfget.host("host.json", isa=NEHALEM))
    assert "the newer demo 2.0 was passed over" in result.out
    assert not (tfget.folder / "env").exists()


def test_the_gpu_name_means_any_cuda_build_of_the_family(tfget, build):
    cuda = tfget.publish(build("cuda", "1.12.0", "tensorflow"))
    plain = tfget.publish(build("plain", "1.12.0", "tensorflow"))

    def chosen(*arguments):
        return tfget("resolve", "tensorflow-gpu==1.12", *arguments, "--json").json["chosen"]

    assert chosen("--gpu", "7.5")["sha256"] == cuda
    assert chosen("--device", "cpu")["sha256"] == plain
    tfget("resolve", "tensorflow-gpu==1.12", "--host", tfget.host("cpu.json"), code=3)


def test_verify_judges_the_host_as_it_is_now(tfget, three, driver):
    gpu = {**driver, "FAKE_GPUS": "75"}
    tfget.install("demo", "--gpu", "7.5")
    failed = tfget("verify", "--env", "env", "--json", env={**gpu, "FAKE_GPUS": "37"}, code=3).json
    assert "gpu-arch" in [finding["cause"] for finding in failed["packages"][0]["findings"]]
    assert "no-gpu" in tfget("verify", "--env", "env", code=3).out
    tfget("verify", "--env", "env", "--device", "cpu")


def test_an_index_is_inspected_and_gives_one_plan_with_any_cache(tfget, index, build):
    index.list("demo", build("plain", "1.0", folder=index.folder))
    for version in ("2.0", "3.0", "4.0", "5.0"):
        index.list("demo", build("avx2", version, folder=index.folder))
    host = tfget.host("host.json", isa=NEHALEM)
    cold, warm = (tfget.install("demo", "--host", host, "--dry-run", "--json").json for _ in "12")
    assert cold == warm
    assert "demo 5.0 was passed over: " in cold["notes"][0] and "AVX2" in cold["notes"][0]
    tfget.install("demo", "--host", host)
    assert tfget.versions() == {"demo": "1.0"}
    assert len(index.downloads()) == len(set(index.downloads())) == 5


def test_large_wheels_get_three_tries_whatever_is_cached(tfget, index, build):
    index.list("demo", build("plain", "1.0", folder=index.folder), size=None)
    for version in ("2.0", "3.0", "4.0"):
        index.list("demo", build("avx2", version, folder=index.folder), size=None)
    host = tfget.host("host.json", isa=NEHALEM)
    for _ in range(2):
        assert "3 other builds were downloaded" in tfget.install("demo", "--host", host, code=3).err
    assert len(index.downloads()) == 3
    tfget.install("demo==1.0", "--host", host)


def test_search_filters(tfget, three):
    def found(*filters):
        builds = tfget("search", "dem", *filters, "--json").json["builds"]
        return {name for name, digest in three.items() if digest in [b["sha256"] for b in builds]}

    assert found() == {"plain", "avx2", "cuda"}
    assert found("--isa", "SSE4.2") == {"plain", "cuda"}
    assert found("--cc", "7.5") == {"cuda"}
    assert found("--cc", "6.1") == found("--python", "2.7") == found("--os", "windows") == set()


def test_declared_needs_are_signed_and_contradictions_refused(tfget, build):
    refused = tfget("publish", build("avx2"), "--registry", "registry", "--needs", "no AVX", code=2)
    assert "libkernel.so" in refused.err
    assert not (tfget.folder / "registry").exists()
    wheel = build("plain")
    assert tfget.publish(wheel, "--needs", "AVX2/FMA") == sha256(wheel)
    tfget("resolve", "demo", "--host", tfget.host("host.json", isa=NEHALEM), code=3)


def test_field_cases_through_the_command(tfget, tmp_path):
    for case in json.loads((ROOT / "tests/data/field-cases.json").read_text()):
        for part in ("host", "build"):
            (tmp_path / f"{part}.json").write_text(json.dumps(case[part]))
        code = 3 if case["verdict"] == "fails" else 0
        checked = tfget("check", "build.json", "--host", "host.json", "--json", code=code).json
        assert checked["verdict"] == case["verdict"], case["id"]
        if case["cause"]:
            assert checked["findings"][0]["cause"] == case["cause"], case["id"]


def test_a_written_host_has_the_sets_that_its_newest_implies(tfget, build):
    wheel = build("avx2")
    tfget("check", wheel, "--host", tfget.host("short.json", isa=["avx512f"]))
    whole = tfget.host("whole.json", isa=["avx512f"], format=1)
    assert "AVX2" in tfget("check", wheel, "--host", whole, code=3).out


def test_an_sdist_from_before_the_compiled_wheels_is_no_way_round_them(tfget, index, build):
    add_sdist(index, "demo")
    index.list("demo", build("avx2", "2.0", folder=index.folder))
    index.add("demo", "0.5")
    asking = ["resolve", "demo", "--host", tfget.host("old.json", isa=NEHALEM), "--json"]
    assert tfget(*asking).json["chosen"]["version"] == "0.5"
    assert tfget(*asking, "--no-binary", "demo").json["chosen"]["version"] == "1.0"


@pytest.mark.parametrize("name", ["pyproject.toml", "requirements-dev.txt", "uv.lock", "base.in"])
def test_a_files_name_is_not_taken_for_a_project(name, tfget, index):
    index.add(name.replace(".", "-"))
    (tfget.folder / "base.in").touch()
    assert "give it after -r" in tfget.install(name, code=2).err
    assert tfget.plan(name.replace(".", "-"))
