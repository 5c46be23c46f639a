"""What every package says of tfget, and the tree that each is made from."""

from __future__ import annotations

import os
import re
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SUMMARY = "Installs the prebuilt ML binary that will run on this machine, and proves that it does"
VERSION: str = re.findall(r"project\(tfget VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]


def source_time() -> int:
    """The time of every file in a package, so that one commit always gives the same bytes."""
    stated = os.environ.get("SOURCE_DATE_EPOCH")
    if not stated and (ROOT / ".git").exists():
        stated = subprocess.check_output(["git", "log", "-1", "--format=%ct"], cwd=ROOT, text=True)
    return int(stated or time.time())


def install(build: Path, tree: Path) -> Path:
    command = ["cmake", "--install", str(build), "--prefix", str(tree), "--strip"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return tree


def files_in(tree: Path) -> dict[str, Path]:
    return {
        path.relative_to(tree).as_posix(): path
        for path in sorted(tree.rglob("*"))
        if path.is_file()
    }


def mode_of(name: str) -> int:
    return 0o755 if name.endswith(("bin/tfget", "scripts/tfget", ".exe")) else 0o644
