"""Real pip and uv, each installing into a new folder."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from kit import PYTHON, Result, Tfget

JSON = "application/vnd.pypi.simple.v1+json"


@dataclass
class Installed(Result):
    target: Path

    def read(self, project):
        return (self.target / project / "__init__.py").read_text()

    @property
    def releases(self):
        return sorted(path.stem for path in self.target.glob("*.dist-info"))


@dataclass
class Installer:
    command: list
    python_tag: str = "cp{0}{1}-cp{0}{1}".format(*sys.version_info)

    def __call__(self, tfget, index, *specs, succeeds=True):
        target = Path(tempfile.mkdtemp(dir=tfget.folder))
        environ = {k: v for k, v in tfget.environ.items() if not k.startswith("UV_")}
        command = [*self.command, "--index-url", index, "--target", target, *specs]
        done = subprocess.run(command, env=environ, capture_output=True, text=True, timeout=120)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        return Installed(done.returncode, done.stdout, done.stderr, command, target)


PIP_INSTALL = ["install", "--no-cache-dir", "--disable-pip-version-check", "--no-input"]
UV_INSTALL = ["pip", "install", "--no-cache", "--no-config", "--python", PYTHON]
pip = Installer([sys.executable, "-m", "pip", *PIP_INSTALL, "--retries", "0"])
uv = Installer([sys.executable, "-m", "uv", *UV_INSTALL])


def old_pip(folder):
    """pip 21.3 on Python 3.6, from the index in pip's settings."""
    found = Tfget(folder, online=True)("host", "--json").json["interpreters"]
    python = next((each["path"] for each in found if each["abi"] == "cp36m"), None)
    if python is None:
        pytest.skip("pip 21.3 is tested on Python 3.6, and none is here")
    fetch = [sys.executable, "-m", "pip", "install", "--no-compile", "--target", folder]
    if subprocess.run([*fetch, "pip==21.3.1"], capture_output=True).returncode != 0:
        pytest.skip("pip 21.3.1 could not be fetched from the index in pip's settings")
    run = f"import sys; sys.path.insert(0, {str(folder)!r}); import pip; sys.exit(pip.main())"
    return Installer([python, "-c", run, *PIP_INSTALL], "cp36-cp36m")
