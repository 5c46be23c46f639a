"""Peak memory for many packages."""

import sys
import zipfile
from pathlib import Path

from kit import make_wheel

from .first_result import SCIENCE
from .inputs import bare_environ, project_of
from .measure import peak_megabytes, verdict
from .rig import Rig


def write_copies(wheels: list[Path], times: int, folder: Path) -> None:
    """Stand-ins with the same files under other names, all empty."""
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/")]
        for number in range(times):
            stem = f"{project_of(wheel).replace('-', '_')}_{number}"
            files = {f"{stem}/{name.partition('/')[2] or name}": "" for name in names}
            make_wheel(folder, stem, files=files)


def packages(rig: Rig) -> list[bool]:
    inputs = rig.inputs
    real = inputs.wheels_of(SCIENCE.name, SCIENCE.requirements)
    copies = inputs.made(f"copies-{rig.scale}", lambda to: write_copies(real, rig.scale, to))
    results = []
    for wheels in [real, sorted(copies.glob("*.whl"))]:
        with rig.folder() as folder:
            command = [inputs.tfget, "install", *map(project_of, wheels), "--no-smoke"]
            command += ["--index-url", rig.url_of(inputs.index(f"many-{len(wheels)}", wheels))]
            command += ["--python", Path(sys.executable).resolve(), "--env", Path(folder) / "env"]
            peak = peak_megabytes(command, bare_environ(Path(folder) / "home"))
            files = sum(path.is_file() for path in (Path(folder) / "env").rglob("*"))
        what = f"peak MB for {len(wheels):,} packages with {files:,} files"
        results.append(verdict(what, [peak], high=256))
    return results
