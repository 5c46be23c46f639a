"""The build backend (PEP 517) behind `pip install` of a checkout or a git URL."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from .archives import make_wheel
from .project import ROOT, VERSION, install


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    return [tool for tool in ("cmake", "ninja") if not shutil.which(tool)]


def compile_in(build: Path) -> None:
    """With the system's libraries if it has them all, and else with copies from its archive."""
    if subprocess.run(["cmake", "-S", str(ROOT), "-B", str(build), "-G", "Ninja"]).returncode == 0:
        jobs = str(os.cpu_count() or 1)
        subprocess.run(["cmake", "--build", str(build), "-j", jobs, "-t", "tfget"], check=True)
    elif shutil.which("apt-get") and shutil.which("dpkg-source") and shutil.which("c++"):
        shutil.rmtree(build)
        environ = {**os.environ, "TFGET_BUILD_FOLDER": str(build)}
        subprocess.run([str(ROOT / "tools/build-static"), "native"], check=True, env=environ)
    else:
        sys.exit(
            "tfget is built from source with a C++20 compiler and the libraries that "
            "docs/development.md lists. On Debian and Ubuntu, build-essential is enough. "
            "Elsewhere, take the wheel or the tarball, which need nothing."
        )


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if sys.platform != "linux":
        sys.exit("tfget is built from source only on Linux; take its wheel for this system.")
    with tempfile.TemporaryDirectory(prefix="build-", dir=ROOT) as folder:
        build = Path(folder)
        compile_in(build)
        platform = sysconfig.get_platform().replace("-", "_")
        return make_wheel(install(build, build / "tree"), Path(wheel_directory), platform).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    stem = f"tfget-{VERSION}"
    facts = f"{stem}/PKG-INFO:Metadata-Version: 2.2\nName: tfget\nVersion: {VERSION}\n"
    path = Path(sdist_directory).resolve() / f"{stem}.tar.gz"
    options = [f"--prefix={stem}/", f"--add-virtual-file={facts}", f"--output={path}"]
    subprocess.run(["git", "archive", *options, "HEAD"], check=True, cwd=ROOT)
    return path.name
