"""The commands that the docs show, and those of each release, run by bash in each page's order.

Small stand-ins take the place of real frameworks, which test_frameworks.py installs, and loopback
takes the place of every address.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from backends import CREDENTIALS
from kit import ROOT, TFGET, make_wheel, sha256
from libraries import PROGRAM, libtensorflow
from manual import OPTION, pages_in, shown_in
from projects import make_project
from pythons import RELEASE, standalone_archive
from served import free_port, make_certificate

PAGES = pages_in(ROOT)
TODAY = shown_in(ROOT)["pages"]
RELEASED = {
    path.parent.name: json.loads(path.read_text())
    for path in sorted(ROOT.glob("tests/data/released/*/commands.json"))
}
SCRIPTS = [pytest.param(page, commands, id=page) for page, commands in TODAY.items()] + [
    pytest.param(page, commands, id=f"{page} of {release}")
    for release, shown in RELEASED.items()
    for page, commands in shown["pages"].items()
    if commands != TODAY.get(page)
]


class Reader:
    """Someone who has joined a team, and has the files that the pages speak of."""

    def __init__(self, served, index):
        self.served, self.tfget, self.folder = served, served.tfget, served.tfget.folder
        self.servers = ExitStack()
        self.tfget(*self.tfget("registry", "invite", served.folder, "me").out.split()[1:])
        self.wheel = self.folder / make_wheel(self.folder / "dist", "dep")
        self.words = {
            r"\[(KEY|COPY)\.\.\.\]": "",
            r"ssh node1 ": "",
            # The lab has what this machine may lack.
            r"--host lab\.json": r"\g<0> --gpu 6.1 --driver 410.48 --python 3.6",
            r"\S+_x86_64\.whl|my-build\.whl|dep-1\S+\.whl": self.wheel,
            r"(?<![\w/.-])tensorflow(?![\w.)]|-gpu)": "demo",
            r"(?<![\w/.-])tensorflow-gpu": "demo-gpu",
            r"/media/usb/root": "DIR.state/keys/root",
            r"\bDIR\b": served.folder,
            r"sha256:\w*\.\.\.": sha256(served.root),
            r"463051467281": sha256(self.wheel)[:12],
            r"https://index\.example\.org": index.url,
            r"--url \S+": "",
            r"https://builds\.example[.\w:]*": served.url,
            r"\$TOKEN": served.token,
            r"\$URL": served.url,
            r" /(media|srv|mnt)/": r" \1/",
        }

    def fill(self, text):
        """Publishes and writes what `text` needs."""
        for name, version in [("demo", "1.12"), ("demo-gpu", "1.12"), ("demo-gpu", "1.15")]:
            self.served.publish(make_wheel(self.folder / "wheels", name, version))
        self.served.publish(make_wheel(self.folder / "wheels", "app"))
        for name in set(re.findall(r"--host (\S+\.json)", text)):
            self.tfget.host(name, driver="410.48", gpus=[{"cc": "6.1"}])
        for name in ["media/disk", "media/stick", "srv", "mnt"]:
            (self.folder / name).mkdir(parents=True)
        for name in set(re.findall(r"(\w+)\.pub", text)) - {"root", "key"}:
            self.tfget("key", "new", name)
        error = "ImportError: libcublas.so.9.0: cannot open shared object file"
        for name, content in {
            "error.log": error,
            "train.py": f"print('{error}')",
            "lscpu.txt": "Architecture: x86_64\nFlags: sse sse2 pni ssse3 avx\n",
            "smi.txt": "| NVIDIA-SMI 410.48    Driver Version: 410.48 |\n",
            "requirements.txt": "app\n",
            "main.c": PROGRAM,
        }.items():
            (self.folder / name).write_text(content)
        if "libtensorflow" in text:
            self.served.publish(shutil.copy(libtensorflow(self.folder, "2.8.0"), self.folder))
        if "install -e ." in text:
            make_project(self.folder, "mine")
        if "cpython" in text:
            name = f"cpython-{RELEASE}-x86_64-unknown-linux-gnu-install_only.tar.gz"
            self.words[r"cpython-\S+"] = standalone_archive(self.folder / name)
        make_certificate(self.folder, "docs")

    def run(self, shown):
        line = shown
        for pattern, word in self.words.items():
            # A recipe is for the real framework, and installs nothing.
            if not (line.startswith("tfget recipe") and "tensorflow" in pattern):
                line = re.sub(pattern, str(word), line)
        folders = [Path(TFGET).parent, Path(sys.executable).parent, self.tfget.environ["PATH"]]
        environ = self.tfget.environ | {"PATH": ":".join(map(str, folders))}
        # Whatever pip and uv install goes here.
        environ |= {"PIP_TARGET": "by-pip", "VIRTUAL_ENV": str(self.folder / "venv")}
        options = {"cwd": self.folder, "env": environ, "text": True, "stdout": subprocess.PIPE}
        if "registry serve" not in line:
            line = re.sub(r"^curl ", "curl --fail ", line)
            done = subprocess.run(
                ["bash", "-c", line], stderr=subprocess.STDOUT, timeout=300, **options
            )
            assert done.returncode == 0, f"{shown}\n{line}\n{done.stdout}"
            return done.stdout
        line = re.sub(r"--listen \S+", "", line) + f" --quiet --listen 127.0.0.1:{free_port()}"
        server = subprocess.Popen(["bash", "-c", line], start_new_session=True, **options)
        self.servers.enter_context(server)
        self.servers.callback(os.killpg, server.pid, signal.SIGTERM)
        assert any(each.startswith("serving") for each in server.stdout), shown
        return ""


# What a page takes for granted.
BEFORE = {
    "operations.md": ["tfget publish my-build.whl --registry builds"],
    "fleet.md": ["tfget enrol other --output nodes"],
    "trust.md": [
        "tfget mirror sync /mnt/mirror tensorflow",
        "tfget registry publisher add DIR bob bob.pub",
    ],
}
# What a page says that other people do.
AFTER = {
    "tfget registry root sign": [
        f"tfget registry root sign next.json --key {key}" for key in ["bob", "DIR.state/keys/root"]
    ],
}


@pytest.mark.parametrize(("page", "commands"), SCRIPTS)
@pytest.mark.slow
def test_a_pages_commands_work(page, commands, served, serve, request, tmp_path):
    reader = Reader(served, serve(tmp_path / "index"))
    reader.fill("\n".join(commands))
    served.tfget("install", "app", "--env", "venv")
    with reader.servers:
        for command in BEFORE.get(page, []) + commands:
            if "postgresql://" in command:
                served.tfget.environ.update(CREDENTIALS)
                storage = shlex.join(request.getfixturevalue("backends").new_storage())
                command = re.sub(r"--catalog .* --endpoint \S+", storage, command)
            reader.run(command)
            for start, more in AFTER.items():
                for each in more if command.startswith(start) else []:
                    reader.run(each)


@pytest.mark.parametrize("release", RELEASED)
def test_a_releases_options_are_still_there(release, tfget):
    known = OPTION.findall(tfget("manual").out.replace("\\-", "-"))
    assert set(RELEASED[release]["options"]) - {*known, "--help", "--version"} == set()


def test_the_command_reference_is_the_programs_help():
    written = subprocess.check_output([ROOT / "tools/command-reference", TFGET], text=True)
    stale = "run tools/command-reference --write"
    assert written == (ROOT / "docs/commands.md").read_text(), stale


def test_every_link_leads_somewhere():
    for page in [*PAGES, ROOT / "CHANGELOG.md", *(ROOT / "docs/guides").glob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "``", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                slugs = [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
                ]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"
