"""Moving onto a registry: several files at once, source archives, and `registry import`."""

import json
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest
from installers import JSON, pip, uv
from kit import Index, compile_library, make_wheel, noisy_wheel, sha256
from sdists import add_sdist
from served import free_port, is_listening, wait_until
from showcase import KERNEL
from stored import Stored

PKG_INFO = ["Metadata-Version: 2.1"]


@pytest.fixture
def source(serve, tmp_path):
    return serve(tmp_path / "source", kind=Index)


def list_projects(index):
    links = "".join(f'<a href="{name}/">{name}</a>' for name in index.entries)
    (index.folder / "simple/index.html").write_text(links)


def imported(served, *arguments, **options):
    """Each file's status, by its name."""
    done = served.tfget("registry", "import", served.folder, *arguments, "--json", **options)
    return {each["filename"]: each["status"] for each in done.json["files"]}


def listed(served):
    builds = served.tfget("search", *served.reader, "--json").json["builds"]
    return {each["filename"]: each for each in builds}


def publish(served, *arguments, **options):
    credentials = ["--key", served.key, "--token", served.token]
    return served.tfget("publish", *arguments, *served.reader, *credentials, **options)


@pytest.mark.usefixtures("storage")
def test_an_index_is_imported_with_its_dates_and_yanks(tfget, served, source):
    source.add("app", requires=["dep"], uploaded="2019-03-04")
    source.add("app", "2.0", yanked="broken")
    add_sdist(source, "dep", pkg_info=PKG_INFO)
    (source.folder / "bad-1.0-py3-none-any.whl").write_text("no zip")
    source.list("bad", source.folder / "bad-1.0-py3-none-any.whl")
    list_projects(source)

    assert set(imported(served, source.simple, "--dry-run").values()) == {"would be fetched"}
    assert not source.downloads() and not listed(served)
    table = tfget("registry", "import", served.folder, source.simple).out
    assert "3 imported, 1 refused" in table and "bad-1.0" in table.splitlines()[-2]

    builds = listed(served)
    app = builds["app-1.0-py3-none-any.whl"]
    assert app["origin"] == f"{source.url}/app-1.0-py3-none-any.whl"
    assert app["published"].startswith("2019-03-04")
    assert builds["app-2.0-py3-none-any.whl"]["yanked"] == "broken"
    for installer in (pip, uv):
        assert installer(tfget, f"{served.url}/simple/", "app").releases == ["app-1.0", "dep-1.0"]
    tfget.install("app", *served.reader)
    assert tfget.versions() == {"app": "1.0", "dep": "1.0"}
    tfget("verify", "--env", "env")

    source.requests.clear()
    assert list(imported(served, source.simple, "app").values()) == ["already there"] * 2
    assert not source.downloads()
    tfget("registry", "check", served.folder)


def test_a_page_of_links_a_listing_of_releases_and_a_directory_are_imported(served, source):
    one, two, _ = (make_wheel(source.folder / "files", name) for name in ["one", "two", "three"])
    (source.folder / "links.html").write_text(
        f'<a href="files/{one.name}">x</a><a href="README.md">x</a>'
    )
    asset = {"name": two.name, "browser_download_url": f"{source.url}/files/{two.name}"}
    draft = {"draft": True, "assets": [asset | {"name": "draft-1-py3-none-any.whl"}]}
    (source.folder / "releases").write_text(json.dumps([{"assets": [asset]}, draft]))

    assert imported(served, f"{source.url}/links.html") == {one.name: "imported"}
    assert imported(served, f"{source.url}/releases") == {two.name: "imported"}
    statuses = imported(served, source.folder / "files")
    assert sorted(statuses.values()) == ["already there", "already there", "imported"]


def test_a_file_that_is_not_what_its_index_says_is_refused(served, source):
    make_wheel(source.folder, "app", files={"app.py": "changed"}).replace(source.folder / "x")
    (source.folder / "x").replace(source.add("app"))
    source.list("other", make_wheel(source.folder, "numpy"))
    list_projects(source)
    done = served.tfget("registry", "import", served.folder, source.simple, "app", code=2)
    assert "refused" in done.out and not listed(served)
    served.tfget("registry", "import", served.folder, source.simple, code=2)
    assert not listed(served)


@pytest.mark.usefixtures("storage")
def test_an_import_that_fails_or_is_killed_shows_nothing_and_goes_on(tfget, served, source):
    for name in ["a", "b"]:
        source.add(name)
    source.list("z", noisy_wheel(source.folder, "z", 1))
    list_projects(source)
    source.intercept = lambda asked: "/z-" in asked.path and asked.answer(500)
    tfget("registry", "import", served.folder, source.simple, code=6)
    assert not listed(served) and not Stored(served.folder).names("blobs/")

    reached, release = threading.Event(), threading.Event()
    source.intercept = lambda asked: "/z-" in asked.path and (reached.set() or release.wait(60))
    running = tfget.start("registry", "import", served.folder, source.simple)
    assert reached.wait(60)
    running.send_signal(signal.SIGKILL)
    running.communicate()
    release.set()
    assert not listed(served)

    source.intercept = lambda asked: False
    source.requests.clear()
    assert set(imported(served, source.simple).values()) == {"imported"}
    assert source.downloads() == ["z-1.0-py3-none-any.whl"]
    tfget("registry", "check", served.folder)


def test_a_sources_password_is_not_kept(tfget, served, source):
    source.add("app")
    address = source.simple.replace("://", "://team:hunter2@")
    done = tfget("registry", "import", served.folder, address, "app")
    assert "authorization" in source.requests[-1][1] and "hunter2" not in done.text
    for folder in (served.folder, Stored(served.folder).state):
        files = [path for path in folder.rglob("*") if path.is_file()]
        assert not [path for path in files if b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize("place", ["missing", "empty"])
def test_a_source_with_nothing_is_an_error_that_says_so(tfget, served, place, tmp_path):
    (tmp_path / "empty").mkdir()
    assert place in tfget("registry", "import", served.folder, place, code=2).err


@pytest.mark.usefixtures("storage")
def test_publish_takes_files_a_directory_and_addresses(tfget, served, source, tmp_path):
    add_sdist(source, "app", pkg_info=PKG_INFO)
    wheel = make_wheel(tmp_path / "dist", "app")
    shutil.copy(source.folder / "app-1.0.tar.gz", wheel.parent)
    (wheel.parent / "notes.txt").write_text("no build")
    (wheel.parent / "broken-1-py3-none-any.whl").write_text("no zip")
    far = source.add("far")
    address = f"{source.url}/{far.name}"

    done = publish(served, "dist", f"{address}#sha256={sha256(far)}", "--json", code=2).json
    assert sorted(each["kind"] for each in done["published"]) == ["sdist", "wheel", "wheel"]
    assert [each["file"].rsplit("/", 1)[-1] for each in done["refused"]] == [
        "broken-1-py3-none-any.whl"
    ]
    assert listed(served)[far.name]["origin"] == address
    assert "sha256" in publish(served, f"{address}#sha256={'0' * 64}", code=4).err
    assert len(served.get("/simple/app/", Accept=JSON).json["files"]) == 2


def test_a_directory_is_published_to_a_new_folder(tfget, tmp_path):
    for name in ["a", "b"]:
        make_wheel(tmp_path / "dist", name)
    assert "has 2 of 2 files" in tfget("publish", "dist", "--registry", "builds").out
    tfget("registry", "check", "builds")


def test_a_secret_in_a_wheel_stops_it_before_any_upload(tfget, served, tmp_path):
    key = served.key.read_text()
    for member, content in {"app/deploy.pem": key, "app/.env": "PASSWORD=hunter2\n"}.items():
        wheel = make_wheel(tmp_path, "app", files={member: content})
        refused = publish(served, wheel, code=2).err
        assert member in refused and "--allow-secrets" in refused
        assert "hunter2" not in refused and key.splitlines()[1] not in refused
    assert not [each for each in served.events() if "uploads" in each.get("path", "")]
    assert "app/.env" in publish(served, wheel, "--allow-secrets").err
    sample = make_wheel(tmp_path, "tested", files={"tested/tests/key.pem": key})
    assert "tested/tests/key.pem" in publish(served, sample).err


def test_a_secret_stops_an_import_and_twine_too(tfget, served, tmp_path):
    wheel = make_wheel(tmp_path / "wheels", "app", files={"app/.env": "PASSWORD=hunter2\n"})
    uploaded = served.twine(wheel)
    assert uploaded.returncode != 0 and "app/.env" in uploaded.stdout
    importing = ["registry", "import", served.folder, wheel.parent, "--json"]
    (file,) = tfget(*importing, code=2).json["files"]
    assert "app/.env" in file["note"] and "--allow-secrets" in file["note"]
    assert not list(served.folder.glob(f"blobs/**/{sha256(wheel)}"))
    assert tfget(*importing, "--allow-secrets").json["files"][0]["status"] == "imported"


@pytest.mark.usefixtures("storage")
def test_twine_and_uv_upload_wheels_and_source_archives(tfget, served, source, tmp_path):
    for name in ["one", "two"]:
        add_sdist(source, name, pkg_info=PKG_INFO)
    files = {
        name: [make_wheel(tmp_path, name), source.folder / f"{name}-1.0.tar.gz"]
        for name in source.entries
    }
    assert (done := served.twine(*files["one"])).returncode == 0, done.stdout
    command = [sys.executable, "-m", "uv", "publish", "--publish-url", f"{served.url}/legacy/"]
    subprocess.run(
        [*command, "--token", served.token, *files["two"]], check=True, env=tfget.environ
    )
    assert len(listed(served)) == 4
    built = pip(tfget, f"{served.url}/simple/", "--no-binary", "one", "one")
    assert (built.target / "one/salt").exists()


PROJECT = """
[project]
name = "{name}"
version = "{version}"
requires-python = ">=3.8"
dependencies = {dependencies}
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
"""


@pytest.mark.real
@pytest.mark.campaign
def test_a_team_moves_from_a_real_devpi(tfget, served, tmp_path):
    tools = tmp_path / "tools"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tools], check=True)
    wanted = ["devpi-server==6.22.0", "devpi-client==7.3.0", "poetry==2.5.4"]
    install = [sys.executable, "-m", "pip", "--python", tools / "bin/python", "install", "-q"]
    subprocess.run([*install, "--no-compile", *wanted], check=True)
    environ = tfget.environ | {"HOME": str(tmp_path), "POETRY_KEYRING_ENABLED": "false"}
    environ = {k: v for k, v in environ.items() if not k.startswith("XDG_")}

    def run(program, *arguments, **options):
        subprocess.run([tools / "bin" / program, *arguments], check=True, env=environ, **options)

    def project(name, version, *dependencies):
        folder = tmp_path / f"{name}-{version}"
        (folder / name).mkdir(parents=True)
        (folder / name / "__init__.py").write_text(f"version = '{version}'\n")
        text = PROJECT.format(name=name, version=version, dependencies=json.dumps(dependencies))
        (folder / "pyproject.toml").write_text(text)
        run("poetry", "build", "-q", cwd=folder)
        return folder

    def work_against(simple, upload, user, password, version):
        """The team's day, which differs only by these four."""
        released = project("app", version, "base")
        twine = [sys.executable, "-m", "twine", "upload", "--repository-url", upload]
        files = (released / "dist").iterdir()
        subprocess.run([*twine, "-u", user, "-p", password, *files], check=True, env=environ)
        library = project("base", version)
        run("poetry", "config", "repositories.team", upload)
        run("poetry", "publish", "-r", "team", "-u", user, "-p", password, cwd=library)
        for installer in (pip, uv):
            releases = installer(tfget, simple, "app").releases
            assert releases == [f"app-{version}", f"base-{version}"]
        user_of_it = project("user", version, "app")
        run("poetry", "source", "add", "team", simple, cwd=user_of_it)
        run("poetry", "install", "--no-root", "--no-cache", cwd=user_of_it)
        check = f"import app, base; assert app.version == base.version == '{version}'"
        run("poetry", "run", "python", "-c", check, cwd=user_of_it)

    port, data = free_port(), tmp_path / "devpi"
    run("devpi-init", "--serverdir", data, "--no-root-pypi")
    start = [tools / "bin/devpi-server", "--serverdir", data, "--offline-mode"]
    with subprocess.Popen([*start, "--host", "127.0.0.1", "--port", str(port)]) as devpi:
        try:
            wait_until(lambda: is_listening(port), "devpi")
            index = f"http://127.0.0.1:{port}/ml/prod"
            run("devpi", "use", f"http://127.0.0.1:{port}")
            run("devpi", "login", "root", "--password", "")
            run("devpi", "user", "-c", "ml", "password=secret")
            run("devpi", "login", "ml", "--password", "secret")
            run("devpi", "index", "-c", "prod", "bases=")
            work_against(f"{index}/+simple/", f"{index}/", "ml", "secret", "1.0")
            begun = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            assert list(imported(served, index).values()) == ["imported"] * 4
            assert all(each["published"] < begun for each in listed(served).values())
            assert list(imported(served, f"{index}/+simple/").values()) == ["already there"] * 4
        finally:
            devpi.terminate()
    simple = f"{served.url}/simple/"
    assert pip(tfget, simple, "app").releases == ["app-1.0", "base-1.0"]
    work_against(simple, f"{served.url}/legacy/", "__token__", served.token, "2.0")
    assert len(listed(served)) == 8


def test_a_release_may_have_its_source_in_two_formats(tfget, served, source, tmp_path):
    add_sdist(source, "old", pkg_info=PKG_INFO)
    shutil.make_archive(source.folder / "old-1.0", "zip", tmp_path, "old-1.0")
    assert list(imported(served, source.folder).values()) == ["imported"] * 2
    assert len(served.get("/simple/old/", Accept=JSON).json["files"]) == 2


def test_a_wheel_that_pip_will_not_be_shown_is_pointed_out(tfget, served, tmp_path):
    library = compile_library(tmp_path / "c", KERNEL, "-O3", "-march=haswell").read_bytes()
    tag = "py3-none-manylinux2014_x86_64"
    make_wheel(tmp_path / "wheelhouse", "fast", files={"fast/lib.so": library}, tag=tag)
    assert "index-url" in tfget("publish", "wheelhouse", "--registry", "new").err
    assert "index-url" in tfget("registry", "import", served.folder, "wheelhouse").out
