"""Flavours such as +cpu and +cu126, and PyTorch's own index, as a copy on loopback.

The wheels are stand-ins.
"""

import json

import pytest
from kit import NATIVE_TAG, PYTHON, ROOT, compile_library, make_wheel, sha256
from vendor_sites import VendorSites

FLAVOURS = ["cpu", "cu126", "cu128", "cu130"]
ADA = ["--gpu", "8.9", "--driver", "580.95.05"]


def gpu(cc, driver):
    return {"gpus": [{"cc": cc}], "driver": driver, "libraries": {"libcuda.so.1": driver}}


class Bucket(VendorSites):
    def add(self, name, version, flavour, **wheel):
        return self.pytorch(
            make_wheel(self.folder, name, version, tag=NATIVE_TAG, **wheel), flavour
        )


@pytest.fixture
def vendor(tfget, index, serve, tmp_path):
    """torch 2.9.0 is on the public index, for CUDA, and in each flavour."""
    (tmp_path / "sites").mkdir()
    site = serve(tmp_path / "sites", kind=Bucket)
    compile_library(tmp_path, "int f(void) { return 0; }", "-Wl,-soname,libcuda.so.1", name="cu.so")
    source = "int f(void); int g(void) { return f(); }"
    needs_cuda = compile_library(tmp_path, source, "-Wl,--no-as-needed", tmp_path / "cu.so")
    site.cuda = {"torch/_C.so": needs_cuda.read_bytes()}
    index.add("torch", "2.9.0", tag=NATIVE_TAG, files=site.cuda)
    index.add("torchvision", "0.24.0", tag=NATIVE_TAG, requires=["torch==2.9.0"])
    for flavour in FLAVOURS:
        site.add(
            "torch", f"2.9.0+{flavour}", flavour, files=None if flavour == "cpu" else site.cuda
        )
        site.add("torchvision", f"0.24.0+{flavour}", flavour, requires=["torch==2.9.0"])
    tfget.take_as_public(index)
    tfget.environ["TFGET_VENDORS"] = site.url
    return site


def test_with_no_gpu_the_family_is_for_the_cpu_and_says_so(tfget, index, vendor):
    said = tfget.install("torchvision", "--no-smoke").err
    assert tfget.versions() == {"torch": "2.9.0+cpu", "torchvision": "0.24.0+cpu"}
    assert "for the CPU only" in said and "--gpu" in said
    checked = tfget("verify", "--env", "env", "--no-smoke")
    assert "does not list" not in checked.text
    index.add("torch", "2.9.0", tag=NATIVE_TAG, files=vendor.cuda, yanked="broken")
    assert "broken" in tfget("verify", "--env", "env", "--no-smoke", code=1).text


@pytest.mark.parametrize(
    ("cc", "driver", "flavour"),
    [("6.1", "580.95.05", "cu126"), ("12.0", "570.86.10", "cu128"), ("8.9", "580.95.05", "cu130")],
)
def test_the_flavour_goes_by_the_gpu_and_the_driver(tfget, index, vendor, cc, driver, flavour):
    index.add("torch", "2.9.0", tag=NATIVE_TAG.replace("linux_x86_64", "win_amd64"))
    del index.entries["torch"][f"torch-2.9.0-{NATIVE_TAG}.whl"]
    index.add("torch", "1.0", tag="py3-none-win_amd64")
    host = tfget.host("gpu.json", **gpu(cc, driver))
    planned = tfget("install", "torch", "torchvision", "--host", host, "--dry-run", "--json")
    versions = {step["name"]: step["version"] for step in planned.json["steps"]}
    assert versions["torch"] == f"2.9.0+{flavour}"
    assert versions["torchvision"] == f"0.24.0+{flavour}"
    assert not [name for name in vendor.downloads() if name.startswith("torch-")]


def test_the_public_wheel_is_kept_where_it_fits(tfget, vendor):
    assert tfget.plan("torch", "--gpu", "8.9", "--driver", "580.95.05") == {"torch": "2.9.0"}


def test_a_named_flavour_takes_its_family_along(tfget, vendor):
    planned = tfget.plan("torchvision==0.24.0+cu128")
    assert planned == {"torchvision": "0.24.0+cu128", "torch": planned["torch"]}
    assert planned["torch"] in ("2.9.0", "2.9.0+cu128")
    assert tfget.plan("torch==2.9.0+cu126", "--device", "cpu") == {"torch": "2.9.0+cu126"}


def test_a_named_cpu_flavour_takes_its_family_along_on_a_gpu_host(tfget, vendor):
    said = tfget.install("torch==2.9.0+cpu", "torchvision", *ADA, "--dry-run")
    assert "torchvision 0.24.0+cpu" in said.out and "GPU" not in said.err


def test_a_dependency_does_not_drag_the_family_to_the_cpu(tfget, index, vendor):
    index.add("timm", requires=["torchvision", "torch"])
    assert "+cpu" not in str(tfget.plan("timm", *ADA))


def test_the_cpu_flavour_on_a_gpu_host_is_given_its_true_cause(tfget, index, vendor):
    index.add("app", requires=["torch==2.9.0+cpu"])
    said = tfget.install("app", *ADA, "--dry-run").err
    assert "torch 2.9.0+cpu will not use this host's GPU" in said and "no GPU was found" not in said


def test_a_flavour_is_swapped_only_when_asked(tfget, vendor):
    tfget.install("torch", "--no-smoke")
    said = tfget.install("torchvision", *ADA, "--dry-run")
    assert "torchvision 0.24.0+cpu" in said.out and "torch --device gpu` would swap" in said.err
    tfget.install("torchvision", "--no-smoke")
    assert tfget.plan("torch", "--upgrade", *ADA)["torch"] == "2.9.0+cpu"
    assert tfget.plan("torch==2.9.0+cu126", *ADA)["torchvision"] == "0.24.0+cu126"
    assert "+cpu" not in str(tfget.plan("torch", "--device", "gpu", *ADA)["torchvision"])


def test_a_login_node_keeps_a_cuda_flavour(tfget, index, vendor):
    options = ["--ignore", "library,no-gpu"]
    tfget.install("torch==2.9.0+cu126", "--no-smoke", *options)
    assert tfget.plan("torchvision", *options)["torchvision"] == "0.24.0+cu126"
    index.add("torch", "2.10.0", tag=NATIVE_TAG, files=vendor.cuda)
    vendor.add("torch", "2.10.0+cpu", "cpu")
    refusal = tfget.install("torch==2.10.0", *options, "--dry-run", code=3).err
    assert "torch 2.9.0+cu126 is installed" in refusal and refusal.endswith(" --reinstall\n")
    said = tfget.install("torch==2.10.0", "--reinstall", "--dry-run").err
    assert "replaces torch 2.9.0+cu126, which is of another flavour" in said


def test_a_hash_wins(tfget, index, vendor, tmp_path):
    digest = sha256(index.folder / f"torch-2.9.0-{NATIVE_TAG}.whl")
    (tmp_path / "r.txt").write_text(f"torch==2.9.0 --hash=sha256:{digest}\n")
    assert tfget.plan("-r", "r.txt", "--ignore", "library", "--ignore", "no-gpu") == {
        "torch": "2.9.0"
    }


def test_it_adds_no_release_and_no_stale_file(tfget, vendor):
    vendor.add("torch", "99.0+cpu", "cpu")
    vendor.add("torch", "2.9.0", "cpu")
    assert tfget.plan("torch") == {"torch": "2.9.0+cpu"}


def test_only_users_of_the_public_index_are_sent_to_the_maker(tfget, vendor, tmp_path):
    (tmp_path / "home/cache/v1/default-index").write_text("https://public.invalid/simple")
    tfget.install("torch", "--dry-run", code=None)
    assert vendor.requests == []


def test_a_maker_that_cannot_be_reached_is_left_out(tfget, vendor):
    tfget.environ["TFGET_VENDORS"] = "http://127.0.0.1:9"
    tfget.environ["PIP_RETRIES"] = "0"
    said = tfget.install("torchvision", "--gpu", "8.9", "--dry-run")
    assert said.err.count("going on without PyTorch's own index") == 1
    assert "torch 2.9.0 " in said.out or "torch 2.9.0\n" in said.out
    assert "TFGET_VENDORS takes" in tfget.install("torch", env={"TFGET_VENDORS": "no"}, code=2).err


def test_another_vendors_build_is_named_and_not_chosen_for_nvidia(tfget, index):
    index.add("demo", "1.0+rocm6.4", tag=NATIVE_TAG)
    assert "ROCm" in tfget("resolve", "demo", "--python", PYTHON).out
    refusal = tfget.install("demo", "--gpu", "8.9", "--dry-run", code=3).err
    assert "it is for ROCm, and this host's GPU is NVIDIA's" in refusal
    assert tfget.plan("demo==1.0+rocm6.4", "--gpu", "8.9") == {"demo": "1.0+rocm6.4"}


@pytest.mark.parametrize(
    ("name", "cc", "advice"),
    [
        ("jax", "8.9", "plugin is not installed; `jax[cuda12]` would"),
        ("jax", "3.7", "which this GPU or its driver cannot run"),
        ("onnxruntime", "8.9", "`onnxruntime-gpu` would"),
    ],
)
def test_a_gpu_does_not_sit_idle_in_silence(tfget, index, name, cc, advice):
    index.add(name)
    tfget.install(name, "--no-smoke")
    for again in ([], ["--reinstall"]):
        said = tfget.install(name, "--gpu", cc, *again, "--dry-run").err
        assert "will not use this host's GPU, since" in said and advice in said
    for quiet in ([], ["--gpu", "8.9", "--device", "cpu"]):
        assert "GPU" not in tfget.install(name, *quiet, "--dry-run").err


def test_a_framework_does_not_go_back_to_be_rid_of_its_gpu_extra(tfget, index):
    index.add("jax", "0.4.21")
    index.add("jaxlib", "0.4.21")
    index.add("jax", "0.10.2", requires=["jax-cuda12-plugin==0.10.2; extra == 'cuda12'"])
    index.add("jax-cuda12-plugin", "0.10.2", tag="py3-none-win_amd64")
    refusal = tfget.install("jax[cuda12]", "--dry-run", code=3).err
    assert "no build of jax-cuda12-plugin" in refusal
    assert tfget.plan("jax[cuda12]==0.4.21") == {"jax": "0.4.21", "jaxlib": "0.4.21"}


@pytest.mark.parametrize(
    ("cc", "advice"), [("8.6", "`tensorflow<2.11`"), ("12.0", "`tensorflow` u")]
)
def test_tensorflow_on_windows_says_what_would_use_the_gpu(tfget, index, cc, advice):
    """Only the listing stands in for 2.10.1, by its real wheel's digest."""
    rows = map(json.loads, (ROOT / "registry/choose/public_builds.jsonl").read_text().splitlines())
    tag = "cp310-cp310-win_amd64"
    row = next(
        row
        for row in rows
        if (row["name"], row["version"]) == ("tensorflow", "2.10.1") and "win" in row["tag"]
    )
    wheel = make_wheel(index.folder, "tensorflow", "2.10.1", tag=tag)
    index.list("tensorflow", wheel, hashes={"sha256": row["sha256"]}, size=400_000_000)
    index.add("tensorflow", "2.15.0", tag=tag.replace("310", "311"))
    host = tfget.host("win.json", os="windows", python="3.11", gpus=[{"cc": cc}], driver="581.08")
    said = tfget("install", "tensorflow", "--host", host, "--dry-run")
    assert "tensorflow 2.15.0 will not use this host's GPU" in said.err and advice in said.err


@pytest.mark.parametrize(
    ("cc", "driver", "version"), [("8.9", "580.95.05", "2.11.0"), ("6.1", "535.104.05", "2.7.1")]
)
def test_the_catalogue_decides_with_no_download(tfget, index, cc, driver, version):
    """Only the listing stands in here: what each release needs is from its real wheel."""
    tag = NATIVE_TAG.replace("linux", "manylinux_2_28")
    for release in ["2.7.1", "2.8.0", "2.10.0", "2.11.0"]:
        index.list("torch", make_wheel(index.folder, "torch", release, tag=tag), size=800_000_000)
    host = tfget.host("gpu.json", **gpu(cc, driver))
    said = tfget("install", "torch", "--no-deps", "--host", host, "--dry-run").out
    assert f"would install torch {version} " in said and "MB to download" in said
    assert "by the catalogue of public builds; not inspected yet" in said
    assert index.downloads() == []
