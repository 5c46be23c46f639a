"""tfget removes only what it wrote, and commands that read change nothing."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from kit import PYTHON, SERIES, compile_library, make_wheel, snapshot


def texts_under(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
    return {path.read_bytes() for path in files}


def stamps(folder):
    return {path: path.lstat().st_ctime_ns for path in [folder, *folder.rglob("*")]}


def waiting(folder, version="2.0", ending=""):
    """Its import waits for as long as the file `waiting` is there, if WAIT is set."""
    code = f"""
import os, time
version = {version!r}
if os.environ.pop("WAIT", ""):
    open({str(folder / "waiting")!r}, "w").close()
    while os.path.exists({str(folder / "waiting")!r}):
        time.sleep(0.01)
    {ending}
"""
    return make_wheel(
        folder, "demo", version, {"demo/__init__.py": code, f"demo/v{version[0]}.py": ""}
    )


def start_until_smoke_test(tfget, *arguments):
    process = tfget.start(
        "install", *arguments, "--env", "env", "--python", PYTHON, env={"WAIT": 1}
    )
    while not (tfget.folder / "waiting").exists():
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    return process


def kill_in_smoke_test(tfget, *arguments):
    process = start_until_smoke_test(tfget, *arguments)
    process.kill()
    process.communicate()
    (tfget.folder / "waiting").unlink()


def test_a_work_folder_that_is_also_the_home(tfget, tmp_path):
    tfget.install(make_wheel(tmp_path, "base"))
    tfget.environ["TFGET_HOME"] = str(tmp_path / "env/.tfget")
    tfget.publish(make_wheel(tmp_path, "demo"))
    mine = [tmp_path / "env/.tfget" / name for name in ("backup/0", "stage/x", "change-log/x")]
    for path in mine:
        path.parent.mkdir()
        path.write_text("mine")
    tfget.install("demo")
    tfget("verify", "--prefix", "env", "--repair")
    tfget("uninstall", "demo", "--env", "env")
    assert all(path.read_text() == "mine" for path in mine)
    assert (tmp_path / "env/.tfget/keys/publisher").exists()
    assert tfget("source", "list", "--json").json["sources"]


@pytest.mark.parametrize("name", ["lock", "journal.json"])
def test_a_users_file_under_one_of_tfgets_names(tfget, tmp_path, name):
    tfget.install(make_wheel(tmp_path, "base"))
    (tmp_path / "env/.tfget").mkdir()
    (tmp_path / "env/.tfget" / name).write_text("{}")
    refused = tfget.install(make_wheel(tmp_path, "demo"), code=None)
    assert refused.code != 0 and name in refused.err
    assert (tmp_path / "env/.tfget" / name).read_text() == "{}"


@pytest.mark.parametrize("killed", [False, True])
def test_commands_that_read_write_nothing(tfget, tmp_path, killed):
    tfget.publish(waiting(tmp_path, "1.0"))
    tfget.install("demo")
    if killed:
        kill_in_smoke_test(tfget, waiting(tmp_path))
    before = stamps(tmp_path / "env")
    for command in (
        ["list"],
        ["verify"],
        ["doctor"],
        ["install", "demo", "--dry-run"],
        ["resolve", "demo"],
    ):
        result = tfget(*command, "--env", "env", code=1 if killed and command == ["verify"] else 0)
        assert ("did not finish" in result.err) == killed
        assert not (killed and "all is well" in result.out)
    assert stamps(tmp_path / "env") == before
    assert tfget("list", "--env", "env", "--json").json["unfinished"] == killed
    tfget("verify", "--env", "env", "--repair")
    assert tfget.versions() == {"demo": "1.0"}


def test_what_verify_learns_is_remembered_outside_the_environment(tfget, tmp_path):
    digest = tfget.publish(make_wheel(tmp_path, "demo"))
    tfget.install("demo", "--no-smoke")
    before = snapshot(tmp_path / "env")
    tfget("yank", digest, "--reason", "wrong answers", "--registry", "registry")
    tfget("verify", "--env", "env", code=1)
    assert "passed (yanked)" in tfget("list", "--env", "env").out
    assert "wrong answers" in tfget("verify", "--env", "env", "--offline", code=1).out
    assert snapshot(tmp_path / "env") == before


@pytest.mark.parametrize("work", ["upgrade", "downgrade", "uninstall", "dependent", "edit"])
@pytest.mark.many_cases
def test_an_undo_stops_at_later_work(tfget, tmp_path, work):
    tfget.install(waiting(tmp_path, "1.0"))
    kill_in_smoke_test(tfget, waiting(tmp_path))
    if work == "uninstall":
        tfget.pip("uninstall", "--yes", "demo")
    elif work == "dependent":
        tfget.pip("install", "--no-index", make_wheel(tmp_path, "app", requires=["demo>=2"]))
    elif work == "edit":
        (tfget.site / "demo/v2.py").write_text("mine = 1")
    else:
        tfget.pip("install", "--no-index", waiting(tmp_path, "3.0" if work == "upgrade" else "1.0"))
    before = snapshot(tfget.site)
    assert "was not fully undone" in tfget.install(make_wheel(tmp_path, "other")).err
    tfget("uninstall", "other", "--env", "env")
    assert snapshot(tfget.site) == before
    assert not (tmp_path / "env/.tfget").exists()


def test_a_failed_test_is_not_undone_over_pips_work(tfget, tmp_path):
    tfget.install(waiting(tmp_path, "1.0"))
    process = start_until_smoke_test(tfget, waiting(tmp_path, ending="1 / 0"))
    tfget.pip("install", "--no-index", waiting(tmp_path, "3.0"))
    (tmp_path / "waiting").unlink()
    assert "another tool has changed" in process.communicate()[1] and process.returncode == 5
    assert [path.name for path in tfget.site.glob("demo-*")] == ["demo-3.0.dist-info"]


def test_an_edit_during_a_failed_test_is_kept_and_the_old_version_is_whole(tfget, tmp_path):
    tfget.install(waiting(tmp_path, "1.0"))
    before = snapshot(tfget.site)
    process = start_until_smoke_test(tfget, waiting(tmp_path, ending="1 / 0"))
    (tfget.site / "demo/__init__.py").write_text("my fix")
    (tmp_path / "waiting").unlink()
    (kept,) = process.communicate()[1].split("could not stay in place: ")[1].splitlines()[:1]
    assert (tmp_path / kept).read_text() == "my fix"
    assert snapshot(tfget.site) == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("name", ["train.py", "lib/notes.txt", "bin/activate", ".gitignore"])
@pytest.mark.many_cases
def test_a_file_saved_in_a_new_environment(tfget, tmp_path, stop, name):
    process = start_until_smoke_test(tfget, waiting(tmp_path))
    (tmp_path / "env" / name).write_text("my work")
    process.send_signal(stop)
    process.communicate()
    tfget.install(waiting(tmp_path))
    assert (tmp_path / "env" / name).read_text() == "my work"
    assert (tfget.site / "pip/__init__.py").exists() and tfget.versions() == {"demo": "2.0"}


def test_what_an_install_displaces_is_kept(tfget, tmp_path):
    old = {
        "demo/__init__.py": "",
        "demo/edited.py": "",
        "demo/dropped.py": "",
        "demo/turns/a.py": "",
    }
    tfget.install(make_wheel(tmp_path, "demo", files=old))
    mine = ["demo/edited.py", "demo/dropped.py", "demo/new.py", "demo/turns/mine.txt", "demo/sub"]
    mine += ["demo-1.0.dist-info/notes.txt", "../../../bin/demo"]
    for name in mine:
        (tfget.site / name).write_text(f"my {name}")
    (tfget.site / "demo/same.py").write_text("same = 1")
    new = {"demo/__init__.py": "", "demo/edited.py": "", "demo/new.py": "", "demo/turns": ""}
    new |= {"demo/sub/b.py": "", "demo/same.py": "same = 1"}

    before = snapshot(tmp_path / "env")
    broken = {**new, "demo/__init__.py": "1 / 0"}
    tfget.install(make_wheel(tmp_path, "demo", "2.0", broken, entry_points="demo = demo:f"), code=5)
    assert snapshot(tmp_path / "env") == before

    result = tfget.install(
        make_wheel(tmp_path, "demo", "2.0", new, entry_points="demo = demo:f"), "--json"
    )
    kept = result.json["kept"]
    assert sorted((tmp_path / path).read_text() for path in kept) == sorted(f"my {n}" for n in mine)
    assert all(path in result.err for path in kept)
    tfget("verify", "--env", "env")
    tfget("uninstall", "demo", "--env", "env")
    assert all(os.path.exists(path) for path in kept)


@pytest.mark.parametrize("installer", ["tfget", "pip"])
def test_uninstall_and_repair_keep_an_edit(tfget, tmp_path, installer):
    tfget.install(make_wheel(tmp_path, "base"))
    wheel = make_wheel(tmp_path, "demo")
    tfget.install(wheel) if installer == "tfget" else tfget.pip("install", "--no-index", wheel)
    (tfget.site / "base/__init__.py").write_text("first edit")
    (tfget.site / "demo/__init__.py").write_text("second edit")
    assert "base/__init__.py" in tfget("verify", "base", "--env", "env", "--repair").err
    assert len(tfget("uninstall", "demo", "--env", "env", "--json").json["kept"]) == 1
    assert texts_under(tmp_path / "env/.tfget") == {b"first edit", b"second edit"}
    assert not list(tfget.site.glob("demo*"))


def test_a_failure_of_the_clean_up_does_not_undo_a_commit(tfget, tmp_path):
    tfget.install(make_wheel(tmp_path, "demo"))
    source = """
        #define _GNU_SOURCE
        #include <dlfcn.h>
        #include <errno.h>
        #include <stdio.h>
        #include <string.h>
        static int committed;
        int rename(const char* from, const char* to) {
          committed |= strstr(from, "/.tfget/journal.json") != 0;
          return ((int (*)(const char*, const char*))dlsym(RTLD_NEXT, "rename"))(from, to);
        }
        int unlinkat(int folder, const char* path, int flags) {
          if (committed) return errno = EIO, -1;
          int (*real)(int, const char*, int) = dlsym(RTLD_NEXT, "unlinkat");
          return real(folder, path, flags);
        }
    """
    shim = compile_library(tmp_path / "shim", source)
    tfget.install(make_wheel(tmp_path, "demo", "2.0"), "--no-smoke", env={"LD_PRELOAD": shim})
    assert list((tmp_path / "env/.tfget").glob("change-*/backup/*"))
    tfget("verify", "--env", "env", "--repair")
    assert tfget.versions() == {"demo": "2.0"} and not (tmp_path / "env/.tfget").exists()


@pytest.mark.parametrize("disk", ["the same", "another"])
def test_an_environment_whose_lib_is_a_link(tfget, tmp_path, request, disk):
    scratch = tmp_path / "scratch"
    if disk == "another":
        here = tmp_path.stat().st_dev
        others = [each for each in ["/dev/shm", "/var/tmp"] if os.stat(each).st_dev != here]
        if not others:
            pytest.skip("neither /dev/shm nor /var/tmp is on another file system")
        scratch = type(tmp_path)(f"{others[0]}/tfget-test-{os.getpid()}")
        request.addfinalizer(lambda: shutil.rmtree(scratch))
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    shutil.move(tmp_path / "env/lib", scratch)
    (tmp_path / "env/lib").symlink_to(scratch)
    empty = snapshot(scratch)

    tfget.install(make_wheel(tmp_path, "demo", entry_points="demo = demo:main"))
    first = snapshot(scratch)
    tfget.install(make_wheel(tmp_path, "demo", "2.0", {"demo/__init__.py": "1 / 0"}), code=5)
    kill_in_smoke_test(tfget, waiting(tmp_path))
    tfget("verify", "--env", "env", "--repair", "--offline", "--no-smoke")
    assert snapshot(scratch) == first
    assert (scratch / f"python{SERIES}/site-packages/demo/__init__.py").exists()
    tfget("uninstall", "demo", "--env", "env")
    assert snapshot(scratch) == empty


def test_the_cache_leaves_what_else_its_folders_hold(tfget, tmp_path):
    tfget.install(make_wheel(tmp_path, "demo"))
    cache = tmp_path / "home/cache/v1"
    shutil.rmtree(cache / "downloads")
    (tmp_path / "scratch").mkdir()
    (cache / "downloads").symlink_to(tmp_path / "scratch")
    (cache / "own").mkdir()
    mine = [
        cache / name for name in ["notes", "own/a", "unpacked/b", "objects/c", "readings/d.json"]
    ]
    mine += [tmp_path / "scratch" / name for name in ["data.csv", "data.part", "0" * 64]]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    abandoned = tmp_path / "scratch" / f"{'0' * 64}.part"
    abandoned.write_text("half a wheel")
    tfget("cache", "clean")
    assert all(path.exists() for path in mine) and not abandoned.exists()
    assert os.listdir(cache / "unpacked") == ["b"]


@pytest.mark.parametrize("folder", [".", "demo-1.0.dist-info", "demo"])
def test_a_folder_that_cannot_be_listed_is_an_error(tfget, tmp_path, folder):
    tfget.install(make_wheel(tmp_path, "demo"))
    unprivileged = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    (tfget.site / folder).chmod(0o311)
    command = ["uninstall", "demo"] if "dist-info" in folder else ["verify"]
    result = tfget(
        *command, "--env", "env", prefix=unprivileged if os.getuid() == 0 else [], code=1
    )
    (tfget.site / folder).chmod(0o755)
    assert f"cannot list the folder {os.path.normpath(tfget.site / folder)}" in result.err
