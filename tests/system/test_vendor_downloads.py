"""NVIDIA's and TensorFlow's own downloads, with stand-ins on loopback in their place."""

import json
import shlex
import shutil

import pytest
from download_sites import TABLE, Sites, address, cudnn_archive, toolkit_installer
from kit import NATIVE_TAG, NEHALEM, Tfget, make_wheel
from libraries import BESIDE, by_pkg_config, libtensorflow
from runtimes import CUDA, GPU, MODULE, Workshop, mapped
from test_bindings import windows_archive, windows_host

TOOLKIT = address("cuda_9.0.176_384.81_linux-run")
CUDNN = address("cudnn-9.0-linux-x64-v7.6.5.32.tgz")
LIBRARY = address("2.18.1/libtensorflow-cpu-linux-x86_64.tar.gz")
GPU_LIBRARY = address("2.18.0/libtensorflow-gpu-linux-x86_64.tar.gz")
GTX_1060 = {"driver": "470.82.01", "gpus": [{"name": "GeForce GTX 1060", "cc": "6.1"}]}
# So that nothing but loopback can be reached where TFGET_VENDORS is left unset.
NO_WAY_OUT = {"TFGET_VENDORS": "", "https_proxy": "http://127.0.0.1:9"}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("workshop"))


@pytest.fixture
def sites(tfget, serve, tmp_path):
    server = serve(tmp_path / "sites", kind=Sites)
    tfget.environ.update(server.variables)
    return server


@pytest.fixture
def nvidia(sites, shop, tmp_path):
    libraries = {soname: shop.library(soname) for soname in CUDA["9.0"]}
    sites.add(TOOLKIT, toolkit_installer("9.0.176", libraries, shop.library))
    sites.add(CUDNN, cudnn_archive(tmp_path / "a.tgz", "7.6.5", shop.library("libcudnn.so.7")))
    return sites


@pytest.fixture
def wheel(shop, tmp_path):
    return shop.wheel(tmp_path, "9.0")


def loads_cuda_9(tfget):
    paths = mapped(tfget, "demo")
    return set(paths) == {*CUDA["9.0"], "libcudnn.so.7"} and all(
        path.startswith(str(tfget.folder / "env/lib/tfget")) for path in paths.values()
    )


def runtimes(result):
    return {step["name"]: step for step in result.json["steps"] if step["is_runtime"]}


def test_each_pinned_digest_has_two_sources():
    rows = TABLE["downloads"]
    assert len({row["url"] for row in rows}) == len(rows)
    pinned = [row for row in rows if "sha256" in row]
    assert len({row["sha256"] for row in pinned}) == len(pinned)
    assert all(len(set(row["confirmed_by"])) >= 2 for row in pinned)
    assert {name for row in pinned for name in row["confirmed_by"]} == set(TABLE["sources"])
    assert all(row["url"].startswith("https://") for row in rows)


def test_cuda_9_is_planned_installed_and_repaired(tfget, nvidia, wheel, driver):
    planned = runtimes(tfget.install(wheel, *GPU, "--dry-run", "--json"))
    assert {name: step["version"] for name, step in planned.items()} == {
        "runtime-cuda": "9.0.176",
        "runtime-cudnn": "7.6.5.32",
    }
    toolkit = planned["runtime-cuda"]
    assert (toolkit["source"], toolkit["trust"]) == ("vendor", "hash-checked")
    assert toolkit["size"] == (nvidia.folder / TOOLKIT.removeprefix("https://")).stat().st_size
    assert nvidia.fetched() == set()

    report = tfget.install(wheel, *GPU)
    assert "licence: NVIDIA CUDA Toolkit End User" in report.out
    assert "is checked against the digest in" in report.err
    assert nvidia.fetched() == {TOOLKIT, CUDNN} and loads_cuda_9(tfget)
    assert not (tfget.folder / "home/ran").exists()
    kept = {path.name for path in (tfget.folder / "env/lib/tfget/runtime-cuda").rglob("*.*")}
    assert kept == {*CUDA["9.0"], "libcupti.so.9.0", "libdevice.10.bc", "EULA.txt"}

    shutil.rmtree(tfget.folder / "env/lib/tfget")
    shutil.rmtree(tfget.folder / "home/cache")
    repair = ["verify", "--env", "env", "--repair"]
    kept_away = tfget(*repair, env={**driver, "TFGET_VENDORS": "none"}, code=None)
    assert kept_away.code != 0 and "TFGET_VENDORS=none" in kept_away.text
    tfget(*repair, env=driver)
    assert loads_cuda_9(tfget)


@pytest.mark.parametrize(
    ("name", "version", "cuda", "cudnn", "expected"),
    [
        ("demo", "1.0", "8.0", 5, ("8.0.61", "5.1")),
        ("demo", "1.0", "8.0", 6, ("8.0.61", "6.0")),
        ("demo", "1.0", "8.0", 7, ("8.0.61", "7.1.3")),
        ("demo", "1.0", "9.1", 7, ("9.1.85", "7.1.3")),
        ("demo", "1.0", "9.2", 7, ("9.2.148", "7.6.5.32")),
        # It aborts at its first convolution on any cuDNN but 7.0.
        ("tensorflow-gpu", "1.7.0", "9.0", 7, ("9.0.176", "7.0.5")),
        ("tensorflow-gpu", "1.8.0", "9.0", 7, ("9.0.176", "7.6.5.32")),
    ],
)
def test_each_build_gets_its_own_pair(tfget, sites, shop, name, version, cuda, cudnn, expected):
    kernel = shop.library("libkernel.so", [f"libcudart.so.{cuda}", f"libcudnn.so.{cudnn}"])
    files = {"demo/__init__.py": MODULE, "demo/libkernel.so": kernel}
    wheel = make_wheel(tfget.folder, name, version, files, tag=NATIVE_TAG)
    planned = tfget.plan(wheel, *GPU, "--no-deps")
    assert (planned["runtime-cuda"], planned["runtime-cudnn"]) == expected


def test_cuda_8s_installer_is_read(tfget, shop, tmp_path):
    libraries = {"libcudart.so.8.0": shop.library("libcudart.so.8.0")}
    path = tmp_path / "cuda_8.0.61_375.26_linux-run"
    path.write_bytes(toolkit_installer("8.0.61", libraries, shop.library))
    read = tfget("inspect", path, "--json").json
    assert (read["name"], read["cuda"]) == ("runtime-cuda", "8.0")
    assert read["provides"] == ["libcudart.so.8.0", "libcupti.so.8.0"]


def test_a_file_that_is_not_the_pinned_one_is_refused(tfget, nvidia, wheel):
    del nvidia.rows[TOOLKIT]
    nvidia.write()
    (pinned,) = [row["sha256"] for row in TABLE["downloads"] if row["url"] == TOOLKIT]
    assert pinned in tfget.install(wheel, *GPU, code=4).err
    assert not (tfget.folder / "env").exists()


def test_what_keeps_tfget_from_the_sites_is_named(tfget, nvidia, wheel):
    refusal = tfget.install(wheel, *GPU, env={"TFGET_VENDORS": "none"}, code=3).err
    assert "unset TFGET_VENDORS" in refusal and "--runtime" in refusal
    assert "is --no-index that" in tfget.install(wheel, *GPU, env=NO_WAY_OUT, code=3).err
    tfget.install(wheel, *GPU, "--no-runtime", code=3)
    tfget.publish(wheel)
    assert "signed files only" in tfget.install("demo", *GPU, "--require-signed", code=3).err
    assert nvidia.requests == []

    down = tfget.install("demo", *GPU, env={"TFGET_VENDORS": "http://127.0.0.1:9"}, code=6).err
    assert "nvidia.com" in down and "--runtime" in down


def test_a_registry_keeps_the_runtimes_that_it_holds(tfget, nvidia, shop, wheel, tmp_path):
    tfget.publish(shop.cudnn(tmp_path, "10.0"))
    refusal = tfget.install(wheel, *GPU, code=3).err
    assert "team has runtime-cudnn" in refusal and CUDNN in refusal
    tfget.publish(shop.cudnn(tmp_path, "9.0"))
    tfget.install(wheel, *GPU)
    assert nvidia.fetched() == {TOOLKIT} and loads_cuda_9(tfget)


def test_a_lock_holds_the_public_address(tfget, nvidia, wheel, tmp_path):
    host = tfget.host("node.json", **GTX_1060)
    lock = ["lock", wheel, "--host", host, "-o", "pylock.toml"]
    tfget(*lock)
    text = (tmp_path / "pylock.toml").read_text()
    assert TOOLKIT in text and CUDNN in text and nvidia.url not in text
    (tmp_path / "pylock.toml").unlink()
    tfget(*lock)
    assert (tmp_path / "pylock.toml").read_text() == text

    shutil.rmtree(tmp_path / "home/cache")
    del tfget.environ["TFGET_DOWNLOADS"]
    wanted = ["-r", "pylock.toml", "--host", host]
    assert "TFGET_VENDORS=none" in tfget.install(*wanted, env={"TFGET_VENDORS": "none"}, code=6).err
    assert runtimes(tfget.install(*wanted, "--json"))["runtime-cuda"]["source"] == "vendor"
    assert loads_cuda_9(tfget)


def offline_reader(tmp_path, synced):
    (tmp_path / "node").mkdir()
    node = Tfget(tmp_path / "node")
    node(*shlex.split(synced.splitlines()[-1])[1:])
    return node


def test_a_mirror_holds_nvidias_files(tfget, nvidia, index, shop, tmp_path, driver):
    index.list("demo", shop.wheel(index.folder, "9.0"))
    sync = ["mirror", "sync", "mirror", "demo", "--host", tfget.host("node.json", **GTX_1060)]
    nvidia.ranges = False
    tfget(*sync, "--dry-run", env={"https_proxy": "http://127.0.0.1:9"})
    node = offline_reader(tmp_path, tfget(*sync).out)
    assert tfget("mirror", "sync", "mirror", "--json").json["bytes"] == 0
    node.install("demo", *GPU, "--require-signed")
    assert loads_cuda_9(node)
    node("verify", "--env", "env", env=driver)


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"url": TOOLKIT, "sha265": "0" * 64}, "sha265"),
        ({"url": TOOLKIT, "sha256": "short"}, "sha256"),
        ({"url": "https://example.invalid/a.tgz", "sha256": "0" * 64}, "name"),
        ({"url": TOOLKIT, "platform": "linux"}, "platform tag"),
        ({"url": TOOLKIT, "provides": []}, "provides"),
    ],
)
def test_a_slip_in_the_owners_table_is_named(tfget, sites, row, complaint):
    sites.table.write_text(json.dumps({"downloads": [row]}))
    refusal = tfget("resolve", "libtensorflow", code=2).err
    assert "TFGET_DOWNLOADS" in refusal and complaint in refusal


def install(tfget, *arguments, **options):
    return tfget("install", *arguments, "--prefix", "deps", **options)


@pytest.fixture
def google(sites, tmp_path):
    sites.add(LIBRARY, libtensorflow(tmp_path, "2.18.1", BESIDE))
    return sites


def test_libtensorflow_needs_no_registry(tfget, google, tmp_path):
    chosen = tfget("resolve", "libtensorflow", "--json").json["chosen"]
    assert (chosen["version"], chosen["source"]) == ("2.18.1", "vendor") and chosen["size"] > 0
    assert (
        "no date is known"
        in install(tfget, "libtensorflow", "--dry-run", "--exclude-newer", "2020-01-01").err
    )
    assert google.fetched() == set()

    assert install(tfget, "libtensorflow", "--json").json["smoke"][0]["status"] == "passed"
    assert by_pkg_config(tmp_path / "deps", tmp_path / "a") == "2.18.1 0"
    install(tfget, "libtensorflow", env={"TFGET_VENDORS": "none"})

    shutil.rmtree(tmp_path / "home/cache")
    (tmp_path / "deps/lib/libtensorflow.so.2.18.1").unlink()
    assert "repaired 1 file" in tfget("verify", "--prefix", "deps", "--repair").out


def test_the_archive_is_chosen_for_the_host_without_a_download(tfget, google):
    def resolve(*arguments, code=0, **facts):
        host = tfget.host("host.json", **facts)
        return tfget("resolve", *arguments, "--host", host, "--json", code=code).json

    assert resolve("libtensorflow<2")["chosen"]["version"] == "1.15.0"
    assert "cpu" in resolve("libtensorflow==2.18.0")["chosen"]["filename"]
    has_cuda = {"driver": "550.54.14", "gpus": [{"cc": "8.9"}], "unknown": ["libraries"]}
    chosen = resolve("libtensorflow", **has_cuda)["chosen"]
    assert (chosen["filename"], chosen["version"]) == (GPU_LIBRARY.rpartition("/")[2], "2.18.0")
    assert resolve("libtensorflow-cpu", **has_cuda)["chosen"]["version"] == "2.18.1"
    assert "AVX" in str(resolve("libtensorflow", isa=NEHALEM, code=3)["error"]).upper()
    assert "storage.googleapis.com" in str(resolve("libtensorflow==2.9", code=3)["error"])
    assert (
        "this platform"
        in resolve("libtensorflow", arch="aarch64", isa=[], code=3)["error"]["message"]
    )
    assert google.fetched() == set()


def test_the_makers_library_is_refused_or_left_out(tfget, google, tmp_path):
    refusal = install(tfget, "libtensorflow", env={"TFGET_VENDORS": "none"}, code=3).err
    assert "unset TFGET_VENDORS" in refusal and LIBRARY in refusal
    install(tfget, "libtensorflow", env=NO_WAY_OUT, code=3)
    install(tfget, "libtensorflow", "--require-signed", code=3)
    assert "with --prefix" in tfget.install("libtensorflow", code=3).err
    assert google.requests == []
    install(tfget, "libtensorflow", env={"TFGET_DOWNLOADS": ""}, code=4)
    assert not (tmp_path / "deps").exists()

    google.requests.clear()
    tfget.publish(libtensorflow(tmp_path, "1.14.0", BESIDE))
    assert "1.14.0" in install(tfget, "libtensorflow").out
    assert "googleapis" not in install(tfget, "libtensorflow==2.18.1", code=3).err
    assert google.requests == []


def test_the_windows_archives(tfget, sites, tmp_path):
    cpu = address("libtensorflow-cpu-windows-x86_64.zip")
    gpu = address("libtensorflow-gpu-windows-x86_64-2.10.0.zip")
    sites.add(cpu, windows_archive(tmp_path, "2.18.1", ""))
    host = ["--host", windows_host(tfget, **GTX_1060, unknown=["libraries"])]
    warning = install(tfget, "libtensorflow", *host).err
    assert "will not use this host's GPU" in warning and gpu in warning
    assert (tmp_path / "deps/bin/tensorflow.dll").is_file()
    assert gpu in tfget("resolve", "libtensorflow-gpu", *host, code=3).err

    sites.add(gpu, b"pinned by the owner, and not fetched")
    assert tfget("resolve", "libtensorflow", *host, "--json").json["chosen"]["version"] == "2.10.0"
    assert sites.fetched() == {cpu}


def test_a_mirror_holds_the_library(tfget, google, tmp_path):
    node = offline_reader(tmp_path, tfget("mirror", "sync", "mirror", "libtensorflow").out)
    assert tfget("mirror", "sync", "mirror", "--json").json["bytes"] == 0
    install(node, "libtensorflow", "--require-signed")
    assert by_pkg_config(node.folder / "deps", tmp_path / "a") == "2.18.1 0"
