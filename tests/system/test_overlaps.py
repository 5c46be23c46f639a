"""Two packages that hold one path."""

import shlex
import subprocess

import pytest
from kit import PYTHON, make_wheel, snapshot

PKGUTIL = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n"
RESOURCES = """'''A namespace.'''
try:
    import pkg_resources
    pkg_resources.declare_namespace(__name__)
except ImportError:  # Not installed.
    import pkgutil
    __path__ = pkgutil.extend_path(__path__, __name__)
"""


def pair(folder, path, first, second, **more):
    return [
        make_wheel(folder, name, files={f"{name}.py": "", path.replace("NAME", name): text}, **more)
        for name, text in [("one", first), ("two", second)]
    ]


@pytest.mark.parametrize(
    "path", ["cv/__init__.py", "cv/data.bin", "common.py", "NAME-1.0.data/scripts/tool"]
)
@pytest.mark.many_cases
def test_a_conflict_is_refused_with_commands_that_work(tfget, tmp_path, path):
    one, two = pair(tmp_path, path, "x = 1", "x = 2")
    tfget.install(one)
    before = snapshot(tmp_path / "env")
    refusal = tfget.install(two, "--json", code=3).json
    assert "two 1.0 and one 1.0" in refusal["error"]["message"]
    assert refusal["error"]["details"][0].endswith(path.split("/")[-1])
    assert snapshot(tmp_path / "env") == before
    for command in refusal["suggestions"]:
        tfget(*shlex.split(command)[1:])
    tfget.install(two)
    assert tfget.versions() == {"two": "1.0"}


@pytest.mark.parametrize("asked", [["left", "right", "extra"], ["all"]])
def test_a_conflict_between_dependencies(tfget, index, tmp_path, asked):
    for name, dependency in [("left", "one"), ("right", "two")]:
        index.add(name, requires=[dependency])
        index.add(dependency, files={"lib/shared.so": dependency})
    index.add("all", requires=["left", "right"])
    index.add("extra")
    (tmp_path / "wanted.txt").write_text("\n".join(asked))
    suggestions = tfget.install("-r", "wanted.txt", "--json", code=3).json["suggestions"]
    assert not (tmp_path / "env").exists()
    installed = [
        tfget(*shlex.split(command)[1:], "--json").json["steps"] for command in suggestions
    ]
    assert {step["name"] for steps in installed for step in steps} >= set(asked)


@pytest.mark.parametrize("hider", ["one/__init__.py", "one.abi3.so"])
def test_a_module_that_would_hide_anothers(tfget, tmp_path, hider):
    one, two = (
        make_wheel(tmp_path, "one", files={"one.py": ""}),
        make_wheel(tmp_path, "two", files={hider: ""}),
    )
    assert "its own version of 1 module" in tfget.install(one, two, code=3).err


def test_a_shim_gives_way_to_the_project_that_it_stands_for(tfget, tmp_path):
    tfget.install(make_wheel(tmp_path, "runner", files={"runner.py": "", "lib.py": "shim = 1"}))
    tfget.install(make_wheel(tmp_path, "lib"))
    tfget("verify", "--env", "env")


def test_a_package_that_loads_the_module_it_hides(tfget, tmp_path):
    shim = """import importlib.util, sys
spec = importlib.util.spec_from_file_location("parts", __path__[0][:-5] + "parts.py")
sys.modules["parts"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["parts"])
"""
    tfget.install(make_wheel(tmp_path, "parts", files={"parts.py": "real = 1"}))
    tfget.install(make_wheel(tmp_path, "other", files={"parts/__init__.py": shim}))
    assert tfget.python("-c", "import parts; print(parts.real)") == "1"
    tfget("verify", "--env", "env")


@pytest.mark.parametrize(
    ("name", "more", "code"),
    [
        ("space-b", "try:\n    import space.agent\nexcept Exception:\n    pass\n", 0),
        ("stranger", "try:\n    import space.agent\nexcept Exception:\n    pass\n", 3),
        ("space-b", "try:\n    import space.agent\nexcept Exception:\n    leave()\n", 3),
        ("space-b", "VERSION = 2\n", 3),
    ],
)
def test_a_namespace_that_one_of_its_projects_adds_to(tfget, tmp_path, name, more, code):
    first = make_wheel(tmp_path, name, files={"space/__init__.py": PKGUTIL + more})
    second = make_wheel(tmp_path, "space-a", files={"space/__init__.py": PKGUTIL})
    tfget.install(first, "--no-smoke")
    tfget.install(second, "--no-smoke", code=code)
    tfget("verify", "--env", "env", "--no-smoke")


HARMLESS = [
    ("space/__init__.py", PKGUTIL, RESOURCES),
    ("space/__init__.py", "", "# Copyright\n"),
    ("tests/__init__.py", "import one", "import two"),
    ("docs/conf.py", "project = 1", "project = 2"),
    ("LICENSE", "MIT", "BSD"),
    ("NAME-1.0.data/data/README.md", "one", "two"),
    ("build_backend.py", "x = 1", "x = 2"),
    (
        "both.py",
        "from __future__ import annotations\nif __name__ == '__main__':\n    one()",
        '__version__ = "1"\nif __name__ == "__main__":\n  two()',
    ),
    ("same/module.py", "x = 1", "x = 1"),
]


@pytest.mark.parametrize(("path", "first", "second"), HARMLESS)
@pytest.mark.many_cases
def test_a_harmless_overlap(tfget, tmp_path, path, first, second):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    wheels = dict(zip(["one", "two"], pair(tmp_path, path, first, second), strict=True))
    target = tmp_path / "env/README.md" if "NAME" in path else tfget.site / path
    tfget.install(*wheels.values(), "--no-smoke")
    for gone, own in [("one", second), ("two", first), ("two", first)]:
        tfget("verify", "--env", "env", "--no-smoke")
        assert tfget("uninstall", gone, "--env", "env").err == ""
        assert target.read_text() == own
        tfget("verify", "--env", "env", "--no-smoke")
        assert tfget.install(wheels[gone], "--no-smoke", "--json").json["kept"] == []
    assert tfget("uninstall", "one", "two", "--env", "env", "--json").json["kept"] == []
    assert not target.exists() and not list(tfget.site.iterdir())


def test_a_harmless_overlap_that_pip_makes(tfget, tmp_path):
    def files(name, text):
        return {f"space/{name}.py": "", "space/__init__.py": text, "tests/a.py": name}

    tfget.install(
        make_wheel(tmp_path, "one", files=files("one", PKGUTIL), entry_points="run = one:main")
    )
    two = make_wheel(tmp_path, "two", files=files("two", ""), entry_points="run = two:main")
    tfget.pip("install", "--no-index", two)
    tfget("verify", "--env", "env")
    assert "verify --repair" in tfget("uninstall", "two", "--env", "env").err
    assert (tfget.site / "space/__init__.py").read_text() == PKGUTIL
    assert "repaired 1 file" in tfget("verify", "--env", "env", "--repair").out


def test_one_script_declared_twice(tfget, tmp_path):
    def wheel(name, version="1.0"):
        files = {f"{name}.py": f"def main():\n    print('{name}')\n"}
        return make_wheel(tmp_path, name, version, files, entry_points=f"tool = {name}:main")

    def runs():
        return subprocess.check_output([tmp_path / "env/bin/tool"], text=True).strip()

    tfget.install(wheel("one"))
    assert "it runs one's" in tfget.install(wheel("two")).out
    assert tfget.install(wheel("one", "2.0"), "--json").json["kept"] == []
    tfget("verify", "--env", "env")
    assert runs() == "one"
    tfget("uninstall", "one", "--env", "env")
    assert runs() == "two"
    tfget("verify", "--env", "env")


def test_code_stands_for_a_declaration_only_in_what_builds_on_it(tfget, index):
    index.add("core", files={"space/__init__.py": PKGUTIL + "ready = True\n"})
    index.add(
        "plugin", files={"space/__init__.py": PKGUTIL, "space/plugin.py": ""}, requires=["core"]
    )
    index.add("stranger", files={"space/__init__.py": PKGUTIL, "space/stranger.py": ""})
    tfget.install("plugin", "--no-deps")
    tfget.install("core")
    assert tfget.python("-c", "import space; print(space.ready)") == "True"
    tfget("verify", "--env", "env")
    tfget.install("stranger", code=3)
    tfget("uninstall", "core", "--env", "env")
    assert (tfget.site / "space/__init__.py").read_text() == PKGUTIL
