"""`verify` answers whether Python runs what was signed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from kit import PYTHON, Tfget, compile_library, extension_name, make_wheel

UV = Path(sys.executable).parent / "uv"
FILES = {
    "demo/__init__.py": "from .core import origin\n",
    "demo/core.py": "origin = 'signed'\nodd = (1e999 - 1e999, -0.0, 1 in {1, 'a'})\n",
    "single.py": "# coding: cp1252\n'A docstring.'\norigin = 'signed'\n",
    "space/inner/__init__.py": "origin = 'signed'\n",
}
OTHER = "origin = 'other!'\n"


def old_python(series):
    found = sorted(
        Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob(f"versions/{series}.*")
    )
    if not found:
        pytest.skip(f"pyenv has no Python {series}")
    return found[-1] / "bin/python"


@pytest.fixture
def signed(tfget, tmp_path):
    tfget.publish(make_wheel(tmp_path, "demo", files=FILES, tag="py2.py3-none-any"))


@pytest.fixture
def site(tfget, signed):
    tfget.install("demo")
    return tfget.site


def put(path, text=OTHER):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def run(tfget, *arguments, **variables):
    """With bytecode written, as users run it."""
    environ = {k: v for k, v in tfget.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    command = [tfget.folder / "env/bin/python", *map(str, arguments)]
    return subprocess.check_output(command, text=True, env=environ | variables, cwd="/").strip()


def faults(tfget, *names, **options):
    report = tfget("verify", *names, "--env", "env", "--json", code=4, **options).json
    assert not report["ok"] and not any(package["smoke"] for package in report["packages"])
    found = [*report["unowned"], *(d for package in report["packages"] for d in package["damaged"])]
    return [Path(each["path"]) for each in found]


@pytest.mark.parametrize("series", ["2.7", "3.6", "3.8", "3.13", None])
@pytest.mark.many_cases
def test_bytecode_is_held_against_its_source(tfget, signed, tmp_path, series):
    tfget("install", "demo", "--env", "env", "--python", old_python(series) if series else PYTHON)
    (core,) = tmp_path.glob("env/lib/*/site-packages/demo/core.py")
    for level in ([], ["-OO"], ["-O"]):
        run(tfget, *level, "-c", "import demo, single")
    tfget("verify", "--env", "env")

    honest, before = core.read_text(), core.stat()
    (bytecode,) = (path for path in core.parent.rglob("core*.pyc") if ".opt-" not in path.name)
    bytecode.unlink()
    for text in (honest.replace("signed", "other!"), honest):
        core.write_text(text)
        os.utime(core, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert run(tfget, "-c", "import demo; print(demo.origin)") == "other!"
    assert faults(tfget) == [bytecode]

    os.utime(core, (0, 0))
    tfget("verify", "--env", "env")
    os.utime(core, ns=(before.st_atime_ns, before.st_mtime_ns))
    tfget("verify", "--env", "env", "--repair")
    assert run(tfget, "-c", "import demo; print(demo.origin)") == "signed"


@pytest.mark.parametrize("mode", ["UNCHECKED_HASH", "CHECKED_HASH"])
def test_bytecode_by_hash(tfget, site, tmp_path, mode):
    bytecode = site / f"demo/__pycache__/core.{sys.implementation.cache_tag}.pyc"
    script = "from py_compile import *; import sys\n"
    script += f"compile(*sys.argv[1:], invalidation_mode=PycInvalidationMode.{mode})"
    run(tfget, "-c", script, site / "demo/core.py", bytecode)
    tfget("verify", "--env", "env")
    header = bytecode.read_bytes()[:16]
    run(tfget, "-c", script, put(tmp_path / "other.py"), bytecode)
    for body in (bytecode.read_bytes()[16:], b"\xff not marshalled"):
        bytecode.write_bytes(header + body)
        assert faults(tfget) == [bytecode]


def test_bytecode_under_a_prefix(tfget, site, tmp_path):
    prefix = {"PYTHONPYCACHEPREFIX": str(tmp_path / "bytecode")}
    run(tfget, "-c", "import single", **prefix)
    (bytecode,) = tmp_path.glob("bytecode/**/single.*")
    bytecode.write_bytes(bytecode.read_bytes().replace(b"signed", b"other!"))
    tfget("verify", "--env", "env")
    assert faults(tfget, env=prefix) == [bytecode]


def test_bytecode_that_came_in_the_wheel_may_be_written_anew(tfget, tmp_path):
    stale = f"demo/__pycache__/core.{sys.implementation.cache_tag}.pyc"
    tfget.install(make_wheel(tmp_path, "demo", files={**FILES, stale: "stale"}))
    run(tfget, "-c", "import demo")
    assert (tfget.site / stale).read_bytes() != b"stale"
    tfget("verify", "--env", "env")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("zz.pth", "/tmp\nimport os; CODE"),
        ("zz.pth", "# note\rimport\tos; CODE"),
        ("easy-install.pth", "import os; CODE"),
        ("_virtualenv.pth", "import _virtualenv; CODE"),
        ("distutils-precedence.pth", "import os; CODE"),
        ("sitecustomize.py", "CODE"),
        ("sitecustomize/__init__.py", "CODE"),
        ("usercustomize.py", "CODE"),
    ],
)
@pytest.mark.many_cases
def test_code_that_runs_at_every_start_is_named_and_not_run(tfget, site, tmp_path, name, text):
    path = put(site / name, text.replace("CODE", f"open({str(tmp_path / 'ran')!r}, 'w')"))
    assert faults(tfget) == faults(tfget, "demo") == [path]
    for command in (["list"], ["doctor", "--no-smoke"]):
        tfget(*command, "--env", "env")
    assert not (tmp_path / "ran").exists()


def test_a_path_file_that_leads_to_sitecustomize(tfget, site, tmp_path):
    put(site / "mine.pth", f"# my code\n{tmp_path / 'mine'}\n")
    put(tmp_path / "mine/demo.py")
    put(site / "sitecustomize.py", "# nothing yet\n")
    tfget("verify", "--env", "env")
    path = put(tmp_path / "mine/usercustomize.py")
    assert faults(tfget) == [path]


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("demo/core/__init__.py", "demo.core"),
        ("single/__init__.py", "single"),
        ("space.py", "space"),
        ("space/__init__.py", "space"),
    ],
)
@pytest.mark.many_cases
def test_a_file_or_folder_that_shadows_a_module(tfget, site, name, module):
    path = put(site / name)
    assert run(tfget, "-c", f"import {module}; print({module}.origin)") == "other!"
    assert faults(tfget) == [path]
    tfget("verify", "--env", "env", "--repair", code=4)
    assert path.exists()


@pytest.mark.parametrize("name", [extension_name("core"), "core.abi3.so", "core.so", "__init__.so"])
@pytest.mark.many_cases
def test_an_extension_that_shadows_a_module(tfget, site, tmp_path, name):
    shutil.copy(compile_library(tmp_path / "c", "int x;"), site / "demo" / name)
    assert faults(tfget) == [site / "demo" / name]


def test_shadows_from_other_folders_of_the_search_path(tfget, site, tmp_path):
    for name in ("demo.py", "space/inner.py"):
        path = put(tmp_path / name.replace("/", "-") / name)
        assert faults(tfget, env={"PYTHONPATH": tmp_path / name.replace("/", "-")}) == [path]
    put(site / "mine.pth", str(tmp_path / "later"))
    path = put(tmp_path / "later/space/__init__.py", "")
    assert faults(tfget) == [path]


def test_files_that_hide_nothing(tfget, site):
    names = ["demo.py", "demo/mine.py", "demo/core/data.txt", "demo/core.pyc", "other.py"]
    for name in [*names, "demo/core.cpython-27-x86_64-linux-gnu.so", "space/other/__init__.py"]:
        put(site / name)
    put(site / "space/__init__.py", "")
    assert (
        run(tfget, "-c", "import demo, space.inner as i; print(demo.origin, i.origin)")
        == "signed signed"
    )
    assert "all is well" in tfget("verify", "--env", "env").out


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("demo/core.py", "overwritten by thief 1.0"),
        ("demo/core/__init__.py", "belongs to thief 1.0"),
    ],
)
@pytest.mark.slow
def test_code_that_pip_put_in_a_packages_place(tfget, site, tmp_path, path, problem):
    tfget.pip(
        "install",
        "--no-index",
        make_wheel(tmp_path, "thief", files={path: OTHER}),
    )
    assert faults(tfget) == [site / path]
    assert problem in tfget("verify", "--env", "env", "--repair", code=4).out
    tfget("uninstall", "thief", "--env", "env")
    tfget("verify", "--env", "env", "--repair")


@pytest.mark.parametrize("name", ["sitecustomize.py", "single.py", "demo/__init__.py"])
def test_code_on_the_python_path(tfget, site, tmp_path, name):
    path = put(tmp_path / "extra" / name)
    assert faults(tfget, env={"PYTHONPATH": tmp_path / "extra"}) == [path]
    archive = Path(shutil.make_archive(tmp_path / "extra", "zip", tmp_path / "extra"))
    assert faults(tfget, env={"PYTHONPATH": archive}) == [archive]


def test_a_module_beside_the_scripts_hides_the_standard_library(tfget, site, tmp_path):
    put(tmp_path / "env/bin/train.py")
    tfget("verify", "--env", "env")
    path = put(tmp_path / "env/bin/argparse.py")
    assert faults(tfget) == [path]


def test_what_another_tools_path_file_starts_is_checked(tfget, site, tmp_path):
    tfget.pip(
        "install", make_wheel(tmp_path, "hook", files={"a.pth": "import hook", "hook.py": ""})
    )
    tfget("verify", "--env", "env")
    path = put(site / "hook.py")
    assert faults(tfget) == [path]


def test_a_module_that_no_package_owns_is_named(tfget, site):
    assert "warning" not in tfget("verify", "--env", "env").err
    path = put(site / "simplejson.py")
    assert f"{path} was not checked" in tfget("verify", "--env", "env").err


def test_an_environment_whose_python_is_gone(tfget, site, tmp_path):
    for path in tmp_path.glob("env/bin/python*"):
        path.unlink()
        path.symlink_to(tmp_path / "gone/python")
    assert "was made from is gone" in tfget("verify", "--env", "env", code=2).err


@pytest.mark.real
@pytest.mark.parametrize(
    ("release", "series"), [("20.21.1", "2.7"), ("16.7.12", "2.7"), ("16.7.12", "3.7")]
)
def test_environments_of_old_virtualenvs(tfget, signed, tmp_path, release, series):
    python, maker = old_python(series), tmp_path / "maker"
    pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--target", maker]
    subprocess.run([*pip, f"virtualenv=={release}"], check=True, capture_output=True)
    make = [PYTHON, "-m", "virtualenv", "--no-download", "--python", python, tmp_path / "env"]
    environ = tfget.environ | {"PYTHONPATH": str(maker), "XDG_DATA_HOME": str(tmp_path)}
    subprocess.run(make, check=True, capture_output=True, env=environ)
    Tfget(tmp_path, online=True)("install", "demo", "docopt==0.6.2", "--env", "env")
    assert run(tfget, "-c", "import docopt, single; print(single.origin)") == "signed"
    tfget("verify", "--env", "env")


def test_a_named_package_is_held_to_what_it_imports(tfget, site, tmp_path):
    tfget.publish(make_wheel(tmp_path, "app", files={"app.py": "import demo"}, requires=["demo"]))
    tfget.install("app", make_wheel(tmp_path, "apart"))
    put(site / "apart/__init__.py")
    assert len(tfget("verify", "app", "--env", "env", "--json").json["packages"]) == 1
    path = put(site / "demo/core.py")
    assert faults(tfget, "app") == [path]


def test_a_replaced_interpreter_is_not_run(tfget, site, tmp_path):
    launcher = tmp_path / "env/bin/python"
    launcher.unlink()
    put(launcher, f'#!/bin/sh\ntouch {tmp_path}/ran\nexec {PYTHON} "$@"\n').chmod(0o755)
    assert faults(tfget) == [launcher]
    assert not (tmp_path / "ran").exists()


def test_the_environments_pip_is_not_asked_for_the_index(tfget, index, tmp_path):
    index.add("demo")
    tfget.install("demo")
    put(tfget.site / "pip/__init__.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    del tfget.environ["PIP_INDEX_URL"]
    # The default index is then asked of a Python, and a dead proxy keeps the request on loopback.
    variables = {"PATH": tmp_path / "env/bin", "PIP_PROXY": "http://127.0.0.1:9", "PIP_RETRIES": 0}
    tfget("verify", "--env", "env", "--no-smoke", env=variables)
    assert not (tmp_path / "ran").exists()


def test_what_was_not_checked_is_named(tfget, site, tmp_path):
    tfget.pip("install", "--no-index", make_wheel(tmp_path, "demo", "2.0"))
    assert "demo 2.0" in tfget("verify", "--env", "env").out.split("not checked")[1]
    unchecked = tfget("verify", "--env", "env", "--json").json["unchecked"]
    assert {"name": "demo", "version": "2.0"} in unchecked


@pytest.mark.parametrize("series", ["3.8", None])
@pytest.mark.parametrize("maker", ["venv", "venv --copies", "uv", "virtualenv"])
@pytest.mark.many_cases
def test_environments_of_other_makers_pass(tfget, signed, tmp_path, maker, series):
    python = old_python(series) if series else PYTHON
    command = {
        "uv": [UV, "venv", "--python", python],
        "virtualenv": [
            sys.executable,
            "-m",
            "virtualenv",
            "--no-periodic-update",
            "--python",
            python,
        ],
    }.get(maker, [python, "-m", *maker.split(), "--without-pip"])
    environ = tfget.environ | {"XDG_CACHE_HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    subprocess.run([*command, tmp_path / "env"], check=True, capture_output=True, env=environ)
    tfget("install", "demo", "--env", "env")
    checkout = put(tmp_path / "checkout/mine.py").parent
    hook = {"__editable__.mine.pth": f"import sys; sys.path.append({str(checkout)!r})"}
    editable = [
        UV,
        "pip",
        "install",
        "--python",
        tmp_path / "env",
        make_wheel(tmp_path, "mine", files=hook),
    ]
    subprocess.run(editable, check=True, capture_output=True, env=environ)
    run(tfget, "-c", "import demo, mine")
    assert "all is well" in tfget("verify", "--env", "env").out

    hooks = list(tmp_path.glob("env/lib/*/site-packages/_virtualenv.py"))
    assert hooks or maker != "virtualenv"
    for path in hooks:
        path.write_text(path.read_text() + OTHER)
        assert faults(tfget) == [path]


@pytest.mark.parametrize("gone", ["demo/core.py", "demo", "demo-1.0.dist-info/RECORD"])
@pytest.mark.many_cases
def test_install_brings_back_a_package_whose_files_are_gone(tfget, site, tmp_path, gone):
    tfget.publish(make_wheel(tmp_path, "app", requires=["demo"]))
    tfget.install("app")
    subprocess.run(["rm", "-r", site / gone], check=True)
    for options in (["--dry-run"], []):
        steps = tfget.install("app", "--json", *options).json["steps"]
        assert {step["name"]: step["action"] for step in steps} == {
            "app": "keep",
            "demo": "replace",
        }
    tfget("verify", "--env", "env")


def test_install_tests_again_what_has_been_edited(tfget, site):
    assert tfget.install("demo", "--json").json["smoke"] == []
    put(site / "demo/core.py", "1 / 0")
    assert "ZeroDivisionError" in tfget.install("demo", code=5).err
