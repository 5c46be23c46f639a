"""Seeded rounds of: kill tfget somewhere, let pip and a user write, and run tfget again.

The kill follows a randomly chosen call that changes a name on the disk, so a seed gives the same
rounds on any machine, up to the order of threads. tools/kill-check runs many more.
"""

import os
import random
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from kit import PYTHON, compile_library, make_wheel

ROUNDS = int(os.environ.get("TFGET_TEST_KILL_ROUNDS", 24))
ROUNDS_A_SEED = min(ROUNDS // 2, 50)

# To preload. It counts tfget's own calls on paths in the environment, and writes the total on exit.
KILLER = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static int calls, last;
__attribute__((constructor)) static void start(void) {
  last = atoi(getenv("DIE_AT"));
  unsetenv("LD_PRELOAD");
}
static void count(const char* path) {
  if (strstr(path, "/env") && __sync_add_and_fetch(&calls, 1) == last) raise(SIGKILL);
}
#define COUNTED(name, path, parameters, ...)                                      \
  int name parameters {                                                           \
    int result = ((int(*) parameters)dlsym(RTLD_NEXT, #name))(__VA_ARGS__);       \
    if (result == 0) count(path);                                                 \
    return result;                                                                \
  }
COUNTED(rename, to, (const char* from, const char* to), from, to)
COUNTED(mkdir, path, (const char* path, unsigned mode), path, mode)
COUNTED(rmdir, path, (const char* path), path)
COUNTED(unlinkat, "/env", (int folder, const char* path, int flags), folder, path, flags)
"""
NAMES = ["app", "dep"]
VERSIONS = ["1", "2", "3"]


def files_of(name, version):
    files = {f"{name}/__init__.py": f"version = {version}\n", f"{name}/only{version}/a.py": version}
    return files | {f"{name}/common{n}.py": f"n = {version}\n" for n in range(3)}


class World:
    def __init__(self, tfget, seed):
        self.tfget, self.random = tfget, random.Random(seed)
        self.root = tfget.folder / "env"
        self.killer = compile_library(tfget.folder / "killer", KILLER)
        self.wheels = {
            (name, version): make_wheel(
                tfget.folder,
                name,
                version,
                files_of(name, version),
                entry_points=f"{name} = {name}:f",
            )
            for name in NAMES
            for version in VERSIONS
        }
        # An environment starts with its Python's pip, which is a thousand files. This stands in.
        self.small_pip = make_wheel(tfget.folder, "pip", "99")
        self.marker = make_wheel(tfget.folder, "marker")
        self.written = 0
        self.outcomes = Counter()

    def command(self):
        if self.has_python() and self.random.random() < 0.25 and (held := self.held()):
            return ["uninstall", self.random.choice(sorted(held)), "--env", "env"]
        names = self.random.sample(NAMES, self.random.randint(1, 2))
        wheels = [self.wheels[name, self.random.choice(VERSIONS)] for name in names]
        if not self.has_python():
            wheels += [self.small_pip, make_wheel(self.tfget.folder, "setuptools", "99")]
        return ["install", *wheels, "--env", "env", "--python", PYTHON, "--no-smoke"]

    def has_python(self):
        return (self.root / "bin/python").exists()

    def held(self):
        return {name for name in NAMES if list(self.tfget.site.glob(f"{name}-*.dist-info"))}

    def killed(self, command):
        variables = {"LD_PRELOAD": self.killer, "DIE_AT": self.random.randint(1, 70)}
        result = self.tfget(*command, env=variables, code=None)
        assert result.code in (0, -9) or "is not installed" in result.err, result.text
        return result.code == -9

    def let_pip_write(self):
        """Returns what it installed, or None for what it removed."""
        name, version = self.random.choice(NAMES), self.random.choice([*VERSIONS, None])
        wheel = self.marker if self.random.random() < 0.2 else self.wheels.get((name, version))
        action = (
            ["install", "--no-index", "--force-reinstall", wheel]
            if wheel
            else ["uninstall", "-y", name]
        )
        pip = [sys.executable, "-m", "pip", "--python", self.root / "bin/python", *action]
        done = subprocess.run(pip, capture_output=True, text=True, env=self.tfget.environ)
        # pip gives up on a package whose RECORD is gone, and skips one that it cannot see.
        if done.returncode != 0 or "Successfully" not in done.stdout:
            return {}
        self.outcomes["pip wrote"] += 1
        return {"marker": "1.0"} if wheel == self.marker else {name: version}

    def let_a_user_write(self):
        """Returns the texts."""
        name, version = self.random.choice(NAMES), self.random.choice(VERSIONS)
        in_site = [*files_of(name, version), f"{name}/mine.py", f"{name}/data/mine.txt"]
        paths = [self.tfget.site / path for path in in_site]
        paths += [
            self.root / path for path in ["train.py", f"bin/{name}", "lib/notes", ".tfget/key"]
        ]
        texts = set()
        for path in self.random.sample(paths, self.random.randint(0, 3)):
            self.written += 1
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"# mine {self.written}\n")
            texts.add(path.read_bytes())
        return texts

    def users_texts(self):
        files = (Path(top) / name for top, _, names in os.walk(self.root) for name in names)
        texts = (path.read_bytes() for path in files if not path.is_symlink())
        return {text for text in texts if text.startswith(b"# mine ")}

    def expect_whole(self, name):
        """Returns the one version that is there. A file of it may be the user's, but no other's."""
        records = list(self.tfget.site.glob(f"{name}-*.dist-info"))
        assert len(records) <= 1, records
        version = records[0].name.split("-")[1][0] if records else None
        found = {
            str(path.relative_to(self.tfget.site)): path.read_text()
            for path in self.tfget.site.glob(f"{name}/**/*.py")
        }
        own = files_of(name, version) if version else {}
        assert own.keys() <= found.keys(), (version, found)
        for path, text in found.items():
            assert text == own.get(path) or text.startswith("# mine "), (version, found)
        assert not version or {"METADATA", "RECORD"} <= set(os.listdir(records[0]))
        return version

    def round(self):
        if self.random.random() < 0.15:
            subprocess.run(["rm", "-rf", self.root], check=True)
        command = self.command()
        texts = self.users_texts()
        self.outcomes["killed" if self.killed(command) else "finished"] += 1
        assert texts <= self.users_texts()
        if self.random.random() < 0.2:
            self.killed(command)

        pips = self.let_pip_write() if self.has_python() and self.random.random() < 0.5 else {}
        if (self.root / ".tfget/journal.json").exists() or self.has_python():
            self.outcomes["user wrote"] += len(self.let_a_user_write())
        texts = self.users_texts()

        if self.has_python() and self.random.random() < 0.5:
            self.tfget.install(
                make_wheel(self.tfget.folder, "unrelated"), "--no-smoke", "--reinstall"
            )
            for name, version in pips.items():
                assert [p.name for p in self.tfget.site.glob(f"{name}-*")] == (
                    [f"{name}-{version}.dist-info"] if version else []
                )
            for name in NAMES:
                self.expect_whole(name)
        again = self.tfget(*command, code=None)
        assert again.code == 0 or "is not installed" in again.err, again.text
        assert texts <= self.users_texts()
        for name in NAMES:
            self.expect_whole(name)
        assert (
            not list(self.root.glob(".tfget/change-*"))
            and not (self.root / ".tfget/journal.json").exists()
        )


@pytest.mark.parametrize("seed", range(ROUNDS // ROUNDS_A_SEED))
@pytest.mark.slow
def test_no_kill_loses_a_file_that_tfget_did_not_write(tfget, seed):
    world = World(tfget, seed)
    for _ in range(ROUNDS_A_SEED):
        world.round()
    print(f"seed {seed}: {dict(world.outcomes)}")
    assert world.outcomes["killed"] and world.outcomes["user wrote"]


@pytest.mark.slow
def test_pip_installs_the_very_version_that_a_killed_upgrade_was_bringing(tfget):
    world = World(tfget, 0)
    old, new = (world.wheels["app", version] for version in "12")
    for point in range(5, 70, 6):
        tfget.install(old, "--no-smoke")
        variables = {"LD_PRELOAD": world.killer, "DIE_AT": point}
        tfget.install(new, "--no-smoke", env=variables, code=None)
        with suppress(AssertionError):  # pip gives up on a package whose RECORD is gone.
            tfget.pip("install", "--no-index", "--force-reinstall", new)
        tfget.install(world.marker, "--no-smoke", "--reinstall")
        assert world.expect_whole("app"), point
