"""NVIDIA's downloads in each of their forms, made by the tools that NVIDIA makes them with."""

import shutil
import subprocess
import zipfile

import pytest
from channels import Link
from kit import compile_library
from runtimes import CUDA, GPU, Workshop, mapped

CUDNN = """
unsigned long cudnnGetVersion(void) { return 7605; }
unsigned long cudnnGetCudartVersion(void) { return 9000; }
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("workshop"))


def run(*command, **options):
    subprocess.run([str(word) for word in command], check=True, capture_output=True, **options)


def tree(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content.target)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def makeself(path, files, label="NVIDIA CUDA PACKAGE"):
    """If it were run, it would leave the file `ran` beside itself."""
    folder = tree(path.with_name(path.name + ".d"), files)
    run("makeself", folder, path, label, "touch", path.with_name("ran"))
    return path


def debian(path, package, version, files, compression="xz"):
    control = f"Package: {package}\nVersion: {version}\nArchitecture: amd64\n"
    control += "Maintainer: none\nDescription: a test\n"
    folder = tree(path.with_name(path.name + ".d"), {**files, "DEBIAN/control": control})
    (folder / "DEBIAN").chmod(0o755)
    run("dpkg-deb", f"-Z{compression}", "--build", folder, path)
    return path


def cudnn_files(folder, inside):
    flags = ["-O2", "-Wl,-soname,libcudnn.so.7"]
    library = compile_library(folder / "built", CUDNN, *flags).read_bytes()
    return {
        f"{inside}/libcudnn.so.7.6.5": library,
        f"{inside}/libcudnn.so.7": Link("libcudnn.so.7.6.5"),
        f"{inside}/libcudnn_static.a": "!<arch>\n",
    }


def toolkit_runfile(shop, folder):
    """Before CUDA 10.1 the toolkit and the driver are installers inside the installer."""
    files = shop.toolkit_files("9.0", "lib64")
    files |= {"lib64/stubs/libcuda.so": shop.library("libcuda.so.1"), "doc/EULA.txt": "Terms."}
    inner = makeself(folder / "inner.run", files)
    driver = makeself(folder / "driver.run", {"libcuda.so.384.81": shop.library("libcuda.so.1")})
    parts = {
        "run_files/cuda-linux.9.0.176-22781540.run": inner.read_bytes(),
        "run_files/NVIDIA-Linux-x86_64-384.81.run": driver.read_bytes(),
    }
    return makeself(folder / "cuda_9.0.176_384.81_linux.run", parts)


def toolkit_repository(shop, folder):
    """A "deb (local)" installer is a package of packages."""
    files = shop.toolkit_files("9.0", "usr/local/cuda-9.0/targets/x86_64-linux/lib")
    packages = {}
    for stem, compression in (("cudart", "gzip"), ("cublas", "zstd")):
        own = {path: content for path, content in files.items() if stem in path}
        name = f"cuda-{stem}-9-0"
        made = debian(folder / f"{name}.deb", name, "9.0.176-1", own, compression)
        packages[f"var/cuda-repo-9-0-local/{made.name}"] = made.read_bytes()
    packages["etc/apt/sources.list.d/cuda.list"] = "deb file:///var/cuda-repo-9-0-local /\n"
    name = "cuda-repo-ubuntu1604-9-0-local"
    return debian(folder / f"{name}_9.0.176-1_amd64.deb", name, "9.0.176-1", packages)


def cudnn_as(form, folder):
    if form == "deb made by ar":
        package = cudnn_as("deb", folder)
        run("ar", "x", package, cwd=folder)
        package.unlink()
        run("ar", "rcD", package, "debian-binary", "control.tar.xz", "data.tar.xz", cwd=folder)
        return package
    if form == "deb":
        files = cudnn_files(folder, "usr/lib/x86_64-linux-gnu")
        return debian(folder / "download.deb", "libcudnn7", "7.6.5.32-1+cuda9.0", files)
    source = tree(folder / "cudnn", cudnn_files(folder, "cuda/lib64"))
    path = folder / f"download (1).{form}"
    if form == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.write(source / "cuda/lib64/libcudnn.so.7.6.5", "cuda/lib64/libcudnn.so.7.6.5")
    else:
        run("tar", "-caf", path, "-C", source, "cuda")
    return path


@pytest.mark.parametrize("form", ["tgz", "txz", "zip", "deb", "deb made by ar"])
def test_cudnn_tells_its_own_versions_whatever_the_file_is_called(tfget, tmp_path, form):
    read = tfget("inspect", cudnn_as(form, tmp_path), "--json").json
    assert (read["kind"], read["cudnn"], read["cuda"]) == ("runtime", "7.6", "9.0")
    assert read["provided_versions"] == {"libcudnn.so.7": "7.6.5"}
    assert read["version"].startswith("7.6.5") and "cuDNN" in read["licence"]


@pytest.mark.parametrize("make", [toolkit_runfile, toolkit_repository])
@pytest.mark.parametrize("way", ["named", "published"])
@pytest.mark.many_cases
def test_an_installer_is_unpacked_and_never_run(tfget, shop, tmp_path, make, way):
    downloads = [make(shop, tmp_path), cudnn_as("tgz", tmp_path)]
    tfget.publish(shop.wheel(tmp_path, "9.0"))
    for download in downloads if way == "published" else []:
        tfget.publish(download)
    named = [word for each in downloads for word in ("--runtime", each)] if way == "named" else []
    tfget.install("demo", *GPU, *named)
    assert set(mapped(tfget, "demo")) == {*CUDA["9.0"], "libcudnn.so.7"}
    assert not (tmp_path / "ran").exists()
    assert not [*(tmp_path / "env").rglob("libcuda.so*"), *(tmp_path / "env").rglob("*.a")]

    shutil.rmtree(tmp_path / "home/cache")
    next((tmp_path / "env").rglob("libcublas.so.9.0")).unlink()
    verify = ["verify", "--env", "env", "--no-smoke", "--ignore", "no-gpu"]
    assert "repaired 1 file" in tfget(*verify, "--repair").out


def test_the_wrong_download_is_named(tfget, shop, tmp_path):
    driver = {"libcuda.so.535.54": shop.library("libcuda.so.1")}
    label = "NVIDIA Accelerated Graphics Driver for Linux-x86_64 535.54"
    repository = {"etc/apt/sources.list.d/cuda.list": "deb https://example.invalid/ /\n"}
    whole = toolkit_runfile(shop, tmp_path).read_bytes()
    (tmp_path / "short.run").write_bytes(whole[:-100])
    package = cudnn_as("deb", tmp_path).read_bytes()
    (tmp_path / "short.deb").write_bytes(package[:-300])
    for path, cause in [
        (makeself(tmp_path / "nvidia.run", driver, label), "NVIDIA's driver"),
        (debian(tmp_path / "repo.deb", "cuda-repo", "9.0-1", repository), "network installer"),
        (debian(tmp_path / "doc.deb", "cudnn-doc", "7-1", {"usr/a.txt": ""}), "no 64-bit shared"),
        (tmp_path / "short.run", "cut short"),
        (tmp_path / "short.deb", "short.deb"),
    ]:
        assert cause in tfget("inspect", path, code=2).err
    toolkit = shop.toolkit(tmp_path)
    assert "after --runtime" in tfget.install(toolkit, code=2).err
