"""What people write keeps its bytes, its comments and its links, and a slip in it is named."""

import base64
import json
import os
import subprocess

import pytest
from kit import TFGET, make_wheel

ANN, BOB, CAT = (letter * 64 for letter in "abc")
MISSING = "ImportError: libcublas.so.9.0: cannot open shared object file: No such file or directory"


@pytest.mark.parametrize(
    "script",
    [
        'assert len("a\u200bb\u00a0\ufeff") == 5 and "\u00a0" != " "\r\n'.encode(),
        b'# coding: latin-1\nassert "\xe9" == chr(0xE9)\n',
    ],
)
def test_a_smoke_script_keeps_its_bytes(tfget, tmp_path, script):
    script += b"open(%r, 'wb').write(open(__file__, 'rb').read())\n" % str(tmp_path / "ran")
    (tmp_path / "smoke.py").write_bytes(script)
    tfget.publish(make_wheel(tmp_path, "demo"), "--smoke", "smoke.py")
    tfget.install("demo")
    assert (tmp_path / "ran").read_bytes() == script


def test_a_script_that_python_cannot_run_is_not_signed(tfget, tmp_path):
    (tmp_path / "smoke.py").write_text("pass", "utf-16")
    publish = ["publish", make_wheel(tmp_path, "demo"), "--registry", "registry"]
    assert "UTF-16" in tfget(*publish, "--smoke", "smoke.py", code=2).err


@pytest.mark.parametrize("password", [b"caf\xe9", "a\u00a0b\u200bc".encode()])
def test_a_password_keeps_its_bytes(tfget, index, tmp_path, password):
    index.add("demo")
    (tmp_path / "netrc").write_bytes(b"machine 127.0.0.1 login ann password %s\r\n" % password)
    tfget("resolve", "demo", env={"NETRC": tmp_path / "netrc"})
    assert (
        index.requests[0][1]["authorization"].split()[1]
        == base64.b64encode(b"ann:" + password).decode()
    )


@pytest.mark.parametrize("name", [b"caf\xe9", "a\u00a0b\u200bc".encode()])
def test_a_path_keeps_its_bytes(tfget, tmp_path, name):
    (tmp_path / os.fsdecode(name + b".txt")).write_text(str(make_wheel(tmp_path, "demo")))
    (tmp_path / "all.txt").write_bytes(b"\xef\xbb\xbf-r " + name + b".txt\r\n")
    assert "demo 1.0" in tfget.install("-r", "all.txt", "--dry-run").out


@pytest.fixture
def settings(tfget):
    (tfget.folder / "home").mkdir()
    return tfget.folder / "home/settings.toml"


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_settings_keep_their_link_mode_and_comments(tfget, settings, tmp_path, link):
    written = (
        b"# caf\xe9\r\n[[pin]]  # ours\r\n  project = 'Demo'  # '#\r\n"
        b'keys = [\r\n  "%s",  # Ann\r\n  "%s",  # Bob\r\n]\r\n# the end'
    ) % (ANN.encode(), BOB.encode())
    dotfile = tmp_path / "dotfile"
    dotfile.write_bytes(written)
    dotfile.chmod(0o640)
    link(dotfile, settings)
    tfget("pin", "add", "other", CAT)
    assert dotfile.read_bytes().startswith(written)
    tfget("pin", "add", "demo", CAT)
    tfget("pin", "remove", "demo", ANN)
    assert f"'{BOB}',  # Bob\r\n".encode() in dotfile.read_bytes()
    assert tfget("pin", "list", "--json").json["pins"][0]["keys"] == [BOB, CAT]
    tfget("pin", "remove", "demo")
    for comment in [b"# caf\xe9", b"# ours", b"# '#", b"# Ann", b"# Bob", b"# the end"]:
        assert dotfile.read_bytes().count(comment) == 1
    assert [pin["project"] for pin in tfget("pin", "list", "--json").json["pins"]] == ["other"]
    assert settings.samefile(dotfile)
    assert dotfile.stat().st_mode & 0o777 == 0o640


def test_settings_that_gain_a_token_become_private(tfget, settings, served):
    settings.write_text("# mine\n")
    settings.chmod(0o644)
    add = ["source", "add", "team", served.url, "--root", served.root]
    tfget(*add)
    assert settings.stat().st_mode & 0o777 == 0o644
    settings.write_text(settings.read_text().replace("'team'", "'team' # ask ops"))
    tfget(*add, "--token", served.token)
    assert settings.stat().st_mode & 0o777 == 0o600
    assert served.token in settings.read_text()
    tfget("source", "remove", "team")
    assert settings.read_text().split() == ["#", "mine", "#", "ask", "ops"]


def test_settings_that_are_written_inline_can_be_changed(tfget, settings):
    settings.write_text(
        f'pin = [\n  {{project = "demo", keys = ["{ANN}"]}}, # Ann\n]\nformat = 1\n'
    )
    tfget("pin", "add", "other", BOB)
    assert [pin["keys"] for pin in tfget("pin", "list", "--json").json["pins"]] == [[ANN], [BOB]]
    assert "# Ann" in settings.read_text()


@pytest.mark.parametrize("before", ["", "[", 'x = """a""""\n', "x = " + "{y = 1, a.a.a = " * 99])
def test_deep_settings_are_refused(tfget, settings, before):
    settings.write_text(before + "a." * 200000 + "a = 1\n")
    assert "nests deeper" in tfget("source", "list", code=2).err


def test_a_setting_that_is_not_utf8_is_refused(tfget, settings):
    settings.write_bytes(b"[[source]]\ntoken = 'caf\xe9'\n")
    assert "settings.toml:2: it is not UTF-8" in tfget("source", "list", code=2).err


def test_a_lock_keeps_its_link_and_mode(tfget, index, tmp_path):
    index.add("demo")
    tfget("lock", "demo")
    (tmp_path / "pylock.toml").rename(tmp_path / "real.toml")
    (tmp_path / "pylock.toml").symlink_to("real.toml")
    (tmp_path / "real.toml").chmod(0o600)
    index.add("demo", "2.0")
    tfget("lock", "demo", "--upgrade")
    assert "2.0" in (tmp_path / "real.toml").read_text()
    assert (tmp_path / "real.toml").stat().st_mode & 0o777 == 0o600


def pipe_to_doctor(tfget, pieces, *arguments):
    """Gives its output and its peak memory in MiB. A pipe that closes early is an exception."""
    command = [TFGET, "doctor", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=tfget.folder, env=tfget.environ, **pipes) as doctor:
        doctor.stdin.writelines(pieces)
        doctor.stdin.flush()
        with open(f"/proc/{doctor.pid}/status") as status:
            peak = int(status.read().split("VmHWM:")[1].split()[0]) / 1024
        return doctor.communicate()[0].decode(), peak


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), (" ", "utf-8"), ("\r", "utf-16")]
)
@pytest.mark.slow
def test_doctor_streams_a_log(tfget, ending, encoding):
    progress = f"Epoch 3/100 [====>...] - ETA: 12s - loss: 0.1234{ending}" * 400_000
    _, idle = pipe_to_doctor(tfget, [b" " * 2**18], "-")
    report, peak = pipe_to_doctor(tfget, [(progress + MISSING).encode(encoding)], "-")
    assert "libcublas.so.9.0" in report
    assert peak < idle + 8


@pytest.mark.parametrize("arguments", [["absent.log", "-"], ["-", "--no-such-option"]])
@pytest.mark.slow
def test_doctor_reads_its_pipe_to_the_end_after_an_error(tfget, arguments):
    report, _ = pipe_to_doctor(tfget, [b"step\n" * 2**20], *arguments)
    assert report.startswith("error")


@pytest.mark.parametrize(
    ("host", "build", "message"),
    [
        ({"gpu": []}, {}, "`gpu` is not a known key; did you mean `gpus`?"),
        ({"gpus": [{"name": "T4", "CC": "7.5"}]}, {}, "`gpus[0].CC` is not a known key; did"),
        ({"gpu_problem": {"kind": "stub", "why": ""}}, {}, "the keys here are detail, kind"),
        ({}, {"ISA": ["avx2"]}, "`ISA` is not a known key; did you mean `isa`?"),
        ({}, {"library_details": {"libz.so.1": {"uses": "opened"}}}, "did you mean `use`?"),
        ({"format": 2, "tpus": []}, {}, "upgrade"),
    ],
)
def test_an_unknown_key_is_named(tfget, tmp_path, host, build, message):
    build = {"name": "demo", "version": "1.0", "tag": "py3-none-any", **build}
    (tmp_path / "build.json").write_text(json.dumps(build))
    path = tfget.host("host.json", **host)
    assert message in tfget("check", "build.json", "--host", path, code=None).err
    if host:
        assert message in tfget("host", "--from", path, code=None).err


def test_a_receipt_of_another_release_may_have_more_keys(tfget, tmp_path):
    tfget.install(make_wheel(tmp_path, "demo"))
    path = tfget.site / "demo-1.0.dist-info/tfget-receipt.json"
    receipt = json.loads(path.read_text())
    receipt["build"]["rocm"] = None
    path.write_text(json.dumps(receipt))
    assert tfget.versions() == {"demo": "1.0"}
