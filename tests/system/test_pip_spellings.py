"""pip's and uv's options and commands, as scripts already have them."""

import base64
import os
import subprocess
import sys
from pathlib import Path

import pytest
from kit import PYTHON, Index, make_wheel
from projects import make_project, make_sdist


@pytest.fixture
def app(index):
    index.add("app", requires=["dep"], metadata=["Summary: An example"], entry_points="app=app:x")
    index.add("dep")
    index.add("other")


def test_a_dockerfiles_line_leaves_no_cache(tfget, index, app, tmp_path):
    (tmp_path / "tmp").mkdir()
    line = "--no-cache-dir --disable-pip-version-check --root-user-action=ignore --no-input "
    line += "--default-timeout=100 --progress-bar off --no-warn-script-location --prefer-binary"
    options = {"env": {"TMPDIR": tmp_path / "tmp", "PIP_INDEX_URL": ""}}
    result = tfget.install("app", "-i", index.simple, *line.split(), **options)
    assert "\r" not in result.err and "\x1b" not in result.err
    assert tfget.versions() == {"app": "1.0", "dep": "1.0"}
    assert not (tmp_path / "home/cache").exists() and not os.listdir(tmp_path / "tmp")
    assert not (tmp_path / "env/.tfget").exists()
    tfget("verify", "--env", "env")


def test_binary_and_build_options(tfget, index, tmp_path):
    make_wheel(tmp_path / "links", "app")
    make_sdist(make_project(tmp_path / "app", "app"), tmp_path / "links/app-1.0.tar.gz")
    links = ["app", "-f", "links", "--no-index", "--force-reinstall"]
    assert "building" not in tfget.install(*links, "--no-binary=:all:", "--only-binary", "app").err
    tfget.install(*links, "--no-binary", "app", "-C", "a=1", "--config-settings", "a=2", "-Cb=3")
    given = tfget.python("-c", "import settings; print(settings.given)")
    assert given == "{'a': ['1', '2'], 'b': '3'}"

    make_project(tmp_path / "user", "user", setup="import app", needs=["not-listed"])
    tfget.install("./user", code=1)
    tfget.install("./user", "--no-build-isolation")


def test_an_option_that_is_lacking_is_named_with_what_to_use(tfget):
    refusal = tfget.install("app", "--user", code=2).err
    assert "--user is an option of pip's" in refusal and "--env DIR" in refusal
    assert "--host" in tfget.install("app", "--python-version=3.9", code=2).err


def test_a_target_directory(tfget, app, tmp_path):
    (tmp_path / "lambda").mkdir()
    (tmp_path / "lambda/handler.py").write_text("import app, dep")
    assert "imported app" in tfget("install", "app", "-t", "lambda", "-p", PYTHON).out
    assert (tmp_path / "lambda/bin/app").exists()
    subprocess.run([PYTHON, "-S", "handler.py"], cwd=tmp_path / "lambda", check=True)
    assert tfget("freeze", "--target", "lambda").out == "app==1.0\ndep==1.0\n"
    tfget("uninstall", "-y", "app", "dep", "--target", "lambda")
    assert [path.name for path in (tmp_path / "lambda").rglob("*.py")] == ["handler.py"]


def test_a_package_for_a_target_cannot_lean_on_its_pythons_own(tfget, index):
    index.add("leaning", files={"leaning/__init__.py": "import pip"})
    tfget("install", "leaning", "--target", "out", "--python", sys.executable, code=5)


def test_the_system_python_and_its_guard(tfget, app, tmp_path):
    """A stand-in for a distribution's Python: links to the tests' own, in another prefix."""
    base, system = Path(PYTHON).parents[1], tmp_path / "system"
    library = next(base.glob("lib/python3.*/os.py")).parent
    own = system / "lib" / library.name
    own.mkdir(parents=True)
    for entry in library.iterdir():
        if entry.name not in ["site-packages", "dist-packages", "EXTERNALLY-MANAGED"]:
            (own / entry.name).symlink_to(entry)
    (own / "EXTERNALLY-MANAGED").write_text("[externally-managed]\n")
    (system / "bin").mkdir()
    (system / "bin/python3").write_bytes(Path(PYTHON).read_bytes())
    (system / "bin/python3").chmod(0o755)
    tfget.install("other")
    path = [tmp_path / "env/bin", system / "bin", tfget.environ["PATH"]]
    active = {"PATH": os.pathsep.join(map(str, path)), "VIRTUAL_ENV": tmp_path / "env"}
    assert "externally managed" in tfget("install", "app", "--system", env=active, code=2).err
    tfget("install", "app", "--system", "--break-system-packages", env=active)
    assert list(system.rglob("app-1.0.dist-info")) and tfget.versions() == {"other": "1.0"}


def test_sync_leaves_exactly_what_is_asked_for(tfget, index, app, tmp_path):
    index.add("dep", "2.0")
    index.add("pinning", requires=["dep<2"])
    index.add("broken", files={"broken/__init__.py": "raise ValueError"})
    tfget.install("app", "pinning")
    tfget.pip("install", "other")
    before = tfget("freeze", "--env", "env").out
    (tmp_path / "r.txt").write_text("app\ndep>=2\n")
    assert "would remove other 1.0" in tfget("sync", "r.txt", "--env", "env", "--dry-run").out

    (tmp_path / "bad.txt").write_text("broken\n")
    tfget("sync", "bad.txt", "--env", "env", code=5)
    (tmp_path / "empty.txt").write_text("# nothing\n")
    tfget("sync", "empty.txt", "--env", "env", code=2)
    assert tfget("freeze", "--env", "env").out == before

    result = tfget("sync", "r.txt", "--env", "env", "--json").json
    assert [each["name"] for each in result["removed"]] == ["other", "pinning"]
    assert result["warnings"] == []
    assert tfget("freeze", "--env", "env", "--json").json["requirements"] == [
        "app==1.0",
        "dep==2.0",
    ]
    assert "pip==" in tfget("freeze", "--env", "env", "--all").out


def test_show_and_outdated(tfget, index, app):
    tfget.install("app")
    assert "Required-by: app\n" in tfget("show", "dep", "--env", "env").out
    (shown,) = tfget("show", "-f", "app", "--env", "env", "--json").json["packages"]
    assert (shown["fields"]["Summary"], shown["fields"]["Requires"]) == ("An example", "dep")
    assert "app/__init__.py" in shown["files"]

    index.add("dep", "2.0")
    index.add("dep", "3.0", tag="py3-none-win_amd64")
    outdated = tfget("list", "--outdated", "--env", "env", "--json").json["outdated"]
    assert outdated == [{"name": "dep", "version": "1.0", "latest": "2.0", "kind": "wheel"}]


def test_uninstall_takes_a_requirements_file(tfget, app, tmp_path):
    tfget.install("app", "other")
    (tmp_path / "r.txt").write_text("App>=1\nabsent\nother\n")
    assert "absent is not installed" in tfget("uninstall", "-y", "-r", "r.txt", "--env", "env").err
    assert tfget.versions() == {"dep": "1.0"}


@pytest.mark.parametrize("user", ["", "me@"])
def test_a_login_comes_from_the_keyring(tfget, serve, tmp_path, user):
    """The real keyring, with a backend that knows one login."""
    private = serve(tmp_path / "private", kind=Index)
    private.add("app")
    login = "Basic " + base64.b64encode(b"me:hunter2").decode()
    private.intercept = lambda request: (
        request.headers.get("Authorization") != login and request.answer(401)
    )
    (tmp_path / "one_login.py").write_text(
        "from keyring import backend, credentials\n"
        "class Keyring(backend.KeyringBackend):\n"
        "    priority, get_password, set_password = 1, None, None\n"
        "    def get_credential(self, service, user):\n"
        f"        if service == {private.simple + '/'!r}:\n"
        "            return credentials.SimpleCredential('me', 'hunter2')\n"
    )
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/keyring").symlink_to(Path(sys.executable).parent / "keyring")
    env = {
        "PATH": f"{tmp_path / 'bin'}{os.pathsep}{tfget.environ['PATH']}",
        "PYTHONPATH": tmp_path,
        "PYTHON_KEYRING_BACKEND": "one_login.Keyring",
    }
    request = ["app", "-i", private.simple.replace("//", f"//{user}")]
    tfget.install(*request, "--keyring-provider", "disabled", env=env, code=6)
    assert "hunter2" not in tfget.install(*request, "-v", env=env).text
