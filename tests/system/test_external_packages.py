"""What Python finds outside an environment's own records counts as installed."""

import json
import subprocess
import sysconfig

import pytest
from kit import PYTHON


def make_venv(tfget, *options):
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", *options, tfget.folder / "env"])


@pytest.fixture(params=["mylib.egg-info", "EGG-INFO"])
def checkout(request, tfget, index, tmp_path):
    """As `setup.py develop` or easy_install leaves it."""
    make_venv(tfget)
    info = tmp_path / "mine" / request.param
    info.mkdir(parents=True)
    (info / "PKG-INFO").write_text("Metadata-Version: 1.1\nName: mylib\nVersion: 1.0\n")
    (info / "requires.txt").write_text("dep\n\n[docs]\nabsent\n\n[:os_name == 'nt']\nabsent\n")
    (tmp_path / "mine/mylib.py").write_text("version = 'mine'\n")
    (tfget.site / "mylib.egg-link").write_text(f"{info.parent}\n.")
    (tfget.site / "easy-install.pth").write_text(f"{info.parent}\n")
    index.add("mylib", "2.0")
    index.add("dep")
    return info.parent


def test_a_checkout_is_kept_and_gets_its_dependencies(tfget, index, checkout):
    index.add("app", requires=["mylib"])
    tfget.install("app")
    assert tfget.python("-c", "import dep, mylib; print(mylib.version)") == "mine"
    assert tfget.versions() == {"app": "1.0", "dep": "1.0"}
    assert "not installed" not in tfget("doctor", "--env", "env", code=None).text


def test_a_checkout_that_will_not_do_is_left_and_named(tfget, index, checkout):
    index.add("app", requires=["mylib>=2"])
    assert f"mylib 1.0, which stays in {checkout}" in tfget.install("app").err
    assert tfget.python("-c", "import mylib; print(mylib.version)") == "2.0"
    assert (checkout / "mylib.py").exists()


@pytest.mark.parametrize("is_shared", [True, False])
def test_the_systems_packages_count_if_the_environment_reads_them(tfget, index, is_shared):
    make_venv(tfget, *["--system-site-packages"] * is_shared)
    probe = "import importlib.util as u; print(bool(u.find_spec('pip')))"
    if is_shared and tfget.python("-s", "-c", probe) != "True":
        pytest.skip(f"{sysconfig.get_config_var('prefix')} has no pip of its own")
    index.add("app", requires=["pip"])
    index.add("pip", "99.0")
    tfget.install("app")
    assert ("pip" in tfget.versions()) != is_shared


def test_a_package_that_only_conda_records_counts(tfget, index):
    make_venv(tfget)
    (tfget.folder / "env/conda-meta").mkdir()
    module = tfget.site / "my_lib.py"
    module.write_text("version = 'conda'\n")
    for name, files in [("my-lib", [module.relative_to(tfget.folder / "env")]), ("zlib", [])]:
        record = tfget.folder / f"env/conda-meta/{name}-1.5-py_0.json"
        record.write_text(json.dumps({"files": list(map(str, files))}))
        index.add(name, "2.0", files={f"{name.replace('-', '_')}_wheel.py": ""})
    index.add("app", requires=["my-lib>=1", "zlib"])
    tfget.install("app")
    assert tfget.versions() == {"app": "1.0", "zlib": "2.0"}
