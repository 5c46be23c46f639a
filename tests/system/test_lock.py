"""Locks: writing them, installing from them, and trading them with uv and pip."""

import subprocess
import sys

import pytest
import tomllib
from kit import NATIVE_TAG, NEHALEM, PYTHON, SERIES, Index, Tfget, make_wheel, sha256
from packaging.pylock import Pylock
from schemas import tool_table
from sdists import add_sdist
from test_choosing import GPU, build, libraries, three  # noqa: F401

# ruff: noqa: F811 (the imported fixtures)

WINDOWS = {"os": "windows", "libc": None, "glibcxx": None, "python": "3.6"}


def read_lock(tfget, name="pylock.toml"):
    lock = tomllib.loads((tfget.folder / name).read_text())
    Pylock.from_dict(lock)
    tool_table(lock)
    return lock


def locked(tfget):
    return {package["name"]: package["version"] for package in read_lock(tfget)["packages"]}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def planned(tfget, *arguments):
    steps = tfget("install", "-r", "pylock.toml", "--dry-run", "--json", *arguments).json["steps"]
    return {step["name"]: step for step in steps}


def run_tool(tfget, *arguments):
    environ = {**tfget.environ, "UV_NO_CACHE": "1", "UV_NO_CONFIG": "1", "PIP_NO_CACHE_DIR": "1"}
    environ |= {"UV_PYTHON": PYTHON, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    if "PIP_INDEX_URL" in environ:
        environ["UV_DEFAULT_INDEX"] = environ["PIP_INDEX_URL"]
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, cwd=tfget.folder, env=environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def app(index):
    index.add("app", requires=["core", "paint; sys_platform == 'win32'"])
    index.add("core", tag="py3-none-manylinux2014_x86_64")
    index.add("core", tag="py3-none-win_amd64")
    index.add("paint")
    return index


def test_a_lock_installs_the_same_files_after_the_index_has_moved_on(tfget, app):
    tfget("lock", "app", "--python", PYTHON)
    app.add("core", "2.0")
    assert "imported app" in tfget.install("-r", "pylock.toml").out
    assert tfget.versions() == {"app": "1.0", "core": "1.0"}
    steps = tfget.install("-r", "pylock.toml", "--json").json["steps"]
    assert [step["action"] for step in steps] == ["keep", "keep"]
    tfget.install("core==2.0", "--no-deps")
    tfget.install("-r", "pylock.toml")
    assert tfget.versions()["core"] == "1.0"


@pytest.mark.slow
def test_locking_again_keeps_pins_until_asked(tfget, app):
    lock = ("lock", "app", "--python", PYTHON)
    tfget(*lock, "--check", code=1)
    tfget(*lock)
    app.add("core", "2.0")
    app.add("app", "2.0", requires=["core"])
    assert "up to date" in tfget(*lock, "--check").out
    tfget(*lock, "--check", "--upgrade", code=1)
    assert tfget(*lock, "-P", "core", "--json").json["changes"] == ["changed core from 1.0 to 2.0"]
    assert locked(tfget) == {"app": "1.0", "core": "2.0"}
    tfget(*lock, "--upgrade")
    assert locked(tfget) == {"app": "2.0", "core": "2.0"}


def test_the_text_is_stable_and_holds_no_password(tfget, app):
    for page in app.folder.glob("simple/*/index.json"):
        page.unlink()  # HTML pages give no sizes, which only a first download would tell.
    tfget.host("a.json"), tfget.host("b.json", **WINDOWS)
    index = ("--index-url", app.simple.replace("://", "://ann:hunter2@"))
    first = tfget("lock", "app", "--host", "a.json", "--host", "b.json", "-o", "-", *index).out
    again = tfget("lock", "app", "--host", "b.json", "--host", "a.json", "-o", "-", *index).out
    assert first == again
    assert "hunter2" not in first
    assert not (tfget.folder / "pylock.toml").exists()


def test_another_file_is_never_overwritten(tfget, app, tmp_path):
    (tmp_path / "requirements.txt").write_text("app\n")
    tfget("lock", "-r", "requirements.txt", "-o", "requirements.txt", code=2)
    assert (tmp_path / "requirements.txt").read_text() == "app\n"


def test_hosts_of_other_systems_get_their_own_files(tfget, app):
    linux, windows = tfget.host("linux.json"), tfget.host("windows.json", **WINDOWS)
    tfget("lock", "app", "--host", linux, "--host", windows)
    packages = {package["name"]: package for package in read_lock(tfget)["packages"]}
    assert "win32" in packages["paint"]["marker"]
    assert len(packages["core"]["wheels"]) == 2
    assert set(planned(tfget, "--host", linux)) == {"app", "core"}
    on_windows = planned(tfget, "--host", windows)
    assert set(on_windows) == {"app", "core", "paint"}
    assert on_windows["core"]["tag"] == "py3-none-win_amd64"
    other = tfget.host("mac.json", **{**WINDOWS, "os": "macos"})
    refusal = tfget("install", "-r", "pylock.toml", "--dry-run", "--host", other, code=3)
    assert "not made for this host" in refusal.err


@pytest.mark.slow
def test_source_archives_for_another_platform_and_from_a_mirror(tfget, index):
    windows = tfget.host("windows.json", **{**WINDOWS, "python": SERIES})
    index.add("six")
    add_sdist(index, "pure", requires=["six"])
    add_sdist(index, "native", tag="py3-none-linux_x86_64")
    refusal = tfget("lock", "native", "--host", windows, code=3)
    assert f"native-1.0-{NATIVE_TAG.replace('linux_x86_64', 'win_amd64')}.whl is" in refusal.err
    tfget("lock", "pure", "--host", windows, "--host", tfget.host("here.json"))
    assert locked(tfget) == {"pure": "1.0", "six": "1.0"}
    assert "built here from source" in tfget.install("-r", "pylock.toml").out

    tfget("mirror", "sync", "disk", "-r", "pylock.toml", "--host", "here.json")
    index.stop()
    offline = Tfget(tfget.folder / "offline")
    offline.folder.mkdir()
    mirror = ("--registry", "../disk", "--root", "../disk/root.json", "--require-signed")
    assert "building" not in offline.install("-r", "../pylock.toml", *mirror).err
    assert offline.versions() == {"pure": "1.0", "six": "1.0"}


@pytest.fixture
def cluster(tfget, three):
    hosts = {
        "plain": tfget.host("old.json", isa=NEHALEM),
        "avx2": tfget.host("new.json"),
        "cuda": tfget.host("gpu.json", **GPU),
    }
    made = tfget("lock", "demo", *(f"--host={host}" for host in hosts.values()))
    assert "markers cannot tell" in made.err
    return hosts


def test_builds_with_one_file_name_are_told_apart_by_judging(tfget, three, cluster):
    for flavour, host in cluster.items():
        step = planned(tfget, "--host", host)["demo"]
        assert (step["sha256"], step["trust"]) == (three[flavour], "signed")
        assert step["device"] == ("gpu" if flavour == "cuda" else "cpu")
    tfget.install("-r", "pylock.toml", "--host", cluster["plain"])
    assert tfget.python("-c", "import demo; print(demo.flavour)") == "plain"
    (package,) = read_lock(tfget)["packages"]
    assert package["wheels"][0]["hashes"]["sha256"] != three["avx2"]


def test_a_gpu_that_no_locked_build_suits_is_not_traded_for_the_cpu(tfget, three, cluster):
    kepler = tfget.host("kepler.json", driver="470.82.01", gpus=[{"name": "K80", "cc": "3.7"}])
    refusal = tfget("install", "-r", "pylock.toml", "--dry-run", "--host", kepler, code=3)
    assert "--device cpu" in refusal.err
    assert planned(tfget, "--host", kepler, "--device", "cpu")["demo"]["sha256"] == three["avx2"]


def test_the_host_is_judged_whatever_the_lock_says(tfget, three, tmp_path):
    old = tfget.host("old.json", isa=NEHALEM)
    tfget("lock", "demo", "--host", tfget.host("new.json"))
    assert "AVX2" in tfget.install("-r", "pylock.toml", "--host", old, code=3).err
    edit(tmp_path / "pylock.toml", "\nneeds = ", "\n# ")
    assert "AVX2" in tfget.install("-r", "pylock.toml", "--host", old, code=3).err
    assert not (tmp_path / "env").exists()


def test_a_set_that_fails_its_smoke_test_gives_way_to_the_next(tfget, build, libraries, tmp_path):
    tfget.publish(build("plain"))
    files = {"demo/__init__.py": "raise SystemExit(7)", "demo/libkernel.so": libraries["avx2"]}
    tfget.publish(make_wheel(tmp_path / "broken", "demo", files=files, tag=NATIVE_TAG))
    new = tfget.host("new.json")
    tfget("lock", "demo", "--host", new, "--host", tfget.host("old.json", isa=NEHALEM))
    assert "rolled back" in tfget.install("-r", "pylock.toml", "--host", new).err
    assert tfget.python("-c", "import demo; print(demo.flavour)") == "plain"


def test_a_yanked_build_is_refused_and_not_replaced(tfget, three, cluster):
    tfget("yank", three["avx2"], "--reason", "wrong sums")
    install = ("-r", "pylock.toml", "--host", cluster["avx2"])
    assert "wrong sums" in tfget.install(*install, code=3).err
    assert "was yanked" in tfget.install(*install, "--build", three["avx2"]).err


@pytest.fixture
def signed(tfget, tmp_path):
    digest = tfget.publish(make_wheel(tmp_path / "wheels", "tool"))
    tfget("lock", "tool", "--python", PYTHON)
    return digest


def test_a_changed_digest_or_signer_is_refused(tfget, signed, tmp_path):
    path = tmp_path / "pylock.toml"
    text = path.read_text()
    key = read_lock(tfget)["tool"]["tfget"]["artifacts"][0]["signer"]["key"]
    for old, message in [(signed, "does not list"), (key, "not signed by the key")]:
        path.write_text(text.replace(old, "0" * 64))
        assert message in tfget.install("-r", path, code=4).err
    assert not (tmp_path / "env").exists()


def test_a_revoked_publisher_stops_a_lock_even_where_it_is_installed(tfget, signed, tmp_path):
    tfget.install("-r", "pylock.toml")
    publisher = read_lock(tfget)["tool"]["tfget"]["artifacts"][0]["signer"]["publisher"]
    tfget("registry", "publisher", "revoke", "registry", publisher, "--reason", "key stolen")
    assert "key stolen" in tfget.install("-r", "pylock.toml", code=4).err


def test_a_lock_brings_its_registry_and_root_to_a_new_machine(tfget, signed, tmp_path):
    tfget.environ["TFGET_HOME"] = str(tmp_path / "other-home")
    assert "source add" in tfget.install("-r", "pylock.toml", "--require-signed", code=3).err
    assert "signed by" in tfget.install("-r", "pylock.toml").out


def test_a_registry_that_has_moved_is_found_in_the_sources(tfget, signed, tmp_path):
    (tmp_path / "registry").rename(tmp_path / "disk")
    moved = ("--registry", "disk", "--root", "disk/root.json")
    assert "signed by" in tfget.install("-r", "pylock.toml", *moved).out


def test_index_files_are_found_by_digest_elsewhere(tfget, app, serve, tmp_path):
    tfget("lock", "app", "--python", PYTHON)
    edit(tmp_path / "pylock.toml", app.url, f"{app.url}/gone")
    tfget.environ["TFGET_HOME"] = str(tmp_path / "other-home")
    tfget.install("-r", "pylock.toml", "--no-index", code=6)
    other = serve(app.folder, kind=Index)
    tfget.install("-r", "pylock.toml", "--index-url", other.simple)
    assert len(other.downloads()) == 2


def test_a_changed_file_on_the_index_is_refused(tfget, app, tmp_path):
    tfget("lock", "app", "--python", PYTHON)
    app.add("app", files={"app/__init__.py": "changed = True"})
    tfget.environ["TFGET_HOME"] = str(tmp_path / "other-home")
    tfget.install("-r", "pylock.toml", code=4)
    assert not (tmp_path / "env").exists()


def test_a_project_with_its_wheels_can_be_moved(tmp_path):
    wheel = make_wheel(tmp_path / "project/vendor é", "tool")
    Tfget(tmp_path)("lock", wheel, "-o", "project/pylock.toml", "--python", PYTHON)
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "project").rename(tmp_path / "elsewhere/moved")
    tfget = Tfget(tmp_path / "elsewhere")
    tfget.install("-r", "moved/pylock.toml")
    assert tfget.versions() == {"tool": "1.0"}


@pytest.mark.parametrize(
    "installer, kind", [("uv", "folder"), ("uv", "static"), ("uv", "server"), ("pip", "server")]
)
def test_other_installers_read_our_lock(tfget, app, serve, start_registry, installer, kind):
    folder = tfget.folder
    tfget.publish(make_wheel(folder / "wheels", "tool", requires=["app"]))
    location = "registry"
    if kind != "folder":
        server = start_registry(name="registry") if kind == "server" else serve(folder / "registry")
        location = server.url
    source = ("--registry", location, "--root", "registry/root.json")
    hosts = (f"--host={tfget.host('a.json')}", f"--host={tfget.host('b.json', **WINDOWS)}")
    tfget("lock", "tool", make_wheel(folder, "named"), *hosts, *source)
    command = ("uv", "pip") if installer == "uv" else ("pip",)
    run_tool(tfget, *command, "install", "-r", "pylock.toml", "--target", "site")
    installed = {path.name.split("-")[0] for path in folder.glob("site/*.dist-info")}
    assert installed == {"tool", "app", "core", "named"}


@pytest.mark.parametrize(
    "locker",
    [
        ("uv", "pip", "compile", "in.txt", "-o", "pylock.toml"),
        ("uv", "pip", "compile", "in.txt", "--universal", "-o", "pylock.toml"),
        ("uv", "export", "--no-emit-project", "-o", "pylock.toml"),
        ("pip", "lock", "-r", "in.txt"),
    ],
    ids=["uv-compile", "uv-universal", "uv-export", "pip"],
)
@pytest.mark.many_cases
def test_we_read_other_tools_locks(tfget, app, tmp_path, locker):
    wheel = make_wheel(tmp_path / "vendor", "named")
    (tmp_path / "in.txt").write_text(f"app\n./vendor/{wheel.name}\n")
    (tmp_path / "pyproject.toml").write_text(
        f'[project]\nname = "mine"\nversion = "1"\nrequires-python = ">={SERIES}"\n'
        f'dependencies = ["app", "named"]\n[tool.uv.sources]\nnamed.path = "vendor/{wheel.name}"\n'
    )
    app.httpd.RequestHandlerClass.do_HEAD = lambda handler: handler.answer(200)
    run_tool(tfget, *locker)
    assert "imported app" in tfget.install("-r", "pylock.toml").out
    assert tfget.versions() == {"app": "1.0", "core": "1.0", "named": "1.0"}


def test_extras_groups_and_source_trees(tfget, tmp_path):
    text = 'lock-version = "1.0"\ncreated-by = "pdm"\nextras = ["Fast"]\n'
    text += 'dependency-groups = ["test", "edit"]\ndefault-groups = ["default"]\n'
    markers = {"base": "default' in dependency_groups", "speed": "fast' in extras"}
    for name, marker in {**markers, "check": "test' in dependency_groups"}.items():
        wheel = make_wheel(tmp_path, name)
        text += f'[[packages]]\nname = "{name}"\nmarker = "\'{marker}"\n[[packages.wheels]]\n'
        text += f'path = "{wheel.name}"\nhashes.sha256 = "{sha256(wheel)}"\n'
    text += '[[packages]]\nname = "mine"\ndirectory.path = "."\n'
    text += "marker = \"'edit' in dependency_groups\"\n"
    (tmp_path / "pylock.toml").write_text(text.replace("\n", "\r\n"), "utf-16")
    assert set(planned(tfget)) == {"base"}
    assert set(planned(tfget, "--extra", "fast", "--group", "test")) == {"base", "speed", "check"}
    assert "it offers fast" in tfget.install("-r", "pylock.toml", "--extra", "slow", code=2).err
    assert (
        "not a Python project" in tfget.install("-r", "pylock.toml", "--group", "edit", code=2).err
    )
    assert set(planned(tfget, "--group", "edit", "--only-deps")) == {"base"}
    assert "cannot be combined" in tfget.install("-r", "pylock.toml", "six", code=2).err


def test_only_binary_in_a_requirements_file(tfget, index, tmp_path):
    add_sdist(index, "pure")
    (tmp_path / "requirements.txt").write_text("--only-binary :all: --pre\npure\n")
    assert "--only-binary" in tfget.install("-r", "requirements.txt", code=3).err
