"""The server, and the installers on equal terms."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from served import nginx

from .inputs import Inputs, bare_environ, expect_installed, project_of, spec_of
from .measure import Command, Cost, run


@dataclass
class Job:
    """What to install. The first wheel is asked for, and the others are its dependencies."""

    wheels: list[Path]
    python: Path
    index: Path | None = None
    registry: Path | None = None
    """Where tfget takes it from, if not from the index."""
    link_mode: str = ""
    """For tfget and uv alike. Without it, each has its own default."""

    @property
    def linking(self) -> list[str]:
        return ["--link-mode", self.link_mode] if self.link_mode else []


class Installer:
    """One tool, with a cache and an environment of its own on one file system."""

    def __init__(self, folder: Path, job: Job, command: Callable[["Installer"], Command]):
        self.job = job
        self.cache, self.env = folder / "cache", folder / "env"
        self.python = self.env / "bin/python"
        self.environ = bare_environ(self.cache)
        self.command = command(self)
        self.is_checked = False

    @property
    def site(self) -> Path:
        return next(self.env.glob("lib/python*/site-packages"))

    def empty(self, *folders: Path) -> None:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)

    def renew(self) -> None:
        """Makes an empty environment, and lets the disk finish with what came before."""
        self.empty(self.env)
        run([self.job.python, "-m", "venv", "--without-pip", self.env])
        os.sync()

    def check(self) -> None:
        if not self.is_checked:
            for wheel in self.job.wheels:
                expect_installed(wheel, self.site)
        self.is_checked = True

    def again(self) -> Cost:
        return run(self.command, self.environ)

    def warm(self) -> Cost:
        self.renew()
        cost = self.again()
        self.check()
        return cost

    def cold(self) -> Cost:
        """Leaves nothing behind, so that the disk writes none of it out during the next run."""
        cost = self.warm()
        self.empty(self.cache, self.env)
        return cost


class Rig:
    def __init__(self, inputs: Inputs, stack: ExitStack, runs: int, with_pip: bool, scale: int):
        self.inputs, self.runs, self.with_pip, self.scale = inputs, runs, with_pip, scale
        self.scratch = Path(stack.enter_context(self.folder(inputs.work)))
        self.access_log = self.scratch / "nginx/access.log"
        tuned = f"root {inputs.work}; sendfile on; tcp_nopush on; keepalive_requests 1000000;"
        tuned += "types { text/html html; } default_type application/octet-stream;"
        self.url: str = stack.enter_context(nginx(self.scratch / "nginx", tuned, workers="auto"))

    def folder(self, parent: Path | None = None) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(prefix="scratch-", dir=parent or self.scratch)

    def description(self) -> str:
        programs = [self.inputs.tfget, self.inputs.peers / "uv", self.inputs.peers / "pip"]
        versions = [
            " ".join(subprocess.check_output([program, "--version"], text=True).split()[:2])
            for program in programs
        ]
        cpu = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        wheel = self.inputs.wheel
        return (
            f"{', '.join(versions)}; {len(os.sched_getaffinity(0))} cores of {cpu[0]}\n"
            f"{wheel.name}, {wheel.stat().st_size / 1e6:.0f} MB; medians of {self.runs} rounds"
        )

    def url_of(self, folder: Path) -> str:
        return f"{self.url}/{folder.relative_to(self.inputs.work)}/"

    def bytes_served(self) -> int:
        return sum(int(line.split()[9]) for line in self.access_log.read_text().splitlines())

    def reading(self, registry: Path) -> Command:
        """The options with which tfget reads this registry alone."""
        return ["--registry", self.url_of(registry), "--root", registry / "root.json", "--no-index"]

    def wheel_job(self, packed: bool) -> Job:
        inputs = self.inputs
        index = inputs.index(inputs.wheel.stem, [inputs.wheel])
        return Job([inputs.wheel], inputs.python, index, inputs.registry(packed))

    def request(self, job: Job, from_index: bool = True) -> Command:
        index = ["--index-url", self.url_of(job.index)] if from_index and job.index else []
        return [spec_of(job.wheels[0]), *index, *(["--no-deps"] if len(job.wheels) == 1 else [])]

    def tfget(self, folder: Path, job: Job) -> Installer:
        source = self.reading(job.registry) if job.registry else []
        request = [*self.request(job, not job.registry), *source, *job.linking, "--no-smoke"]
        # Only the wheel is to be installed, whatever GPU and CUDA this machine has.
        if project_of(job.wheels[0]) == "tensorflow-gpu":
            request += ["--gpu", "7.0", "--no-runtime", "--ignore", "library"]
        else:
            request += ["--device", "cpu"]
        program = self.inputs.tfget
        return Installer(folder, job, lambda it: [program, "install", *request, "--env", it.env])

    def pip_runs_on(self, python: Path) -> bool:
        command: Command = [self.inputs.peers / "pip", "--python", python, "--version"]
        if self.with_pip and subprocess.run(command, capture_output=True).returncode != 0:
            print(f"(the newest pip does not run on {python}, and is left out)", flush=True)
            return False
        return self.with_pip

    def installers(self, folder: Path, job: Job) -> dict[str, Installer]:
        """tfget, uv and pip. None writes bytecode."""

        def uv(it: Installer) -> Command:
            options = ["--python", it.python, "--cache-dir", it.cache, *job.linking]
            return [self.inputs.peers / "uv", "pip", "install", *options, *self.request(job)]

        def pip(it: Installer) -> Command:
            options = ["--cache-dir", it.cache, "--no-compile", "--disable-pip-version-check"]
            program = [self.inputs.peers / "pip", "--python", it.python]
            return [*program, "install", *options, *self.request(job)]

        peers = {"uv": uv, "pip": pip} if self.pip_runs_on(job.python) else {"uv": uv}
        return {"tfget": self.tfget(folder / "tfget", job)} | {
            name: Installer(folder / name, job, command) for name, command in peers.items()
        }
