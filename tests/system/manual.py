"""What the README and the reference pages show. A release keeps a copy, as commands.json."""

import re

# What cannot run in test_docs.py, and where it is tried instead.
ELSEWHERE = {
    "tools/": "CI, and a clean Debian",
    "export PATH=": "the program under test is on the path",
    "sudo ": "test_serving.py checks the unit",
    "bash build.sh": "test_recipe.py",
    "build/venv/bin/python tools/bench": "by hand",
    "python -m pytest tuf_conformance": "by hand",
    "tfget install libtensorflow-gpu==1.12 --prefix out": "test_bindings.py",
}
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]+")


def pages_in(checkout):
    return [checkout / "README.md", *sorted((checkout / "docs").glob("*.md"))]


def commands_of(page):
    commands = []
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.M | re.S):
        lines = block.replace("\\\n", "").splitlines()
        shown = [line[2:] for line in lines if line.startswith("$ ")]
        commands += shown if kind == "console" else filter(None, lines)
    return [
        each.split("  # ")[0].strip() for each in commands if not each.startswith(tuple(ELSEWHERE))
    ]


def shown_in(checkout):
    """Each page's commands, and every option that the command reference names."""
    pages = {page.name: commands_of(page) for page in pages_in(checkout) if commands_of(page)}
    options = OPTION.findall((checkout / "docs/commands.md").read_text())
    return {"pages": pages, "options": sorted(set(options))}
