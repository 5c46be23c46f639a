"""Source that imports torch to build. That torch, and nvcc, are stand-ins."""

import json
import platform

import pytest
from kit import PYTHON, make_wheel
from projects import BACKEND, make_project, make_sdist

SETUP = """
import torch
import json, os
from torch.utils import cpp_extension
names = ["TORCH_CUDA_ARCH_LIST", "FORCE_CUDA", "CUDA_HOME"]
seen = {name: os.environ.get(name) for name in names} | {"torch": torch.version.number}
files["extension/seen.json"] = json.dumps(seen)
"""
RTX = ["--gpu", "8.6", "--driver", "550", "--device", "cpu", "--no-smoke"]


def nvcc_script(release):
    return f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.1'\n"


def add_torch(index, version, cuda="12.4"):
    files = {
        "torch/__init__.py": "from . import version",
        "torch/version.py": f"number = '{version}'\ncuda: str = {cuda!r}\n",
        "torch/utils/cpp_extension.py": "",
    }
    index.add("torch", version, files=files)


def add_extension(index, tmp_path, setup=SETUP, requires=()):
    project = make_project(tmp_path / "extension", "extension", setup=setup, requires=requires)
    index.list("extension", make_sdist(project, index.folder / "extension-1.0.tar.gz"))


def toolkit(folder, release):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/nvcc").write_text(nvcc_script(release))
    (folder / "bin/nvcc").chmod(0o755)
    return str(folder)


def seen(tfget):
    return json.loads((tfget.site / "extension/seen.json").read_text())


@pytest.fixture(autouse=True)
def torches(tfget, index, tmp_path):
    add_torch(index, "2.5.0")
    add_torch(index, "2.6.0")
    tfget.environ["CUDA_HOME"] = toolkit(tmp_path / "cuda", "12.6")


def test_it_is_built_against_the_planned_torch_for_the_gpus(tfget, index, tmp_path):
    add_extension(index, tmp_path)
    preview = tfget.install("extension", *RTX, "--dry-run")
    assert "would be compiled against torch" in preview.out and "compiling" not in preview.err

    result = tfget.install("extension", "torch<2.6", *RTX)
    assert "compiling extension-1.0.tar.gz from source against torch 2.5.0" in result.err
    assert seen(tfget) == {
        "torch": "2.5.0",
        "TORCH_CUDA_ARCH_LIST": "8.6",
        "FORCE_CUDA": "1",
        "CUDA_HOME": str(tmp_path / "cuda"),
    }
    assert index.downloads().count("torch-2.5.0-py3-none-any.whl") == 1
    wheel = result.out.partition("tfget publish ")[2].splitlines()[0]
    assert tfget.publish(wheel)


def test_a_wheel_that_was_just_compiled_does_not_send_the_search_on(tfget, index, tmp_path):
    old = make_project(tmp_path / "old", "extension", "0.1")
    index.list("extension", make_sdist(old, index.folder / "extension-0.1.tar.gz"))
    new = make_project(tmp_path / "new", "extension", setup=SETUP)
    native = f"py3-none-linux_{platform.machine()}"
    (new / "backend.py").write_text(BACKEND.replace("py3-none-any", native))
    index.list("extension", make_sdist(new, index.folder / "extension-1.0.tar.gz"))
    tfget.install("extension", *RTX)
    assert tfget.versions()["extension"] == "1.0"


def test_the_wheel_is_cached_by_what_it_was_built_against(tfget, index, tmp_path):
    add_extension(index, tmp_path)

    def compiles(*arguments):
        return "compiling" in tfget.install("extension", "--reinstall", *arguments).err

    assert compiles(*RTX)
    assert not compiles(*RTX)
    assert compiles(*RTX[2:], "--gpu", "7.5")
    assert compiles(*RTX, "torch==2.5.0")
    assert seen(tfget)["torch"] == "2.5.0"


def test_what_the_build_turns_out_to_need_changes_the_torch(tfget, index, tmp_path):
    add_extension(index, tmp_path, requires=["torch<2.6"])
    tfget.install("extension", *RTX)
    assert (tfget.versions()["torch"], seen(tfget)["torch"]) == ("2.5.0", "2.5.0")


def test_a_torch_that_is_there_is_used_and_stays(tfget, index, tmp_path):
    add_extension(index, tmp_path)
    tfget.install("torch==2.5.0", "--no-smoke")
    tfget.install("extension", "--no-smoke")
    assert seen(tfget)["torch"] == "2.5.0" and seen(tfget)["FORCE_CUDA"] is None


def test_a_torch_that_the_environment_only_sees_is_used_too(tfget, index, tmp_path):
    add_extension(index, tmp_path)
    tfget("install", "torch==2.5.0", "--no-smoke", "--target", "elsewhere", "--python", PYTHON)
    tfget.install(make_wheel(tmp_path, "link", files={"link.pth": str(tmp_path / "elsewhere")}))
    tfget.install("extension", "--no-smoke")
    assert seen(tfget)["torch"] == "2.5.0" and "torch" not in tfget.versions()


def test_an_older_wheel_comes_before_compiling(tfget, index, tmp_path):
    add_extension(index, tmp_path)
    index.add("extension", "0.9", tag="py3-none-linux_x86_64")
    assert tfget.plan("extension", *RTX) == {"extension": "0.9"}


def test_a_build_that_edits_torch_does_not_change_the_installed_one(tfget, index, tmp_path):
    add_extension(index, tmp_path, SETUP + "open(torch.__file__, 'a').write('\\nedited = True')")
    tfget.install("extension", *RTX)
    assert "edited" not in (tfget.site / "torch/__init__.py").read_text()


def test_an_nvcc_of_the_right_major_is_fetched(tfget, index, tmp_path):
    add_extension(index, tmp_path)
    assert "an nvcc of CUDA 12" in (
        tfget.install(
            "extension", *RTX, env={"CUDA_HOME": toolkit(tmp_path / "old", "11.8")}, code=1
        ).err
    )
    add_torch(index, "2.9.0", "13.0")
    for part in ["cuda-crt", "cuda-cccl", "cuda-runtime", "nvvm"]:
        index.add(f"nvidia-{part}", "13.0.1", files={f"nvidia/cu13/include/{part}.h": ""})
    files = {"nvidia/cu13/bin/nvcc": nvcc_script("13.0")}
    wheel = make_wheel(index.folder, "nvidia-cuda-nvcc", "13.0.1", files, executable=list(files))
    index.list("nvidia-cuda-nvcc", wheel)
    assert "using nvcc 13.0" in tfget.install("extension", *RTX).err
    assert set(tfget.versions()) == {"extension", "torch"}
