"""Bringing the CUDA and cuDNN that a build lacks, and plain Python finding them."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest
from channels import Channel, needs_conda
from kit import PYTHON, TFGET, Tfget, make_wheel, snapshot
from runtimes import CUDA, GPU, Workshop, mapped

NEEDED = {*CUDA["10.0"], "libcudnn.so.7"}
GPU_HOST = {"driver": "535.54.03", "gpus": [{"name": "GTX 1060", "cc": "6.1"}]}


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("workshop"))


@pytest.fixture
def team(tfget, shop, tmp_path):
    """A registry with demo 1.0 for CUDA 10.0 and 2.0 for 10.1, and a runtime for each."""
    for version, cuda in (("1.0", "10.0"), ("2.0", "10.1")):
        tfget.publish(shop.wheel(tmp_path, cuda, version=version))
        tfget.publish(shop.toolkit(tmp_path, cuda))
        tfget.publish(shop.cudnn(tmp_path, cuda))
    return tfget


@pytest.fixture
def channel(tfget, shop, tmp_path):
    made = Channel(tmp_path / "channel")
    shop.fill(made, "10.0", "10.1")
    tfget.environ.update(made.variables(tmp_path / "user"))
    return made


def runtime_steps(report):
    return {step["name"]: step for step in report["steps"] if step["is_runtime"]}


def loads_own_runtime(tfget, cuda="10.0", env="env"):
    found = mapped(tfget, "demo", env=env)
    assert set(found) == {*CUDA[cuda], "libcudnn.so.7"}
    assert all(path.startswith(f"{tfget.folder}/{env}/") for path in found.values())
    return f"libcudnn.so.7 {cuda}".encode() in Path(found["libcudnn.so.7"]).read_bytes()


def host_cuda(shop, folder, names, mark=""):
    (folder / "lib64").mkdir(parents=True)
    for name in names:
        (folder / "lib64" / name).write_bytes(shop.library(name, mark=mark))
    return folder


@pytest.mark.slow
def test_a_registrys_runtime_is_planned_installed_and_loaded(team):
    plan = team.install("demo==1.0", *GPU, "--dry-run").out
    assert "would install a runtime of" in plan and "licence:" in plan
    assert not (team.folder / "env").exists()
    steps = runtime_steps(team.install("demo==1.0", *GPU, "--json").json)
    assert {step["trust"] for step in steps.values()} == {"signed"} and len(steps) == 2
    assert loads_own_runtime(team)
    assert "already installed" in team.install("demo==1.0", *GPU).out
    assert "runtime-cudnn" in team.python("-m", "pip", "list")


def test_other_programs_load_nothing(team):
    team.install("demo==1.0", *GPU)
    assert mapped(team, "json") == {}
    imported = "import sys; print([m for m in sys.modules if 'ctypes' in m or 'tfget' in m])"
    assert team.python("-c", imported) == "[]"


def test_xla_is_told_of_the_toolkit_unless_the_user_has_told_it(team):
    team.install("demo==1.0", *GPU)
    show = "import demo, os; print(os.environ['XLA_FLAGS'])"
    assert Path(team.python("-c", show).split("=")[1], "nvvm/libdevice/libdevice.10.bc").is_file()
    team.environ["XLA_FLAGS"] = "--xla_gpu_cuda_data_dir=/mine"
    assert team.python("-c", show) == "--xla_gpu_cuda_data_dir=/mine"


def test_environments_coexist_with_files_of_their_own(team):
    for env, spec in (("a", "demo==1.0"), ("b", "demo==2.0"), ("c d'\u00e9", "demo==1.0")):
        team("install", spec, *GPU, "--env", env, "--python", PYTHON)
    assert loads_own_runtime(team, "10.0", "a") and loads_own_runtime(team, "10.1", "b")
    first, third = (mapped(team, "demo", env=env)["libcudnn.so.7"] for env in ("a", "c d'\u00e9"))
    assert not os.path.samefile(first, third)


def test_an_upgrade_replaces_the_cudnn_of_the_same_name(team):
    team.install("demo==1.0", *GPU)
    team.install("demo==2.0", *GPU)
    assert loads_own_runtime(team, "10.1")


def test_a_runtime_that_another_package_needs_is_not_replaced(team, shop, tmp_path):
    team.publish(shop.wheel(tmp_path, "10.1", name="other"))
    assert "can have only one of them" in team.install("demo==1.0", "other", *GPU, code=3).err
    team.install("demo==1.0", *GPU)
    before = snapshot(team.folder / "env")
    assert "which demo 1.0 needs" in team.install("other", *GPU, code=3).err
    assert snapshot(team.folder / "env") == before


def test_no_runtime_turns_it_off(team):
    assert "libcublas.so.10.0" in team.install("demo==1.0", *GPU, "--no-runtime", code=3).err


def test_the_build_with_less_runtime_to_fetch_wins(tfget, shop, tmp_path):
    digests = {}
    for cuda in ("10.0", "10.1"):
        digests[cuda] = tfget.publish(shop.wheel(tmp_path / cuda, cuda))
        tfget.publish(shop.toolkit(tmp_path, cuda))
        tfget.publish(shop.cudnn(tmp_path, cuda))
    host = tfget.host("host.json", **GPU_HOST, libraries=dict.fromkeys(CUDA["10.0"], ""))
    resolved = tfget("resolve", "demo", "--host", host, "--json").json
    assert resolved["chosen"]["sha256"] == digests["10.0"]
    assert resolved["chosen"]["runtime_libraries"] == ["libcudnn.so.7"]
    assert "a larger download of runtime" in resolved["rejected"][0]["reason"]


def test_with_no_source_it_names_the_downloads_and_the_nearest_release(team, shop, tmp_path):
    team.publish(shop.wheel(tmp_path, "9.0", version="0.9"))
    refusal = team.install("demo==0.9", *GPU, code=3).err
    assert "cuda_9.0.176_384.81_linux.run" in refusal and "cudnn-9.0-linux-x64" in refusal
    command = next(line for line in refusal.splitlines() if "demo==1.0" in line)
    team(*shlex.split(command[command.index("tfget ") :])[1:])
    assert loads_own_runtime(team)


def test_named_files(tfget, shop, tmp_path):
    wheel = shop.wheel(tmp_path)
    toolkit = ["--runtime", shop.toolkit(tmp_path)]
    wrong = tfget.install(wheel, *GPU, *toolkit, "--runtime", shop.cudnn(tmp_path, "10.1"), code=3)
    assert "is for CUDA 10.1, not 10.0" in wrong.err
    assert "is not a runtime" in tfget.install(wheel, *GPU, "--runtime", wheel, code=2).err
    named = [*toolkit, "--runtime", shop.cudnn(tmp_path)]
    tfget.install(wheel, *GPU, *named, "--no-runtime")
    assert loads_own_runtime(tfget)
    assert "installed a runtime" not in tfget.install(wheel, *GPU, *named).out


def test_a_runtime_named_later_reaches_what_is_installed(tfget, shop, tmp_path):
    tfget.publish(shop.wheel(tmp_path))
    tfget.install("demo", *GPU, "--ignore", "library", "--no-smoke")
    tfget.install(
        "demo", *GPU, "--runtime", shop.toolkit(tmp_path), "--runtime", shop.cudnn(tmp_path)
    )
    assert loads_own_runtime(tfget)


def test_libraries_off_the_loaders_path_are_used_not_fetched(team, shop, tmp_path, driver):
    home = {"CUDA_HOME": host_cuda(shop, tmp_path / "cuda", NEEDED), **driver}
    report = team.install("demo==1.0", "--json", env=home).json
    assert runtime_steps(report) == {} and set(report["steps"][0]["borrowed"]) == NEEDED
    assert set(mapped(team, "demo").values()) == {f"{tmp_path}/cuda/lib64/{n}" for n in NEEDED}
    team("verify", "--env", "env", env=driver)
    assert "already installed" in team.install("demo==1.0", env=driver).out

    shutil.rmtree(tmp_path / "cuda")
    assert "libcublas.so.10.0" in team("verify", "--env", "env", env=driver, code=3).out
    team.install("demo==1.0", env=driver)
    assert loads_own_runtime(team)


@pytest.mark.parametrize("variable", ["CUDA_HOME", "LD_LIBRARY_PATH"])
def test_the_hosts_cudnn_for_another_cuda_is_passed_over(team, shop, tmp_path, variable):
    other = host_cuda(shop, tmp_path / "cuda", [*CUDA["9.0"], "libcudnn.so.7"], "9.0")
    team.environ[variable] = str(other if variable == "CUDA_HOME" else other / "lib64")
    team.install("demo==1.0", *GPU)
    assert loads_own_runtime(team)


def test_what_an_install_remembers_of_the_host_lasts_only_while_it_is_true(team, shop, tmp_path):
    folder = host_cuda(shop, tmp_path / "cuda", NEEDED) / "lib64"
    for path in [*folder.iterdir(), folder]:
        os.utime(path, (0, 0))
    plan = ["demo==1.0", *GPU, "--dry-run", "--json"]
    on_path = {"LD_LIBRARY_PATH": folder}
    for _ in range(2):
        assert runtime_steps(team.install(*plan, env=on_path).json) == {}
    assert str(folder) in "".join(path.read_text() for path in tmp_path.glob("home/**/memos/*"))
    (folder / "libcudnn.so.7").unlink()
    assert list(runtime_steps(team.install(*plan, env=on_path).json)) == ["runtime-cudnn"]


def test_verify_covers_the_runtime_and_its_hook(team, driver):
    team.install("demo==1.0", *GPU)
    library = Path(mapped(team, "demo")["libcublas.so.10.0"])
    library.unlink()
    library.write_bytes(b"not a library")
    (team.site / "_tfget_demo.py").write_text("")
    report = team("verify", "--env", "env", env=driver, code=4).out
    assert f"{library} has been changed" in report and "_tfget_demo.py has been changed" in report
    team("verify", "--env", "env", "--repair", env=driver)
    assert loads_own_runtime(team)


def test_uninstall_takes_the_hook_and_the_runtime_away(team):
    team.install("demo==1.0", *GPU)
    assert "demo 1.0 needs" in team("uninstall", "runtime-cudnn", "--env", "env").err
    team("uninstall", "demo", *(n for n in team.versions() if n != "demo"), "--env", "env")
    assert not list((team.folder / "env").rglob("*tfget_demo*"))
    assert not list((team.folder / "env").rglob("libcu*"))


def test_run_gives_any_command_the_paths(team):
    team.install("demo==1.0", *GPU)
    listed = team("run", "--env", "env", "ldd", team.site / "demo/libkernel.so").out
    assert "not found" not in listed and f"{team.folder}/env/lib/tfget/" in listed
    words = ["[a,b]", "--json", "", "--env", "list", "--"]
    show = "import json, sys; print(json.dumps([sys.prefix, *sys.argv[1:]])); sys.exit(7)"
    for dashes in ([], ["--"]):
        shown = team("run", "--env", "env", *dashes, "python", "-c", show, *words, code=7)
        assert shown.json == [str(team.folder / "env"), *words]
    path = team("run", "--env", "env", "printenv", "PATH").out.strip()
    assert path == f"{team.folder}/env/bin:{team.environ['PATH']}"
    team("run", "--env", "env", TFGET, "uninstall", "demo")
    assert "cannot start absent" in team("run", "--env", "env", "absent", code=2).err


@pytest.mark.parametrize(("gpu", "cudnn"), [("6.1", "9.10.2.21"), ("8.6", "9.12.0.46")])
def test_nvidias_wheels_suit_the_gpu(tfget, index, shop, tmp_path, gpu, cudnn):
    shop.nvidia_wheels(index)
    index.list("demo", shop.wheel(index.folder, "12.2"))
    host = tfget.host("host.json", driver="575.51.03", gpus=[{"name": "GPU", "cc": gpu}])
    wanted = ["demo", "--host", host, "--no-deps"]
    assert "NVIDIA Proprietary Software" in tfget.install(*wanted, "--dry-run").out
    assert [name for name in index.downloads() if "nvidia" in name] == []
    tfget.install(*wanted)
    assert tfget.versions()["nvidia-cudnn-cu12"] == cudnn
    found = mapped(tfget, "demo")
    assert {"libcublasLt.so.12", "libcudnn.so.9"} <= set(found)
    assert ("libcudnn_ops.so.9" in found) == (gpu == "6.1")
    assert all(path.startswith(f"{tfget.site}/nvidia/") for path in found.values())


@pytest.mark.parametrize("toolkit", [[], CUDA["12.2"]])
def test_a_hosts_cudnn_that_dropped_its_gpu_is_replaced(tfget, index, shop, toolkit):
    shop.nvidia_wheels(index)
    index.list("demo", shop.wheel(index.folder, "12.2"))
    libraries = {"libcudnn.so.9": "9.19.0", **dict.fromkeys(toolkit, "12.9.1")}
    host = tfget.host("host.json", **{**GPU_HOST, "driver": "575.51.03"}, libraries=libraries)
    steps = runtime_steps(tfget.install("demo", "--host", host, "--dry-run", "--json").json)
    assert steps["nvidia-cudnn-cu12"]["version"] == "9.10.2.21"
    assert ("nvidia-cublas-cu12" in steps) == (not toolkit)
    assert "dropped" in tfget.install("demo", "--host", host, "--no-runtime", code=3).err


def test_a_builds_own_extra_is_followed_and_locked(tfget, index, shop, tmp_path):
    shop.nvidia_wheels(index)
    extra = ["nvidia-cublas-cu12", "nvidia-cuda-nvcc-cu12", "nvidia-cudnn-cu12<9.11"]
    requires = [f"{each}; extra == 'and-cuda'" for each in extra]
    index.list("demo", shop.wheel(index.folder, "12.2", requires=requires))
    host = tfget.host("host.json", driver="575.51.03", gpus=[{"name": "GPU", "cc": "8.6"}])
    tfget("lock", "demo", "--host", host, "-o", "pylock.toml")
    tfget.install("-r", "pylock.toml", "--host", host)
    versions = tfget.versions()
    assert versions["nvidia-cudnn-cu12"] == "9.10.2.21" and "nvidia-cuda-nvcc-cu12" in versions
    assert "libcudart.so.12" in mapped(tfget, "demo")


@needs_conda
def test_conda_gives_the_cudnn_built_for_that_cuda(tfget, channel, shop, tmp_path, driver):
    tfget.publish(shop.wheel(tmp_path))
    assert "signed files only" in tfget.install("demo", *GPU, "--require-signed", code=3).err
    assert "licence: CUDA EULA" in tfget.install("demo", *GPU).out
    assert loads_own_runtime(tfget)
    shutil.rmtree(tfget.folder / "env/lib/tfget")
    shutil.rmtree(tfget.folder / "home/cache")
    tfget("verify", "--env", "env", "--repair", env=driver)
    assert loads_own_runtime(tfget)


@needs_conda
def test_conda_with_a_toolkit_but_no_cudnn_for_it(tfget, channel, shop, tmp_path):
    channel.add("cudatoolkit", "9.0", shop.toolkit_files("9.0"))
    tfget.publish(shop.wheel(tmp_path, "9.0"))
    refusal = tfget.install("demo", *GPU, code=3).err
    assert "cudnn-9.0-linux-x64" in refusal and "linux.run" not in refusal
    tfget.install("demo", *GPU, "--runtime", shop.cudnn(tmp_path, "9.0"))
    assert loads_own_runtime(tfget, "9.0")


@needs_conda
def test_a_lock_holds_the_runtime_of_each_host(tfget, channel, shop, tmp_path):
    tfget.publish(shop.wheel(tmp_path))
    bare = tfget.host("bare.json", **GPU_HOST)
    full = tfget.host("full.json", **GPU_HOST, libraries=dict.fromkeys(NEEDED, ""))
    tfget("lock", "demo", "--host", full, "-o", "pylock.full.toml")
    locked = tfget("lock", "demo", "--host", bare, "--host", full, "-o", "pylock.toml")
    assert "installers other than tfget will not give bare" in locked.err
    assert "lock again" in tfget.install("-r", "pylock.full.toml", "--host", bare, code=3).err

    tfget.environ["TFGET_CONDA"] = "none"
    shutil.rmtree(tfget.folder / "home/cache")
    planned = tfget.install("-r", "pylock.toml", "--host", full, "--dry-run", "--json").json
    assert runtime_steps(planned) == {}
    tfget.install("-r", "pylock.toml", "--host", bare)
    assert loads_own_runtime(tfget)


@needs_conda
def test_a_mirror_holds_the_runtime(tfget, channel, index, shop, tmp_path, driver):
    index.list("demo", shop.wheel(index.folder))
    host = tfget.host("node.json", **GPU_HOST)
    synced = tfget("mirror", "sync", "mirror", "demo", "--host", host).out
    assert tfget("mirror", "sync", "mirror", "--json").json["bytes"] == 0
    shutil.rmtree(channel.folder)

    (tmp_path / "node").mkdir()
    node = Tfget(tmp_path / "node")
    node(*shlex.split(synced.splitlines()[-1])[1:])
    node.install("demo", *GPU, "--require-signed")
    assert loads_own_runtime(node)
    node("verify", "--env", "env", env=driver)


def test_mkl_is_brought_for_the_cpu(tfget, index, shop):
    library = {"mkl-2024.2.2.data/data/lib/libmkl_rt.so.2": shop.library("libmkl_rt.so.2")}
    index.add("mkl", "2024.2.2", files=library, tag="py3-none-manylinux1_x86_64")
    index.add("mkl", "2026.0.0", files={}, tag="py3-none-manylinux1_x86_64")
    files = {
        "maths/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/libkernel.so')",
        "maths/libkernel.so": shop.library("libkernel.so", ["libmkl_rt.so.2"]),
    }
    wheel = make_wheel(index.folder, "maths", files=files, tag="py3-none-linux_x86_64")
    report = json.loads(tfget.install(wheel, "--json").out)
    assert runtime_steps(report)["mkl"]["version"] == "2024.2.2"
    assert report["smoke"][0]["status"] == "passed"
