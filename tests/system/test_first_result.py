"""What saves time: bytecode, shared smoke tests, files written once, and bytes not fetched."""

import os
import random
import shutil
import sys

import pytest
from kit import PYTHON, make_wheel, noisy_wheel, sha256, snapshot

TAG = sys.implementation.cache_tag
MODULES = {
    "app/__init__.py": "from . import used\n",
    "app/used.py": "value = 1\n",
    "app/unused.py": "",
    "app/invalid.py": "print 'old'\n",
}


def compiled(folder):
    return {path.name.partition(".")[0] for path in folder.glob("app/__pycache__/*")}


def test_what_a_test_compiles_is_kept_cached_and_verified(tfget, index, tmp_path):
    index.add("app", files=MODULES)
    tfget.install("app")
    assert compiled(tfget.site) == {"__init__", "used"}

    shutil.rmtree(tmp_path / "env")
    tfget.install("app", "--no-smoke")
    assert compiled(tfget.site) == {"__init__", "used"}
    spy = "import importlib.machinery as m; m.SourceFileLoader.source_to_code = None; "
    assert tfget.python("-c", spy + "import app; print(app.used.value)") == "1"
    tfget("verify", "--env", "env")

    bytecode = tfget.site / f"app/__pycache__/used.{TAG}.pyc"
    other = (tfget.site / f"app/__pycache__/__init__.{TAG}.pyc").read_bytes()
    bytecode.write_bytes(bytecode.read_bytes()[:16] + other[16:])
    assert "does not compile to it" in tfget("verify", "--env", "env", code=4).out
    (tfget.site / "app/used.py").write_text("value = 2\n")
    assert tfget.python("-c", "import app; print(app.used.value)") == "2"
    tfget("uninstall", "app", "--env", "env")
    assert not (tfget.site / "app").exists()


def test_all_or_none_is_compiled_on_request(tfget, index):
    index.add("app", files=MODULES)
    tfget.install("app", "--compile")
    assert compiled(tfget.site) == {"__init__", "used", "unused"}
    tfget.install("app", "--no-compile", "--reinstall")
    assert compiled(tfget.site) == set()


def test_damaged_bytecode_in_the_cache_is_not_installed(tfget, index, tmp_path):
    index.add("app", files=MODULES)
    tfget.install("app")
    (bundle,) = tmp_path.glob("home/cache/v1/bytecode/*")
    bundle.write_bytes(bundle.read_bytes().replace(b"value", b"other"))
    tfget.install("app", "--reinstall", "--no-smoke")
    assert compiled(tfget.site) == set()


def test_a_rollback_leaves_no_bytecode_and_the_next_build_gets_all_its_files(
    tfget, index, tmp_path
):
    index.add("old")
    tfget.install("old", "--no-compile")
    before = snapshot(tmp_path / "env")
    index.add("dep")
    failing = {"app/__init__.py": "import dep, old; raise SystemExit(1)"}
    index.add("app", "2.0", files=failing, requires=["dep", "old"])
    tfget.install("app", code=5)
    assert snapshot(tmp_path / "env") == before
    index.add("app", "1.0", files={"app/__init__.py": "import dep"}, requires=["dep"])
    tfget.install("app")
    assert tfget.versions() == {"app": "1.0", "dep": "1.0", "old": "1.0"}
    tfget("verify", "--env", "env")


def noting(tmp_path, name, more=""):
    """A module that notes the process that imports it."""
    note = f"import os; open({str(tmp_path / name)!r}, 'a').write(str(os.getpid()) + ' ')\n"
    return {f"{name}/__init__.py": note + more}


def test_a_frozen_list_shares_processes_and_each_line_is_still_tested(tfget, index, tmp_path):
    index.add("app", files=noting(tmp_path, "app"), requires=["first", "second"])
    for name in ["first", "second", "apart"]:
        index.add(name, files=noting(tmp_path, name))
    tests = tfget.install("app", "first", "second", "apart", "--json").json["smoke"]
    assert [test["summary"] for test in tests] == [
        f"imported {name}" for name in ["apart", "app", "first", "second"]
    ]
    pids = {name: (tmp_path / name).read_text() for name in ["app", "first", "second", "apart"]}
    assert pids["app"] == pids["first"] == pids["second"] != pids["apart"]


@pytest.mark.parametrize("ending", ["raise ValueError", "os.abort()", "os._exit(0)"])
def test_only_a_process_of_its_own_fails_a_dependency(tfget, index, tmp_path, ending):
    index.add("app", requires=["shy", "later"])
    index.add("later")
    shy = f"import sys\nif 'app' in sys.modules: {ending}"
    index.add("shy", files=noting(tmp_path, "shy", shy))
    tests = tfget.install("app", "shy", "later", "--json").json["smoke"]
    assert [test["status"] for test in tests] == ["passed"] * 3
    index.add("shy", "2.0", files=noting(tmp_path, "shy", ending))
    assert "shy 2.0 failed" in tfget.install("app", "shy==2.0", "later", code=5).err


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="this machine has one core")
def test_unrelated_packages_are_tested_side_by_side(tfget, index, tmp_path):
    for name, other in [("left", "right"), ("right", "left")]:
        wait = f"import time\nwhile not os.path.exists({str(tmp_path / other)!r}): time.sleep(0.01)"
        index.add(name, files=noting(tmp_path, name, wait))
    tfget.install("left", "right", env={"TFGET_SMOKE_TIMEOUT": 60})


def test_the_cache_keeps_the_wheel_and_checks_it(tfget, index, tmp_path):
    wheel = index.list("app", noisy_wheel(index.folder, "app", 2))
    tfget.install("app", "--link-mode", "copy")
    cached = tmp_path / "home/cache/v1"
    assert not list(cached.glob("unpacked/*")) and not (tmp_path / "env/.tfget").exists()
    kept = cached / "archives" / sha256(wheel) / "wheel"
    assert sha256(kept) == sha256(wheel)
    tfget.install("app", "--link-mode", "copy", "--reinstall")
    assert "app 1.0" in [each["title"] for each in tfget("cache", "info", "--json").json["builds"]]
    assert index.downloads() == [wheel.name]

    kept.write_bytes(bytes(kept.stat().st_size))
    tfget.install("app", "--link-mode", "copy", "--reinstall")
    assert index.downloads() == [wheel.name] * 2
    tfget.install("app", "--link-mode", "hardlink", "--reinstall")
    assert (tfget.site / "app/noise").stat().st_nlink > 1 and len(index.downloads()) == 2
    tfget("verify", "--env", "env")


def test_a_page_without_hashes_is_downloaded_from_once(tfget, index):
    def list_plainly(text):
        wheel = make_wheel(index.folder, "app", files={"app.py": f"text = {text!r}"})
        index.list("app", wheel, hashes={"sha256": ""})
        (index.folder / "simple/app/index.json").unlink()
        (index.folder / "simple/app/index.html").write_text(f'<a href="../../{wheel.name}">app</a>')

        def with_tag(request):
            if request.command == "HEAD":
                return request.answer(200, length=wheel.stat().st_size, ETag=text)
            fetched.append(request.path.endswith(".whl") and "Range" not in request.headers)
            return False

        index.intercept = with_tag

    fetched = []
    for text, downloads in [("first", 1), ("first", 1), ("again", 2)]:
        list_plainly(text)
        tfget.install("app", "--reinstall")
        assert (tfget.python("-c", "import app; print(app.text)"), sum(fetched)) == (
            text,
            downloads,
        )


@pytest.mark.parametrize("mode", ["copy", "hardlink"])
def test_a_second_build_fetches_only_the_chunks_that_the_cache_lacks(tfget, serve, tmp_path, mode):
    shared = random.Random(1).randbytes(24 * 2**20).translate(bytes(range(16)) * 16)
    for version in ["1.0", "2.0"]:
        files = {"app/__init__.py": f"version = {version!r}", "app/library": shared}
        wheel = make_wheel(tmp_path, "app", version, files | {"app/zeros": bytes(2**16)})
        published = tfget("publish", wheel, "--registry", "registry", "--json").json
    server = serve(tmp_path / "registry")
    request = ["--registry", server.url, "--root", published["root"], "--link-mode", mode]
    tfget.install("app==1.0", *request)
    server.requests.clear()
    tfget("install", "app==2.0", *request, "--env", "second", "--python", PYTHON)
    spans = [
        headers["range"][6:].split("-") for _, headers in server.requests if "range" in headers
    ]
    assert 0 < sum(int(last) - int(first) for first, last in spans) < published["size"] / 10
    tfget("verify", "--env", "second", *request[:4])
