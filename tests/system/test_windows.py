"""tfget.exe, under Wine."""

import contextlib
import getpass
import json
import shutil
import ssl
import subprocess
import sys
import zipfile

import pytest
from channels import needs_conda
from kit import ROOT, Index, Tfget, make_wheel, snapshot
from wine import PROGRAMS, WindowsTfget, Wine, compile_for_windows, dos

pytestmark = pytest.mark.xdist_group("wine")
BOTH_PYTHONS = pytest.mark.parametrize("series", ["3.6", "3.10"])

MODULE = """
#include <Python.h>
int cudaRuntimeGetVersion(int*);
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "native"};
PyMODINIT_FUNC PyInit_native(void) {
  int version = 0;
  cudaRuntimeGetVersion(&version);
  PyObject* made = PyModule_Create(&module);
  PyModule_AddIntConstant(made, "cuda", version);
  return made;
}
"""
CUDART = "int cudaRuntimeGetVersion(int* version) { *version = 10000; return 0; }"
TOOL = """
import json, sys
def main():
    print(json.dumps([sys.executable, sys.argv[1:], sys.stdin.read()]))
    return 7
"""


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    started = Wine(tmp_path_factory.mktemp("wine"))
    yield started
    started.stop()


@pytest.fixture
def exe(tmp_path, wine):
    return WindowsTfget(tmp_path, wine)


@pytest.fixture(scope="module")
def nvidia(tmp_path_factory):
    """A driver of release 536.23 in driver/, and CUDA 10.0 in cuda/."""
    folder = tmp_path_factory.mktemp("nvidia")
    driver = (ROOT / "tests/system/fake_libcuda.c").read_text()
    compile_for_windows(folder / "driver/nvcuda.dll", driver, number="31,0,15,3623")
    compile_for_windows(
        folder / "cuda/bin/cudart64_100.dll",
        CUDART,
        number="6,14,11,10000",
        description="NVIDIA CUDA Runtime, Version 10.0.130",
    )
    return folder


@contextlib.contextmanager
def running_python(exe, code):
    """The environment's Python, which has run `code` and waits."""
    process = exe.launch("env/Scripts/python.exe", "-Buc", f"{code}; print('ready'); input()")
    assert process.stdout.readline().strip() == "ready", process.stderr.read()
    try:
        yield
    finally:
        process.communicate("\n", timeout=60)


def test_its_unit_tests(exe):
    process = exe.launch(PROGRAMS / "windows_test.exe")
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0 and "[  PASSED  ]" in out, out + err


@pytest.mark.usefixtures("wine")
def test_it_needs_only_the_systems_dlls():
    listing = subprocess.check_output(["objdump", "-p", PROGRAMS / "tfget.exe"], text=True)
    imports = {line.split()[-1].lower() for line in listing.splitlines() if "DLL Name" in line}
    system = "advapi32 bcrypt crypt32 kernel32 msvcrt mswsock ntdll shell32 user32 version"
    system += " cfgmgr32 userenv ws2_32"
    assert "kernel32.dll" in imports and imports <= {f"{name}.dll" for name in system.split()}


def test_the_host_has_the_cpu_the_driver_and_the_toolkit(exe, tfget, nvidia):
    found = {"WINEPATH": dos(nvidia / "driver"), "CUDA_PATH": dos(nvidia / "cuda")}
    host = exe("host", "--json", env={**found, "FAKE_GPUS": "61,75"}).json
    assert (host["os"], host["arch"], host["libc"]) == ("windows", "x86_64", None)
    assert host["isa"] == tfget("host", "--json").json["isa"]
    assert (host["driver"], [gpu["cc"] for gpu in host["gpus"]]) == ("536.23", ["6.1", "7.5"])
    assert [(each["name"], each["version"]) for each in host["off_path"]] == [
        ("cudart64_100.dll", "10.0.130")
    ]
    assert "msvcp140.dll" in host["libraries"] and "kernel32.dll" in host["system_libraries"]

    found["WINEPATH"] += ";" + dos(nvidia / "cuda/bin")
    host = exe("host", "--json", env={**found, "FAKE_CUDA": "crash"}).json
    assert (host["libraries"]["cudart64_100.dll"], host["off_path"]) == ("10.0.130", [])
    assert host["gpu_problem"]["kind"] == "broken"


@needs_conda
def test_pythons_are_found_in_the_registry_through_py_and_on_path(exe, wine, tmp_path):
    def origins(**env):
        listed = exe("host", "--json", env=env).json["interpreters"]
        return {each["version"].rsplit(".", 1)[0]: each["origin"] for each in listed}

    old, new = wine.python("3.6"), wine.python("3.10")
    assert origins(WINEPATH=dos(new.parent)) == {"3.10": "PATH"}
    listing = json.dumps(f"Installed Pythons\n -3.6-64   {dos(old)} *\n -V:3.10 *  {dos(new)}")
    compile_for_windows(tmp_path / "py.exe", f"int puts(); int main() {{ puts({listing}); }}", "-w")
    assert origins(WINEPATH=dos(tmp_path)) == {"3.6": "py", "3.10": "py"}
    wine.set_value(r"HKCU\Software\Python\PythonCore\3.6\InstallPath", "", dos(old.parent))
    try:
        assert origins() == {"3.6": "registry"}
    finally:
        wine.delete_key(r"HKCU\Software\Python")


@needs_conda
@BOTH_PYTHONS
def test_scripts_run_from_a_folder_of_any_name(exe, tmp_path, series):
    points = "demo = demo:main\n[gui_scripts]\ndemo-gui = demo:main"
    deep = "demo/" + "/".join(["données-" + "x" * 60] * 5) + ".txt"
    files = {"demo/__init__.py": TOOL, deep: "deep"}
    wheel = make_wheel(tmp_path, "demo", files=files, entry_points=points)
    target = "模型 & café/env"
    exe.install(dos(wheel), series=series, target=target)
    scripts = tmp_path / target / "Scripts"
    assert (scripts.parent / "Lib/site-packages" / deep).read_text() == "deep"

    words = ["a b", 'q"uote', "é\\", ""]
    for program, python in (("demo.exe", "python.exe"), ("demo-gui.exe", "pythonw.exe")):
        process = exe.launch(scripts / program, *words)
        out, err = process.communicate("typed", timeout=60)
        assert process.returncode == 7, err
        assert json.loads(out) == [dos(scripts / python), words, "typed"]
    ran = exe("run", "--env", target, "demo", "one", code=7, stdin=subprocess.DEVNULL)
    assert ran.json[1] == ["one"]

    (scripts / "demo.exe").write_bytes(b"MZ")
    assert "demo.exe" in exe("verify", "--env", target, code=4).text
    exe("verify", "--env", target, "--repair")
    exe("uninstall", "demo", "--env", target)
    assert not list(scripts.glob("demo*")) and not list(scripts.parent.glob("Lib/*/demo*"))


@needs_conda
def test_pip_can_remove_what_it_installed(exe, tmp_path):
    wheel = make_wheel(tmp_path, "demo", files={"demo.py": TOOL}, entry_points="demo = demo:main")
    exe.install(wheel.name)
    exe.python("-m", "pip", "uninstall", "-y", "demo")
    assert not list(tmp_path.glob("env/**/demo*"))


@needs_conda
@BOTH_PYTHONS
@pytest.mark.parametrize("place", ["CUDA_PATH", "PATH"])
def test_a_module_finds_the_hosts_cuda(exe, wine, nvidia, tmp_path, series, place):
    home, digits = wine.python(series).parent, series.replace(".", "")
    links = [home / f"python{digits}.dll", nvidia / "cuda/bin/cudart64_100.dll"]
    flags = ["-DMS_WIN64", f"-I{home / 'include'}", *links]
    module = compile_for_windows(tmp_path / "native.pyd", MODULE, *flags)
    files = {"demo/__init__.py": "from .native import cuda", "demo/native.pyd": module.read_bytes()}
    tag = f"cp{digits}-cp{digits}{'m' if series == '3.6' else ''}-win_amd64"
    wheel = make_wheel(tmp_path, "demo", files=files, tag=tag)

    exe.environ["WINEPATH"] = dos(nvidia / "driver")
    assert "cudart64_100.dll" in exe.install(wheel.name, series=series, code=3).err
    if place == "PATH":
        exe.environ["WINEPATH"] += ";" + dos(nvidia / "cuda/bin")
    else:
        exe.environ["CUDA_PATH"] = dos(nvidia / "cuda")
    exe.install(wheel.name, series=series)
    assert exe.python("-c", "import demo; print(demo.cuda)") == "10000"


@needs_conda
def test_names_that_windows_cannot_hold_are_refused(exe, tfget, tmp_path):
    cases = {
        "differ only in case": {"demo/Data.py": "1", "demo/data.py": "2"},
        "name of a device": {"demo/aux.py": ""},
        "holds one of": {"demo/a.py:stream": ""},
    }
    for number, (why, files) in enumerate(cases.items()):
        wheel = make_wheel(tmp_path, "demo", f"{number}.0", files)
        assert why in exe.install(wheel.name, code=2).err
    # A pack is written without asking whether a file is there already.
    files = {**cases["differ only in case"], "demo/large": bytes(20_000_000)}
    linux = Tfget(tmp_path / "linux")
    linux.folder.mkdir()
    wheel = make_wheel(tmp_path, "demo", "9.0", files)
    published = linux("publish", wheel, "--registry", "../registry", "--json").json
    assert published["pack"]
    reading = ["--registry", "registry", "--root", published["root"]]
    assert "differ only in case" in exe.install("demo", *reading, code=2).err
    assert not (tmp_path / "env").exists()


@needs_conda
def test_names_that_differ_in_case_between_wheels_are_one_file(exe, tmp_path):
    first = {"demo/__init__.py": "", "demo/Name.py": "1", "README.md": "same"}
    exe.install(
        make_wheel(tmp_path, "demo", files=first).name,
        make_wheel(tmp_path, "other", files={"other.py": "", "readme.md": "same"}).name,
    )
    exe.install(make_wheel(tmp_path, "demo", "2.0", {"demo/__init__.py": "", "demo/name.py": "2"}))
    assert sorted(path.name for path in (exe.site / "demo").iterdir()) == ["__init__.py", "name.py"]
    exe("verify", "--env", "env", "--no-smoke")


@needs_conda
@pytest.mark.parametrize("spelling", ["README.md", "readme.md"])
def test_the_earlier_wheel_keeps_a_path_however_the_later_spells_it(exe, tmp_path, spelling):
    exe.install(
        make_wheel(tmp_path, "demo", files={"demo.py": "", "README.md": "first"}).name,
        make_wheel(tmp_path, "other", files={"other.py": "", spelling: "second"}).name,
    )
    shared = {path.name: path.read_text() for path in exe.site.glob("*.md")}
    assert shared == {"README.md": "first"}
    exe("verify", "--env", "env", "--no-smoke")


@needs_conda
def test_an_environment_outside_the_profile_shares_no_file_with_it(exe, tmp_path):
    wheel = make_wheel(tmp_path, "demo")
    exe.environ["TFGET_HOME"] = rf"C:\users\{getpass.getuser()}\tfget-test"
    exe.environ["TFGET_LINK_MODE"] = "hardlink"
    exe.install(wheel.name, "--no-smoke")
    assert (exe.site / "demo/__init__.py").stat().st_nlink == 1
    exe.environ["TFGET_HOME"] = dos(tmp_path / "home")
    exe.install(wheel.name, "--no-smoke", "--reinstall")
    assert (exe.site / "demo/__init__.py").stat().st_nlink == 2


@needs_conda
def test_a_file_in_use_leaves_no_half_install(exe, tmp_path):
    def release(version):
        library = compile_for_windows(tmp_path / "own.dll", f"int release = {version};")
        files = {f"demo/{name}.py": f"version = {version}" for name in ("__init__", "m", "z")}
        files["demo/own.dll"] = library.read_bytes()
        return make_wheel(tmp_path, "demo", f"{version}.0", files).name

    exe.install(release(1))
    before = snapshot(tmp_path / "env")
    with running_python(exe, "held = open('env/Lib/site-packages/demo/m.py')"):
        for command in (["install", release(2)], ["uninstall", "demo"]):
            refused = exe(*command, "--env", "env", code=1).err
            assert "m.py" in refused and "close that program" in refused
            assert snapshot(tmp_path / "env") == before

    # A loaded DLL can be moved aside, and is deleted by a later command.
    with running_python(
        exe, r"import ctypes; ctypes.CDLL(r'.\env\Lib\site-packages\demo\own.dll')"
    ):
        exe.install(release(2))
        assert list((tmp_path / "env/.tfget").glob("*/backup/*"))
        broken = make_wheel(tmp_path, "demo", "3.0", {"demo/__init__.py": "1 / 0"})
        exe.install(broken.name, code=5)
    exe("verify", "--env", "env", "--repair")
    assert exe.versions() == {"demo": "2.0"} and not (tmp_path / "env/.tfget").exists()


@needs_conda
def test_a_killed_install_is_undone_and_its_children_end(exe, tmp_path):
    exe.install(make_wheel(tmp_path, "demo").name)
    before = snapshot(tmp_path / "env")
    # The smoke test kills tfget, and then holds a file of the new version open.
    killer = "import os, time; held = open(__file__); os.kill(os.getppid(), 9); time.sleep(600)"
    exe.install(make_wheel(tmp_path, "demo", "2.0", {"demo/__init__.py": killer}).name, code=None)
    assert "did not finish" in exe("verify", "--env", "env", "--no-smoke", code=1).err
    exe("verify", "--env", "env", "--no-smoke", "--repair")
    assert snapshot(tmp_path / "env") == before


def serve_securely(serve, folder, key):
    """An index with a certificate of its own, which is in FOLDER/cert."""
    folder.mkdir()
    command = (
        f"openssl req -x509 -newkey {key} -nodes -days 2 -subj /CN={key} -keyout key -out cert"
    )
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    context.load_cert_chain(folder / "cert", folder / "key")
    index = serve(folder, context, Index)
    index.add("demo")
    return index


def add_to_roots(exe, certificate):
    der = ssl.PEM_cert_to_DER_cert(certificate.read_text())
    adding = f"""
from ctypes import *
c = windll.crypt32
c.CertOpenStore.restype = c_void_p
store = c_void_p(c.CertOpenStore(c_void_p(13), 0, None, 0x20000, "ROOT"))
assert c.CertAddEncodedCertificateToStore(store, 1, {der!r}, {len(der)}, 3, None)
assert c.CertCloseStore(store, 0)
"""
    assert exe.launch(exe.wine.python("3.6"), "-c", adding).communicate(timeout=60) == ("", "")


@needs_conda
def test_https_trusts_the_systems_store(exe, serve, tmp_path):
    search = ["search", "demo", "--index-url"]
    strong = serve_securely(serve, tmp_path / "strong", "rsa:2048")
    assert "not trusted" in exe(*search, strong.simple, code=6).err
    exe(*search, strong.simple, env={"SSL_CERT_FILE": dos(strong.folder / "cert")})
    add_to_roots(exe, strong.folder / "cert")
    assert "demo" in exe(*search, strong.simple).out
    assert "mismatch" in exe(*search, strong.simple.replace("127.0.0.1", "localhost"), code=6).err

    weak = serve_securely(serve, tmp_path / "weak", "rsa:1024")
    add_to_roots(exe, weak.folder / "cert")
    assert "not trusted" in exe(*search, weak.simple, code=6).err


def test_it_takes_the_systems_proxy(exe, wine, serve, tmp_path):
    proxy = serve(tmp_path / "proxy")
    settings = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings"
    wine.set_value(settings, "ProxyServer", "http=" + proxy.url.removeprefix("http://"))
    wine.set_value(settings, "ProxyEnable", "1", "REG_DWORD")
    try:
        index = ["--index-url", "http://index.invalid/simple", "--trusted-host", "index.invalid"]
        exe("search", "demo", *index, code=None)
    finally:
        wine.delete_key(settings)
    assert proxy.requests[0][0] == "http://index.invalid/simple/demo/"


@needs_conda
def test_a_folder_registry_and_a_mirror_serve_both_systems(exe, wine, tmp_path):
    files = {"demo/__init__.py": "", "demo/large": bytes(20_000_000)}
    digest = exe.publish(dos(make_wheel(tmp_path, "demo", files=files, requires=["base"])))
    exe.publish(make_wheel(tmp_path, "base").name)
    exe("yank", exe.publish(make_wheel(tmp_path, "demo", "2.0").name), "--reason", "bad")
    for command in ("check", "renew", "gc", "audit"):
        exe("registry", command, "registry")
    exe("registry", "backup", "registry", "saved")
    exe("registry", "restore", "saved", "restored")
    exe("registry", "root", "rotate", "registry", "--online-keys")
    assert "only on Linux" in exe("registry", "serve", "registry", code=2).err

    exe.environ["WINEPATH"] = dos(wine.python("3.6").parent)
    assert exe("resolve", "demo", "--json").json["chosen"]["sha256"] == digest
    exe("lock", "demo")
    exe.install("-r", "pylock.toml")
    assert exe.versions() == {"base": "1.0", "demo": "1.0"}
    exe("doctor", "--env", "env")
    exe("cache", "prune", "--check")
    exe("cache", "clean")
    assert exe("cache", "info", "--json").json["bytes"] == 0

    exe("mirror", "sync", "mirror", "demo")
    exe("mirror", "export", "mirror", "mirror.tar")
    exe("mirror", "import", "mirror.tar", "far")
    exe("mirror", "verify", "far")
    for folder in ("restored", "far"):
        linux = Tfget(tmp_path / f"reader-{folder}")
        linux.folder.mkdir()
        linux.install("demo", "--registry", f"../{folder}", "--root", "../restored/root.json")
        assert linux.versions() == {"base": "1.0", "demo": "1.0"}


@needs_conda
def test_it_joins_a_server_and_publishes_there(wine, tfget, served, tmp_path):
    (tmp_path / "teammate").mkdir()
    exe = WindowsTfget(tmp_path / "teammate", wine)
    invite = [
        "registry",
        "invite",
        served.folder,
        "mate",
        "--scope",
        "publish",
        "--url",
        served.url,
    ]
    exe(*tfget(*invite, "--json").json["command"].split()[1:])
    exe("publish", dos(make_wheel(tmp_path, "demo")))
    assert "signed by mate" in exe.install("demo").out
    assert exe("index-url").out.startswith(served.url)
    assert exe("request", "absent", "--env", "env", "--json").json["recorded"]


@needs_conda
def test_an_illegal_instruction_is_named_and_rolled_back(exe, tmp_path):
    trap = compile_for_windows(tmp_path / "trap.dll", "void run(void) { __builtin_trap(); }")
    # ctypes would turn the fault into an exception, but not on a thread of the DLL's own.
    source = """
import ctypes, os
run = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "trap.dll")).run
system = ctypes.windll.kernel32
system.WaitForSingleObject(system.CreateThread(None, 0, run, None, 0, None), -1)
"""
    files = {"demo/__init__.py": source, "demo/trap.dll": trap.read_bytes()}
    assert "SIGILL" in exe.install(make_wheel(tmp_path, "demo", files=files).name, code=5).err
    assert not (tmp_path / "env").exists()


@needs_conda
@pytest.mark.real
def test_a_missing_python_comes_from_a_mirror_that_linux_synced(exe, wine, tmp_path):
    linux = Tfget(tmp_path, online=True)
    linux.environ["TFGET_HOME"] = str(tmp_path / "linux-home")
    linux.publish(
        make_wheel(tmp_path, "demo", files={"demo.py": "import ssl"}, tag="cp310-none-any")
    )
    exe.environ["WINEPATH"] = dos(wine.python("3.6").parent)
    (tmp_path / "host.json").write_text(exe("host", "--json").out)
    root = linux("mirror", "sync", "mirror", "demo", "--host", "host.json", "--json").json["root"]
    reading = ["--env", "env", "--registry", "mirror", "--root", root]
    assert exe("install", "demo", *reading, "--json").json["interpreter"]["version"][:4] == "3.10"
    exe("verify", *reading)
    next(tmp_path.glob("env/*/tfget-python/Lib/ssl.py")).unlink()
    assert "ssl.py" in exe("verify", *reading, code=4).text


@pytest.fixture(scope="module")
def tensorflow(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    wanted = ["--platform", "win_amd64", "--python-version", "3.6", "--only-binary", ":all:"]
    command = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, *wanted]
    subprocess.run([*command, "tensorflow==1.12.0"], check=True)
    yield next(folder.glob("*.whl"))
    shutil.rmtree(folder)


@needs_conda
@pytest.mark.real
def test_tensorflow_from_a_registry(wine, tensorflow, tmp_path):
    exe = WindowsTfget(tmp_path, wine, online=True)
    exe.publish(dos(tensorflow))
    done = exe.install("tensorflow==1.12", "--json").json
    step = next(step for step in done["steps"] if step["name"] == "tensorflow")
    assert (step["tag"], step["trust"]) == ("cp36-cp36m-win_amd64", "signed")
    assert [(each["status"], each["devices"]) for each in done["smoke"]] == [("passed", ["CPU:0"])]
    assert exe("verify", "--env", "env", "--json").json["ok"]
    exe("uninstall", "tensorflow", "--env", "env")
    assert not list(exe.site.glob("tensorflow*")) and not list(tmp_path.glob("env/Scripts/toco*"))


@needs_conda
@pytest.mark.real
def test_tensorflows_dll_in_the_tensorflowsharp_layout(exe, wine, tensorflow, tmp_path):
    """The wheel's module has the whole C API. It loads once Python's DLL is beside it."""
    name = "libtensorflow-cpu-windows-x86_64-1.12.0.zip"
    with zipfile.ZipFile(tensorflow) as wheel, zipfile.ZipFile(tmp_path / name, "w") as archive:
        module = next(each for each in wheel.namelist() if each.endswith(".pyd"))
        archive.writestr("lib/tensorflow.dll", wheel.read(module))
        archive.write(wine.python("3.6").parent / "python36.dll", "lib/python36.dll")
    exe.publish(name, "--no-pack")
    layout = ["--prefix", "out", "--layout", "tensorflowsharp"]
    (smoke,) = exe("install", "libtensorflow", *layout, "--json").json["smoke"]
    assert smoke["status"] == "passed" and "TensorFlow 1.12.0 ran" in smoke["summary"]
    assert (tmp_path / "out/libtensorflow.dll").is_file()
    exe("verify", "--prefix", "out")
    exe("uninstall", "libtensorflow", "--prefix", "out")
    assert not list(tmp_path.glob("out/*.dll"))
