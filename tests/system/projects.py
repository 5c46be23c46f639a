"""Projects with a stand-in for a build backend, which needs nothing from an index."""

import json
import subprocess
import tarfile
from pathlib import Path

BACKEND = """
import base64, hashlib, json, os, pathlib, zipfile
SETUP = json.loads(pathlib.Path("project.json").read_text())
STEM = "{}-{}".format(SETUP["name"].replace("-", "_"), SETUP["version"])

def digest(text):
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")

def write(folder, files):
    if pathlib.Path("setup.py").exists():
        exec(pathlib.Path("setup.py").read_text(), {"files": files, "SETUP": SETUP})
    lines = ["Metadata-Version: 2.1", "Name: " + SETUP["name"], "Version: " + SETUP["version"]]
    lines += ["Requires-Dist: " + each for each in SETUP["requires"]]
    files[STEM + ".dist-info/METADATA"] = "\\n".join(lines) + "\\n"
    lines = ["Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any"]
    files[STEM + ".dist-info/WHEEL"] = "\\n".join(lines) + "\\n"
    rows = [[name, "sha256=" + digest(text), str(len(text))] for name, text in files.items()]
    record = STEM + ".dist-info/RECORD"
    files[record] = "".join(",".join(row) + "\\n" for row in [*rows, [record, "", ""]])
    with zipfile.ZipFile(os.path.join(folder, STEM + "-py3-none-any.whl"), "w") as wheel:
        for name, text in files.items():
            wheel.writestr(zipfile.ZipInfo(name), text)
    return STEM + "-py3-none-any.whl"

def build_wheel(folder, settings=None, metadata=None):
    source = pathlib.Path("src")
    files = {each.relative_to(source).as_posix(): each.read_text() for each in source.rglob("*.py")}
    if settings:
        files["settings.py"] = "given = " + repr(settings)
    return write(folder, files)

def build_editable(folder, settings=None, metadata=None):
    return write(folder, {STEM + ".pth": os.path.abspath("src")})
"""


def make_project(folder, name, version="1.0", requires=(), table="", setup=None, needs=()):
    """Without a `table`, only its backend can tell its metadata. `setup` runs in each build, and
    may add to its `files`."""
    module = Path(folder) / "src" / name.replace("-", "_")
    module.mkdir(parents=True, exist_ok=True)
    (module / "__init__.py").write_text(f"version = '{version}'\n")
    described = {"name": name, "version": version, "requires": list(requires)}
    (folder / "project.json").write_text(json.dumps(described))
    (folder / "backend.py").write_text(BACKEND)
    (folder / "pyproject.toml").write_text(
        f'[build-system]\nrequires = {list(needs)}\nbuild-backend = "backend"\n'
        f'backend-path = ["."]\n{table}'
    )
    if setup is not None:
        (folder / "setup.py").write_text(setup)
    return folder


def make_sdist(project, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz") as archive:
        archive.add(project, path.name.removesuffix(".tar.gz"))
    return path


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", folder, *identity, "-c", "protocol.file.allow=always", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder):
    """Of all that it holds. Returns the commit's name."""
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "--message=change")
    return git(folder, "rev-parse", "HEAD")
