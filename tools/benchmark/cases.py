"""One function for each target. Each prints its figures, and returns which targets were met."""

import os
import sys
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from .first_result import first_science, first_tensorflow
from .inputs import bare_environ, enlarged
from .many import packages
from .measure import Cost, alternate, compare, peak_megabytes, run, verdict
from .rig import Installer, Job, Rig
from .solving import lines, solver

QUICK = 3
"""How many times more rounds a case gets if it takes about a second."""


def race(
    rig: Rig, what: str, job: Job, step: Callable[[Installer], Cost], high: float
) -> list[bool]:
    with rig.folder() as folder:
        installers = rig.installers(Path(folder), job)
        is_cold = step is Installer.cold
        if not is_cold:
            for installer in installers.values():
                installer.warm()
        sides = {name: partial(step, installer) for name, installer in installers.items()}
        rounds = rig.runs * (QUICK if step is Installer.again else 1)
        return [compare(what, alternate(sides, rounds), high)]


def pack(rig: Rig) -> list[bool]:
    return race(rig, "cold, from a tfget registry", rig.wheel_job(True), Installer.cold, 0.5)


def plain(rig: Rig) -> list[bool]:
    return race(rig, "cold, the plain wheel", rig.wheel_job(False), Installer.cold, 0.9)


def warm(rig: Rig) -> list[bool]:
    results = []
    for mode in ["copy", "hardlink"]:
        job = replace(rig.wheel_job(True), link_mode=mode)
        results += race(rig, f"warm cache, --link-mode {mode}", job, Installer.warm, 1)
    return results


def nothing(rig: Rig) -> list[bool]:
    return race(rig, "already installed", rig.wheel_job(True), Installer.again, 2)


def dependencies(rig: Rig) -> list[bool]:
    inputs = rig.inputs
    wheels = sorted(inputs.current_wheels, key=lambda wheel: wheel != inputs.current_tensorflow)
    job = Job(wheels, Path(sys.executable).resolve(), inputs.index("current", wheels))
    what = f"cold, the current TensorFlow and {len(wheels) - 1} dependencies, from an index"
    return race(rig, what, job, Installer.cold, 1)


def moved(rig: Rig) -> list[bool]:
    with rig.folder() as folder:
        tfget = rig.tfget(Path(folder), rig.wheel_job(True))
        before = rig.bytes_served()
        tfget.cold()
        sent = rig.bytes_served() - before
    what = f"bytes moved, {sent / 1e6:.1f} MB with all metadata, to the wheel"
    return [verdict(what, [sent / rig.inputs.wheel.stat().st_size], high=0.75)]


def second(rig: Rig) -> list[bool]:
    inputs = rig.inputs
    series = [f"{sys.version_info[0]}.{sys.version_info[1] + more}" for more in (0, 1)]
    registry = inputs.registry_for_pythons("torch", series)
    with rig.folder() as folder:
        sent = []
        for python in series:
            before = rig.bytes_served()
            command = [inputs.tfget, "install", "torch", *rig.reading(registry), "--no-deps"]
            command += ["--no-smoke", "--no-runtime", "--device", "cpu", "--ignore", "library"]
            environment = ["--python", python, "--env", Path(folder) / python]
            run([*command, *environment], bare_environ(Path(folder) / "home"))
            sent.append(rig.bytes_served() - before)
    what = f"bytes for a second Python's torch, {sent[1] / 1e6:.1f} MB, to the first's pack"
    return [verdict(what, [sent[1] / sent[0]], high=0.3)]


def verify(rig: Rig) -> list[bool]:
    with rig.folder() as folder, zipfile.ZipFile(rig.inputs.wheel) as wheel:
        job = rig.wheel_job(True)
        tfget = rig.tfget(Path(folder), job)
        tfget.warm()
        os.sync()
        files = (tfget.site / name for name in wheel.namelist())
        listing = Path(folder) / "files"
        listing.write_text("".join(f"{path}\0" for path in files if path.is_file()))
        ours = [rig.inputs.tfget, "verify", "--env", tfget.env, "--no-smoke", "--ignore", "no-gpu"]
        ours += rig.reading(rig.inputs.registry(True))
        theirs = ["xargs", "-0", "-s", "1000000", "-a", listing, "openssl", "dgst", "-sha256"]
        sides = {"tfget": partial(run, ours, tfget.environ), "openssl": partial(run, theirs)}
        return [compare("verify", alternate(sides, rig.runs), 0.7)]


def resolve(rig: Rig) -> list[bool]:
    with rig.folder() as folder:
        command = [rig.inputs.tfget, "resolve", "crowded", "--python", rig.inputs.python]
        sides = {
            f"{builds:,} builds": partial(
                run,
                [*command, *rig.reading(rig.inputs.crowded_registry(builds))],
                bare_environ(Path(folder)),
            )
            for builds in (10_000, 1_000)
        }
        alternate(sides, 1)
        return [compare("resolve among 10,000 builds", alternate(sides, rig.runs * QUICK), 12)]


def peaks(rig: Rig, wheel: Path, folder: Path) -> dict[str, float]:
    """Of publishing a wheel, and of installing it cold, from its pack and from itself."""
    found = {}
    for name, options in {"with a pack": [], "without": ["--no-pack"]}.items():
        with rig.folder(folder) as inner:
            place = Path(inner)
            publish = rig.inputs.publishing(wheel, place, *options)
            found[f"publish {name}"] = peak_megabytes(publish, bare_environ(place / "home"))
            tfget = rig.tfget(place, Job([wheel], rig.inputs.python, registry=place / "registry"))
            tfget.renew()
            found[f"install {name}"] = peak_megabytes(tfget.command, tfget.environ)
            tfget.check()
    return found


def memory(rig: Rig) -> list[bool]:
    results = []
    for scale in sorted({1, rig.scale}):
        with rig.folder() as folder:
            wheel = rig.inputs.wheel
            wheel = enlarged(wheel, Path(folder), scale) if scale > 1 else wheel
            found = peaks(rig, wheel, Path(folder))
            what = f"peak MB for a wheel of {wheel.stat().st_size / 1e6:,.0f} MB"
        results.append(verdict(what, [max(found.values())], high=256))
        print("  " + "; ".join(f"{name} {peak:.0f}" for name, peak in found.items()), flush=True)
    return results


CASES: dict[str, Callable[[Rig], list[bool]]] = {
    "first-tensorflow": first_tensorflow,
    "first-science": first_science,
} | {
    case.__name__: case
    for case in (
        pack,
        plain,
        warm,
        dependencies,
        moved,
        second,
        nothing,
        verify,
        resolve,
        solver,
        lines,
        memory,
        packages,
    )
}
