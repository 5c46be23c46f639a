"""What planning alone costs, on made-up projects that are hard for a resolver."""

import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kit import make_wheel

from .inputs import bare_environ
from .measure import Command, alternate, peak_megabytes, run, verdict
from .rig import Rig

Release = tuple[str, str, list[str]]
ROUNDS = 15


def chain() -> Iterator[Release]:
    """Every path down five projects of ten versions ends in the same conflict."""
    for level in range(5):
        for minor in range(10):
            yield f"p{level}", f"1.{minor}", [f"p{level + 1}" if level < 4 else "base>=2"]


def pair() -> Iterator[Release]:
    """Two projects that are released in step, each of 330 versions that will not do."""
    for minor in range(330):
        yield "p0", f"1.{minor}", [f"p1>=1.{minor}"]
        yield "p1", f"1.{minor}", ["base>=2"]


def empty_environment(folder: Path) -> Path:
    run([sys.executable, "-m", "venv", "--without-pip", folder / "env"])
    return folder / "env"


def solver(rig: Rig) -> list[bool]:
    results = []
    for releases in (chain, pair):
        with rig.folder() as name:
            folder = Path(name)
            ways_out: list[Release] = [("p0", "0.1", []), ("base", "1", []), ("base", "2", [])]
            for project, version, needs in [*releases(), *ways_out]:
                make_wheel(folder / "wheels", project, version, requires=needs)
            (folder / "r.txt").write_text(f"--no-index\n-f {folder / 'wheels'}\np0\nbase<2\n")
            env = empty_environment(folder)
            request: Command = ["install", "--dry-run", "-r", folder / "r.txt"]
            commands: dict[str, Command] = {
                "tfget": [rig.inputs.tfget, *request, "--env", env],
                "uv": [rig.inputs.peers / "uv", "pip", *request, "--python", env],
            }
            environ = bare_environ(folder / "home")
            sides = {side: partial(run, command, environ) for side, command in commands.items()}
            alternate(sides, 1)
            ours, theirs = alternate(sides, ROUNDS).values()
        ratios = [a.cpu / b.cpu for a, b in zip(ours, theirs, strict=True)]
        results.append(verdict(f"CPU to solve the {releases.__name__}, to uv", ratios, high=3))
        print(f"  {statistics.median(cost.cpu for cost in ours):.3f} s of CPU", flush=True)
    return results


def lines(rig: Rig) -> list[bool]:
    counts = (1500, 150)
    with rig.folder() as name:
        folder = Path(name)
        wheels = [make_wheel(folder / "wheels", f"p{number}") for number in range(max(counts))]
        index = rig.url_of(rig.inputs.index("many", wheels))
        request: Command = ["install", "--dry-run", "--index-url", index]
        request = [rig.inputs.tfget, *request, "--env", empty_environment(folder)]
        commands: dict[str, Command] = {}
        for count in counts:
            listed = folder / f"{count}.txt"
            listed.write_text("".join(f"p{number}==1.0\n" for number in range(count)))
            commands[str(count)] = [*request, "-r", listed]
        environ = bare_environ(folder / "home")
        large, small = (peak_megabytes(command, environ) for command in commands.values())
        sides = {side: partial(run, command, environ) for side, command in commands.items()}
        many, few = alternate(sides, rig.runs).values()
    ratios = [a.cpu / b.cpu for a, b in zip(many, few, strict=True)]
    return [
        verdict("CPU for 1,500 requirements, to 150", ratios, high=12),
        verdict("peak memory for 1,500 requirements, to 150", [large / small], high=12),
    ]
