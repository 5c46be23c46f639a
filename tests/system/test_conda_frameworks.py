"""Conda's build of a framework, where no recent wheel fits.

The real micromamba and py-rattler solve. Small packages called onnxruntime and tensorflow stand in
for the frameworks, and test_frameworks.py has conda-forge's real TensorFlow.
"""

import json
import shutil
import subprocess
import sys

import pytest
import tomllib
from channels import CONDA, Channel, Link, needs_conda
from kit import NATIVE_TAG, NEHALEM, PYTHON, SERIES, Tfget, compile_library, make_wheel, snapshot
from pythons import LIBRARY, RELEASE, add_python
from schemas import tool_table

pytestmark = [needs_conda, pytest.mark.xdist_group("conda-frameworks")]
SITE = f"{LIBRARY}/site-packages"
BASE = f"env/lib/tfget-python/{SITE}"
KERNEL = "void add(int *a, int *b) { for (int i = 0; i < 4096; i++) a[i] += b[i]; }"
# Stands in for ONNX Runtime and NumPy, as far as the smoke test uses them.
RUNTIME = """
import helper, sys
class Any:
    shape = (2, 2)
    def __init__(self, *given, **named): self.graph = given and given[0]
    def __getattr__(self, name): return lambda *given: self
    def __getitem__(self, index): return self
    def get_providers(self): return get_available_providers()
    def tolist(self):
        import tfget_smoke as s
        return s.CONVOLVED if b"Conv" in self.graph else (
            s.PRODUCT if b"MatMul" in self.graph else s.ELEMENTWISE)
def get_available_providers(): return ["CPUExecutionProvider"]
array = SessionOptions = InferenceSession = Any
sys.modules["numpy"] = sys.modules[__name__]
"""
OLD = ["--host", "old.json"]


def project(name, version, site=SITE, requires=(), code="", **files):
    info = f"{site}/{name}-{version}.dist-info"
    metadata = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    return {
        f"{site}/{name}/__init__.py": f"origin = 'conda {version}'\n{code}",
        f"{info}/METADATA": "\n".join(metadata + [f"Requires-Dist: {r}" for r in requires]),
        f"{info}/INSTALLER": "conda",
        f"{info}/RECORD": f"{name}/__init__.py,,\n{name}-{version}.dist-info/METADATA,,\n",
        **{f"{info}/{file}.txt": text for file, text in files.items()},
    }


def add_onnxruntime(channel, version, depends=(), build="cpu_py_0", code=RUNTIME, **files):
    # Conda's own record of what it needs is the true one, as often in its packages.
    held = project("onnxruntime", version, requires=["helper<2", "not-packaged"], code=code) | files
    channel.add("onnxruntime", version, held, ["python", "helper <2", *depends], build)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frameworks")
    channel = Channel(folder / "conda-forge")
    add_python(channel)
    script = "[console_scripts]\nhelp-me = helper:main\n"
    code = "def main(): print(origin)"
    helper = project("helper", "1.0", "site-packages", code=code, entry_points=script)
    depends = ["python", "a-b", "a_b"]
    channel.add("helper", "1.0", helper, depends, "pyh0_0", "noarch", noarch="python")
    for name in ["a-b", "a_b"]:
        channel.add(name, "1", {f"share/{name}": name})
    add_onnxruntime(channel, "0.9.0")
    return channel, compile_library(folder, KERNEL, "-O3", "-mavx2").read_bytes()


@pytest.fixture
def avx2(made):
    return made[1]


@pytest.fixture
def channel(made, tfget, index, avx2, tmp_path):
    """The index's onnxruntime 0.1.0 runs anywhere, and its later ones need AVX2."""
    local = Channel(shutil.copytree(made[0].folder, tmp_path / "channels/conda-forge"))
    tfget.environ.update(local.variables(tmp_path / "user"))
    index.add("onnxruntime", "0.1.0")
    for minor in range(2, 12):
        files = {"onnxruntime/__init__.py": "", "onnxruntime/core.so": avx2}
        index.add("onnxruntime", f"0.{minor}.0", files=files, tag=NATIVE_TAG)
    tfget.host("old.json", isa=NEHALEM)
    return local


def install(tfget, *arguments, **options):
    return tfget("install", *arguments, "--env", "env", *OLD, **options)


def origin(tfget, name="onnxruntime"):
    return tfget.python("-c", f"import {name}; print(getattr({name}, 'origin', 'wheel'))")


def test_a_new_environment_gets_it_with_its_dependencies(tfget, channel, index, tmp_path):
    index.add("app", requires=["helper"])
    index.add("helper", "2.0")
    done = install(tfget, "onnxruntime", "app")
    assert "installed onnxruntime 0.9.0 from conda" in done.out
    assert "the newest wheel of onnxruntime that fits is 0.1.0" in done.out
    assert "smoke test of onnxruntime 0.9.0 passed" in done.out
    shutil.rmtree(tmp_path / "home/cache")
    assert (origin(tfget), origin(tfget, "helper")) == ("conda 0.9.0", "conda 1.0")
    assert subprocess.check_output(tmp_path / "env/bin/help-me", text=True) == "conda 1.0\n"
    assert tfget.python("-c", "import site; print(site.ENABLE_USER_SITE)") == "False"
    assert {
        "onnxruntime": "0.9.0",
        "helper": "1.0",
        "app": "1.0",
    }.items() <= tfget.versions().items()

    again = install(tfget, "onnxruntime", "helper", env={"TFGET_CONDA": "none"}).out
    assert again.count("already installed") == 2
    assert (
        "create a new environment" in tfget("uninstall", "onnxruntime", "--env", "env", code=2).err
    )
    report = tfget("verify", "--env", "env")
    assert "smoke test of onnxruntime 0.9.0 passed" in report.out
    assert "warning" not in report.err


def test_verify_covers_its_files_and_the_link_to_them(tfget, channel, tmp_path):
    install(tfget, "onnxruntime")
    module, hook = tmp_path / BASE / "helper/__init__.py", tfget.site / "tfget-python.pth"
    module.write_text(f"open('{tmp_path}/ran', 'w')")
    hook.write_text(f"import os; os.mkdir('{tmp_path}/ran')")
    report = tfget("verify", "onnxruntime", "--env", "env", code=4).out
    assert f"{module} has been changed" in report
    assert f"{hook} has been changed" in report
    tfget("verify", "--env", "env", "--repair")
    assert origin(tfget, "helper") == "conda 1.0"
    (tmp_path / BASE / "early.pth").write_text(f"import os; os.mkdir('{tmp_path}/ran')")
    assert "early.pth did not come" in tfget("verify", "--env", "env", code=4).out
    assert not (tmp_path / "ran").exists()


def test_it_is_taken_only_where_wheels_are_years_behind(tfget, channel, index, tmp_path):
    def chosen(*arguments, host=OLD):
        plan = tfget("install", *arguments, *host, "--env", "env", "--dry-run", "--json").json
        step = next(step for step in plan["steps"] if step["name"] == "onnxruntime")
        return step["version"], plan["interpreter"] is not None

    assert chosen("onnxruntime") == chosen("onnxruntime>=0.5") == ("0.9.0", True)
    assert chosen("onnxruntime", host=["--host", tfget.host("new.json")]) == ("0.11.0", False)
    for wheels_only in [["--no-runtime"], ["--no-deps"], ["--python", PYTHON]]:
        assert chosen("onnxruntime", *wheels_only) == ("0.1.0", False)
    add_onnxruntime(channel, "0.8.0")
    assert chosen("onnxruntime<0.9") == ("0.1.0", False)
    assert chosen("onnxruntime==0.8") == ("0.8.0", True)
    assert "onnxruntime 0.9.0" in tfget("resolve", "onnxruntime", *OLD).out.splitlines()[0]
    refusal = install(tfget, "onnxruntime>=0.5", "--python", PYTHON, code=3).err
    assert "conda has onnxruntime 0.9.0, which tfget would try for a new environment" in refusal
    install(tfget, "onnxruntime>=0.5", "--require-signed", code=3)

    tfget.publish(make_wheel(tmp_path, "onnxruntime", "0.0.1"))
    install(tfget, "onnxruntime>=0.5", code=3)
    assert not (tmp_path / "env").exists()


def test_a_dependency_is_taken_at_the_version_that_is_required(tfget, channel, index):
    add_onnxruntime(channel, "0.10.0")
    index.add("model", requires=["onnxruntime>=0.5,<0.10"])
    assert "onnxruntime 0.9.0 from conda" in install(tfget, "model").out
    assert origin(tfget) == "conda 0.9.0"


def test_a_build_that_would_not_run_gives_way_to_the_next(tfget, channel, avx2, tmp_path):
    level = "_x86_64-microarch-level"
    channel.add(level, "3", {}, ["__archspec 1 x86_64_v3"])
    add_onnxruntime(channel, "0.13.0", depends=[f"{level} >=3"])
    add_onnxruntime(channel, "0.12.0", build="cuda118_py_0")
    add_onnxruntime(channel, "0.11.0", **{f"{SITE}/onnxruntime/core.so": avx2})
    add_onnxruntime(channel, "0.10.0", code="raise ImportError('broken')")
    done = install(tfget, "onnxruntime")
    assert "onnxruntime 0.11.0 (cpu) will not do" in done.out
    assert "AVX2" in done.out
    assert "onnxruntime 0.10.0 failed its smoke test" in done.err
    assert origin(tfget) == "conda 0.9.0"


def test_a_failed_smoke_test_leaves_nothing(tfget, channel, tmp_path):
    add_onnxruntime(channel, "0.10.0", code="raise ImportError('broken')")
    install(tfget, "onnxruntime==0.10.0", code=5)
    assert not (tmp_path / "env").exists()


def test_libraries_in_another_package_are_judged_with_it(tfget, channel, index, tmp_path):
    soname = "libtensorflow_cc.so.2"
    library = compile_library(tmp_path, KERNEL, "-O3", "-mavx2", f"-Wl,-soname,{soname}")
    files = {f"lib/{soname}.0": library.read_bytes(), f"lib/{soname}": Link(f"{soname}.0")}
    channel.add("libtensorflow_cc", "2.0", files)
    source = "void add(); void PyInit_core() { add(); }"
    core = compile_library(tmp_path, source, library, name="core.so").read_bytes()
    modules = project("tensorflow", "2.0") | {f"{SITE}/tensorflow/core.so": core}
    depends = ["python", "libtensorflow_cc"]
    channel.add("tensorflow-base", "2.0", modules, depends, "cpu_py_0")
    channel.add("tensorflow", "2.0", {}, ["tensorflow-base"], "cpu_py_0")
    refusal = install(tfget, "tensorflow", "--no-smoke", code=3).err
    assert "conda's tensorflow 2.0 (cpu) will not do" in refusal
    assert "AVX2" in refusal


def test_a_lock_and_a_mirror_bring_it_with_no_conda(tfget, channel, index, tmp_path):
    index.add("app", requires=["helper"])
    index.add("helper", "1.5")
    hosts = [*OLD, "--host", tfget.host("new.json")]
    locking = tfget("lock", "onnxruntime", "app", *hosts)
    assert "will not give old its onnxruntime 0.9.0 from conda" in locking.err
    locked = tomllib.loads((tmp_path / "pylock.toml").read_text())
    assert [package["version"] for package in locked["packages"]] == ["1.0", "1.5", "0.11.0"]
    assert ["interpreter" in host for host in tool_table(locked)["hosts"]] == [False, True]
    synced = tfget("mirror", "sync", "mirror", "onnxruntime", *OLD, "--json").json
    add_onnxruntime(channel, "0.10.0")
    tfget("lock", "onnxruntime", "app", *hosts, "--check")

    tfget.environ["TFGET_CONDA"] = "none"
    assert "smoke test of onnxruntime 0.9.0 passed" in install(tfget, "-r", "pylock.toml").out
    assert (origin(tfget), origin(tfget, "helper")) == ("conda 0.9.0", "conda 1.0")
    assert "onnxruntime 0.9.0" in install(tfget, "-r", "pylock.toml").out
    tfget("install", "-r", "pylock.toml", "--env", "new", "--host", "new.json", "--no-smoke")
    assert not (tmp_path / "new/lib/tfget-python").exists()
    tfget("install", "-r", "pylock.toml", "--env", "named", "--python", PYTHON, *OLD, code=3)

    shutil.rmtree(channel.folder)
    (tmp_path / "far").mkdir()
    far = Tfget(tmp_path / "far")
    far.host("old.json", isa=NEHALEM)
    far("source", "add", "mirror", synced["mirror"], "--root", synced["root"])
    assert "signed by mirror" in install(far, "onnxruntime", "--require-signed").out
    assert "already installed" in install(far, "onnxruntime", "--require-signed").out
    (far.folder / BASE / "onnxruntime/__init__.py").write_text("")
    assert "repaired 1 file" in far("verify", "--env", "env", "--repair").out


def conda(tfget, *arguments):
    command = [CONDA, *arguments, "-p", tfget.folder / "env", "--json"]
    return json.loads(subprocess.check_output(command, env=tfget.environ))


def conda_versions(tfget):
    listed = conda(tfget, "list")
    listed = listed["packages"] if isinstance(listed, dict) else listed
    return {package["name"]: package["version"] for package in listed}


@pytest.fixture
def conda_env(tfget, channel, tmp_path):
    """Conda's onnxruntime needs a newer `zip` than it has, and pip has put in a `helper`."""
    channel.add("zip", "1", {"share/zip/old": "1", "share/zip/settings": "1"})
    conda(tfget, "create", "-y", "python", "zip")
    (tmp_path / "env/bin/python").symlink_to("python3")
    channel.add("zip", "2", {"share/zip/new": "2"})
    add_onnxruntime(channel, "0.10.0", depends=["zip 2"])
    tfget("install", make_wheel(tmp_path, "helper", "0.5"), "--env", "env")
    return tmp_path / "env"


def test_a_conda_environment_gets_it_as_conda_would_put_it(tfget, conda_env, tmp_path):
    (conda_env / "share/zip/settings").unlink()
    (conda_env / "share/zip/settings").write_text("mine")
    done = install(tfget, "onnxruntime", "--json").json
    assert done["conda"]["replaced"] == ["zip-1-0"]
    assert [smoke["status"] for smoke in done["smoke"]] == ["passed"]
    assert (origin(tfget), origin(tfget, "helper")) == ("conda 0.10.0", "conda 1.0")
    assert [path.name for path in (conda_env / "share/zip").iterdir()] == ["new"]
    assert [path.read_text() for path in conda_env.glob(".tfget/kept-*/share/zip/*")] == ["mine"]
    assert not (tfget.site / "helper-0.5.dist-info").exists()
    assert {"onnxruntime": "0.10.0", "zip": "2", "python": RELEASE}.items() <= conda_versions(
        tfget
    ).items()

    (conda_env / "share/zip/new").write_text("3")
    tfget("verify", "--env", "env", code=4)
    assert "smoke test of onnxruntime" in tfget("verify", "--env", "env", "--repair").out

    # What a wheel or conda takes over is no longer tfget's to repair.
    tfget("install", make_wheel(tmp_path, "helper", "1.5"), "--env", "env")
    tfget("verify", "--env", "env", "--repair")
    assert origin(tfget, "helper") == "wheel"
    conda(tfget, "remove", "-y", "--force", "onnxruntime")
    assert not list(tfget.site.glob("onnxruntime*/*.*"))
    tfget("verify", "--env", "env")


def test_a_conda_environment_is_as_it_was_after_a_failure(tfget, channel, conda_env):
    add_onnxruntime(channel, "0.11.0", depends=["zip 2"], code="raise ImportError('broken')")

    def files():
        return {k: v for k, v in snapshot(conda_env).items() if "__pycache__" not in k}

    before = files()
    install(tfget, "onnxruntime==0.11.0", code=5)
    assert files() == before


@pytest.mark.real
def test_py_rattler_solves_where_there_is_no_conda(tfget, channel, index, serve, tmp_path):
    assert "going on without conda's packages" in (
        install(tfget, "onnxruntime", "--dry-run", env={"TFGET_CONDA": "py-rattler"}).err
    )
    download = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "py-rattler==0.30.0"]
    subprocess.run([*download, "-d", index.folder], check=True)
    index.list("py-rattler", next(index.folder.glob("py_rattler-*.whl")))
    (tmp_path / "programs").mkdir()
    (tmp_path / "programs" / f"python{SERIES}").symlink_to(PYTHON)
    del tfget.environ["TFGET_CONDA"]
    tfget.environ.pop("MAMBA_EXE", None)
    tfget.environ["PATH"] = str(tmp_path / "programs")
    tfget.environ["CONDA_CHANNEL_ALIAS"] = serve(channel.folder.parent).url
    assert "py-rattler cannot provide" not in install(tfget, "onnxruntime").text
    assert origin(tfget) == "conda 0.9.0"
