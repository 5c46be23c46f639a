"""A real libtensorflow, from conda-forge, packed with the libraries that it links."""

import shutil

import pytest
from channels import CONDA, from_conda_forge
from libraries import by_cmake, by_pkg_config, clean_environment, pack, run

pytestmark = pytest.mark.real

PROGRAM = """
#include <stdio.h>
#include <tensorflow/c/c_api.h>
int main(void) {
  TF_Status* status = TF_NewStatus();
  TF_Graph* graph = TF_NewGraph();
  TF_Tensor* value = TF_AllocateTensor(TF_FLOAT, NULL, 0, sizeof(float));
  *(float*)TF_TensorData(value) = 42;
  TF_OperationDescription* constant = TF_NewOperation(graph, "Const", "answer");
  TF_SetAttrType(constant, "dtype", TF_FLOAT);
  TF_SetAttrTensor(constant, "value", value, status);
  TF_Output output = {TF_FinishOperation(constant, status), 0};
  TF_Session* session = TF_NewSession(graph, TF_NewSessionOptions(), status);
  TF_Tensor* result = NULL;
  TF_SessionRun(session, NULL, NULL, NULL, 0, &output, &result, 1, NULL, 0, NULL, status);
  printf("%s %g", TF_Version(), *(float*)TF_TensorData(result));
  return TF_GetCode(status);
}
"""


@pytest.fixture
def archive(tmp_path):
    if CONDA is None:
        pytest.skip("it comes from conda-forge, and there is no micromamba, mamba or conda")
    source, tree = tmp_path / "conda", tmp_path / "tree"
    from_conda_forge(source, "libtensorflow=2.8.0=cpu*")
    shutil.copytree(source / "include/tensorflow", tree / "include/tensorflow")
    (tree / "lib").mkdir()
    main = source / "lib/libtensorflow.so.2.8.0"
    linked = [line.split() for line in run("ldd", main, env=clean_environment()).splitlines()]
    # The system's C++ runtime will do.
    for name in [each[0] for each in linked if str(source) in each[-2]] + [main.name]:
        if not name.startswith(("libstdc++", "libgcc_s")):
            (tree / "lib" / name).hardlink_to((source / "lib" / name).resolve())
    yield pack(tree, tmp_path / "libtensorflow-cpu-linux-x86_64-2.8.0.tar")
    shutil.rmtree(tmp_path)


def test_it_is_published_installed_tested_and_built_against(tfget, archive, tmp_path):
    tfget.publish(archive)
    wanted = ["libtensorflow", "--require-symbol", "TF_NewStatus", "--prefix", "prefix"]
    (smoke,) = tfget("install", *wanted, "--json").json["smoke"]
    assert (smoke["status"], smoke["devices"]) == ("passed", ["CPU:0"])
    assert "TensorFlow 2.8.0 ran" in smoke["summary"]
    assert by_pkg_config(tmp_path / "prefix", tmp_path / "a", PROGRAM) == "2.8.0 42"
    assert by_cmake(tmp_path / "prefix", tmp_path / "b", PROGRAM) == "2.8.0 42"

    on_gpu = ["--prefix", "prefix", "--device", "gpu", "--ignore", "no-gpu"]
    assert "TensorFlow found no GPU" in tfget("verify", *on_gpu, code=5).out
