"""A project's own code: directories, sdists, Git, pyproject.toml and environment.yml."""

import io
import json
import shutil
import subprocess
import sys
import tarfile

import pytest
import tomllib
from kit import FROZEN, PYTHON, SERIES, Tfget, make_wheel, sha256, snapshot
from packaging.pylock import Pylock
from projects import commit, git, make_project, make_sdist

TABLE = """
[project]
name = "app"
version = "1.0"
dependencies = ["dep<2", "absent; sys_platform == 'vms'"]
[project.optional-dependencies]
Fast_Math = ["quick; python_version > '3'"]
all = ["app[fast-math]"]
[dependency-groups]
lint = ["linter"]
dev = [{include-group = "lint"}, "tester"]
loop = [{include-group = "loop"}]
"""


@pytest.fixture
def stocked(index):
    for name in ["dep", "quick", "linter", "tester"]:
        index.add(name)
    index.add("dep", "2.0")
    return index


def direct_url(tfget, name="app"):
    return json.loads(next(tfget.site.glob(f"{name}-*.dist-info/direct_url.json")).read_text())


def test_a_directory_is_built_each_time_with_its_extras(tfget, stocked, tmp_path):
    app = make_project(tmp_path / "my app", "app", requires=["dep<2", 'quick; extra == "fast"'])
    assert "imported app" in tfget.install("./my app[fast]").out
    assert tfget.versions() == {"app": "1.0", "dep": "1.0", "quick": "1.0"}
    assert direct_url(tfget) == {"url": app.as_uri(), "dir_info": {}}

    (app / "src/app/__init__.py").write_text("version = 'edited'")
    assert tfget.python("-c", "import app; print(app.version)") == "1.0"
    tfget.install("./my app")
    assert tfget.python("-c", "import app; print(app.version)") == "edited"
    tfget("verify", "--env", "env")


def test_an_editable_project_follows_its_edits_and_is_tested(tfget, tmp_path):
    app = make_project(tmp_path / "app", "app")
    (app / "src/app/__init__.py").write_text("raise RuntimeError('not yet')")
    assert "not yet" in tfget.install("-e", "app", code=5).err
    (app / "src/app/__init__.py").write_text("version = 'first'")
    assert "imported app" in tfget.install("-e", "app").out
    assert direct_url(tfget) == {"url": app.as_uri(), "dir_info": {"editable": True}}

    (app / "src/app/__init__.py").write_text("version = 'second'")
    assert tfget.python("-c", "import app; print(app.version)") == "second"
    assert tfget("freeze", "--env", "env").out == f"-e {app}\n"
    tfget("verify", "--env", "env")
    before = snapshot(app)
    tfget("uninstall", "app", "--env", "env")
    assert snapshot(app) == before


@pytest.mark.parametrize("is_remote", [False, True])
def test_an_sdist_is_named_by_its_path_or_url(tfget, index, tmp_path, is_remote):
    sdist = make_sdist(make_project(tmp_path / "app", "app"), index.folder / "anything.tar.gz")
    url = f"{index.url}/{sdist.name}" if is_remote else sdist.as_uri()
    tfget.install(url, "--sha256", "0" * 64, code=4)
    tfget.install(url if is_remote else sdist)
    digest = sha256(sdist)
    archive = {"hash": f"sha256={digest}", "hashes": {"sha256": digest}}
    assert direct_url(tfget) == {"url": url, "archive_info": archive}
    assert "already installed" in tfget.install(url).out

    (tfget.site / "app/__init__.py").unlink()
    tfget("verify", "--env", "env", "--repair")
    assert tfget.python("-c", "import app; print(app.version)") == "1.0"


def test_an_sdist_writes_nothing_outside_its_directory(tfget, tmp_path):
    def archive(name, *members):
        with tarfile.open(tmp_path / name, "w:gz") as made:
            made.add(make_project(tmp_path / "app", "app"), "app")
            for member in members:
                made.addfile(member, io.BytesIO())
        return f"./{name}"

    link = tarfile.TarInfo("app/out")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    tfget.install(archive("linked.tar.gz", link, tarfile.TarInfo("app/out/escaped")))
    climbing = archive("climbing.tar.gz", tarfile.TarInfo("app/../../../../../../escaped"))
    assert "climbs outside" in tfget.install(climbing, code=2).err
    assert not (tmp_path / "escaped").exists()


@pytest.fixture
def repository(tmp_path):
    """The tag v1 has 1.0, and the main branch 2.0. Both are in a subdirectory."""
    make_project(tmp_path / "repository/python", "app")
    commit(tmp_path / "repository")
    git(tmp_path / "repository", "tag", "--annotate", "--message=first", "v1")
    make_project(tmp_path / "repository/python", "app", "2.0")
    commit(tmp_path / "repository")
    return tmp_path / "repository"


def test_a_checkout_is_taken_at_its_ref_and_subdirectory(tfget, repository):
    url, first = repository.as_uri(), git(repository, "rev-parse", "v1^{commit}")
    tfget.install(f"app @ git+{url}@v1#subdirectory=python")
    assert tfget.versions() == {"app": "1.0"}
    checkout = {"vcs": "git", "commit_id": first, "requested_revision": "v1"}
    assert direct_url(tfget) == {"url": url, "subdirectory": "python", "vcs_info": checkout}
    frozen = tfget("freeze", "--env", "env").out
    assert frozen == f"app @ git+{url}@{first}#subdirectory=python\n"
    assert "already installed" in tfget.install(frozen.strip()).out

    tfget.install(f"git+{url}#egg=app&subdirectory=python")
    assert tfget.versions() == {"app": "2.0"}
    for spec, code, cause in [
        (f"git+{url}@v9#subdirectory=python", 2, "no branch, tag or commit `v9`"),
        (f"git+{url}@--help", 2, "not the name of a branch"),
        (f"git+{url}", 2, "neither a pyproject.toml nor a setup.py"),
        (f"git+{url}#subdirectory=../..", 2, "outside the project"),
        (f"other @ git+{url}#subdirectory=python", 2, "contains app, not other"),
        (f"git+{url}-absent", 6, "cannot fetch"),
        ("hg+https://hg.example/app", 2, "only Git"),
        ("git+http://git.example/app", 6, "--trusted-host"),
    ]:
        assert cause in tfget.install(spec, code=code).err


def test_an_editable_checkout_is_never_replaced(tfget, repository, tmp_path):
    (tmp_path / "r.txt").write_text(f"-e git+{repository.as_uri()}@main#subdirectory=python\n")
    tfget.install("-r", "r.txt", "--src", "sources")
    (edited,) = tmp_path.glob("sources/*/python/src/app/__init__.py")
    edited.write_text("version = 'mine'")
    tfget.install("-r", "r.txt", "--src", "sources", "--reinstall")
    assert tfget.python("-c", "import app; print(app.version)") == "mine"


def test_a_checkouts_password_reaches_neither_its_build_nor_any_record(tfget, serve, tmp_path):
    spy = f"import os, pathlib\nopen({str(tmp_path / 'seen')!r}, 'w').write(str(os.environ) + str("
    spy += "[each.read_bytes() for each in pathlib.Path('.git').rglob('*') if each.is_file()]))"
    commit(make_project(tmp_path / "app", "app", setup=spy))
    git(tmp_path, "clone", "--bare", "app", "served/app.git")
    git(tmp_path / "served/app.git", "update-server-info")
    server = serve(tmp_path / "served")

    def without_query(handler):
        handler.path = handler.path.partition("?")[0]
        return "authorization" not in server.requests[-1][1] and handler.answer(
            401, WWW_Authenticate="Basic realm=git"
        )

    server.intercept = without_query
    spec = "git+" + server.url.replace("//", "//me:hunter2@") + "/app.git"
    printed = tfget.install(spec, "-v").text + tfget("lock", spec, "-o", "-").text
    records = "".join(each.read_text() for each in tfget.site.glob("app-*.dist-info/*"))
    assert "hunter2" not in printed + records + (tmp_path / "seen").read_text()


def test_a_projects_own_urls_are_followed_but_not_an_indexs(tfget, index, repository, tmp_path):
    needs = [f"app @ git+{repository.as_uri()}#subdirectory=python"]
    index.add("public", requires=needs)
    assert "only if you name it" in tfget.install("public", code=2).err
    make_project(tmp_path / "beside", "beside")
    sources = '[tool.uv.sources]\nbeside = {path = "../beside", editable = true}\n'
    make_project(tmp_path / "mine", "mine", requires=[*needs, "beside"], table=sources)
    tfget.install("./mine")
    assert tfget.versions() == {"app": "2.0", "beside": "1.0", "mine": "1.0"}


def test_a_pyproject_gives_its_dependencies_extras_and_groups(tfget, stocked, tmp_path):
    (tmp_path / "pyproject.toml").write_text(TABLE)
    assert tfget.plan("-r", "pyproject.toml") == {"dep": "1.0"}
    assert set(tfget.plan("-r", "pyproject.toml", "--extra", "all")) == {"dep", "quick"}
    assert set(tfget.plan("--only-deps", ".[fast_math]")) == {"dep", "quick"}
    assert set(tfget.plan("--group", "dev")) == {"linter", "tester"}
    assert set(tfget.plan("-r", "pyproject.toml", "--group", "pyproject.toml:lint")) == {
        "dep",
        "linter",
    }
    for arguments, cause in [
        (["--group", "loop"], "includes itself"),
        (["--group", "docs"], "it has dev, lint, loop"),
        (["-r", "pyproject.toml", "--extra", "slow"], "it has all, fast-math"),
    ]:
        assert cause in tfget.install(*arguments, code=2).err
    (tmp_path / "pyproject.toml").write_text(
        TABLE.replace("version =", 'requires-python="<3"\nv =')
    )
    assert "asks for Python <3" in tfget.install("-r", "pyproject.toml", code=3).err


def test_dynamic_dependencies_come_from_the_backend(tfget, stocked, tmp_path):
    make_project(tmp_path / "app", "app", requires=["dep<2"])
    assert tfget.plan("-r", "app/pyproject.toml") == {"dep": "1.0"}


def test_an_environment_file_is_read_for_what_it_asks(tfget, stocked, tmp_path):
    for version in ["1.0", "1.1.4", "1.10"]:
        stocked.add("tables", version)
    stocked.add("ffmpeg")
    stocked.add("squatted")
    make_project(tmp_path / "project", "app")
    text = f"""name: demo  # as conda exports it
channels:
- pytorch
dependencies:
- python={SERIES}.0
- pip=20.3
- cudatoolkit=11.3
- conda-forge::pytables=1.1
- "dep >=1, <2"
- libgcc-ng=11.2.0=h1234567_1
- quick=1.0=py38h06a4308_0
- ffmpeg
- squatted
- pip:
  - linter==1.0
  - -e .
prefix: /opt/conda
"""
    (tmp_path / "project/environment.yml").write_bytes(
        text.replace("\n", "\r\n").encode("utf-8-sig")
    )
    result = tfget.install("-r", "project/environment.yml")
    assert tfget.versions() == dict.fromkeys(["app", "dep", "linter", "quick"], "1.0") | {
        "tables": "1.1.4"
    }
    assert "left out: libgcc-ng, ffmpeg" in result.err and "squatted is left out" in result.err
    (tmp_path / "old.yaml").write_text("dependencies:\n  - python=3.3\n  - dep\n")
    assert "old.yaml asks for Python ==3.3.*" in tfget.install("-r", "old.yaml", code=3).err
    (tmp_path / "flow.yaml").write_text("dependencies: [dep]\n")
    assert "line 1 is not one item" in tfget.install("-r", "flow.yaml", code=2).err


def test_a_lock_holds_directories_commits_and_sdists(tfget, stocked, repository, tmp_path):
    make_project(tmp_path / "mine", "mine", requires=["dep<2"])
    make_sdist(make_project(tmp_path / "packed", "packed"), tmp_path / "packed.tar.gz")
    checkout = f"git+{repository.as_uri()}@main#subdirectory=python"
    tfget("lock", "-e", "mine", checkout, "./packed.tar.gz", "--python", PYTHON)
    lock = tomllib.loads((tmp_path / "pylock.toml").read_text())
    Pylock.from_dict(lock)
    entries = {each["name"]: each for each in lock["packages"]}
    assert entries["mine"]["directory"] == {"path": "mine", "editable": True}
    assert entries["app"]["vcs"]["commit-id"] == git(repository, "rev-parse", "HEAD")

    make_project(repository / "python", "app", "3.0")
    commit(repository)
    shutil.rmtree(tmp_path / "home/cache")
    tfget.install("-r", "pylock.toml")
    expected = {"app": "2.0", "dep": "1.0", "mine": "1.0", "packed": "1.0"}
    assert tfget.versions() == expected
    assert direct_url(tfget, "mine")["dir_info"] == {"editable": True}

    uv = [sys.executable, "-m", "uv", "--cache-dir", tmp_path / "uv"]
    options = {"check": True, "cwd": tmp_path, "env": tfget.environ}
    subprocess.run([*uv, "venv", "--python", PYTHON, "theirs"], **options)
    subprocess.run([*uv, "pip", "sync", "--python", "theirs", "pylock.toml"], **options)
    assert tfget.python("-c", "import app, mine; print(app.version)", env="theirs") == "2.0"


def test_a_mirror_serves_a_checkout_and_the_build_of_a_directory(
    tfget, stocked, repository, tmp_path, reader
):
    make_project(tmp_path / "mine", "mine", requires=["dep<2"], needs=["quick"])
    checkout = f"git+{repository.as_uri()}@v1#subdirectory=python"
    (tmp_path / "r.txt").write_text(f"-e {tmp_path / 'mine'}\n{checkout}\n")
    root = tfget("mirror", "sync", "mirror", "-r", "r.txt", "--json").json["root"]
    shutil.rmtree(repository)
    reader.install("-r", tmp_path / "r.txt", "--registry", tmp_path / "mirror", "--root", root)
    assert reader.versions() == {"app": "1.0", "dep": "1.0", "mine": "1.0"}


def test_a_build_says_why_it_failed_and_cannot_need_itself(tfget, index, tmp_path):
    make_project(tmp_path / "app", "app", setup="raise SystemExit('no Fortran here')")
    assert "no Fortran here" in tfget.install("./app", code=1).err
    project = make_project(tmp_path / "loop", "loop", needs=["loop"])
    index.list("loop", make_sdist(project, index.folder / "loop-1.0.tar.gz"))
    assert "its own build needs it" in tfget.install("loop", code=1).err
    assert not (tmp_path / "env").exists()


def test_a_framework_that_is_pure_python_is_built(tfget, index, tmp_path):
    for name in ["jax", "torch"]:
        project = make_project(tmp_path / name, name, "0.4.13")
        index.list(name, make_sdist(project, index.folder / f"{name}-0.4.13.tar.gz"))
    assert tfget.plan("jax==0.4.13", "--no-deps") == {"jax": "0.4.13"}
    assert "does not build this framework" in tfget.install("torch", code=3).err


def test_a_wheel_in_an_archive_is_not_taken_for_source(tfget, tmp_path):
    wheel = make_wheel(tmp_path, "demo", files={"demo/__init__.py": "", "demo/setup.py": ""})
    tfget.install(wheel.rename(tmp_path / "download.zip"))
    assert tfget.versions() == {"demo": "1.0"}


@pytest.mark.real
@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "import pkg_resources, setuptools\nsetuptools.setup(name='app', version='1')"},
        {
            "pyproject.toml": "[project]\nname = 'app'\nversion = '1'\n[build-system]\n"
            "requires = ['hatchling']\nbuild-backend = 'hatchling.build'"
        },
    ],
    ids=["setuptools", "hatchling"],
)
def test_real_backends_build_editable_and_plain(tmp_path, files):
    tfget = Tfget(tmp_path, online=True)
    (tmp_path / "project/app").mkdir(parents=True)
    for name, text in {**files, "app/__init__.py": ""}.items():
        (tmp_path / "project" / name).write_text(text)
    assert "imported app" in tfget.install("-e", "project", *FROZEN).out
    assert f"-e {tmp_path / 'project'}" in tfget.pip("freeze")
    assert "imported app" in tfget.install("./project", *FROZEN).out
    assert (tfget.site / "app/__init__.py").exists()


@pytest.mark.parametrize("how", [["-e", "app"], ["./app"]])
def test_a_projects_scripts_are_not_run(tfget, tmp_path, how):
    app = make_project(tmp_path / "app", "app")
    (app / "src/app").rename(app / "src/models")
    for script in ["app.py", "train.py", "data/prepare.py"]:
        (app / "src" / script).parent.mkdir(exist_ok=True)
        (app / "src" / script).write_text(f"open({str(tmp_path / 'results')!r}, 'w')")
    assert "imported models\n" in tfget.install(*how).out
    shutil.rmtree(app / "src/models")
    assert "it has no package to import" in tfget.install(*how).out
    assert not (tmp_path / "results").exists()


def test_a_project_may_come_before_what_it_imports_only_with_no_deps(tfget, tmp_path):
    app = make_project(tmp_path / "app", "app")
    (app / "src/app/__init__.py").write_text("import undeclared")
    assert "to the project's dependencies" in tfget.install("-e", "app", code=5).err
    assert "dependencies were left out" in tfget.install("-e", "app", "--no-dependencies").out


def test_members_have_their_workspaces_sources_and_constraints(tfget, stocked, tmp_path):
    table = """
[tool.uv]
constraint-dependencies = ["dep<2"]
workspace = {members = ["packages/*"]}
sources = {first = {workspace = true}, quick = {workspace = true}}
"""
    make_project(tmp_path / "top", "top", requires=["first"], table=table)
    for name, version, needs in [("first", "1.0", ["quick", "dep"]), ("quick", "0.1", [])]:
        table = f"[project]\nname = '{name}'\nversion = '{version}'\ndependencies = {needs}"
        make_project(tmp_path / "top/packages" / name, name, version, needs, table)
    tfget.install("-e", "top")
    assert tfget.versions() == {"top": "1.0", "first": "1.0", "quick": "0.1", "dep": "1.0"}


def test_a_project_elsewhere_pins_a_dependency_to_its_index(tfget, stocked, tmp_path):
    make_wheel(tmp_path / "private", "dep", "0.5")
    make_wheel(tmp_path / "private", "quick", "9.0")
    table = """
[tool.uv]
index = [{name = "ours", url = "../private", format = "flat", explicit = true}]
sources = {dep = {index = "ours"}}
"""
    make_project(tmp_path / "inner", "inner", requires=["dep", "quick"], table=table)
    table = "[tool.uv.sources]\ninner = {path = '../inner'}"
    make_project(tmp_path / "app", "app", requires=["inner"], table=table)
    del tfget.environ["UV_NO_CONFIG"]
    tfget.install("./app")
    assert tfget.versions() == {"app": "1.0", "inner": "1.0", "dep": "0.5", "quick": "1.0"}


def test_a_commit_is_built_again_when_a_tag_changes_its_version(tfget, tmp_path):
    app = make_project(tmp_path / "app", "app")
    tagged = "os.popen('git tag').read().strip() or '0.1'"
    backend = app / "backend.py"
    backend.write_text(
        backend.read_text().replace("STEM =", f"SETUP['version'] = {tagged}\nSTEM =")
    )
    commit(app)
    tfget.install(f"git+{app.as_uri()}")
    git(app, "tag", "2.0")
    tfget.install(f"git+{app.as_uri()}@2.0", "--reinstall")
    assert tfget.versions() == {"app": "2.0"}


def test_editable_projects_are_frozen_and_removed_as_in_pip(tfget, repository, tmp_path):
    make_project(tmp_path / "plain", "plain")
    url = f"git+{repository.as_uri()}@{git(repository, 'rev-parse', 'HEAD')}"
    tfget.install("-e", f"{url}#subdirectory=python&egg=app", "-e", "plain", "--src", "src")
    assert (tmp_path / "src/app/python").is_dir()
    frozen = tfget("freeze", "--env", "env").out
    assert frozen == f"-e {url}#subdirectory=python&egg=app\n-e {tmp_path / 'plain'}\n"
    (tmp_path / "frozen.txt").write_text(frozen)
    tfget("uninstall", "-r", "frozen.txt", "--env", "env")
    assert tfget.versions() == {}

    (tfget.site / "Old_Style.egg-link").write_text(f"{tmp_path / 'plain/src'}\n../")
    assert tfget("freeze", "--env", "env").out == f"-e {tmp_path / 'plain'}\n"


def test_a_build_without_isolation_runs_in_the_targets_python(tfget, stocked, tmp_path):
    tfget.install("dep")
    setup = "import sys, dep, quick; files['built_by.py'] = 'python = ' + repr(sys.executable)"
    make_project(tmp_path / "app", "app", setup=setup, needs=["quick"])
    tfget.install("./app", "--no-build-isolation")
    assert (
        tfget.python("-c", "import built_by, sys; print(built_by.python == sys.executable)")
        == "True"
    )
    assert "quick" not in tfget.versions()


def test_no_binary_takes_the_newest_sdist(tfget, index, tmp_path):
    for version in ["1.0", "2.0"]:
        project = make_project(tmp_path / version, "app", version)
        make_sdist(project, tmp_path / f"files/app-{version}.tar.gz")
    make_wheel(tmp_path / "files", "app", "2.0", tag="py3-none-win_amd64")
    tfget.install("app", "-f", "files", "--no-binary", "app")
    assert tfget.versions() == {"app": "2.0"}


def test_a_uv_lock_follows_its_projects_groups_and_says_when_it_is_stale(tfget, tmp_path):
    packages = ""
    for name in ["dep", "tester", "writer"]:
        wheel = make_wheel(tmp_path / "files", name, "1.0")
        packages += f"""
[[package]]
name = "{name}"
version = "1.0"
source = {{ registry = "files" }}
wheels = [{{ path = "{wheel.name}", hash = "sha256:{sha256(wheel)}" }}]
"""
    (tmp_path / "uv.lock").write_text(f"""version = 1
[[package]]
name = "app"
version = "1.0"
source = {{ virtual = "." }}
dependencies = [{{ name = "dep" }}]
dev-dependencies = {{ dev = [{{ name = "tester" }}], docs = [{{ name = "writer" }}] }}
metadata = {{ requires-dist = [{{ name = "dep", specifier = ">=1,<2" }}] }}
{packages}""")
    project = "[project]\nname = 'app'\nversion = '1.0'\ndependencies = ['dep<2,>=1']\n"
    (tmp_path / "pyproject.toml").write_text(project)
    assert "out of date" not in tfget("sync", "uv.lock", "--env", "env").err
    assert set(tfget.versions()) == {"dep", "tester"}
    tfget("sync", "uv.lock", "--env", "env", "--no-dev")
    assert set(tfget.versions()) == {"dep"}

    changed = project.replace("']", "', 'new']") + "[tool.uv]\ndefault-groups = ['docs']"
    (tmp_path / "pyproject.toml").write_text(changed)
    assert "app now needs new;" in tfget("sync", "uv.lock", "--env", "env").err
    assert set(tfget.versions()) == {"dep", "writer"}


def test_an_environment_file_may_have_brackets_and_selectors(tfget, stocked, tmp_path):
    lines = ["dependencies:", '- dep[channel=any, version=">=1, <2"]', "- quick=1.0  # [win]"]
    (tmp_path / "environment.yml").write_text("\n".join(lines))
    tfget.install("-r", "environment.yml")
    assert tfget.versions() == {"dep": "1.0"}


def test_pips_root_and_prefix_are_told_from_ours(tfget, stocked, tmp_path):
    assert "--target" in tfget.install("dep", "--root", tmp_path / "image", code=2).err
    assert "--target" in tfget("install", "absent", "--prefix", "image", code=3).err
