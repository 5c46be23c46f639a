"""Projects that install the same files. The wheels are stand-ins, with the real ones' names."""

import shlex
import subprocess
import sys

import pytest
from kit import NATIVE_TAG, PYTHON, compile_library, make_wheel

PLAIN, HEADLESS = "opencv-python", "opencv-python-headless"
CONTRIB, CONTRIB_HEADLESS = "opencv-contrib-python", "opencv-contrib-python-headless"
GPU = {"driver": "580.65.06", "gpus": [{"name": "T4", "cc": "7.5"}]}


def files_of(name, module):
    return {f"{module}/__init__.py": f"name = {name!r}\n", f"{module}/{name}.txt": ""}


@pytest.fixture
def opencv(index):
    """Each of the four, and a package `uses-NAME` that needs it."""
    for name in [PLAIN, HEADLESS, CONTRIB, CONTRIB_HEADLESS]:
        for version in ["4.8", "4.10"]:
            index.add(name, version, files=files_of(name, "cv2"))
        index.add(f"uses-{name}", requires=[name])
    index.add("deep", requires=["deeper"])
    index.add("deeper", requires=[CONTRIB])
    return index


@pytest.fixture
def stubs(index):
    for version in ["2.15", "2.16"]:
        needs = [f"tensorflow-intel=={version}"]
        index.add("tensorflow", version, files={}, requires=needs)
        index.add("tensorflow-intel", version, files=files_of("tensorflow-intel", "tensorflow"))
    index.add("tensorflow", "2.19", files=files_of("tensorflow", "tensorflow"))
    return index


def held(tfget):
    return {
        name: version
        for name, version in tfget.versions().items()
        if name.startswith(("opencv", "cupy", "tensorflow"))
    }


def planned(tfget, *arguments):
    return {step["name"] for step in tfget.install(*arguments, "--dry-run", "--json").json["steps"]}


def follow_suggestion(tfget, *arguments):
    refused = tfget.install(*arguments, "--json", code=3).json
    tfget(*shlex.split(refused["suggestions"][0])[1:])
    return refused["error"]["message"]


@pytest.mark.parametrize(
    ("specs", "fullest"),
    [
        ([PLAIN, HEADLESS], PLAIN),
        ([HEADLESS, CONTRIB_HEADLESS], CONTRIB_HEADLESS),
        ([PLAIN, CONTRIB_HEADLESS, CONTRIB], CONTRIB),
        ([HEADLESS, f"uses-{PLAIN}"], PLAIN),
        ([f"uses-{HEADLESS}", "deep"], CONTRIB),
        ([f"{PLAIN}==4.8", f"uses-{CONTRIB_HEADLESS}", "deep"], CONTRIB),
    ],
)
def test_the_fullest_is_planned_in_any_order(tfget, opencv, specs, fullest):
    for order in [specs, specs[::-1]]:
        assert {name for name in planned(tfget, *order) if name.startswith("opencv")} == {fullest}


def test_the_gpu_build_is_not_dropped_for_the_plain_one(tfget, index, tmp_path):
    driver = compile_library(tmp_path / "d", "int cuInit;", "-Wl,-soname,libcuda.so.1")
    uses = compile_library(tmp_path / "u", "extern int cuInit; int f(){return cuInit;}", driver)
    files = files_of("onnxruntime", "onnxruntime")
    index.add("onnxruntime", files=files)
    files = {**files, "onnxruntime/_cuda.so": uses.read_bytes()}
    index.add("onnxruntime-gpu", files=files, tag=NATIVE_TAG)
    index.add("app", requires=["onnxruntime"])
    index.add("gpu-app", requires=["onnxruntime-gpu"])
    host = ["--host", tfget.host("host.json", **GPU), "--no-smoke"]
    assert planned(tfget, "onnxruntime==1.0", "onnxruntime-gpu==1.0", *host) == {"onnxruntime-gpu"}
    assert planned(tfget, "onnxruntime", "gpu-app", *host, "--device", "cpu") == {
        "onnxruntime",
        "gpu-app",
    }
    tfget.install("app", *host)
    tfget.install("gpu-app", *host)
    tfget.install("app", "onnxruntime", "--upgrade", *host)
    assert set(tfget.versions()) == {"app", "gpu-app", "onnxruntime-gpu"}


@pytest.mark.slow
def test_a_fuller_one_replaces_and_is_not_replaced(tfget, opencv):
    tfget.install(f"uses-{HEADLESS}")
    assert f"replacing {HEADLESS}" in tfget.install(f"{CONTRIB}==4.8").out
    assert {path.name for path in (tfget.site / "cv2").glob("*.txt")} == {f"{CONTRIB}.txt"}
    tfget.install(f"uses-{PLAIN}")
    assert f"satisfies the requirement for {PLAIN}" in tfget.install(PLAIN).out
    assert held(tfget) == {CONTRIB: "4.8"}
    opencv.add("newer", requires=[f"{HEADLESS}>=4.10"])
    tfget.install("newer")
    assert held(tfget) == {CONTRIB: "4.10"}
    for command in ["verify", "doctor"]:
        assert "dependency" not in tfget(command, "--env", "env").text

    assert CONTRIB in tfget("uninstall", PLAIN, "--env", "env", code=2).err
    assert f"uses-{PLAIN} 1.0 needs {PLAIN}" in tfget("uninstall", CONTRIB, "--env", "env").err


def test_asking_for_headless_drops_the_gui_unless_it_is_needed(tfget, opencv):
    tfget.install(PLAIN)
    tfget.install(HEADLESS)
    assert held(tfget) == {HEADLESS: "4.10"}
    tfget.install(f"uses-{PLAIN}")
    tfget.install(HEADLESS)
    assert held(tfget) == {PLAIN: "4.10"}


def test_those_that_do_not_cover_each_other_are_refused_with_a_way_out(tfget, opencv):
    message = follow_suggestion(tfget, f"uses-{PLAIN}", f"uses-{CONTRIB_HEADLESS}")
    assert f"{PLAIN} and {CONTRIB_HEADLESS}" in message
    assert held(tfget) == {CONTRIB: "4.10"}


def test_an_installed_one_is_not_traded_for_one_that_lacks_something(tfget, opencv):
    tfget.install(CONTRIB_HEADLESS)
    follow_suggestion(tfget, f"uses-{PLAIN}")
    assert held(tfget) == {CONTRIB: "4.10"}


def test_pins_that_differ_are_refused_with_a_way_out(tfget, opencv, tmp_path):
    (tmp_path / "frozen.txt").write_text(f"{PLAIN}==4.8\n{HEADLESS}==4.10\ndeeper\n")
    follow_suggestion(tfget, "-r", "frozen.txt")
    assert held(tfget) == {CONTRIB: "4.8"}


def test_a_constraint_on_a_sibling_that_nothing_needs_is_no_conflict(tfget, opencv, tmp_path):
    (tmp_path / "limits.txt").write_text(f"{PLAIN}==4.8\n{HEADLESS}==4.10\n")
    tfget.install(PLAIN, "-c", "limits.txt")
    assert held(tfget) == {PLAIN: "4.8"}


def test_cupy_is_for_one_cuda(tfget, index):
    for name in ["cupy-cuda11x", "cupy-cuda12x"]:
        files = files_of(name, "cupy")
        index.add(name, files=files)
        index.add(f"uses-{name}", requires=[name])
    index.add("uses-any", requires=["cupy"])
    loosely = ["--no-smoke", "--device", "cpu"]
    follow_suggestion(tfget, "cupy-cuda11x", "cupy-cuda12x", *loosely)
    tfget.install("uses-any", "cupy-cuda12x", *loosely)
    assert set(held(tfget)) == {"cupy-cuda12x"}
    tfget.install("uses-cupy-cuda12x", *loosely)
    follow_suggestion(tfget, "uses-cupy-cuda11x", *loosely)
    assert set(held(tfget)) == {"cupy-cuda11x"}
    doctor = tfget("doctor", "--env", "env", "--no-smoke").out
    assert "needs cupy-cuda12x, and cupy-cuda11x 1.0, which cannot replace it" in doctor


def test_a_stub_keeps_its_dependency(tfget, stubs):
    tfget.install("tensorflow==2.15", "--no-smoke")
    assert held(tfget) == {"tensorflow": "2.15", "tensorflow-intel": "2.15"}
    assert "dependency" not in tfget("doctor", "--env", "env", "--no-smoke").out
    tfget.install("tensorflow-intel==2.16", "tensorflow==2.16", "--no-smoke")
    assert held(tfget) == {"tensorflow": "2.16", "tensorflow-intel": "2.16"}
    tfget.install("tensorflow==2.19", "--no-smoke")
    assert held(tfget) == {"tensorflow": "2.19"}
    stubs.add("app", requires=["tensorflow-intel"])
    tfget.install("app", "--no-smoke")
    assert held(tfget) == {"tensorflow": "2.19"}
    tfget.install("tensorflow", "tensorflow-intel==2.15", "--no-smoke")
    assert held(tfget) == {"tensorflow": "2.15", "tensorflow-intel": "2.15"}
    tfget("verify", "--env", "env", "--no-smoke")

    removed = tfget("uninstall", "tensorflow-intel", "--env", "env")
    assert "tensorflow 2.15 needs tensorflow-intel" in removed.err
    assert "needs tensorflow-intel" in tfget("doctor", "--env", "env", "--no-smoke").out


def test_a_stub_within_a_family_gives_way_to_its_dependency(tfget, opencv):
    opencv.add(PLAIN, "5.0", files={}, requires=[f"{CONTRIB}==5.0"])
    opencv.add(CONTRIB, "5.0", files=files_of(CONTRIB, "cv2"))
    tfget.install(PLAIN)
    assert tfget.python("-c", "import cv2; print(cv2.name)") == CONTRIB


def test_locks_and_mirrors_hold_the_fullest(tfget, opencv, stubs, tmp_path):
    (tmp_path / "wanted.txt").write_text(f"{HEADLESS}\nuses-{PLAIN}\ndeep\ntensorflow==2.15\n")
    expected = {CONTRIB: "4.10", "tensorflow": "2.15", "tensorflow-intel": "2.15"}
    tfget("lock", "-r", "wanted.txt", "--python", PYTHON)
    tfget.install("-r", "pylock.toml", "--no-smoke")
    assert held(tfget) == expected

    host = tfget.host("host.json")
    root = tfget("mirror", "sync", "mirror", "-r", "wanted.txt", "--host", host, "--json").json[
        "root"
    ]
    opencv.intercept = lambda request: request.answer(500)
    tfget("uninstall", *tfget.versions(), "--env", "env")
    tfget.install("-r", "wanted.txt", "--registry", "mirror", "--root", root, "--no-smoke")
    assert held(tfget) == expected


def test_of_two_named_files_the_fuller_goes_in(tfget, tmp_path):
    wheels = [make_wheel(tmp_path, name, files=files_of(name, "cv2")) for name in [HEADLESS, PLAIN]]
    tfget.install(*wheels)
    assert held(tfget) == {PLAIN: "1.0"}


def test_a_pair_that_pip_mixed_is_named_and_mended(tfget, opencv):
    tfget.install(PLAIN)
    pip = [sys.executable, "-m", "pip", "--python", tfget.folder / "env/bin/python", "install"]
    subprocess.run([*pip, HEADLESS], env=tfget.environ, check=True, capture_output=True)
    assert "is installed too" in tfget("doctor", "--env", "env", "--no-smoke", code=None).out
    tfget.install(PLAIN)
    assert tfget.python("-c", "import cv2; print(cv2.name)") == PLAIN
    assert not list(tfget.site.glob("opencv_python_headless*"))
