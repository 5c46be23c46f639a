"""The time from an empty folder to a first working import, with default options."""

import os
import shutil
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .inputs import bare_environ
from .measure import Command, Cost, alternate, compare, run
from .rig import Rig

COLD, WARM = 1.25, 0.9


@dataclass(frozen=True)
class Project:
    name: str
    requirements: list[str]
    script: str


TENSORFLOW = Project(
    "tensorflow-cpu",
    ["tensorflow-cpu"],
    "import tensorflow as tf; assert tf.matmul([[2.0]], [[3.0]]).numpy()[0, 0] == 6",
)
SCIENCE = Project(
    "science",
    [
        "pandas",
        "scikit-learn",
        "matplotlib",
        "jupyterlab",
        "scipy",
        "seaborn",
        "requests",
        "pillow",
        "pyarrow",
        "ipykernel",
        "tqdm",
        "rich",
    ],
    "import pandas, sklearn, matplotlib.pyplot, scipy, seaborn",
)


@dataclass(frozen=True)
class Newcomer:
    """One tool's commands, with a cache and an environment of its own in `folder`."""

    folder: Path
    commands: list[Command]

    def warm(self) -> Cost:
        shutil.rmtree(self.folder / "env", ignore_errors=True)
        os.sync()
        # Matplotlib keeps a list of fonts, which neither tool should find ready.
        shutil.rmtree(self.folder / "home", ignore_errors=True)
        environ = bare_environ(self.folder / "cache") | {"MPLCONFIGDIR": str(self.folder / "home")}
        costs = [run(command, environ) for command in self.commands]
        return Cost(sum(cost.seconds for cost in costs), sum(cost.cpu for cost in costs))

    def cold(self) -> Cost:
        cost = self.warm()
        shutil.rmtree(self.folder)
        return cost


def newcomers(rig: Rig, project: Project, folder: Path) -> dict[str, Newcomer]:
    inputs = rig.inputs
    index = inputs.index(project.name, inputs.wheels_of(project.name, project.requirements))
    request = [*project.requirements, "--index-url", rig.url_of(index)]
    python = ["--python", Path(sys.executable).resolve()]
    ours, theirs = folder / "tfget", folder / "uv"
    uv: Command = [inputs.peers / "uv", "--cache-dir", theirs / "cache"]
    installs: dict[str, list[Command]] = {
        "tfget": [[inputs.tfget, "install", *request, *python, "--env", ours / "env"]],
        "uv": [
            [*uv, "venv", *python, theirs / "env"],
            [*uv, "pip", "install", *request, "--python", theirs / "env"],
        ],
    }
    return {
        name: Newcomer(
            folder / name, [*commands, [folder / name / "env/bin/python", "-c", project.script]]
        )
        for name, commands in installs.items()
    }


def first_result(rig: Rig, project: Project) -> list[bool]:
    with rig.folder() as folder:
        tools = newcomers(rig, project, Path(folder))
        cold = alternate({name: tool.cold for name, tool in tools.items()}, rig.runs)
        results = [compare(f"first result with {project.name}, cold", cold, COLD)]
        sides = {name: tool.warm for name, tool in tools.items()}
        alternate(sides, 1)
        warm = alternate(sides, rig.runs)
        return [*results, compare(f"first result with {project.name}, warm", warm, WARM)]


first_tensorflow = partial(first_result, project=TENSORFLOW)
first_science = partial(first_result, project=SCIENCE)
