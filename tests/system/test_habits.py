"""Help, the manual, completions, colour, spelling and verbosity."""

import contextlib
import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest
from channels import CONDA, from_conda_forge
from kit import BUILD, TFGET, make_wheel


def commands_under(tfget, *words):
    """Each command's words, with its help."""
    text = tfget(*words, "--help").out
    yield words, text
    for listing in re.findall(r"^Commands.*:\n((?:  .*\n)+)", text, re.MULTILINE):
        for name in re.findall(r"^  (\S+)", listing, re.MULTILINE):
            yield from commands_under(tfget, *words, name)


def on_terminal(command, environ, typed=b"", until=None):
    """What a program writes to a terminal, up to its end or to the text `until`."""
    ours, its = pty.openpty()
    process = subprocess.Popen(
        command, stdin=its, stdout=its, stderr=its, env=environ, start_new_session=True
    )
    os.close(its)
    os.write(ours, typed)
    text = b""
    with contextlib.suppress(OSError):
        while (until is None or until not in text) and select.select([ours], [], [], 30)[0]:
            text += os.read(ours, 65536)
    process.kill()
    process.wait()
    os.close(ours)
    return text.decode()


@pytest.fixture
def on_path(tfget):
    return {**tfget.environ, "PATH": f"{Path(TFGET).parent}:{os.environ['PATH']}", "TERM": "xterm"}


def test_every_command_has_examples_that_parse_and_a_place_in_the_manual(tfget):
    manual = tfget("manual").out
    checked = subprocess.run(["mandoc", "-Tlint", "-Werror"], input=manual, text=True)
    assert checked.returncode == 0
    shown = subprocess.check_output(["mandoc", "-Tascii", "-Owidth=400"], input=manual, text=True)
    shown = re.sub(".\b", "", shown)
    for words, text in commands_under(tfget):
        examples = re.findall(r"^  (tfget .*)", text.split("Examples:")[1], re.MULTILINE)
        assert examples, words
        for example in examples if "\nCommands" not in text else []:
            assert example in shown
            # These two are refused together, once all else has parsed and before anything is done.
            refused = tfget("-q", "-v", *shlex.split(example)[1:], code=2)
            assert "--quiet or --verbose" in refused.text, example
        assert all(option in shown for option in re.findall(r"--[a-z][a-z-]+", text))


CASES = {
    "tfget unin": "uninstall",
    "tfget --registry install registry tok": "token",
    "tfget install --no-sm": "--no-smoke",
    "tfget install --device g": "gpu",
    "tfget install tensorflow-g": "tensorflow-gpu",
    "tfget inspect my-b": "my-build.whl",
}


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_tab_completes(tfget, on_path, tmp_path, shell):
    (tmp_path / "my-build.whl").touch()
    (tmp_path / "script").write_text(tfget("completions", shell).out)
    start = {"bash": "", "zsh": "autoload compinit; compinit -Du; bindkey -e;"}[shell]
    typed = f"cd {tmp_path}; {start} source ./script\n"
    # Control-A goes to the start of the line, which is then printed instead of run.
    typed += "".join(f"{line}\t\x01echo '='\n" for line in CASES) + "echo the'' end\n"
    command = [shell, "--norc" if shell == "bash" else "-f", "-i"]
    text = on_terminal(["setsid", "-cw", *command], on_path, typed.encode(), b"the end")
    for line, word in CASES.items():
        assert f"={line.rsplit(' ', 1)[0]} {word}" in text


def test_fish_completes(tfget, on_path, tmp_path):
    (tmp_path / "my-build.whl").touch()
    script = tfget("completions", "fish").out
    script += "".join(f"complete -C '{line}'\n" for line in CASES)
    environ = {**on_path, "HOME": str(tmp_path)}
    out = subprocess.check_output(["fish", "-c", script], env=environ, cwd=tmp_path, text=True)
    assert [line.split("\t")[0] for line in out.splitlines()] == list(CASES.values())


@pytest.mark.real
@pytest.mark.skipif(CONDA is None, reason="PowerShell comes from conda-forge")
def test_powershell_completes(tfget, on_path, tmp_path):
    from_conda_forge(tmp_path / "ps", "powershell")
    (tmp_path / "my-build.whl").touch()
    script = tfget("completions", "powershell").out
    for line in CASES:
        script += f"(TabExpansion2 '{line}' {len(line)}).CompletionMatches.ListItemText\n"
    (tmp_path / "try.ps1").write_text(script)
    environ = {**on_path, "HOME": str(tmp_path), "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    environ["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
    command = [tmp_path / "ps/bin/pwsh", "-NoProfile", "-File", "try.ps1"]
    out = subprocess.check_output(command, env=environ, cwd=tmp_path, text=True)
    assert out.split() == list(CASES.values())


def test_colour_is_for_terminals_that_have_not_refused_it(tfget, on_path):
    on_path.pop("NO_COLOR", None)
    assert "\x1b[1;31merror:\x1b[0m" in on_terminal([TFGET, "instal"], on_path)
    for refusal in ({"NO_COLOR": "1"}, {"TERM": "dumb"}):
        assert on_terminal([TFGET, "instal"], on_path | refusal).startswith("error: ")
    assert "\x1b" not in on_terminal([TFGET, "instal", "--json"], on_path)
    assert "\x1b" not in tfget("instal", code=2).text


def test_a_mistyped_name_draws_the_right_one(tfget, tmp_path):
    tfget.publish(make_wheel(tmp_path, "teamlib"))
    tfget.install("teamlib")
    for typed, meant in {
        "instal teamlib": "install",
        "registry token lsit registry": "list",
        "install teamlib --evn=env": "--env",
        "list --jsno": "--json",
        "install temalib --env env": "teamlib",
        "install tensorflwo --env env": "tensorflow",
        "uninstall teamlb --env env": "teamlib",
        "verify teamlb --env env": "teamlib",
        "source remove taem": "team",
    }.items():
        assert f"did you mean `{meant}`?" in tfget(*typed.split(), code=None).err, typed
    assert "did you mean" not in tfget("frobnicate", code=2).err


def test_verbose_tells_of_requests_and_children_but_no_secret(tfget, index):
    index.add("demo")
    address = index.simple.replace("//", "//user:hunter2@")
    told = tfget.install("demo", "-v", "--index-url", address, "--json")
    assert re.search(r"^\[\d+\.\d+\] GET http\S+/demo-1.0\S+\.whl: 200$", told.err, re.MULTILINE)
    assert "] running " in told.err and "hunter2" not in told.text and told.json["steps"]
    assert tfget.install("demo", "--reinstall", "--quiet").err == ""
    assert re.fullmatch(r"tfget \d+\.\d+\.\d+\n", tfget("--version").out)


def test_cmake_installs_a_program_that_stands_alone(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path], check=True)
    assert "--device" in (tmp_path / "share/man/man1/tfget.1").read_text().replace("\\-", "-")
    for name in (
        "bash-completion/completions/tfget",
        "zsh/site-functions/_tfget",
        "doc/tfget/docs",
    ):
        assert (tmp_path / "share" / name).exists()
    assert subprocess.run([tmp_path / "bin/tfget", "host"], cwd="/").returncode == 0


@pytest.mark.parametrize(
    "within, facts, advice",
    [
        (["container"], {}, "--gpus all"),
        (["container", "wsl2"], {"gpu_problem": {"kind": "mismatch"}}, "from the image"),
        (["wsl2"], {}, "in Windows, never in Linux"),
        (["wsl2"], {"gpu_problem": {"kind": "no-driver"}}, "/usr/lib/wsl/lib"),
        (["wsl2"], {"driver": "410.48", "gpus": [{"cc": "7.5"}]}, "upgrade the driver in Windows"),
        (["wsl1"], {}, "wsl --set-version"),
    ],
)
def test_advice_fits_wsl_and_containers(tfget, tmp_path, within, facts, advice):
    build = '{"name": "a", "version": "1", "tag": "py3-none-any", "cuda": "11.2", "sass": ["7.5"]}'
    (tmp_path / "build.json").write_text(build)
    host = tfget.host("host.json", within=within, **facts)
    assert advice in tfget("check", "build.json", "--host", host, "--device", "gpu", code=3).out


@pytest.mark.parametrize(
    "kernel, found",
    [("5.15.153.1-microsoft-standard-WSL2", {"wsl2"}), ("4.4.0-19041-Microsoft", {"wsl1"})],
)
def test_wsl_and_containers_are_recognised(tfget, tmp_path, kernel, found):
    if subprocess.run(["unshare", "-rm", "true"]).returncode != 0:
        pytest.skip("this user may not make a mount namespace")
    (tmp_path / "kernel").write_text(kernel + "\n")
    script = 'mount --bind kernel /proc/sys/kernel/osrelease && exec "$@"'
    prefix = ["unshare", "-rm", "sh", "-c", script, "sh"]
    host = tfget("host", "--json", prefix=prefix, env={"container": "podman"}).json
    assert set(host["within"]) == found | {"container"}
