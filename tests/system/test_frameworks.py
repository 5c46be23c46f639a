"""Real TensorFlow and other frameworks, from the Python index in pip's settings."""

import shlex
import shutil
import subprocess

import pytest
from channels import CONDA, from_conda_forge
from kit import FRAMEWORKS, FROZEN, Tfget

pytestmark = [pytest.mark.real, pytest.mark.xdist_group("tensorflow")]


def pinned(name):
    return [f"{name}=={FRAMEWORKS[name]}", *FROZEN]


@pytest.fixture(scope="module")
def online(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tensorflow")
    yield Tfget(folder, online=True)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def old(online):
    """`online`, on a machine that has a Python 3.6."""
    found = [each["abi"] for each in online("host", "--json").json["interpreters"]]
    if "cp36m" not in found and CONDA is None:
        pytest.skip("TensorFlow 1.12 needs Python 3.6: none is here, nor a conda to get one with")
    if "cp36m" not in found:
        from_conda_forge(online.folder / "conda/envs/python36", "python=3.6")
        online.environ["MAMBA_ROOT_PREFIX"] = str(online.folder / "conda")
    return online


@pytest.fixture(scope="module")
def tf112(old):
    return old("install", "tensorflow==1.12", "--env", "tf112").out


def test_install_finds_python_36_and_runs_a_session(old, tf112):
    assert "with Python 3.6" in tf112
    assert "hash-checked, not signed" in tf112
    assert "a matmul and a convolution on CPU:0" in tf112
    assert old.python("-c", "import tensorflow; print(tensorflow.VERSION)", env="tf112") == "1.12.0"
    assert "No broken requirements" in old.python("-m", "pip", "check", env="tf112")


def test_verify(old, tf112):
    assert "smoke test of tensorflow 1.12.0 passed" in old("verify", "--env", "tf112").out


def test_the_gpu_smoke_test_fails_without_a_gpu(old, tf112):
    arguments = ["tensorflow", "--env", "tf112", "--device", "gpu", "--ignore", "no-gpu"]
    report = old("verify", *arguments, env={"CUDA_VISIBLE_DEVICES": ""}, code=5).out
    assert "TensorFlow found no GPU" in report


def test_a_gpu_build_without_a_gpu_is_refused_with_a_command_that_works(old, tf112):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    refusal = old("install", "tensorflow-gpu==1.12", "--env", "gpu", env=hidden, code=3).err
    assert "no-gpu" in refusal
    assert "libcublas.so.9.0" in refusal
    assert not (old.folder / "gpu").exists()
    assert "on CPU:0" in old(*shlex.split(refusal.splitlines()[-1])[1:]).out


def test_a_cpu_without_avx_gets_the_last_release_that_runs_there(old, tf112):
    nehalem = [shutil.which("qemu-x86_64"), "-cpu", "Nehalem"]
    refusal = old(
        "install", "tensorflow==1.12", "--env", "old", "--json", prefix=nehalem, code=3
    ).json
    assert ["isa"] in [
        [each["cause"] for each in build["findings"]] for build in refusal["rejected"]
    ]
    old(*shlex.split(refusal["suggestions"][0])[1:], prefix=nehalem)

    session = "import tensorflow as tf; print(tf.__version__, tf.Session().run(tf.constant(42)))"
    # Some machines force OpenBLAS to the kernels of their real CPU.
    environ = {k: v for k, v in old.environ.items() if k != "OPENBLAS_CORETYPE"}
    outcomes = [
        subprocess.run(
            [*nehalem, old.folder / env / "bin/python", "-c", session],
            capture_output=True,
            env=environ,
        )
        for env in ("old", "tf112")
    ]
    assert outcomes[0].stdout == b"1.5.0 42\n"
    assert outcomes[1].returncode < 0


TRAIN = """
import numpy, tensorflow as tf
tf.keras.utils.set_random_seed(1)
x = numpy.random.rand(64, 6, 6, 1).astype("float32")
layers = tf.keras.layers
model = tf.keras.Sequential([layers.Conv2D(2, 3), layers.Flatten(), layers.Dense(1)])
model.compile("sgd", "mse")
losses = model.fit(x, x.mean((1, 2)), epochs=4, verbose=0).history["loss"]
print(tf.__version__[0], losses[-1] < losses[0] / 2)
"""


@pytest.mark.campaign
def test_a_cpu_without_avx_trains_with_conda_forges_tensorflow_2(online):
    nehalem = [shutil.which("qemu-x86_64"), "-cpu", "Nehalem"]
    (online.folder / "nehalem.json").write_text(online("host", "--json", prefix=nehalem).out)
    request = ["install", "tensorflow", "--host", "nehalem.json", "--env", "nehalem", "--json"]
    no_conda = {"TFGET_CONDA": "py-rattler"}
    turing = ["--gpu", "7.5", "--driver", "550.54", "--dry-run"]
    step = online(*request, *turing, env=no_conda).json["steps"][0]
    assert (step["device"], "cuda" in step["filename"]) == ("gpu", True)

    request[1] = "tensorflow-cpu"
    done = online(*request, env=no_conda).json
    assert "pni" in done["steps"][0]["isa"]
    assert [each["status"] for each in done["smoke"]] == ["passed"]
    environ = {k: v for k, v in online.environ.items() if k != "OPENBLAS_CORETYPE"}
    python = online.folder / "nehalem/bin/python"
    assert subprocess.check_output([*nehalem, python, "-c", TRAIN], env=environ) == b"2 True\n"
    shutil.rmtree(online.folder / "nehalem")


def test_the_current_release(online):
    installed = online("install", *pinned("tensorflow-cpu"), "--env", "latest", "--json").json
    assert installed["steps"][0]["version"] == FRAMEWORKS["tensorflow-cpu"]
    assert [(each["status"], each["devices"]) for each in installed["smoke"]] == [
        ("passed", ["CPU:0"])
    ]
    online("verify", "--env", "latest", "--no-smoke")
    assert "No broken requirements" in online.python("-m", "pip", "check", env="latest")


def test_a_cuda_build_fails_on_a_driver_that_runs_nothing(old, driver):
    arguments = [
        "tensorflow-gpu==1.15.5",
        "--env",
        "idle",
        "--python",
        "3.6",
        "--ignore",
        "library",
    ]
    (smoke,) = old("install", *arguments, "--json", env=driver, code=5).json["smoke"]
    # TensorFlow aborts when it meets the first function that the driver lacks.
    assert smoke["cause"] == "crash" and "SIGABRT while looking for devices" in str(smoke)
    assert not (old.folder / "idle").exists()


@pytest.mark.parametrize("name", ["jax", "onnxruntime"])
def test_other_frameworks_compute_on_the_cpu(online, name):
    (smoke,) = online("install", *pinned(name), "--env", name, "--device", "cpu", "--json").json[
        "smoke"
    ]
    assert "a matmul and a convolution ran on cpu" in smoke["summary"]


def test_a_mirror_installs_with_no_network_compiler_or_pip(old, tmp_path):
    isolated = [shutil.which("unshare"), "--map-root-user", "--net"]
    if subprocess.run([*isolated, "true"], capture_output=True).returncode != 0:
        pytest.skip("this machine allows no network namespaces")
    host = old("host", "--json")
    python = next(each["path"] for each in host.json["interpreters"] if each["abi"] == "cp36m")
    (tmp_path / "node.json").write_text(host.out)
    old("mirror", "sync", "mirror", "tensorflow==1.12", "--host", tmp_path / "node.json")
    assert old("mirror", "sync", "mirror", "--json").json["bytes"] == 0
    command = old("mirror", "export", "mirror", tmp_path / "disk.tar", "--split", "50M").out

    node = Tfget(tmp_path)
    del node.environ["TFGET_NO_INDEX"]
    cut_off = {"prefix": isolated, "env": {"PATH": ""}}
    imported = node(*shlex.split(command.splitlines()[-1])[1:], **cut_off).out
    node(*shlex.split(imported.splitlines()[-1])[1:], **cut_off)
    node("mirror", "verify", "mirror", **cut_off)
    wanted = ["tensorflow==1.12", "--require-signed", "--env", "env", "--python", python]
    assert "a matmul and a convolution on CPU:0" in node("install", *wanted, **cut_off).out
    node("verify", "--env", "env", "--no-smoke", **cut_off)
    assert "No broken requirements" in node.python("-m", "pip", "check")
    shutil.rmtree(tmp_path)
