"""The guides, each run by one bash from start to finish on real packages, with its output compared.

With TFGET_TEST_WRITE_GUIDES=1, the output in each guide is replaced by what its commands print.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from kit import PYTHON, ROOT, SERIES, TFGET, Tfget
from served import free_port

GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)
FILE = re.compile(r"`([\w./-]+)`:\n\n```(?!console)\w*\n(.*?)^```", re.MULTILINE | re.DOTALL)
MARK = "@@@ step"
# A line that the reader copies from an earlier command's output.
COPIED = ("tfget join ", "tfget source add ")
# What differs between runs and machines.
VARIES = [
    r"(tfget_)?\b[0-9a-f]{12,}\b|tfget_\w+",
    r"\d{4}-\d\d-\d\d(T[\d:]+Z)?",
    r"\b[\d.]+ [kMG]?B\b",
    r"\b3\.11\.\d+",
    r"note: the newer .*",
    r"\b(pip|setuptools) [\d.]+",
    r" +",
]


def masked(text):
    for pattern in VARIES:
        text = re.sub(pattern, "*", text)
    return text


def script_of(commands, port):
    lines = ["exec 2>&1", "trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT"]
    for command in commands:
        command = command.replace(":8470", f":{port}")
        if start := next((each for each in COPIED if command.startswith(each)), None):
            command = f'eval "$(grep -o "{start}.*" "$TRANSCRIPT" | tail -1)"'
        if command.endswith("&"):
            health = f"curl -s --noproxy '*' 127.0.0.1:{port}/healthz"
            command += f"\nfor _ in $(seq 300); do {health} >/dev/null && break; sleep 0.1; done"
        lines += [command, f"echo '{MARK}'"]
    return "\n".join(lines)


def follow_dockerfile(lines, context, environ):
    """A stand-in for Docker, in which a directory is the image and its /opt.

    The program under test takes the place of the package. tools/root-check runs every line.
    """
    (context / "tfget.deb").touch()
    image = context.with_name("image")
    image.mkdir()
    for verb, rest in (line.split(" ", 1) for line in lines.splitlines()):
        if verb == "COPY":
            for name in rest.split()[:-1]:
                shutil.copy(context / name, image)
        elif verb == "RUN" and rest.startswith("tfget "):
            command = rest.replace("/opt/", f"{image}/")
            subprocess.run(["sh", "-c", command], cwd=image, env=environ, check=True)
    subprocess.run([TFGET, "verify", "--env", image / "venv"], env=environ, check=True)


@pytest.mark.real
@pytest.mark.skipif(SERIES != "3.11", reason="the guides show what Python 3.11 gets")
@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_prints_what_it_shows(guide, tmp_path):
    text, port, home = guide.read_text(), free_port(), tmp_path / "user"
    home.mkdir()
    for name, content in FILE.findall(text):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content)
    environ = Tfget(home, online=True).environ
    tools = [Path(TFGET).parent, Path(PYTHON).parent, Path(sys.executable).parent, "/usr/bin"]
    ask = [sys.executable, "-c", "import pip_index; print(pip_index.index_url(), end='')"]
    index = subprocess.check_output(ask, cwd=ROOT / "tools/lib", text=True)
    environ |= {"PATH": os.pathsep.join(map(str, tools)), "TFGET_HOME": f"{home}/.tfget"}
    # A C library comes from conda's channels, and nothing else may.
    environ |= {} if "--prefix" in text else {"TFGET_CONDA": "none"}
    environ |= {"PYENV_ROOT": str(tmp_path), "TRANSCRIPT": tmp_path / "log"}
    environ |= {"UV_CACHE_DIR": tmp_path / "uv", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    environ |= {"PIP_ROOT_USER_ACTION": "ignore", "UV_DEFAULT_INDEX": index, "INDEX": index}

    steps = STEP.findall(text)
    with (tmp_path / "log").open("w") as log:
        script = script_of([command for command, _ in steps], port)
        subprocess.run(["bash", "-c", script], cwd=home, env=environ, stdout=log, timeout=900)
    printed = (tmp_path / "log").read_text().replace(f":{port}", ":8470")
    for path, shown in [(home, "/home/user"), (PYTHON, "/usr/bin/python3.11"), (index, "INDEX")]:
        printed = printed.replace(str(path), shown)
    outputs = printed.replace(f"{Path(PYTHON).parent}/python3", "/usr/bin/python3").split(
        f"{MARK}\n"
    )

    if os.environ.get("TFGET_TEST_WRITE_GUIDES"):
        fresh = (re.sub(r"tfget_[0-9a-f]{12,}", "tfget_CODE", each) for each in outputs)
        guide.write_text(STEP.sub(lambda step: f"$ {step[1]}\n{next(fresh)}", text))
        return
    for (command, shown), output in zip(steps, outputs[:-1], strict=True):
        assert masked(output) == masked(shown), f"{command}\n{output}"
    for lines in re.findall(r"^```dockerfile\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        follow_dockerfile(lines, home, environ)
    shutil.rmtree(home)
