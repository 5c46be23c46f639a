"""Each takes an installed tree, and returns the file that it has made in `out`."""

from __future__ import annotations

import base64
import hashlib
import os
import shutil
import subprocess
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

from .project import ROOT, SUMMARY, VERSION, files_in, mode_of, source_time

LICENCES = "share/doc/tfget/licences/"


def write_zip(path: Path, members: dict[str, bytes]) -> Path:
    made = time.gmtime(max(source_time(), 315_532_800))[:6]  # A zip's time starts in 1980.
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            entry = zipfile.ZipInfo(name, made)
            entry.external_attr = (0o100000 | mode_of(name)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, 9)
    return path


def make_tarball(tree: Path, out: Path) -> Path:
    stem = f"tfget-{VERSION}-linux-x86_64"
    made = source_time()

    def impersonal(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "root", "root", made
        entry.mode = 0o755 if entry.isdir() else mode_of(entry.name)
        return entry

    with tarfile.open(out / f"{stem}.tar.xz", "w:xz", format=tarfile.GNU_FORMAT) as archive:
        archive.add(tree, stem, filter=impersonal)
    return out / f"{stem}.tar.xz"


def make_zip(tree: Path, out: Path) -> Path:
    """With the program at the top, where someone who has unpacked it looks."""
    stem = f"tfget-{VERSION}-windows-x86_64"
    members = {
        f"{stem}/{name.replace('share/doc/tfget/', '').replace('bin/', '')}": path.read_bytes()
        for name, path in files_in(tree).items()
    }
    return write_zip(out / f"{stem}.zip", members)


def make_wheel(tree: Path, out: Path, platform: str) -> Path:
    info, data = f"tfget-{VERSION}.dist-info", f"tfget-{VERSION}.data"
    members = {}
    for name, path in files_in(tree).items():
        if name.startswith("bin/"):
            members[f"{data}/scripts/{path.name}"] = path.read_bytes()
        elif name.startswith(LICENCES):
            members[f"{info}/licenses/{path.name}"] = path.read_bytes()
        else:
            members[f"{data}/data/{name}"] = path.read_bytes()
    headers = f"Metadata-Version: 2.1\nName: tfget\nVersion: {VERSION}\nSummary: {SUMMARY}\n"
    headers += "Description-Content-Type: text/markdown\n\n"
    members[f"{info}/METADATA"] = headers.encode() + (ROOT / "README.md").read_bytes()
    wheel = "Wheel-Version: 1.0\nGenerator: tfget\nRoot-Is-Purelib: false\n"
    for python in ("py2", "py3"):
        wheel += "".join(f"Tag: {python}-none-{each}\n" for each in platform.split("."))
    members[f"{info}/WHEEL"] = wheel.encode()
    record = ""
    for name, content in members.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
        record += f"{name},sha256={digest},{len(content)}\n"
    members[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    return write_zip(out / f"tfget-{VERSION}-py2.py3-none-{platform}.whl", members)


def make_deb(tree: Path, out: Path) -> Path:
    path = out / f"tfget_{VERSION}_amd64.deb"
    maintainer = os.environ.get("DEBFULLNAME", "The tfget project")
    maintainer += f" <{os.environ['DEBEMAIL']}>" if "DEBEMAIL" in os.environ else ""
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder)
        usr = Path(shutil.copytree(tree, top / "usr"))
        (usr / "share/zsh/site-functions").rename(usr / "share/zsh/vendor-completions")
        subprocess.run(["gzip", "-9n", str(usr / "share/man/man1/tfget.1")], check=True)
        notices = b"\n\n".join(each.read_bytes() for each in files_in(usr / LICENCES).values())
        shutil.rmtree(usr / LICENCES)
        (usr / "share/doc/tfget/copyright").write_bytes(notices)
        size = sum(each.stat().st_size for each in files_in(usr).values()) // 1024
        (top / "DEBIAN").mkdir()
        (top / "DEBIAN/control").write_text(
            f"Package: tfget\nVersion: {VERSION}\nArchitecture: amd64\nMaintainer: {maintainer}\n"
            f"Installed-Size: {size}\nDepends: libc6 (>= 2.17)\nRecommends: ca-certificates\n"
            "Suggests: libpq5\n"
            "Section: devel\nPriority: optional\n"
            f"Description: verifying installer and registry of ML binaries\n {SUMMARY}.\n"
        )
        for each in (top, *top.rglob("*")):
            each.chmod(0o755 if each.is_dir() else mode_of(each.as_posix()))
        # Ubuntu's dpkg would choose zstd, which older ones cannot read.
        command = ["dpkg-deb", "--root-owner-group", "-Zxz", "--build", folder, str(path)]
        environ = {**os.environ, "SOURCE_DATE_EPOCH": str(source_time())}
        subprocess.run(command, check=True, env=environ, stdout=subprocess.DEVNULL)
    return path
