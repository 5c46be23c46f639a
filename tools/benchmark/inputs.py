"""What is measured on: wheels, an index, registries, uv and pip. Each is made once in a folder."""

import fcntl
import hashlib
import os
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from kit import make_wheel
from packaging.utils import parse_wheel_filename

from .catalogue import MODEL_NAME, MODEL_VERSION, list_copies
from .measure import Command, run

SMALLEST_WHEEL = 350e6
PIECE = 2**20


def project_of(wheel: Path) -> str:
    return parse_wheel_filename(wheel.name)[0]


def spec_of(wheel: Path) -> str:
    return f"{project_of(wheel)}=={parse_wheel_filename(wheel.name)[1]}"


def bare_environ(home: Path) -> dict[str, str]:
    """This process's variables, without any that would steer an installer."""
    steering = ("PIP_", "UV_", "TFGET_", "VIRTUAL_ENV", "CONDA_", "PYTHON")
    environ = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(steering) and not name.lower().endswith("_proxy")
    }
    environ |= {"TFGET_HOME": str(home), "TFGET_VENDORS": "none"}
    return environ | {"PIP_CONFIG_FILE": os.devnull, "UV_NO_CONFIG": "1"}


def pieces_of(path: Path) -> Iterable[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(PIECE), b"")


def expect_installed(wheel: Path, site: Path) -> None:
    """Compares each file with the wheel's size and CRC, apart from those that installers change."""
    with zipfile.ZipFile(wheel) as archive:
        members = archive.infolist()
    for member in members:
        top, _, rest = member.filename.partition("/")
        if member.is_dir() or top.endswith(".data") or rest == "RECORD":
            continue
        path, crc = site / member.filename, 0
        for piece in pieces_of(path):
            crc = zlib.crc32(piece, crc)
        if (path.stat().st_size, crc) != (member.file_size, member.CRC):
            raise SystemExit(f"{path} is not the file that {wheel.name} holds")


def write_index(folder: Path, wheels: Iterable[Path]) -> None:
    """A page for each wheel, with its digest and its metadata beside it, as public indexes have."""
    for wheel in wheels:
        page = folder / project_of(wheel)
        page.mkdir()
        (page / wheel.name).symlink_to(wheel)
        with zipfile.ZipFile(wheel) as archive:
            names = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
            metadata = archive.read(min(names, key=len))
        (page / f"{wheel.name}.metadata").write_bytes(metadata)
        digest = hashlib.sha256()
        for piece in pieces_of(wheel):
            digest.update(piece)
        (page / "index.html").write_text(
            f'<!DOCTYPE html><a href="{wheel.name}#sha256={digest.hexdigest()}" '
            f'data-core-metadata="sha256={hashlib.sha256(metadata).hexdigest()}">{wheel.name}</a>'
        )


def enlarged(wheel: Path, folder: Path, scale: int) -> Path:
    """The wheel with one more member, stored, that repeats its largest until the size is met."""
    path = Path(shutil.copy(wheel, folder))
    missing = wheel.stat().st_size * (scale - 1)
    with zipfile.ZipFile(wheel) as source, zipfile.ZipFile(path, "a") as archive:
        largest = max(source.infolist(), key=lambda member: member.file_size)
        with archive.open(f"{largest.filename}.ballast", "w", force_zip64=True) as ballast:
            ballast.write(b"not a library")
            while missing > 0:
                with source.open(largest) as member:
                    while missing > 0 and (piece := member.read(PIECE)):
                        missing -= ballast.write(piece)
    return path


class Inputs:
    """Several runs may share `work`, each with a tfget of its own."""

    def __init__(self, work: Path, tfget: Path, python: Path, wheel: Path | None):
        self.work, self.tfget, self.python = work, tfget, python
        self.wheel = wheel.resolve() if wheel else self.current_tensorflow
        if self.wheel.stat().st_size < SMALLEST_WHEEL:
            raise SystemExit(f"{self.wheel} is smaller than {SMALLEST_WHEEL / 1e6:.0f} MB")

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """The folder `name`, which `make` fills unless an earlier call has finished doing so."""
        folder = self.work / name
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / ".done").exists():
                print(f"preparing {name}", file=sys.stderr, flush=True)
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                make(folder)
                (folder / ".done").touch()
        return folder

    @cached_property
    def peers(self) -> Path:
        """The folder of the programs uv and pip."""

        def install(folder: Path) -> None:
            run([sys.executable, "-m", "venv", folder])
            run([folder / "bin/pip", "install", "--upgrade", "pip", "uv"])

        return self.made("peers", install) / "bin"

    def wheels_of(self, name: str, requirements: list[str]) -> list[Path]:
        """The current releases, and all that they depend on."""
        pip: Command = [self.peers / "pip", "download", "--only-binary", ":all:", *requirements]
        folder = self.made(f"wheels-{name}", lambda folder: run([*pip, "-d", folder]))
        return sorted(folder.glob("*.whl"))

    @cached_property
    def current_wheels(self) -> list[Path]:
        """Those of TensorFlow, which on Linux is a CUDA build."""
        return self.wheels_of("tensorflow", ["tensorflow"])

    @property
    def current_tensorflow(self) -> Path:
        return next(wheel for wheel in self.current_wheels if project_of(wheel) == "tensorflow")

    def index(self, name: str, wheels: list[Path]) -> Path:
        return self.made(f"indexes/{name}", lambda folder: write_index(folder, wheels))

    def forget_registries(self) -> None:
        shutil.rmtree(self.work / "registries", ignore_errors=True)

    def publishing(self, wheel: Path, folder: Path, *options: str) -> Command:
        return [self.tfget, "publish", wheel, "--registry", folder / "registry", *options]

    def registry(self, packed: bool) -> Path:
        def publish(folder: Path) -> None:
            options = [] if packed else ["--no-pack"]
            run(self.publishing(self.wheel, folder, *options), bare_environ(folder / "home"))

        name = f"registries/{self.wheel.stem}-{'packed' if packed else 'plain'}"
        return self.made(name, publish) / "registry"

    def registry_for_pythons(self, project: str, series: list[str]) -> Path:
        """One with the newest release's wheel for each of those Pythons."""

        def fill(folder: Path) -> None:
            spec = project
            for python in series:
                pip: Command = [self.peers / "pip", "download", "--no-deps", "--only-binary=:all:"]
                run([*pip, "--python-version", python, spec, "-d", folder])
                (wheel,) = folder.glob("*.whl")
                spec = spec_of(wheel)
                run(self.publishing(wheel, folder), bare_environ(folder / "home"))
                wheel.unlink()

        return self.made(f"registries/{project}-{'-'.join(series)}", fill) / "registry"

    def crowded_registry(self, builds: int) -> Path:
        """One whose project `crowded` has so many builds, ten of each version."""

        def fill(folder: Path) -> None:
            environ = bare_environ(folder / "home")
            run(self.publishing(make_wheel(folder, MODEL_NAME, MODEL_VERSION), folder), environ)
            releases = (("crowded", f"1.{number // 10}") for number in range(builds))
            list_copies(folder / "registry", folder / "home/keys/publisher", releases)
            run([self.tfget, "registry", "renew", folder / "registry"], environ)

        return self.made(f"registries/crowded-{builds}", fill) / "registry"
