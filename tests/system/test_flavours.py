"""Flavours such as +cpu and +cu126, and PyTorch's own index, as a copy on loopback.

The wheels are stand-ins. The copy has that index's layout: static pages with no hashes, links
with %2B for the plus sign, and S3's 403 for a project that a flavour lacks.
"""

from urllib.parse import quote, unquote

import pytest
from kit import NATIVE_TAG, PYTHON, Server, compile_library, make_wheel, sha256

ACCESS_DENIED = b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
FLAVOURS = ["cpu", "cu126", "cu128", "cu130"]


def gpu(cc, driver):
    return {"gpus": [{"cc": cc}], "driver": driver, "libraries": {"libcuda.so.1": driver}}


class Bucket(Server):
    def send_file(self, handler):
        handler.path = unquote(handler.path)
        if (self.folder / handler.path[1:]).exists():
            return super().send_file(handler)
        return handler.answer(403, ACCESS_DENIED, Content_Type="application/xml")

    def add(self, name, version, flavour, **wheel):
        top = self.folder / "download.pytorch.org/whl" / flavour
        path = make_wheel(top, name, version, tag=NATIVE_TAG, **wheel)
        (top / name).mkdir(exist_ok=True)
        with (top / name / "index.html").open("a") as page:
            page.write(f'<a href="../{quote(path.name)}">{path.name}</a><br/>\n')
        return path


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


@pytest.mark.parametrize(("name", "advice"), [("jax", "jax[cuda12]"), ("onnxruntime", "-gpu")])
def test_a_gpu_does_not_sit_idle_in_silence(tfget, index, name, advice):
    index.add(name)
    said = tfget.install(name, "--gpu", "8.9", "--dry-run").err
    assert "will not use this host's GPU" in said and advice in said
    for quiet in ([], ["--gpu", "8.9", "--device", "cpu"]):
        assert "GPU" not in tfget.install(name, *quiet, "--dry-run").err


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
