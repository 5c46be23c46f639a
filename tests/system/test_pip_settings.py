"""pip's settings and requirements files mean what they mean to pip, and uv's indexes count."""

import base64
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from kit import PYTHON, Index, make_wheel
from sdists import add_sdist


@pytest.fixture
def app(index):
    index.add("app", requires=["dep"])
    index.add("dep", "1.0")
    index.add("dep", "2.0", uploaded="2022-06-01")
    index.add("dep", "3.0rc1", uploaded="2023-01-01")


@pytest.fixture
def conf(tfget, tmp_path):
    tfget.environ["PIP_CONFIG_FILE"] = str(tmp_path / "pip.conf")
    return tmp_path / "pip.conf"


@pytest.mark.parametrize(
    ("setting", "value", "dep"),
    [
        ("constraint", "c.txt", "1.0"),
        ("uploaded-prior-to", "2022-06-01T12:00:00Z", "1.0"),
        ("uploaded-prior-to", "2022-06-01T12:00:01Z", "2.0"),
        ("uploaded-prior-to", "P1D", "2.0"),
        ("no-deps", "yes", None),
        ("pre", "on", "3.0rc1"),
        ("all-releases", "dep", "3.0rc1"),
    ],
)
def test_a_limit_is_obeyed_from_a_variable_or_a_file(
    tfget, app, conf, tmp_path, setting, value, dep
):
    (tmp_path / "c.txt").write_text("dep==1.0\n")
    variable = "PIP_" + setting.upper().replace("-", "_")
    assert tfget.plan("app", env={variable: value}).get("dep") == dep
    conf.write_text(f"[install]\n{setting} = {value}\n")
    assert tfget.plan("app").get("dep") == dep


def test_limits_that_leave_nothing(tfget, index, app):
    add_sdist(index, "source")
    for spec, variable, value in [
        ("app", "PIP_REQUIRE_HASHES", "1"),
        ("source", "PIP_ONLY_BINARY", ":all:"),
        ("app", "PIP_NO_BINARY", "app"),
        ("dep==3.0rc1", "PIP_ONLY_FINAL", ":all:"),
    ]:
        assert f"obeying {variable}" in tfget.install(spec, env={variable: value}, code=3).err
    refusal = tfget.install("app", "--index-url", index.simple, env={"PIP_NO_INDEX": "y"}, code=3)
    assert "ignored because of PIP_NO_INDEX" in refusal.err


def test_a_date_is_local_and_the_index_must_give_dates(tfget, index, app):
    limit = {"PIP_UPLOADED_PRIOR_TO": "2022-06-01T10:00"}
    assert tfget.plan("dep", env={**limit, "TZ": "UTC0"}) == {"dep": "1.0"}
    assert tfget.plan("dep", env={**limit, "TZ": "EST5"}) == {"dep": "2.0"}
    (index.folder / "simple/dep/index.json").unlink()
    assert "gives no date" in tfget.install("dep", env=limit, code=2).err


def test_a_lock_is_held_to_a_constraint_and_has_its_hashes(tfget, app, tmp_path):
    tfget("lock", "app", "--python", PYTHON)
    (tmp_path / "c.txt").write_text("dep==1.0\n")
    tfget.install("-r", "pylock.toml", env={"PIP_CONSTRAINT": "c.txt"}, code=3)
    tfget.install("-r", "pylock.toml", env={"PIP_REQUIRE_HASHES": "1"})


def test_only_a_virtual_environment_may_be_required(tfget, app):
    required = {"env": {"PIP_REQUIRE_VIRTUALENV": "true"}}
    tfget.install("app", **required)
    refusal = tfget("uninstall", "no-such-package", "--python", PYTHON, code=2, **required)
    assert "PIP_REQUIRE_VIRTUALENV" in refusal.err


@pytest.mark.parametrize(
    "text",
    [
        "index-url = x\n",
        "[global]\nindex-url = x\nindex-url = y\n",
        "[global]\n[global]\n",
        "[download]\nhunter2\n",
        "[global]\nno-index = maybe\n",
        "[install]\ntimeout = soon\n",
        "[global]\nretries = 1.5\n",
        "[DEFAULT]\nretries = 2\n[global]\n; a note\ntimeout: 2.5\nunknown =\n\n  a\n[list]\nx = y",
    ],
)
def test_a_file_is_refused_exactly_if_pip_refuses_it(tfget, app, conf, text):
    conf.write_text(text)
    command = [sys.executable, "-m", "pip", "install", "--help"]
    is_taken = subprocess.run(command, env=tfget.environ, capture_output=True).returncode == 0
    result = tfget("resolve", "app", code=0 if is_taken else 2)
    assert is_taken or ("pip.conf" in result.err and "hunter2" not in result.err)


def test_a_files_index_sets_aside_the_extra_ones(tfget, index, app, serve, tmp_path):
    other = serve(tmp_path / "other", kind=Index)
    (tmp_path / "r.txt").write_text(f"--extra-index-url {other.simple}\n-i {index.simple}\napp\n")
    tfget.plan("-r", "r.txt", env={"PIP_EXTRA_INDEX_URL": other.simple})
    assert other.requests == []


@pytest.mark.parametrize(
    "text",
    [
        "dep==1.0 -f elsewhere",
        "dep<2 --no-binary=other",
        "--no-ind --find=~/wheels\ndep",
        "--no-index\n-f wheels/dep-1.0-py3-none-any.whl\ndep",
        "dep @ file:wheels/dep-1.0-py3-none-any.whl",
        "-r URL/lists/outer.txt",
    ],
)
def test_lines_that_pip_takes(tfget, index, app, tmp_path, text):
    make_wheel(tmp_path / "wheels", "dep")
    (index.folder / "lists").mkdir()
    (index.folder / "lists/outer.txt").write_text("dep\n-c inner.txt\n")
    (index.folder / "lists/inner.txt").write_text("dep<2\n")
    (tmp_path / "r.txt").write_text(text.replace("URL", index.url))
    assert tfget.plan("-r", "r.txt", env={"HOME": tmp_path}) == {"dep": "1.0"}


def test_a_constraints_url_is_fetched_only_if_it_is_needed(tfget, index, app, tmp_path):
    wheel = make_wheel(index.folder, "dep", "0.5")
    (tmp_path / "c.txt").write_text(
        f"dep @ {index.url}/{wheel.name}\nother @ {index.url}/other-1.0-py3-none-any.whl\n"
        "tree @ git+https://example.org/tree\n"
    )
    tfget.install("dep")
    tfget.install("app", "-c", "c.txt")
    assert tfget.versions() == {"app": "1.0", "dep": "0.5"}
    assert (tfget.site / "dep-0.5.dist-info/direct_url.json").exists()
    assert "c.txt:3" in tfget.install("tree", "-c", "c.txt", code=2).err


def test_a_build_is_held_to_the_limits_that_pip_puts_on_one(tfget, index, app, tmp_path):
    add_sdist(index, "first", build_requires=["dep"])
    add_sdist(index, "second", build_requires=["dep"])
    (tmp_path / "c.txt").write_text("dep<2\n")
    tfget.install("first", env={"PIP_BUILD_CONSTRAINT": "c.txt"})
    tfget.install("second", env={"PIP_UPLOADED_PRIOR_TO": "2021-01-01"})
    assert index.downloads() == ["dep-1.0-py3-none-any.whl"]


@pytest.mark.parametrize("series", ["2.7", "3.6"])
def test_an_old_python_builds_source(tfget, index, series):
    found = Path.home().glob(f".pyenv/versions/{series}*/bin/python")
    old = [*found, shutil.which(f"python{series}")][0]
    if not old:
        pytest.skip(f"there is no Python {series}")
    add_sdist(index, "demo", tag="py2.py3-none-any")
    assert "imported demo" in tfget("install", "demo", "--env", "env", "--python", old).out


@pytest.fixture
def corp(tfget, index, app, serve, tmp_path):
    """An index with a `dep` of its own, which uv's files may name."""
    del tfget.environ["UV_NO_CONFIG"]
    tfget.environ["XDG_CONFIG_HOME"] = tfget.environ["XDG_CONFIG_DIRS"] = str(tmp_path / "config")
    tfget.take_as_public(index)
    del tfget.environ["PIP_INDEX_URL"]
    server = serve(tmp_path / "corp", kind=Index)
    server.add("dep", "0.1")
    return server


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("uv.toml", "[[index]]\nurl = 'URL'"),
        ("config/uv/uv.toml", "[pip]\nextra-index-url = ['URL']"),
        ("pyproject.toml", "[[tool.uv.index]]\nurl = 'corp'\nformat = 'flat'"),
    ],
)
def test_uvs_files_name_indexes(tfget, corp, tmp_path, file, text):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(text.replace("URL", corp.simple))
    tfget.folder = tmp_path / "inner"
    tfget.folder.mkdir()
    assert tfget.plan("app") == {"app": "1.0", "dep": "0.1"}
    assert tfget.plan("app", env={"UV_NO_CONFIG": 1})["dep"] == "2.0"


def test_a_member_of_a_uv_workspace_has_its_roots_indexes(tfget, corp, tmp_path):
    root = f"[tool.uv.workspace]\nmembers = ['*']\n[[tool.uv.index]]\nurl = '{corp.simple}'\n"
    (tmp_path / "pyproject.toml").write_text(root)
    tfget.folder = tmp_path / "member"
    tfget.folder.mkdir()
    (tfget.folder / "pyproject.toml").write_text("[tool.uv]\npackage = false\n")
    assert tfget.plan("dep") == {"dep": "0.1"}


def test_uvs_explicit_index_serves_only_its_sources(tfget, corp, tmp_path):
    corp.add("app", "99.0")
    text = f"[[tool.uv.index]]\nname = 'corp'\nurl = '{corp.simple}'\nexplicit = true\n"
    for system, dep in [("linux", "0.1"), ("win32", "2.0")]:
        source = f"dep = [{{index = 'corp', marker = \"sys_platform == '{system}'\"}}]"
        (tmp_path / "pyproject.toml").write_text(f"{text}[tool.uv.sources]\n{source}\n")
        assert tfget.plan("app") == {"app": "1.0", "dep": dep}


def test_uvs_variables_give_a_default_and_a_login_that_no_build_sees(tfget, index, corp, tmp_path):
    login = "Basic " + base64.b64encode(b"me:hunter2").decode()
    corp.intercept = lambda asked: asked.headers["Authorization"] != login and asked.answer(401)
    tfget.environ["UV_DEFAULT_INDEX"] = f"my-corp={corp.simple}"
    assert "UV_DEFAULT_INDEX" in tfget.install("dep", code=6).err
    seen = tmp_path / "seen"
    corp.add("spy", files={"spy.py": f"import os; open({str(seen)!r}, 'w').write(str(os.environ))"})
    add_sdist(corp, "demo", build_requires=["spy"])
    secrets = {"UV_INDEX_MY_CORP_USERNAME": "me", "UV_INDEX_MY_CORP_PASSWORD": "hunter2"}
    tfget.install("demo", env=secrets)
    assert "hunter2" not in seen.read_text() and index.requests == []
